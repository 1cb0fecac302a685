"""The moves between equivalence classes. Sets of nodes are ints, as in `graphs.reach`.

Each move picks a DAG of the class in which the parents of ``v`` are its fixed ones and a clique
``C`` of its neighbours, and then inserts, deletes or turns one edge ``u -> v``. The conditions are
those of Hauser and Bühlmann (2012), section 4.
"""

from collections.abc import Callable, Iterator
from itertools import compress, count
from operator import ne, or_
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.discovery.ges.score import Gains
from pyhybridadmg.errors import DataError
from pyhybridadmg.graphs.patterns import complete
from pyhybridadmg.graphs.reach import bits, closure, members, spread, transposed

LEAST_GAIN: Final = 3e-8
_MAX_CLIQUES: Final = 2**16


class Move(NamedTuple):
    """A change to the edge between `u` and `v`, where `clique` points into `v`."""

    gain: float
    u: int
    v: int
    clique: int


class Pattern(NamedTuple):
    """A CPDAG, as each node's relatives."""

    parents: list[int]
    neighbours: list[int]
    onward: list[int]
    """Children and neighbours: the next steps of a partly directed path."""
    adjacent: list[int]

    @classmethod
    def of(cls, parents: list[int], neighbours: list[int]) -> Pattern:
        """Work out the other relatives."""
        onward = list(map(or_, transposed(parents), neighbours, strict=True))
        return cls(parents, neighbours, onward, list(map(or_, parents, onward, strict=True)))

    def after(
        self, move: Move, apply: Callable[[Pattern, Move], None], kinds: list[int] | None = None
    ) -> Pattern:
        """Return the CPDAG that a valid move leads to. `kinds` is as in `complete`."""
        edited = Pattern(*map(list, self))
        apply(edited, move)
        _, u, v, _ = move
        if not self.neighbours[v] and not self.adjacent[v] >> u & 1:
            # A new edge into such a node directs no other. It can free only edges into that node
            # or into a child of both ends, and none that is still part of an unshielded collider.
            edited.onward[u] |= 1 << v
            edited.adjacent[u] |= 1 << v
            edited.adjacent[v] |= 1 << u
            if all(map(edited.all_collide, members(1 << v | self.onward[u] & self.onward[v]))):
                return edited
        completed = complete(edited.parents, edited.neighbours, kinds)
        assert completed is not None
        return Pattern.of(*completed)

    def all_collide(self, node: int) -> bool:
        """Say whether each parent of a node is apart from another of them."""
        parents = self.parents[node]
        return all(parents & ~self.adjacent[one] != 1 << one for one in members(parents))

    def differences(self, other: Pattern) -> int:
        """Return the nodes whose edges are not the same in the two."""
        unequal = map(ne, zip(*self, strict=True), zip(*other, strict=True), strict=True)
        return bits(compress(count(), unequal))

    def cut(self, a: int, b: int) -> None:
        """Remove any edge between two nodes."""
        for one, other in (a, b), (b, a):
            self.parents[one] &= ~(1 << other)
            self.neighbours[one] &= ~(1 << other)

    def point(self, sources: int, target: int) -> None:
        """Give each of the `sources` a directed edge to `target`, in place of any that it has."""
        for source in members(sources):
            self.cut(source, target)
        self.parents[target] |= sources

    def cliques(self, among: int) -> list[int]:
        """Return every clique within a set, the empty one first."""
        found = [0]
        for node in members(among):
            found += [clique | 1 << node for clique in found if not clique & ~self.adjacent[node]]
            if len(found) > _MAX_CLIQUES:
                raise DataError(
                    "GES reached a graph so dense that it has too many moves to try. "
                    "Raise the penalty, or set max_degree."
                )
        return found

    def detour(self, starts: int, end: int, avoiding: int) -> int:
        """Return a set with a partly directed path from `starts` to `end`, or 0 if none exists."""
        reached = closure(starts & ~avoiding, self.onward, ~avoiding, until=1 << end)
        return reached if reached >> end & 1 else 0


def insertions(graph: Pattern, gains: Gains, v: int) -> list[Move]:
    """Return the gainful insertions into `v`, best last, whether or not they close a cycle."""
    moves = []
    for clique in graph.cliques(graph.neighbours[v]):
        barred = 1 << v | graph.adjacent[v] | spread(graph.neighbours[v] & ~clique, graph.adjacent)
        if barred.bit_count() < len(graph.parents):
            gain = gains.toggling(v, graph.parents[v] | clique)
            gainful = np.flatnonzero(gain > LEAST_GAIN)
            pairs = zip(gain[gainful].tolist(), gainful.tolist(), strict=True)
            moves += [Move(g, u, v, clique) for g, u in pairs if not barred >> u & 1]
    return sorted(moves)


def insertion_cycle(graph: Pattern, move: Move) -> int:
    """Return the `Pattern.detour` by which the new edge would close a cycle."""
    return graph.detour(1 << move.v, move.u, move.clique)


def insert(graph: Pattern, move: Move) -> None:
    """Add the edge, with the clique pointing the same way."""
    graph.point(move.clique | 1 << move.u, move.v)


def deletions(graph: Pattern, gains: Gains, v: int) -> list[Move]:
    """Return the gainful deletions of an edge at `v`, best last."""
    moves = []
    for u in members(graph.parents[v] | graph.neighbours[v]):
        for clique in graph.cliques(graph.neighbours[v] & graph.adjacent[u]):
            gain = gains.toggling(v, graph.parents[v] | clique | 1 << u)[u]
            if gain > LEAST_GAIN:
                moves.append(Move(gain, u, v, clique))
    return sorted(moves)


def delete(graph: Pattern, move: Move) -> None:
    """Remove the edge. Its ends collide at each shared neighbour outside the clique."""
    _, u, v, clique = move
    for shared in members(graph.neighbours[v] & graph.adjacent[u] & ~clique):
        graph.point(1 << u | 1 << v, shared)
    graph.cut(u, v)


def turnings(graph: Pattern, gains: Gains, v: int) -> list[Move]:
    """Return the gainful turnings of an edge out of `v`, best last, cycles or not."""
    moves = []
    for u, clique in _turnable(graph, v):
        leaving = graph.parents[u] | clique & graph.neighbours[u] | 1 << v
        gain = gains.toggling(v, graph.parents[v] | clique)[u] + gains.toggling(u, leaving)[v]
        if gain > LEAST_GAIN:
            moves.append(Move(gain, u, v, clique))
    return sorted(moves)


def _turnable(graph: Pattern, v: int) -> Iterator[tuple[int, int]]:
    around = graph.neighbours[v]
    cliques = graph.cliques(around)
    for u in members(graph.onward[v] & ~around):
        needed = around & graph.parents[u]
        yield from ((u, clique) for clique in cliques if not needed & ~clique)
    for u in members(around):
        shared = around & graph.neighbours[u]
        for clique in cliques:
            if clique & ~shared and not clique >> u & 1:
                reached = closure(clique & ~shared, graph.neighbours, around & ~(clique & shared))
                if not reached & shared & ~clique:
                    yield u, clique


def turning_cycle(graph: Pattern, move: Move) -> int:
    """Return the `Pattern.detour` by which a turned edge would close a cycle."""
    _, u, v, clique = move
    if graph.neighbours[v] >> u & 1:
        return 0
    return graph.detour(graph.onward[v] & ~(1 << u), u, clique | graph.neighbours[u] | 1 << v)


def turn(graph: Pattern, move: Move) -> None:
    """Point the edge into `v`, and the clique into both of its ends."""
    graph.point(move.clique & graph.neighbours[move.u], move.u)
    insert(graph, move)


class Phase(NamedTuple):
    """A kind of move."""

    list_at: Callable[[Pattern, Gains, int], list[Move]]
    cycle: Callable[[Pattern, Move], int]
    apply: Callable[[Pattern, Move], None]
    reads_adjacent: bool
    """Whether a node's moves depend on all the nodes adjacent to it, or only on its neighbours."""
    points: bool = True
    """Whether a move makes the edge ``u -> v``."""

    def readers(self, graph: Pattern, nodes: int) -> int:
        """Return the others whose moves depend on the edges at `nodes`."""
        return spread(nodes, graph.adjacent if self.reads_adjacent else graph.neighbours)


PHASES: Final = {
    "forward": Phase(insertions, insertion_cycle, insert, False),
    "backward": Phase(deletions, lambda graph, move: 0, delete, True, points=False),
    "turning": Phase(turnings, turning_cycle, turn, True),
}
