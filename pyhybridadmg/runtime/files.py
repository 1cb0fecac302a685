"""Writing files whole, and never over an input."""

import json
import math
import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from pyhybridadmg.errors import SettingError

type FilePath = str | os.PathLike[str]

FORMAT_VERSION: Final = 1
"""The version of the JSON that we print and export. A result of `learn` has its own."""

_protected: set[Path | tuple[int, int, int]] = set()
"""The real path and the `_identity` of each input that this process has read."""


def protect(source: Any) -> None:
    """Refuse from now on to overwrite an input, given as a path or as an open file.

    The record is the process's, not a result's, so it also binds whatever is derived from a result,
    such as the PAG of its graph. Anything that is not a file on disk is ignored.
    """
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    with suppress(OSError, TypeError, ValueError):
        _protected.add(_identity(_real(path).stat()))
        _protected.add(_real(path))
    with suppress(OSError, AttributeError, TypeError, ValueError):
        _protected.add(_identity(os.fstat(source.fileno())))


def check_target(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse a path that cannot be written or is an input, under any name.

    An input is a file given to `protect`, or one of `inputs`, which are yet to be read.
    """
    target = _real(path)
    if target.is_dir():
        raise SettingError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise SettingError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise SettingError(f"Cannot write {path}: permission denied.")
    if not target.is_file():
        return
    # Path.exists raises where os.path.exists does not: on arrow text too long for a name.
    named = (target.samefile(source) for source in inputs if os.path.exists(source))  # noqa: PTH110
    if _protected & {target, _identity(target.stat())} or any(named):
        raise SettingError(f"{path} is an input, and is never overwritten. Pick another name.")


def write_file(path: FilePath, content: str | bytes) -> None:
    """Write a whole file or none of it, and never over an input. Text goes as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    given = Path(path).expanduser()
    try:
        if given.is_fifo() or given.is_char_device():
            given.write_bytes(data)
            return
        check_target(path)
        target = _real(path)
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
            _protected.discard(target)  # An input that was deleted leaves its name free.
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SettingError(f"Cannot write {path}: {error.strerror}.") from None


def _real(path: Any) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    """Identify a file across links and renames. The time tells it from an heir to its inode."""
    return status.st_dev, status.st_ino, status.st_mtime_ns


def to_json(value: object) -> str:
    """Return strict JSON: arrays and sets become lists, and NaN and infinities null."""
    return json.dumps(_plain(value), allow_nan=False)


def _plain(value: object) -> object:
    if type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value)
    if isinstance(value, list | tuple):
        if set(map(type, value)) == {float} and math.isfinite(sum(value)):
            return value
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value
