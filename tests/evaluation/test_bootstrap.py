import json
import pickle
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.evaluation import bootstrap as module
from pyhybridadmg.evaluation.bootstrap import bootstrap
from pyhybridadmg.results.bootstrap import Bootstrap
from pyhybridadmg.runtime.executors import process_pool


def collider(n, seed=0):
    """Rows from a -> c <- b, c -> d, with e apart."""
    a, b, c, d, e = np.random.default_rng(seed).standard_normal((5, n))
    c += a + b
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d + c, "e": e})


def test_equivalent_types_share_a_vote():
    found = bootstrap(collider(5000), 12, penalty=5)
    table = found.table().set_index(["left", "right"])
    assert table.to_dict("index") == {
        ("a", "c"): {"adjacent": 1, "->": 0.5, "<-": 0, "<->": 0.5},
        ("b", "c"): {"adjacent": 1, "->": 0.5, "<-": 0, "<->": 0.5},
        ("c", "d"): {"adjacent": 1, "->": 1, "<-": 0, "<->": 0},
    }
    assert [found.frequency("c", "a", "<-", count) for count in ("possible", "certain")] == [1, 0]
    assert (found.frequency("d", "c", "<-", "certain"), found.frequency("a", "e")) == (1, 0)


def test_knowledge_holds_in_each_replicate_and_narrows_its_class():
    known = ha.Knowledge(forbidden="a <-> c; c -- d", required="e -> a")
    found = bootstrap(collider(500), 6, knowledge=known)
    assert (found.frequency("e", "a", "->"), found.frequency("c", "d")) == (1, 0)
    assert (found.frequency("a", "c"), found.frequency("a", "c", "<->")) == (1, 0)


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_weak_edge_comes_back_as_often_as_theory_says(as_matrix):
    # BIC keeps an edge when |z| passes sqrt(log n). A sample right at that does so half the time.
    n = 400
    x, noise = np.linalg.qr(np.c_[np.ones(n), collider(n)[["a", "b"]]])[0][:, 1:].T
    r = np.sqrt(1 - n ** (-1 / n))
    rows = pd.DataFrame({"x": x, "y": r * x + np.sqrt(1 - r**2) * noise})
    data = ha.Covariance(rows.cov(), n) if as_matrix else rows
    found = bootstrap(data, 150, penalty="bic", effort=0.05, n_jobs=1)
    assert found.frequency("x", "y") == pytest.approx(0.5, abs=0.13)
    assert ("Gaussian draw" in str(found)) == as_matrix


def test_every_executor_gives_the_same_numbers(monkeypatch):
    rows = collider(30)
    alone = bootstrap(rows, 8, n_jobs=1)
    assert 0 < alone.table()["adjacent"].min() < 1
    assert bootstrap(rows, 8, seed=1).counts != alone.counts
    with ThreadPoolExecutor(3) as threads:
        assert bootstrap(rows, 8, threads) == alone
    with process_pool(1) as processes:
        assert bootstrap(rows, 8, processes) == alone
    monkeypatch.setattr(module, "_QUEUED_CELLS", 1)
    assert bootstrap(rows, 8, n_jobs=3) == alone


def test_singular_resamples_are_reported():
    rows = collider(40)[["c", "d"]].assign(rare=np.arange(40) == 3).astype(float)
    found = bootstrap(rows, 20)
    assert 0 < len(found.failures) == 20 - found.replicates
    assert "'rare' is constant" in found.failures[0].reason
    assert f"{len(found.failures)} of 20 resamples could not be searched" in str(found)
    assert found.frequency("c", "d") == 1
    with pytest.raises(ha.DataError, match="No resample"):
        bootstrap(np.random.default_rng(0).standard_normal((22, 20)), 5)


def test_rows_with_missing_cells_are_resampled_too():
    rows = collider(600).mask(np.random.default_rng(1).random((600, 5)) < 0.1)
    found = bootstrap(rows, 5, exclude="e")
    assert (found.nodes, found.frequency("c", "d"), found.failures) == (tuple("abcd"), 1, ())


def test_it_survives_json_and_pickle():
    found = bootstrap(collider(9), 10)
    assert found.failures
    assert Bootstrap.from_dict(json.loads(json.dumps(found.to_dict()))) == found
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(
    "arguments",
    [{"replicates": 0}, {"replicates": 2.5}, {"seed": -1}, {"executor": 4}, {"method": "best"}],
)
def test_bad_settings_are_refused(arguments):
    with pytest.raises(ha.SettingError, match=next(iter(arguments))):
        bootstrap(collider(50), **arguments)


def test_ctrl_c_in_a_search_ends_the_whole_run(monkeypatch):
    def interrupted(*arguments, **options):
        return replace(ha.learn(*arguments, **options), cut_short="interrupted")

    monkeypatch.setattr(module, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        bootstrap(collider(50), 3, n_jobs=1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_keeps_the_replicates_done_so_far(monkeypatch, n_jobs):
    resample = module._resample
    drawn = []

    def until_ctrl_c(dataset, rng):
        if len(drawn) == 3:
            raise KeyboardInterrupt
        return drawn.append(None) or resample(dataset, rng)

    class Prompt(ThreadPoolExecutor):
        def submit(self, *task):
            (future := Future()).set_result(super().submit(*task).result())
            return future

    expected = bootstrap(collider(30), 3)
    monkeypatch.setattr(module, "_resample", until_ctrl_c)
    monkeypatch.setattr(module, "ThreadPoolExecutor", Prompt)
    found = bootstrap(collider(30), 1000, n_jobs=n_jobs)
    assert (found.replicates, found.counts, found.cut_short) == (3, expected.counts, "interrupted")
    assert "3 of 1,000 replicates are done" in str(found)
    assert Bootstrap.from_dict(found.to_dict()) == found
