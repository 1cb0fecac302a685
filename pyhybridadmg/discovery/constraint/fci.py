"""The FCI algorithm (Spirtes et al. 2000), with the complete rules of Zhang (2008)."""

import numpy as np

from pyhybridadmg.discovery.constraint import jci
from pyhybridadmg.discovery.constraint.colliders import judge_triples
from pyhybridadmg.discovery.constraint.options import DEFAULTS, Options
from pyhybridadmg.discovery.constraint.result import ConstraintResult
from pyhybridadmg.discovery.constraint.search import Search, Source, searching
from pyhybridadmg.discovery.constraint.skeleton import find_skeleton
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import members, set_rows
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.graphs.types import PAG
from pyhybridadmg.graphs.zhang import ZhangRules
from pyhybridadmg.independence.queries import Queries, true_cells
from pyhybridadmg.runtime.control import Control

_DENSE = 8
"""The mean number of neighbours above which a stopped job leaves the edges unoriented."""


def fci(
    source: Source,
    options: Options = DEFAULTS,
    constraints: Constraints | None = None,
    control: Control | None = None,
) -> ConstraintResult:
    """Find the skeleton, thin it by Possible-D-SEP, and orient it.

    If `Options.max_tests` or the control stops the tests, the edges that remain are oriented.
    A stopped job has no time to orient a dense graph, though, so it leaves those edges ``o-o``.
    """
    with searching(source, options, constraints, control) as search:
        jci.join_contexts(search)
        find_skeleton(search)
        if options.do_pdsep and not search.tester.cut_short:
            _test_possible_d_sep(search)
        sketch = search.sketch()
        if options.conservative or options.maj_rule:
            judge_triples(
                search,
                sketch,
                sketch.unshielded_triples(),
                majority=options.maj_rule,
                need_evidence=not options.do_pdsep,
            )
    enabled = list(options.rules)
    if not options.selection_bias:
        enabled[4:7] = False, False, False
    rules = ZhangRules(sketch, search.separates, options.unsupported)
    is_dense = np.count_nonzero(search.adjacent) > _DENSE * len(search.names)
    if not (control is not None and control.cut_short and is_dense):
        if options.jci == "0":
            rules.orient_colliders()
        else:
            jci.orient(search, sketch)
        rules.apply(enabled)
    return search.result("fci", PAG.from_marks(search.names, sketch.marks()), sketch)


def _test_possible_d_sep(search: Search) -> None:
    """Test each edge given the subsets of Possible-D-SEP that the skeleton has not tried."""
    options, p = search.options, len(search.names)
    pools = set_rows(_possible_d_sep(search))
    sizes = pools.sum(axis=1)
    m_max = options.m_max
    if options.type == "adaptive":
        # pcalg takes the size that its fast skeleton reached to be one less than it was.
        m_max = max(len(search.n_tests) - 1 - (options.skel_method == "stable.fast"), 0)
    largest = min(int(sizes.max()), p if m_max is None else m_max)
    small = sizes[:, None] - pools <= (p if options.pdsep_max is None else options.pdsep_max)
    xs, ys = true_cells(search.to_test & small)
    everything = Queries(xs, ys, pools, 1, largest, search.adjacent)
    tests = np.zeros(largest + 1, np.int64)
    with search.tester.progress("Possible-D-SEP", everything):
        for x in range(p):
            ys = np.flatnonzero(search.to_test[x] & small[x])
            if largest and len(ys) and (pools[x] > search.adjacent[x]).any():
                tests[1:] += search.remove_separated(
                    everything._replace(xs=np.full(len(ys), x), ys=ys)
                )
    search.n_tests_pdsep = np.trim_zeros(tests, "b").tolist()


def _possible_d_sep(search: Search) -> list[int]:
    """Return what each node reaches by walks on which every triple is a collider or a triangle."""
    sketch = Sketch(search.adjacent)
    adjacent, into = sketch.adjacent, [0] * len(search.names)
    for a, b in sketch.collider_edges(search.separates):
        into[b] |= 1 << a
    onward = [  # [a][b]: the steps that may follow the one from a to b.
        {
            b: adjacent[b] & around | (into[b] ^ 1 << a if into[b] >> a & 1 else 0)
            for b in members(around)
        }
        for a, around in enumerate(adjacent)
    ]
    pools = []
    with search.control.bar("Listing Possible-D-SEP", len(adjacent)) as advance:
        for x, first in enumerate(adjacent):
            if search.control.stopped:
                search.tester.cut_short = search.control.cut_short
                return adjacent  # These pools leave nothing to test.
            pools.append(_reach(x, first, onward))
            advance(1)
    return pools


def _reach(x: int, first: int, onward: list[dict[int, int]]) -> int:
    everyone = (1 << len(onward)) - 1
    taken = [0] * len(onward)
    taken[x], reached = first, first | 1 << x
    queue = [(x, first)]
    for a, steps in queue:
        for b in members(steps):
            if new := onward[a][b] & ~taken[b]:
                taken[b] |= new
                reached |= new
                queue.append((b, new))
        if reached == everyone:
            break
    return reached & ~(1 << x)
