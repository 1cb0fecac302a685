"""What the bow check reports."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from pyhybridadmg.formats.arrows import quote, write
from pyhybridadmg.graphs.types import ADMG

if TYPE_CHECKING:
    from pyhybridadmg.marks import Link
    from pyhybridadmg.sem.fit import Fit

TIE = 0.05
"""Scores that differ by less are the same."""


@dataclass(frozen=True, eq=False, repr=False)
class Bow:
    """An identified graph with one bow that scores better than the best bow-free graph found."""

    fit: Fit
    """The fit of the graph with the bow."""
    gain: float
    """How much lower its score is."""
    rival: Fit
    """The fit of the bow-free graph."""
    alternatives: tuple[Bow, ...] = ()
    """Other bows that also score better, such as the same one reversed."""

    @property
    def graph(self) -> ADMG:
        """The graph with the bow."""
        return cast(ADMG, self.fit.graph)

    @property
    def cause(self) -> str:
        """The node at the tail of the bow's directed edge."""
        return self.graph.bows[0][0]

    @property
    def effect(self) -> str:
        """The node at its head."""
        return self.graph.bows[0][1]

    @property
    def estimate(self) -> float:
        """The total effect of `cause` on `effect` in the graph with the bow."""
        return self._total(self.fit)

    @property
    def se(self) -> float:
        """The standard error of `estimate`, which ignores the search."""
        a, b = map(self.graph.index, self.graph.bows[0])
        scale = self.fit.data.scale
        return float(self.fit.information.effect_errors(a)[b] * scale[b] / scale[a])

    @property
    def added(self) -> tuple[Link, ...]:
        """The edges that the bow-free graph lacks."""
        return tuple(edge for edge in self.graph.edges if edge not in self.rival.graph.edges)

    @property
    def removed(self) -> tuple[Link, ...]:
        """The edges that only the bow-free graph has."""
        return tuple(edge for edge in self.rival.graph.edges if edge not in self.graph.edges)

    @property
    def fits(self) -> tuple[Fit, ...]:
        """The fit with this bow, then those of the alternatives."""
        return self.fit, *(other.fit for other in self.alternatives)

    def to_dict(self) -> dict[str, Any]:
        """Return the bow, its graph and its alternatives as plain values."""
        return {
            "cause": self.cause,
            "effect": self.effect,
            "estimate": self.estimate,
            "se": self.se,
            "gain": self.gain,
            "bic": self.fit.bic,
            "directed_edges": [list(edge) for edge in self.graph.directed_edges],
            "bidirected_edges": [list(edge) for edge in self.graph.bidirected_edges],
            "alternatives": [other.to_dict() for other in self.alternatives],
        }

    def __repr__(self) -> str:
        changes = f"It adds {write((), self.added)}"
        changes += f" and drops {write((), self.removed)}." if self.removed else "."
        lines = [
            f"A graph with a bow scores better, by {self.gain:.1f}: {self._name()}",
            *textwrap.wrap(
                changes, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
            ),
            f"  The effect of {quote(self.cause)} on {quote(self.effect)} is then "
            f"{self._size()}, not {self._total(self.rival):.4g}.",
        ]
        for other in self.alternatives:
            tied = abs(other.gain - self.gain) < TIE
            verdict = "scores the same" if tied else f"gains {other.gain:.1f}"
            lines.append(f"Another {verdict}: {other._name()}, effect {other._size()}.")
        return "\n".join(lines)

    def _name(self) -> str:
        cause, effect = quote(self.cause), quote(self.effect)
        return f"{cause} -> {effect} with {cause} <-> {effect}"

    def _size(self) -> str:
        return f"{self.estimate:.4g} (se {self.se:.3g})"

    def _total(self, fit: Fit) -> float:
        return float(cast(float, fit.total_effects.loc[self.cause, self.effect]))
