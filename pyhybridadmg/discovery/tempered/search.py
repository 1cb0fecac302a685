"""The search, from start to end.

Independent chains each anneal once, then improve their own graph in epochs, until `stopping` says
that more would not help. The best graph then takes each region in which another chain is better.
The number of chains and their seeds are fixed, so the result is the same on any number of cores.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.changes import merge, split
from pyhybridadmg.discovery.tempered.exhaustive import graphs_below
from pyhybridadmg.discovery.tempered.improvement import AnyChain, Job, anneal, anneal_afresh
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.stopping import StoppingRule
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.runtime.control import Control


class Searched(NamedTuple):
    """Where the search ended."""

    points: Sequence[Candidate]
    """The best, then others that are worth remembering."""
    trace: Sequence[tuple[int, float]] = ()
    """At the end of each stretch of work, the sweeps made so far and the score reached."""
    agreed: bool | None = None
    """Whether chains that shared no history reached the same score."""
    others: Sequence[Candidate] = ()
    """The best graph of each chain but the leader, best first."""

    @property
    def sweeps(self) -> int:
        """The work of all the chains."""
        return self.trace[-1][0] if self.trace else 0


def search(
    problem: Problem,
    seed: int,
    effort: float,
    control: Control,
    patient: bool = True,
) -> Searched:
    """Look for the graph with the lowest score.

    Unless it is `patient`, the search does not hunt long for the very best among many near ties.
    """
    with control.bar("Searching", 1.0) as advance:
        return _Search(problem, seed, effort, patient, control, advance).run()


class _Search:
    def __init__(
        self,
        problem: Problem,
        seed: int,
        effort: float,
        patient: bool,
        control: Control,
        advance: Callable[[float], object],
    ) -> None:
        self.problem, self.seed, self.effort, self.control = problem, seed, effort, control
        self.trace: list[tuple[int, float]] = []
        is_large = problem.p > TUNING.staged_above
        job = Job(problem, Scheduler.of(problem), control, lambda _: None)
        schedule = job.scheduler.anneal(TUNING.pilot_sweeps[is_large])
        self.pilot = anneal(job, problem.start(), schedule, self._rng(0))
        degree = TUNING.pilot_share * self.pilot.edge_count / problem.p
        scheduler = Scheduler.of(problem, degree)
        self.stopping = StoppingRule(scheduler, effort, patient, problem.strength(self.pilot))
        self.chains = TUNING.chains[is_large]
        coverage = 0.0, effort * TUNING.first_coverage
        total = self.stopping.most * self.chains
        self.job = Job(problem, scheduler, control, lambda done: advance(done / total), coverage)

    def run(self) -> Searched:
        problem, control, stopping = self.problem, self.control, self.stopping
        chains = control.map(self._begin, range(self.chains))
        self._record(chains, stopping.anneal + stopping.epoch)
        while not control.stopped and not self._is_done(chains):
            control.map(lambda chain: chain.improve(stopping.epoch), chains)
            self._record(chains, stopping.epoch)
        graphs = _ranked([self.pilot, *(graph for chain in chains for graph in chain.best())])
        ends = sorted((chain.best()[0] for chain in chains), key=lambda end: round(end.score, 2))
        best = graphs[0]
        for end in ends:
            if end.score > graphs[0].score + SAME_SCORE and not control.stopped:
                best = merge(problem, best, split(problem, end, best))
        if problem.p <= TUNING.exhaustive_up_to and self.effort >= 1 and not control.stopped:
            best = _ranked([best, *graphs_below(problem, best.score - SAME_SCORE)])[0]
        agreed = None if control.cut_short else stopping.agreeing >= 2
        return Searched([best, *graphs], self.trace, agreed, () if control.cut_short else ends[1:])

    def _begin(self, number: int) -> AnyChain:
        """Take a chain through its annealing and its first epoch."""
        rng = self._rng(1, number)
        if self.control.stopped:
            return self.job.chain(self.pilot, rng)
        chain = self.job.chain(anneal_afresh(self.job, self.stopping.anneal, rng), rng)
        chain.improve(self.stopping.epoch)
        return chain

    def _is_done(self, chains: Sequence[AnyChain]) -> bool:
        scores = [chain.scores for chain in chains]
        leader = chains[scores.index(min(scores))].best()[0]
        return self.stopping.is_done(scores, self.problem.excess_deviance(leader))

    def _record(self, chains: Sequence[AnyChain], sweeps: float) -> None:
        for chain in chains:
            done = self.trace[-1][0] if self.trace else 0
            self.trace.append((done + max(1, round(sweeps)), chain.scores[0]))

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])


def _ranked(graphs: list[Candidate]) -> list[Candidate]:
    """Sort by score, keeping the first of those that tie."""
    kept: list[Candidate] = []
    for graph in graphs:
        if all(abs(graph.score - other.score) > SAME_SCORE for other in kept):
            kept.append(graph)
    return sorted(kept, key=lambda graph: graph.score)
