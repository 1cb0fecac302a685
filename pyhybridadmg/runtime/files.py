"""Writing files safely."""

import json
import math
import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Final, TypeAlias

from pyhybridadmg.errors import SettingError

FilePath: TypeAlias = str | os.PathLike[str]

FORMAT_VERSION: Final = 1
"""The version of the JSON that we print and save."""


def check_target(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of `inputs` under any name."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.is_dir():
        raise SettingError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise SettingError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise SettingError(f"Cannot write {path}: permission denied.")
    for source in filter(None, inputs):
        # Path.exists raises where os.path.exists does not: on arrow text too long for a name.
        if target.is_file() and os.path.exists(source) and target.samefile(source):  # noqa: PTH110
            raise SettingError(f"{path} is an input, and is never overwritten. Pick another name.")


def write_file(
    path: FilePath, content: str | bytes, inputs: Iterable[FilePath | None] = ()
) -> None:
    """Write a whole file or none of it, and never over one of `inputs`. Text goes as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    given = Path(path).expanduser()
    try:
        if given.is_fifo() or given.is_char_device():
            given.write_bytes(data)
            return
        check_target(path, inputs)
        target = given.resolve()
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SettingError(f"Cannot write {path}: {error.strerror}.") from None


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
