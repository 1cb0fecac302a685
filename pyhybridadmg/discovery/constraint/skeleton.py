"""The adjacency search of PC (Spirtes et al. 2000), also stable (Colombo and Maathuis 2014)."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from pyhybridadmg.discovery.constraint.options import DEFAULTS, Options
from pyhybridadmg.discovery.constraint.result import ConstraintResult
from pyhybridadmg.discovery.constraint.search import Search, Source, searching
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.types import UndirectedGraph
from pyhybridadmg.independence.queries import Queries, true_cells
from pyhybridadmg.runtime.control import Control


def skeleton(
    source: Source,
    options: Options = DEFAULTS,
    constraints: Constraints | None = None,
    control: Control | None = None,
) -> ConstraintResult:
    """Find the pairs that no set of neighbours separates."""
    with searching(source, options, constraints, control) as search:
        find_skeleton(search)
    edges = np.triu(search.adjacent)
    graph = UndirectedGraph.from_matrices(search.names, np.zeros_like(edges), undirected=edges)
    return search.result("skeleton", graph)


def find_skeleton(search: Search) -> None:
    """Condition on ever larger sets of neighbours, until no node has enough of them."""
    m_max, nothing = search.options.m_max, np.zeros_like(search.adjacent)
    largest = len(search.names) if m_max is None else m_max
    for size in count():
        xs, ys = true_cells(search.to_test)
        level = Queries(xs, ys, search.adjacent.copy(), size, size, nothing)
        tests, more = 0, False
        with search.tester.progress(f"Skeleton, sets of {size}", level, largest):
            for batch in _batches(search, level):
                if len(batch.xs):
                    more = more or int(batch.pool_sizes().max()) > size
                    tests += int(search.remove_separated(batch)[0])
        if tests or not size or search.options.skel_method != "stable.fast":
            search.n_tests.append(tests)
        remain = search.adjacent.any() or search.to_test.any()
        if not (more and remain) or size == m_max or search.tester.cut_short:
            return


def _batches(search: Search, level: Queries) -> Iterator[Queries]:
    """Split a level into runs of queries whose answers do not bear on each other.

    The stable search keeps each node's neighbours as they were when the level began, so a pair
    waits only for its own first half. The fast form of it repeats no set in the second half. The
    original search sees each removal at once.
    """
    xs, ys, method = level.xs, level.ys, search.options.skel_method
    if method != "original" or level.largest == 0:
        first = xs < ys
        yield level._replace(xs=xs[first], ys=ys[first])
        xs, ys = true_cells(search.to_test)
        second = xs > ys
        if method != "stable.fast":
            yield level._replace(xs=xs[second], ys=ys[second])
        elif level.largest:
            yield level._replace(xs=xs[second], ys=ys[second], tried=level.pools, reverse=True)
        return
    for i in range(len(xs)):
        if search.to_test[xs[i], ys[i]]:
            yield level._replace(xs=xs[i : i + 1], ys=ys[i : i + 1], pools=search.adjacent)
