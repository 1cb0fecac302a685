"""The fit of the undirected part of an ancestral graph.

Its nodes have no arrowheads, so it is a concentration graph model with a likelihood of its own.
The maximum agrees with ``S`` on the edges and the diagonal, and its inverse is zero elsewhere. Each
step completes one row to suit (Hastie, Tibshirani and Friedman 2009, Algorithm 17.1). Any such
completion ``W`` bounds the misfit from below by ``log det W + p``, which tells when to stop.
"""

import math

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.jit.decorators import kernel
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
        _sweep(completed, observed, edges, np.empty_like(observed), count)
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
def _sweep(completed: Floats, observed: Floats, edges: Bools, system: Floats, count: int) -> None:
    """Complete each row in turn, `count` times over.

    The row is the mix of its neighbours' rows that matches the data at those neighbours. Taking
    the neighbours one at a time, each with the earlier ones eliminated, finds it without a solver.
    """
    p = len(edges)
    for turn in range(count * p):
        node = turn % p
        for other in range(p):
            system[node, other] = 0.0
        for new in range(p):
            if not edges[node, new]:
                continue
            for other in range(p):
                system[new, other] = completed[new, other]
            for old in range(new):
                if edges[node, old]:
                    factor = system[new, old] / system[old, old]
                    for other in range(p):
                        system[new, other] -= factor * system[old, other]
            factor = (observed[node, new] - system[node, new]) / system[new, new]
            for other in range(p):
                system[node, other] += factor * system[new, other]
        for other in range(p):
            if other != node:
                completed[node, other] = completed[other, node] = system[node, other]
