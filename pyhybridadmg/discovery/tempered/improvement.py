"""The two ways for a chain to improve its graph: as a whole, or a part at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.chain import Chain, Problem
from pyhybridadmg.discovery.tempered.parts import WHOLE, Neighbourhoods
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE, TEMPERATURE
from pyhybridadmg.runtime.control import Control

PART_SWEEPS: Final = 50
"""The length of an epoch of work on parts."""
VERY_LARGE: Final = 128
"""Above so many nodes, a graph needs `anneal_in_stages`."""
_STRICT: Final = 6.0
_COARSE_EPOCHS: Final = 5
_MEMORY: Final = 8
_STUCK: Final = 1.6
"""A chain starts afresh when its work has grown by this factor since its last gain."""
_WORK_PER_CALL: Final = 2e7
"""Keeps each call short enough for Ctrl-C and the progress bar."""


@dataclass(frozen=True)
class Job:
    """What the chains of a search share."""

    problem: Problem
    scheduler: Scheduler
    control: Control
    advance: Callable[[float], object]
    """Takes the sweeps just made."""

    @cached_property
    def schedules(self) -> Floats:
        """The schedules for the whole of a small graph, or for the parts of a large one."""
        if self.problem.p > WHOLE:
            return replace(self.scheduler, p=WHOLE).hops(15, 4.0, 60.0)
        return self.scheduler.hops(max(3, round(self.scheduler.sweeps**0.4)))


def anneal(job: Job, start: Candidate, schedule: Floats, rng: np.random.Generator) -> Candidate:
    """Follow a schedule for as long as the job goes on, and polish where that ends."""
    chain, scheduler = Chain(job.problem, start, rng), job.scheduler
    piece = max(1, round(_WORK_PER_CALL / scheduler.work(1)))
    for done in range(0, len(schedule), piece):
        if job.control.stopped:
            break
        chain.follow(schedule[done : done + piece])
        job.advance(len(schedule[done : done + piece]))
    last = scheduler.polish(1, refit=0) if job.control.stopped else scheduler.polish(2, refit=3)
    return _polished(job, chain.current, last, rng)


def anneal_in_stages(
    job: Job, start: Candidate, schedule: Floats, rng: np.random.Generator
) -> Candidate:
    """Anneal a very large graph, and mend its strong edges before it cools.

    If it cooled first, the weak edges that make up for its faults would join hundreds of nodes in
    one district, which no part can cut.
    """
    problem, warm = job.problem, int((schedule[:, TEMPERATURE] == schedule[0, TEMPERATURE]).sum())
    score = Score.uniform(problem.score.n, _STRICT * problem.score.directed)
    strict = Problem(problem.correlation, score, problem.constraints)
    coarse = replace(job, problem=strict, scheduler=replace(job.scheduler, score=score))
    chain = PartwiseChain(coarse, anneal(coarse, start, schedule[:warm], rng), rng)
    for _ in range(_COARSE_EPOCHS):
        before = chain.scores[0]
        chain.improve(PART_SWEEPS)
        if before - chain.scores[0] < 3 * score.directed:
            break
    if job.control.stopped:  # Only score it: its faults are not yet mended.
        return problem.run(chain.best()[0], schedule[:0], rng)
    return anneal(job, chain.best()[0], schedule[warm:], rng)


class WholeChain:
    """Loosens the whole of a small graph, again and again."""

    def __init__(self, job: Job, start: Candidate, rng: np.random.Generator) -> None:
        self._job = job
        self._chain = Chain(job.problem, start, rng, memory=_MEMORY)
        self._chain.remember(start)
        self._done = self._gained = float(job.scheduler.sweeps)
        """The sweeps made so far, and by the last gain or fresh start."""

    @property
    def scores(self) -> list[float]:
        """The scores of `best`."""
        return self._chain.scores

    def best(self) -> list[Candidate]:
        """Return the best few graphs that it has met, best first."""
        return self._chain.best()

    def improve(self, sweeps: float) -> None:
        """Work for about so many sweeps."""
        job, before = self._job, self.scores[0]
        stuck = self._done > _STUCK * self._gained + job.scheduler.sweeps
        self._done += sweeps
        if stuck:
            fresh = round(min(0.7 * sweeps, 8 * job.scheduler.sweeps))
            schedule, rng = job.scheduler.anneal(fresh), self._chain.rng
            self._chain.current = anneal(job, job.problem.start(), schedule, rng)
            self._chain.follow(job.scheduler.polish(1, refit=0))
            sweeps -= fresh
        length = job.schedules.shape[1] / 2
        hops = max(1, round(sweeps / length))
        piece = max(1, round(_WORK_PER_CALL / job.scheduler.work(length)))
        while hops > 0 and not job.control.stopped:
            self._chain.hop(job.schedules, min(hops, piece))
            job.advance(length * min(hops, piece))
            hops -= piece
        if stuck or self.scores[0] < before - 10 * SAME_SCORE:
            self._gained = self._done


class PartwiseChain:
    """Anneals parts of a large graph afresh, and keeps those that gain."""

    def __init__(self, job: Job, start: Candidate, rng: np.random.Generator) -> None:
        self._job, self._point, self._rng = job, start, rng

    @property
    def scores(self) -> list[float]:
        """The scores of `best`."""
        return [self._point.score]

    def best(self) -> list[Candidate]:
        """Return its graph, which is the best that it has met."""
        return [self._point]

    def improve(self, sweeps: float) -> None:
        """Work for about so many sweeps."""
        job, problem, rng = self._job, self._job.problem, self._rng
        if job.control.stopped:
            return
        score, uses, values = self._point
        whole = Neighbourhoods(problem, Candidate(score, uses.copy(), values.copy()))
        while sweeps > 0 and not job.control.stopped:
            # A misplaced node makes up for it with extra edges, so look where they are many.
            weights = (whole.degrees + 1.0) ** 3
            centre = rng.choice(problem.p, p=weights / weights.sum())
            part = whole.part([centre], int(rng.integers(20, 40)), rng)
            schedule = job.schedules[rng.integers(len(job.schedules))]
            point = part.problem.run(part.start, schedule, rng, part.nodes)
            if point.score < part.start.score:
                whole.adopt(whole.change(part, point))
            spent = len(schedule) / 2 * len(part.nodes) / problem.p
            job.advance(spent)
            sweeps -= spent
        self._point = whole.base
        if not job.control.stopped:  # Edges between distant nodes are in no part.
            self._point = _polished(job, self._point, job.scheduler.polish(1, refit=0), rng)


def _polished(job: Job, point: Candidate, schedule: Floats, rng: np.random.Generator) -> Candidate:
    """Follow a greedy schedule. If rounding leaves ``Ω`` singular, fit the graph again."""
    problem = job.problem
    point = problem.run(point, schedule, rng)
    if math.isfinite(point.score):
        return point
    return problem.run(point, job.scheduler.polish(1), rng, problem.nodes[:0])
