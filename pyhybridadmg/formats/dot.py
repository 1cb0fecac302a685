"""Graphviz's DOT language, and dagitty's dialect of it."""

import html
import re
from collections import deque
from typing import Final
from urllib.parse import unquote

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import ARROWS, CIRCLE, HEAD, TAIL, Link

START: Final = re.compile(
    r'\s*((//|#).*\n\s*)*(strict\s+)?(dag|mag|pag|pdag|digraph|graph)\s*("[^"]*"|\w+)?\s*\{', re.I
)

_SHAPES: Final = {TAIL: "none", HEAD: "normal", CIRCLE: "odot"}
_ARROW_OF: Final = {marks: arrow for arrow, marks in ARROWS.items()}
_ENDS: Final = {"-": TAIL, "<": HEAD, ">": HEAD, "@": CIRCLE}
_OPERATOR: Final = r"<->|[<@]-?-[@>]?|--?[>@]|--"
_TOKEN: Final = re.compile(
    rf'"(?:[^"\\]|\\.)*"|//.*|^#.*|/\*(?s:.*?)\*/|{_OPERATOR}|-?[\w.%]+|<[^<>\n]*>|\S', re.M
)
_UNSPELLABLE: Final = re.compile(r'\\(?=\\*("|$))|[\x00-\x1f]|%(?=[0-9a-fA-F]{2})|^\s|\s$')


def to_dot(graph: View) -> str:
    """Return DOT, with the edges' labels and dashes."""
    lines = ["digraph {", "  node [shape=box, style=rounded];"]
    for name in graph.nodes:
        label = name.replace("\\", "\\\\").replace("&", "&amp;").replace('"', '\\"')
        shown = f' [label="{label}"]' if re.search(r"[\\&%\x00-\x1f]|^\s|\s$", name) else ""
        lines.append(f"  {_quoted(name)}{shown.replace(chr(10), ' ')};")
    for link in graph.edges:
        tail, head = (_SHAPES[mark] for mark in ARROWS[link.arrow])
        style = [] if link.arrow == "->" else ["dir=both", f"arrowtail={tail}", f"arrowhead={head}"]
        style += ["style=dashed"] * (link in graph.dashed)
        style += [f'label="{graph.labels[link]}"'] if link in graph.labels else []
        attributes = f" [{', '.join(style)}]" if style else ""
        lines.append(f"  {_quoted(link.left)} -> {_quoted(link.right)}{attributes};")
    return "\n".join([*lines, "}\n"])


def to_dagitty(graph: View) -> str:
    """Return the model text of dagitty."""
    undirected = "pdag" if any(link.arrow == "--" for link in graph.edges) else "dag"
    kind = graph.kind.lower() if graph.kind in ("PAG", "MAG") else undirected
    # dagitty reserves two names, so they get a letter in code.
    names = {name: _quoted(name) for name in graph.nodes} | {
        "graph": '"grap%68"',
        "node": '"nod%65"',
    }
    edges = [f"{names[a]} {arrow.replace('o', '@')} {names[b]}" for a, arrow, b in graph.edges]
    return "\n".join([f"{kind} {{", *(names[name] for name in graph.nodes), *edges, "}\n"])


def parse(text: str) -> View:
    """Read either language."""
    reader = _Reader(text)
    try:
        words = []
        while (token := reader.tokens.popleft()) != "{":
            words.append(token.lower())
        reader.block({})
    except IndexError:
        raise GraphError("The graph's text ends early: a brace or bracket is not closed.") from None
    if reader.tokens:
        raise GraphError(f"Cannot read {reader.tokens[0]!r}, after the graph's closing brace.")
    names = {
        key: html.unescape(node["label"])
        if key.isdecimal() and node.get("label", r"\N") != r"\N"
        else unquote(key)
        for key, node in reader.nodes.items()
    }
    kind = words[0].upper() if words[0] in ("mag", "pag") else None
    links = [Link(names[a], arrow, names[b]) for a, arrow, b in reader.links]
    hidden = [names[key] for key, node in reader.nodes.items() if "latent" in node]
    return View([*names.values()], links, kind, hidden=hidden)


class _Reader:
    """Collects the nodes, with their attributes, and the edges."""

    def __init__(self, text: str) -> None:
        found = (token for token in _TOKEN.findall(text) if not token.startswith(("//", "/*", "#")))
        self.tokens = deque(found)
        self.nodes: dict[str, dict[str, str]] = {}
        self.links: list[Link] = []

    def block(self, defaults: dict[str, str], depth: int = 0) -> list[str]:
        """Read statements up to the closing brace, and return the nodes that they name."""
        if depth > 50:
            raise GraphError("The graph's braces nest too deeply.")
        named: list[str] = []
        while self.tokens[0] != "}":
            if self.tokens[0] in (";", ","):
                self.tokens.popleft()
            elif self.tokens[1] == "=":
                for _ in range(3):
                    self.tokens.popleft()
            elif self.tokens[0] in ("graph", "node", "edge") and self.tokens[1] == "[":
                is_edge, attributes = self.tokens.popleft() == "edge", self._attributes()
                defaults = defaults | attributes if is_edge else defaults
            else:
                named += self._chain(defaults, depth)
        self.tokens.popleft()
        return named

    def _chain(self, defaults: dict[str, str], depth: int) -> list[str]:
        groups, operators = [self._group(defaults, depth)], []
        while re.fullmatch(_OPERATOR, self.tokens[0]):
            operators.append(self.tokens.popleft())
            groups.append(self._group(defaults, depth))
        attributes = self._attributes()
        for name in [] if operators else groups[0]:
            self.nodes[name] |= attributes
        for left, operator, right in zip(groups, operators, groups[1:], strict=False):
            if (defaults | attributes).get("style") != "invis":
                tail, head = _marks(operator, defaults | attributes)
                self.links += [_link(a, tail, head, b) for a in left for b in right]
        return [name for group in groups for name in group]

    def _group(self, defaults: dict[str, str], depth: int) -> list[str]:
        token = self.tokens.popleft()
        if token == "subgraph":
            while (token := self.tokens.popleft()) != "{":
                pass
        if token == "{":
            return self.block(defaults, depth + 1)
        if not re.fullmatch(r'(?s)".*"|-?[\w.%]+', token):
            raise GraphError(f"Expected the name of a node in the graph's text, not {token!r}.")
        self.nodes.setdefault(_bare(token), {})
        return [_bare(token)]

    def _attributes(self) -> dict[str, str]:
        attributes = {}
        while self.tokens[0] == "[":
            self.tokens.popleft()
            while (key := self.tokens.popleft()) != "]":
                attributes[key] = ""
                if self.tokens[0] == "=":
                    self.tokens.popleft()
                    attributes[key] = _bare(self.tokens.popleft())
        return attributes


def _marks(operator: str, attributes: dict[str, str]) -> tuple[int, int]:
    if operator not in ("->", "--") or not attributes:
        return _ENDS[operator[0]], _ENDS[operator[-1]]
    way = attributes.get("dir", "forward" if operator == "->" else "none")
    marks = {shape: mark for mark, shape in _SHAPES.items()}
    tail, head = (marks.get(attributes.get(end, ""), HEAD) for end in ("arrowtail", "arrowhead"))
    return tail if way in ("both", "back") else TAIL, head if way in ("both", "forward") else TAIL


def _link(a: str, tail: int, head: int, b: str) -> Link:
    if (tail, head) not in _ARROW_OF:
        return _link(b, head, tail, a)
    return Link(a, _ARROW_OF[tail, head], b)


def _quoted(name: str) -> str:
    """Quote a name. What neither language can spell is written as in a URL."""
    spelt = _UNSPELLABLE.sub(lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), name)
    return '"' + spelt.replace('"', '\\"') + '"'


def _bare(token: str) -> str:
    return token[1:-1].replace('\\"', '"') if token.startswith('"') else token
