"""What `local_tests` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final

import numpy as np
import pandas as pd

from pyhybridadmg.data.findings import Check, check_table

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats
    from pyhybridadmg.graphs.questions import Independence

_SHOWN: Final = 20


@dataclass(frozen=True, eq=False, repr=False)
class LocalTests:
    """The independences that a graph implies, each with its test."""

    independences: tuple[Independence, ...]
    correlations: Floats
    """The partial correlation of each pair, which the graph says is zero."""
    p_values: Floats
    """NaN where the sample is too small for the test."""
    alpha: float
    n: int
    notes: tuple[str, ...]
    data_checks: tuple[Check, ...] = ()

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each assumption about the data: its verdict, the evidence and what was done."""
        return check_table(self.data_checks)

    @property
    def p_holm(self) -> Floats:
        """The p-values adjusted by Holm's method, which allows for their number."""
        order = np.argsort(self.p_values)
        left = np.count_nonzero(~np.isnan(self.p_values)) - np.arange(len(order))
        adjusted = np.empty(len(order))
        adjusted[order] = np.minimum(np.maximum.accumulate(self.p_values[order] * left), 1)
        return adjusted

    @property
    def rejected(self) -> tuple[Independence, ...]:
        """Those that the data contradict. A true graph has any with a chance of `alpha` at most."""
        return tuple(self.independences[i] for i in np.flatnonzero(self.p_holm < self.alpha))

    def table(self) -> pd.DataFrame:
        """Return a row for each independence, with the smallest p-value first."""
        table = pd.DataFrame(list(self.independences), columns=["a", "b", "given"])
        table = table.assign(correlation=self.correlations, p_value=self.p_values)
        table = table.assign(p_holm=self.p_holm, rejected=self.p_holm < self.alpha)
        return table.sort_values("p_value", kind="stable")

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, as ``--json`` prints it."""
        tests = self.table().to_dict("records")
        return {
            "n": self.n,
            "alpha": self.alpha,
            "tests": tests,
            "checks": [check._asdict() for check in self.data_checks],
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        if not self.independences:
            return "The graph implies no independence to test. fit tests any other constraints."
        rows = np.argsort(self.p_values, kind="stable")[:_SHOWN]
        labels, holm = [str(self.independences[i]) for i in rows], self.p_holm
        width, total = max(map(len, labels)), len(self.independences)
        lines = [
            f"Implied independences: {len(self.rejected):,} of {total:,} rejected at a joint level "
            f"of {self.alpha:g}, n = {self.n:,}",
            "",
            f"  {'':{width}}  correlation   p-value      Holm",
        ]
        lines += [
            f"  {label:{width}}{self.correlations[i]:13.3f}{self.p_values[i]:10.2g}{holm[i]:10.2g}"
            + "  rejected" * bool(holm[i] < self.alpha)
            for label, i in zip(labels, rows, strict=True)
        ]
        if total > _SHOWN:
            lines.append(f"  and {total - _SHOWN:,} more, with larger p-values")
        return "\n".join([*lines, *[""] * bool(self.notes), *self.notes])
