"""What `ida` and `joint_ida` return."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg.data.findings import Check, check_table
from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import write_set

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats

_MAX_REPEATS: Final = 10_000_000
_SHOWN: Final = 40


class Case(NamedTuple):
    """One way to direct the edges at the causes, and what it gives."""

    parents: tuple[tuple[str, ...], ...]
    """Those of each cause."""
    effects: Floats
    """A row for each outcome and a column for each cause. NaN if no adjustment is valid."""
    se: Floats | None = None
    adjusted_for: tuple[tuple[str, ...] | None, ...] | None = None
    """For each outcome, where the covariates are not the parents."""
    dags: int | None = None
    """The number of DAGs in this case, if they were counted."""


@dataclass(frozen=True, eq=False, repr=False)
class IdaResult:
    """The total effects that a class of DAGs allows. It acts as the array `effects`."""

    method: str
    x: str | tuple[str, ...]
    y: str | tuple[str, ...]
    cases: tuple[Case, ...]
    n: int
    notes: tuple[str, ...]
    data_checks: tuple[Check, ...] = ()

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each assumption about the data: its verdict, the evidence and what was done."""
        return check_table(self.data_checks)

    @cached_property
    def effects(self) -> Floats:
        """The effects, with an axis for `y`, one for `x`, and one for the cases.

        A single name has no axis. With ``method="global"`` a case is repeated for each of its DAGs.
        """
        repeats = [case.dags or 1 for case in self.cases]
        if sum(repeats) > _MAX_REPEATS:
            raise GraphError("The class has too many DAGs to list. table() gives their numbers.")
        effects = np.stack([case.effects for case in self.cases], axis=-1).repeat(repeats, axis=-1)
        return effects[tuple(0 if isinstance(n, str) else slice(None) for n in (self.y, self.x))]

    def table(self) -> pd.DataFrame:
        """Return a row for each cause, outcome and case."""
        return pd.DataFrame(self._rows())

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, as ``--json`` prints it."""
        head = {"method": self.method, "x": self.x, "y": self.y, "n": self.n}
        return {
            **head,
            "effects": list(self._rows()),
            "checks": [check._asdict() for check in self.data_checks],
            "notes": self.notes,
        }

    def _rows(self) -> Iterator[dict[str, Any]]:
        xs, ys = ((names,) if isinstance(names, str) else names for names in (self.x, self.y))
        for (i, y), (j, x) in ((a, b) for a in enumerate(ys) for b in enumerate(xs)):
            for number, case in enumerate(self.cases):
                row = {"x": x, "y": y, "case": number, "effect": float(case.effects[i, j])}
                if case.se is not None:
                    row["se"] = float(case.se[i, j])
                extra = {} if case.dags is None else {"dags": case.dags}
                if case.adjusted_for is not None:
                    extra |= {"adjusted_for": case.adjusted_for[i]}  # type: ignore[dict-item]
                yield {**row, "parents": case.parents[j], **extra}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.effects, dtype, copy=copy)

    def __iter__(self) -> Iterator[Any]:
        yield from self.effects.tolist()

    def __len__(self) -> int:
        return len(self.effects)

    def __getitem__(self, where: Any) -> Any:
        return self.effects[where]

    def __repr__(self) -> str:
        table = self.table()
        shown = table.head(_SHOWN).map(_written)
        cases = f"{len(self.cases):,} case{'s' * (len(self.cases) > 1)}"
        lines = [f"Possible total effects ({self.method}): {cases}, n = {self.n:,}", ""]
        lines.append(shown.to_string(index=False))
        if len(table) > _SHOWN:
            lines.append(f"and {len(table) - _SHOWN:,} more rows")
        return "\n".join([*lines, *[""] * bool(self.notes), *self.notes])


def _written(cell: object) -> str:
    if isinstance(cell, tuple):
        return write_set(cell)
    return "-" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
