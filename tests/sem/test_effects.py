import itertools
import json
import pickle

import networkx as nx
import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg import fit
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.runtime.files import to_json
from pyhybridadmg.sem.equivalence import equivalence_class


def rows_of(arrows, n=2000, seed=0):
    return ha.random_model(ha.ADMG.parse(arrows), seed=seed).sample(n, seed)


def same_skeleton(graph):
    pairs = [(edge.left, edge.right) for edge in graph.edges]
    for edges in itertools.product(
        *([(a, "->", b), (b, "->", a), (a, "<->", b)] for a, b in pairs)
    ):
        if nx.is_directed_acyclic_graph(
            nx.DiGraph([(a, b) for a, arrow, b in edges if arrow == "->"])
        ):
            yield ha.ADMG(graph.nodes, edges)


def test_a_total_effect_is_the_sum_over_paths():
    drawn = ha.simulate(8, 500, max_in_degree=4, seed=1)
    fitted, paths = fit(drawn.graph, drawn.data), nx.DiGraph(drawn.graph.directed_edges)
    totals, weights = fitted.effects(), fitted.coefficients
    for a, b in itertools.permutations(paths, 2):
        products = [
            np.prod([weights.loc[edge] for edge in path])
            for path in nx.all_simple_edge_paths(paths, a, b)
        ]
        assert totals[a, b].estimate == pytest.approx(sum(products), abs=0, rel=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_ranges_are_those_of_refitting_every_graph_that_ties(seed):
    drawn = ha.simulate(4, 500, max_in_degree=2, seed=seed)
    fitted = fit(drawn.graph, drawn.data)
    rivals = (fit(graph, drawn.data, max_iter=200) for graph in same_skeleton(drawn.graph))
    tied = [each.total_effects for each in rivals if abs(each.bic - fitted.bic) < 1e-5]
    totals = fitted.effects()
    assert (totals.members, totals.complete) == (len(tied), True)
    for a, b in itertools.permutations(drawn.graph.nodes, 2):
        values, found = [each.loc[a, b] for each in tied], totals[a, b]
        assert (found.class_low, found.class_high, found.minimal_absolute) == pytest.approx(
            (min(values), max(values), np.abs(values).min()), abs=1e-4
        )


def test_knowledge_narrows_a_range():
    fitted = fit("a -> b -> c", rows_of("a -> b -> c"))
    assert fitted.effects()["b", "c"].minimal_absolute == 0
    narrowed = fitted.effects(knowledge=Knowledge(required="a -> b"))["b", "c"]
    assert narrowed.low == narrowed.high == pytest.approx(fitted.coefficients.loc["b", "c"])
    with pytest.raises(ha.GraphError, match="breaks the knowledge"):
        fitted.effects(knowledge=Knowledge(required="b -> a"))


def test_a_range_from_part_of_a_class_is_marked_unless_it_is_sure():
    marked = sure = 0
    for seed in range(12):
        drawn = ha.simulate(14, 500, max_in_degree=2, seed=seed)
        fitted = fit(drawn.graph, drawn.data)
        whole, part = fitted.effects(), fitted.effects(effort=1e-9)
        assert whole.members == len(list(equivalence_class(drawn.graph)))
        if whole.members == 1:
            continue
        assert "may be too narrow" in " ".join(part.notes)
        both = whole.table().merge(part.table(), on=["cause", "effect"], validate="1:1")
        assert len(both) == len(whole.table())
        exact = both[both.complete_y]
        np.testing.assert_allclose(
            exact[["low_x", "high_x"]], exact[["low_y", "high_y"]], atol=1e-7
        )
        sure, marked = sure + len(exact), marked + len(both) - len(exact)
    assert min(sure, marked) > 20


def test_effects_state_their_assumption_and_survive_json_and_pickle():
    totals = fit("a -> c <- b; c -> d", rows_of("a -> c <- b; c -> d")).effects()
    assert "assume no bows" in str(totals)
    assert "assume no bows" in str(totals["c", "d"])
    assert str(pickle.loads(pickle.dumps(totals))) == str(totals)
    row = json.loads(to_json(totals.to_dict()))["effects"][0]
    assert (row["estimate"], row["with_bow"]) == (
        totals[row["cause"], row["effect"]].estimate,
        None,
    )


def test_a_graph_with_a_bow_has_effects_but_no_class():
    arrows = "z -> x -> y; x <-> y"
    fitted = fit(arrows, rows_of(arrows))
    found = fitted.effects()["x", "y"]
    assert found.low == found.high == fitted.coefficients.loc["x", "y"]
    assert "no ranges" in " ".join(found.notes)


def test_bad_requests_are_refused():
    rows = rows_of("a -> b")
    totals = fit("a -> b", rows).effects()
    with pytest.raises(ha.GraphError, match="'q'"):
        totals["a", "q"]
    for key in ("a", ("a", "a")):
        with pytest.raises(ha.SettingError):
            totals[key]
    with pytest.raises(ha.SettingError, match="level"):
        fit("a -> b", rows).effects(level=95)
    with pytest.raises(ha.GraphError, match="undirected"):
        fit("a -- b", rows).effects()
    assert "No variable has an effect" in str(fit("a; b", rows).effects())
