"""ICA-LiNGAM (Shimizu, Hoyer, Hyvärinen and Kerminen 2006), finished by hill climbing.

If ``X = Bᵀ X + ε`` with independent, non-Gaussian errors, then independent component analysis
finds ``I − Bᵀ`` up to the order and scale of its rows. That gives a causal order, which regression
prunes to a DAG. Edges are then reversed while the non-Gaussian BIC falls, which mends ICA's slips
and shows how firm each direction is. Everything is on standardised data, so units do not matter.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dger
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.special import entr
from scipy.stats import jarque_bera
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.discovery.candidate import is_legal
from pyhybridadmg.discovery.ges.score import Gains, Moments
from pyhybridadmg.discovery.greedy.moves import legal_changes, reachable
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import bits, members, row_sets, set_rows
from pyhybridadmg.independence.kci import KernelTest
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.neighbours import DIRECTED

_ICA_STEPS = 1_000
_ICA_TOL = 1e-8
_LEAST_GAIN = 1e-6
_BINS_PER_BANDWIDTH = 4
_TESTED_ROWS = 20_000
_KERNEL_WIDTH = 0.3
"""Wider kernels look mostly for correlation, which least squares has removed."""
_SLOPE_SHIFTS = sorted(np.linspace(-3, 3, 13).tolist(), key=abs)[1:]
"""In standard errors, and without zero."""

Change = dict[int, int]
"""The new parents of some nodes. Sets of nodes are ints, as in `graphs.reach`."""


class Solution(NamedTuple):
    """A DAG, fitted to standardised data."""

    order: list[int]
    weights: Floats
    score: float
    """BIC, less a constant, with each error's density estimated from its residuals."""
    margins: dict[tuple[int, int], float]
    """What the score would rise by if an edge were reversed, for those that can be."""


def unmix(standardised: Floats, rng: np.random.Generator, control: Control) -> Floats:
    """Return ICA's estimate of ``B``, not yet acyclic.

    Each variable's unit is the deviation of its own error. In units of the variable's deviation,
    the noise in a backward weight would grow with the variance that the variable inherits.
    """

    def log_cosh(sources: Floats) -> tuple[Floats, Floats]:
        """Return the contrast's derivative, and the mean of its second."""
        advance(1)
        slope = np.tanh(sources, out=sources)
        return slope, 1 - np.vecdot(slope, slope) / slope.shape[1]

    p = standardised.shape[1]
    start = rng.standard_normal((p, p))
    ica = FastICA(fun=log_cosh, max_iter=_ICA_STEPS, tol=_ICA_TOL, w_init=start)
    with (
        control.bar("ICA steps", None) as advance,
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        unmixing = ica.fit(standardised).components_
    # The diagonal with the largest product is the same at any scale of the rows and columns.
    _, rows = linear_sum_assignment(-np.log(np.maximum(np.abs(unmixing.T), 1e-100)))
    unmixing = unmixing[rows]
    return np.asarray(np.eye(p) - (unmixing / unmixing.diagonal()).T)


def causal_order(weights: Floats, precedes: Bools | None = None) -> list[int]:
    """Return an order that makes the largest weight on a backward edge as small as it can be.

    Where ``precedes[a, b]``, ``a`` comes before ``b`` whatever the weights.

    Examples
    --------
    >>> causal_order(np.array([[0, 0.1, 0], [0.9, 0, 0.5], [0.7, 0, 0]]))
    [1, 2, 0]
    """
    size = np.abs(weights) if precedes is None else np.where(precedes, np.inf, np.abs(weights))
    order, left = [], list(range(len(weights)))
    while left:
        order.append(left.pop(int(size[np.ix_(left, left)].max(axis=0).argmin())))
    return order


class _Climber:
    """The search among the DAGs that obey some constraints. `penalty` is the price of an edge."""

    def __init__(
        self,
        standardised: Floats,
        penalty: float,
        constraints: Constraints,
        advance: Callable[[float], object],
    ) -> None:
        self._advance = advance
        self._rows, self._penalty, self._constraints = standardised, penalty, constraints
        self._correlation = standardised.T @ standardised / len(standardised)
        self._gains = Gains(Moments.of(self._correlation, len(standardised)), penalty)
        self._required = constraints.directed & ~constraints.absent
        self._kept, self._open = row_sets(self._required.T), row_sets(constraints.directed.T)
        self._node_score, self._selected = cache(self._score_node), cache(self._select)

    def prune(self, unpruned: Floats) -> list[int]:
        """Return the parents that each node selects from those before it in the weights' order."""
        order = causal_order(unpruned, self._required | self._constraints.later.T)
        parents = [0] * len(order)
        for position, node in enumerate(order):
            earlier = bits(order[:position])
            parents[node] = self._selected(node, self._eliminate(node, earlier), earlier)
        return parents

    def climb(self, parents: list[int], unpruned: Floats) -> Solution:
        """Make the best change until none gains. `unpruned` orders what the DAG leaves open."""
        while True:
            reversals = dict(self._reversals(parents))
            changes = [*reversals.values(), *self._reselections(parents)]
            best = min(changes, key=lambda change: self._rise(parents, change))
            if self._rise(parents, best) > -_LEAST_GAIN:
                break
            parents = [best.get(node, own) for node, own in enumerate(parents)]
        return Solution(
            causal_order(unpruned, set_rows(parents).T | self._constraints.later.T),
            np.column_stack([self._weights(*family) for family in enumerate(parents)]),
            sum(self._node_score(*family) for family in enumerate(parents)),
            {edge: self._rise(parents, change) for edge, change in reversals.items()},
        )

    def _reversals(self, parents: list[int]) -> Iterator[tuple[tuple[int, int], Change]]:
        """Reverse each edge that can be, and let its ends choose among both ends' parents."""
        directed = set_rows(parents).T
        heads, tails, states = legal_changes(directed, directed & False, self._constraints).T
        reverses = (states == DIRECTED) & directed[tails, heads]
        for a, b in zip(tails[reverses].tolist(), heads[reverses].tolist(), strict=True):
            pool = (parents[a] | parents[b]) & ~(1 << a)
            at_a, at_b = (
                self._selected(a, pool | 1 << b, pool | 1 << b),
                self._selected(b, pool, pool),
            )
            yield (a, b), {a: at_a, b: at_b}

    def _reselections(self, parents: list[int]) -> Iterator[Change]:
        """Let each node choose its parents again, among all that would close no cycle."""
        reaches = reachable(set_rows(parents).T | self._constraints.later.T)
        for node, pool in enumerate(row_sets(~reaches)):
            yield {node: self._selected(node, parents[node], pool)}

    def _rise(self, parents: list[int], change: Change) -> float:
        score = self._node_score
        return sum(score(node, new) - score(node, parents[node]) for node, new in change.items())

    def _select(self, node: int, start: int, pool: int) -> int:
        """Drop parents, or add them from the `pool`, one at a time while Gaussian BIC falls."""
        self._advance(1)
        parents = start & self._open[node] | self._kept[node]
        free = list(members(pool & self._open[node] & ~self._kept[node]))
        while free and (gain := self._gains.toggling(node, parents)[free]).max() > _LEAST_GAIN:
            parents ^= 1 << free[gain.argmax()]
        return parents

    def _eliminate(self, node: int, pool: int) -> int:
        """Make the steps of `_select` from the whole pool, each by one sweep of the Gram matrix.

        With ``k`` in the pool, a step then costs ``k²``, where a new regression costs ``k³``.
        """
        self._advance(1)
        parents = pool & self._open[node] | self._kept[node]
        given = list(members(parents))
        is_free = ~self._required[given, node]
        swept = -np.linalg.inv(self._correlation[np.ix_([*given, node], [*given, node])])
        turn = len(given)
        for _ in range(2 * len(given)):
            column, pivot = swept[turn].copy(), swept[turn, turn]
            swept = dger(-1 / pivot, column, column, a=swept.T, overwrite_a=True).T
            swept[turn] = swept[:, turn] = column / pivot
            swept[turn, turn] = -1 / pivot
            pivots = swept.diagonal()[:-1]
            share = swept[-1, :-1] ** 2 / (pivots * swept[-1, -1])
            gain = (-len(self._rows) * np.log1p(-share) - np.sign(pivots) * self._penalty) * is_free
            if not gain[turn := int(gain.argmax())] > _LEAST_GAIN:
                break
            parents ^= 1 << given[turn]
        return parents

    def _weights(self, node: int, parents: int) -> Floats:
        weights, given = np.zeros(len(self._correlation)), list(members(parents))
        gram = self._correlation[np.ix_(given, given)]
        weights[given] = np.linalg.solve(gram, self._correlation[given, node])
        return weights

    def _score_node(self, node: int, parents: int) -> float:
        self._advance(1)
        given = list(members(parents))
        residual = self._rows[:, node] - self._rows[:, given] @ self._weights(node, parents)[given]
        return 2 * len(residual) * entropy(residual) + self._penalty * len(given)


def search(
    standardised: Floats,
    penalty: float,
    constraints: Constraints | None,
    rng: np.random.Generator,
    control: Control,
) -> tuple[Solution, Solution]:
    """Return the DAG that is found with the `constraints`, and the one found without them."""
    unpruned = unmix(standardised, rng, control)
    with control.bar("Regressions", None) as advance:
        climber = partial(_Climber, standardised, penalty, advance=advance)
        return _climbs(climber, unpruned, constraints)


def _climbs(
    climber_under: Callable[[Constraints], _Climber],
    unpruned: Floats,
    constraints: Constraints | None,
) -> tuple[Solution, Solution]:
    climber = climber_under(Constraints.none(len(unpruned)))
    free = climber.climb(climber.prune(unpruned), unpruned)
    if constraints is None:
        return free, free
    climber, directed = climber_under(constraints), free.weights != 0
    if is_legal(constraints, directed, directed & False):
        return climber.climb(row_sets(directed.T), unpruned), free
    starts = climber.prune(unpruned), climber.prune(reachable(directed) - np.eye(len(directed)))
    return min((climber.climb(start, unpruned) for start in starts), key=attrgetter("score")), free


def entropy(sample: Floats) -> float:
    """Return the entropy of a Gaussian kernel estimate of a sample's density, on a fine grid."""
    step = 0.5 * sample.std() * len(sample) ** -0.2 / _BINS_PER_BANDWIDTH
    margin = 5 * _BINS_PER_BANDWIDTH
    place = (sample - sample.mean()) / step
    bins = np.floor(place)
    share, bins = place - bins, (bins - bins.min()).astype(np.intp) + margin
    size = bins.max() + margin + 2
    counts = np.bincount(bins, 1 - share, size) + np.bincount(bins + 1, share, size)
    smoothed = gaussian_filter1d(counts / len(sample), _BINS_PER_BANDWIDTH)
    return float(entr(smoothed).sum() + math.log(step))


def normality(residuals: Floats) -> Floats:
    """Return each column's p-value in the Jarque–Bera test."""
    return np.asarray(jarque_bera(residuals, axis=0).pvalue, dtype=float)


def dependent_edges(
    residuals: Floats, directed: Bools, level: float, control: Control
) -> list[tuple[int, int]]:
    """Return the edges whose two residuals are dependent, by the kernel test at a joint `level`.

    Least squares leaves a little of the cause in the effect's residual, which the test detects
    where errors are skewed. So the dependence must remain at each slope that could be the true one.
    """
    rows = residuals[:: math.ceil(len(residuals) / _TESTED_ROWS)] / residuals.std(axis=0)
    edges = [(a, b) for a, b in np.argwhere(directed).tolist()]
    unshifted = KernelTest(rows, width=_KERNEL_WIDTH)  # It computes each residual's features once.
    shifts = np.array(_SLOPE_SHIFTS) / math.sqrt(len(rows))

    def depends(a: int, b: int) -> bool:
        advance(1)
        if not unshifted.rejects(a, b, [], level / len(edges)):
            return False
        shifted = np.c_[rows[:, a], rows[:, [b]] + shifts * rows[:, [a]]]
        test = KernelTest(shifted, width=_KERNEL_WIDTH)
        return all(test(0, 1 + i, []) < level / len(edges) for i in range(len(shifts)))

    with control.bar("Checking the residuals", len(edges)) as advance:
        return [edge for edge in edges if depends(*edge)]
