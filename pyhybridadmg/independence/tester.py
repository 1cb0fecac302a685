"""Answering batches of queries with any test, under a budget, with progress and Ctrl-C."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import combinations
from numbers import Real

import numpy as np

from pyhybridadmg.arrays import Ints
from pyhybridadmg.errors import SettingError
from pyhybridadmg.independence.fisher import FisherZ
from pyhybridadmg.independence.notice import LongRunNotice
from pyhybridadmg.independence.protocol import IndependenceTest
from pyhybridadmg.independence.queries import (
    EXHAUSTED,
    PENDING,
    SEPARATED,
    SINGULAR,
    Answers,
    Queries,
)
from pyhybridadmg.independence.scan import Residuals, advance
from pyhybridadmg.runtime.control import Control

_SERIAL_SUBSETS = 200_000
"""The subsets that a batch gets on one thread; most need no more, and spare the hand-over."""
_CHUNK_SUBSETS = 4_000_000
"""The subsets that a thread takes before it comes back to Python."""


class IndependenceTester:
    """Puts queries to one test at one level.

    Parameters
    ----------
    na_delete
        Whether a p-value of NaN counts as independence.
    max_tests
        The subsets after which it answers no more, leaving the queries pending.
    """

    def __init__(
        self,
        test: IndependenceTest,
        alpha: float,
        control: Control,
        *,
        na_delete: bool = True,
        max_tests: int | None = None,
    ) -> None:
        self.test = test
        self.alpha = alpha
        self.cut_short: str | None = None
        self._control = control
        self._na_delete = na_delete
        self._limit = math.inf if max_tests is None else max_tests
        self._spent = 0
        self._threads = control.n_jobs if max_tests is None else 1
        self._report: Callable[[float], object] = lambda _: None
        self._notice = LongRunNotice()
        self._local = threading.local()
        self._advance = None
        if type(test) is FisherZ:
            critical = test.critical_squares(alpha)
            self._advance = partial(advance, test.correlation, test.coverage, critical)

    @contextmanager
    def progress(self, description: str, queries: Queries, largest: int = 0) -> Iterator[None]:
        """Show one bar for these queries, however they are split into batches.

        If later queries will go on to larger sets, `largest` is the most that those can hold.
        """
        total = queries.bound() if self._control.progress else None
        before = self._spent

        def report(subsets: float) -> None:
            update(subsets)
            if self._notice.is_due(self._spent):
                ahead = queries._replace(largest=max(largest, queries.largest)).bound()
                left = min(ahead - (self._spent - before), self._limit - self._spent)
                self._notice.give(description, left, self._spent)

        with self._control.bar(description, total) as update:
            self._report = report
            yield
        self._report = lambda _: None

    def independent(self, x: int, y: int, given: Sequence[int]) -> bool:
        """Make a single test. Once the tests are cut short, the answer is no."""
        if not self._may_go_on():
            return False
        self._spend(1)
        return self._p_value(x, y, given) >= self.alpha

    def answer(self, queries: Queries) -> Answers:
        """Answer as many of the queries as the budget and the clock allow."""
        answers = Answers.blank(queries)
        pending, threads, spent = np.arange(len(queries.xs)), 1, 0
        if self._advance is not None:
            budget = _SERIAL_SUBSETS
            while len(pending) and self._may_go_on():
                chunks = [pending[i::threads].copy() for i in range(min(threads, len(pending)))]
                budget = int(min(budget, self._limit - self._spent))
                take = partial(self._run_chunk, queries, answers, budget)
                spent += self._spend(sum(self._control.map(take, chunks)))
                pending = pending[answers.status[pending] == PENDING]
                threads, budget = self._threads, _CHUNK_SUBSETS
            pending = np.flatnonzero(answers.status == SINGULAR)
        for q in pending.tolist():
            spent += self._answer_test_by_test(queries, answers, q)
        if self._control.progress:
            self._report(max(queries.bound() - spent, 0))
        return answers

    def _run_chunk(self, queries: Queries, answers: Answers, budget: int, chunk: Ints) -> int:
        assert self._advance is not None
        if not hasattr(self._local, "work"):
            self._local.work = Residuals.allocate(len(queries.pools))
        return self._advance(queries, answers, self._local.work, chunk, budget)

    def _answer_test_by_test(self, queries: Queries, answers: Answers, q: int) -> int:
        """Answer one query from its start, a test at a time. Return the tests made."""
        x, y = int(queries.xs[q]), int(queries.ys[q])
        pool = [node for node in np.flatnonzero(queries.pools[x]).tolist() if node != y]
        tried = set(np.flatnonzero(queries.tried[y if queries.reverse else x]).tolist())
        if queries.reverse:
            pool.sort(key=tried.__contains__)
        tests, votes = answers.tests[q], answers.votes[q]
        answers.status[q], tests[:], votes[:] = PENDING, 0, 0
        for size in range(queries.smallest, min(queries.largest, len(pool)) + 1):
            for given in combinations(pool, size):
                if not self._may_go_on():
                    return int(tests.sum())
                if given and tried.issuperset(given):
                    continue
                p = self._p_value(x, y, given)
                tests[size - queries.smallest] += self._spend(1)
                answers.p_max[q] = max(answers.p_max[q], p)
                if p >= self.alpha and queries.count_all:
                    votes[[*map(pool.index, given), -1]] += 1
                elif p >= self.alpha:
                    answers.status[q], answers.size[q] = SEPARATED, size
                    answers.given[q, :size] = given
                    return int(tests.sum())
        answers.status[q] = EXHAUSTED
        return int(tests.sum())

    def _p_value(self, x: int, y: int, given: Sequence[int]) -> float:
        p = self.test(x, y, list(given))
        is_number = isinstance(p, float) or (isinstance(p, Real) and not isinstance(p, bool))
        if not is_number or p < 0 or p > 1 + 1e-9:
            raise SettingError(f"An independence test must return a p-value, not {p!r}.")
        return float(self._na_delete if math.isnan(p) else p)

    def _spend(self, subsets: int) -> int:
        self._spent += subsets
        self._report(subsets)
        return subsets

    def _may_go_on(self) -> bool:
        if self._spent >= self._limit:
            self.cut_short = "max_tests"
        elif self._control.stopped:
            self.cut_short = self._control.cut_short
        return self.cut_short is None
