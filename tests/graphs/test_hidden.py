"""Hidden nodes, against the same graphs with those nodes named in each call."""

import pickle
from itertools import combinations

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg import ADMG, DAG, MAG, GraphError, Knowledge

FACTOR = ADMG.parse("h -> a; h -> b; h -> c; h -> d; a -> b; d -> e; h [hidden]")


def random_graphs(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        whole = ha.random_admg(7, max_in_degree=3, seed=rng)
        yield whole, ADMG(whole.nodes, whole.edges, rng.choice(whole.nodes, 2, replace=False))


def test_hidden_nodes_come_last_and_are_part_of_the_graph():
    assert (FACTOR.observed, FACTOR.hidden) == (tuple("abcde"), ("h",))
    assert FACTOR.nodes == tuple("abcdeh")
    assert ADMG(FACTOR.nodes, FACTOR.edges) != FACTOR
    copies = [
        pickle.loads(pickle.dumps(FACTOR)),
        FACTOR.reordered("edcba"),
        FACTOR.reordered("hedcba"),
        ADMG.parse(str(FACTOR)),
        ADMG.read(FACTOR),
        ADMG.from_matrices(FACTOR.nodes, FACTOR.directed, FACTOR.bidirected, hidden=["h"]),
    ]
    assert set(copies) == {FACTOR}


def test_what_cannot_be_hidden_is_refused():
    with pytest.raises(GraphError, match="no node named 'H'"):
        ADMG.parse("h -> a", hidden="H")
    with pytest.raises(GraphError, match="No MAG can have a hidden node"):
        MAG.parse("h -> a; h [hidden]")


def test_the_projection_keeps_separations_and_ancestors():
    for whole, graph in random_graphs(40):
        projection = graph.projection()
        assert projection.nodes == graph.observed
        assert graph.to_mag() == whole.to_mag(hidden=graph.hidden) == projection.to_mag()
        assert graph.to_pag() == projection.to_pag()
        for a, b, c in combinations(graph.observed, 3):
            assert projection.m_separated(a, b, c) == whole.m_separated(a, b, c)
        for node in graph.observed:
            assert {*projection.ancestors(node)} == {*whole.ancestors(node)} - {*graph.hidden}
        assert ADMG.from_amat(graph.to_amat("ggm"), "ggm") == projection
        assert ha.shd(graph, projection) == 0
        assert ha.compare(graph, projection).exact_f1 == 1


def test_a_cpdag_is_of_the_observed_nodes():
    assert str(DAG.parse("a -> h -> b", hidden="h").to_cpdag()) == "a -- b"


def test_a_comparison_charges_for_a_missing_half_of_a_bow():
    plain = ADMG.parse("h -> a; h -> b; h -> c; h -> d; d -> e", hidden="h")
    assert ha.compare(plain, FACTOR).exact == (6, 1, 0, 0)


def test_a_sample_has_the_observed_columns_of_the_whole_model():
    model = ha.random_model(FACTOR, seed=1)
    whole = ha.random_model(ADMG(FACTOR.nodes, FACTOR.edges), seed=1).covariance.iloc[:5, :5]
    assert np.allclose(model.covariance, whole)
    rows = model.sample(50_000)
    assert tuple(rows) == FACTOR.observed
    assert np.allclose(rows.cov(), whole, rtol=0.05, atol=0.05)


def test_knowledge_sees_a_shared_factor_as_confounding():
    assert Knowledge(required="a -> b; a <-> c", forbidden="a <-> e").allows(FACTOR)
    assert not Knowledge(forbidden="b <-> c").allows(FACTOR)
    assert not Knowledge(required="b -> a").allows(FACTOR)
    assert not Knowledge(tiers=[["b"], ["a"]]).allows(ADMG.parse("a -> h -> b", hidden="h"))


def test_a_class_holds_the_factor_and_all_its_members_fit_alike():
    members = ha.equivalence_class(FACTOR)
    assert members.edge_types("a", "b") == {"->", "<-", "<->"}
    assert members.observed_types["a", "c"] == {"<->"}
    assert members.observed_types["d", "e"] == {"->"}
    assert "taken as given" in repr(members)
    rows = ha.random_model(FACTOR, seed=3).sample(5_000)
    deviances = [ha.fit(member, rows).deviance for member in members]
    assert deviances == pytest.approx([ha.fit(FACTOR, rows).deviance] * 3, abs=1e-6)
    assert all(member.children("h") == tuple("abcd") and member in members for member in members)
    assert ha.equivalence_class(FACTOR, Knowledge(tiers=["a", "b"])).edge_types("a", "b") == {
        "->",
        "<->",
    }


def test_equivalence_is_answered_only_where_it_is_known():
    assert ha.equivalent(FACTOR, ADMG.parse("u -> a <-> b; u -> b; c <- u -> d -> e", hidden="u"))
    assert not ha.equivalent(FACTOR, ADMG.parse("u -> a; u -> b; c <- u -> d; e", hidden="u"))
    with pytest.raises(GraphError, match="Cannot tell"):
        ha.equivalent(ADMG.parse("a <- h -> b; h -> c", hidden="h"), DAG.parse("a->b->c; a->c"))
