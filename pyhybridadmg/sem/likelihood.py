"""The Gaussian log-likelihood of a given covariance, on a matrix or on new rows."""

import math
from collections.abc import Sequence

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.data.checks import moments
from pyhybridadmg.data.dataset import Covariance, Dataset
from pyhybridadmg.data.intake import Data, load, read_rows


def loglik(data: Data, names: Sequence[str], mean: Floats | None, covariance: Floats) -> float:
    """Return the log-likelihood of the named columns. With no `mean`, theirs is used."""
    if isinstance(data, Covariance | Dataset):
        dataset = load(data, columns=names)
        if dataset.rows is None:
            scatter = dataset.covariance
            if mean is not None and dataset.mean is not None:
                scatter = scatter + np.outer(dataset.mean - mean, dataset.mean - mean)
            return dataset.n * _per_row(scatter, covariance)
        rows = dataset.rows
    else:
        rows = read_rows(data, columns=names)
    seen = ~np.isnan(rows)
    if mean is None:
        mean = np.nansum(rows, axis=0) / np.maximum(seen.sum(axis=0), 1)
    groups: list[slice | np.ndarray] = [slice(None)] if len(rows) else []
    if not seen.all():
        order = np.lexsort(np.packbits(seen, axis=1).T)
        groups = [*np.split(order, np.flatnonzero(np.diff(seen[order], axis=0).any(axis=1)) + 1)]
    total = 0.0
    for group in groups:
        kept = np.flatnonzero(seen[group][0])
        part = rows[group] if len(kept) == len(mean) else rows[group][:, kept]
        centre, scatter = moments(part)
        scatter += np.outer(centre - mean[kept], centre - mean[kept])
        total += len(part) * _per_row(scatter, covariance[np.ix_(kept, kept)])
    return total


def gaussian_misfit(covariance: Floats, sample: Floats) -> float:
    """Return ``log det Σ + tr(Σ⁻¹ S)``, which is infinite unless ``Σ`` is positive definite."""
    try:
        root = np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        return math.inf
    whitening = np.linalg.inv(root)
    return float(2 * np.log(np.diag(root)).sum() + np.vdot(whitening @ sample, whitening))


def is_positive_definite(matrix: Floats) -> bool:
    """Say whether a symmetric matrix has a Cholesky factor."""
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def district_misfit(correlation: Floats, weights: Floats, errors: Floats, inside: Bools) -> float:
    """Return the share of the misfit of ``B`` and ``Ω`` that falls to some whole districts."""
    return gaussian_misfit(
        errors[inside][:, inside], error_covariance(correlation, weights, inside)
    )


def error_covariance(correlation: Floats, weights: Floats, inside: Bools) -> Floats:
    """Return the sample covariance of the errors that ``B`` leaves at some nodes."""
    unmixing = -weights[:, inside]
    unmixing[inside] += np.eye(unmixing.shape[1])
    return unmixing.T @ correlation @ unmixing


def _per_row(scatter: Floats, covariance: Floats) -> float:
    scale = np.sqrt(np.diag(covariance))
    units = np.outer(scale, scale)
    misfit = gaussian_misfit(covariance / units, scatter / units)
    return float(-(misfit + len(scale) * math.log(2 * math.pi)) / 2 - np.log(scale).sum())
