"""Numbers as people spell them, and columns of them."""

import re
from collections.abc import Iterable
from typing import Final, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.data.messages import leave_out, listed
from pyhybridadmg.errors import DataError

Decimal = Literal[".", ","]

MISSING: Final = frozenset(
    {"", ".", "?", "*", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "None", "missing"}
    | {"na", "n/a", "nan", "NAN", "null", "n.a."}
)
"""What R, SAS, Stata, Tetrad, Julia, pandas, databases and spreadsheets write for no value."""

_GROUPING: Final = {".": "[, '’\xa0\u202f]", ",": "[. '’\xa0\u202f]"}
_SPELLING: Final = {
    mark: rf"^[-+−]?(([0-9]+|[1-9][0-9]?[0-9]?({group}[0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$"
    for mark, group in _GROUPING.items()
}
_POINTED, _COMMAED = re.compile(_SPELLING["."]), re.compile(_SPELLING[","])


def is_number(cell: str) -> bool:
    """Say whether a cell is a number with either decimal mark."""
    return bool(_POINTED.match(cell) or _COMMAED.match(cell))


def is_word(cell: str) -> bool:
    """Say whether a cell is neither a number nor missing."""
    return cell not in MISSING and not is_number(cell)


def decimal_mark(cells: Iterable[str], *, semicolons: bool = False) -> Decimal:
    """Return the decimal mark that the cells show, or refuse them if they allow both readings."""
    lead, unclear, whole = 0, [], False
    for cell in cells:
        pointed, commaed = bool(_POINTED.match(cell)), bool(_COMMAED.match(cell))
        lead += pointed - commaed
        if abs(lead) > 100:
            break
        if pointed and commaed:
            if "," in cell or "." in cell:
                unclear.append(cell)
            else:
                whole = True
    if lead:
        return "." if lead > 0 else ","
    commas, points = ([cell for cell in unclear if mark in cell] for mark in ",.")
    if semicolons and commas and not points:
        return ","
    if commas or (semicolons and points and whole):
        raise DataError(
            f"The mark in {(commas or points)[0]!r} could be a decimal mark or part the "
            "thousands. Give the decimal mark with decimal=',' or decimal='.' (--decimal)."
        )
    return "."


def to_numbers(
    frame: pd.DataFrame, names: list[str], decimal: Decimal | None, *, copy: bool
) -> Floats:
    """Return a table's values, with NaN where one is missing."""
    dtypes = frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        return frame.to_numpy(np.float64, copy=copy)
    values = np.empty(frame.shape, order="F")
    texts, words = {}, {}
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "fiub":
            values[:, j] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            texts[j] = pc.utf8_trim(pa.array(column.astype("string")), ' \t\xa0"').fill_null("")
    mark = decimal or decimal_mark(cell for t in texts.values() for cell in t[:200].to_pylist())
    for j, text in texts.items():
        values[:, j], bad = _parse(text, mark)
        is_factor = isinstance(dtypes[j], pd.CategoricalDtype)
        if is_factor or bad.sum() > np.isfinite(values[:, j]).sum():
            words[names[j]] = text[int(bad.argmax())].as_py()
        elif bad.any():
            row = int(bad.argmax())
            others = f" ({bad.sum() - 1:,} more cells there are like it)" if bad.sum() > 1 else ""
            raise DataError(
                f"Column {names[j]!r} has {_short(text[row].as_py())!r} in "
                f"{place(frame, row)}, which is not a number{others}. Correct it, or leave the "
                "cell empty if the value is missing."
            )
    if words:
        holds = "Column {} holds" if len(words) == 1 else "Columns {} hold"
        raise DataError(
            f"{holds.format(listed(words))} text or categories, such as "
            f"{_short(next(iter(words.values())))!r}, and the methods need numbers. "
            f"Leave {'it' if len(words) == 1 else 'them'} out with {leave_out(list(words))}."
        )
    return values


def place(frame: pd.DataFrame, row: int) -> str:
    """Return where a row is, counting from 1, and its line if it came from a file."""
    label = frame.index[row]
    if frame.index.name in ("line", "sheet row"):
        return f"row {row + 1} ({frame.index.name} {label})"
    return f"row {row + 1} (index {label})"


def _parse(text: pa.Array, mark: Decimal) -> tuple[Floats, Bools]:
    """Return the numbers, and which cells are neither numbers nor missing."""
    text = pc.replace_substring_regex(text, "^(TRUE|True|true)$", "1")
    text = pc.replace_substring_regex(text, "^(FALSE|False|false)$", "0")
    good = pc.match_substring_regex(text, _SPELLING[mark])
    plain = pc.replace_substring_regex(pc.if_else(good, text, None), _GROUPING[mark], "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    missing = pc.is_in(text, pa.array(sorted(MISSING), text.type))
    return np.asarray(plain.cast(pa.float64())), ~np.asarray(pc.or_(good, missing))


def _short(cell: str) -> str:
    return cell if len(cell) <= 40 else cell[:39] + "…"
