"""The edges of a MAG that the ADMG behind it may not have: pbi and pid."""

from pyhybridadmg.graphs.types import AcyclicGraph
from pyhybridadmg.marks import Edge


def possibly_bidirected(graph: AcyclicGraph) -> frozenset[Edge]:
    """Return pbi: the directed edges with a second directed path beside them.

    Where ``a`` is an ancestor of ``b``, a MAG shows ``a <-> b`` as ``a -> b``.

    Examples
    --------
    >>> from pyhybridadmg import ADMG
    >>> sorted(possibly_bidirected(ADMG.parse("a -> b -> c -> d; a -> d")))
    [('a', 'd')]
    """
    families = graph.families

    def has_detour(a: int, b: int) -> bool:
        return bool(families.children[a] & families.ancestors[b] & ~(1 << b))

    return frozenset(edge for edge in graph.directed_edges if has_detour(*map(graph.index, edge)))


def possibly_induced(graph: AcyclicGraph, *, exact: bool = True) -> frozenset[Edge]:
    """Return pid: the edges whose ends are also joined by an inducing path.

    A MAG joins the ends of every inducing path, whether or not the ADMG does. With
    ``exact=False`` any other path of colliders counts, be they ancestors of an end or not, which
    gives the superset of Turnbull's section 3.5.2.

    Examples
    --------
    >>> from pyhybridadmg import ADMG
    >>> sorted(possibly_induced(ADMG.parse("a -> b -> c -> d; b <-> d; a -> d")))
    [('a', 'd')]
    >>> triangle = ADMG.parse("a -> b <-> c; a -> c")
    >>> sorted(possibly_induced(triangle)), sorted(possibly_induced(triangle, exact=False))
    ([], [('a', 'b'), ('a', 'c')])
    """
    families = graph.families
    joined = families.joined_by_inducing_path if exact else families.joined_by_colliders
    edges = graph.directed_edges + graph.bidirected_edges
    return frozenset(edge for edge in edges if joined(*map(graph.index, edge)))
