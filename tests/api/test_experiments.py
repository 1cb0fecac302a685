import json
import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main
from pyhybridadmg.errors import Error
from pyhybridadmg.results.calls import shell_call

CHAIN = [("a", "b"), ("b", "c"), ("c", "d")]


def rows(n, rng, b=lambda natural, error: natural, hidden=0.0):
    """Draw a -> b -> c -> d, in which observation directs nothing, and a lone e."""
    a, e, u, *errors = rng.standard_normal((6, n))
    b = b(0.8 * a + hidden * u + errors[0], errors[0])
    c = 0.7 * b + errors[1]
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": hidden * u - 0.6 * c + errors[2], "e": e})


def experiment(kind, n=1000, hidden=0.0, seed=0):
    rng = np.random.default_rng(seed)
    change = {
        "mean": lambda natural, _: natural + 1.5,
        "far": lambda natural, _: natural + 12,
        "variance": lambda natural, error: natural + 1.5 * error,
        "cut off": lambda natural, _: rng.normal(0, 1.7, n),
        "cut off alike": lambda natural, _: rng.normal(0, 1.64**0.5, n),
        "fixed": lambda natural, _: np.full(n, 2.0),
        "nearly fixed": lambda natural, _: rng.normal(0, 0.01, n),
    }[kind]
    control, treated = rows(2 * n, rng, hidden=hidden), rows(n, rng, change, hidden)
    parts = control.assign(arm="control"), treated.assign(arm="drug")
    return pd.concat(parts, ignore_index=True)


def learn(frame, **options):
    return ha.learn(frame, environment="arm", n_jobs=1, **options)


def likely_targets(result):
    table = result.interventions.table().query("probability > 0.9")
    return table[["condition", "target", "change"]].to_numpy().tolist()


@pytest.mark.parametrize("hidden", [0.0, 0.8])
@pytest.mark.parametrize("kind", ["mean", "variance", "cut off"])
def test_each_kind_of_intervention_names_its_target_and_directs_edges(kind, hidden):
    result = learn(experiment(kind, hidden=hidden))
    assert likely_targets(result) == [["drug", "b", kind]]
    assert result.graph.nodes == tuple("abcde")
    assert min(result.probability(a, b, "->") for a, b in CHAIN[1:]) > 0.9
    assert result.probability("b", "a", "->") < 0.1
    assert (result.probability("b", "d", "<->") > 0.9) == bool(hidden)
    effect = result.effect("b", "d")
    assert -0.5 < effect.low < 0.7 * -0.6 < effect.high <= 0
    assert effect.estimate == pytest.approx(0.7 * -0.6, abs=0.04)
    assert set(result.checks["verdict"]) == {"holds"}


@pytest.mark.parametrize("seed", range(3))
def test_a_cut_that_could_be_at_either_end_of_an_edge_names_neither(seed):
    frame = experiment("cut off alike", seed=seed)
    assert likely_targets(learn(frame)) == []
    assert likely_targets(learn(frame, targets={"drug": "b"})) == [["drug", "b", "cut off"]]


def test_observation_alone_does_not_direct_them():
    result = ha.learn(rows(3000, np.random.default_rng(0)), n_jobs=1)
    assert result.probability("b", "c", "->") < 0.8


@pytest.mark.parametrize("kind", ["cut off", "fixed", "nearly fixed"])
def test_a_cut_does_not_weaken_the_weights_into_its_target(kind):
    result = learn(experiment(kind, n=20_000), knowledge=ha.Knowledge(randomized="a"))
    assert likely_targets(result) == [["drug", "b", "cut off"]]
    assert list(result.graph.directed_edges) == CHAIN
    assert not result.graph.bidirected_edges
    assert result.fit.coefficients.loc["a", "b"] == pytest.approx(0.8, abs=0.02)
    assert result.effect("a", "d").estimate == pytest.approx(0.8 * 0.7 * -0.6, abs=0.02)


def test_a_small_condition_that_is_shifted_far_is_neither_junk_nor_dependence():
    result = learn(experiment("far").iloc[:2012])
    assert (result.fit.data.outliers, result.n) == ((), 2010)
    assert set(result.fit.data.scales.values()) == {"raw"}
    assert likely_targets(result) == [["drug", "b", "mean"]]


def test_junk_gaps_and_logarithms_are_still_dealt_with():
    frame = experiment("mean")
    frame.loc[2500, [*"abcde"]] = 9, -9, 9, 9, -9
    frame["c"] = np.exp(frame["c"]).mask(np.arange(len(frame)) % 11 == 0)
    result = learn(frame)
    assert (result.fit.data.outliers, result.fit.data.scales["c"]) == ((2501,), "log")
    assert likely_targets(result) == [["drug", "b", "mean"]]


def test_ratings_that_reach_their_ceiling_are_not_taken_for_a_changed_variance():
    frame = experiment("mean", 400)
    frame = frame.assign(**{c: np.digitize(frame[c], [-1.5, -0.5, 0.5, 1.5]) for c in "abcd"})
    assert likely_targets(learn(frame)) == [["drug", "b", "mean"]]


def test_an_incomplete_list_of_targets_is_completed_unless_it_is_declared_complete():
    frame = experiment("mean")
    frame["e"] += frame["arm"] == "drug"
    partly = learn(frame, targets={"drug": "b"})
    assert likely_targets(partly) == [["drug", "b", "given"], ["drug", "e", "mean"]]
    closed = learn(frame, targets={"drug": "b"}, other_targets=False)
    assert closed.targets.loc["drug"].tolist() == [0, 1, 0, 0, 0]
    assert "More than the named targets set 'drug' apart" in str(closed)
    assert not closed.graph.adjacent[4].any()


def test_the_reference_is_the_declared_control_or_else_the_central_condition():
    rng = np.random.default_rng(1)
    arms = {name: rows(300, rng).assign(arm=name) for name in "wxyz"}
    for name, column in zip("wxz", "dea", strict=True):
        arms[name][column] += 1
    assert learn(frame := pd.concat(arms.values())).interventions.reference == "y"
    assert learn(frame, targets={"w": []}).interventions.reference == "w"


def test_without_a_control_the_references_target_is_not_ascribed_to_others():
    frame = experiment("mean")
    frame["e"] += frame["arm"] == "control"
    result = learn(frame, targets={"control": "e", "drug": "b"}, other_targets=False)
    assert result.targets["e"].fillna(-1).tolist() == [1, -1]
    assert result.probabilities()["e"].max() < 0.2


def test_a_batch_that_moves_most_columns_makes_nothing_sure():
    frame = experiment("mean").assign(f=np.random.default_rng(5).normal(size=3000))
    frame.loc[frame["arm"] == "drug", [*"aef"]] += 1
    result = learn(frame)
    assert result.checks.set_index("assumption")["verdict"].eq("fails").sum() == 1
    assert result.targets.max(axis=None) < 0.9
    assert not result.determined


def test_factors_are_still_found():
    rng = np.random.default_rng(2)
    values = 0.8 * rng.standard_normal((2000, 1)) + 0.6 * rng.standard_normal((2000, 8))
    frame = pd.DataFrame(values, columns=[*"abcdefgh"]).assign(arm=np.arange(2000) // 1500)
    frame["a"] += frame["arm"]
    frame["b"] += 0.5 * frame["a"]
    result = learn(frame)
    assert result.graph.hidden == ("H1",)
    assert ("a", "->", "b") in result.determined
    assert likely_targets(result) == [["1", "a", "mean"]]
    assert result.effect("a", "b").low < 0.5 < result.effect("a", "b").high
    assert result.probability("c", "d", "<->") > 0.9


def test_the_order_and_units_of_the_table_do_not_matter():
    frame = experiment("cut off")
    other = frame.sample(frac=1, random_state=0).iloc[:, ::-1].assign(b=lambda t: 1e4 * t["b"])
    first, second = learn(frame), learn(other)
    pd.testing.assert_frame_equal(first.targets, second.targets, check_like=True)
    assert second.effect("b", "c").high * 1e4 == pytest.approx(first.effect("b", "c").high, 1e-3)


def test_a_saved_result_and_its_command_give_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiment("variance").to_csv("trial.csv", index=False)
    result = learn("trial.csv", targets={"drug": "b", "control": []}, other_targets=False)
    result.save("saved.json")
    for copy in ha.load_result("saved.json"), pickle.loads(pickle.dumps(result)):
        assert str(copy) == str(result)
        assert copy.effect("b", "d").low == result.effect("b", "d").low
    assert "drug: b >0.99 variance" in str(result)
    assert 'drug</bdi></td>\n    <td class="text prose">b (' in result._repr_html_()
    run = CliRunner().invoke(main, [*shlex.split(shell_call(result))[1:], "--json"])
    assert json.loads(run.stdout)["interventions"] == result.interventions.to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"environment": None, "targets": {"drug": "b"}, "exclude": "arm"}, "needs environment"),
        ({"environment": "arms"}, "arms"),
        ({"environment": "e", "exclude": "arm"}, "column of conditions"),
        ({"targets": {"drugs": "b"}}, "'control' and 'drug'"),
        ({"targets": {"drug": "z"}}, "'z'"),
        ({"other_targets": False}, "needs targets"),
        ({"method": "greedy"}, "takes no environment"),
        ({"lags": 1}, "cannot be combined with lags"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(Error, match=message):
        ha.learn(experiment("mean", 100), **{"environment": "arm", **options})
