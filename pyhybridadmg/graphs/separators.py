"""The sets that m-separate two sets of nodes. Sets of nodes are ints, as in `reach`.

Each listing splits what is left by the first node at which it departs from the set just found,
and enters only the parts that hold an answer. So the wait for the next set is polynomial, however
many there are (van der Zander, Liśkiewicz and Textor 2019).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pyhybridadmg.graphs.reach import Families, closure, members, spread


def blanket(graph: Families, node: int, within: int) -> int:
    """Return the nodes of an anterior set that an edge or a path of colliders joins to `node`."""
    district = closure(1 << node | graph.children[node] & within, graph.spouses, within)
    return (district | spread(district, graph.parents) | graph.neighbours[node]) & ~(1 << node)


@dataclass(frozen=True)
class Separators:
    """The subsets of `allowed` that separate `first` from `second`, in a graph without ``--``."""

    graph: Families
    first: int
    second: int
    allowed: int

    def separate(self, given: int) -> bool:
        """Say whether a set blocks every path between the two."""
        return not self.graph.m_connected(self.first, given) & self.second

    def between(self, least: int, most: int) -> int | None:
        """Return a separator that holds `least` and lies in `most`, if there is one."""
        given = closure(least | self.first | self.second, self.graph.parents) & most
        return given if self.separate(given) else None

    def every(self) -> Iterator[int]:
        """Yield each separator once."""

        def parts(found: int, least: int, most: int) -> Iterator[tuple[int, int, int]]:
            for node in members(most & ~least):
                holding, lacking = (least | 1 << node, most), (least, most & ~(1 << node))
                (least, most), other = (
                    (holding, lacking) if found >> node & 1 else (lacking, holding)
                )
                if (given := self.between(*other)) is not None:
                    yield given, *other

        start = self.between(0, self.allowed)
        return iter(()) if start is None else _depth_first((start, 0, self.allowed), parts)

    def minimal(self) -> Iterator[int]:
        """Yield each separator of which no subset is one (Takata 2010)."""

        def parts(found: int, side: int, kept: int) -> Iterator[tuple[int, int, int]]:
            for node in members(found & ~kept):
                if (cut := self._nearest(side | 1 << node)) and not kept & ~cut[0]:
                    yield *cut, kept
                kept |= 1 << node

        start = self._nearest(self.first)
        return iter(()) if start is None else _depth_first((*start, 0), parts)

    @cached_property
    def _augmented(self) -> list[int]:
        """The undirected graph on the ancestors whose cuts are the separators among them."""
        ancestors = closure(self.first | self.second, self.graph.parents)
        joined = [0] * len(self.graph.parents)
        for node in members(ancestors):
            joined[node] = blanket(self.graph, node, ancestors)
        return joined

    def _nearest(self, side: int) -> tuple[int, int] | None:
        """Return the minimal cut nearest to `side`, and all that lies on that side of it."""
        joined = self._augmented
        side = closure(side, joined, ~self.allowed)
        if side & self.second:
            return None
        border = spread(side, joined) & ~side
        cut = spread(closure(self.second, joined, ~border), joined) & border
        return cut, closure(side, joined, ~cut)


def _depth_first(
    start: tuple[int, int, int], parts: Callable[[int, int, int], Iterator[tuple[int, int, int]]]
) -> Iterator[int]:
    """Yield the set that leads each state, from `start` down through its `parts`."""
    stack = [iter([start])]
    while stack:
        if (state := next(stack[-1], None)) is None:
            stack.pop()
        else:
            yield state[0]
            stack.append(parts(*state))
