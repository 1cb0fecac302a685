import numpy as np
import pytest
from scipy.optimize import minimize

import pyhybridadmg as ha
from pyhybridadmg.sem.information import Information
from pyhybridadmg.sem.maximum import climb
from pyhybridadmg.sem.ricf import closed_form, ricf


def problem(p, seed, *, wrong=False, n=500):
    drawn = ha.simulate(p, n, seed=seed)
    graph = ha.random_admg(p, seed=seed + 1000) if wrong else drawn.graph
    return drawn.data.corr().to_numpy(), graph.directed, graph.bidirected


def naive_misfit(sample, weights, errors):
    total = np.linalg.inv(np.eye(len(sample)) - weights)
    implied = total.T @ errors @ total
    sign, log_det = np.linalg.slogdet(implied)
    return log_det + np.trace(np.linalg.solve(implied, sample)) if sign > 0 else np.inf


def naive_sweep(sample, directed, bidirected, weights, errors):
    """Regress each node on its parents and its spouses' pseudo-variables, as in the paper."""
    identity = np.eye(len(sample))
    for v in range(len(sample)):
        others = np.ix_(*[np.delete(np.arange(len(sample)), v)] * 2)
        parents, spouses, precision = directed[:, v], bidirected[v], np.zeros_like(sample)
        precision[others] = np.linalg.inv(errors[others])
        regressors = np.vstack([identity[parents], (precision @ (identity - weights.T))[spouses]])
        crossed = regressors @ sample[v]
        found = np.linalg.solve(regressors @ sample @ regressors.T, crossed)
        weights[parents, v], errors[v, spouses] = np.split(found, [parents.sum()])
        errors[:, v] = errors[v]
        errors[v, v] = sample[v, v] - found @ crossed + errors[v] @ precision @ errors[v]


@pytest.mark.kernel
@pytest.mark.parametrize("wrong", [False, True])
@pytest.mark.parametrize("p", [1, 3, 8, 9, 17])
def test_sweeps_are_those_of_the_naive_twin(p, wrong):
    sample, *edges = given = problem(p, p, wrong=wrong)
    weights, errors = np.zeros((p, p)), np.eye(p)
    estimate = ricf(*given, start=(weights, errors), max_iter=2)
    for _ in range(2):
        naive_sweep(sample, *edges, weights, errors)
    np.testing.assert_allclose(estimate.weights, weights, atol=1e-7)
    np.testing.assert_allclose(estimate.errors, errors, atol=1e-7)
    assert estimate.misfit == pytest.approx(naive_misfit(sample, weights, errors), abs=1e-7)


def test_the_closed_form_is_exact_inside_the_model():
    model = ha.random_model(ha.random_admg(9))
    weights, errors = closed_form(model.covariance.to_numpy(), model.graph.directed)
    np.testing.assert_allclose(weights, model.coefficients, atol=1e-8)
    np.testing.assert_allclose(errors, model.error_covariance, atol=1e-8)


@pytest.mark.kernel
def test_a_start_from_another_graph_is_masked_and_made_positive():
    given = problem(7, 2)
    estimate = ricf(*given, start=(np.full((7, 7), 0.1), 2 * np.ones((7, 7)) - np.eye(7)))
    assert not estimate.weights[~given[1]].any()
    assert estimate.misfit == pytest.approx(ricf(*given).misfit, abs=1e-9)


def test_rounding_on_ill_conditioned_data_does_not_hold_up_convergence():
    for seed in range(5):
        estimate = ricf(*problem(30, seed, n=10_000))
        assert estimate.converged
        assert estimate.sweeps < 40


def test_a_converged_climb_is_a_maximum_even_where_sweeps_crawl():
    crawled = 0
    for seed in range(150):
        sample, directed, bidirected = given = problem(8, seed, wrong=True)
        estimate = climb(*given)
        if estimate.sweeps > 60 and estimate.converged:
            crawled += 1
            values = np.stack(estimate[:2])
            free = Information(directed, bidirected, *values, 1).parameters

            def misfit(point, sample=sample, values=values, free=free):
                weights, errors = moved = np.zeros_like(values)
                moved[free] = point
                return min(naive_misfit(sample, weights, errors + np.triu(errors, 1).T), 1e3)

            further = minimize(misfit, values[free], options={"maxiter": 3})
            assert further.fun == pytest.approx(estimate.misfit, abs=1e-8)
    assert crawled >= 5


def test_the_observed_information_is_the_curvature_of_the_likelihood():
    sample, directed, bidirected = given = problem(6, 1, wrong=True)
    values = np.stack(ricf(*given, max_iter=1)[:2])
    here = Information(directed, bidirected, *values, 1)
    free, slopes, curvature = here.parameters, [], []
    for step in 1e-6 * np.eye(len(here.values)):
        shift = np.zeros_like(values)
        shift[free] = step
        shift[1] += np.triu(shift[1], 1).T
        up, down = values + shift, values - shift
        slopes.append((naive_misfit(sample, *down) - naive_misfit(sample, *up)) / 4e-6)
        up, down = (Information(directed, bidirected, *at, 1) for at in (up, down))
        curvature.append((down.slopes(sample, free) - up.slopes(sample, free)) / 2e-6)
    np.testing.assert_allclose(here.slopes(sample, free), slopes, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(here.between(free, free, sample), curvature, rtol=1e-4, atol=1e-5)
