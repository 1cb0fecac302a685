import json
import math
import pickle
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.runtime.files import to_json
from tests.discovery.random_dags import random_problem
from tests.graphs.naive import every_dag


def exact(dag, weights):
    total = np.linalg.inv(np.eye(len(weights)) - weights)
    return ha.load(ha.Covariance(total.T @ total, 1000)), ha.DAG.from_amat(dag.directed * 1, "ggm")


@pytest.mark.parametrize("seed", range(25))
def test_with_the_true_covariance_the_true_effect_is_among_the_cases(seed):
    dag, weights, _ = random_problem(seed, p=7)
    data, dag = exact(dag, weights)
    x, ys = dag.nodes[:3], dag.nodes[3:]
    for method in "local", "global", "optimal":
        truth = np.linalg.inv(np.eye(7) - weights)[0, 3:, None]
        found = ha.ida(data, x[0], ys, dag.to_cpdag(), method)
        assert np.isclose(found.effects, truth).all(axis=0).any()
    held = np.where(np.arange(7) < 3, 0, weights)
    truth = np.linalg.inv(np.eye(7) - held)[:3, 3:].T[..., None]
    for technique in "RRC", "MCD":
        found = ha.joint_ida(data, x, ys, dag.to_cpdag(), technique)
        assert np.isclose(found.effects, truth).all(axis=(0, 1)).any()
        assert np.allclose(ha.joint_ida(data, x, ys, dag, technique), truth)


def test_global_counts_the_dags_with_each_set_of_parents():
    graph = ha.CPDAG.parse("a -- b -- c -- a -- d -- c -- e; f -- g")
    rows = ha.random_model(ha.ADMG(graph.nodes, graph.to_dag().edges), seed=0).sample(100)
    table = ha.ida(rows, "c", "e", graph, "global").table()
    counts = Counter(dag.parents("c") for dag in every_dag(graph))
    assert dict(zip(table["parents"], table["dags"], strict=True)) == counts


def test_a_class_too_large_to_list_is_still_counted():
    names = ["x", "y", *(f"v{i}" for i in range(30))]
    graph = ha.CPDAG(
        names, [("x", "--", "y"), *((a, "--", b) for a, b in combinations(names[2:], 2))]
    )
    rows = np.random.default_rng(0).standard_normal((100, 32))
    found = ha.ida(rows, "X1", "X2", ha.CPDAG.from_amat(graph.undirected * 1, "cpdag"), "global")
    assert found.table()["dags"].tolist() == [math.factorial(30)] * 2
    with pytest.raises(ha.GraphError, match="too many DAGs"):
        np.asarray(found)


def test_the_effect_and_its_error_are_those_of_least_squares():
    rows = ha.random_model(ha.ADMG.parse("z -> x -> y <- z"), seed=1).sample(40) * [3, 0.1, 20]
    found = ha.ida(rows.assign(site="east"), "x", "y", "z -> x -> y <- z")
    design = np.c_[rows[["x", "z"]], np.ones(40)]
    weights, squares, *_ = np.linalg.lstsq(design, rows["y"])
    se = np.sqrt(squares[0] / 37 * np.linalg.inv(design.T @ design)[0, 0])
    assert found.table()[["effect", "se"]].to_numpy() == pytest.approx(np.array([[weights[0], se]]))
    assert list(pickle.loads(pickle.dumps(found))) == [found[0]]
    assert json.loads(to_json(found.to_dict()))["effects"][0]["parents"] == ["z"]
    assert "{z}" in repr(found)


def test_a_graph_with_no_dag_gets_the_local_method_and_a_note():
    graph = ha.PDAG.parse("a -- b -- c -- d -- a")
    rows = ha.random_model(ha.ADMG.parse("a -> b -> c -> d"), seed=0).sample(100)
    found = ha.ida(rows, "a", "c", graph)
    assert found.table()["parents"].tolist() == [(), ("b",), ("d",)]
    assert "No DAG has" in found.notes[-1]
    with pytest.raises(ha.GraphError, match="No DAG has"):
        ha.ida(rows, "a", "c", graph, "optimal")


@pytest.mark.parametrize(
    ("x", "graph", "message"),
    [
        ("a", "a -> b <-> c", "no hidden confounder"),
        ("a", "a o-> b <-o c", "no hidden confounder"),
        ("a", "h -> a; h -> b; h -> c; h [hidden]", "no hidden confounder"),
        (["a", "c"], "a -> b <- c", "method='optimal'"),
        ("b", "a -> b <- c", "none twice"),
        ("a", "a -> b <- q", "no column named 'q'"),
    ],
)
def test_a_question_that_ida_cannot_answer_is_refused(x, graph, message):
    rows = ha.random_model(ha.ADMG.parse("a -> b <- c"), seed=0).sample(100)
    with pytest.raises(ha.Error, match=message):
        ha.ida(rows, x, "b", graph)


def test_the_errors_allow_for_clusters():
    scores = []
    for seed in range(100):
        rng, school = np.random.default_rng(seed), np.arange(600) // 15
        x, noise = rng.standard_normal((2, 600)) + 2 * rng.standard_normal((2, 40))[:, school]
        rows = np.c_[x, x / 2 + noise, school]
        (case,) = ha.ida(rows, "X1", "X2", "X1 -> X2", cluster="X3").cases
        scores.append((case.effects.item() - 0.5) / case.se.item())
    assert 0.75 < np.std(scores) < 1.35  # Taken as independent rows, it would be above 3.


def test_a_number_is_a_name_and_the_checks_are_reported():
    rows = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 2)), columns=["1", "2"])
    graph = ha.DAG(["1", "2"], [("1", "->", "2")])
    found = ha.ida(rows, 1, 2, graph)
    assert found.effects.item() == ha.ida(rows, "1", "2", graph)[0]
    assert graph.is_adjustment_set(1, 2, None)
    assert found.checks.equals(ha.ges(rows).checks)
    assert ha.local_tests(graph, rows).checks.equals(found.checks)
