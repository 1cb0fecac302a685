import numpy as np
import pytest
from scipy import stats

import pyhybridadmg as ha


def test_a_random_dag_has_the_density_order_and_weights_asked_for():
    model = ha.random_dag(100, 0.2, lb=0.5, ub=0.7)
    weights = model.coefficients.to_numpy()
    assert np.array_equal(np.triu(weights != 0, 1), model.graph.directed)
    assert stats.binomtest(len(model.graph.edges), 4950, 0.2).pvalue > 0.001
    assert stats.kstest(weights[weights != 0], "uniform", (0.5, 0.2)).pvalue > 0.001
    assert ha.random_dag(100, 0.2).graph == model.graph != ha.random_dag(100, 0.2, seed=1).graph


def test_samples_have_the_model_s_covariance():
    model = ha.random_dag(5, 0.6, v="abcde")
    np.testing.assert_allclose(ha.rmv_dag(100_000, model).cov(), model.covariance, 0.03, 0.03)


@pytest.mark.parametrize(
    ("name", "outlier", "share"),
    [
        ("normal", stats.norm, 1),
        ("cauchy", stats.cauchy, 1),
        ("t4", stats.t(4), 1),
        ("mix", stats.cauchy, 0.4),
        ("mixt3", stats.t(3), 0.4),
        ("mixN100", stats.norm(0, 10), 0.4),
    ],
)
def test_the_error_distributions(name, outlier, share):
    model = ha.random_dag(4, 0.7)
    rows = ha.rmv_dag(20_000, model, name, mix=0.4)
    errors = (rows - rows @ model.coefficients).to_numpy().ravel()
    fit = stats.kstest(errors, lambda x: share * outlier.cdf(x) + (1 - share) * stats.norm.cdf(x))
    assert fit.pvalue > 0.001


def test_given_errors_pass_down_the_edges():
    model = ha.random_dag(2, 1, lb=0.5, ub=0.5)
    assert ha.rmv_dag(1, model, err_mat=[[2, 3]]).to_numpy().tolist() == [[2, 4]]


def test_bad_arguments():
    with pytest.raises(ha.SettingError, match="prob"):
        ha.random_dag(3, 1.5)
    with pytest.raises(ha.SettingError, match="err_mat"):
        ha.rmv_dag(2, ha.random_dag(2, 1), err_mat=[[1, 2]])
    with pytest.raises(ha.GraphError, match="bidirected"):
        ha.rmv_dag(5, ha.random_model(ha.ADMG.parse("a <-> b")))
