import itertools

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.candidate import is_legal
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.chain import Chain, Problem
from pyhybridadmg.discovery.tempered.changes import merge, split
from pyhybridadmg.discovery.tempered.parts import Neighbourhoods
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.sem.ricf import ricf
from pyhybridadmg.sem.update import bidirected_of, directed_of


def problem_of(p, n, seed, knowledge=None, **shape):
    data = ha.load(ha.simulate(p, n, seed=seed, **shape).data)
    constraints = knowledge and knowledge.constraints(data.names)
    return Problem(data.correlation, Score.uniform(n, np.log(n)), constraints)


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
    return problem.score.n * misfit + problem.score.directed * len(graph.edges)


@pytest.mark.kernel
@pytest.mark.parametrize(("p", "sweeps"), [(1, 3), (5, 8), (9, 5), (35, 1)])
def test_a_chain_reports_the_score_of_its_own_parameters(p, sweeps):
    problem, rng = problem_of(p, 500, seed=p, max_in_degree=3), np.random.default_rng(p)
    warm = problem.run(problem.start(), Scheduler.of(problem, 2).anneal(sweeps, 50)[:sweeps], rng)
    cold = problem.run(warm, Scheduler.of(problem).polish(1, refit=2, tucks=0.2), rng)
    assert warm.score == pytest.approx(naive_score(problem, warm), abs=1e-3)
    assert cold.score == pytest.approx(naive_score(problem, cold), abs=1e-3)
    assert cold.score <= warm.score + 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_no_greedy_sweep_raises_the_score(seed):
    problem, rng = problem_of(14, 10_000, seed), np.random.default_rng(seed)
    scores, point = [], problem.start()
    for _ in range(12):
        point = problem.run(point, Scheduler.of(problem).polish(1, refit=0, tucks=1.0), rng)
        scores.append(point.score)
    assert np.diff(scores).max() < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_a_settled_graph_gains_nothing_from_an_edge_at_a_node_without_spouses(seed):
    problem, rng = problem_of(8, 300, seed), np.random.default_rng(seed)
    point = problem.run(problem.start(), Scheduler.of(problem).polish(50), rng)
    directed, bidirected = directed_of(point.uses), bidirected_of(point.uses)
    for a, b in itertools.permutations(range(8), 2):
        uses = point.uses.copy()
        uses[b, a] ^= True
        if not bidirected[b].any() and is_legal(problem.constraints, directed_of(uses), bidirected):
            misfit = ricf(problem.correlation, directed_of(uses), bidirected).misfit
            edges = directed.sum() + bidirected.sum() // 2 + (-1 if directed[a, b] else 1)
            assert problem.score.n * misfit + problem.score.directed * edges > point.score - 0.05


@pytest.mark.parametrize("tiers", [None, [[f"X{i + j}" for j in range(8)] for i in (1, 9, 17)]])
def test_a_change_to_a_part_is_the_same_change_to_the_whole(tiers):
    knowledge = tiers and ha.Knowledge(tiers=tiers)
    problem, rng = problem_of(70, 400, 3, knowledge, max_in_degree=2), np.random.default_rng(0)
    problem.score = Score.uniform(400, 14.0)
    base = problem.run(problem.start(), Scheduler.of(problem).polish(4), rng)
    whole, schedule = Neighbourhoods(problem, base), Scheduler.of(problem, 2).anneal(15, 10)
    changes = []
    for centre in range(0, 70, 3):
        part = whole.part([centre], 10, rng)
        assert part.problem.p < 60
        point = part.problem.run(
            part.start, np.vstack([schedule, Scheduler.of(problem).polish(3)]), rng, part.nodes
        )
        changes.append(whole.change(part, point))
        assert is_legal(problem.constraints, *base._replace(uses=changes[-1].uses(base)).edges)
    better = [change for change in changes if change.excess < -1]
    assert len(better) > 1
    for change in better:
        whole = merge(problem, base, [change])
        assert naive_score(problem, whole) == pytest.approx(base.score + change.excess, abs=1e-4)
    together = merge(problem, base, better)
    assert together.score == pytest.approx(naive_score(problem, together), abs=1e-3)
    assert together.score <= base.score + min(change.excess for change in better) + 1e-6


@pytest.mark.kernel
def test_a_chain_remembers_distinct_graphs_at_their_own_scores():
    problem, rng = problem_of(6, 100, 1), np.random.default_rng(0)
    scheduler = Scheduler.of(problem, 2)
    chain = Chain(problem, problem.start(), rng, memory=3)
    chain.hop(scheduler.hops(1), 40)
    assert len(chain.scores) == 3
    assert np.diff(chain.scores).min() > 0.01
    assert chain.scores[0] <= chain.current.score + 0.02
    for point in [chain.current, *chain.best()]:
        assert point.score == pytest.approx(naive_score(problem, point), abs=1e-3)


def test_adopted_parts_keep_the_map_true_to_its_graph():
    problem, rng = problem_of(70, 400, 5, max_in_degree=2), np.random.default_rng(0)
    problem.score = Score.uniform(400, 14.0)
    scheduler = Scheduler.of(problem, 2)
    whole = Neighbourhoods(problem, problem.run(problem.start(), scheduler.polish(4), rng))
    before, schedule = whole.base.score, np.vstack([scheduler.anneal(10), scheduler.polish(2)])
    for centre in range(70):
        part = whole.part([centre], 12, rng)
        whole.adopt(whole.change(part, part.problem.run(part.start, schedule, rng, part.nodes)))
    assert whole.base.score < before - 50
    assert whole.base.score == pytest.approx(naive_score(problem, whole.base), abs=1e-4)
    assert (
        2 * whole.triangles == np.diag(np.linalg.matrix_power(1 * whole.base.adjacent, 3))
    ).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_regions_of_a_difference_add_up_and_pool_to_the_best_of_both(seed):
    problem, rng = problem_of(80, 400, seed, max_in_degree=1), np.random.default_rng(seed)
    problem.score = Score.uniform(400, 16.0)
    scheduler = Scheduler.of(problem, 1)
    schedule = np.vstack([scheduler.anneal(3), scheduler.polish(2)])
    first, second = (problem.run(problem.start(), schedule, rng) for _ in range(2))
    regions = split(problem, second, first)
    assert len(regions) > 2
    assert sum(r.excess for r in regions) == pytest.approx(second.score - first.score, abs=0.05)
    cells = np.sort(np.concatenate([region.cells for region in regions]))
    assert cells.tolist() == np.flatnonzero(first.uses != second.uses).tolist()
    pooled = merge(problem, first, regions)
    assert pooled.score == pytest.approx(naive_score(problem, pooled), abs=1e-4)
    assert pooled.score <= first.score + min(0, *(r.excess for r in regions)) + 0.03
