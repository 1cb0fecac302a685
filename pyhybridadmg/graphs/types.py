"""The kinds of graph, each with its invariants and its conversions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations
from typing import ClassVar

import networkx as nx

from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.marks import Edge, Link
from pyhybridadmg.graphs.reach import Families, bits, members, topological_order
from pyhybridadmg.graphs.text import quote, write_link


class AcyclicGraph(Graph):
    """A graph without circle marks or directed cycles, in which m-separation is defined."""

    arrows: ClassVar[tuple[str, ...]] = ("->", "<->", "--")

    @cached_property
    def families(self) -> Families:
        """Each node's relatives, as bit sets over the positions of the nodes."""
        return Families.of(self.directed, self.bidirected, self.undirected)

    def parents(self, node: str) -> tuple[str, ...]:
        """Return the nodes with a directed edge into `node`."""
        return self._names(self.families.parents[self.index(node)])

    def children(self, node: str) -> tuple[str, ...]:
        """Return the nodes with a directed edge from `node`."""
        return self._names(self.families.children[self.index(node)])

    def spouses(self, node: str) -> tuple[str, ...]:
        """Return the nodes with a bidirected edge to `node`."""
        return self._names(self.families.spouses[self.index(node)])

    def ancestors(self, node: str) -> tuple[str, ...]:
        """Return `node` and the nodes with a directed path to it."""
        return self._names(self.families.ancestors[self.index(node)])

    def topological_order(self) -> tuple[str, ...]:
        """Return the nodes with each cause before its effects."""
        return tuple(self.nodes[i] for i in topological_order(self.directed))

    def m_separated(
        self, a: str | Iterable[str], b: str | Iterable[str], given: str | Iterable[str] = ()
    ) -> bool:
        """Say whether `given` blocks every path between `a` and `b`; each is a name or several.

        Examples
        --------
        >>> graph = ADMG.parse("a -> b <-> c")
        >>> graph.m_separated("a", "c"), graph.m_separated("a", "c", given="b")
        (True, False)
        """
        first, second, blocked = self._bits(a), self._bits(b), self._bits(given)
        if shared := first & second | (first | second) & blocked:
            raise GraphError(f"{self._names(shared)[0]!r} is in more than one of the three sets.")
        return not self.families.m_connected(first, blocked) & second

    def to_mag(self) -> MAG:
        """Return the maximal ancestral graph with the same separations and ancestors.

        The ends of an inducing path become adjacent, and an edge points from a node to its
        descendant where there is one (Turnbull 2024, Algorithm 1).

        Examples
        --------
        >>> print(ADMG.parse("a -> b -> c -> d; b <-> d").to_mag())
        a -> b; a -> d; b -> c; b -> d; c -> d
        """
        ancestors = self.families.ancestors
        links = [link for link in self.edges if link.arrow != "<->"]
        confounded = [(self.index(a), self.index(b)) for a, b in self.bidirected_edges]
        for a, b in [*confounded, *self._inseparable_gaps()]:
            if ancestors[a] >> b & 1:
                a, b = b, a
            arrow = "->" if ancestors[b] >> a & 1 else "<->"
            links.append(Link(self.nodes[a], arrow, self.nodes[b]))
        return MAG(self.nodes, links)

    def _inseparable_gaps(self) -> Iterator[tuple[int, int]]:
        """Yield the pairs that are not adjacent, though no set separates them."""
        if self.bidirected.any():
            for a, b in combinations(range(len(self.nodes)), 2):
                if not self.adjacent[a, b] and self.families.joined_by_inducing_path(a, b):
                    yield a, b

    def _check(self) -> None:
        if len(topological_order(self.directed)) < len(self.nodes):
            cycle = [quote(a) for a, _ in nx.find_cycle(nx.DiGraph(self.directed_edges))]
            raise GraphError(f"The graph has a cycle: {' -> '.join([*cycle, cycle[0]])}.")

    def _names(self, nodes: int) -> tuple[str, ...]:
        return tuple(self.nodes[i] for i in members(nodes))

    def _bits(self, names: str | Iterable[str]) -> int:
        return bits(map(self.index, [names] if isinstance(names, str) else names))


class DAG(AcyclicGraph):
    """A directed acyclic graph."""

    arrows = ("->",)


class ADMG(AcyclicGraph):
    """An acyclic directed mixed graph: ``->`` is a direct cause, ``<->`` a hidden common one."""

    arrows = ("->", "<->")
    allows_bows = True

    @property
    def bows(self) -> tuple[Edge, ...]:
        """The pairs ``(a, b)`` with both ``a -> b`` and ``a <-> b``."""
        return tuple(
            (a, b) for a, b in self.directed_edges if self.bidirected[self.index(a), self.index(b)]
        )


class AncestralGraph(AcyclicGraph):
    """A graph with no arrowhead at an ancestor of the other end, or at an end of a ``--`` edge."""

    def _check(self) -> None:
        super()._check()
        families = self.families
        for link in self.edges:
            a, b = self.index(link.left), self.index(link.right)
            if link.arrow == "<->" and (
                families.ancestors[a] >> b & 1 or families.ancestors[b] >> a & 1
            ):
                fault = "joins a node to its ancestor"
            elif link.arrow == "--" and any(
                families.parents[end] | families.spouses[end] for end in (a, b)
            ):
                fault = "meets an arrowhead"
            else:
                continue
            raise GraphError(f"The graph is not ancestral: {write_link(link)} {fault}.")


class MAG(AncestralGraph):
    """A maximal ancestral graph: some set separates each pair that is not adjacent."""

    def _check(self) -> None:
        super()._check()
        for a, b in self._inseparable_gaps():
            raise GraphError(
                "The graph is not maximal: an inducing path joins "
                f"{self.nodes[a]!r} and {self.nodes[b]!r}."
            )


class UndirectedGraph(Graph):
    """A graph with only ``--`` edges, such as a skeleton."""

    arrows = ("--",)


class PDAG(Graph):
    """A partly directed graph, as PC can return on a finite sample. ``<->`` marks a conflict."""

    arrows = ("->", "--", "<->")


class CPDAG(Graph):
    """A Markov equivalence class of DAGs: an edge is directed where all its members agree."""

    arrows = ("->", "--")


class PAG(Graph):
    """A partial ancestral graph: a class of MAGs, with a circle where its members differ."""
