"""Hearing when Numba compiles."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


@contextmanager
def around_compilation(before: Callable[[], None], after: Callable[[], None]) -> Iterator[None]:
    """Call `before` and `after` around each compilation in the block. Compilations nest."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            before()

        def on_end(self, _: Any) -> None:
            after()

    with event.install_listener("numba:compile", Listener()):
        yield
