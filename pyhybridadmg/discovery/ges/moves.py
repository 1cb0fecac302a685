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
from pyhybridadmg.graphs.patterns import extend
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
        """Return the CPDAG that a valid move leads to. `kinds` is as in `patterns.complete`.

        The components of the edge's ends are directed as in one DAG. Then each arrow that nothing
        protects loses its head, which can expose only the arrows just below it.
        """
        edited = Pattern(*map(list, self))
        apply(edited, move)
        touched = closure(1 << move.u | 1 << move.v, self.neighbours)
        edited._direct(touched)
        waiting = touched | spread(touched, edited.onward)
        while waiting:
            b = waiting.bit_length() - 1
            waiting ^= 1 << b
            for a in members(edited.parents[b]):
                if (kinds is None or kinds[a] == kinds[b]) and not edited._protects(a, b):
                    edited._undirect(a, b)
                    waiting |= 1 << b | edited.onward[b] & ~edited.neighbours[b]
        return edited

    def _direct(self, nodes: int) -> None:
        """Direct the ``--`` edges of some whole components, with no cycle and no new collider."""
        if spread(nodes, self.neighbours):
            places = list(members(nodes))
            local = [
                [bits(map(places.index, members(sets[node] & nodes))) for node in places]
                for sets in (self.parents, self.neighbours)
            ]
            extension = extend(local[0], local[1])
            assert extension is not None
            for node, parents in zip(places, extension[0], strict=True):
                self.point(bits(places[i] for i in members(parents)), node)

    def _protects(self, a: int, b: int) -> bool:
        """Say whether reversing ``a -> b`` would make or break a collider, or close a cycle.

        These are the four cases of Andersson, Madigan and Perlman (1997).
        """
        others = self.parents[b] ^ 1 << a
        if self.parents[a] & ~self.adjacent[b] or others & ~(self.parents[a] | self.neighbours[a]):
            return True
        beside = others & self.neighbours[a]
        return any(beside & ~self.adjacent[c] != 1 << c for c in members(beside))

    def _undirect(self, a: int, b: int) -> None:
        self.parents[b] ^= 1 << a
        self.neighbours[a] |= 1 << b
        self.neighbours[b] |= 1 << a
        self.onward[b] |= 1 << a

    def differences(self, other: Pattern) -> int:
        """Return the nodes whose edges are not the same in the two."""
        unequal = map(ne, zip(*self, strict=True), zip(*other, strict=True), strict=True)
        return bits(compress(count(), unequal))

    def cut(self, a: int, b: int) -> None:
        """Remove any edge between two nodes."""
        for one, other in (a, b), (b, a):
            for relatives in self:
                relatives[one] &= ~(1 << other)

    def point(self, sources: int, target: int) -> None:
        """Give each of the `sources` a directed edge to `target`, in place of any that it has."""
        for source in members(sources):
            self.cut(source, target)
            self.onward[source] |= 1 << target
            self.adjacent[source] |= 1 << target
        self.parents[target] |= sources
        self.adjacent[target] |= sources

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
