from contextlib import suppress
from itertools import combinations, product

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered import search as module
from pyhybridadmg.discovery.tempered.chain import Chain, Problem
from pyhybridadmg.discovery.tempered.search import search
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.ricf import ricf


def one_factor(p, n=400):
    rng = np.random.default_rng(0)
    data = ha.load(rng.normal(size=(n, 1)) + rng.normal(size=(n, p)))
    return Problem(data.correlation, Score.uniform(n, 2 * np.log(n)))


@pytest.mark.parametrize(("p", "calls"), [(140, 1), (140, 3), (140, 12), (40, 5), (40, 40)])
def test_a_search_that_is_stopped_makes_one_more_sweep_at_most(monkeypatch, p, calls):
    problem, control, sweeps = one_factor(p), Control(n_jobs=1), []
    hop = Chain.hop

    def counted(chain, schedules, hops):
        sweeps.append(hops * schedules.shape[1])
        if len(sweeps) == calls:
            control.cut_short = "time limit"
            monkeypatch.setattr(module, "split", None)
        hop(chain, schedules, hops)

    monkeypatch.setattr(Chain, "hop", counted)
    with control:
        found = search(problem, 0, 1.0, control)
    assert sum(sweeps[calls:]) <= 1
    assert found.agreed is None
    best = found.points[0]
    assert best.adjacent.sum() >= p
    assert problem.score.of(ricf(problem.correlation, *best.edges).misfit, *best.edges) <= (
        best.score + 1e-3
    )


def test_the_true_graphs_excess_of_deviance_is_standard_normal():
    excesses = []
    for seed in range(60):
        truth = ha.simulate(8, 3000, max_in_degree=2, seed=seed)
        data, edges = (
            ha.load(truth.data, plain=True),
            (truth.graph.directed, truth.graph.bidirected),
        )
        problem = Problem(data.correlation, Score.uniform(data.n, 8.0))
        score = problem.score.of(ricf(data.correlation, *edges).misfit, *edges)
        excesses.append(problem.excess_deviance(Candidate.of(*edges, score=score)))
    assert np.mean(excesses) == pytest.approx(0, abs=0.4)
    assert np.std(excesses) == pytest.approx(1, abs=0.3)


def test_on_four_variables_no_graph_beats_the_search():
    rng, names = np.random.default_rng(3), list("abcd")
    data = ha.load(rng.normal(size=(1000, 4)) @ (np.eye(4) + rng.normal(size=(4, 4))))
    problem = Problem(data.correlation, Score.uniform(data.n, np.log(data.n)))
    scores = []
    options = [[None, (a, "->", b), (b, "->", a), (a, "<->", b)] for a, b in combinations(names, 2)]
    for links in product(*options):
        with suppress(ha.GraphError):  # A cycle.
            graph = ha.ADMG(names, [link for link in links if link])
            edges = graph.directed, graph.bidirected
            misfit = ricf(data.correlation, *edges, max_iter=300).misfit
            scores.append(problem.score.of(misfit, *edges))
    with Control(n_jobs=1) as control:
        found = search(problem, 0, 1.0, control)
    assert len(scores) == 3608
    assert found.points[0].score == pytest.approx(min(scores), abs=0.02)
