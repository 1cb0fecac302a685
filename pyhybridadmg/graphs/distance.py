"""How far apart two graphs are, as they are drawn."""

from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.types import AcyclicGraph


def over_observed(graph: Graph) -> Graph:
    """Return the projection of a graph with hidden nodes, and any other graph as it is."""
    return graph.projection() if isinstance(graph, AcyclicGraph) and graph.hidden else graph


def shd(g1: Graph, g2: Graph) -> int:
    """Return the structural Hamming distance: the pairs of nodes whose edges differ in any way.

    The graphs may be of any kinds, and are matched by name, once hidden nodes are projected out.
    This is pcalg's ``shd``; `compare` also scores equivalence classes.

    Examples
    --------
    >>> from pyhybridadmg import CPDAG, DAG
    >>> shd(DAG.parse("a -> b <- c"), CPDAG.parse("a -- b; c"))
    2
    """
    if not (isinstance(g1, Graph) and isinstance(g2, Graph)):
        raise GraphError("shd takes two graphs. A result keeps its own in .graph.")
    g1, g2 = map(over_observed, (g1, g2))
    if lone := set(g1.nodes) ^ set(g2.nodes):
        raise GraphError(f"Only one of the two graphs has a node named {min(lone)!r}.")
    differing = set(g1.edges) ^ set(g2.reordered(g1.nodes).edges)
    return len({frozenset((link.left, link.right)) for link in differing})
