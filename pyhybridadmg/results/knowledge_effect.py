"""What prior knowledge did to the answer of a score search."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.marks import Link
from pyhybridadmg.sem.equivalence import EquivalenceClass

STRONG_EVIDENCE: Final = 10.0
"""A difference in BIC that gives odds of about 150 to 1."""
_SHOWN: Final = 12


@dataclass(frozen=True)
class KnowledgeEffect:
    """How a result differs from the one that the same call gives without the knowledge."""

    cost: float
    """The rise in the method's score, on the scale of BIC."""
    decided: tuple[Link, ...]
    """The edges that the knowledge added or directed."""
    removed: tuple[Link, ...]
    """The edges found without it, whose pairs now have none."""

    @classmethod
    def between(cls, graph: Graph, free: Graph, cost: float) -> Self:
        """Compare a graph with the `free` one, which was found without the knowledge."""
        same, joined = set(free.edges), graph.adjacent
        decided = tuple(link for link in graph.edges if link not in same)
        removed = tuple(
            e for e in free.edges if not joined[graph.index(e.left), graph.index(e.right)]
        )
        return cls(round(cost, 6) + 0.0, decided, removed)

    @classmethod
    def between_classes(
        cls, members: EquivalenceClass, free: EquivalenceClass, cost: float
    ) -> Self:
        """Do likewise, where the knowledge has also decided each edge whose types it narrowed.

        Graphs with factors are compared by their projections.
        """
        graph = members.graph.projection()
        effect = cls.between(graph, free.graph.projection(), cost)
        own, new = set(members.graph.edges), set(effect.decided)

        def is_decided(link: Link) -> bool:
            if link not in own or not (open_ := free.edge_types(link.left, link.right)):
                return link in new
            kept = members.edge_types(link.left, link.right)
            return link.arrow not in open_ or kept == {link.arrow} != open_

        return replace(effect, decided=tuple(filter(is_decided, graph.edges)))

    def at(self, names: Collection[str]) -> Self:
        """Keep the edges at these variables."""
        decided, removed = (
            tuple(link for link in links if link.left in names or link.right in names)
            for links in (self.decided, self.removed)
        )
        return replace(self, decided=decided, removed=removed)

    def reordered(self, names: Sequence[str]) -> Self:
        """List and spell the edges as a graph with this order of nodes does."""
        decided, removed = (ADMG(names, links).edges for links in (self.decided, self.removed))
        return replace(self, decided=decided, removed=removed)

    def __str__(self) -> str:
        if not (self.decided or self.removed or self.cost):
            return "The knowledge did not change the best graph."
        verb = "cost" if self.cost >= 0 else "gained"
        sentences = [f"The knowledge {verb} {abs(self.cost):,.1f} in score."]
        if self.cost > STRONG_EVIDENCE:
            sentences.append("The data speak against it, or against the method's assumptions.")
        if self.decided:
            sentences.append(f"It, not the data, decided {_edges(self.decided)}.")
        if self.removed:
            sentences.append(f"It removed {_edges(self.removed)}.")
        return " ".join(sentences)


def _edges(links: Sequence[Link]) -> str:
    more = f" and {len(links) - _SHOWN:,} more" if len(links) > _SHOWN else ""
    return "; ".join(map(write_link, links[:_SHOWN])) + more
