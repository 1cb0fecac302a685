"""Arrow text, such as ``a -> b -> c; b <-> d; e``.

Semicolons or new lines part the statements, and ``#`` starts a comment. A name may hold spaces and
some punctuation; one that could be syntax goes in double quotes, with JSON's escapes. A circle
needs a space beside it, since ``o`` is also a letter. The statement ``h [hidden]`` says that a node
is not observed.
"""

import json
import re
from collections.abc import Collection, Iterable

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import Link

_FORWARD = {"->": "->", "-->": "->", "<->": "<->", "--": "--", "---": "--"}
_FORWARD |= {"o->": "o->", "o-o": "o-o", "--o": "--o", "-o": "--o"}
_BACKWARD = {"<-": "->", "<--": "->", "<-o": "o->", "o--": "--o", "o-": "--o"}
_TOKEN = re.compile(
    r"""("(?:[^"\\]|\\.)*"
    |[;\n]
    |(?<![^\s;])\#[^\n]*
    |(?<=\s)(?:o-o|-o)(?=\s)
    |(?<=\s)(?:o->|o-(?=\s)|o--(?!>))
    |(?:<-o|--o)(?=\s)
    |<->|<--?|--?>|---?)""",
    re.VERBOSE,
)
_SYNTAX = re.compile(
    r"""[,\t{}~|*`“”„]|//|\\[nrt]
    |[\u200b\u200e\u200f\u2060\ufeff]    # Invisible, so two names would look like one.
    |^[^(]*\)|\([^)]*$|^[^[]*]|\[[^]]*$  # Half of a pair of brackets.
    |^[-+•]\s|^\(?\d+[.):]\s|^\[\d+\]    # A list's bullets or numbers.
    |\s[-+&=–—]|[&=:–—](\s|$)|-$|\so-o   # Operators, and parts of other arrows.
    |^['‘]
    |\[([^]]*=|(hidden|latent|unobserved|selected|adjusted|exposure|outcome|[lus])\])
    |\s[(\[]-?\d*\.\d+[)\]]$|\s-?0?\.\d+$   # A weight.
    """,
    re.VERBOSE,
)
"""What a name has only in quotes, since it is more likely an attempt at something else."""
_HIDDEN = re.compile(r"\s*\[hidden\]$")


def parse(text: str) -> View:
    """Return the names, in order of first mention, the edges and the hidden nodes."""
    names: list[str] = []
    links: list[Link] = []
    hidden: list[str] = []
    statements = _statements(text)
    words = {token for tokens in statements for token in tokens[::2]}
    for tokens in statements:
        if is_hidden := len(tokens) < 3 and _HIDDEN.search(tokens[-1]):
            tokens[:] = filter(None, [*tokens[:-1], _HIDDEN.sub("", tokens[-1])])
        if list(map(is_arrow, tokens)) != [False, True] * (len(tokens) // 2) + [False]:
            raise GraphError(
                f"Cannot read {' '.join(tokens)!r}: names and arrows must alternate, "
                "as in 'a -> b <-> c'."
            )
        _require_whole_names(tokens, words)
        chain = [_unquote(token) for token in tokens[::2]]
        names += chain
        hidden += chain if is_hidden else []
        links += map(to_link, chain[:-1], tokens[1::2], chain[1:], strict=True)
    return View(list(dict.fromkeys(names)), links, hidden=hidden)


def is_arrow(text: str) -> bool:
    """Say whether a text is an arrow, in any spelling and either direction."""
    return text in _FORWARD or text in _BACKWARD


def to_link(left: str, arrow: str, right: str) -> Link:
    """Return the edge that such an arrow stands for."""
    if arrow in _FORWARD:
        return Link(left, _FORWARD[arrow], right)
    return Link(right, _BACKWARD[arrow], left)


def write(nodes: Iterable[str], links: Iterable[Link], hidden: Collection[str] = ()) -> str:
    """Return text that `parse` reads back: the edges, the nodes with none, and the hidden ones."""
    links = list(links)
    linked = {name for link in links for name in (link.left, link.right)}
    lone = [quote(name) for name in nodes if name not in linked and name not in hidden]
    return "; ".join([*map(write_link, links), *lone, *(f"{quote(h)} [hidden]" for h in hidden)])


def write_set(names: Iterable[str]) -> str:
    """Return some names in braces."""
    return f"{{{', '.join(map(quote, names))}}}"


def write_link(link: Link) -> str:
    """Return one edge as text."""
    return f"{quote(link.left)} {link.arrow} {quote(link.right)}"


def quote(name: str) -> str:
    """Return a name as arrow text, in quotes unless it is a single word."""
    if re.fullmatch(r"[\w.]+", name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _statements(text: str) -> list[list[str]]:
    statements: list[list[str]] = [[]]
    for piece in _TOKEN.split(text):
        if piece in (";", "\n"):
            statements.append([])
        elif piece.startswith("#"):
            # After an edge, "# why" is a comment, but "item #1" and "visit # -> y" hold names.
            if statements[-1] and (not re.match(r"#+\s+\S", piece) or re.search("->|<-|--", piece)):
                raise GraphError(
                    f"Cannot tell whether {piece[:60]!r} is a comment. Give a comment its own "
                    "line, or put the name in double quotes."
                )
        elif piece.strip():
            statements[-1].append(piece.strip())
    return list(filter(None, statements))


def _require_whole_names(tokens: list[str], names: set[str]) -> None:
    """Refuse the unquoted names of a statement that look like syntax, prose or two names."""
    for place in range(0, len(tokens), 2):
        name, words = tokens[place], tokens[place].split()
        if name.startswith('"'):
            continue
        is_inner = 0 < place < len(tokens) - 1
        if re.search(r"[<>\u2190-\u21ff\u2794-\u27ff]", name):
            fault = "is not an arrow that we know"
        elif len(words) > 1 and len(tokens) == 1:
            fault = "is no edge"
        elif name.endswith(".") and name[:-1] in names:
            fault = "ends in a full stop"
        elif _SYNTAX.search(name) or (
            len(words) > 1 and is_inner and (words[0] == words[-1] or {*words} <= names)
        ):
            fault = "looks like more than a name"
        else:
            continue
        raise GraphError(
            f"{name[:60]!r} {fault}. Write edges as in 'a -> b; b <-> c', parted by semicolons or "
            "new lines. If it is one name, put it in double quotes."
        )


def _unquote(token: str) -> str:
    if '"' not in token:
        return token
    try:
        return str(json.loads(token))
    except json.JSONDecodeError:
        raise GraphError(f"Cannot read the name {token}: its quotes or escapes are off.") from None
