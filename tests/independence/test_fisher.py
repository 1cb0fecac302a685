"""The compiled test and scan, against a regression written out in NumPy."""

import numpy as np
import pytest
from scipy import stats

import pyhybridadmg as ha
from pyhybridadmg.independence import tester


class Regression:
    def __init__(self, frame):
        self.names, self.rows = tuple(frame), frame.to_numpy()

    def __call__(self, x, y, given):
        design = np.column_stack([np.ones(len(self.rows)), self.rows[:, given]])
        pair = self.rows[:, [x, y]]
        r = np.corrcoef((pair - design @ np.linalg.lstsq(design, pair)[0]).T)[0, 1]
        return 2 * stats.norm.sf(np.sqrt(len(pair) - len(given) - 3) * abs(np.arctanh(r)))


class OneAtATime(ha.FisherZ):
    """A subclass does not get the compiled scan."""


def assert_same(result, twin):
    assert result.graph == twin.graph
    assert result.separating_sets == twin.separating_sets
    assert (result.n_tests, result.n_tests_pdsep) == (twin.n_tests, twin.n_tests_pdsep)
    assert result.ambiguous_triples == twin.ambiguous_triples
    np.testing.assert_allclose(result.p_max, twin.p_max, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("size", range(6))
def test_a_single_test(size):
    frame = ha.simulate(7, 40, seed=size).data
    given = list(range(2, 2 + size))
    expected = Regression(frame)(1, 0, given)
    assert ha.FisherZ(frame)(1, 0, given) == pytest.approx(expected)
    assert ha.gauss_ci_test("X2", 0, [f"X{i + 1}" for i in given], frame) == pytest.approx(expected)


def test_a_position_outside_the_data_is_refused():
    with pytest.raises(ha.DataError, match="from 0 to 2"):
        ha.FisherZ(ha.simulate(3, 20).data)(0, 1, [3])


def test_too_few_rows_for_the_set_give_a_p_value_of_one():
    test = ha.FisherZ(ha.simulate(8, 6).data)
    assert test(0, 1, [2, 3]) < 1
    assert test(0, 1, [2, 3, 4]) == test(0, 1, [2, 3, 4, 5, 6, 7]) == 1


@pytest.mark.parametrize(
    ("seed", "options"),
    list(enumerate([{}, {"maj_rule": True}, {"skel_method": "stable.fast"}, {"m_max": 2}])),
)
def test_the_scan_asks_what_a_plain_loop_would(seed, options):
    frame = ha.simulate(8, 400, max_in_degree=4, seed=seed).data
    assert_same(ha.fci(frame, **options), ha.fci(Regression(frame), **options))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_pauses_and_threads_change_nothing(monkeypatch, n_jobs):
    frame = ha.simulate(11, 5_000, seed=1).data
    whole = ha.fci(frame, conservative=True, n_jobs=1)
    monkeypatch.setattr(tester, "_SERIAL_SUBSETS", 1)
    monkeypatch.setattr(tester, "_CHUNK_SUBSETS", 7)
    assert_same(ha.fci(frame, conservative=True, n_jobs=n_jobs), whole)


def test_exactly_dependent_columns_in_wide_data_go_to_the_pseudoinverse():
    rows = np.random.default_rng(0).normal(size=(14, 15))
    rows[:, 1] += rows[:, 0]
    rows[:, 2] = rows[:, 0] + rows[:, 1]
    rows[:, 3] += 2 * rows[:, 2]
    options = {"alpha": 0.4, "maj_rule": True}
    assert_same(ha.pc(rows, **options), ha.pc(OneAtATime(rows), **options))


@pytest.mark.parametrize("options", [{}, {"maj_rule": True}, {"skel_method": "stable.fast"}])
@pytest.mark.parametrize("n", [25, 400])
def test_the_scan_equals_single_tests_on_a_table_with_gaps(options, n):
    rng = np.random.default_rng(0)
    for seed in range(5):
        frame = ha.simulate(9, n, seed=seed).data
        data = ha.load(frame.mask(rng.random(frame.shape) < [0, 0, 0, 0, 0, 0.1, 0.1, 0.2, 0.4]))
        assert_same(ha.fci(data, 0.3, **options), ha.fci(OneAtATime(data), 0.3, **options))
