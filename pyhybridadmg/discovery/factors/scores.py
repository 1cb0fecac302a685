"""Factors among so many columns that their scores are as good as observed.

With a factor in the node update, an update costs ``p²``. But hundreds of children fix a factor's
value in each row almost exactly. So its expected covariances with the columns are found once, and
the search runs on the columns' partial correlations given the factors.
"""

import math
from dataclasses import replace
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.checks import standardise
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.best import representative, tempered
from pyhybridadmg.discovery.factors.starts import from_factor_analysis
from pyhybridadmg.discovery.task import Best, Scored, Task

_NOTE: Final = (
    "With so many columns, the factors were found first and rotated by promax. The probabilities "
    "take their number and their loadings as given."
)
_EM_STEPS: Final = 20
_TESTED: Final = 12
"""How many of a component's columns are asked whether it is a factor."""
_MOST_NEIGHBOURS: Final = 40


def count_factors(data: Dataset, most: int) -> int:
    """Count the leading principal components that are hidden factors.

    A graph's own paths can make a large component too. But given its neighbours in such a graph,
    a column has no use for the component's score.
    """
    values, vectors = (
        found[..., ::-1][..., : most + 1] for found in np.linalg.eigh(data.correlation)
    )
    above_noise = int((values[:most] > 2 * (1 + math.sqrt(data.p / data.n)) ** 2).sum())
    if not above_noise:
        return 0
    count = 1 + int(np.argmax(values[:above_noise] / values[1 : above_noise + 1]))
    hidden = 0
    for component in range(count):
        ranked = np.argsort(-np.abs(vectors[:, component]))[: data.p // 10]
        columns = ranked[np.arange(_TESTED) * len(ranked) // _TESTED]
        hidden += sum(_needs_scores(data, vectors[:, :count], v) for v in columns) > _TESTED / 2
    return count if 2 * hidden > count else 0


def _needs_scores(data: Dataset, vectors: Floats, v: int) -> bool:
    """Say whether the other columns' scores improve the stepwise regression of one."""
    p, price = data.p, math.log(data.n) + 2 * math.log(data.p)
    mixing = np.hstack([np.eye(p), vectors * (np.arange(p) != v)[:, None]])
    with_scores = data.correlation @ mixing[:, p:]
    joint = np.block(
        [[data.correlation, with_scores], [with_scores.T, mixing[:, p:].T @ with_scores]]
    )
    costs = []
    for given in [], [*range(p, len(joint))]:
        swept, variances, covariances = list[Floats](), np.diag(joint).copy(), joint[v].copy()
        for step in range(_MOST_NEIGHBOURS):
            gains = covariances[:p] ** 2 / np.maximum(variances[:p], 1e-9) * (np.arange(p) != v)
            column = given[step] if step < len(given) else int(gains.argmax())
            if step >= len(given) and data.n * gains[column] < price * covariances[v]:
                break
            row = joint[column] - sum(earlier * earlier[column] for earlier in swept)
            swept.append(row := row / math.sqrt(row[column]))
            variances, covariances = variances - row**2, covariances - row * row[v]
        costs.append(data.n * math.log(covariances[v]) + price * (len(swept) - len(given)))
    return costs[1] < costs[0] - price


def with_scores(task: Task, count: int) -> Best:
    """Find the best graph among the columns, given so many factors' scores."""
    data, p, completed = task.data, task.data.p, _completed(task.with_factors(count))
    cross, joint = completed[:p, p:], completed[p:, p:]
    total = np.linalg.solve(joint, cross.T)
    correlation, scale = standardise(data.correlation - cross @ total)
    partial = replace(data, correlation=correlation, rows=None, alternatives=(), plain=True)
    found = tempered(replace(task, data=partial, factors=0))

    task, graph = task.with_factors(count), found.candidate.padded(p + count)
    (directed, bidirected), (weights, errors) = graph.edges, graph.parameters
    weights[:p, :p] *= scale / scale[:, None]
    errors[:p, :p] *= scale * scale[:, None]
    loadings = total - total @ weights[:p, :p]
    gains = data.n * loadings**2 / np.outer(np.diag(np.linalg.inv(joint)), np.diag(errors)[:p])
    directed[p:, :p] = (gains > math.log(data.n)) & task.constraints.directed[p:, :p]
    weights[p:, :p], errors[p:, p:] = loadings * directed[p:, :p], joint
    bidirected[p:, p:] = ~np.eye(count, dtype=bool)
    best = representative(task, graph, found.penalty, found.searched)
    return best._replace(notes=(_NOTE,), scored=Scored(found, completed[p:]))


def _completed(task: Task) -> Floats:
    """Return the correlations of the columns and the factors, by EM (Rubin and Thayer 1982)."""
    correlation, p = task.data.correlation, task.data.p
    weights, errors = from_factor_analysis(task, task.hidden).parameters
    loadings, joint, noise = weights[p:, :p].T, errors[p:, p:], np.diag(errors)[:p]
    may_load = task.constraints.directed[p, :p, None]
    for _ in range(_EM_STEPS):
        uncertainty = np.linalg.inv(np.linalg.inv(joint) + loadings.T / noise @ loadings)
        to_scores = loadings / noise[:, None] @ uncertainty
        cross = correlation @ to_scores
        joint = to_scores.T @ cross + uncertainty
        loadings = np.linalg.solve(joint, cross.T).T * may_load
        noise = np.maximum(1 - np.sum(loadings * cross, axis=1), 0.01)
    return standardise(np.block([[correlation, cross], [cross.T, joint]]))[0]
