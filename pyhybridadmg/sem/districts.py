"""Cutting a graph at its districts, the sets of nodes that bidirected edges join.

The likelihood is a product over districts, and each factor reads only a district and its parents.
So on a large sparse graph, work that would be cubic in the nodes is a sum of small pieces.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.graphs.reach import closure, members, row_sets, topological_order
from pyhybridadmg.sem.ricf import Estimate

MANY_NODES = 100
"""Above this, cutting a graph up saves more than it costs."""
_SHELF_NODES = 16


class Part(NamedTuple):
    """Whole districts and their parents, causes first, with only the edges into the districts."""

    nodes: Ints
    inside: Bools
    directed: Bools
    bidirected: Bools

    def cut(self, matrix: Floats) -> Floats:
        """Return the rows and columns of its nodes."""
        return matrix[self.nodes[:, None], self.nodes]

    def paste(self, piece: Floats, matrix: Floats) -> None:
        """Replace the districts' columns of a whole matrix by those of a piece."""
        matrix[:, self.nodes[self.inside]] = 0
        matrix[self.nodes[:, None], self.nodes[self.inside]] = piece[:, self.inside]

    def isolated(self, covariance: Floats) -> Floats:
        """Return its covariance if the nodes outside the districts were independent (Tian 2005)."""
        innovations = np.linalg.inv(np.linalg.cholesky(self.cut(covariance)))
        identity = np.eye(len(self.nodes))
        mixing = np.linalg.inv(np.where(self.inside[:, None], innovations, identity))
        return np.asarray(mixing @ mixing.T, dtype=float)


def districts(joined: Bools) -> Ints:
    """Label each node with the first node of its connected component."""
    neighbours = row_sets(joined)
    labels = list(range(len(joined)))
    for node, others in enumerate(neighbours):
        if others and labels[node] == node:
            for member in members(closure(1 << node, neighbours)):
                labels[member] = node
    return np.array(labels, dtype=np.int64)


def shelves(labels: Ints, width: int) -> list[Ints]:
    """Return the positions of each label, with the rare ones gathered about `width` at a time."""
    if len(labels) <= width:
        return [np.arange(len(labels))] if len(labels) else []
    sizes = np.bincount(labels)
    shared = np.cumsum(np.where(sizes < width, sizes, 0)) // width
    labels = np.where(sizes < width, -1 - shared, np.arange(len(sizes)))[labels]
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def parts(
    directed: Bools, bidirected: Bools, holding: Bools | None = None, width: int = _SHELF_NODES
) -> Iterator[Part]:
    """Yield the districts that hold some nodes, or all; small ones share a part up to `width`."""
    order, labels = np.array(topological_order(directed)), districts(bidirected)
    wanted = np.flatnonzero(np.isin(labels, labels if holding is None else labels[holding]))
    for shelf in shelves(labels[wanted], width):
        inside = np.zeros(len(labels), bool)
        inside[wanted[shelf]] = True
        nodes = order[(inside | directed[:, inside].any(axis=1))[order]]
        within, inside = np.ix_(nodes, nodes), inside[nodes]
        yield Part(nodes, inside, directed[within] & inside, bidirected[within] & inside)


def fit_parts(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    start: tuple[Floats, Floats],
    fit: Callable[..., Estimate],
    holding: Bools | None = None,
) -> Estimate:
    """Apply `fit`, which takes the arguments of `ricf`, to each of the `parts`.

    Any other district keeps its parameters from `start`, and is left out of the misfit.
    """
    weights, errors = (np.array(matrix) for matrix in start)
    misfit, sweeps, converged = 0.0, 0, True
    for part in parts(directed, bidirected, holding):
        sample, first = part.cut(correlation), tuple(map(part.cut, start))
        found = fit(sample, part.directed, part.bidirected, start=first)
        part.paste(found.weights, weights)
        part.paste(found.errors, errors)
        misfit += found.misfit - float(np.sum(1 + np.log(np.diag(sample)[~part.inside])))
        sweeps, converged = max(sweeps, found.sweeps), converged and found.converged
    return Estimate(weights, errors, misfit, sweeps, converged)
