"""Intervals for effects, over both the graphs and their weights.

Each draw's graph is fitted again to a covariance matrix from the Wishart distribution about the
sample's. That scatters its weights as the likelihood does, however they are correlated.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.posterior.draws import Draws
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.effects import Intervals
from pyhybridadmg.sem.products import total_effects
from pyhybridadmg.sem.ricf import refit_each

_SWEEPS: Final = 15
_CELLS_PER_BATCH: Final = 1_000_000


def intervals(draws: Draws, level: float, effort: float, seed: int) -> Intervals:
    """Return the quantiles of the total, direct and indirect effects, on the correlation scale."""
    data, tail = draws.data, (1 - level) / 2
    causes, effects = np.nonzero(draws.causes >= tail / 2)
    totals, directs = _effects(draws, causes, effects, level, effort, seed)
    bounds = np.zeros((3, 2, data.p, data.p))
    for matrices, values in zip(bounds, (totals, directs, totals - directs), strict=True):
        # These quantiles cover a new draw at the stated level, however few the draws are.
        matrices[:, causes, effects] = np.quantile(values, [tail, 1 - tail], 0, method="weibull")
    if draws.core is not None:
        core = intervals(draws.core, level, effort, seed)
        rows, columns = draws.core_square
        units = draws.core.data.scale / data.scale[columns.ravel()]
        bounds[:, :, rows, columns] = np.array(core[1:]) * units / units[:, None]
    return Intervals(draws.causes, *bounds)


def effect_draws(
    draws: Draws, pair: tuple[str, str], level: float, effort: float, seed: int
) -> Floats:
    """Return the total and the direct effects behind one pair's `intervals`, in its own units."""
    if draws.core is not None and set(pair) <= set(draws.core.data.names):
        draws = draws.core
    cause, effect = np.array(draws.data.positions(pair))[:, None]
    units = draws.data.scale[effect] / draws.data.scale[cause]
    return _effects(draws, cause, effect, level, effort, seed)[:, :, 0] * units + 0.0


def _effects(
    draws: Draws, causes: Ints, effects: Ints, level: float, effort: float, seed: int
) -> NDArray[np.float32]:
    """Return ``[total or direct, draw, pair]``, on the correlation scale."""
    data, rng, tail = draws.data, np.random.default_rng([seed, 6]), (1 - level) / 2
    count = max(round(effort * min(max(4e6 / data.p**2, 100), 400)), min(round(1 / tail), 2_000))
    totals, directs = drawn = np.zeros((2, count, len(causes)), np.float32)
    chosen, size = np.arange(count) * len(draws) // count, max(1, _CELLS_PER_BATCH // data.p**2)
    # In the order of the names, so that the columns' order does not change the draws.
    correlation, order = data.correlation, np.argsort(data.names)
    if (scores := draws.scores_with) is not None:
        correlation = np.vstack([np.hstack([correlation, scores[:, : data.p].T]), scores])
        order = np.concatenate([order, np.arange(data.p, draws.size)])
    root = np.linalg.cholesky(correlation[np.ix_(order, order)])[np.argsort(order)]
    with Control() as control, control.bar("Drawing weights", count) as advance:
        for first in range(0, count, size):
            batch = slice(first, first + size)
            samples = _wishart(root, data.n, len(chosen[batch]), rng)
            weights = refit_each(samples, *draws.stacked(chosen[batch]), _SWEEPS, 0.01 / data.n)
            directs[batch] = weights[:, causes, effects]
            totals[batch] = total_effects(weights)[:, causes, effects]
            advance(len(weights))
    return drawn


def _wishart(root: Floats, n: int, count: int, rng: np.random.Generator) -> Floats:
    """Draw the covariance matrices of `count` samples of `n` rows, by Bartlett's decomposition."""
    p = len(root)
    rows = max(n, p + 2)
    factors = np.tril(rng.standard_normal((count, p, p)), -1)
    factors[:, range(p), range(p)] = np.sqrt(rng.chisquare(rows - np.arange(p), (count, p)))
    factors = root @ factors
    return np.asarray(factors @ factors.mT / rows)
