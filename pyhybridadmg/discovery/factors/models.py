"""Improving graphs that have factors, and scoring them so that any two can be compared."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.checks import is_regular
from pyhybridadmg.discovery.best import penalty_of, problem_of, rescored
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.factors import starts
from pyhybridadmg.discovery.factors.correlations import update_correlations
from pyhybridadmg.discovery.penalty import Penalty, resolve
from pyhybridadmg.discovery.prior import Prior
from pyhybridadmg.discovery.task import Task
from pyhybridadmg.discovery.tempered.chain import Chain, Problem
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.sweeps import ROWS

THOROUGH: Final = 36
_HOPS: Final = 10
"""A chain's in a round."""
_SWEEPS_PER_STEP: Final = 12
"""Between two updates of the factors' correlations."""
_FIRST_ROWS: Final = 1 / 3
"""The share of the rows at which an annealing starts. With fewer, a factor often dies."""
_FEWEST_ROWS: Final = 700
SETTLED: Final = 2.0
"""A round that gains less is the last."""
_TYPES: Final = 2.3
"""How many types an edge in a dense region can take, of the three."""
_MOST_ROUNDS: Final = 6


class Model(NamedTuple):
    """A graph, scored at the prices that it implies."""

    cost: float
    """``−2 log`` of its posterior, which can be compared between numbers of factors."""
    bic: float
    graph: Candidate
    penalty: Penalty
    factors: int

    @property
    def evidence(self) -> float:
        """The `cost` of all the graphs with so many factors, roughly.

        The edges that imitate a factor are dense, so each could about as well be of another type.
        A graph with more of them stands for many more graphs.
        """
        p = len(self.graph.uses) - self.factors
        return self.cost - 2 * math.log(_TYPES) * self.graph.edges_among(p)


class Optimiser:
    """Anneals and hops on a task's graphs with any number of factors, and keeps those it `met`."""

    def __init__(self, task: Task) -> None:
        self.task, self.p, self.control = task, task.data.p, task.control
        self.first_penalty = resolve(task.penalty, task.data.n, self.p)
        self.met: list[Model] = []
        self._keys, self._hopped_from = count(), set[float]()
        self._task_with = cache(task.with_factors)
        self._problem_with = cache(lambda k: problem_of(self._task_with(k), self.first_penalty))

    def each(self, graphs: list[Candidate]) -> list[Model]:
        """Anneal each of some graphs."""
        if self.control.stopped:
            return []
        sweeps, jobs = self._sweeps(THOROUGH), [(graph, self._rng()) for graph in graphs]
        found = self.control.map(
            lambda job: self._annealed(job[0], sweeps, _FIRST_ROWS, job[1]), jobs
        )
        return [*map(self._noted, found)]

    def polished(self, best: Model) -> Model:
        """Hop from a graph, two chains at a time, until a round gains nothing."""
        for _ in range(_MOST_ROUNDS if best.factors else 0):
            if self.control.stopped or (cost := round(best.cost, 1)) in self._hopped_from:
                break
            self._hopped_from.add(cost)
            jobs = [(best, self._rng()) for _ in range(2)]
            found = min(self.control.map(lambda job: self._hopped(*job), jobs), key=cost_of)
            gain, best = best.cost - found.cost, min(best, self._noted(found), key=cost_of)
            if gain < SETTLED:
                break
        return best

    def annealed(self, start: Candidate, sweeps: int, rows: float = _FIRST_ROWS) -> Model:
        """Anneal a start from a share of the rows."""
        return self._noted(self._annealed(start, sweeps, rows, self._rng()))

    def model(self, graph: Candidate, penalty: Penalty) -> Model:
        """Price a graph that has its score under a penalty."""
        task = self.task_for(graph)
        own = penalty_of(task, graph) if task.learns_prior else penalty
        graph = rescored(graph, task, penalty, own)
        bic = rescored(graph, task, own, resolve("bic", task.data.n, self.p)).score
        cost = bic + Prior.of(task).cost(*graph.edges) if task.learns_prior else graph.score
        return Model(cost if math.isfinite(cost) else math.inf, bic, graph, own, task.hidden)

    def _annealed(
        self, graph: Candidate, sweeps: int, rows: float, rng: np.random.Generator
    ) -> Model:
        problem = problem_of(keeping(self.task_for(graph), graph), self.first_penalty)
        scheduler = Scheduler.of(problem)
        schedule = scheduler.anneal(sweeps, max(rows * scheduler.real_rows, 5.0))
        if rows:
            schedule[:, ROWS] = np.maximum(schedule[:, ROWS], min(problem.score.n, _FEWEST_ROWS))
        for piece in self._pieces(schedule, problem.p - self.p):
            graph = _stepped(problem, problem.run(graph, piece, rng), rng)
        return self._settled(self.model(graph, self.first_penalty), rng, without=False)

    def _hopped(self, start: Model, rng: np.random.Generator) -> Model:
        problem, graph = self.problem_for(start.graph, start.penalty), start.graph
        scheduler = Scheduler.of(problem)
        schedules = scheduler.hops(6, scheduler.real_rows / 100)
        chain = Chain(problem, graph, rng, memory=1)
        chain.remember(graph)
        for _ in range(self._sweeps(_HOPS)):
            if not self.control.stopped:
                chain.hop(schedules, 1)
        return self._settled(self.model(chain.best()[0], start.penalty), rng, without=True)

    def _settled(self, model: Model, rng: np.random.Generator, *, without: bool) -> Model:
        """Polish a graph at its own prices, and take out any factor that is not sound.

        If that leaves none, its cost is infinite, unless a graph `without` factors is wanted.
        """
        graph, penalty, is_free = model.graph, model.penalty, self.task.factors == "auto"
        while True:
            while is_free and (unsupported := _unsupported(graph, self.p)) is not None:
                graph = starts.without_factor(graph, unsupported)
            if model.factors and len(graph.uses) == self.p and not without:
                return Model(math.inf, math.inf, graph, penalty, 0)
            problem = self.problem_for(graph, penalty)
            schedule = Scheduler.of(problem).polish(2, refit=3 * (not self.control.cut_short))
            for _ in range(1 if self.control.cut_short or len(graph.uses) == self.p else 2):
                graph = _stepped(problem, problem.run(graph, schedule, rng), rng)
            if not is_free or (unsound := _unsound(graph, self.p)) is None:
                return self.model(graph, penalty)
            graph = starts.without_factor(graph, unsound)

    def _noted(self, model: Model) -> Model:
        self.met.append(model)
        return model

    def _pieces(self, schedule: Floats, factors: int) -> Iterator[Floats]:
        step = max(1, min(_SWEEPS_PER_STEP if factors > 1 else len(schedule), 10**7 // self.p**3))
        for done in range(0, len(schedule), step):
            if done == 0 or not self.control.stopped:
                yield schedule[done : done + step]

    def _sweeps(self, sweeps: int) -> int:
        """Scale work by the effort, and down where a sweep is costly."""
        return max(2, round(sweeps * self.task.effort * min(1.0, 30 / self.p)))

    def task_for(self, graph: Candidate) -> Task:
        """Return the task with as many factors as a graph has."""
        return self._task_with(len(graph.uses) - self.p)

    def problem_for(self, graph: Candidate, penalty: Penalty) -> Problem:
        """Return that task's problem, under a penalty."""
        return self._problem_with(len(graph.uses) - self.p).under(self.task.score(penalty))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.task.seed, 7, next(self._keys)])


def cost_of(model: Model) -> float:
    """Return a key to sort by, which rounding error does not change."""
    return round(model.cost, 2)


def keeping(task: Task, start: Candidate) -> Task:
    """Require each factor's three largest loadings, so that it cannot die."""
    p, absent = task.data.p, task.constraints.absent.copy()
    for factor, loadings in enumerate(np.abs(start.parameters[0][p:]), p):
        children = [child for child in np.argsort(-loadings)[:3] if loadings[child]]
        absent[factor, children] = absent[children, factor] = False
    return replace(task, constraints=task.constraints._replace(absent=absent))


def _stepped(problem: Problem, graph: Candidate, rng: np.random.Generator) -> Candidate:
    """Update the correlations of the factors in the graph on which the problem's last run ended."""
    state = problem.workspace.state
    if state.observed == problem.p or not math.isfinite(graph.score):
        return graph
    update_correlations(problem.workspace, problem.score)
    moved = graph._replace(uses=state.uses.copy(), values=state.values.copy())
    return problem.run(moved, Scheduler.of(problem).polish(1)[:0], rng)


def _unsupported(graph: Candidate, p: int) -> int | None:
    """Return a factor that says no more than a few edges could.

    Three children are enough only for a factor that correlates with another: alone, they fit
    just as three edges do.
    """
    directed, bidirected = graph.edges
    support = directed[p:].sum(axis=1) + bidirected[p:].any(axis=1)
    return p + int(support.argmin()) if len(support) and support.min() < 4 else None


def _unsound(graph: Candidate, p: int) -> int | None:
    """Return a factor that is `_unsupported`, or that needs a negative variance."""
    weights, errors = graph.parameters
    factor = _unsupported(graph, p)
    if factor is None and len(weights) > p and not is_regular(errors[:p, :p], 1e-4):
        return p + int(np.abs(weights[p:, np.diag(errors)[:p].argmin()]).argmax())
    return factor
