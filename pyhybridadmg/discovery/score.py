"""What every score search minimises."""

import math
import sys
from typing import NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools


class Score(NamedTuple):
    """``n · misfit`` plus a price for each edge: ``−2 log`` of a graph's posterior odds.

    The misfit is ``log det Σ + tr(Σ⁻¹ S)``. Under BIC every edge costs ``log n``; a prior on the
    kinds of edge adds twice the log odds against each kind.
    """

    n: float
    directed: float
    bidirected: float
    bow: float = math.inf
    """The price of both edges on one pair."""
    loading: float = 0.0
    """The price of an edge at a hidden factor."""
    observed: int = sys.maxsize
    """How many nodes come before the factors."""

    @classmethod
    def uniform(cls, n: float, price: float) -> Self:
        """Return the score of bow-free graphs in which every edge has the same price."""
        return cls(float(n), float(price), float(price))

    def prices(self, directed: Bools, bidirected: Bools) -> float:
        """Return what these edges cost. They may be the columns of some whole districts."""
        p = self.observed
        at_factors = np.count_nonzero(directed[p:]) + np.count_nonzero(bidirected[p:]) / 2
        directed, bidirected = directed[:p], bidirected[:p]
        bows = np.count_nonzero(directed & bidirected)
        arrows, arcs = np.count_nonzero(directed) - bows, np.count_nonzero(bidirected) / 2 - bows
        among = self.directed * arrows + self.bidirected * arcs + (bows and self.bow * bows)
        return float(among + self.loading * at_factors)

    def of(self, misfit: float, directed: Bools, bidirected: Bools) -> float:
        """Return the score of a graph that has this misfit."""
        return float(self.n * misfit + self.prices(directed, bidirected))
