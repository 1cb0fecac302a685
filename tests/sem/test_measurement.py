"""Measurement models, against lavaan and against finite differences."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg import ADMG, GraphError, read_graph
from pyhybridadmg.cli import main
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.hidden_information import HiddenInformation
from pyhybridadmg.sem.likelihood import gaussian_misfit
from pyhybridadmg.sem.maximum import climb

THREE = "f =~ x1 + x2 + x3; g =~ x4 + x5 + x6; h =~ x7 + x8 + x9"
MODELS = [
    THREE,
    THREE + "; f ~~ 0*g + 0*h; g ~~ 0*h",
    "f =~ x3 + x1 + x2 + x9; g =~ x4 + x5 + x6; h =~ x7 + x8 + x9",
    "f =~ NA*x1 + x2 + x3; f ~~ 1*f; g =~ NA*x4 + 1*x5 + x6",
    THREE + "; x1 ~~ x4; x7 ~~ x8",
    THREE + "; x2 ~ x1; y ~ x5 + age; z ~ y; y ~~ z",
    THREE + "; f ~~ age; g ~~ age; y ~ age + h",
    THREE + "; g ~ f + age; h ~ g + f",
    THREE + "; g ~ f; h ~ f; y ~ f",
    THREE + "; top =~ f + g + h",
    "f =~ x1 + x2; g =~ x4 + x5",
    "f =~ x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9; g =~ x4 + x5 + x6; f ~~ 0*g",
]
IN_LAVAAN = """function(model, path, se) {
    fit <- suppressWarnings(lavaan::sem(model, read.csv(path), fixed.x = FALSE, se = se))
    t <- lavaan::parameterEstimates(fit)
    s <- lavaan::standardizedSolution(fit)
    t <- cbind(t, std = s$est.std, std_se = s$se, chisq = lavaan::fitMeasures(fit, "chisq")[[1]],
        df = lavaan::fitMeasures(fit, "df")[[1]], bic = BIC(fit))
    paste(capture.output(write.csv(t)), collapse = "\\n")
}"""


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 600
    age, top, *own = rng.standard_normal((5, n))
    factors = [0.7 * top + 0.3 * age + 0.6 * each for each in own]
    columns = {
        f"x{i + 1}": rng.uniform(0.5, 3)
        * (rng.uniform(0.6, 1) * factors[i // 3] + 0.7 * rng.standard_normal(n))
        for i in range(9)
    }
    y = 0.5 * age + 0.4 * factors[2] + 0.3 * columns["x5"] + rng.standard_normal(n)
    frame = pd.DataFrame(columns).assign(age=4 * age + 40, y=y, z=y + rng.standard_normal(n))
    return frame.assign(x3=-frame["x3"])


def in_lavaan(lavaan, model, path, se="standard"):
    text = lavaan.evaluate(f"({IN_LAVAAN})({json.dumps([model, str(path), se])[1:-1]})")
    table = pd.read_csv(io.StringIO(text if isinstance(text, str) else text[0]))
    keys = [
        frozenset((a, b)) if op == "~~" else (a, b) if op == "=~" else (b, a)
        for a, op, b in table[["lhs", "op", "rhs"]].to_numpy()
    ]
    return table.set_axis(pd.Index(keys, tupleize_cols=False))[table["est"].to_numpy() != 0]


def assert_same(fit, theirs):
    assert (fit.deviance, fit.df, fit.bic) == pytest.approx(
        tuple(theirs[["chisq", "df", "bic"]].iloc[0]), abs=1e-4
    )
    for standardized, columns in (False, ["est", "se"]), (True, ["std", "std_se"]):
        ours = fit.estimates(standardized=standardized)
        assert len(ours) == len(theirs)
        expected = dict(zip(theirs.index, theirs[columns].to_numpy(), strict=True))
        for a, arrow, b, *found in ours[["left", "arrow", "right", "estimate", "se"]].to_numpy():
            key = (a, b) if arrow == "->" else frozenset((a, b))
            assert found == pytest.approx(expected[key], rel=5e-4, abs=5e-5), key


@pytest.mark.parametrize("model", MODELS)
def test_estimates_and_errors_are_lavaans(lavaan, rows, model, tmp_path):
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    fit = ha.fit(model, rows)
    assert fit.converged
    assert fit.proper
    assert_same(fit, in_lavaan(lavaan, model, path))
    assert_same(fit, in_lavaan(lavaan, fit.to_lavaan(), path))
    assert read_graph(fit.to_lavaan()) == read_graph(fit.graph.to_lavaan()) == fit.graph


def test_robust_errors_are_lavaans(lavaan, rows, tmp_path):
    skewed = rows.assign(x2=np.exp(rows["x2"] / rows["x2"].std()))
    skewed.to_csv(path := tmp_path / "rows.csv", index=False)
    model = THREE + "; g ~ f + age; x2 ~ x1"
    theirs = in_lavaan(lavaan, model, path, "robust.huber.white")
    assert_same(ha.fit(model, skewed, robust=True), theirs)


def test_three_factors_on_holzinger(shared):
    fit = ha.fit(THREE, shared / "tables" / "holzinger" / "data.csv")
    assert (round(fit.deviance, 3), fit.df) == (85.306, 24)


def test_the_command_keeps_the_models_markers(rows, tmp_path):
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    model = "f =~ NA*x1 + x2 + 1*x3"
    printed = CliRunner().invoke(main, ["fit", str(path), "--graph", model, "--json", "--effects"])
    record = json.loads(printed.stdout)
    assert [row["estimate"] for row in record["estimates"][:3]] == pytest.approx(
        [rows.cov().loc["x1", "x2"] / rows.cov().loc[other, "x3"] for other in ("x2", "x1")] + [1]
    )
    assert read_graph(printed.stdout) == read_graph(model)


def test_a_heywood_case_is_reported_and_a_proper_climb_stops_at_its_boundary():
    matrix = np.array([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]])
    fit = ha.fit("f =~ X1 + X2 + X3", ha.Covariance(matrix, n=200, ddof=0))
    assert fit.error_covariance.loc["X1", "X1"] == pytest.approx(1 - 0.8 * 0.8 / 0.5)
    assert "IMPROPER SOLUTION: the error variance is negative at 'X1'" in fit.summary()
    bounded = climb(matrix, fit.graph.directed, fit.graph.bidirected)
    assert bounded.converged
    assert np.abs(bounded.weights[3, :3]) == pytest.approx([1, 0.8, 0.8], abs=1e-4)


def test_factors_that_correlate_beyond_one_are_reported():
    matrix = np.kron([[0.3, 0.4], [0.4, 0.3]], np.ones((2, 2))) + 0.7 * np.eye(4)
    fit = ha.fit("f =~ X1 + X2; g =~ X3 + X4", ha.Covariance(matrix, n=200))
    assert fit.estimates(standardized=True)["estimate"][4] == pytest.approx(4 / 3)
    assert "covariances of 'f' and 'g' imply" in fit.summary()


@pytest.mark.parametrize(
    ("model", "named"),
    [
        ("f =~ x1 + x2", "f -> x2"),
        ("f =~ x1 + x2 + x3; x1 ~~ x2", "x1 <-> x2"),
        ("f =~ x1 + x2 + x3; g =~ x4 + x5; f ~~ 0*g", "g -> x5"),
        ("f =~ x1 + x2 + x3; g =~ x4 + x5 + x6; top =~ f + g", "top -> g"),
        ("f =~ x1 + x2 + x3 + x4 + x5 + x6; g =~ x1 + x2 + x3 + x4 + x5 + x6", "f -> x2"),
    ],
)
def test_a_model_that_is_not_identified_is_refused(rows, model, named):
    with pytest.raises(GraphError, match=f"not identified.*{named}"):
        ha.fit(model, rows)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("f =~ x1", "copy of its one indicator"),
        ("f =~ x1 + 1*x2 + x3", "fixes 2 parameters"),
        ("f =~ x1 + x2 + x3; f ~~ 1*f", r"f =~ NA\*x1"),
        ("f =~ x1 + 2*x2 + x3", r"Remove '2\*'"),
        ("f =~ start(2)*x1 + x2 + x3", r"Remove 'start\(2\)\*'"),
        ("f =~ x1 + x2 + x3; x1 ~~ 1*x1", r"Remove '1\*'"),
        ("f =~ x1 + k*x2 + k*x3", "label 'k'"),
    ],
)
def test_a_constraint_that_a_graph_cannot_hold_is_refused(model, message):
    with pytest.raises(GraphError, match=message):
        read_graph(model)


def test_a_rotation_leaves_errors_only_on_what_it_does_not_move(rows):
    items = [f"x{i}" for i in range(1, 7)]
    loadings = [(factor, "->", item) for factor in "fg" for item in items]
    graph = ADMG([*items, "y", "f", "g"], [*loadings, ("x5", "->", "y")], hidden=["f", "g"])
    data = ha.load(rows, columns=graph.observed)
    rng = np.random.default_rng(0)
    start = rng.uniform(0.2, 0.6, (9, 9)) * graph.directed, np.diag([0.5] * 7 + [1, 1])
    free = Fit(graph, data, climb(data.correlation, graph.directed, graph.bidirected, start=start))
    pinned = ha.fit(ADMG(graph.nodes, graph.edges[:-1], graph.hidden), rows)
    assert free.converged
    assert (free.deviance, free.df) == pytest.approx((pinned.deviance, pinned.df))
    for standardized in False, True:
        found, known = (
            fit.estimates(standardized=standardized).set_index(["left", "right"])["se"]
            for fit in (free, pinned)
        )
        assert found[[(a, b) for a, _, b in loadings]].isna().all()
        steady = [("x5", "y"), *((item, item) for item in items)]
        assert found[steady].to_numpy() == pytest.approx(known[steady].to_numpy(), rel=1e-4)


def test_slopes_and_observed_information_are_the_misfits_derivatives(rows):
    graph = read_graph("f =~ x1 + x2 + x3; g =~ x4 + x5; g ~ f + age; x2 ~ x1; x3 ~~ x5; f ~~ age")
    sample, model = rows[list(graph.observed)].corr().to_numpy(), ha.random_model(graph)
    values = model.coefficients.to_numpy(), model.error_covariance.to_numpy()
    here = HiddenInformation(graph.directed, graph.bidirected, *values, 1, np.array([6, 7]))
    every = here.parameters
    steps = 1e-6 * np.eye(len(every.kind))
    pairs = [(here.moved(every, step), here.moved(every, -step)) for step in steps]
    misfits = np.array([[gaussian_misfit(at.implied[:6, :6], sample) for at in p] for p in pairs])
    slopes = np.array([[at.slopes(sample, every) for at in pair] for pair in pairs])
    assert here.slopes(sample, every) == pytest.approx(np.diff(misfits)[:, 0] / 4e-6, abs=1e-6)
    curvature = (slopes[:, 1] - slopes[:, 0]) / 2e-6
    assert here.between(every, every, sample) == pytest.approx(curvature, abs=1e-6)


def test_effects_are_among_the_observed_nodes_and_pass_through_factors(rows):
    fit = ha.fit("f =~ x1 + x2 + x3; f ~ age; y ~ f + age", rows)
    effects, weights = fit.effects(), fit.coefficients
    assert set(effects.table()["effect"]) <= set(fit.graph.observed)
    through = weights.loc["age", "f"] * weights.loc["f", "y"]
    assert effects["age", "y"].indirect == pytest.approx(through)
    # The marker's loading is fixed, so the effect on it is as uncertain as that on the factor.
    on_factor = fit.estimates().set_index(["left", "right"]).loc["age", "f"]
    assert effects["age", "x1"].se == pytest.approx(on_factor["se"])
    assert "age on y" in repr(effects)
    with pytest.raises(ha.SettingError, match="'f' is hidden"):
        effects["f", "y"]


def test_a_fit_scores_samples_and_starts_another(rows):
    fit = ha.fit(THREE, rows)
    assert fit.loglik_of(rows) == pytest.approx(fit.loglik)
    assert np.allclose(fit.model.covariance, fit.covariance)
    assert tuple(fit.sample(5)) == fit.graph.observed
    assert ha.fit(THREE, rows, start=fit).sweeps == 0
    other = ha.fit(THREE, rows, markers={"f": "x3", "g": "g"})
    assert np.allclose(other.covariance, fit.covariance)
    assert other.coefficients.loc["f", "x3"] == pytest.approx(1)
    assert other.error_covariance.loc["g", "g"] == pytest.approx(1)
