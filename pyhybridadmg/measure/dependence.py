"""How much dependence between rows inflates the sampling variance of a correlation.

That factor is the design effect. For two whitened columns with autocorrelations ``a[k]`` and
``b[k]`` it is ``1 + 2 Σ a[k] b[k]`` (Bartlett 1935), so it takes two dependent directions to
matter. With ``A[k]`` the autocovariance matrices, the mean over pairs of distinct directions is
``1 + 2 Σ (tr(A[k])² − tr(A[k]²)) / (p (p − 1))``. A file sorted by one thing has only one.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.measure.sample import Sample

_CLEAR: Final = 4.0
"""How many standard errors of autocorrelation count as dependence."""
SLIGHT: Final = 1.1
"""A design effect that is not worth allowing for."""
_WANDERING: Final = 0.9
"""Above this median autocorrelation the series have no level to return to."""
_MAX_ROWS: Final = 50_000
_MAX_COLUMNS: Final = 60
_MAX_PRODUCTS: Final = 30_000_000
_MIN_ROWS: Final = 20


class Serial(NamedTuple):
    """The dependence between rows that are near each other in the table."""

    design_effect: float
    autocorrelations: Floats
    """Of each column, at lag 1. Empty if the rows are too few to tell."""
    wanders: bool = False
    """Whether most columns are trends or random walks."""


def serial(rows: Floats, sample: Sample) -> Serial:
    """Measure the dependence between successive rows, apart from what sorting explains."""
    if len(rows) < _MIN_ROWS or rows.shape[1] < 2:
        return Serial(1.0, np.empty(0))
    head = sample if rows is sample.rows else Sample(rows[:_MAX_ROWS])
    values = head.values
    each = np.einsum("ij,ij->j", values[1:], values[:-1]) / head.counts
    if not _is_dependent(white := _whitened(values), spared=0):
        return Serial(1.0, each)
    keys = _sort_keys(head.rows)
    rest = _whitened(_residuals(values[:, ~keys], head.rows[:, keys])) if keys.any() else white
    if not _is_dependent(rest, spared=int(not keys.any())):
        return Serial(1.0, each)

    effect = _design_effect(white)
    if effect <= SLIGHT:
        return Serial(1.0, each)
    # A setting that is held for a run of rows does not wander, however slowly it changes.
    moving = (values[1:] != values[:-1]).mean(axis=0) > 0.5
    return Serial(effect, each, bool(np.median(each * moving) > _WANDERING))


def clustered(rows: Floats, clusters: Ints, weights: Floats | None) -> float:
    """Return the design effect of known clusters, from their totals of products of columns."""
    white, count = _whitened(Sample(rows).values), int(clusters.max()) + 1
    pairs = np.transpose(np.triu_indices(white.shape[1], 1))
    if not len(pairs) or count < 2:
        return 1.0
    wanted = min(max(_MAX_PRODUCTS // len(rows), 10), 300)
    white, together, apart = np.asfortranarray(white), 0.0, 0.0
    for a, b in pairs[:: 1 + len(pairs) // wanted]:
        products = white[:, a] * white[:, b]
        products -= np.average(products, weights=weights)
        products *= 1.0 if weights is None else weights
        together += np.square(np.bincount(clusters, products)).sum() * count / (count - 1)
        apart += float(products @ products)
    return together / apart if together > SLIGHT * apart else 1.0


def innovations(rows: Floats, earlier: Floats) -> Floats:
    """Return what a regression on the `earlier` columns leaves of each column. Gaps stay gaps."""
    values, given = Sample(rows).values, Sample(earlier).values
    left = values - given @ np.linalg.lstsq(given.T @ given, given.T @ values, rcond=1e-12)[0]
    return np.where(np.isnan(rows), np.nan, left)


def _design_effect(white: Floats) -> float:
    """Sum the autocorrelations of the columns' products, as far as the columns have any."""
    n, p = white.shape
    lags, bartlett, direct, squares = [], [], [], white * white
    for lag in np.unique(np.geomspace(1, n / 4, 30).astype(int)):
        matrix, dots = _autocovariance(white, lag), np.einsum("ij,ij->i", white[lag:], white[:-lag])
        lags.append(lag)
        bartlett.append(np.trace(matrix) ** 2 - np.vdot(matrix, matrix))
        direct.append((dots @ dots - np.vdot(squares[lag:], squares[:-lag])) / n)
        if abs(np.trace(matrix)) < math.sqrt(p / n):
            break
    # Bartlett's formula is the steadier, but too low where all columns change at the same rows.
    total = max(np.interp(np.arange(lags[-1]) + 1, lags, each).sum() for each in (bartlett, direct))
    return float(1 + 2 * total / max(p * (p - 1), 1))


def _whitened(values: Floats) -> Floats:
    """Return uncorrelated columns of unit variance, no more of them than the rows can bear."""
    most = min(_MAX_COLUMNS, max(len(values) // 5, 2))
    if values.shape[1] > most:  # Chosen by the values, so that the columns' order cannot matter.
        order = np.argsort(np.abs(values).sum(axis=0), kind="stable")
        values = values[:, order[np.linspace(0, len(order) - 1, most).astype(int)]]
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    kept = variances > 1e-10
    whitening = axes[:, kept] / np.sqrt(variances[kept])
    return np.asarray((whitening @ axes.T if kept.all() else whitening).T @ values.T).T


def _autocovariance(white: Floats, lag: int) -> Floats:
    products = white[lag:].T @ white[:-lag]
    return np.asarray((products + products.T) / (2 * len(white)))


def _is_dependent(white: Floats, spared: int) -> bool:
    """Say whether there is autocorrelation, apart from the `spared` strongest directions."""
    n, p = white.shape
    if p <= spared:
        return False
    each = np.linalg.eigvalsh(_autocovariance(white, 1)) + 1 / n
    rest = each[np.argsort(np.abs(each))][: p - spared]
    return bool(abs(rest.sum()) > _CLEAR * math.sqrt(len(rest) / n))


def _sort_keys(rows: Floats) -> Bools:
    """Say which columns the rows are sorted by: first one, then another within its ties."""
    steps = np.diff(np.where(np.isnan(rows), np.nanmax(rows, initial=0) + 1, rows), axis=0)
    moves = np.nan_to_num(np.diff(rows, axis=0))
    rises, falls, changes = moves > 0, moves < 0, steps != 0
    keys, tied = np.zeros(rows.shape[1], bool), np.ones(len(steps), bool)
    # The indicator of one level of a sorted column goes up once and down once.
    indicators = changes.sum(axis=0) <= 2
    while tied.any():
        found = ((rises[tied].any(axis=0) != falls[tied].any(axis=0)) | indicators) & ~keys
        if not found.any():
            break
        keys |= found
        tied &= ~changes[:, found].any(axis=1)
    return keys


def _residuals(values: Floats, keys: Floats) -> Floats:
    """Return what smooth functions of the keys leave of the other columns."""
    from scipy.special import ndtri

    gaps = np.isnan(keys)
    ranks = np.array([np.searchsorted(np.sort(key), key) for key in keys.T]).T
    shares = (ranks + 0.5) / (len(keys) + 1)
    scores = np.where(gaps, 0.0, ndtri(shares))
    return innovations(values, np.hstack([keys, gaps, shares, scores, scores**2, scores**3]))
