"""Names in the formats that cannot spell them all."""

import re
from typing import Final
from urllib.parse import unquote

_UNQUOTABLE: Final = re.compile(r'\\(?=\\*("|$))|[\x00-\x1f]|%(?=[0-9a-fA-F]{2})|^\s|\s$')


def encode(name: str, unspellable: re.Pattern[str] = _UNQUOTABLE) -> str:
    """Write some characters as in a URL: by default, those that a DOT string cannot hold."""
    return unspellable.sub(lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), name)


def decode(spelt: str, unspellable: re.Pattern[str] = _UNQUOTABLE) -> str:
    """Undo `encode`. What it cannot have written is someone else's name, and stays as it is."""
    name = unquote(spelt)
    return name if encode(name, unspellable) == spelt else spelt


def quoted(name: str) -> str:
    """Return a name as a string of DOT or dagitty."""
    return '"' + encode(name).replace('"', '\\"') + '"'
