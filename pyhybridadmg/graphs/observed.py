"""The graph over the observed nodes of a text or a file."""

from itertools import combinations
from typing import cast

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats import sources
from pyhybridadmg.formats.codings import Coding
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import Link


def read_observed(source: object, coding: Coding | None) -> View:
    """Return the graph that a source holds, with its latent nodes projected out."""
    if hasattr(graph := getattr(source, "graph", source), "to_view"):
        return cast(View, graph.to_view())
    view = sources.read(source, coding)
    if not set(view.nodes) - set(view.hidden):
        raise GraphError("The graph is empty: it has no nodes.")
    links = set(view.edges)
    for hidden in view.hidden:
        links = _without(hidden, links)
    return View([name for name in view.nodes if name not in view.hidden], list(links), view.kind)


def _without(hidden: str, links: set[Link]) -> set[Link]:
    """Return the latent projection: the edges that paths through `hidden` leave behind."""
    touching = {link for link in links if hidden in (link.left, link.right)}
    if any(link.arrow not in ("->", "<->") for link in touching):
        raise GraphError(f"The latent node {hidden!r} has an edge that is not -> or <->.")
    children = {b for a, arrow, b in touching if arrow == "->" and a == hidden}
    added = {Link(a, "<->", b) for a, b in combinations(children, 2)}
    for a, arrow, b in touching:
        if b == hidden or arrow == "<->":
            other = a if b == hidden else b
            added |= {
                Link(other, arrow, child) for child in children if (child, arrow) != (other, "<->")
            }
    return links - touching | added
