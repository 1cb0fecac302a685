"""Setting a search with prior knowledge beside the same search without it."""

from dataclasses import replace
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.constraint.differences import KnowledgeEffect, differences
from pyhybridadmg.discovery.constraint.problem import Problem
from pyhybridadmg.discovery.constraint.result import ConstraintResult
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.marks import HEAD, TAIL
from pyhybridadmg.runtime.control import Control

_SLACK: Final = 10
"""How many times the tests of the search with knowledge the one without it may take."""
_FEW_COMPILED_TESTS: Final = 100_000_000
_FEW_TESTS: Final = 10_000
"""What it may take in any case."""


def solve_with_knowledge(problem: Problem, control: Control) -> tuple[ConstraintResult, Problem]:
    """Return the result, with what the knowledge decided, and the problem as it was solved.

    A required edge that the tests would remove carries too little dependence to tell a collider
    from a chain, so if there is one the search is repeated with its triples left ambiguous.
    """
    assert problem.constraints is not None
    found, options = problem.solve(control), problem.options
    few = _FEW_COMPILED_TESTS if isinstance(problem.source, Dataset) else _FEW_TESTS
    limit = few + _SLACK * (sum(found.n_tests) + sum(found.n_tests_pdsep))
    bounded = replace(options, max_tests=limit) if options.max_tests is None else options
    free = replace(problem, options=bounded, constraints=None).solve(control)
    unsupported = ~problem.constraints.absent & ~free.graph.adjacent
    if unsupported.any():
        problem = replace(problem, options=replace(options, unsupported=unsupported))
        found = problem.solve(control)
    edges = None if free.cut_short else differences(found.graph, free.graph)
    effect = KnowledgeEffect(edges, _overruled(found, free.graph))
    return replace(found, knowledge_effect=effect), problem


def _overruled(found: ConstraintResult, free: Graph) -> dict[tuple[str, str, str], bool]:
    """Return the triples whose marks contradict their separating set only with the knowledge."""
    names, ambiguous = found.graph.nodes, set(found.ambiguous_triples)
    ours, theirs = _middle_marks(found.graph, found.method), _middle_marks(free, found.method)
    overruled = {}
    for a, b, c in Sketch(found.graph.adjacent).unshielded_triples():
        triple = names[a], names[b], names[c]
        given = found.separating_set(names[a], names[c])
        if given is not None and triple not in ambiguous:
            collider = names[b] not in given
            with_it, without = (
                tails[a, b] or tails[c, b] if collider else heads[a, b] and heads[c, b]
                for heads, tails in (ours, theirs)
            )
            if with_it and not without:
                overruled[triple] = collider
    return overruled


def _middle_marks(graph: Graph, method: str) -> tuple[Bools, Bools]:
    """Return where ``[a, b]`` has a head at ``b``, and a tail. Only a PAG's ``--`` has tails."""
    tails = graph.marks == TAIL if method in ("fci", "rfci") else graph.directed.T
    return np.asarray(graph.marks == HEAD), np.asarray(tails)
