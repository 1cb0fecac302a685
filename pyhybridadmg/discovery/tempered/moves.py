"""The moves of a chain: a node's update, and two that force out an edge and let its ends adapt."""

import math
from typing import Final, NamedTuple

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.discovery.tempered.selection import (
    ALLOWED,
    Objective,
    Regressors,
    select_stepwise,
    set_prices,
)
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.jit.decorators import step
from pyhybridadmg.jit.lanes import LANES, flags, load, lowest, store
from pyhybridadmg.jit.random import exponential, random_bits
from pyhybridadmg.jit.tight import tight, tight_inline
from pyhybridadmg.sem.update import Regression, State, begin, change, commit, mirror, toggle

WORD: Final = 32


class Rules(NamedTuple):
    """What the graph may hold, and its order. Sets of nodes are rows of `WORD`-bit words."""

    allowed: Bools
    """``[v, c]``: `v` may use regressor `c`."""
    optional: Bools
    """``[v, u]``: the knowledge lets the pair have no edge."""
    later: Ints
    """For each node, those in a later tier. The test for cycles counts them as its children."""
    tiered: bool
    """Whether there are any."""
    children: Ints
    below: Ints
    """Scratch: a node's descendants, then those of them whose children have been added."""
    stale: Bools
    """The nodes whose rows differ from the saved state's."""


class Workspace(NamedTuple):
    """All that a chain works with."""

    state: State
    saved: State
    """The state before a forced move, which is restored if the move is refused."""
    fit: Regression
    rules: Rules
    regressors: Regressors
    seed: Ints


@tight
def update(workspace: Workspace, v: int, objective: Objective) -> float:
    """Choose and fit the edges into `v`. Return the cost's change."""
    if v >= workspace.state.observed:
        return 0.0
    regressors, optional = workspace.regressors, workspace.rules.optional
    set_prices(workspace.state, regressors, objective, random_bits(workspace.seed))
    begin_update(workspace, v, objective.ridge)
    select_stepwise(workspace.state, workspace.fit, v, regressors, optional, objective.rows)
    return end_update(workspace, v, objective)


@tight
def begin_update(workspace: Workspace, v: int, ridge: float) -> None:
    """Regress `v` on its parents and spouses, and list the regressors that it may take."""
    state, fit, rules = workspace.state, workspace.fit, workspace.rules
    offers, width = workspace.regressors.offers, state.sample.shape[1]
    begin(state, fit, v, ridge)
    _descend(rules, v)
    for j in range(0, width, LANES):
        below, children = rules.below[j // WORD], rules.children[v, j // WORD]
        offers[ALLOWED, j] = flags(rules.allowed, v, j) & ~(below >> j % WORD)
        offers[ALLOWED, width + j] = flags(rules.allowed, v, width + j) & ~(children >> j % WORD)
    for i in range(fit.chosen[0], 0, -1):
        if not rules.allowed[v, fit.chosen[i]]:
            toggle(state, fit, v, fit.chosen[i])


@tight
def end_update(workspace: Workspace, v: int, objective: Objective) -> float:
    """Give `v` the edges and weights of its regression. Return the cost's change."""
    state, fit, rules = workspace.state, workspace.fit, workspace.rules
    uses, width = state.uses, state.sample.shape[1]
    misfit = change(state, fit, v)
    cost, moved = objective.rows * misfit, abs(misfit) > 1e-13
    for j in range(0, 2 * width, LANES):
        used = flags(uses, v, j)
        while used:
            column, used = j + lowest(used), used & used - 1
            u = column - (j >= width) * width
            if not fit.slot[column] and (rules.optional[v, u] or (j >= width and uses[v, u])):
                cost, moved = cost + flip(state, rules, v, column, objective), True
    for i in range(1, fit.chosen[0] + 1):
        if not uses[v, fit.chosen[i]]:
            cost, moved = cost + flip(state, rules, v, fit.chosen[i], objective), True
    if moved:
        commit(state, fit, v)
        for i in range(1, fit.changed[0] + 1):
            rules.stale[fit.changed[i]] = True
    return float(cost)


@tight_inline
def flip(state: State, rules: Rules, v: int, column: int, objective: Objective) -> float:
    """Add or remove an edge, leaving the parameters alone. Return the change in prices."""
    width = state.sample.shape[1]
    present = not state.uses[v, column]
    state.uses[v, column], rules.stale[v] = present, True
    if column < width:
        rules.children[column, v // WORD] ^= 1 << v % WORD
        price = objective.parent if column < state.observed else objective.loading
        if state.uses[v, width + column]:
            price = objective.bow - objective.spouse
    else:
        u, price = column - width, objective.spouse
        state.uses[u, width + v], rules.stale[u] = present, True
        if state.uses[v, u] or state.uses[u, v]:
            price = objective.bow - objective.parent
    return price if present else -price


@tight_inline
def noiseless(objective: Objective) -> Objective:
    """Return the objective at temperature 0."""
    rows, parent, spouse, bow = objective.rows, objective.parent, objective.spouse, objective.bow
    return Objective(rows, parent, spouse, bow, objective.loading, 0.0, objective.ridge)


@tight_inline
def try_tuck(workspace: Workspace, u: int, v: int, objective: Objective) -> float:
    """Keep a `tuck` by Metropolis's rule. Return the cost's change, which is 0 if it is refused."""
    limit = _checkpoint(workspace, objective)
    cost = tuck(workspace, u, v, objective, limit)
    if cost < limit:
        return cost
    copy_stale(workspace.saved, workspace.state, workspace.fit, workspace.rules)
    return 0.0


@tight
def tuck(workspace: Workspace, u: int, v: int, objective: Objective, limit: float) -> float:
    """Reverse ``u -> v``, cut the other paths from `u` at their last edge, and let both adapt.

    They stop adapting once the cost's change is under `limit`, or far over it. Return that change,
    which is infinite if the knowledge forbids the move.
    """
    state, rules, width = workspace.state, workspace.rules, workspace.state.sample.shape[1]
    _descend(rules, u)
    cost, spouses, legal = 0.0, 0, True
    for j in range(0, width, LANES):
        spouses |= flags(state.uses, v, width + j) | flags(state.uses, u, width + j)
        cut = flags(state.uses, v, j) & rules.below[j // WORD] >> j % WORD
        while cut:
            w, cut = j + lowest(cut), cut & cut - 1
            legal &= rules.optional[v, w]
            cost += flip(state, rules, v, w, objective)
    if rules.tiered:
        _descend(rules, u)
        legal &= not rules.below[v // WORD] >> v % WORD & 1
    if not legal:
        return math.inf
    cost += flip(state, rules, u, v, objective)
    for _ in range(2 if spouses else 1):
        cost += update(workspace, v, noiseless(objective))
        cost += update(workspace, u, noiseless(objective))
        if not limit <= cost < limit + TUNING.hopeless * objective.parent:
            break
    return cost


@tight
def evict(workspace: Workspace, v: int, column: int, objective: Objective) -> float:
    """Ban an edge, update both its ends, and lift the ban. Keep that as `try_tuck` does."""
    allowed, width = workspace.rules.allowed, workspace.state.sample.shape[1]
    limit = _checkpoint(workspace, objective)
    u = column % width
    mirrored = allowed[u, width + v]
    allowed[v, column], allowed[u, width + v] = False, mirrored and column < width
    cost = update(workspace, v, noiseless(objective))
    cost += update(workspace, u, noiseless(objective))
    allowed[v, column], allowed[u, width + v] = True, mirrored
    if cost < limit + TUNING.hopeless * objective.parent:
        cost += update(workspace, v, noiseless(objective))
    if cost < limit:
        return cost
    copy_stale(workspace.saved, workspace.state, workspace.fit, workspace.rules)
    return 0.0


@tight_inline
def _checkpoint(workspace: Workspace, objective: Objective) -> float:
    """Save the state, and draw the highest cost at which to keep a move."""
    copy_stale(workspace.state, workspace.saved, workspace.fit, workspace.rules)
    return TUNING.mean_loss * objective.temperature * exponential(workspace.seed) - 1e-6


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
