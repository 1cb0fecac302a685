"""The EM algorithm (Dempster, Laird and Rubin 1977) for the moments of normal rows with gaps.

With precision matrix ``K``, a row's missing cells ``m`` have, given the observed ones ``o``, the
covariance ``C = K[m, m]⁻¹`` and the mean ``μ[m] − C K[m, o] (x[o] − μ[o])``. Where much is missing
EM crawls, so every second step is followed by a squared extrapolation (Varadhan and Roland 2008).
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data.checks import inverse, is_regular
from pyhybridadmg.jit.decorators import kernel, step
from pyhybridadmg.jit.lanes import LANES, load, padded, repeat, store
from pyhybridadmg.jit.tight import tight

_WORK_PER_CALL: Final = 1e9
"""In multiplications. It keeps each call of a kernel short enough for Ctrl-C."""
_ROWS_PER_CALL: Final = 4096
_SHRINKAGE: Final = 0.25
"""An extrapolation must leave each combination of the columns this share of its variance."""


class Gaps(NamedTuple):
    """The rows, standardised, with 0 in each gap."""

    values: Floats
    starts: Ints
    """Row ``r`` lacks the columns ``columns[starts[r]:starts[r + 1]]``."""
    columns: Ints
    weights: Floats

    def rows(self, first: int, last: int) -> Gaps:
        """Return a range of the rows."""
        values, starts, columns, weights = self
        return Gaps(values[first:last], starts[first : last + 1], columns, weights[first:last])

    def blocks(self) -> list[Gaps]:
        """Return the rows in ranges that a kernel gets through in a moment."""
        n, p = self.values.shape
        work = np.cumsum(np.diff(self.starts) ** 2.0) * p // _WORK_PER_CALL
        cuts = {*range(0, n, _ROWS_PER_CALL), *(np.flatnonzero(np.diff(work)) + 1).tolist(), n}
        return [self.rows(first, last) for first, last in pairwise(sorted(cuts))]


class Moments(NamedTuple):
    """An iterate of EM."""

    mean: Floats
    covariance: Floats


def iterates(
    gaps: Gaps, start: Moments, ridge: float, stop: Callable[[], bool]
) -> Iterator[tuple[Moments, float, float]]:
    """Yield each step's moments, its size in the units of a correlation, and its largest ``K``.

    The gaps are predicted with `ridge` added to each variance. It ends only when told to `stop`.
    """
    p, size, blocks = len(start.mean), gaps.weights.sum(), gaps.blocks()
    weighted = gaps.values * gaps.weights[:, None] if np.ptp(gaps.weights) else gaps.values
    sums, observed = gaps.weights @ gaps.values, gaps.values.T @ weighted
    work, past, reach, last = np.zeros((p + 3, padded(p))), [start], 2.0, math.inf
    while True:
        mean, covariance = past[-1]
        precision = inverse(covariance + ridge * np.eye(p))
        total, products = sums.copy(), np.zeros((p, p))
        for block in blocks:
            if stop():
                return
            _expect(block, mean, precision, work, total, products)
        mean = total / size
        past.append(Moments(mean, (observed + products + products.T) / size - np.outer(mean, mean)))
        change = precision @ (past[-1].covariance - covariance)
        moved = math.sqrt(abs(np.sum(change * change.T))) / p
        yield past[-1], moved, float(np.abs(precision).max())
        if len(past) == 3:
            reach = 2 * reach if moved < last else max(reach / 4, 1.0)
            leap, length = _extrapolate(past, precision, reach)
            past, reach, last = [leap], min(reach, 2 * length), moved


def _extrapolate(past: list[Moments], precision: Floats, reach: float) -> tuple[Moments, float]:
    """Leap from three iterates, by a step of at most `reach`. Return that step too."""
    first, second, third = (np.vstack(moments) for moments in past)
    speed, bend = second - first, third - 2 * second + first
    sizes = [abs(np.sum((turn := precision @ each[1:]) * turn.T)) for each in (speed, bend)]
    length = min(math.sqrt(sizes[0] / max(sizes[1], 1e-300)), reach)
    while length > 1.01:
        leap = first + 2 * length * speed + length**2 * bend
        if is_regular(leap[1:] - _SHRINKAGE * third[1:], 0):
            return Moments(leap[0], leap[1:]), length
        length = (length + 1) / 2
    return past[-1], 1.0


def shares(gaps: Gaps, covariance: Floats) -> Iterator[Floats]:
    """Yield ``1 − K[i, m] C K[m, i] / K[i, i]`` for each variable, a block of rows at a time."""
    p = len(covariance)
    precision, work = np.zeros((p, padded(p))), np.zeros((p + 3, padded(p)))
    precision[:, :p] = inverse(covariance)
    for block in gaps.blocks():
        lost = np.zeros((len(block.values), padded(p)))
        _lose(block, precision, work, lost)
        yield 1 - lost[:, :p] / precision.diagonal()


@kernel
def _expect(
    gaps: Gaps, mean: Floats, precision: Floats, work: Floats, total: Floats, products: Floats
) -> None:
    """Add what the gaps are expected to add to the sums, and half of what they add to XᵀX."""
    for r in range(len(gaps.values)):
        lacks = gaps.columns[gaps.starts[r] : gaps.starts[r + 1]]
        if len(lacks):
            _invert(precision, lacks, work)
            _add_row(gaps.values[r], gaps.weights[r], lacks, mean, precision, work, total, products)


@step
def _add_row(
    values: Floats,
    weight: float,
    lacks: Ints,
    mean: Floats,
    precision: Floats,
    work: Floats,
    total: Floats,
    products: Floats,
) -> None:
    p, k = len(mean), len(lacks)
    row, pull, shift = work[p], work[p + 1], work[p + 2]
    for j in range(p):
        row[j] = values[j] - mean[j]
    for a in range(k):
        row[lacks[a]] = 0.0
    for a in range(k):
        dot, slopes = 0.0, precision[lacks[a]]
        for j in range(p):
            dot += slopes[j] * row[j]
        pull[a] = dot
    _spread(weight, lacks, work, products)
    for j in range(p):
        row[j] = values[j]
    for a in range(k):
        row[lacks[a]] = (mean[lacks[a]] + shift[a]) / 2  # Halved, as the caller adds the transpose.
    for a in range(k):
        expected, into = 2 * weight * row[lacks[a]], products[lacks[a]]
        total[lacks[a]] += expected
        for j in range(p):
            into[j] += expected * row[j]


@tight
def _spread(weight: float, lacks: Ints, work: Floats, products: Floats) -> None:
    """Add half of ``C`` to `products`. Set `work`'s last row to ``−C`` times the row before."""
    shift = len(work) - 1
    pull = shift - 1
    for a in range(len(lacks)):
        own = work[a, a] * work[pull, a]
        products[lacks[a], lacks[a]] -= weight * work[a, a] / 2
        for b in range(a):
            products[lacks[a], lacks[b]] -= weight * work[a, b]
            own += work[a, b] * work[pull, b]
            work[shift, b] += work[a, b] * work[pull, a]
        work[shift, a] = own


@kernel
def _lose(gaps: Gaps, precision: Floats, work: Floats, lost: Floats) -> None:
    for r in range(len(lost)):
        lacks = gaps.columns[gaps.starts[r] : gaps.starts[r + 1]]
        _invert(precision, lacks, work)
        _quadratic_forms(precision, lacks, work, lost, r)


@tight
def _quadratic_forms(precision: Floats, lacks: Ints, work: Floats, lost: Floats, r: int) -> None:
    for j in range(0, lost.shape[1], LANES):
        total = repeat(0.0)
        for a in range(len(lacks)):
            own = load(precision, lacks[a], j)
            inner = 0.5 * work[a, a] * own
            for b in range(a):
                inner = inner + work[a, b] * load(precision, lacks[b], j)
            total = total - 2.0 * inner * own
        store(lost, r, j, total)


@tight
def _invert(precision: Floats, lacks: Ints, work: Floats) -> None:
    """Put ``−C`` in the lower triangle of `work`, by sweeping ``K[m, m]`` on each of its pivots."""
    k, column = len(lacks), len(work) - 1
    for a in range(k):
        for b in range(a + 1):
            work[a, b] = precision[lacks[a], lacks[b]]
    for c in range(k):
        for a in range(c):
            work[column, a] = work[c, a]
        for a in range(c, k):
            work[column, a] = work[a, c]
        scale = 1.0 / work[c, c]
        for j in range(0, k, LANES):
            lanes = scale * load(work, column, j)
            for a in range(j, k):
                store(work, a, j, load(work, a, j) - work[column, a] * lanes)
        for a in range(c):
            work[c, a] = scale * work[column, a]
        for a in range(c, k):
            work[a, c] = scale * work[column, a]
        work[c, c] = -scale
