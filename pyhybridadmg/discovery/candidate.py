"""A graph as the searches hold it."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.jit.lanes import padded
from pyhybridadmg.sem.update import bidirected_of, directed_of


class Candidate(NamedTuple):
    """A graph, its parameters and its `Score`, laid out as in the node update's `State`.

    A node's row lists its regressors, so a bow is two regressors from one node.
    """

    score: float
    uses: Bools
    values: Floats

    @classmethod
    def of(
        cls,
        directed: Bools,
        bidirected: Bools,
        parameters: tuple[Floats, Floats] | None = None,
        score: float = math.inf,
    ) -> Self:
        """Lay out a graph with its ``B`` and ``Ω``, which default to 0 and the identity."""
        p = len(directed)
        uses, values = np.zeros((p, 2 * padded(p)), bool), np.zeros((p, 2 * padded(p)))
        directed_of(uses)[:], bidirected_of(uses)[:] = directed, bidirected
        directed_of(values)[:], bidirected_of(values)[:] = parameters or (0.0, np.eye(p))
        return cls(score, uses, values)

    @property
    def edges(self) -> tuple[Bools, Bools]:
        """The directed and the bidirected edges."""
        return directed_of(self.uses), bidirected_of(self.uses)

    @property
    def parameters(self) -> tuple[Floats, Floats]:
        """``B`` and ``Ω``."""
        return directed_of(self.values), bidirected_of(self.values)

    @property
    def adjacent(self) -> Bools:
        """The symmetric matrix of the pairs with an edge."""
        directed, bidirected = self.edges
        return directed | directed.T | bidirected

    @property
    def edge_count(self) -> int:
        """The number of pairs with an edge."""
        return self.edges_among(len(self.uses))

    def edges_among(self, first: int) -> int:
        """Count the pairs with an edge among the first nodes, such as the observed ones."""
        return int(self.adjacent[:first, :first].sum()) // 2

    def select(self, nodes: Ints) -> Self:
        """Return a copy on these nodes, in this order."""
        square, (directed, bidirected) = np.ix_(nodes, nodes), self.edges
        parameters = self.parameters[0][square], self.parameters[1][square]
        return self.of(directed[square], bidirected[square], parameters, self.score)

    def padded(self, size: int) -> Self:
        """Return a copy with further nodes that have no edges."""
        p, empty = len(self.uses), np.zeros((size, size), bool)
        larger = self.of(empty, empty, score=self.score)
        old = *self.edges, *self.parameters
        for target, source in zip((*larger.edges, *larger.parameters), old, strict=True):
            target[:p, :p] = source
        return larger

    def graph(self, names: Sequence[str], hidden: Sequence[str] = ()) -> ADMG:
        """Return the graph, with these names for its observed and its hidden nodes."""
        return ADMG.from_matrices([*names, *hidden], *self.edges, hidden=hidden)


def is_legal(constraints: Constraints, directed: Bools, bidirected: Bools) -> bool:
    """Say whether a search may return a graph: it has no bow or cycle, and obeys the knowledge."""
    return (
        not (directed & bidirected).any()
        and constraints.admit(directed, bidirected)
        and len(topological_order(directed)) == len(directed)
    )
