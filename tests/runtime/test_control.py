import signal
import threading
import time

import numpy as np
import pytest
from numba.core.event import trigger_event

import pyhybridadmg as ha
from pyhybridadmg.measure import loading
from pyhybridadmg.runtime.control import Control


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_map_keeps_the_order_even_when_nested(n_jobs):
    with Control(n_jobs=n_jobs) as control:
        rows = control.map(lambda i: control.map(lambda j: i * j, range(i)), range(9))
    assert rows == [[i * j for j in range(i)] for i in range(9)]


def test_the_caller_takes_the_first_item_while_another_thread_takes_the_second():
    both = threading.Barrier(2, timeout=30)

    def meet(_):
        both.wait()
        return threading.current_thread()

    with Control(n_jobs=2) as control:
        first, second = control.map(meet, range(2))
    assert first is threading.current_thread() is not second


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_on_any_thread_reaches_the_caller(failing):
    both = threading.Barrier(2, timeout=30)

    def fail(item):
        both.wait()
        return 1 / (item - failing)

    with pytest.raises(ZeroDivisionError), Control(n_jobs=2) as control:
        control.map(fail, range(2))


def test_a_bar_appears_before_any_work_is_reported(capsys):
    shown = ""
    with Control(progress=True).bar("Waiting", 3):
        for _ in range(600):
            time.sleep(0.05)
            if shown := capsys.readouterr().err:
                break
    assert "Waiting" in shown


def test_ctrl_c_does_not_wait_for_the_compiler():
    with Control(anytime=True), trigger_event("numba:compile"), pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_no_compilation_starts_after_an_early_ctrl_c():
    with Control(anytime=True) as control:
        signal.raise_signal(signal.SIGINT)
        assert control.cut_short == "interrupted"
        with pytest.raises(KeyboardInterrupt), trigger_event("numba:compile"):
            pass


@pytest.mark.parametrize("was_compiling", [False, True])
def test_ctrl_c_waits_for_the_compiler_only_to_save_a_long_search(monkeypatch, was_compiling):
    now, waited = time.monotonic(), True
    with Control(anytime=True):
        with trigger_event("numba:compile" if was_compiling else "numba:run_pass"):
            monkeypatch.setattr(time, "monotonic", lambda: now + 60)
        try:
            with trigger_event("numba:compile"):
                signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            waited = False
    assert waited != was_compiling


@pytest.mark.parametrize("progress", [True, False])
@pytest.mark.parametrize("call", [ha.learn, ha.ges, ha.pc])
def test_slow_loading_shows_progress_as_the_caller_asks(monkeypatch, capsys, call, progress):
    measure, shown = loading.measure, []

    def slow(*arguments):
        for _ in range(600 if progress else 35):
            time.sleep(0.05)
            shown.append(capsys.readouterr().err)
            if shown[-1]:
                break
        return measure(*arguments)

    monkeypatch.setattr(loading, "measure", slow)
    monkeypatch.setattr("sys.stderr.isatty", lambda: not progress)
    call(np.random.default_rng(0).normal(size=(50, 3)), progress=progress)
    assert ("Reading and checking the data" in "".join(shown)) == progress
