"""The kernel conditional independence test of Zhang, Peters, Janzing and Schölkopf (2011).

Each Gaussian kernel matrix is replaced by ``Fᵀ F``, where the features ``F`` come from a pivoted
Cholesky factorisation that stops early. So a test costs ``O(n rank²)``, not ``O(n³)``.

The features of ``(x, given)`` and of ``(y, given)`` are regressed on those of ``given``, by ridge
regression. With residuals ``U`` and ``V``, a column for each row of data, the statistic is
``‖U Vᵀ‖²``. Under the null it is a weighted sum of χ²(1) variables, whose weights are the
eigenvalues of ``Σ_t (U_t ⊗ V_t)(U_t ⊗ V_t)ᵀ``. The p-value is from the shifted gamma law with the
same first three cumulants.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.special import gammaincc, ndtri

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.intake import Data, whole_rows
from pyhybridadmg.errors import DataError
from pyhybridadmg.measure.loading import load_as_given
from pyhybridadmg.settings import require_between, require_count

_GIVEN_WIDTH = 0.75
_TESTED_WIDTH = 2.0
_GIVEN_SHARE = 0.25
"""How much the conditioning set counts in the kernels of the two tested variables."""
_TESTED_RANK = 40
_DIRECTIONS = 12
"""The leading principal components of each side's residuals that enter the statistic."""
_FEW = 5
_CACHED_NUMBERS = 30_000_000
_MAX_NUMBERS = 200_000_000


class _Smoother(NamedTuple):
    """Ridge regression on a conditioning set, whose hat matrix is ``H = basisᵀ basis``."""

    basis: Floats
    inflation: Floats
    """``√diag((I − H)⁴) / diag((I − H)²)``.

    Fitting shrinks the products of residuals more than it does the statistic; this undoes that.
    """


class KernelTest:
    """The test on the columns of complete rows that have been checked."""

    def __init__(self, rows: Floats, *, rank: int = 300, width: float = 1.0) -> None:
        self.n = len(rows)
        self._rank = min(rank, self.n)
        if self.n * max(self._rank, _DIRECTIONS**2) > _MAX_NUMBERS:
            raise DataError(
                f"{self.n:,} rows at rank {rank} are too many for the kernel test: rows times rank "
                f"may be at most {_MAX_NUMBERS:,}. Use a sample of the rows."
            )
        scores = ndtri((pd.DataFrame(rows).rank().to_numpy().T - 0.5) / self.n)
        self._scores = scores / scores.std(axis=1, keepdims=True) / width
        self._smoothers: dict[tuple[int, ...], _Smoother] = {}
        self._residuals: dict[tuple[int, tuple[int, ...]], Floats] = {}
        self._cached = 0

    def __call__(self, x: int, y: int, given: Sequence[int]) -> float:
        """Return the p-value of "`x` is independent of `y` given these"."""
        statistic, left, right = self._statistic(x, y, given)
        gram = _gram(left, right)
        mean, second, third = gram.trace(), np.vdot(gram, gram), np.vdot(gram @ gram, gram)
        if not third > 1e-60:
            return 1.0  # The conditioning set determines one of the two.
        freedom = second**3 / third**2
        scaled = (statistic - mean) * second / third + freedom
        return float(gammaincc(freedom / 2, max(scaled, 0) / 2))

    def rejects(self, x: int, y: int, given: Sequence[int], level: float) -> bool:
        """Say whether the p-value is below `level`. A clear no is far quicker than it."""
        statistic, left, right = self._statistic(x, y, given)
        mean = np.einsum("it,it->t", left, left) @ np.einsum("it,it->t", right, right)
        # Some directions have less variance than all, and from two deviations upward a gamma
        # law's tail is heavier than the normal's.
        deviation = math.sqrt(2) * np.linalg.norm(_gram(left[-_FEW:], right[-_FEW:]))
        if level < 0.02 and statistic < mean - ndtri(level) * deviation:
            return False
        return self(x, y, given) < level

    def _statistic(self, x: int, y: int, given: Sequence[int]) -> tuple[float, Floats, Floats]:
        """Return the statistic, and the two residuals whose products give its null law."""
        given = tuple(sorted(given))
        if self._cached > _CACHED_NUMBERS:
            self._smoothers, self._residuals, self._cached = {}, {}, 0
        smoother = self._smoother(given)
        left, right = (self._residual(node, given, smoother) for node in sorted((x, y)))
        return np.square(left @ right.T).sum(), left * smoother.inflation, right

    def _points(self, given: tuple[int, ...]) -> Floats:
        points: Floats = self._scores[list(given)] / (_GIVEN_WIDTH * math.sqrt(len(given) or 1))
        return points

    def _smoother(self, given: tuple[int, ...]) -> _Smoother:
        if (known := self._smoothers.get(given)) is not None:
            return known
        ridge = _ridge(self.n)
        features = _features(self._points(given), self._rank, ridge / 1000)
        values, vectors = np.linalg.eigh(features @ features.T)
        basis = (vectors / np.sqrt(values + ridge)).T @ features
        spared = ridge / (values + ridge)
        twice, four_times = 1 - np.array([1 + spared, (1 + spared) * (1 + spared**2)]) @ basis**2
        smoother = _Smoother(basis, np.sqrt(np.maximum(four_times, twice**2)) / twice)
        self._smoothers[given] = smoother
        self._cached += basis.size
        return smoother

    def _residual(self, node: int, given: tuple[int, ...], smoother: _Smoother) -> Floats:
        if (known := self._residuals.get((node, given))) is not None:
            return known
        points = np.vstack([self._scores[node] / _TESTED_WIDTH, _GIVEN_SHARE * self._points(given)])
        features = _features(points, _TESTED_RANK, 1e-4)
        features -= features @ smoother.basis.T @ smoother.basis
        residual: Floats = np.linalg.eigh(features @ features.T)[1][:, -_DIRECTIONS:].T @ features
        self._residuals[node, given] = residual
        self._cached += residual.size
        return residual


class KCI(KernelTest):
    """A test of conditional independence that assumes neither linearity nor Gaussian errors.

    Pass it to `pc`, `fci` or `rfci` in place of the data, or ask them for ``indep_test="kci"``.
    It uses normal scores, so no increasing transformation of a variable changes a p-value. It is
    symmetric in the two variables, and draws no random numbers.

    Parameters
    ----------
    data
        The rows. Those with a missing value are left out.
    rank
        The most features of a conditioning set. More keep the level with more variables in it.
    width
        A factor on the width of every kernel. Below 1 the test follows finer detail.

    Examples
    --------
    >>> cause, *errors = np.random.default_rng(0).standard_normal((3, 500))
    >>> test = KCI(np.column_stack([cause, cause**2 + errors[0], cause**2 + errors[1]]))
    >>> test(0, 1, []) < 1e-6, test(1, 2, [0]) > 0.05
    (True, True)
    """

    def __init__(self, data: Data, *, rank: int = 300, width: float = 1.0) -> None:
        require_count("rank", rank, 1)
        require_between("width", width)
        dataset = whole_rows(load_as_given(data))
        assert dataset.rows is not None
        self.names, self.notes = dataset.names, dataset.notes
        super().__init__(dataset.rows, rank=rank, width=width)


def _gram(left: Floats, right: Floats) -> Floats:
    products = (left[:, None] * right).reshape(-1, left.shape[1])
    return products @ products.T


def _ridge(n: int) -> float:
    """Return the ridge penalty. It rises where rows are few, lest the fit leave no residual."""
    return min(max(1_000 / n**2, 1e-3), 0.1)


def _features(points: Floats, rank: int, tol: float) -> Floats:
    """Factor the Gaussian kernel of the columns of `points`, to within `tol` if `rank` allows.

    The features are centred. The first pivot is the most central point, and each later one the
    point that is worst explained so far.
    """
    n = points.shape[1]
    features, unexplained = np.empty((rank, n)), np.ones(n)
    half_norms = np.square(points).sum(axis=0) / 2
    pivot, size = half_norms.argmin(), 0
    while size < rank and unexplained[pivot] > tol:
        kernel = np.exp(points[:, pivot] @ points - half_norms - half_norms[pivot])
        kernel -= features[:size, pivot] @ features[:size]
        features[size] = kernel / math.sqrt(unexplained[pivot])
        unexplained -= features[size] ** 2
        pivot, size = unexplained.argmax(), size + 1
    centred: Floats = features[:size] - features[:size].mean(axis=1, keepdims=True)
    return centred
