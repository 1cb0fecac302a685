"""Edge tables and adjacency matrices as CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Final, cast, get_args

import pandas as pd

from pyhybridadmg.data.cells import is_number, is_word
from pyhybridadmg.data.layout import Grid
from pyhybridadmg.data.reading import split_cells
from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats import arrows, codings
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import ARROWS

_WORDS: Final = {"->": "directed", "<-": "reversed", "<->": "bidirected"} | {
    "--": "undirected",
    "--o": "tail-circle",
}
"""Words for arrows, since a spreadsheet takes a cell that starts with a minus for a formula."""

_ENDS: Final = (("from", "to"), ("left", "right"), ("source", "target"), ("cause", "effect"))
_RISKY: Final = r"\s*[-=+@＝＋－＠]|[\s']"


def edges_to_csv(edges: pd.DataFrame, nodes: Sequence[str]) -> str:
    """Return an edge table as CSV. A node with no edge gets a row to itself."""
    table = edges.rename(columns={"left": "from", "arrow": "type", "right": "to"}).astype(object)
    for column in {"type", "could_be"} & set(table):
        table[column] = [" ".join(_WORDS.get(w, w) for w in cell.split()) for cell in table[column]]
    linked = {*table["from"], *table["to"]}
    blanks = [""] * (table.shape[1] - 1)
    lone = [[name, *blanks] for name in nodes if name not in linked]
    return _csv([list(table), *table.where(table.notna(), "").to_numpy().tolist(), *lone])


def matrix_to_csv(matrix: pd.DataFrame, coding: codings.Coding) -> str:
    """Return an adjacency matrix as CSV, with the name of its coding in the corner."""
    rows = zip(matrix.index, matrix.to_numpy().tolist(), strict=True)
    return _csv([[coding, *matrix.columns], *([name, *row] for name, row in rows)])


def _csv(rows: Sequence[Sequence[object]]) -> str:
    """Return CSV in which text that a spreadsheet might run has a leading apostrophe."""
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for row in rows:
        writer.writerow("'" + c if isinstance(c, str) and re.match(_RISKY, c) else c for c in row)
    return out.getvalue()


def parse(text: str, coding: codings.Coding | None) -> View | None:
    """Read an edge table or a labelled matrix. Return None if the text is neither."""
    lines = list(io.StringIO(text, newline=""))
    for separator in ",;\t ":
        rows = [row for row in split_cells(lines, separator)[0] if any(row)]
        rows = [[re.sub(f"^'(?={_RISKY})", "", cell) for cell in row] for row in rows]
        for row in rows:
            while not row[-1]:
                row.pop()
        for start, row in enumerate(rows[:10]):
            header = [cell.lower() for cell in row]
            body = [cells for cells in rows[start + 1 :] if cells[0] != "```"]
            labels = {cells[0].lower() for cells in body} if _is_matrix(row, body) else set()
            for left, right in _ENDS:
                if {left, right} <= set(header) - labels and not any("->" in c for c in header):
                    return _edges(header, body, left, right)
            if body and (start == 0 or any(map(is_word, row))) and _is_matrix(row, body):
                return _matrix(row, body, coding)
    return None


def _edges(header: list[str], body: Grid, left: str, right: str) -> View:
    named = {word: arrow for arrow, word in _WORDS.items()} | {"": "->"}
    nodes: list[str] = []
    links = []
    for cells in body:
        shifted = len(cells) > len(header)  # By write.table's row names.
        row = dict(zip(header, cells[1:] if shifted else cells, strict=False))
        a, b, kind = row.get(left, ""), row.get(right, ""), row.get("type", row.get("arrow", ""))
        nodes += filter(None, (a, b))
        if not (a and b) and kind:
            raise GraphError(f"An edge needs both ends, and the row {cells} lacks one.")
        if a and b and (a, kind) != (b, "<->"):  # That row is a variance.
            arrow = named.get(kind.lower(), kind)
            if not re.fullmatch(r"[-<>o]{2,3}", arrow):
                raise GraphError(f"{kind!r} is no type of edge. Use one of {', '.join(ARROWS)}.")
            links += arrows.parse(f"{arrows.quote(a)} {arrow} {arrows.quote(b)}")[1]
    return View(list(dict.fromkeys(nodes)), links)


def _is_matrix(header: list[str], body: Grid) -> bool:
    p = len(body)
    return (
        len(header) in (p, p + 1)
        and all(len(row) in (p, p + 1) for row in body)
        and all(is_number(cell) for row in body for cell in row[-p:])
    )


def _matrix(header: list[str], body: Grid, coding: codings.Coding | None) -> View:
    p = len(body)
    labels = [row[0] for row in body]
    index = (
        labels
        if len(body[0]) > p and (set(labels) == set(header[-p:]) or any(map(is_word, labels)))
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
