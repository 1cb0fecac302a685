"""Graph theory by definition, for small graphs."""

from contextlib import suppress
from itertools import combinations, product

import networkx as nx
import numpy as np

import pyhybridadmg as ha


def subsets(items):
    return [chosen for size in range(len(items) + 1) for chosen in combinations(items, size)]


def every_graph(kind, names, arrows):
    """Yield each graph of this kind in which a pair has one of the arrows, or no edge."""
    pairs = list(combinations(names, 2))
    for choice in product([None, *arrows], repeat=len(pairs)):
        edges = [
            (b, "->", a) if arrow == "<-" else (a, arrow, b)
            for (a, b), arrow in zip(pairs, choice, strict=True)
            if arrow
        ]
        try:
            yield kind(names, edges)
        except ha.GraphError:
            continue


def separations(graph, names=None, selected=()):
    """Return every separation that holds among `names`."""
    names = names or graph.nodes
    return frozenset(
        (a, b, given)
        for a, b in combinations(names, 2)
        for given in subsets([name for name in names if name not in (a, b)])
        if graph.m_separated(a, b, [*given, *selected])
    )


def canonical_dag(graph):
    """Replace each ``<->`` by a hidden cause, and each ``--`` by a selected effect."""
    dag = nx.DiGraph(graph.directed_edges)
    dag.add_nodes_from(graph.nodes)
    dag.add_edges_from((pair, end) for pair in graph.bidirected_edges for end in pair)
    dag.add_edges_from((end, pair) for pair in graph.undirected_edges for end in pair)
    return dag, set(graph.undirected_edges)


def random_dag(rng, p, degree=2.5):
    """Return a DAG whose causal order is not the order of its names."""
    order = rng.permutation(p)
    directed = np.triu(rng.random((p, p)) < degree / (p - 1), 1)[np.ix_(order, order)]
    return ha.DAG.from_matrices([f"v{i}" for i in range(p)], directed)


def random_setting(rng, p, degree=2.5):
    """Return a DAG on `p` seen nodes, and those that are hidden and selected."""
    hidden, selected = int(rng.integers(4)), int(rng.choice([0, 0, 1, 2]))
    dag = random_dag(rng, p + hidden + selected, degree)
    return dag, dag.nodes[p : p + hidden], dag.nodes[p + hidden :]


def every_dag(graph):
    """Return the DAGs of a partly directed graph; any other graph stands for itself."""
    if not graph.undirected_edges:
        return [ha.ADMG(graph.nodes, graph.edges)]
    fixed, dags, whole = [e for e in graph.edges if e.arrow == "->"], [], graph.to_cpdag()
    for ways in product(*[[(a, "->", b), (b, "->", a)] for a, b in graph.undirected_edges]):
        with suppress(ha.GraphError):
            dag = ha.ADMG(graph.nodes, [*fixed, *ways])
            dags += [dag] * (dag.to_cpdag() == whole)
    return dags
