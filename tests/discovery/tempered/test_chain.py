import itertools

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.changes import is_legal, merge
from pyhybridadmg.discovery.tempered.parts import Map
from pyhybridadmg.discovery.tempered.plans import Planner, polish
from pyhybridadmg.sem.ricf import ricf
from pyhybridadmg.sem.update import bidirected_of, directed_of


def problem_of(p, n, seed, knowledge=None, **shape):
    data = ha.load(ha.simulate(p, n, seed=seed, **shape).data)
    constraints = knowledge and knowledge.constraints(data.names)
    return Problem(data.correlation, n, np.log(n), constraints)


def naive_score(problem, point):
    """The score from its definition; it also checks that the parameters lie on a bow-free graph."""
    graph = ha.ADMG.from_matrices(
        list(map(str, range(problem.p))), directed_of(point.uses), bidirected_of(point.uses)
    )
    weights, errors = directed_of(point.values), bidirected_of(point.values)
    assert not graph.bows
    assert not weights[~graph.directed].any()
    assert not errors[~graph.bidirected & ~np.eye(problem.p, dtype=bool)].any()
    total = np.linalg.inv(np.eye(problem.p) - weights)
    implied = total.T @ errors @ total
    misfit = np.linalg.slogdet(implied)[1] + np.trace(np.linalg.solve(implied, problem.correlation))
    return problem.n * misfit + problem.penalty * len(graph.edges)


@pytest.mark.kernel
@pytest.mark.parametrize(("p", "sweeps"), [(1, 3), (5, 8), (9, 5), (35, 1)])
def test_a_chain_reports_the_score_of_its_own_parameters(p, sweeps):
    problem, rng = problem_of(p, 500, seed=p, max_in_degree=3), np.random.default_rng(p)
    warm = problem.run(problem.start(), Planner(problem, 2).anneal(sweeps, 50)[:sweeps], rng)
    cold = problem.run(warm, polish(problem, 1, refit=2, tucks=0.2), rng)
    assert warm.score == pytest.approx(naive_score(problem, warm), abs=1e-3)
    assert cold.score == pytest.approx(naive_score(problem, cold), abs=1e-3)
    assert cold.score <= warm.score + 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_no_greedy_sweep_raises_the_score(seed):
    problem, rng = problem_of(14, 10_000, seed), np.random.default_rng(seed)
    scores, point = [], problem.start()
    for _ in range(12):
        point = problem.run(point, polish(problem, 1, refit=0, tucks=1.0), rng)
        scores.append(point.score)
    assert np.diff(scores).max() < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_a_settled_graph_gains_nothing_from_an_edge_at_a_node_without_spouses(seed):
    problem, rng = problem_of(8, 300, seed), np.random.default_rng(seed)
    point = problem.run(problem.start(), polish(problem, 50), rng)
    directed, bidirected = directed_of(point.uses), bidirected_of(point.uses)
    for a, b in itertools.permutations(range(8), 2):
        uses = point.uses.copy()
        uses[b, a] ^= True
        if not bidirected[b].any() and is_legal(problem, uses):
            misfit = ricf(problem.correlation, directed_of(uses), bidirected).misfit
            edges = directed.sum() + bidirected.sum() // 2 + (-1 if directed[a, b] else 1)
            assert problem.n * misfit + problem.penalty * edges > point.score - 0.05


@pytest.mark.parametrize("tiers", [None, [["X1", "X2", "X3"], ["X4", "X5", "X6"]]])
def test_a_change_to_a_part_is_the_same_change_to_the_whole(tiers):
    knowledge = tiers and ha.Knowledge(tiers=tiers)
    problem, rng = problem_of(70, 400, 3, knowledge, max_in_degree=2), np.random.default_rng(0)
    problem.penalty = 14.0
    base = problem.run(problem.start(), polish(problem, 4), rng)
    terrain, plan = Map(problem, base), Planner(problem, 2).reheat(15, 30, 3.0, 3.5)
    rivals = []
    for centre in range(0, 70, 3):
        part = terrain.part([centre], 10, rng)
        assert part.problem.p < 60
        point = part.problem.run(part.start, np.vstack([plan, polish(problem, 3)]), rng, part.nodes)
        rivals.append(terrain.rival(part, point))
        assert is_legal(problem, rivals[-1].uses(base))
    better = [rival for rival in rivals if rival.excess < -1]
    assert len(better) > 1
    for rival in better:
        whole = merge(problem, base, [rival])
        assert naive_score(problem, whole) == pytest.approx(base.score + rival.excess, abs=1e-4)
    together = merge(problem, base, better)
    assert together.score == pytest.approx(naive_score(problem, together), abs=1e-3)
    assert together.score <= base.score + min(rival.excess for rival in better) + 1e-6
