"""Numbers as people spell them, and the decimal mark that a whole table shows."""

import re
from collections import Counter
from typing import Final, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyhybridadmg.arrays import Floats

Decimal = Literal[".", ","]

MISSING: Final = frozenset(
    {"", ".", "?", "*", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "None", "missing"}
    | {"na", "n/a", "nan", "NAN", "null", "n.a."}
)
"""What R, SAS, Stata, Tetrad, Julia, pandas, databases and spreadsheets write for no value."""
LEVELS: Final = frozenset({"None"})
"""Those of them that, in a column of labels, may well be one: None, Mild, Severe."""

_GROUPING: Final = {".": "[, '’\xa0\u202f]", ",": "[. '’\xa0\u202f]"}
_SPELLING: Final = {
    mark: rf"^[-+−]?(([0-9]+|[1-9][0-9]?[0-9]?({group}[0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$"
    for mark, group in _GROUPING.items()
}
_NUMBER: Final = re.compile("|".join(_SPELLING.values()))


def is_number(cell: str) -> bool:
    """Say whether a cell is a number with either decimal mark."""
    return bool(_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    """Say whether a cell is neither a number nor missing."""
    return cell not in MISSING and not is_number(cell)


def as_text(column: pd.Series) -> pa.Array:
    """Return a column's cells as trimmed text, empty where they have no value."""
    return pc.utf8_trim(pa.array(column.astype("string")), ' \t\xa0"').fill_null("")


def count_marks(text: pa.Array) -> Counter[str]:
    """Count a column's evidence on the decimal mark.

    ``"."`` and ``","`` count the cells that only that mark explains. ``".?"`` and ``",?"`` count
    those like 1.234, which either does, and ``"mixed"`` the ``".?"`` that are among whole numbers.
    """
    pointed, commaed = (np.asarray(pc.match_substring_regex(text, s)) for s in _SPELLING.values())
    either = text.filter(pointed & commaed)
    points, commas = (int(np.asarray(pc.match_substring(either, mark)).sum()) for mark in ".,")
    counts = {".": int(pointed.sum()) - len(either), ",": int(commaed.sum()) - len(either)}
    return Counter(counts | {".?": points, ",?": commas, "mixed": points * (points < len(either))})


def decimal_mark(counts: Counter[str], separator: str) -> Decimal | None:
    """Return the mark that the counts show, or None if they leave two readings."""
    if counts["."] or counts[","]:
        mark: Decimal = "." if counts["."] >= counts[","] else ","
        # A stray cell or two must not multiply a whole column by a thousand.
        return mark if 10 * counts[mark] >= counts[",?" if mark == "." else ".?"] else None
    if separator == ";":
        return None if counts[".?"] else ","
    return None if counts[",?"] or (counts["mixed"] and separator != ",") else "."


def to_numbers(text: pa.Array, mark: Decimal | None) -> Floats:
    """Return the numbers, and NaN for other cells. With no mark, a cell that has one is NaN."""
    text = pc.replace_substring_regex(text, "^(TRUE|True|true)$", "1")
    text = pc.replace_substring_regex(text, "^(FALSE|False|false)$", "0")
    good = pc.match_substring_regex(text, _SPELLING[mark or "."])
    if mark is None:
        good = pc.and_not(good, pc.match_substring_regex(text, "[.,]"))
    plain = pc.replace_substring_regex(pc.if_else(good, text, None), _GROUPING[mark or "."], "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    return np.asarray(plain.cast(pa.float64()))
