"""Numba's cache on disk, made so that its failure costs only a compilation."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


def cache_on_disk(compiled: Any, folder: str) -> None:
    """Keep a compiled function's machine code in a folder of the user's cache, if it can be."""
    chosen = numba.config.CACHE_DIR
    root = Path(chosen or platformdirs.user_cache_dir("pyhybridadmg"))
    numba.config.CACHE_DIR = str(root / folder)
    try:
        with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
            compiled._cache = _OptionalCache(compiled.py_func)
    finally:
        numba.config.CACHE_DIR = chosen


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Treats an entry that cannot be read as absent, and skips one that cannot be written."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba would first import all that compiling needs. Loading needs only its runtime.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
