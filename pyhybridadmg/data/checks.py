"""Moments of complete rows, and the faults that make a correlation matrix unusable."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Final, NoReturn

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.data.messages import leave_out, listed
from pyhybridadmg.errors import DataError

if TYPE_CHECKING:
    from pyhybridadmg.data.dataset import Dataset

SINGULAR: Final = 1e-12
"""A correlation matrix with an eigenvalue below this counts as singular."""

MIN_ROWS: Final = 4
"""Fisher's z needs ``n > 3``."""

_DECIMALS: Final = 9
_LARGE: Final = 50
"""Above so many columns, LAPACK's symmetric routines repay their import."""
_NEAR: Final = 1e-2
"""A column is examined as a possible total if others leave less than this of its variance."""


def moments(rows: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the mean and covariance (divisor n), in one pass that no large offset can spoil."""
    n, p = rows.shape
    step = max(2048, 4 * p)
    total, products = np.zeros(p), np.zeros((p, p))
    with np.errstate(all="ignore"):
        shift = rows[0] + (rows[:: max(1, n // 100)] - rows[0]).mean(axis=0)
        for start in range(0, n, step):
            block = rows[start : start + step] - shift
            weighted = block if weights is None else block * weights[start : start + step, None]
            total += weighted.sum(axis=0)
            products += weighted.T @ block
        size = n if weights is None else weights.sum()
        return shift + total / size, products / size - np.outer(total, total) / size**2


def standardise(covariance: Floats) -> tuple[Floats, Floats]:
    """Return the correlation matrix and the standard deviations."""
    scale = np.sqrt(np.diag(covariance))
    correlation = covariance / scale / scale[:, None]
    correlation = (correlation + correlation.T) / 2
    np.fill_diagonal(correlation, 1.0)
    return correlation, scale


def inverse(matrix: Floats) -> Floats:
    """Return the inverse of a symmetric matrix, which is quicker if it is positive definite."""
    if len(matrix) > _LARGE:
        from scipy.linalg.lapack import dpotrf, dpotri

        root, failed = dpotrf(matrix.T)
        if not failed:
            upper = dpotri(root, overwrite_c=True)[0]
            whole = np.add(upper, upper.T, order="C")
            np.fill_diagonal(whole, upper.diagonal())
            return np.asarray(whole)
    return np.asarray(np.linalg.inv(matrix), float)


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


def check_near_sums(dataset: Dataset) -> list[str]:
    """Refuse a total or a copy that only rounding keeps from being exact; note other near sums.

    A strong cause can leave as little unexplained as rounding does, so that share alone refuses
    nothing. The rest must also be no more than the digits shown allow, and the weights must be
    those of a sum, a difference, a mean or a change of units.
    """
    correlation, n, p = dataset.correlation, dataset.n, dataset.p
    if n < p + 10 or is_regular(correlation, _NEAR) or not is_regular(correlation):
        return []
    precision = inverse(correlation)
    partial, notes = np.abs(standardise(precision)[0]), []
    for j in np.argsort(-precision.diagonal())[:20]:
        parts = [i for i in np.flatnonzero(partial[j] > 0.5) if i != j]
        slopes = np.linalg.solve(correlation[np.ix_(parts, parts)], correlation[parts, j])
        share = (1 - slopes @ correlation[parts, j]) * n / (n - len(parts) - 1)
        if share > _NEAR:
            continue
        group = [*parts, j]
        names = [dataset.names[i] for i in group]
        weights = np.abs(slopes) * dataset.scale[j] / dataset.scale[parts]
        rounded = False
        if dataset.rows is not None:
            steps = [rounding_step(dataset.rows[:: 1 + n // 1000, i], -3) for i in group]
            rounding = ((np.append(weights, 1) * steps) ** 2).sum() / 12
            rounded = share * dataset.scale[j] ** 2 < 2 * rounding
        equal = np.ptp(weights) < 0.05 * weights.max()
        if rounded and equal and (len(parts) > 1 or share < _NEAR / 10):
            refuse_dependent(
                names if len(parts) > 1 else sorted(names, key=dataset.names.index), True
            )
        if rounded or share < (1e-4 if equal else 1e-7):
            notes.append(
                f"Column {names[-1]!r} is almost a weighted sum of {listed(names[:-1], 20)}: they "
                f"leave {share:.1g} of its variance. If it was computed from them, its edges and "
                f"theirs will be wrong: leave it out with {leave_out(names[-1:])}."
            )
    return notes[:1]


def rounding_step(values: Floats, fewest: int) -> float:
    """Return the unit of the last decimal that the values use, or 0 if they are not rounded."""
    known = values[np.isfinite(values)]
    return next((10.0**-k for k in range(fewest, _DECIMALS) if _is_rounded(known, k).all()), 0.0)


def rounding_steps(values: Floats) -> Floats:
    """Return the `rounding_step` of each value by itself, but at most 1."""
    steps = np.zeros(values.shape)
    for decimals in reversed(range(_DECIMALS)):
        steps[_is_rounded(values, decimals)] = 10.0**-decimals
    return steps


def _is_rounded(values: Floats, decimals: int) -> Bools:
    return np.asarray(np.abs(values.round(decimals) - values) <= 1e-13 * np.abs(values))


def refuse_dependent(group: Sequence[str], rounded: bool = False) -> NoReturn:
    """Raise the error for columns of which the last is a linear function of the others."""
    how = "a copy, up to units, of" if len(group) == 2 else "a weighted sum of"
    raise DataError(
        f"Columns are linearly dependent{', but for rounding' * rounded}: {group[-1]!r} is {how} "
        f"{listed(group[:-1], 20)}. "
        f"Leave one of them out, as with {leave_out(group[-1:])}."
    )
