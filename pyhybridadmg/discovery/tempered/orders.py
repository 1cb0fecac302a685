"""A start for dense graphs: the DAG of an order in which few partial correlations are large.

In any order, regressing each node on all before it fits the data exactly. An order near the causal
one needs the fewest of those regressors, even beside hidden causes. Nodes are moved one at a time,
as in the best order score search, but no parents are selected: a partial correlation ``r`` counts
as ``r² / (r² + c)`` of an edge, where ``c`` is the ``r²`` that just pays an edge's price. So
exchanging two neighbours takes one rotation of two rows.
"""

import math
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.jit.decorators import inline, kernel, step
from pyhybridadmg.jit.lanes import padded
from pyhybridadmg.jit.random import exponential, reseed


class Order(NamedTuple):
    """The nodes in an order, and each one's regression on those before it."""

    nodes: Ints
    residuals: Floats
    """Row ``k`` writes the standardized residual of the ``k``-th node in terms of the nodes."""
    precisions: Floats
    """Row ``k`` is the diagonal of the precision matrix of the first ``k`` nodes."""

    @classmethod
    def of(cls, correlation: Floats, nodes: Ints) -> Order:
        """Regress each node on those before it."""
        p = len(nodes)
        residuals, root = np.zeros((p, padded(p))), np.linalg.cholesky(correlation[nodes][:, nodes])
        residuals[:, nodes] = np.tril(np.linalg.inv(root))
        return cls(nodes, residuals, np.vstack([np.full(padded(p), 1e-30), residuals**2]).cumsum(0))

    @property
    def squared_correlations(self) -> Floats:
        """``[a, b]``, given all else before ``b``. It is 0 unless ``a`` comes before ``b``."""
        p = len(self.nodes)
        squares = (self.residuals**2 / self.precisions[1:])[np.argsort(self.nodes), :p].T
        return np.asarray(squares * (1 - np.eye(p)))


def ordered_dag(problem: Problem, sweeps: int, rng: np.random.Generator) -> Candidate:
    """Anneal a random order, and return the allowed edges that are strong in it, not yet scored."""
    order, seed = Order.of(problem.correlation, rng.permutation(problem.p)), np.ones(1, np.int64)
    threshold = -math.expm1(-problem.score.directed / problem.score.n)
    reseed(seed, rng)
    anneal_order(order, np.geomspace(*TUNING.order_temperatures, sweeps), threshold, seed)
    directed = (order.squared_correlations > 2 * threshold) & problem.constraints.directed
    return Candidate.of(directed, np.zeros_like(directed))


@kernel
def anneal_order(order: Order, temperatures: Floats, threshold: float, seed: Ints) -> None:
    """At each temperature, which is in edges, draw a new place for every node."""
    edges = np.empty(len(order.nodes))
    for temperature in temperatures:
        for node in range(len(edges)):
            _reinsert(order, node, temperature, threshold, edges, seed)


@step
def _reinsert(
    order: Order, node: int, temperature: float, threshold: float, edges: Floats, seed: Ints
) -> None:
    """Take a node to the front, price each place on its way to the back, and go to the best."""
    p, found = len(edges), False
    for k in range(p - 1, -1, -1):
        if k and (found := found or order.nodes[k] == node):
            _exchange(order, k - 1)
        edges[k] = _edges(order, k, threshold)
    cost, best, place = 0.0, temperature * math.log(exponential(seed)), 0
    for k in range(p - 1):
        cost -= edges[k] + edges[k + 1]
        _exchange(order, k)
        edges[k + 1] = _edges(order, k + 1, threshold)
        cost += _edges(order, k, threshold) + edges[k + 1]
        if cost < best + 8.0 * temperature:
            noisy = cost + temperature * math.log(exponential(seed))
            if noisy < best:
                best, place = noisy, k + 1
    for k in range(p - 2, place - 1, -1):
        _exchange(order, k)


@inline
def _edges(order: Order, k: int, threshold: float) -> float:
    """Count the edges into the `k`-th node."""
    count = 0.0
    for u in range(order.residuals.shape[1]):
        square = order.residuals[k, u] ** 2
        count += square / (square + threshold * order.precisions[k + 1, u])
    return count


@inline
def _exchange(order: Order, k: int) -> None:
    """Exchange the `k`-th node with the next, by the rotation that takes it out of row `k`."""
    nodes, residuals, precisions = order
    node = nodes[k]
    scale = 1.0 / math.sqrt(residuals[k, node] ** 2 + residuals[k + 1, node] ** 2)
    cosine, sine = scale * residuals[k, node], scale * residuals[k + 1, node]
    for u in range(residuals.shape[1]):
        first, second = residuals[k, u], residuals[k + 1, u]
        rotated = cosine * second - sine * first
        residuals[k, u], residuals[k + 1, u] = rotated, cosine * first + sine * second
        precisions[k + 1, u] = precisions[k, u] + rotated * rotated
    residuals[k, node], precisions[k + 1, node] = 0.0, precisions[k, node]
    nodes[k], nodes[k + 1] = nodes[k + 1], node
