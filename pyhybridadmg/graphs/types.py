"""The kinds of graph, each with its invariants and its conversions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import quote, write_link
from pyhybridadmg.formats.latent import projected
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.orientations import Orientation
from pyhybridadmg.graphs.patterns import complete, extend
from pyhybridadmg.graphs.possible import AncestralCauses, Causes, NarrowedCauses
from pyhybridadmg.graphs.reach import (
    Families,
    bits,
    closure,
    members,
    row_sets,
    set_rows,
    spread,
    topological_order,
)
from pyhybridadmg.graphs.sketch import Separates, Sketch
from pyhybridadmg.graphs.zhang import ZhangRules
from pyhybridadmg.marks import CIRCLE, HEAD, TAIL, Edge, Link

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Bools

_NO_DAG = "No DAG has these edges: every way to direct them makes a cycle or a new collider."


class AcyclicGraph(Graph):
    """A graph without circle marks or directed cycles, in which m-separation is defined."""

    arrows: ClassVar[tuple[str, ...]] = ("->", "<->", "--")

    @cached_property
    def families(self) -> Families:
        """Each node's relatives, as bit sets over the positions of the nodes."""
        return Families.of(self.directed, self.bidirected, self.undirected)

    @cached_property
    def causes(self) -> Causes:
        """What may cause what, as bit sets over the positions of the nodes."""
        return Causes(self.families.parents, self.families.children)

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

    def projection(self) -> ADMG:
        """Return the graph over the observed nodes with the same separations and ancestors.

        A directed path through hidden nodes becomes ``->``, and a hidden common cause ``<->``
        (Verma and Pearl 1990). It can have bows.

        Examples
        --------
        >>> print(ADMG.parse("a <- h -> b; h -> c; a -> b; h [hidden]").projection())
        a -> b; a <-> b; a <-> c; b <-> c
        """
        return self if isinstance(self, ADMG) and not self.hidden else self._projection

    @cached_property
    def _projection(self) -> ADMG:
        return ADMG.from_view(projected(self.to_view()))

    def to_dag(self) -> DAG:
        """Return the same graph as a `DAG`, if all its edges are directed."""
        return DAG(self.nodes, self.edges, self.hidden)

    def to_cpdag(self) -> CPDAG:
        """Return the class of the DAGs with the same separations, if all the edges are directed.

        Examples
        --------
        >>> print(DAG.parse("a -> b -> c <- d").to_cpdag())
        a -- b; b -> c; d -> c
        """
        return PDAG(self.observed, self.projection().to_dag().edges).to_cpdag()

    def to_mag(self, hidden: str | Iterable[str] = (), selected: str | Iterable[str] = ()) -> MAG:
        """Return the maximal ancestral graph with the same separations and ancestors.

        The ends of an inducing path become adjacent, and an edge points from a node to its
        descendant where there is one (Turnbull 2024, Algorithm 1). The `hidden` nodes, with
        the graph's own, are marginalised out, and the `selected` ones conditioned on (Richardson
        and Spirtes 2002).

        Examples
        --------
        >>> print(ADMG.parse("a -> b -> c -> d; b <-> d").to_mag())
        a -> b; a -> d; b -> c; b -> d; c -> d
        >>> print(DAG.parse("a -> b <- u -> c").to_mag(hidden="u"))
        a -> b; b <-> c
        """
        unseen, given = self._bits(hidden), self._bits(selected)
        if unseen & given:
            raise GraphError(f"{self._names(unseen & given)[0]!r} is both hidden and selected.")
        unseen |= self._bits(self.hidden) & ~given
        if isinstance(self, MAG) and not (unseen or given):
            return self
        families = self.families
        seen = (1 << len(self.nodes)) - 1 & ~unseen & ~given
        causes = [families.anterior(1 << node | given) for node in range(len(self.nodes))]
        if unseen or given:
            joined = [
                (a, b)
                for a in members(seen)
                for b in members(families.beside(a, unseen) & seen & -2 << a)
                for blocked in [(causes[a] | causes[b]) & ~unseen & ~(1 << a | 1 << b)]
                if families.m_connected(1 << a, blocked) >> b & 1
            ]
        else:
            joined = [(a, b) for a, b in np.argwhere(np.triu(self.adjacent)).tolist()]
            joined += self._inseparable_gaps()
        links = []
        for a, b in joined:
            if causes[a] >> b & 1:
                a, b = b, a
            arrow = "--" if causes[a] >> b & 1 else "->" if causes[b] >> a & 1 else "<->"
            links.append(Link(self.nodes[a], arrow, self.nodes[b]))
        return MAG(self._names(seen), links)

    def to_pag(self, hidden: str | Iterable[str] = (), selected: str | Iterable[str] = ()) -> PAG:
        """Return the marks that every MAG with the separations of `to_mag` shares.

        Examples
        --------
        >>> print(DAG.parse("a -> c <- b; c -> d").to_pag())
        a o-> c; c -> d; b o-> c
        """
        mag = self.to_mag(hidden, selected)
        causes = [mag.families.anterior(1 << node) for node in range(len(mag.nodes))]
        return _oriented(mag, lambda a, b, c: bool((causes[a] | causes[c]) >> b & 1))

    def _inseparable_gaps(self) -> Iterator[tuple[int, int]]:
        """Yield the pairs that are not adjacent, though no set separates them."""
        if self.bidirected.any():
            families = self.families
            confounded = bits(np.flatnonzero(self.bidirected.any(axis=0)))
            for a, adjacent in enumerate(row_sets(self.adjacent)):
                # With no `<->` on the path, its one collider would close a cycle.
                first = (families.children[a] | families.spouses[a]) & confounded
                district = closure(first, families.spouses)
                ends = spread(district, families.parents) | district
                for b in members(ends & ~adjacent & -2 << a):
                    if families.joined_by_inducing_path(a, b):
                        yield a, b

    def _check(self) -> None:
        if len(topological_order(self.directed)) < len(self.nodes):
            import networkx as nx

            cycle = [quote(a) for a, _ in nx.find_cycle(nx.DiGraph(self.directed_edges))]
            raise GraphError(f"The graph has a cycle: {' -> '.join([*cycle, cycle[0]])}.")

    @cached_property
    def _member(self) -> Families:
        return self.families

    def _over_observed(self) -> AcyclicGraph:
        return self.projection() if self.hidden else self


class DAG(AcyclicGraph):
    """A directed acyclic graph."""

    arrows = ("->",)
    allows_hidden = True


class ADMG(AcyclicGraph):
    """An acyclic directed mixed graph: ``->`` is a direct cause, ``<->`` a hidden common one."""

    arrows = ("->", "<->")
    allows_bows = True
    allows_hidden = True

    @property
    def bows(self) -> tuple[Edge, ...]:
        """The pairs ``(a, b)`` with both ``a -> b`` and ``a <-> b``."""
        return tuple(
            (a, b) for a, b in self.directed_edges if self.bidirected[self.index(a), self.index(b)]
        )


class AncestralGraph(AcyclicGraph):
    """A graph with no arrowhead at an ancestor of the other end, or at an end of a ``--`` edge."""

    @cached_property
    def causes(self) -> Causes:
        """What may cause what. An edge ``->`` can stand beside a confounder of its ends."""
        return AncestralCauses.of(self.marks)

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


class PartlyDirectedGraph(Graph):
    """A graph that stands for the DAGs that direct its ``--`` edges with no new collider."""

    def to_dag(self) -> DAG:
        """Return one of those DAGs, the one that pcalg's ``pdag2dag`` gives.

        Examples
        --------
        >>> print(PDAG.parse("a -> b -- c").to_dag())
        a -> b; b -> c
        """
        return DAG.from_matrices(self.nodes, set_rows(self._extension()).T)

    def to_cpdag(self) -> CPDAG:
        """Return the equivalence class to which those DAGs belong."""
        directed, undirected = self._completed()
        return CPDAG.from_matrices(self.nodes, directed, undirected=undirected)

    @cached_property
    def orientation(self) -> Orientation:
        """The parents and neighbours, once each edge is directed on which those DAGs agree."""
        self._extension()  # It refuses a graph that has no DAG.
        return Orientation(row_sets(self.directed.T), row_sets(self.undirected)).closed()

    @cached_property
    def causes(self) -> Causes:
        """What may cause what, as bit sets over the positions of the nodes."""
        return NarrowedCauses.between(*self.orientation)

    @cached_property
    def _member(self) -> Families:
        return Families.of_dag(self._extension())

    def _extension(self) -> list[int]:
        extension = extend(row_sets(self.directed.T), row_sets(self.undirected))
        if extension is None or self.bidirected.any():
            raise GraphError(_NO_DAG)
        return extension[0]

    def _completed(self) -> tuple[Bools, Bools]:
        completed = complete(row_sets(self.directed.T), row_sets(self.undirected))
        if completed is None or self.bidirected.any():
            raise GraphError(_NO_DAG)
        return set_rows(completed[0]).T, set_rows(completed[1])


class PDAG(PartlyDirectedGraph):
    """A partly directed graph, as PC can return on a finite sample. ``<->`` marks a conflict."""

    arrows = ("->", "--", "<->")


class CPDAG(PartlyDirectedGraph):
    """A Markov equivalence class of DAGs: an edge is directed where all its members agree."""

    arrows = ("->", "--")

    @cached_property
    def orientation(self) -> Orientation:
        """The parents and neighbours of each node."""
        return Orientation(row_sets(self.directed.T), row_sets(self.undirected))

    @cached_property
    def causes(self) -> Causes:
        """What may cause what, as bit sets over the positions of the nodes."""
        return Causes.between(*self.orientation)

    def _check(self) -> None:
        directed, _ = self._completed()
        for a, b in np.argwhere(directed != self.directed).tolist():
            edge = write_link(Link(self.nodes[a], "->", self.nodes[b]))
            fault = "every DAG in its class has" if directed[a, b] else "its class can reverse"
            raise GraphError(f"The graph is a PDAG but not a CPDAG: {fault} {edge}.")


class PAG(Graph):
    """A partial ancestral graph: a class of MAGs, with a circle where its members differ.

    FCI on a finite sample can give marks that no class has. This type holds those too, and
    `is_valid` tells them apart.
    """

    @cached_property
    def is_valid(self) -> bool:
        """Whether these are exactly the marks of some class of MAGs."""
        try:
            return self.to_mag().to_pag() == self
        except GraphError:
            return False

    def narrows_a_class(self) -> bool:
        """Say whether this is a valid PAG with some circles decided, as by prior knowledge.

        The decided marks must make no new collider, and no head at an ancestor.

        Examples
        --------
        >>> PAG.parse("a o-> b -> c").narrows_a_class(), PAG.parse("a o-> b -> c").is_valid
        (True, False)
        """
        marks = self.marks

        def separates(a: int, b: int, c: int) -> bool:
            return bool(marks[c, b] != HEAD or (marks[a, b] and marks[a, b] != HEAD))

        try:
            AncestralGraph(self.nodes, [e for e in self.edges if e.arrow in AncestralGraph.arrows])
        except GraphError:
            return False
        whole = _oriented(self, separates)
        return whole.is_valid and bool(np.all((whole.marks == marks) | (whole.marks == CIRCLE)))

    def to_mag(self, root: str | None = None) -> MAG:
        """Return a MAG of the class with no head at `root` but those that the PAG has.

        ``o->`` and ``--o`` become ``->``, and the ``o-o`` edges are directed with no unshielded
        collider (Zhang 2008, Theorem 2). It is the MAG that pcalg's ``pag2magAM`` gives.

        Examples
        --------
        >>> print(PAG.parse("a o-o b o-o c").to_mag(root="b"))
        b -> a; b -> c
        """
        marks = self.marks.copy()
        circles = marks == CIRCLE
        kept = None if root is None else self.index(root)
        extension = extend([0] * len(marks), row_sets(circles & circles.T), kept)
        if extension is None:
            raise GraphError("The PAG is not valid: its o-o edges have a cycle with no chord.")
        marks[circles] = TAIL
        marks[set_rows(extension[0]).T | circles & (self.marks.T == TAIL)] = HEAD
        return MAG.from_marks(self.nodes, marks)

    @cached_property
    def causes(self) -> Causes:
        """What may cause what, as bit sets over the positions of the nodes."""
        return AncestralCauses.of(self.marks)

    @cached_property
    def _member(self) -> Families:
        """One MAG of the class. Knowledge may have decided some of the class's circles."""
        with suppress(GraphError):
            mag = self.to_mag()
            whole = mag.to_pag().marks
            if np.all((whole == self.marks) | (whole == CIRCLE)):
                return mag.families
        raise GraphError(
            "The PAG is not valid, as can happen when FCI's tests contradict each other. It stands "
            "for no class of graphs, so it implies no separations and no adjustment sets."
        )


def _oriented(skeleton: Graph, separates: Separates) -> PAG:
    """Return the PAG that Zhang's rules make of these adjacencies and separations."""
    sketch = Sketch(skeleton.adjacent)
    rules = ZhangRules(sketch, separates)
    rules.orient_colliders()
    rules.apply()
    return PAG.from_marks(skeleton.nodes, sketch.marks())
