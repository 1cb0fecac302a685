"""The probability that a set of covariates is valid."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from pyhybridadmg.graphs.adjustment import Adjustment
from pyhybridadmg.graphs.possible import Causes
from pyhybridadmg.graphs.reach import Families, bits, members
from pyhybridadmg.posterior.draws import ARROW, Draws

if TYPE_CHECKING:
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.graphs.questions import Names


def valid_share(draws: Draws, graph: Graph, x: Names, y: Names, given: Names) -> float:
    """Return the share of draws in which a set is valid. The names are those of `graph`."""
    groups = [[graph.nodes[i] for i in members(s)] for s in graph.regression_sets(x, y, given)]
    if draws.core is not None and set().union(*groups) <= set(draws.core.data.names):
        draws = draws.core
    first, second, covariates = (bits(draws.data.positions(names)) for names in groups)
    verdicts = (
        Adjustment(Causes(drawn.parents, drawn.children), drawn, first, second).is_valid(covariates)
        for drawn in _families(draws)
    )
    return sum(verdicts) / len(draws)


def _families(draws: Draws) -> Iterator[Families]:
    """Yield each draw, with its factors as nodes."""
    _, *columns = draws.entries
    for start, end in pairwise(draws.starts.tolist()):
        graph = Families(*([0] * draws.size for _ in range(4)))
        for kind, a, b in zip(*(column[start:end].tolist() for column in columns), strict=True):
            if kind == ARROW:
                graph.parents[b] |= 1 << a
                graph.children[a] |= 1 << b
            elif a != b:
                graph.spouses[a] |= 1 << b
                graph.spouses[b] |= 1 << a
        yield graph
