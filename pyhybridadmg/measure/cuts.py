"""Deciding whether a coarse column acts as it stands, or is a cut of something continuous.

A treatment acts as the 0 or 1 that it is; a diagnosis or a rating stands for a continuum, which is
what acts. Under the wrong reading a column fails to separate its causes from its effects, so the
right one is that under which more partial correlations vanish. Columns of one kind, 0/1 or rating,
are probably alike, and share their evidence.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.measure import latent
from pyhybridadmg.measure.sample import Sample

_ODDS: Final = 20.0
"""The odds that a pair is independent given the rest, when its partial correlation is exactly 0."""
_LITTLE: Final = 0.15
"""Below this share of information, a partial correlation near 0 says less for a reading."""
_PREFERENCE: Final = 2.0
"""The log odds for leaving all the columns of a kind as they stand, which keeps their units."""
_EXCEPTION: Final = 3.0
"""The log odds against each column that differs from the rest of its kind."""
_DOUBT: Final = 2.0
"""A reading is kept as an alternative unless the log odds against it are greater."""
_WORK: Final = 3e9
"""Columns are judged one by one only if that takes fewer operations."""


class Cuts(NamedTuple):
    """Which columns are cuts, and which are in the next best reading, if that is nearly as good."""

    best: Bools
    other: Bools


def choose(sample: Sample, known: Bools, free: Bools, worth: float) -> Cuts:
    """Decide on the `free` columns, given those `known` to be cuts.

    A row is `worth` that many independent ones.
    """
    binary, p = free & (sample.levels == 2), len(free)
    kinds = [kind for kind in (binary, free & ~binary) if kind.any()]
    if not kinds or p < 3 or not sample.is_ample:
        return Cuts(known, known)
    evidence = _Evidence(sample, known | free, worth)

    against = np.zeros(p)
    if (~sample.coarse).any():
        against[binary] = [
            worth * _odds_of_a_switch(sample, j) for j in np.flatnonzero(binary).tolist()
        ]

    def merit(cut: Bools) -> float:
        total = evidence(cut) - float(against[cut].sum())
        for kind in kinds:
            cuts, size = int(cut[kind].sum()), int(kind.sum())
            total -= _PREFERENCE * cuts / size + _EXCEPTION * min(cuts, size - cuts)
        return total

    moves = list(kinds)
    if free.sum() * p**3 < _WORK:
        moves += [np.arange(p) == j for j in np.flatnonzero(free)]
    best = max((known | kind for kind in (free & False, free, *kinds)), key=merit)
    score = merit(best)
    while True:
        scores = np.array([merit(best ^ move) for move in moves])
        if not scores.max() > score + 1e-6:
            break
        best, score = best ^ moves[int(scores.argmax())], scores.max()
    close = [
        move
        for move, other in zip(moves, scores, strict=True)
        if other > score - _DOUBT - _PREFERENCE * (move.sum() > 1)
    ]
    return Cuts(best, best ^ np.any(close, axis=0) if close else best)


def _odds_of_a_switch(sample: Sample, j: int) -> float:
    """Return the log odds, from the shape of its best predictor, that a 0/1 column is no cut.

    If it is a cut, that predictor is normal. A switch makes it a mixture of two normals, but only
    through its effects, so half of the prior is on a switch that looks like a cut.
    """
    from scipy.special import log_ndtr, ndtri

    seen = slice(None) if sample.is_complete else sample.present[:, j]
    column, others = sample.values[seen, j], sample.values[:, ~sample.coarse][seen]
    index = others @ np.linalg.lstsq(others.T @ others, others.T @ column)[0]
    r, ones = min(float(index.std()), 0.999), float((column > 0).mean())
    index = (index - index.mean()) / max(r, 1e-9)
    cut = -ndtri(ones)
    rho = min(r * math.sqrt(2 * math.pi * ones * (1 - ones)) * math.exp(cut**2 / 2), 0.99)
    probit = log_ndtr(np.sign(column) * (rho * index - cut) / math.sqrt(1 - rho**2)) - index**2 / 2
    mixture = np.log(np.where(column > 0, ones, 1 - ones) / math.sqrt(1 - r * r))
    mixture -= (index - r * column) ** 2 / (2 * (1 - r * r))
    return float(np.logaddexp((mixture - probit).sum(), 0) - math.log(2))


class _Evidence:
    """The log of the odds for a reading: each pair is probably independent given the rest."""

    def __init__(self, sample: Sample, coarse: Bools, worth: float) -> None:
        p, at = len(coarse), np.flatnonzero(coarse)
        scores = [latent.normal_scores(sample.rows[:, j]) for j in at]
        both = Sample(np.vstack([sample.rows.T, *(score.values for score in scores)]).T)
        overlap = both.overlap
        observed = both.values.T @ both.values / overlap
        np.fill_diagonal(observed, 1.0)
        self._series = np.array([latent.CONTINUOUS] * p + [score.series for score in scores])
        self._latent = latent.latent_correlation(observed, self._series)
        self._as_cut = np.arange(p)
        self._as_cut[at] = p + np.arange(len(at))
        self._known: dict[bytes, float] = {}
        self._rows = worth * overlap[:p, :p][~np.eye(p, dtype=bool)]

    def __call__(self, cut: Bools) -> float:
        if (key := cut.tobytes()) not in self._known:
            self._known[key] = self._odds(cut)
        return self._known[key]

    def _odds(self, cut: Bools) -> float:
        chosen = np.where(cut, self._as_cut, np.arange(len(cut)))
        square = np.ix_(chosen, chosen)
        squares, shares = latent.partial_correlations(self._latent[square], self._series[chosen])
        tests = np.abs(squares * shares) * self._rows
        return odds_of_sparsity(tests, shares)


def odds_of_sparsity(tests: Floats, shares: Floats, power: float = 0.0) -> float:
    """Return the log odds from each ordered pair's χ² test, of which a null one counts for most.

    It counts for less where the pair's share of information is little, and by that share's `power`.
    """
    shares = np.clip(shares, 1e-9, 1)
    discounts = shares**power * np.sqrt(np.minimum(shares / _LITTLE, 1))
    return float(np.log1p(_ODDS * discounts * np.exp(-tests / 2)).sum() / 2)
