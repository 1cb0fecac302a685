"""Graphs with more or fewer factors, from which a search can start."""

from typing import Final

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.task import Task
from pyhybridadmg.sem.ricf import closed_form

_LEAST_LOADING: Final = 0.15
_SHRINKAGE: Final = 0.8
"""A principal component overstates the loadings, as it takes in the children's own variance."""


def from_factor_analysis(task: Task, count: int) -> Candidate:
    """Return rotated principal-axis factors, with no edges but those that are required."""
    correlation, p = task.data.correlation, task.data.p
    may_load = task.with_factors(1).constraints.directed[p, :p]
    reduced = correlation * np.outer(may_load, may_load)
    np.fill_diagonal(reduced, may_load * (1 - 1 / np.diag(np.linalg.inv(correlation))))
    values, vectors = np.linalg.eigh(reduced)
    loadings, joint = _promax(vectors[:, -count:] * np.sqrt(np.maximum(values[-count:], 1e-3)))
    loadings *= np.abs(loadings) >= np.minimum(np.sort(np.abs(loadings), 0)[-3], _LEAST_LOADING)
    weights, errors = np.zeros((2, p + count, p + count))
    weights[p:, :p], errors[p:, p:] = loadings.T, joint
    errors[range(p), range(p)] = np.maximum(1 - np.sum(loadings @ joint * loadings, axis=1), 0.05)
    constraints = task.with_factors(count).constraints
    arrows, arcs = (matrix & ~constraints.absent for matrix in constraints[:2])
    arcs[p:, p:] = ~np.eye(count, dtype=bool)
    return Candidate.of(arrows | (weights != 0), arcs, (weights, errors))


def _promax(loadings: Floats) -> tuple[Floats, Floats]:
    """Rotate by varimax, then obliquely (Hendrickson and White 1964). Return Λ and Φ."""
    rotated = loadings
    for _ in range(30 * (loadings.shape[1] > 1)):
        left, _, right = np.linalg.svd(
            loadings.T @ (rotated * (rotated**2 - np.mean(rotated**2, 0)))
        )
        rotated, before = loadings @ left @ right, rotated
        if np.abs(rotated - before).max() < 0.005:
            break
    turn = np.linalg.lstsq(rotated, rotated**3)[0]
    joint = np.linalg.pinv(turn.T @ turn) + 1e-9 * np.eye(len(turn))
    scale = np.sqrt(np.diag(joint))
    return rotated @ turn * scale, joint / np.outer(scale, scale)


def triangles(adjacent: Bools) -> Floats:
    """Count the triangles at each node."""
    ones = adjacent.astype(np.float32)
    return np.asarray((ones @ ones * ones).sum(axis=0) / 2)


def dense_sets(adjacent: Bools, most: int) -> list[Ints]:
    """Return some sets of nodes with so many edges among them that a factor might need fewer.

    Each is a node's neighbourhood within the graph's 3-core.
    """
    core, sets = adjacent.copy(), list[Ints]()
    while len(sets) < most:
        while (outside := ((degrees := core.sum(axis=0)) > 0) & (degrees < 3)).any():
            core[outside] = core[:, outside] = False
        counts = triangles(core)
        if counts[centre := counts.argmax()] < 2:
            break
        sets.append(np.union1d(np.flatnonzero(core[centre]), [centre]))
        core[sets[-1]] = core[:, sets[-1]] = False
    return sets


def neighbourhoods(adjacent: Bools, most: int) -> list[Ints]:
    """Return the nodes with most edges, each with its neighbours."""
    degrees, closed = adjacent.sum(axis=0), adjacent | np.eye(len(adjacent), dtype=bool)
    centres = np.argsort(-degrees, kind="stable")[:most]
    return [np.flatnonzero(closed[centre]) for centre in centres if degrees[centre] > 2]


def with_factor(task: Task, graph: Candidate, children: Ints) -> Candidate:
    """Replace the edges among some nodes by a new factor, their first principal component."""
    p, size = task.data.p, len(graph.uses)
    constraints = task.with_factors(size + 1 - p).constraints
    children = children[constraints.directed[size, children]]
    graph, square = graph.padded(size + 1), np.ix_(children, children)
    (directed, bidirected), (weights, errors) = graph.edges, graph.parameters
    for edges in directed, bidirected:
        edges[square] &= ~constraints.absent[square]
    refitted, residual = closed_form(task.data.correlation, directed[:p, :p])
    shared = weights[p:, children].T @ errors[p:, p:] @ weights[p:, children]
    values, vectors = np.linalg.eigh(left := residual[square] - shared)
    if len(children) and values[-1] > 0:
        loadings = _SHRINKAGE * vectors[:, -1] * np.sqrt(values[-1])
        weights[:p, children] = refitted[:, children]
        directed[size, children], weights[size, children] = True, loadings
        errors[square] = np.diag(np.maximum(np.diag(left) - loadings**2, 0.05))
    return graph


def without_factor(graph: Candidate, factor: int) -> Candidate:
    """Remove a factor, and give its share of each variance to the children's errors."""
    kept = np.delete(np.arange(len(graph.uses)), factor)
    smaller = graph.select(kept)
    smaller.parameters[1][range(len(kept)), range(len(kept))] += (
        graph.parameters[0][factor, kept] ** 2
    )
    return smaller
