import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ha.random_model(ha.ADMG.parse("a -> b -> c"), seed=1).sample(200)
    rows.to_csv("d.csv", index=False)
    return rows


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_too_many_replicates_are_refused_before_the_search(monkeypatch):
    monkeypatch.setattr("pyhybridadmg.api.learn.learn", failing(AssertionError))
    run = CliRunner().invoke(main, "learn d.csv --bootstrap 200000")
    assert run.exit_code == 1
    assert "--bootstrap" in run.stderr


def assert_kept_without_a_bootstrap(arguments, reason):
    run = CliRunner().invoke(main, f"learn {arguments} --bootstrap 3 --save r.json --export g.txt")
    saved = ha.load_result("r.json")
    assert (run.exit_code, run.stdout, saved.bootstrap) == (0, f"{saved}\n", None)
    assert reason in run.stdout
    assert ha.read_graph("g.txt") == saved.graph


def test_the_result_is_kept_when_no_resample_can_be_searched():
    wide = pd.DataFrame(np.random.default_rng(0).standard_normal((14, 12))).add_prefix("x")
    wide.to_csv("wide.csv", index=False)
    assert_kept_without_a_bootstrap("wide.csv --effort 0.05", "No resample could be searched")


def test_the_result_is_kept_when_ctrl_c_comes_before_any_replicate(monkeypatch):
    monkeypatch.setattr("pyhybridadmg.evaluation.bootstrap._search", failing(KeyboardInterrupt))
    assert_kept_without_a_bootstrap("d.csv", "interrupted before a replicate")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_prints_and_saves_the_result_with_the_replicates_so_far(tmp_path, n_jobs):
    # The child sets its own handler, as SIGINT is ignored in a background job.
    script = """import itertools, pathlib, signal
from pyhybridadmg.cli import main
from pyhybridadmg.evaluation import bootstrap
signal.signal(signal.SIGINT, signal.default_int_handler)
search, calls = bootstrap._search, itertools.count()
def counted(*arguments):
    if next(calls) == 20:
        pathlib.Path("begun").touch()
    return search(*arguments)
bootstrap._search = counted
main()"""
    arguments = f"learn d.csv --bootstrap 50000 --save r.json --json --n-jobs {n_jobs}".split()
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE
    ) as run:
        try:
            deadline = time.monotonic() + 300
            while not (tmp_path / "begun").exists():
                assert run.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
            early = ha.load_result("r.json")
            run.send_signal(signal.SIGINT)
            printed = json.loads(run.communicate(timeout=60)[0])
        finally:
            run.kill()
    saved = ha.load_result("r.json")
    assert (run.returncode, saved.graph, saved.cut_short) == (0, early.graph, None)
    assert 0 < saved.bootstrap.replicates == printed["bootstrap"]["replicates"] < 50000
    assert saved.bootstrap.frequency("b", "c") == 1
