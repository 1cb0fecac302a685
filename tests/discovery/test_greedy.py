import itertools

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.greedy import GreedyOptions, search
from pyhybridadmg.discovery.greedy.climb import Climber
from pyhybridadmg.discovery.greedy.moves import legal_changes
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.neighbours import changed
from pyhybridadmg.sem.ricf import ricf

KNOWLEDGE = ha.Knowledge(
    tiers=[["X1"], ["X2", "X3"]], forbidden="X4 -> X5; X2 <-> X6", required="X5 -> X6; X1 <-> X4"
)


def naive_neighbours(directed, bidirected, constraints, cap=np.inf):
    pairs = itertools.permutations(range(len(directed)), 2)
    for (a, b), kind in itertools.product(pairs, range(3)):
        edges = changed(directed, bidirected, (a, b, kind))
        if (
            (kind == 1 or a < b)
            and not np.array_equal(edges, (directed, bidirected))
            and len(topological_order(edges[0])) == len(directed)
            and constraints.admit(*edges)
            and (edges[0] | edges[1]).sum(axis=0).max() <= cap
        ):
            yield (a, b, kind), edges


def score(data, directed, bidirected):
    misfit = ricf(data.correlation, directed, bidirected).misfit
    return data.n * misfit + np.log(data.n) * (directed.sum() + bidirected.sum() / 2)


def climb(data, constraints=None, seed=0, n_jobs=1, **options):
    with Control(n_jobs=n_jobs) as control:
        return search(data, constraints, seed, control, np.log(data.n), GreedyOptions(**options))


@pytest.mark.parametrize("seed", range(10))
def test_the_moves_are_those_of_brute_force(seed):
    graph = ha.random_admg(6, max_in_degree=3, seed=seed)
    edges = graph.directed, graph.bidirected
    tiers = ha.Knowledge(tiers=[[name] for name in graph.topological_order()[::2]])
    for constraints in Constraints.none(6), tiers.constraints(graph.nodes):
        expected = [move for move, _ in naive_neighbours(*edges, constraints, 3)]
        assert sorted(map(tuple, legal_changes(*edges, constraints, 3))) == sorted(expected)


@pytest.mark.parametrize("seed", range(4))
def test_without_a_shortlist_each_step_is_the_steepest(seed):
    data = ha.load(ha.simulate(6, 300, seed=seed).data)
    free, options = Constraints.none(6), GreedyOptions(shortlist=None, max_sweeps=500)
    climber = Climber(
        data, np.zeros((2, 6, 6), bool), free, Score.uniform(300, np.log(300)), options, Control()
    )
    moved = True
    while moved:
        edges = climber.directed, climber.bidirected
        best = min(score(data, *other) for _, other in naive_neighbours(*edges, free))
        best = min(best, score(data, *edges))
        moved = climber.step()
        assert climber.score == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_climb_ends_at_a_local_optimum(seed):
    data = ha.load(ha.simulate(8, 500, max_in_degree=2, seed=seed).data)
    graph = climb(data, restarts=1, shortlist=1, max_sweeps=500).graph
    edges = graph.directed, graph.bidirected
    others = [score(data, *other) for _, other in naive_neighbours(*edges, Constraints.none(8))]
    assert min(others) > score(data, *edges) - 0.05


def test_restarts_find_the_verma_graph():
    truth = ha.ADMG.parse("a -> b -> c -> d; b <-> d")
    a, u, *errors = np.random.default_rng(0).standard_normal((5, 5000))
    b = a + u + errors[0]
    c = b + errors[1]
    rows = pd.DataFrame({"a": a, "b": b, "c": c, "d": c + u + errors[2]})
    assert ha.equivalent(ha.learn(rows, method="greedy", restarts=30).graph, truth)


@pytest.mark.parametrize("seed", range(5))
def test_knowledge_and_the_cap_hold(seed):
    data = ha.load(ha.simulate(6, 1000, max_in_degree=4, seed=seed).data)
    graph = climb(data, KNOWLEDGE.constraints(data.names), max_in_degree=2).graph
    assert KNOWLEDGE.allows(graph)
    assert (graph.directed | graph.bidirected).sum(axis=0).max() == 2
    assert not graph.bows


@pytest.mark.kernel
def test_a_small_climb_reaches_the_score_of_the_truth():
    truth = ha.ADMG.parse("a -> b <-> c <- d")
    data = ha.load(ha.random_model(truth, seed=2).sample(2000))
    graph = climb(data, restarts=2).graph
    reached, true = (score(data, g.directed, g.bidirected) for g in (graph, truth))
    assert reached < true + 1e-3


def test_threads_do_not_change_the_result():
    data = ha.load(ha.simulate(8, 1000, seed=0).data)
    assert climb(data, seed=5).graph == climb(data, seed=5, n_jobs=3).graph


def test_a_job_that_is_stopped_gives_the_best_graph_so_far():
    data = ha.load(ha.simulate(8, 1000).data)
    whole = climb(data, restarts=0).graph

    class StopsSoon(Control):
        looks = 0

        @property
        def stopped(self):
            self.looks += 1
            return self.looks > 6

    with StopsSoon(n_jobs=1) as control:
        part = search(data, None, 0, control, np.log(1000), GreedyOptions(restarts=1000))
    assert 0 < len(part.graph.edges) < len(whole.edges)
    assert part.notes == ("1 of 1 climbs reached this score.",)


@pytest.mark.parametrize("options", [{"restarts": -1}, {"max_sweeps": 0}, {"shortlist": 0.5}])
def test_bad_settings_are_refused(options):
    with pytest.raises(ha.SettingError, match=next(iter(options))):
        GreedyOptions(**options)
