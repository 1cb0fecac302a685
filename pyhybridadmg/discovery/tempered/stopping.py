"""How long a search goes on.

Chains that share no history and reach the same score are evidence that none is lower. The
evidence is weaker on few variables, where a wrong graph is easily met twice, and among many near
ties, where the best graph can be one that is rarely found. There the search goes on for a multiple
of the work that agreement took.

A wrong graph makes up for its faults with extra edges, but leaves out all that are too weak to pay
their price, so its deviance is high. Agreement on such a graph is trusted later.

Work is counted in sweeps for each chain, and never timed.
"""

import math
from collections.abc import Sequence

import numpy as np

from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.tuning import TUNING


class StoppingRule:
    """Sets the length of each epoch, and says when there have been enough."""

    def __init__(
        self, scheduler: Scheduler, effort: float, patient: bool = True, strength: float = math.inf
    ) -> None:
        p = self._p = scheduler.p
        self._effort = effort
        self.tolerance = max(TUNING.same, min(p - TUNING.exact_up_to, p / 3))
        """How near two scores must be to agree. In a large graph they differ by weak edges."""
        self.anneal = max(10, round(min(effort, effort**0.5, 4) * scheduler.sweeps))
        self._length = effort * scheduler.sweeps
        self._fade = float(np.interp(scheduler.sweeps, TUNING.wait_fades, (1.0, TUNING.faded_wait)))
        self._is_patient = patient
        most = max(
            min(40 * scheduler.sweeps, 12_000),
            TUNING.budget / 2 ** min(max(p - TUNING.exact_up_to, 0), 20),
        )
        if not patient and p <= TUNING.exact_up_to:
            most = min(most, max(TUNING.brief_budget, 20 * scheduler.sweeps))
        elif not patient:  # The draws move freely among graphs that differ by weak edges.
            work = max(TUNING.work_per_strength * strength, TUNING.least_budget)
            most = min(most, max(work * scheduler.sweeps, TUNING.brief_budget / 5))
        self._patience = TUNING.most_patience if patient else TUNING.brief_patience
        self.most = effort * (
            most if p <= TUNING.unsplit_up_to else scheduler.sweeps + 12 * TUNING.part_epoch
        )
        self.agreeing = 1
        self._done, self._ties = float(self.anneal), 0
        self._best = self._second = math.inf
        self._since: dict[int, float] = {}
        """For a number of chains, the work after which so many first had the best score."""

    @property
    def epoch(self) -> float:
        """The length of the next epoch."""
        if self._p > TUNING.unsplit_up_to:
            return self._effort * TUNING.part_epoch
        return max(15.0, self.anneal / 2, min(0.3 * self._done, 4_000))

    def is_done(self, scores: Sequence[Sequence[float]], excess: float) -> bool:
        """Take in an epoch's end.

        For each chain, `scores` has the best that it has met, lowest first. `excess` is the best
        graph's `Problem.excess_deviance`.
        """
        self._done += self.epoch
        ends = [met[0] for met in scores]
        best, second = sorted(ends)[:2]
        gain, second_gain = self._best - best, self._second - second
        self._best, self._second = best, second
        self.agreeing = sum(end <= self._best + self.tolerance for end in ends)
        if gain > TUNING.same:
            self._since.clear()
        for count in range(2, 1 + sum(end <= self._best + TUNING.same for end in ends)):
            self._since.setdefault(count, self._done)
        if self._done >= self.most:
            return True
        if self._p > TUNING.unsplit_up_to:
            return max(gain, second_gain) < self.tolerance / 2
        if self._p > TUNING.exact_up_to:
            return self._is_settled(second - best, excess)
        if not self._is_patient and self.agreeing > 2 and excess < TUNING.excesses[1]:
            return self._done >= self._length
        ties = {round(s, 1) for met in scores for s in met if s < self._best + TUNING.near_tie}
        self._ties = max(self._ties, len(ties))
        return any(self._done >= self._due(*agreement) for agreement in self._since.items())

    def _is_settled(self, lead: float, excess: float) -> bool:
        """Judge a graph of middling size by its lead over the next chain's, and by its deviance."""
        excess *= min(TUNING.weak_edges_from / self._p, 1.0)
        wait = float(np.interp(excess, TUNING.excesses, TUNING.waits))
        wait = max(wait, TUNING.patient_wait * self._is_patient)
        if self.agreeing < 3:
            if lead >= max(self.tolerance, TUNING.near_tie):
                return False
            hunt = TUNING.longest_hunt[self._is_patient]
            wait = max(wait, TUNING.wait_of_two if lead <= TUNING.same else hunt)
        return self._done >= self._fade * wait * self._length - 1

    def _due(self, chains: int, since: float) -> float:
        """Return the work at which to trust an agreement of so many chains."""
        doubt = TUNING.doubt ** (min(max(20 - self._p, 0), 10) / 10 * (4 - chains))
        patience = min(max(self._ties - TUNING.few_ties, 0) ** 1.5, self._patience) * since
        return float(
            self._effort * max(doubt * since, min(patience, TUNING.longest_wait / self._p**2))
        )
