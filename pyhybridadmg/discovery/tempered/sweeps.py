"""The compiled loops of a chain: sweeps over the nodes, and hops from one graph to the next."""

import math
from typing import Final, NamedTuple

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.tempered.moves import WORD, Bench, evict, quenched, tuck, update
from pyhybridadmg.discovery.tempered.selection import Heat
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.lanes import LANES, flags, load, lowest, store
from pyhybridadmg.jit.random import exponential, uniform
from pyhybridadmg.jit.references import share
from pyhybridadmg.jit.tight import tight, tight_inline
from pyhybridadmg.sem.ricf import refit, restart
from pyhybridadmg.sem.update import rebuild

# A plan has a row for each sweep, and may be padded with zeros. These are its columns; the first
# five make a `Heat`.
ROWS, PARENT, SPOUSE, TEMPERATURE, RIDGE, TUCKS, EVICTIONS, REFIT = range(COLUMNS := 8)

SLACK: Final = 0
"""The mean loss that a hop may make, in edges' penalties."""
LEVEL: Final = 1
"""Where in the stack of plans the choice is centred, from 0 to 1."""

SETTLED: Final = 0.01
"""A gain in score that is too small to matter."""
SAME_SCORE: Final = 0.02
_SWEEPS_PER_REBUILD: Final = 25
_TAKEN: Final = 0.2
"""The share of losing hops that a chain aims to take."""
_IDLE: Final = 0.08
"""The share of hops that it aims to have end where they began."""
_PLAIN: Final = 0.1
"""The share of its forced moves that a warm sweep makes on a plain edge."""
_HOPE: Final = 3.0
"""A hop is given up, before it is refitted, if it is this many edges' penalties short."""


class Trail(NamedTuple):
    """Graphs, each as `p` rows of a `State`: a chain's current one, then the best that it met."""

    scores: Floats
    """Infinite for an empty place."""
    uses: Bools
    values: Floats
    habits: Floats
    """`SLACK` and `LEVEL`, which the chain adjusts as it goes."""


@kernel
def hop(
    bench: Bench, trail: Trail, nodes: Ints, plans: Floats, hops: int, n: float, penalty: float
) -> None:
    """Call `walk`."""
    walk(share(bench), share(trail), nodes, plans, hops, n, penalty)


@tight
def walk(
    bench: Bench, trail: Trail, nodes: Ints, plans: Floats, hops: int, n: float, penalty: float
) -> None:
    """Follow plans from a stack, the most violent first, and move to where they end if it is good.

    A graph with an infinite score is always left.
    """
    state, scores, habits, p = bench.state, trail.scores, trail.habits, len(bench.state.uses)
    for _ in range(hops):
        copy_graph(trail.uses, trail.values, 0, state.uses, state.values, 0, p)
        limit = scores[0] + habits[SLACK] * penalty * exponential(bench.seed)
        pick = int(len(plans) * (habits[LEVEL] + uniform(bench.seed) - 0.5))
        plan = plans[min(max(pick, 0), len(plans) - 1)]
        score = _follow(bench, nodes, plan, limit + _HOPE * penalty, n, penalty)
        if limit < math.inf:
            _adapt(habits, score - scores[0], score < limit)
        if score < limit or limit == math.inf:
            scores[0] = score
            copy_graph(state.uses, state.values, 0, trail.uses, trail.values, 0, p)
        place = _place(scores, score)
        if place and score < scores[place] - SETTLED:
            scores[place] = score
            copy_graph(state.uses, state.values, 0, trail.uses, trail.values, place * p, p)


@tight_inline
def _adapt(habits: Floats, loss: float, taken: bool) -> None:
    """Be more violent after a hop that went nowhere, and more lenient after one refused."""
    idle = abs(loss) < 5 * SAME_SCORE
    habits[LEVEL] = min(max(habits[LEVEL] + 0.05 * (_IDLE - idle), 0.0), 1.0)
    if loss > 0.0 and not idle:
        habits[SLACK] = min(max(habits[SLACK] * (1.0 + 0.2 * (_TAKEN - taken)), 0.05), 3.0)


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
def _follow(bench: Bench, nodes: Ints, plan: Floats, bar: float, n: float, penalty: float) -> float:
    """Follow a plan until it ends or a greedy sweep gains nothing, and return the score.

    A graph that scores above `bar` is not worth a refit, and gets an infinite score.
    """
    state, fit, rules, p = bench.state, bench.fit, bench.rules, len(bench.state.uses)
    _list_children(bench)
    for sweep in range(len(plan)):
        heat = Heat(
            plan[sweep, ROWS],
            plan[sweep, PARENT],
            plan[sweep, SPOUSE],
            plan[sweep, TEMPERATURE],
            plan[sweep, RIDGE],
        )
        if not heat.rows:
            break
        if plan[sweep, REFIT] or sweep % (_SWEEPS_PER_REBUILD * p // max(len(nodes), 1)) == 0:
            if not plan[sweep, REFIT]:
                restart(state, fit)
            elif sweep and bar < math.inf and _score(bench, n, penalty) > bar:
                return math.inf
            else:
                refit(state, fit, int(plan[sweep, REFIT]), SETTLED / heat.rows)
            for v in range(p):
                rules.stale[v] = True
        cost = 0.0
        for i in range(len(nodes)):
            cost += _visit(bench, nodes[i], heat, plan[sweep, TUCKS], plan[sweep, EVICTIONS])
        if heat.temperature == 0.0 and abs(cost) < SETTLED:
            break
    return _score(bench, n, penalty)


@tight
def _visit(bench: Bench, v: int, heat: Heat, tucks: float, evictions: float) -> float:
    """Update a node. Then try to tuck, or to evict, each edge into it, with these chances."""
    uses, rules, width = bench.state.uses, bench.rules, bench.state.sample.shape[1]
    cost, noisy = update(bench, v, heat), heat.temperature > 0.0
    for j in range(0, 2 * width if tucks + evictions else 0, LANES):
        used = flags(uses, v, j)
        while used:
            column, used = j + lowest(used), used & used - 1
            luck, u = uniform(bench.seed), column if column < width else column - width
            reverse = luck < tucks and column < width and rules.allowed[u, v]
            if not (reverse or (1.0 - luck < evictions and rules.optional[v, u])):
                continue
            warm = heat.temperature > 0.0
            if warm and column < width and uniform(bench.seed) > _PLAIN and _is_plain(uses, u, v):
                continue
            if noisy:  # A forced move is greedy, so it must be judged against a greedy choice.
                cost, noisy = cost + update(bench, v, quenched(heat)), False
            if uses[v, column]:
                cost += tuck(bench, u, v, heat) if reverse else evict(bench, v, column, heat)
    return cost


@tight_inline
def _is_plain(uses: Bools, u: int, v: int) -> bool:
    """Say whether two nodes have several edges into them, and none from the same node.

    An edge between such nodes is rarely wrong: a wrong one is made up for by triangles.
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
def _score(bench: Bench, n: float, penalty: float) -> float:
    uses, ends = bench.state.uses, 0
    for v in range(len(uses)):
        for j in range(0, uses.shape[1], LANES):
            used = flags(uses, v, j)
            while used:
                ends, used = ends + 1 + (2 * j < uses.shape[1]), used & used - 1
    return n * rebuild(bench.state, bench.fit) + penalty * (ends // 2)


@tight_inline
def _list_children(bench: Bench) -> None:
    children, (p, width) = bench.rules.children, bench.state.sample.shape
    for u in range(p):
        for word in range(children.shape[1]):
            children[u, word] = 0
    for v in range(p):
        for j in range(0, width, LANES):
            used = flags(bench.state.uses, v, j)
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
