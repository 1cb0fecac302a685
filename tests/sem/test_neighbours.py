import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.greedy.moves import legal_changes
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.sem.neighbours import changed, misfit_ranges
from pyhybridadmg.sem.ricf import ricf


@pytest.mark.parametrize(
    ("p", "seed"), [pytest.param(4, 0, marks=pytest.mark.kernel), (7, 1), (9, 2)]
)
def test_a_batch_gives_what_separate_fits_do(p, seed):
    simulation = ha.simulate(p, 1_000, max_in_degree=2, seed=seed)
    matrix = ha.load(simulation.data).correlation
    edges = simulation.graph.directed, simulation.graph.bidirected
    changes, start = legal_changes(*edges, Constraints.none(p)), ricf(matrix, *edges)[:2]
    assert set(changes[:, 2]) == {0, 1, 2}
    expected = np.array([ricf(matrix, *changed(*edges, change)).misfit for change in changes])

    for sweeps in (2, 12, 5_000):
        low, high = misfit_ranges(matrix, *edges, changes, start=start, max_iter=sweeps, tol=1e-12)
        assert (low - 1e-7 <= expected).all()
        assert (expected <= high + 1e-7).all()
    np.testing.assert_allclose([low, high], [expected, expected], atol=1e-7)
