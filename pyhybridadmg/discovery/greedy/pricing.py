"""What a change to one pair would do to the misfit.

The misfit is a sum over districts, the sets of nodes that bidirected edges join. So a change is
priced by RICF on the districts of its two ends alone, starting from the current parameters.
"""

import math
from typing import NamedTuple

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.compiled import inline, kernel, step
from pyhybridadmg.lanes import LANES, load, store
from pyhybridadmg.sem.neighbours import BIDIRECTED, DIRECTED
from pyhybridadmg.sem.ricf import refit
from pyhybridadmg.sem.update import Regression, State, begin, change, commit


class Saved(NamedTuple):
    """Room for a copy of the arrays of a `State`."""

    values: Floats
    pseudo: Floats


@kernel
def price(
    state: State,
    fit: Regression,
    saved: Saved,
    district: Ints,
    moves: Ints,
    costs: Floats,
    sweeps: int,
    tol: float,
    bar: float,
) -> None:
    """Add to `costs` the change in misfit from each move, a row ``(a, b, new edge type)``.

    With no `sweeps`, only the two ends are updated, which gives an upper bound. The sweeps of a
    move end early once it cannot, at its present pace, beat `bar` and the moves before it.
    """
    _copy(state.values, saved.values)
    _copy(state.pseudo, saved.pseudo)
    width = state.sample.shape[1]
    for i in range(len(moves)):
        a, b = moves[i, 0], moves[i, 1]
        before = state.uses[b, a], state.uses[a, b], state.uses[a, width + b]
        costs[i] += _try(state, fit, a, b, moves[i, 2])
        for done in range(1, sweeps + 1):
            pace = 0.0
            for v in range(len(district)):
                if district[v] == district[a] or district[v] == district[b]:
                    pace += _update(state, fit, v)
            costs[i] += pace
            if not -pace > tol or costs[i] + (sweeps - done) * pace > bar:
                break
        if not math.isfinite(costs[i]):
            costs[i] = math.inf
        bar = min(bar, costs[i])
        _set(state, a, b, before[0], before[1], before[2])
        _copy(saved.values, state.values)
        _copy(saved.pseudo, state.pseudo)


@kernel
def take(
    state: State, fit: Regression, a: int, b: int, kind: int, max_iter: int, tol: float
) -> float:
    """Make a move, unless ``a == b``; then fit the graph and return its misfit."""
    if a != b:
        _try(state, fit, a, b, kind)
    return refit(state, fit, max_iter, tol)[0]


@step
def _try(state: State, fit: Regression, a: int, b: int, kind: int) -> float:
    """Make a move, and update the ends whose regressors it changes."""
    changes_a = kind == BIDIRECTED or state.uses[a, b] or state.uses[a, state.sample.shape[1] + b]
    _set(state, a, b, kind == DIRECTED, False, kind == BIDIRECTED)
    cost = _update(state, fit, b)
    if changes_a:
        cost += _update(state, fit, a)
        cost += _update(state, fit, b)
    return cost


@step
def _update(state: State, fit: Regression, v: int) -> float:
    begin(state, fit, v, 0.0)
    cost = change(state, fit, v)
    commit(state, fit, v)
    return cost


@inline
def _set(state: State, a: int, b: int, forward: bool, backward: bool, both: bool) -> None:
    width = state.sample.shape[1]
    state.uses[b, a], state.uses[a, b] = forward, backward
    state.uses[a, width + b] = state.uses[b, width + a] = both


@step
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        for j in range(0, source.shape[1], LANES):
            store(target, i, j, load(source, i, j))
