"""What there is to show of a graph, a fit or a result."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pyhybridadmg.discovery.assessment import Margin
from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.marks import Edge, Link
from pyhybridadmg.sem.equivalence.classes import EquivalenceClass, mirror
from pyhybridadmg.sem.fit import Fit


@dataclass(frozen=True)
class Subject:
    """A graph, with its fit and its class or margins if it came with them."""

    graph: Graph
    fit: Fit | None = None
    equivalents: EquivalenceClass | None = None
    inputs: tuple[Path | None, ...] = ()
    """The files that no output may overwrite."""
    margins: Mapping[Edge, Margin] | None = None

    @classmethod
    def of(cls, thing: Any) -> Self:
        """Take a graph, a `Fit`, an `EquivalenceClass`, or any result that has a graph."""
        if isinstance(thing, Graph):
            return cls(thing)
        if isinstance(thing, EquivalenceClass):
            return cls(thing.representative, None, thing)
        if not isinstance(getattr(thing, "graph", None), Graph):
            raise GraphError(f"Expected a graph, a fit or a result, not a {type(thing).__name__}.")
        fit = thing if isinstance(thing, Fit) else getattr(thing, "fit", None)
        source = fit.data.source if fit else getattr(thing, "source", None)
        if (margins := getattr(thing, "margins", None)) is not None:
            return cls(thing.graph, fit, None, (source,), margins)
        return cls(thing.graph, fit, getattr(thing, "equivalence_class", None), (source,))

    def weights(self, *, standardized: bool) -> dict[Link, float]:
        """Return each edge's estimate, and each variance as ``a <-> a``; nothing without a fit."""
        if self.fit is None:
            return {}
        table = self.fit.estimates(standardized=standardized).dropna(subset="estimate")
        links = map(Link, table["left"], table["arrow"], table["right"])
        return dict(zip(links, table["estimate"], strict=True))

    def alternatives(self) -> dict[Link, list[str]]:
        """Return the edges that the data do not determine, with the other types each could be.

        ``"none"`` among them says that the pair could have no edge.
        """
        if (margins := self.margins) is not None:
            states = {
                link: margins[link.left, link.right].alternatives for link in self.graph.edges
            }
            return {link: list(others) for link, others in states.items() if others}
        if (found := self.equivalents) is None:
            return {}
        others = {}
        unsettled = found.unsettled
        for link in self.graph.edges:
            a, arrow, b = link
            types = found.edge_types(a, b) | unsettled.get((a, b), set())
            types |= set(map(mirror, unsettled.get((b, a), ())))
            if rest := sorted(types - {arrow}):
                others[link] = rest
        return others
