from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg import DAG, PAG, PDAG, Knowledge, Oracle
from pyhybridadmg.graphs.knowledge import resolve
from pyhybridadmg.marks import CIRCLE, HEAD
from tests.graphs import naive

FILES = Path(__file__).parent / "files"


def random_knowledge(rng, names, confounders):
    """Draw knowledge with no regard for the data."""

    def edges(count, arrows):
        pairs = (rng.choice(names, 2, replace=False) for _ in range(count))
        return "; ".join(f"{a} {rng.choice(arrows)} {b}" for a, b in pairs)

    while True:
        tier = rng.integers(-1, 3, len(names))
        try:
            knowledge = Knowledge(
                tiers=[np.array(names)[tier == t].tolist() for t in range(rng.integers(4))],
                forbidden=edges(rng.integers(11), ["->", "->", "<->", "--"]),
                required=edges(rng.integers(3), ["->", "<->"] if confounders else ["->"]),
            )
            return knowledge, resolve(knowledge, names)
        except ha.KnowledgeError:
            continue


@pytest.mark.parametrize("method", ["pc", "fci", "rfci"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("nearly_empty", [False, True])
def test_no_search_breaks_any_knowledge(method, seed, nearly_empty):
    rng = np.random.default_rng(seed)
    variants = [{}, {"conservative": True}, {"maj_rule": True}, {"skel_method": "original"}]
    options = variants[seed] | ({"solve_confl": seed > 1} if method == "pc" else {})
    for _ in range(12 if nearly_empty else 40):
        data = ha.simulate(7, int(rng.choice([30, 300, 5_000])), seed=rng).data
        if nearly_empty:
            data = ha.simulate(7, 200, seed=rng).data
            data.iloc[49:, rng.choice(7, 2)] = np.nan
        knowledge, allowed = random_knowledge(rng, list(data), confounders=method != "pc")
        graph = getattr(ha, method)(data, 0.1, knowledge=knowledge, **options).graph
        assert not (graph.directed & ~allowed.directed).any()
        assert not (graph.bidirected & ~allowed.bidirected).any()
        assert (graph.marks.T == HEAD)[graph.adjacent & ~allowed.directed].all()
        decided = graph.directed | graph.directed.T | graph.bidirected
        assert (decided | allowed.absent | np.eye(7, dtype=bool)).all()
        causes = nx.DiGraph(graph.directed)
        assert not any(nx.has_path(causes, a, b) for a, b in np.argwhere(allowed.later))


def test_tiers_give_a_pag_arrowheads_but_no_tails():
    tiers = Knowledge(tiers=[["a"], ["b"]])
    result = ha.fci(Oracle(DAG.parse("a -> b")), knowledge=tiers)
    assert result.graph == PAG.parse("a o-> b")
    assert result.valid
    assert ha.pc(Oracle(DAG.parse("a -> b")), knowledge=tiers).graph == PDAG.parse("a -> b")


def test_the_rules_carry_knowledge_further():
    oracle = Oracle(DAG.parse("a -> b -> c"))
    graph = ha.fci(oracle, knowledge=Knowledge(forbidden="b -> a")).graph
    assert graph == PAG.parse("a o-> b -> c")
    graph = ha.fci(oracle, knowledge=Knowledge(forbidden="b -> a; a <-> b")).graph
    assert graph == PAG.parse("a -> b -> c")


@pytest.mark.parametrize("search", [ha.skeleton, ha.fci, ha.rfci])
def test_a_required_edge_survives_possible_d_sep_and_rfci_s_checks(search):
    graph = ha.ADMG.parse("a <-> b <- c; c -> d <-> e; b -> e; d -> a")
    found = search(Oracle(graph), knowledge=Knowledge(required="a -> e")).graph
    assert found.adjacent[found.index("a"), found.index("e")]


@pytest.mark.parametrize("search", [ha.pc, ha.fci, ha.rfci])
def test_a_forbidden_adjacency_makes_no_false_collider(search):
    apart = Knowledge(forbidden="a -- c")
    for arrows in "a -> b -> c", "a -> b <- c":
        oracle = Oracle(DAG.parse(arrows))
        assert search(oracle, knowledge=apart).graph == search(oracle).graph
    result = search(Oracle(DAG.parse("a -> b -> c; a -> c")), knowledge=apart)
    assert result.ambiguous_triples == (("a", "b", "c"),)
    assert result.separating_set("a", "c") is None


def test_pc_with_true_knowledge_directs_what_the_remaining_dags_share():
    rng = np.random.default_rng(0)
    for _ in range(25):
        dag = naive.random_dag(rng, 5, degree=3)
        cpdag = dag.to_cpdag()
        known = [edge for edge in dag.directed_edges if rng.random() < 0.3]
        members = [
            member.directed
            for order in permutations(range(5))
            for member in [DAG.from_matrices(dag.nodes, dag.adjacent & np.less.outer(order, order))]
            if set(known) <= set(member.directed_edges) and member.to_cpdag() == cpdag
        ]
        knowledge = Knowledge(required=known) if known else None
        result = ha.pc(Oracle(dag), knowledge=knowledge)
        assert np.array_equal(result.graph.directed, np.all(members, axis=0))
        assert result.valid


def test_fci_with_true_tiers_makes_no_false_mark():
    rng = np.random.default_rng(0)
    for _ in range(60):
        dag, hidden, _ = naive.random_setting(rng, 6)
        mag = dag.to_mag(hidden)
        order = mag.topological_order()
        knowledge = Knowledge(tiers=[order[:2], order[3:5], order[5:]])
        result = ha.fci(Oracle(mag), knowledge=knowledge)
        marks = result.graph.marks
        assert result.valid
        assert ((marks == mag.marks) | (marks == CIRCLE) & mag.adjacent).all()


@pytest.mark.parametrize("search", [ha.pc, ha.fci])
def test_knowledge_that_makes_a_cycle_with_the_data_is_not_valid(search):
    oracle = Oracle(DAG.parse("a -> c <- b; c -> d -> e; a -> e; c -> e; b -> e"))
    assert not search(oracle, knowledge=Knowledge(required="e -> c")).valid


def test_pc_refuses_a_required_confounder():
    with pytest.raises(ha.KnowledgeError, match="Use FCI"):
        ha.pc(Oracle(DAG.parse("a -> b")), knowledge=Knowledge(required="a <-> b"))


@pytest.mark.parametrize("search", [ha.pc, ha.fci, ha.rfci])
@pytest.mark.parametrize("edge", ["a -> w", "w -> a"])
def test_a_required_edge_too_weak_to_detect_invents_no_collider(search, edge):
    free = search(FILES / "weak-required.csv").graph
    result = search(FILES / "weak-required.csv", knowledge=Knowledge(required=edge))
    assert {*result.graph.edges} == {*free.edges, tuple(edge.split())}
    assert [*result.decided_by_knowledge.values()] == [(tuple(edge.split()), None)]
    assert f"decided: {edge} (without it, no edge)" in str(result)


@pytest.mark.parametrize("search", [ha.pc, ha.fci, ha.rfci])
def test_a_required_edge_from_an_isolated_node_changes_no_other_mark(search):
    rng = np.random.default_rng(0)
    for _ in range(30):
        dag = naive.random_dag(rng, 6, degree=3)
        oracle, end = Oracle(DAG([*dag.nodes, "w"], dag.edges)), str(rng.choice(dag.nodes))
        edge = ("w", "->", end) if rng.random() < 0.5 else (end, "->", "w")
        found = search(oracle, knowledge=Knowledge(required=[edge])).graph
        assert {*found.edges} == {*search(oracle).graph.edges, edge}


@pytest.mark.parametrize("search", [ha.pc, ha.fci, ha.rfci])
def test_a_triple_on_which_knowledge_overrules_the_tests_is_named(search):
    def run(*tiers):
        return search(FILES / "paths.csv", columns=["x1", "m", "y"], knowledge=Knowledge(tiers))

    against = run(["x1", "y"], ["m"])
    assert against.overruled_triples == (("x1", "m", "y"),)
    assert any("overruled the tests on the triple x1, m, y" in note for note in against.notes)
    along = run(["x1"], ["m", "y"])
    assert not along.overruled_triples
    assert [*along.decided_by_knowledge] == [("x1", "m"), ("m", "y")]

    collider = Oracle(DAG.parse("a -> b <- c"))
    chain = search(collider, knowledge=Knowledge(required="b -> c"))
    assert chain.overruled_triples == (("a", "b", "c"),)
    agreed = search(collider, knowledge=Knowledge(forbidden="b -> c"))
    assert (agreed.decided_by_knowledge, agreed.overruled_triples) == ({}, ())
    assert "changed nothing" in agreed.notes[0]


@pytest.mark.parametrize("method", [ha.skeleton, ha.pc, ha.fci, ha.learn])
@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"tiers": [["x1"]]}, "tiers=[['x1'], ['m', 'y']]"),
        ({"tiers": [[], ["y"]], "required": "x1 -> m"}, "tiers=[['y'], ['x1', 'm']]"),
        ({"tiers": [["x1", "m", "y"]]}, "tiers=[['x1'], ['m'], ['y']]"),
        ({"forbidden": ""}, "knowledge=None"),
    ],
)
def test_knowledge_that_constrains_nothing_is_refused(method, arguments, advice):
    with pytest.raises(ha.KnowledgeError, match="constrains nothing") as refusal:
        method(FILES / "paths.csv", columns=["x1", "m", "y"], knowledge=Knowledge(**arguments))
    assert advice in str(refusal.value)


def test_a_lone_tier_with_a_star_is_knowledge(tmp_path):
    (path := tmp_path / "known.txt").write_text("/knowledge\naddtemporal\n1* a b\n")
    assert ha.fci(Oracle(DAG.parse("a -> b")), knowledge=path).graph == PAG.parse("a <-> b")
