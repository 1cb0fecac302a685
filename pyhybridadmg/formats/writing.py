"""A view as the text of any format."""

from typing import cast, get_args

from pyhybridadmg.errors import SettingError
from pyhybridadmg.formats import arrows, codings, dagitty, dot, lavaan, tables, tetrad
from pyhybridadmg.formats.latent import projected
from pyhybridadmg.formats.view import View
from pyhybridadmg.runtime.endings import FORMATS
from pyhybridadmg.runtime.files import FORMAT_VERSION, to_json


def to_text(view: View, format: str) -> str:
    """Return the text of a graph in one of the formats that need only a view."""
    if format in get_args(codings.Coding):
        coding, view = cast(codings.Coding, format), projected(view)
        matrix = codings.encode(tuple(view.nodes), tuple(view.edges), coding)
        return tables.matrix_to_csv(matrix, coding)
    match format:
        case "arrows":
            return arrows.write(view.nodes, view.edges, view.hidden) + "\n"
        case "dagitty":
            return dagitty.write(view)
        case "dot":
            return dot.write(view)
        case "lavaan":
            return lavaan.write(view)
        case "tetrad":
            return tetrad.write(view)
        case "json":
            record = {"type": view.kind, "nodes": view.nodes, "edges": view.edges}
            record |= {"hidden": list(view.hidden)} if view.hidden else {}
            return to_json({"format_version": FORMAT_VERSION, **record}) + "\n"
        case "html":
            raise SettingError("Only a result of learn has a report.")
    raise SettingError(f"format must be one of {', '.join(FORMATS)}, not {format!r}.")
