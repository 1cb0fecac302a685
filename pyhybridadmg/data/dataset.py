"""What the methods know of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data.messages import require_names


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
    """The sample size that tests and likelihoods use."""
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
            from pyhybridadmg.data.intake import reestimate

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
