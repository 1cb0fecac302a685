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
from pyhybridadmg.discovery.task import Task
from pyhybridadmg.jit.decorators import kernel

EMPTY, DIRECTED, BIDIRECTED, BOW = range(4)
WEIGHTS: Final = np.array([[1.0, 2.0, 1.0, 1.0], [1.0, 2.0, 0.3, 0.3]])
"""The parameters of the two Dirichlet distributions."""
_ODDS: Final = 7.0
"""The prior odds on the first."""
_ODDS_AGAINST_FACTOR: Final = 4.0
"""A Poisson prior on the number of factors has the inverse of this as its mean."""
WAYS: Final = np.array([1.0, 2.0, 1.0, 2.0])
"""How many ways a pair has of being of each kind."""


@kernel
def _log_evidence(
    which: int, empty: float, directed: float, bidirected: float, bows: float
) -> float:
    """Return the log probability of a Dirichlet and of pairs of these kinds, up to a constant."""
    counts, total = (empty, directed, bidirected, bows), 0.0
    evidence = math.log(_ODDS) if which == 0 else 0.0
    for kind in range(4):
        weight = WEIGHTS[which, kind]
        evidence += math.lgamma(counts[kind] + weight) - math.lgamma(weight)
        total += weight
    return evidence + math.lgamma(total) - math.lgamma(total + empty + directed + bidirected + bows)


@kernel
def chance_of_first(empty: float, directed: float, bidirected: float, bows: float) -> float:
    """Return the probability of the first Dirichlet, given how many pairs are of each kind."""
    log_odds = 0.0
    for which in range(2):
        log_odds += (1 - 2 * which) * _log_evidence(which, empty, directed, bidirected, bows)
    return 0.5 + math.tanh(log_odds / 2) / 2


class Prior(NamedTuple):
    """The pairs that the prior speaks of, which are those that the knowledge leaves open."""

    open: Bools
    """Among the observed nodes. An experiment's targets say nothing of the graph's density."""

    @classmethod
    def of(cls, task: Task) -> Self:
        """Return the prior on the pairs that may or may not have an edge."""
        directed, bidirected, absent, _ = task.constraints
        open_ = ((directed | directed.T | bidirected) & absent)[: task.data.p, : task.data.p]
        return cls(open_ & task.variables & task.variables[:, None])

    def counts(self, directed: Bools, bidirected: Bools) -> Floats:
        """Return how many of the pairs are of each kind."""
        p = len(self.open)
        kinds = ((directed | directed.T) + 2 * bidirected)[:p, :p]
        return np.bincount(kinds[self.open], minlength=4) / 2

    def cost(self, directed: Bools, bidirected: Bools) -> float:
        """Return ``−2 log`` of a graph's prior, with the shares summed out.

        A factor's number of children is uniform, and so is the set that has that number.
        """
        p, counts = len(self.open), self.counts(directed, bidirected)
        edges = np.logaddexp.reduce([_log_evidence(which, *counts.tolist()) for which in range(2)])
        children, factors = directed[p:].sum(axis=1).tolist(), len(directed) - p
        sets = sum(math.log((p + 1) * math.comb(p, size)) for size in children)
        pairs = math.comb(factors, 2)
        joined = math.log((pairs + 1) * math.comb(pairs, int(bidirected[p:].sum()) // 2))
        labels = math.lgamma(factors + 1) - factors * math.log(_ODDS_AGAINST_FACTOR)
        return float(2 * (counts @ np.log(WAYS) - edges + sets + joined - labels))

    def score(self, n: float, directed: Bools, bidirected: Bools) -> Score:
        """Return the score under the shares that a graph leads one to expect.

        A bidirected edge is never the cheaper, so that among equivalent graphs the one with the
        fewest hidden causes wins. No loading costs less than BIC's price.
        """
        p, counts = len(self.open), self.counts(directed, bidirected)
        chance = chance_of_first(*counts.tolist())
        shares = (counts + np.array([chance, 1 - chance]) @ WEIGHTS) / WAYS
        _, arrow, arc, bow = (math.log(n) - 2 * np.log(shares / shares[EMPTY])).tolist()
        loadings = int(directed[p:].sum())
        odds = max((directed[p:, :p].size - loadings + 1) / (loadings + 1), 1.0)
        return Score(float(n), arrow, max(arc, arrow), bow + math.log(n), math.log(n * odds**2), p)
