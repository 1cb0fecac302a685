"""The graph over the observed nodes of a text or a file."""

from itertools import combinations
from typing import cast

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats import sources
from pyhybridadmg.formats.codings import Coding
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import Link


def read_observed(source: object, coding: Coding | None) -> View:
    """Return the graph that a source holds, with its latent nodes projected out.

    A node that is selected on stays, even if it is latent too.
    """
    if hasattr(graph := getattr(source, "graph", source), "to_view"):
        return cast(View, graph.to_view())
    view = sources.read(source, coding)
    if not set(view.nodes) - set(view.hidden):
        raise GraphError("The graph is empty: it has no nodes.")
    links = set(view.edges)
    hidden = set(view.hidden) - set(view.selected)
    for name in sorted(hidden):
        links = _without(name, links)
    nodes = [name for name in view.nodes if name not in hidden]
    return View(nodes, sorted(links), view.kind, selected=view.selected)


def _without(hidden: str, links: set[Link]) -> set[Link]:
    """Return the latent projection: the edges that paths through `hidden` leave behind."""
    touching = {link for link in links if hidden in (link.left, link.right)}
    if any(link.arrow not in ("->", "<->") for link in touching):
        raise GraphError(f"The latent node {hidden!r} has an edge that is not -> or <->.")
    if Link(hidden, "->", hidden) in touching:
        raise GraphError(f"The graph has a cycle through the latent node {hidden!r}.")
    children = {b for a, arrow, b in touching if arrow == "->" and a == hidden}
    added = {Link(a, "<->", b) for a, b in combinations(children, 2)}
    for a, arrow, b in touching:
        if b == hidden or arrow == "<->":
            other = a if b == hidden else b
            added |= {
                Link(other, arrow, child) for child in children if (child, arrow) != (other, "<->")
            }
    return links - touching | added
