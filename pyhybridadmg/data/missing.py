"""The covariance of rows with gaps, and its effective n. The symbols are those of `em`.

Whether ``i`` and ``j`` are adjacent rests on the product of their residuals given other
variables. Given all the others, a row keeps the share ``w[i] = 1 − K[i, m] C K[m, i] / K[i, i]``
of the information in ``i``'s residual: none if ``i`` is missing, and less than all if a variable
that explains ``i`` is. So the pair has about ``Σ w[i] w[j]`` rows' worth of evidence.

The effective n is the least of these, ``m``, times ``log m / log N`` for ``N`` rows: BIC's bar for
an edge is ``log n``, and that factor keeps it near where the complete rows would have put it.

Where much is missing that is far too few. A search conditions on a few variables, not on all, and
the least of many pairs is also an extreme of the estimate's noise. So n is at least the fewest rows
that a pair has together, times the share of such rows that the median pair keeps, up to a half.
Nor is it less than the number of complete rows.
"""

import math
from collections.abc import Sequence
from itertools import compress, islice
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.data import checks, em
from pyhybridadmg.data.em import Gaps, Moments
from pyhybridadmg.data.messages import leave_out, listed
from pyhybridadmg.errors import DataError
from pyhybridadmg.runtime.control import Control

_MAX_ITERATIONS: Final = 2000
_AMPLE: Final = 2
"""The rows for each variable below which the maximum is too unstable to use."""
_RIDGE: Final = 0.02
"""The weight of the ridge, in rows for each variable."""
_MOST_KEPT: Final = 0.5
_SUSPECT: Final = 1e-10
"""An eigenvalue at which EM is heading for a singular matrix."""
_FIRST_CHECK: Final = 8
_BLOCK: Final = 4096


class Estimate(NamedTuple):
    """The moments of the variables, and the number of complete rows that they are worth."""

    mean: Floats
    covariance: Floats
    n: int
    remark: str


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
    ridge, worth, start = 0.0, np.zeros((p, p)), Moments(np.zeros(p), np.eye(p))
    control, complete = Control.current(), int(np.sum(~absent.any(axis=1)))
    if together.min() > _AMPLE * p:
        found, converged = _iterate(gaps, start, ridge, 1e-6)
        if group := checks.dependent_columns(checks.standardise(found.covariance)[0], _SUSPECT):
            _refuse_if_dependent(names, rows, group)
        else:
            start = found
            worth = _worth(gaps, found.covariance) if converged else worth
    if not worth.min() > _AMPLE * p:
        ridge, tolerance = _RIDGE * p / len(rows), 0.005 / math.sqrt(np.median(together))
        found, converged = _iterate(gaps, start, ridge, tolerance)
        likeness = np.abs(checks.standardise(found.covariance)[0]) - 2 * np.eye(p)
        pairs = sorted({tuple(sorted(pair)) for pair in enumerate(likeness.argmax(axis=1))})
        for suspects in [*pairs, range(p)]:
            _refuse_if_dependent(names, rows, list(suspects))
        worth = _worth(gaps, found.covariance + ridge * np.eye(p))

    mean, covariance = centre + spread * found.mean, found.covariance * np.outer(spread, spread)
    if control.cut_short:  # So rough an estimate gets the fewest rows that make a likelihood.
        n = min(max(p + 1, checks.MIN_ROWS), int(together.min()))
        return Estimate(mean, covariance, n, ", cut short before it converged")
    n = max(_effective(worth, together, len(rows)), complete)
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
    return Estimate(mean, covariance, n, remark)


def _effective(worth: Floats, together: Floats, rows: int) -> int:
    """Return the n that the pairs' evidence supports, given the rows that each has `together`."""
    least, pairs = max(float(worth.min()), 1.0), np.isfinite(worth)
    kept = min(float(np.median(worth[pairs] / together[pairs])), _MOST_KEPT)
    return int(max(least * math.log(least, rows), kept * together.min()) + 1e-6)


def _worth(gaps: Gaps, covariance: Floats) -> Floats:
    """Return ``Σ w[i] w[j]`` for each pair, with infinity on the diagonal."""
    worth, control = np.zeros_like(covariance), Control.current()
    for shares in em.shares(gaps, covariance):
        worth += shares.T @ shares
        if control.stopped:
            break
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
) -> tuple[Gaps, Floats, Floats]:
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
    return Gaps(values, starts, columns, np.ones(len(rows))), first + offset, np.sqrt(variance)


def _iterate(gaps: Gaps, found: Moments, ridge: float, tolerance: float) -> tuple[Moments, bool]:
    """Run EM until its step is far below the sampling error, or the covariance is singular."""
    n, p = gaps.values.shape
    if n > 4 * (few := max(10_000, 50 * p)):
        rough, converged = _iterate(gaps.rows(0, few), found, ridge, tolerance)
        found, tolerance = rough if converged else found, 0.01 / math.sqrt(n)
    control, check = Control.current(), _FIRST_CHECK
    steps = em.iterates(gaps, found, ridge, lambda: control.stopped)
    with control.bar("Allowing for missing values", None) as advance:
        for done, (found, step, largest) in enumerate(islice(steps, _MAX_ITERATIONS), 1):
            if step < max(tolerance, 1e-15 * largest):
                return found, True
            if not checks.is_regular(found.covariance + ridge * np.eye(p), _SUSPECT / 10):
                break
            # Where the rows are too few, EM would crawl towards a maximum that is then not used.
            if not ridge and done == check:
                if _worth(gaps, found.covariance).min() <= _AMPLE * p:
                    break
                check *= 2
            advance(1)
    return found, False


def _refuse_if_dependent(names: Sequence[str], rows: Floats, group: list[int]) -> None:
    """Refuse columns that are linearly dependent in the rows that have them all."""
    part = rows[:, group]
    part = part[~np.isnan(part).any(axis=1)]
    if len(part) > len(group) + 2 and np.ptp(part, axis=0).all():
        correlation, _ = checks.standardise(checks.moments(part)[1])
        checks.require_independent([names[j] for j in group], correlation, len(part))
