"""Reading the arguments that name pairs of variables."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Bools
from pyhybridadmg.errors import SettingError
from pyhybridadmg.formats.codings import labelled
from pyhybridadmg.graphs.base import Graph

type Pairs = pd.DataFrame | ArrayLike | Graph | Iterable[tuple[str, str]] | None


def pair_matrix(argument: str, pairs: Pairs, names: tuple[str, ...]) -> Bools | None:
    """Return fixed gaps or edges as a symmetric matrix in the order of the data."""
    if pairs is None:
        return None
    if isinstance(pairs, Graph):
        pairs = [(link.left, link.right) for link in pairs.edges]
    if not isinstance(pairs, pd.DataFrame | np.ndarray):
        pairs = np.array(list(pairs) if isinstance(pairs, Iterable) else pairs, dtype=object)
    values = np.asarray(pairs)
    position = {name: i for i, name in enumerate(names)}
    matrix = np.zeros((len(names),) * 2, bool)
    if values.ndim == 2 and values.shape[1] == 2 and all(isinstance(v, str) for v in values.flat):
        if unknown := [name for name in values.flat if name not in position]:
            raise SettingError(f"{argument} names {str(unknown[0])!r}, which is not a variable.")
        for a, b in values:
            matrix[position[a], position[b]] = matrix[position[b], position[a]] = True
    elif values.shape == matrix.shape and np.isin(values, (0, 1)).all():
        labels, cells = labelled(pairs)
        if isinstance(pairs, pd.DataFrame) and not isinstance(pairs.columns, pd.RangeIndex):
            if set(labels) != set(names):
                raise SettingError(f"The labels of {argument} must be the names of the variables.")
            order = [position[label] for label in labels]
            matrix[np.ix_(order, order)] = cells
        else:
            matrix[:] = cells
        if (matrix != matrix.T).any():
            raise SettingError(f"{argument} must be symmetric.")
    elif values.size:
        raise SettingError(
            f"{argument} must be a {len(names)} by {len(names)} Boolean matrix, or pairs of names "
            "such as [('a', 'b')]."
        )
    np.fill_diagonal(matrix, False)
    matrix.flags.writeable = False
    return matrix
