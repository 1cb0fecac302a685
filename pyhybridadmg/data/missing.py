"""The covariance of rows with gaps, by EM (Dempster, Laird and Rubin 1977), and its effective n.

With precision matrix ``K``, a row's missing cells ``m`` have, given the observed ones ``o``, the
covariance ``C = K[m, m]⁻¹`` and the mean ``μ[m] − C K[m, o] (x[o] − μ[o])``.

Whether ``i`` and ``j`` are adjacent rests on the product of their residuals given other
variables. Given all the others, a row keeps the share ``w[i] = 1 − K[i, m] C K[m, i] / K[i, i]``
of the information in ``i``'s residual: none if ``i`` is missing, and less than all if a variable
that explains ``i`` is. So the pair has about ``Σ w[i] w[j]`` rows' worth of evidence.

The effective n is the least of these, ``m``, times ``log m / log N`` for ``N`` rows: BIC's bar for
an edge is ``log n``, and that factor keeps it near where the complete rows would have put it. It
is never less than the number of complete rows.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data import checks
from pyhybridadmg.data.messages import leave_out, listed
from pyhybridadmg.errors import DataError
from pyhybridadmg.jit.decorators import kernel, step

_MAX_ITERATIONS: Final = 2000
_AMPLE: Final = 2
"""The rows for each variable below which the maximum is too unstable to use."""
_RIDGE: Final = 0.02
"""The weight of the ridge, in rows for each variable."""
_SUSPECT: Final = 1e-10
"""An eigenvalue at which EM is heading for a singular matrix."""
_CHECK_EVERY: Final = 10
_BLOCK: Final = 4096


class Estimate(NamedTuple):
    """The moments of the variables, and the number of complete rows that they are worth."""

    mean: Floats
    covariance: Floats
    n: int
    remark: str


class _Gaps(NamedTuple):
    """The rows, standardised, with 0 in each gap."""

    values: Floats
    starts: Ints
    """Row ``r`` lacks the columns ``columns[starts[r]:starts[r + 1]]``."""
    columns: Ints
    weights: Floats


def estimate(names: Sequence[str], rows: Floats, weights: Floats | None = None) -> Estimate:
    """Return the maximum-likelihood moments of rows that have NaN in some cells.

    Where rows are too few for that maximum to exist, the gaps are predicted by ridge regression.
    """
    p = len(names)
    absent = np.isnan(rows)
    together = _require_overlap(names, ~absent)
    gaps, centre, spread = _standardised(names, rows, absent, np.diag(together))
    if weights is not None:
        gaps = gaps._replace(weights=weights / weights.mean())
    ridge, worth = 0.0, np.zeros((p, p))
    if together.min() > _AMPLE * p:
        mean, covariance, converged = _iterate(gaps, ridge)
        if group := checks.dependent_columns(checks.standardise(covariance)[0], _SUSPECT):
            _refuse_if_dependent(names, rows, group)
        elif converged:
            worth = _worth(gaps, covariance)
    if not worth.min() > _AMPLE * p:
        ridge = _RIDGE * p / len(rows)
        mean, covariance, converged = _iterate(gaps, ridge)
        likeness = np.abs(checks.standardise(covariance)[0] - np.eye(p))
        pairs = sorted({tuple(sorted(pair)) for pair in enumerate(likeness.argmax(axis=1))})
        for suspects in [*pairs, range(p)]:
            _refuse_if_dependent(names, rows, list(suspects))
        worth = _worth(gaps, covariance + ridge * np.eye(p))

    least = max(float(worth.min()), 1.0)
    n = max(int(least * math.log(least, len(rows)) + 1e-6), int(np.sum(~absent.any(axis=1))))
    if n < checks.MIN_ROWS:
        weakest = [names[j] for j in divmod(int(worth.argmin()), p)]
        raise DataError(
            f"So many cells are missing that {listed(weakest)} have less than "
            f"{checks.MIN_ROWS} rows' worth of evidence. Leave out the emptiest columns."
        )
    remark = ", with a ridge because the rows are few" if ridge else ""
    remark += "" if converged else f", which had not converged after {_MAX_ITERATIONS:,} steps"
    if n < len(rows) / 2:
        j = int(np.diag(together).argmin())
        remark += f" (the emptiest column, {names[j]!r}, lacks {absent[:, j].mean():.0%})"
    return Estimate(centre + spread * mean, covariance * np.outer(spread, spread), n, remark)


def _worth(gaps: _Gaps, covariance: Floats) -> Floats:
    """Return ``Σ w[i] w[j]`` for each pair, with infinity on the diagonal."""
    precision, worth = np.asarray(np.linalg.inv(covariance), float), np.zeros_like(covariance)
    for start in range(0, len(gaps.values), _BLOCK):
        shares = _shares(gaps.starts[start : start + _BLOCK + 1], gaps.columns, precision)
        worth += shares.T @ shares
    np.fill_diagonal(worth, np.inf)
    return worth


def _require_overlap(names: Sequence[str], present: Bools) -> Floats:
    """Return the number of rows in which each pair is observed, and refuse too few."""
    together = np.zeros((len(names),) * 2)
    for start in range(0, len(present), _BLOCK):
        block = present[start : start + _BLOCK].astype(np.float32)
        together += block.T @ block
    if empty := list(compress(names, np.diag(together) < checks.MIN_ROWS)):
        raise DataError(
            f"There are no values, or fewer than {checks.MIN_ROWS}, in {listed(empty)}. "
            f"Use {leave_out(empty)}."
        )
    for a, b in np.argwhere(together < checks.MIN_ROWS)[:1]:
        raise DataError(
            f"Only {together[a, b]:.0f} rows have both {listed([names[a], names[b]])}, too few "
            f"to tell how they are related. Leave one out, as with {leave_out([names[b]])}."
        )
    return together


def _standardised(
    names: Sequence[str], rows: Floats, absent: Bools, counts: Floats
) -> tuple[_Gaps, Floats, Floats]:
    """Return the rows on a scale that suits the iteration, and that scale's origin and unit."""
    first = rows[absent.argmin(axis=0), np.arange(len(names))]
    values = np.subtract(rows, first, order="C")
    np.putmask(values, absent, 0)
    with np.errstate(all="ignore"):
        offset = values.sum(axis=0) / counts
        variance = np.einsum("ij,ij->j", values, values) / counts - offset**2
    checks.require_variation(names, first + offset, variance)
    values -= offset
    values /= np.sqrt(variance)
    np.putmask(values, absent, 0)
    starts = np.concatenate([[0], np.cumsum(absent.sum(axis=1))])
    columns = np.flatnonzero(absent) % len(names)
    return _Gaps(values, starts, columns, np.ones(len(rows))), first + offset, np.sqrt(variance)


def _iterate(gaps: _Gaps, ridge: float) -> tuple[Floats, Floats, bool]:
    """Run EM until its step is far below the sampling error, or the covariance is singular."""
    n, p = gaps.values.shape
    size, equal = gaps.weights.sum(), not np.ptp(gaps.weights)
    observed = gaps.values.T @ (gaps.values if equal else gaps.values * gaps.weights[:, None])
    sums = gaps.weights @ gaps.values
    mean, covariance, tolerance = np.zeros(p), np.eye(p), 1e-3 / n**0.5 if ridge else 1e-6
    if n > 4 * (few := max(10_000, 50 * p)):
        tolerance = 0.01 / math.sqrt(n)
        head = _Gaps(gaps.values[:few], gaps.starts[: few + 1], gaps.columns, gaps.weights[:few])
        rough = _iterate(head, ridge)
        mean, covariance = rough[:2] if rough[2] else (mean, covariance)
    for done in range(1, _MAX_ITERATIONS + 1):
        precision = np.asarray(np.linalg.inv(covariance + ridge * np.eye(p)), float)
        if np.abs(precision).max() > 10 / _SUSPECT:
            break
        total, products = _expect(gaps, mean, precision)
        mean, previous = (sums + total) / size, covariance
        covariance = (observed + products + products.T) / size - np.outer(mean, mean)
        change = precision @ (covariance - previous)
        if np.sqrt(abs(np.sum(change * change.T))) / p < max(tolerance, 1e-15 * precision.max()):
            return mean, covariance, True
        # Where the rows are too few, EM would crawl towards a maximum that is then not used.
        if not ridge and done % _CHECK_EVERY == 0 and _worth(gaps, covariance).min() <= _AMPLE * p:
            break
    return mean, covariance, False


def _refuse_if_dependent(names: Sequence[str], rows: Floats, group: list[int]) -> None:
    """Refuse columns that are linearly dependent in the rows that have them all."""
    part = rows[:, group]
    part = part[~np.isnan(part).any(axis=1)]
    if len(part) > len(group) + 2 and np.ptp(part, axis=0).all():
        correlation, _ = checks.standardise(checks.moments(part)[1])
        checks.require_independent([names[j] for j in group], correlation, len(part))


@kernel
def _expect(gaps: _Gaps, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Return what the gaps are expected to add to the sums, and half of what they add to XᵀX."""
    p = len(mean)
    total, products, root = np.zeros(p), np.zeros((p, p)), np.empty((p, p))
    row, pull = np.empty(p), np.empty(p)
    for r in range(len(gaps.values)):
        lacks = gaps.columns[gaps.starts[r] : gaps.starts[r + 1]]
        if len(lacks):
            _inverse_root(precision, lacks, root)
            values, weight = gaps.values[r], gaps.weights[r]
            _add_row(values, weight, lacks, mean, precision, root, row, pull, total, products)
    return total, products


@step
def _add_row(
    values: Floats,
    weight: float,
    lacks: Ints,
    mean: Floats,
    precision: Floats,
    root: Floats,
    row: Floats,
    pull: Floats,
    total: Floats,
    products: Floats,
) -> None:
    p, k = len(mean), len(lacks)
    for j in range(p):
        row[j] = values[j] - mean[j]
    for a in range(k):
        row[lacks[a]] = 0.0
    for a in range(k):
        dot = 0.0
        for j in range(p):
            dot += precision[lacks[a], j] * row[j]
        pull[a] = dot
    for j in range(p):
        row[j] = values[j]
    for a in range(k):
        row[lacks[a]] = mean[lacks[a]] / 2  # Halved, as the caller adds the transpose.
    for a in range(k):
        for b in range(k):
            conditional = 0.0
            for c in range(max(a, b), k):
                conditional += root[c, a] * root[c, b]
            products[lacks[a], lacks[b]] += weight * conditional / 2
            row[lacks[a]] -= conditional * pull[b] / 2
    for a in range(k):
        expected = 2 * weight * row[lacks[a]]
        total[lacks[a]] += expected
        for j in range(p):
            products[lacks[a], j] += expected * row[j]


@kernel
def _shares(starts: Ints, columns: Ints, precision: Floats) -> Floats:
    """Return ``w``, the share of each variable's information that each row keeps."""
    p = len(precision)
    shares, root, explained = np.empty((len(starts) - 1, p)), np.empty((p, p)), np.empty(p)
    for r in range(len(shares)):
        lacks = columns[starts[r] : starts[r + 1]]
        _inverse_root(precision, lacks, root)
        for i in range(p):
            shares[r, i] = 0.0
        for a in range(len(lacks)):
            for i in range(p):
                explained[i] = 0.0
            for b in range(a + 1):
                weight, column = root[a, b], lacks[b]
                for i in range(p):
                    explained[i] += weight * precision[column, i]
            for i in range(p):
                shares[r, i] += explained[i] * explained[i]
        for i in range(p):
            shares[r, i] = 1 - shares[r, i] / precision[i, i]
    return shares


@step
def _inverse_root(precision: Floats, lacks: Ints, root: Floats) -> None:
    """Put ``L⁻¹`` in the lower triangle of `root`, where ``L Lᵀ = K[m, m]``."""
    for a in range(len(lacks)):
        rest = precision[lacks[a], lacks[a]]
        for b in range(a):  # Row a of L, kept for now above the diagonal.
            entry = 0.0
            for c in range(b + 1):
                entry += root[b, c] * precision[lacks[a], lacks[c]]
            root[b, a] = entry
            rest -= entry * entry
        root[a, a] = 1 / np.sqrt(rest)
        for c in range(a):
            entry = 0.0
            for b in range(c, a):
                entry += root[b, a] * root[b, c]
            root[a, c] = -entry * root[a, a]
