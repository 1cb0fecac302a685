"""The fit of the undirected part of an ancestral graph.

Its nodes have no arrowheads, so it is a concentration graph model with a likelihood of its own.
The maximum agrees with ``S`` on the edges and the diagonal, and its inverse is zero elsewhere. Each
step completes one row to suit (Hastie, Tibshirani and Friedman 2009, Algorithm 17.1). Any such
completion ``W`` bounds the misfit from below by ``log det W + p``, which tells when to stop.
"""

import math

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.compiled import kernel
from pyhybridadmg.sem.ricf import Estimate

_SWEEPS_PER_CHECK = 4


def with_undirected(
    estimate: Estimate, correlation: Floats, undirected: Bools, *, max_iter: int, tol: float
) -> Estimate:
    """Add the undirected edges to a fit of the other edges."""
    nodes = np.flatnonzero(undirected.any(axis=0))
    part, identity = np.ix_(nodes, nodes), np.eye(len(nodes))
    observed, edges = correlation[part], undirected[part]
    completed, sweeps, converged = observed.copy(), 0, False
    best, lowest = identity, _misfit(identity, observed)
    while sweeps < max_iter and not converged:
        count = min(_SWEEPS_PER_CHECK, max_iter - sweeps)
        _sweep(completed, observed, edges, count)
        sweeps += count
        precision = np.linalg.inv(completed) * (edges + identity)
        if (misfit := _misfit(precision, observed)) < lowest:
            best, lowest = precision, misfit
        rounding = 4 * np.finfo(float).eps * np.trace(precision)
        converged = bool(lowest - np.linalg.slogdet(completed)[1] - len(nodes) < tol + rounding)
    errors, fitted = estimate.errors.copy(), np.linalg.inv(best)
    errors[part] = (fitted + fitted.T) / 2
    return estimate._replace(
        errors=errors,
        misfit=estimate.misfit - len(nodes) + lowest,
        sweeps=max(estimate.sweeps, sweeps),
        converged=estimate.converged and converged,
    )


def _misfit(precision: Floats, observed: Floats) -> float:
    try:
        pivots = np.diag(np.linalg.cholesky(precision))
    except np.linalg.LinAlgError:
        return math.inf
    return float(np.vdot(precision, observed) - 2 * np.log(pivots).sum())


@kernel
def _sweep(completed: Floats, observed: Floats, edges: Bools, count: int) -> None:
    """Complete each row in turn, `count` times over."""
    for turn in range(count * len(edges)):
        node = turn % len(edges)
        neighbours = np.flatnonzero(edges[node])
        rows = completed[neighbours]
        weights = np.linalg.solve(rows[:, neighbours], observed[node][neighbours])
        for other, value in enumerate(weights @ rows):
            if other != node:
                completed[node, other] = completed[other, node] = value
