"""Declared clusters, time and weights."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main

MODEL = "b ~ a; c ~ b; d ~ c + a; e ~ d; c ~~ e"


@pytest.fixture
def survey(simulate):
    rng = np.random.default_rng(1)
    site = rng.integers(40, size=1200)
    frame = simulate(1200, errors=lambda rng, shape: rng.standard_t(6, shape))
    return (frame + rng.standard_normal((40, 5))[site]).assign(site=site, w=rng.uniform(1, 9, 1200))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"cluster": "site"}, 'cluster = "site"'),
        ({"weights": "w"}, 'sampling.weights = "w"'),
        ({"cluster": "site", "weights": "w"}, 'cluster = "site", sampling.weights = "w"'),
        ({"robust": True}, 'estimator = "MLR"'),
    ],
)
def test_robust_errors_are_lavaans(survey, in_lavaan, ours, theirs):
    call = f'parameterEstimates(sem("{MODEL}", d, fixed.x = FALSE, {theirs}))'
    expected = in_lavaan(survey, call).query("op != '~1'")
    arrows = expected.op.map({"~": "->", "~~": "<->"})
    expected.index = [
        f"{r.rhs}{a}{r.lhs}" if a == "->" else f"{r.lhs}{a}{r.rhs}"
        for r, a in zip(expected.itertuples(), arrows, strict=True)
    ]
    graph = ha.ADMG.parse("a -> b -> c -> d -> e; a -> d; c <-> e")
    found = ha.fit(graph, survey, **ours).estimates()
    found.index = found.left + found.arrow + found.right
    np.testing.assert_allclose(found.estimate[expected.index], expected.est, rtol=1e-4)
    np.testing.assert_allclose(found.se[expected.index], expected.se, rtol=1e-3)


def test_a_total_effects_error_allows_for_clusters_as_the_jackknife_does(survey):
    def effect(rows):
        return ha.fit("a -> b -> c", rows, cluster="site").effects()["a", "c"]

    without = [effect(survey[survey.site != site]).estimate for site in range(40)]
    assert effect(survey).se == pytest.approx(np.std(without) * 39**0.5, rel=0.1)


def test_errors_over_time_cover():
    rng, misses = np.random.default_rng(0), np.zeros(2)
    for _ in range(100):
        rows = pd.DataFrame(rng.standard_normal((600, 2)), columns=[*"ab"]).ewm(alpha=0.3).mean()
        misses += [
            ha.fit("a -> b", rows, **o).estimates().p_value[0] < 0.05 for o in ({}, {"lags": 0})
        ]
    assert misses[0] > 20
    assert misses[1] < 14


@pytest.mark.kernel
def test_weights_act_as_repeated_rows_even_with_gaps(simulate):
    frame = simulate(150).mask(np.random.default_rng(0).random((150, 5)) < 0.1)
    counts = np.random.default_rng(0).integers(0, 4, 150)
    weighted = ha.load(frame.assign(w=counts), weights="w", plain=True)
    repeated = ha.load(frame.loc[frame.index.repeat(counts)], plain=True)
    np.testing.assert_allclose(weighted.covariance, repeated.covariance, atol=1e-4)
    np.testing.assert_allclose(weighted.mean, repeated.mean, atol=1e-4)
    kish = counts.sum() ** 2 / (counts**2).sum()
    assert ha.load(simulate(150).assign(w=counts), weights="w").n == round(kish)


def test_within_clusters_is_the_regression_with_their_effects(survey):
    terms = pd.get_dummies(survey[["a", "site"]].astype({"site": str}), dtype=float)
    fitted = ha.fit("a -> b", survey, cluster="site", within=True)
    assert fitted.coefficients.loc["a", "b"] == pytest.approx(
        np.linalg.lstsq(terms, survey.b)[0][0]
    )


def test_what_describes_the_clusters_rests_on_their_number(simulate):
    rng, site, frame = np.random.default_rng(0), np.arange(2000) % 80, simulate()
    size, other, noise = rng.standard_normal((3, 80))[:, site]
    frame = frame.assign(e=frame.e + size + noise, size=size, other=other, site=site)
    result = ha.learn(frame, cluster="site")
    assert result.probability("size", "e") > 0.9
    assert result.probabilities()["other"].max() < 0.9
    within = ha.learn(frame, cluster="site", exclude=["size", "other"])
    assert set(within.graph.edges) <= set(result.graph.edges)


def series(n, seed=0):
    """x drives y a period later, and y drives z at once."""
    rows = np.random.default_rng(seed).standard_normal((n, 3))
    for t in range(1, n):
        rows[t, :2] += 0.6 * rows[t - 1, 0], 0.5 * rows[t - 1, 0] + 0.4 * rows[t - 1, 1]
        rows[t, 2] += 0.8 * rows[t, 1]
    return pd.DataFrame(rows, columns=[*"xyz"])


def test_lags_are_earlier_and_free_to_correlate(tmp_path):
    frame = series(800)
    frame["quarter"] = [f"{1800 + t // 4} Q{1 + t % 4}" for t in range(800)]
    result = ha.learn(frame.sample(frac=1, random_state=0), time="quarter")
    assert ("x[t-1]", "->", "x") in result.determined
    assert result.probability("x[t-1]", "y") > 0.9
    assert not any(edge.right.endswith("]") for edge in result.determined)
    assert result.probabilities("causes").filter(like="[t-1]").max().max() == 0
    assert result.effect("x[t-1]", "y").low < 0.5 < result.effect("x[t-1]", "y").high
    assert result.graph == ha.learn(frame, exclude="quarter", lags=1).graph
    result.save(tmp_path / "r.json")
    assert str(ha.load_result(tmp_path / "r.json")) == str(result)
    for search in ha.pc, ha.ges:
        assert ("x[t-1]", "y") in search(frame, time="quarter").graph.directed_edges


def test_a_lag_never_crosses_a_gap_or_a_cluster():
    frame = pd.concat([series(30, seed).assign(who=seed, t=range(30)) for seed in range(4)])
    frame = frame[(frame.t != 12) & ((frame.t != 20) | (frame.who != 1))]
    data = ha.load(frame[::-1], cluster="who", time="t", lags=2, within=False, plain=True)
    wide = frame.set_index(["who", "t"]).reindex(pd.MultiIndex.from_product([range(4), range(30)]))
    expected = pd.concat([wide.groupby(level=0).shift(k) for k in range(3)], axis=1).dropna()
    np.testing.assert_array_equal(np.unique(data.rows, axis=0), np.unique(expected, axis=0))
    days = series(60).assign(day=pd.bdate_range("2020-01-06", periods=60))
    assert len(ha.load(days, time="day").rows) == 59


def test_a_short_panel_is_not_biased_by_its_centring():
    rng = np.random.default_rng(0)
    frame = pd.concat(
        (series(31, seed)[20:] + 3 * rng.standard_normal(3)).assign(who=seed) for seed in range(500)
    )
    fitted = ha.fit('"x[t-1]" -> x', frame, cluster="who", lags=1, within=True)
    assert fitted.coefficients.loc["x[t-1]", "x"] == pytest.approx(0.6, abs=0.03)  # Not 0.43.


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"t": [1, 2] * 20}, {"time": "t"}, "occurs more than once.*cluster="),
        ({"t": "01/02/2024"}, {"time": "t"}, "whose place in time is unclear"),
        ({"g": range(40)}, {"cluster": "g"}, "some of those must have several rows"),
        ({"g": 1}, {"cluster": "g"}, "two or more clusters"),
        ({"w": [1, -1] * 20}, {"weights": "w"}, "weight in row 2 .* is -1"),
        ({"w": "heavy"}, {"weights": "w"}, "must be numbers"),
        ({"x[t-1]": np.arange(40) % 7}, {"lags": 1}, "would be named"),
        ({}, {"lags": 38}, "Give fewer lags"),
        ({}, {"lags": 50}, "Give fewer lags"),
        ({}, {"cluster": "school"}, "no column named 'school'"),
    ],
)
def test_a_design_that_cannot_be_is_refused(columns, options, message):
    with pytest.raises(ha.DataError, match=message):
        ha.load(series(40).assign(**columns), **options)


def test_each_option_has_its_flag(survey, tmp_path):
    survey.assign(a=np.exp(survey.a)).to_csv(path := tmp_path / "a.csv", index=False)
    flags = "--cluster site --weights w --no-within --scales a=log --outliers keep --outcomes e"
    result = ha.learn(
        path,
        cluster="site",
        weights="w",
        within=False,
        scales={"a": "log"},
        outliers="keep",
        knowledge=ha.Knowledge(outcomes="e"),
    )
    assert CliRunner().invoke(main, ["learn", str(path), *flags.split()]).stdout == f"{result}\n"
    printed = CliRunner().invoke(main, ["fit", str(path), "--graph", "b -> c", "--cluster", "site"])
    assert printed.stdout == f"{ha.fit('b -> c', path, cluster='site')}\n"
