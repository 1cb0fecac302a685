"""What may cause what in a class of graphs. Sets of nodes are ints, as in `reach`."""

from dataclasses import dataclass, field
from functools import cached_property
from operator import or_
from typing import Self

from pyhybridadmg.arrays import Marks
from pyhybridadmg.graphs.reach import closure, members, row_sets, spread, transposed
from pyhybridadmg.marks import HEAD, NONE, TAIL


@dataclass(frozen=True)
class Causes:
    """The edges of a DAG, an ADMG or a CPDAG, as they bear on causal paths."""

    parents: list[int]
    """The nodes that point to each node in every graph of the class."""
    onward: list[int]
    """The nodes to which each node points in some graph of the class."""

    has_selection: bool = field(default=False, kw_only=True)
    """Whether some edge has a tail at one end and no head at the other."""

    @classmethod
    def between(cls, parents: list[int], neighbours: list[int]) -> Self:
        """Read a partly directed graph."""
        return cls(parents, list(map(or_, transposed(parents), neighbours, strict=True)))

    @cached_property
    def backward(self) -> list[int]:
        """The reverse of `onward`."""
        return transposed(self.onward)

    def descendants(self, nodes: int, within: int = -1) -> int:
        """Return `nodes` and those that they may cause, by paths that stay `within`."""
        return self._reach(nodes, self.onward, within)

    def ancestors(self, nodes: int, within: int = -1) -> int:
        """Return `nodes` and those that may cause them, by paths that stay `within`."""
        return self._reach(nodes, self.backward, within)

    def is_visible(self, a: int, b: int) -> bool:
        """Say whether ``a -> b`` is certain, with no confounder that the graph does not show."""
        return bool(self.parents[b] >> a & 1)

    def _reach(self, nodes: int, steps: list[int], within: int) -> int:
        return closure(nodes, steps, within)


class NarrowedCauses(Causes):
    """A CPDAG with more edges directed, and closed under Meek's rules.

    In ``a -- b -- c`` with ``c -> a``, no DAG has both ``a -> b`` and ``b -> c``. So only the
    unshielded paths count (Perković, Kalisch and Maathuis 2017).
    """

    def _reach(self, nodes: int, steps: list[int], within: int) -> int:
        taken = {node: steps[node] & within for node in members(nodes)}
        queue = list(taken.items())
        for a, ends in queue:
            nodes |= ends
            apart = within & ~(self.onward[a] | self.backward[a] | 1 << a)
            for b in members(ends):
                if new := steps[b] & apart & ~taken.get(b, 0):
                    taken[b] = taken.get(b, 0) | new
                    queue.append((b, new))
        return nodes


@dataclass(frozen=True)
class AncestralCauses(Causes):
    """A MAG or a PAG, in which ``a -> b`` can stand beside a confounder of the two."""

    adjacent: list[int]
    heads: list[int]
    """The nodes whose edge with each node has a head there."""
    spouses: list[int]

    @classmethod
    def of(cls, marks: Marks) -> Self:
        """Read a matrix in which ``marks[a, b]`` is the mark at ``b``."""
        joined, head, tail = marks != NONE, marks == HEAD, marks == TAIL
        matrices = head.T & tail, joined & ~head.T & ~tail, joined, head.T, head & head.T
        return cls(*map(row_sets, matrices), has_selection=bool((tail & ~head.T).any()))

    def is_visible(self, a: int, b: int) -> bool:
        """Look for a node apart from `b` that points into `a` through colliders that cause `b`.

        A confounder of `a` and `b` would make that node adjacent to `b` (Zhang 2008).
        """
        if not super().is_visible(a, b):
            return False
        colliders = closure(1 << a, self.spouses, self.parents[b])
        return bool(spread(colliders, self.heads) & ~self.adjacent[b] & ~(1 << b))
