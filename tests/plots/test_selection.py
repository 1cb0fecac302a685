import itertools

import networkx as nx
import pytest

import pyhybridadmg as ha
from pyhybridadmg import ADMG, CPDAG
from pyhybridadmg.plots.selection import select

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


@pytest.mark.parametrize("seed", range(3))
def test_paths_are_those_that_networkx_lists(seed):
    graph = ha.random_admg(8, max_in_degree=3, seed=seed)
    causal = nx.DiGraph(graph.directed_edges)
    for a, b in itertools.permutations(causal, 2):
        view = select(graph.to_view(), paths=(a, b))
        listed = {edge for path in nx.all_simple_edge_paths(causal, a, b) for edge in path}
        nodes = {a, b, *itertools.chain(*listed)}
        arcs = {edge for edge in graph.bidirected_edges if set(edge) <= nodes}
        assert ({e[::2] for e in view.edges}, set(view.nodes)) == (listed | arcs, nodes)
        assert ("no directed path" in view.notes[0]) == (not listed)


def test_paths_follow_undirected_edges_but_not_into_a_dead_end():
    view = select(CPDAG.parse("b -- m -- a; m -- dead; b -- after").to_view(), paths=("a", "b"))
    assert (set(view.nodes), len(view.edges)) == ({"a", "m", "b"}, 2)


def test_paths_keep_the_factors_that_confound_them():
    arrows = "a -> b; F -> a; F -> b; F -> c; G -> a; G -> c; G -> d"
    graph = ADMG([*"abcdFG"], ADMG.parse(arrows).edges, hidden=["F", "G"])
    assert set(select(graph.to_view(), paths=("a", "b")).nodes) == {*"abF"}


def test_a_neighbourhood_reaches_along_any_edge():
    view = ADMG.parse("a -> b <-> c -> d -> e; a -> c; lone").to_view()
    assert set(select(view, around="b").nodes) == {*"abc"}
    assert len(select(view, around="b").edges) == 3
    assert set(select(view, around=["b", "lone"], steps=2).nodes) == {*"abcd", "lone"}


def test_a_filter_by_probability_agrees_with_the_result_and_says_so(result):
    view = select(result.to_view(), min_probability=0.9)
    assert 0 < len(view.edges) < len(result.graph.edges)
    assert tuple(view.edges) == result.determined
    texts = [text.get_text() for text in result.plot(min_probability=0.9).axes[0].texts]
    assert texts[-1].endswith(f"0.9: {len(view.edges)} of {len(result.graph.edges)}")
