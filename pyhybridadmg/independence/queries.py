"""A batch of searches for separating sets, and how far each has got."""

import math
from typing import Final, NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints

PENDING: Final = 0
SEPARATED: Final = 1
EXHAUSTED: Final = 2
SINGULAR: Final = 3
"""The compiled search met a near-singular block or too few rows, and leaves the query to Python."""


def true_cells(matrix: Bools) -> tuple[Ints, Ints]:
    """Return the rows and the columns of the true cells, row by row."""
    (cells,) = matrix.ravel().nonzero()
    rows = cells // len(matrix)
    return rows, cells - rows * len(matrix)


class Queries(NamedTuple):
    """For each ``x, y``, a search of the pool of ``x`` for a set that makes them independent.

    The pool leaves out ``y``. Its subsets are tried by size and then in lexicographic order.
    """

    xs: Ints
    ys: Ints
    pools: Bools
    """Row ``x`` is the pool of ``x``."""
    smallest: int
    largest: int
    tried: Bools
    """A subset that lies wholly within row ``x`` is passed over. The empty set never is."""
    count_all: bool = False
    """Whether to count all the separating sets, rather than stop at the first."""
    reverse: bool = False
    """Whether `tried` is read at row ``y`` instead, and its members go to the back of the pool."""

    def pool_sizes(self) -> Ints:
        """Return the size of each query's pool."""
        sizes: Ints = self.pools.sum(axis=1)[self.xs] - self.pools[self.xs, self.ys]
        return sizes

    def bound(self) -> float:
        """Return the most subsets that the answers could take."""
        subsets = sum(
            count * math.comb(pool, size)
            for pool, count in enumerate(np.bincount(self.pool_sizes()).tolist())
            if count
            for size in range(self.smallest, min(self.largest, pool) + 1)
        )
        return float(min(subsets, 10**100))


class Answers(NamedTuple):
    """The state of each query, one to a row."""

    status: Ints
    size: Ints
    """The size of the subset in hand."""
    given: Ints
    """Once separated, the set. While pending, the next subset, as positions in the pool."""
    p_max: Floats
    tests: Ints
    """The number of tests for each size, from `Queries.smallest` on."""
    votes: Ints
    """With `count_all`, the separating sets that hold each member of the pool; last, all."""

    @classmethod
    def blank(cls, queries: Queries) -> Self:
        """Return the state before any test."""
        count, largest = len(queries.xs), queries.largest
        given = np.empty((count, largest), np.int64)
        given[:] = np.arange(largest)
        return cls(
            np.zeros(count, np.int64),
            np.full(count, queries.smallest, np.int64),
            given,
            np.full(count, -np.inf),
            np.zeros((count, max(largest - queries.smallest + 1, 0)), np.int64),
            np.zeros((count, largest + 1 if queries.count_all else 0), np.int64),
        )
