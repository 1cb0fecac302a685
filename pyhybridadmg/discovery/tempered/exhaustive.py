"""Every graph on a few nodes.

A graph can fit well without resembling any other that does, so that no chain comes near it. Up to
four nodes there are at most 3,608 graphs, and all can be fitted.
"""

from collections.abc import Iterator
from itertools import product
from typing import Final

import numpy as np

from pyhybridadmg.discovery.candidate import Candidate, is_legal
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.sem.maximum import maximise
from pyhybridadmg.sem.ricf import closed_form

_REFITTED: Final = 5


def graphs_below(problem: Problem, bar: float) -> Iterator[Candidate]:
    """Yield the best few graphs, fitted closely, of those whose edges leave room to beat `bar`."""
    p, score, correlation = problem.p, problem.score, problem.correlation
    saturated = np.linalg.slogdet(correlation)[1] + p
    fit, rng = Scheduler.of(problem).polish(1, refit=40), np.random.default_rng(0)
    a, b = np.triu_indices(p, 1)
    fitted: dict[float, Candidate] = {}
    for states in np.array([*product(range(4), repeat=len(a))]):
        directed, bidirected = edges = np.zeros((2, p, p), bool)
        directed[a, b], directed[b, a] = states == 1, states == 2
        bidirected[a, b] = bidirected[b, a] = states == 3
        if score.of(saturated, *edges) < bar and is_legal(problem.constraints, *edges):
            start = Candidate.of(directed, bidirected, closed_form(correlation, directed))
            graph = problem.run(start, fit, rng, problem.nodes[:0])
            fitted.setdefault(round(graph.score, 2), graph)
    for rounded in sorted(fitted)[:_REFITTED]:
        graph = fitted[rounded]
        estimate = maximise(correlation, *graph.edges)
        yield Candidate.of(*graph.edges, estimate[:2], score.of(estimate.misfit, *graph.edges))
        yield graph
