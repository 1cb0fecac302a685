import json
import math
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import pyhybridadmg as ha
from pyhybridadmg.cli import main
from pyhybridadmg.evaluation.study import trial
from pyhybridadmg.evaluation.study.design import FULL, METHODS, QUICK, Run, runs_of
from pyhybridadmg.evaluation.study.trial import Outcome

SMALL = {"p_values": [4], "n_values": [], "graphs": 2}
TIMES = ["seconds", "cpu_seconds"]


@pytest.fixture(scope="module")
def small():
    return ha.study(**SMALL)


def test_the_design_is_the_thesiss_and_the_quick_one_is_part_of_it():
    runs = runs_of(FULL, METHODS, {})
    assert len(runs) == 9 * 50 * 4
    assert set(runs_of(QUICK, METHODS, {})) < set(runs)
    left_out = set(runs) - set(runs_of(FULL, METHODS, {("greedy", 30): 10}))
    assert left_out == {Run("greedy", 30, 10_000, i) for i in range(10, 50)}


def test_the_metrics_are_those_of_the_recorded_graph(small):
    assert len(small.table) == 8
    for row in small.table.itertuples():
        run = Run(row.method, row.p, row.n, row.replicate)
        model, rows, new_rows, _ = trial.problem_of(run, 0)
        graph = ha.ADMG.parse(row.graph, model.graph.nodes)
        found = ha.fit(graph, rows)
        density = stats.multivariate_normal(rows.mean(), found.covariance)
        assert row.status == "ok"
        assert row.bic_gap == pytest.approx(found.bic - ha.fit(model.graph, rows).bic, abs=1e-3)
        assert row.test_loglik == pytest.approx(density.logpdf(new_rows).mean(), abs=1e-5)
        assert row.f1 == ha.compare(graph, model.graph).f1
        assert 0 < row.cpu_seconds < row.seconds + 0.02


def test_a_result_pickles_and_prints(small):
    assert str(pickle.loads(pickle.dumps(small))) == str(small)
    assert all(name in str(small) for name in METHODS.values())


def test_failed_and_late_runs_are_kept_and_counted(monkeypatch, tmp_path):
    def broken(*_, **__):
        raise FloatingPointError("overflow")

    monkeypatch.setattr(trial, "lrps_ges", broken)
    result = ha.study(tmp_path, methods=["greedy", "lrps_ges"], time_limit=1e-6, **SMALL)
    assert list(result.table.status) == ["time limit"] * 2 + ["failed"] * 2
    counts = result.summary()[["runs", "timed_out", "failed"]]
    assert counts.to_numpy().tolist() == [[2, 2, 0], [2, 0, 2]]
    assert "2 failed with FloatingPointError: overflow" in str(result)
    pd.testing.assert_frame_equal(ha.Study.read(tmp_path).table, result.table)
    assert "2 failed runs" in result.plot().legends[0].get_title().get_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("jobs", "how"), [("1", "SIGINT"), ("2", "SIGKILL")])
def test_a_killed_study_resumes_with_no_run_lost_or_repeated(tmp_path, jobs, how):
    options = ["--methods", "lrps_ges", "--p-values", "4", "--n-values", "", "--jobs", jobs]
    command = [sys.executable, "-m", "pyhybridadmg", "study", tmp_path, "--graphs", "500", *options]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        while len(list(tmp_path.glob("runs/*.json"))) < 2 and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(getattr(signal, how))
        # This returns only once the workers, which share the pipe, have gone too.
        assert b"Traceback" not in child.communicate(timeout=120)[1]
    before = ha.Study.read(tmp_path).table
    assert 2 <= len(before) < 500
    design = SMALL | {"methods": "lrps_ges", "graphs": int(before.replicate.max()) + 3}
    after = ha.study(tmp_path, **design).table
    pd.testing.assert_frame_equal(after.merge(before), before)  # Equal times: none ran twice.
    unbroken = ha.study(**design).table
    pd.testing.assert_frame_equal(after.drop(columns=TIMES), unbroken.drop(columns=TIMES))


def test_a_folder_is_not_mixed_up_with_another_study_or_other_files(tmp_path):
    design = SMALL | {"methods": "lrps_ges", "graphs": 1}
    ha.study(tmp_path / "a", **design)
    with pytest.raises(ha.SettingError, match="seed = 0"):
        ha.study(tmp_path / "a", seed=1, **design)
    with pytest.raises(ha.SettingError, match="other files"):
        ha.study(tmp_path, **design)
    with pytest.raises(ha.DataError, match="no study"):
        ha.Study.read(tmp_path)
    next(tmp_path.glob("a/runs/*")).write_text("{")
    with pytest.raises(ha.DataError, match="damaged"):
        ha.study(tmp_path / "a", **design)


def made_up(hybrid_f1, hybrid_seconds):
    rng, outcomes = np.random.default_rng(0), {}
    for run in runs_of(FULL._replace(graphs=5), METHODS, {}):
        ours = run.method == "hybrid"
        f1 = (hybrid_f1(run) if ours else 0.5) + rng.normal(0, 0.001)
        seconds = hybrid_seconds(run) if ours else 1
        outcomes[run] = Outcome("ok", 1 - f1, f1, f1, f1, seconds, seconds)
    return ha.Study(outcomes, 0, None)


def test_the_claims_follow_the_numbers():
    assert set(made_up(lambda _: 0.9, lambda _: 1).claims().verdict) == {"held"}
    worse = made_up(lambda _: 0.1, lambda run: run.n).claims()
    assert list(worse.verdict) == ["did not hold"] * 6 + ["in part"]
    mixed = made_up(lambda run: 0.9 if run.p < 20 else 0.1, lambda _: 1).claims().iloc[0]
    assert mixed.verdict == "in part"
    assert mixed.evidence == "6 of 10 comparisons; beyond chance, 6 better and 4 worse"


def test_the_panels_show_the_means_with_t_intervals():
    result = made_up(lambda run: 1 / run.p, lambda _: 1)
    axes = result.plot().axes
    assert [len(ax.containers) for ax in axes] == [4] * 8
    means, _, (bars,) = axes[2].containers[1]
    np.testing.assert_allclose(means.get_ydata().astype(float), 1 / np.array(FULL.p_values), 0.05)
    f1 = result.table.query("method == 'hybrid' and p == 5").f1
    expected = stats.ttest_1samp(f1, 0).confidence_interval()
    np.testing.assert_allclose(bars.get_segments()[0][:, 1], expected)


def test_the_command_writes_the_tables_and_the_panels(tmp_path, small):
    arguments = ["study", str(tmp_path), "--p-values", "4", "--n-values", "", "--graphs", "2"]
    done = CliRunner().invoke(main, [*arguments, "--fewer", "hybrid:4=1", "--json"])
    assert [row["runs"] for row in json.loads(done.stdout)["summary"]] == [2, 1, 2, 2]
    runs = pd.read_csv(tmp_path / "runs.csv").merge(small.table, on=list(Run._fields))
    assert all(map(math.isclose, runs.test_loglik_x, runs.test_loglik_y, strict=True))
    assert len(pd.read_csv(tmp_path / "summary.csv")) == 4
    assert "Class-aware F1" in (tmp_path / "panels.svg").read_text()


@pytest.mark.parametrize(
    "options",
    ["--methods pc", "--graphs 0", "--p-values x", "--n-values 5", "--fewer a", "--time-limit 0"],
)
def test_bad_options_get_a_message_and_make_no_folder(tmp_path, options):
    done = CliRunner().invoke(main, ["study", str(tmp_path / "new"), *options.split()])
    assert isinstance(done.exception, SystemExit)
    assert "Error" in done.stderr
    assert not (tmp_path / "new").exists()
