"""The state that a constraint-based search builds up: who is adjacent, and what separates whom."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.constraint.options import Options
from pyhybridadmg.discovery.constraint.result import ConstraintResult, Evidence
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import members
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.independence.fisher import FisherZ
from pyhybridadmg.independence.protocol import IndependenceTest
from pyhybridadmg.independence.queries import SEPARATED, Queries
from pyhybridadmg.independence.tester import IndependenceTester
from pyhybridadmg.runtime.control import Control

Source = Dataset | IndependenceTest


class Search:
    """One run's adjacencies and separating sets.

    Attributes
    ----------
    adjacent
        The edges that remain.
    to_test
        The pairs to test: the edges that are not fixed, and the gaps that prior knowledge made.
        Such a gap still needs its separating set, to tell the colliders around it.
    separators
        ``separators[x, y]``: a separating set, if not empty, drawn from around ``x``.
    """

    def __init__(
        self, source: Source, options: Options, constraints: Constraints | None, control: Control
    ) -> None:
        test = FisherZ(source) if isinstance(source, Dataset) else source
        self.names = tuple(test.names)
        self.options = options
        self.constraints = constraints
        self.control = control
        self.tester = IndependenceTester(
            test, options.alpha, control, na_delete=options.na_delete, max_tests=options.max_tests
        )
        p = len(self.names)
        self.adjacent: Bools = ~np.eye(p, dtype=bool)
        if options.fixed_gaps is not None:
            self.adjacent &= ~options.fixed_gaps
        self.to_test: Bools = self.adjacent.copy()
        if options.fixed_edges is not None:
            self.to_test &= ~options.fixed_edges
        if constraints is not None:
            self.adjacent &= constraints.directed | constraints.directed.T | constraints.bidirected
            self.to_test &= constraints.absent
        self.separators: dict[tuple[int, int], tuple[int, ...]] = {}
        self.p_max = np.full((p, p), -np.inf)
        np.fill_diagonal(self.p_max, 1)
        self.n_tests: list[int] = []
        self.n_tests_pdsep: list[int] = []
        self.notes = list(source.notes if isinstance(source, Dataset) else ())

    def remove_separated(self, queries: Queries) -> Ints:
        """Remove each pair that the answers separate. Return the number of tests of each size."""
        answers = self.tester.answer(queries)
        cells = queries.xs * len(self.names) + queries.ys
        p_max = self.p_max.reshape(-1)
        p_max[cells] = np.maximum(p_max[cells], answers.p_max)
        (found,) = (answers.status == SEPARATED).nonzero()
        if len(found):
            xs, ys = queries.xs[found], queries.ys[found]
            removed = np.concatenate([cells[found], ys * len(self.names) + xs])
            self.adjacent.reshape(-1)[removed] = self.to_test.reshape(-1)[removed] = False
            if queries.largest:
                columns = xs, ys, answers.size[found], answers.given[found]
                for x, y, size, given in zip(*(c.tolist() for c in columns), strict=True):
                    self.separators[x, y] = tuple(given[:size])
        tests: Ints = answers.tests.sum(axis=0)
        return tests

    def separating_set(self, a: int, c: int) -> list[int]:
        """Return all that is recorded as separating two nodes."""
        both = *self.separators.get((a, c), ()), *self.separators.get((c, a), ())
        return list(dict.fromkeys(both))

    def separates(self, a: int, b: int, c: int) -> bool | None:
        """Say whether `b` is in the separating set of `a` and `c`; None if they await one."""
        if self.constraints is not None and self.to_test[a, c]:
            return None
        return b in self.separators.get((a, c), ()) or b in self.separators.get((c, a), ())

    def sketch(self) -> Sketch:
        """Return the skeleton, ready to orient, with the marks that prior knowledge gives."""
        sketch = Sketch(self.adjacent)
        if self.constraints is not None:
            sketch.impose(self.constraints)
            for a, c in np.argwhere(np.triu(self.to_test & ~self.adjacent)).tolist():
                for b in members(sketch.adjacent[a] & sketch.adjacent[c]):
                    sketch.doubt(a, b, c)
        if self.options.unsupported is not None:
            for a, b in np.argwhere(self.options.unsupported).tolist():
                for c in members(sketch.adjacent[b] & ~(1 << a)):
                    sketch.doubt(a, b, c)
        return sketch

    def result(self, method: str, graph: Graph, sketch: Sketch | None = None) -> ConstraintResult:
        """Wrap up the run."""
        gaps = self.to_test & ~self.adjacent
        if self.options.fixed_gaps is not None:
            gaps |= self.options.fixed_gaps
        doubts = {} if sketch is None else sketch.ambiguous
        ambiguous = [
            (a, b, c)
            for (a, b), ends in doubts.items()
            for c in members(ends)
            if a < c and not graph.adjacent[a, c]
        ]
        test = self.tester.test
        evidence = Evidence(
            self.separators,
            self.p_max,
            tuple(self.n_tests),
            tuple(self.n_tests_pdsep),
            tuple(sorted(ambiguous)),
            frozenset(divmod(cell, len(gaps)) for cell in np.flatnonzero(gaps).tolist()),
        )
        return ConstraintResult(
            method,
            graph,
            self.options,
            evidence,
            getattr(test, "n", None),
            run_notes=tuple(self.notes),
            cut_short=self.tester.cut_short,
            used_knowledge=self.constraints is not None,
            test=type(test).__name__,
        )


@contextmanager
def searching(
    source: Source, options: Options, constraints: Constraints | None, control: Control | None
) -> Iterator[Search]:
    """Yield a new search, under the caller's control or one of its own."""
    with Control() if control is None else nullcontext(control) as running:
        yield Search(source, options, constraints, running)
