"""Choosing one node's parents and spouses, inside its regression.

A choice of regressors costs ``m log s`` plus their prices, where ``s`` is the residual variance
and ``m`` the sample size. For each other node there are three options: nothing, its ``X`` (a
parent) or its ``Z`` (a spouse). Children offer none and descendants no ``X``, so the graph
stays acyclic and bow-free.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.lanes import LANES, above, load, lowest
from pyhybridadmg.sem.update import COLLINEAR, FLOOR, VARIANCE, Regression, State, toggle
from pyhybridadmg.tight import tight, tight_inline

# The rows of the menu, which holds a set of lanes under the first column of each: the columns that
# the graph allows, and those among them of nodes that the regression does not use yet.
ALLOWED: Final = 0
_FREE: Final = 1

_NONE: Final = -1
_TIE: Final = 1e-6


class Heat(NamedTuple):
    """What the search minimises, ``rows · misfit`` plus the edges' prices, and how strictly."""

    rows: float
    parent: float
    spouse: float
    temperature: float
    ridge: float


@tight
def draw(
    state: State,
    fit: Regression,
    v: int,
    menu: Ints,
    optional: Bools,
    heat: Heat,
    rng: np.random.Generator,
) -> None:
    """Visit each other node, and draw its option with weight ``exp(−cost / 2T)``."""
    table, work = fit.table, fit.work
    p, width = state.sample.shape
    scale = 0.5 / heat.temperature
    power, parent, spouse = scale * heat.rows, scale * heat.parent, scale * heat.spouse
    odds_x, odds_z = math.exp(-parent), math.exp(-spouse)
    u = int(rng.random() * p)
    for _ in range(p):
        u = u + 1 if u + 1 < p else 0
        x, z = u, width + u
        may_x, may_z = _allows(menu, x), _allows(menu, z)
        if not may_x | may_z:
            continue
        luck, left = rng.random(), table[0, v]
        old = x if fit.slot[x] else z if fit.slot[z] else _NONE
        if old == _NONE:
            # Most visits add nothing, which a bound on the weights shows without a logarithm.
            gain_x = may_x * table[0, x] ** 2
            gain_z = may_z * table[0, z] ** 2
            gain_x *= power / (work[VARIANCE, x] * left - gain_x)
            gain_z *= power / (work[VARIANCE, z] * left - gain_z)
            most = odds_x * (1.0 + gain_x * (1.0 + 1.1 * gain_x))
            most += odds_z * (1.0 + gain_z * (1.0 + 1.1 * gain_z))
            if 0.0 <= gain_x < 2.0 and 0.0 <= gain_z < 2.0 and luck * (1.0 + most) > most:
                continue
        cost_none = 0.0 if optional[v, u] else math.inf
        cost_x = cost_z = math.inf
        bare = _after(fit, v, old, _NONE)
        if may_x:
            cost_x = parent + power * math.log(
                (left if old == x else _after(fit, v, old, x)) / bare
            )
        if may_z:
            cost_z = spouse + power * math.log(
                (left if old == z else _after(fit, v, old, z)) / bare
            )
        least = min(cost_none, cost_x, cost_z)
        weight_x, weight_z = _weight(cost_x - least), _weight(cost_z - least)
        luck *= weight_x + weight_z + _weight(cost_none - least)
        new = x if luck < weight_x else z if luck < weight_x + weight_z else _NONE
        if new != old and least < math.inf:
            _exchange(state, fit, v, old, new)


@tight
def climb(state: State, fit: Regression, v: int, menu: Ints, optional: Bools, heat: Heat) -> None:
    """Make the best addition, removal or exchange of a regressor until none gains."""
    table, work = fit.table, fit.work
    p, width = state.sample.shape
    parent, spouse = math.exp(heat.parent / heat.rows), math.exp(heat.spouse / heat.rows)
    for _ in range(4 * p):
        for j in range(0, 2 * width, LANES):
            menu[_FREE, j] = menu[ALLOWED, j]
        for i in range(1, fit.chosen[0] + 1):
            j, others = fit.chosen[i] & -LANES, ~(1 << (fit.chosen[i] & LANES - 1))
            menu[_FREE, j] &= others
            menu[_FREE, _partner(j, width)] &= others
        # A move's value is its residual variance, times the factors that its prices are worth.
        best, drop, add = table[0, v] * (1.0 - _TIE / heat.rows), _NONE, _NONE
        for i in range(fit.chosen[0] + 1):
            old, refund, inverse, lift = _NONE, 1.0, 0.0, 0.0
            if i:
                old = fit.chosen[i]
                refund, other = 1.0 / (parent if old < width else spouse), _partner(old, width)
                if _allows(menu, other):
                    value = (
                        _after(fit, v, old, other) * refund * (spouse if old < width else parent)
                    )
                    if value < best:
                        best, drop, add = value, old, other
                if not optional[v, min(old, other)]:
                    continue
                inverse = 1.0 / work[VARIANCE, old]
                lift = table[0, old] * inverse
            bare = _after(fit, v, old, _NONE)
            if bare * refund < best:
                best, drop, add = bare * refund, old, _NONE
            if i and add != _NONE and drop == _NONE:
                continue  # Exchanges are the costly part, so they wait until nothing can be added.
            needed = bare - best / (refund * min(parent, spouse))
            for j in range(0, 2 * width, LANES):
                row = load(table, i, j)
                covariance = load(table, 0, j) - lift * row
                variance = load(work, VARIANCE, j) - inverse * row * row
                hopeful = above(covariance * covariance, needed * variance) & menu[_FREE, j]
                while hopeful:
                    new, hopeful = j + lowest(hopeful), hopeful & hopeful - 1
                    value = _after(fit, v, old, new) * refund * (parent if new < width else spouse)
                    if value < best:
                        best, drop, add = value, old, new
        if drop == add:
            return
        _exchange(state, fit, v, drop, add)


@tight_inline
def _after(fit: Regression, v: int, old: int, new: int) -> float:
    """Return the residual variance with `old` dropped and `new` added; inf if that is singular."""
    table, work = fit.table, fit.work
    left = table[0, v]
    covariance = variance = 0.0
    if new != _NONE:
        covariance, variance = table[0, new], work[VARIANCE, new]
    if old != _NONE:
        inverse = 1.0 / work[VARIANCE, old]
        left -= inverse * table[0, old] ** 2
        if new != _NONE:
            shared = table[fit.slot[old], new]
            covariance -= inverse * shared * table[0, old]
            variance -= inverse * shared * shared
    if new == _NONE:
        return float(left)
    after = left - covariance * covariance / variance
    return float(after) if variance > work[FLOOR, new] and after > COLLINEAR * left else math.inf


@tight_inline
def _exchange(state: State, fit: Regression, v: int, old: int, new: int) -> None:
    if old != _NONE:
        toggle(state, fit, v, old)
    if new != _NONE:
        toggle(state, fit, v, new)


@tight_inline
def _allows(menu: Ints, column: int) -> int:
    return int(menu[ALLOWED, column & -LANES] >> (column & LANES - 1) & 1)


@tight_inline
def _partner(column: int, width: int) -> int:
    return column + width if column < width else column - width


@tight_inline
def _weight(cost: float) -> float:
    return 1.0 if cost == 0.0 else math.exp(-cost) if cost < 15.0 else 0.0
