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
from pyhybridadmg.discovery.hybrid.scoring import Scorer
from pyhybridadmg.graphs.marks import Edge
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.sem.neighbours import ABSENT, BIDIRECTED, DIRECTED


def greedy_add(graph: ADMG, scorer: Scorer, max_add: int | None = None) -> ADMG:
    """Add the best directed or bidirected edge, until none helps or `max_add` have been added."""
    graph = scorer.aligned(graph)
    for _ in count() if max_add is None else range(max_add):
        gaps = ~graph.adjacent & ~np.eye(len(graph.nodes), dtype=bool)
        better = scorer.improve(graph, scorer.legal(graph, _additions(gaps, gaps)))
        if better is graph:
            break
        graph = better
    return graph


def greedy_remove(graph: ADMG, scorer: Scorer) -> ADMG:
    """Remove the edge whose loss lowers the score most, until none does."""
    graph = scorer.aligned(graph)
    while True:
        better = scorer.improve(graph, scorer.legal(graph, _removals(graph.adjacent)))
        if better is graph:
            return graph
        graph = better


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

    def directed_to_bidirected(self, graph: ADMG) -> Ints:
        """Propose to make an edge of pbi bidirected."""
        return _changes(self._pbi & graph.directed, BIDIRECTED)

    def remove_induced(self, graph: ADMG) -> Ints:
        """Propose to remove an edge of pid."""
        return _removals(self._pid & graph.adjacent)

    def bidirected_to_directed(self, graph: ADMG) -> Ints:
        """Propose to make an edge of pbi directed again."""
        return _changes(self._pbi & graph.bidirected, DIRECTED)

    def restore_induced(self, graph: ADMG) -> Ints:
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
    """
    graph = scorer.aligned(graph)
    moves, rng, seen = Moves(graph, exact_pid=exact_pid), np.random.default_rng(seed), [graph]
    for _ in range(max_iter):
        changes_before = len(seen)
        for move in (
            moves.directed_to_bidirected,
            moves.remove_induced,
            moves.bidirected_to_directed,
            moves.restore_induced,
        ):
            proposals = scorer.legal(graph, move(graph))
            lucky = proposals[rng.random(len(proposals)) < temperature]
            graph = (
                scorer.apply(graph, lucky[0]) if len(lucky) else scorer.improve(graph, proposals)
            )
            if graph is not seen[-1]:
                seen.append(graph)
        if len(seen) == changes_before or scorer.control.stopped:
            break
        temperature *= cooling
    return scorer.lowest(seen)


def _changes(pairs: Bools, state: int) -> Ints:
    ends = np.argwhere(pairs)
    return np.column_stack([ends, np.full(len(ends), state)])


def _additions(directed: Bools, bidirected: Bools) -> Ints:
    return np.vstack([_changes(directed, DIRECTED), _changes(np.triu(bidirected), BIDIRECTED)])


def _removals(adjacent: Bools) -> Ints:
    return _changes(np.triu(adjacent), ABSENT)


def _matrix(graph: ADMG, edges: Iterable[Edge]) -> Bools:
    matrix = np.zeros_like(graph.directed)
    for a, b in edges:
        matrix[graph.index(a), graph.index(b)] = True
    return matrix
