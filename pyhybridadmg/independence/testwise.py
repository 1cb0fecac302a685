"""Test-wise deletion: each test uses the rows that are complete in its own variables."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.errors import DataError
from pyhybridadmg.independence.protocol import IndependenceTest

MakeTest = Callable[[Dataset], IndependenceTest]


class TestwiseDeletion:
    """Applies a test for complete data to a table with gaps."""

    def __init__(self, dataset: Dataset, make_test: MakeTest) -> None:
        assert dataset.rows is not None
        self.names = dataset.names
        self._data, self._rows, self._make_test = dataset, dataset.rows, make_test
        self._counts = dataset.counts
        self._observed: dict[int, np.ndarray] = {}

    def __call__(self, x: int, y: int, given: Sequence[int]) -> float:
        """Return the p-value. A set that leaves too few rows for a test separates nothing."""
        columns = [x, y, *given]
        emptiest = min(columns, key=self._counts.__getitem__)
        if emptiest not in self._observed:
            self._observed[emptiest] = np.flatnonzero(~np.isnan(self._rows[:, emptiest]))
        rows = self._observed[emptiest]
        rows = rows[~np.isnan(self._rows[np.ix_(rows, columns)]).any(axis=1)]
        if len(rows) > len(given) + 3:
            with suppress(DataError):  # In these rows a column is constant, or others determine it.
                part = self._data.subset([self.names[j] for j in columns], rows)
                return self._make_test(part)(0, 1, range(2, len(columns)))
        return 0.0 if given else math.nan
