"""Edge tables and adjacency matrices as CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Final, NoReturn, cast, get_args

import pandas as pd

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats import arrows, codings
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import ARROWS

_WORDS: Final = {"->": "directed", "<-": "reversed", "<->": "bidirected"} | {
    "--": "undirected",
    "--o": "tail-circle",
}
"""Words for arrows, since a spreadsheet takes a cell that starts with a minus for a formula."""

_HIDDEN: Final = "hidden"
"""The type in the row of a hidden node."""
_LAYOUT: Final = ["node", "x", "y"]
_ENDS: Final = (("from", "to"), ("left", "right"), ("source", "target"), ("cause", "effect"))
_ARROW_OF: Final = {word: arrow for arrow, word in _WORDS.items()}
_TYPE_HEADING: Final = re.compile("type|kind|edge|arrow|mark|direct|relat|interact|^op$|^dir$")
_NUMBER: Final = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_RISKY: Final = r"\s*[-=+@＝＋－＠]|[\s']"

Grid = list[list[str]]


def edges_to_csv(edges: pd.DataFrame, nodes: Sequence[str], hidden: Collection[str] = ()) -> str:
    """Return an edge table as CSV. A node that is hidden, or has no edge, gets a row to itself."""
    table = edges.rename(columns={"left": "from", "arrow": "type", "right": "to"}).astype(object)
    for column in {"type", "could_be"} & set(table):
        table[column] = [" ".join(_WORDS.get(w, w) for w in cell.split()) for cell in table[column]]
    linked = {*table["from"], *table["to"]}
    blanks = [""] * (table.shape[1] - 1)
    lone = [[name, *blanks] for name in nodes if name not in linked and name not in hidden]
    lone += [[name, _HIDDEN, *blanks[1:]] for name in hidden]
    return _csv([list(table), *table.where(table.notna(), "").to_numpy().tolist(), *lone])


def matrix_to_csv(matrix: pd.DataFrame, coding: codings.Coding) -> str:
    """Return an adjacency matrix as CSV, with the name of its coding in the corner."""
    rows = zip(matrix.index, matrix.to_numpy().tolist(), strict=True)
    return _csv([[coding, *matrix.columns], *([name, *row] for name, row in rows)])


def positions_to_csv(positions: Mapping[str, tuple[float, float]]) -> str:
    """Return a layout as CSV."""
    return _csv([_LAYOUT, *([name, *point] for name, point in positions.items())])


def parse_positions(text: str) -> dict[str, tuple[float, float]]:
    """Read a layout, which a spreadsheet may have saved with semicolons and decimal commas."""
    for separator in ",;\t":
        with suppress(ValueError, csv.Error):
            header, *rows = _rows(text, separator)
            if [cell.lower() for cell in header] == _LAYOUT:
                return {
                    name: (float(x.replace(",", ".")), float(y.replace(",", ".")))
                    for name, x, y in rows
                }
    raise GraphError("A layout has the header node,x,y, and then rows of a name and two numbers.")


def for_spreadsheet(text: str) -> str | bytes:
    """Return CSV with the byte-order mark without which Excel would not read it as UTF-8."""
    return text if text.isascii() else text.encode("utf-8-sig")


def _csv(rows: Sequence[Sequence[object]]) -> str:
    """Return CSV in which text that a spreadsheet might run has a leading apostrophe."""
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for row in rows:
        writer.writerow("'" + c if isinstance(c, str) and re.match(_RISKY, c) else c for c in row)
    return out.getvalue()


def parse(text: str, coding: codings.Coding | None) -> View | None:
    """Read an edge table or a labelled matrix. Return None if the text is neither."""
    for separator in ",;\t ":
        rows = _rows(text, separator)
        for start, row in enumerate(rows[:10]):
            header, body = [cell.lower() for cell in row], rows[start + 1 :]
            if re.search("->|<-|--|~", " ".join(row)) and not _is_matrix(row, body):
                continue
            labels = {cells[0].lower() for cells in body} if _is_matrix(row, body) else set()
            # Split at spaces, a title or a comment such as "from a to b" is no header.
            is_prose = separator == " " and (
                row[0].startswith("#") or any(len(cells) < len(row) for cells in body)
            )
            for left, right in _ENDS:
                if {left, right} <= set(header) - labels and not is_prose:
                    return _edges(header, body, left, right)
            if body and (start == 0 or any(map(_is_word, row))) and _is_matrix(row, body):
                return _matrix(row, body, coding)
            if len(row) > 1 and row[0] in get_args(codings.Coding):
                _refuse_matrix(row, body)
    return None


def _rows(text: str, separator: str) -> Grid:
    """Return the rows that hold anything, without their empty last cells."""
    lines = list(io.StringIO(text, newline=""))
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    rows = []
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        row = [re.sub(f"^'(?={_RISKY})", "", cell.strip()) for cell in cells]
        while row and not row[-1]:
            row.pop()
        rows += [row] * bool(row)
    return rows


def _is_word(cell: str) -> bool:
    return cell not in ("", "NA") and not _NUMBER.fullmatch(cell)


def _edges(header: list[str], body: Grid, left: str, right: str) -> View:
    if body and all(len(cells) == len(header) + 1 for cells in body):  # write.table's row names.
        body = [cells[1:] for cells in body]
    rows = [dict(zip(header, cells, strict=False)) for cells in body]
    column = _type_column([name for name in header if name not in (left, right)], rows)
    nodes: list[str] = []
    links, hidden = [], []
    for cells, row in zip(body, rows, strict=True):
        a, b = row.get(left, ""), row.get(right, "")
        kind = row.get(column, "") if column is not None else ""
        if len(cells) > len(header):
            raise GraphError(f"The row {cells} has more cells than the header.")
        if a and not b and kind == _HIDDEN:
            hidden.append(a)
            kind = ""
        if not (a and b) and (kind or not (a or b) or re.match(r"#|.*:\s", a)):
            raise GraphError(f"An edge needs both ends, and the row {cells} lacks one.")
        nodes += filter(None, (a, b))
        if not (arrow := _arrow(kind or "->")):
            raise GraphError(
                f"{kind!r}, in the column {column!r}, is no type of edge. "
                f"Use one of {', '.join(ARROWS)}, or remove the column."
            )
        if a and b and (a, arrow) != (b, "<->"):  # That row is a variance.
            links.append(arrows.to_link(a, arrow, b))
    return View(list(dict.fromkeys(nodes)), links, hidden=hidden)


def _type_column(names: list[str], rows: list[dict[str, str]]) -> str | None:
    """Return the column that gives the edges' types, by its cells or else by its heading."""
    cells = {name: {row.get(name, "") for row in rows} for name in names if name != "could_be"}
    found = [name for name in cells if any(map(_arrow, cells[name]))]
    for name in ("type", "arrow"):
        if name in (found or cells):
            return name
    if len(found) > 1:
        raise GraphError(f"The columns {found} all hold types of edge. Name the right one 'type'.")
    for name in found or cells:
        is_headed = _TYPE_HEADING.search(name) and any(map(_is_word, cells[name]))
        if found or is_headed or name.endswith("directed"):
            return name
    return None


def _arrow(cell: str) -> str | None:
    """Return the arrow that a cell holds or names, if it does."""
    arrow = _ARROW_OF.get(cell.lower(), cell.replace("@", "o"))
    return arrow if arrows.is_arrow(arrow) else None


def _is_matrix(header: list[str], body: Grid) -> bool:
    p = len(body)
    return (
        len(header) in (p, p + 1)
        and all(len(row) in (p, p + 1) for row in body)
        and all(_NUMBER.fullmatch(cell) for row in body for cell in row[-p:])
    )


def _refuse_matrix(header: list[str], body: Grid) -> NoReturn:
    p = len(header) - 1
    for row in body:
        if len(row) != p + 1 or not all(map(_NUMBER.fullmatch, row[1:])):
            raise GraphError(f"The matrix's row {str(row)[:200]} is not a name and {p} numbers.")
    raise GraphError(f"The matrix has {p} columns, but {len(body)} rows.")


def _matrix(header: list[str], body: Grid, coding: codings.Coding | None) -> View:
    p = len(body)
    labels = [row[0] for row in body]
    index = (
        labels
        if len(body[0]) > p and (set(labels) == set(header[-p:]) or any(map(_is_word, labels)))
        else None
    )
    matrix = pd.DataFrame([row[-p:] for row in body], index, header[-p:]).astype(float)
    if len(header) > p and header[0] in get_args(codings.Coding):
        if coding not in (None, header[0]):
            raise GraphError(f"The matrix says that its coding is {header[0]!r}, not {coding!r}.")
        coding = cast(codings.Coding, header[0])
    values = set(matrix.to_numpy().flat)
    coding = coding or ("ggm" if values & {10, 100} else "pag" if 3 in values else None)
    if coding is None:
        raise GraphError(
            "The matrix does not show which way its edges point. Name its coding: 'ggm' if the "
            "row is the cause, 'cpdag' if the column is (as in pcalg), or 'pag'. Write that in "
            "the top left cell, or end the file's name like graph.ggm.csv."
        )
    return View(*codings.decode(matrix, coding))
