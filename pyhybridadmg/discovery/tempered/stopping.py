"""How long a search goes on.

Chains that share no history and reach the same score are evidence that none is lower. The
evidence is weaker on few variables, where a wrong graph is easily met twice, and among many near
ties, where the best graph can be one that is rarely found. There the search goes on for a multiple
of the work that agreement took. Work is counted in sweeps for each chain, and never timed.
"""

import math
from collections.abc import Sequence
from typing import Final

from pyhybridadmg.discovery.tempered.improvement import PART_SWEEPS
from pyhybridadmg.discovery.tempered.parts import WHOLE
from pyhybridadmg.discovery.tempered.schedules import Scheduler

SMALL: Final = 15
"""Up to so many nodes, chains can be expected to agree on the very same score."""
_SAME: Final = 0.2
_NEAR_TIE: Final = 3.0
_LONGEST: Final = 50_000
_FEW_TIES: Final = 5
_LONGEST_WAIT: Final = 2e6
"""In sweeps, times the square of the number of nodes."""


class StoppingRule:
    """Sets the length of each epoch, and says when there have been enough."""

    def __init__(self, scheduler: Scheduler, effort: float) -> None:
        p = self._p = scheduler.p
        self._effort = effort
        self.tolerance = max(_SAME, min(p - SMALL, p / 3))
        """How near two scores must be to agree. In a large graph, weak edges part them."""
        self.anneal = max(10, round(min(effort, effort**0.5, 4) * scheduler.sweeps))
        self._least = effort * scheduler.sweeps
        most = max(min(40 * scheduler.sweeps, 12_000), _LONGEST / 2 ** min(max(p - SMALL, 0), 20))
        self.most = effort * (most if p <= WHOLE else scheduler.sweeps + 12 * PART_SWEEPS)
        self.last_epoch = max(self._least / 4, effort * PART_SWEEPS / 2)
        """The length of an epoch in which all chains work on one graph."""
        self.agreeing = 1
        self._done, self._crowd = float(self.anneal), 0
        self._best = self._second = math.inf
        self._since: dict[int, float] = {}
        """For a number of chains, the work after which so many first had the best score."""

    @property
    def epoch(self) -> float:
        """The length of the next epoch."""
        if self._p > WHOLE:
            return self._effort * PART_SWEEPS
        return max(15.0, self.anneal / 2, min(0.3 * self._done, 4_000))

    def is_done(self, scores: Sequence[Sequence[float]]) -> bool:
        """Take in an epoch's end: for each chain, the best scores that it has met, lowest first."""
        self._done += self.epoch
        ends = [met[0] for met in scores]
        best, second = sorted(ends)[:2]
        gain, second_gain = self._best - best, self._second - second
        self._best, self._second = best, second
        self.agreeing = sum(end <= self._best + self.tolerance for end in ends)
        if gain > _SAME:
            self._since.clear()
        for count in range(2, 1 + sum(end <= self._best + _SAME for end in ends)):
            self._since.setdefault(count, self._done)
        if self._done >= self.most:
            return True
        if self._p > WHOLE:
            return max(gain, second_gain) < self.tolerance / 2
        ties = {round(s, 1) for met in scores for s in met if s < self._best + _NEAR_TIE}
        self._crowd = max(self._crowd, len(ties) if self._p <= SMALL else 0)
        if self._done < self._least:
            return False
        if self._p > SMALL and self.agreeing > 2:
            return True
        return any(self._done >= self._due(*agreement) for agreement in self._since.items())

    def _due(self, chains: int, since: float) -> float:
        """Return the work at which to trust an agreement of so many chains."""
        doubt = 2.5 ** (min(max(20 - self._p, 0), 10) / 10 * (4 - chains))
        patience = min(max(self._crowd - _FEW_TIES, 0) ** 1.5, 25) * since
        return float(self._effort * max(doubt * since, min(patience, _LONGEST_WAIT / self._p**2)))
