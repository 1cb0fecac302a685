"""Weights for draws of graphs, scattered as the likelihood scatters them.

The likelihood is a product over districts, and each factor reads only a district and its parents.
So each district of each draw is fitted again to its own covariance matrix of those nodes, from the
Wishart distribution about the sample's. That holds however its weights are correlated.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.posterior.draws import ARROW, COVARIANCE, Draws, stack
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.ricf import refit_each

_SWEEPS: Final = 15
_CELLS_PER_BATCH: Final = 1_000_000


class _Batch(NamedTuple):
    """Districts of one shape, each with its parents first and its factors last."""

    nodes: Ints
    """``[district, position]``."""
    factors: int
    is_regression: bool
    """Whether each has one node."""
    parameters: Ints
    """Their places in the draws' lists."""
    entries: tuple[Ints, Ints, Ints, Ints]
    """As `Draws.entries`, but with a district for the draw and positions for the nodes."""


def scattered(draws: Draws, count: int, seed: int) -> Draws:
    """Return `count` evenly spaced draws, with new weights for their `Draws.arrows`."""
    data, rng = draws.data, np.random.default_rng([seed, 6])
    correlation = data.correlation
    if (scores := draws.scores_with) is not None:
        correlation = np.vstack([np.hstack([correlation, scores[:, : data.p].T]), scores])
    draws = draws.subset(np.arange(count) * len(draws) // count)
    values, rows = draws.values.copy(), max(data.n, draws.size + 2)
    with Control() as control, control.bar("Drawing weights", len(values)) as advance:
        for batch in _batches(draws, len(correlation)):
            (count, size), (number, kind, a, b) = batch.nodes.shape, batch.entries
            seen = batch.nodes[:, : size - batch.factors]
            samples = _wishart(correlation[seen[:, :, None], seen[:, None]], rows, rng)
            arrows = (kind == ARROW) & (a < seen.shape[1])
            if batch.is_regression:
                slopes = np.linalg.solve(samples[:, :-1, :-1], samples[:, :-1, -1:])
                found = slopes[number[arrows], a[arrows], 0]
            else:
                graphs = stack(count, size, batch.entries, values[batch.parameters])
                weights = refit_each(samples, *graphs, _SWEEPS, 0.01 / data.n)
                found = weights[number[arrows], a[arrows], b[arrows]]
            values[batch.parameters[arrows]] = found
            advance(len(number))
    return replace(draws, values=values)


def _batches(draws: Draws, observed: int) -> Iterator[_Batch]:
    """Yield the districts that have an observed parent. A factor joins its children's district."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    p, size, (draw, kind, a, b) = draws.data.p, draws.size, draws.entries
    # In the order of the names, so that the columns' order does not change the random numbers.
    order = np.concatenate([np.argsort(draws.data.names), np.arange(p, size)])
    tails, heads = np.argsort(order)[[a, b]] + draw * size
    joins = (kind == COVARIANCE) | (a >= observed)
    links = coo_array((joins[joins], (tails[joins], heads[joins])), (len(draws) * size,) * 2)
    count, labels = connected_components(links, directed=False)
    district = labels[heads].astype(np.int64)

    # Each node has a variance, so the tails and heads of a district's parameters are all its nodes.
    ends = np.array([tails, heads])
    keys = (2 * district + (labels[ends] == district)) * size + ends % size
    keys, places = np.unique(keys, return_inverse=True)
    owners, nodes = keys // (2 * size), order[keys % size]
    sizes = np.bincount(owners)
    starts = sizes.cumsum() - sizes
    first, second = places - starts[district]
    factors = np.bincount(owners[nodes >= observed], minlength=count)
    shapes = (sizes * size + factors) * 2 + (np.bincount(labels) == 1)
    shapes[np.bincount(district[(kind == ARROW) & (a < p)], minlength=count) == 0] = -1

    by_shape = np.argsort(shapes, kind="stable")
    numbers = np.argsort(by_shape)[district]
    parameters = np.argsort(numbers, kind="stable")
    bounds = np.searchsorted(numbers[parameters], np.arange(count + 1))
    breaks = np.flatnonzero(np.diff(shapes[by_shape], prepend=-1)).tolist()
    for start, end in pairwise([*breaks, count]):
        shape, width = shapes[by_shape[start]], sizes[by_shape[start]]
        step = max(1, _CELLS_PER_BATCH // max(width, 8) ** 2)
        for low in range(start, end, step):
            chosen = by_shape[low : min(low + step, end)]
            own = parameters[bounds[low] : bounds[low + len(chosen)]]
            yield _Batch(
                nodes[starts[chosen, None] + np.arange(width)],
                int(factors[chosen[0]]),
                bool(shape % 2),
                own,
                (numbers[own] - low, kind[own], first[own], second[own]),
            )


def _wishart(covariances: Floats, rows: int, rng: np.random.Generator) -> Floats:
    """Draw a sample's covariance matrix about each of a stack, by Bartlett's decomposition."""
    count, p, _ = covariances.shape
    factors, below = np.zeros(covariances.shape), np.tri(p, k=-1, dtype=bool)
    factors[:, below] = rng.standard_normal((count, p * (p - 1) // 2))
    factors[:, range(p), range(p)] = np.sqrt(rng.chisquare(rows - np.arange(p), (count, p)))
    factors = np.linalg.cholesky(covariances) @ factors
    return np.asarray(factors @ factors.mT / rows)
