"""What each pair of nodes may hold, in the form that the searches read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.graphs.reach import topological_order


class Constraints(NamedTuple):
    """The states left open to each pair. A required edge is a pair with only that state open."""

    directed: Bools
    """``[a, b]``: ``a -> b`` is allowed."""
    bidirected: Bools
    """``a <-> b`` is allowed. Symmetric."""
    absent: Bools
    """The pair may have no edge. Symmetric."""
    later: Bools
    """``[a, b]``: ``a`` is in a later tier than ``b``, so it is not even an indirect cause.

    A graph obeys this exactly when ``directed | later.T`` has no cycle."""

    @classmethod
    def none(cls, p: int) -> Constraints:
        """Allow everything on `p` nodes."""
        pairs = ~np.eye(p, dtype=bool)
        return cls(pairs, pairs.copy(), np.ones((p, p), bool), np.zeros((p, p), bool))

    def select(self, order: Sequence[int]) -> Constraints:
        """Return a copy on these nodes, in this order."""
        return Constraints(*(matrix[np.ix_(order, order)] for matrix in self))

    def admit(self, directed: Bools, bidirected: Bools) -> bool:
        """Say whether each pair of a graph is in an open state, and no path leads back in time."""
        gaps = ~(directed | directed.T | bidirected)
        broken = directed & ~self.directed | bidirected & ~self.bidirected | gaps & ~self.absent
        if broken.any():
            return False
        return not self.later.any() or len(topological_order(directed | self.later.T)) == len(gaps)
