"""Moments of complete rows, and the faults that make a correlation matrix unusable."""

from collections.abc import Sequence
from itertools import compress
from typing import Final, NoReturn

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.messages import leave_out, listed
from pyhybridadmg.errors import DataError

SINGULAR: Final = 1e-12
"""A correlation matrix with an eigenvalue below this counts as singular."""

MIN_ROWS: Final = 4
"""Fisher's z needs ``n > 3``."""


def moments(rows: Floats) -> tuple[Floats, Floats]:
    """Return the mean and covariance (divisor n), in one pass that no large offset can spoil."""
    n, p = rows.shape
    step = max(2048, 4 * p)
    total, products = np.zeros(p), np.zeros((p, p))
    with np.errstate(all="ignore"):
        shift = rows[0] + (rows[:: max(1, n // 100)] - rows[0]).mean(axis=0)
        for start in range(0, n, step):
            block = rows[start : start + step] - shift
            total += block.sum(axis=0)
            products += block.T @ block
        return shift + total / n, products / n - np.outer(total, total) / n**2


def standardise(covariance: Floats) -> tuple[Floats, Floats]:
    """Return the correlation matrix and the standard deviations."""
    scale = np.sqrt(np.diag(covariance))
    correlation = covariance / scale / scale[:, None]
    correlation = (correlation + correlation.T) / 2
    np.fill_diagonal(correlation, 1.0)
    return correlation, scale


def require_variation(names: Sequence[str], mean: Floats, variance: Floats) -> None:
    """Refuse columns that are constant, up to rounding, or whose variance no float can hold."""
    if vast := list(compress(names, ~(variance < 1e300))):
        raise DataError(
            f"The values of {listed(vast)} are too large to square. Change their units."
        )
    constant = np.sqrt(np.maximum(variance, 0)) <= np.maximum(1e-15 * np.abs(mean), 1e-150)
    if flat := list(compress(names, constant)):
        subject = f"Column {listed(flat)} is" if len(flat) == 1 else f"Columns {listed(flat)} are"
        raise DataError(
            f"{subject} constant, and what does not vary shows no causes or effects. "
            f"Leave {'it' if len(flat) == 1 else 'them'} out with {leave_out(flat)}."
        )


def require_independent(names: Sequence[str], correlation: Floats, n: int) -> None:
    """Refuse a column that is a linear function of others.

    With no more rows than columns every column is, so then only copies are refused: given its
    copy a variable is independent of everything, and PC or FCI would drop its true edges.
    """
    if n > len(names) and is_regular(correlation):
        return
    copies = np.argwhere(np.triu(1 - np.abs(correlation) < SINGULAR, 1))
    if len(copies):
        refuse_dependent([names[j] for j in copies[0]])
    if n > len(names) and (group := dependent_columns(correlation)):
        refuse_dependent([names[j] for j in group])


def is_regular(correlation: Floats, least: float = SINGULAR) -> bool:
    """Say whether every eigenvalue is above `least`."""
    try:
        np.linalg.cholesky(correlation - least * np.eye(len(correlation)))
    except np.linalg.LinAlgError:
        return False
    return True


def dependent_columns(correlation: Floats, least: float = SINGULAR) -> list[int]:
    """Return the first column that earlier ones determine, after those; or nothing."""
    if is_regular(correlation, least):
        return []
    good, bad = 1, len(correlation)
    while bad - good > 1:
        size = (good + bad) // 2
        good, bad = (size, bad) if is_regular(correlation[:size, :size], least) else (good, size)
    weights = np.abs(np.linalg.solve(correlation[:good, :good], correlation[:good, good]))
    return [*np.flatnonzero(weights > 1e-5 * weights.max()).tolist(), good]


def refuse_dependent(group: Sequence[str]) -> NoReturn:
    """Raise the error for columns of which the last is a linear function of the others."""
    how = "a copy, up to units, of" if len(group) == 2 else "a weighted sum of"
    raise DataError(
        f"Columns are linearly dependent: {group[-1]!r} is {how} {listed(group[:-1], 20)}. "
        f"Leave one of them out, as with {leave_out(group[-1:])}."
    )
