import io
import logging
import math
import pickle
import signal
import sys
import threading
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg import DAG, PAG, Oracle
from pyhybridadmg.independence import notice

SEARCHES = [ha.skeleton, ha.pc, ha.fci, ha.rfci]
CHAIN = Oracle(DAG.parse("a -> b -> c"))


@pytest.fixture(scope="module")
def frame():
    return ha.simulate(8, 2_000, seed=3).data


def one_factor(p):
    """No set separates any pair, so the tests never run out."""
    return ha.Covariance(np.eye(p) * 0.5 + 0.5, n=10**7)


@pytest.mark.parametrize("search", SEARCHES)
def test_results_are_immutable_and_picklable(search, frame):
    result = search(frame)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert (result.backend, result.n) == ("native", 2_000)
    assert "numba" in result.versions
    with pytest.raises(AttributeError):
        result.graph = None
    changed = result.p_max
    changed.iloc[0, 1] = 7
    assert result.p_max.iloc[0, 1] <= 1


@pytest.mark.parametrize("search", SEARCHES)
def test_one_variable_or_no_dependence_gives_no_edge(search):
    assert search(Oracle(DAG("a"))).graph.edges == ()
    assert search(Oracle(DAG("abc"))).separating_set("a", "c") == ()


def test_the_printout():
    assert str(ha.pc(Oracle(DAG.parse("a -> b <- c; d")))) == (
        "PC: 4 variables, Oracle at alpha = 0.05, 10 tests\n\n"
        "  a -> b\n  c -> b\n\nNo edge meets d."
    )


def test_contradictory_tests_give_a_pdag_that_says_so():
    result = ha.pc(Oracle(ha.ADMG.parse("a -> b <-> c <- d")), solve_confl=True)
    assert result.graph == ha.PDAG.parse("a -> b <-> c <- d")
    assert not result.valid
    assert "not a valid CPDAG" in str(result)


def test_units_and_order_do_not_change_an_order_independent_search(frame):
    options = {"maj_rule": True, "solve_confl": True}
    other = frame.iloc[:, ::-1] * 10.0 ** np.arange(8) + 5
    assert ha.pc(other, **options).graph == ha.pc(frame, **options).graph


def test_more_variables_than_rows():
    model = ha.random_dag(60, prob=0.03, lb=0.8)
    found = ha.fci(ha.rmv_dag(40, model), alpha=0.01).graph
    assert (found.adjacent & model.graph.adjacent).sum() > 0.7 * found.adjacent.sum() > 0


def test_a_function_can_be_the_test(frame):
    def fisher(x, y, given, dataset):
        return ha.gauss_ci_test(x, y, given, dataset)

    assert ha.pc(frame, indep_test=fisher).graph == ha.pc(frame).graph


@pytest.mark.parametrize(("na_delete", "edges"), [(True, 0), (False, 3)])
def test_na_delete(frame, na_delete, edges):
    result = ha.skeleton(frame.iloc[:, :3], indep_test=lambda *_: math.nan, na_delete=na_delete)
    assert len(result.graph.edges) == edges


@pytest.mark.parametrize(
    "pairs",
    [
        [("c", "a")],
        {("a", "c")},
        ha.UndirectedGraph.parse("a -- c"),
        np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]], bool),
        [[0, 0, 1], [0, 0, 0], [1, 0, 0]],
        pd.DataFrame([[0, 1, 0], [1, 0, 0], [0, 0, 0]], list("cab"), list("cab")),
    ],
)
def test_the_forms_of_fixed_edges(pairs):
    result = ha.skeleton(CHAIN, fixed_edges=pairs)
    assert len(result.graph.edges) == 3
    assert result.settings["fixed_edges"] == [("a", "c")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 5}, "alpha"),
        ({"alpha": math.nan}, "alpha"),
        ({"m_max": -1}, "m_max"),
        ({"m_max": 1.5}, "m_max"),
        ({"conservative": "no"}, "True or False"),
        ({"conservative": True, "maj_rule": True}, "not both"),
        ({"type": "anytime"}, "needs m_max"),
        ({"type": "adaptive", "m_max": 2}, "its own m_max"),
        ({"rules": [1, 2, 3]}, "ten Booleans"),
        ({"rules": range(1, 11)}, "True or False"),
        ({"skel_method": "fast"}, "stable.fast"),
        ({"indep_test": "g2"}, "fisher_z"),
        ({"indep_test": lambda *_: True}, "must return a p-value"),
        ({"indep_test": lambda *_: 3.2}, "must return a p-value"),
        ({"indep_test": CHAIN}, "in place of the data"),
        ({"fixed_gaps": [("X1", "nope")]}, "'nope'"),
        ({"fixed_gaps": np.triu(np.ones((8, 8)))}, "symmetric"),
        ({"fixed_gaps": np.ones((3, 3))}, "8 by 8"),
        ({"fixed_gaps": "X1 -- X2"}, "pairs of names"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_named(frame, options, message):
    with pytest.raises(ha.SettingError, match=message):
        ha.fci(frame, **options)


def test_an_option_of_another_search_is_refused(frame):
    for data in frame, CHAIN:
        with pytest.raises(ha.SettingError, match="solve_confl"):
            ha.fci(data, solve_confl=True)


def test_a_user_s_backend(frame):
    class Mine:
        def fci(self, dataset, options, constraints=None, control=None):
            return SimpleNamespace(graph=PAG(dataset.names))

    result = ha.fci(frame, backend=Mine())
    assert (result.backend, result.to_dict()["edges"]) == ("Mine", [])
    with pytest.raises(ha.BackendError, match="not its tests"):
        result.separating_set("X1", "X2")
    with pytest.raises(ha.BackendError, match="no pc method"):
        ha.pc(frame, backend=Mine())
    with pytest.raises(ha.SettingError, match="Only the native"):
        ha.fci(CHAIN, backend=Mine())


@pytest.mark.parametrize("search", SEARCHES)
def test_max_tests_ends_a_search_that_would_never_finish(search):
    result = search(one_factor(40), max_tests=50_000)
    assert result.cut_short == "max_tests"
    assert "Cut short" in str(result)
    assert 50_000 <= sum(result.n_tests) < 50_040
    assert len(result.graph.edges) == 780


def test_a_budget_that_suffices_changes_nothing(frame):
    result = ha.fci(frame, max_tests=10**6)
    assert (result.graph, result.cut_short) == (ha.fci(frame).graph, None)


@pytest.mark.parametrize("max_tests", [None, 10**12])
@pytest.mark.parametrize("phase", ["Skeleton", "Possible-D-SEP"])
def test_a_long_search_says_what_remains_and_what_to_set(monkeypatch, phase, max_tests):
    def give_up(record):
        if record.getMessage().startswith(phase):
            raise TimeoutError(record.getMessage())

    monkeypatch.setattr(notice, "_FIRST_AFTER", 0.01)
    monkeypatch.setattr(logging.getLogger("pyhybridadmg"), "filters", [give_up])
    sparse = ha.rmv_dag(500, ha.random_dag(70, prob=0.06, lb=0.3, ub=0.6))
    with pytest.raises(TimeoutError, match=r"up to \S+ tests remain.*--m-max.*--max-tests"):
        ha.fci(one_factor(40) if phase == "Skeleton" else sparse, max_tests=max_tests)


def test_a_dense_search_shows_progress_stays_small_and_obeys_ctrl_c(monkeypatch, frame):
    class Impatient(io.StringIO):
        def write(self, text):
            if "Skeleton, sets of" in text and not self.getvalue().strip():
                threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
            return super().write(text)

    ha.fci(frame)
    threads = set(threading.enumerate())
    monkeypatch.setattr(sys, "stderr", Impatient())
    tracemalloc.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ha.fci(one_factor(100), m_max=4, progress=True, n_jobs=2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20e6
    assert not any("Pool" in thread.name for thread in set(threading.enumerate()) - threads)
