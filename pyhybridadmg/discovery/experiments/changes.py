"""How a condition's covariance differs from the reference's, found without a graph.

Let ``a`` hold the total effects of a target ``t``, with ``a[t] = 1``.

- A change in its error's variance adds a multiple of ``a a'`` to the covariance. So one generalized
  eigenvalue of the two matrices is not 1, and its vector lies along ``a``.
- If it is cut off from its causes, ``X − a X[t]`` keeps the covariance that it has in the
  reference, and is independent of ``X[t]``. This moves two eigenvalues, whose vectors both miss
  ``a``, so it is looked for first. Several targets have a column each in a matrix ``A``.

A gain is twice a log-likelihood ratio. Each change has as many parameters as there are variables.
"""

import math
from typing import Final, Literal, NamedTuple

import numpy as np
lazy from scipy.linalg import eigh
lazy from scipy.optimize import minimize
lazy from scipy.special import chdtri

from pyhybridadmg.arrays import Bools, Floats

type Kind = Literal["mean", "variance", "cut off"]

LEVEL: Final = 1e-3
_EDGE: Final = 1.4
"""By chance an eigenvalue gains more than ``2 (√p + this)²`` about as rarely as `LEVEL`."""
_TIE: Final = 4.0
"""What a cut must gain beyond a change of variance, which for a node without causes is the same."""
_CLEAR: Final = 2 * math.log(100)
"""A model that gains so much more than another is clearly the better."""
_SCREENED: Final = 10
_TRIED: Final = 3
"""Of the candidates for a cut, `_SCREENED` are weighed with other changes, and these are fitted."""


class Moments(NamedTuple):
    """A covariance matrix, and the independent rows that it is worth."""

    covariance: Floats
    n: float


class Direction(NamedTuple):
    """An estimate of a target's total effects, as precise as the mean of `n` rows."""

    kind: Kind
    effects: Floats
    n: float
    target: int | None = None
    """The target, if it is plain without a graph."""


class Change(NamedTuple):
    """What explains the difference between a condition's covariance and the reference's."""

    directions: list[Direction]
    restored: Moments
    """The condition's covariance as it would be with nothing cut off."""
    credit: float = 1.0
    """If nothing explains it, the share of the rows at which the difference would be chance."""


class _Model(NamedTuple):
    cut: list[int]
    effects: Floats
    """``A``."""
    variances: list[tuple[float, Direction]]
    """With the eigenvalue of each."""
    merit: float
    """The gain, less the price of each change."""
    gain: float


def few(p: int) -> int:
    """Return the most unnamed targets that a condition can have and still be taken at its word."""
    return max(2, p // 4)


def compare(condition: Moments, reference: Moments, known: Bools, allowed: Bools) -> Change:
    """Explain a condition's covariance by a few of the `allowed` targets, or say that none do."""
    pair, p = _Pair(condition, reference), len(known)
    model = pair.model([], np.zeros((p, 0)), 0.0)
    most = min(max(few(p), int(known.sum())), int(allowed.sum()))
    targets: list[int | None] = []
    while len(model.cut) < min(most, p - 1):
        free = [t for t in np.flatnonzero(allowed).tolist() if t not in model.cut]
        found = pair.further_cuts(model.cut, free, known)[0]
        bar = pair.price + _TIE if model.variances else chdtri(p, LEVEL / len(free))
        if found.merit + pair.price - bar <= model.merit:
            break
        targets.append(found.cut[-1] if found.merit > model.merit + _CLEAR else None)
        model = found

    changes, df = len(model.cut) + len(model.variances), p * (p + 1) // 2
    left = max(df - changes * p + math.comb(len(model.variances), 2) + math.comb(changes, 2), 1)
    # One rise with one fall is also what a change in a target's weights looks like.
    mixed = len({value > 1 for value, _ in model.variances}) > 1 and changes > known.sum()
    if changes > most or mixed or pair.deviance - model.gain > chdtri(left, LEVEL):
        return Change([], condition._replace(n=0.0), min(df / pair.deviance, 0.99))
    directions = [direction for _, direction in model.variances]
    if not model.cut:
        return Change(directions, condition)
    spreads = 1 / np.diag(np.linalg.inv(condition.covariance[np.ix_(model.cut, model.cut)]))
    for t, effects, spread, target in zip(
        model.cut, model.effects.T, spreads, targets, strict=True
    ):
        # Two variables that fall apart look much the same whichever of them was cut off.
        others = [u for u in model.cut if u != t]
        free = [u for u in np.flatnonzero(allowed).tolist() if u not in model.cut]
        rivals = [] if known[t] else pair.further_cuts(others, free, known)
        if all(rival.merit + _CLEAR < model.merit for rival in rivals):
            directions.append(Direction("cut off", effects, condition.n * spread, target))
    return Change(directions, _restored(condition, reference, model.cut, model.effects, spreads))


class _Pair:
    def __init__(self, condition: Moments, reference: Moments) -> None:
        (self.own, self.m), (self.base, self.n) = condition, reference
        self.p = p = len(self.own)
        pooled = (self.m * self.own + self.n * self.base) / (self.m + self.n)
        self.precisions = np.linalg.inv(pooled), np.linalg.inv(self.base)
        self.price = 2 * (math.sqrt(p) + _EDGE) ** 2
        # Bartlett's correction, as in Box's test.
        scarcity = 1 / self.m + 1 / self.n - 1 / (self.m + self.n)
        self.correction = 1 - (2 * p * p + 3 * p - 1) / (6 * (p + 1)) * scarcity
        self.deviance = float(self._gains(eigh(self.own, self.base, eigvals_only=True)).sum())

    def further_cuts(self, cut: list[int], free: list[int], known: Bools) -> list[_Model]:
        """Return the best few models that also cut one of the `free` variables, best first."""

        def cost(model: _Model) -> float:
            return float(-model.merit - _CLEAR * known[model.cut[-1]])

        starts = [([*cut, t], self._regression([*cut, t])) for t in free]
        gains = np.array([-self._loss(*start)[0] * self.correction for start in starts])
        best = np.argsort(-gains)[:_SCREENED]
        rough = [self.model(starts[k][0], starts[k][1], gains[k]) for k in best]
        tried = sorted(rough, key=cost)[:_TRIED]
        # A target that hardly varies has a poor start, and is plain from its variance.
        shares = (np.diag(self.own) / np.diag(self.base))[free]
        for k in np.argsort(shares)[:1].tolist():
            cuts, effects = starts[k]
            if all(m.cut != cuts for m in tried):
                tried.append(self.model(cuts, effects, gains[k]))
        # The fit assumes that nothing else changed, so it may do worse than its start.
        fitted = (min(m, self.with_cut(m.cut), key=cost) for m in tried)
        return sorted(fitted, key=cost)

    def with_cut(self, cut: list[int]) -> _Model:
        """Fit the effects of these targets to both matrices."""
        start, root = self._regression(cut), np.linalg.cholesky(self._given(cut) / self.m)
        rest = np.setdiff1d(np.arange(self.p), cut)

        def effects(steps: Floats) -> Floats:
            moved = start.copy()
            moved[rest] += root @ steps.reshape(len(rest), -1)
            return moved

        def loss(steps: Floats) -> tuple[float, Floats]:
            value, slope = self._loss(cut, effects(steps))
            return value, (root.T @ slope[rest]).ravel()

        found = minimize(loss, np.zeros(len(rest) * len(cut)), jac=True, method="L-BFGS-B")
        return self.model(cut, effects(found.x), -found.fun * self.correction)

    def model(self, cut: list[int], effects: Floats, gain: float) -> _Model:
        """Add the changes of variance that are left beside a cut."""
        rest = np.setdiff1d(np.arange(self.p), cut)
        keep = _without(cut, effects)[rest]
        base = keep @ self.base @ keep.T
        values, vectors = eigh(keep @ self.own @ keep.T, base)
        variances, gains = [], self._gains(values)
        for k in np.flatnonzero(gains > self.price):
            direction = np.zeros(self.p)
            direction[rest] = base @ vectors[:, k]
            # The largest of many eigenvalues is too large, by about p in this measure.
            n = (values[k] - 1) ** 2 / (values[k] / self.m + 1 / self.n) - self.p
            variances.append((float(values[k]), Direction("variance", direction, max(n, 1.0))))
            gain += gains[k]
        return _Model(
            cut, effects, variances, gain - self.price * (len(cut) + len(variances)), gain
        )

    def _gains(self, values: Floats) -> Floats:
        m, n = self.m, self.n
        gains = (m + n) * np.log((m * values + n) / (m + n)) - m * np.log(values)
        return np.asarray(self.correction * gains)

    def _regression(self, cut: list[int]) -> Floats:
        return np.asarray(np.linalg.solve(self.own[np.ix_(cut, cut)], self.own[cut]).T, float)

    def _given(self, cut: list[int]) -> Floats:
        partial = self.own - self._regression(cut) @ self.own[cut]
        return np.delete(np.delete(partial, cut, 0), cut, 1)

    def _loss(self, cut: list[int], effects: Floats) -> tuple[float, Floats]:
        """Return minus the gain of a cut, at its best for these effects, and the slope in them."""
        value = self.m * np.linalg.slogdet(self.own[np.ix_(cut, cut)])[1]
        slope = np.zeros_like(effects)
        for rows, precision in zip((self.m + self.n, -self.n), self.precisions, strict=True):
            form = effects.T @ (pulled := precision @ effects)
            value += rows * np.linalg.slogdet(form)[1]
            slope += 2 * rows * np.linalg.solve(form, pulled.T).T
        return float(value), slope


def _without(cut: list[int], effects: Floats) -> Floats:
    """Return the matrix that takes ``X`` to ``X − A X[cut]``."""
    matrix = np.eye(len(effects))
    matrix[:, cut] -= effects
    return matrix


def _restored(
    condition: Moments, reference: Moments, cut: list[int], effects: Floats, spreads: Floats
) -> Moments:
    """Let the targets depend on the rest as they do in the reference.

    Where they vary less than there, their effects are known less well, and the rows count for less.
    """
    precision, keep = np.linalg.inv(reference.covariance), _without(cut, effects)
    noise = effects @ np.linalg.solve(effects.T @ precision @ effects, effects.T)
    natural = keep - noise @ precision @ keep
    share = min(1.0, float((spreads / reference.covariance[cut, cut]).min()))
    return Moments(natural @ condition.covariance @ natural.T + noise, condition.n * share)
