"""The search as a whole.

Independent chains each anneal once, then reheat their own graph again and again, until enough of
them agree or the budget is spent. All threads then work on the best graph, a part at a time.
The number of chains and their seeds are fixed, so the result is the same on any number of cores.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.control import Control
from pyhybridadmg.discovery.tempered.chain import Point, Problem
from pyhybridadmg.discovery.tempered.changes import (
    SAME_SCORE,
    Rival,
    adjacency,
    merge,
)
from pyhybridadmg.discovery.tempered.parts import WHOLE, Map
from pyhybridadmg.discovery.tempered.plans import HEATS, Planner, polish

CHAINS: Final = 4
_SMALL: Final = 15
"""Up to so many nodes, chains can be expected to agree on the very same score."""
_PILOT_SWEEPS: Final = 15
_WORK_PER_CALL: Final = 2e7
"""Keeps each call short enough for Ctrl-C and the progress bar."""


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


@dataclass
class _Chain:
    rng: np.random.Generator
    current: Point
    ends: list[Point] = field(default_factory=list)
    """The best graphs at which it has settled, best first."""
    sweeps: float = 0.0


def search(
    problem: Problem, starts: Sequence[Point], seed: int, effort: float, control: Control
) -> Found:
    """Look for the graph with the lowest score. Chains beyond the `starts` begin empty."""
    with control.bar("Searching", 1.0) as advance:
        return _Search(problem, seed, effort, control, advance).run(starts)


class _Search:
    def __init__(
        self,
        problem: Problem,
        seed: int,
        effort: float,
        control: Control,
        advance: Callable[[float], object],
    ) -> None:
        self.problem, self.seed, self.control, self.advance = problem, seed, control, advance
        self.trace: list[tuple[int, float]] = []
        self.quick = polish(problem, 2)
        self.planner, self.budget = Planner(problem, 2.5), math.inf
        self.pilot = self._follow(problem.start(), self.planner.anneal(_PILOT_SWEEPS), self._rng(0))
        # So short a run leaves about half as many edges again as the best graph has.
        self.planner = Planner(problem, 0.68 * adjacency(self.pilot).sum() / 2 / problem.p)
        self.whole = problem.p <= WHOLE
        affordable = 2e7 * problem.p / self.planner.work(CHAINS) if not self.whole else math.inf
        self.length = max(5, round(effort * min(self.planner.sweeps, max(affordable, 100))))
        self.epochs = 60 if problem.p <= _SMALL else 8 if self.whole else 1
        self.repairs = 2 if self.whole else 4
        self.budget = self.planner.work(1.3 * CHAINS * self.length) * (self.epochs + self.repairs)
        self.reheats: dict[tuple[int, int, int], Floats] = {}

    def run(self, starts: Sequence[Point]) -> Found:
        problem = self.problem
        chains = [
            _Chain(self._rng(1, i), starts[i] if i < len(starts) else problem.start())
            for i in range(CHAINS)
        ]
        agreeing = 1
        for epoch in range(self.epochs):
            self.control.map(self._advance, chains)
            scores = [chain.ends[0].score for chain in chains]
            for chain, score in zip(chains, scores, strict=True):
                self._record(chain.sweeps, score)
                chain.sweeps = 0.0
            agreeing = sum(score <= min(scores) + self._tolerance() for score in scores)
            if agreeing >= self._quorum(epoch, chains[0].ends[0]) or self.control.cut_short:
                break
        points = _ranked([self.pilot, *(point for chain in chains for point in chain.ends)])
        best = points[0]
        if agreeing < 2 or problem.p > _SMALL:
            best = self._repair(best, self.repairs / (1 if agreeing < 2 else 4))
        if not self.control.stopped:
            best = _ranked([best, self._settle(best)])[0]
        agreed = None if self.control.cut_short else agreeing >= 2
        ends = sorted((chain.ends[0] for chain in chains), key=lambda end: round(end.score, 2))
        return Found([best, *points], self.trace, agreed, ends[1:])

    def _tolerance(self) -> float:
        """Return how near two scores must be to agree. In a large graph, weak edges part them."""
        return max(0.2, min(2 * (self.problem.p - _SMALL), self.problem.p))

    def _quorum(self, epoch: int, point: Point) -> int:
        """Return how many chains must agree for the search to end after this epoch."""
        p = self.problem.p
        if p > _SMALL:
            return 3 if epoch < 3 else 2
        # With few rows, or most pairs joined, the best graph is often one that is rarely found.
        crowded = adjacency(point).sum() > 0.55 * p * (p - 1)
        earliest = max(self.planner.flatness - 1, 5 * crowded)
        return CHAINS + 1 if epoch < round(earliest) else CHAINS if epoch < 2 * earliest + 1 else 3

    def _advance(self, chain: _Chain) -> None:
        """Take a chain through one epoch."""
        if not chain.ends:
            rows = 60.0 if chain.current.uses.any() else 8.0
            plan = self.planner.anneal(self.length, rows)
            chain.current = self._follow(chain.current, plan, chain.rng)
            chain.ends, chain.sweeps = [chain.current], len(plan)
        goal = chain.sweeps + self.length * self.whole
        slack = self.problem.penalty * max(1.0, self.planner.degree / 2)
        while chain.sweeps < goal and not self.control.stopped:
            plan = self._reheat(chain.rng)
            point = self._follow(chain.current, plan, chain.rng)
            chain.sweeps += len(plan) + len(self.quick)
            if point.score < chain.current.score + chain.rng.exponential(slack):
                chain.current = point
            chain.ends = _ranked([*chain.ends, point])[:6]

    def _repair(self, best: Point, epochs: float) -> Point:
        """Reheat the best graph, or parts of a large one, side by side, and keep every gain."""
        p = self.problem.p

        def attempt(terrain: Map, key: tuple[int, int]) -> tuple[Rival, float]:
            rng = self._rng(2, *key)
            plan = self._reheat(rng)
            if self.control.stopped:
                return Rival.of(terrain.base, terrain.base), 0.0
            if self.whole:
                return Rival.of(self._follow(terrain.base, plan, rng), terrain.base), len(plan)
            # A misplaced node makes up for it with extra edges, so look where they are many.
            weights = (terrain.adjacent.sum(axis=0) + 1.0) ** 3
            centre = rng.choice(p, p=weights / weights.sum())
            part = terrain.part([centre], int(rng.integers(10, 29)), rng)
            point = part.problem.run(part.start, np.vstack([plan, self.quick]), rng, part.nodes)
            sweeps = len(plan) * len(part.nodes) / p
            self.advance(self.planner.work(sweeps) / self.budget)
            return terrain.rival(part, point), sweeps

        left, round_ = epochs * CHAINS * self.length, 0
        while left > 0 and not self.control.stopped:
            keys = [(round_, i) for i in range(CHAINS * max(1, p // 64))]
            rivals, sweeps = zip(
                *self.control.map(partial(attempt, Map(self.problem, best)), keys), strict=True
            )
            best = merge(self.problem, best, rivals)
            if not self.whole and round_ % 8 == 7:  # Edges between distant nodes are in no part.
                best = _ranked([best, self.problem.run(best, self.quick[:1], self._rng(3))])[0]
            self._record(sum(sweeps), best.score)
            left, round_ = left - sum(sweeps), round_ + 1
        return best

    def _reheat(self, rng: np.random.Generator) -> Floats:
        """Draw a plan: its length, the rows that it starts from, and its heat."""
        n = self.problem.n
        key = long, rows, heat = tuple(rng.integers((3, 6, len(HEATS))).tolist())
        if key not in self.reheats:
            longest = self.planner.sweeps / (3 if self.whole else 6)
            sweeps = round(10 * max(1.0, longest / 12) ** (long / 2))
            fewest = min(40 if self.whole else 20, n / 4)
            start = fewest * (n / 2 / fewest) ** (rows / (5 if self.whole else 8))
            self.reheats[key] = self.planner.reheat(sweeps, start, *HEATS[heat])
        return self.reheats[key]

    def _follow(self, point: Point, plan: Floats, rng: np.random.Generator) -> Point:
        """Follow a plan for as long as the job goes on, and polish where that ends."""
        piece = max(1, round(_WORK_PER_CALL / self.planner.work(1)))
        for done in range(0, len(plan), piece):
            if self.control.stopped:
                break
            sweeps = plan[done : done + piece]
            self.advance(self.planner.work(len(sweeps)) / self.budget)
            if done + piece >= len(plan):
                return self.problem.run(point, np.vstack([sweeps, self.quick]), rng)
            point = self.problem.run(point, sweeps, rng)
        return self.problem.run(point, polish(self.problem, 2, refit=0), rng)

    def _settle(self, point: Point) -> Point:
        return self.problem.run(point, polish(self.problem, 4, tucks=1.0), self._rng(3))

    def _record(self, sweeps: float, score: float) -> None:
        self.trace.append((round(sweeps) + (self.trace[-1][0] if self.trace else 0), score))

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])


def _ranked(points: list[Point]) -> list[Point]:
    """Sort by score, keeping the first of those that tie."""
    kept: list[Point] = []
    for point in points:
        if all(abs(point.score - other.score) > SAME_SCORE for other in kept):
            kept.append(point)
    return sorted(kept, key=lambda point: point.score)
