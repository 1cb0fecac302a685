"""The moments of rows from experiments (Hauser and Bühlmann 2015).

An intervention cuts its targets off from their causes, so each node's regression on its parents
uses only the rows of the conditions that do not target it.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.checks import is_regular
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.ges.score import Moments
from pyhybridadmg.errors import DataError

_LEVEL = 0.001
"""The joint level at which the untreated rows' means count as not zero."""


def interventional_moments(
    data: Dataset, conditions: Ints, targeted: Bools, intercept: bool
) -> Moments:
    """Return the moments, given each row's condition and ``targeted[condition, node]``."""
    assert data.rows is not None
    weights = np.ones(len(data.rows)) if data.sampling.weights is None else data.sampling.weights
    # The last column is the constant, so a scatter matrix holds the sums and the count too.
    rows = np.ones((len(weights), data.p + 1))
    rows[:, :-1] = (data.rows - data.rows.mean(axis=0) if intercept else data.rows) / data.scale
    rows *= np.sqrt(weights * data.n / weights.sum())[:, None]
    treated = np.flatnonzero(targeted.any(axis=1)).tolist()
    blocks = {condition: _shortened(rows[conditions == condition]) for condition in treated}
    cuts = [tuple(np.flatnonzero(column).tolist()) for column in targeted.T]
    kinds = {cut: kind for kind, cut in enumerate(dict.fromkeys([*cuts, tuple(treated)]))}
    moments = _without(rows.T @ rows, blocks, list(kinds), intercept)
    if not _is_regular(moments, kinds[tuple(treated)]):
        for cut, name in dict(zip(cuts, data.names, strict=True)).items():
            if not _is_regular(moments, kinds[cut]):
                raise DataError(
                    f"The rows in which {name!r} is no target cannot support a likelihood on "
                    f"{data.p} variables: they are too few, or one variable is constant there, "
                    "or a linear function of others."
                )
    return moments._replace(kinds=np.array([kinds[cut] for cut in cuts]))


def _shortened(rows: Floats) -> Floats:
    """Return rows with the same sums of products, and not many more of them than columns."""
    return np.linalg.qr(rows, "r") if len(rows) > 4 * rows.shape[1] else rows


def _without(
    scatter: Floats, blocks: dict[int, Floats], cuts: Sequence[Sequence[int]], intercept: bool
) -> Moments:
    """Return the moments of a kind for each cut, which lacks those conditions' rows."""
    removed = np.vstack([scatter[:0], *blocks.values()])
    owners = np.repeat(list(blocks), [len(block) for block in blocks.values()])
    indices = [np.flatnonzero(np.isin(owners, cut)) for cut in cuts]
    whole = scatter.diagonal()
    sums = scatter[-1] - np.array([removed[own, -1] @ removed[own] for own in indices])
    squares = whole - np.array([(removed[own] ** 2).sum(axis=0) for own in indices])
    counts = sums[:, -1].copy()
    if intercept:  # Centring removes one more row.
        means = sums / np.sqrt(np.maximum(counts, 1e-9))[:, None]
        indices = [np.append(own, len(removed) + kind) for kind, own in enumerate(indices)]
        removed, squares = np.vstack([removed, means]), squares - means**2
    return Moments(
        scatter[:-1, :-1].copy(),
        removed[:, :-1].copy(),
        np.cumsum([0, *map(len, indices)]),
        np.concatenate(indices),
        np.where(squares > 1e-12 * whole, squares, 0)[:, :-1].copy(),
        counts,
        np.zeros(len(scatter) - 1, np.int64),
    )


def _is_regular(moments: Moments, kind: int) -> bool:
    p = len(moments.scatter)
    if moments.counts[kind] < p + 0.5 or not moments.squares[kind].all():
        return False
    return is_regular(moments.correlation(kind, range(p)))


def has_zero_means(rows: Floats) -> bool:
    """Say whether there are rows, and they leave it open that every mean is zero."""
    squares = (rows**2).sum(axis=0)
    critical = NormalDist().inv_cdf(1 - _LEVEL / 2 / rows.shape[1])
    return len(rows) > critical**2 and bool((rows.sum(axis=0) ** 2 <= critical**2 * squares).all())
