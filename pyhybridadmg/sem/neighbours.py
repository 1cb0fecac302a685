"""Fitting many graphs that each differ from a fitted one in a single pair."""

import math
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.jit.decorators import inline, kernel, step
from pyhybridadmg.jit.lanes import LANES, load, store
from pyhybridadmg.jit.references import share
from pyhybridadmg.sem.ricf import refit, restart
from pyhybridadmg.sem.update import (
    Regression,
    State,
    begin,
    bidirected_of,
    change,
    commit,
    directed_of,
    new_regression,
    new_state,
)

ABSENT: Final = 0
DIRECTED: Final = 1
BIDIRECTED: Final = 2

_FEW: Final = 3
"""Up to this many sweeps are plain ones, over only the districts of the changed pair."""
_PATIENCE: Final = 300
"""`misfit_ranges` allows that a fit may yet gain this many times what its last sweep did."""


def changed(directed: Bools, bidirected: Bools, change: Ints) -> tuple[Bools, Bools]:
    """Return the edges after the change ``(a, b, state)``."""
    a, b, state = change
    directed, bidirected = directed.copy(), bidirected.copy()
    directed[a, b], directed[b, a] = state == DIRECTED, False
    bidirected[a, b] = bidirected[b, a] = state == BIDIRECTED
    return directed, bidirected


def misfit_ranges(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    changes: Ints,
    *,
    start: tuple[Floats, Floats],
    max_iter: int,
    tol: float,
) -> Floats:
    """Return a row of lower and a row of upper limits for the misfit after each change.

    A change is a row ``(a, b, state)``, made on its own to the graph whose fit is `start`. The
    upper limit is the misfit that about `max_iter` sweeps reach. The lower one is the same if they
    converge, and otherwise a generous guess from their pace.
    """
    state, fit = new_state(correlation, directed, bidirected), new_regression(len(directed))
    directed_of(state.values)[:], bidirected_of(state.values)[:] = start
    found, rows = np.empty((2, len(changes))), np.array(changes, np.int64, order="C")
    spare = np.empty_like(state.values), np.empty_like(state.pseudo)
    _fit_each(state, fit, *spare, rows, max_iter, float(tol), found)
    return found


@kernel
def _fit_each(
    state: State,
    fit: Regression,
    values: Floats,
    pseudo: Floats,
    changes: Ints,
    max_iter: int,
    tol: float,
    found: Floats,
) -> None:
    state, fit = share(state), share(fit)
    p, width = state.sample.shape
    base = restart(state, fit)
    copy_rows(state.values, values)
    copy_rows(state.pseudo, pseudo)
    for k in range(len(changes)):
        a, b = changes[k, 0], changes[k, 1]
        before = state.uses[b, a], state.uses[a, b], state.uses[a, width + b]
        misfit, pace = base + make_change(state, fit, a, b, changes[k, 2]), 0.0
        laps = max_iter
        if max_iter > _FEW:
            misfit, _, converged = refit(state, fit, max_iter, tol)
            laps = 0 if converged else 1
        for _ in range(laps):
            pace = 0.0
            for turn in range(p):
                v = (b + 1 + turn) % p
                if pseudo[a, 2 * width + v] != 0.0 or pseudo[b, 2 * width + v] != 0.0:
                    pace += update_node(state, fit, v)  # Ω⁻¹ is zero between districts.
            misfit += pace
        found[0, k], found[1, k] = misfit - _PATIENCE * abs(pace), misfit
        if not math.isfinite(misfit):
            found[0, k], found[1, k] = -math.inf, math.inf
        set_pair(state, a, b, before[0], before[1], before[2])
        copy_rows(values, state.values)
        copy_rows(pseudo, state.pseudo)


@step
def make_change(state: State, fit: Regression, a: int, b: int, edge: int) -> float:
    """Change a pair and update the ends whose regressors change. Return the rise in misfit."""
    changes_a = edge == BIDIRECTED or state.uses[a, b] or state.uses[a, state.sample.shape[1] + b]
    set_pair(state, a, b, edge == DIRECTED, False, edge == BIDIRECTED)
    rise = update_node(state, fit, b)
    if changes_a:
        rise += update_node(state, fit, a)
        rise += update_node(state, fit, b)
    return rise


@step
def update_node(state: State, fit: Regression, v: int) -> float:
    """Run RICF's update of one node, and return the rise in misfit."""
    begin(state, fit, v, 0.0)
    rise = change(state, fit, v)
    commit(state, fit, v)
    return rise


@inline
def set_pair(state: State, a: int, b: int, forward: bool, backward: bool, both: bool) -> None:
    """Say in `State.uses` whether ``a -> b``, ``b -> a`` and ``a <-> b`` are edges."""
    width = state.sample.shape[1]
    state.uses[b, a], state.uses[a, b] = forward, backward
    state.uses[a, width + b] = state.uses[b, width + a] = both


@step
def copy_rows(source: Floats, target: Floats) -> None:
    """Copy one of the padded arrays of a `State`."""
    for i in range(len(source)):
        for j in range(0, source.shape[1], LANES):
            store(target, i, j, load(source, i, j))
