"""How many rows bear on a set of columns, in a table with gaps."""

from typing import Final, NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.jit.decorators import inline, kernel

NEARLY_EMPTY: Final = 0.25
"""The share of the fullest column's values below which a standard error more than doubles."""

_WORD: Final = 32
"""The rows in one word. Half of an int64, so that counting its bits cannot overflow."""


class Coverage(NamedTuple):
    """Which rows have a value in each column."""

    observed: Ints
    """A bit for each row, with one line for each column; none unless gaps alone decide n."""
    n: int
    """The effective sample size of the whole table, which every set of columns has at least."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Return the coverage of a table."""
        if dataset.rows is None or not dataset.has_gaps or dataset.worth < 1:
            return cls(np.zeros((dataset.p, 0), np.int64), int(dataset.n))
        present = np.pad(~np.isnan(dataset.rows.T), ((0, 0), (0, -len(dataset.rows) % _WORD)))
        words = np.ascontiguousarray(np.packbits(present, axis=1)).view(np.uint32)
        return cls(words.astype(np.int64), int(dataset.n))


@inline
def sample_size(coverage: Coverage, columns: Ints, size: int) -> int:
    """Return the rows that are complete in ``columns[:size]``, or the table's n if that is more."""
    rows = 0
    for word in range(coverage.observed.shape[1]):
        bits = coverage.observed[columns[0], word]
        for i in range(1, size):
            bits &= coverage.observed[columns[i], word]
        bits -= bits >> 1 & 0x55555555
        bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333)
        rows += (bits + (bits >> 4) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF
    return max(rows, coverage.n)


@kernel
def rows_for(coverage: Coverage, columns: Ints) -> int:
    """Return the `sample_size` of these columns."""
    return sample_size(coverage, columns, len(columns))


def nearly_empty(dataset: Dataset) -> Bools:
    """Say which columns have under a quarter as many values as the fullest."""
    return np.asarray(dataset.counts < NEARLY_EMPTY * dataset.counts.max())
