"""Choosing between a column as it stands, its logarithm and its normal scores.

The best scale is the one that the other columns predict best, which is the one with the least
determinant of the correlation matrix. So an input that is far from normal but acts linearly stays
raw. Raw is preferred, then log, unless the next does clearly better.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.checks import inverse, standardise
from pyhybridadmg.measure.latent import normal_scores
from pyhybridadmg.measure.sample import Sample
from pyhybridadmg.runtime.control import Control

RAW, LOG, RANKS = range(3)

_PRICES: Final = np.array([0.0, 10.0, 20.0])
"""What each scale must gain in ``−2 log L``, about the price of an edge for each step."""
_LEAST_GAINS: Final = np.array([0.0, 0.005, 0.04])
"""And the share of the column's residual variance that it must remove, however many the rows."""
_MODEST: Final = 0.12
"""A gain below this, and below this share of what is explained, is not worth a column's units."""
_ALIKE: Final = 0.93
"""That is, if the column correlates so well with itself on the better scale."""
_SKEWED: Final = 2.0
_LOSS: Final = 0.04
"""A column is clearly worse predicted if twice its residual's entropy rises by more."""
_LOST_SHARE: Final = 0.2
"""In simulated linear systems, a needless logarithm nearly always costs more of what it gains."""
_UNEVEN: Final = 0.3
"""The log of the ratio of two spreads at which they are no longer alike."""
_TIED: Final = 0.2
"""The partial correlation that makes two columns neighbours."""
_ROUNDS: Final = 6


class Chosen(NamedTuple):
    """The scale of each column."""

    best: Ints
    """Those on which the columns are most nearly linear."""
    kept: Ints
    """The same, but raw where that does nearly as well."""


def choose(sample: Sample, fixed: Ints, positive: Bools, worth: float) -> Chosen:
    """Choose each column's scale, unless it is `fixed` at something other than −1.

    Only `positive` columns have a logarithm. A row is `worth` that many independent ones.
    """
    free = (fixed < 0) & (sample.levels > 2) & (sample.abnormal | sample.coarse)
    raw, smooth = np.maximum(fixed, RAW), free & ~sample.coarse
    if not free.any() or len(free) < 2 or Control.current().stopped:
        return Chosen(raw, raw)
    versions = _Versions(sample, free | (raw != RAW), positive)
    prices = np.maximum(_PRICES / (sample.counts[:, None] * max(worth, 0.1)), _LEAST_GAINS)
    prices[~positive | sample.coarse, LOG] = np.inf

    def price(scales: Ints) -> float:
        return float(prices[free, scales[free]].sum())

    # Two skewed neighbours may gain only if both change, so the descent starts from each end.
    ends = [versions.descend(start, prices, free) for start in (raw, np.where(free, RANKS, raw))]
    best = min(ends, key=lambda scales: versions.log_determinant(scales) + price(scales))

    if Control.current().stopped:
        return Chosen(best, best)

    # Variance misleads where tails are heavy, in both directions, so entropy has the last word.
    skewed = smooth & (best == RAW) & (np.abs(sample.skewness) > _SKEWED)
    if skewed.any():
        tamed = np.where(skewed, np.where(positive & (sample.skewness > 0), LOG, RANKS), best)
        every = ~sample.coarse
        best = max(best, tamed, key=lambda s: versions.information(s, s, every).sum() - price(s))
    changed = smooth & (best != RAW)
    before, after = (versions.information(best, own, changed) for own in (raw, best))
    best[changed] = np.where(
        2 * (after - before) < prices[changed, best[changed]], RAW, best[changed]
    )
    best = _unless_a_neighbour_loses(versions, best, smooth, ~sample.coarse, prices)

    left = np.log(versions.residuals(best))
    explained = -left[np.arange(len(best)), best]
    gain = left[:, RAW] + explained
    modest = free & (versions.likeness(best) > _ALIKE) & (gain < _MODEST * np.minimum(explained, 1))
    return Chosen(best, np.where(modest, RAW, best))


def _unless_a_neighbour_loses(
    versions: _Versions, best: Ints, smooth: Bools, judged: Bools, prices: Floats
) -> Ints:
    """Put back on their raw scale the columns beside one that is clearly better predicted so.

    A skewed cause is not linear in its effects, so a logarithm helps to predict it even where the
    model is linear. The effects then lose, whereas on the right scales no column does. A loser
    counts only if its raw errors are additive, and a loss only if it is a fair share of the gain.
    """
    changed = smooth & (best != RAW)
    if not changed.any():
        return best
    raw = np.where(changed, RAW, best)
    before, after = (versions.information(s, s, judged) for s in (raw, best))
    losses = np.zeros(len(best))
    losses[judged] = 2 * (before - after)
    losers = losses > np.maximum(prices[:, RANKS], _LOSS)
    losers[losers] = versions.is_additive(raw, losers)
    ties = versions.ties(raw)
    matters = ties @ np.maximum(losses, 0.0) > -_LOST_SHARE * losses
    return np.where(changed & ties[losers].any(axis=0) & matters, RAW, best)


def choose_for_trends(rows: Floats, fixed: Ints, positive: Bools) -> Ints:
    """Return log for the series whose steps grow with their level, by Box and Cox's likelihood.

    The determinant is no guide here, since any two series that rise have nearly the same ranks.
    """
    scales = np.maximum(fixed, RAW)
    for j in np.flatnonzero((fixed < 0) & positive):
        column = rows[~np.isnan(rows[:, j]), j]
        logs = np.log(column)
        raw, logged = np.diff(column).var(), np.diff(logs).var() * math.exp(2 * logs.mean())
        if raw > logged * math.exp(max(_PRICES[LOG] / len(column), 0.1)):
            scales[j] = LOG
    return scales


class _Versions:
    """The columns on each scale that they may take."""

    def __init__(self, sample: Sample, wanted: Bools, positive: Bools) -> None:
        (n, p), columns = sample.rows.shape, list(sample.rows.T)
        self._place = np.repeat(np.arange(p), 3).reshape(-1, 3)
        for j in np.flatnonzero(wanted):
            self._place[j, RANKS] = len(columns)
            columns.append(normal_scores(columns[j]).values)
            if positive[j]:
                self._place[j, LOG] = len(columns)
                columns.append(np.log(columns[j]))
        self._all = Sample(np.array(columns).T)
        self._gram = self._all.gram + np.eye(len(columns)) * (1e-4 if sample.is_ample else p / n)
        self._entropies: dict[int, float] = {}
        self._last: dict[bytes, tuple[Floats, Floats]] = {}

    def log_determinant(self, scales: Ints) -> float:
        return float(np.linalg.slogdet(self._gram[np.ix_(*[self._at(scales)] * 2)])[1])

    def likeness(self, scales: Ints) -> Floats:
        """Return each column's correlation with itself on these scales."""
        own, other = self._place[:, RAW], self._at(scales)
        variances = self._all.gram.diagonal()
        return np.asarray(self._all.gram[own, other] / np.sqrt(variances[own] * variances[other]))

    def residuals(self, scales: Ints) -> Floats:
        """Return the variance that the others, on these scales, leave of each version."""
        precision, slopes = self._regressions(scales)
        left = self._gram.diagonal() - np.einsum("ij,ij->j", self._gram[self._at(scales)], slopes)
        # What all the columns leave of a version, plus what only its own column explained.
        own = np.take_along_axis(slopes, self._place, axis=1)
        return np.asarray(left[self._place] + own**2 / precision.diagonal()[:, None])

    def descend(self, scales: Ints, prices: Floats, free: Bools) -> Ints:
        """Give each free column the scale that the others, on theirs, predict best; and repeat."""
        best = scales
        for _ in range(_ROUNDS):
            if Control.current().stopped:
                break
            best = np.where(free, (np.log(self.residuals(scales)) + prices).argmin(axis=1), scales)
            if (best == scales).all():
                break
            scales = best
        return best

    def information(self, scales: Ints, own: Ints, which: Bools) -> Floats:
        """Return the entropy that the others take from some columns, which are on `own` scales."""
        targets, found = self._at(own)[which].tolist(), []
        for target, (values, errors) in zip(targets, self._errors(scales, own, which), strict=True):
            if target not in self._entropies:
                self._entropies[target] = _entropy(values)
            found.append(self._entropies[target] - _entropy(errors))
        return np.array(found)

    def is_additive(self, scales: Ints, which: Bools) -> Bools:
        """Say whether each of some columns' errors are as spread at high predictions as at low."""
        ratios = []
        for values, errors in self._errors(scales, scales, which):
            halves = np.array_split(errors[np.argsort(values - errors)], 2)
            ratios.append(abs(_entropy(halves[0]) - _entropy(halves[1])))
        return np.array(ratios) < _UNEVEN

    def ties(self, scales: Ints) -> Bools:
        """Say which columns are the same, or correlate given the rest."""
        return np.asarray(np.abs(standardise(self._regressions(scales)[0])[0]) > _TIED)

    def _errors(self, scales: Ints, own: Ints, which: Bools) -> list[tuple[Floats, Floats]]:
        """Return some columns on `own` scales, each with what the others leave of it."""
        precision, slopes = self._regressions(scales)
        columns, targets = np.flatnonzero(which), self._at(own)[which]
        slopes = (
            slopes[:, targets]
            - precision[:, columns] * slopes[columns, targets] / precision[columns, columns]
        )
        values, present = self._all.values[:, targets], self._all.present[:, targets]
        errors = values - (slopes.T @ self._all.values[:, self._at(scales)].T).T
        triples = zip(values.T, errors.T, present.T, strict=True)
        return [(value[seen], error[seen]) for value, error, seen in triples]

    def _at(self, scales: Ints) -> Ints:
        return np.asarray(self._place[np.arange(len(scales)), scales])

    def _regressions(self, scales: Ints) -> tuple[Floats, Floats]:
        if (key := scales.tobytes()) not in self._last:
            chosen = self._at(scales)
            precision = inverse(self._gram[np.ix_(chosen, chosen)])
            slopes = np.zeros((len(chosen), len(self._gram)))
            slopes[np.arange(len(chosen)), chosen] = 1.0
            others = np.delete(np.arange(len(self._gram)), chosen)
            slopes[:, others] = precision @ self._gram[np.ix_(chosen, others)]
            self._last = {key: (precision, slopes)}
        return self._last[key]


def _entropy(values: Floats) -> float:
    """Return Vasicek's (1976) estimate from the spacings, up to a constant."""
    step = max(math.isqrt(len(values)), 1)
    ordered = np.sort(values)
    padded = np.concatenate([ordered[:1].repeat(step), ordered, ordered[-1:].repeat(step)])
    spacings = padded[2 * step :] - padded[: -2 * step]
    return float(np.log(np.maximum(spacings, 1e-3)).mean())
