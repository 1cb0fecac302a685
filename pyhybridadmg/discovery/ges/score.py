"""The BIC of a DAG, one node at a time."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.graphs.reach import members
from pyhybridadmg.jit.decorators import kernel, step
from pyhybridadmg.jit.references import share

_CACHED_NUMBERS = 20_000_000


class Moments(NamedTuple):
    """The sums of products that each node's regression uses.

    Nodes of one *kind* use the same: ``scatter − Rᵀ R``, where the rows of ``R`` are
    ``removed[indices[starts[kind] : starts[kind + 1]]]``. Without experiments there is one kind,
    and nothing is removed.
    """

    scatter: Floats
    removed: Floats
    starts: Ints
    indices: Ints
    squares: Floats
    """``[kind, node]``: the diagonal of those sums."""
    counts: Floats
    """Each kind's sample size."""
    kinds: Ints
    """Each node's kind."""

    @classmethod
    def of(cls, correlation: Floats, n: int) -> Moments:
        """Give every node the same correlations."""
        p, scatter = len(correlation), np.array(correlation, float, order="C")
        starts, indices, kinds = (np.zeros(size, np.int64) for size in (2, 0, p))
        squares, counts = np.ones((1, p)), np.array([n], float)
        return cls(scatter, np.empty((0, p)), starts, indices, squares, counts, kinds)

    def correlation(self, kind: int, nodes: Sequence[int]) -> Floats:
        """Return the correlations among some nodes, as a node of this kind has them."""
        rows = self.removed[np.ix_(self.indices[self.starts[kind] : self.starts[kind + 1]], nodes)]
        scale = np.sqrt(self.squares[kind, nodes])
        sums = self.scatter[np.ix_(nodes, nodes)] - rows.T @ rows
        return np.asarray(sums / np.outer(scale, scale))


class Regression(NamedTuple):
    """The workspace in which a node is regressed on its `family`."""

    moments: Moments
    penalty: float
    family: Ints
    explained: Floats
    """Row ``i``: each node's product with the unit residual of ``family[i]`` on those before it."""
    unexplained: Floats
    solved: Floats


class Gains:
    """How much BIC falls when one node joins or leaves another's parents.

    Sets of nodes are ints, as in `graphs.reach`. Give each thread its own.
    """

    def __init__(self, moments: Moments, penalty: float) -> None:
        self.p = p = len(moments.scatter)
        self.moments = moments
        self.regression = Regression(
            moments, float(penalty), np.empty(p, np.int64), np.empty((p, p)), *np.empty((2, p))
        )
        self.toggling = lru_cache(_CACHED_NUMBERS // (p + 50))(self._toggling)

    def score(self, parents: Sequence[int]) -> float:
        """Return the BIC of the DAG with these parents, up to a constant."""
        total = self.regression.penalty * sum(map(int.bit_count, parents))
        for node, kind in enumerate(self.moments.kinds):
            correlation = self.moments.correlation(kind, [*members(parents[node]), node])
            total += 2 * self.moments.counts[kind] * np.log(np.linalg.cholesky(correlation)[-1, -1])
        return float(total)

    def _toggling(self, node: int, parents: int) -> Floats:
        """Return, for each other node, the gain from adding it to `parents` or dropping it."""
        gains, size = np.empty(self.p), parents.bit_count()
        self.regression.family[:size] = list(members(parents))
        # Numba reads the types of plain tuples far sooner than those of named ones.
        _toggling(tuple(self.moments), self.regression[1:], node, size, gains)
        return gains


@kernel
def _toggling(
    moments: tuple[Any, ...], workspace: tuple[Any, ...], node: int, size: int, gains: Floats
) -> None:
    regression = share(Regression(Moments(*moments), *workspace))
    regress(regression, node, size, gains)
    for other in range(len(gains)):
        gains[other] = gain(regression, node, gains[other])


@step
def gain(regression: Regression, node: int, explained: float) -> float:
    """Turn a share from `regress` into the fall in BIC."""
    n: float = regression.moments.counts[regression.moments.kinds[node]]
    return -n * float(np.log1p(-explained)) + (1 if explained < 0 else -1) * regression.penalty


@step
def regress(regression: Regression, node: int, size: int, shares: Floats) -> None:
    """Find the share of a node's residual variance that toggling each other node would remove.

    The residual is that on ``family[:size]``. A member's share is always below zero.
    """
    moments, family, explained = regression.moments, regression.family, regression.explained
    unexplained, solved = regression.unexplained, regression.solved
    p, kind = len(shares), moments.kinds[node]
    for j in range(p):
        unexplained[j] = moments.squares[kind, j]
    family[size] = node
    for i in range(size + 1):
        member, row = family[i], explained[i]
        for j in range(p):
            row[j] = moments.scatter[member, j]
        for at in range(moments.starts[kind], moments.starts[kind + 1]):
            _subtract(row, moments.removed[moments.indices[at]], member)
        for earlier in range(i):
            _subtract(row, explained[earlier], member)
        if i < size:
            scale = 1 / np.sqrt(row[member])
            for j in range(p):
                row[j] *= scale
                unexplained[j] -= row[j] * row[j]
    for i in range(size):
        unexplained[family[i]] = 1
    variance = explained[size, node]
    for j in range(p):
        shares[j] = explained[size, j] * explained[size, j] / (unexplained[j] * variance)
    shares[node] = 0
    # Dropping a parent raises the residual variance by weight² / its inverse Gram entry.
    for i in range(size):
        weight = inverse = 0.0
        for later in range(i, size):
            rest = 1.0 if later == i else 0.0
            for j in range(i, later):
                rest -= explained[j, family[later]] * solved[j]
            solved[later] = rest / explained[later, family[later]]
            weight += solved[later] * explained[later, node]
            inverse += solved[later] * solved[later]
        shares[family[i]] = -weight * weight / (inverse * variance) - 1e-300


@step
def _subtract(row: Floats, other: Floats, member: int) -> None:
    weight = other[member]
    for j in range(len(row)):
        row[j] -= weight * other[j]
