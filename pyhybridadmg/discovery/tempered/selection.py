"""Choosing one node's parents and spouses, inside its regression.

A choice of regressors costs ``m log s`` plus their prices, where ``s`` is the residual variance
and ``m`` the sample size. For each other node there are three options: nothing, its ``X`` (a
parent) or its ``Z`` (a spouse). Children offer none and descendants no ``X``, so the graph
stays acyclic. No bow is made here, but one that the graph has may stay.

The choice is always greedy. A temperature ``T`` adds logistic noise to the prices, so that a lone
edge is taken with odds ``exp(−cost / 2T)``, as by Gibbs sampling, while edges can still be
exchanged in pairs.
"""

import math
from typing import Final, NamedTuple

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.jit.lanes import LANES, above, load, lowest, store
from pyhybridadmg.jit.random import TABLE
from pyhybridadmg.jit.tight import tight, tight_inline
from pyhybridadmg.sem.update import COLLINEAR, FLOOR, VARIANCE, Regression, State, toggle

# The rows of `Regressors.offers`, which holds a set of lanes under the first column of each: the
# columns that the graph allows, and those among them of nodes that the regression does not use yet.
ALLOWED: Final = 0
_FREE: Final = 1

NONE: Final = -1
_TIE: Final = 1e-6


class Objective(NamedTuple):
    """What the search minimises, ``rows · misfit`` plus the edges' prices, and its noise."""

    rows: float
    parent: float
    spouse: float
    bow: float
    loading: float
    temperature: float
    ridge: float


class Regressors(NamedTuple):
    """The columns on offer to a node, and their prices."""

    offers: Ints
    worth: Floats
    """One row: the factor by which a column must shrink the residual variance to pay its price."""
    noise: Floats
    """The `logistic_table`."""


@tight_inline
def set_prices(state: State, regressors: Regressors, objective: Objective, draw: int) -> None:
    """Fill `Regressors.worth`. The random bits of `draw` pick the noise."""
    columns, scale = regressors.worth.shape[1], -1.0 / (256.0 * objective.rows)
    # An absurd price or temperature is cut to what the series below can take.
    parent, spouse = max(scale * objective.parent, -1.0), max(scale * objective.spouse, -1.0)
    spread = max(2.0 * scale * objective.temperature, -0.03)
    at, stride = draw, draw // TABLE | 1
    for j in range(0, columns, LANES):
        at += stride
        x = (parent if 2 * j < columns else spouse) + spread * load(
            regressors.noise, 0, at & TABLE - 1
        )
        worth = 1.0 + x * (1.0 + x * (0.5 + x * (1 / 6 + 1 / 24 * x)))
        for _ in range(4):  # The 256th power, which completes the exponential.
            worth = (worth * worth) * (worth * worth)
        store(regressors.worth, 0, j, worth)
    for h in range(state.observed, len(state.uses)):
        regressors.worth[0, h] *= math.exp((objective.parent - objective.loading) / objective.rows)


@tight
def select_stepwise(
    state: State, fit: Regression, v: int, regressors: Regressors, optional: Bools, rows: float
) -> None:
    """Make the best addition, removal or exchange of a regressor until none gains."""
    table, work, offers, worth = fit.table, fit.work, regressors.offers, regressors.worth
    p, width = state.sample.shape
    for _ in range(4 * p):
        for j in range(0, 2 * width, LANES):
            offers[_FREE, j] = offers[ALLOWED, j]
        for i in range(1, fit.chosen[0] + 1):
            j, others = fit.chosen[i] & -LANES, ~(1 << (fit.chosen[i] & LANES - 1))
            offers[_FREE, j] &= others
            offers[_FREE, partner(j, width)] &= others
        # A move's value is its residual variance, times the factors that its prices are worth.
        best, drop, add = table[0, v] * (1.0 - _TIE / rows), NONE, NONE
        for i in range(fit.chosen[0] + 1):
            old, refund, inverse, lift = NONE, 1.0, 0.0, 0.0
            if i:
                old = fit.chosen[i]
                refund, other = worth[0, old], partner(old, width)
                if not optional[v, min(old, other)]:
                    continue
                if is_allowed(regressors, other) and not fit.slot[other]:
                    value = variance_after(fit, v, old, other) * refund
                    if value < best * worth[0, other]:
                        best, drop, add = value / worth[0, other], old, other
                inverse = 1.0 / work[VARIANCE, old]
                lift = table[0, old] * inverse
            dropped = variance_after(fit, v, old, NONE)
            if dropped * refund < best:
                best, drop, add = dropped * refund, old, NONE
            if i and add != NONE and drop == NONE:
                continue  # Exchanges are the costly part, so they wait until nothing can be added.
            bar = best / refund
            for j in range(0, 2 * width, LANES):
                row = load(table, i, j)
                covariance = load(table, 0, j) - lift * row
                variance = load(work, VARIANCE, j) - inverse * row * row
                needed = dropped - bar * load(worth, 0, j)
                promising = above(covariance * covariance, needed * variance) & offers[_FREE, j]
                while promising:
                    new, promising = j + lowest(promising), promising & promising - 1
                    value = variance_after(fit, v, old, new) * refund / worth[0, new]
                    if value < best:
                        best, drop, add = value, old, new
        if drop == add:
            return
        if drop != NONE:
            toggle(state, fit, v, drop)
        if add != NONE:
            toggle(state, fit, v, add)


@tight_inline
def is_allowed(regressors: Regressors, column: int) -> bool:
    """Say whether the graph and the knowledge let the node that is being updated use a column."""
    return bool(regressors.offers[ALLOWED, column & -LANES] >> (column & LANES - 1) & 1)


@tight_inline
def variance_after(fit: Regression, v: int, old: int, new: int) -> float:
    """Return the residual variance with `old` dropped and `new` added; inf if that is singular."""
    table, work = fit.table, fit.work
    left = table[0, v]
    covariance = variance = 0.0
    if new != NONE:
        covariance, variance = table[0, new], work[VARIANCE, new]
    if old != NONE:
        inverse = 1.0 / work[VARIANCE, old]
        left -= inverse * table[0, old] ** 2
        if new != NONE:
            shared = table[fit.slot[old], new]
            covariance -= inverse * shared * table[0, old]
            variance -= inverse * shared * shared
    if new == NONE:
        return float(left)
    after = left - covariance * covariance / variance
    return float(after) if variance > work[FLOOR, new] and after > COLLINEAR * left else math.inf


@tight_inline
def partner(column: int, width: int) -> int:
    """Return the other regressor that stands for the same node."""
    return column + width if column < width else column - width
