"""Adding nearly empty columns to the graph that was found among the others.

A test that involves such a column has little power, and these searches read a failure to reject as
independence. So its tests decide only its own edges: they remove no other edge and orient none.
"""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.messages import listed
from pyhybridadmg.discovery.constraint.differences import KnowledgeEffect, differences
from pyhybridadmg.discovery.constraint.pc import without_confounders
from pyhybridadmg.discovery.constraint.problem import Problem
from pyhybridadmg.discovery.constraint.result import ConstraintResult, Evidence
from pyhybridadmg.discovery.constraint.search import searching
from pyhybridadmg.discovery.constraint.skeleton import find_skeleton
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import closure, row_sets, set_rows
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.graphs.types import PAG, PDAG, UndirectedGraph
from pyhybridadmg.independence.testwise import MakeTest, TestwiseDeletion
from pyhybridadmg.marks import CIRCLE, HEAD, NONE, TAIL
from pyhybridadmg.runtime.control import Control


def without_columns(problem: Problem, dropped: Bools) -> Problem:
    """Return the problem on the other columns, with the order that required paths give them."""
    known = problem.constraints
    if known is not None and not known.absent[dropped].all():
        before = row_sets((known.directed & ~known.absent).T | known.later)
        later = set_rows([closure(first, before) for first in before])
        known = known._replace(directed=known.directed & ~later, later=later)
    return replace(problem, constraints=known).select(np.flatnonzero(~dropped).tolist())


def add_nearly_empty(
    core: ConstraintResult, problem: Problem, make_test: MakeTest, control: Control
) -> ConstraintResult:
    """Extend `core`, the result on the other columns, to every column of the problem."""
    data = problem.source
    assert isinstance(data, Dataset)
    found = _extend(core, problem, problem.constraints, make_test, control)
    effect = core.knowledge_effect
    if effect is not None and effect.edges is not None:
        free = _extend(core, problem, None, make_test, control)
        edges = {**effect.edges, **differences(found.graph, free.graph)}
        effect = KnowledgeEffect(edges, effect.overruled)
    added = [j for j, name in enumerate(data.names) if name not in core.graph.nodes]
    note = (
        f"Nearly empty: {listed(data.names[j] for j in added)}, with at most "
        f"{data.counts[added].max():,} values where the fullest column has {data.counts.max():,}. "
        "The graph among the other columns was found without them. Their own edges rest on the "
        "few rows that have them, so some may be missing, and the tests do not orient them. "
        "missing='drop' (--missing drop) treats all columns alike, on the complete rows."
    )
    return replace(found, core=core, knowledge_effect=effect, run_notes=(*core.run_notes, note))


def _extend(
    core: ConstraintResult,
    problem: Problem,
    constraints: Constraints | None,
    make_test: MakeTest,
    control: Control,
) -> ConstraintResult:
    data, method = problem.source, problem.method
    assert isinstance(data, Dataset)
    if method == "pc" and constraints is not None:
        constraints = without_confounders(constraints, data.names)
    place = [data.names.index(name) for name in core.graph.nodes]
    block = np.ix_(place, place)
    test = TestwiseDeletion(data, make_test)
    with searching(test, problem.options, constraints, control) as search:
        search.adjacent[block], search.to_test[block] = core.graph.adjacent, False
        find_skeleton(search)
    sketch = Sketch(search.adjacent)
    for a, b in np.argwhere(core.graph.directed).tolist():
        sketch.orient(place[a], place[b], TAIL, HEAD)
    if constraints is not None:
        sketch.impose(constraints)
    marks = sketch.marks()
    marks[block] = core.graph.marks
    graph: Graph
    if method == "skeleton":
        graph = UndirectedGraph.from_marks(data.names, np.where(marks == NONE, marks, TAIL))
    elif method == "pc":
        graph = PDAG.from_marks(data.names, np.where(marks == CIRCLE, TAIL, marks))
    else:
        graph = PAG.from_marks(data.names, marks)
    added = search.result(method, graph)
    evidence = core.evidence and added.evidence and _joined(core.evidence, added.evidence, place)
    return replace(
        core,
        graph=graph,
        options=problem.options,
        evidence=evidence,
        cut_short=core.cut_short or added.cut_short,
    )


def _joined(core: Evidence, added: Evidence, place: list[int]) -> Evidence:
    """Return both sets of evidence, with the nodes of `core` at their places among all."""
    separators = {
        (place[a], place[b]): tuple(place[node] for node in given)
        for (a, b), given in core.separators.items()
    }
    p_max = added.p_max.copy()
    p_max[np.ix_(place, place)] = core.p_max
    return Evidence(
        {**added.separators, **separators},
        p_max,
        tuple(map(sum, zip_longest(core.n_tests, added.n_tests, fillvalue=0))),
        core.n_tests_pdsep,
        tuple((place[a], place[b], place[c]) for a, b, c in core.ambiguous),
        added.unseparated | {(place[a], place[b]) for a, b in core.unseparated},
    )
