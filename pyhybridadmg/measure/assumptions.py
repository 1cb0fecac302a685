"""Checks of linearity, the errors' shape and near-determinism, which need no graph.

Each works on the residuals of every column given all the others. It returns its verdict and a
number that says how badly the assumption fails, which is 0 or 1 where it holds.
"""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.data.checks import inverse
from pyhybridadmg.data.findings import Check
from pyhybridadmg.measure.sample import Sample

LINEARITY: Final = "linearity"
SHAPE: Final = "errors' shape"
DETERMINISM: Final = "no near-determinism"
TOO_FEW: Final = "There are too few rows or columns to tell."

_LEVEL: Final = 1e-4
_EACH: Final = 1e-3
_CURVED: Final = 0.005
"""The share of a residual's variance that a square must explain to matter."""
_SHARED_TAILS: Final = 1.15
_CLIP: Final = 4.0


def linearity(
    sample: Sample, names: Sequence[str], exempt: Bools, worth: float
) -> tuple[Check, float]:
    """Test whether the square of one column explains some of another's residual, and how much.

    An `exempt` column, such as a 0/1 one, cannot be linear in anything and is not asked to be.
    """
    from scipy.special import chdtri, pdtrc

    values, (n, p) = sample.singles, sample.rows.shape
    tested = ~exempt[:, None] & ~exempt & ~np.eye(p, dtype=bool)
    if not tested.any():
        return Check(LINEARITY, "not checked", "It takes two continuous columns."), 0.0
    errors = sample.residuals
    squares = np.minimum(sample.squares, _CLIP**2)
    squares -= (squares.sum(axis=0) / sample.counts).astype(np.float32)
    if not sample.is_complete:
        squares *= sample.present
    moments, errors = errors.T @ squares, errors * errors
    # In a linear model a skewed error gives the same moment, along with these two others.
    excused = n * np.abs(sample.skewness) + np.abs(errors.T @ values)
    excused = np.maximum(excused - 3 * math.sqrt(n), 0)  # What chance gives of them.
    products = np.square(np.maximum(np.abs(moments) - excused, 0))
    slopes = moments.T * (np.sqrt(sample.precision.diagonal()) / n).astype(np.float32)
    squares -= (slopes @ values.T).T
    squares *= squares
    shares = products / np.maximum(n * squares.sum(axis=0) + products, 1e-300)
    # Residuals are smaller than errors, by the rows that the regression uses up.
    tests = products * worth * (1 - p / n) / np.maximum(errors.T @ squares, 1e-30)
    curved, count = tested & (tests > chdtri(1, _EACH)) & (shares > _CURVED), int(tested.sum())
    # It takes one curve beyond doubt, or more of the clear ones than chance would give.
    curved &= (tests[curved] > chdtri(1, _LEVEL / count)).any() or (
        pdtrc(np.triu(curved | curved.T).sum() - 1, _EACH * count) < _LEVEL
    )
    worst = np.where(curved if curved.any() else tested, shares, -1.0)
    a, b = divmod(int(worst.argmax()), p)
    found = f"square of {names[b]!r} explains {worst[a, b]:.1%} of the residual of {names[a]!r}."
    if not curved.any():
        return Check(LINEARITY, "holds", f"At most, the {found}"), 0.0
    pairs = np.count_nonzero(np.triu(curved | curved.T))
    how_many = "One relation looks" if pairs == 1 else f"{pairs:,} relations look"
    return Check(LINEARITY, "fails", f"{how_many} curved: the {found}"), float(worst[a, b])


def shape(sample: Sample, worth: float) -> tuple[Check, float]:
    """Test whether large errors come together, and by how much a correlation's variance grows.

    Errors that are not normal do no harm while they are independent (Browne 1984).
    """
    squares, precision = np.square(sample.residuals), sample.precision
    p = squares.shape[1]
    if not sample.is_complete:
        squares *= sample.present
    means = np.maximum(squares.sum(axis=0) / sample.counts, 1e-12)
    normal = 1 + 2 * precision**2 / np.outer(precision.diagonal(), precision.diagonal())
    ratios = squares.T @ squares / sample.overlap / np.outer(means, means) / normal
    # Two residuals that are correlated share an error, and so its tails, in any linear model.
    pairs = ~np.tri(p, dtype=bool)
    overlaps, third = normal[pairs], (p * (p - 1) // 2 - 1) // 3
    apart = overlaps <= np.partition(overlaps, third)[third]
    inflation = float(np.median(ratios[pairs][apart]))
    noise = 2 / math.sqrt(sample.counts.min() * worth * min(apart.sum(), p / 2))
    evidence = (
        f"The residuals' median kurtosis is {np.median(ratios.diagonal()) * 3:.1f} (normal is 3), "
        f"and their tails multiply the variance of a correlation by {inflation:.2f}."
    )
    if inflation < max(_SHARED_TAILS, 1 + 5 * noise):
        return Check(SHAPE, "holds", evidence), 1.0
    return Check(
        SHAPE, "fails", f"Large errors come together in the same rows. {evidence}"
    ), inflation


def determinism(correlation: Floats | None, names: Sequence[str], near_sums: list[str]) -> Check:
    """Report the `near_sums`, or else how little of a column's variance the others leave."""
    if near_sums:
        return Check(DETERMINISM, "fails", " ".join(near_sums))
    if correlation is None:
        return Check(DETERMINISM, "not checked", TOO_FEW)
    left = 1 / np.abs(inverse(correlation + 1e-12 * np.eye(len(names))).diagonal())
    evidence = f"The others leave {left.min():.2g} of the variance of {names[int(left.argmin())]!r}"
    return Check(DETERMINISM, "holds", f"{evidence}, and more of any other column's.")
