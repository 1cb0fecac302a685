"""Columns read as cuts of normal variables: their scores, and polychoric correlations.

A column's score ``s`` is the mean of the normal variable ``z`` between the cuts of each value. In
Hermite polynomials ``s / sd(s) = Σ a[k] He_k(z) / √k!``, so by Mehler's formula two columns' scores
have the correlation ``Σ a[k] b[k] ρ^k``, where ``ρ`` is that of the normal variables. Solving for
``ρ`` gives tetrachoric, polychoric and polyserial correlations alike, from any estimate of the
scores' correlations: with gaps, with weights or within clusters.
"""

import math
from typing import Final, NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.checks import is_regular, standardise

TERMS: Final = 40
CONTINUOUS: Final = np.eye(TERMS)[0]
"""The series of a column that is not cut."""

_MAX_CUTS: Final = 400
_LIMIT: Final = 0.995
_KEPT: Final = 0.1
"""No combination of columns may keep less of its variance, once the cuts' noise is taken out."""


class Scores(NamedTuple):
    """A column's normal scores, and their Hermite series."""

    values: Floats
    """With NaN for a gap. Their slope on the normal variable is 1."""
    series: Floats


def normal_scores(column: Floats, weights: Floats | None = None) -> Scores:
    """Return the scores of a column, which may have ties."""
    from scipy.special import ndtri

    codes = _dense_ranks(column)
    shares = np.bincount(codes, weights)[1:]
    if len(shares) < 2:
        return Scores(column * 0, CONTINUOUS)
    shares = shares / shares.sum()
    below = np.cumsum(shares)[:-1]
    cuts = ndtri(np.clip(below, 1e-15, 1 - 1e-15))
    scores = -np.diff(_density(cuts), prepend=0.0, append=0.0) / shares
    variance = shares @ scores**2

    few = np.arange(len(cuts))
    if len(cuts) > _MAX_CUTS:  # Neighbouring cuts act as one.
        few = np.unique(np.searchsorted(cuts, np.linspace(cuts[0], cuts[-1], _MAX_CUTS))[:-1])
    jumps = np.add.reduceat(np.diff(scores) * _density(cuts), few)
    orders = np.arange(1, TERMS + 1)
    roots = np.sqrt([float(math.factorial(k)) for k in orders])
    series = jumps @ np.polynomial.hermite_e.hermevander(cuts[few], TERMS - 1) / roots
    return Scores(np.append(np.nan, scores / variance)[codes], series / math.sqrt(variance))


def latent_correlation(observed: Floats, series: Floats) -> Floats:
    """Return the correlations of the normal variables, given their scores' and each one's series.

    They are solved for pair by pair, so together they need not be positive definite: see `repair`.
    """
    first = series[:, 0]
    latent = np.clip(observed / np.outer(first, first), -_LIMIT, _LIMIT)
    whole = first == 1
    latent[np.ix_(whole, whole)] = observed[np.ix_(whole, whole)]
    cut = np.flatnonzero(~whole)
    for rows in np.array_split(cut, 1 + len(cut) ** 2 // 20_000):
        block = np.ix_(rows, cut)
        terms = series[rows].T[:, :, None] * series[cut].T[:, None, :]
        latent[block] = _root(terms, observed[block], latent[block])
    np.fill_diagonal(latent, 1.0)
    return (latent + latent.T) / 2


def repair(latent: Floats, observed: Floats) -> Floats:
    """Return the correlations, moved towards the observed ones where they are near singular."""
    if is_regular(latent - _KEPT * observed):
        return latent
    values, vectors = np.linalg.eigh(observed)
    root = vectors * np.sqrt(np.maximum(values, 1e-9))
    inverse = np.linalg.inv(root)
    kept, directions = np.linalg.eigh(inverse @ latent @ inverse.T)
    factor = root @ directions * np.sqrt(np.maximum(kept, _KEPT))
    return standardise(factor @ factor.T)[0]


def partial_correlations(correlation: Floats, series: Floats) -> tuple[Floats, Floats]:
    """Return each pair's squared correlation given all the others, and its share of information.

    A score is its normal variable plus noise. The pair's two residuals take in their own noise and
    their regressors', and the evidence is that of ``n`` uncut rows times the shares of signal.
    """
    noise = 1 / series[:, 0] ** 2 - 1
    k = np.asarray(np.linalg.inv(correlation + 1e-9 * np.eye(len(noise))), float)
    spill, own = (k * noise) @ k, k.diagonal()
    # With K the precision, the residual of i given all but j is along K[j, j] K[i] − K[i, j] K[j].
    signal = own * (np.outer(own, own) - k**2)
    excess = own**2 * spill.diagonal()[:, None] - 2 * own * k * spill + k**2 * spill.diagonal()
    with np.errstate(all="ignore"):
        kept = np.nan_to_num(signal / (signal + excess))
    apart = ~np.eye(len(noise), dtype=bool)
    return (k**2 / np.outer(own, own))[apart], (kept * kept.T)[apart]


def _root(terms: Floats, target: Floats, start: Floats) -> Floats:
    """Solve ``Σ terms[k] x^(k + 1) = target`` by Newton's method, kept inside a bracket."""
    x, low, high = start, np.full_like(start, -_LIMIT), np.full_like(start, _LIMIT)
    orders = np.arange(1.0, TERMS + 1)[:, None, None]
    for _ in range(40):
        powers = np.ones_like(terms)
        powers[1:] = x
        parts = terms * powers.cumprod(axis=0)
        error = x * parts.sum(axis=0) - target
        low, high = np.where(error < 0, x, low), np.where(error > 0, x, high)
        new = np.clip(x - error / np.maximum((parts * orders).sum(axis=0), 1e-12), -_LIMIT, _LIMIT)
        previous, x = x, np.where((low <= new) & (new <= high), new, (low + high) / 2)
        if not (np.abs(x - previous) > 1e-7).any():
            break
    return x


def _dense_ranks(column: Floats) -> np.ndarray:
    """Return 0 for a gap, 1 for the least value, 2 for the next, and so on."""
    if len(np.unique(column[:: 1 + len(column) // 1000])) < 200:  # Hashing is then the faster.
        return pd.factorize(column, sort=True)[0] + 1
    gaps = np.isnan(column)
    ranks = np.unique(np.where(gaps, -np.inf, column), return_inverse=True)[1]
    return ranks + (not gaps.any())


def _density(z: Floats) -> Floats:
    return np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
