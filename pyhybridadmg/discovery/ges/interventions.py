"""The BIC of a DAG on rows from experiments (Hauser and Bühlmann 2015).

An intervention cuts its targets off from their causes, so each node's regression on its parents
uses only the rows of the conditions that do not target it.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import ndtri

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.checks import is_regular
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.ges.score import Gains
from pyhybridadmg.errors import DataError
from pyhybridadmg.graphs.reach import members

_LEVEL = 0.001
"""The joint level at which the untreated rows' means count as not zero."""


class InterventionalGains(Gains):
    """`Gains` where row ``i`` is from ``conditions[i]``, and ``targeted[condition, node]``."""

    def __init__(
        self, data: Dataset, conditions: Ints, targeted: Bools, penalty: float, intercept: bool
    ) -> None:
        super().__init__(data.correlation, data.n, penalty)
        assert data.rows is not None
        weights = (
            np.ones(len(data.rows)) if data.sampling.weights is None else data.sampling.weights
        )
        rows = (data.rows - intercept * data.rows.mean(axis=0)) / data.scale
        # The last column is the constant, so a scatter matrix holds the sums and the count too.
        rows = np.c_[rows, np.ones(len(rows))] * np.sqrt(weights * data.n / weights.sum())[:, None]
        self._intercept, self._scatter = intercept, rows.T @ rows
        self._blocks = [rows[conditions == condition] for condition in range(len(targeted))]
        self._cuts = [tuple(np.flatnonzero(column).tolist()) for column in targeted.T]
        self._margins = cache(self._margins_without)
        self.kinds = [*map({cut: i for i, cut in enumerate(self._cuts)}.__getitem__, self._cuts)]
        if not self._is_regular(tuple(np.flatnonzero(targeted.any(axis=1)).tolist())):
            for cut, name in dict(zip(self._cuts, data.names, strict=True)).items():
                if not self._is_regular(cut):
                    raise DataError(
                        f"The rows in which {name!r} is no target cannot support a likelihood on "
                        f"{data.p} variables: they are too few, or one variable is constant there, "
                        "or a linear function of others."
                    )

    def score(self, parents: Sequence[int]) -> float:
        """Return the BIC of the DAG with these parents, up to a constant."""
        total = 0.0
        for node, own in enumerate(parents):
            family = [*members(own), node]
            rows, n = self._rows(node, family)
            total += 2 * n * np.log(np.linalg.cholesky(rows[:, family])[-1, -1])
        return total + self._penalty * sum(map(int.bit_count, parents))

    def _rows(self, node: int, family: list[int]) -> tuple[Floats, float]:
        return self._rows_without(self._cuts[node], family)

    def _rows_without(self, cut: tuple[int, ...], family: list[int]) -> tuple[Floats, float]:
        sums, scale, n = self._margins(cut)
        scatter = self._scatter_without(cut, family)[:, :-1]
        if self._intercept:
            scatter -= np.outer(sums[family], sums / n)
        return scatter / np.outer(scale[family], scale), n

    def _scatter_without(self, cut: tuple[int, ...], family: list[int]) -> Floats:
        scatter: Floats = self._scatter[family]
        for condition in cut:
            scatter -= self._blocks[condition][:, family].T @ self._blocks[condition]
        return scatter

    def _margins_without(self, cut: tuple[int, ...]) -> tuple[Floats, Floats, float]:
        """Return each column's sum and root sum of squares, and the number of rows."""
        (sums,) = self._scatter_without(cut, [-1])
        whole = self._scatter.diagonal()
        squares = whole - sum((self._blocks[condition] ** 2).sum(axis=0) for condition in cut)
        if self._intercept:
            squares -= sums**2 / max(sums[-1], 1e-9)
        return sums[:-1], np.sqrt(np.where(squares > 1e-12 * whole, squares, 0))[:-1], sums[-1]

    def _is_regular(self, cut: tuple[int, ...]) -> bool:
        _, scale, n = self._margins(cut)
        if n < len(scale) + 0.5 or not scale.all():
            return False
        return is_regular(self._rows_without(cut, list(range(len(scale))))[0])


def has_zero_means(rows: Floats) -> bool:
    """Say whether there are rows, and they leave it open that every mean is zero."""
    squares = (rows**2).sum(axis=0)
    critical = ndtri(1 - _LEVEL / 2 / rows.shape[1])
    return len(rows) > critical**2 and bool((rows.sum(axis=0) ** 2 <= critical**2 * squares).all())
