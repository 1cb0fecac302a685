"""The schedules that chains follow."""

import math

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.tempered import chain
from pyhybridadmg.discovery.tempered.chain import Problem

FEWEST_ROWS = 15.0
_TIE_BREAK = 1e-4
"""What a bidirected edge costs beyond a directed one."""


def anneal(problem: Problem, sweeps: int, rows: float = FEWEST_ROWS) -> Floats:
    """Raise the sample size from `rows` to the data's, then cool to the real penalty."""
    n, cooling = problem.n, max(2, sweeps // 5)
    price = max(3.0, 2 * math.log(problem.p) - 3)  # In units of the temperature.
    knots = np.log(
        [
            [min(rows, n / 2), 1.0, price],
            [n, 2.0, 2.0 * price],
            [n, 0.5, problem.penalty],
        ]
    )
    times = np.arange(sweeps + cooling)
    ramps = [np.exp(np.interp(times, [0, sweeps, times[-1]], knot)) for knot in knots.T]
    sizes, temperature, prices = ramps
    plan = np.zeros((len(times), 7))
    plan[:, chain.ROWS], plan[:, chain.TEMPERATURE] = sizes, temperature
    plan[:, chain.PARENT], plan[:, chain.SPOUSE] = prices, prices + _TIE_BREAK
    plan[:, chain.RIDGE] = 0.5 * temperature / sizes
    plan[:, chain.TUCKS] = 0.04
    return plan


def polish(problem: Problem, sweeps: int, *, refit: int = 12, tucks: float = 1.0) -> Floats:
    """Make greedy sweeps at the real penalty, each after `refit` sweeps of RICF on every node."""
    n, penalty = problem.n, problem.penalty
    row = [n, penalty, penalty + _TIE_BREAK, 0.0, 1e-3 / n, tucks, refit]
    return np.tile(row, (sweeps, 1))
