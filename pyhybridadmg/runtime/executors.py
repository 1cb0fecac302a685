"""Running independent tasks here, in a pool, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import Protocol, runtime_checkable

from pyhybridadmg.errors import BackendError, SettingError


@runtime_checkable
class Cluster(Protocol):
    """A Dask ``Client``."""

    def get_executor(self) -> futures.Executor:
        """Return an executor whose tasks run on the cluster."""


type ExecutorLike = futures.Executor | Cluster | None


def as_finished[T, R](
    function: Callable[[T], R], tasks: Iterable[T], executor: ExecutorLike
) -> Generator[tuple[T, R]]:
    """Yield each task with its result as soon as it has one. With no executor they run here.

    Closing the iterator cancels the tasks that have not begun.
    """
    if executor is None:
        yield from ((task, function(task)) for task in tasks)
        return
    if isinstance(executor, Cluster):
        executor = executor.get_executor()
    if not isinstance(executor, futures.Executor):
        raise SettingError(
            f"executor must be a concurrent.futures.Executor or a Dask Client, not {executor!r}."
        )
    pending: dict[futures.Future[R], T] = {}
    done: SimpleQueue[futures.Future[R]] = SimpleQueue()

    def take() -> tuple[T, R]:
        future = done.get()
        return pending.pop(future), future.result()

    try:
        for task in tasks:
            pending[future := executor.submit(function, task)] = task
            future.add_done_callback(done.put)
            while not done.empty():  # Making all the tasks may take long.
                yield take()
        while pending:
            yield take()
    except (futures.BrokenExecutor, futures.CancelledError) as error:
        raise BackendError(f"The executor stopped before the work was done: {error!r}") from error
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def process_pool(workers: int) -> Iterator[futures.Executor]:
    """Yield a pool of fresh processes that end when the block does, even if we are killed."""
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    with futures.ProcessPoolExecutor(workers, context, _hold, (lifeline,)) as pool:
        try:
            yield pool
        except BaseException:
            our_end.close()
            raise


def _hold(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end this worker as soon as the parent lets go."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
