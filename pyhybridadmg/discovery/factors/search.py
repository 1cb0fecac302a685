"""Choosing the number of factors, their children, and the edges among the observed nodes.

A graph without factors imitates one with a thicket of edges, which takes long to search. So
factors from a factor analysis are tried first, and the full search without them is skipped if they
are clearly the better. Otherwise factors are tried wherever that search's graph is dense.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import count
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.checks import is_regular
from pyhybridadmg.discovery.best import penalty_of, problem_of, representative, rescored, tempered
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.factors import starts
from pyhybridadmg.discovery.factors.correlations import update_correlations
from pyhybridadmg.discovery.factors.scores import count_factors, with_scores
from pyhybridadmg.discovery.factors.spectrum import Spectrum
from pyhybridadmg.discovery.penalty import Penalty, resolve
from pyhybridadmg.discovery.prior import Prior
from pyhybridadmg.discovery.task import Best, Task
from pyhybridadmg.discovery.tempered.chain import Chain, Problem
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.search import Searched
from pyhybridadmg.discovery.tempered.sweeps import ROWS
from pyhybridadmg.errors import SettingError

MOST_FACTORS: Final = 20
_BRIEF: Final = 12
"""The sweeps of a first look at a start."""
_THOROUGH: Final = 36
_HOPS: Final = 10
"""A chain's in a round."""
_SWEEPS_PER_STEP: Final = 12
"""Between two updates of the factors' correlations."""
_FIRST_ROWS: Final = 1 / 3
"""The share of the rows at which an annealing starts. With fewer, a factor often dies."""
_FEWEST_ROWS: Final = 700
_CLEARLY_FEWER: Final = 0.8
"""A graph with a much better score and under this share of the edges is clearly the better."""
_DENSE: Final = 2.5
"""Edges a node."""
_ALL_UP_TO: Final = 7
"""Where factors are likely, every number below this is tried."""
_FEW_TRIANGLES: Final = 3
"""At any one node."""
_LOW_EXCESS: Final = 0.8
_STRONG: Final = 7.0
"""The `Problem.strength` below which a factor can pass for a tree."""
_CLOSE: Final = 30.0
"""Two first looks may differ so much by chance."""
_SHORTFALL: Final = 28.0
"""What hops can gain after an annealing, for each 60 edges."""
_RIVAL: Final = 14.0
"""One no further behind, with another number of factors, has a share of the draws."""
_SETTLED: Final = 2.0
"""A round that gains less is the last."""
_TYPES: Final = 2.3
"""How many types an edge in a dense region can take, of the three."""
_EXACT_EDGES: Final = 12
"""With so many edges among the columns, differences between graphs count half."""
_MOST_ROUNDS: Final = 6
_MOST_NODES: Final = 120
"""Above this, only factors with very many children are looked for, by `scores`."""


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
        return self.cost - math.log(_TYPES) * float(self.graph.adjacent[:p, :p].sum())


def with_factors(task: Task) -> Best:
    """Find the best graph with as many factors as the task asks, or as fit best."""
    if task.start is not None:
        search = _Search(task)
        return search.best_of([search.annealed(task.start, _THOROUGH)])
    if task.factors not in (0, "auto"):
        _require_children(task, int(task.factors))
    if task.factors != 0 and task.data.p > _MOST_NODES:
        number = count_factors(task.data, MOST_FACTORS) if task.factors == "auto" else task.factors
        return with_scores(task, number) if number else tempered(task)
    if task.factors == 0 or task.data.p < (4 if task.factors == "auto" else 0):
        return tempered(task)
    search = _Search(task)
    if task.factors != "auto":
        start = starts.from_factor_analysis(task, task.factors)
        search = _Search(_keeping(task.with_factors(task.factors), start))
        found = search.polished(search.annealed(start, _THOROUGH))
        return search.best_of([found])
    rough = search.annealed(problem_of(task, search.first_penalty).start(), _BRIEF, 0.0)
    is_analysed = not search.is_complete(rough, slack=2.0)
    if is_analysed:
        found = search.best_analysis(rough)
        # A first look may have been unlucky, so the graph must also be worse without its factors.
        if _is_clearly_better(found, rough) and _is_clearly_better(found, search.without(found)):
            found = search.refined(found)
            if found.factors:
                return search.best_of([found])
    plain = tempered(task)
    without = search.model(plain.candidate, plain.penalty)
    if not search.is_complete(without):
        if not is_analysed:
            search.best_analysis(rough)
        search.challenge(without)
    models = sorted((model for model in search.met if model.factors), key=_cost)
    for model in models:
        # The prior alone is no reason to report a factor, if graphs without one are likelier.
        is_backed = model.evidence < without.evidence or model.bic < without.bic
        if model.cost < without.cost and is_backed:
            return search.best_of([model, without])
    excess = min((model.evidence - without.evidence for model in models[:1]), default=math.inf)
    return plain._replace(others=((models[0].graph, excess),)) if excess < _RIVAL else plain


def _require_children(task: Task, factors: int) -> None:
    """Refuse more factors than the columns that can measure them allow."""
    p = task.data.p
    if 3 * factors > (able := int(task.with_factors(1).constraints.directed[p, :p].sum())):
        raise SettingError(
            f"factors={factors} needs {3 * factors} columns that may share a hidden cause, not "
            f"counting lags and nearly empty ones, and there are {able}. Give factors={able // 3} "
            f"(--factors {able // 3}), or leave the number to be found."
        )


def _keeping(task: Task, start: Candidate) -> Task:
    """Require each factor's three largest loadings, so that it cannot die."""
    p, absent = task.data.p, task.constraints.absent.copy()
    for factor, loadings in enumerate(np.abs(start.parameters[0][p:]), p):
        children = [child for child in np.argsort(-loadings)[:3] if loadings[child]]
        absent[factor, children] = absent[children, factor] = False
    return replace(task, constraints=task.constraints._replace(absent=absent))


def _is_clearly_better(model: Model, other: Model) -> bool:
    return model.evidence < other.evidence - _CLOSE and _size(model) < _CLEARLY_FEWER * _size(other)


def _shortfall(model: Model) -> float:
    return _SHORTFALL * max(1.0, _size(model) / 60)


def _size(model: Model) -> int:
    return int(model.graph.adjacent.sum() // 2)


class _Search:
    def __init__(self, task: Task) -> None:
        self.task, self.p, self.control = task, task.data.p, task.control
        self.first_penalty = resolve(task.penalty, task.data.n, self.p)
        self.met: list[Model] = []
        self._keys, self._hopped_from = count(), set[float]()
        self._task_with = cache(task.with_factors)
        self._problem_with = cache(lambda k: problem_of(self._task_with(k), self.first_penalty))

    @cached_property
    def spectrum(self) -> Spectrum:
        """What the eigenvalues say."""
        return Spectrum.of(self.task.data, MOST_FACTORS)

    def is_complete(self, plain: Model, slack: float = 1.0) -> bool:
        """Say whether a graph without factors shows no sign of one.

        Strong edges that imitate a factor form many triangles, or else leave a high deviance.
        """
        problem = self._problem(plain.graph, plain.penalty)
        return (
            not self.spectrum.is_pure
            and starts.triangles(plain.graph.adjacent).max() <= slack * _FEW_TRIANGLES
            and problem.excess_deviance(plain.graph) < slack**2 * _LOW_EXCESS
            and problem.strength(plain.graph) > _STRONG
        )

    def challenge(self, plain: Model) -> None:
        """Try a factor wherever a graph without any is dense, and search on if one comes close."""
        task, sets = self.task, starts.dense_sets(plain.graph.adjacent, 2)
        if sets:
            sets += starts.neighbourhoods(plain.graph.adjacent, 3)
            births = [starts.with_factor(task, plain.graph, children) for children in sets[:4]]
            self.each([starts.from_factor_analysis(task, 1), *births])
        found = min((model for model in self.met if model.factors), key=_cost, default=plain)
        if found.cost < plain.cost + _shortfall(plain):
            found = self.polished(found)
        if found.factors and found.cost < plain.cost + _shortfall(plain) - _SHORTFALL + _SETTLED:
            self.refined(found)

    def best_analysis(self, rough: Model) -> Model:
        """Climb in the number of factors that a factor analysis starts from."""
        most, elbow, is_pure = self.spectrum
        tried, waiting, best = set[int](), [1, elbow], rough
        is_likely = is_pure or _size(rough) > _DENSE * self.p
        if is_likely:
            waiting.append(most)  # With many factors, a few may fit worse than none.
        while waiting and not self.control.stopped:
            if (number := waiting.pop()) in tried or not 1 <= number <= most:
                continue
            tried.add(number)
            found = self.annealed(starts.from_factor_analysis(self.task, number), _BRIEF)
            if found.factors and found.cost < best.cost + _CLOSE:
                if found.cost < best.cost and _size(found) <= _size(rough):
                    waiting += [found.factors + 1, found.factors, most]
                if is_likely and found.cost < rough.cost:
                    waiting += range(1, min(most, _ALL_UP_TO))
                if found.factors == number:
                    waiting += [number - 1, number + 1]
                best = min(best, found, key=_cost)
        return best

    def without(self, model: Model) -> Model:
        """Take out a graph's factors, and let edges make up for them."""
        graph = model.graph
        while len(graph.uses) > self.p:
            graph = starts.without_factor(graph, self.p)
        return self.annealed(graph, _BRIEF)

    def refined(self, best: Model) -> Model:
        """Try graphs with a factor more, with one fewer, and with all afresh, until none gains."""
        task, p, best = self.task, self.p, self.polished(best)
        while best.factors and not self.control.stopped:
            graph, children = best.graph, best.graph.edges[0][p:].sum(axis=1)
            numbers = [
                k for k in (best.factors, best.factors + 1) if k <= min(p // 3, MOST_FACTORS)
            ]
            graphs = [starts.from_factor_analysis(task, number) for number in numbers]
            if len(numbers) > 1:
                sets = starts.neighbourhoods(graph.adjacent[:p, :p], 3)
                graphs += [starts.with_factor(task, graph, nodes) for nodes in sets]
            if best.factors > 1:
                graphs.append(starts.without_factor(graph, p + int(children.argmin())))
            hopeful = sorted((m for m in self.each(graphs) if m.factors), key=_cost)[:2]
            close = (model for model in hopeful if model.cost < best.cost + _shortfall(best))
            found = min(map(self.polished, close), key=_cost, default=best)
            gain, best = best.cost - found.cost, min(best, found, key=_cost)
            if gain < _SETTLED:
                break
        return best

    def each(self, graphs: list[Candidate]) -> list[Model]:
        """Anneal each of some graphs."""
        if self.control.stopped:
            return []
        sweeps, jobs = self._sweeps(_THOROUGH), [(graph, self._rng()) for graph in graphs]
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
            found = min(self.control.map(lambda job: self._hopped(*job), jobs), key=_cost)
            gain, best = best.cost - found.cost, min(best, self._noted(found), key=_cost)
            if gain < _SETTLED:
                break
        return best

    def annealed(self, start: Candidate, sweeps: int, rows: float = _FIRST_ROWS) -> Model:
        """Anneal a start from a share of the rows."""
        return self._noted(self._annealed(start, sweeps, rows, self._rng()))

    def model(self, graph: Candidate, penalty: Penalty) -> Model:
        """Price a graph that has its score under a penalty."""
        task = self._task(graph)
        own = penalty_of(task, graph) if task.learns_prior else penalty
        graph = rescored(graph, task, penalty, own)
        bic = rescored(graph, task, own, resolve("bic", task.data.n, self.p)).score
        cost = bic + Prior.of(task).cost(*graph.edges) if task.learns_prior else graph.score
        return Model(cost if math.isfinite(cost) else math.inf, bic, graph, own, task.hidden)

    def best_of(self, models: list[Model]) -> Best:
        """Return the first graph as the answer, with any that are close to it."""
        best, close = models[0], dict[int, list[Model]]()
        # The more edges there are beside the factors, the less exactly each graph was searched.
        edges = float(best.graph.adjacent[: self.p, : self.p].sum()) / 2
        roughness = 1 + (edges / _EXACT_EDGES) ** 2
        for model in sorted([*self.met, *models[1:]], key=_cost):
            if model.evidence < best.evidence + _RIVAL * roughness:
                close.setdefault(model.factors, []).append(model)
        graph = _sorted(best.graph, self.p)
        # The draws compare starts by their scores, which here are at different prices.
        alike = {
            _cost(model): model.graph._replace(
                score=graph.score + (model.cost - best.cost) / roughness
            )
            for model in close.pop(best.factors, [])
        }
        searched = Searched([graph], others=[*alike.values()])
        others = tuple(
            (first.graph, (first.evidence - best.evidence) / roughness)
            for first, *_ in close.values()
        )
        answer = representative(self._task(graph), graph, best.penalty, searched)
        return answer._replace(others=others if self.task.factors == "auto" else ())

    def _annealed(
        self, graph: Candidate, sweeps: int, rows: float, rng: np.random.Generator
    ) -> Model:
        problem = problem_of(_keeping(self._task(graph), graph), self.first_penalty)
        scheduler = Scheduler.of(problem)
        schedule = scheduler.anneal(sweeps, max(rows * scheduler.real_rows, 5.0))
        if rows:
            schedule[:, ROWS] = np.maximum(schedule[:, ROWS], min(problem.score.n, _FEWEST_ROWS))
        for piece in self._pieces(schedule, problem.p - self.p):
            graph = _stepped(problem, problem.run(graph, piece, rng), rng)
        return self._settled(self.model(graph, self.first_penalty), rng, without=False)

    def _hopped(self, start: Model, rng: np.random.Generator) -> Model:
        problem, graph = self._problem(start.graph, start.penalty), start.graph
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
            problem = self._problem(graph, penalty)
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

    def _task(self, graph: Candidate) -> Task:
        return self._task_with(len(graph.uses) - self.p)

    def _problem(self, graph: Candidate, penalty: Penalty) -> Problem:
        return self._problem_with(len(graph.uses) - self.p).under(self.task.score(penalty))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.task.seed, 7, next(self._keys)])


def _cost(model: Model) -> float:
    return round(model.cost, 2)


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


def _sorted(graph: Candidate, p: int) -> Candidate:
    """Put the strongest factors first, and sign each so that its loadings sum above 0."""
    strength = np.square(graph.parameters[0][p:]).sum(axis=1).round(3)
    graph = graph.select(np.concatenate([np.arange(p), p + np.argsort(-strength, kind="stable")]))
    weights, errors = graph.parameters
    signs = np.where(weights[p:].sum(axis=1) < 0, -1.0, 1.0)
    weights[p:] *= signs[:, None]
    errors[p:, p:] *= np.outer(signs, signs)
    return graph
