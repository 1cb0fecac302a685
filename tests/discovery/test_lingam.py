import itertools

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.lingam import _Climber, causal_order, entropy
from pyhybridadmg.graphs.constraints import Constraints
from tests.discovery.random_dags import random_problem


@pytest.mark.parametrize("noise", ["uniform", "laplace", "exponential"])
@pytest.mark.parametrize("seed", range(3))
def test_non_gaussian_errors_give_the_true_dag_and_weights(noise, seed):
    dag, weights, rows = random_problem(seed, p=6, n=10_000, degree=2.5, noise=noise)
    result = ha.lingam(rows)
    assert result.trusted
    assert set(dag.edges) <= set(result.graph.edges)
    assert len(result.graph.edges) <= len(dag.edges) + 1
    np.testing.assert_allclose(result.coefficients, weights, atol=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_is_pcalgs(pcalg, r, seed):
    rows = random_problem(seed, p=5, n=3000, degree=4, noise="uniform")[2]
    order = r.evaluate("function(x) { set.seed(1); pcalg:::estLiNGAM(as.matrix(x), TRUE)$k }")
    expected = np.asarray(r.call("base::do.call", order, {"x": rows}), int) - 1
    assert ha.lingam(rows).order == tuple(rows.columns[expected])


@pytest.mark.parametrize("seed", range(5))
def test_gaussian_errors_are_reported(seed):
    result = ha.lingam(random_problem(seed, p=4, n=1000)[2])
    assert not result.trusted
    assert "look Gaussian" in str(result)


def test_one_gaussian_error_is_allowed():
    rng = np.random.default_rng(0)
    cause = rng.standard_normal(5000)
    result = ha.lingam(np.column_stack([cause + rng.uniform(-2, 2, 5000), cause]))
    assert (result.order, result.trusted) == (("X2", "X1"), True)


def test_the_seed_fixes_the_result_and_the_units_do_not_matter():
    rows = random_problem(0, p=6, n=100, degree=3, noise="uniform")[2]
    result = ha.lingam(rows, seed=3)
    assert ha.lingam(rows, seed=3).coefficients.equals(result.coefficients)
    assert ha.lingam(rows * 8.0 ** np.arange(6), seed=3).graph == result.graph


@pytest.mark.parametrize("seed", range(10))
def test_no_order_has_a_smaller_worst_backward_weight(seed):
    weights = np.random.default_rng(seed).standard_normal((5, 5)) * (1 - np.eye(5))

    def worst(order):
        return np.abs(np.tril(weights[np.ix_(order, order)])).max()

    assert worst(causal_order(weights)) == min(map(worst, itertools.permutations(range(5))))


def test_rows_are_needed_and_incomplete_ones_are_dropped_with_a_note():
    rows = random_problem(0, p=3, n=500, noise="uniform")[2]
    with pytest.raises(ha.DataError, match="rows"):
        ha.lingam(ha.Covariance(rows.cov(), n=500))
    rows.iloc[:5, 0] = np.nan
    result = ha.lingam(rows)
    assert (result.n, len(result.notes)) == (495, 1)
    assert result.graph == ha.lingam(rows.dropna()).graph


def large_weights(seed, noise):
    weights = np.zeros((6, 6))
    weights[[0, 0, 1, 2, 1, 1, 2], [1, 2, 3, 3, 4, 5, 5]] = 3, 6, 3, 2, 4, 8, -1
    errors = getattr(np.random.default_rng(seed), noise)(size=(500, 6))
    return weights != 0, errors @ np.linalg.inv(np.eye(6) - weights)


@pytest.mark.parametrize(("noise", "least"), [("uniform", 28), ("laplace", 20)])
def test_large_weights_give_the_order_in_any_units_and_a_wrong_one_is_not_trusted(noise, least):
    right = 0
    for seed in range(30):
        truth, rows = large_weights(seed, noise)
        result = ha.lingam(rows * 10.0 ** np.random.default_rng(seed).integers(-3, 4, 6))
        has_all = result.graph.directed[truth].all()
        assert has_all or not result.trusted
        right += has_all
    assert right >= least


@pytest.mark.parametrize("noise", ["uniform", "exponential"])
def test_a_confounded_pair_is_not_trusted(noise):
    hidden, *errors = getattr(np.random.default_rng(0), noise)(size=(3, 2_000))
    result = ha.lingam(np.column_stack([2 * hidden + error for error in errors]))
    assert not result.trusted
    assert "hidden common cause" in str(result)


def test_skewed_errors_are_not_taken_for_confounding():
    samples = (random_problem(seed, 5, 2_000, 3, "lognormal")[2] for seed in range(10))
    assert not any("hidden common cause" in str(ha.lingam(rows)) for rows in samples)


def test_entropy_is_near_the_theoretical_one():
    rng = np.random.default_rng(0)
    gaussian = np.log(2 * np.pi * np.e * 9) / 2
    assert entropy(3 * rng.standard_normal(50_000)) == pytest.approx(gaussian, abs=0.02)
    assert entropy(rng.laplace(size=50_000)) == pytest.approx(1 + np.log(2), abs=0.02)


def test_pruning_by_sweeps_selects_as_a_new_regression_at_each_step_does():
    for seed in range(10):
        rows = ha.simulate(14, 200, seed=seed).data.to_numpy()
        rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
        climber = _Climber(rows, np.log(200), Constraints.none(14), lambda _: None)
        for node in range(14):
            earlier = (1 << node) - 1
            assert climber._eliminate(node, earlier) == climber._select(node, earlier, earlier)
