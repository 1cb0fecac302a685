"""Simulated tables whose causal truth is known: a DAG, with or without hidden causes.

Each world takes the number of observed variables and of rows, and a random generator. Weights are
0.3 to 0.9 in either sign, errors have variance 1, and each node is standardized as it is made.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import pyhybridadmg as ha

SITES = 25


class Truth(NamedTuple):
    """A sample, its latent projection, which may have bows, and its direct effects."""

    data: pd.DataFrame
    graph: ha.ADMG
    weights: np.ndarray
    errors: np.ndarray | None = None
    """Row v writes node v's error in independent standard normals: the nodes' own, then hidden."""

    @property
    def effects(self):
        """The total effect of each row on each column."""
        return np.linalg.inv(np.eye(len(self.weights)) - self.weights) - np.eye(len(self.weights))


def dag(p, n, rng):
    """Draw a DAG with 2.6 neighbours a node."""
    return _sampled(_random_dag(p, 2.6, rng), [], n, rng)


def pairs(p, n, rng, errors=None, response=None):
    """Add p/4 hidden causes, each of two nodes that are not adjacent.

    The worlds below that start from this one may draw its `errors` or make its nodes otherwise.
    """
    directed = _random_dag(p, 2.6, rng)
    apart = np.argwhere(np.triu(~(directed | directed.T), 1))
    return _sampled(directed, rng.permutation(apart)[: p // 4], n, rng, errors, response)


def hidden(p, n, rng):
    """Add p/4 hidden causes, each of two to four random nodes, so that bows occur."""
    children = [rng.choice(p, rng.integers(2, 5), replace=False) for _ in range(p // 4)]
    return _sampled(_random_dag(p, 2.6, rng), children, n, rng)


def factor(p, n, rng):
    """Draw a DAG with 1.5 neighbours a node, and two hidden causes, of 9 and 5 nodes in 16."""
    children = [rng.choice(p, round(p * size / 16), replace=False) for size in (9, 5)]
    return _sampled(_random_dag(p, 1.5, rng), children, n, rng)


def pervasive(p, n, rng):
    """Draw as LRpS+GES assumes: a sparse DAG, and up to five hidden causes of 70% of it."""
    children = [np.flatnonzero(rng.random(p) < 0.7) for _ in range(min(2 + p // 100, 5))]
    return _sampled(_random_dag(p, 2.0, rng), children, n, rng)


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


def skewed(p, n, rng, start=pairs):
    """Exponentiate 60% of the columns."""
    return _recorded(start(p, n, rng), 0.6, np.exp, rng)


def likert(p, n, rng, start=pairs, share=1.0):
    """Cut every column into five levels, at points that differ from column to column."""

    def rating(column):
        return 1.0 + np.digitize(
            column, np.array([-1.3, -0.45, 0.45, 1.3]) + rng.uniform(-0.5, 0.5)
        )

    return _recorded(start(p, n, rng), share, rating, rng)


def binary(p, n, rng, start=pairs):
    """Cut 40% of the columns in two, with 20% to 80% of ones."""
    return _recorded(start(p, n, rng), 0.4, lambda column: _halved(column, rng), rng)


def switches(p, n, rng):
    """Make 30% of the nodes 0 or 1, and let them act as such."""
    chosen = rng.permutation(p) < round(0.3 * p)

    def response(v, causes, weights, error):
        value = causes @ weights + error
        return _halved(value, rng) if chosen[v] else value

    truth = pairs(p, n, rng, response=response)
    return truth._replace(data=truth.data.mask(np.tile(chosen, (n, 1)), (truth.data > 0) * 1.0))


def outliers(p, n, rng, start=pairs):
    """Replace one row in 200 by noise of 8 SD."""
    truth = start(p, n, rng)
    data, junk = truth.data.copy(), rng.choice(n, n // 200, replace=False)
    data.iloc[junk] = 8 * data.std().to_numpy() * rng.standard_normal((len(junk), p))
    return truth._replace(data=data)


def clustered(p, n, rng):
    """Draw the rows site by site, from 25 that hold a fifth of each error's variance."""

    def errors(shape):
        sites = rng.standard_normal((SITES, shape[1]))[sites_of(n)]
        return 0.2**0.5 * sites + 0.8**0.5 * rng.standard_normal(shape)

    return pairs(p, n, rng, errors)


def serial(p, n, rng):
    """Give each error a lag-1 correlation of 0.8."""

    def errors(shape):
        values = rng.standard_normal(shape)
        for row in range(1, n):
            values[row] = 0.8 * values[row - 1] + 0.6 * values[row]
        return values

    return pairs(p, n, rng, errors)


def noisy(p, n, rng):
    """Measure each column with a reliability of 0.8."""
    return _recorded(
        pairs(p, n, rng), 1.0, lambda column: column + 0.5 * rng.standard_normal(n), rng
    )


def curved(p, n, rng):
    """Add a mild quadratic term to each edge."""

    def response(v, causes, weights, error):
        return (causes + 0.15 * (np.minimum(causes**2, 9) - 1)) @ weights + error

    return pairs(p, n, rng, response=response)


def lopsided(p, n, rng):
    """Draw errors that are exponential, uniform or Student's with 5 df. The model stays linear."""
    draws = (
        lambda: rng.exponential(size=n) - 1,
        lambda: rng.uniform(-(3**0.5), 3**0.5, n),
        lambda: rng.standard_t(5, n) * 0.6**0.5,
    )
    return pairs(p, n, rng, lambda shape: np.array([draws[j % 3]() for j in range(shape[1])]).T)


def volatile(p, n, rng):
    """Multiply each row by a factor of its own, so that the rows are Student's with 6 df."""
    return pairs(
        p, n, rng, lambda shape: rng.standard_normal(shape) * (4 / rng.chisquare(6, (n, 1))) ** 0.5
    )


def floors(p, n, rng):
    """Record half of the columns as counts with many zeros, or as piled at a limit."""

    def record(column):
        if rng.random() < 0.5:
            return np.floor(np.exp(column + rng.uniform(-0.3, 0.5)))
        return np.minimum(column, rng.uniform(0, 0.8))

    return _recorded(pairs(p, n, rng), 0.5, record, rng)


def survey(p, n, rng):
    """Mix the faults: sites, junk rows, 40% ratings, then skew, and 5% of the cells missing."""
    truth = likert(p, n, rng, partial(outliers, start=clustered), 0.4)
    truth = _recorded(truth, 0.5, lambda c: np.exp(0.7 * c) if c.nunique() > 5 else c, rng)
    return truth._replace(data=truth.data.mask(rng.random((n, p)) < 0.05))


def sites_of(n):
    """Return each row's site, in the worlds that have sites."""
    return np.arange(n) * SITES // n


WORLDS = {world.__name__: world for world in (dag, pairs, hidden, factor, pervasive, study)}
TABLES = {
    world.__name__: world
    for world in (skewed, likert, switches, outliers, binary, clustered, serial, noisy, curved)
} | {world.__name__: world for world in (lopsided, volatile, floors, survey, pairs)}
"""The worlds whose rows are not independent normal ones, and last the one that they start from."""


def _recorded(truth, share, record, rng):
    """Record a share of the columns through a function."""
    names = rng.choice(truth.data.columns, round(share * truth.data.shape[1]), replace=False)
    return truth._replace(data=truth.data.assign(**{str(c): record(truth.data[c]) for c in names}))


def _halved(column, rng):
    return 1.0 * (column > np.quantile(column, rng.uniform(0.2, 0.8)))


def _random_dag(p, neighbours, rng):
    order = rng.permutation(p)
    return np.triu(rng.random((p, p)) < neighbours / (p - 1), 1)[np.ix_(order, order)]


def _sampled(directed, children, n, rng, errors=None, response=None):
    """Sample a DAG's nodes, given the children of each hidden cause.

    `errors` draws an array of a given shape. `response` makes a node from its causes and error.
    """
    p, k = len(directed), len(children)
    names = [f"X{i + 1}" for i in range(p)]
    present = np.vstack([directed, *(np.isin(np.arange(p), group) for group in children)])
    shared = present[p:].T @ present[p:] & ~np.eye(p, dtype=bool)
    graph = ha.ADMG.from_matrices(names, directed, shared)
    weights = present * rng.uniform(0.3, 0.9, present.shape) * rng.choice([-1, 1], present.shape)
    noise = (errors or rng.standard_normal)((n, p + k))
    if response:
        for v in map(graph.index, graph.topological_order()):
            value = response(v, noise, weights[:, v], noise[:, v])
            noise[:, v] = (value - value.mean()) / value.std()
            weights[:, v] /= value.std()
        return Truth(pd.DataFrame(noise[:, :p], columns=names), graph, weights[:p])
    loadings = np.eye(p + k)  # Row v writes node v in independent standard normals.
    for v in map(graph.index, graph.topological_order()):
        loadings[v] += weights[:, v] @ loadings
        scale = np.linalg.norm(loadings[v])
        loadings[v] /= scale
        weights[:, v] /= scale
    rows = noise @ loadings[:p].T
    own = loadings[:p] - weights[:p].T @ loadings[:p]
    return Truth(pd.DataFrame(rows, columns=names), graph, weights[:p], own)
