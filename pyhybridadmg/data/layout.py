"""Finding the header and the first row of data, in text and workbooks alike."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Final

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.cells import Decimal, is_number, is_word
from pyhybridadmg.errors import DataError

Grid = list[list[str]]

HEAD_ROWS: Final = 200
"""The header must be among this many first rows."""


@dataclass
class Sheet:
    """The cells of a file or frame, before they are judged."""

    names: list[str]
    """One for each column, empty where the header has none."""
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Its own column labels are not used. Its index says where each row came from."""
    notes: list[str] = field(default_factory=list)
    start: int = 0
    """How many rows of the file come before the cells."""
    headed: bool = True
    """If not, the first row of cells may be data or names, and `names` is its text."""
    n: int | None = None
    """A whole number alone above the header, which is how Tetrad gives a matrix its n."""
    separator: str = ","
    decimal: Decimal | None = None
    """The mark with which some columns have already been read as numbers."""
    marks: Counter[str] = field(default_factory=Counter)
    """Those columns' evidence for it, as `count_marks` gives."""
    private: bool = False
    """Whether only we hold the cells, so that their numbers need no copy."""


def find_header(head: Grid, header: bool | None) -> Sheet:
    """Return a sheet without its cells, given the first rows of a file."""
    rows = {i: row for i, row in enumerate(head) if any(row) and not row[0].startswith("```")}
    if not rows:
        raise DataError("The data is empty.")
    lower = list(rows.values())[len(rows) // 2 :]
    step = 1 + sum(map(len, lower)) // 20_000
    numbers, words = (
        Counter(j for row in lower[::-step] for j, cell in enumerate(row) if test(cell))
        for test in (is_number, is_word)
    )
    numeric = [j for j in numbers if numbers[j] >= words[j]]
    width = len(numbers | words)

    def count(row: list[str]) -> tuple[int, int]:
        cells = [row[j] for j in numeric if j < len(row)]
        return sum(map(is_number, cells)), sum(map(is_word, cells))

    def is_data(row: list[str]) -> bool:
        found, others = count(row)
        return found > others and 2 * found >= len(numeric) and (width < 2 or len(row) > 1)

    def fullness(i: int) -> tuple[int, int]:
        cells = set(rows[i]) - {""}
        return min(len(cells), width), -sum(map(is_number, cells))

    first = next((i for i, row in rows.items() if is_data(row)), len(head))
    least = max(width - 1 if width < 5 else 0.75 * width, min(width, 2))
    above = [i for i in rows if i < first and fullness(i)[0] >= least and count(rows[i])[1]]
    if above:
        gap = max((i for i in range(above[-1]) if i not in rows), default=-1)
        top = max((i for i in above if i > gap), key=fullness)
    elif first == len(head):
        top = max(rows, key=fullness)
    else:
        top = next(i for i, row in rows.items() if i >= first or not any(map(is_word, row)))
        if header is None and top - 1 in rows and not re.match("#|sep=", rows[top - 1][0]):
            raise DataError(
                f"Line {top} should name the {width} columns, but it is {_quote(rows[top - 1])}. "
                "Give each column a name of its own, with the separator that the rows have, or "
                "say that there are no names with header=False (--header no)."
            )
    headed = bool(above or header) or first == len(head)
    start = top + headed
    while start < first < len(head) and not (found := count(head[start]))[0] and found[1]:
        start += 1  # A row of units.
    body = [row for i, row in rows.items() if i >= start]
    names = _aligned(head[top], body) if headed else head[top] + [""] * (width - len(head[top]))
    sheet = Sheet(names, start=start, headed=headed)
    if skipped := [i for i in rows if i < start and i != top]:
        if top - 1 in rows and re.fullmatch(r"[0-9]+ *", " ".join(rows[top - 1])):
            sheet.n = int(rows[top - 1][0])
        more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
        sheet.notes = [
            f"Skipped line {skipped[0] + 1} ({_quote(rows[skipped[0]])}){more} above the data."
        ]
    return sheet


def is_header(rows: Floats) -> bool | None:
    """Say whether a first row of numbers is too unlike the others to be data; None if unclear."""
    known = np.isfinite(rows[0]) & ~np.isnan(rows[1:]).all(axis=0)
    first = rows[0, known]
    if not 0 < len(set(first)) == len(first):
        return False
    rest = rows[1:] if known.all() else rows[1:, known]
    low, high = np.nanmin(rest, axis=0), np.nanmax(rest, axis=0)
    far = (np.abs(first - (low + high) / 2) > 2 * (high - low)) & (len(rest) >= 10)
    if far.all() or (first % 1).any():
        return bool(far.all())
    whole = (rest == rest.round()).sum(axis=0) / (~np.isnan(rest)).sum(axis=0)
    steps = set(np.diff(first))
    counts = steps == {1} and first[0] in (0, 1)
    series = counts or (len(first) > 3 and len(steps) == 1 and min(steps) > 0)
    if whole.mean() < 0.1 or (series and len(first) > 2 and ((first < low) | (first > high)).any()):
        return True
    if series or 2 * far.sum() > len(far) or (steps == {1} and whole.prod() < 1e-3):
        return None
    return False


def _aligned(header: list[str], body: Grid) -> list[str]:
    """Line the names up with the cells: R's ``write.table`` gives its row names no heading."""
    names = list(header)
    while names and not names[-1]:
        names.pop()
    widths = Counter(len(row) for row in body)
    width = max(widths, key=lambda size: (widths[size], size), default=len(header))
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


def _quote(row: list[str]) -> str:
    return repr(" ".join(filter(None, row))[:60])
