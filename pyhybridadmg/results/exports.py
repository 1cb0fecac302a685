"""Writing a graph, a fit or a result for other programs."""

from pathlib import Path
from typing import cast, get_args

import networkx as nx
import pandas as pd

from pyhybridadmg.discovery.assessment import MARGIN
from pyhybridadmg.errors import SettingError
from pyhybridadmg.formats import dot, lavaan, tables, tetrad
from pyhybridadmg.formats.codings import Coding
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import ARROWS
from pyhybridadmg.results.result import Result
from pyhybridadmg.results.subject import Subject
from pyhybridadmg.runtime.endings import FORMATS, PICTURES, format_of
from pyhybridadmg.runtime.files import FORMAT_VERSION, FilePath, to_json, write_file


def export(thing: object, path: FilePath, format: str | None = None) -> None:
    """Write a graph, a fit or a result: whole or not at all, and never over its data.

    Parameters
    ----------
    format
        By default the name's ending says which: ``"arrows"`` (.txt), ``"dagitty"``, ``"lavaan"``
        (.lav), ``"dot"``, ``"tetrad"``, ``"edges"`` (.csv), the matrices ``"ggm"``, ``"pag"`` and
        ``"cpdag"`` (.ggm.csv and so on), ``"json"``, ``"html"``, ``"svg"``, ``"pdf"`` or ``"png"``.
        A result's JSON is the whole result, and its HTML is the report.
    """
    format = format or format_of(path)
    if format in PICTURES:
        from pyhybridadmg.plots.canvas import render
        from pyhybridadmg.plots.graphs import plot

        content = render(plot(thing), format)
    elif format == "json" and isinstance(thing, Result):
        from pyhybridadmg.results.saving import dumps

        content = dumps(thing, Path(path).expanduser().parent).encode()
    else:
        # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
        text = to_text(thing, format)
        content = text.encode("utf-8-sig" if format == "edges" and not text.isascii() else "utf-8")
    write_file(path, content, Subject.of(thing).inputs)


def to_text(thing: object, format: str) -> str:
    """Return the text that `export` writes in a format; for JSON, that of the graph alone."""
    subject = Subject.of(thing)
    graph = subject.graph
    view = View(graph.nodes, graph.edges, type(graph).__name__)
    if format in get_args(Coding):
        return tables.matrix_to_csv(graph.to_amat(cast(Coding, format)), cast(Coding, format))
    match format:
        case "arrows":
            return f"{graph}\n"
        case "dagitty":
            return dot.to_dagitty(view)
        case "dot":
            weights = subject.weights(standardized=True)
            labels = {link: f"{weight:.2f}" for link, weight in weights.items()}
            return dot.to_dot(view._replace(labels=labels, dashed=set(subject.alternatives())))
        case "lavaan":
            return lavaan.write(view._replace(weights=subject.weights(standardized=False)))
        case "tetrad":
            return tetrad.write(view)
        case "edges":
            return tables.edges_to_csv(edge_table(thing), graph.nodes)
        case "html" if isinstance(thing, Result):
            from pyhybridadmg.results.report import to_html

            return to_html(thing)
        case "html":
            raise SettingError("Only a result of learn has a report.")
        case "json":
            record = {"type": type(graph).__name__, "nodes": graph.nodes, "edges": graph.edges}
            return to_json({"format_version": FORMAT_VERSION, **record}) + "\n"
    raise SettingError(f"format must be one of {', '.join(FORMATS)}, not {format!r}.")


def edge_table(thing: object) -> pd.DataFrame:
    """Return a row for each edge: left, arrow and right, then the estimates and class if known.

    ``determined`` says that every equivalent graph has this edge and, for a result, every graph
    within the margin too. ``could_be`` lists the pair's other types, with "none" for no edge.
    """
    subject = Subject.of(thing)
    edges = subject.graph.edges
    table = pd.DataFrame(list(edges), columns=["left", "arrow", "right"], dtype=object)
    if subject.fit:
        estimates = subject.fit.estimates().drop(columns="z")
        estimates["standardized"] = subject.fit.estimates(standardized=True)["estimate"]
        table = table.merge(estimates, how="left", on=["left", "arrow", "right"])
        table.attrs = estimates.attrs
    if subject.equivalents or subject.margins is not None:
        others = subject.alternatives()
        table["determined"] = [link not in others for link in edges]
        table["could_be"] = [" or ".join(others.get(link, ())) for link in edges]
    if subject.margins is not None:
        margins = [subject.margins[a, b] for a, _, b in edges]
        table["adjacency_margin"] = [margin.adjacency for margin in margins]
        table["type_margin"] = [margin.type for margin in margins]
        table["determined"] = table["type_margin"] > MARGIN
    return table


def to_networkx(thing: object) -> nx.MultiDiGraph:
    """Return a multigraph whose edges have an ``arrow``, and a ``weight`` if there is a fit.

    A symmetric edge, such as ``<->``, is there in both directions.
    """
    subject = Subject.of(thing)
    weights = subject.weights(standardized=False)
    result = nx.MultiDiGraph(type=type(subject.graph).__name__)
    result.add_nodes_from(subject.graph.nodes)
    for link in subject.graph.edges:
        a, arrow, b = link
        weight = {"weight": weights[link]} if link in weights else {}
        for ends in [(a, b), (b, a)][: 1 + (ARROWS[arrow][0] == ARROWS[arrow][1])]:
            result.add_edge(*ends, key=arrow, arrow=arrow, **weight)
    return result
