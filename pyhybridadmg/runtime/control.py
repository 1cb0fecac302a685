"""Running long jobs: threads, progress, time limits and Ctrl-C."""

import math
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from numbers import Integral, Real
from traceback import walk_stack
from types import FrameType
from typing import Any, Final, NoReturn, Self

from threadpoolctl import ThreadpoolController
lazy from tqdm import tqdm

from pyhybridadmg.errors import SettingError
from pyhybridadmg.jit.events import around_compilation

_LITTLE_WORK: Final = 5.0
"""In seconds. Ctrl-C gives up so much work sooner than wait for the compiler."""

_outer = threading.local()


class Control:
    """The threads, clock and progress display of one job; use it in a ``with`` block.

    Parameters
    ----------
    n_jobs
        How many threads `map` uses. None or -1 takes every core.
    progress
        Whether to show progress on standard error. None shows it in a terminal or a notebook.
    time_limit
        Seconds after which `stopped` is true. Compilation does not count.
    anytime
        Whether the job has an answer to give when cut short. If so, the first Ctrl-C sets
        `stopped` and only a second raises `KeyboardInterrupt`. A job that has barely begun does
        not wait for compilation, and raises at the first.
    """

    n_jobs: int
    progress: bool
    cut_short: str | None
    """Why work was left undone: "time limit" or "interrupted"."""
    _deadline: float
    _anytime: bool
    _pool: ThreadPoolExecutor
    _exits: ExitStack
    _parent: Control | None
    _compiling: _Compiling

    def __init__(
        self,
        *,
        n_jobs: int | None = None,
        progress: bool | None = None,
        time_limit: float | None = None,
        anytime: bool = False,
    ) -> None:
        if n_jobs is None or n_jobs == -1:
            affinity = getattr(os, "sched_getaffinity", None)
            n_jobs = len(affinity(0)) if affinity else os.cpu_count() or 1
        if not isinstance(n_jobs, Integral) or n_jobs < 1:
            raise SettingError(f"n_jobs must be a whole number of at least 1, not {n_jobs!r}.")
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
            raise SettingError(f"time_limit must be more than 0 seconds, not {time_limit!r}.")
        if progress is None:
            progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.n_jobs = int(n_jobs)
        self.progress = progress
        self.cut_short = None
        self._deadline = math.inf if time_limit is None else time.monotonic() + float(time_limit)
        self._anytime = anytime
        self._pool = ThreadPoolExecutor(self.n_jobs)
        self._exits = ExitStack()
        self._parent = getattr(_outer, "control", None)
        self._compiling = _Compiling(self)

    def __enter__(self) -> Self:
        self._exits.enter_context(
            _blas("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas")
        )
        self._exits.enter_context(around_compilation(self._compiling.start, self._compiling.end))
        if (
            self._anytime
            and threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        ):
            signal.signal(signal.SIGINT, self._interrupt)
            self._exits.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        self._exits.callback(self._pool.shutdown, cancel_futures=True)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            self.cut_short = "interrupted"  # Lets the threads end before we wait for them.
        self._exits.close()

    @property
    def stopped(self) -> bool:
        """Whether to give up the remaining work. Ask only when some remains."""
        if self.cut_short is None and time.monotonic() > self._deadline:
            self.cut_short = "time limit"
        if self._parent is not None and self._parent.cut_short:
            self.cut_short = "interrupted"
        return self.cut_short is not None

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Be `current` on this thread, for work that has a clock and a bar but no `Control`."""
        before, _outer.lent = getattr(_outer, "lent", None), self
        try:
            with around_compilation(self._compiling.start, self._compiling.end):
                yield
        finally:
            _outer.lent = before

    @classmethod
    def current(cls) -> Control:
        """Return the control that is `lent`, or else one with no time limit."""
        is_main = threading.current_thread() is threading.main_thread()
        return getattr(_outer, "lent", None) or cls(progress=None if is_main else False)

    def adopt(self) -> None:
        """Have the jobs that this thread starts from now on end when this job does."""
        _outer.control = self

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Apply a function to each item on the threads, keeping their order.

        The calling thread is one of them, and takes the first item. Waking another for it would
        take as long as a short item does.
        """
        waiting, results = deque(enumerate(items)), dict[int, R]()

        def work(task: tuple[int, T] | None) -> None:
            try:
                while task := task or _next(waiting):
                    results[task[0]], task = function(task[1]), None
            finally:
                waiting.clear()  # After an error, no thread starts on anything more.

        first = _next(waiting)
        others = [self._pool.submit(work, None) for _ in range(min(self.n_jobs - 1, len(waiting)))]
        work(first)
        for other in others:
            if not other.cancel():
                other.result()
        return [results[number] for number in range(len(results))]

    @contextmanager
    def bar(self, description: str, total: float | None) -> Iterator[Callable[[float], object]]:
        """Yield a function that adds to the work done. The bar appears after a second.

        With no `total` it counts steps, and with a `total` of 0 it shows only the time.
        """
        if not self.progress:
            yield lambda _: None
            return
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}" if total else None
        layout = "{desc}: {elapsed}" if total == 0 else layout
        bar: tqdm[NoReturn]
        pace: dict[str, Any] = {"delay": 1, "miniters": 0, "smoothing": 0}
        with (
            tqdm(desc=description, total=total, leave=False, bar_format=layout, **pace) as bar,
            _repeating(lambda: bar.update(0)),  # It shows even while one step is taking long.
        ):
            yield lambda work: bar.update(min(work, total - bar.n) if total else work)

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        if self.cut_short == "interrupted":
            raise KeyboardInterrupt
        self.cut_short = "interrupted"
        # An error in one of LLVM's callbacks would be lost, so the next compilation raises it.
        if not any("llvmlite" in each.f_code.co_filename for each, _ in walk_stack(frame)):
            self._compiling.abandon_if_early()


class _Compiling:
    """Announces compilation, stops the job's clock for it, and lets Ctrl-C end it."""

    def __init__(self, control: Control) -> None:
        self._control = control
        self._announced = False
        self._deadlines: list[tuple[float, float]] = []
        self._origin = time.monotonic()
        """When the job began, moved on by the time spent compiling."""

    def start(self) -> None:
        if self._control.progress and not self._announced:
            self._announced = True
            tqdm.write("Compiling for this machine; later runs skip this.", file=sys.stderr)
        self._deadlines.append((self._control._deadline, time.monotonic()))
        self._control._deadline = math.inf
        self.abandon_if_early()

    def end(self) -> None:
        if self._deadlines:
            deadline, began = self._deadlines.pop()
            spent = time.monotonic() - began
            self._control._deadline = deadline + spent
            self._origin += 0.0 if self._deadlines else spent

    def abandon_if_early(self) -> None:
        """Raise if Ctrl-C has come, and must wait for the compiler to save only a little work."""
        if self._control._anytime and self._control.cut_short == "interrupted":
            for _, began in self._deadlines[:1]:
                if began - self._origin < _LITTLE_WORK:
                    raise KeyboardInterrupt


@contextmanager
def _repeating(action: Callable[[], object]) -> Iterator[None]:
    """Do something twice a second, on a thread of its own, until the block ends."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(0.5):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _next[T](waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _blas(with_scipy: bool) -> ThreadpoolController:
    """Find the libraries that are loaded. SciPy brings its own BLAS, so look again after that."""
    return ThreadpoolController()
