import pickle
from collections import defaultdict

import networkx as nx
import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg import ADMG, CPDAG, DAG, MAG, PAG, PDAG
from pyhybridadmg.marks import CIRCLE, HEAD
from tests.graphs import naive


def classes(graphs):
    grouped = defaultdict(list)
    for graph in graphs:
        grouped[naive.separations(graph)].append(graph)
    return list(grouped.values())


@pytest.fixture(scope="module")
def mag_classes():
    return classes(naive.every_graph(MAG, "abcd", ["->", "<-", "<->", "--"]))


@pytest.mark.parametrize(
    ("kind", "arrows", "fault"),
    [
        (DAG, "a -> b -> c -> a", "cycle: a -> b -> c -> a"),
        (DAG, "a <-> b", "No DAG can hold a <-> b"),
        (ADMG, "a -> a", "No ADMG can hold"),
        (ADMG, "a -> b -> a", "both"),
        (MAG, "a -> b; a <-> b", "both"),
        (MAG, "a -> b -> c; a <-> c", "joins a node to its ancestor"),
        (MAG, "a -> b -- c", "meets an arrowhead"),
        (MAG, "a <-> b <-> c <-> d; b -> d; c -> a", "not maximal"),
        (CPDAG, "a -> b", "its class can reverse a -> b"),
        (CPDAG, "a -> b <- c; b -- d", "every DAG in its class has b -> d"),
        (CPDAG, "a -- b -- c -- d -- a", "No DAG has these edges"),
        (CPDAG, "a o-> b", "No CPDAG can hold"),
    ],
)
def test_each_type_checks_its_invariant(kind, arrows, fault):
    with pytest.raises(ha.GraphError, match=fault):
        kind.parse(arrows)


def test_graphs_are_immutable_picklable_and_equal_in_any_order():
    graph = ADMG.parse("a -> b <-> c; a <-> b")
    assert graph.bows == (("a", "b"),)
    assert pickle.loads(pickle.dumps(graph)) == graph == graph.reordered("cba")
    assert hash(graph) == hash(graph.reordered("cba"))
    assert DAG.parse("a -> b") != ADMG.parse("a -> b")
    with pytest.raises(AttributeError):
        graph.nodes = ()
    with pytest.raises(ValueError, match="read-only"):
        graph.directed[0, 1] = False


def test_relatives():
    graph = ADMG.parse("c <- b <- a; c <-> d")
    assert (graph.parents("b"), graph.children("b"), graph.spouses("c")) == (("a",), ("c",), ("d",))
    assert set(graph.ancestors("c")) == set("abc")
    assert [name for name in graph.topological_order() if name != "d"] == list("abc")


@pytest.mark.parametrize("seed", range(12))
def test_m_separation_is_d_separation_in_the_canonical_dag(seed):
    dag, hidden, selected = naive.random_setting(np.random.default_rng(seed), 5, degree=3)
    for graph in ha.random_admg(5, max_in_degree=3, seed=seed), dag.to_mag(hidden, selected):
        full, always = naive.canonical_dag(graph)
        a, b, *rest = graph.nodes
        for given in naive.subsets(rest):
            expected = nx.is_d_separator(full, {a}, {b}, {*given, *always})
            assert graph.m_separated(a, b, given) == expected


def test_the_sets_of_a_separation_must_not_overlap():
    with pytest.raises(ha.GraphError, match="more than one"):
        DAG.parse("a -> b").m_separated("a", "b", given="a")


def test_verma_graph_gains_an_edge_in_its_mag():
    verma = ADMG.parse("a -> b -> c -> d; b <-> d")
    assert verma.to_mag() == MAG.parse("a -> b -> c -> d; b -> d; a -> d")


@pytest.mark.parametrize("seed", range(25))
def test_a_mag_keeps_the_separations_and_ancestors_of_its_admg(seed):
    graph = ha.random_admg(6, max_in_degree=3, seed=seed)
    mag = graph.to_mag()
    assert naive.separations(mag) == naive.separations(graph)
    assert all(mag.ancestors(name) == graph.ancestors(name) for name in graph.nodes)


@pytest.mark.parametrize("seed", range(25))
def test_a_mag_keeps_the_separations_under_hiding_and_selection(seed):
    dag, hidden, selected = naive.random_setting(np.random.default_rng(seed), 5)
    mag = dag.to_mag(hidden, selected)
    assert naive.separations(mag) == naive.separations(dag, mag.nodes, selected)


def test_a_pag_has_the_marks_that_its_whole_class_shares(mag_classes):
    for mags in mag_classes:
        marks = np.array([mag.marks for mag in mags])
        shared = np.where((marks == marks[0]).all(axis=0), marks[0], CIRCLE)
        assert mags[0].to_pag() == mags[-1].to_pag() == PAG.from_marks("abcd", shared)


def test_a_pag_gives_a_member_with_no_new_head_at_the_root(mag_classes):
    for mags in mag_classes:
        pag = mags[0].to_pag()
        assert pag.is_valid
        for i, root in enumerate("abcd"):
            mag = pag.to_mag(root)
            assert mag in mags
            if not pag.undirected_edges:
                assert np.array_equal(mag.marks[:, i] == HEAD, pag.marks[:, i] == HEAD)


@pytest.mark.parametrize(
    "arrows", ["a -> b", "a o-> b o-o c", "a o-o b o-o c o-o d o-o a", "a -> b -> c -> a"]
)
def test_marks_that_no_class_has_are_held_but_not_valid(arrows):
    assert not PAG.parse(arrows).is_valid


@pytest.mark.parametrize(
    ("rule", "mag", "edge"),
    [
        (4, "t -> a <-> b -> c; a -> c", ("b", "->", "c")),
        (4, "t -> a <-> b <-> c; a -> c", ("b", "<->", "c")),
        (5, "a -- b -- c -- d -- e -- a", ("a", "--", "b")),
        (7, "a -- b -- c -- d -- a; d -> e -> f", ("e", "--o", "f")),
        (9, "a -> b -> c -> d -> e; a -> e", ("a", "->", "e")),
        (10, "a -> b -> c <- d <- a; a -> c; x -> b; x -> d; x -> a; y -> c", ("a", "->", "c")),
    ],
)
def test_rules_that_need_paths(rule, mag, edge):
    assert edge in MAG.parse(mag).to_pag().edges, f"R{rule}"


def test_a_cpdag_directs_the_edges_that_its_whole_class_shares():
    found = classes(naive.every_graph(DAG, "abcd", ["->", "<-"]))
    assert (len(found), sum(map(len, found))) == (185, 543)
    for dags in found:
        shared = np.all([dag.directed for dag in dags], axis=0)
        loose = dags[0].adjacent & ~shared & ~shared.T
        cpdag = CPDAG.from_matrices("abcd", shared, undirected=loose)
        assert all(dag.to_cpdag() == cpdag for dag in dags)
        assert cpdag.to_dag() in dags
    assert len(list(naive.every_graph(CPDAG, "abcd", ["->", "<-", "--"]))) == 185


@pytest.mark.parametrize("arrows", ["a -> b -- c <- d", "a -- b -- c -- d -- a", "a <-> b"])
def test_some_pdags_have_no_dag(arrows):
    with pytest.raises(ha.GraphError, match="No DAG"):
        PDAG.parse(arrows).to_dag()


def test_conversions_work_on_no_edges_and_on_many_nodes():
    assert DAG([]).to_cpdag() == CPDAG([])
    assert DAG("a").to_pag() == PAG("a")
    dag = naive.random_dag(np.random.default_rng(0), 150)
    assert dag.to_cpdag().to_dag().to_pag() == dag.to_pag()


def test_shd_counts_pairs_and_matches_by_name():
    graph = ADMG.parse("a -> b <-> c; d")
    assert ha.shd(graph, graph.reordered("dcba")) == 0
    assert ha.shd(graph, PAG.parse("b -> a; c <-> b; c o-o d")) == 2
    with pytest.raises(ha.GraphError, match="'d'"):
        ha.shd(graph, DAG("abc"))
