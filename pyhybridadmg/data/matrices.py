"""Covariance and correlation matrices, whole or as a triangle."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.data.checks import (
    MIN_ROWS,
    is_regular,
    require_independent,
    require_variation,
    standardise,
)
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.errors import DataError


def looks_like_matrix(values: Floats) -> bool:
    """Say whether a square table is a covariance matrix, perhaps mistyped, and not observations."""
    if len(values) < 2:
        return False
    lower, upper = (
        values[np.tril_indices_from(values, -1)],
        values.T[np.tril_indices_from(values, -1)],
    )
    mirrored = np.isclose(lower, upper, rtol=1e-3, atol=0) | (np.isnan(lower) != np.isnan(upper))
    return bool(mirrored.mean() > 0.66 and not (np.diag(values) <= 0).any())


def filled(values: Floats) -> Floats:
    """Mirror a triangle, and give a correlation matrix printed without its diagonal the ones."""
    matrix = np.where(np.isnan(values), values.T, values)
    if np.isnan(np.diag(matrix)).all() and not (np.abs(matrix) > 1).any():
        np.fill_diagonal(matrix, 1.0)
    return matrix


def from_matrix(names: Sequence[str], matrix: Floats, n: int, ddof: int) -> Dataset:
    """Check a matrix that was computed from `n` rows with the divisor ``n - ddof``."""
    if not (isinstance(n, Real) and float(n).is_integer() and n >= MIN_ROWS):
        raise DataError(f"n must be a whole number of at least {MIN_ROWS}, not {n!r}.")
    if not (isinstance(ddof, Real) and 0 <= float(ddof) < n):
        raise DataError(f"ddof must be from 0 to n - 1, not {ddof!r}.")
    for a, b in _first(~np.isfinite(matrix)):
        raise DataError(f"The matrix has no finite entry for {names[a]!r} and {names[b]!r}.")
    for (a,) in _first(matrix.diagonal() < 0):
        raise DataError(f"The matrix gives {names[a]!r} a negative variance.")
    require_variation(names, np.zeros(len(names)), matrix.diagonal())
    correlation, scale = standardise(matrix)
    for a, b in _first(np.abs(matrix - matrix.T) > 1e-5 * scale * scale[:, None]):
        raise DataError(
            f"The matrix is not symmetric: it has {matrix[a, b]:g} and {matrix[b, a]:g} "
            f"for {names[a]!r} and {names[b]!r}."
        )
    if not is_regular(correlation):
        for a, b in _first(np.abs(correlation) > 1 + 1e-6):
            raise DataError(
                f"The matrix gives {names[a]!r} and {names[b]!r} a correlation of "
                f"{correlation[a, b]:.4g}. It needs variances, or ones, on its diagonal."
            )
        if not is_regular(correlation, -1e-5 * np.sqrt(len(names))):
            raise DataError(
                "The matrix is not positive semi-definite, so no data has these correlations. A "
                "mistyped entry, coarse rounding or pairwise deletion can cause this."
            )
        require_independent(names, correlation, int(n))
    return Dataset(tuple(names), int(n), correlation, scale * np.sqrt((n - ddof) / n))


def _first(faults: Bools) -> list[list[int]]:
    """Return a list of the first fault's position, or an empty one."""
    return np.argwhere(faults)[:1].tolist() if faults.any() else []
