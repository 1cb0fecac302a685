"""What a change to one pair would do to the misfit.

The misfit is a sum over districts, the sets of nodes that bidirected edges join. So a change is
priced by RICF on the districts of its two ends alone, starting from the current parameters.
"""

import math
from typing import NamedTuple

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.references import share
from pyhybridadmg.sem.neighbours import copy_rows, make_change, set_pair, update_node
from pyhybridadmg.sem.ricf import refit
from pyhybridadmg.sem.update import Regression, State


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
    state, fit = share(state), share(fit)
    copy_rows(state.values, saved.values)
    copy_rows(state.pseudo, saved.pseudo)
    width = state.sample.shape[1]
    for i in range(len(moves)):
        a, b = moves[i, 0], moves[i, 1]
        before = state.uses[b, a], state.uses[a, b], state.uses[a, width + b]
        costs[i] += make_change(state, fit, a, b, moves[i, 2])
        for done in range(1, sweeps + 1):
            pace = 0.0
            for v in range(len(district)):
                if district[v] == district[a] or district[v] == district[b]:
                    pace += update_node(state, fit, v)
            costs[i] += pace
            if not -pace > tol or costs[i] + (sweeps - done) * pace > bar:
                break
        if not math.isfinite(costs[i]):
            costs[i] = math.inf
        bar = min(bar, costs[i])
        set_pair(state, a, b, before[0], before[1], before[2])
        copy_rows(saved.values, state.values)
        copy_rows(saved.pseudo, state.pseudo)


@kernel
def take(
    state: State, fit: Regression, a: int, b: int, kind: int, max_iter: int, tol: float
) -> float:
    """Make a move, unless ``a == b``; then fit the graph and return its misfit."""
    state, fit = share(state), share(fit)
    if a != b:
        make_change(state, fit, a, b, kind)
    return refit(state, fit, max_iter, tol)[0]
