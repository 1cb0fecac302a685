"""Guess, without refitting, what adding an edge and dropping others would do to the score.

Near a fit the score is quadratic. Give a new edge the value ``t``, and let the other parameters
adjust: the deviance changes by ``h t² − 2 g t``, and each old edge's z statistic becomes
``z + e t``. Here ``g`` is the slope of the likelihood along the new edge, and ``h`` and ``e`` come
from the information matrix. An old edge can go if its new ``z²`` is under the penalty.

That is how a bow shows itself. A bow-free graph imitates one with an edge from each instrument.
Adding the bow gains nothing, for ``g = h = 0``, but one ``t`` cancels all those edges at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.sem.information import COVARIANCE, WEIGHT, Information, Parameters

_NEAREST = 12
"""How many old edges are considered for each new one: those that it moves most."""
_FIRM = 1e6
"""Stands for the z statistic of a parameter that may not be dropped."""


class Move(NamedTuple):
    """At most one edge to add, some to drop, and a start for ``B``."""

    added: Parameters
    dropped: Parameters
    weights: Floats


class Prices:
    """The best move for each of some additions to a fitted graph, by a hopeful guess.

    `droppable` holds positions among the parameters of the fit.
    """

    def __init__(
        self,
        information: Information,
        correlation: Floats,
        additions: Parameters,
        droppable: Ints,
        penalty: float,
    ) -> None:
        self._information, self._additions, self._penalty = information, additions, penalty
        n = information.n
        self._moved, self._shifts, explained = _adjustments(information, additions)
        kind, a, b = additions
        k, variances = information.precision, np.diag(information.implied)
        own = np.where(kind == WEIGHT, k[b, b] * variances[a], k[a, a] * k[b, b] + k[a, b] ** 2)
        h = n * np.maximum(own + explained, 1e-8 * own)[:, None]
        g = n * information.slopes(correlation, additions)[:, None]

        self._edges = edges = droppable[information.standard_errors[droppable] > 0]
        self._z = information.values[edges] / information.standard_errors[edges]
        z_of, per_error = np.full(len(information.values), _FIRM), np.zeros(len(information.values))
        z_of[edges], per_error[edges] = self._z, 1 / information.standard_errors[edges]
        z, e = z_of[self._moved], self._shifts * per_error[self._moved]
        ranks = np.where(z == _FIRM, 1, -np.abs(e) / (np.abs(z) + 1))
        nearest = np.arange(len(e))[:, None], np.argsort(ranks, axis=1)[:, :_NEAREST]
        z, e, self._nearest = z[nearest], e[nearest], self._moved[nearest]

        # The values worth trying: the best with nothing dropped, and the best with each one.
        t = np.hstack([g / h, (g - z * e) / (h + e * e)])
        moved = z[:, None] + t[..., None] * e[:, None]
        # t is as uncertain as the edge that fixed it, which passes on to those that move as fast.
        pace = np.hstack([h, h + e * e])[..., None]
        doubt = 1 + np.minimum(e[:, None] ** 2 / pace, 1)
        savings = penalty - moved**2 / (doubt * self._widening(t))
        changes = penalty + h * t * t - 2 * g * t - np.maximum(savings, 0).sum(axis=2)
        best = np.arange(len(t)), changes.argmin(axis=1)
        self._changes, self._values, self._drops = changes[best], t[best], savings[best] > 0

    def moves(self, promise: float, count: int) -> Iterator[Move]:
        """Yield the drop of a needless edge, then up to `count` moves that may gain `promise`."""
        information, old = self._information, self._information.parameters
        if (self._z**2 < self._penalty).any():
            weakest = self._edges[[np.abs(self._z).argmin()]]
            yield Move(old.at(weakest[:0]), old.at(weakest), information.weights)
        for j in np.argsort(self._changes)[:count]:
            if not self._changes[j] < -promise:
                return
            added, weights = self._additions.at(j[None]), information.weights.copy()
            is_weight = old.kind[self._moved[j]] == WEIGHT
            _, causes, effects = old.at(self._moved[j, is_weight])
            weights[causes, effects] += self._values[j] * self._shifts[j, is_weight]
            weights[added.left, added.right] += self._values[j] * (added.kind == WEIGHT)
            yield Move(added, old.at(self._nearest[j, self._drops[j]]), weights)

    def _widening(self, t: Floats) -> Floats:
        """Return the growth in each old edge's sampling variance, which the quadratic omits.

        A new edge into a node mixes the other end's error into that node's own, and so blurs the
        estimates of the edges into it.
        """
        kind, tail, head = self._additions
        variances, old = np.diag(self._information.errors), self._information.parameters
        unit = np.where(kind == WEIGHT, variances[tail], 1 / variances[tail]) / variances[head]
        kinds, lefts, rights = old.at(self._nearest)
        into = (rights == head[:, None]) | ((lefts == head[:, None]) & (kinds == COVARIANCE))
        return np.asarray(1 + (t * t * unit[:, None])[..., None] * into[:, None])


def _adjustments(information: Information, additions: Parameters) -> tuple[Ints, Floats, Floats]:
    """Return the parameters that each new edge moves, their pace, and the information they take.

    An edge moves only the districts at its arrowheads, so its row holds a block of parameters for
    each. The rest of the row names the last parameter, a variance, with a pace of zero.
    """
    old, blocks = information.parameters, information.blocks
    home = np.empty(len(information.district), np.int64)
    for number, (positions, _) in enumerate(blocks):
        home[old.right[positions]] = number
    first = home[additions.right]
    second = np.where(additions.kind == WEIGHT, first, home[additions.left])
    sizes = np.array([len(positions) for positions, _ in blocks])
    width = (sizes[first] + sizes[second] * (first != second)).max(initial=0)
    moved, shifts = np.full((len(first), width), len(old.kind) - 1), np.zeros((len(first), width))
    explained = np.zeros(len(first))
    for number, (positions, covariance) in enumerate(blocks):
        (rows,) = ((first == number) | (second == number)).nonzero()
        crossed = information.between(additions.at(rows), old.at(positions))
        paces = -information.n * crossed @ np.where(np.isnan(covariance), 0, covariance)
        offsets = sizes[first[rows]] * (first[rows] != number)
        cells = rows[:, None], offsets[:, None] + np.arange(len(positions))
        moved[cells], shifts[cells] = positions, paces
        explained[rows] += (paces * crossed).sum(axis=1)
    return moved, shifts, explained
