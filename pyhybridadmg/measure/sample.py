"""The rows on which choices and checks are made, and the shape of each of their columns."""

from functools import cached_property
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.checks import inverse

ROWS: Final = 10_000
"""A longer table is judged on this many rows, or ten for each column."""
MAX_LEVELS: Final = 10
"""A column with no more distinct values may be a rating."""
_PILE: Final = 0.15
"""The share of a column that one value must hold to count as a floor or a ceiling."""
_UNUSUAL: Final = 4.0
"""How many standard errors of skewness or kurtosis set a column apart from a normal one."""
_WIDE: Final = 30
"""Among more columns it takes more, so that chance seldom sets any apart."""
_RIDGE: Final = 1e-9
_MILD: Final = 0.01
"""A residual with this share of its column's deviation loses only two digits to cancellation."""


class Sample:
    """Some or all of a table's rows, with NaN for a gap. Nothing here depends on their order."""

    def __init__(self, rows: Floats, correlation: Floats | None = None) -> None:
        self.rows, self._correlation = rows, correlation

    @classmethod
    def of(cls, rows: Floats, correlation: Floats | None = None) -> Sample:
        """Take all the rows, or some that are evenly spaced along a line through them.

        The plain `correlation` of all the rows saves work, if it is known.
        """
        n, p = rows.shape
        if n <= (size := max(ROWS, 10 * p)):
            return cls(rows, correlation)
        slope, key = np.sqrt(np.arange(2.0, min(p, 8) + 2)), np.zeros(n)
        for j, weight in enumerate(slope):
            key += np.nan_to_num(rows[:, j * p // len(slope)], nan=np.pi) * weight
        tied = len(np.unique(key[:: n // 1000])) < 900
        if tied:  # Those few columns do not tell the rows apart.
            key = np.nan_to_num(rows, nan=np.pi) @ np.sqrt(np.arange(2.0, p + 2))
        return cls(rows[np.argsort(key)[((np.arange(size) + 0.5) * n / size).astype(int)]])

    @cached_property
    def present(self) -> Bools:
        """Which cells have a value."""
        return ~np.isnan(self.rows)

    @cached_property
    def is_complete(self) -> bool:
        """Whether every cell has."""
        return bool(self.present.all())

    @cached_property
    def counts(self) -> Ints:
        """The number of values in each column, taken to be at least 1."""
        n, p = self.rows.shape
        return np.maximum(np.full(p, n) if self.is_complete else self.present.sum(axis=0), 1)

    @cached_property
    def overlap(self) -> Floats:
        """The number of rows that have both of two columns, taken to be at least 1."""
        if self.is_complete:
            return np.tile(self.counts.astype(float), (len(self.counts), 1))
        present = self.present.astype(np.float32)
        return np.asarray(np.maximum(present.T @ present, 1), float)

    @property
    def sparse(self) -> Bools:
        """Which columns lack most of their values, so that 0 in their gaps would mislead."""
        return 2 * self.counts < len(self.rows)

    @cached_property
    def ordered(self) -> Floats:
        """A row for each column: its values in order, and then its gaps."""
        return np.sort(self.rows.T, axis=1)

    @cached_property
    def levels(self) -> Ints:
        """The number of distinct values in each column."""
        rises = self.ordered[:, 1:] > self.ordered[:, :-1]
        return 1 + np.array([*map(np.count_nonzero, rises)], np.int64)

    @cached_property
    def coarse(self) -> Bools:
        """Which columns are 0/1, ratings or small counts, or pile up at one value."""
        step = max(int(_PILE * self.counts.max()), 5)
        piled = (self.ordered[:, step:] == self.ordered[:, :-step]).any(axis=1)
        return np.asarray(piled | (self.levels <= np.clip(self.counts // 4, 2, MAX_LEVELS)))

    @property
    def origin_and_unit(self) -> tuple[Floats, Floats]:
        """Each column's mean and standard deviation; 1 for the latter where it would be 0."""
        return self._standard[1:]

    @cached_property
    def _standard(self) -> tuple[Floats, Floats, Floats]:
        rows = self.rows if self.is_complete else np.where(self.present, self.rows, 0.0)
        mean = rows.sum(axis=0) / self.counts
        values = rows - mean
        if not self.is_complete:
            values *= self.present
        spread = np.einsum("ij,ij->j", values, values) / self.counts
        unit = np.sqrt(np.where(spread > 0, spread, 1.0))
        values *= 1 / unit
        return values, mean, unit

    def standardized(self, rows: Floats) -> Floats:
        """Return any rows in this sample's standard units, with 0 in each gap."""
        origin, unit = self.origin_and_unit
        values = rows - origin
        values *= 1 / unit
        if (gaps := np.isnan(values)).any():
            values[gaps] = 0.0
        return values

    @property
    def values(self) -> Floats:
        """The rows in standard units, with 0 in each gap."""
        return self._standard[0]

    @cached_property
    def gram(self) -> Floats:
        """The covariance of `values`, with just enough of a ridge to have an inverse."""
        n, p = self.rows.shape
        gram = self._correlation
        if gram is None or not self.is_complete:
            gram = self.values.T @ self.values / n
        return np.asarray(gram + _RIDGE * np.eye(p))

    @cached_property
    def precision(self) -> Floats:
        """The inverse of `gram`."""
        return inverse(self.gram)

    @cached_property
    def residuals(self) -> NDArray[np.float32]:
        """What all the other columns leave of each, in standard units.

        Once the cancellation is done, single precision is enough for a check, and twice as quick.
        """
        values, scales = self.values, 1 / np.sqrt(self.precision.diagonal())
        slopes = self.precision * scales
        if scales.min() > _MILD:
            return np.asarray(slopes.T.astype(np.float32) @ self.singles.T).T
        return np.asarray((slopes.T @ values.T).T, np.float32)

    @cached_property
    def singles(self) -> NDArray[np.float32]:
        """`values` in single precision."""
        return self.values.astype(np.float32, order="F")

    @cached_property
    def skewness(self) -> Floats:
        """Each column's third moment, in standard units."""
        return np.asarray(np.einsum("ij,ij->j", self.squares, self.singles) / self.counts)

    @cached_property
    def squares(self) -> NDArray[np.float32]:
        """The squares of `values`."""
        return self.singles * self.singles

    @cached_property
    def abnormal(self) -> Bools:
        """Which columns are too skewed, or too heavy or light in the tails, to be normal."""
        kurtosis = np.einsum("ij,ij->j", self.squares, self.squares) / self.counts - 3
        worst = np.maximum(self.skewness**2 / 6, kurtosis**2 / 24) * self.counts
        return np.asarray(worst > _UNUSUAL**2 + 3 * np.log(max(len(worst) / _WIDE, 1)))

    @property
    def is_ample(self) -> bool:
        """Whether there are rows enough to regress each column on all the others."""
        return len(self.rows) >= max(30, 3 * self.rows.shape[1])
