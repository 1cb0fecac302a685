import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.lrps.solver import split_precision


def confounded_chain(seed, p=20, n=2000):
    """A sparse DAG whose every node also has one hidden parent."""
    rng = np.random.default_rng(seed)
    weights = np.zeros((p, p))
    weights[np.arange(0, p, 2), np.arange(1, p, 2)] = 0.6
    shocks = rng.standard_normal((n, p)) + rng.standard_normal((n, 1)) * rng.uniform(0.6, 1, p)
    names = [f"V{i}" for i in range(p)]
    rows = pd.DataFrame(shocks @ np.linalg.inv(np.eye(p) - weights), columns=names)
    return ha.DAG.from_matrices(names, weights != 0), rows


@pytest.mark.parametrize("p", [3, 5, 12])
@pytest.mark.parametrize(("penalty", "gamma"), [(0.5, 0.1), (0.03, 0.3), (0.003, 0.4), (1e-3, 0.1)])
def test_the_solution_meets_the_conditions_for_an_optimum(p, penalty, gamma):
    correlation = ha.simulate(p, 500, seed=p).data.corr().to_numpy()
    sparse, low_rank, *_, converged = split_precision(correlation, penalty, gamma)
    pull = (np.linalg.inv(sparse - low_rank) - correlation) / penalty
    slack = (1 - gamma) * np.eye(p) + pull
    assert converged
    assert np.abs(pull).max() < gamma + 1e-4
    np.testing.assert_allclose(pull[sparse != 0], gamma * np.sign(sparse[sparse != 0]), atol=1e-4)
    assert np.linalg.eigvalsh(low_rank)[0] > -1e-9
    assert np.linalg.eigvalsh(slack)[0] > -1e-4
    assert abs(np.vdot(slack, low_rank)) <= 1e-4 * low_rank.trace()


def test_the_split_finds_one_hidden_variable():
    dag, rows = confounded_chain(0)
    result = ha.lrps(rows, lambda_=0.3, gamma=0.15)
    assert result.rank == 1
    assert np.array_equal(result.sparse.abs() > 0.1, dag.adjacent | np.eye(20, dtype=bool))
    assert len(result.graph.edges) < 15


@pytest.mark.parametrize("tune", ["cv", "bic"])
def test_lrps_ges_sees_past_a_hidden_variable_that_misleads_ges(tune):
    dag, rows = confounded_chain(1, p=14)
    result = ha.lrps_ges(rows, tune=tune)
    assert result.lrps.rank >= 1
    assert (result.graph.adjacent != dag.adjacent).sum() // 2 <= 2
    assert (ha.ges(rows).graph.adjacent != dag.adjacent).sum() // 2 > 20


def test_the_criterion_is_the_held_out_misfit():
    rows = confounded_chain(2, p=4, n=30)[1]
    result = ha.lrps(rows, gamma=0.3, folds=30)
    penalty, gamma, criterion = result.path.loc[result.path.criterion.idxmin()]
    assert (penalty, gamma) == (result.settings["lambda_"], result.settings["gamma"])
    scaled, misfits = (rows / rows.std(ddof=0)).to_numpy(), []
    for i, row in enumerate(scaled):
        rest = np.delete(scaled, i, axis=0)
        precision = split_precision(np.cov(rest.T, ddof=0), penalty, gamma).precision
        error = row - rest.mean(axis=0)
        misfits.append(error @ precision @ error - np.linalg.slogdet(precision)[1])
    assert criterion == pytest.approx(np.mean(misfits), abs=1e-3)


def test_a_matrix_is_tuned_by_bic_and_cannot_be_cross_validated():
    rows = confounded_chain(3, p=6)[1]
    matrix = ha.Covariance(rows.cov(), n=len(rows))
    assert ha.lrps_ges(matrix).graph == ha.lrps_ges(rows, tune="bic").graph
    with pytest.raises(ha.DataError, match="rows"):
        ha.lrps_ges(matrix, tune="cv")


def test_there_may_be_more_variables_than_rows():
    result = ha.lrps_ges(confounded_chain(4, p=20, n=15)[1])
    assert result.lrps.converged
    assert np.linalg.eigvalsh(result.lrps.sparse - result.lrps.low_rank)[0] > 0


@pytest.mark.parametrize(
    "options",
    [{"gamma": 1}, {"gamma": []}, {"lambda_": -1}, {"lambda_": 1}, {"tune": "aic"}, {"folds": 1}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(ha.SettingError, match=next(iter(options))):
        ha.lrps_ges(confounded_chain(0, p=4)[1], **options)
