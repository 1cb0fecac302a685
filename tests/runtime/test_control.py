import threading
import time

import pytest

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
