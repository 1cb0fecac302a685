import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.factors import starts
from pyhybridadmg.discovery.factors.correlations import update_correlations
from pyhybridadmg.discovery.factors.spectrum import Spectrum
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.graphs.constraints import Constraints


def items(p, factors, n, correlation=0.4, seed=0):
    """Rows of `p` items, of which each measures one factor, in turn."""
    rng = np.random.default_rng(seed)
    joint = correlation + (1 - correlation) * np.eye(factors)
    scores = rng.multivariate_normal(np.zeros(factors), joint, n)[:, np.arange(p) % factors]
    loadings = rng.uniform(0.5, 0.85, p)
    rows = scores * loadings + rng.standard_normal((n, p)) * np.sqrt(1 - loadings**2)
    return pd.DataFrame(rows, columns=[f"q{i}" for i in range(p)])


def children(graph):
    return {frozenset(b for a, b in graph.directed_edges if a == h) for h in graph.hidden}


@pytest.mark.parametrize(
    ("p", "factors", "correlation"), [(6, 1, 0), (10, 2, 0), (12, 3, 0.4), (25, 5, 0.3)]
)
def test_a_questionnaire_gives_its_factors_and_no_sure_arrow(p, factors, correlation):
    frame = items(p, factors, 2000, correlation)
    result = ha.learn(frame)
    graph = result.graph
    assert children(graph) == {frozenset(frame.columns[h::factors]) for h in range(factors)}
    assert not graph.adjacent[:p, :p].any()
    assert graph.bidirected[p:, p:].sum() == (factors * (factors - 1) if correlation else 0)
    assert result.probabilities("->").max().max() < 0.3
    assert result.probability("q0", f"q{factors}", "<->") > 0.9
    assert all(result.probability(a, b, arrow) > 0.9 for a, arrow, b in graph.edges)
    assert result.bic == pytest.approx(ha.fit(graph, frame).bic, abs=0.01)


def test_an_arrow_between_items_is_found_with_its_own_weight():
    frame = items(8, 1, 4000)
    frame["q1"] += 0.4 * frame["q0"]
    frame["y"] = 0.5 * frame["q1"] + np.random.default_rng(1).standard_normal(4000)
    result = ha.learn(frame, knowledge=ha.Knowledge(tiers=[["q0"], ["q1"]]))
    assert ("q1", "->", "y") in result.determined
    assert result.effect("q1", "y").low < 0.5 < result.effect("q1", "y").high
    assert result.effect("q2", "y").probability < 0.2
    assert result.probability("q0", "q1") > 0.9


def test_graphs_without_a_factor_are_given_none():
    for seed in range(10):
        assert not ha.learn(ha.simulate(12, 2000, max_in_degree=2, seed=seed).data).graph.hidden


@pytest.mark.parametrize("factors", [0, 1, 3])
def test_the_number_of_factors_can_be_set(factors):
    graph = ha.learn(items(9, 2, 500), factors=factors, margins=False).graph
    assert len(children(graph)) == factors
    assert all(len(each) >= 3 for each in children(graph))


@pytest.mark.parametrize(
    "options",
    [{"factors": -1}, {"factors": 4}, {"factors": "many"}, {"factors": 1, "method": "hybrid"}],
)
def test_a_bad_number_of_factors_is_named(options):
    with pytest.raises(ha.SettingError, match="factors"):
        ha.learn(items(9, 2, 100), **options)


def test_the_plain_model_has_no_factors():
    assert not ha.learn(items(6, 1, 500), plain=True).graph.hidden


def test_no_factor_confounds_a_pair_that_the_knowledge_forbids_it():
    result = ha.learn(items(8, 1, 1000), knowledge=ha.Knowledge(forbidden="q0 <-> q1"))
    assert result.graph.hidden
    assert result.probability("q0", "q1", "<->") == 0


def test_a_factor_keeps_clear_of_the_columns_names_and_comes_back_from_a_file(tmp_path):
    result = ha.learn(items(8, 2, 1000).rename(columns={"q0": "H1"}))
    assert result.graph.hidden == ("H2", "H3")
    result.save(tmp_path / "result.json")
    loaded = ha.load_result(tmp_path / "result.json")
    assert (loaded.graph, str(loaded)) == (result.graph, str(result))
    assert str(loaded.effects()) == str(result.effects())
    loaded.report(tmp_path / "report.html")


def test_a_nearly_empty_item_leaves_the_factors_of_the_others():
    frame = items(9, 2, 2000)
    frame.loc[150:, "q8"] = np.nan
    result, without = ha.learn(frame), ha.learn(frame, exclude="q8")
    assert {edge for edge in result.graph.edges if "q8" not in edge} == set(without.graph.edges)
    assert result.probability("q8", "q0") > 0.5


def test_the_draws_projection_is_that_of_each_draws_graph():
    draws = ha.learn(items(8, 2, 150, seed=3), effort=0.2).draws
    hidden = [f"H{i}" for i in range(draws.hidden)]
    graphs = [
        draws.candidate(d).graph(draws.data.names, hidden).projection() for d in range(len(draws))
    ]
    expected = [(g.directed, g.bidirected, g.directed & g.bidirected) for g in graphs]
    assert hidden
    assert draws.shares == pytest.approx(np.mean(expected, axis=0))


def test_one_step_finds_the_factors_covariance_when_all_else_is_right():
    loadings = np.zeros((2, 6))
    loadings[0, :3], loadings[1, 3:] = [0.6, 0.7, 0.8], [0.5, 0.9, 0.7]
    correlation = loadings.T @ np.array([[1, 0.45], [0.45, 1]]) @ loadings
    np.fill_diagonal(correlation, 1)
    weights, errors = np.zeros((8, 8)), np.diag([*(1 - loadings.sum(axis=0) ** 2), 1, 1])
    weights[6:, :6] = loadings * [[0.7], [1.2]]
    start = Candidate.of(weights != 0, np.zeros((8, 8), bool), (weights, errors))
    problem = Problem(correlation, Score(500.0, 6.0, 6.0, 12.0, 6.0, 6), Constraints.none(8))
    problem.run(
        start, np.array([[500.0, 6, 6, 0, 0, 0, 0, 0]]), np.random.default_rng(0), problem.nodes[:0]
    )
    update_correlations(problem.workspace, problem.score)
    state = problem.workspace.state
    weights, errors = Candidate(0.0, state.uses, state.values).parameters
    assert weights[6:, :6] == pytest.approx(loadings)
    assert errors[6, 7] == pytest.approx(0.45)


def test_among_very_many_columns_factors_are_found_and_a_hub_is_none(tmp_path):
    frame, rng = items(140, 2, 1000), np.random.default_rng(5)
    frame["q0"] += 0.6 * frame["q1"] + 0.6 * frame["q2"]
    result = ha.learn(frame, effort=0.2)
    assert len(result.graph.hidden) == 2
    assert {frozenset(e[::2]) for e in result.graph.edges if e.left in frame} == {
        frozenset(["q0", "q1"]),
        frozenset(["q0", "q2"]),
    }
    assert result.probability("q3", "q5", "<->") > 0.9
    assert result.effect("q1", "q0").high == pytest.approx(0.6, abs=0.15)
    result.save(tmp_path / "result.json")
    assert str(ha.load_result(tmp_path / "result.json").effects()) == str(result.effects())

    hub = rng.standard_normal((1000, 1))
    rows = np.hstack([hub, hub + rng.standard_normal((1000, 139))])
    assert not ha.learn(rows, effort=0.2, margins=False).graph.hidden


def test_a_nearly_empty_column_may_have_a_factors_name():
    frame = items(7, 1, 2000).rename(columns={"q6": "H1"})
    frame.loc[300:, "H1"] = np.nan
    graph = ha.learn(frame).graph
    assert graph.hidden == ("H2",)
    assert children(graph) == {frozenset(frame.columns)}


def test_a_nearly_empty_item_joins_no_factor_that_the_knowledge_forbids_it():
    frame = items(8, 1, 2000)
    frame.loc[300:, ["q6", "q7"]] = np.nan
    knowledge = ha.Knowledge(forbidden="q0 <-> q6; q0 <-> q7")
    result = ha.learn(frame, knowledge=knowledge)
    assert children(result.graph) == {frozenset(frame.columns[:6])}
    assert knowledge.allows(result.graph)
    assert result.probability("q0", "q6", "<->") == 0


def test_a_factor_that_too_few_columns_can_measure_is_refused():
    frame = items(3, 1, 500)
    with pytest.raises(ha.SettingError, match="there are 2"):
        ha.learn(frame, factors=1, knowledge=ha.Knowledge(forbidden="q0 <-> q1"))
    frame.loc[50:, "q2"] = np.nan
    with pytest.raises(ha.SettingError, match="there are 2"):
        ha.learn(frame, factors=1)


@pytest.fixture(scope="module")
def with_pairs():
    """One factor's items, beside three pairs whose edges could each be of any type."""
    rng = np.random.default_rng(1)
    causes = rng.standard_normal((1000, 3))
    pairs = np.hstack([causes, causes + rng.standard_normal((1000, 3))])
    return items(6, 1, 1000).join(pd.DataFrame(pairs, columns=[*"abcxyz"]))


@pytest.mark.parametrize("seed", range(3))
def test_a_graph_with_a_factor_is_its_classs_representative(with_pairs, seed):
    result = ha.learn(with_pairs, seed=seed, margins=False)
    assert result.graph.hidden
    assert {("a", "x"), ("b", "y"), ("c", "z")} <= set(result.graph.directed_edges)
    assert result.bic == pytest.approx(ha.fit(result.graph, with_pairs).bic, abs=0.01)


def test_knowledge_that_directs_an_edge_beside_a_factor_is_said_to(with_pairs):
    result = ha.learn(with_pairs, knowledge=ha.Knowledge(forbidden="x -> a; a <-> x"))
    assert result.knowledge_effect.decided == (("a", "->", "x"),)
    assert not result.knowledge_effect.removed


def test_a_factor_that_was_asked_for_and_is_not_needed_is_remarked_on():
    noise = np.random.default_rng(0).standard_normal((300, 6))
    assert "Most draws do without H1" in str(ha.learn(noise, factors=1))
    assert "do without" not in str(ha.learn(items(6, 1, 300), factors=1))


def test_the_report_counts_no_factor_as_a_variable():
    result = ha.learn(items(6, 1, 300), margins=False)
    assert "6 variables, 1 hidden factor and 6 edges" in result._repr_html_()


@pytest.mark.kernel
def test_each_draw_with_a_factor_has_the_misfit_of_its_parameters():
    result = ha.learn(items(5, 1, 1000), factors=1, effort=0.02, n_jobs=1)
    assert children(result.graph) == {frozenset(result.graph.observed)}
    draws = result.draws
    assert draws.factors[0].mean() > 0.5
    for number in range(len(draws)):
        weights, errors = draws.candidate(number).parameters
        total = np.linalg.inv(np.eye(6) - weights)
        implied = (total.T @ errors @ total)[:5, :5]
        misfit = np.linalg.slogdet(implied)[1]
        misfit += np.trace(np.linalg.solve(implied, draws.data.correlation))
        assert misfit == pytest.approx(draws.misfits[number], abs=1e-3)


def test_a_factor_does_not_make_a_weak_edge_between_its_children_sure():
    loadings = np.full((8, 1), 0.7)
    correlation = loadings @ loadings.T + 0.51 * np.eye(8)
    correlation[0, 1] = correlation[1, 0] = 0.49 + 0.07
    result = ha.learn(ha.Covariance(correlation, 1000))
    a, b = result.graph.observed[:2]
    (edge,) = result.table().query("left == @a or left == @b").itertuples()
    assert result.probability(a, b, "<->") > 0.9
    assert edge.probability <= edge.adjacency_probability < 0.9
    assert not edge.adjacency_determined
    assert "no edge 0." in str(result)


@pytest.mark.parametrize("seed", range(4))
def test_scales_of_three_items_are_found_though_they_make_few_triangles(seed):
    frame = items(15, 5, 1000, 0.35, seed)
    assert Spectrum.of(ha.load(frame), 20).is_pure
    graph = ha.learn(frame, margins=False).graph
    assert children(graph) == {frozenset(frame.columns[h::5]) for h in range(5)}


def test_a_factor_is_seldom_tried_where_a_sparse_graph_fits(monkeypatch):
    tried, analyse = set(), starts.from_factor_analysis

    def noted(task, count):
        tried.add(task.seed)
        return analyse(task, count)

    monkeypatch.setattr(starts, "from_factor_analysis", noted)
    for seed in range(12):
        rows = np.random.default_rng(seed).standard_normal((2000, 14))
        for v in range(1, 14):
            rows[:, v] += 0.6 * rows[:, v - 1]
        assert not Spectrum.of(ha.load(rows), 20).is_pure
        assert not ha.learn(rows, margins=False, seed=seed).graph.hidden
    assert 0 < len(tried) < 6


def test_the_draws_visit_each_factor_where_the_columns_do_not_fill_whole_lanes():
    result = ha.learn(items(11, 2, 1500))
    assert all(result.probability(a, b, arrow) > 0.9 for a, arrow, b in result.graph.edges)
    assert len(result.graph.hidden) == 2
