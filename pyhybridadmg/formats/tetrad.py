"""The text graphs of Tetrad and causal-learn."""

import re
from typing import Final

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.quoting import decode, encode
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import CIRCLE, HEAD, TAIL, Link

_NODES: Final = re.compile(r"(?m)^[ \t]*Graph Nodes:")
_EDGE: Final = re.compile(
    r"(?:\d+\.\s+)?(\S+)\s+([-<o])-([->o])\s+(\S+)(?:\s+(?:dd|pd|nl|pl))*(?:\s*\[.*)?"
)
"""An edge may be followed by its properties, and by its shares in a bootstrap."""
_LATER_SECTION: Final = re.compile(r"(?mi)^[ \t]*(?:Graph [\w ]*Attributes|[\w ]* triples\b.*):")
_MARKS: Final = {"-": TAIL, "<": HEAD, ">": HEAD, "o": CIRCLE}
_SPELLING: Final = {"->": "-->", "--": "---"}
_UNSPELLABLE: Final = re.compile(r"[\s;,<>]|^\(|%(?=[0-9a-fA-F]{2})")


def write(graph: View) -> str:
    """Return Tetrad's text. It cannot quote, so spaces and separators are written as in a URL."""
    name = {node: encode(node, _UNSPELLABLE) for node in graph.nodes}
    edges = [
        f"{i}. {name[a]} {_SPELLING.get(arrow, arrow)} {name[b]}"
        for i, (a, arrow, b) in enumerate(graph.edges, 1)
    ]
    nodes = [f"({name[node]})" if node in graph.hidden else name[node] for node in graph.nodes]
    return "\n".join(["Graph Nodes:", ";".join(nodes), "", "Graph Edges:", *edges, ""])


def recognises(text: str) -> bool:
    """Say whether a text has Tetrad's first heading."""
    return bool(_NODES.search(text))


def parse(text: str) -> View:
    """Read the nodes and edges. A node in brackets is latent."""
    _, graph, *others = _NODES.split(text)
    nodes, heading, edges = graph.partition("Graph Edges:")
    if others or not heading:
        raise GraphError("Tetrad's text must have 'Graph Nodes:' and then 'Graph Edges:', once.")
    links = []
    for line in filter(None, map(str.strip, _LATER_SECTION.split(edges)[0].split("\n"))):
        if not (edge := _EDGE.fullmatch(line)):
            raise GraphError(f"Cannot read the Tetrad edge {line[:60]!r}.")
        a, at_a, at_b, b = edge.groups()
        links.append(Link.with_marks(_name(a), _MARKS[at_a], _MARKS[at_b], _name(b)))
    words = re.findall(r"[^\s;,]+", nodes)
    hidden = [_name(word) for word in words if _is_latent(word)]
    return View([_name(word) for word in words], links, hidden=hidden)


def _is_latent(word: str) -> bool:
    return word.startswith("(") and word.endswith(")")


def _name(word: str) -> str:
    return decode(word[1:-1] if _is_latent(word) else word, _UNSPELLABLE)
