"""Columns read as cuts of normal variables: their scores, and polychoric correlations.

A column's score ``s`` is the mean of the normal variable ``z`` between the cuts of each value. In
Hermite polynomials ``s / sd(s) = Σ a[k] He_k(z) / √k!``, so by Mehler's formula two columns' scores
have the correlation ``Σ a[k] b[k] ρ^k``, where ``ρ`` is that of the normal variables. Solving for
``ρ`` gives tetrachoric, polychoric and polyserial correlations alike, from any estimate of the
scores' correlations: with gaps, with weights or within clusters.
"""

import math
from functools import lru_cache
from typing import Final, NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data.checks import inverse, is_regular, standardise

TERMS: Final = 40
CONTINUOUS: Final[Floats] = np.eye(TERMS)[0]
"""The series of a column that is not cut."""

_ROOTS: Final = np.sqrt([float(math.factorial(k + 1)) for k in range(TERMS)])
_MAX_CUTS: Final = 400
_SHORT: Final = 20_000
_LIMIT: Final = 0.995
_KEPT: Final = 0.1
"""No combination of columns may keep less of its variance, once the cuts' noise is taken out."""


class Scores(NamedTuple):
    """A column's normal scores."""

    values: Floats
    """With NaN for a gap. Their slope on the normal variable is 1."""
    deviation: float
    """Of the scores before they were given that slope. It is the first term of `series`."""
    cuts: Floats
    jumps: Floats
    """At each cut: the rise of those scores, times the normal density."""

    @property
    def series(self) -> Floats:
        """Their Hermite series."""
        from scipy.special import eval_hermitenorm

        cuts, jumps = self.cuts, self.jumps
        if not len(cuts):
            return CONTINUOUS
        if len(cuts) > _MAX_CUTS:  # Neighbouring cuts act as one.
            few = np.unique(np.searchsorted(cuts, np.linspace(cuts[0], cuts[-1], _MAX_CUTS))[:-1])
            cuts, jumps = cuts[few], np.add.reduceat(jumps, few)
        if len(cuts) < TERMS:
            polynomials = eval_hermitenorm(np.arange(TERMS), cuts[:, None])
        else:
            polynomials = np.polynomial.hermite_e.hermevander(cuts, TERMS - 1)
        return np.asarray(jumps @ polynomials / _ROOTS / self.deviation)


def normal_scores(column: Floats, weights: Floats | None = None) -> Scores:
    """Return the scores of a column, which may have ties."""
    codes = _dense_ranks(column)
    shares = np.bincount(codes, weights)[1:]
    if len(shares) < 2:
        return Scores(column * 0, 1.0, np.empty(0), np.empty(0))
    is_untied = len(shares) == len(column) <= _SHORT and weights is None
    scores = _untied(len(shares)) if is_untied else _of_levels(shares)
    return scores._replace(values=scores.values.take(codes))


def _of_levels(shares: Floats | Ints) -> Scores:
    """Return the scores of a gap, and then of levels that have these shares."""
    from scipy.special import ndtri

    shares = shares / shares.sum()
    cuts = ndtri(np.minimum(np.maximum(shares[:-1].cumsum(), 1e-15), 1 - 1e-15))
    density = np.concatenate([[0.0], _density(cuts), [0.0]])
    scores = (density[:-1] - density[1:]) / shares
    variance, jumps = float(shares @ scores**2), (scores[1:] - scores[:-1]) * density[1:-1]
    return Scores(np.concatenate([[np.nan], scores / variance]), math.sqrt(variance), cuts, jumps)


@lru_cache(maxsize=1)
def _untied(n: int) -> Scores:
    return _of_levels(np.ones(n))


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
    k = inverse(correlation + 1e-9 * np.eye(len(noise)))
    spill, own = (k * noise) @ k, k.diagonal()
    # With K the precision, the residual of i given all but j is along K[j, j] K[i] − K[i, j] K[j].
    squares, products = k * k, own[:, None] * own
    signal = own * (products - squares)
    excess = own**2 * spill.diagonal()[:, None] - 2 * own * k * spill + squares * spill.diagonal()
    with np.errstate(all="ignore"):
        kept = signal / (signal + excess)
    kept[~np.isfinite(kept)] = 0.0
    apart = ~np.eye(len(noise), dtype=bool)
    return (squares / products)[apart], (kept * kept.T)[apart]


def _root(terms: Floats, target: Floats, start: Floats) -> Floats:
    """Solve ``Σ terms[k] x^(k + 1) = target`` by Newton's method, kept inside a bracket."""
    x, low, high = start, np.full_like(start, -_LIMIT), np.full_like(start, _LIMIT)
    orders, parts = np.arange(1.0, TERMS + 1), np.ones(terms.shape)
    for _ in range(40):
        parts[0], done = 1.0, 1
        while done < TERMS:  # The powers of x, doubling their number each time.
            more = min(done, TERMS - done)
            np.multiply(parts[:more], parts[done - 1] * x, out=parts[done : done + more])
            done += more
        parts *= terms
        error = x * parts.sum(axis=0) - target
        low, high = np.where(error < 0, x, low), np.where(error > 0, x, high)
        new = np.clip(
            x - error / np.maximum(np.einsum("k,kij->ij", orders, parts), 1e-12), -_LIMIT, _LIMIT
        )
        previous, x = x, np.where((low <= new) & (new <= high), new, (low + high) / 2)
        if not (np.abs(x - previous) > 1e-7).any():
            break
    return x


def _dense_ranks(column: Floats) -> np.ndarray:
    """Return 0 for a gap, 1 for the least value, 2 for the next, and so on."""
    if len(column) > _SHORT and len(np.unique(column[:: len(column) // 1000])) < 200:
        return pd.factorize(column, sort=True)[0] + 1  # Hashing is then the faster.
    filled = np.fmax(column, -np.inf)
    order, ranks = filled.argsort(), np.empty(len(column), np.int64)
    ordered = np.concatenate([[-np.inf], filled.take(order)])
    ranks[order] = (ordered[1:] > ordered[:-1]).cumsum()
    return ranks


def _density(z: Floats) -> Floats:
    return np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
