"""The schedules that chains follow, set by the size and density of the problem."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.tempered import chain
from pyhybridadmg.discovery.tempered.chain import Problem

HEATS: Final = ((3.0, 3.5), (3.0, 5.0), (2.0, 7.0))
"""The temperatures of reheating, each with an edge's price in units of it."""
_TIE_BREAK: Final = 1e-4
"""What a bidirected edge costs beyond a directed one."""
_RIDGE: Final = 0.4
"""Keeps a warm chain from a near-singular ``Ω``, where it would lose its digits and its way."""

Span = tuple[float, float]


@dataclass(frozen=True)
class Planner:
    """Makes the plans for a problem whose graph has about `degree` edges for each node."""

    problem: Problem
    degree: float

    @property
    def sweeps(self) -> int:
        """How long an annealing from scratch should be."""
        return round(max(100, 12 * min(self.degree, 6.3) ** 2.4))

    @property
    def flatness(self) -> float:
        """How much more crowded with near ties the landscape is than with 10,000 rows."""
        return float((1e4 / max(self.problem.n, 50)) ** 0.45)

    def work(self, sweeps: float) -> float:
        """Estimate what sweeps cost, in units of a few arithmetic steps."""
        p = self.problem.p
        return sweeps * p * (p + 20) * (self.degree + 2) ** 2

    def anneal(self, sweeps: int, rows: float = 8.0) -> Floats:
        """Start from so few `rows` that only strong edges show, and raise them slowly."""
        n = self.problem.n
        span = min(rows, n / 3), max(min(n, 1000), n / 10)
        return self._ramp(sweeps, span, (1.3, 3.0), 3.5, round(sweeps / 10))

    def reheat(self, sweeps: int, rows: float, temperature: float, odds: float) -> Floats:
        """Loosen a good graph, and settle it again."""
        span = rows, min(self.problem.n, 10 * rows)
        return self._ramp(sweeps, span, (temperature, temperature), odds, round(sweeps / 3))

    def _ramp(self, sweeps: int, rows: Span, heat: Span, odds: float, rest: int) -> Floats:
        """Go through `rows` and `heat`; in `rest` sweeps each, reach the real size and penalty.

        An edge's price is `odds` times the temperature, or more where edges are rare: it is then
        twice the log odds against a pair having one.
        """
        problem, rest = self.problem, max(1, rest)
        rarity = 2 * math.log(problem.p / max(self.degree, 1.0))
        odds = max(odds, rarity)
        knots = [
            [rows[0], rows[1], problem.n, problem.n],
            [heat[0], heat[1], heat[1], min(0.5, heat[1])],
            [odds * heat[0], (odds + 1) * heat[1], (odds + 1) * heat[1], problem.penalty],
        ]
        times = np.arange(sweeps + 2 * rest)
        bends = [0, sweeps, sweeps + rest, sweeps + 2 * rest]
        sizes, temperature, price = (np.exp(np.interp(times, bends, k)) for k in np.log(knots))
        # Where edges are rare, chance spouses would join all the nodes in one costly district.
        extra = max(0.0, rarity - 4.0) * np.interp(times, bends, [1, 1, 0.5, 0]) * temperature
        plan = np.zeros((len(times), 7))
        plan[:, chain.ROWS], plan[:, chain.TEMPERATURE] = sizes, temperature
        plan[:, chain.PARENT], plan[:, chain.SPOUSE] = price, price + extra + _TIE_BREAK
        plan[:, chain.RIDGE] = _RIDGE * temperature / sizes
        plan[:, chain.TUCKS] = np.clip(0.06 * rarity - 0.07, 0.15, 0.4)
        return plan


def polish(problem: Problem, sweeps: int, *, refit: int = 12, tucks: float = 0.0) -> Floats:
    """Make greedy sweeps at the real penalty, each after `refit` sweeps of RICF on every node."""
    n, penalty = problem.n, problem.penalty
    row = [n, penalty, penalty + _TIE_BREAK, 0.0, 1e-3 / n, tucks, refit]
    return np.array([row] * sweeps)
