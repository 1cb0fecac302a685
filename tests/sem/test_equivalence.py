import pickle
from itertools import combinations, count, islice, product

import numpy as np
import pytest

from pyhybridadmg import ADMG, DAG, MAG, PAG, GraphError, KnowledgeError, SettingError
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.sem.equivalence import equivalence_class, equivalent, representative_of
from pyhybridadmg.sem.ricf import closed_form, ricf
from pyhybridadmg.sem.simulation import random_admg, random_model

TYPES = ("->", "<-", "<->")


def random_graph(p, density, rng, confounded=0.3):
    edges = np.triu(rng.random((p, p)) < density, 1)
    both = edges & (rng.random((p, p)) < confounded)
    shuffle = np.ix_(*[rng.permutation(p)] * 2)
    names = [f"v{i}" for i in rng.permutation(p)]
    return ADMG.from_matrices(names, (edges & ~both)[shuffle], (both | both.T)[shuffle])


def correlation_of(graph, seed=0):
    """A generic matrix of the model, with no weak edge."""
    rng, p = np.random.default_rng(seed), len(graph.nodes)
    values = rng.uniform(0.5, 1, (p, p)) * rng.choice([-1, 1], (p, p))
    errors = np.triu(values * graph.bidirected)
    errors += errors.T + np.diag(np.abs(errors + errors.T).sum(0) + rng.uniform(0.3, 0.6, p))
    total = np.linalg.inv(np.eye(p) - values * graph.directed)
    sigma = total.T @ errors @ total
    return sigma / np.sqrt(np.outer(*[np.diag(sigma)] * 2))


def orientations(adjacent):
    pairs = np.argwhere(np.triu(adjacent))
    for kinds in product(range(3), repeat=len(pairs)):
        directed = np.zeros_like(adjacent)
        for (a, b), kind in zip(pairs, kinds, strict=True):
            directed[a, b], directed[b, a] = kind == 0, kind == 1
        if len(topological_order(directed)) == len(adjacent):
            yield directed, adjacent & ~directed & ~directed.T


def naive_class(graph):
    """Try every orientation with the closed form, in floating point."""
    sigma, gaps = correlation_of(graph), np.triu(~graph.adjacent, 1)
    return {
        ADMG.from_matrices(graph.nodes, directed, bidirected)
        for directed, bidirected in orientations(graph.adjacent)
        if np.abs(closed_form(sigma, directed)[1][gaps]).max(initial=0) < 1e-9
    }


def type_in(graph, a, b):
    i, j = graph.index(a), graph.index(b)
    return "->" if graph.directed[i, j] else "<-" if graph.directed[j, i] else "<->"


def assert_matches(found, members):
    assert found.complete
    assert not found.unsettled
    listed = list(found)
    assert len(listed) == len(members)
    assert set(listed) == members
    for (a, b), types in found.types.items():
        assert types == {type_in(member, a, b) for member in members}
        for arrow in types:
            witness = found.witness(a, arrow, b)
            assert witness in members
            assert type_in(witness, a, b) == arrow
    assert (found.directed == np.any([m.directed for m in members], axis=0)).all()
    assert (found.bidirected == np.any([m.bidirected for m in members], axis=0)).all()
    pairs = sorted(map(sorted, found.types))
    assert found.representative == min(
        members,
        key=lambda m: (len(m.bidirected_edges), [TYPES.index(type_in(m, *e)) for e in pairs]),
    )
    for member in listed[:: 1 + len(listed) // 3]:
        assert representative_of(member, found.constraints) == found.representative


@pytest.mark.parametrize("seed", range(40))
def test_class_is_that_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(4 + seed % 3, 0.7, rng)
    while len(graph.edges) > 7:
        graph = random_graph(len(graph.nodes), 0.6, rng)
    assert_matches(equivalence_class(graph), naive_class(graph))


@pytest.mark.parametrize("seed", range(6))
def test_class_is_the_graphs_that_ricf_scores_alike_on_any_skeleton(seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(4, 0.7, rng)
    sigma = correlation_of(graph)
    saturated = np.linalg.slogdet(sigma)[1] + 4
    alike = set()
    for pairs in combinations(combinations(range(4), 2), len(graph.edges)):
        adjacent = np.zeros((4, 4), bool)
        for a, b in pairs:
            adjacent[a, b] = adjacent[b, a] = True
        for directed, bidirected in orientations(adjacent):
            if 10_000 * (ricf(sigma, directed, bidirected, max_iter=30).misfit - saturated) < 1e-4:
                alike.add(ADMG.from_matrices(graph.nodes, directed, bidirected))
    assert set(equivalence_class(graph)) == alike


@pytest.mark.parametrize("seed", range(40))
def test_knowledge_keeps_the_members_that_obey_it(seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(5, 0.5, rng, confounded=0.1)
    a, b, c, d, _ = rng.permutation(graph.nodes)
    known = Knowledge(
        tiers=[[a], [b]],
        forbidden=[(c, ["->", "<->"][seed % 2], d)],
        required=[e for e in graph.edges[:1] if seed % 3 == 0 and not {b, c} & {*e}],
    )
    obeying = {
        member
        for member in equivalence_class(graph)
        if b not in member.ancestors(a)
        and type_in(member, c, d) + str(member.adjacent[member.index(c), member.index(d)])
        != known.forbidden[0].arrow + "True"
        and set(known.required) <= {e for x, t, y in member.edges for e in both(x, t, y)}
    }
    if obeying:
        found = equivalence_class(graph, known)
        assert_matches(found, obeying)
        assert (graph in found) == (graph in obeying)
    else:
        with pytest.raises(KnowledgeError, match="any equivalent one"):
            equivalence_class(graph, known)


def both(left, arrow, right):
    return [(left, arrow, right), *([(right, arrow, left)] if arrow == "<->" else [])]


def test_tiers_rule_out_a_backward_path_through_a_node_without_a_tier():
    found = equivalence_class(ADMG.parse("a -> m -> b"), Knowledge(tiers=[["a"], ["b"]]))
    assert ADMG.parse("a <- m -> b") in set(found)
    assert ADMG.parse("a <- m <- b") not in set(found)
    assert ADMG.parse("a <- m <- b") not in found


def test_a_required_edge_between_nodes_that_are_not_adjacent_leaves_no_member():
    with pytest.raises(KnowledgeError):
        equivalence_class(ADMG.parse("a -> b -> c"), Knowledge(required="a -> c"))


@pytest.mark.parametrize("seed", range(12))
def test_result_depends_on_neither_the_member_nor_the_node_order(seed):
    rng = np.random.default_rng(seed)
    found = equivalence_class(random_graph(9, [0.3, 0.6, 0.9][seed % 3], rng))
    for member in found.witnesses[-3:]:
        again = equivalence_class(member.reordered(rng.permutation(member.nodes)))
        assert again.representative == found.representative
        assert all(again.edge_types(*pair) == types for pair, types in found.types.items())


@pytest.mark.parametrize("seed", range(6))
def test_witnesses_of_larger_graphs_fit_the_same_matrix(seed):
    graph = random_graph(10, 0.85, np.random.default_rng(seed))
    sigma = correlation_of(graph)
    for member in equivalence_class(graph).witnesses:
        assert np.abs(closed_form(sigma, member.directed)[1][np.triu(~graph.adjacent, 1)]).max(
            initial=0
        ) == pytest.approx(0, abs=1e-8)


def test_equivalent_agrees_with_floating_point_on_one_edge_changes():
    graph = random_admg(10, seed=3)
    sigma = random_model(graph, seed=1).covariance.to_numpy()
    verdicts = []
    for edge in graph.directed_edges:
        links = [(a, "<->" if (a, b) == edge else t, b) for a, t, b in graph.edges]
        other = ADMG(graph.nodes, links)
        fits = np.abs(closed_form(sigma, other.directed)[1][np.triu(~graph.adjacent, 1)]).max()
        verdicts.append(equivalent(graph, other))
        assert verdicts[-1] == equivalent(other, graph) == (fits < 1e-7)
    assert not all(verdicts)


def test_a_verma_constraint_parts_graphs_with_one_mag():
    verma = ADMG.parse("a -> b -> c -> d; a -> c; b <-> d")
    assert not equivalent(verma, verma.to_mag())
    assert equivalent(verma, verma.reordered("dcba"))


def test_equivalent_graphs_can_differ_in_a_shielded_collider():
    assert equivalent(ADMG.parse("a -> b -> c; a -> c"), ADMG.parse("a -> b <- c; a <-> c"))
    assert equivalent(DAG.parse("a -> b"), MAG.parse("a <-> b"))


def test_a_complete_graph_takes_every_type_and_is_represented_by_a_dag():
    names = [f"v{i:02}" for i in range(14)]
    graph = ADMG(names, [(a, "<->", b) for a, b in combinations(names, 2)])
    found = equivalence_class(graph)
    assert found.complete
    assert set(found.types.values()) == {frozenset(TYPES)}
    assert found.representative.directed_edges == tuple(combinations(names, 2))
    assert len(set(islice(found, 50))) == 50


def test_each_square_needs_one_bidirected_edge():
    squares = [f"b{i} -> a{i}; c{i} -> b{i}; c{i} <-> d{i}; d{i} -> a{i}" for i in range(8)]
    rings = [f"p{i} <-> q{i} <-> r{i} -> s{i} <-> p{i}" for i in range(8)]
    parts = [ADMG.parse(text) for text in squares + rings]
    fewest = sum(min(len(m.bidirected_edges) for m in equivalence_class(g)) for g in parts)
    found = equivalence_class(ADMG.parse("; ".join(squares + rings)))
    assert 0 < fewest == len(found.representative.bidirected_edges)


def test_a_short_budget_is_admitted_and_brackets_the_truth():
    graph = random_graph(9, 0.9, np.random.default_rng(1))
    whole, part = equivalence_class(graph), equivalence_class(graph, effort=1e-4)
    assert whole.complete
    assert not part.complete
    assert "did not finish" in str(part)
    assert part.representative in whole
    for pair, types in whole.types.items():
        assert part.types[pair] <= types <= part.types[pair] | part.unsettled.get(pair, set())
    assert list(islice(part, 30)) == list(islice(whole, 30))


def test_a_request_to_stop_ends_a_large_search_but_not_a_small_one(monkeypatch):
    small = equivalence_class(ADMG.parse("a <-> b -> c"), stop=lambda: True)
    assert small.complete
    assert not small.representative.bidirected.any()

    star = ADMG.parse("; ".join(f"hub -> v{i}" for i in range(300)))
    asked = count()
    begun = equivalence_class(star, stop=lambda: next(asked) > 20)
    assert not begun.complete
    assert begun.representative in begun

    monkeypatch.setattr("pyhybridadmg.sem.equivalence.solver.Minisat22", None)
    unbegun = equivalence_class(star, stop=lambda: True)
    assert (unbegun.representative, unbegun.complete) == (star, False)
    assert unbegun.unsettled["hub", "v0"] == {"<-", "<->"}


@pytest.mark.parametrize("text", ["", "a", "a; b"])
def test_a_graph_without_edges_is_alone(text):
    graph = ADMG.parse(text)
    found = equivalence_class(graph)
    assert (list(found), dict(found.types), found.complete) == ([graph], {}, True)


def test_a_class_survives_pickling():
    found = equivalence_class(ADMG.parse("a -> b -> c"), Knowledge(forbidden="a <-> b"))
    assert found.edge_types("b", "a") == {"->", "<-"}
    assert set(pickle.loads(pickle.dumps(found))) == set(found)


def test_bad_input_is_named():
    chain = ADMG.parse("a -> b -> c")
    with pytest.raises(GraphError, match="a -> b and a <-> b"):
        equivalence_class(ADMG.parse("a -> b; a <-> b"))
    with pytest.raises(GraphError, match="PAG"):
        equivalence_class(PAG.parse("a o-o b"))
    with pytest.raises(GraphError, match="only one has 'c'"):
        equivalent(chain, ADMG.parse("a -> b"))
    with pytest.raises(GraphError, match="No member"):
        equivalence_class(chain).witness("a", "->", "c")
    with pytest.raises(SettingError):
        equivalence_class(chain, effort=0)
