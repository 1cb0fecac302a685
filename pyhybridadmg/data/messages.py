"""Names of columns in messages, and the options that a message suggests."""

import difflib
import shlex
from collections.abc import Iterable, Sequence

from pyhybridadmg.errors import DataError


def listed(names: Iterable[str], most: int = 8) -> str:
    """Return names as a phrase for a message.

    Examples
    --------
    >>> print(listed("abc"), "|", listed("abcd", most=2))
    'a', 'b' and 'c' | 'a', 'b' and 2 more
    """
    return joined(map(repr, names), most)


def joined(words: Iterable[str], most: int | None = None, word: str = "and") -> str:
    """Do as `listed` does, without quotes."""
    items = list(words)
    if most is not None and len(items) > most:
        items[most:] = [f"{len(items) - most:,} more"]
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def require_names(wanted: Iterable[str], names: Sequence[str]) -> None:
    """Refuse a name that the data lacks."""
    known = set(names)
    if unknown := [name for name in wanted if name not in known]:
        lower = {name.lower(): name for name in names}
        close = difflib.get_close_matches(str(unknown[0]).lower(), lower, n=1)
        hint = f"Did you mean {lower[close[0]]!r}?" if close else f"It has {listed(names)}."
        raise DataError(f"The data has no column named {listed(unknown)}. {hint}")


def leave_out(names: Sequence[str]) -> str:
    """Return how to leave these columns out, in Python and on the command line."""
    return f"exclude={list(names)!r} (on the command line, {name_flags('--exclude', names)})"


def name_flags(flag: str, names: Iterable[str]) -> str:
    """Return an option that takes these names, quoted for a shell."""
    return f"{flag} {shlex.quote(','.join(map(_as_csv, names)))}"


def _as_csv(name: str) -> str:
    return (
        '"' + name.replace('"', '""') + '"' if "," in name or name.startswith(('"', " ")) else name
    )
