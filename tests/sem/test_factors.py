import numpy as np
import pytest
from scipy.optimize import minimize

from pyhybridadmg.sem.ricf import ricf


def naive_misfit(correlation, weights, errors):
    total = np.linalg.inv(np.eye(len(weights)) - weights)
    implied = (total.T @ errors @ total)[: len(correlation), : len(correlation)]
    sign, logarithm = np.linalg.slogdet(implied)
    return logarithm + np.trace(np.linalg.solve(implied, correlation)) if sign > 0 else 1e3


def problem(seed):
    """Nine items of two correlated factors, with arrows and a shared error among the items."""
    rng = np.random.default_rng(seed)
    weights, errors = np.zeros((11, 11)), np.diag([0.5] * 9 + [1.0, 1.0])
    weights[9, :5], weights[10, 4:9] = rng.uniform(0.4, 0.8, (2, 5))
    weights[0, 1], weights[2, 7] = 0.3, -0.4
    errors[3, 6] = errors[6, 3] = 0.15
    errors[9, 10] = errors[10, 9] = 0.4
    mixing = np.linalg.cholesky(errors).T @ np.linalg.inv(np.eye(11) - weights)
    return np.corrcoef((rng.standard_normal((400, 11)) @ mixing)[:, :9].T), weights, errors


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(2))
def test_the_node_update_fits_loadings_as_a_general_optimiser_does(seed):
    correlation, weights, errors = problem(seed)
    directed, bidirected = weights != 0, (errors != 0) & ~np.eye(11, dtype=bool)
    fitted = ricf(correlation, directed, bidirected, start=(weights, errors))
    assert fitted.converged
    assert fitted.misfit == pytest.approx(naive_misfit(correlation, *fitted[:2]), abs=1e-9)

    free = np.triu(errors != 0) & (np.arange(11) < 9)

    def misfit(values):
        b, omega = np.zeros((11, 11)), np.triu(errors)
        b[directed], omega[free] = np.split(values, [directed.sum()])
        return naive_misfit(correlation, b, omega + np.triu(omega, 1).T)

    best = minimize(misfit, np.concatenate([weights[directed], errors[free]]))
    assert fitted.misfit == pytest.approx(best.fun, abs=1e-7)


@pytest.mark.kernel
def test_a_factor_can_make_up_for_a_negative_variance():
    correlation = np.array([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]])
    weights = np.zeros((4, 4))
    weights[3, :3] = 0.7
    start = weights, np.diag([0.5, 0.5, 0.5, 1.0])
    fitted = ricf(correlation, weights != 0, np.zeros((4, 4), bool), start=start)
    assert fitted.errors[0, 0] == pytest.approx(1 - 0.8 * 0.8 / 0.5, abs=1e-4)
    assert fitted.misfit == pytest.approx(np.linalg.slogdet(correlation)[1] + 3)
