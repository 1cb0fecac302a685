"""Families of simulated problems for the benchmarks of the search.

Each takes the number of variables and of rows, and a random generator.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import pyhybridadmg as ha
from pyhybridadmg.data.checks import is_regular
from pyhybridadmg.discovery.score import Score


class Case(NamedTuple):
    """A sample and the model that made it."""

    data: pd.DataFrame
    model: ha.Model


def study(p, n, rng):
    """Draw as the thesis does: dense uniform graphs, with standard normal weights."""
    return _sampled(ha.random_model(ha.random_admg(p, seed=rng), seed=rng), n, rng)


def sparse(p, n, rng):
    """Draw the same, with at most three arrowheads at a node.

    From some hundreds of nodes, weights compound along deep paths, and a sample can be singular to
    working precision. `learn` would refuse it, so the weights are then drawn again.
    """
    graph = ha.random_admg(p, max_in_degree=3, seed=rng)
    for _ in range(100):
        case = _sampled(ha.random_model(graph, seed=rng), n, rng)
        if n <= p or is_regular(np.corrcoef(case.data, rowvar=False)):
            break
    return case


def scaled(p, n, rng):
    """Draw sparse graphs in which each node gets unit variance before it acts on its children."""
    model = sparse(p, 1, rng).model
    weights, errors = model.coefficients.to_numpy(), model.error_covariance.to_numpy()
    noise, scale = np.linalg.cholesky(errors), np.ones(p)
    loadings = np.zeros((p, p))  # Row v writes node v in independent standard normals.
    for node in map(model.graph.index, model.graph.topological_order()):
        row = weights[:, node] @ loadings + noise[node]
        scale[node] = 1 / np.linalg.norm(row)
        loadings[node] = row * scale[node]
    return _sampled(_model(weights * scale, errors * np.outer(scale, scale)), n, rng)


def hidden(p, n, rng):
    """Draw a DAG, and add p/4 hidden causes, each of two or three nodes that are not adjacent."""
    weights = _weights(_ordered_dag(p, 1.5, rng), 0.4, 1.2, rng)
    errors, adjacent = np.diag(rng.uniform(0.3, 1.0, p)), (weights != 0) | (weights != 0).T
    for _ in range(p // 4):
        while adjacent[np.ix_(*[nodes := rng.choice(p, rng.integers(2, 4), False)] * 2)].any():
            pass
        loadings = _weights(np.isin(np.arange(p), nodes), 0.7, 2.0, rng)
        errors += np.outer(loadings, loadings)
    return _sampled(_model(weights, errors), n, rng)


def hubs(p, n, rng):
    """Grow a graph by preferential attachment; a fifth of the edges are bidirected."""
    directed, bidirected = np.zeros((2, p, p), bool)
    for node in range(1, p):
        degree = 1.0 + ((directed | directed.T | bidirected).sum(axis=0)[:node]) ** 1.5
        for other in rng.choice(node, min(node, 2), False, degree / degree.sum()):
            if rng.random() < 0.2:
                bidirected[other, node] = bidirected[node, other] = True
            else:
                directed[other, node] = True
    graph = ha.ADMG.from_matrices(_names(p), directed, bidirected)
    return _sampled(ha.random_model(graph, seed=rng), n, rng)


def weak(p, n, rng):
    """Draw sparse graphs whose weights and error correlations are uniform from 0.1 to 0.3."""
    graph = ha.random_admg(p, max_in_degree=3, seed=rng)
    upper = _weights(np.triu(graph.bidirected), 0.1, 0.3, rng)
    weights = _weights(graph.directed, 0.1, 0.3, rng)
    return _sampled(_model(weights, np.eye(p) + upper + upper.T), n, rng)


def heavy_tails(p, n, rng):
    """Draw sparse graphs whose errors are mixtures of Student's t on 5 degrees of freedom."""
    model = sparse(p, 1, rng).model
    errors = rng.standard_t(5, (n, p)) @ np.linalg.cholesky(0.6 * model.error_covariance).T
    rows = errors @ np.linalg.inv(np.eye(p) - model.coefficients)
    return Case(pd.DataFrame(rows, columns=model.graph.nodes), model)


def near_singular(p, n, rng):
    """Draw sparse graphs in which a fifth of the errors are 10 to 100 times smaller."""
    model = sparse(p, 1, rng).model
    scale = np.where(rng.random(p) < 0.2, 10 ** rng.uniform(-2, -1, p), 1.0)
    errors = model.error_covariance * np.outer(scale, scale)
    return _sampled(ha.Model(model.graph, model.coefficients, errors), n, rng)


def margin(network, p, n, rng):
    """Hide random nodes of a model until `p` are left, passing over any that would make a bow.

    The projected graph is then bow-free, and is a true graph that the search could return.
    """
    weights, errors = network.coefficients.to_numpy(), network.error_covariance.to_numpy()
    seen = np.ones(len(weights), bool)
    for node in rng.permutation(len(weights)):
        if seen.sum() <= p:
            break
        # The node's children inherit its parents and its error.
        inherit = np.eye(len(weights))
        inherit[node] = weights[node]
        new_weights, new_errors = weights @ inherit, inherit.T @ errors @ inherit
        new_weights[node] = new_weights[:, node] = 0
        if not ((new_weights != 0) & (new_errors != 0)).any():
            weights, errors, seen[node] = new_weights, new_errors, False
    if seen.sum() != p:
        raise ValueError(f"Found no bow-free margin on {p} of the network's {len(seen)} nodes.")
    kept = np.ix_(seen, seen)
    return _sampled(_model(weights[kept], errors[kept]), n, rng)


FAMILIES: dict[str, Callable[[int, int, np.random.Generator], Case]] = {
    family.__name__: family
    for family in (study, sparse, scaled, hidden, hubs, weak, heavy_tails, near_singular)
}


class Setting(NamedTuple):
    """A family or a network, the sizes of its problems, and how many to draw."""

    family: str
    p: int
    n: int
    graphs: int

    @classmethod
    def parse(cls, text):
        """Read a setting such as ``"study,10,10000,30"``."""
        family, *numbers = text.split(",")
        if len(numbers) != 3:
            raise ValueError("A setting is family,p,n,graphs.")
        return cls(family, *map(int, numbers))

    def case(self, seed, number, families=FAMILIES):
        """Draw one of its problems."""
        rng = np.random.default_rng([seed, self.p, self.n, number])
        return families[self.family](self.p, self.n, rng)


def cases(text, seed):
    """Yield the cases of a setting such as ``"study,10,10000,30"``."""
    setting = Setting.parse(text)
    return (setting.case(seed, number) for number in range(setting.graphs))


def gap(fit, case, penalty=None):
    """Return a fit's score less the true graph's, which is refitted from its true parameters."""
    truth = ha.fit(case.model.graph, fit.data, start=case.model)  # On the same scales and rows.
    score = penalty.score(fit.n) if penalty else Score.uniform(fit.n, math.log(fit.n))
    found, true = (
        score.of(one.estimate.misfit, one.graph.directed, one.graph.bidirected)
        for one in (fit, truth)
    )
    return found - true


def _ordered_dag(p, degree, rng):
    order = rng.permutation(p)
    return np.triu(rng.random((p, p)) < 2 * degree / (p - 1), 1)[np.ix_(order, order)]


def _weights(present, least, most, rng):
    return present * rng.uniform(least, most, present.shape) * rng.choice([-1, 1], present.shape)


def _names(p):
    return [f"X{i + 1}" for i in range(p)]


def _model(weights, errors):
    names = _names(len(weights))
    graph = ha.ADMG.from_matrices(names, weights != 0, np.triu(errors, 1) != 0)
    return ha.Model(graph, *(pd.DataFrame(matrix, names, names) for matrix in (weights, errors)))


def _sampled(model, n, rng):
    return Case(model.sample(n, rng), model)
