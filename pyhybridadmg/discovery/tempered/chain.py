"""A search problem, and the chains that walk on its graphs."""

import copy
import math
import threading
from functools import cached_property
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.moves import WORD, Rules, Workspace
from pyhybridadmg.discovery.tempered.selection import Regressors
from pyhybridadmg.discovery.tempered.sweeps import Memory, hop
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.jit.random import logistic_table, reseed
from pyhybridadmg.sem.update import new_regression, new_state

_NOISE: Final = logistic_table()


class Problem:
    """The data, score and constraints of a search. Each thread gets a workspace of its own."""

    def __init__(
        self, correlation: Floats, score: Score, constraints: Constraints | None = None
    ) -> None:
        self.correlation, self.score = correlation, score
        self.constraints = constraints or Constraints.none(len(correlation))
        self.p = len(self.constraints.absent)
        """The number of nodes. Those beyond the matrix's are hidden factors."""
        self.nodes = np.arange(len(correlation))
        self._local = threading.local()

    def under(self, score: Score) -> Problem:
        """Return the same problem under another score. The two share their workspaces."""
        problem = copy.copy(self)
        problem.score = score
        return problem

    def start(self) -> Candidate:
        """Return the graph with only the required edges, not yet scored."""
        required = ~self.constraints.absent
        return Candidate.of(
            self.constraints.directed & required, self.constraints.bidirected & required
        )

    def run(
        self,
        start: Candidate,
        schedule: Floats,
        rng: np.random.Generator,
        nodes: Ints | None = None,
    ) -> Candidate:
        """Sweep over `nodes` as the schedule says, and return where that ends."""
        chain = Chain(self, start, rng, nodes=nodes)
        chain.follow(schedule)
        return chain.current

    def excess_deviance(self, graph: Candidate) -> float:
        """Return by how many standard deviations a graph's deviance is above a true graph's."""
        deviance = graph.score - self.score.of(self._least_misfit, *graph.edges)
        df = max(math.comb(len(self.nodes), 2) - graph.edge_count, 1)
        return (deviance - df) / math.sqrt(2 * df)

    def strength(self, graph: Candidate) -> float:
        """Return about what a graph's mean edge gains, in edges' prices."""
        gain = self.score.n * (len(self.nodes) - self._least_misfit) / max(graph.edge_count, 1)
        return gain / self.score.directed

    @cached_property
    def _least_misfit(self) -> float:
        return float(np.linalg.slogdet(self.correlation)[1]) + len(self.nodes)

    @property
    def workspace(self) -> Workspace:
        """The calling thread's workspace."""
        if not hasattr(self._local, "workspace"):
            self._local.workspace = self._new_workspace()
        workspace: Workspace = self._local.workspace
        return workspace

    def _new_workspace(self) -> Workspace:
        p, constraints = self.p, self.constraints
        open_edges = constraints.directed, constraints.bidirected
        state, saved = (new_state(self.correlation, *open_edges) for _ in range(2))
        words, columns = -(-p // WORD), state.uses.shape[1]
        packed = np.zeros((p, WORD * words), bool)
        packed[:, :p] = constraints.later.T
        later = np.packbits(packed, axis=1, bitorder="little").view("<u4").astype(np.int64)
        rules = Rules(
            allowed=state.uses.copy(),
            optional=np.array(constraints.absent, order="C"),
            later=later,
            tiered=bool(later.any()),
            children=np.zeros_like(later),
            below=np.zeros(2 * words, np.int64),
            stale=np.ones(p, bool),
        )
        regressors = Regressors(np.zeros((2, columns), np.int64), np.zeros((1, columns)), _NOISE)
        return Workspace(state, saved, new_regression(p), rules, regressors, np.ones(1, np.int64))


class Chain:
    """A walk from graph to graph, which remembers the best few that differ in score.

    Only the edges into `nodes` are searched.
    """

    def __init__(
        self,
        problem: Problem,
        start: Candidate,
        rng: np.random.Generator,
        *,
        memory: int = 0,
        nodes: Ints | None = None,
    ) -> None:
        self.problem, self.rng = problem, rng
        self._nodes = problem.nodes if nodes is None else nodes
        shape = (1 + memory) * problem.p, start.uses.shape[1]
        scores = np.full(1 + memory, math.inf)
        self._memory = Memory(scores, np.zeros(shape, bool), np.empty(shape))
        self.current = start

    @property
    def current(self) -> Candidate:
        """The chain's current graph."""
        return self._get(0)

    @current.setter
    def current(self, graph: Candidate) -> None:
        self._put(0, graph)

    def remember(self, graph: Candidate) -> None:
        """Put a graph in the first place of the memory."""
        self._put(1, graph)

    @property
    def scores(self) -> list[float]:
        """The scores of `best`."""
        return sorted(score for score in self._memory.scores[1:].tolist() if score < math.inf)

    def best(self) -> list[Candidate]:
        """Return the graphs remembered, best first."""
        scores = self._memory.scores.tolist()
        places = [place for place in range(1, len(scores)) if scores[place] < math.inf]
        return [self._get(place) for place in sorted(places, key=scores.__getitem__)]

    def follow(self, schedule: Floats) -> None:
        """Move to where a schedule ends."""
        self._memory.scores[0] = math.inf
        self.hop(schedule[None], 1)

    def hop(self, schedules: Floats, hops: int) -> None:
        """Follow random schedules from a stack, and move on after each that loses little."""
        problem, workspace = self.problem, self.problem.workspace
        reseed(workspace.seed, self.rng)
        hop(workspace, self._memory, self._nodes, schedules, hops, problem.score)

    def _put(self, place: int, graph: Candidate) -> None:
        memory, rows = self._memory, slice(place * self.problem.p, (place + 1) * self.problem.p)
        memory.scores[place], memory.uses[rows], memory.values[rows] = graph

    def _get(self, place: int) -> Candidate:
        memory, rows = self._memory, slice(place * self.problem.p, (place + 1) * self.problem.p)
        return Candidate(
            float(memory.scores[place]), memory.uses[rows].copy(), memory.values[rows].copy()
        )
