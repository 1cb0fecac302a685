import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyhybridadmg as ha
from pyhybridadmg import fit
from pyhybridadmg.sem import information
from pyhybridadmg.sem.fit import Fit

GRAPHS = [
    "X1 -> X2 -> X3 -> X4; X2 <-> X4; X5 <-> X1",
    "X1 -> X3 <- X2; X3 -> X4; X3 <-> X4; X4 -> X5",
    "X1 -- X2 -- X3 -- X4 -- X1; X2 -> X5 <-> X6 <- X4; X5 -> X7",
    *(str(ha.random_admg(7, seed=seed)) for seed in range(3)),
]


def naive_quantities(table, values, names):
    """Return Σ, the standardised parameters and the total effects, from a table's parameters."""
    weights, errors, concentration = np.zeros((3, len(names), len(names)))
    rows = [(names.index(a), arrow, names.index(b)) for a, arrow, b in table.to_numpy()[:, :3]]
    for (a, arrow, b), value in zip(rows, values, strict=True):
        matrix = {"->": weights, "<->": errors, "--": concentration}[arrow]
        matrix[a, b] = value
        if arrow != "->":
            matrix[b, a] = value
    errors += np.linalg.pinv(concentration)
    total = np.linalg.inv(np.eye(len(names)) - weights)
    covariance = total.T @ errors @ total
    variance, standardized = np.diag(covariance), []
    for (a, arrow, b), value in zip(rows, values, strict=True):
        if arrow == "->":
            standardized.append(value * np.sqrt(variance[a] / variance[b]))
        elif arrow == "--":
            partial = value / np.sqrt(concentration[a, a] * concentration[b, b])
            standardized.append(partial if a == b else -partial)
        else:
            standardized.append(
                value / (variance[a] if a == b else (errors[a, a] * errors[b, b]) ** 0.5)
            )
    return covariance.ravel(), np.array(standardized), total.ravel()


@pytest.mark.parametrize("arrows", GRAPHS)
def test_standard_errors_are_those_of_numerical_derivatives(arrows):
    rng = np.random.default_rng(5)
    fitted = fit(arrows, rng.standard_normal((300, 7)) @ (np.eye(7) + rng.random((7, 7)) / 2))
    table, names = fitted.estimates(), list(fitted.graph.nodes)
    values = table.estimate.to_numpy()
    nudged = [
        [
            naive_quantities(table, values + sign * step, names)
            for step in 1e-6 * np.eye(len(values))
        ]
        for sign in (1, -1)
    ]
    of_sigma, of_standardized, of_total = (
        np.array([up[k] - down[k] for up, down in zip(*nudged, strict=True)]) / 2e-6
        for k in range(3)
    )
    precision = np.linalg.inv(fitted.covariance)
    covariance = np.linalg.inv(300 / 2 * of_sigma @ np.kron(precision, precision) @ of_sigma.T)

    def errors(slopes):
        return pytest.approx(np.sqrt(np.diag(slopes.T @ covariance @ slopes)), rel=1e-5, abs=1e-8)

    standardized = fitted.estimates(standardized=True)
    assert table.se.to_numpy() == errors(np.eye(len(values)))
    assert standardized.se.to_numpy() == errors(of_standardized)
    assert standardized.estimate.to_numpy() == pytest.approx(
        naive_quantities(table, values, names)[1]
    )
    of_effects = np.array([fitted.information.effect_errors(a) for a in range(len(names))])
    assert (of_effects * fitted.data.scale / fitted.data.scale[:, None]).ravel() == errors(of_total)


def test_blocks_of_a_large_graph_make_up_the_whole_inverse():
    drawn = ha.simulate(90, 2000, max_in_degree=2, seed=1)
    known = fit(drawn.graph, drawn.data).information
    whole = np.linalg.inv(2000 * known.between(known.parameters, known.parameters))
    assert len(known.blocks) > 2
    np.testing.assert_allclose(known.standard_errors, np.sqrt(np.diag(whole)), rtol=1e-6)


def test_a_regression_has_the_textbook_estimate_and_test():
    rows = ha.simulate(2, 50, max_in_degree=0).data
    line, row = (
        stats.linregress(rows.X1, rows.X2),
        fit("X1 -> X2", rows).estimates(level=0.9).iloc[0],
    )
    assert (row.estimate, row.se) == pytest.approx((line.slope, line.stderr * np.sqrt(48 / 50)))
    assert row.p_value == pytest.approx(2 * stats.norm.sf(abs(row.estimate / row.se)))
    assert (row.lower, row.upper) == pytest.approx(stats.norm.interval(0.9, row.estimate, row.se))


def test_intervals_cover_and_the_deviance_test_holds_its_level():
    model = ha.random_model(ha.ADMG.parse("a -> b -> c -> d; b <-> d; e <-> a"), seed=2)
    truth = fit(model.graph, ha.Covariance(model.covariance, 10**6, ddof=0)).estimates().estimate
    fits = [fit(model.graph, model.sample(1000, seed)) for seed in range(300)]
    held = [truth.between(table.lower, table.upper) for table in map(Fit.estimates, fits)]
    assert 0.93 < np.mean(held) < 0.97
    assert stats.kstest([each.p_value for each in fits], "uniform").pvalue > 0.01


@pytest.fixture(scope="module")
def drawn():
    simulated = ha.simulate(5, 300, seed=4)
    rows = simulated.data + np.arange(5) * 10
    return fit(simulated.graph, rows[:200]), rows[:200], rows[200:]


def test_the_likelihood_is_the_sum_of_normal_densities(drawn):
    fitted, old, new = drawn
    density = stats.multivariate_normal(old.mean(), fitted.covariance)
    assert fitted.loglik == pytest.approx(density.logpdf(old).sum())
    assert fitted.bic == pytest.approx(
        -2 * fitted.loglik + np.log(200) * (5 + len(fitted.graph.edges))
    )
    for rows in (new, new[:1]):
        shuffled = rows.iloc[:, ::-1].assign(label="x")
        assert fitted.loglik_of(shuffled) == pytest.approx(density.logpdf(rows).sum())
    assert fitted.loglik_of(ha.Covariance(old.cov(), 200)) == pytest.approx(fitted.loglik)


def test_a_new_row_with_missing_cells_counts_by_those_it_has(drawn):
    fitted, old, new = drawn
    holed, expected = new.mask(np.random.default_rng(0).random(new.shape) < 0.4), 0.0
    holed.iloc[0] = np.nan
    for _, row in holed.dropna(how="all").iterrows():
        kept = row.dropna().index
        marginal = stats.multivariate_normal(old.mean()[kept], fitted.covariance.loc[kept, kept])
        expected += marginal.logpdf(row[kept])
    assert fitted.loglik_of(holed) == pytest.approx(expected)


@pytest.mark.parametrize("arrows", ["X1 -> X2 <-> X3; X4", "X1 -- X2 -- X3 -> X4"])
def test_samples_have_the_fitted_moments(drawn, arrows):
    fitted = fit(arrows, drawn[1])
    rows, scale = fitted.sample(200_000, seed=1), fitted.data.scale
    assert np.abs((rows.mean() - fitted.data.mean) / scale).max() < 0.01
    assert np.abs((rows.cov() - fitted.covariance) / np.outer(scale, scale)).to_numpy().max() < 0.02
    pd.testing.assert_frame_equal(fitted.sample(5, seed=1), rows[:5])


def test_inference_after_a_search_is_labelled(drawn):
    given = drawn[0]
    chosen = Fit(given.graph, given.data, given.estimate, searched=True)
    for text in (str(chosen), str(chosen.effects()), chosen.estimates().attrs["note"]):
        assert "ignore the search" in text
    assert "search" not in str(given)
    assert (chosen.to_dict()["ignores_search"], given.to_dict()["ignores_search"]) == (True, False)


def test_a_bow_whose_instrument_is_void_has_no_standard_error():
    matrix = np.eye(5)
    matrix[1, 2] = matrix[2, 1] = matrix[3, 4] = matrix[4, 3] = 0.5
    fitted = fit("X1 -> X2 -> X3; X2 <-> X3; X4 -> X5", ha.Covariance(matrix, 100))
    errors = fitted.estimates().set_index(["left", "arrow", "right"]).se
    assert np.isnan(errors["X2", "->", "X3"])
    assert errors["X4", "->", "X5"] == pytest.approx(np.sqrt(0.75 / 100))
    assert "not determined" in str(fitted)


def test_a_district_past_the_limit_still_prints_its_fit(drawn, monkeypatch):
    monkeypatch.setattr(information, "MAX_BLOCK", 3)
    fitted = fit("X1 <-> X2 <-> X3", drawn[1])
    assert "Deviance" in str(fitted)
    with pytest.raises(ha.GraphError, match="limited to 3 parameters"):
        fitted.estimates()


def test_a_true_graph_on_many_columns_is_not_said_to_fit_poorly():
    data = ha.load(np.random.default_rng(0).standard_normal((400, 120)), plain=True)
    found = fit(ha.ADMG(data.names), data)
    assert found.p_value < 1e-4
    assert (found.overall_fit.verdict, found.credited_share) == ("holds", 1)
