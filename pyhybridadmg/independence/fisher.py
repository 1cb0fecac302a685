"""Fisher's z test of a vanishing partial correlation."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data.coverage import Coverage, rows_for
from pyhybridadmg.data.intake import Data
from pyhybridadmg.errors import DataError
from pyhybridadmg.jit.decorators import inline, kernel
from pyhybridadmg.measure.loading import load_as_given

CLIP = 0.9999999
"""The largest partial correlation that the test admits, as in pcalg."""
TINY = 1e-10
"""A residual variance below this is too near rounding error to divide by."""


class FisherZ:
    """The test for Gaussian data, with the answers of pcalg's ``gaussCItest``.

    Where the sample is too small for the conditioning set, ``n - len(given) - 3 <= 0``, the
    p-value is 1. In a table with gaps, a test's ``n`` is the number of rows that are complete in
    its own variables, or the table's effective ``n`` if that is more.

    Examples
    --------
    >>> from pyhybridadmg import Covariance
    >>> chain = Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=100)
    >>> test = FisherZ(chain)
    >>> round(test(0, 2, []), 4), round(test(0, 2, [1]), 4)
    (0.0119, 1.0)
    """

    def __init__(self, data: Data) -> None:
        dataset = load_as_given(data)
        self.dataset = dataset
        self.coverage = Coverage.of(dataset)
        self.names = dataset.names
        self.n = dataset.n
        self.correlation = np.array(dataset.correlation, dtype=float, order="C")

    def __call__(self, x: int, y: int, given: Sequence[int]) -> float:
        """Return the p-value of "`x` is independent of `y` given these"."""
        positions = [*given, x, y]
        if min(positions) < 0 or max(positions) >= len(self.names):
            raise DataError(f"The positions run from 0 to {len(self.names) - 1}: {positions}.")
        nodes = np.array(positions, np.int64)
        n = rows_for(self.coverage, nodes) if self.coverage.observed.size else self.n
        p = _by_elimination(self.correlation, nodes, n)
        return _by_pseudoinverse(self.correlation, nodes, n) if math.isnan(p) else p

    def critical_squares(self, alpha: float) -> Floats:
        """Return the largest squared partial correlation that passes, for each size of set."""
        z = -NormalDist().inv_cdf(alpha / 2)
        freedom = self.n - 3.0 - np.arange(len(self.names))
        critical = np.tanh(z / np.sqrt(np.maximum(freedom, TINY)))
        return np.where(critical < CLIP, critical**2, np.inf)


def _p_value(square: float, size: int, n: float) -> float:
    """Return the p-value of a squared partial correlation, given a set of this size."""
    z = math.sqrt(max(n - size - 3.0, 0.0)) * math.atanh(min(math.sqrt(square), CLIP))
    return math.erfc(z / math.sqrt(2.0))


p_value = inline(_p_value)


@kernel
def _by_elimination(correlation: Floats, nodes: Ints, n: float) -> float:
    """Test the last two variables given the rest. Return NaN if the block is near singular."""
    size = len(nodes) - 2
    block = np.empty((size + 2, size + 2))
    for i in range(size + 2):
        for j in range(i, size + 2):
            block[i, j] = correlation[nodes[i], nodes[j]]
    for k in range(size + 2):
        if not block[k, k] > TINY:
            return math.nan
        if k < size:
            for i in range(k + 1, size + 2):
                for j in range(i, size + 2):
                    block[i, j] -= block[k, i] * block[k, j] / block[k, k]
    x, y = size, size + 1
    return p_value(block[x, y] * block[x, y] / (block[x, x] * block[y, y]), size, n)


def _by_pseudoinverse(correlation: Floats, nodes: Ints, n: float) -> float:
    """Do the same on a singular or indefinite block, where the answer is pcalg's convention."""
    block = correlation[np.ix_(nodes, nodes)]
    rest: np.ndarray
    if len(nodes) == 3:
        rest = block[1:, 1:] - np.outer(block[0, 1:], block[0, 1:])
    else:
        rest = np.linalg.pinv(block, len(nodes) * np.finfo(float).eps)[-2:, -2:]
    with np.errstate(all="ignore"):
        r = rest[0, 1] / np.sqrt(rest[0, 0] * rest[1, 1])
    return _p_value(0.0 if np.isnan(r) else float(r * r), len(nodes) - 2, n)
