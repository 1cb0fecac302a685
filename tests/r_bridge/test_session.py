import errno
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from r_bridge import RError, call, evaluate, session
from r_bridge.calls import run
from r_bridge.errors import Stopped

FOREVER = "repeat {}"


def test_threads_take_turns(r):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda x: call("base::sqrt", x * x), range(20))) == list(range(20))


def test_python_outlives_r(r):
    with pytest.raises(RError, match="R ended"):
        evaluate("quit(status = 3)")
    assert evaluate("1 + 1") == 2


def test_ctrl_c_ends_a_call_and_the_next_one_works(r):
    process = evaluate("Sys.getpid()")
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        evaluate(FOREVER)
    assert evaluate("Sys.getpid()") != process


def test_a_stopped_job_ends_its_call(r):
    with pytest.raises(Stopped):
        run("evaluate", FOREVER, stopped=lambda: True)


def test_tens_of_thousands_of_vectors_come_back(r):
    assert np.sum(evaluate("as.list(rep(1, 12000))")) == 12_000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_fork_gets_its_own_r_and_names_survive_the_c_locale(r):
    script = """
import os, r_bridge
mine = r_bridge.evaluate("Sys.getpid()")
if os.fork() == 0:
    os._exit(r_bridge.evaluate("Sys.getpid()") == mine)
assert os.wait()[1] == 0
assert r_bridge.evaluate("Sys.getpid()") == mine
assert r_bridge.call("base::paste", "caf\\xe9", "\\u65e5") == "caf\\xe9 \\u65e5"
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"LC_ALL": "C"}, check=True)


def test_a_closed_pipe_as_windows_reports_it_is_rs_death(r):
    class Closed:
        def write(self, *_):
            child.process.kill()
            raise OSError(errno.EINVAL, "Invalid argument")

        close = write

    r.evaluate("1")
    child = session._child
    with child.process.stdin:
        child.process.stdin = Closed()
        with pytest.raises(r.RError, match="R ended"):
            run("identity", 1)
    assert r.evaluate("2") == 2
