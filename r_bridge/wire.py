"""What travels between Python and the process that holds R."""

from __future__ import annotations

from typing import Any, NamedTuple


class Value(NamedTuple):
    """An R value, in plain Python."""

    type: str
    """R's ``typeof``, or ``"object"`` for what only R can read."""
    data: Any
    """Bytes for numbers, logicals and objects; a list for text and lists."""
    attributes: dict[str, Value]


class Reply(NamedTuple):
    """What came of one request."""

    value: Value | None
    error: str | None
    warnings: list[str]
    printed: str
    messages: str
