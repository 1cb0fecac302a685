"""Every graph on a few nodes.

Some graphs fit well without resembling any other that does, so that a local search can miss them.
Up to four nodes there are at most 3,608, and the margins can be exact.
"""

from itertools import combinations, product
from typing import Final

import numpy as np

from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.sem.maximum import maximise
from pyhybridadmg.sem.ricf import closed_form
from pyhybridadmg.sem.update import bidirected_of, directed_of

MOST_NODES: Final = 4
_REFITTED: Final = 3


def survey(problem: Problem) -> list[Candidate]:
    """Return, for each state of each pair, the best few graphs that have it."""
    p, constraints = problem.p, problem.constraints
    a, b = np.array([*combinations(range(p), 2)], int).reshape(-1, 2).T
    allowed = [constraints.directed[a, b], constraints.directed[b, a], constraints.bidirected[a, b]]
    options = [np.flatnonzero(row) for row in np.transpose([*allowed, constraints.absent[a, b]])]
    fit_only, rng = Scheduler.of(problem).polish(1, refit=40), np.random.default_rng(0)
    starts: dict[bytes, Candidate | None] = {}
    points, states = [], []
    for state in np.array([*product(*options)], int):
        directed = np.zeros((p, p), bool)
        directed[a, b], directed[b, a] = state == 0, state == 1
        if (key := directed.tobytes()) not in starts:
            starts[key] = None
            if len(topological_order(directed | constraints.later.T)) == p:
                parameters = closed_form(problem.correlation, directed)
                starts[key] = Candidate.of(directed, np.zeros_like(directed), parameters)
        if (start := starts[key]) is not None:
            bidirected = bidirected_of(start.uses)
            bidirected[a, b] = bidirected[b, a] = state == 2
            points.append(problem.run(start, fit_only, rng, problem.nodes[:0]))
            states.append(state)

    scores = np.array([point.score for point in points]).round(2)
    chosen: set[int] = set()
    for pair, kind in product(np.transpose(states), range(4)):
        having = np.flatnonzero(pair == kind)
        chosen.update(having[np.unique(scores[having], return_index=True)[1][:_REFITTED]].tolist())
    return [_refitted(problem, points[i]) for i in sorted(chosen)]


def _refitted(problem: Problem, point: Candidate) -> Candidate:
    edges = directed_of(point.uses), bidirected_of(point.uses)
    estimate = maximise(problem.correlation, *edges)
    score = problem.score.of(estimate.misfit, *edges)
    return Candidate.of(*edges, estimate[:2], score) if score < point.score else point
