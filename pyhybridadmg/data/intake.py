"""From a file or a frame to the chosen columns: a checked matrix, or checked rows of numbers."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Final

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data import checks, codes, matrices
from pyhybridadmg.data.cells import Decimal
from pyhybridadmg.data.dataset import Covariance, Dataset, Missing, rows_in_use
from pyhybridadmg.data.messages import listed, require_names
from pyhybridadmg.data.reading import MAX_CELLS, Source, as_sheet, read_sheet
from pyhybridadmg.data.table import Columns, Table, place
from pyhybridadmg.errors import DataError, SettingError

type Data = Dataset | Covariance | pd.DataFrame | ArrayLike | Source
type Names = str | Sequence[str] | None

MAX_VARIABLES: Final = 5_000

_IDENTIFIER: Final = re.compile(r"(?i:(.*[-_. ])?id)|.*[a-z](Id|ID)")

NEEDS_ROWS: Final = "This needs the rows of the data, not only a covariance matrix."


def check_options(missing: object, decimal: object, header: object) -> None:
    """Refuse a value that one of these arguments of `load` does not take."""
    if missing not in ("em", "drop", "error"):
        raise SettingError(f"missing must be 'em', 'drop' or 'error', not {missing!r}.")
    if decimal not in (None, ".", ","):
        raise SettingError(f"decimal must be '.' or ',', not {decimal!r}.")
    if header is not None and not isinstance(header, bool):
        raise SettingError(f"header must be True or False, not {header!r}.")


def narrowed(
    data: Dataset, wanted: list[str] | None, unwanted: list[str], missing: Missing
) -> Dataset:
    """Choose the columns and rows of data that is loaded already."""
    dataset = data.select(chosen(data.names, wanted, unwanted))
    if missing == "error" and dataset.rows is not None:
        _refuse_missing(pd.DataFrame(dataset.rows), dataset.names, dataset.rows)
    return whole_rows(dataset) if missing == "drop" and dataset.rows is not None else dataset


def require_full_rank(dataset: Dataset) -> None:
    """Refuse data on which a Gaussian likelihood has no maximum."""
    if dataset.n <= dataset.p:
        effective = dataset.rows is not None and len(dataset.rows) > dataset.n
        raise DataError(
            f"{dataset.n} {'effective ' * effective}rows cannot support a likelihood on "
            f"{dataset.p} variables: it needs more rows than variables. Choose fewer columns, "
            "or use fci or pc, which need no likelihood."
        )
    if not checks.is_regular(dataset.correlation):
        checks.require_independent(dataset.names, dataset.correlation, dataset.n)


def whole_rows(dataset: Dataset) -> Dataset:
    """Return the data without its incomplete rows, for a method that needs whole rows."""
    if dataset.rows is None:
        raise DataError(NEEDS_ROWS)
    if not dataset.has_gaps:
        return dataset
    used, note = rows_in_use(dataset.rows, "drop")
    whole = dataset.subset(dataset.names, np.flatnonzero(used))
    return replace(whole, notes=(*whole.notes, *note), missing_cells=dataset.missing_cells)


def read_columns(
    data: Any,
    wanted: list[str] | None,
    unwanted: list[str],
    sheet: str | None,
    decimal: Decimal | None,
    header: bool | None,
) -> Columns:
    """Return the columns of a file, or of a table in memory."""

    def check_width(p: int) -> None:
        _require_width(len(wanted) if wanted else p - len(unwanted) - 1)

    is_file = isinstance(data, str | os.PathLike) or callable(getattr(type(data), "read", None))
    cells = read_sheet(data, sheet, decimal, header, check_width) if is_file else as_sheet(data)
    return Columns(cells, decimal, header)


def as_list(names: Names) -> list[str] | None:
    """Return one name or several as a list."""
    return None if names is None else [names] if isinstance(names, str) else list(map(str, names))


def chosen(
    names: Sequence[str], wanted: list[str] | None, unwanted: list[str], rows: int = 0
) -> list[str]:
    """Return the names to use, in order, if they differ and their `rows` are within the limits."""
    require_names([*(wanted or ()), *unwanted], names)
    dropped = set(unwanted)
    kept = [name for name in (names if wanted is None else wanted) if name not in dropped]
    counts = Counter(names) | Counter(kept)
    if repeated := dict.fromkeys(name for name in kept if counts[name] > 1):
        raise DataError(f"More than one column is named {listed(repeated)}. Names must differ.")
    if not kept:
        raise DataError("The data has no columns" + (" left." if names else "."))
    _require_width(len(kept))
    if (cells := rows * len(kept)) > MAX_CELLS:
        raise DataError(f"The data has {cells:,} cells, and the limit is {MAX_CELLS:,}.")
    return kept


def identifiers(found: Columns, names: Sequence[str]) -> list[str]:
    """Return the columns that are named like ``id`` and give each row its own whole number."""
    named = [name for name in names if _IDENTIFIER.fullmatch(name)] if len(found) > 20 else []
    if not 0 < len(named) < len(names):
        return []
    frame = found.table(named, labels=named).frame
    return [
        str(name)
        for name, column in frame.items()
        if column.dtype.kind in "fiu" and column.is_unique and (column % 1 == 0).all()
    ]


def _require_width(p: int) -> None:
    if p > MAX_VARIABLES:
        raise DataError(
            f"The data has more than {MAX_VARIABLES:,} variables, which is the limit. Each column "
            "must be a variable and each row an observation; choose some with columns= (--columns)."
        )


def as_matrix(found: Columns, names: list[str], n: int | None, ddof: int) -> Dataset | None:
    """Return the columns as a covariance matrix, or None if they hold observations."""
    p = len(found.names)
    if len(found) != p:
        if n is not None and (n != len(found) or p > len(found) - 1):
            raise DataError(
                f"n is for a covariance matrix, which is square, but the data has {len(found):,} "
                f"rows and {p:,} columns."
            )
        return None
    labelled = found.labels is not None and sorted(found.labels) == sorted(found.names)
    row = {name: i for i, name in enumerate(found.labels or () if labelled else found.names)}
    if n is None:
        try:
            is_matrix = matrices.looks_like_matrix(found.table(found.names).numbers())
        except DataError:
            is_matrix = False
        if not (is_matrix or (labelled and not found.names[0].isdecimal())):
            return None
    if found.n is not None and found.labels is None:
        if n not in (None, found.n):
            raise DataError(
                f"n is {n}, but the line above the matrix says that it is {found.n}. Leave out "
                "n= (--n), or correct that line."
            )
        n, found.notes[0] = found.n, f"Took n = {found.n:,} from the line above the matrix."
    if n is None:
        raise DataError(
            "The data looks like a covariance or correlation matrix. Give the number of rows "
            "that it was computed from with n= (on the command line, --n)."
        )
    matrix = matrices.filled(found.table(names).numbers()[[row[name] for name in names]])
    return matrices.from_matrix(names, matrix, n, ddof)


def checked_rows(
    table: Table, missing: Missing, na_values: list[str]
) -> tuple[Floats, bool, list[str]]:
    """Return the table's numbers, whether any is missing, and notes. Refuse codes and infinity."""
    frame, names, rows = table.frame, list(table.frame.columns), table.numbers()
    with np.errstate(all="ignore"):
        suspects = np.flatnonzero(~np.isfinite(rows.sum(axis=0)))
    for j in suspects:
        if not table.private:  # R's NA is a NaN on which arithmetic warns.
            rows[np.isnan(rows[:, j]), j] = np.nan
        for row in np.flatnonzero(np.isinf(rows[:, j]))[:1]:
            raise DataError(
                f"Column {names[j]!r} is infinite in {place(frame, row)}. Correct it, or leave "
                "the cell empty if the value is missing."
            )
    codes.refuse_undeclared(names, rows, na_values)
    if missing == "error" and len(suspects):
        _refuse_missing(frame, names, rows)
    counters = np.flatnonzero((np.diff(rows[:50], axis=0) == 1).all(axis=0) & (len(rows) > 20))
    notes = [
        f"Column {names[j]!r} only counts the rows. Exclude it if it is not a variable."
        for j in counters
    ]
    return rows, bool(len(suspects)), notes


def _refuse_missing(frame: pd.DataFrame, names: Sequence[str], rows: Floats) -> None:
    absent = np.isnan(rows)
    if absent.any():
        first = place(frame, int(absent.any(axis=1).argmax()))
        raise DataError(
            f"There are missing values in {listed(compress(names, absent.sum(axis=0)))}: "
            f"{absent.sum():,} in all, the first in {first}. "
            "missing='em' uses every observed value, and missing='drop' the complete rows."
        )
