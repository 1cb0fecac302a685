"""Choosing the number of factors, their children, and the edges among the observed nodes.

A graph without factors imitates one with a thicket of edges, which takes long to search. So
factors from a factor analysis are tried first, and the full search without them is skipped if they
are clearly the better. Otherwise factors are tried wherever that search's graph is dense. None is
tried where a graph without shows no sign of one.
"""

import math
from functools import cached_property
from typing import Final

import numpy as np

from pyhybridadmg.discovery.best import problem_of, representative, tempered
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.factors import starts
from pyhybridadmg.discovery.factors.models import (
    SETTLED,
    THOROUGH,
    Model,
    Optimiser,
    cost_of,
    keeping,
)
from pyhybridadmg.discovery.factors.scores import count_factors, with_scores
from pyhybridadmg.discovery.factors.spectrum import Spectrum
from pyhybridadmg.discovery.task import Best, Task
from pyhybridadmg.discovery.tempered.search import Searched
from pyhybridadmg.errors import SettingError

MOST_FACTORS: Final = 20
_BRIEF: Final = 12
"""The sweeps of a first look at a start."""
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
_EXACT_EDGES: Final = 12
"""With so many edges among the columns, differences between graphs count half."""
_MOST_NODES: Final = 120
"""Above this, only factors with very many children are looked for, by `scores`."""


def with_factors(task: Task) -> Best:
    """Find the best graph with as many factors as the task asks, or as fit best."""
    if task.start is not None:
        search = _Search(task)
        return search.best_of([search.annealed(task.start, THOROUGH)])
    if task.factors not in (0, "auto"):
        _require_children(task, int(task.factors))
    if task.factors != 0 and task.data.p > _MOST_NODES:
        number = task.factors
        if number == "auto":
            number = 0 if task.control.stopped else count_factors(task.data, MOST_FACTORS)
        return with_scores(task, number) if number else tempered(task)
    if task.factors == 0 or task.data.p < (4 if task.factors == "auto" else 0):
        return tempered(task)
    search = _Search(task)
    if task.factors != "auto":
        start = starts.from_factor_analysis(task, task.factors)
        search = _Search(keeping(task.with_factors(task.factors), start))
        found = search.polished(search.annealed(start, THOROUGH))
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
    models = sorted((model for model in search.met if model.factors), key=cost_of)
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


def _is_clearly_better(model: Model, other: Model) -> bool:
    return (
        model.evidence < other.evidence - _CLOSE
        and model.graph.edge_count < _CLEARLY_FEWER * other.graph.edge_count
    )


def _shortfall(model: Model) -> float:
    return _SHORTFALL * max(1.0, model.graph.edge_count / 60)


class _Search(Optimiser):
    @cached_property
    def spectrum(self) -> Spectrum:
        """What the eigenvalues say."""
        return Spectrum.of(self.task.data, MOST_FACTORS)

    def is_complete(self, plain: Model, slack: float = 1.0) -> bool:
        """Say whether a graph without factors shows no sign of one.

        Strong edges that imitate a factor form many triangles, or else leave a high deviance.
        """
        problem = self.problem_for(plain.graph, plain.penalty)
        return (
            not self.spectrum.is_pure
            and float(starts.triangles(plain.graph.adjacent).max()) <= slack * _FEW_TRIANGLES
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
        found = min((model for model in self.met if model.factors), key=cost_of, default=plain)
        if found.cost < plain.cost + _shortfall(plain):
            found = self.polished(found)
        # Hops close the gap on a small graph. On a larger one, the rest may yet be gained.
        if found.factors and found.cost < plain.cost + _shortfall(plain) - _SHORTFALL + SETTLED:
            self.refined(found)

    def best_analysis(self, rough: Model) -> Model:
        """Climb in the number of factors that a factor analysis starts from."""
        most, elbow, is_pure = self.spectrum
        tried, waiting, best = set[int](), [1, elbow], rough
        is_likely = is_pure or rough.graph.edge_count > _DENSE * self.p
        if is_likely:
            waiting.append(most)  # With many factors, a few may fit worse than none.
        while waiting and not self.control.stopped:
            if (number := waiting.pop()) in tried or not 1 <= number <= most:
                continue
            tried.add(number)
            found = self.annealed(starts.from_factor_analysis(self.task, number), _BRIEF)
            if found.factors and found.cost < best.cost + _CLOSE:
                if found.cost < best.cost and found.graph.edge_count <= rough.graph.edge_count:
                    waiting += [found.factors + 1, found.factors, most]
                if is_likely and found.cost < rough.cost:
                    waiting += range(1, min(most, _ALL_UP_TO))
                if found.factors == number:
                    waiting += [number - 1, number + 1]
                best = min(best, found, key=cost_of)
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
            hopeful = sorted((m for m in self.each(graphs) if m.factors), key=cost_of)[:2]
            close = (model for model in hopeful if model.cost < best.cost + _shortfall(best))
            found = min(map(self.polished, close), key=cost_of, default=best)
            gain, best = best.cost - found.cost, min(best, found, key=cost_of)
            if gain < SETTLED:
                break
        return best

    def best_of(self, models: list[Model]) -> Best:
        """Return the first graph as the answer, with any that are close to it."""
        best, close = models[0], dict[int, list[Model]]()
        # The more edges there are beside the factors, the less exactly each graph was searched.
        roughness = 1 + (best.graph.edges_among(self.p) / _EXACT_EDGES) ** 2
        for model in sorted([*self.met, *models[1:]], key=cost_of):
            if model.evidence < best.evidence + _RIVAL * roughness:
                close.setdefault(model.factors, []).append(model)
        graph = _sorted(best.graph, self.p)
        # The draws compare starts by their scores, which here are at different prices.
        alike = {
            cost_of(model): model.graph._replace(
                score=graph.score + (model.cost - best.cost) / roughness
            )
            for model in close.pop(best.factors, [])
        }
        searched = Searched([graph], others=[*alike.values()])
        others = tuple(
            (first.graph, (first.evidence - best.evidence) / roughness)
            for first, *_ in close.values()
        )
        answer = representative(self.task_for(graph), graph, best.penalty, searched)
        return answer._replace(others=others if self.task.factors == "auto" else ())


def _sorted(graph: Candidate, p: int) -> Candidate:
    """Put the strongest factors first, and sign each so that its loadings sum above 0."""
    strength = np.square(graph.parameters[0][p:]).sum(axis=1).round(3)
    graph = graph.select(np.concatenate([np.arange(p), p + np.argsort(-strength, kind="stable")]))
    weights, errors = graph.parameters
    signs = np.where(weights[p:].sum(axis=1) < 0, -1.0, 1.0)
    weights[p:] *= signs[:, None]
    errors[p:, p:] *= np.outer(signs, signs)
    return graph
