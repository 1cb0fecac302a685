"""From a task to the one graph that is reported."""

from collections.abc import Callable
from typing import Final

import numpy as np

from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.penalty import LEARNED, Penalty, resolve
from pyhybridadmg.discovery.prior import Prior
from pyhybridadmg.discovery.task import Best, Task
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.resume import resume
from pyhybridadmg.discovery.tempered.search import Searched, search
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.sem.districts import districts
from pyhybridadmg.sem.equivalence import representative_of
from pyhybridadmg.sem.maximum import climb, maximise
from pyhybridadmg.sem.ricf import closed_form

type Method = Callable[[Task], Best]

_PRIOR_ROUNDS: Final = (1.0, 0.4, 0.4)
"""Each round's share of the effort. After the first, the prices change little."""
_PATIENCE: Final = 3.0
"""The share of the one round at fixed prices, where no later round would make up."""


def tempered(task: Task) -> Best:
    """Run the default search; then learn the prior from its graph, and search on under that."""
    data, control = task.data, task.control
    penalty = resolve(task.penalty, data.n, data.p)
    problem = problem_of(task, penalty)
    # The prior will change the prices, and with them which of the near ties is the best.
    searched = search(problem, task.seed, task.effort, control, not task.learns_prior)
    best, work = searched.points[0], searched.sweeps / task.effort
    if task.learns_prior and not control.stopped:
        best, penalty = _under_prior(task, best, penalty, work)
    elif data.p > TUNING.exact_up_to and not control.stopped:
        best = resume(problem, best, work, task.seed, _PATIENCE * task.effort, control)
    return representative(task, best, penalty, searched)


def problem_of(task: Task, penalty: Penalty) -> Problem:
    """Return the search for a bow-free graph under a penalty."""
    return Problem(task.data.correlation, task.score(penalty), task.constraints)


def rescored(candidate: Candidate, task: Task, old: Penalty, new: Penalty) -> Candidate:
    """Return a graph with its score under other prices."""
    change = task.score(new).prices(*candidate.edges) - task.score(old).prices(*candidate.edges)
    return candidate._replace(score=candidate.score + change)


def penalty_of(task: Task, graph: Candidate) -> Penalty:
    """Return the prices that the learned prior gives, once it has seen a graph."""
    _, directed, bidirected, _, loading, _ = Prior.of(task).score(task.data.n, *graph.edges)
    return Penalty(LEARNED, directed, bidirected - directed, loading - directed)


def _under_prior(
    task: Task, best: Candidate, penalty: Penalty, work: float
) -> tuple[Candidate, Penalty]:
    """Alternate between the prices that a graph implies and the best graph at those prices."""
    for share in _PRIOR_ROUNDS:
        learned = penalty_of(task, best)
        before, penalty = rescored(best, task, penalty, learned), learned
        problem = problem_of(task, penalty)
        best = resume(problem, before, work, task.seed, share * task.effort, task.control)
        if task.control.stopped or best.score > before.score - SAME_SCORE:
            break
    return best, penalty


def representative(task: Task, best: Candidate, penalty: Penalty, searched: Searched) -> Best:
    """Fit the representative of a graph's class."""
    data, control, score = task.data, task.control, task.score(penalty)
    graph, start = best.graph(data.names, task.hidden_names), best.parameters
    known = task.with_factors(0).constraints
    if (chosen := representative_of(graph, known, stop=lambda: control.stopped)) != graph:
        graph = chosen
        total = np.linalg.inv(np.eye(len(graph.nodes)) - start[0])
        start = closed_form(total.T @ start[1] @ total, graph.directed)
    sweeps = min(max(30, (10**5 if control.cut_short else 10**7) // data.p**2), 5_000)
    if task.hidden:
        sweeps = min(max(10, 10**5 // data.p**2), 200) if control.cut_short else 200
    elif control.cut_short:  # A sweep of RICF costs up to p² for each node of a district.
        largest = int(np.bincount(districts(graph.bidirected)).max())
        sweeps = min(sweeps, 2 + 10**9 // (largest * data.p**2))
    edges = graph.directed, graph.bidirected
    estimate = climb(data.correlation, *edges, start=start, max_iter=sweeps)
    lost = not score.of(estimate.misfit, *edges) < best.score + 1
    if lost or not (estimate.converged or control.cut_short or task.hidden):
        afresh = maximise(data.correlation, *edges, max_iter=sweeps)
        estimate = estimate if estimate.misfit < afresh.misfit else afresh
    candidate = Candidate.of(*edges, estimate[:2], score.of(estimate.misfit, *edges))
    return Best(task, graph, estimate, candidate, penalty, searched)
