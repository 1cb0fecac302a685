"""Simulated tables whose causal truth is known: a DAG, with or without hidden causes.

Each world takes the number of observed variables and of rows, and a random generator. Weights are
0.3 to 0.9 in either sign, errors have variance 1, and each node is standardized as it is made.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

import pyhybridadmg as ha


class Truth(NamedTuple):
    """A sample, its latent projection, which may have bows, and its direct effects."""

    data: pd.DataFrame
    graph: ha.ADMG
    weights: np.ndarray

    @property
    def effects(self):
        """The total effect of each row on each column."""
        return np.linalg.inv(np.eye(len(self.weights)) - self.weights) - np.eye(len(self.weights))


def dag(p, n, rng):
    """Draw a DAG with 2.6 neighbours a node."""
    return _sampled(_random_dag(p, 2.6, rng), [], n, rng)


def pairs(p, n, rng):
    """Add p/4 hidden causes, each of two nodes that are not adjacent."""
    directed = _random_dag(p, 2.6, rng)
    apart = np.argwhere(np.triu(~(directed | directed.T), 1))
    return _sampled(directed, rng.permutation(apart)[: p // 4], n, rng)


def hidden(p, n, rng):
    """Add p/4 hidden causes, each of two to four random nodes, so that bows occur."""
    children = [rng.choice(p, rng.integers(2, 5), replace=False) for _ in range(p // 4)]
    return _sampled(_random_dag(p, 2.6, rng), children, n, rng)


def study(p, n, rng):
    """Draw as the thesis does: dense uniform graphs, with standard normal weights."""
    truth = ha.simulate(p, n, seed=rng)
    return Truth(truth.data, truth.graph, truth.model.coefficients.to_numpy())


def network(model, p, n, rng):
    """Hide random nodes of a published network until `p` are left, and standardize the rest."""
    seen = np.isin(np.arange(len(model.graph.nodes)), rng.permutation(len(model.graph.nodes))[:p])
    scale = np.sqrt(np.diag(model.covariance))
    weights = model.coefficients.to_numpy() * scale[:, None] / scale
    through = np.linalg.inv(np.eye(len(weights)) - weights * ~seen)  # Paths into hidden nodes.
    direct, edges = through @ weights, (np.abs(through) > 1e-12) @ (weights != 0)
    shared = edges[~seen].T @ edges[~seen] & ~np.eye(len(weights), dtype=bool)
    data, square = model.sample(n, rng).loc[:, seen] / scale[seen], np.ix_(seen, seen)
    graph = ha.ADMG.from_matrices(list(data), edges[square], shared[square])
    return Truth(data, graph, direct[square] * edges[square])


WORLDS = {world.__name__: world for world in (dag, pairs, hidden, study)}


def _random_dag(p, neighbours, rng):
    order = rng.permutation(p)
    return np.triu(rng.random((p, p)) < neighbours / (p - 1), 1)[np.ix_(order, order)]


def _sampled(directed, children, n, rng):
    """Sample a DAG's nodes, given the children of each hidden cause."""
    p, k = len(directed), len(children)
    names = [f"X{i + 1}" for i in range(p)]
    present = np.vstack([directed, *(np.isin(np.arange(p), group) for group in children)])
    shared = present[p:].T @ present[p:] & ~np.eye(p, dtype=bool)
    graph = ha.ADMG.from_matrices(names, directed, shared)
    weights = present * rng.uniform(0.3, 0.9, present.shape) * rng.choice([-1, 1], present.shape)
    loadings = np.eye(p + k)  # Row v writes node v in independent standard normals.
    for v in map(graph.index, graph.topological_order()):
        loadings[v] += weights[:, v] @ loadings
        scale = np.linalg.norm(loadings[v])
        loadings[v] /= scale
        weights[:, v] /= scale
    rows = rng.standard_normal((n, p + k)) @ loadings[:p].T
    return Truth(pd.DataFrame(rows, columns=names), graph, weights[:p])
