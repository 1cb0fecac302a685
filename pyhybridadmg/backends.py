"""The native backend, and the lookup of backends by name.

Another package offers a backend through an entry point in the group ``pyhybridadmg.backends``:
a function that takes ``"fci"`` or ``"ricf"`` and returns that half, or raises `BackendError`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points, version
from typing import TYPE_CHECKING, Any, Literal, cast

from pyhybridadmg.errors import BackendError, SettingError
from pyhybridadmg.protocols import Backend, FciBackend, RicfBackend

if TYPE_CHECKING:
    from collections.abc import Callable

Half = Literal["fci", "ricf"]


@dataclass(frozen=True)
class Mixed:
    """A backend whose halves come from different places; each is a name or an object.

    Examples
    --------
    >>> resolve(Mixed(fci="native", ricf="native")).name
    'native'
    """

    fci: str | FciBackend = "native"
    ricf: str | RicfBackend = "native"


type BackendLike = str | Mixed | Backend | FciBackend | RicfBackend


def _lazy(module: str, name: str) -> Callable[..., Any]:
    def call(*args: Any, **options: Any) -> Any:
        return getattr(import_module(f"pyhybridadmg.{module}"), name)(*args, **options)

    return staticmethod(call)


class Native:
    """Our own FCI and RICF. Each loads on first use, so a fit never waits for FCI's kernels."""

    name = "native"
    thread_safe = True

    fci = _lazy("discovery.constraint.fci", "fci")
    rfci = _lazy("discovery.constraint.rfci", "rfci")
    pc = _lazy("discovery.constraint.pc", "pc")
    skeleton = _lazy("discovery.constraint.skeleton", "skeleton")
    ricf = _lazy("sem.ricf", "ricf")
    misfit_ranges = _lazy("sem.neighbours", "misfit_ranges")

    @cached_property
    def versions(self) -> dict[str, str]:
        """The versions of the libraries that do the arithmetic."""
        return {package: version(package) for package in ("numpy", "numba")}


NATIVE = Native()


def resolve(backend: BackendLike = "native") -> Backend:
    """Return both halves of a backend.

    Parameters
    ----------
    backend
        ``"native"``; ``"r"``, which uses R or says why it cannot; ``"auto"``, which takes each
        half from R where that works; a `Mixed`; or an object with an ``fci`` method, a ``ricf``
        method or both. A half that the object lacks is the native one.
    """
    if isinstance(backend, str | Mixed | Backend):
        return Backend(fci_half(backend), ricf_half(backend))
    has_fci, has_ricf = (callable(getattr(backend, half, None)) for half in ("fci", "ricf"))
    if not (has_fci or has_ricf):
        raise SettingError(
            f"A backend is a name, or an object with an fci or a ricf method, not {backend!r}."
        )
    return Backend(
        fci_half(backend if has_fci else NATIVE), ricf_half(backend if has_ricf else NATIVE)
    )


def fci_half(backend: BackendLike = "native") -> FciBackend:
    """Return the half that runs FCI. In R it needs pcalg, and not ggm's fitting."""
    return cast(FciBackend, _half(backend, "fci"))


def ricf_half(backend: BackendLike = "native") -> RicfBackend:
    """Return the half that fits graphs. In R it needs ggm, and not pcalg."""
    return cast(RicfBackend, _half(backend, "ricf"))


def diagnose(name: str = "r") -> Any:
    """Return the report of the ``diagnose`` function beside a backend's entry point."""
    return import_module(_entry_point(name).module).diagnose()


def _half(backend: object, half: Half) -> object:
    if isinstance(backend, Mixed | Backend):
        backend = getattr(backend, half)
    if isinstance(backend, str):
        return _named(backend, half)
    if not callable(getattr(backend, half, None)):
        raise SettingError(f"The backend {backend!r} has no {half} method.")
    return backend


def _named(name: str, half: Half) -> object:
    if name == "native":
        return NATIVE
    if name == "auto":
        return _automatic(half)
    return _entry_point(name).load()(half)


@cache
def _entry_point(name: str) -> EntryPoint:
    offered = entry_points(group="pyhybridadmg.backends")
    if name not in offered.names:
        known = ", ".join(map(repr, ["native", "auto", *sorted(offered.names)]))
        raise SettingError(f"There is no backend named {name!r}; choose from {known}.")
    return offered[name]


@cache
def _automatic(half: Half) -> object:
    """Choose once, so that all the results of a process come from the same place."""
    try:
        return _named("r", half)
    except BackendError:
        return NATIVE
