import json
import pickle
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from pyhybridadmg import ADMG, CPDAG, DAG, MAG, PAG, PDAG, GraphError, UndirectedGraph, random_admg
from pyhybridadmg.cli import main
from pyhybridadmg.evaluation.metrics import compare
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.sem.equivalence import equivalence_class


def possible(graph, a, b):
    edges = {edge for member in equivalence_class(graph) for edge in member.edges}
    return {edge for edge in edges if {edge.left, edge.right} == {a, b}}


@pytest.mark.parametrize("seed", range(8))
def test_scores_follow_the_thesis_on_listed_classes(seed):
    estimate, truth = (random_admg(5, max_in_degree=2, seed=2 * seed + i) for i in range(2))
    sets = [(possible(estimate, *e), possible(truth, *e)) for e in combinations(truth.nodes, 2)]
    tp = sum(bool(x) and x == y for x, y in sets)
    r = sum(bool(x and y) and x != y for x, y in sets)
    fp, fn = sum(bool(x and not y) for x, y in sets), sum(bool(y and not x) for x, y in sets)
    scores = compare(estimate.reordered(estimate.nodes[::-1]), truth)
    assert scores.f1 == pytest.approx(2 * tp / (2 * tp + fp + fn + 2 * r))
    assert scores.precision == pytest.approx(tp / (tp + fp + r))
    assert scores.recall == pytest.approx(tp / (tp + fn + r))
    assert scores.adjacency_f1 == pytest.approx(2 * (tp + r) / (2 * (tp + r) + fp + fn))
    assert scores.class_shd == len(scores.differences) == fp + fn + r
    codes = [graph.to_amat("pag").to_numpy() for graph in (estimate, truth)]
    assert scores.shd == np.triu((codes[0] != codes[1]) | (codes[0] != codes[1]).T).sum()


@pytest.mark.parametrize("seed", range(5))
def test_a_graph_scores_one_against_each_view_of_itself(seed):
    graph = random_admg(8, seed=seed)
    dag = DAG.from_matrices(graph.nodes, graph.directed)
    views = [
        (equivalence_class(graph).witnesses[-1], graph, "admg"),
        (graph.to_pag(), graph, "pag"),
        (graph, graph.to_mag(), "pag"),
        (dag.to_cpdag(), dag, "cpdag"),
        (dag.to_cpdag(), ADMG(dag.nodes, dag.edges), "admg"),
        (dag.to_pag(), dag.to_cpdag(), "pag"),
    ]
    for estimate, truth, level in views:
        scores = compare(SimpleNamespace(graph=estimate), truth)
        assert (scores.f1, scores.class_shd, scores.level) == (1, 0, level)


def test_an_equivalent_graph_loses_points_only_as_given():
    scores = compare("a <-> b -> c", "a -> b -> c")
    assert (scores.f1, scores.shd, scores.exact_f1) == (1, 1, 0.5)


def test_marks_count_in_pags_and_cpdags():
    assert compare(PAG.parse("a o-> b; b <-o c"), PAG.parse("a o-> b <-> c")).f1 == 0.5
    assert compare(CPDAG.parse("a -- b -- c"), DAG.parse("a -> b <- c")).shd == 2
    assert compare(MAG.parse("a <-> b <-> c"), MAG.parse("a -> b <- c")).f1 == 1
    assert compare(UndirectedGraph.parse("a -- b; c"), "a -> b -> c").adjacency_f1 == 2 / 3


def test_graphs_without_a_class_are_scored_with_a_note():
    ring = compare(PDAG.parse("a -- b -- c -- d -- a"), "a -> b -> c <- d <- a")
    assert ring.adjacency_f1 == 1
    assert "no DAG" in str(ring)
    bow = compare("z -> x -> y; x <-> y", "z -> x -> y; z -> y")
    assert (bow.level, bow.f1, bow.shd) == ("pag", 1, 2)
    assert "no bow-free class" in str(bow)


def test_knowledge_narrows_both_classes():
    known = Knowledge(required="a -> b")
    assert compare("a -> b -> c", "a -> b <- c").f1 == 0
    assert compare("a -> b -> c", "a -> b <- c", known).f1 == 0.5


def test_empty_graphs():
    assert compare("a; b", "a; b").f1 == 1
    assert (compare("a; b", "a -> b").f1, compare("a; b", "a -> b").recall) == (0, 0)


def test_a_comparison_survives_pickling():
    scores = compare("a -> b; c", "a -> b -> c")
    assert pickle.loads(pickle.dumps(scores)) == scores


def test_bad_input_is_named():
    with pytest.raises(GraphError, match="only one has 'b' and 'c'"):
        compare("a -> b", "a -> c")
    with pytest.raises(GraphError, match="from_amat"):
        compare(np.eye(2), "a -> b")


def test_the_command_reads_text_and_files(tmp_path):
    (tmp_path / "truth.txt").write_text("a -> b -> c")
    run = CliRunner().invoke(main, ["compare", "a <-> b; c", str(tmp_path / "truth.txt"), "--json"])
    record = json.loads(run.stdout)
    assert (record["level"], record["f1"], record["shd"]) == ("admg", 2 / 3, 2)
    assert record["differences"] == [
        {"left": "b", "right": "c", "estimate": [], "truth": ["->", "<-", "<->"]}
    ]
    failed = CliRunner().invoke(main, ["compare", "a -> b", "a -> c"])
    assert failed.exit_code == 1
    assert "same nodes" in failed.stderr
