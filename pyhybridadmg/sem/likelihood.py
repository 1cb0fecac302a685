"""The Gaussian log-likelihood of a given covariance, on a matrix or on new rows."""

import math

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.data.checks import moments
from pyhybridadmg.data.dataset import Covariance, Dataset
from pyhybridadmg.data.intake import NEEDS_ROWS, Data
from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import DataError
from pyhybridadmg.measure.loading import load_as_given, read_rows


def loglik(data: Data, fitted: Dataset, covariance: Floats) -> float:
    """Return the log-likelihood of new data, under a covariance and the mean of `fitted`."""
    names, mean = fitted.names, fitted.mean
    variables = {name: fitted.variable(name) for name in names}
    if odd := [n for n, v in variables.items() if v.lag or v.scale not in ("raw", "0/1", "log")]:
        raise DataError(
            f"New data has no likelihood under this fit, since {listed(odd)} are not columns on a "
            "raw or log scale. Fit with plain=True."
        )
    if isinstance(data, Covariance | Dataset):
        dataset = load_as_given(data, columns=names)
        if any(dataset.variable(name).scale not in ("raw", "0/1") for name in names):
            raise DataError("The new data was loaded on other scales. Load it with plain=True.")
        rows = dataset.rows
    else:
        rows = read_rows(data, variables)
    logged = np.array([variable.scale == "log" for variable in variables.values()])
    if rows is None:
        if logged.any():
            raise DataError(NEEDS_ROWS)
        scatter = dataset.covariance
        if mean is not None and dataset.mean is not None:
            scatter = scatter + np.outer(dataset.mean - mean, dataset.mean - mean)
        return dataset.n * _per_row(scatter, covariance)
    if (rows[:, logged] <= 0).any():
        return -math.inf
    if logged.any():
        rows = np.log(rows, out=rows.copy(), where=logged)
    return _of_rows(rows, mean, covariance) - float(np.nansum(rows[:, logged]))


def _of_rows(rows: Floats, mean: Floats | None, covariance: Floats) -> float:
    """Return the log-likelihood of rows with gaps. With no `mean`, theirs is used."""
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
