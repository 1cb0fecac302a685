"""What the methods know of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Floats
from pyhybridadmg.errors import DataError


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance or correlation matrix, given in place of the rows.

    Parameters
    ----------
    matrix
        Square and symmetric. A DataFrame's columns name the variables.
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

    @property
    def p(self) -> int:
        """The number of variables."""
        return len(self.names)

    @property
    def covariance(self) -> Floats:
        """The covariance matrix, with divisor `n`."""
        return self.correlation * np.outer(self.scale, self.scale)

    def select(self, names: Sequence[str]) -> Self:
        """Keep these variables, in this order."""
        if tuple(names) == self.names:
            return self
        position = {name: i for i, name in enumerate(self.names)}
        if unknown := [name for name in names if name not in position]:
            raise DataError(f"The data has no column named {', '.join(map(repr, unknown))}.")
        keep = [position[name] for name in names]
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
