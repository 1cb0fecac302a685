from itertools import pairwise

import networkx as nx
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.hybrid import possibly_bidirected, possibly_induced


def detours(graph, a, b):
    skeleton = nx.Graph(graph.directed_edges + graph.bidirected_edges)
    return [path for path in nx.all_simple_paths(skeleton, a, b) if len(path) > 2]


def all_colliders(graph, path):
    def has_head(other, node):
        return other in graph.parents(node) + graph.spouses(node)

    return all(
        has_head(path[i - 1], path[i]) and has_head(path[i + 1], path[i])
        for i in range(1, len(path) - 1)
    )


@pytest.mark.parametrize("seed", range(30))
def test_pbi_and_pid_are_what_listing_every_path_gives(seed):
    graph = ha.random_admg(6, max_in_degree=3, seed=seed)
    pbi, pid, superset = set(), set(), set()
    for a, b in graph.directed_edges + graph.bidirected_edges:
        for path in detours(graph, a, b):
            if {(a, b), *pairwise(path)} <= set(graph.directed_edges):
                pbi.add((a, b))
            if all_colliders(graph, path):
                superset.add((a, b))
                if set(path) <= {*graph.ancestors(a), *graph.ancestors(b)}:
                    pid.add((a, b))
    assert possibly_bidirected(graph) == pbi
    assert possibly_induced(graph) == pid
    assert possibly_induced(graph, exact=False) == superset


@pytest.mark.parametrize("seed", range(30))
def test_the_bidirected_edges_that_a_mag_directs_are_in_its_pbi(seed):
    graph = ha.random_admg(8, seed=seed)
    mag = graph.to_mag()
    disguised = {(a, b) for a, b in mag.directed_edges if a in graph.spouses(b)}
    assert disguised <= possibly_bidirected(mag)
