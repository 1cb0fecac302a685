"""Drawing one node's parents and spouses, inside its regression.

A choice of regressors costs ``m log s`` plus their prices, as in the search, and is drawn with
weight ``exp(−cost / 2)``: each option's cost gets Gumbel noise, and the least wins. Coefficients
stay at their least-squares values.

Another node ``u`` is absent, a parent (``X_u``), a spouse (``Z_u``) or both, which is a bow. A bow
is made or unmade only by its child, and only while the data identify it.
"""

import math
from typing import Final

from pyhybridadmg.arrays import Ints
from pyhybridadmg.discovery.tempered.moves import Workspace, begin_update, end_update
from pyhybridadmg.discovery.tempered.selection import (
    ALLOWED,
    NONE,
    Objective,
    is_allowed,
    partner,
    variance_after,
)
from pyhybridadmg.jit.lanes import LANES, above, flags, load, lowest
from pyhybridadmg.jit.random import exponential, uniform
from pyhybridadmg.jit.tight import tight, tight_inline
from pyhybridadmg.sem.update import COLLINEAR, FLOOR, VARIANCE, Regression, toggle

IDENTIFIED: Final = 0.01
"""The share of its variance that a bow's ``Z`` must keep, given the other regressors."""
_IDLE_GAIN: Final = 4.0
"""Most absent edges gain less than this, so that one bound on their odds spares computing each."""
_FAINT: Final = 0.1
"""A second such bound, on the odds of edges that gain more."""
_HOPELESS: Final = 14.0
"""An exchange that loses more has odds under one in a thousand, and is not priced."""
_CERTAIN: Final = 600.0
"""Log odds are cut to this, so that their exponentials stay finite."""


@tight
def draw_node(workspace: Workspace, v: int, objective: Objective) -> None:
    """Draw the edges into `v`, given the rest of the graph."""
    fit, (p, width) = workspace.fit, workspace.state.sample.shape
    begin_update(workspace, v, objective.ridge)
    cheapest = min(objective.parent, objective.spouse)
    bound = min(2.0 * math.exp(max(_IDLE_GAIN - cheapest, -60.0) / 2.0), 1.0 - 1e-9)
    idle = 1.0 - math.exp(-_IDLE_GAIN / objective.rows)
    faint = 1.0 - math.exp(-(cheapest + 2.0 * math.log(_FAINT / 2.0)) / objective.rows)
    rate = -math.log(1.0 - bound)
    lucky = int(min(exponential(workspace.seed) / rate, p))  # The next whose chance is under it.
    u = min(_next_notable(workspace, v, 0, idle), lucky)
    while u < p:
        chance = uniform(workspace.seed)
        chance = bound * chance if u == lucky else bound + (1.0 - bound) * chance
        least = (faint if chance > _FAINT else idle) * fit.table[0, v]
        if fit.slot[u] or fit.slot[width + u]:
            if not workspace.state.uses[u, v]:
                _draw_present(workspace, v, u, objective, 0)
                _draw_present(workspace, v, u, objective, 1)
        elif (
            u == lucky
            or u >= workspace.state.observed
            or _gains(fit, u, least)
            or _gains(fit, width + u, least)
        ):
            _draw_absent(workspace, v, u, objective, chance)
            _draw_present(workspace, v, u, objective, 1)
        if u == lucky:
            lucky += 1 + int(min(exponential(workspace.seed) / rate, p))
        u = min(_next_notable(workspace, v, u + 1, idle), lucky)
    for _ in range(fit.chosen[0]):
        slot = 1 + int(fit.chosen[0] * uniform(workspace.seed))
        _exchange(workspace, v, slot, objective)
    end_update(workspace, v, objective)


@tight
def _next_notable(workspace: Workspace, v: int, first: int, share: float) -> int:
    """Return the next factor, or node that `v` uses or that would explain a share of its rest."""
    fit, state, width = workspace.fit, workspace.state, workspace.state.sample.shape[1]
    least, factor = share * fit.table[0, v], max(first, state.observed)
    for j in range(first & -LANES, state.observed, LANES):
        notable = 0
        for column in range(j, 2 * width, width):
            covariance = load(fit.table, 0, column)
            gains = above(covariance * covariance, least * load(fit.work, VARIANCE, column))
            offered = workspace.regressors.offers[ALLOWED, column]
            notable |= gains & offered | flags(state.uses, v, column)
        notable &= -1 << max(first - j, 0)
        if notable:
            return min(j + lowest(notable), factor)
    return factor


@tight_inline
def _gains(fit: Regression, column: int, least: float) -> bool:
    """Say whether adding a column would take more than `least` from the residual variance."""
    return bool(fit.table[0, column] ** 2 > least * fit.work[VARIANCE, column])


@tight
def _draw_absent(workspace: Workspace, v: int, u: int, objective: Objective, chance: float) -> None:
    """Leave a pair without an edge, or add one if `chance` is below its probability."""
    fit, z = workspace.fit, workspace.state.sample.shape[1] + u
    parent = spouse = -math.inf
    if is_allowed(workspace.regressors, u):
        parent = -(_loss(fit, v, NONE, u, objective.rows) + _price(workspace, objective, u)) / 2.0
    if is_allowed(workspace.regressors, z):
        spouse = -(_loss(fit, v, NONE, z, objective.rows) + objective.spouse) / 2.0
    top = max(parent, spouse, 0.0)
    parent, spouse = math.exp(parent - top), math.exp(spouse - top)
    chance *= parent + spouse + math.exp(-top)
    if chance < parent + spouse:
        toggle(workspace.state, fit, v, u if chance < parent else z)


@tight
def _draw_present(workspace: Workspace, v: int, u: int, objective: Objective, bow: int) -> None:
    """Draw a pair's state among parent, spouse, and either no edge or, with `bow`, both.

    A state is a number in which 1 stands for ``X_u`` and 2 for ``Z_u``.
    """
    fit, regressors, z = workspace.fit, workspace.regressors, workspace.state.sample.shape[1] + u
    now = (fit.slot[u] > 0) + 2 * (fit.slot[z] > 0)
    if not bow <= now <= bow + 2:
        return
    offered = now | is_allowed(regressors, u) + 2 * is_allowed(regressors, z)
    required = 0 if workspace.rules.optional[v, u] else 1 if now == 3 else now
    prices = 0.0, _price(workspace, objective, u), objective.spouse, objective.bow
    best, drop, add = math.inf, NONE, NONE
    for state in range(bow, bow + 3):
        if state & ~offered or required & ~state or (state == 3 and not _is_identified(fit, u, z)):
            continue
        old = u if now & ~state == 1 else z if now & ~state else NONE
        new = u if state & ~now == 1 else z if state & ~now else NONE
        cost = _noisy(workspace.seed, _loss(fit, v, old, new, objective.rows) + prices[state])
        if cost < best:
            best, drop, add = cost, old, new
    _apply(workspace, v, drop, add)


@tight
def _exchange(workspace: Workspace, v: int, slot: int, objective: Objective) -> None:
    """Draw a regressor in place of the one in `slot`, from all those that could stand in for it."""
    fit, seed, width = workspace.fit, workspace.seed, workspace.state.sample.shape[1]
    table, work, old = fit.table, fit.work, fit.chosen[slot]
    u = min(old, partner(old, width))
    in_bow = fit.slot[partner(old, width)] > 0
    if workspace.state.uses[u, v] or not workspace.rules.optional[v, u] or (in_bow and old == u):
        return
    price = objective.bow - objective.parent if in_bow else _price(workspace, objective, old)
    odds, add = 1.0, NONE
    inverse = 1.0 / work[VARIANCE, old]
    lift = table[0, old] * inverse
    needed = table[0, v] * (1.0 - math.exp(_HOPELESS / objective.rows)) - lift * table[0, old]
    for j in range(0, 2 * width, LANES):
        row = load(table, slot, j)
        covariance = load(table, 0, j) - lift * row
        variance = load(work, VARIANCE, j) - inverse * row * row
        hopeful = above(covariance * covariance, needed * variance)
        hopeful &= workspace.regressors.offers[ALLOWED, j]
        while hopeful:
            new, hopeful = j + lowest(hopeful), hopeful & hopeful - 1
            other, cost = partner(new, width), _price(workspace, objective, new)
            if fit.slot[new] or other == old:
                continue
            if fit.slot[other]:
                kept = work[VARIANCE, new] - inverse * table[slot, new] ** 2
                if j < width or kept * COLLINEAR < IDENTIFIED * work[FLOOR, new]:
                    continue
                cost = objective.bow - objective.parent
            excess = cost + _loss(fit, v, old, new, objective.rows) - price
            weight = math.exp(min(-excess / 2.0, _CERTAIN))
            odds += weight
            if odds * uniform(seed) < weight:
                add = new
    if add != NONE:
        _apply(workspace, v, old, add)


@tight_inline
def _is_identified(fit: Regression, x: int, z: int) -> bool:
    """Say whether `z` keeps enough variance beside `x`, of which at least one is chosen."""
    kept = fit.work[VARIANCE, z]
    if fit.slot[z]:
        added = 0.0 if fit.slot[x] else fit.table[fit.slot[z], x] ** 2 / fit.work[VARIANCE, x]
        kept = 1.0 / (added - kept)
    return bool(kept * COLLINEAR > IDENTIFIED * fit.work[FLOOR, z])


@tight
def _loss(fit: Regression, v: int, old: int, new: int, rows: float) -> float:
    ratio = variance_after(fit, v, old, new) / fit.table[0, v]
    x = ratio - 1.0
    if abs(x) < 0.02:  # Most are so small, and the series is much the quicker.
        return float(rows * x * (1.0 - x * (0.5 - x * (1 / 3 - x * 0.25))))
    return rows * math.log(ratio)


@tight_inline
def _price(workspace: Workspace, objective: Objective, column: int) -> float:
    if column < workspace.state.observed:
        return objective.parent
    return objective.loading if column < workspace.state.sample.shape[1] else objective.spouse


@tight
def _noisy(seed: Ints, cost: float) -> float:
    return cost + 2.0 * math.log(exponential(seed))


@tight_inline
def _apply(workspace: Workspace, v: int, drop: int, add: int) -> None:
    if drop != NONE:
        toggle(workspace.state, workspace.fit, v, drop)
    if add != NONE:
        toggle(workspace.state, workspace.fit, v, add)
