"""How a graph would differ in another order of the columns, or without the knowledge."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pyhybridadmg.formats.arrows import quote, write_link
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.marks import Edge, Link

Versions = Mapping[Edge, tuple[Link | None, ...]]
"""For some pairs, the result's edge and then those of other runs. None is no edge."""

_SHOWN = 12


def differences(graph: Graph, other: Graph) -> dict[Edge, tuple[Link | None, Link | None]]:
    """Return the edge that each graph has on every pair where they differ."""
    if graph == other:
        return {}
    ours, theirs = (
        {tuple(sorted(map(graph.index, (link.left, link.right)))): link for link in each.edges}
        for each in (graph, other.reordered(graph.nodes))
    )
    return {
        (graph.nodes[a], graph.nodes[b]): (ours.get((a, b)), theirs.get((a, b)))
        for a, b in sorted(ours.keys() | theirs.keys())
        if ours.get((a, b)) != theirs.get((a, b))
    }


@dataclass(frozen=True)
class OrderCheck:
    """The edges that changed when the search was run in other orders of the columns."""

    edges: Versions = field(default_factory=dict)
    orders: int = 1
    """How many orders were compared, counting the given one."""
    p: int = 0

    def notes(self, method: str) -> list[str]:
        """Return what to tell the user."""
        if self.orders == 1:
            return ["Whether the marks depend on the order of the columns was not checked."]
        if not self.edges:
            return []
        every = self.orders == math.factorial(self.p)
        tried = (
            f"in all {self.orders} orders"
            if every
            else f"in {self.orders} orders; others may add more"
        )
        remedy = {
            "skeleton": "method='stable' gives one skeleton in every order.",
            "pc": "With a stable skeleton, maj_rule=True and solve_confl=True (--maj-rule "
            "--solve-confl) give one graph in every order.",
        }.get(method, "maj_rule=True (--maj-rule) removes much of this dependence.")
        return [
            f"These marks depend on the order of the columns ({tried}): "
            f"{_describe(self.edges, 'or', 'order_dependent')}. {remedy}"
        ]


@dataclass(frozen=True)
class KnowledgeEffect:
    """What prior knowledge did to a graph."""

    edges: Versions | None
    """The edges that differ without it; None if that search could not be finished."""
    overruled: Mapping[tuple[str, str, str], bool]
    """Each triple that goes against the tests, and whether they made it a collider."""

    def notes(self) -> list[str]:
        """Return what to tell the user."""
        if self.edges is None:
            notes = ["Which edges the knowledge decided is unknown: a search without it ran long."]
        elif self.edges:
            edges = _describe(self.edges, "without it,", "decided_by_knowledge")
            notes = [f"The knowledge, not the data, decided: {edges}."]
        else:
            notes = ["The knowledge changed nothing: the data alone give this graph."]
        triples = []
        for triple, collider in self.overruled.items():
            a, b, c = map(quote, triple)
            verdict = f"without {b}, so it is a" if collider else f"given {b}, so it is no"
            triples.append(f"{a}, {b}, {c} (they separate {a} and {c} {verdict} collider)")
        if triples:
            notes.append(
                f"The knowledge overruled the tests on the triple{'s' * (len(triples) > 1)} "
                f"{_first(triples, 'overruled_triples')}."
            )
        return notes


def _describe(edges: Versions, word: str, attribute: str) -> str:
    def text(pair: Edge) -> str:
        ours, *others = edges[pair]
        first = write_link(ours) if ours else f"no edge between {' and '.join(map(quote, pair))}"
        rest = " or ".join(write_link(link) if link else "no edge" for link in others)
        return f"{first} ({word} {rest})"

    return _first(map(text, edges), attribute)


def _first(items: Iterable[str], attribute: str) -> str:
    texts = list(items)
    if len(texts) > _SHOWN:
        texts[_SHOWN:] = [f"and {len(texts) - _SHOWN:,} more, in {attribute}"]
    return "; ".join(texts)
