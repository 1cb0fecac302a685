"""Whether two graphs are equivalent."""

from __future__ import annotations

import numpy as np

from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.types import ADMG, AcyclicGraph
from pyhybridadmg.sem.equivalence.algebra import Reference


def equivalent(graph: Graph, other: Graph) -> bool:
    """Say whether two bow-free graphs impose the same constraints on a covariance matrix.

    Nodes are matched by name. This is finer than Markov equivalence, as it counts Verma
    constraints too. With hidden nodes, it raises `GraphError` unless the graphs would be equivalent
    if those were observed, or differ in the separations of their observed nodes.

    Examples
    --------
    >>> equivalent(ADMG.parse("a -> b -> c"), ADMG.parse("a <-> b -> c"))
    True
    >>> equivalent(ADMG.parse("a -> b -> c"), ADMG.parse("a -> b <-> c"))
    False
    """
    graph, other = bow_free(graph), bow_free(other)
    if graph.hidden or other.hidden:
        return _equivalent_margins(graph, other)
    return equivalent_wholes(graph, aligned(other, graph))


def equivalent_wholes(graph: Graph, other: Graph) -> bool:
    """Say whether two graphs with one order of nodes would be equivalent with none hidden."""
    if (graph.adjacent != other.adjacent).any():
        return False
    directed = np.array(other.directed)
    reference = Reference(graph.directed, graph.bidirected)
    return reference.conflict(directed, directed, minimal=False) is None


def _equivalent_margins(graph: AcyclicGraph, other: AcyclicGraph) -> bool:
    aligned(ADMG(other.observed), ADMG(graph.observed))
    if len(graph.hidden) == len(other.hidden):
        # Hidden nodes are matched by name if they can be, and else in the order of their children.
        name = {node: node for node in other.nodes}
        if set(graph.hidden) != set(other.hidden):
            theirs, ours = (
                sorted(g.hidden, key=lambda node: sorted(g.children(node))) for g in (other, graph)
            )
            name |= dict(zip(theirs, ours, strict=True))
        renamed = ADMG(graph.nodes, [(name[a], arrow, name[b]) for a, arrow, b in other.edges])
        if equivalent_wholes(graph, renamed):
            return True
    if graph.to_pag() != other.to_pag():
        return False
    raise GraphError(
        "Cannot tell whether these graphs with hidden nodes are equivalent. They have the same "
        "separations, but may differ in the ranks that they impose. Compare their fits."
    )


def aligned[G: Graph](graph: G, model: Graph) -> G:
    """Return `graph` in the node order of `model`, which must have the same names."""
    if graph.nodes == model.nodes:
        return graph
    if odd := sorted(set(graph.nodes) ^ set(model.nodes)):
        raise GraphError(f"The graphs must have the same nodes, but only one has {listed(odd)}.")
    return graph.reordered(model.nodes)


def bow_free(graph: object) -> AcyclicGraph:
    """Return a graph if equivalence is defined for it, or raise `GraphError`."""
    if not isinstance(graph, AcyclicGraph) or graph.undirected_edges:
        raise GraphError(
            "Equivalence is defined for graphs with only -> and <-> edges, such as "
            f"ADMG.parse('a -> b <-> c'), but not for this {type(graph).__name__}."
        )
    if isinstance(graph, ADMG) and graph.bows:
        a, b = map(quote, graph.bows[0])
        raise GraphError(
            f"Equivalence is defined for bow-free graphs, but this has {a} -> {b} and {a} <-> {b}."
        )
    return graph
