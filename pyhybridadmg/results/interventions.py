"""What a result knows of an experiment's targets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

import numpy as np
import pandas as pd

from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.posterior.draws import ARROW
from pyhybridadmg.posterior.intervals import intervals
from pyhybridadmg.results import printing
from pyhybridadmg.sem.effects import Intervals, probability_text

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Bools, Floats
    from pyhybridadmg.discovery.experiments.contexts import Context
    from pyhybridadmg.posterior.draws import Draws

_PRINTED: Final = 0.3
_LISTED: Final = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Interventions:
    """The conditions of an experiment, and the probability of each target."""

    conditions: tuple[str, ...]
    reference: str
    """The condition with which the others are compared."""
    given: Bools
    """``[condition, variable]``: the user named it as a target."""
    fixed: Bools
    """Likewise, it has only one value there."""
    doubted: Bools
    """The conditions that differ in more than a few targets, so that nothing sure rests on them."""
    contexts: tuple[Context, ...]
    draws: Draws
    """Over the variables, and then a node for each of the `contexts`."""

    @property
    def probabilities(self) -> pd.DataFrame:
        """The probability that each condition acts directly on each variable."""
        index = pd.Index(self.conditions, name="condition")
        return pd.DataFrame(self._shares["any"], index, [*self._names], copy=True)

    def table(self) -> pd.DataFrame:
        """Return a row for each target with a probability of 0.05 or more, and what changed.

        The change is ``"cut off"``, ``"variance"`` or ``"mean"``, the first that applies. It is
        ``"given"`` for a target that was named and shows no change in the covariance.
        """
        shares, rows = self._shares, []
        for c, v in np.argwhere(shares["any"] >= _LISTED).tolist():
            likely = (
                k for k in ("cut off", "variance") if shares[k][c, v] > shares["any"][c, v] / 2
            )
            change = next(likely, "given" if self.given[c, v] else "mean")
            rows.append((self.conditions[c], self._names[v], shares["any"][c, v], change))
        table = pd.DataFrame(rows, columns=["condition", "target", "probability", "change"])
        by = {"by": ["condition", "probability"], "ascending": [True, False]}
        return table.sort_values(**by, ignore_index=True)  # type: ignore[call-overload,no-any-return]

    def for_effects(self, among: Draws) -> Draws:
        """Return `draws`; or those `among` the variables, if unexplained shifts would bias them."""
        return among if self.doubted.any() else self.draws

    def intervals(self, among: Draws, level: float, effort: float, seed: int) -> Intervals:
        """Return the intervals of effects, given the draws `among` the variables alone."""
        data, draws = among.data, self.for_effects(among)
        probability, *bounds = intervals(draws, level, effort, seed)
        p, ratio = data.p, draws.data.scale[: data.p] / data.scale
        return Intervals(
            probability[:p, :p], *(b[:, :p, :p] * ratio / ratio[:, None] for b in bounds)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the conditions and `table` as plain values."""
        found = self.table().to_dict("records")
        return {"conditions": [*self.conditions], "reference": self.reference, "targets": found}

    def __repr__(self) -> str:
        likely = [row for row in self.table().to_dict("records") if row["probability"] > _PRINTED]
        lines = [f"Targets, against {self.reference!r} (probability, what changed)"]
        for condition in self.conditions:
            items = [
                f"{quote(row['target'])} {probability_text(row['probability'])} {row['change']}"
                for row in likely
                if row["condition"] == condition
            ]
            if items or condition != self.reference:
                lines.append(f"  {condition}:" + printing.wrapped("", items or ["none found"])[2:])
        return "\n".join(lines)

    @property
    def _names(self) -> tuple[str, ...]:
        return self.draws.data.names[: self.given.shape[1]]

    @cached_property
    def _shares(self) -> dict[str, Floats]:
        """For each kind of change, and for any, the share of draws that have it at each target."""
        (draw, kind, a, b), (count, p) = self.draws.entries, self.given.shape
        edges = (kind == ARROW) & (a >= p) & (a < self.draws.data.p)
        nodes = a[edges] - p
        condition, kinds = (np.array(field)[nodes] for field in zip(*self.contexts, strict=True))
        cells, shares = (draw[edges] * count + condition) * p + b[edges], {}
        for name in "any", "cut off", "variance":
            found = np.unique(cells if name == "any" else cells[kinds == name]) % (count * p)
            shares[name] = np.bincount(found, minlength=count * p).reshape(-1, p) / len(self.draws)
        known = self.given | self.fixed
        # Where the reference has a target, every other condition differs from it.
        shares["any"][:, known[self.conditions.index(self.reference)]] = np.nan
        shares["any"][known] = shares["cut off"][self.fixed] = 1.0
        return shares
