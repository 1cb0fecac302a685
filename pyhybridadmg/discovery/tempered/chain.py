"""A chain: it takes a graph through a plan of sweeps."""

import math
import threading
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.compiled import kernel
from pyhybridadmg.discovery.tempered.moves import WORD, Rules, tuck, update
from pyhybridadmg.discovery.tempered.selection import Heat
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.lanes import LANES, flags, lowest
from pyhybridadmg.sem.ricf import refit, restart
from pyhybridadmg.sem.update import (
    Regression,
    State,
    bidirected_of,
    directed_of,
    new_regression,
    new_state,
    rebuild,
)
from pyhybridadmg.tight import tight

# A plan has a row for each sweep. These are its columns; the first five make a `Heat`.
ROWS, PARENT, SPOUSE, TEMPERATURE, RIDGE, TUCKS, REFIT = range(7)

SETTLED: Final = 0.01
"""A gain in score that is too small to matter."""
_SWEEPS_PER_REBUILD: Final = 25

Cells = tuple[list[int], list[int]]
"""Rows and columns of `State.uses`."""


class Point(NamedTuple):
    """A graph and its parameters, laid out as in `State`."""

    score: float
    """``n · misfit + penalty · edges``."""
    uses: Bools
    values: Floats


class Problem:
    """The data, penalty and constraints of a search. Each thread gets a workspace of its own."""

    def __init__(
        self, correlation: Floats, n: int, penalty: float, constraints: Constraints | None = None
    ) -> None:
        self.correlation, self.n, self.penalty = correlation, n, penalty
        self.p = len(correlation)
        self.constraints = constraints or Constraints.none(self.p)
        self.nodes = np.arange(self.p)
        self._local = threading.local()

    def start(
        self,
        directed: Bools | None = None,
        bidirected: Bools | None = None,
        parameters: tuple[Floats, Floats] | None = None,
    ) -> Point:
        """Return a point, not yet scored. The default has only the required edges."""
        if directed is None or bidirected is None:
            required = ~self.constraints.absent
            directed = self.constraints.directed & required
            bidirected = self.constraints.bidirected & required
        state = new_state(self.correlation, directed, bidirected)
        if parameters is not None:
            directed_of(state.values)[:], bidirected_of(state.values)[:] = parameters
        return Point(math.inf, state.uses, state.values)

    def run(
        self,
        start: Point,
        plan: Floats,
        rng: np.random.Generator,
        nodes: Ints | None = None,
        banned: Cells | None = None,
    ) -> Point:
        """Sweep over `nodes` as the plan says, without the `banned` cells of `State.uses`."""
        if not hasattr(self._local, "workspace"):
            self._local.workspace = self._workspace()
        state, saved, fit, rules = self._local.workspace
        state.uses[:], state.values[:] = start.uses, start.values
        nodes = self.nodes if nodes is None else nodes
        if banned:
            rules = rules._replace(allowed=rules.allowed.copy())
            rules.allowed[banned] = False
        misfit, edges = _run(state, saved, fit, rules, nodes, plan, rng)
        score = self.n * misfit + self.penalty * edges
        return Point(score, state.uses.copy(), state.values.copy())

    def _workspace(self) -> tuple[State, State, Regression, Rules]:
        p, constraints = self.p, self.constraints
        open_edges = constraints.directed, constraints.bidirected
        state, saved = (new_state(self.correlation, *open_edges) for _ in range(2))
        words = -(-p // WORD)
        later = np.zeros((p, words), np.int64)
        late, early = np.nonzero(constraints.later)
        np.bitwise_or.at(later, (early, late // WORD), 1 << late % WORD)
        rules = Rules(
            allowed=state.uses.copy(),
            optional=np.array(constraints.absent, order="C"),
            later=later,
            tiered=bool(len(late)),
            children=np.zeros_like(later),
            below=np.zeros(words + p, np.int64),
            menu=np.zeros((2, state.uses.shape[1]), np.int64),
            stale=np.ones(p, bool),
        )
        return state, saved, new_regression(p), rules


@kernel
def _run(
    state: State,
    saved: State,
    fit: Regression,
    rules: Rules,
    nodes: Ints,
    plan: Floats,
    rng: np.random.Generator,
) -> tuple[float, int]:
    return _follow(state, saved, fit, rules, nodes, plan, rng)


@tight
def _follow(
    state: State,
    saved: State,
    fit: Regression,
    rules: Rules,
    nodes: Ints,
    plan: Floats,
    rng: np.random.Generator,
) -> tuple[float, int]:
    """Follow a plan until it ends or a greedy sweep gains nothing. Return misfit and edges."""
    p, width = state.sample.shape
    for u in range(p):
        for word in range(rules.children.shape[1]):
            rules.children[u, word] = 0
    for v in range(p):
        for u in range(p):
            if state.uses[v, u]:
                rules.children[u, v // WORD] |= 1 << v % WORD
    for sweep in range(len(plan)):
        heat = Heat(
            plan[sweep, ROWS],
            plan[sweep, PARENT],
            plan[sweep, SPOUSE],
            plan[sweep, TEMPERATURE],
            plan[sweep, RIDGE],
        )
        if plan[sweep, REFIT] or sweep % (_SWEEPS_PER_REBUILD * p // max(len(nodes), 1)) == 0:
            if plan[sweep, REFIT]:
                refit(state, fit, int(plan[sweep, REFIT]), SETTLED / heat.rows)
            else:
                restart(state, fit)
            for v in range(p):
                rules.stale[v] = True
        cost = 0.0
        for i in range(len(nodes)):
            cost += _visit(state, saved, fit, rules, nodes[i], heat, plan[sweep, TUCKS], rng)
        if heat.temperature == 0.0 and abs(cost) < SETTLED:
            break
    ends = 0
    for v in range(p):
        for u in range(p):
            ends += 2 * state.uses[v, u] + state.uses[v, width + u]
    return rebuild(state, fit), ends // 2


@tight
def _visit(
    state: State,
    saved: State,
    fit: Regression,
    rules: Rules,
    v: int,
    heat: Heat,
    tucks: float,
    rng: np.random.Generator,
) -> float:
    """Update a node, and try to reverse each edge into it with chance `tucks`."""
    greedy = Heat(heat.rows, heat.parent, heat.spouse, 0.0, heat.ridge)
    cost = update(state, fit, rules, v, heat, rng)
    warm = unsettled = heat.temperature > 0.0
    for j in range(0, state.sample.shape[1], LANES):
        parents = flags(state.uses, v, j)
        while parents:
            u, parents = j + lowest(parents), parents & parents - 1
            if rng.random() < tucks and rules.allowed[u, v]:
                # A reversal is greedy, so it must be judged against ends that are greedy too.
                if unsettled:
                    cost, unsettled = cost + update(state, fit, rules, v, greedy, rng), False
                if warm and state.uses[v, u]:
                    cost += update(state, fit, rules, u, greedy, rng)
                if state.uses[v, u]:
                    cost += tuck(state, saved, fit, rules, u, v, heat, rng)
    return cost
