"""The generalised adjustment criterion (Perković, Textor, Kalisch and Maathuis 2018).

A set is valid if the graph is amenable, the set has no forbidden node, and it blocks every proper
path that is not causal. Given the first two, the third holds in all graphs of a class or in none,
so it is a question of separation in one of them, less the edges that start a causal path.
Sets of nodes are ints, as in `reach`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, Literal

from pyhybridadmg.graphs.possible import Causes
from pyhybridadmg.graphs.reach import Families, closure, members, spread
from pyhybridadmg.graphs.separators import Separators, blanket

type Kind = Literal["minimal", "all", "optimal", "canonical", "backdoor"]
KINDS: Final = ("minimal", "all", "optimal", "canonical", "backdoor")


@dataclass(frozen=True)
class Adjustment:
    """Adjustment for the effect of the nodes `x` on the nodes `y`, in the class of `member`."""

    causes: Causes
    member: Families
    x: int
    y: int

    @cached_property
    def first_edges(self) -> list[tuple[int, int]]:
        """The first edge of each path that may be causal, and leaves `x` for good."""
        edges = []
        for a in members(self.x):
            within = ~(self.x | self.causes.parents[a])
            leading = self.causes.ancestors(self.y & within, within)
            edges += [(a, b) for b in members(self.causes.onward[a] & leading)]
        return edges

    @cached_property
    def doubtful_edge(self) -> tuple[int, int] | None:
        """One of `first_edges` that may be reversed or confounded. With none, it is amenable."""
        return next((edge for edge in self.first_edges if not self.causes.is_visible(*edge)), None)

    @cached_property
    def forbidden(self) -> int:
        """The nodes after `x` on a path that may be causal, and all that those may cause."""
        return self.causes.descendants(sum({1 << b for _, b in self.first_edges}))

    def is_valid(self, given: int) -> bool:
        """Say whether a set meets the criterion."""
        separators = self._separators
        return not (self.doubtful_edge or given & ~separators.allowed) and separators.separate(
            given
        )

    def sets(self, kind: Kind) -> Iterator[int]:
        """Yield the valid sets of a kind."""
        if self.doubtful_edge:
            return iter(())
        if kind == "minimal":
            return self._separators.minimal()
        if kind == "all":
            return self._separators.every()
        build = {"optimal": self._optimal, "canonical": self._canonical, "backdoor": self._backdoor}
        return filter(self.is_valid, [build[kind]()])

    @cached_property
    def _separators(self) -> Separators:
        allowed = (1 << len(self.member.parents)) - 1 & ~(self.x | self.y | self.forbidden)
        return Separators(_without(self.member, self.first_edges), self.x, self.y, allowed)

    def _canonical(self) -> int:
        """Return the possible ancestors that are allowed. They are valid if any set is."""
        return self.causes.ancestors(self.x | self.y) & self._separators.allowed

    def _backdoor(self) -> int:
        """Return D-SEP of a single `x` (Maathuis and Colombo 2015): in a DAG, its parents."""
        (a,) = members(self.x)
        edges = [edge for b in members(self.causes.onward[a]) for edge in [(a, b), (b, a)]]
        graph = _without(self.member, edges)
        return blanket(graph, a, closure(self.x | self.y, graph.parents))

    def _optimal(self) -> int:
        """Return the parents of the causal paths' nodes (Henckel, Perković and Maathuis 2022).

        With bidirected edges, the set goes on along the paths of colliders from those nodes, as
        far as a collider cannot bring `x` in, and takes their parents too (Runge 2021).
        """
        graph, allowed = self.member, self._separators.allowed
        causal = closure(self.y, graph.parents, ~self.x) & closure(self.x, graph.children) & ~self.x
        if spread(causal, graph.spouses):
            ancestors = closure(self.x | self.y, graph.parents) & allowed
            harmless = allowed & ~graph.m_connected(self.x, ancestors)
            causal = closure(causal, graph.spouses, harmless)
        return (causal | spread(causal, graph.parents)) & allowed


def _without(graph: Families, arrows: Iterable[tuple[int, int]]) -> Families:
    parents, children = graph.parents.copy(), graph.children.copy()
    for a, b in arrows:
        parents[b] &= ~(1 << a)
        children[a] &= ~(1 << b)
    return replace(graph, parents=parents, children=children)
