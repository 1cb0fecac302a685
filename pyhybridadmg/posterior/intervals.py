"""Intervals for effects, over both the graphs and their weights."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.posterior.draws import Arrows, Draws
from pyhybridadmg.posterior.weights import scattered
from pyhybridadmg.sem.effects import Intervals

_BLOCK: Final = 64
"""The effects on so many variables are found together."""


def intervals(draws: Draws, level: float, effort: float, seed: int) -> Intervals:
    """Return the quantiles of the total, direct and indirect effects, on the correlation scale."""
    data, tail = draws.data, (1 - level) / 2
    arrows, possible = _arrows(draws, level, effort, seed), draws.causes >= tail / 2
    is_direct = np.zeros_like(possible)
    is_direct[arrows.tails, arrows.heads] = True
    bounds = total, direct, indirect = np.zeros((3, 2, data.p, data.p))
    for first in range(0, data.p, _BLOCK):
        causes, effects = np.nonzero(possible[:, first : first + _BLOCK])
        effects += first
        totals = _totals(arrows, data.p, causes, effects)
        total[:, causes, effects] = indirect[:, causes, effects] = _quantiles(totals, tail)
        some = is_direct[causes, effects]
        causes, effects = causes[some], effects[some]
        directs = _directs(arrows, data.p, causes, effects)
        direct[:, causes, effects] = _quantiles(directs, tail)
        indirect[:, causes, effects] = _quantiles(totals[:, some] - directs, tail)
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
    units, arrows = (
        draws.data.scale[effect] / draws.data.scale[cause],
        _arrows(draws, level, effort, seed),
    )
    parts = [part(arrows, draws.data.p, cause, effect)[:, 0] for part in (_totals, _directs)]
    return np.asarray(np.array(parts) * units + 0.0)


def _arrows(draws: Draws, level: float, effort: float, seed: int) -> Arrows:
    """Return the weighted arrows of enough draws for an interval. The last are kept."""
    usual = round(effort * min(max(4e6 / draws.data.p**2, 100), 400))
    count = max(usual, min(round(2 / (1 - level)), 2_000))
    known: dict[tuple[int, int], Arrows] = vars(draws).setdefault("_scattered", {})
    if (count, seed) not in known:
        known.clear()
        known[count, seed] = scattered(draws, count, seed).arrows
    return known[count, seed]


def _quantiles(values: NDArray[np.float32], tail: float) -> Floats:
    """Return Weibull's quantiles of each column, which cover a new draw however few these are.

    One sort is several times quicker than `np.quantile`'s partitions.
    """
    count, ordered = len(values), np.array(values.T, order="C")
    ordered.sort()
    places = np.clip(np.array([tail, 1 - tail]) * (count + 1) - 1, 0, count - 1)
    below, above = (ordered[:, side(places).astype(int)] for side in (np.floor, np.ceil))
    return np.asarray(below + places % 1 * (above - below)).T


def _directs(arrows: Arrows, p: int, causes: Ints, effects: Ints) -> NDArray[np.float32]:
    """Return ``[draw, pair]``, for pairs in increasing order."""
    pairs, keys = causes * p + effects, arrows.tails * p + arrows.heads
    (found,) = np.isin(keys, pairs).nonzero()
    directs = np.zeros((len(arrows.starts) - 1, len(pairs)), np.float32)
    draws = np.searchsorted(arrows.starts, found, "right") - 1
    directs[draws, np.searchsorted(pairs, keys[found])] = arrows.weights[found]
    return directs


def _totals(arrows: Arrows, p: int, causes: Ints, effects: Ints) -> NDArray[np.float32]:
    """Return ``[draw, pair]``, for pairs with few distinct effects."""
    targets, columns = np.unique(effects, return_inverse=True)
    totals = np.empty((len(arrows.starts) - 1, len(causes)), np.float32)
    _sum_paths(
        arrows, targets, causes * len(targets) + columns, np.empty((p, len(targets))), totals
    )
    return totals


@kernel
def _sum_paths(
    arrows: Arrows, targets: Ints, cells: Ints, sums: Floats, totals: NDArray[np.float32]
) -> None:
    """For each draw, put every node's effects on the `targets` in `sums`, and keep some `cells`."""
    flat, width = sums.reshape(sums.size), len(targets)
    for draw in range(len(totals)):
        for cell in range(len(flat)):
            flat[cell] = 0.0
        for j in range(width):
            sums[targets[j], j] = 1.0
        for edge in range(arrows.starts[draw], arrows.starts[draw + 1]):
            a, b, weight = arrows.tails[edge], arrows.heads[edge], arrows.weights[edge]
            for j in range(width):
                sums[a, j] += weight * sums[b, j]
        for pair in range(len(cells)):
            totals[draw, pair] = flat[cells[pair]]
