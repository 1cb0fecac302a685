"""The moves of a chain: a node's update, and two that force out an edge and let its ends adapt."""

from typing import Final, NamedTuple

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.discovery.tempered.selection import ALLOWED, Heat, Menu, climb, set_prices
from pyhybridadmg.jit.decorators import step
from pyhybridadmg.jit.lanes import LANES, flags, load, lowest, store
from pyhybridadmg.jit.random import exponential, random_bits
from pyhybridadmg.jit.tight import tight, tight_inline
from pyhybridadmg.sem.update import Regression, State, begin, change, commit, mirror, toggle

WORD: Final = 32
_DARING: Final = 2.5
"""The mean loss that a forced move may make, in units of the temperature."""


class Rules(NamedTuple):
    """What the graph may hold, and its order. Sets of nodes are rows of `WORD`-bit words."""

    allowed: Bools
    """``[v, c]``: `v` may use regressor `c`."""
    optional: Bools
    """The pair may have no edge."""
    later: Ints
    """The nodes in a later tier, which count as its children in the test for cycles."""
    tiered: bool
    """Whether there are any."""
    children: Ints
    below: Ints
    """Scratch: a node's descendants, then those of them whose children have been added."""
    stale: Bools
    """The nodes whose rows differ from the saved state's."""


class Bench(NamedTuple):
    """All that a chain works with."""

    state: State
    saved: State
    """Where a forced move can go back to."""
    fit: Regression
    rules: Rules
    menu: Menu
    seed: Ints


@tight
def update(bench: Bench, v: int, heat: Heat) -> float:
    """Choose and fit the edges into `v`. Return the cost's change."""
    state, fit, rules, menu = bench.state, bench.fit, bench.rules, bench.menu
    uses, offers, width = state.uses, menu.offers, state.sample.shape[1]
    set_prices(menu, heat, random_bits(bench.seed))
    begin(state, fit, v, heat.ridge)
    _descend(rules, v)
    for j in range(0, width, LANES):
        below, children = rules.below[j // WORD], rules.children[v, j // WORD]
        offers[ALLOWED, j] = flags(rules.allowed, v, j) & ~(below >> j % WORD)
        offers[ALLOWED, width + j] = flags(rules.allowed, v, width + j) & ~(children >> j % WORD)
    for i in range(fit.chosen[0], 0, -1):
        if not rules.allowed[v, fit.chosen[i]]:
            toggle(state, fit, v, fit.chosen[i])
    climb(state, fit, v, menu, rules.optional, heat.rows)
    misfit = change(state, fit, v)
    cost, moved = heat.rows * misfit, abs(misfit) > 1e-13
    for j in range(0, 2 * width, LANES):
        used = flags(uses, v, j)
        while used:
            column, used = j + lowest(used), used & used - 1
            if not fit.slot[column] and rules.optional[v, column - (j >= width) * width]:
                cost, moved = cost + flip(state, rules, v, column, heat), True
    for i in range(1, fit.chosen[0] + 1):
        if not uses[v, fit.chosen[i]]:
            cost, moved = cost + flip(state, rules, v, fit.chosen[i], heat), True
    if moved:
        commit(state, fit, v)
        for i in range(1, fit.changed[0] + 1):
            rules.stale[fit.changed[i]] = True
    return float(cost)


@tight_inline
def flip(state: State, rules: Rules, v: int, column: int, heat: Heat) -> float:
    """Add or remove an edge, leaving the parameters alone. Return the change in prices."""
    width = state.sample.shape[1]
    present = not state.uses[v, column]
    state.uses[v, column], rules.stale[v] = present, True
    if column < width:
        rules.children[column, v // WORD] ^= 1 << v % WORD
    else:
        state.uses[column - width, width + v], rules.stale[column - width] = present, True
    price = heat.parent if column < width else heat.spouse
    return price if present else -price


@tight_inline
def quenched(heat: Heat) -> Heat:
    """Return the same costs, without noise."""
    return Heat(heat.rows, heat.parent, heat.spouse, 0.0, heat.ridge)


@tight
def tuck(bench: Bench, u: int, v: int, heat: Heat) -> float:
    """Try to reverse ``u -> v``, cutting the other paths from `u` at their last edge.

    Return the cost's change, which is 0 if the move is refused.
    """
    state, rules, width = bench.state, bench.rules, bench.state.sample.shape[1]
    limit = _venture(bench, heat)
    _descend(rules, u)
    cost, spouses, legal = 0.0, 0, True
    for j in range(0, width, LANES):
        spouses |= flags(state.uses, v, width + j) | flags(state.uses, u, width + j)
        cut = flags(state.uses, v, j) & rules.below[j // WORD] >> j % WORD
        while cut:
            w, cut = j + lowest(cut), cut & cut - 1
            legal &= rules.optional[v, w]
            cost += flip(state, rules, v, w, heat)
    if rules.tiered:
        _descend(rules, u)
        legal &= not rules.below[v // WORD] >> v % WORD & 1
    if legal:
        cost += flip(state, rules, u, v, heat)
        for _ in range(2 if spouses else 1):
            cost += update(bench, v, quenched(heat))
            cost += update(bench, u, quenched(heat))
            if cost < limit:
                return cost
    copy_stale(bench.saved, state, bench.fit, rules)
    return 0.0


@tight
def evict(bench: Bench, v: int, column: int, heat: Heat) -> float:
    """Have both ends of an edge do without it, then let it back. Return as `tuck` does."""
    allowed, width = bench.rules.allowed, bench.state.sample.shape[1]
    limit = _venture(bench, heat)
    u = column % width
    twin = allowed[u, width + v]
    allowed[v, column], allowed[u, width + v] = False, twin and column < width
    cost = update(bench, v, quenched(heat))
    cost += update(bench, u, quenched(heat))
    allowed[v, column], allowed[u, width + v] = True, twin
    cost += update(bench, v, quenched(heat))
    if cost < limit:
        return cost
    copy_stale(bench.saved, bench.state, bench.fit, bench.rules)
    return 0.0


@tight_inline
def _venture(bench: Bench, heat: Heat) -> float:
    """Save the state, and draw the highest cost at which to keep a move."""
    copy_stale(bench.state, bench.saved, bench.fit, bench.rules)
    return _DARING * heat.temperature * exponential(bench.seed) - 1e-6


@tight
def copy_stale(source: State, target: State, fit: Regression, rules: Rules) -> None:
    """Make two states the same, and `Rules.children` agree with them."""
    p, width = source.sample.shape
    count = 0
    for v in range(p):
        if rules.stale[v]:
            rules.stale[v] = False
            count += 1
            fit.changed[count] = v
            for j in range(0, 3 * width, LANES):
                store(target.pseudo, v, j, load(source.pseudo, v, j))
            for j in range(0, 2 * width, LANES):
                store(target.values, v, j, load(source.values, v, j))
                differing = flags(source.uses, v, j) ^ flags(target.uses, v, j)
                while differing:
                    column, differing = j + lowest(differing), differing & differing - 1
                    used = target.uses[v, column] = source.uses[v, column]
                    if column < width:
                        others = rules.children[column, v // WORD] & ~(1 << v % WORD)
                        rules.children[column, v // WORD] = others | int(used) << v % WORD
    fit.changed[0] = count
    mirror(target, fit.changed)


@tight
def _descend(rules: Rules, v: int) -> None:
    """Fill `Rules.below` with `v` and the nodes that cannot be its parents."""
    below, words = rules.below, rules.children.shape[1]
    for word in range(2 * words):
        below[word] = 0
    below[v // WORD] = 1 << v % WORD
    word, idle = v // WORD, 0
    while idle < words:
        idle += 1
        while below[word] != below[words + word]:
            bit, idle = lowest(below[word] ^ below[words + word]), 1
            below[words + word] |= 1 << bit
            _unite(below, rules.children, word * WORD + bit)
            if rules.tiered:
                _unite(below, rules.later, word * WORD + bit)
        word = word + 1 if word + 1 < words else 0


@tight_inline
def _unite(nodes: Ints, sets: Ints, row: int) -> None:
    if sets.shape[1] < LANES:
        for word in range(sets.shape[1]):
            nodes[word] |= sets[row, word]
    else:
        _unite_long(nodes, sets[row])


@step
def _unite_long(nodes: Ints, others: Ints) -> None:
    """Do as `_unite` does, in a loop that LLVM may vectorise."""
    for word in range(len(others)):
        nodes[word] |= others[word]
