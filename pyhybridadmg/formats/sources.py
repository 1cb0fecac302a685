"""Telling a graph's format from its content."""

import csv
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, cast, get_args

from pyhybridadmg.data.reading import decode, read_bytes
from pyhybridadmg.errors import DataError, Error, GraphError
from pyhybridadmg.formats import arrows, dagitty, dot, lavaan, tables, tetrad
from pyhybridadmg.formats.codings import Coding
from pyhybridadmg.formats.latent import keeping_factors
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import Link

MAX_BYTES: Final = 100 * 10**6

_TEXT: Final = re.compile(r"^\s*$|[\n;{<>\u2190-\u21ff]|.~|--|o-o|\so-\s|\s-o\s")
"""Text without any of these could only be one lone node, and is far more likely a mistyped path."""
_PATH: Final = re.compile(r"[^\s<>;]+\.(txt|csv|dot|gv|lav|lavaan|dagitty|tetrad|json)", re.I)


def read(source: Any, coding: Coding | None) -> View:
    """Return what a file, a text, a networkx graph, or a graph or result of ours holds."""
    if hasattr(graph := getattr(source, "graph", source), "to_view"):
        return cast(View, graph.to_view())
    view = _from_source(source, coding)
    if not set(view.nodes) - set(view.hidden):
        raise GraphError("The graph is empty: it has no nodes.")
    return view


def _from_source(source: Any, coding: Coding | None) -> View:
    if hasattr(source, "is_multigraph"):
        return _from_networkx(source)
    if not isinstance(source, str | os.PathLike):
        raise GraphError(f"Expected a graph, its text or a path, not a {type(source).__name__}.")
    is_text = isinstance(source, str) and _TEXT.search(source) and not _PATH.fullmatch(source)
    if is_text and not os.path.isfile(source):  # noqa: PTH113 (Path raises on long text)
        return _from_text(str(source), coding)
    try:
        text = decode(read_bytes(source, MAX_BYTES))
        named = [c for c in get_args(Coding) if f".{c}" in Path(source).suffixes[:-1]]
        return _from_text(text, coding or next(iter(named), None))
    except DataError as error:
        raise GraphError(str(error)) from error


def _from_text(text: str, coding: Coding | None) -> View:
    text = re.sub(r"(?m)^```\w*\s*$", "", re.sub(r"\r\n?", "\n", text)).strip() + "\n"
    try:
        if text.startswith("{"):
            return _from_record(json.loads(text))
        if dagitty.recognises(text):
            return keeping_factors(dagitty.parse(text))
        if dot.START.match(text):
            return keeping_factors(dot.parse(text))
        if tetrad.recognises(text):
            return keeping_factors(tetrad.parse(text))
        with suppress(csv.Error):
            if table := tables.parse(text, coding):
                return table
        if lavaan.recognises(text):
            return lavaan.parse(text)
    except Error:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise GraphError(f"Cannot read the graph: {type(error).__name__}, {error}.") from error
    if re.search("[,\t]", re.sub(dot.STRING, "", text)) and not re.search("[<>#]|--|o-|-o", text):
        raise GraphError(
            "Found no graph. Expected arrows such as 'a -> b; b <-> c', a table with the columns "
            "from and to, a labelled square matrix, dagitty, DOT, lavaan, Tetrad or our JSON."
        )
    return arrows.parse(text)


def _from_record(record: dict[str, Any]) -> View:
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
    return View(list(record["nodes"]), links, record.get("type"), hidden=record.get("hidden", ()))


def _from_networkx(graph: Any) -> View:
    links = []
    for a, b, arrow in graph.edges(data="arrow"):
        links.append(Link(str(a), arrow or ("--" if graph.has_edge(b, a) else "->"), str(b)))
    hidden = [str(node) for node, is_hidden in graph.nodes(data="hidden") if is_hidden]
    return View([str(node) for node in graph], links, graph.graph.get("type"), hidden=hidden)
