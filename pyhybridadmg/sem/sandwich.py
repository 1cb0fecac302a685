"""Standard errors that hold for clustered, weighted, serial or heavy-tailed rows.

An estimate's error is the inverse information times the mean of the rows' scores (White 1982). The
variance of that mean is taken from the scores themselves: summed within clusters (Liang and Zeger
1986), or over moving windows of time, which gives Newey and West's (1987) estimate.
"""

from collections.abc import Iterator
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.errors import GraphError
from pyhybridadmg.sem.information import (
    CONCENTRATION,
    MAX_BLOCK,
    WEIGHT,
    Information,
)

_CELLS: Final = 4_000_000


def score_variance(model: Information, data: Dataset) -> Floats:
    """Return the sampling covariance of the mean score, on the correlation scale."""
    from scipy.sparse import csr_array

    if (size := len(model.values)) > MAX_BLOCK:
        raise GraphError(f"Robust standard errors are limited to {MAX_BLOCK:,} parameters.")
    clusters, _, span, _ = data.sampling
    total, weight = np.zeros(size), np.zeros(size)
    for _, scores, weights in _scores(model, data):
        total += (scores * weights).sum(axis=0)
        weight += weights.sum(axis=0)
    weight[weight == 0] = np.nan
    count = 0 if clusters is None else int(clusters.max()) + 1
    meat, sums = np.zeros((size, size)), np.zeros((count, size))
    for rows, scores, weights in _scores(model, data):
        parts = (scores - total / weight) * weights / weight
        if clusters is not None:
            sums += (
                csr_array(
                    (np.ones(len(rows)), (clusters[rows], rows - rows[0])), (count, len(rows))
                )
                @ parts
            )
            continue
        if span > 1:
            running = np.cumsum(np.pad(parts, ((span, span - 1), (0, 0))), axis=0)
            parts = (running[span:] - running[:-span]) / np.sqrt(span)
        meat += parts.T @ parts
    return np.asarray(sums.T @ sums * count / (count - 1)) if count else meat


def _scores(model: Information, data: Dataset) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Yield some rows, their scores, and their weights, which are 0 where a score lacks a value."""
    assert data.rows is not None
    assert data.mean is not None
    kind, left, right = model.parameters
    together = model.district[:, None] == model.district
    needs = (together | (model.weights != 0) @ together).astype(np.float32)
    p, size = data.p, len(together)
    # A score is the product of two of these functions of a row: see `hidden_information`.
    ends = np.linalg.solve(model.implied[:p, :p], np.vstack([model.implied, model.total])[:, :p].T)
    step = max(_CELLS // len(kind), 50 * data.sampling.span, 1)
    for start in range(0, len(data.rows), step):
        rows = np.arange(start, min(start + step, len(data.rows)))
        values = (data.rows[rows] - data.mean) / data.scale
        whole = (np.isnan(values) @ needs[:p] == 0)[:, right]
        values = np.nan_to_num(values)
        both = values @ ends
        scores = both[:, left + size * (kind != WEIGHT) * (kind != CONCENTRATION)]
        scores *= both[:, right + size * (kind != CONCENTRATION)]
        # The constant terms of the scores go with their mean.
        scores *= model.parameters.halves * np.where(kind == CONCENTRATION, -1, 1)
        weights = data.sampling.weights
        yield rows, scores, whole * (1.0 if weights is None else weights[rows, None])
