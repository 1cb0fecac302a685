"""GIES and FCI-JCI. tests/pcalg compares both with pcalg."""

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.graphs.patterns import complete
from pyhybridadmg.graphs.reach import row_sets, set_rows
from tests.graphs.naive import every_dag, random_dag

TARGETS = {"drug": ["b"]}


def experiment(n=400):
    """Return rows from a -> b -> c -> d, in half of which b is set."""
    a, b, c, d = np.random.default_rng(0).standard_normal((4, n))
    arm = np.tile(["control", "drug"], n // 2)
    b += np.where(arm == "drug", 2, a)
    return pd.DataFrame({"a": a, "b": b, "arm": arm, "c": b + c, "d": b + c + d})


def test_the_essential_graph_directs_the_edges_on_which_the_indistinguishable_dags_agree():
    rng = np.random.default_rng(0)
    for _ in range(60):
        dag, kinds = random_dag(rng, 6, rng.uniform(1.5, 3)), rng.choice(3, 6, p=[0.7, 0.2, 0.1])
        cut = kinds != kinds[:, None]
        members = [member.directed for member in every_dag(dag.to_cpdag())]
        alike = [member for member in members if (member == dag.directed)[cut].all()]
        parents, _ = complete(row_sets(dag.directed.T), [0] * 6, kinds.tolist())
        assert (np.all(alike, axis=0) == set_rows(parents).T).all()


def test_the_experiment_directs_what_observation_cannot(tmp_path):
    rows, truth = experiment(), ha.PDAG.parse("a -> b -> c -> d")
    assert not ha.ges(rows[rows["arm"] == "control"], exclude="arm").graph.directed_edges
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    found = ha.gies(path, environment="arm", targets=TARGETS)
    assert (found.graph, found.settings["intercept"]) == (truth, False)
    assert "No target: 'control'." in found.notes
    numbered = rows.assign(arm=(rows["arm"] == "drug") * 1.0)
    assert ha.gies(numbered, "arm", {1: "b"}).graph == truth


def test_means_far_from_zero_get_intercepts():
    rows = experiment()
    rows[["a", "b", "c", "d"]] += [50, -20, 10, 30]
    found = ha.gies(rows, "arm", TARGETS)
    assert (
        found.graph
        == ha.PDAG.parse("a -> b -> c -> d")
        != ha.gies(rows, "arm", TARGETS, intercept=False).graph
    )
    assert "have intercepts" in repr(found)


def test_rows_that_are_left_out_take_their_conditions_with_them():
    rows = experiment()
    rows.loc[::7, "c"], rows.loc[::11, "arm"] = np.nan, None
    found, whole = (ha.gies(table, "arm", TARGETS) for table in (rows, rows.dropna()))
    assert (found.graph, found.n, found.steps) == (whole.graph, whole.n, whole.steps)


def test_knowledge_narrows_the_class_or_says_what_it_cost():
    rows = experiment()
    found = ha.gies(rows, "arm", TARGETS, knowledge=ha.Knowledge(forbidden="b -> c"))
    assert ("b", "c") not in found.graph.directed_edges
    assert found.knowledge_effect.cost > 10
    agreed = ha.gies(rows, "arm", TARGETS, knowledge=ha.Knowledge(required="c -> d"))
    assert (agreed.graph, agreed.knowledge_effect.cost) == (ha.PDAG.parse("a -> b -> c -> d"), 0)


@pytest.mark.parametrize(
    ("environment", "targets", "message"),
    [
        ("arm", {"Drug": "b"}, "The conditions are 'control' and 'drug'"),
        ("arm", {"drug": "q"}, "no column named 'q'"),
        ("arm", ["b"], "must map conditions"),
        ("group", TARGETS, "no column named 'group'"),
        ("arm", {"drug": "b", "control": "b"}, "rows in which 'b' is no target"),
    ],
)
def test_targets_that_do_not_fit_the_table_are_refused(environment, targets, message):
    with pytest.raises(ha.Error, match=message):
        ha.gies(experiment(), environment, targets)


def test_a_context_variable_directs_its_edges():
    oracle = ha.Oracle(ha.DAG.parse("dose -> a -> b"))
    options = {"context_vars": "dose", "selection_bias": False}
    assert str(ha.fci(oracle, jci="1", **options).graph) == "dose o-> a; a -> b"
    found = ha.fci(oracle, jci=12, **options)
    assert (str(found.graph), found.valid) == ("dose -> a; a -> b", True)
    assert found.settings["context_vars"] == ("dose",)
    with pytest.raises(ha.SettingError, match="selection_bias=False"):
        ha.fci(oracle, jci="1", context_vars="dose")
    with pytest.raises(ha.SettingError, match="needs context_vars"):
        ha.fci(oracle, jci="1", selection_bias=False)


def test_the_r_backend_gets_the_context_variables(pcalg):
    rows = experiment().assign(arm=lambda rows: (rows["arm"] == "drug") * 1)
    options = {"jci": "123", "context_vars": "arm", "selection_bias": False}
    assert ha.fci(rows, backend="r", **options).graph == ha.fci(rows, **options).graph
