"""The one door through which data enters."""

import os
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.data.dataset import Covariance, Dataset
from pyhybridadmg.errors import DataError

Data: TypeAlias = Dataset | Covariance | pd.DataFrame | ArrayLike | str | os.PathLike[str]


def load(data: Data, *, columns: Sequence[str] | None = None, **_: object) -> Dataset:
    """Check data and reduce it to sufficient statistics."""
    if isinstance(data, Dataset):
        dataset = data
    elif isinstance(data, Covariance):
        frame = _named(data.matrix)
        matrix = frame.to_numpy(float) * (data.n - data.ddof) / data.n
        scale = np.sqrt(np.diag(matrix))
        dataset = Dataset(tuple(frame.columns), data.n, matrix / np.outer(scale, scale), scale)
    else:
        frame = _named(pd.read_csv(data) if isinstance(data, str | os.PathLike) else data)
        rows = frame.to_numpy(float)
        correlation = np.atleast_2d(np.corrcoef(rows, rowvar=False))
        dataset = Dataset(
            tuple(frame.columns), len(rows), correlation, rows.std(0), rows.mean(0), rows
        )
    return dataset if columns is None else dataset.select(columns)


def require_full_rank(dataset: Dataset) -> None:
    """Refuse data on which a Gaussian likelihood has no maximum."""
    if dataset.n <= dataset.p:
        raise DataError(f"{dataset.n} rows cannot support a likelihood on {dataset.p} variables.")


def _named(values: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    if isinstance(values, pd.DataFrame):
        return values.rename(columns=str)
    return pd.DataFrame(np.asarray(values)).rename(columns=lambda i: f"X{i + 1}")
