"""What the methods know of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Final, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data import checks
from pyhybridadmg.data.messages import require_names
from pyhybridadmg.errors import DataError

type Missing = Literal["em", "drop", "error"]

_USED_ALL: Final = "Used every observed value"


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance or correlation matrix, given in place of the rows.

    Parameters
    ----------
    matrix
        Square and symmetric, or a triangle with NaN in the other half. A DataFrame's columns
        name the variables.
    n
        The number of rows that it was computed from.
    ddof
        The matrix was divided by ``n - ddof``. Pass 0 to have it taken as it is, as ggm does.
    """

    matrix: pd.DataFrame | ArrayLike
    n: int
    ddof: int = 1


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Data that has been checked. `load` makes one, and every method accepts one."""

    names: tuple[str, ...]
    n: int
    """The sample size. With gaps it is an effective one, which every pair of columns has."""
    correlation: Floats
    scale: Floats
    """Standard deviations, with divisor `n`."""
    mean: Floats | None = None
    """None when only a covariance matrix was given."""
    rows: Floats | None = None
    """The observations, with NaN for a missing cell; None when only a matrix was given."""
    notes: tuple[str, ...] = field(default=())
    """What was done to the data, in sentences for the user."""
    missing_cells: int = 0
    """How many cells of the data had no value."""
    source: Path | None = None
    """The file that the data came from."""
    reading: Mapping[str, object] = field(default_factory=dict)
    """The arguments of `load` that were not at their defaults."""

    def __post_init__(self) -> None:
        if self.rows is not None:
            self.rows.flags.writeable = False

    @property
    def p(self) -> int:
        """The number of variables."""
        return len(self.names)

    @property
    def covariance(self) -> Floats:
        """The covariance matrix, with divisor `n`."""
        return self.correlation * np.outer(self.scale, self.scale)

    @cached_property
    def counts(self) -> Ints:
        """The number of observed values in each column; `n` where only a matrix was given."""
        if self.rows is None or not self.missing_cells:
            return np.full(self.p, self.n, np.int64)
        return np.asarray(len(self.rows) - np.isnan(self.rows).sum(axis=0), np.int64)

    @property
    def has_gaps(self) -> bool:
        """Whether some of the rows that are kept lack a value."""
        return self.rows is not None and bool(self.counts.min() < len(self.rows))

    def select(self, names: Sequence[str]) -> Dataset:
        """Keep these variables, in this order.

        Where rows have gaps, the moments and `n` are estimated again from the columns that stay.
        """
        if tuple(names) == self.names:
            return self
        position = {name: i for i, name in enumerate(self.names)}
        require_names(names, self.names)
        keep = [position[name] for name in names]
        if self.rows is not None and self.has_gaps and len(keep) < self.p:
            return reestimate(self, names, self.rows[:, keep], "em")
        return replace(
            self,
            names=tuple(names),
            correlation=self.correlation[np.ix_(keep, keep)],
            scale=self.scale[keep],
            mean=None if self.mean is None else self.mean[keep],
            rows=None if self.rows is None else self.rows[:, keep],
        )

    def __repr__(self) -> str:
        return f"<Dataset of {self.p} variables, n = {self.n}>"


def reestimate(dataset: Dataset, names: Sequence[str], rows: Floats, missing: Missing) -> Dataset:
    """Return the moments of some of the data's columns, with a new note on the missing values."""
    fresh = from_rows(names, rows, missing)
    kept = [note for note in dataset.notes if not note.startswith(_USED_ALL)]
    return replace(
        fresh, notes=(*kept, *fresh.notes), source=dataset.source, reading=dataset.reading
    )


def from_rows(names: Sequence[str], rows: Floats, missing: Missing | None) -> Dataset:
    """Reduce rows to their moments. `missing` is None when they are known to be complete."""
    cells, notes, dropped = 0, [], ""
    if missing:
        lacking = np.isnan(rows).sum(axis=1)
        cells, keep = int(lacking.sum()), lacking < (len(names) if missing == "em" else 1)
        found = (
            f"{cells:,} of {rows.size:,} cells {'was' if cells == 1 else 'were'} missing, "
            f"in {np.count_nonzero(lacking):,} of {len(rows):,} rows"
        )
        if not keep.all():
            rows, dropped = rows[keep], " once incomplete ones are dropped"
            notes = [f"Dropped the incomplete rows: {found}. That leaves n = {len(rows):,}."]
    if len(rows) < checks.MIN_ROWS:
        raise DataError(
            f"The data has {len(rows)} rows{dropped}, and every method needs at least "
            f"{checks.MIN_ROWS}. A likelihood on {len(names)} variables needs {len(names) + 1}."
        )
    if missing and lacking[keep].any():
        from pyhybridadmg.data.missing import estimate

        mean, covariance, n, remark = estimate(names, rows)
        notes = [
            f"{_USED_ALL}: {found}. The covariance is the EM estimate{remark}, and the "
            f"effective sample size of the whole table is n = {n:,}."
        ]
    else:
        n, (mean, covariance) = len(rows), checks.moments(rows)
        checks.require_variation(names, mean, np.diag(covariance))
    correlation, scale = checks.standardise(covariance)
    checks.require_independent(names, correlation, n)
    return Dataset(tuple(names), n, correlation, scale, mean, rows, tuple(notes), cells)
