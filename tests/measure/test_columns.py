"""Scales: text, logarithms, ranks, ratings and 0/1 columns."""

import ast
import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import pyhybridadmg as ha
from pyhybridadmg.cli import main


def ratings(frame, cuts=(-1.2, -0.3, 0.4, 1.4)):
    return (frame / frame.std()).apply(np.digitize, bins=cuts) + 1.0


@pytest.mark.parametrize(("n", "p"), [(12, 3), (40, 30), (100, 8), (2000, 16), (12_000, 4)])
def test_normal_rows_are_left_exactly_as_they_are(n, p):
    for seed in range(15):
        rows = ha.simulate(p, n, seed=seed).data
        data, plain = ha.load(rows), ha.load(rows, plain=True)
        assert (data.n, data.alternatives) == (n, ()) or "almost a weighted sum" in data.notes[0]
        np.testing.assert_array_equal(data.rows, rows)
        np.testing.assert_array_equal(data.correlation, plain.correlation)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_skew_is_undone_by_the_simplest_scale_that_does_it(simulate, gaps):
    frame = simulate().mask(np.random.default_rng(1).random((2000, 5)) < gaps)
    data = ha.load(frame.assign(a=np.exp(frame.a), b=np.exp(frame.b), d=frame.d**3))
    assert data.scales == {"a": "log", "b": "log", "c": "raw", "d": "ranks", "e": "raw"}
    np.testing.assert_allclose(data.correlation, ha.load(frame).correlation, atol=0.01)


def test_columns_that_are_far_from_normal_but_linear_stay_raw(simulate):
    def errors(rng, shape):
        return rng.exponential(size=shape) if seed % 2 else rng.uniform(0, 3, shape)

    for seed in range(6):
        data = ha.load(simulate(errors=errors, seed=seed) + 20)
        assert set(data.scales.values()) == {"raw"}
        assert not data.outliers


def test_a_mild_skew_keeps_its_units_and_adds_a_reading(simulate):
    frame = simulate(20_000)
    data = ha.load(frame.assign(e=np.exp(0.2 * frame.e)))
    assert data.scales["e"] == "raw"
    np.testing.assert_allclose(data.alternatives[0].correlation, frame.corr(), atol=1e-9)


def test_polychoric_and_polyserial_correlations_are_lavaans(simulate, in_lavaan):
    frame = simulate(5000)
    cut = ratings(frame).assign(b=1.0 * (frame.b > 0.5), c=1.0 * (frame.c > -0.4), e=frame.e)
    ours = ha.load(cut, scales=dict.fromkeys("abcd", "ordinal"))
    theirs = in_lavaan(cut, 'lavCor(d, ordered = c("a", "b", "c", "d"))')
    np.testing.assert_allclose(ours.correlation, theirs, atol=0.005)
    assert np.abs(cut.corr() - theirs).max().max() > 0.15


@pytest.mark.parametrize("rho", [-0.9, -0.3, 0.6, 0.95])
def test_a_tetrachoric_correlation_solves_its_table(rho):
    normal = stats.multivariate_normal(cov=[[1, rho], [rho, 1]])
    both, first, second = normal.cdf([0.3, -0.2]), *stats.norm.cdf([0.3, -0.2])
    weights = [both, first - both, second - both, 1 - first - second + both]
    table = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": weights})
    data = ha.load(pd.concat([table] * 4), scales="ordinal", weights="w")
    assert data.correlation[0, 1] == pytest.approx(rho, abs=2e-3)


def test_ratings_are_worth_as_many_rows_as_their_sampling_error_says():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        data = ha.load(1.0 * (rng.standard_normal((400, 2)) > [0, 0.5]), scales="ordinal")
        found.append(data.correlation[0, 1] * data.n**0.5)
    assert data.n < 200
    assert np.std(found) == pytest.approx(1, abs=0.12)


def test_a_switch_is_told_from_a_cut(simulate):
    def halve(name, value):
        return 2.0 * (value > 0.5) if name in "bd" else value

    for seed in range(4):
        switched, cut = simulate(4000, seed, act=halve), simulate(4000, seed)
        cut = cut.assign(b=halve("b", cut.b), d=halve("d", cut.d))
        assert [ha.load(each).scales["b"] for each in (switched, cut)] == ["0/1", "ordinal"]
    assert ha.learn(cut, knowledge=ha.Knowledge(randomized="b")).fit.data.scales["b"] == "0/1"


def test_counts_and_values_piled_at_a_limit_give_the_correlations_behind_them(simulate):
    frame = simulate(5000)
    piled = frame.assign(b=np.floor(np.exp(frame.b - 0.5)), d=frame.d.clip(upper=0))
    np.testing.assert_allclose(ha.load(piled).correlation, frame.corr(), atol=0.025)


def test_two_valued_text_and_ordered_categories(shared):
    frame = pd.read_csv(path := shared / "faults/yes-no.csv")
    data = ha.load(path, exclude=["level"])
    assert data.correlation[0, 1] == pytest.approx(0.3449, abs=1e-4)
    assert "no = 0, yes = 1" in data.notes[0]
    levels = ["low", "mid", "high"]
    ordered = frame.assign(level=pd.Categorical(frame.level, levels, ordered=True))
    for data in (
        ha.load(ordered, exclude=["member"]),
        ha.load(path, exclude="member", scales={"level": levels}),
    ):
        assert data.correlation[0, 1] == pytest.approx(0.5224, abs=1e-4)
        assert "low = 0, mid = 1, high = 2" in data.notes[0]


def test_text_with_more_levels_says_how_to_keep_it(simulate, tmp_path):
    frame = simulate(300)
    frame["pain"] = np.array(["None", "<1 h", ">=1 h"])[np.digitize(frame.pop("e"), [-1, 1])]
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(ha.DataError) as caught:
        ha.load(path)
    nominal, ordered = map(ast.literal_eval, re.findall(r"scales=({.*?})", str(caught.value)))
    assert ha.load(path, scales=nominal).names[4:] == ("pain=>=1 h", "pain=None")
    assert ha.load(path, scales=ordered).missing_cells == 0
    for flags in re.findall(r"\((--scales .*?)\)\.", str(caught.value)):
        assert CliRunner().invoke(main, ["pc", str(path), *shlex.split(flags)]).exit_code == 0
    with pytest.raises(ha.DataError, match="has 'None', which its levels"):
        ha.load(path, scales={"pain": ["<1 h", ">=1 h"]})
    assert ha.load(path, na_values="None").variable("pain").levels == ("<1 h", ">=1 h")


def test_a_nominal_column_is_a_regression_on_its_levels(simulate):
    frame = simulate(600)[["a"]]
    frame["arm"] = np.resize(["control", "high", "low"], 600)
    frame["y"] = frame.a + frame.arm.map({"control": 0, "high": 2, "low": 1}) + simulate(600, 1).a
    frame = frame.sample(frac=1, random_state=0)
    result = ha.learn(frame, scales={"arm": "nominal"}, knowledge=ha.Knowledge(randomized="arm"))
    assert {*result.determined} >= {("arm=high", "->", "y"), ("arm=low", "->", "y")}
    assert "arm=high <-> arm=low" not in str(result).replace('"', "")
    terms = pd.get_dummies(frame[["a", "arm"]], dtype=float)
    slopes = np.linalg.lstsq(terms, frame.y)[0]
    effect = result.effect("arm=high", "y")
    assert effect.estimate == pytest.approx(slopes[2] - slopes[1])
    assert effect.units == "unit of y per change of arm from control to high"
    fitted = ha.fit('a -> y; "arm=high" -> y; "arm=low" -> y', frame, scales={"arm": "nominal"})
    assert fitted.coefficients.loc["arm=high", "y"] == pytest.approx(effect.estimate)


def test_effects_state_their_units_and_new_rows_get_the_same_scale(simulate):
    frame = simulate()
    skewed = frame.assign(e=np.exp(frame.e))
    result = ha.learn(skewed, knowledge=ha.Knowledge(outcomes="e"))
    effect = result.effect("d", "e")
    assert effect.low < 0.7 < effect.high
    assert "log(e) per unit of d" in str(effect)
    assert "'e' in natural logarithms" in str(result.effects())
    on_logs = ha.fit(result.graph, frame).loglik_of(frame)
    assert result.fit.loglik_of(skewed) == pytest.approx(on_logs - frame.e.sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scales": {"a": "sqrt"}}, "The scale of 'a' must be"),
        ({"scales": {"z": "log"}}, "no column named 'z'"),
        ({"scales": {"a": "log"}}, "'a' has -.* no logarithm"),
        ({"scales": {"a": "nominal"}}, "from 2 to 100 levels"),
        ({"scales": {"a": {1, 2}}}, "a set has no order"),
        ({"outliers": True}, "outliers must be one of"),
        ({"plain": "yes"}, "plain must be True or False"),
        ({"weights": [1, 2]}, "must name a column"),
        ({"lags": -1}, "lags must be a whole number"),
    ],
)
def test_bad_options_are_named(simulate, options, message):
    with pytest.raises(ha.Error, match=message):
        ha.load(simulate(200), **options)


def test_options_that_come_too_late_are_refused(simulate):
    frame = simulate(500)
    skewed = ha.load(np.exp(frame))
    for options in ({"plain": True}, {"cluster": "a"}):
        with pytest.raises(ha.SettingError, match="already loaded"):
            ha.learn(skewed, **options)
    assert ha.load(ha.load(frame), plain=True).plain
    with pytest.raises(ha.SettingError, match="lags needs the rows"):
        ha.load(io.StringIO(frame.cov().to_csv()), n=500, lags=1)


def test_a_linear_system_with_positive_skewed_errors_keeps_its_units():
    for seed in range(5):
        errors = np.random.default_rng(seed).lognormal(0, 0.7, (2000, 3))
        rows = errors @ [[1, 0.8, 0.6], [0, 1, 0], [0, 0, 1]]
        assert set(ha.load(rows).scales.values()) == {"raw"}


def test_a_neighbours_slight_loss_does_not_undo_a_large_gain(shared):
    scales = ha.load(next((shared / "data/wine-quality-red").glob("*.*.txt"))).scales
    assert scales["free_sulfur_dioxide"] == scales["total_sulfur_dioxide"] == "log"


def test_a_column_that_only_labels_the_rows_is_left_out_unless_asked_for():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    frame["subject_id"], frame["paid"] = rng.permutation(90)[:60], rng.permutation(60)
    frame["site_id"] = rng.integers(4, size=60)
    data = ha.load(frame)
    assert data.names == ("a", "b", "paid", "site_id")
    assert "'subject_id' only labels the rows" in data.notes[0]
    for options in {"plain": True}, {"columns": [*frame]}, {"scales": {"subject_id": "raw"}}:
        assert ha.load(frame, **options).names == (*frame,)


def test_a_column_that_the_knowledge_names_is_a_variable_though_it_looks_like_a_label():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"year_id": rng.permutation(60) + 1960, "a": rng.normal(size=60)})
    frame["b"] = frame["year_id"] / 10 + rng.normal(size=60)
    knowledge = ha.Knowledge(tiers=[["year_id"], ["a", "b"]])
    assert ha.learn(frame, knowledge=knowledge, margins=False).graph.edges == (
        ("year_id", "->", "b"),
    )
