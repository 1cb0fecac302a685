"""Adjustment, possible ancestors and independences, against brute force and linear algebra."""

from contextlib import suppress
from itertools import combinations, islice, product

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.graphs.orientations import DagCounter
from pyhybridadmg.marks import CIRCLE, HEAD, TAIL
from tests.graphs.naive import every_dag, random_setting, subsets
from tests.pcalg.questions import random_graph, random_question


def every_mag(pag):
    circles, mags, whole = np.nonzero(pag.marks == CIRCLE), [], pag.to_mag().to_pag()
    for choice in product([HEAD, TAIL], repeat=len(circles[0])):
        marks = pag.marks.copy()
        marks[circles] = choice
        with suppress(ha.GraphError):
            mag = ha.MAG.from_marks(pag.nodes, marks)
            mags += [mag] * (not mag.undirected_edges and mag.to_pag() == whole)
    return mags


class Linear:
    """A graph with random weights, in which regressions can be compared with true effects."""

    def __init__(self, graph, rng):
        p, self.graph = len(graph.nodes), graph
        self.weights = graph.directed * rng.uniform(0.5, 1.5, (p, p)) * rng.choice([-1, 1], (p, p))
        errors = np.triu(graph.bidirected) * rng.uniform(0.3, 1, (p, p))
        errors += errors.T
        errors += np.diag(errors.sum(axis=0) + rng.uniform(0.1, 1, p))
        total = np.linalg.inv(np.eye(p) - self.weights)
        self.covariance = total.T @ errors @ total

    def regression(self, x, y, given):
        """Return the coefficients of `x`, and their asymptotic variances."""
        on, y = [*map(self.graph.index, [*x, *given])], [*map(self.graph.index, y)]
        inverse, cross = np.linalg.inv(self.covariance[np.ix_(on, on)]), self.covariance[on][:, y]
        residual = self.covariance[y, y] - (cross * (inverse @ cross)).sum(axis=0)
        return (inverse @ cross)[: len(x)], np.outer(inverse.diagonal()[: len(x)], residual)

    def is_unbiased(self, x, y, given):
        cut, held = self.weights.copy(), [*map(self.graph.index, x)]
        cut[:, held] = 0
        truth = np.linalg.inv(np.eye(len(cut)) - cut)[held][:, [*map(self.graph.index, y)]]
        return np.allclose(self.regression(x, y, given)[0], truth, rtol=0, atol=1e-9)


def beats(graph, x, y, better, worse):
    """Say whether a set leaves no more variance in the outcome, and no less in the cause."""
    added, dropped = set(better) - set(worse), set(worse) - set(better)
    return graph.m_separated(y, dropped, [*x, *better]) and graph.m_separated(x, added, worse)


def others(graph, *groups):
    return [name for name in graph.observed if not any(name in group for group in groups)]


@pytest.mark.parametrize("kind", ["dag", "admg", "cpdag", "pdag"])
def test_the_valid_sets_are_those_that_give_the_true_effect_in_every_member(kind):
    rng, several = np.random.default_rng(1), 0
    for _ in range(60):
        graph, x, y = random_question(kind, 7, rng)
        if len(graph.undirected_edges) > 6:
            continue
        models = [Linear(member, rng) for member in every_dag(graph)]
        every = subsets(others(graph, x, y))
        valid = [z for z in every if all(model.is_unbiased(x, y, z) for model in models)]
        least = [z for z in valid if not any(set(other) < set(z) for other in valid)]
        assert [z for z in every if graph.is_adjustment_set(x, y, z)] == valid
        assert [z for z in every if not graph.adjustment_fault(x, y, z)] == valid
        assert sorted(graph.adjustment_sets(x, y, "all")) == sorted(valid)
        assert sorted(graph.adjustment_sets(x, y)) == sorted(least)
        for single in ["canonical", "backdoor"][: 3 - len(x) - (len(y) > 1 == len(x))]:
            assert len(list(graph.adjustment_sets(x, y, single))) == bool(valid)
        several += len(least) > 1
    assert several >= 3


@pytest.mark.parametrize("kind", ["dag", "cpdag", "pdag", "admg", "mag", "pag"])
def test_where_a_set_is_best_for_all_weights_the_optimal_one_is_as_good(kind):
    rng, compared = np.random.default_rng(2), 0
    for _ in range(60):
        graph, x, y = random_question(kind, 7, rng)
        if not set(y) <= set(graph.possible_descendants(x)):
            with pytest.raises(ha.GraphError, match="is zero"):
                graph.adjustment_sets(x, y, "optimal")
            continue
        valid = list(graph.adjustment_sets(x, y, "all"))
        optimal = list(graph.adjustment_sets(x, y, "optimal"))
        assert len(optimal) == bool(valid)
        if len(valid) > 1:
            member = graph.to_mag() if kind == "pag" else every_dag(graph)[0]
            best = [z for z in valid if all(beats(member, x, y, z, other) for other in valid)]
            assert best or member.bidirected_edges
            if best and (len(x) == len(y) == 1 or not member.bidirected_edges):
                model = Linear(member, rng)
                least, ours = (model.regression(x, y, z)[1] for z in (best[0], optimal[0]))
                assert np.allclose(ours, least)
                compared += 1
    assert compared >= 8


def test_a_pag_that_knowledge_narrowed_allows_the_sets_that_all_its_mags_do():
    rng, narrowed = np.random.default_rng(3), 0
    while narrowed < 25:
        mag, x, y = random_question("mag", 6, rng)
        marks = np.where(rng.random((6, 6)) < 0.4, mag.marks, mag.to_pag().marks)
        pag = ha.PAG.from_marks(mag.nodes, np.where((marks == TAIL).T, mag.marks, marks))
        if pag.is_valid or (pag.marks == CIRCLE).sum() > 7:
            continue
        with suppress(ha.GraphError):
            valid, mags = set(pag.adjustment_sets(x, y, "all")), every_mag(pag)
            assert mag in mags
            assert all(valid <= set(member.adjustment_sets(x, y, "all")) for member in mags)
            narrowed += bool(valid)


def test_an_edge_of_a_mag_must_be_visible():
    assert ha.ADMG.parse("x -> y").is_adjustment_set("x", "y")
    assert "hide a confounder" in ha.MAG.parse("x -> y").adjustment_fault("x", "y")
    assert ha.MAG.parse("z -> x -> y").is_adjustment_set("x", "y")
    assert ha.MAG.parse("z -> w <-> x -> y; w -> y").is_adjustment_set("x", "y", "w")
    assert "x -- y, which may be causal" in ha.CPDAG.parse("x -- y").adjustment_fault("x", "y")
    assert "y is the cause" in ha.DAG.parse("y -> x").adjustment_fault("x", "y")
    assert "none blocks" in ha.ADMG.parse("x -> y; x <-> y").adjustment_fault("x", "y")


def test_hidden_nodes_confound_and_are_in_no_set():
    rng = np.random.default_rng(4)
    for _ in range(40):
        whole, x, y = random_question("admg", 8, rng)
        graph = ha.ADMG(whole.nodes, whole.edges, hidden=others(whole, x, y)[:2])
        model = Linear(whole, rng)
        valid = [z for z in subsets(others(graph, x, y)) if model.is_unbiased(x, y, z)]
        assert sorted(graph.adjustment_sets(x, y, "all")) == sorted(valid)
        for a, b, given in graph.independences():
            assert not {a, b, *given} & set(graph.hidden)
            assert whole.m_separated(a, b, given)
        with pytest.raises(ha.GraphError, match="is hidden"):
            graph.is_adjustment_set(x, y, graph.hidden)


def test_the_first_of_very_many_sets_come_at_once():
    paths = "; ".join(f"x <- u{i} -> v{i} -> y" for i in range(500))
    graph = ha.DAG.parse(f"x -> y; {paths}")
    for kind in "minimal", "all":
        sets = set(islice(graph.adjustment_sets("x", "y", kind), 20))
        assert len(sets) == 20
        assert all(graph.is_adjustment_set("x", "y", z) for z in sets)


@pytest.mark.parametrize("kind", ["cpdag", "pdag"])
def test_what_is_possible_in_a_class_holds_in_one_of_its_dags(kind):
    rng = np.random.default_rng(5)
    for _ in range(80):
        graph = random_graph(kind, 6, rng, degree=rng.uniform(1.5, 4))
        if len(graph.undirected_edges) > 8:
            continue
        dags = every_dag(graph)
        assert DagCounter(graph.orientation)(graph.orientation) == len(dags)
        for node in graph.nodes:
            above = {name for dag in dags for name in dag.ancestors(node)}
            below = {name for dag in dags for name in graph.nodes if node in dag.ancestors(name)}
            assert set(graph.possible_ancestors(node)) == above
            assert set(graph.possible_descendants(node)) == below
        a, b, *given = rng.permutation(graph.nodes)[: rng.integers(2, 6)]
        assert {dag.m_separated(a, b, given) for dag in dags} == {graph.m_separated(a, b, given)}


def test_a_pdag_need_not_show_what_its_arrows_force():
    graph = ha.PDAG.parse("z -> x -- y")
    assert graph.possible_descendants("y") == ("y",)
    assert graph.is_adjustment_set("x", "y")


def test_each_pair_that_can_be_separated_gets_one_true_independence():
    rng = np.random.default_rng(6)
    for _ in range(60):
        dag, hidden, selected = random_setting(rng, 7)
        admg = random_graph("admg", 7, rng)
        cases = [(admg, admg, ()), (dag.to_cpdag(), dag, ())]
        cases += [(to(hidden, selected), dag, selected) for to in (dag.to_mag, dag.to_pag)]
        for graph, truth, fixed in cases:
            found = list(graph.independences())
            joined = (graph.to_mag() if graph is admg else graph).adjacent
            gaps = [p for p in combinations(graph.nodes, 2) if not joined[*map(graph.index, p)]]
            assert sorted(sorted(claim[:2]) for claim in found) == sorted(map(sorted, gaps))
            assert all(truth.m_separated(a, b, [*given, *fixed]) for a, b, given in found)
            assert all(graph.m_separated(*claim) for claim in found)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (ha.PDAG.parse("x -- a -- y -- b -- x"), "No DAG has"),
        (ha.PAG.parse("x o-> a o-o y"), "not valid"),
        (ha.MAG.parse("a -- x -> y"), "selection"),
        (ha.UndirectedGraph.parse("x -- y"), "say nothing about causes"),
        (ha.DAG.parse("x -> z"), "no node named 'y'"),
    ],
)
def test_a_graph_that_cannot_answer_says_why(graph, message):
    with pytest.raises(ha.GraphError, match=message):
        graph.adjustment_sets("x", "y")
