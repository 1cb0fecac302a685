"""Arrow text, such as ``a -> b -> c; b <-> d; e``.

Semicolons or new lines part the statements. A name may hold spaces and punctuation; one that holds
a semicolon, a quote or an arrow goes in double quotes, with JSON's escapes. An arrow with a circle
needs a space on each side, since ``o`` is also a letter.
"""

import json
import re
from collections.abc import Iterable

from pyhybridadmg.errors import GraphError
from pyhybridadmg.marks import Link

_FORWARD = {"->": "->", "-->": "->", "<->": "<->", "--": "--", "---": "--"}
_FORWARD |= {"o->": "o->", "o-o": "o-o", "--o": "--o", "-o": "--o"}
_BACKWARD = {"<-": "->", "<--": "->", "<-o": "o->", "o--": "--o", "o-": "--o"}
_TOKEN = re.compile(
    r"""("(?:[^"\\]|\\.)*"
    |[;\n]
    |(?<=\s)(?:o->|o-o|<-o|--?o|o--?)(?=\s)
    |<->|<--?|--?>|---?)""",
    re.VERBOSE,
)


def parse(text: str) -> tuple[list[str], list[Link]]:
    """Return the names, in order of first mention, and the edges."""
    statements: list[list[str]] = [[]]
    for piece in _TOKEN.split(text):
        if piece in (";", "\n"):
            statements.append([])
        elif piece.strip():
            statements[-1].append(piece.strip())
    names: list[str] = []
    links = []
    for tokens in filter(None, statements):
        is_arrow = [token in _FORWARD or token in _BACKWARD for token in tokens]
        if is_arrow != [False, True] * (len(tokens) // 2) + [False]:
            raise GraphError(
                f"Cannot read {' '.join(tokens)!r}: names and arrows must alternate, "
                "as in 'a -> b <-> c'."
            )
        chain = [_unquote(token) for token in tokens[::2]]
        names += chain
        for left, arrow, right in zip(chain, tokens[1::2], chain[1:], strict=False):
            if arrow in _FORWARD:
                links.append(Link(left, _FORWARD[arrow], right))
            else:
                links.append(Link(right, _BACKWARD[arrow], left))
    return list(dict.fromkeys(names)), links


def write(nodes: Iterable[str], links: Iterable[Link]) -> str:
    """Return text that `parse` reads back: the edges, then the nodes that have none."""
    links = list(links)
    linked = {name for link in links for name in (link.left, link.right)}
    lone = [quote(name) for name in nodes if name not in linked]
    return "; ".join([*map(write_link, links), *lone])


def write_link(link: Link) -> str:
    """Return one edge as text."""
    return f"{quote(link.left)} {link.arrow} {quote(link.right)}"


def quote(name: str) -> str:
    """Return a name as arrow text, in quotes unless it is a single word."""
    if re.fullmatch(r"[\w.]+", name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _unquote(token: str) -> str:
    if re.search("[<>]|\N{RIGHTWARDS ARROW}|\N{LEFT RIGHT ARROW}", token) and token[0] != '"':
        raise GraphError(f"{token!r} is not an arrow that we know. If it is a name, quote it.")
    if '"' not in token:
        return token
    try:
        return str(json.loads(token))
    except json.JSONDecodeError:
        raise GraphError(f"Cannot read the name {token}: its quotes or escapes are off.") from None
