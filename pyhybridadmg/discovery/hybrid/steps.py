"""The steps of the score search (Turnbull 2024, Algorithm 3).

Each takes a bow-free graph and a `Scorer`, and returns a bow-free graph that obeys the scorer's
constraints if the first did. Proposals come in the order of the data's columns, directed edges
before bidirected ones, and the first of those that tie wins.
"""

from collections.abc import Iterable
from itertools import count

import numpy as np

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.discovery.hybrid.candidates import possibly_bidirected, possibly_induced
from pyhybridadmg.discovery.hybrid.scoring import Fitted, Scorer
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.marks import Edge
from pyhybridadmg.sem.neighbours import ABSENT, BIDIRECTED, DIRECTED


def greedy_add(graph: ADMG, scorer: Scorer, max_add: int | None = None) -> ADMG:
    """Add the best directed or bidirected edge, until none helps or `max_add` have been added."""
    now = scorer.fit(graph)
    for _ in count() if max_add is None else range(max_add):
        gaps = ~now.adjacent
        better = scorer.improve(now, scorer.legal(now, _additions(gaps, gaps)))
        if better is now:
            break
        now = better
    return now.graph


def greedy_remove(graph: ADMG, scorer: Scorer) -> ADMG:
    """Remove the edge whose loss lowers the score most, until none does."""
    now = scorer.fit(graph)
    while (better := scorer.improve(now, scorer.legal(now, _removals(now.adjacent)))) is not now:
        now = better
    return now.graph


class Moves:
    """The four moves that pbi and pid of a first graph, ``G0``, allow.

    Each method takes the current graph, on the same nodes in the same order, and returns its
    proposals as rows ``(a, b, state)``. `Scorer.legal` drops those that would make a cycle.

    Examples
    --------
    >>> first = ADMG.parse("a -> b -> c; a -> c")
    >>> Moves(first).directed_to_bidirected(first).tolist()
    [[0, 2, 2]]
    """

    def __init__(self, first: ADMG, *, exact_pid: bool = False) -> None:
        self._first = first
        self._pbi = _matrix(first, possibly_bidirected(first))
        pid = _matrix(first, possibly_induced(first, exact=exact_pid))
        self._pid = pid | pid.T

    def directed_to_bidirected(self, graph: ADMG | Fitted) -> Ints:
        """Propose to make an edge of pbi bidirected."""
        edges = self._pbi & graph.directed
        return _changes(np.triu(edges | edges.T), BIDIRECTED)

    def remove_induced(self, graph: ADMG | Fitted) -> Ints:
        """Propose to remove an edge of pid."""
        return _removals(self._pid & graph.adjacent)

    def bidirected_to_directed(self, graph: ADMG | Fitted) -> Ints:
        """Propose to make an edge of pbi directed again."""
        return _changes(self._pbi & graph.bidirected, DIRECTED)

    def restore_induced(self, graph: ADMG | Fitted) -> Ints:
        """Propose to put back an edge of pid, as ``G0`` had it."""
        lost = self._pid & ~graph.adjacent
        return _additions(lost & self._first.directed, lost & self._first.bidirected)


def four_moves(
    graph: ADMG,
    scorer: Scorer,
    *,
    max_iter: int = 10,
    temperature: float = 0.0,
    cooling: float = 0.5,
    exact_pid: bool = False,
    seed: int | np.random.Generator = 0,
) -> ADMG:
    """Run rounds of the `Moves` until one changes nothing, and return the best graph seen.

    Each move takes its best proposal if that lowers the score. Before that, each proposal in turn
    is taken outright with probability `temperature`, which is multiplied by `cooling` each round.

    The first move also takes a tie, and the last of the graphs that tie is returned. In a MAG,
    making a pbi edge bidirected often changes nothing until an induced edge is removed after it.
    """
    seen = [scorer.fit(graph)]
    moves, rng = Moves(seen[0].graph, exact_pid=exact_pid), np.random.default_rng(seed)
    for _ in range(max_iter):
        changes_before = len(seen)
        for move in (
            moves.directed_to_bidirected,
            moves.remove_induced,
            moves.bidirected_to_directed,
            moves.restore_induced,
        ):
            now = seen[-1]
            proposals = scorer.legal(now, move(now))
            taken = proposals[rng.random(len(proposals)) < temperature]
            if len(taken):
                then = scorer.apply(now, taken[0])
            else:
                then = scorer.improve(now, proposals, or_tie=move == moves.directed_to_bidirected)
            if then is not now:
                seen.append(then)
        if len(seen) == changes_before or scorer.control.stopped:
            break
        temperature *= cooling
    return scorer.lowest(seen[::-1]).graph


def _changes(pairs: Bools, state: int) -> Ints:
    a, b = pairs.nonzero()
    return np.array([a, b, np.full(len(a), state)]).T


def _additions(directed: Bools, bidirected: Bools) -> Ints:
    return np.vstack([_changes(directed, DIRECTED), _changes(np.triu(bidirected), BIDIRECTED)])


def _removals(adjacent: Bools) -> Ints:
    return _changes(np.triu(adjacent), ABSENT)


def _matrix(graph: ADMG, edges: Iterable[Edge]) -> Bools:
    matrix = np.zeros_like(graph.directed)
    for a, b in edges:
        matrix[graph.index(a), graph.index(b)] = True
    return matrix
