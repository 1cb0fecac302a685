"""Finding the table in a grid of cells, among titles, units, row names and totals."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.cells import MISSING, Decimal, is_number, is_word, to_numbers
from pyhybridadmg.errors import DataError

Grid = list[list[str]]

_NO_NAME = re.compile(r"|Unnamed: 0|\.\.\.1|row[._]?names")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median|sd|std\.? ?dev\.?):?", re.I)


@dataclass
class Table:
    """Named columns whose cells need not be numbers yet."""

    names: list[str]
    frame: pd.DataFrame
    """The cells. Its own column labels are not used."""
    notes: list[str] = field(default_factory=list)
    decimal: Decimal | None = None
    """The decimal mark of its text cells, where the file shows it."""
    labels: list[str] | None = None
    """The row names, if they could be those of a matrix."""

    private: bool = False
    """Whether only we hold the frame, so that its numbers need no copy."""

    def numbers(self, names: list[str], rows: list[int] | None = None) -> Floats:
        """Return our own array of these columns, with NaN where a value is missing."""
        frame = self.frame
        if rows is not None and rows != list(range(len(frame))):
            frame = frame.take(rows)
        if names != self.names:
            position = {name: j for j, name in enumerate(self.names)}
            frame = frame.take([position[name] for name in names], axis=1)
        return to_numbers(frame, names, self.decimal, copy=not self.private)


@dataclass(frozen=True)
class Layout:
    """Where the table is in a grid."""

    names: list[str]
    """One for each column, empty where the header has none."""
    start: int
    """The first row of data."""
    notes: list[str]


def find_layout(grid: Grid) -> Layout:
    """Find the header and the first row of data, given the first rows of a file."""
    rows = {i: row for i, row in enumerate(grid) if any(row) and not row[0].startswith("```")}
    if not rows:
        raise DataError("The data is empty.")
    tail = list(rows.values())[len(rows) // 2 :][-20:]
    numeric = {j for row in tail for j, cell in enumerate(row) if is_number(cell)}
    words = Counter(j for row in tail for j, cell in enumerate(row) if is_word(cell))
    numeric -= {j for j, count in words.items() if 2 * count > len(tail)}
    filled = len(numeric | set(words))

    def is_data(row: list[str]) -> bool:
        cells = [row[j] for j in numeric if j < len(row)]
        numbers = sum(map(is_number, cells))
        return 2 * numbers >= len(numeric) and numbers > sum(map(is_word, cells))

    def fullness(i: int) -> tuple[int, int]:
        cells = set(rows[i]) - {""}
        return min(len(cells), filled), -sum(map(is_number, cells))

    first = next((i for i, row in rows.items() if is_data(row)), None)
    above = [
        i
        for i, row in rows.items()
        if (first is None or i < first)
        and fullness(i)[0] >= max(filled - 1 if filled < 5 else 0.75 * filled, min(filled, 2))
        and sum(map(is_word, row)) > sum(map(is_number, row))
    ]
    notes = []
    if first is None:
        header = above[0] if above else min(rows)
    elif above:
        gap = max((i for i in range(above[-1]) if i not in rows), default=-1)
        header = max((i for i in above if i > gap), key=fullness)
    elif _is_header(rows[first], [row for i, row in rows.items() if i > first], numeric):
        header = first
        notes.append(f"Took the numbers on line {header + 1} as the names of the columns.")
    else:
        start = min(i for i, row in rows.items() if i >= first or not any(map(is_word, row)))
        if start - 1 in rows and not rows[start - 1][0].startswith("#"):
            raise DataError(
                f"Line {start} should name the {filled} columns, but it is "
                f"{' '.join(filter(None, rows[start - 1]))[:60]!r}. Give each column a name of its "
                "own, with the separator that the rows have."
            )
        notes = ["Found no header, so the columns are named X1, X2 and so on."]
        names = [f"X{j + 1}" for j in range(max(map(len, tail)))]
        return Layout(names, start, notes + _skipped([i for i in rows if i < start], grid))

    start = header + 1
    while first is not None and start < first and not any(map(is_number, grid[start])):
        if any(grid[start]) and not any(
            is_word(c) for j, c in enumerate(grid[start]) if j in numeric
        ):
            break
        start += 1
    body = [row for i, row in rows.items() if i >= start]
    notes += _skipped([i for i in rows if i < start and i != header], grid)
    return Layout(_aligned(grid[header], body), start, notes)


def from_grid(grid: Grid, unit: str) -> Table:
    """Return the table in a whole grid. `unit` is what its rows are called."""
    layout = find_layout(grid[:200] if len(grid) > 2 * max(map(len, grid), default=0) else grid)
    body = grid[layout.start :]
    width = max(map(len, [layout.names, *body]))
    names, *body = (row + [""] * (width - len(row)) for row in [layout.names, *body])
    frame = pd.DataFrame(body, columns=range(width), dtype=object)
    frame.index = pd.RangeIndex(layout.start + 1, len(grid) + 1, name=unit)
    return trimmed(Table(names, frame.mask(frame == ""), layout.notes))


def trimmed(table: Table) -> Table:
    """Drop a file's empty rows, unnamed empty columns, footnotes and rows of totals."""
    frame = table.frame
    keep = [j for j, name in enumerate(table.names) if name or frame.iloc[:, j].notna().any()]
    if len(keep) < frame.shape[1]:
        frame, table.names = frame.iloc[:, keep], [table.names[j] for j in keep]
    if frame.shape[1] and frame.iloc[:, -1].hasnans:
        frame = frame.dropna(how="all")
    while len(frame) > 2 and (what := _footer(frame)):
        table.notes.append(f"Skipped {frame.index.name} {frame.index[-1]}, which is {what}.")
        frame = frame.iloc[:-1]
    table.frame = frame
    return table


def without_row_names(table: Table) -> Table:
    """Set aside a first column that names the rows, and name the other unnamed columns."""
    frame, names, labels = table.frame, table.names, None
    unnamed = len(names) > 1 and _NO_NAME.fullmatch(names[0])
    if len(frame) == len(names) - 1:
        labels = [str(label).strip() for label in frame.iloc[:, 0].tolist()]
    if unnamed or (labels and set(labels) == set(names[1:])):
        table.notes.append("The first column names the rows, so it is not a variable.")
        table.labels, frame, names = labels, frame.iloc[:, 1:], names[1:]
    elif len(frame) == len(names) and not isinstance(frame.index, pd.RangeIndex):
        table.labels = [str(label) for label in frame.index.tolist()]
    for j in reversed([j for j, name in enumerate(names) if not name]):
        column = frame.iloc[:, j]
        if column.dtype.kind in "if" and (np.diff(column) == 1).all():
            table.notes.append(
                f"Column {j + 1} has no name and numbers the rows, so it is not a variable."
            )
            del names[j]
            frame = frame.take(np.delete(np.arange(frame.shape[1]), j), axis=1)
        else:
            names[j] = f"X{j + 1}"
            table.notes.append(f"Column {j + 1} has no name, so it is called {names[j]}.")
    table.frame, table.names = frame, names
    return table


def _aligned(header: list[str], body: Grid) -> list[str]:
    """Line the names up with the cells: R's ``write.table`` gives its row names no heading."""
    names = list(header)
    while names and not names[-1]:
        names.pop()
    widths = Counter(len(row) for row in body)
    common = widths.most_common(1)[0][0] if body else len(header)
    width = max(widths) if len(widths) == len(body) > 1 else common
    if len(names) == width + 1 and names[0] == "#":  # As numpy.savetxt writes it.
        return names[1:]
    if any(len(row) > len(names) and row[len(names)] for row in body) and width == len(names) + 1:
        labels = [row[0] for row in body]
        counts = all(map(str.isdecimal, labels)) and (
            len(header) < width or all(int(b) == int(a) + 1 for a, b in pairwise(labels))
        )
        resampled = all(re.fullmatch(r"\d+(\.\d+)?", label) for label in labels) and all(
            label.split(".")[0] in labels for label in labels
        )
        if len(set(labels)) == len(labels) and (counts or resampled or any(map(is_word, labels))):
            return ["", *names]
    if sum(any(row[len(header) :]) for row in body) > len(body) / 2:
        raise DataError(
            f"The header has {len(header)} names, but the rows have {width} cells. Give each "
            "column a name, and put quotes around cells that hold the separator."
        )
    return names + [""] * (width - len(names))


def _is_header(row: list[str], body: Grid, numeric: set[int]) -> bool:
    """Say whether a first row of numbers is too unlike the rest to be an observation."""
    if any(is_word(row[j]) for j in numeric if j < len(row)):
        return True
    columns = sorted(numeric)
    cells = [
        r[j].replace(",", ".") if j < len(r) else "" for r in [row, *body[:50]] for j in columns
    ]
    values = np.asarray(pd.to_numeric(cells, errors="coerce"), dtype=float)
    first, rest = np.split(values.reshape(-1, len(columns)), [1])
    named = ~np.isnan(first[0]) & ~np.isnan(rest).all(axis=0)
    first, rest = first[0, named], rest[:, named]
    if not 0 < len(set(first)) == len(first):
        return False
    counts = len(first) > 2 and (np.diff(first) == 1).all()
    if not (first % 1).any() and (counts or np.mean(rest[~np.isnan(rest)] % 1 != 0) > 0.9):
        return True
    low, high = np.nanmin(rest, axis=0), np.nanmax(rest, axis=0)
    return len(rest) >= 10 and bool((np.abs(first - (low + high) / 2) > 2 * (high - low)).all())


def _footer(frame: pd.DataFrame) -> str | None:
    """Return what the last row is, if it is not an observation."""
    before, last = (["" if pd.isna(c) else str(c).strip() for c in frame.iloc[i]] for i in (-2, -1))
    if is_word(last[0]) and not any(last[1:]) and len(last) > 1 and not is_word(before[0]):
        return "a note"
    if len(frame) <= frame.shape[1]:
        return None  # It may be a matrix, with a variable called "total".
    label = next((j for j, cell in enumerate(last) if cell not in MISSING), 0)
    if _SUMMARY.fullmatch(last[label]) and (frame.iloc[:, label] == last[label]).sum() == 1:
        return f"a row of summaries ({last[label]!r})"
    numbers = frame.select_dtypes("number")
    final = numbers.iloc[-1].to_numpy(float)
    if np.isfinite(final).sum() > 1 and len(frame) > 5:
        for j in np.flatnonzero(np.isfinite(final)):
            column = numbers.iloc[:-1, int(j)].to_numpy(float)
            if not np.isclose(np.nansum(column), final[j], rtol=1e-4, atol=0):
                return None
        return "a row of totals" if final[np.isfinite(final)].any() else None
    return None


def _skipped(rows: list[int], grid: Grid) -> list[str]:
    if not rows:
        return []
    text = " ".join(filter(None, grid[rows[0]]))[:40]
    more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
    return [f"Skipped line {rows[0] + 1} ({text!r}){more} above the data."]
