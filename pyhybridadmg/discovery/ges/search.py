"""The phases of the search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.discovery.ges.knowledge import Rules
from pyhybridadmg.discovery.ges.moves import PHASES, Move, Pattern, Phase
from pyhybridadmg.discovery.ges.score import Gains
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.patterns import extend
from pyhybridadmg.graphs.reach import bits, members, row_sets, set_rows
from pyhybridadmg.runtime.control import Control


class Found(NamedTuple):
    """A class of DAGs, and the number of moves that each phase made on the way to it."""

    directed: Bools
    undirected: Bools
    steps: tuple[tuple[str, int], ...]
    score: float


def search(
    gains: Gains,
    control: Control,
    *,
    phases: Sequence[str] = tuple(PHASES),
    iterate: bool = True,
    fixed_gaps: Bools | None = None,
    max_degree: int | None = None,
    constraints: Constraints | None = None,
) -> tuple[Found, Found]:
    """Return the class that is found with the `constraints`, and the one found without them.

    If a DAG of the second obeys them, they only direct some of its edges. Otherwise the search is
    run again from the required edges, through the classes that hold such a DAG.
    """
    p = gains.p
    gaps = row_sets(np.zeros((p, p), bool) if fixed_gaps is None else fixed_gaps)
    most = p if max_degree is None else max_degree

    def has_room(graph: Pattern, move: Move) -> bool:
        at_u, at_v = graph.adjacent[move.u], graph.adjacent[move.v]
        if at_v >> move.u & 1:
            return True
        return not gaps[move.v] >> move.u & 1 and max(at_u.bit_count(), at_v.bit_count()) < most

    def run(rules: Rules | None) -> tuple[Pattern, list[tuple[str, int]]]:
        graph, steps = rules.sparsest() if rules else Pattern.of([0] * p, [0] * p), []
        with control.bar("GES moves", None) as advance:
            while True:
                for name in phases:
                    graph, count = _climb(graph, gains, PHASES[name], has_room, rules, advance)
                    steps.append((name, count))
                if not iterate or not any(count for _, count in steps[-len(phases) :]):
                    return graph, steps

    def found(graph: Pattern, steps: list[tuple[str, int]], dag: list[int]) -> Found:
        edges = set_rows(graph.parents).T, set_rows(graph.neighbours)
        return Found(*edges, tuple(steps), gains.score(dag))

    graph, steps = run(None)
    extension = extend(graph.parents, graph.neighbours)
    assert extension is not None
    free = found(graph, steps, extension[0])
    if constraints is None:
        return free, free
    rules = Rules(constraints, gains.kinds)
    if not rules.admit(graph):
        graph, steps = run(rules)
    dag = rules.member(graph)
    assert dag is not None
    return found(rules.narrowed(dag, gains), steps, dag), free


def _climb(
    graph: Pattern,
    gains: Gains,
    phase: Phase,
    has_room: Callable[[Pattern, Move], bool],
    rules: Rules | None,
    advance: Callable[[float], object],
) -> tuple[Pattern, int]:
    """Make the best move of one kind until none gains.

    A node's moves are listed anew when its surroundings change, or a path that ruled one out does.
    """
    nodes = range(len(graph.parents))
    moves = [phase.list_at(graph, gains, v) for v in nodes]
    detours = [0 for _ in nodes]
    count = 0
    while True:
        tops = [listed[-1] for listed in moves if listed]
        while tops:
            move = max(tops)
            is_banned = rules and phase.points and not rules.allowed[move.v] >> move.u & 1
            if has_room(graph, move) and not is_banned:
                if not (detour := phase.cycle(graph, move)):
                    then = graph.after(move, phase.apply, gains.kinds)
                    if rules is None or rules.admit(then):
                        break
                detours[move.v] |= detour
            tops.remove(moves[move.v].pop())
            tops += moves[move.v][-1:]
        else:
            return graph, count
        old, graph = graph, then
        changed = graph.differences(old)
        cut = bits(v for v in members(changed) if old.onward[v] & ~graph.onward[v])
        rerouted = bits(v for v in nodes if detours[v] & cut) if cut else 0
        for v in members(changed | phase.readers(graph, changed) | rerouted):
            moves[v], detours[v] = phase.list_at(graph, gains, v), 0
        count += 1
        advance(1)
