"""Reachability in mixed graphs. A set of nodes is an int, with bit ``i`` for node ``i``."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pyhybridadmg.arrays import Bools

_POWERS = 1 << np.arange(63, dtype=np.int64)


def bits(nodes: Iterable[int]) -> int:
    """Return the set of these nodes."""
    return sum(1 << int(node) for node in set(nodes))


def members(nodes: int) -> Iterator[int]:
    """Yield the nodes of a set in increasing order."""
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest


def row_sets(matrix: Bools) -> list[int]:
    """Return each row of a matrix as a set."""
    if matrix.shape[1] <= len(_POWERS):
        return list((matrix @ _POWERS[: matrix.shape[1]]).tolist())
    packed = np.packbits(np.ascontiguousarray(matrix), axis=1, bitorder="little")
    data, width = packed.tobytes(), packed.shape[1]
    return [int.from_bytes(data[at : at + width], "little") for at in range(0, len(data), width)]


def set_rows(sets: Sequence[int], columns: int | None = None) -> Bools:
    """Return the matrix whose rows are these sets. By default it is square."""
    p = len(sets) if columns is None else columns
    width = (p + 7) // 8
    packed = np.frombuffer(b"".join(nodes.to_bytes(width, "little") for nodes in sets), np.uint8)
    rows = packed.reshape(len(sets), width)
    return np.unpackbits(rows, axis=1, count=p, bitorder="little").view(bool)


def transposed(sets: Sequence[int]) -> list[int]:
    """Turn each node's parents into each node's children, or the reverse."""
    return row_sets(set_rows(sets).T)


def spread(nodes: int, neighbours: Sequence[int]) -> int:
    """Return the nodes one step from any of `nodes`."""
    reached = 0
    while nodes:
        node = nodes.bit_length() - 1
        reached |= neighbours[node]
        nodes ^= 1 << node
    return reached


def closure(nodes: int, neighbours: Sequence[int], within: int = -1, until: int = 0) -> int:
    """Return `nodes` and all that they reach without leaving `within`.

    It stops early at the step that reaches one of `until`.
    """
    frontier = nodes
    while frontier and not frontier & until:
        frontier = spread(frontier, neighbours) & within & ~nodes
        nodes |= frontier
    return nodes


def closures(neighbours: Sequence[int]) -> list[int]:
    """Return the `closure` of each node. One that is already known is not walked again."""
    found: list[int] = []
    for node in range(len(neighbours)):
        reached = frontier = 1 << node
        while frontier:
            known = spread(frontier & (1 << node) - 1, found)
            reached |= known
            frontier = spread(frontier & ~known, neighbours) & ~reached
            reached |= frontier
        found.append(reached)
    return found


def topological_order(directed: Bools) -> list[int]:
    """Return the nodes, causes first. Those on or below a cycle are left out."""
    waiting = directed.sum(axis=0).tolist()
    children = row_sets(directed)
    order = [node for node, count in enumerate(waiting) if count == 0]
    for node in order:
        for child in members(children[node]):
            waiting[child] -= 1
            if waiting[child] == 0:
                order.append(child)
    return order


@dataclass(frozen=True)
class Families:
    """Each node's parents, children, spouses (``<->``) and neighbours (``--``)."""

    parents: list[int]
    children: list[int]
    spouses: list[int]
    neighbours: list[int]

    @classmethod
    def of(cls, directed: Bools, bidirected: Bools, undirected: Bools | None = None) -> Self:
        """Read them from matrices, where ``directed[a, b]`` is ``a -> b``."""
        neighbours = [0] * len(directed) if undirected is None else row_sets(undirected)
        return cls(row_sets(directed.T), row_sets(directed), row_sets(bidirected), neighbours)

    @classmethod
    def of_dag(cls, parents: list[int]) -> Self:
        """Work them out from the parents in a DAG."""
        return cls(parents, transposed(parents), [0] * len(parents), [0] * len(parents))

    @cached_property
    def ancestors(self) -> list[int]:
        """Each node's ancestors, itself among them."""
        return closures(self.parents)

    def anterior(self, nodes: int) -> int:
        """Return `nodes` and all that reach them along ``->`` and ``--`` edges."""
        reached = spread(nodes, self.ancestors)
        return reached | closure(reached & self._with_neighbours, self.neighbours)

    @cached_property
    def _with_neighbours(self) -> int:
        return bits(node for node, others in enumerate(self.neighbours) if others)

    def beside(self, node: int, hidden: int = 0) -> int:
        """Return the ends of the walks from `node` on which all but `hidden` nodes are colliders.

        No other node can be joined to it by an inducing path.
        """
        return self._walk(1 << node, ~hidden & ~(1 << node))

    def m_connected(self, sources: int, given: int) -> int:
        """Return the nodes that an m-connecting walk joins to `sources`."""
        return self._walk(sources, given) & ~given

    def _walk(self, sources: int, given: int) -> int:
        """Return the nodes that such walks reach, the `given` ones among them."""
        by_head, by_tail = 0, sources
        new_head, new_tail = by_head, by_tail
        while new_head or new_tail:
            leave_by_tail = (new_head | new_tail) & ~given
            leave_by_head = (new_head & given) | (new_tail & ~given)
            heads = spread(leave_by_tail, self.children) | spread(leave_by_head, self.spouses)
            tails = spread(leave_by_tail, self.neighbours) | spread(leave_by_head, self.parents)
            new_head, new_tail = heads & ~by_head, tails & ~by_tail
            by_head |= heads
            by_tail |= tails
        return by_head | by_tail

    def joined_by_colliders(self, a: int, b: int, within: int = -1) -> bool:
        """Say whether a path of one or more colliders, all in `within`, joins `a` and `b`."""
        within &= ~(1 << a | 1 << b)
        first = (self.children[a] | self.spouses[a]) & within
        last = (self.children[b] | self.spouses[b]) & within
        return bool(last and closure(first, self.spouses, within) & last)

    def joined_by_inducing_path(self, a: int, b: int) -> bool:
        """Say whether an inducing path, other than a single edge, joins `a` and `b`."""
        return self.joined_by_colliders(a, b, self.ancestors[a] | self.ancestors[b])
