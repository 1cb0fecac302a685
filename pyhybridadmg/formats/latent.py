"""The latent projection, which replaces hidden nodes by the edges that paths through them leave."""

from collections.abc import Iterable
from itertools import combinations

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import Link


def projected(view: View, names: Iterable[str] | None = None) -> View:
    """Return a graph without some hidden nodes, or without all. One that is selected on stays."""
    gone = set(view.hidden if names is None else names) - set(view.selected)
    if not gone:
        return view
    links = set(view.edges)
    for name in sorted(gone):
        links = _without(name, links)
    links = {min(e, Link(*e[::-1])) if e.arrow == "<->" else e for e in links}
    nodes = [name for name in view.nodes if name not in gone]
    hidden = [name for name in view.hidden if name not in gone]
    return View(nodes, sorted(links), view.kind, hidden=hidden, selected=view.selected)


def keeping_factors(view: View) -> View:
    """Project out the hidden nodes that are no factor, as in ``a <- u -> b`` for ``a <-> b``.

    A factor has three or more children, or two and an edge with another factor.
    """
    while view.hidden and not view.selected:
        counts = dict.fromkeys(view.hidden, 0)
        linked: set[str] = set()
        for a, arrow, b in set(view.edges):
            if a in counts:
                counts[a] += arrow == "->"
                linked |= {a, b} if b in counts and a != b else set()
        spare = [name for name, count in counts.items() if count < 2]
        spare = spare or [name for name, count in counts.items() if count + (name in linked) < 3]
        if not spare:
            break
        view = projected(view, spare[:1])
    return view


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
