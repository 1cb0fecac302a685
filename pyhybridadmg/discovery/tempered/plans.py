"""The schedules that chains follow, set by the size and density of the problem."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.tempered import chain
from pyhybridadmg.discovery.tempered.chain import Problem

_TIE_BREAK: Final = 1e-4
"""What a bidirected edge costs beyond a directed one."""
_RIDGE: Final = 0.4
"""Keeps a warm chain from a near-singular ``Ω``, where it would lose its digits and its way."""


@dataclass(frozen=True)
class Planner:
    """Makes the plans for a problem whose graph has about `degree` edges for each node."""

    problem: Problem
    degree: float

    @property
    def sweeps(self) -> int:
        """How long an annealing from scratch should be."""
        return round(max(100, 12 * min(self.degree, 6.3) ** 2.4))

    def work(self, sweeps: float, nodes: int | None = None) -> float:
        """Estimate what sweeps over so many nodes cost, in units of a few arithmetic steps."""
        p = self.problem.p
        return sweeps * (nodes or p) * (p + 20) * (self.degree + 2) ** 2

    def anneal(self, sweeps: int, rows: float = 8.0) -> Floats:
        """Start from so few `rows` that only strong edges show, and raise them slowly."""
        n = self.problem.n
        return self._ramp(sweeps, (min(rows, n / 3), max(min(n, 1000), n / 10)), (1.3, 3.0), 0.2)

    def reheat(self, sweeps: int, rows: float, temperature: float) -> Floats:
        """Loosen a good graph, and settle it again."""
        n = self.problem.n
        return self._ramp(sweeps, (rows, min(n, 10 * rows)), (temperature, temperature), 0.35)

    def _ramp(
        self, sweeps: int, rows: tuple[float, float], heat: tuple[float, float], cooling: float
    ) -> Floats:
        """Go through `rows` and `heat`, on to the real sample size, then to the real penalty."""
        problem = self.problem
        # In units of the temperature, an edge's price is twice its prior log odds.
        odds = max(3.5, 2 * math.log(problem.p / max(self.degree, 1.0)))
        knots = [
            [rows[0], rows[1], problem.n, problem.n],
            [heat[0], heat[1], heat[1], min(0.5, heat[1])],
            [odds * heat[0], (odds + 1) * heat[1], (odds + 1) * heat[1], problem.penalty],
        ]
        rest = max(1, round(sweeps * cooling / 2))
        times = np.arange(sweeps + 2 * rest)
        bends = [0, sweeps, sweeps + rest, sweeps + 2 * rest]
        sizes, temperature, price = (np.exp(np.interp(times, bends, k)) for k in np.log(knots))
        # Where edges are rare, chance spouses would join all the nodes in one costly district.
        extra = max(0.0, odds - 4.0) * np.interp(times, bends, [1, 1, 0.5, 0]) * temperature
        plan = np.zeros((len(times), 7))
        plan[:, chain.ROWS], plan[:, chain.TEMPERATURE] = sizes, temperature
        plan[:, chain.PARENT], plan[:, chain.SPOUSE] = price, price + extra + _TIE_BREAK
        plan[:, chain.RIDGE] = _RIDGE * temperature / sizes
        plan[:, chain.TUCKS] = min(0.4, 0.06 * odds - 0.07)
        return plan


def polish(problem: Problem, sweeps: int, *, refit: int = 12, tucks: float = 0.0) -> Floats:
    """Make greedy sweeps at the real penalty, each after `refit` sweeps of RICF on every node."""
    n, penalty = problem.n, problem.penalty
    row = [n, penalty, penalty + _TIE_BREAK, 0.0, 1e-3 / n, tucks, refit]
    return np.array([row] * sweeps)
