"""Files and frames into sheets of cells."""

import bz2
import csv
import gzip
import io
import lzma
import mmap
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import IO, Any, Final

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
lazy import charset_normalizer

from pyhybridadmg.data import statistical
from pyhybridadmg.data.cells import (
    LEVELS,
    MISSING,
    Decimal,
    count_marks,
    decimal_mark,
    is_number,
    is_word,
)
from pyhybridadmg.data.layout import HEAD_ROWS, Grid, Sheet, find_header
from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import DataError, Error, SettingError
from pyhybridadmg.runtime.files import FilePath, protect

type Source = FilePath | IO[bytes] | IO[str]
type Content = bytes | mmap.mmap

MAX_BYTES: Final = 4 * 10**9
MAX_WORKBOOK_BYTES: Final = 200 * 10**6
MAX_CELLS: Final = 500_000_000

_HEAD_BYTES: Final = 1 << 20
_UNPACK: Final[dict[str, Callable[..., Any]]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_WORKBOOKS: Final = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FORMATS: Final = (
    "CSV or other delimited text, Excel, ODS, Parquet, Feather, SPSS, SAS, Stata, .rds and .RData"
)


def read_sheet(
    source: Source,
    sheet: str | None,
    decimal: Decimal | None,
    header: bool | None,
    check_width: Callable[[int], None],
) -> Sheet:
    """Read a file. `check_width` hears the number of columns as soon as it is known."""
    protect(source)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the input"
    suffixes = [suffix.lower() for suffix in Path(name).suffixes]
    suffix = next((s for s in reversed(suffixes) if s not in _UNPACK), "")
    raw = _content(source, MAX_WORKBOOK_BYTES if suffix in _WORKBOOKS else MAX_BYTES)
    if not raw:
        raise DataError(f"There is nothing in {name}: it is empty.")
    with _blaming(name):
        if suffix in _WORKBOOKS or raw[:4] == b"PK\x03\x04":
            rows = _workbook(raw, sheet)
            head = [[str(cell).strip() for cell in row] for row in rows[:HEAD_ROWS]]
            return _fill(find_header(head, header), rows, "sheet row")
        if sheet is not None and suffix not in (".rda", ".rdata"):
            raise SettingError(f"sheet is for workbooks and .RData files, and {name} is neither.")
        if suffix in (".rds", ".rda", ".rdata"):
            return as_sheet(_choose(statistical.read_r(bytes(raw), suffix), sheet, "object"))
        if suffix in statistical.READERS:
            frame, notes = statistical.read_labelled(bytes(raw), suffix)
            return Sheet(list(frame.columns), frame, notes)
        if suffix in (".parquet", ".pq") or raw[:5] == b"PAR1\x15":
            return _parquet(raw, check_width)
        if suffix in (".feather", ".arrow"):
            return as_sheet(pd.read_feather(io.BytesIO(raw)))
        return _delimited(raw, decimal, header, check_width)


def read_bytes(source: Source, limit: int) -> bytes:
    """Return what is in a file or a stream, unpacked. More than `limit` bytes are refused."""
    return bytes(_content(source, limit))


def _content(source: Source, limit: int) -> Content:
    too_big = DataError(f"The file is larger than the limit of {limit / 1e6:,.0f} MB for its kind.")
    if not isinstance(source, str | os.PathLike):
        return _read_stream(source, limit, too_big)
    path = Path(source).expanduser()
    with _blaming(os.fspath(source)):
        unpack = _UNPACK.get(path.suffix.lower())
        if path.stat().st_size > limit:
            raise too_big
        with (unpack or open)(path, "rb") as stream:
            if not unpack and path.stat().st_size > _HEAD_BYTES:
                return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            return _read_stream(stream, limit, too_big)


def decode(raw: bytes) -> str:
    """Return bytes as text."""
    match = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise DataError(
            f"The file is not text in UTF-8, UTF-16 or Windows-1252. We read {_FORMATS}."
        )
    return str(match).removeprefix("\ufeff")


def split_cells(lines: list[str], separator: str) -> tuple[Grid, list[int]]:
    """Return the cells of each row, and the number of lines that come before each."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    grid, starts = [], [0]
    for row in reader:
        grid.append([cell.strip() for cell in row])
        starts.append(reader.line_num)
    return grid, starts


def _separator(lines: list[str]) -> str:
    """Return the separator under which the lines look most like numbers."""
    sample = [line[:2000] for line in lines if line.strip(" \t,;|\r\n") and line[0] != "#"]
    sample = sample[len(sample) // 4 :]

    def merit(separator: str) -> float:
        rows = [split_cells([line], separator)[0][0] for line in sample]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return -1
        return sum(is_number(cell) for row in rows for cell in row) / sum(map(len, rows))

    best = max("\t;|,", key=merit)
    return " " if (best == "," or merit(best) < 0) and merit(" ") > merit(best) else best


def _delimited(
    raw: Content, decimal: Decimal | None, header: bool | None, check_width: Callable[[int], None]
) -> Sheet:
    large = len(raw) > _HEAD_BYTES
    if not (large and _is_utf8(raw)):
        raw = decode(bytes(raw)).encode()
    text = io.TextIOWrapper(pa.BufferReader(raw), "utf-8-sig", newline="")
    lines = list(islice(text, HEAD_ROWS))
    separator = _separator(lines)
    head, starts = split_cells(lines, separator)
    sheet = find_header(head, header)
    sheet.separator = separator
    check_width(len(sheet.names))
    body = [row for row in head[sheet.start :] if any(row)]
    if {len(b) - len(a) for a, b in pairwise(body)} <= {1}:  # A triangle, whose rows grow.
        return _fill(sheet, split_cells([*lines, *text], separator)[0], "line")
    if separator == " " and any(raw.find(s) >= 0 for s in (b"  ", b"\t", b"\n ", b" \n", b" \r")):
        raw = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", raw))

    # The parser reads the columns that are plain numbers throughout, which is much faster, with
    # the mark that the first rows show. Every other column stays text, to be judged as a whole.
    sample = list(zip_longest(*body[: 1 + 20_000 // len(sheet.names)], fillvalue=""))
    numeric = [j for j, cells in enumerate(sample) if not any(map(is_word, cells))]
    marks = count_marks(pa.array([cell for j in numeric for cell in sample[j]], pa.string()))
    mark = decimal_mark(marks, separator)
    if decimal or (mark and (marks[mark] or (large and marks[mark + "?"]))):
        sheet.decimal = decimal or mark
    _parse(sheet, raw, starts[sheet.start], numeric if large else [])
    if sheet.decimal:
        share = len(sheet.cells) // len(sample[0])
        sheet.marks = Counter({sheet.decimal: marks[sheet.decimal] * share})
    return sheet


def _is_utf8(raw: Content) -> bool:
    """Say whether a large file can be parsed where it lies, with no copy."""
    ends = pa.py_buffer(np.array([0, len(raw)], np.int64))
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(raw)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return b"\0" not in raw[:_HEAD_BYTES]


def _parse(sheet: Sheet, raw: Content, skip: int, numeric: list[int]) -> None:
    """Give a sheet its cells. Knowing the `numeric` columns spares the parser time and memory."""
    odd: list[Any] = []

    def parse(handler: Callable[[Any], str] | None) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(raw),
            pyarrow.csv.ReadOptions(
                use_threads=handler is None and len(raw) > _HEAD_BYTES,
                block_size=max(4 * _HEAD_BYTES, 2000 * len(sheet.names)),
                skip_rows=skip,
                column_names=[str(j) for j in range(len(sheet.names))],
            ),
            pyarrow.csv.ParseOptions(
                delimiter=sheet.separator,
                ignore_empty_lines=False,
                newlines_in_values=handler is not None,
                invalid_row_handler=handler,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={} if handler else {str(j): pa.float64() for j in numeric},
                null_values=sorted(MISSING - LEVELS),
                strings_can_be_null=True,
                decimal_point=sheet.decimal or "\x01",  # With no mark, only whole numbers.
            ),
        )

    def is_remark(text: str) -> bool:
        cells = split_cells([re.sub("[\r\n]", " ", text)], sheet.separator)[0][0]
        wordy = any(cells) and is_word(cells[0]) and not any(map(is_number, cells))
        return wordy or text.startswith("#") or not any(cells)

    def set_aside(row: Any) -> str:
        odd.append(row)
        return "skip" if is_remark(row.text) else "error"

    try:
        columns = parse(None)
    except pa.ArrowInvalid:
        try:
            columns = parse(set_aside)
        except pa.ArrowInvalid:
            if not odd or is_remark(odd[-1].text):
                raise
            raise DataError(
                f"Line {odd[-1].number} has {odd[-1].actual_columns} cells, but the table has "
                f"{len(sheet.names)} columns: {odd[-1].text[:60]!r}."
            ) from None
    sheet.cells, sheet.private = columns.to_pandas(date_as_object=False), True
    lines = np.arange(skip + 1, skip + 1 + len(columns) + len(odd))
    skipped = [row.number - skip - 1 for row in odd]
    sheet.cells.index = pd.Index(np.delete(lines, skipped), name="line")
    if remarks := [row.number for row in odd if re.search(r"\w", row.text)]:
        more = f", and {len(remarks) - 1} more" if len(remarks) > 1 else ""
        sheet.notes.append(f"Skipped line {remarks[0]}, which is a note{more}.")


def _fill(sheet: Sheet, rows: Sequence[Sequence[object]], unit: str) -> Sheet:
    """Give a sheet its cells from all the rows of a file. `unit` is what those are called."""
    sheet.names += [""] * (max(map(len, rows[sheet.start :]), default=0) - len(sheet.names))
    padded = [[*row, *[""] * (len(sheet.names) - len(row))] for row in rows[sheet.start :]]
    cells = pd.DataFrame(padded, columns=range(len(sheet.names)), dtype=object)
    cells.index = pd.RangeIndex(sheet.start + 1, len(rows) + 1, name=unit)
    sheet.cells = cells.mask(cells == "")
    return sheet


def _workbook(raw: Content, sheet: str | None) -> list[list[object]]:
    book = pd.ExcelFile(io.BytesIO(raw), engine="calamine")
    grids: dict[str, list[list[object]]] = {}
    for name in [sheet] if sheet in book.sheet_names else book.sheet_names:
        cells = pd.read_excel(book, str(name), header=None, dtype=object, na_filter=False)
        if sheet or sum(is_number(str(cell)) for cell in cells[:HEAD_ROWS].to_numpy().flat) > 5:
            grids[str(name)] = cells.to_numpy().tolist()
    return _choose(grids, sheet, "sheet")


def _parquet(raw: Content, check_width: Callable[[int], None]) -> Sheet:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(raw))
    check_width(file.metadata.num_columns)
    if (cells := file.metadata.num_columns * file.metadata.num_rows) > MAX_CELLS:
        raise DataError(f"The file has {cells:,} cells, and the limit is {MAX_CELLS:,}.")
    return as_sheet(file.read().to_pandas(split_blocks=True))


def as_sheet(values: Any) -> Sheet:
    """Wrap a table that is in memory. An array's columns are ``X1``, ``X2`` and so on."""
    if hasattr(type(values), "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame):
        return Sheet([str(name) for name in values.columns.tolist()], values)
    try:
        if isinstance(values, Mapping) or getattr(getattr(values, "dtype", None), "names", None):
            return as_sheet(pd.DataFrame(values))
        array = np.asanyarray(values)
    except ValueError as error:
        raise DataError(f"The data is not a rectangular table: {error}") from None
    if array.ndim != 2:
        raise DataError(
            "The data must be a DataFrame, a 2-D array, a path or a Covariance, not a "
            f"{array.ndim}-D {type(values).__name__}."
        )
    return Sheet([f"X{j + 1}" for j in range(array.shape[1])], pd.DataFrame(array, copy=False))


def _choose[T](options: Mapping[str, T], wanted: str | None, kind: str) -> T:
    if wanted in options or (wanted is None and len(options) == 1):
        return options[wanted] if wanted is not None else next(iter(options.values()))
    if not options:
        raise DataError("The file holds no table of numbers.")
    problem = f"no {kind} named {wanted!r}" if wanted else f"more than one {kind} with numbers"
    raise DataError(f"The file has {problem}. Choose from {listed(options)} with sheet= (--sheet).")


def _read_stream(stream: IO[Any], limit: int, too_big: DataError) -> bytes:
    held = io.BytesIO()
    while piece := stream.read(16 * _HEAD_BYTES):
        held.write(piece.encode() if isinstance(piece, str) else piece)
        if held.tell() > limit:
            raise too_big
    return held.getvalue()


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Turn whatever a library raises about a damaged file into our own error."""
    try:
        yield
    except Error, MemoryError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise DataError(f"Cannot read {name}: {reason.rstrip('.')[:200]}.") from error
