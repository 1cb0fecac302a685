"""The compiled loops of a chain: sweeps over the nodes, and hops from one graph to the next."""

import math
from typing import Final, NamedTuple

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.moves import (
    WORD,
    Workspace,
    evict,
    noiseless,
    try_tuck,
    update,
)
from pyhybridadmg.discovery.tempered.selection import Objective
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.lanes import LANES, flags, load, lowest, store
from pyhybridadmg.jit.random import exponential, uniform
from pyhybridadmg.jit.references import share
from pyhybridadmg.jit.tight import tight, tight_inline
from pyhybridadmg.sem.ricf import refit, restart
from pyhybridadmg.sem.update import rebuild

# The columns of a schedule, which has a row for each sweep. The first five make an `Objective`.
ROWS, PARENT, SPOUSE, TEMPERATURE, RIDGE, TUCKS, EVICTIONS, REFIT = range(COLUMNS := 8)


SETTLED: Final = 0.01
"""A gain in score that is too small to matter."""
SAME_SCORE: Final = 0.02
_SWEEPS_PER_REBUILD: Final = 25


class Memory(NamedTuple):
    """Graphs, each as `p` rows of a `State`: a chain's current one, then the best that it met."""

    scores: Floats
    """Infinite for an empty place."""
    uses: Bools
    values: Floats


@kernel
def hop(
    workspace: Workspace,
    memory: Memory,
    nodes: Ints,
    schedules: Floats,
    hops: int,
    scoring: Score,
) -> None:
    """Call `walk`."""
    walk(share(workspace), share(memory), nodes, schedules, hops, scoring)


@tight
def walk(
    workspace: Workspace,
    memory: Memory,
    nodes: Ints,
    schedules: Floats,
    hops: int,
    scoring: Score,
) -> None:
    """Follow random schedules from a stack, and move to where each ends by Metropolis's rule.

    If the current score is infinite, the move is always made.
    """
    state, scores, p = workspace.state, memory.scores, len(workspace.state.uses)
    for _ in range(hops):
        copy_graph(memory.uses, memory.values, 0, state.uses, state.values, 0, p)
        limit = scores[0] + TUNING.hop_loss * scoring.directed * exponential(workspace.seed)
        schedule = schedules[int(len(schedules) * uniform(workspace.seed))]
        score = _follow(workspace, nodes, schedule, scoring)
        if score < limit or limit == math.inf:
            scores[0] = score
            copy_graph(state.uses, state.values, 0, memory.uses, memory.values, 0, p)
        place = _place(scores, score)
        if place and score < scores[place] - SETTLED:
            scores[place] = score
            copy_graph(state.uses, state.values, 0, memory.uses, memory.values, place * p, p)


@tight_inline
def _place(scores: Floats, score: float) -> int:
    """Return the place in memory of the same score, or else of the worst; 0 if there is none."""
    place = 0
    for other in range(1, len(scores)):
        if abs(scores[other] - score) < SAME_SCORE:
            return other
        if place == 0 or scores[other] > scores[place]:
            place = other
    return place


@tight
def _follow(workspace: Workspace, nodes: Ints, schedule: Floats, scoring: Score) -> float:
    """Follow a schedule until it ends or a greedy sweep gains nothing, and return the score."""
    state, fit, rules = workspace.state, workspace.fit, workspace.rules
    p = len(state.uses)
    list_children(workspace)
    for sweep in range(len(schedule)):
        objective = Objective(
            schedule[sweep, ROWS],
            schedule[sweep, PARENT],
            schedule[sweep, SPOUSE],
            scoring.bow,
            schedule[sweep, PARENT] * scoring.loading / scoring.directed,
            schedule[sweep, TEMPERATURE],
            schedule[sweep, RIDGE],
        )
        if schedule[sweep, REFIT] or sweep % (_SWEEPS_PER_REBUILD * p // max(len(nodes), 1)) == 0:
            if not schedule[sweep, REFIT]:
                restart(state, fit)
            else:
                refit(state, fit, int(schedule[sweep, REFIT]), SETTLED / objective.rows)
            for v in range(p):
                rules.stale[v] = True
        cost = 0.0
        for i in range(len(nodes)):
            cost += _visit(
                workspace, nodes[i], objective, schedule[sweep, TUCKS], schedule[sweep, EVICTIONS]
            )
        if objective.temperature == 0.0 and abs(cost) < SETTLED:
            break
    return _score(workspace, scoring)


@tight
def _visit(
    workspace: Workspace, v: int, objective: Objective, tucks: float, evictions: float
) -> float:
    """Update a node. Then try to tuck, or to evict, each edge into it, with these chances."""
    uses, rules, width = workspace.state.uses, workspace.rules, workspace.state.sample.shape[1]
    cost, noisy = update(workspace, v, objective), objective.temperature > 0.0
    for j in range(0, 2 * width if tucks + evictions else 0, LANES):
        used = flags(uses, v, j)
        while used:
            column, used = j + lowest(used), used & used - 1
            draw, u = uniform(workspace.seed), column if column < width else column - width
            reverse = draw < tucks and column < width and rules.allowed[u, v]
            if not (reverse or (1.0 - draw < evictions and rules.optional[v, u])):
                continue
            if (
                objective.temperature > 0.0
                and column < width
                and uniform(workspace.seed) > TUNING.outside_triangles
                and is_outside_triangles(uses, u, v)
            ):
                continue
            if noisy:  # A forced move is greedy, so it must be judged against a greedy choice.
                cost, noisy = cost + update(workspace, v, noiseless(objective)), False
            if uses[v, column]:
                cost += (
                    try_tuck(workspace, u, v, objective)
                    if reverse
                    else evict(workspace, v, column, objective)
                )
    return cost


@tight_inline
def is_outside_triangles(uses: Bools, u: int, v: int) -> bool:
    """Say whether two nodes have several edges into them, and none from the same node.

    An edge between such nodes is rarely wrong: to make up for a wrong edge, the search adds edges
    from the neighbours of one end to the other, which form triangles.
    """
    width, edges = uses.shape[1] // 2, 0
    for j in range(0, width, LANES):
        first = flags(uses, u, j) | flags(uses, u, width + j)
        second = flags(uses, v, j) | flags(uses, v, width + j)
        if first & second:
            return False
        either = first | second
        while either:
            edges, either = edges + 1, either & either - 1
    return edges > 3


@tight
def _score(workspace: Workspace, scoring: Score) -> float:
    uses, width, prices = workspace.state.uses, workspace.state.sample.shape[1], 0.0
    for v in range(len(uses)):
        for j in range(0, uses.shape[1], LANES):
            used = flags(uses, v, j)
            while used:  # A bidirected edge is in the rows of both its ends.
                if v >= scoring.observed:
                    prices += scoring.loading / 2
                elif j >= width:
                    prices += scoring.bidirected / 2
                elif j + lowest(used) >= scoring.observed:
                    prices += scoring.loading
                elif uses[v, width + j + lowest(used)]:
                    prices += scoring.bow - scoring.bidirected
                else:
                    prices += scoring.directed
                used &= used - 1
    return scoring.n * rebuild(workspace.state, workspace.fit) + prices


@tight_inline
def list_children(workspace: Workspace) -> None:
    """Make `Rules.children` agree with a graph that was copied into the state."""
    children, (p, width) = workspace.rules.children, workspace.state.sample.shape
    for u in range(p):
        for word in range(children.shape[1]):
            children[u, word] = 0
    for v in range(p):
        for j in range(0, width, LANES):
            used = flags(workspace.state.uses, v, j)
            while used:
                children[j + lowest(used), v // WORD] |= 1 << v % WORD
                used &= used - 1


@tight
def copy_graph(
    uses: Bools, values: Floats, first: int, to_uses: Bools, to_values: Floats, to: int, p: int
) -> None:
    """Copy `p` rows from row `first` to row `to`."""
    for v in range(p):
        for j in range(0, uses.shape[1], LANES):
            store(to_values, to + v, j, load(values, first + v, j))
            differing = flags(uses, first + v, j) ^ flags(to_uses, to + v, j)
            while differing:
                to_uses[to + v, j + lowest(differing)] ^= True
                differing &= differing - 1
