"""The moves of a chain: a node's update, and the tuck that reverses an edge."""

import math
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.tempered.selection import ALLOWED, Heat, climb, draw
from pyhybridadmg.lanes import LANES, load, lowest, store
from pyhybridadmg.sem.update import Regression, State, begin, change, commit, mirror, toggle
from pyhybridadmg.tight import tight, tight_inline

WORD = 62


class Rules(NamedTuple):
    """What the graph may hold, and its order. Sets of nodes are rows of `WORD`-bit words."""

    allowed: Bools
    """``[v, c]``: `v` may use regressor `c`."""
    optional: Bools
    """The pair may have no edge."""
    later: Ints
    """The nodes that a node must not descend from."""
    children: Ints
    below: Ints
    """Scratch: a node's descendants, then a stack."""
    menu: Floats
    stale: Bools
    """The nodes whose rows differ from the saved state's."""


@tight
def update(
    state: State, fit: Regression, rules: Rules, v: int, heat: Heat, rng: np.random.Generator
) -> float:
    """Choose and fit the edges into `v`, greedily at temperature 0. Return the cost's change."""
    uses, menu = state.uses, rules.menu
    p, width = state.sample.shape
    begin(state, fit, v, heat.ridge)
    _descend(rules, v)
    for word in range(rules.children.shape[1]):
        children, below = rules.children[v, word], rules.below[word]
        for u in range(word * WORD, min(p, word * WORD + WORD)):
            menu[ALLOWED, u] = rules.allowed[v, u] & (below & 1 == 0)
            menu[ALLOWED, width + u] = rules.allowed[v, width + u] & (children & 1 == 0)
            children, below = children >> 1, below >> 1
    for i in range(fit.chosen[0], 0, -1):
        if not rules.allowed[v, fit.chosen[i]]:
            toggle(state, fit, v, fit.chosen[i])
    if heat.temperature > 0.0:
        draw(state, fit, v, menu, rules.optional, heat, rng)
    else:
        climb(state, fit, v, menu, rules.optional, heat)
    misfit = change(state, fit, v)
    cost, moved = heat.rows * misfit, abs(misfit) > 1e-13
    for column in range(2 * width):
        if uses[v, column] != (fit.slot[column] > 0):
            u = column if column < width else column - width
            if rules.optional[v, u] or fit.slot[u] or fit.slot[width + u]:
                cost += flip(state, rules, v, column, heat)
                moved = True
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


@tight
def tuck(
    state: State,
    saved: State,
    fit: Regression,
    rules: Rules,
    u: int,
    v: int,
    heat: Heat,
    rng: np.random.Generator,
) -> float:
    """Try to reverse ``u -> v``, cutting the other paths from `u` at their last edge.

    Return the cost's change, which is 0 if the reversal is refused.
    """
    p, width = state.sample.shape
    greedy = Heat(heat.rows, heat.parent, heat.spouse, 0.0, heat.ridge)
    _descend(rules, u)
    for w in range(p):
        if has(rules.below, w) and (
            (state.uses[v, w] and not rules.optional[v, w])
            or rules.later[w, v // WORD] >> v % WORD & 1
        ):
            return 0.0
    copy_stale(state, saved, fit, rules)
    cost, laps = 0.0, 1
    for w in range(p):
        if state.uses[v, w] and has(rules.below, w):
            cost += flip(state, rules, v, w, heat)
        if state.uses[v, width + w] or state.uses[u, width + w]:
            laps = 2
    cost += flip(state, rules, u, v, heat)
    for turn in range(2 * laps):
        cost += update(state, fit, rules, u if turn % 2 else v, greedy, rng)
    if cost < -1e-6 - 2.0 * heat.temperature * math.log(1.0 - rng.random()):
        return cost
    copy_stale(saved, state, fit, rules)
    return 0.0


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
            differs = False
            for j in range(2 * width):
                differs |= target.uses[v, j] != source.uses[v, j]
            if differs:
                word, bit = v // WORD, 1 << v % WORD
                for j in range(2 * width):
                    target.uses[v, j] = source.uses[v, j]
                for u in range(p):
                    others = rules.children[u, word] & ~bit
                    rules.children[u, word] = others | bit if source.uses[v, u] else others
    fit.changed[0] = count
    mirror(target.pseudo, fit.changed)


@tight_inline
def has(nodes: Ints, node: int) -> bool:
    """Say whether a set holds a node."""
    return bool(nodes[node // WORD] >> node % WORD & 1)


@tight
def _descend(rules: Rules, v: int) -> None:
    """Fill `Rules.below` with `v` and the nodes that cannot be its parents."""
    below, words = rules.below, rules.children.shape[1]
    for word in range(words):
        below[word] = 0
    below[v // WORD] = 1 << v % WORD
    below[words], top = v, words + 1
    while top > words:
        top -= 1
        node = below[top]
        for word in range(words):
            new = (rules.children[node, word] | rules.later[node, word]) & ~below[word]
            below[word] |= new
            while new:
                below[top], top = word * WORD + lowest(new), top + 1
                new &= new - 1
