"""Files into tables: delimited text, workbooks, Parquet, Feather, Stata and R's own formats."""

import bz2
import csv
import gzip
import io
import lzma
import mmap
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, Any, Final, TypeAlias, TypeVar

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from pyhybridadmg.data.cells import MISSING, Decimal, decimal_mark, is_number, is_word
from pyhybridadmg.data.layout import Grid, Table, find_layout, from_grid, trimmed
from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import DataError, Error, SettingError
from pyhybridadmg.runtime.files import FilePath, protect

T = TypeVar("T")
Source: TypeAlias = FilePath | IO[bytes] | IO[str]
Content: TypeAlias = bytes | mmap.mmap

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
    "CSV or other delimited text, Excel, ODS, Parquet, Feather, Stata, .rds and .RData"
)


def read_table(
    source: Source,
    *,
    sheet: str | None = None,
    decimal: Decimal | None = None,
    check_width: Callable[[int], None] = lambda _: None,
) -> Table:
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
            return _workbook(raw, sheet)
        if suffix in (".rda", ".rdata"):
            return _choose(_r_objects(raw, suffix), sheet, "object")
        if sheet is not None:
            raise SettingError(f"sheet is for workbooks and .RData files, and {name} is neither.")
        if suffix == ".rds":
            return _choose(_r_objects(raw, suffix), None, "object")
        if suffix in (".parquet", ".pq") or raw[:5] == b"PAR1\x15":
            return _parquet(raw, check_width)
        if suffix in (".feather", ".arrow"):
            return as_table(pd.read_feather(io.BytesIO(raw)))
        if suffix == ".dta":
            return as_table(pd.read_stata(io.BytesIO(raw)))
        return _delimited(raw, decimal, check_width)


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


def decode(raw: bytes) -> tuple[str, str]:
    """Return bytes as text, and their encoding."""
    match = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise DataError(
            f"The file is not text in UTF-8, UTF-16 or Windows-1252. We read {_FORMATS}."
        )
    return str(match).removeprefix("\ufeff"), match.encoding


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


def find_separator(lines: list[str]) -> str:
    """Return the separator under which the last lines look most like numbers."""
    sample = [line for line in lines if line.strip(" \t,;|\r\n") and line[0] != "#"][-9:]

    def merit(separator: str) -> float:
        rows = [split_cells([line[:2000]], separator)[0][0] for line in sample]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return -1
        return sum(is_number(cell) for row in rows for cell in row) / sum(map(len, rows))

    best = max("\t;|,", key=merit)
    return " " if (best == "," or merit(best) < 0) and merit(" ") > merit(best) else best


def _delimited(raw: Content, decimal: Decimal | None, check_width: Callable[[int], None]) -> Table:
    whole = len(raw) <= _HEAD_BYTES
    head = raw[: _head_end(raw)]
    text, encoding = decode(head)
    lines = list(islice(io.StringIO(text, newline=""), 200))
    separator = find_separator(lines)
    grid, starts = split_cells(lines, separator)
    layout = find_layout(grid)
    check_width(len(layout.names))
    body = [row for row in grid[layout.start :] if any(row)]
    decimal = decimal or decimal_mark(
        (cell for row in body for cell in row[:100]), semicolons=separator == ";"
    )
    steps = {len(b) - len(a) for a, b in pairwise(body)}
    if steps == {1} or not body:  # A lower triangle, whose rows grow.
        lines = list(io.StringIO(text if whole else str(raw, encoding), newline=""))
        table = from_grid(split_cells(lines, separator)[0], "line")
    else:
        if encoding == "utf_16":
            raw = str(raw, encoding).encode()
        if separator == " " and any(
            raw.find(s) >= 0 for s in (b"  ", b"\t", b"\n ", b" \n", b" \r")
        ):
            raw = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", raw))
        # Knowing the types spares the parser from keeping every block in case it guessed wrong.
        numeric = [] if whole else [j for j, cell in enumerate(body[-1]) if not is_word(cell)]
        table = _body(raw, starts[layout.start], layout.names, numeric, separator, decimal)
        table.notes[:0] = layout.notes
        table = trimmed(table)
    table.decimal = decimal
    return table


def _head_end(raw: Content) -> int:
    """Return where to cut the file so that its start holds some whole lines and characters."""
    end = _HEAD_BYTES // 16
    for _ in range(30):
        if not (found := re.compile(rb"[\r\n]").search(raw, end)):
            return len(raw)
        end = found.end()
    return end + end % 2 if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else end


def _body(
    raw: Content, skip: int, names: list[str], numeric: list[int], separator: str, decimal: Decimal
) -> Table:
    odd: list[Any] = []

    def parse(handler: Callable[[Any], str] | None) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(raw),
            pyarrow.csv.ReadOptions(
                use_threads=handler is None and len(raw) > _HEAD_BYTES,
                block_size=max(4 * _HEAD_BYTES, 2000 * len(names)),
                skip_rows=skip,
                column_names=[str(j) for j in range(len(names))],
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                ignore_empty_lines=False,
                newlines_in_values=handler is not None,
                invalid_row_handler=handler,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={} if handler else {str(j): pa.float64() for j in numeric},
                null_values=sorted(MISSING),
                strings_can_be_null=True,
                decimal_point=decimal,
            ),
        )

    def is_remark(text: str) -> bool:
        cells = split_cells([text.replace("\n", " ").replace("\r", " ")], separator)[0][0]
        return (
            text.startswith("#")
            or not any(cells)
            or (is_word(cells[0]) and not any(map(is_number, cells)))
        )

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
                f"{len(names)} columns: {odd[-1].text[:60]!r}."
            ) from None
    frame = columns.to_pandas()
    # Cells that are not UTF-8 can only be text, so their exact letters do not matter.
    for j, kind in enumerate(columns.schema.types):
        if pa.types.is_binary(kind):
            frame[str(j)] = frame[str(j)].str.decode("latin-1")
    lines = np.arange(skip + 1, skip + 1 + len(frame) + len(odd))
    frame.index = pd.Index(np.delete(lines, [row.number - skip - 1 for row in odd]), name="line")
    remarks = [row for row in odd if re.search(r"\w", row.text)]
    notes = [f"Skipped line {row.number}, which is a note." for row in remarks[:1]]
    if len(remarks) > 1:
        notes = [f"Skipped {len(remarks)} lines of notes, from line {remarks[0].number} on."]
    return Table(names, frame, notes, private=True)


def _workbook(raw: Content, sheet: str | None) -> Table:
    book = pd.ExcelFile(io.BytesIO(raw), engine="calamine")
    grids = {}
    for name in [sheet] if sheet in book.sheet_names else book.sheet_names:
        cells = pd.read_excel(book, str(name), header=None, dtype=object, na_filter=False)
        if sheet or sum(is_number(str(cell)) for cell in cells[:200].to_numpy().flat) > 5:
            grids[str(name)] = cells.to_numpy().tolist()
    rows = _choose(grids, sheet, "sheet")
    typed = [str(c).strip() for row in rows[:200] for c in row if isinstance(c, str)]
    mark = decimal_mark(typed)
    grid = [[_spelt(cell, mark) for cell in row] for row in rows]
    table = from_grid(grid, "sheet row")
    table.decimal = mark
    return table


def _spelt(cell: object, mark: Decimal) -> str:
    if isinstance(cell, float):
        return repr(cell).replace(".", mark)
    return str(cell).strip()


def _parquet(raw: Content, check_width: Callable[[int], None]) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(raw))
    check_width(file.metadata.num_columns)
    if (cells := file.metadata.num_columns * file.metadata.num_rows) > MAX_CELLS:
        raise DataError(f"The file has {cells:,} cells, and the limit is {MAX_CELLS:,}.")
    return as_table(file.read().to_pandas(split_blocks=True))


def _r_objects(raw: Content, suffix: str) -> dict[str, Table]:
    import rdata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About R classes, such as a tibble's, that do not matter.
        content = rdata.conversion.convert(
            rdata.parser.parse_data(bytes(raw), extension=suffix.replace(".rdata", ".rda"))
        )
    tables = {}
    for name, value in ({"": content} if suffix == ".rds" else content).items():
        if getattr(value, "ndim", 0) == 2:
            tables[str(name)] = as_table(value)
    return tables


def as_table(values: Any) -> Table:
    """Wrap a table that is in memory. An array's columns are ``X1``, ``X2`` and so on."""
    if hasattr(type(values), "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame):
        return Table([str(name) for name in values.columns.tolist()], values)
    try:
        if isinstance(values, Mapping) or getattr(getattr(values, "dtype", None), "names", None):
            return as_table(pd.DataFrame(values))
        array = np.asanyarray(values)
    except ValueError as error:
        raise DataError(f"The data is not a rectangular table: {error}") from None
    if array.ndim != 2:
        raise DataError(
            "The data must be a DataFrame, a 2-D array, a path or a Covariance, not a "
            f"{array.ndim}-D {type(values).__name__}."
        )
    return Table([f"X{j + 1}" for j in range(array.shape[1])], pd.DataFrame(array, copy=False))


def _choose(options: Mapping[str, T], wanted: str | None, kind: str) -> T:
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
    except (Error, MemoryError):
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise DataError(f"Cannot read {name}: {reason.rstrip('.')[:200]}.") from error
