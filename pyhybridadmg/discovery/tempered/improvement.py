"""The two ways for a chain to improve its graph: all of it at once, or a part at a time."""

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
from pyhybridadmg.discovery.tempered.orders import ordered_dag
from pyhybridadmg.discovery.tempered.parts import Neighbourhoods
from pyhybridadmg.discovery.tempered.schedules import Scheduler, Span
from pyhybridadmg.discovery.tempered.sweeps import TEMPERATURE
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.runtime.control import Control

_WORK_PER_CALL: Final = 2e7
"""Keeps each call short enough for Ctrl-C and the progress bar."""

type AnyChain = WholeChain | PartwiseChain


@dataclass(frozen=True)
class Job:
    """What the chains of a search share."""

    problem: Problem
    scheduler: Scheduler
    control: Control
    advance: Callable[[float], object]
    """Takes the sweeps just made."""
    coverage: Span = (0.0, 0.0)
    """The parts that each node is due, and those for the root of its number of triangles."""

    @cached_property
    def schedules(self) -> Floats:
        """The schedules for all of a small graph, or for the parts of a large one."""
        if self.problem.p > TUNING.unsplit_up_to:
            scheduler = replace(self.scheduler, p=TUNING.unsplit_up_to)
            return scheduler.hops(TUNING.part_hop, *TUNING.part_rows)
        return self.scheduler.hops(max(3, round(self.scheduler.sweeps**0.4)))

    def chain(self, start: Candidate, rng: np.random.Generator) -> AnyChain:
        """Return a chain of the kind that suits the size of the problem."""
        kind = PartwiseChain if self.problem.p > TUNING.unsplit_up_to else WholeChain
        return kind(self, start, rng)


def anneal(job: Job, start: Candidate, schedule: Floats, rng: np.random.Generator) -> Candidate:
    """Follow a schedule for as long as the job goes on, and polish where that ends."""
    chain, scheduler = Chain(job.problem, start, rng), job.scheduler
    piece = max(1, round(_WORK_PER_CALL / scheduler.work(1)))
    for done in range(0, len(schedule), piece):
        if job.control.stopped:
            break
        chain.follow(schedule[done : done + piece])
        job.advance(len(schedule[done : done + piece]))
    is_brief = job.control.stopped or job.problem.p > TUNING.staged_above
    last = scheduler.polish(1, refit=0) if is_brief else scheduler.polish(2, refit=3)
    return _polished(job, chain.current, last, rng)


def anneal_afresh(job: Job, sweeps: int, rng: np.random.Generator) -> Candidate:
    """Anneal from the required edges or, where the graph is dense, from a sparse order's DAG."""
    problem, scheduler = job.problem, job.scheduler
    is_free = problem.constraints.absent.all() and not problem.constraints.later.any()
    is_dense = scheduler.degree >= TUNING.ordered_from and problem.p <= TUNING.ordered_up_to
    if is_free and is_dense and not job.control.stopped:
        length = min(TUNING.order_sweeps * sweeps, 5 * _WORK_PER_CALL / problem.p**3)
        start = ordered_dag(problem, math.ceil(length), rng)
        return anneal(job, start, scheduler.anneal(sweeps, *TUNING.order_rows), rng)
    follow = anneal_in_stages if problem.p > TUNING.staged_above else anneal
    return follow(job, problem.start(), scheduler.anneal(sweeps), rng)


def anneal_in_stages(
    job: Job, start: Candidate, schedule: Floats, rng: np.random.Generator
) -> Candidate:
    """Anneal a very large graph, and correct its strong edges before it cools.

    If it cooled first, the weak edges that make up for its faults would join hundreds of nodes in
    one district, which no part can cut.
    """
    problem, warm = job.problem, int((schedule[:, TEMPERATURE] == schedule[0, TEMPERATURE]).sum())
    score = Score.uniform(problem.score.n, TUNING.stage_penalty * problem.score.directed)
    strict = Problem(problem.correlation, score, problem.constraints)
    coarse = replace(job, problem=strict, scheduler=replace(job.scheduler, score=score))
    chain = PartwiseChain(coarse, anneal(coarse, start, schedule[:warm], rng), rng)
    for _ in range(TUNING.stage_epochs):
        before = chain.scores[0]
        chain.improve(TUNING.part_epoch)
        if before - chain.scores[0] < 3 * score.directed:
            break
    if job.control.stopped:  # Only score it: weak edges would make up for its faults.
        return problem.run(chain.best()[0], schedule[:0], rng)
    return anneal(job, chain.best()[0], schedule[warm:], rng)


class WholeChain:
    """Hops on all of a small graph."""

    def __init__(self, job: Job, start: Candidate, rng: np.random.Generator) -> None:
        self._job = job
        self._chain = Chain(job.problem, start, rng, memory=TUNING.memory)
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
        """Work for about so many sweeps. A chain that has long gained nothing starts afresh."""
        job, length, before = self._job, self._job.schedules.shape[1], self.scores[0]
        is_stuck = self._done > TUNING.stuck * self._gained
        self._done += sweeps
        if is_stuck:
            fresh = round(min(0.7 * sweeps, 8 * job.scheduler.sweeps))
            self._chain.current = anneal_afresh(job, fresh, self._chain.rng)
            self._chain.follow(job.scheduler.polish(1, refit=0))
            sweeps -= fresh
        hops = max(1, round(sweeps / length))
        piece = max(1, round(_WORK_PER_CALL / job.scheduler.work(length)))
        while hops > 0 and not job.control.stopped:
            self._chain.hop(job.schedules, min(hops, piece))
            job.advance(length * min(hops, piece))
            hops -= piece
        if is_stuck or self.scores[0] < before - TUNING.same:
            self._gained = self._done


class PartwiseChain:
    """Anneals parts of a large graph afresh, and keeps those that gain.

    The edges that make up for a wrong one form triangles with it. So a node is searched until it
    has been in some parts that gained nothing, and in the more of them the more triangles it has.
    """

    def __init__(self, job: Job, start: Candidate, rng: np.random.Generator) -> None:
        self._job, self._graph, self._rng = job, start, rng
        self._covered = np.zeros(job.problem.p)
        """Each node's parts since its edges last changed. A part counts most for its centre."""

    @property
    def scores(self) -> list[float]:
        """The scores of `best`."""
        return [self._graph.score]

    def best(self) -> list[Candidate]:
        """Return its graph, which is the best that it has met."""
        return [self._graph]

    def improve(self, sweeps: float) -> None:
        """Work for about so many sweeps, or until every node is covered."""
        job, problem, rng = self._job, self._job.problem, self._rng
        if job.control.stopped:
            return
        before, uses, values = self._graph
        parts = Neighbourhoods(problem, Candidate(before, uses.copy(), values.copy()))
        while sweeps > 0 and not job.control.stopped:
            due = job.coverage[0] + job.coverage[1] * np.sqrt(parts.triangles) - self._covered
            if due.max() <= 0:
                break
            first = np.argsort(-due * rng.uniform(0.5, 1.0, problem.p), kind="stable").tolist()
            # A large district is fitted whole, which is worth it only for several centres at once.
            centres = first[: 1 + parts.district_size(first[0]) // TUNING.nodes_per_centre]
            size = rng.integers(*TUNING.part_sizes, len(centres)).sum()
            part = parts.part(centres, int(size + parts.adjacent[centres].sum()), rng)
            if job.control.stopped:
                break
            schedule = job.schedules[rng.integers(len(job.schedules))]
            graph = part.problem.run(part.start, schedule, rng, part.nodes)
            ranks = np.arange(len(part.nodes)) // len(centres)
            self._covered[part.labels[part.nodes]] += 1 / (1 + ranks / TUNING.falloff)
            if graph.score < part.start.score:
                parts.adopt(change := parts.change(part, graph))
                if change.excess < -TUNING.near_tie:
                    self._covered[[*change.nodes(parts.base)]] = 0.0
            spent = len(schedule) * len(part.nodes) / problem.p
            job.advance(spent)
            sweeps -= spent
        self._graph = parts.base
        # Edges between distant nodes are in no part.
        if self._graph.score < before - TUNING.near_tie and not job.control.stopped:
            self._graph = _polished(job, self._graph, job.scheduler.polish(1, refit=0), rng)


def _polished(job: Job, graph: Candidate, schedule: Floats, rng: np.random.Generator) -> Candidate:
    """Follow a greedy schedule. If rounding leaves ``Ω`` singular, fit the graph again."""
    problem = job.problem
    graph = problem.run(graph, schedule, rng)
    if math.isfinite(graph.score):
        return graph
    return problem.run(graph, job.scheduler.polish(1), rng, problem.nodes[:0])
