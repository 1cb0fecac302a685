"""Total effects from regressions, in each DAG of a class. All is on the correlation scale.

Sets of nodes are ints, as in `graphs.reach`.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg.lapack import dposv

from pyhybridadmg.arrays import Floats
from pyhybridadmg.errors import DataError
from pyhybridadmg.graphs.adjustment import Adjustment
from pyhybridadmg.graphs.orientations import Orientation
from pyhybridadmg.graphs.possible import NarrowedCauses
from pyhybridadmg.graphs.reach import Families, bits, members

_TINY = 1e-10


class Slopes(NamedTuple):
    """Coefficients, with a row for each outcome and a column for each cause."""

    effects: Floats
    variances: Floats
    """Their sampling variances, times the degrees of freedom."""


def regress(correlation: Floats, xs: Sequence[int], ys: Sequence[int], given: int) -> Slopes:
    """Regress each outcome on the causes and `given`. An outcome in `given` has no effect."""
    regressors, k = [*xs, *members(given)], len(xs)
    rows = correlation[regressors]
    cross = rows[:, ys]
    both = np.concatenate([cross, np.eye(len(regressors), k)], axis=1)
    factor, solved, failed = dposv(rows[:, regressors], both)
    if failed or factor.diagonal().min() ** 2 < _TINY:
        raise DataError(
            f"The data has too few rows for a regression on {len(regressors)} variables, or one "
            "of them is a linear function of the others."
        )
    weights = solved[:, :-k]
    residual = np.maximum(1 - (weights * cross).sum(axis=0), 0)
    free = np.array([[not given >> y & 1] for y in ys])
    variances = residual[:, None] * solved[:k, -k:].diagonal()
    return Slopes(np.where(free, weights[:k].T, 0.0), variances * free)


def optimal_set(graph: Orientation, x: int, y: int) -> int | None:
    """Return the optimal set in a closed graph with no ``--`` edge at `x`; None if none is valid.

    Where `x` cannot cause the node `y`, the set is `y` itself, for which `regress` gives zero.
    """
    causes = NarrowedCauses.between(*graph)
    if not causes.descendants(x) & y:
        return y
    member = Families.of_dag(graph.dag())
    return next(Adjustment(causes, member, x, y).sets("optimal"), None)


def by_recursive_regressions(
    correlation: Floats, xs: Sequence[int], ys: Sequence[int], parents: Sequence[int]
) -> Floats:
    """Return the joint effects by RRC (Nandy, Maathuis and Richardson 2017).

    To hold a further cause fixed is to take away the effect that passes through it.
    """
    k, ends = len(xs), [*xs, *ys]
    single = [
        regress(correlation, [x], ends, given).effects[:, 0]
        for x, given in zip(xs, parents, strict=True)
    ]

    @cache
    def effects(cause: int, held: int) -> Floats:
        if not held:
            return single[cause]
        last = held.bit_length() - 1
        before = effects(cause, held ^ 1 << last)
        return np.asarray(before - before[last] * effects(last, held ^ 1 << last))

    joint = np.array([effects(i, (1 << k) - 1 ^ 1 << i)[k:] for i in range(k)]).T
    return _zero_on_parents(joint, ys, parents)


def by_modified_cholesky(
    correlation: Floats, xs: Sequence[int], ys: Sequence[int], parents: Sequence[int]
) -> Floats:
    """Return the joint effects by MCD, from the same paper.

    Each cause in turn is cut off from its parents, and the covariances are worked out again.
    """
    used = bits([*xs, *ys])
    for given in parents:
        used |= given
    nodes = list(members(used))
    place = {node: i for i, node in enumerate(nodes)}
    covariance = correlation[np.ix_(nodes, nodes)]
    for x, given in zip(xs, parents, strict=True):
        regress(correlation, [x], [x], given)  # It refuses a singular family.
        if above := [place[node] for node in members(given)]:
            family = [place[x], *above]
            slopes = np.linalg.solve(covariance[np.ix_(family, family)], covariance[family])[0]
            weights = np.linalg.solve(covariance[np.ix_(above, above)], covariance[above, place[x]])
            cut = np.eye(len(nodes))
            cut[:, above] -= np.outer(slopes, weights)
            covariance = cut @ covariance @ cut.T
    causes, outcomes = [place[x] for x in xs], [place[y] for y in ys]
    effects = covariance[np.ix_(outcomes, causes)] / covariance[causes, causes]
    return _zero_on_parents(effects, ys, parents)


def _zero_on_parents(effects: Floats, ys: Sequence[int], parents: Sequence[int]) -> Floats:
    return np.where([[given >> y & 1 for given in parents] for y in ys], 0.0, effects)
