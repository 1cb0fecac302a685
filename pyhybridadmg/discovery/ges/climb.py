"""One phase of the search: the best move of one kind, until none gains.

A node's best move is found anew when its surroundings change, or a path that ruled one out does.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Ints, Marks
from pyhybridadmg.discovery.ges.moves import FORWARD, Moves, find_best, try_best
from pyhybridadmg.discovery.ges.pattern import CHILD, NEIGHBOUR, Pattern, list_adjacent
from pyhybridadmg.errors import DataError
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.references import share
from pyhybridadmg.jit.tight import tight

_WORK_PER_CALL = 100_000_000

_FRESH: Final = 0
_STALE: Final = 1
_REJECTED: Final = 2
"""The states of a node's best move."""

_DONE: Final = -1
_PAUSED: Final = -2
_TOO_DENSE: Final = -3
"""Why the kernel returned, if not to offer a move."""


class _Climb(NamedTuple):
    moves: Moves
    before: Marks
    """The marks without the move that is being tried."""
    states: Ints


def climb(
    moves: Moves,
    phase: int,
    admit: Callable[[Pattern], bool] | None,
    advance: Callable[[int], object],
) -> int:
    """Run a phase through the graphs that are admitted, and return the number of moves made."""
    moves.detours[:] = 0
    state = _Climb(moves, moves.graph.marks.copy(), np.full(len(moves.gains), _STALE))
    total, status, admitted = 0, _PAUSED, True
    while status != _DONE:
        status, count = _advance(state, phase, admit is not None, status, admitted, _WORK_PER_CALL)
        if status == _TOO_DENSE:
            raise DataError(
                "GES reached a graph so dense that it has too many moves to try. "
                "Raise the penalty, or set max_degree."
            )
        admitted = admit is None or status < 0 or admit(moves.graph)
        total += count
        advance(count)
    return total


@kernel
def _advance(
    state: _Climb, phase: int, asks: bool, offered: int, admitted: bool, budget: int
) -> tuple[int, int]:
    """Go on for a while, and return a status and the number of moves made.

    If it `asks`, it returns each move's node with the move made, and must be told the verdict.
    """
    return _run(share(state), phase, asks, offered, admitted, budget)


@tight
def _run(
    state: _Climb, phase: int, asks: bool, v: int, admitted: bool, budget: int
) -> tuple[int, int]:
    moves, count = state.moves, 0
    moves.work[0] = 0
    while True:
        if v >= 0:
            _settle(state, phase, admitted)
            count += admitted
            if not admitted:
                state.states[v] = _REJECTED
        v = _DONE
        for node in range(len(state.states)):
            if state.states[node] != _FRESH:
                if moves.work[0] > budget:
                    return _PAUSED, count
                if not find_best(moves, phase, node, state.states[node] == _REJECTED):
                    return _TOO_DENSE, count
                state.states[node] = _FRESH
            if moves.gains[node] and (v < 0 or _is_as_good(moves, node, v)):
                v = node
        if v < 0:
            return _DONE, count
        admitted = try_best(moves, phase, v)
        if admitted and asks:
            return v, count
        if not admitted:
            state.states[v], v = _REJECTED, _PAUSED


@tight
def _is_as_good(moves: Moves, a: int, b: int) -> bool:
    if moves.gains[a] != moves.gains[b]:
        return bool(moves.gains[a] > moves.gains[b])
    return bool(moves.sources[a] >= moves.sources[b])


@tight
def _settle(state: _Climb, phase: int, admitted: bool) -> None:
    """Keep the move that was tried, and mark the nodes whose moves it affects; or undo it."""
    graph, before, p = state.moves.graph, state.before, len(state.states)
    for node in range(p):
        if not graph.edited[node]:
            continue
        graph.edited[node] = False
        state.moves.work[0] += p
        if not admitted:
            for other in range(p):
                graph.marks[node, other] = before[node, other]
            list_adjacent(graph, node)
            continue
        changes = lost_path = False
        for other in range(p):
            old, new = before[node, other], graph.marks[node, other]
            if old != new:
                changes, before[node, other] = True, new
                lost_path |= old & (CHILD | NEIGHBOUR) != 0 and new & (CHILD | NEIGHBOUR) == 0
        if changes:
            state.moves.is_known[node] = False
            _make_stale(state, node)
            for i in range(graph.degrees[node]):
                other = graph.adjacent[node, i]
                if phase != FORWARD or graph.marks[node, other] == NEIGHBOUR:
                    _make_stale(state, other)
        for other in range(p if lost_path else 0):
            if state.moves.detours[other, node]:
                _make_stale(state, other)


@tight
def _make_stale(state: _Climb, node: int) -> None:
    if state.states[node] != _STALE:
        state.states[node] = _STALE
        for other in range(len(state.states)):
            state.moves.detours[node, other] = 0
