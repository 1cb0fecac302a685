"""What the algorithms ask of a backend.

A backend has two halves, FCI and RICF, and each may come from a different place. Any object with
a half's method is that half. It may also have a ``name`` and a ``versions`` mapping, which results
record, and ``thread_safe = True`` if several threads may call it at once.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Bools, Floats, Ints
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.discovery.constraint.options import Options
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.graphs.constraints import Constraints
    from pyhybridadmg.runtime.control import Control
    from pyhybridadmg.sem.ricf import Estimate

_version = cache(version)


class Found(Protocol):
    """What a constraint-based search returns: anything that holds its graph."""

    @property
    def graph(self) -> Graph:
        """The graph, on the names of the data."""


@runtime_checkable
class FciBackend(Protocol):
    """The half that tests independences. It may have ``rfci``, ``pc`` and ``skeleton`` too."""

    def fci(
        self,
        dataset: Dataset,
        options: Options,
        constraints: Constraints | None = None,
        control: Control | None = None,
        /,
    ) -> Found:
        """Run FCI with the Fisher z test; `options` holds pcalg's arguments in snake case.

        The hybrid method passes no `constraints`. Ending early when ``control.stopped`` is true
        is a courtesy, not a duty.
        """


@runtime_checkable
class RicfBackend(Protocol):
    """The half that fits graphs."""

    def ricf(
        self,
        correlation: Floats,
        directed: Bools,
        bidirected: Bools,
        *,
        start: tuple[Floats, Floats] | None = None,
        max_iter: int = ...,
        tol: float = ...,
    ) -> Estimate:
        """Maximise the likelihood of the graph in which ``directed[a, b]`` is ``a -> b``.

        `start` is ``(B, Ω)``, perhaps of a graph that differs in an edge; it may be ignored. A fit
        that runs out of `max_iter` sweeps has ``converged=False``.
        """


@runtime_checkable
class BatchRicfBackend(RicfBackend, Protocol):
    """A RICF half that can also score many neighbours of one graph in a single call."""

    def misfit_ranges(
        self,
        correlation: Floats,
        directed: Bools,
        bidirected: Bools,
        changes: Ints,
        *,
        start: tuple[Floats, Floats],
        max_iter: int,
        tol: float,
    ) -> Floats:
        """Return a row of lower and a row of upper limits for the misfit after each change.

        A row ``(a, b, state)`` of `changes` leaves the pair with no edge (0), ``a -> b`` (1) or
        ``a <-> b`` (2), and `start` is the fit of the unchanged graph. The limits meet where
        `max_iter` sweeps converge. A change whose lower limit cannot win gets no more sweeps.
        """


@dataclass(frozen=True)
class Backend:
    """An FCI half and a RICF half, both ready for use. `backends.resolve` makes one."""

    fci: FciBackend
    ricf: RicfBackend

    @property
    def name(self) -> str:
        """Such as ``"native"``, or ``"fci: r, ricf: native"`` when the halves differ."""
        fci, ricf = name_of(self.fci), name_of(self.ricf)
        return fci if fci == ricf else f"fci: {fci}, ricf: {ricf}"

    @property
    def versions(self) -> dict[str, str]:
        """The versions of the software behind both halves."""
        return versions_of(self.fci) | versions_of(self.ricf)


def name_of(half: object) -> str:
    """Return the name under which a result records a half."""
    return str(getattr(half, "name", type(half).__name__))


def versions_of(half: object) -> dict[str, str]:
    """Return this package's version, and those that a half reports."""
    return {"pyhybridadmg": _version("pyhybridadmg"), **getattr(half, "versions", {})}
