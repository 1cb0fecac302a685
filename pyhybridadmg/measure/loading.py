"""The one door through which data enters."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data import checks, codes, intake
from pyhybridadmg.data.cells import Decimal
from pyhybridadmg.data.dataset import Covariance, Dataset, Missing, from_rows, rows_in_use
from pyhybridadmg.data.findings import Sampling, Variable, check_notes
from pyhybridadmg.data.intake import Data, Names
from pyhybridadmg.data.messages import require_names
from pyhybridadmg.data.table import Columns
from pyhybridadmg.errors import DataError, SettingError
from pyhybridadmg.measure.coding import encode
from pyhybridadmg.measure.design import Design, read_design
from pyhybridadmg.measure.options import Options, Outliers, Scales, choices, spell_scales
from pyhybridadmg.measure.stage import measure
from pyhybridadmg.runtime.control import Control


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
    plain: bool | None
    scales: Scales
    outliers: Outliers
    cluster: str | None
    within: bool | None
    time: str | None
    lags: int | None
    weights: str | None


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
    plain: bool | None = None,
    scales: Scales = None,
    outliers: Outliers = None,
    cluster: str | None = None,
    within: bool | None = None,
    time: str | None = None,
    lags: int | None = None,
    weights: str | None = None,
) -> Dataset:
    """Check data, and reduce it to correlations and the sample size that they are worth.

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
    plain
        Take the columns and rows as given, apart from what the options below ask for. It is false
        here and in `learn`, and true in the mirrors of R and the published methods.
    scales
        A mapping from columns to ``"auto"``, ``"raw"``, ``"log"``, ``"ranks"``, ``"ordinal"``,
        ``"nominal"`` or a list of their levels in order; or one scale for every column.
    outliers
        Whether to ``"drop"`` or ``"keep"`` junk rows. The default drops them, unless `plain`.
    cluster
        The column that says which group, such as a school or a person, each row is from.
    within
        Whether to compare rows only within their cluster. It is true except in `fit`.
    time
        The column that puts the rows in order, within each cluster if there are any.
    lags
        How many earlier periods become variables, such as ``gdp[t-1]``. With `time` the default
        is 1. Without it, the rows are taken in the table's order.
    weights
        The column of sampling weights.

    Raises
    ------
    DataError
        If a column is text with no known order, is constant or is a linear function of others.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"a": [1, 2, 3, 5], "b": [2, 1, 4, 3], "site": list("wxyz")})
    >>> load(rows, exclude="site")
    <Dataset of 2 variables, n = 4>
    """
    reading = Reading(n=n, columns=columns, exclude=exclude, missing=missing, sheet=sheet)
    reading |= Reading(decimal=decimal, header=header, na_values=na_values)
    reading |= Reading(plain=plain, scales=scales, outliers=outliers, weights=weights)
    reading |= Reading(cluster=cluster, within=within, time=time, lags=lags)
    return load_with(Options(), data, reading)


def load_as_given(data: Data, progress: bool | None = None, **reading: Unpack[Reading]) -> Dataset:
    """Load data as R would, unless the options say otherwise or it is loaded already."""
    return load_with(Options(plain=True), data, reading, progress)


def load_with(
    defaults: Options, data: Data, reading: Reading, progress: bool | None = None
) -> Dataset:
    """Do the work of `load`, for a method that has its own `defaults`."""
    control = Control.current() if progress is None else Control(progress=progress)
    with control.lent(), control.bar("Reading and checking the data", 0):
        return _load(defaults, data, reading)


def _load(defaults: Options, data: Data, reading: Reading) -> Dataset:
    for name in reading.keys() - Reading.__annotations__:
        raise SettingError(f"There is no option named {name!r}.")
    stated: dict[str, Any] = dict(reading)
    stated["columns"] = wanted = intake.as_list(reading.get("columns"))
    stated["exclude"] = unwanted = intake.as_list(reading.get("exclude")) or []
    stated["na_values"] = na_values = codes.spell(reading.get("na_values"))
    stated["scales"] = spell_scales(reading.get("scales"))
    missing, n = stated.pop("missing", "em"), reading.get("n")
    stated = {
        key: value
        for key, value in stated.items()
        if not (value is None or (isinstance(value, list) and not value))
    }
    asked = {key: value for key, value in stated.items() if key in vars(defaults)}
    options = replace(defaults, **asked)
    intake.check_options(missing, reading.get("decimal"), reading.get("header"))
    if isinstance(data, Dataset | Covariance) and n not in (None, data.n):
        raise SettingError(f"n is {n}, but the data already has n = {data.n}.")
    if isinstance(data, Dataset):
        data = _as_loaded(data, asked | ({"na_values": na_values} if any(na_values) else {}))
        return intake.narrowed(data, wanted, unwanted, missing)

    ddof = 1
    if isinstance(data, Covariance):
        n, ddof, data = data.n, data.ddof, data.matrix
        if n is None:
            raise DataError("A Covariance needs n, the number of rows that it was computed from.")
        stated["n"] = n
    source = Path(data).expanduser().absolute() if isinstance(data, str | os.PathLike) else None
    layout = reading.get("sheet"), reading.get("decimal"), reading.get("header")
    found = intake.read_columns(data, wanted, unwanted, *layout)
    require_names(options.design_columns, found.names)
    sources, barred = (_sources(given, found, options) for given in (wanted, unwanted))
    options = replace(
        options, omitted=tuple(name for name in unwanted if name not in (barred or ()))
    )
    dropped = [name for name in unwanted if name not in options.omitted]
    names = intake.chosen(found.names, sources, [*dropped, *options.design_columns], len(found))
    if dataset := intake.as_matrix(found, names, n, ddof):
        for name in sorted(asked.keys() - {"plain", "within"}):
            raise SettingError(f"{name} needs the rows of the data, not only a covariance matrix.")
        dataset = replace(dataset, notes=tuple(checks.check_near_sums(dataset)))
    else:
        meant = {*choices(options.scales, found.names)[0], *options.named}
        unasked = [] if wanted or options.plain else [name for name in names if name not in meant]
        labels = intake.identifiers(found, unasked)
        kept = [name for name in names if name not in labels]
        dataset = _from_table(found, kept, missing, na_values, options)
        found.notes += [
            f"Column {name!r} only labels the rows, so it is not a variable. To keep it, list it "
            "with the others in columns= (--columns)."
            for name in labels
        ]
    dataset = replace(
        dataset,
        notes=(*found.notes, *dataset.notes),
        source=source,
        reading=stated | ({} if missing == "em" else {"missing": missing}),
        plain=options.plain,
    )
    if wanted and sources != wanted:
        return dataset.select([name for name in wanted if name not in unwanted])
    return dataset


def _as_loaded(data: Dataset, asked: Mapping[str, object]) -> Dataset:
    """Refuse options that would have had to be given when the table was read."""
    untouched = not data.alternatives and all(check.verdict != "mended" for check in data.checks)
    if asked.get("plain") and untouched:
        data = replace(data, plain=True, reading={**data.reading, "plain": True})
    for name, value in asked.items():
        if value != {**data.reading, "plain": data.plain}.get(name):
            raise SettingError(f"The data is already loaded. Give {name} when it is first read.")
    return data


def _sources(wanted: list[str] | None, found: Columns, options: Options) -> list[str] | None:
    """Return the columns behind some names, which may be those of lags or of single levels."""
    if not wanted or {*wanted} <= {*found.names}:
        return wanted
    given = choices(options.scales, found.names)[0]

    def source(node: str) -> str:
        if node not in found.names and options.lag_count:
            node = re.sub(r"\[t-\d+\]$", "", node)
        nominal = (
            name for name in given if given[name] == "nominal" and node.startswith(f"{name}=")
        )
        return node if node in found.names else next(nominal, node)

    return list(dict.fromkeys(map(source, wanted)))


def _from_table(
    found: Columns,
    names: Sequence[str],
    missing: Missing,
    na_values: list[str],
    options: Options,
) -> Dataset:
    given, rest = choices(options.scales, found.names)
    declared = codes.by_column(na_values, found.names)
    labels = [name for name, c in given.items() if c == "nominal" or isinstance(c, tuple)]
    table, variables, notes = encode(found.table(names, declared, labels), given)
    rows, has_gaps, remarks = intake.checked_rows(table, missing, na_values)
    used, dropped = rows_in_use(rows, missing) if has_gaps else (np.ones(len(rows), bool), [])
    cells = int(np.isnan(rows).sum()) if has_gaps else 0
    design, losses = Design(np.flatnonzero(used), Sampling(), None), list[str]()
    if options.design_columns or options.is_timed:
        texts = [options.cluster or "", options.environment or ""]
        described = found.table(options.design_columns, declared, labels=texts)
        design, losses = read_design(described.frame, used, options)
    if not np.array_equal(design.positions, np.arange(len(rows))):
        rows = rows[design.positions]
    raw = from_rows(list(variables), rows)
    assigned = {name: "raw" for name in options.assigned if not isinstance(given.get(name), str)}
    dataset = measure(
        raw, variables, design, given | assigned, rest, options, checks.check_near_sums(raw)
    )
    notes += [*remarks, *dropped, *losses, *dataset.notes, *check_notes(dataset.checks)]
    return replace(dataset, notes=tuple(notes), missing_cells=cells)


def read_rows(data: Data, variables: Mapping[str, Variable]) -> Floats:
    """Return some columns as numbers, coded as before, and ask nothing more of them."""
    found = intake.read_columns(data, list(variables), [], None, None, None)
    table = found.table(intake.chosen(found.names, list(variables), []))
    return encode(
        table, {name: v.levels for name, v in variables.items() if v.levels}
    ).table.numbers()
