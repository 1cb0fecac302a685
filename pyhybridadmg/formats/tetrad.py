"""The text graphs of Tetrad and causal-learn."""

import re
from typing import Final
from urllib.parse import quote, unquote

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats import arrows
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import Link

START: Final = re.compile(r"(?m)(.*\n)*?Graph Nodes:\s*$")

_SPELLING: Final = {"->": "-->", "--": "---"}


def write(graph: View) -> str:
    """Return Tetrad's text. It cannot quote, so spaces and separators are written as in a URL."""
    name = {
        node: re.sub(r"[\s;,<>]|^\(|%(?=[0-9a-fA-F]{2})", lambda found: quote(found[0]), node)
        for node in graph.nodes
    }
    edges = [
        f"{i}. {name[a]} {_SPELLING.get(arrow, arrow)} {name[b]}"
        for i, (a, arrow, b) in enumerate(graph.edges, 1)
    ]
    return "\n".join(["Graph Nodes:", ";".join(name.values()), "", "Graph Edges:", *edges, ""])


def parse(text: str) -> View:
    """Read the nodes and edges, and pass over edge properties and the later sections."""
    nodes, _, edges = text.partition("Graph Nodes:")[2].partition("Graph Edges:")
    links = []
    for line in filter(None, map(str.strip, edges.splitlines())):
        if not re.match(r"\d+\.", line):
            break
        edge = re.match(r"\d+\.\s+(\S+)\s+([-<o]-[->o])\s+(\S+)", line)
        if not edge:
            raise GraphError(f"Cannot read the Tetrad edge {line[:60]!r}.")
        left, arrow, right = arrows.parse(f"1 {edge[2]} 3")[1][0]
        links.append(Link(unquote(edge[int(left)]), arrow, unquote(edge[int(right)])))
    return View([unquote(name) for name in re.findall(r"[^\s;,]+", nodes)], links)
