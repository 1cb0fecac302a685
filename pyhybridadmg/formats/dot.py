"""Graphviz's DOT language. Graphviz parses it, and an edge has the marks that Graphviz draws."""

import html
import os
import re
import tempfile
import threading
from typing import Any, Final

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.quoting import decode, quoted
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import ARROWS, CIRCLE, HEAD, TAIL, Link

COMMENT: Final = r"(?://|#)[^\n]*+|/\*(?s:.*?)\*/"
STRING: Final = r'"(?:[^"\\]|\\(?s:.))*+"'
HTML: Final = r"<(?:[^<>]|<[^<>]*+>)*+>"
START: Final = re.compile(
    rf"(?:\s|{COMMENT})*+(?:strict\s+)?(?:di)?graph\b(?:[\s\w.]|{STRING}|{COMMENT})*+\{{", re.I
)

_SHAPES: Final = {TAIL: "none", HEAD: "normal", CIRCLE: "odot"}
_POINTED: Final = re.compile(r"(o?[lr]?(normal|vee|empty|open|halfopen))+")
_DRAWN_ENDS: Final = {
    "forward": ("arrowhead",),
    "back": ("arrowtail",),
    "both": ("arrowtail", "arrowhead"),
    "none": (),
}
_KEEP: Final = "\x01"
"""Goes before a name that starts with ``%``, which Graphviz would take for an anonymous node."""
_STDERR: Final = threading.Lock()


def write(graph: View) -> str:
    """Return DOT, with the edges' labels and dashes."""
    lines = ["digraph {", "  node [shape=box, style=rounded];"]
    for name in graph.nodes:
        label = name.replace("\\", "\\\\").replace("&", "&amp;").replace('"', '\\"')
        shown = f' [label="{label}"]' if re.search(r"[\\&%\x00-\x1f]|^\s|\s$", name) else ""
        shown += " [shape=ellipse, latent=true]" * (name in graph.hidden)
        lines.append(f"  {quoted(name)}{shown.replace(chr(10), ' ')};")
    for link in graph.edges:
        tail, head = (_SHAPES[mark] for mark in ARROWS[link.arrow])
        style = [] if link.arrow == "->" else ["dir=both", f"arrowtail={tail}", f"arrowhead={head}"]
        style += ["style=dashed"] * (link in graph.dashed)
        style += [f'label="{graph.labels[link]}"'] if link in graph.labels else []
        attributes = f" [{', '.join(style)}]" if style else ""
        lines.append(f"  {quoted(link.left)} -> {quoted(link.right)}{attributes};")
    return "\n".join([*lines, "}\n"])


def parse(text: str) -> View:
    """Read the nodes and edges that Graphviz would draw."""
    graph = _one_graph(text)
    drawn = [edge for edge in graph.edges_iter() if not _is_invisible(edge)]
    ends = {node for edge in drawn for node in edge}
    names = {node: _name(node) for node in graph if node in ends or not _is_invisible(node)}
    way = "forward" if graph.is_directed() else "none"
    links = [_link(names[edge[0]], names[edge[1]], edge.attr, way) for edge in drawn]
    hidden = [name for node, name in names.items() if node.attr["latent"] in ("true", "1")]
    return View(list(names.values()), links, hidden=hidden)


def _one_graph(text: str) -> Any:
    text = re.sub(
        rf"{STRING}|{COMMENT}|{HTML}",
        lambda found: re.sub('^"%', f'"{_KEEP}%', found[0]),
        text,
    )
    graph, complaint = _read(text)
    if graph is None or complaint:
        line = re.search(r"in line (\d+)", complaint)
        place = "".join(text.split("\n")[int(line[1]) - 1 : int(line[1])]).strip() if line else ""
        raise GraphError(
            f"Graphviz cannot read the graph: {complaint or 'syntax error'}"
            + (f", at {place[:80]!r}." if place else ", where the text ends early.")
        )
    # Graphviz stops at the end of the first graph, so that must also be the end of the text.
    marks = re.finditer(rf"{COMMENT}|(?P<code>{STRING}|{HTML}|[^\s;])", text)
    last = max(found.start() for found in marks if found["code"])
    if _read(text[:last])[0] is not None:
        tail = text[: last + 1].rpartition("\n")[2].strip()
        raise GraphError(f"The text goes on after the graph's closing brace, up to {tail[-60:]!r}.")
    return graph


def _read(text: str) -> tuple[Any, str]:
    """Return Graphviz's graph or None, and its first complaint, which it only ever prints."""
    import pygraphviz

    with _STDERR, tempfile.TemporaryFile() as printed:
        stderr = os.dup(2)
        os.dup2(printed.fileno(), 2)
        try:
            graph = pygraphviz.AGraph().from_string(text)
        except pygraphviz.DotError:
            graph = None
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        printed.seek(0)
        found = re.search(r"(?m)^(?:Error|Warning): (.*)", printed.read().decode(errors="replace"))
    return graph, found[1].strip() if found else ""


def _is_invisible(part: Any) -> bool:
    return "invis" in (part.attr["style"] or "")


def _name(node: Any) -> str:
    """Return a node's name, or its label if the nodes are only numbered, as by causal-learn."""
    label = (node.attr["label"] or "").replace(_KEEP, "")
    if node.isdecimal() and label:
        return html.unescape(label.replace(r"\N", node))
    return decode(str(node).replace(_KEEP, ""))


def _link(a: str, b: str, attributes: Any, default_way: str) -> Link:
    def unknown(key: str) -> GraphError:
        return GraphError(
            f"The edge from {a!r} to {b!r} has {key}={attributes[key]}, which is no edge mark. "
            "Use dir=forward, back, both or none, and the shapes normal, none or odot."
        )

    way = attributes["dir"] or default_way
    if way not in _DRAWN_ENDS:
        raise unknown("dir")
    marks = {"arrowtail": TAIL, "arrowhead": TAIL}
    for end in _DRAWN_ENDS[way]:
        shape = attributes[end] or "normal"
        if shape not in _SHAPES.values() and not _POINTED.fullmatch(shape):
            raise unknown(end)
        marks[end] = TAIL if shape == "none" else CIRCLE if shape == "odot" else HEAD
    return Link.with_marks(a, marks["arrowtail"], marks["arrowhead"], b)
