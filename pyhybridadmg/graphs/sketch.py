"""A graph while its edges are being oriented."""

import copy
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from pyhybridadmg.arrays import Bools, Marks
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import closure, members, row_sets, set_rows, spread
from pyhybridadmg.marks import CIRCLE, HEAD, NONE, TAIL

Separates = Callable[[int, int, int], bool | None]
"""``(a, b, c)``: whether ``b`` is in the set that separates ``a`` and ``c``; None if unknown."""


class Sketch:
    """Edge marks that can change, held as the bit sets of `reach`. Every edge starts as ``o-o``.

    Attributes
    ----------
    adjacent
        The nodes that share an edge with each node.
    near
        ``near[mark][a]``: the nodes whose edge with ``a`` has that mark at ``a``.
    far
        ``far[mark][a]``: the nodes whose edge with ``a`` has that mark at their own end.
    ambiguous
        ``ambiguous[a, b]``: the nodes ``c`` for which the tests left open whether ``b`` is a
        collider between ``a`` and ``c``. No rule leans on such a triple.
    changes
        Goes up with each change, so that a loop can tell when it has settled.
    """

    def __init__(self, adjacent: Bools) -> None:
        self.adjacent = row_sets(adjacent)
        self.near, self.far = (
            {CIRCLE: self.adjacent.copy(), HEAD: [0] * len(adjacent), TAIL: [0] * len(adjacent)}
            for _ in range(2)
        )
        self.ambiguous: dict[tuple[int, int], int] = {}
        self.changes = 0
        self._constraints: Constraints | None = None
        self._earlier: list[int] = []

    def copy(self) -> Self:
        """Return a sketch whose marks no longer follow this one's."""
        twin = copy.copy(self)
        twin.adjacent = self.adjacent.copy()
        twin.near = {mark: sets.copy() for mark, sets in self.near.items()}
        twin.far = {mark: sets.copy() for mark, sets in self.far.items()}
        return twin

    def marks(self) -> Marks:
        """Return the matrix in which ``[a, b]`` is the mark at ``b``."""
        marks = np.zeros((len(self.adjacent),) * 2, np.int8)
        for mark, sets in self.far.items():
            marks[set_rows(sets)] = mark
        return marks

    def mark(self, a: int, b: int) -> int:
        """Return the mark at `b` on its edge with `a`."""
        for mark, sets in self.far.items():
            if sets[a] >> b & 1:
                return mark
        return NONE

    def parents(self, b: int) -> int:
        """Return the nodes ``a`` with ``a -> b``."""
        return self.near[HEAD][b] & self.far[TAIL][b]

    def children(self, a: int) -> int:
        """Return the nodes ``b`` with ``a -> b``."""
        return self.near[TAIL][a] & self.far[HEAD][a]

    def undecided(self, a: int) -> int:
        """Return the nodes ``b`` with ``a o-o b``."""
        return self.near[CIRCLE][a] & self.far[CIRCLE][a]

    def possible_children(self, a: int) -> int:
        """Return the nodes whose edge with `a` has no head at `a` and no tail at their end."""
        return self.adjacent[a] & ~self.near[HEAD][a] & ~self.far[TAIL][a]

    def apart(self, a: int) -> int:
        """Return the other nodes that share no edge with `a`."""
        return ~(self.adjacent[a] | 1 << a)

    def beyond(self, a: int, b: int) -> int:
        """Return the nodes ``c`` for which ``a, b, c`` is unshielded and not ambiguous."""
        return self.adjacent[b] & self.apart(a) & ~self.ambiguous.get((a, b), 0)

    def unshielded_triples(self) -> Iterator[tuple[int, int, int]]:
        """Yield each unambiguous unshielded ``a, b, c`` with ``a < c``, by its middle node."""
        for b, around in enumerate(self.adjacent):
            for a in members(around):
                for c in members(self.beyond(a, b) & -1 << a):
                    yield a, b, c

    def collider_edges(self, separates: Separates) -> Iterator[tuple[int, int]]:
        """Yield ``a, b`` for each edge of an unshielded collider at ``b``, in the order of ``b``.

        The middle of an unshielded triple is a collider unless it separates the ends.
        """
        for b, a in pairs(self.adjacent):
            for c in members(self.beyond(a, b)):
                if not separates(a, b, c):
                    yield a, b
                    break

    def doubt(self, a: int, b: int, c: int) -> None:
        """Record that the triple ``a, b, c`` is ambiguous."""
        for one, other in (a, c), (c, a):
            self.ambiguous[one, b] = self.ambiguous.get((one, b), 0) | 1 << other

    def doubts(self, path: Sequence[int]) -> bool:
        """Say whether any three nodes in a row of `path` are an ambiguous triple."""
        return bool(self.ambiguous) and any(
            self.ambiguous.get(pair, 0) >> c & 1
            for pair, c in zip(pairwise(path), path[2:], strict=False)
        )

    def put(self, a: int, b: int, mark: int) -> None:
        """Put a mark at `b` on its edge with `a`, unless prior knowledge rules that out."""
        self.orient(a, b, self.mark(b, a), mark)

    def orient(self, a: int, b: int, at_a: int, at_b: int) -> None:
        """Set both marks of an edge, unless prior knowledge rules that out."""
        if self._constraints is not None:
            if {at_a, at_b} == {CIRCLE, HEAD} and not self._constraints.bidirected[a, b]:
                at_a, at_b = (TAIL, HEAD) if at_b == HEAD else (HEAD, TAIL)
            if at_a == at_b == HEAD and not self._constraints.bidirected[a, b]:
                return
            if (at_a == TAIL and not self.may_cause(a, b)) or (
                at_b == TAIL and not self.may_cause(b, a)
            ):
                return
        self._write(b, a, at_a)
        self._write(a, b, at_b)

    def remove(self, a: int, b: int) -> None:
        """Take out the edge between `a` and `b`, if there is one."""
        for one, other in (a, b), (b, a):
            self._write(one, other, NONE)
            self.adjacent[one] &= ~(1 << other)

    def impose(self, constraints: Constraints) -> None:
        """Set the marks that prior knowledge implies, and hold every later change to it.

        Where ``a -> b`` is forbidden, the edge gets a head at ``a``. A tail appears only where
        ``a <-> b`` is forbidden too. An edge that is left no state at all is removed.
        """
        self._constraints = constraints
        self._earlier = row_sets(constraints.later) if constraints.later.any() else []
        forbidden = set_rows(self.adjacent) & ~constraints.directed
        for required in True, False:
            for a, b in np.argwhere(forbidden & (constraints.absent != required)).tolist():
                if self.mark(b, a) != NONE:
                    self.put(b, a, HEAD)
                    if self.mark(b, a) != HEAD:
                        self.remove(a, b)

    def may_cause(self, a: int, b: int) -> bool:
        """Say whether knowledge allows ``a -> b``, and every directed path that it would make."""
        if self._constraints is not None and not self._constraints.directed[a, b]:
            return False
        if not self._earlier:
            return True
        nodes = range(len(self.adjacent))
        above = closure(1 << a, [self.parents(node) for node in nodes])
        below = closure(1 << b, [self.children(node) for node in nodes])
        return not spread(above, self._earlier) & below

    def _write(self, a: int, b: int, mark: int) -> None:
        if (old := self.mark(a, b)) != mark:
            self.changes += 1
            for toggled in old, mark:
                if toggled != NONE:
                    self.far[toggled][a] ^= 1 << b
                    self.near[toggled][b] ^= 1 << a


def pairs(sets: Sequence[int]) -> list[tuple[int, int]]:
    """List ``(node, member)`` for each member of each node's set, as the sets stand now."""
    return [(node, member) for node, nodes in enumerate(sets) if nodes for member in members(nodes)]
