"""A prior on the kinds of edge, whose shares are learned from the graph itself.

Each pair of nodes is empty, directed, bidirected or a bow, with shares that have one of two
Dirichlet priors: under the first hidden causes are common, and under the second they are rare.

Given the shares, an edge costs BIC's ``log n`` plus twice the log odds against its kind. So in a
graph with many directed edges and few bidirected ones, a further edge is probably directed.
"""

import math
from typing import Final, NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.jit.decorators import kernel

EMPTY, DIRECTED, BIDIRECTED, BOW = range(4)
WEIGHTS: Final = np.array([[1.0, 2.0, 1.0, 1.0], [1.0, 2.0, 0.2, 0.2]])
"""The parameters of the two Dirichlet distributions."""
_ODDS: Final = 3.0
"""The prior odds on the first."""
WAYS: Final = np.array([1.0, 2.0, 1.0, 2.0])
"""How many ways a pair has of being of each kind."""


@kernel
def chance_of_first(empty: float, directed: float, bidirected: float, bows: float) -> float:
    """Return the probability of the first Dirichlet, given how many pairs are of each kind."""
    counts = empty, directed, bidirected, bows
    pairs, log_odds = empty + directed + bidirected + bows, math.log(_ODDS)
    for which in range(2):
        total = evidence = 0.0
        for kind in range(4):
            weight = WEIGHTS[which, kind]
            evidence += math.lgamma(counts[kind] + weight) - math.lgamma(weight)
            total += weight
        log_odds += (1 - 2 * which) * (evidence + math.lgamma(total) - math.lgamma(total + pairs))
    return 0.5 + math.tanh(log_odds / 2) / 2


class Prior(NamedTuple):
    """The pairs that the prior speaks of, which are those that the knowledge leaves open."""

    open: Bools

    @classmethod
    def of(cls, constraints: Constraints) -> Self:
        """Return the prior on the pairs that may or may not have an edge."""
        directed, bidirected, absent, _ = constraints
        return cls((directed | directed.T | bidirected) & absent)

    def counts(self, directed: Bools, bidirected: Bools) -> Floats:
        """Return how many of the pairs are of each kind."""
        kinds = (directed | directed.T) + 2 * bidirected
        return np.bincount(kinds[self.open], minlength=4) / 2

    def score(self, n: float, directed: Bools, bidirected: Bools) -> Score:
        """Return the score under the shares that a graph leads one to expect.

        A bidirected edge is never the cheaper, so that among equivalent graphs the one with the
        fewest hidden causes wins.
        """
        counts = self.counts(directed, bidirected)
        chance = chance_of_first(*counts.tolist())
        shares = (counts + np.array([chance, 1 - chance]) @ WEIGHTS) / WAYS
        _, arrow, arc, bow = (math.log(n) - 2 * np.log(shares / shares[EMPTY])).tolist()
        return Score(float(n), arrow, max(arc, arrow), bow + math.log(n))
