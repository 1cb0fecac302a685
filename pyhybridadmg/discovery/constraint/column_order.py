"""Finding the marks that depend on the order of the columns (Colombo and Maathuis 2014).

The order decides which separating set is found first, and which of two conflicting orientations
stands. The search is run again in other orders, so every dependence that is reported is real.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, permutations
from typing import Final

import numpy as np

from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.constraint.differences import OrderCheck, differences
from pyhybridadmg.discovery.constraint.problem import Problem
from pyhybridadmg.discovery.constraint.result import ConstraintResult
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.independence.oracle import Oracle
from pyhybridadmg.marks import Edge, Link
from pyhybridadmg.runtime.control import Control

_MAX_ORDERS: Final = 119
"""All the other orders of five columns."""
_BUDGET: Final = 25_000_000
"""The work of all the reruns, in tests: a few tenths of a second."""
_LONGEST: Final = 100_000_000
"""A search up to this size is run in the reverse order, whatever the budget."""
_TESTS_PER_EDGE: Final = 10_000
_TESTS_PER_PAIR: Final = 50
"""What a run costs beside its tests, for each node or edge and for each pair."""


def order_check(found: ConstraintResult, problem: Problem) -> Callable[[], OrderCheck] | None:
    """Return the check of a result's marks, to be run later; None if it would show nothing."""
    data, graph = problem.source, found.graph
    stable_skeleton = problem.method == "skeleton" and problem.options.skel_method != "original"
    if stable_skeleton or isinstance(data, Oracle) or not graph.edges or found.cut_short:
        return None
    p = len(graph.nodes)
    if not isinstance(data, Dataset):
        return OrderCheck
    tests = sum(found.n_tests) + sum(found.n_tests_pdsep)
    cost = tests + _TESTS_PER_EDGE * (p + len(graph.edges)) + _TESTS_PER_PAIR * p * p
    if data.has_gaps:
        cost += (tests // 32 + p) * int(data.counts.max())
    else:
        data = replace(data, rows=None)
    reruns = min(_MAX_ORDERS, max(_BUDGET // cost, int(cost <= _LONGEST)))
    bounded = replace(problem.options, max_tests=2 * _LONGEST // max(reruns, 1))
    problem = replace(problem, source=data, options=bounded)
    return partial(_check, problem, graph, reruns)


def _check(problem: Problem, graph: Graph, reruns: int) -> OrderCheck:
    seen: dict[Edge, dict[Link | None, None]] = {}
    orders, p = 1, len(graph.nodes)
    with Control(n_jobs=1, progress=False) as control:
        for order in islice(_other_orders(p), reruns):
            other = problem.select(order).solve(control)
            if not other.cut_short:
                orders += 1
                for pair, (ours, theirs) in differences(graph, other.graph).items():
                    seen.setdefault(pair, {ours: None})[theirs] = None
    pairs = sorted(seen, key=lambda pair: [*map(graph.index, pair)])
    return OrderCheck({pair: tuple(seen[pair]) for pair in pairs}, orders, p)


def _other_orders(p: int) -> Iterator[Sequence[int]]:
    """Yield every other order if they are few. If not, the reverse and then random ones."""
    if math.factorial(p) - 1 <= _MAX_ORDERS:
        yield from islice(permutations(range(p)[::-1]), math.factorial(p) - 1)
        return
    yield range(p)[::-1]
    rng = np.random.default_rng(0)
    while True:
        order = rng.permutation(p).tolist()
        yield from (order, order[::-1])
