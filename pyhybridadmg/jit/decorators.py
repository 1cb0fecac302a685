"""The decorators for compiled code.

Numba's cache misses an edit to a callee in another file. So each module's kernels are cached in
a folder named for its source and that of every compiled module it takes names from. Import
callees by name (``from x import f``), at the top of the module, so that they are counted.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba

from pyhybridadmg.jit.cache import cache_on_disk

_digests: dict[str, str] = {}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    digest = _digest(function)
    if not numba.config.DISABLE_JIT:
        cache_on_disk(compiled, digest)
    return cast(F, compiled)


def step[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only compiled code calls, and that allocates nothing.

    It counts no references, which in a short function would cost more than the work.
    """
    return inner(function, forceinline=False)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a `step` that is so short that it should be merged into its callers."""
    return inner(function, forceinline=True)


def track[F: Callable[..., Any]](function: F) -> F:
    """Count the module of a plain function among those that the cache depends on."""
    _digest(function)
    return function


def inner[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile a `step` with further options of Numba's."""
    _digest(function)
    compile_ = numba.njit(
        error_model="numpy",
        fastmath={"contract", "reassoc", "nsz"},
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
        **options,
    )
    compiled = compile_(function)
    if not numba.config.DISABLE_JIT:
        # Numba would compile the function again for each constant that it is called with.
        resolve = compiled.get_call_template
        compiled.get_call_template = lambda kinds, named: resolve(
            tuple(map(numba.types.unliteral, kinds)), named
        )
    return cast(F, compiled)


def _digest(function: Callable[..., Any]) -> str:
    module = function.__module__
    if module not in _digests:
        homes = {getattr(value, "__module__", "") for value in function.__globals__.values()}
        imported = sorted(_digests[home] for home in homes if home in _digests)
        sources = [Path(file).read_bytes() for file in (__file__, function.__code__.co_filename)]
        _digests[module] = hashlib.sha256(repr((sources, imported)).encode()).hexdigest()[:16]
    return _digests[module]
