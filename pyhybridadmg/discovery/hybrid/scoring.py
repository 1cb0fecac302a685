"""Scoring graphs, and changes to one pair of a graph, through a RICF backend.

A change is a row ``(a, b, state)``: the pair is left `ABSENT`, or holds ``a -> b`` (`DIRECTED`) or
``a <-> b`` (`BIDIRECTED`).
"""

import math
import sys
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.greedy.moves import legal_changes, price_changes
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import Families, closure, members
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.protocols import BatchRicfBackend, RicfBackend
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.neighbours import DIRECTED, changed
from pyhybridadmg.sem.ricf import Estimate

TIE: Final = 1e-3
"""Scores this close are equal, and the earlier proposal wins. Equivalent graphs tie."""

_MAX_SWEEPS: Final = 1_000
_STAGES: Final = ((2, sys.maxsize), (12, 12), (100, 2))
"""A batch backend screens the proposals. Each stage's sweeps, and the fewest that it takes."""
_STAGE_WORK: Final = 150_000
"""Proposals times sweeps times p². Within it a stage takes more: up to p = 10, all it needs."""
_PART_WORK: Final = 75_000
_MAX_REMEMBERED: Final = 500_000
_UNFITTED: Final = 1e9
"""Stands for the misfit of a graph that could not be fitted, so that any other beats it."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """A graph on the data's nodes, in their order, with its fit and its score."""

    nodes: tuple[str, ...]
    directed: Bools
    bidirected: Bools
    estimate: Estimate
    score: float

    @cached_property
    def graph(self) -> ADMG:
        """The graph."""
        return ADMG.from_matrices(self.nodes, self.directed, self.bidirected)

    @cached_property
    def adjacent(self) -> Bools:
        """The symmetric matrix of the pairs that an edge joins."""
        return self.directed | self.directed.T | self.bidirected


class Scorer:
    """Fits graphs and gives their `Score`: with the default penalty, BIC less a constant.

    Parameters
    ----------
    dataset
        Data of full rank.
    backend
        What fits the graphs.
    constraints
        What prior knowledge leaves open; `legal` keeps to it.
    penalty
        The cost of an edge. The default is ``log n``.
    control
        The threads to use. Once it is stopped, `improve` finds nothing more.
    """

    def __init__(
        self,
        dataset: Dataset,
        backend: RicfBackend,
        *,
        constraints: Constraints | None = None,
        penalty: float | None = None,
        control: Control | None = None,
    ) -> None:
        self.dataset = dataset
        self.constraints = constraints or Constraints.none(dataset.p)
        self.score = Score.uniform(dataset.n, math.log(dataset.n) if penalty is None else penalty)
        self.control = control or Control(n_jobs=1)
        self.tie = max(TIE, 1e-10 * dataset.n)
        self._backend = backend
        self._batches = backend if isinstance(backend, BatchRicfBackend) else None
        self._tol = 1e-3 * self.tie / dataset.n
        self._cold = np.zeros((dataset.p, dataset.p)), np.eye(dataset.p)
        self._fits: dict[bytes, Fitted] = {}
        self._districts: dict[tuple[tuple[int, int, int], ...], int] = {}
        self._rises: dict[tuple[int, ...], list[float]] = {}
        # The four moves often ask about the same graph in turn.
        self._open = lru_cache(maxsize=1)(self._find_open)
        self._district = lru_cache(maxsize=1)(self._number_districts)

    def fit(self, graph: ADMG) -> Fitted:
        """Fit and score a bow-free graph. Variables that it does not name have no edges."""
        if type(graph) is not ADMG or graph.nodes != self.dataset.names:
            graph = ADMG(self.dataset.names, graph.edges)
        for a, b in graph.bows:
            raise GraphError(f"The search needs a bow-free graph, but {a!r} and {b!r} have a bow.")
        fitted = self._fitted(graph.directed, graph.bidirected, None)
        vars(fitted)["graph"] = graph
        return fitted

    def apply(self, now: Fitted, change: Ints) -> Fitted:
        """Make a change, and fit the result from the present parameters."""
        return self._fitted(*changed(now.directed, now.bidirected, change), now.estimate[:2])

    def lowest(self, graphs: list[Fitted]) -> Fitted:
        """Return the first of the graphs that tie for the lowest score."""
        return graphs[self._first_lowest(np.array([graph.score for graph in graphs]))]

    def legal(self, now: Fitted, changes: Ints) -> Ints:
        """Keep the changes that make no cycle and obey the constraints.

        An `ABSENT` or `BIDIRECTED` change must have ``a < b``.
        """
        if not len(changes):
            return changes
        return np.compress(self._open(now)[*changes.T], changes, axis=0)

    def improve(self, now: Fitted, changes: Ints, *, or_tie: bool = False) -> Fitted:
        """Make the best of some `legal` changes if it lowers the score; else return `now`.

        With `or_tie`, a change that leaves the score as it is will do too.
        """
        if not len(changes) or self.control.stopped:
            return now
        bar = self.tie if or_tie else -self.tie
        rises = self._score_rises(now, changes, now.estimate[:2])
        if self.is_stuck(now):
            rises = np.minimum(rises, self._score_rises(now, changes, self._cold))
        while rises.min() < bar:
            best = self._first_lowest(rises)
            then = self.apply(now, changes[best])
            if then.score < now.score + bar + self.tie / 2:
                return then
            rises[best] = math.inf  # What was remembered held at another local maximum.
        return now

    def is_stuck(self, now: Fitted) -> bool:
        """Say whether a fit is a poor start for its neighbours', as one that did not converge is.

        Near a singular ``Ω`` the sweeps hardly move, so an edge that would help can seem not to.
        """
        return self._batches is not None and not now.estimate.converged

    def _find_open(self, now: Fitted) -> Bools:
        is_open = np.zeros((*now.directed.shape, 3), dtype=bool)
        is_open[*legal_changes(now.directed, now.bidirected, self.constraints).T] = True
        return is_open

    def _first_lowest(self, scores: Floats) -> int:
        return int(np.argmax(scores <= scores.min() + self.tie))

    def _fitted(
        self, directed: Bools, bidirected: Bools, start: tuple[Floats, Floats] | None
    ) -> Fitted:
        key = directed.tobytes() + bidirected.tobytes()
        if key not in self._fits:
            estimate = self._ricf(directed, bidirected, start)
            if self._batches and not estimate.converged:
                afresh = self._ricf(directed, bidirected, self._cold)
                estimate = min(estimate, afresh, key=lambda fit: fit.misfit)
            score = self.score.of(estimate.misfit, directed, bidirected)
            self._fits[key] = Fitted(self.dataset.names, directed, bidirected, estimate, score)
        return self._fits[key]

    def _ricf(
        self, directed: Bools, bidirected: Bools, start: tuple[Floats, Floats] | None
    ) -> Estimate:
        # A batch backend starts warm, so what one fit leaves undone the next takes up.
        sweeps = _STAGES[-1][0] if self._batches and start else _MAX_SWEEPS
        return self._backend.ricf(
            self.dataset.correlation,
            directed,
            bidirected,
            start=start,
            max_iter=sweeps,
            tol=self._tol,
        )

    def _score_rises(self, now: Fitted, changes: Ints, start: tuple[Floats, Floats]) -> Floats:
        """Return what each change adds to the score; more than that for one that cannot win."""
        costs = price_changes(self.score, now.directed, now.bidirected, changes)
        n, base = self.dataset.n, min(now.estimate.misfit, _UNFITTED)
        keys = self._keys(now, changes)
        unknown = [-math.inf, math.inf, 0]
        remembered = {} if self.is_stuck(now) else self._rises
        known = np.array([remembered.get(key, unknown) for key in keys]).T
        low, high, spent = known
        if self._batches is None:
            stages = [(_MAX_SWEEPS, sys.maxsize)]
        elif len(changes) * _STAGES[-1][0] * self.dataset.p**2 <= _STAGE_WORK:
            stages = list(_STAGES[-1:])  # All go straight to the last stage.
        else:
            stages = list(_STAGES)
        for sweeps, fewest in stages:
            bar = min((high + costs).min(), 0.0) + 2 * self.tie
            open_ = (spent < sweeps) & (low + costs < bar) & (low < high - self.tie / 100)
            places = max(fewest, _STAGE_WORK // (sweeps * self.dataset.p**2))
            ranking = np.argsort(high + costs, kind="stable")
            running = ranking[open_[ranking]][:places]
            if len(running):
                known[:2, running] = n * (self._ranges(now, changes[running], start, sweeps) - base)
                spent[running] = sweeps
        if base < _UNFITTED and not self.control.cut_short:
            remembered.update(zip(keys, known.T.tolist(), strict=True))
        return np.asarray(high + costs)

    def _keys(self, now: Fitted, changes: Ints) -> list[tuple[int, ...]]:
        """Name each change by all that its rise depends on.

        The likelihood is a product over districts. So a rise still holds in any other graph in
        which the districts that gain or lose an arrowhead have the same edges into them.
        """
        if len(self._rises) > _MAX_REMEMBERED:
            self._rises.clear()
        district = self._district(now)
        head_at_a = (now.directed.T | now.bidirected).tolist()
        return [
            (a, b, state, district[b], district[a] if state > DIRECTED or head_at_a[a][b] else -1)
            for a, b, state in changes.tolist()
        ]

    def _number_districts(self, now: Fitted) -> list[int]:
        """Give each node a number that stands for its district with the edges into it."""
        families = Families.of(now.directed, now.bidirected)
        district = [-1] * len(now.nodes)
        for node in range(len(district)):
            if district[node] < 0:
                nodes = list(members(closure(1 << node, families.spouses)))
                edges = tuple((v, families.parents[v], families.spouses[v]) for v in nodes)
                number = self._districts.setdefault(edges, len(self._districts))
                for v in nodes:
                    district[v] = number
        return district

    def _ranges(
        self, now: Fitted, changes: Ints, start: tuple[Floats, Floats], sweeps: int
    ) -> Floats:
        """Bracket the misfits on the threads, in parts short enough to stop between."""
        edges = now.directed, now.bidirected

        def bracket(part: Ints) -> Floats:
            if self.control.stopped:
                return np.full((2, len(part)), math.inf)
            if self._batches is None:
                return np.full((2, 1), self._ricf(*changed(*edges, part[0]), start).misfit)
            return self._batches.misfit_ranges(
                self.dataset.correlation, *edges, part, start=start, max_iter=sweeps, tol=self._tol
            )

        size = max(1, _PART_WORK // (sweeps * self.dataset.p**2)) if self._batches else 1
        parts = [changes[first : first + size] for first in range(0, len(changes), size)]
        run = self.control.map if getattr(self._backend, "thread_safe", False) else map
        found = np.hstack(list(run(bracket, parts)))
        return np.where(np.isnan(found), math.inf, found)
