"""The schedules that chains follow, set by the size and density of the problem."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered import sweeps as column
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.tuning import TUNING

_TIE_BREAK: Final = 1e-4
"""What a bidirected edge costs beyond a directed one."""

Span = tuple[float, float]


@dataclass(frozen=True)
class Scheduler:
    """Makes the schedules for `p` nodes, a score, and a graph with about `degree` edges a node.

    A warm sweep has a third of the penalty as its temperature. Its rows and prices are given in
    units of that.
    """

    p: int
    score: Score
    degree: float

    @classmethod
    def of(cls, problem: Problem, degree: float = 2.5) -> Scheduler:
        """Return the scheduler for a problem."""
        return cls(problem.p, problem.score, degree)

    @property
    def sweeps(self) -> int:
        """The length of a first annealing. It falls on large graphs, where parts gain more."""
        size = min(self.p, TUNING.unsplit_up_to) / max(1.0, self.p / 64) ** 0.45
        return round(max(15, min(self.degree, 6.5) ** 2.5 * size / 5))

    @property
    def real_rows(self) -> float:
        """The sample size, in units of the temperature."""
        return 3 * self.score.n / self.score.directed

    def work(self, sweeps: float) -> float:
        """Estimate what sweeps cost, in units of a few arithmetic steps."""
        return sweeps * self.p * (self.p + 20) * (self.degree + 2) ** 2

    def anneal(self, sweeps: int, rows: float = TUNING.first_rows, last: float = 400.0) -> Floats:
        """Start from so few `rows` that only strong edges show, and raise them slowly."""
        top, rest = self.real_rows, max(1, round(TUNING.cooling * sweeps))
        span = np.array([min(rows, top / 3)]), np.array([max(min(top / 2, last), top / 8)])
        return np.asarray(self._ramps(sweeps, span, TUNING.warm_prices, np.zeros(1), rest)[0])

    def hops(
        self, sweeps: float, fewest: float = 20.0, most: float = math.inf, count: int = 12
    ) -> Floats:
        """Return short annealings that end greedily, and start from `fewest` rows up to `most`.

        Bidirected edges are made cheap for a while: the fit of one improves only as its whole
        district adapts, so a chain would otherwise settle for too few.
        """
        top, steps = self.real_rows, np.arange(count)
        fewest = min(fewest, top / 4)
        starts = fewest * (min(most, top) / fewest) ** (steps / (count - 1))
        discounts = np.resize(TUNING.discounts, count)
        greedy = [self.polish(1, refit=0, tucks=0.4), self.polish(1, refit=0)]
        settle = np.vstack([*greedy, self.polish(2, refit=3)])
        length, rows = max(1, round(sweeps)), (starts, np.minimum(top, 10 * starts))
        rest = round(TUNING.hop_cooling * length)
        warm = self._ramps(length, rows, TUNING.hop_prices, discounts, rest)
        return np.concatenate([warm, np.tile(settle, (count, 1, 1))], axis=1)

    def polish(self, sweeps: int, *, refit: int = 12, tucks: float = 0.0) -> Floats:
        """Make greedy sweeps at the real penalty, each after `refit` sweeps of RICF."""
        prices = self.score.directed, self.score.bidirected + _TIE_BREAK
        return np.array(
            [[self.score.n, *prices, 0.0, 1e-3 / self.score.n, tucks, tucks / 4, refit]] * sweeps
        )

    def _ramps(
        self, sweeps: int, rows: tuple[Floats, Floats], prices: Span, discounts: Floats, rest: int
    ) -> Floats:
        """Return schedules that go through `rows` and `prices`, then cool in `rest` sweeps.

        A warm sweep takes a discount off a bidirected edge. Where edges are rare, an edge's
        price is at least twice the log odds against a pair having one.
        """
        unit, rarity = self.score.directed / 3, 2 * math.log(self.p / max(self.degree, 1.0))
        extra = 1.3 * max(0.0, rarity - prices[0])
        # Where edges are rare, chance spouses would join all the nodes in one costly district.
        discounts = discounts - max(0.0, rarity - 5.0)
        times, bends = np.arange(sweeps + rest), [0, sweeps - 0.5, sweeps + rest]
        early, late, cold = (np.interp(times, bends, knot) for knot in np.eye(3))
        heat = unit * TUNING.coldest**cold
        price = unit * (prices[0] + extra) ** early * (prices[1] + extra) ** late * 3.0**cold
        surplus = (self.score.bidirected - self.score.directed) * cold + _TIE_BREAK
        sizes = unit * rows[0][:, None] ** early * rows[1][:, None] ** late * self.real_rows**cold
        schedules = np.zeros((*sizes.shape, column.COLUMNS))
        schedules[..., column.ROWS], schedules[..., column.TEMPERATURE] = sizes, heat
        schedules[..., column.PARENT] = price
        schedules[..., column.SPOUSE] = price + surplus - discounts[:, None] * heat * (1.0 - cold)
        schedules[..., column.RIDGE] = TUNING.ridge * heat / sizes
        schedules[..., column.TUCKS] = min(max(0.3 * rarity - 0.9, 0.25), 1.0)
        schedules[..., column.EVICTIONS] = TUNING.evictions
        return schedules
