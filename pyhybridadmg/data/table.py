"""From a sheet of cells to a table of named columns, judged on all of its rows."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal as Exact
from numbers import Real
from typing import Final

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data import summaries
from pyhybridadmg.data.cells import (
    LEVELS,
    MISSING,
    Decimal,
    as_text,
    count_marks,
    decimal_mark,
    is_number,
    is_word,
    to_numbers,
)
from pyhybridadmg.data.layout import Sheet, is_header
from pyhybridadmg.data.messages import leave_out, listed
from pyhybridadmg.errors import DataError

_NO_NAME: Final = re.compile(r"|Unnamed: 0|\.\.\.1|row[._]?names")
_PLACES: Final = ("line", "sheet row")
_SHORT: Final = 10_000
"""Up to so many rows, a copy of a table costs less than taking its columns one by one."""


@dataclass(frozen=True)
class Table:
    """Checked columns of numbers, text, categories or dates. No cell is a code or a typing slip."""

    frame: pd.DataFrame
    """Its columns have their names, and its index says where each row came from."""
    private: bool = False
    """Whether only we hold the frame, so that its numbers need no copy."""

    def numbers(self) -> Floats:
        """Return our own array, with NaN for a missing value. Refuse a column of another kind."""
        dtypes = self.frame.dtypes.tolist()
        if any(odd := [dtype.kind not in "fiub" for dtype in dtypes]):
            raise DataError(self.not_numbers([*map(str, self.frame.columns[odd])]))
        if all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return self.frame.to_numpy(np.float64, copy=not self.private)
        return self.frame.to_numpy(np.float64, copy=True, na_value=np.nan)

    def not_numbers(self, names: Sequence[str]) -> str:
        """Return what these columns hold instead, and how to leave them out."""
        what = {
            "dates" if self.frame[n].dtype.kind in "Mm" else "text or categories" for n in names
        }
        example = [_quote(cell) for cell in self.frame[names[0]].dropna().iloc[:1]]
        one = len(names) == 1
        return (
            f"{'Column' if one else 'Columns'} {listed(names)} {'holds' if one else 'hold'} "
            f"{', such as '.join([' or '.join(sorted(what)), *example])}, and the methods "
            f"need numbers. Leave {'it' if one else 'them'} out with {leave_out(names)}."
        )


class Columns:
    """The columns of a sheet, apart from its header, footer and row names.

    Nothing here refuses a cell, so a fault matters only in a column that `table` is asked for.
    """

    def __init__(self, sheet: Sheet, decimal: Decimal | None, header: bool | None) -> None:
        self.names, self.notes, self.n = list(sheet.names), list(sheet.notes), sheet.n
        self.labels: list[str] | None = None
        """The row names, if there are as many as a matrix would have."""
        self._private, self._cells = sheet.private, sheet.cells
        self._from_file = self._cells.index.name in _PLACES
        self._values, self._mark = _read_numbers(sheet, decimal)
        if self._from_file:
            self._drop_blanks()
        if not sheet.headed:
            self._settle_header(header)
        self._drop_footer()
        self._drop_row_names()

    def __len__(self) -> int:
        return len(self._cells)

    def table(
        self,
        names: Sequence[str],
        codes: Mapping[str, Sequence[str]] | None = None,
        labels: Collection[str] = (),
    ) -> Table:
        """Return these columns, with each one's missing codes taken out.

        Those named in `labels` stay text even if most of their cells are numbers.
        """
        position = {name: j for j, name in enumerate(self.names)}
        chosen = [position[name] for name in names]
        frame = self._values if list(names) == self.names else self._values.take(chosen, axis=1)
        frame, dtypes = frame.copy(deep=False), self._cells.dtypes.tolist()
        frame.columns = pd.Index(names)
        for name, j in zip(names, chosen, strict=True):
            declared = [code for code in (codes or {}).get(name, ()) if code]
            if declared or _is_text(dtypes[j]):
                frame[name] = self._column(j, declared, name in labels).array
        return Table(frame, self._private)

    def _column(self, j: int, codes: list[str], is_label: bool) -> pd.Series:
        cells, values = self._cells.iloc[:, j], self._values.iloc[:, j]
        numbers = [float(code.replace(",", ".")) for code in codes if _is_plain(code)]
        if _is_text(cells.dtype):
            text = pd.Series(as_text(cells).to_pandas().array, cells.index)
            absent = text.isin([*MISSING, *codes])
            bad = (values.isna() & ~absent).to_numpy()
            cell = text.iloc[bad.argmax()] if bad.any() else ""
            if (is_label and bad.any()) or (bad.sum() > values.count() and not is_number(cell)):
                return text.mask(absent & ~text.isin({*LEVELS} - {*codes}))
            if bad.any():
                raise DataError(self._fault(j, int(bad.argmax()), cell, int(bad.sum())))
            values = values.mask(text.isin(codes))
        if values.dtype == np.float32:
            numbers = np.array(numbers, np.float32).tolist()
        if isinstance(values.dtype, pd.CategoricalDtype):
            coded = [c for c in values.cat.categories if c in numbers or str(c) in codes]
            return values.cat.remove_categories(coded)
        return values.mask(values.isin(numbers)) if values.dtype.kind in "fiu" else values

    def _fault(self, j: int, row: int, cell: str, count: int) -> str:
        found = f"Column {self.names[j]!r} has {_quote(cell)} in {place(self._cells, row)}"
        option = "Give the decimal mark with decimal=',' or decimal='.' (--decimal)"
        if is_number(cell) and self._mark is None:
            return f"{found}, whose mark could be a decimal mark or part the thousands. {option}."
        if is_number(cell):
            return f"{found}, but elsewhere the decimal mark is {self._mark!r}. Correct it."
        others = f" ({count - 1:,} more cells there are like it)" if count > 1 else ""
        return (
            f"{found}, which is not a number{others}. Correct it or, if it stands for a missing "
            "value, list it in na_values= (--na-values)."
        )

    def _keep_rows(self, rows: slice | np.ndarray) -> None:
        self._cells, self._values = self._cells.iloc[rows], self._values.iloc[rows]

    def _drop_columns(self, unwanted: list[int]) -> None:
        if unwanted:
            keep = np.delete(np.arange(len(self.names)), unwanted)
            self.names = [self.names[j] for j in keep]
            self._cells, self._values = self._cells.iloc[:, keep], self._values.iloc[:, keep]

    def _numeric(self) -> list[Floats]:
        """Return the columns that hold some numbers, apart from the row names."""
        first = int(bool(self.names and _NO_NAME.fullmatch(self.names[0])))
        if set(self._values.dtypes.tolist()) == {np.dtype(np.float64)} and len(self) <= _SHORT:
            return list(self._values.to_numpy().T[first:])
        columns = [
            column.to_numpy(np.float64, na_value=np.nan)
            if not isinstance(column.dtype, np.dtype)
            else column.to_numpy()
            for j, (_, column) in enumerate(self._values.items())
            if column.dtype.kind in "fiub" and j >= first
        ]
        return [column.astype(np.float64, copy=False) for column in columns]

    def _text(self, row: int) -> list[str]:
        return ["" if pd.isna(cell) else str(cell).strip() for cell in self._cells.iloc[row]]

    def _drop_blanks(self) -> None:
        self._drop_columns(
            [j for j, s in enumerate(self.names) if not (s or self._cells.iloc[:, j].count())]
        )
        if self.names and self._cells.iloc[:, -1].hasnans:
            filled = np.asarray(self._cells.notna().any(axis=1))
            self._keep_rows(slice(None) if filled.all() else filled)

    def _settle_header(self, header: bool | None) -> None:
        columns = self._numeric()
        if header is None and columns:
            header = is_header(np.array(columns).T)
            below = self._values.iloc[1:].count().to_numpy()
            words = [is_word(name) and below[j] > 0 for j, name in enumerate(self.names)]
            if header is None or (not header and self._values.iloc[0][words].hasnans):
                raise DataError(
                    f"The first row ({_quote(' '.join(self.names))}) could be the names of the "
                    "columns or an observation. Say which with header=True (--header yes) or "
                    "header=False (--header no)."
                )
        if header:
            where = f"{self._cells.index.name} {self._cells.index[0]}"
            self.notes.append(f"Took the numbers on {where} as the names of the columns.")
            self._keep_rows(slice(1, None))
        else:
            self.notes.append("Found no header, so the columns are named X1, X2 and so on.")
            self.names = [f"X{j + 1}" for j in range(len(self.names))]

    def _drop_footer(self) -> None:
        while self._from_file and len(self) > len(self.names) > 1:
            first, *others = self._text(-1)
            if any(others) or not is_word(first):
                break
            self.notes.append(f"Skipped {place(self._cells, len(self) - 1)}, which is a note.")
            self._keep_rows(slice(-1))
        # A square table may be a matrix, with a variable called "total".
        square = len(self) in (len(self.names) - 1, len(self.names))
        if len(self) < 5 or square or not (columns := self._numeric()):
            return
        last = range(max(4, len(self) - summaries.MOST), len(self))
        labels = [""] * len(last)
        for j, dtype in reversed(list(enumerate(self._cells.dtypes))) if self._from_file else ():
            if _is_text(dtype):
                column = self._cells.iloc[:, j]
                above = column.iloc[max(0, last[0] - 10_000) : last[0]]
                for i, cell in enumerate(column.iloc[last[0] :]):
                    if isinstance(cell, str) and is_word(cell) and not (above == cell).any():
                        labels[i] = cell.strip()
        with np.errstate(all="ignore"):
            count = summaries.count_summaries(columns, labels, lambda i: place(self._cells, i))
        if count:
            rows = "row, which is a summary" if count == 1 else f"{count} rows, which are summaries"
            self.notes.append(f"Skipped the last {rows} of the rows above.")
            self._keep_rows(slice(-count))

    def _drop_row_names(self) -> None:
        labels = (
            as_text(self._cells.iloc[:, 0]).to_pylist() if len(self) == len(self.names) - 1 else []
        )
        unnamed = len(self.names) > 1 and _NO_NAME.fullmatch(self.names[0])
        if unnamed or (labels and set(labels) == set(self.names[1:])):
            self.notes.append("The first column names the rows, so it is not a variable.")
            self.labels = labels or None
            self._drop_columns([0])
        elif len(self) == len(self.names) and not (
            self._from_file or isinstance(self._cells.index, pd.RangeIndex)
        ):
            self.labels = [str(label) for label in self._cells.index.tolist()]
        for j in reversed([j for j, name in enumerate(self.names) if not name]):
            column = self._values.iloc[:, j]
            if column.dtype.kind in "if" and (np.diff(column) == 1).all():
                fate = " and numbers the rows, so it is not a variable"
                self._drop_columns([j])
            else:
                self.names[j] = f"X{j + 1}"
                fate = f", so it is called {self.names[j]}"
            self.notes.append(f"Column {j + 1} has no name{fate}.")


def place(frame: pd.DataFrame, row: int) -> str:
    """Return where a row is, counting from 1, and its line if it came from a file."""
    unit = frame.index.name if frame.index.name in _PLACES else "index"
    return f"row {row + 1} ({unit} {frame.index[row]})"


def _read_numbers(sheet: Sheet, decimal: Decimal | None) -> tuple[pd.DataFrame, Decimal | None]:
    """Return the cells with each column of text as numbers or NaN, and the decimal mark."""
    values, texts, ready = sheet.cells.copy(deep=False), {}, {}
    for j in [j for j, dtype in enumerate(values.dtypes) if _is_text(dtype)]:
        column, ready[j] = values.iloc[:, j], np.full(len(values), np.nan)
        if column.dtype == object:  # As in a workbook, where only some cells are text.
            typed = np.array([isinstance(cell, Real | Exact) for cell in column], bool)
            ready[j][typed], column = column[typed].astype(float), column.mask(typed)
        texts[j] = as_text(column)
    marks = sum(map(count_marks, texts.values()), Counter(sheet.marks))
    mark = decimal or decimal_mark(marks, sheet.separator)
    mark = mark and (sheet.decimal or mark)
    for j, text in texts.items():
        values.isetitem(j, np.where(np.isnan(ready[j]), to_numbers(text, mark), ready[j]))
    return values, mark


def _is_text(dtype: np.dtype | pd.api.extensions.ExtensionDtype) -> bool:
    return dtype.kind not in "fiubMm" and not isinstance(dtype, pd.CategoricalDtype)


def _is_plain(code: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9]+([.,][0-9]*)?([eE][-+]?[0-9]+)?|-?inf", code))


def _quote(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:39] + "…")
