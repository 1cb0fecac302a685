"""Fitting many graphs that each differ from a fitted one in a single pair."""

from typing import Final

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.compiled import kernel
from pyhybridadmg.sem.ricf import refit
from pyhybridadmg.sem.update import (
    Regression,
    State,
    bidirected_of,
    directed_of,
    new_regression,
    new_state,
)

ABSENT: Final = 0
DIRECTED: Final = 1
BIDIRECTED: Final = 2


def changed(directed: Bools, bidirected: Bools, change: Ints) -> tuple[Bools, Bools]:
    """Return the edges after the change ``(a, b, state)``."""
    a, b, state = change
    directed, bidirected = directed.copy(), bidirected.copy()
    directed[a, b], directed[b, a] = state == DIRECTED, False
    bidirected[a, b] = bidirected[b, a] = state == BIDIRECTED
    return directed, bidirected


def misfits(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    changes: Ints,
    *,
    start: tuple[Floats, Floats],
    max_iter: int,
    tol: float,
) -> Floats:
    """Return the misfit after each change ``(a, b, state)``, made on its own, from `start`."""
    state, fit = new_state(correlation, directed, bidirected), new_regression(len(directed))
    directed_of(state.values)[:], bidirected_of(state.values)[:] = start
    found = np.empty(len(changes))
    rows = np.array(changes, np.int64, order="C")
    _fit_each(state, fit, state.uses.copy(), state.values.copy(), rows, max_iter, float(tol), found)
    return found


@kernel
def _fit_each(
    state: State,
    fit: Regression,
    uses: Bools,
    values: Floats,
    changes: Ints,
    max_iter: int,
    tol: float,
    found: Floats,
) -> None:
    p, width = state.sample.shape
    for k in range(len(changes)):
        for v in range(p):
            for column in range(2 * width):
                state.uses[v, column], state.values[v, column] = uses[v, column], values[v, column]
        a, b, edge = changes[k, 0], changes[k, 1], changes[k, 2]
        state.uses[b, a], state.uses[a, b] = edge == DIRECTED, False
        state.uses[a, width + b] = state.uses[b, width + a] = edge == BIDIRECTED
        found[k] = refit(state, fit, max_iter, tol)[0]
