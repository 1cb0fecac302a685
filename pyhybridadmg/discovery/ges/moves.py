"""The moves between equivalence classes.

Each move picks a DAG of the class in which the parents of ``v`` are its fixed ones and a clique of
its neighbours, and then inserts, deletes or turns one edge ``u -> v``. The conditions are those of
Hauser and Bühlmann (2012), section 4. Moves are ordered by gain, then by ``u``, ``v`` and clique.
"""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.ges.pattern import (
    CHILD,
    NEIGHBOUR,
    PARENT,
    Pattern,
    complete,
    enqueue,
    forget,
    join,
    walk,
)
from pyhybridadmg.discovery.ges.score import Regression, gain, regress
from pyhybridadmg.jit.tight import tight

FORWARD: Final = 0
BACKWARD: Final = 1
TURNING: Final = 2
PHASES: Final = {"forward": FORWARD, "backward": BACKWARD, "turning": TURNING}

_LEAST_GAIN: Final = 3e-8
_MAX_CLIQUES = 2**16
_LAST_BIT: Final = 14
"""In `Moves.detours`, the later cliques share this one."""


class Moves(NamedTuple):
    """A graph, and each node's best move into it."""

    graph: Pattern
    regression: Regression
    may_insert: Bools
    """``[v, u]``: whether ``u -> v`` may be inserted."""
    may_turn: Bools
    max_degree: int
    gains: Floats
    """Each node's best gain, or 0 if it has no move. The next two give that move."""
    sources: Ints
    cliques: Ints
    """A clique's number among those of the node's neighbours."""
    detours: NDArray[np.int16]
    """``[v]``: not zero at the nodes of the walks that ruled out moves into ``v``.

    Bit ``c`` says that the walk avoided clique ``c``, so no insertion with it can come from there.
    """
    shares: Floats
    """What `regress` gives for each node on its parents, where `is_known`; then two spare rows."""
    is_known: Bools
    last: Ints
    """Each clique's highest member."""
    rest: Ints
    """The number of the clique without that member. Number 0 is the empty one."""
    chosen: Bools
    """The members of the clique in hand, and ``v``."""
    work: Ints
    """One number: roughly the arithmetic done so far."""

    @classmethod
    def of(
        cls, graph: Pattern, regression: Regression, gaps: Bools, allowed: Bools, max_degree: int
    ) -> Moves:
        """Begin with none listed. Where ``allowed[u, v]``, an edge may become ``u -> v``."""
        p, may_turn = len(gaps), allowed.T.copy()
        return cls(
            graph,
            regression,
            np.ascontiguousarray(may_turn & ~gaps),
            may_turn,
            int(max_degree),
            gains=np.zeros(p),
            sources=np.zeros(p, np.int64),
            cliques=np.zeros(p, np.int64),
            detours=np.zeros((p, p), np.int16),
            shares=np.empty((p + 2, p)),
            is_known=np.zeros(p, bool),
            last=np.empty(_MAX_CLIQUES, np.int64),
            rest=np.empty(_MAX_CLIQUES, np.int64),
            chosen=np.zeros(p, bool),
            work=np.zeros(1, np.int64),
        )


@tight
def find_best(moves: Moves, phase: int, v: int, next_best: bool) -> bool:
    """Find the best move into `v` or the one after it. It may yet close a cycle.

    Return False if there are too many to try.
    """
    graph, regression = moves.graph, moves.regression
    p, count = len(graph.degrees), _list_cliques(moves, v)
    ceiling = moves.gains[v] if next_best else np.inf, moves.sources[v], moves.cliques[v]
    best = _LEAST_GAIN, p, 0
    # An insertion gains less than n × share / (1 − share), which spares most of the logarithms.
    n = regression.moments.counts[regression.moments.kinds[v]]
    least_share = regression.penalty / (n + regression.penalty)
    for clique in range(count):
        _choose(moves, v, clique, True)
        row = -1
        for i in range(p if phase == FORWARD else graph.degrees[v]):
            u = i if phase == FORWARD else graph.adjacent[v, i]
            if phase == FORWARD and (
                (row >= 0 and not moves.shares[row, u] > least_share)
                or (clique < _LAST_BIT and moves.detours[v, u] >> clique & 1)
            ):
                continue
            if not _is_open(moves, phase, u, v):
                continue
            if row < 0:
                row = _shares(moves, v, p)
            total = gain(regression, v, moves.shares[row, u])
            if phase == TURNING:
                total += gain(regression, u, moves.shares[_shares(moves, u, p + 1), v])
            if _is_below(best, (total, u, clique)) and _is_below((total, u, clique), ceiling):
                best = total, u, clique
        _choose(moves, v, clique, False)
        moves.work[0] += p + graph.degrees[v] * graph.degrees[v]
    moves.gains[v] = best[0] if best[1] < p else 0.0
    moves.sources[v], moves.cliques[v] = best[1], best[2]
    return count > 0


@tight
def try_best(moves: Moves, phase: int, v: int) -> bool:
    """Make the best move into `v`, unless it is ruled out. Say whether it was made.

    If it would close a cycle, a set of nodes that holds the path is added to its `detours`.
    """
    graph, u = moves.graph, moves.sources[v]
    _list_cliques(moves, v)
    _choose(moves, v, moves.cliques[v], True)
    is_valid = _is_open(moves, phase, u, v)  # The degree of u may have risen.
    if is_valid and phase != BACKWARD and graph.marks[v, u] != NEIGHBOUR:
        size = _cycle(moves, phase, u, v)
        is_valid = size == 0
        for at in range(size):
            moves.detours[v, graph.queue[at]] |= 1 << min(moves.cliques[v], _LAST_BIT)
    if is_valid:
        _apply(moves, phase, u, v)
    _choose(moves, v, moves.cliques[v], False)
    return is_valid


@tight
def _is_below(one: tuple[float, int, int], other: tuple[float, int, int]) -> bool:
    if one[0] != other[0]:
        return one[0] < other[0]
    return one[1] < other[1] or (one[1] == other[1] and one[2] < other[2])


@tight
def _list_cliques(moves: Moves, v: int) -> int:
    """List the cliques of a node's neighbours. Return how many, or 0 if there are too many."""
    graph, count = moves.graph, 1
    for i in range(graph.degrees[v]):
        node = graph.adjacent[v, i]
        for clique in range(count if graph.marks[v, node] == NEIGHBOUR else 0):
            part = clique
            while part and graph.marks[node, moves.last[part]]:
                part = moves.rest[part]
            if not part:
                if count == len(moves.last):
                    return 0
                moves.last[count], moves.rest[count] = node, clique
                count += 1
    return count


@tight
def _choose(moves: Moves, v: int, clique: int, flag: bool) -> None:
    moves.chosen[v] = flag
    while clique:
        moves.chosen[moves.last[clique]] = flag
        clique = moves.rest[clique]


@tight
def _shares(moves: Moves, node: int, spare: int) -> int:
    """Regress a node on its parents and chosen neighbours. Return the row of `shares` to read."""
    graph, size, row = moves.graph, 0, node
    for i in range(graph.degrees[node]):
        other = graph.adjacent[node, i]
        is_chosen = graph.marks[node, other] == NEIGHBOUR and moves.chosen[other]
        if is_chosen or graph.marks[node, other] == PARENT:
            moves.regression.family[size] = other
            size += 1
        if is_chosen:
            row = spare
    if row == spare or not moves.is_known[node]:
        regress(moves.regression, node, size, moves.shares[row])
        moves.is_known[node] |= row == node
        starts, kind = moves.regression.moments.starts, moves.regression.moments.kinds[node]
        moves.work[0] += (size + 1) * (size + starts[kind + 1] - starts[kind]) * len(graph.degrees)
    return row


@tight
def _is_open(moves: Moves, phase: int, u: int, v: int) -> bool:
    """Say whether the chosen clique and `u` make a move, cycles aside."""
    graph, marks, chosen = moves.graph, moves.graph.marks, moves.chosen
    mark = marks[v, u]
    if phase == FORWARD:
        is_full = graph.degrees[u] >= moves.max_degree or graph.degrees[v] >= moves.max_degree
        if mark or u == v or is_full or not moves.may_insert[v, u]:
            return False
    elif phase == BACKWARD:
        if mark != PARENT:
            return bool(chosen[u])  # For an undirected edge, the clique includes u.
    elif mark == PARENT or chosen[u] or not moves.may_turn[v, u]:
        return False
    elif mark == NEIGHBOUR:
        return _separates(moves, u, v)
    for i in range(graph.degrees[v]):
        other = graph.adjacent[v, i]
        if marks[v, other] == NEIGHBOUR:
            if phase == BACKWARD:
                if chosen[other] and not marks[u, other]:
                    return False
            elif marks[u, other] and not chosen[other]:
                return False
    return True


@tight
def _separates(moves: Moves, u: int, v: int) -> bool:
    """Say whether ``u -- v`` can be turned with the chosen clique.

    Some members must not be adjacent to `u`. Among the neighbours of `v`, the other members must
    separate those from the remaining neighbours of `u`.
    """
    graph, size = moves.graph, 0
    for node in range(len(graph.seen)):
        graph.seen[node] = graph.marks[v, node] != NEIGHBOUR or moves.chosen[node]
        if moves.chosen[node] and not graph.marks[u, node]:
            size = enqueue(graph, size, node)
    reached = walk(graph, size, NEIGHBOUR, u)
    separates = size > 0 and not graph.seen[u]
    forget(graph)
    moves.work[0] += len(graph.seen) + reached
    return separates


@tight
def _cycle(moves: Moves, phase: int, u: int, v: int) -> int:
    """Seek a partly directed path from `v` to `u` that a move would close.

    Return the size of the `walk` that holds one, or 0.
    """
    graph, size = moves.graph, 0
    for node in range(len(graph.seen)):
        graph.seen[node] = moves.chosen[node]
    if phase == FORWARD:
        size = enqueue(graph, size, v)
    else:
        for i in range(graph.degrees[u]):
            if graph.marks[u, graph.adjacent[u, i]] == NEIGHBOUR:
                graph.seen[graph.adjacent[u, i]] = True
        for i in range(graph.degrees[v]):
            other = graph.adjacent[v, i]
            if other != u and graph.marks[v, other] != PARENT and not graph.seen[other]:
                size = enqueue(graph, size, other)
    size = walk(graph, size, CHILD | NEIGHBOUR, u)
    is_closed = graph.seen[u]
    forget(graph)
    moves.work[0] += size * 32
    return size if is_closed else 0


@tight
def _apply(moves: Moves, phase: int, u: int, v: int) -> None:
    """Edit the graph as the move says, and make it a CPDAG again."""
    graph, marks = moves.graph, moves.graph.marks
    size = walk(graph, enqueue(graph, enqueue(graph, 0, u), v), NEIGHBOUR, -1)
    for i in range(graph.degrees[v]):
        other = graph.adjacent[v, i]
        if marks[v, other] != NEIGHBOUR:
            continue
        if phase == BACKWARD:
            # The ends collide at each shared neighbour outside the clique.
            if marks[u, other] and not moves.chosen[other]:
                join(graph, other, u, PARENT)
                join(graph, other, v, PARENT)
        elif moves.chosen[other]:
            if phase == TURNING and marks[u, other] == NEIGHBOUR:
                join(graph, u, other, PARENT)
            join(graph, v, other, PARENT)
    join(graph, v, u, 0 if phase == BACKWARD else PARENT)
    complete(graph, size, moves.regression.moments.kinds)
