"""The compiled loop of a chain of draws.

A sweep draws the prices of edges from the `Prior`, given the graph, and then each node's edges,
given the prices. Strong edges hardly ever turn round that way, so some sweeps also try tucks.
"""

import math
from typing import Final, NamedTuple

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.discovery.prior import (
    BIDIRECTED,
    BOW,
    DIRECTED,
    EMPTY,
    WAYS,
    WEIGHTS,
    chance_of_first,
)
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.moves import Workspace, copy_stale, tuck, update
from pyhybridadmg.discovery.tempered.selection import Objective
from pyhybridadmg.discovery.tempered.sweeps import copy_graph, is_outside_triangles, list_children
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.lanes import LANES, flags, lowest
from pyhybridadmg.jit.random import exponential, gamma, uniform
from pyhybridadmg.jit.references import share
from pyhybridadmg.jit.tight import tight
from pyhybridadmg.posterior.gibbs import draw_node
from pyhybridadmg.sem.ricf import restart

# A schedule has a row for each sweep: its sample size, the chance of trying to reverse each edge,
# whether to compute the state afresh first, and whether the graph that it ends on is kept.
ROWS, TUCKS, REBUILD, KEEP = range(COLUMNS := 4)

_RIDGE: Final = 1e-4
"""In rows. Any more would count against ``a <-> b`` where it is equivalent to a strong arrow."""
_OUTSIDE_TRIANGLES: Final = 0.25
"""Scales the chance of a tuck that must add several edges, and so is hardly ever taken."""
_CLEAR_GAIN: Final = 6.0
"""A tuck that loses its edge cannot be undone, so it is taken only if it gains this much."""


class Target(NamedTuple):
    """The distribution of the draws."""

    score: Score
    """The prices, to which a learned prior adds."""
    pairs: float
    """How many pairs the prior speaks of; 0 if there is none."""
    open: Bools
    """Which pairs those are."""


class Kept(NamedTuple):
    """Room for graphs, each as `p` rows of a `State`."""

    misfits: Floats
    uses: Bools
    values: Floats


@kernel
def run(workspace: Workspace, schedule: Floats, target: Target, kept: Kept) -> None:
    """Follow a schedule from the graph in the workspace's state."""
    _run(share(workspace), schedule, share(target), share(kept))


@tight
def _run(workspace: Workspace, schedule: Floats, target: Target, kept: Kept) -> None:
    state, p, count = workspace.state, len(workspace.state.uses), 0
    list_children(workspace)
    for sweep in range(len(schedule)):
        if schedule[sweep, REBUILD]:
            _rebuild(workspace)
        objective = _draw_prices(workspace, target, schedule[sweep, ROWS])
        for v in range(state.observed):
            if schedule[sweep, TUCKS]:
                _reverse_edges(workspace, v, objective, schedule[sweep, TUCKS])
            draw_node(workspace, v, objective)
        if schedule[sweep, KEEP]:
            kept.misfits[count] = _rebuild(workspace)
            copy_graph(state.uses, state.values, 0, kept.uses, kept.values, count * p, p)
            count += 1
    if state.observed < p:
        _rebuild(workspace)


@tight
def _rebuild(workspace: Workspace) -> float:
    for v in range(len(workspace.state.uses)):
        workspace.rules.stale[v] = True
    return restart(workspace.state, workspace.fit)


@tight
def _draw_prices(workspace: Workspace, target: Target, rows: float) -> Objective:
    score, ridge = target.score, _RIDGE / rows
    if not target.pairs:
        return Objective(
            rows, score.directed, score.bidirected, score.bow, score.loading, 0.0, ridge
        )
    uses, width, seed = workspace.state.uses, workspace.state.sample.shape[1], workspace.seed
    directed = bidirected = bows = 0.0
    observed = workspace.state.observed
    for v in range(observed):
        for j in range(0, width, LANES):
            joined = flags(uses, v, j) | flags(uses, v, width + j)
            while joined:
                u, joined = j + lowest(joined), joined & joined - 1
                if u < observed and target.open[v, u] and not uses[u, v]:
                    bows += uses[v, u] and uses[v, width + u]
                    directed += not uses[v, width + u]
                    bidirected += 0.5 * (not uses[v, u])
    gaps = target.pairs - directed - bidirected - bows
    weights = WEIGHTS[int(uniform(seed) > chance_of_first(gaps, directed, bidirected, bows))]
    empty = gamma(seed, gaps + weights[EMPTY])
    parent = WAYS[DIRECTED] * empty / gamma(seed, directed + weights[DIRECTED])
    spouse = WAYS[BIDIRECTED] * empty / gamma(seed, bidirected + weights[BIDIRECTED])
    bow = WAYS[BOW] * empty / gamma(seed, bows + weights[BOW])
    # A regression on k nodes leaves n − k rows to judge one more. BIC counts all n, so with few
    # rows it would let a dense graph of noise confirm itself.
    degree = 2.0 * (directed + bidirected + bows) / observed
    return Objective(
        rows * max(1.0 - degree / score.n, 0.1),
        score.directed + 2.0 * math.log(parent),
        score.bidirected + 2.0 * math.log(spouse),
        score.bow + 2.0 * math.log(bow),
        score.loading,
        0.0,
        ridge,
    )


@tight
def _reverse_edges(workspace: Workspace, v: int, objective: Objective, chance: float) -> None:
    """Try to reverse each edge into `v`, with this chance.

    The best edges into both ends, before and after, stand for the sums over all such edges in the
    reversal move of Grzegorczyk and Husmeier (2008).
    """
    state, rules, seed = workspace.state, workspace.rules, workspace.seed
    for j in range(0, state.sample.shape[1], LANES):
        parents = flags(state.uses, v, j)
        while parents:
            u, parents = j + lowest(parents), parents & parents - 1
            if uniform(seed) > chance or not (state.uses[v, u] and rules.allowed[u, v]):
                continue
            if is_outside_triangles(state.uses, u, v) and uniform(seed) > _OUTSIDE_TRIANGLES:
                continue
            copy_stale(state, workspace.saved, workspace.fit, rules)
            update(workspace, v, objective)
            update(workspace, u, objective)
            if state.uses[v, u]:
                limit = 2.0 * exponential(seed)
                cost = tuck(workspace, u, v, objective, limit)
                if cost < limit and (state.uses[u, v] or cost < -_CLEAR_GAIN):
                    continue
            copy_stale(workspace.saved, state, workspace.fit, rules)
