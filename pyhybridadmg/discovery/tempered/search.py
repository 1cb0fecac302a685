"""The search as a whole.

Independent chains each anneal once, then improve their own graph in epochs, until `stopping` says
that more would not help. Their gains are then pooled, and all of them work on the result. The
number of chains and their seeds are fixed, so the result is the same on any number of cores.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.discovery.tempered.chain import Point, Problem
from pyhybridadmg.discovery.tempered.changes import adjacency, merge, split
from pyhybridadmg.discovery.tempered.climbers import VAST, Hopper, Job, Mender, anneal, anneal_vast
from pyhybridadmg.discovery.tempered.parts import WHOLE
from pyhybridadmg.discovery.tempered.plans import Planner
from pyhybridadmg.discovery.tempered.stopping import SMALL, Referee
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE
from pyhybridadmg.runtime.control import Control

CHAINS: Final = 4
_PILOT_SWEEPS: Final = 10
_LAST_EPOCHS: Final = 4

Climber = Hopper | Mender


class Found(NamedTuple):
    """Where the search ended."""

    points: Sequence[Point]
    """The best, then others that are worth remembering."""
    trace: Sequence[tuple[int, float]] = ()
    """At the end of each stretch of work, the sweeps made so far and the score reached."""
    agreed: bool | None = None
    """Whether chains that shared no history reached the same score."""
    others: Sequence[Point] = ()
    """The best graph of each chain but the leader, best first."""


def search(
    problem: Problem, start: Callable[[], Point], seed: int, effort: float, control: Control
) -> Found:
    """Look for the graph with the lowest score.

    The first chain begins at `start`, which is called on this thread while the others work.
    """
    with control.bar("Searching", 1.0) as advance:
        return _Search(problem, seed, effort, control, advance).run(start)


class _Search:
    def __init__(
        self,
        problem: Problem,
        seed: int,
        effort: float,
        control: Control,
        advance: Callable[[float], object],
    ) -> None:
        self.problem, self.seed, self.control = problem, seed, control
        self.trace: list[tuple[int, float]] = []
        self.kind = Hopper if problem.p <= WHOLE else Mender
        job = Job(problem, Planner.of(problem), control, lambda _: None)
        self.pilot = anneal(job, problem.start(), job.planner.anneal(_PILOT_SWEEPS), self._rng(0))
        # So short a run leaves about a third as many edges again as the best graph has.
        planner = Planner.of(problem, 0.75 * adjacency(self.pilot).sum() / 2 / problem.p)
        self.referee = referee = Referee(planner, effort)
        self.job = Job(
            problem, planner, control, lambda done: advance(done / referee.most / CHAINS)
        )

    def run(self, start: Callable[[], Point]) -> Found:
        problem, control, referee = self.problem, self.control, self.referee
        firsts = [start, *[problem.start] * (CHAINS - 1)]
        climbers = control.map(self._begin, enumerate(firsts))
        self._record(climbers, referee.anneal + referee.epoch)
        while not referee.is_done([climber.scores for climber in climbers]) and not control.stopped:
            self._climb(climbers, referee.epoch)
        points = _ranked([self.pilot, *(point for climber in climbers for point in climber.best())])
        ends = sorted((climber.best()[0] for climber in climbers), key=_rounded)
        best = self._finish(self._pooled([points[0], *ends])) if problem.p > SMALL else points[0]
        if not control.stopped:
            settle = self.job.planner.polish(4, tucks=1.0)
            best = _ranked([best, problem.run(best, settle, self._rng(3))])[0]
        agreed = None if control.cut_short else referee.agreeing >= 2
        return Found([best, *points], self.trace, agreed, ends[1:])

    def _begin(self, numbered: tuple[int, Callable[[], Point]]) -> Climber:
        """Take a chain through its annealing and its first epoch."""
        number, start, planner = numbered[0], numbered[1](), self.job.planner
        rng = self._rng(1, number)
        plan = planner.anneal(self.referee.anneal, 15.0 if start.uses.any() else 5.0)
        follow = anneal_vast if self.problem.p > VAST else anneal
        climber = self.kind(self.job, follow(self.job, start, plan, rng), rng)
        climber.climb(self.referee.epoch)
        return climber

    def _finish(self, best: Point) -> Point:
        """Set all the chains to work on one graph, for as long as that gains much."""
        for epoch in range(_LAST_EPOCHS):
            if self.control.stopped:
                break
            climbers = [self.kind(self.job, best, self._rng(2, epoch, i)) for i in range(CHAINS)]
            self._climb(climbers, self.referee.last_epoch)
            before, best = best, self._pooled([best, *(climber.best()[0] for climber in climbers)])
            if before.score - best.score < self.referee.tolerance / 2:
                break
        return best

    def _pooled(self, points: list[Point]) -> Point:
        """Return the best of the points, with each region in which another is better."""
        best, *others = _ranked(points)
        for other in others:
            best = merge(self.problem, best, split(self.problem, other, best))
        return best

    def _climb(self, climbers: Sequence[Climber], sweeps: float) -> None:
        self.control.map(partial(_climb, sweeps), climbers)
        self._record(climbers, sweeps)

    def _record(self, climbers: Sequence[Climber], sweeps: float) -> None:
        for climber in climbers:
            done = self.trace[-1][0] if self.trace else 0
            self.trace.append((done + max(1, round(sweeps)), climber.scores[0]))

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])


def _climb(sweeps: float, climber: Climber) -> None:
    climber.climb(sweeps)


def _rounded(point: Point) -> float:
    return round(point.score, 2)


def _ranked(points: list[Point]) -> list[Point]:
    """Sort by score, keeping the first of those that tie."""
    kept: list[Point] = []
    for point in points:
        if all(abs(point.score - other.score) > SAME_SCORE for other in kept):
            kept.append(point)
    return sorted(kept, key=lambda point: point.score)
