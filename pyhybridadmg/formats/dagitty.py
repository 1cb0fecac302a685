"""The model text of dagitty, which is like DOT with more arrows and fewer statements."""

import re
from collections import deque
from typing import Final

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats import dot
from pyhybridadmg.formats.quoting import decode, quoted
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import CIRCLE, HEAD, TAIL, Link

_START: Final = re.compile(
    rf"(?:\s|{dot.COMMENT})*+(?:strict\s+)?(dag|mag|pag|pdag)\b(?:[\s\w.]|{dot.STRING})*+\{{", re.I
)
_OPERATOR: Final = re.compile(r"<->|@->|<-@|@-@|@--|--@|->|<-|--")
_NAME: Final = re.compile(rf"{dot.STRING}|-?[\w.]+")
_TOKEN: Final = re.compile(rf"{dot.COMMENT}|({_OPERATOR.pattern}|{_NAME.pattern}|[^\s;,])")
_MARKS: Final = {"-": TAIL, "<": HEAD, ">": HEAD, "@": CIRCLE}
_HIDDEN: Final = frozenset({"latent", "l", "unobserved", "u"})
_SELECTED: Final = frozenset({"selected", "s"})
_RESERVED: Final = {"graph": '"grap%68"', "node": '"nod%65"'}
"""No variable may have these names, so they get a letter in code."""
_MAX_DEPTH: Final = 50


def write(graph: View) -> str:
    """Return the model text."""
    undirected = "pdag" if any(link.arrow == "--" for link in graph.edges) else "dag"
    kind = graph.kind.lower() if graph.kind in ("PAG", "MAG") else undirected
    names = {name: quoted(name) for name in graph.nodes} | _RESERVED
    edges = [f"{names[a]} {arrow.replace('o', '@')} {names[b]}" for a, arrow, b in graph.edges]
    nodes = [names[name] + " [latent]" * (name in graph.hidden) for name in graph.nodes]
    return "\n".join([f"{kind} {{", *nodes, *edges, "}\n"])


def recognises(text: str) -> bool:
    """Say whether a text is dagitty's. One that starts as DOT is, if it goes on as DOT cannot."""
    if not dot.START.match(text):
        return bool(_START.match(text))
    code = re.sub(rf"{dot.STRING}|{dot.COMMENT}|=\s*{dot.HTML}", '""', text)
    return bool(re.search(r"<-|@-|-@|\[\s*\w+\s*[],]|,\s*\w+\s*]", code))


def parse(text: str) -> View:
    """Read the nodes, the edges, and which nodes are unobserved or selected."""
    reader = _Reader(text)
    try:
        while reader.tokens.popleft() != "{":
            pass
        reader.block()
    except IndexError:
        raise GraphError("The graph's text ends early: a brace or bracket is not closed.") from None
    if reader.tokens:
        raise GraphError(f"Cannot read {reader.tokens[0]!r}, after the graph's closing brace.")
    start = _START.match(text)
    kind = start[1].upper() if start else None
    return View(
        list(reader.nodes),
        reader.links,
        kind if kind in ("MAG", "PAG") else None,
        hidden=[name for name, keys in reader.nodes.items() if keys & _HIDDEN],
        selected=[name for name, keys in reader.nodes.items() if keys & _SELECTED],
    )


class _Reader:
    """Collects the nodes, with the names of their attributes, and the edges."""

    def __init__(self, text: str) -> None:
        self.tokens = deque(filter(None, _TOKEN.findall(text)))
        self.nodes: dict[str, set[str]] = {}
        self.links: list[Link] = []

    def block(self, depth: int = 0) -> list[str]:
        """Read statements up to the closing brace, and return the nodes that they name."""
        if depth > _MAX_DEPTH:
            raise GraphError("The graph's braces nest too deeply.")
        named: list[str] = []
        while (first := self.tokens[0]) != "}":
            if self.tokens[1] == "=":
                for _ in range(3):
                    self.tokens.popleft()
            elif (first, self.tokens[1]) == ("graph", "["):
                self.tokens.popleft()
                self._attributes()
            else:
                named += self._chain(depth)
        self.tokens.popleft()
        return named

    def _chain(self, depth: int) -> list[str]:
        is_block = self.tokens[0] == "{"
        groups, operators = [self._group(depth)], []
        while _OPERATOR.fullmatch(self.tokens[0]):
            operators.append(self.tokens.popleft())
            groups.append(self._group(depth))
        if operators or not is_block:
            keys = self._attributes()
            for key in sorted(keys & {"dir", "arrowhead", "arrowtail"}):
                raise GraphError(f"dagitty ignores DOT's [{key}=...]. Write the arrow, as in <->.")
            if not operators:
                self.nodes[groups[0][0]] |= keys
        for left, operator, right in zip(groups, operators, groups[1:], strict=False):
            marks = _MARKS[operator[0]], _MARKS[operator[-1]]
            self.links += [Link.with_marks(a, *marks, b) for a in left for b in right]
        return [name for group in groups for name in group]

    def _group(self, depth: int) -> list[str]:
        token = self.tokens.popleft()
        if token == "{":
            return self.block(depth + 1)
        if not _NAME.fullmatch(token) or token in (*_RESERVED, "subgraph"):
            raise GraphError(f"Expected the name of a node in the graph's text, not {token!r}.")
        name = next((key for key, code in _RESERVED.items() if code == token), None) or _bare(token)
        self.nodes.setdefault(name, set())
        return [name]

    def _attributes(self) -> set[str]:
        keys = set()
        while self.tokens[0] == "[":
            self.tokens.popleft()
            while (key := self.tokens.popleft()) != "]":
                if not _NAME.fullmatch(key):
                    raise GraphError(f"Expected an attribute or ']' in the graph, not {key!r}.")
                keys.add(_bare(key))
                if self.tokens[0] == "=":
                    self.tokens.popleft()
                    self.tokens.popleft()
        return keys


def _bare(token: str) -> str:
    if not token.startswith('"'):
        return token
    return decode(token[1:-1].replace("\\\n", "").replace('\\"', '"'))
