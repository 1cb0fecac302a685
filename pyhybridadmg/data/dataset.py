"""What the methods know of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Final, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data import checks
from pyhybridadmg.data.findings import Alternative, Check, Sampling, Scale, Variable
from pyhybridadmg.data.messages import require_names
from pyhybridadmg.errors import DataError

type Missing = Literal["em", "drop", "error"]

USED_ALL: Final = "Used every observed value"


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
    """The observations on their scales, with NaN for a missing cell; None for a matrix."""
    notes: tuple[str, ...] = field(default=())
    """What was done to the data, in sentences for the user."""
    missing_cells: int = 0
    """How many cells of the data had no value."""
    source: Path | None = None
    """The file that the data came from."""
    reading: Mapping[str, object] = field(default_factory=dict)
    """The arguments of `load` that were not at their defaults."""
    _: KW_ONLY
    variables: Mapping[str, Variable] = field(default_factory=dict)
    """What each variable stands for. One that is not listed is a column as it stands."""
    checks: tuple[Check, ...] = ()
    """The model's assumptions, whether the table meets each, and what was done."""
    outliers: tuple[int, ...] = ()
    """The rows that were set aside as junk, counting from 1."""
    alternatives: tuple[Alternative, ...] = ()
    """Other readings of the table, under which a sure claim must also hold."""
    sampling: Sampling = field(default_factory=Sampling)
    """The clusters, weights and order of the `rows`."""
    worth: float = 1.0
    """How many independent normal rows a complete row is worth."""
    plain: bool = False
    """Whether the columns and rows were taken as given, with no allowance for a failed check."""

    def __post_init__(self) -> None:
        if self.rows is None:
            vars(self)["sampling"] = Sampling()
        else:
            self.rows.flags.writeable = False

    @property
    def p(self) -> int:
        """The number of variables."""
        return len(self.names)

    @property
    def covariance(self) -> Floats:
        """The covariance matrix, with divisor `n`."""
        return self.correlation * np.outer(self.scale, self.scale)

    @property
    def counts(self) -> Ints:
        """The number of observed values in each column; `n` where only a matrix was given."""
        return self._observed

    @cached_property
    def _observed(self) -> Ints:
        if self.rows is None or not self.missing_cells:
            return np.full(self.p, self.n if self.rows is None else len(self.rows), np.int64)
        return np.asarray(len(self.rows) - np.isnan(self.rows).sum(axis=0), np.int64)

    @property
    def has_gaps(self) -> bool:
        """Whether some of the rows that are kept lack a value."""
        return self.rows is not None and bool(self._observed.min() < len(self.rows))

    @property
    def scales(self) -> dict[str, Scale]:
        """The scale on which each variable is modelled."""
        return {name: self.variable(name).scale for name in self.names}

    def variable(self, name: str) -> Variable:
        """Return where a variable comes from, and its scale and unit."""
        return self.variables.get(name) or Variable(name)

    def positions(self, names: Sequence[str]) -> list[int]:
        """Return where these variables are."""
        require_names(names, self.names)
        position = {name: i for i, name in enumerate(self.names)}
        return [position[name] for name in names]

    def select(self, names: Sequence[str]) -> Dataset:
        """Keep these variables, in this order.

        Where rows have gaps, the moments and `n` are estimated again from the columns that stay.
        """
        if tuple(names) == self.names:
            return self
        keep = self.positions(names)
        if self.has_gaps and len(keep) < self.p:
            return self.subset(names)
        return replace(
            self,
            names=tuple(names),
            correlation=self.correlation[np.ix_(keep, keep)],
            scale=self.scale[keep],
            mean=None if self.mean is None else self.mean[keep],
            rows=None if self.rows is None else self.rows[:, keep],
            alternatives=tuple(other.at(keep) for other in self.alternatives),
        )

    def given(self, names: Sequence[str]) -> Dataset:
        """Return the other variables' residuals, after a regression on these."""
        held = self.positions(names)
        rest = replace(self, rows=None).select([n for n in self.names if n not in names])
        keep = self.positions(rest.names)

        def left(correlation: Floats) -> tuple[Floats, Floats]:
            across = correlation[np.ix_(held, keep)]
            explained = across.T @ np.linalg.solve(correlation[np.ix_(held, held)], across)
            return checks.standardise(correlation[np.ix_(keep, keep)] - explained)

        correlation, shares = left(self.correlation)
        return replace(
            rest,
            n=self.n - len(held),
            correlation=correlation,
            scale=rest.scale * shares,
            alternatives=tuple(Alternative(left(c)[0], share) for c, share in self.alternatives),
        )

    def subset(self, names: Sequence[str], rows: Ints | None = None) -> Dataset:
        """Estimate the moments and `n` again, from some columns of some rows."""
        assert self.rows is not None
        keep = self.positions(names)
        values = self.rows[:, keep] if rows is None else self.rows[np.ix_(rows, keep)]
        sampling = self.sampling if rows is None else self.sampling.at(rows)
        if self.has_gaps and (filled := ~np.isnan(values).all(axis=1)).mean() < 1:
            values, sampling = values[filled], sampling.at(np.flatnonzero(filled))
        fresh = self._estimate(names, values, sampling)
        kept = ("source", "reading", "variables", "checks", "outliers", "plain")
        return replace(
            fresh,
            notes=(*(note for note in self.notes if not note.startswith(USED_ALL)), *fresh.notes),
            alternatives=tuple(other.at(keep) for other in self.alternatives),
            **{name: getattr(self, name) for name in kept},
        )

    def resample(self, rng: np.random.Generator) -> Dataset:
        """Draw as many rows with replacement: whole clusters or stretches of time, if need be."""
        assert self.rows is not None
        return self.subset(self.names, self.sampling.draw(len(self.rows), rng))

    def _estimate(self, names: Sequence[str], rows: Floats, sampling: Sampling) -> Dataset:
        return from_rows(names, rows, sampling.weights)

    def __repr__(self) -> str:
        return f"<Dataset of {self.p} variables, n = {self.n}>"


def rows_in_use(rows: Floats, missing: Missing) -> tuple[Bools, list[str]]:
    """Say which rows have enough values for this way of handling gaps, with a note if not all."""
    lacking = np.isnan(rows).sum(axis=1)
    used = lacking < (rows.shape[1] if missing == "em" else 1)
    if used.all():
        return used, []
    _require_rows(int(used.sum()), rows.shape[1], " once incomplete ones are dropped")
    which = "empty" if missing == "em" else "incomplete"
    gaps = _gaps(lacking, rows.size)
    return used, [f"Dropped the {which} rows: {gaps}. That leaves n = {used.sum():,}."]


def from_rows(names: Sequence[str], rows: Floats, weights: Floats | None = None) -> Dataset:
    """Reduce rows to their moments. A row may have gaps."""
    _require_rows(len(rows), len(names))
    n, (mean, covariance) = len(rows), checks.moments(rows, weights)
    cells, notes = 0, []
    if np.isnan(mean).any() and (lacking := np.isnan(rows).sum(axis=1)).any():
        from pyhybridadmg.data.missing import estimate

        mean, covariance, n, remark = estimate(names, rows, weights)
        cells = int(lacking.sum())
        notes = [
            f"{USED_ALL}: {_gaps(lacking, rows.size)}. The covariance is the EM estimate{remark}, "
            f"and the gaps leave an effective sample size of n = {n:,}."
        ]
    else:
        checks.require_variation(names, mean, np.diag(covariance))
    correlation, scale = checks.standardise(covariance)
    checks.require_independent(names, correlation, n)
    return Dataset(tuple(names), n, correlation, scale, mean, rows, tuple(notes), cells)


def _require_rows(n: int, p: int, when: str = "") -> None:
    """Refuse too few rows for any method."""
    if n < checks.MIN_ROWS:
        raise DataError(
            f"The data has {n} rows{when}, and every method needs at least {checks.MIN_ROWS}. "
            f"A likelihood on {p} variables needs {p + 1}."
        )


def _gaps(lacking: Ints, size: int) -> str:
    cells = int(lacking.sum())
    return (
        f"{cells:,} of {size:,} cells {'was' if cells == 1 else 'were'} missing, "
        f"in {np.count_nonzero(lacking):,} of {len(lacking):,} rows"
    )
