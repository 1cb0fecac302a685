import json
import pickle

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from benchmarks.fit import Problem, ask, lavaan_differences, with_undirected
from pyhybridadmg import fit
from pyhybridadmg.sem.ricf import ricf

BUTTERFLY = (
    "mechanics {0} vectors; algebra {0} mechanics; algebra {0} vectors; "
    "algebra {0} analysis; algebra {0} statistics; analysis {0} statistics"
)
MIXED = (
    "mechanics -- vectors; analysis -- statistics; mechanics -> algebra <- vectors; "
    "analysis -> algebra <- statistics"
)


@pytest.fixture(scope="module")
def simulated():
    return ha.simulate(6, 400, max_in_degree=3, seed=3)


def test_deviance_is_that_of_ggm_on_the_recorded_problems(shared):
    records = json.loads((shared / "r-answers.json").read_text())
    records = [record for record in records if "ggm_amat" in record]
    assert records
    for record in records:
        graph = ha.ADMG.from_amat(record["ggm_amat"], "ggm")
        fitted = fit(graph, ha.Covariance(record["correlation"], record["n"], ddof=0))
        assert fitted.deviance == pytest.approx(record["deviance"], abs=1e-6)
        assert (fitted.df, fitted.converged) == (record["df"], True)


@pytest.mark.parametrize(
    ("file", "n", "arrows", "deviance", "df"),
    [
        ("derived/matrix.csv", 44, "W -> Z -> Y; W -> X; X <-> Y", 0.2325190, 2),
        ("marks/data.csv", None, BUTTERFLY.format("->"), 0.8957120, 4),
        ("marks/data.csv", None, BUTTERFLY.format("<->"), 31.9401833, 4),
        ("marks/data.csv", None, BUTTERFLY.format("--"), 0.8957120, 4),
        ("marks/data.csv", None, MIXED, 31.9401833, 4),
        ("anger/matrix.csv", 684, "Y -- X -- Z -- U -- Y", 2.1032649, 2),
        ("anger/matrix.csv", 684, "Y <-> X <-> Z <-> U <-> Y", 242.6549515, 2),
    ],
)
def test_deviance_is_that_of_ggm_on_its_own_examples(shared, file, n, arrows, deviance, df):
    fitted = fit(arrows, shared / "data" / file, n=n)
    assert (fitted.deviance, fitted.df) == (pytest.approx(deviance, abs=1e-6), df)


def test_no_likelihood_is_lower_than_that_of_live_ggm(ggm):
    rng, problems = np.random.default_rng(11), []
    for p in [4, 5, 6, 7] * 4:
        drawn = ha.simulate(p, 100, seed=rng)
        graphs = drawn.graph, ha.random_admg(p, seed=rng), with_undirected(drawn.graph, rng)
        problems += [Problem.of(graph, drawn.data) for graph in graphs]
    theirs = ask("ggm", problems, 1e-8)["deviance"]
    excess = np.array([problems[k].fit().deviance - deviance for k, deviance in theirs.items()])
    assert excess.max() < 1e-6
    assert np.count_nonzero(np.abs(excess) < 1e-6) >= 42


@pytest.mark.parametrize("arrows", ["X1 -> X2 <-> X3 -> X4", "X1 -- X2 -- X3 -> X4 <-> X5"])
def test_the_r_backend_gives_the_same_fit(ggm, simulated, arrows):
    ours, theirs = (fit(arrows, simulated.data, backend=name) for name in ("native", "r"))
    assert (ours.backend, theirs.backend, "ggm" in theirs.versions) == ("native", "r", True)
    pd.testing.assert_frame_equal(ours.estimates(), theirs.estimates(), atol=1e-4)


def test_estimates_and_errors_are_those_of_live_lavaan(lavaan):
    graphs = [ha.random_admg(6, seed=seed) for seed in range(5)]
    graphs.append(ha.ADMG.parse("a -> x <- b; x -> y; x <-> y"))
    problems = [Problem.of(graph, ha.random_model(graph).sample(1000)) for graph in graphs]
    differences = lavaan_differences(problems)
    assert len(differences) == len(problems)
    assert differences.to_numpy().max() < 1e-4


@pytest.mark.kernel
def test_an_undirected_fit_matches_the_data_on_edges_and_has_zero_concentration_elsewhere():
    rng = np.random.default_rng(0)
    for seed in range(10):
        rows = ha.simulate(9, 200, seed=seed).data
        edges = np.triu(rng.random((9, 9)) < 0.4, 1)
        graph = ha.UndirectedGraph.from_matrices(rows.columns, edges & False, undirected=edges)
        fitted, kept = fit(graph, rows), graph.adjacent | np.eye(9, dtype=bool)
        assert fitted.converged
        assert np.abs(fitted.residual_correlations.to_numpy()[kept]).max() < 1e-5
        assert np.abs(np.linalg.inv(fitted.covariance)[~kept]).max() < 1e-9


def test_several_starts_never_lose_to_one_and_sometimes_win():
    gains = []
    for seed in range(120):
        rows, graph = ha.simulate(7, 50, seed=seed).data, ha.random_admg(7, seed=1000 + seed)
        alone = ricf(rows.corr().to_numpy(), graph.directed, graph.bidirected)
        gains.append(alone.misfit - fit(graph, rows).estimate.misfit)
    assert min(gains) > -1e-8
    assert max(gains) > 0.01


def test_units_and_column_order_change_only_what_they_should(simulated):
    units = pd.Series([1e-6, 1, 1e5, 3, 0.1, 1e8], simulated.data.columns)
    plain = fit(simulated.graph, simulated.data)
    scaled = fit(simulated.graph, (simulated.data * units).iloc[:, ::-1].assign(site="north"))
    assert scaled.deviance == pytest.approx(plain.deviance, abs=1e-7)
    assert scaled.loglik == pytest.approx(plain.loglik - 400 * np.log(units).sum())
    np.testing.assert_allclose(scaled.estimates().z, plain.estimates().z, rtol=1e-5)
    np.testing.assert_allclose(
        scaled.coefficients, plain.coefficients * np.outer(1 / units, units), rtol=1e-5
    )


def test_a_capped_fit_says_so_and_a_warm_start_goes_on_from_it(simulated):
    whole = fit(simulated.graph, simulated.data)
    capped = fit(simulated.graph, simulated.data, max_iter=1)
    assert (capped.converged, capped.sweeps) == (False, 1)
    assert "NOT CONVERGED" in str(capped)
    assert fit(simulated.graph, simulated.data, start=capped).bic == pytest.approx(whole.bic)
    again = fit(simulated.graph, simulated.data, start=whole, max_iter=1)
    assert again.deviance == pytest.approx(whole.deviance, abs=1e-8)
    assert abs(capped.deviance - whole.deviance) > 1e-6


def test_a_start_may_be_of_a_smaller_graph(simulated):
    start = fit("X3 <-> X1 -> X2", simulated.data)
    warm, cold = (fit(simulated.graph, simulated.data, start=each) for each in (start, None))
    assert warm.bic == pytest.approx(cold.bic)


def test_a_users_backend_fits_all_but_the_undirected_part(simulated):
    class Mine:
        def ricf(self, *problem, **options):
            return ricf(*problem, **options)

    arrows = "X1 -- X2 -- X3 -> X4 <-> X5"
    mine = fit(arrows, simulated.data, backend=Mine())
    assert (mine.backend, mine.bic) == ("Mine", pytest.approx(fit(arrows, simulated.data).bic))


def test_a_fit_is_immutable_and_pickles_without_the_rows():
    rows = ha.simulate(4, 20_000).data
    fitted = fit("X1 -> X2 <-> X3; X4", rows)
    text, weights = str(fitted), fitted.coefficients
    weights.iloc[0, 1] = 99
    with pytest.raises(AttributeError):
        fitted.graph = None
    with pytest.raises(ValueError, match="read-only"):
        fitted.estimate.weights[0, 1] = 99
    saved = pickle.dumps(fitted)
    assert len(saved) < 20_000
    assert str(pickle.loads(saved)) == str(fitted) == text


@pytest.mark.parametrize(
    ("graph", "options", "error", "message"),
    [
        ("X1 -> nowhere", {}, ha.DataError, "nowhere"),
        ("X1 -> X2 -> X1", {}, ha.GraphError, "X1 -> X2"),
        ("X1 -> X2 -- X3", {}, ha.GraphError, "meets an arrowhead"),
        ("", {}, ha.GraphError, "no nodes"),
        (np.zeros((6, 6)), {}, ha.GraphError, "from_amat"),
        (ha.CPDAG.parse("X1 -- X2"), {}, ha.GraphError, "to_dag"),
        (ha.PAG.parse("X1 o-o X2"), {}, ha.GraphError, "to_mag"),
        ("X1 -> X2", {"max_iter": 0}, ha.SettingError, "max_iter"),
        ("X1 -> X2", {"tol": float("nan")}, ha.SettingError, "tol"),
        ("X1 -> X2", {"start": np.eye(2)}, ha.SettingError, "start"),
        ("X1 -> X2", {"backend": "julia"}, ha.SettingError, "julia"),
    ],
)
def test_bad_input_is_refused_by_name(simulated, graph, options, error, message):
    with pytest.raises(error, match=message):
        fit(graph, simulated.data, **options)
