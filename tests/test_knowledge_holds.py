"""No learner breaks knowledge that was accepted, however much the data disagree with it."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.api.learn import learn

SEEDS = 60
ARROWHEAD_AT_RIGHT = {"->", "<->", "o->"}
SYMMETRIC = {"<->", "--", "o-o"}


def problem(seed, hidden=True):
    """Return data, and random knowledge that has nothing to do with their true graph."""
    rng = np.random.default_rng(seed)
    p = int(rng.integers(4, 9))
    data = ha.simulate(p, int(rng.choice([40, 300, 5000])), max_in_degree=3, seed=rng).data
    while True:
        levels = rng.integers(-int(rng.integers(3)), 3, p)  # Below 0 is no tier.
        pairs = [rng.permutation(pair).tolist() for pair in combinations(data.columns, 2)]
        forbidden = [
            (a, arrow, b)
            for a, b in pairs
            for arrow, chance in [("->", 0.2), ("<->", 0.15), ("--", 0.05)]
            if rng.random() < chance
        ]
        forbidden += [(b, "->", a) for a, b in pairs if rng.random() < 0.1]
        arrows = ["->", "->", "<->"] if hidden else ["->"]
        required = [(a, rng.choice(arrows), b) for a, b in pairs if rng.random() < 0.12]
        tiers = [data.columns[levels == level] for level in range(3)] if seed % 4 else None
        try:
            if knowledge := ha.Knowledge(tiers, forbidden, required).in_effect():
                return data, knowledge
        except ha.KnowledgeError:
            continue


def breaches(graph, knowledge):
    edges = {*graph.edges, *((b, arrow, a) for a, arrow, b in graph.edges if arrow in SYMMETRIC)}
    adjacent = {frozenset((a, b)) for a, _, b in edges}
    for link in knowledge.required:
        if link not in edges:
            yield "required", link
    for link in knowledge.forbidden:
        if {link.left, link.right} in adjacent if link.arrow == "--" else link in edges:
            yield "forbidden", link
    causes = nx.DiGraph(graph.directed_edges)
    causes.add_nodes_from(graph.nodes)
    for earlier, later in combinations(knowledge.tiers, 2):
        for a in earlier:
            for b in later:
                if nx.has_path(causes, b, a):
                    yield "backward path", (b, a)
                pointed = any((a, arrow, b) in edges for arrow in ARROWHEAD_AT_RIGHT)
                if {a, b} in adjacent and not pointed:
                    yield "no arrowhead at the later end", (a, b)


def test_the_check_sees_each_kind_of_breach():
    known = ha.Knowledge(["a", "b"], "c -> d; d -- a", "c <-> e")
    graph = ha.PAG.parse("b -> c -> d -> a; a o-o b; c o-> e")
    assert len(list(breaches(graph, known))) == 5


@pytest.mark.parametrize(
    ("search", "options"),
    [
        (ha.pc, {}),
        (ha.pc, {"maj_rule": True, "solve_confl": True}),
        (ha.fci, {}),
        (ha.fci, {"selection_bias": False, "conservative": True, "alpha": 0.3}),
        (ha.rfci, {}),
    ],
)
def test_constraint_based_searches(search, options):
    for seed in range(SEEDS):
        data, known = problem(seed, hidden=search is not ha.pc)
        graph = search(data, knowledge=known, **options).graph
        assert not list(breaches(graph, known)), (seed, known, graph)


@pytest.mark.parametrize("method", ["tempered", "hybrid", "greedy"])
def test_learn_with_its_class_and_its_near_graphs(method):
    for seed in range(SEEDS // 2):
        data, known = problem(seed)
        result = learn(data, method=method, knowledge=known, seed=seed, effort=0.2, n_jobs=1)
        near = [graph for graph, _ in result.near]
        bows = [fit.graph for fit in result.bow.fits] if result.bow else []
        for graph in [result.graph, *result.equivalence_class.witnesses, *near, *bows]:
            assert not list(breaches(graph, known)), (seed, known, graph)
