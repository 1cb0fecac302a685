"""The phases of the search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.discovery.ges.climb import climb
from pyhybridadmg.discovery.ges.knowledge import Rules, any_member
from pyhybridadmg.discovery.ges.moves import PHASES, Moves
from pyhybridadmg.discovery.ges.pattern import Pattern
from pyhybridadmg.discovery.ges.score import Gains
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.runtime.control import Control


class Found(NamedTuple):
    """A class of DAGs, and the number of moves that each phase made on the way to it."""

    directed: Bools
    undirected: Bools
    steps: tuple[tuple[str, int], ...]
    free: Found | None = None
    """If there were constraints, the class that is found without them."""
    cost: float = 0.0
    """The score less that of `free`."""


def search(
    gains: Gains,
    control: Control,
    *,
    phases: Sequence[str] = tuple(PHASES),
    iterate: bool = True,
    fixed_gaps: Bools | None = None,
    max_degree: int | None = None,
    constraints: Constraints | None = None,
) -> Found:
    """Return the class that is found with the `constraints`.

    If a DAG of the one found without them obeys them, they only direct some of its edges. Otherwise
    the search is run again from the required edges, through the classes that hold such a DAG.
    """
    none = np.zeros((gains.p, gains.p), bool)
    gaps = none if fixed_gaps is None else fixed_gaps
    most = gains.p if max_degree is None else min(max_degree, gains.p)

    def report(count: int) -> None:
        advance(count)
        if control.stopped:  # The job that started this one, on another thread, had Ctrl-C.
            raise KeyboardInterrupt

    def run(graph: Pattern, allowed: Bools, admit: Callable[[Pattern], bool] | None) -> Found:
        moves, steps = Moves.of(graph, gains.regression, gaps, allowed, most), []
        while True:
            steps += [(name, climb(moves, PHASES[name], admit, report)) for name in phases]
            if not iterate or not any(count for _, count in steps[-len(phases) :]):
                return Found(*graph.edges(), tuple(steps))

    with control.bar("GES moves", None) as advance:
        graph = Pattern.of(none, none)
        found = free = run(graph, ~none, None)
        if constraints is None:
            return free
        rules = Rules(constraints, gains)
        free_score = gains.score(any_member(graph))
        if not rules.admit(graph):
            graph = rules.sparsest()
            found = run(graph, constraints.directed, rules.admit)
        dag = rules.obedient(graph)
        assert dag is not None
        return Found(*rules.narrowed(dag), found.steps, free, gains.score(dag) - free_score)
