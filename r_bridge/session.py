"""Talking to R, which runs in a child process.

Whatever R does, from a wrong ``R_HOME`` to a crash in a package, Python lives on and gets an
error. Requests from several threads take turns. Ctrl-C ends the child, and the next request starts
another, as does the first request after a fork.
"""

import atexit
import contextlib
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from importlib.util import find_spec

from r_bridge.errors import RError, RWarning, StartError, Stopped
from r_bridge.wire import Reply, Value

_POLL_SECONDS = 0.05


class _Child:
    """One run of `r_bridge.worker`."""

    def __init__(self) -> None:
        if find_spec("rpy2") is None:
            raise StartError("No module named 'rpy2'")
        # In ABI mode rpy2 opens the R that is found now, not the one that it was built against.
        changes = {"PYTHONPATH": os.pathsep.join(sys.path), "RPY2_CFFI_MODE": "ABI"}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "r_bridge.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | changes,
            start_new_session=True,
        )
        self._replies: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, name: str, arguments: Value) -> None:
        assert self.process.stdin
        # A closed pipe is EPIPE, or EINVAL on Windows. `receive` reports the death.
        with contextlib.suppress(OSError):
            pickle.dump((name, arguments), self.process.stdin)
            self.process.stdin.flush()

    def receive(self, stopped: Callable[[], bool]) -> Reply | None:
        """Return the next reply, or None if the child has died."""
        while True:
            try:
                return self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if stopped():
                    raise Stopped("R was stopped before it had an answer.") from None

    def last_words(self) -> str:
        """Return the end of what a dead child wrote, without Python's stack frames."""
        status = self.process.wait()
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        said = [line for line in lines if line.strip() and not line.startswith(("  ", "Traceback"))]
        return "\n".join(said[-6:]) or f"exit status {status}"

    def close(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(timeout=1)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._log.close()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(None)


_lock = threading.RLock()
_child: _Child | None = None
_inherited: list[_Child | None] = []


def request(name: str, arguments: Value, stopped: Callable[[], bool] = lambda: False) -> Value:
    """Call a function of ``R/``, passing on R's output, warnings and errors as Python's."""
    with _lock:
        try:
            child = _running(stopped)
            child.send(name, arguments)
            reply = child.receive(stopped)
            if reply is None:
                raise RError(f"R ended in the middle of a call: {child.last_words()}")
        except BaseException:
            close()
            raise
    print(reply.printed, end="")
    print(reply.messages, end="", file=sys.stderr)
    for warning in reply.warnings:
        warnings.warn(warning, RWarning, stacklevel=4)
    if reply.error is not None:
        raise RError(f"R says: {reply.error}")
    assert reply.value
    return reply.value


@atexit.register
def close() -> None:
    """End R. The next call starts it afresh, with the environment variables of that time."""
    global _child
    child, _child = _child, None
    if child:
        child.close()


def _running(stopped: Callable[[], bool]) -> _Child:
    global _child
    if _child is None or _child.process.poll() is not None:
        close()
        _child = _Child()
        if _child.receive(stopped) is None:
            raise StartError(_child.last_words())
    return _child


def _leave_to_parent() -> None:
    global _child, _lock
    if _child and _child.process.stdin:
        # The parent's R ends when its input closes, so a fork must not hold that open.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), _child.process.stdin.fileno())
    _inherited.append(_child)  # Freeing it would wait for a lock that a lost thread holds.
    _child, _lock = None, threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
