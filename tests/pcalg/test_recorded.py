"""The recorded answers of pcalg and dagitty to questions about graphs, and about experiments."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest

import pyhybridadmg as ha
from tests.graphs.naive import every_dag
from tests.pcalg import reference
from tests.pcalg.questions import graph_in

RECORDS = [*reference.recorded("questions"), *reference.recorded("experiments")]


def mismatches(call):
    records = [record for record in RECORDS if record["call"] == call]
    assert len(records) >= 200
    return [(record, part) for record in records for part in reference.differences(record)]


@pytest.mark.parametrize("call", ["adjustment", "gies", "fci"])
def test_the_answers_are_the_same(call):
    assert mismatches(call) == []


def test_the_criterion_differs_only_where_pcalg_is_wrong_or_both_are_right():
    found = mismatches("gac")
    assert Counter((record["type"], part) for record, part in found) == {
        ("pag", "gac"): 4,
        ("pdag", "gac"): 1,
        ("pdag", "optAdjSet"): 1,
        ("mag", "backdoor"): 3,
    }
    for record, part in found:
        graph, answer = graph_in(record), record["answer"]
        x, y, *sets = (
            [graph.nodes[i] for i in nodes]
            for nodes in (record["x"], record["y"], *(given["z"] for given in record["sets"]))
        )
        if part == "backdoor":
            assert not nx.has_path(nx.Graph(graph.adjacent), *record["x"], *record["y"])
            assert answer["backdoor"] == []
        elif record["type"] == "pdag":
            dags = every_dag(graph)
            for given in sets:
                valid = all(dag.is_adjustment_set(x, y, given) for dag in dags)
                assert graph.is_adjustment_set(x, y, given) == valid
        else:
            # pcalg passes a first edge o->. In some MAG of the class that is an invisible ->.
            assert "o->" in graph.adjustment_fault(x, y)
            faults = [graph.to_mag(root).adjustment_fault(x, y) for root in x]
            assert any("may hide a confounder" in str(fault) for fault in faults)


def test_ida_differs_only_where_pcalg_adds_sets_that_no_dag_has():
    ((record, part),) = mismatches("ida")
    assert (record["type"], part) == ("pdag", "y_notparent")
    graph = graph_in(record)
    x, y = graph.nodes[record["x"][0]], graph.nodes[record["y"]]
    data = ha.Covariance(np.array(record["covariance"]), 100)
    found = ha.ida(data, x, y, graph, y_notparent=True)
    parents = {dag.parents(x) for dag in every_dag(graph) if y not in dag.parents(x)}
    assert set(found.table()["parents"]) == parents
    assert {*np.round(found, 7)} < {*np.round(record["answer"][part], 7)}


def test_the_records_hold_the_hard_cases():
    listings = [record["answer"] for record in RECORDS if record["call"] == "adjustment"]
    assert sum(len(answer["minimal"]) > 1 for answer in listings) >= 20
    assert sum(not answer["minimal"] for answer in listings) >= 20
    assert sum("NA" in str(record["answer"].get("several")) for record in RECORDS) >= 5
