"""Scoring graphs, and changes to one pair of a graph, through a RICF backend.

A change is a row ``(a, b, state)``: the pair is left `ABSENT`, or holds ``a -> b`` (`DIRECTED`) or
``a <-> b`` (`BIDIRECTED`).
"""

import math
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.control import Control
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import closure, members, row_sets, spread
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.protocols import BatchRicfBackend, RicfBackend
from pyhybridadmg.sem.neighbours import ABSENT, DIRECTED, changed
from pyhybridadmg.sem.ricf import Estimate

TIE: Final = 1e-3
"""Scores this close are equal, and the earlier proposal wins. Equivalent graphs tie."""

_MAX_SWEEPS: Final = 1_000
_MAX_REMEMBERED: Final = 1_000_000


class Scorer:
    """The score ``n · misfit + penalty · edges``: with the default penalty, BIC less a constant.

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
        self.penalty = math.log(dataset.n) if penalty is None else penalty
        self.control = control or Control(n_jobs=1)
        self.tie = max(TIE, 1e-10 * dataset.n)
        self._backend = backend
        self._batched = isinstance(backend, BatchRicfBackend)
        self._tol = 1e-3 * self.tie / dataset.n
        self._fits: dict[ADMG, Estimate] = {}
        self._districts: dict[tuple[tuple[int, int, int], ...], int] = {}
        self._rises: dict[tuple[int, ...], float] = {}

    def aligned(self, graph: ADMG) -> ADMG:
        """Return a bow-free graph on all the variables, in the order of the data."""
        if graph.bows:
            raise GraphError(
                "The search needs a bow-free graph, but {} -> {} is in a bow.".format(
                    *graph.bows[0]
                )
            )
        names = self.dataset.names
        return graph if type(graph) is ADMG and graph.nodes == names else ADMG(names, graph.edges)

    def fit(self, graph: ADMG, near: ADMG | None = None) -> Estimate:
        """Fit an `aligned` graph once, starting from the fit of `near`."""
        if graph not in self._fits:
            self._fits[graph] = self._backend.ricf(
                self.dataset.correlation,
                graph.directed,
                graph.bidirected,
                start=None if near is None else self._start(near),
                max_iter=_MAX_SWEEPS,
                tol=self._tol,
            )
        return self._fits[graph]

    def score(self, graph: ADMG) -> float:
        """Return the score of an `aligned` graph; lower is better."""
        return self.dataset.n * self.fit(graph).misfit + self.penalty * len(graph.edges)

    def lowest(self, graphs: list[ADMG]) -> ADMG:
        """Return the first of the graphs that tie for the lowest score."""
        return graphs[self._first_lowest(np.array([self.score(graph) for graph in graphs]))]

    def legal(self, graph: ADMG, changes: Ints) -> Ints:
        """Keep the changes that make no cycle and obey the constraints."""
        allowed = self.constraints
        a, b, state = changes.T
        is_open = np.array([allowed.absent, allowed.directed, allowed.bidirected])[state, a, b]
        children = row_sets(graph.directed | allowed.later.T)
        below = [closure(row, children) for row in children]
        detours = [spread(row, below) for row in children]
        # Turning b -> a into a -> b removes the one path from b to a that has no detour.
        closes_cycle = [detours[head] >> tail & 1 for tail, head, _ in changes.tolist()]
        return changes[is_open & ~((state == DIRECTED) & np.array(closes_cycle, dtype=bool))]

    def apply(self, graph: ADMG, change: Ints) -> ADMG:
        """Make a change, and fit the result from the parameters of `graph`."""
        result = ADMG.from_matrices(graph.nodes, *changed(graph.directed, graph.bidirected, change))
        self.fit(result, near=graph)
        return result

    def improve(self, graph: ADMG, changes: Ints) -> ADMG:
        """Make the best of some `legal` changes if it lowers the score; else return `graph`."""
        if not len(changes) or self.control.stopped:
            return graph
        a, b, state = changes.T
        added = (state != ABSENT).astype(int) - graph.adjacent[a, b]
        rises = self.dataset.n * self._misfit_rises(graph, changes) + self.penalty * added
        while rises.min() < -self.tie:
            best = self._first_lowest(rises)
            result = self.apply(graph, changes[best])
            if self.score(result) < self.score(graph) - self.tie / 2:
                return result
            rises[best] = math.inf  # What was remembered held at another local maximum.
        return graph

    def _first_lowest(self, scores: Floats) -> int:
        return int(np.argmax(scores <= scores.min() + self.tie))

    def _start(self, graph: ADMG) -> tuple[Floats, Floats]:
        estimate = self.fit(graph)
        return estimate.weights, estimate.errors

    def _misfit_rises(self, graph: ADMG, changes: Ints) -> Floats:
        """Return what each change adds to the misfit, or inf if the job stopped first.

        The likelihood is a product over districts. So a rise still holds in any other graph in
        which the districts that gain or lose an arrowhead have the same edges into them.
        """
        if len(self._rises) > _MAX_REMEMBERED:
            self._rises.clear()
        district = self._district_numbers(graph)
        head_at_a = (graph.directed.T | graph.bidirected).tolist()
        keys = [
            (a, b, state, district[b], district[a] if state > DIRECTED or head_at_a[a][b] else -1)
            for a, b, state in changes.tolist()
        ]
        rises = np.array([self._rises.get(key, math.nan) for key in keys])
        unknown = np.flatnonzero(np.isnan(rises))
        misfit = self.fit(graph).misfit
        rises[unknown] = self._misfits(graph, changes[unknown])
        if math.isfinite(misfit):
            rises[unknown] -= misfit
            self._rises.update(zip(keys, rises.tolist(), strict=True))
        else:
            rises[unknown] -= 1e9  # Any graph that can be fitted beats one that cannot.
        return np.where(np.isnan(rises), math.inf, rises)

    def _district_numbers(self, graph: ADMG) -> list[int]:
        """Give each node a number that stands for its district with the edges into it."""
        families, numbers = graph.families, [-1] * len(graph.nodes)
        for node in range(len(numbers)):
            if numbers[node] < 0:
                nodes = list(members(closure(1 << node, families.spouses)))
                key = tuple((v, families.parents[v], families.spouses[v]) for v in nodes)
                number = self._districts.setdefault(key, len(self._districts))
                for v in nodes:
                    numbers[v] = number
        return numbers

    def _misfits(self, graph: ADMG, changes: Ints) -> Floats:
        backend, correlation, start = self._backend, self.dataset.correlation, self._start(graph)

        def fit_some(rows: Ints) -> Floats:
            if self.control.stopped:
                return np.full(len(rows), math.nan)
            edges = graph.directed, graph.bidirected
            if self._batched:
                return backend.misfits(
                    correlation,
                    *edges,
                    changes[rows],
                    start=start,
                    max_iter=_MAX_SWEEPS,
                    tol=self._tol,
                )
            edges = changed(*edges, changes[rows[0]])
            fit = backend.ricf(
                correlation, *edges, start=start, max_iter=_MAX_SWEEPS, tol=self._tol
            )
            return np.array([fit.misfit])

        found = np.empty(len(changes))
        if len(changes):
            size = max(1, 10_000 // self.dataset.p**2) if self._batched else 1
            parts = np.array_split(np.arange(len(changes)), math.ceil(len(changes) / size))
            run = self.control.map if getattr(backend, "thread_safe", False) else map
            found = np.concatenate(list(run(fit_some, parts)))
        return found
