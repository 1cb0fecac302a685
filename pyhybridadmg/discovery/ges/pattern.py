"""A CPDAG that compiled code edits in place."""

from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Ints, Marks
from pyhybridadmg.jit.tight import tight, tight_inline

PARENT: Final = 1
CHILD: Final = 2
NEIGHBOUR: Final = 4


class Pattern(NamedTuple):
    """A partly directed graph, and the workspace of walks in it."""

    marks: Marks
    """``[a, b]``: what ``b`` is to ``a``, or 0 if they are not adjacent."""
    adjacent: Ints
    """Each node's adjacent nodes in increasing order, as far as its entry in `degrees`."""
    degrees: Ints
    edited: Bools
    """The nodes at which `join` has set a mark."""
    seen: Bools
    queue: Ints
    waiting: Bools
    stack: Ints

    @classmethod
    def of(cls, directed: Bools, undirected: Bools) -> Pattern:
        """Read the edges from matrices, where ``directed[a, b]`` is ``a -> b``."""
        p = len(directed)
        marks = np.zeros((p, p), np.int8)
        marks[directed.T], marks[directed], marks[undirected] = PARENT, CHILD, NEIGHBOUR
        adjacent, degrees = np.zeros((p, p), np.int64), np.count_nonzero(marks, axis=1)
        adjacent[np.arange(p) < degrees[:, None]] = np.nonzero(marks)[1]
        (edited, seen, waiting), (queue, stack) = (
            np.zeros((3, p), bool),
            np.zeros((2, p), np.int64),
        )
        return cls(marks, adjacent, degrees, edited, seen, queue, waiting, stack)

    def edges(self) -> tuple[Bools, Bools]:
        """Return the matrices that `of` takes."""
        return self.marks == CHILD, self.marks == NEIGHBOUR


@tight
def join(graph: Pattern, a: int, b: int, mark: int) -> None:
    """Make `b` a parent or a neighbour of `a` or, with 0, remove their edge."""
    was_adjacent = graph.marks[a, b] != 0
    graph.marks[a, b] = mark
    graph.marks[b, a] = CHILD if mark == PARENT else mark
    graph.edited[a] = graph.edited[b] = True
    if was_adjacent != (mark != 0):
        list_adjacent(graph, a)
        list_adjacent(graph, b)


@tight
def list_adjacent(graph: Pattern, node: int) -> None:
    """Bring a node's list up to date with its marks."""
    degree = 0
    for other in range(len(graph.degrees)):
        if graph.marks[node, other]:
            graph.adjacent[node, degree] = other
            degree += 1
    graph.degrees[node] = degree


@tight
def walk(graph: Pattern, size: int, along: int, end: int) -> int:
    """Extend ``queue[:size]`` by all that it reaches along these marks, and return the new size.

    The walk enters no node that is `seen`, and sets that for those that it does enter. It stops
    after the step that reaches `end`, which may be −1 for none.
    """
    done = 0
    while done < size and not (end >= 0 and graph.seen[end]):
        frontier = size
        for at in range(done, frontier):
            node = graph.queue[at]
            for i in range(graph.degrees[node]):
                other = graph.adjacent[node, i]
                if graph.marks[node, other] & along and not graph.seen[other]:
                    size = enqueue(graph, size, other)
        done = frontier
    return size


@tight_inline
def enqueue(graph: Pattern, size: int, node: int) -> int:
    """Add a node to the queue of a `walk`, and return the new size."""
    graph.queue[size] = node
    graph.seen[node] = True
    return size + 1


@tight
def forget(graph: Pattern) -> None:
    """Make ready for another `walk`."""
    for node in range(len(graph.seen)):
        graph.seen[node] = False


@tight
def complete(graph: Pattern, size: int, kinds: Ints) -> None:
    """Make a CPDAG again after an edit within the components in ``queue[:size]``, all `seen`.

    They are directed as in one DAG (Dor and Tarsi 1992). Then each arrow that nothing protects
    loses its head, which can expose only the arrows just below it. An arrow between nodes of
    unlike `kinds` is protected by an experiment.
    """
    top = 0
    for at in range(size):
        top = _push(graph, top, graph.queue[at])
    while top:
        top, node = _pop(graph, top)
        if _is_sink(graph, node):
            graph.seen[node] = False
            for i in range(graph.degrees[node]):
                other = graph.adjacent[node, i]
                if graph.seen[other]:
                    join(graph, node, other, PARENT)
                    top = _push(graph, top, other)
    for at in range(size):
        top = _push_with_children(graph, top, graph.queue[at])
    while top:
        top, b = _pop(graph, top)
        for i in range(graph.degrees[b]):
            a = graph.adjacent[b, i]
            if graph.marks[b, a] == PARENT and kinds[a] == kinds[b] and not _protects(graph, a, b):
                join(graph, b, a, NEIGHBOUR)
                top = _push_with_children(graph, top, b)


@tight
def _is_sink(graph: Pattern, node: int) -> bool:
    """Say whether all its edges with `seen` nodes can point into it, making no new collider."""
    for i in range(graph.degrees[node]):
        one = graph.adjacent[node, i]
        if graph.seen[one] and graph.marks[node, one] != PARENT:
            if graph.marks[node, one] == CHILD:
                return False
            for j in range(graph.degrees[node]):
                other = graph.adjacent[node, j]
                if j != i and graph.seen[other] and not graph.marks[one, other]:
                    return False
    return True


@tight
def _protects(graph: Pattern, a: int, b: int) -> bool:
    """Say whether reversing ``a -> b`` would make or break a collider, or close a cycle.

    These are the four cases of Andersson, Madigan and Perlman (1997).
    """
    marks = graph.marks
    for i in range(graph.degrees[b]):
        c = graph.adjacent[b, i]
        if c != a and marks[b, c] == PARENT:
            if not marks[a, c] & (PARENT | NEIGHBOUR):
                return True
            for j in range(i if marks[a, c] == NEIGHBOUR else 0):
                d = graph.adjacent[b, j]
                if marks[b, d] == PARENT and marks[a, d] == NEIGHBOUR and not marks[c, d]:
                    return True
    for i in range(graph.degrees[a]):
        c = graph.adjacent[a, i]
        if marks[a, c] == PARENT and not marks[b, c]:
            return True
    return False


@tight_inline
def _push(graph: Pattern, top: int, node: int) -> int:
    if graph.waiting[node]:
        return top
    graph.stack[top] = node
    graph.waiting[node] = True
    return top + 1


@tight_inline
def _pop(graph: Pattern, top: int) -> tuple[int, int]:
    node = graph.stack[top - 1]
    graph.waiting[node] = False
    return top - 1, node


@tight
def _push_with_children(graph: Pattern, top: int, node: int) -> int:
    for i in range(graph.degrees[node]):
        if graph.marks[node, graph.adjacent[node, i]] == CHILD:
            top = _push(graph, top, graph.adjacent[node, i])
    return _push(graph, top, node)
