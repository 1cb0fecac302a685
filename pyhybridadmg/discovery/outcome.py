"""What a score search returns."""

from typing import NamedTuple

from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.sem.ricf import Estimate


class Outcome(NamedTuple):
    """The graph that a search chose, on the data's nodes in their order."""

    graph: ADMG
    estimate: Estimate
    notes: tuple[str, ...]
