"""Reading a graph from whatever form it is in."""

from contextlib import suppress
from typing import Final, overload

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats import sources
from pyhybridadmg.formats.codings import Coding
from pyhybridadmg.formats.latent import projected
from pyhybridadmg.formats.view import View
from pyhybridadmg.graphs import types
from pyhybridadmg.graphs.base import Graph

_TRIED: Final = (types.ADMG, types.CPDAG, types.AncestralGraph, types.PDAG, types.PAG)
_KINDS: Final = {k.__name__: k for k in (*_TRIED, types.DAG, types.MAG, types.UndirectedGraph)}


@overload
def read_graph[G: Graph](source: object, kind: type[G], *, coding: Coding | None = None) -> G: ...
@overload
def read_graph(source: object, kind: None = None, *, coding: Coding | None = None) -> Graph: ...
def read_graph(
    source: object, kind: type[Graph] | None = None, *, coding: Coding | None = None
) -> Graph:
    """Read a graph from a file, from text or from a networkx graph.

    The text may be arrows, dagitty, DOT, lavaan, Tetrad, our JSON, an edge table or a matrix.
    Selected nodes are conditioned on. A latent node of dagitty, DOT or Tetrad stays as a hidden
    node if it has three children, or two and an edge with another that stays; the others are
    projected out.

    Parameters
    ----------
    kind
        The type to return. By default it is the one that the source names, or else the first of
        `ADMG`, `CPDAG`, `AncestralGraph`, `PDAG` and `PAG` that can hold the edges.
    coding
        The coding of a matrix that does not show it.

    Examples
    --------
    >>> read_graph("dag { u [latent]; u -> {a b}; b -> c }")
    ADMG.parse('a <-> b; b -> c')
    """
    return graph_of(sources.read(source, coding), kind)


def graph_of(view: View, kind: type[Graph] | None = None) -> Graph:
    """Return the graph that a source describes. See `read_graph`."""
    if view.selected:
        view = _conditioned(projected(view)).to_view()
    if kind := kind or _KINDS.get(view.kind or ""):
        return kind.from_view(view)
    used = {link.arrow for link in view.edges}
    able = [kind for kind in _TRIED if used <= set(kind.arrows)] or [types.PAG]
    for kind in able[:-2] if "--" in used else ():
        with suppress(GraphError):
            return kind.from_view(view)
    return (types.PDAG if "--" in used and len(able) > 1 else able[0]).from_view(view)


def _conditioned(view: View) -> types.MAG:
    """Return the MAG of the nodes that are not selected on."""
    kind = types.MAG if view.kind == "MAG" else types.ADMG
    if view.kind == "PAG" or any(link.arrow not in kind.arrows for link in view.edges):
        raise GraphError(
            f"{next(iter(view.selected))!r} is selected on, which a graph can show only when the "
            "direction of each edge is known."
        )
    return kind(view.nodes, view.edges).to_mag(selected=view.selected)
