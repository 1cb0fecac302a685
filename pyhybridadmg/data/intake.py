"""The one door through which data enters."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Final, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data import checks, codes, matrices
from pyhybridadmg.data.cells import Decimal
from pyhybridadmg.data.dataset import Covariance, Dataset, Missing, from_rows, reestimate
from pyhybridadmg.data.messages import listed, require_names
from pyhybridadmg.data.reading import MAX_CELLS, Source, as_sheet, read_sheet
from pyhybridadmg.data.table import Columns, Table, place
from pyhybridadmg.errors import DataError, SettingError

type Data = Dataset | Covariance | pd.DataFrame | ArrayLike | Source
type Names = str | Sequence[str] | None

MAX_VARIABLES: Final = 5_000

_NEEDS_ROWS: Final = "This needs the rows of the data, not only a covariance matrix."


class Reading(TypedDict, total=False):
    """The keyword arguments of `load`, for the functions that pass them on."""

    n: int | None
    columns: Names
    exclude: Names
    missing: Missing
    sheet: str | None
    decimal: Decimal | None
    header: bool | None
    na_values: codes.NaValues


def load(
    data: Data,
    *,
    n: int | None = None,
    columns: Names = None,
    exclude: Names = None,
    missing: Missing = "em",
    sheet: str | None = None,
    decimal: Decimal | None = None,
    header: bool | None = None,
    na_values: codes.NaValues = None,
) -> Dataset:
    """Check data and reduce it to sufficient statistics.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array, a `Covariance`, a path or an open file.
    n
        The sample size, when `data` is a covariance or correlation matrix.
    columns
        Use only these columns, in this order.
    exclude
        Leave these columns out.
    missing
        ``"em"`` uses every observed value, with an effective sample size. ``"drop"`` keeps only
        complete rows, and ``"error"`` refuses a missing value.
    sheet
        The sheet of a workbook, or the object in an ``.RData`` file, if there are several.
    decimal
        The decimal mark, if the file leaves it ambiguous.
    header
        Whether a first row of numbers names the columns, if the file leaves it ambiguous.
    na_values
        Codes that stand for a missing value, such as ``[-99, "refused"]``, or a mapping from
        columns to their codes. An empty list says that a far-out value such as -99 is real.

    Raises
    ------
    DataError
        If a column is not numeric, is constant or is a linear function of others.

    Examples
    --------
    >>> rows = pd.DataFrame({"a": [1, 2, 3, 5], "b": [2, 1, 4, 3], "site": list("wxyz")})
    >>> load(rows, exclude="site")
    <Dataset of 2 variables, n = 4>
    """
    if missing not in ("em", "drop", "error"):
        raise SettingError(f"missing must be 'em', 'drop' or 'error', not {missing!r}.")
    if decimal not in (None, ".", ","):
        raise SettingError(f"decimal must be '.' or ',', not {decimal!r}.")
    if header is not None and not isinstance(header, bool):
        raise SettingError(f"header must be True or False, not {header!r}.")
    wanted, unwanted, spelt = _as_list(columns), _as_list(exclude) or [], codes.spell(na_values)
    if isinstance(data, Dataset) and any(spelt) and spelt != data.reading.get("na_values"):
        raise SettingError("The data is already loaded. Give na_values when it is first read.")
    if isinstance(data, Dataset | Covariance) and n not in (None, data.n):
        raise SettingError(f"n is {n}, but the data already has n = {data.n}.")
    if isinstance(data, Dataset):
        dataset = data.select(_chosen(data.names, wanted, unwanted))
        if missing == "error" and dataset.rows is not None:
            _refuse_missing(pd.DataFrame(dataset.rows), dataset.names, dataset.rows)
        return whole_rows(dataset) if missing == "drop" and dataset.rows is not None else dataset

    ddof = 1
    if isinstance(data, Covariance):
        n, ddof, data = data.n, data.ddof, data.matrix
        if n is None:
            raise DataError("A Covariance needs n, the number of rows that it was computed from.")
    source = Path(data).expanduser().absolute() if isinstance(data, str | os.PathLike) else None
    found = _columns(data, wanted, unwanted, sheet, decimal, header)
    names = _chosen(found.names, wanted, unwanted)
    if (cells := len(found) * len(names)) > MAX_CELLS:
        raise DataError(f"The data has {cells:,} cells, and the limit is {MAX_CELLS:,}.")
    dataset = _from_matrix(found, names, n, ddof) or _from_table(
        found.table(names, codes.by_column(spelt, found.names)), missing, spelt
    )
    given = {"n": n, "columns": wanted, "exclude": unwanted, "sheet": sheet, "decimal": decimal}
    given |= {"na_values": spelt, "missing": None if missing == "em" else missing}
    return replace(
        dataset,
        notes=(*found.notes, *dataset.notes, *checks.check_near_sums(dataset)),
        source=source,
        reading={key: value for key, value in given.items() if value}
        | ({} if header is None else {"header": header}),
    )


def read_rows(data: Data, columns: Sequence[str]) -> Floats:
    """Return some columns as numbers, with NaN for a missing cell, and ask nothing more of them."""
    if isinstance(data, Dataset | Covariance):
        rows = data.select(columns).rows if isinstance(data, Dataset) else None
        if rows is None:
            raise DataError(_NEEDS_ROWS)
        return rows
    found = _columns(data, list(columns), [], None, None, None)
    return found.table(_chosen(found.names, list(columns), [])).numbers()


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
        raise DataError(_NEEDS_ROWS)
    if not dataset.missing_cells:
        return dataset
    return reestimate(dataset, dataset.names, dataset.rows, "drop")


def _columns(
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


def _as_list(names: Names) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(map(str, names))


def _chosen(names: Sequence[str], wanted: list[str] | None, unwanted: list[str]) -> list[str]:
    require_names([*(wanted or ()), *unwanted], names)
    dropped = set(unwanted)
    chosen = [name for name in (names if wanted is None else wanted) if name not in dropped]
    counts = Counter(names) | Counter(chosen)
    if repeated := dict.fromkeys(name for name in chosen if counts[name] > 1):
        raise DataError(f"More than one column is named {listed(repeated)}. Names must differ.")
    if not chosen:
        raise DataError("The data has no columns" + (" left." if names else "."))
    _require_width(len(chosen))
    return chosen


def _require_width(p: int) -> None:
    if p > MAX_VARIABLES:
        raise DataError(
            f"The data has more than {MAX_VARIABLES:,} variables, which is the limit. Each column "
            "must be a variable and each row an observation; choose some with columns= (--columns)."
        )


def _from_matrix(found: Columns, names: list[str], n: int | None, ddof: int) -> Dataset | None:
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


def _from_table(table: Table, missing: Missing, na_values: list[str]) -> Dataset:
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
    dataset = from_rows(names, rows, missing if len(suspects) else None)
    return replace(dataset, notes=(*notes, *dataset.notes))


def _refuse_missing(frame: pd.DataFrame, names: Sequence[str], rows: Floats) -> None:
    absent = np.isnan(rows)
    if absent.any():
        first = place(frame, int(absent.any(axis=1).argmax()))
        raise DataError(
            f"There are missing values in {listed(compress(names, absent.sum(axis=0)))}: "
            f"{absent.sum():,} in all, the first in {first}. "
            "missing='em' uses every observed value, and missing='drop' the complete rows."
        )
