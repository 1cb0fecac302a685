import itertools
import json
import math
import pickle
import signal
from functools import cache

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.chain import Chain, Problem
from pyhybridadmg.discovery.tempered.improvement import Job, anneal_in_stages
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.runtime.control import Control


@cache
def classes(nodes):
    """Every bow-free graph on these nodes, under its class's representative."""
    found = {}
    pairs = list(itertools.combinations(nodes, 2))
    for kinds in itertools.product(range(4), repeat=len(pairs)):
        links = [
            [(a, "->", b), (b, "->", a), (a, "<->", b)][kind - 1]
            for (a, b), kind in zip(pairs, kinds, strict=True)
            if kind
        ]
        try:
            graph = ha.ADMG(nodes, links)
        except ha.GraphError:
            continue
        same_skeleton = found.setdefault(graph.adjacent.tobytes(), [])
        members = next((c for c in same_skeleton if ha.equivalent(c[0], graph)), None)
        if members is None:
            same_skeleton.append(members := [])
        members.append(graph)
    return [members for same_skeleton in found.values() for members in same_skeleton]


def brute_force(frame):
    """Every bow-free graph, with its BIC."""
    data = ha.load(frame)
    for members in classes(data.names):
        bic = ha.fit(min(members, key=lambda graph: graph.bidirected.sum()), data).bic
        yield from ((graph, bic) for graph in members)


def assert_agrees_with_brute_force(frame):
    result, scored = ha.learn(frame, penalty="bic", factors=0), list(brute_force(frame))
    assert result.bic == pytest.approx(min(bic for _, bic in scored), abs=0.02)
    for graph, excess in result.near:
        assert excess == pytest.approx(dict(scored)[graph] - result.bic, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("p", "n"), [(3, 100), (4, 60), (4, 5000)])
def test_the_optimum_and_near_graphs_are_those_of_brute_force(p, n, seed):
    assert_agrees_with_brute_force(ha.simulate(p, n, max_in_degree=2, seed=seed).data)


def test_a_class_that_is_barely_worse_leaves_nothing_determined(shared):
    frame = pd.read_csv(shared / "data/political-democracy/data.csv")[["y1", "y4", "y6", "y7"]]
    frame = ha.load(frame, plain=True)
    assert_agrees_with_brute_force(frame)
    result = ha.learn(frame, penalty="bic", factors=0)
    assert all(len(types) == 1 for types in result.equivalence_class.types.values())
    assert result.near[0].excess == pytest.approx(0.03, abs=0.01)
    assert not result.determined


def test_reaches_the_true_graphs_bic_on_the_studys_graphs():
    gaps = []
    for seed in range(20):
        truth = ha.simulate(10, 10_000, seed=seed)
        found = ha.learn(truth.data, penalty="bic", margins=False)
        gaps.append(found.bic - ha.fit(truth.graph, truth.data, start=truth.model).bic)
    assert sum(gap <= 2 for gap in gaps) >= 18


def test_a_large_sparse_graph_is_recovered():
    truth = ha.simulate(60, 2000, max_in_degree=2, seed=1)
    result = ha.learn(truth.data)
    assert ha.compare(result, truth.graph).adjacency_f1 > 0.9
    assert len(set(result.determined) - set(truth.graph.edges)) <= 0.1 * len(result.determined)
    assert len(result.determined) > 20


def test_real_tables_score_as_low_as_is_known(shared):
    logged = np.log(pd.read_csv(shared / "data/sachs/data.csv"))
    known = [
        (logged[:853], 19_449.3),
        (logged, 231_316.1),
        (shared / "data/wine-quality-red/winequality-red.continuous.txt", 14_896.4),
        (shared / "data/political-democracy/data.csv", 3_201.5),
    ]
    for data, bic in known:
        # Each is the lowest that any run has reached. Seeds differ by about 4 on such tables.
        assert ha.learn(data, penalty="bic", margins=False, plain=True).bic < bic + 5


def test_no_confounder_is_invented_for_the_examination_marks(shared):
    for seed in range(5):
        assert not ha.learn(shared / "data/marks/data.csv", seed=seed).graph.bidirected_edges


@pytest.mark.parametrize(("p", "n"), [(9, 80), (12, 3000), (40, 300)])
def test_threads_order_and_units_change_nothing(p, n):
    frame = ha.simulate(p, n, max_in_degree=3, seed=n).data
    rng = np.random.default_rng(0)
    changed = (frame * 10 ** rng.uniform(-3, 3, p) + 5).iloc[:, rng.permutation(p)]
    first, second = ha.learn(frame, n_jobs=1), ha.learn(changed, n_jobs=3)
    assert first.graph == second.graph
    assert first.fit.deviance == pytest.approx(second.fit.deviance, abs=1e-4)
    assert len(first.determined) == len(second.determined)


def test_the_default_penalty_finds_little_in_noise():
    rng = np.random.default_rng(0)
    results = [ha.learn(rng.standard_normal((200, 50))) for _ in range(8)]
    assert np.mean([len(result.graph.edges) for result in results]) <= 2
    assert "learned prior" in str(results[0])


def test_bic_is_plain_whatever_the_penalty():
    frame = ha.simulate(8, 150, seed=2).data
    results = [ha.learn(frame, penalty=penalty) for penalty in (0.3, "bic", "ebic", 6)]
    sizes = [len(result.graph.edges) for result in results]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] > sizes[-1]
    for result in results:
        assert result.bic == pytest.approx(ha.fit(result.graph, frame).bic, abs=1e-4)
    assert results[2].penalty.per_edge == pytest.approx(math.log(150) + 2 * math.log(8))


def test_hybrid_keeps_plain_bic_where_the_default_does_not():
    frame = ha.simulate(12, 40, max_in_degree=1).data
    assert ha.learn(frame).penalty.per_edge > math.log(40)
    assert ha.learn(frame, method="hybrid").penalty.per_edge == math.log(40)


def test_a_time_limit_gives_the_best_graph_so_far():
    result = ha.learn(ha.simulate(25, 5000).data, time_limit=0.2, effort=1000)
    assert result.cut_short == "time limit"
    assert "CUT SHORT" in str(result)
    assert result.graph.edges
    assert not result.determined


def test_ctrl_c_gives_the_best_graph_so_far(monkeypatch):
    run, calls = Chain.hop, itertools.count()

    def interrupting(*arguments, **options):
        if next(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return run(*arguments, **options)

    monkeypatch.setattr(Chain, "hop", interrupting)
    result = ha.learn(ha.simulate(12, 1000).data, effort=1000, n_jobs=1)
    assert result.cut_short == "interrupted"
    assert result.graph.edges
    assert next(calls) < 20
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("p", [1, 2])
def test_the_smallest_tables(p):
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((50, p)).cumsum(axis=1))
    result = ha.learn(frame)
    assert len(result.graph.directed_edges) == p - 1
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"penalty": "aic"},
        {"penalty": 0},
        {"seed": -1},
        {"effort": 0},
        {"time_limit": -1},
        {"n_jobs": 0},
        {"alpha": 0.05},
        {"method": "hybrid", "restarts": 3},
    ],
)
def test_bad_settings_are_named(options):
    with pytest.raises(ha.SettingError, match=list(options)[-1]):
        ha.learn(ha.simulate(4, 50).data, **options)


def test_near_graphs_are_distinct_and_a_required_edge_has_no_rival():
    frame = ha.simulate(6, 120, seed=0).data
    result = ha.learn(frame, knowledge=ha.Knowledge(required="X2 -> X1"))
    graphs = [result.graph, *(graph for graph, _ in result.near)]
    assert len(set(graphs)) == len(graphs) > 1
    assert result.margins["X2", "X1"].type == math.inf


def test_settings_of_numpy_types_are_recorded_as_plain_ones():
    result = ha.learn(ha.simulate(3, 50).data, penalty=np.float32(1.5), time_limit=np.int64(99))
    assert json.loads(json.dumps(result.settings))["penalty"] == 1.5


def test_no_arrow_is_sure_with_one_seed_and_doubtful_with_another(shared):
    data = ha.load(shared / "data/isoprenoid/data.csv")
    first, second = (ha.learn(data, seed=seed).probabilities("->").to_numpy() for seed in (0, 1))
    assert np.abs(first - second).max() > 0
    assert not ((np.maximum(first, second) > 0.9) & (np.minimum(first, second) < 0.7)).any()


@pytest.mark.parametrize("role", ["unrelated", "cause", "mediator", "effect"])
@pytest.mark.parametrize("present", [20, 150])
def test_a_nearly_empty_column_leaves_the_graph_among_the_others(role, present, tmp_path):
    edges = {
        "unrelated": "r",
        "cause": "a <- r -> d",
        "mediator": "a -> r -> d",
        "effect": "d -> r",
    }
    truth = ha.ADMG.parse(f"a -> c; b -> c; c -> d; d -> e; {edges[role]}")
    frame = ha.random_model(truth, seed=3).sample(2000)
    frame.loc[present:, "r"] = np.nan
    without, result = ha.learn(frame, exclude="r"), ha.learn(frame)
    assert {edge for edge in result.graph.edges if "r" not in edge} == set(without.graph.edges)
    others = list(without.graph.nodes)
    for claim in "->", "causes":
        among = result.probabilities(claim).loc[others, others]
        assert np.abs(among - without.probabilities(claim)).max().max() < 0.02
    assert result.effect("d", "e").high == pytest.approx(without.effect("d", "e").high, abs=1e-5)
    assert "few values in 'r'" in str(result)
    result.save(tmp_path / "result.json")
    assert str(ha.load_result(tmp_path / "result.json")) == str(result)


def test_a_sparse_column_with_many_values_can_explain_an_edge_away():
    a, r, b = np.random.default_rng(0).standard_normal((3, 20_000)).cumsum(axis=0)
    frame = pd.DataFrame({"a": a, "r": np.where(np.arange(20_000) < 2000, r, np.nan), "b": b})
    result = ha.learn(frame)
    assert result.probability("a", "b") < 0.3
    assert min(result.probability("a", "r"), result.probability("r", "b")) > 0.9


def test_a_result_says_what_the_knowledge_cost_and_decided():
    x, m, y = np.random.default_rng(0).standard_normal((3, 1000)).cumsum(axis=0)
    frame = pd.DataFrame({"x": x, "m": m, "y": y})
    free = ha.learn(frame, penalty="bic")
    assert free.knowledge_effect is None
    tiers = ha.learn(frame, penalty="bic", knowledge=ha.Knowledge(tiers=["x", "m", "y"]))
    assert tiers.knowledge_effect.cost == pytest.approx(0, abs=1e-3)
    assert ("m", "->", "y") in tiers.knowledge_effect.decided
    wrong = ha.learn(frame, penalty="bic", knowledge=ha.Knowledge(forbidden="x -- m"))
    assert wrong.knowledge_effect.cost == pytest.approx(wrong.bic - free.bic, abs=1e-3)
    assert [{a, b} for a, _, b in wrong.knowledge_effect.removed] == [{"x", "m"}]
    assert "The data speak against it" in str(wrong)


@pytest.mark.parametrize("method", ["hybrid", "greedy"])
def test_a_published_methods_graph_is_fitted_as_well_as_fit_does(method):
    frame = ha.simulate(10, 10_000, seed=2006).data
    result = ha.learn(frame, method=method)
    assert result.bic < ha.fit(result.graph, frame).bic + 1


def test_tiers_that_leave_variables_out_bind_a_large_graph_and_its_draws():
    frame = ha.simulate(50, 2000, max_in_degree=2, seed=0).data
    knowledge = ha.Knowledge(tiers=[list(frame)[i : i + 6] for i in (0, 6, 12)])
    result = ha.learn(frame, knowledge=knowledge, effort=0.2)
    constraints = knowledge.constraints(tuple(frame))
    assert not result.probabilities("causes").to_numpy()[constraints.later].any()
    for graph in [result.graph, *(graph for graph, _ in result.near)]:
        assert constraints.admit(graph.directed, graph.bidirected)
    assert all(excess > -0.1 for _, excess in result.near)


@pytest.mark.parametrize("penalty", [2e4, 1e9])
def test_a_huge_penalty_leaves_no_edge(penalty):
    assert not ha.learn(ha.simulate(8, 100).data, penalty=penalty, effort=0.2).graph.edges


def test_no_scale_or_factor_is_looked_for_once_the_time_is_up():
    rng = np.random.default_rng(0)
    rows = np.exp(0.6 * rng.standard_normal((600, 130)) + 0.6 * rng.standard_normal((600, 1)))
    late, full = (ha.learn(rows, margins=False, time_limit=limit) for limit in (1e-6, None))
    assert (late.cut_short, late.graph.hidden) == ("time limit", ())
    assert set(late.fit.data.scales.values()) == {"raw"}
    assert full.graph.hidden
    assert "log" in full.fit.data.scales.values()


def test_a_very_large_search_cut_short_keeps_only_its_strong_edges():
    truth = ha.simulate(140, 1000, max_in_degree=2, seed=0)
    data = ha.load(truth.data)
    problem = Problem(data.correlation, Score.uniform(data.n, 15.0))
    scheduler, control = Scheduler.of(problem), Control(n_jobs=1)
    control.cut_short = "time limit"
    job, rng = Job(problem, scheduler, control, lambda _: None), np.random.default_rng(0)
    point = anneal_in_stages(job, problem.start(), scheduler.anneal(20), rng)
    rescored = problem.run(point, scheduler.polish(1)[:0], rng)
    assert point.score == pytest.approx(rescored.score)
    assert 0 < point.uses.sum() < problem.run(point, scheduler.polish(1), rng).uses.sum()


def test_a_needless_required_edge_costs_no_more_than_bic_charges():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((500, 8)), columns=[*"abcdefgh"])
    known, free = ha.learn(frame, knowledge=ha.Knowledge(required="h <-> a")), ha.learn(frame)
    assert known.knowledge_effect.cost == pytest.approx(known.bic - free.bic, abs=1e-3)
    assert known.knowledge_effect.decided == known.graph.edges
    assert "speak against" not in str(known)
