"""Reading a graph from whatever form it is in."""

import csv
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, TypeVar, get_args, overload

from pyhybridadmg.data.reading import decode, read_bytes
from pyhybridadmg.display.formats import Parsed, dot, lavaan, tables, tetrad
from pyhybridadmg.errors import DataError, Error, GraphError
from pyhybridadmg.graphs import text as arrows
from pyhybridadmg.graphs import types
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.codings import Coding
from pyhybridadmg.graphs.marks import Link

G = TypeVar("G", bound=Graph)

MAX_BYTES: Final = 100 * 10**6

_TRIED: Final = (types.ADMG, types.CPDAG, types.AncestralGraph, types.PDAG, types.PAG)
_KINDS: Final = {k.__name__: k for k in (*_TRIED, types.DAG, types.MAG, types.UndirectedGraph)}


@overload
def read_graph(source: object, kind: type[G], *, coding: Coding | None = None) -> G: ...
@overload
def read_graph(source: object, kind: None = None, *, coding: Coding | None = None) -> Graph: ...
def read_graph(
    source: object, kind: type[Graph] | None = None, *, coding: Coding | None = None
) -> Graph:
    """Read a graph from a file, from text or from a networkx graph.

    The text may be arrows, dagitty, DOT, lavaan, Tetrad, our JSON, an edge table or a matrix.

    Parameters
    ----------
    kind
        The type to return. By default it is the one that the source names, or else the first of
        `ADMG`, `CPDAG`, `AncestralGraph`, `PDAG` and `PAG` that can hold the edges.
    coding
        The coding of a matrix that does not show it.

    Examples
    --------
    >>> read_graph("dag { u [latent]; u -> {a b}; b -> c }")
    ADMG.parse('a <-> b; b -> c')
    """
    parsed = _parsed(source, coding)
    if not parsed.nodes:
        raise GraphError("The graph is empty: it has no nodes.")
    if kind := kind or _KINDS.get(parsed.kind or ""):
        return kind(parsed.nodes, parsed.links)
    used = {link.arrow for link in parsed.links}
    able = [kind for kind in _TRIED if used <= set(kind.arrows)] or [types.PAG]
    for kind in able[:-2] if "--" in used else ():
        with suppress(GraphError):
            return kind(parsed.nodes, parsed.links)
    return (types.PDAG if "--" in used and len(able) > 1 else able[0])(parsed.nodes, parsed.links)


def _parsed(source: Any, coding: Coding | None) -> Parsed:
    if hasattr(source, "is_multigraph"):
        return _from_networkx(source)
    if isinstance(graph := getattr(source, "graph", source), Graph):
        return Parsed(list(graph.nodes), list(graph.edges), type(graph).__name__)
    if not isinstance(source, str | os.PathLike):
        raise GraphError(f"Expected a graph, its text or a path, not a {type(source).__name__}.")
    # Text that could only be one lone node is far more likely a mistyped path.
    is_text = isinstance(source, str) and re.search(r"[\n;{]|.~|->|<-|--|o-o", source)
    if is_text and not os.path.isfile(source):  # noqa: PTH113 (Path raises on long text)
        return _from_text(str(source), coding)
    try:
        text, _ = decode(read_bytes(source, MAX_BYTES))
        named = [c for c in get_args(Coding) if f".{c}" in Path(source).suffixes[:-1]]
        return _from_text(text, coding or next(iter(named), None))
    except DataError as error:
        raise GraphError(str(error)) from error


def _from_text(text: str, coding: Coding | None) -> Parsed:
    text = re.sub(r"(?m)^```\w*\s*$", "", re.sub(r"\r\n?", "\n", text)).strip() + "\n"
    try:
        if text.startswith("{"):
            return _from_record(json.loads(text))
        for language in (dot, tetrad, lavaan):
            if language.START.match(text):
                parsed: Parsed = language.parse(text)
                return parsed
        with suppress(csv.Error):
            if table := tables.parse(text, coding):
                return table
    except Error:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise GraphError(f"Cannot read the graph: {type(error).__name__}, {error}.") from error
    nodes, links = arrows.parse(re.sub(r"(?m)^\s*#.*", "", text))
    if not links and any(re.search("[,\t]", name) and f'"{name}"' not in text for name in nodes):
        raise GraphError(
            "Found no graph. Expected arrows such as 'a -> b; b <-> c', a table with the columns "
            "from and to, a labelled square matrix, dagitty, DOT, lavaan, Tetrad or our JSON."
        )
    return Parsed(nodes, links)


def _from_record(record: dict[str, Any]) -> Parsed:
    """Read what ``--json`` prints, a saved result, or an exported graph."""
    if isinstance(record.get("graph"), dict):
        record = record["graph"]
    edges = record.get("edges")
    if edges is not None and all(isinstance(edge, list) for edge in edges):
        links = [Link(*edge) for edge in edges]
    else:
        lists = {"->": record["directed_edges"], "<->": record.get("bidirected_edges", ())}
        lists["--"] = record.get("undirected_edges", ())
        links = [Link(a, arrow, b) for arrow, pairs in lists.items() for a, b in pairs]
    return Parsed(list(record["nodes"]), links, record.get("type"))


def _from_networkx(graph: Any) -> Parsed:
    links = []
    for a, b, arrow in graph.edges(data="arrow"):
        links.append(Link(str(a), arrow or ("--" if graph.has_edge(b, a) else "->"), str(b)))
    return Parsed([str(node) for node in graph], links, graph.graph.get("type"))
