"""A batch of searches for separating sets, and how far each has got."""

import math
from typing import Final, NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints

PENDING: Final = 0
SEPARATED: Final = 1
EXHAUSTED: Final = 2
DELICATE: Final = 3
"""The compiled search met a near-singular block, and leaves the question to the plain one."""


def true_cells(matrix: Bools) -> tuple[Ints, Ints]:
    """Return the rows and the columns of the true cells, row by row."""
    (cells,) = matrix.ravel().nonzero()
    rows = cells // len(matrix)
    return rows, cells - rows * len(matrix)


class Questions(NamedTuple):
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
    poll: bool = False
    """Whether to count all the separating sets, rather than stop at the first."""
    reply: bool = False
    """Whether `tried` is read at row ``y`` instead, and its members go to the back of the pool."""

    def pool_sizes(self) -> Ints:
        """Return the size of each question's pool."""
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
    """The state of each question, one to a row."""

    status: Ints
    size: Ints
    """The size of the subset in hand."""
    given: Ints
    """Once separated, the set. While pending, the next subset, as positions in the pool."""
    p_max: Floats
    tests: Ints
    """The number of tests for each size, from `Questions.smallest` on."""
    votes: Ints
    """In a poll, how many separating sets hold each member of the pool; last, how many exist."""

    @classmethod
    def blank(cls, questions: Questions) -> Self:
        """Return the state before any test."""
        count, largest = len(questions.xs), questions.largest
        given = np.empty((count, largest), np.int64)
        given[:] = np.arange(largest)
        return cls(
            np.zeros(count, np.int64),
            np.full(count, questions.smallest, np.int64),
            given,
            np.full(count, -np.inf),
            np.zeros((count, max(largest - questions.smallest + 1, 0)), np.int64),
            np.zeros((count, largest + 1 if questions.poll else 0), np.int64),
        )
