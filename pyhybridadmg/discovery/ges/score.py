"""The BIC of a DAG, one node at a time. Sets of nodes are ints, as in `graphs.reach`."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.graphs.reach import members, set_rows

_CACHED_NUMBERS = 20_000_000


class Gains:
    """How much BIC falls when one node joins or leaves another's parents."""

    kinds: list[int] | None = None
    """For rows from experiments, a number that the nodes targeted by the same ones share."""

    def __init__(self, correlation: Floats, n: int, penalty: float) -> None:
        self._correlation, self._n, self._penalty = correlation, n, penalty
        self.p = len(correlation)
        self.toggling = lru_cache(_CACHED_NUMBERS // (len(correlation) + 50))(self._toggling)

    def score(self, parents: Sequence[int]) -> float:
        """Return the `Score` of the DAG with these parents."""
        misfit = 0.0
        for node, own in enumerate(parents):
            family = [*members(own), node]
            factor = np.linalg.cholesky(self._correlation[np.ix_(family, family)])
            misfit += 2 * np.log(factor[-1, -1]) + 1
        directed = set_rows(parents).T
        return Score.uniform(self._n, self._penalty).of(misfit, directed, directed & False)

    def _rows(self, node: int, family: list[int]) -> tuple[Floats, float]:
        """Return the correlations of `family` with all, and the sample size, as `node` has them."""
        return self._correlation[family], self._n

    def _toggling(self, node: int, parents: int) -> Floats:
        """Return, for each other node, the gain from adding it to `parents` or dropping it."""
        given = list(members(parents))
        rows, n = self._rows(node, [*given, node])
        rows, own = rows[:-1], rows[-1]
        if given:
            factor, _ = dpotrf(rows[:, given], lower=True)
            inverse, _ = dtrtrs(factor, np.eye(len(given)), lower=True)
            explained = inverse @ rows
            covariance = own - explained[:, node] @ explained
            variance = 1 - (explained * explained).sum(axis=0)
            # Dropping a parent raises the residual variance by weight² / its inverse Gram entry.
            weights = explained[:, node] @ inverse
            variance[given] = 1
            share = covariance**2 / (variance * covariance[node])
            share[given] = -(weights**2) / ((inverse * inverse).sum(axis=0) * covariance[node])
        else:
            share = own**2
        share[node] = 0
        gains: Floats = -n * np.log1p(-share) - self._penalty
        gains[given] += 2 * self._penalty
        return gains
