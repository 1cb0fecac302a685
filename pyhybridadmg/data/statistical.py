"""The files of R, SPSS, SAS and Stata, with the missing codes, dates and labels they declare."""

import io
import warnings
from collections.abc import Mapping
from typing import Any, Final

import numpy as np
import pandas as pd

READERS: Final = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
}
"""The function of pyreadstat for each ending."""


def read_labelled(raw: bytes, suffix: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the table in a file of SPSS, SAS or Stata, and notes on it.

    Labelled values stay numbers, unless three or more have a label each and nothing says that
    they are in order: SPSS calls such a column nominal, and Stata has no way to say.
    """
    import pyreadstat

    read = getattr(pyreadstat, READERS[suffix])
    frame, meta = read(io.BytesIO(raw), dates_as_pandas_datetime=True)
    notes = []
    for name, labels in meta.variable_value_labels.items():
        levels = sorted(frame[name].dropna().unique())
        if len({labels.get(level) for level in levels} - {None}) == len(levels) > 2:
            measure = meta.variable_measure.get(name)
            if suffix == ".dta" or measure == "nominal":
                frame[name] = pd.Categorical(frame[name], levels).rename_categories(labels)
            elif measure not in ("ordinal", "scale"):
                notes.append(
                    f"Column {name!r} is read as the numbers behind its labels. Exclude it if "
                    "they have no order."
                )
    return frame, notes


def read_r(raw: bytes, suffix: str) -> dict[str, Any]:
    """Return the data frames and matrices in an ``.rds`` or ``.RData`` file, by name."""
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": _data_frame,
        "haven_labelled_spss": _without_codes,
        "integer64": _integer64,
        "Date": lambda days, _: pd.to_datetime(_floats(days), unit="D", errors="coerce"),
        "POSIXct": lambda seconds, _: pd.to_datetime(_floats(seconds), unit="s", errors="coerce"),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About R classes, such as a tibble's, that do not matter.
        parsed = rdata.parser.parse_data(raw, extension=suffix.replace(".rdata", ".rda"))
        converter = rdata.conversion.SimpleConverter(
            classes, default_encoding=parsed.extra.encoding
        )
        objects, node = {"": parsed.object} if suffix == ".rds" else {}, parsed.object
        while suffix != ".rds" and node.info.type.name == "LIST":
            objects[str(converter.convert(node.tag))], node = node.value
        found = {name: converter.convert(o) for name, o in objects.items() if _is_table(o)}
    return {name: value for name, value in found.items() if getattr(value, "ndim", 0) == 2}


def _is_table(node: Any) -> bool:
    """Say, without converting it, whether an R object has a data frame's or a matrix's marks."""
    node = node.attributes
    while node is not None and node.info.type.name == "LIST":
        if (node.tag.referenced_object or node.tag).value.value in (b"row.names", b"dim"):
            return True
        node = node.value[1]
    return False


def _data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
    """Spread out the columns that are matrices, as ``scale()`` leaves them."""
    from rdata.conversion import dataframe_constructor

    flat: dict[str, Any] = {}
    for name, column in columns.items():
        if getattr(column, "ndim", 1) == 2:
            parts = np.asanyarray(column).T
            flat |= {name + f".{k + 1}" * (len(parts) > 1): part for k, part in enumerate(parts)}
        else:
            flat[name] = getattr(column, "values", column) if hasattr(column, "dims") else column
    frame: pd.DataFrame = dataframe_constructor(flat, attributes)
    return frame


def _without_codes(column: Any, attributes: Mapping[str, Any]) -> Any:
    if column.dtype.kind not in "fi":
        return np.where(np.isin(column, attributes.get("na_values", [])), None, column)
    values = _floats(column)
    low, high = attributes.get("na_range", (np.inf, np.inf))
    coded = np.isin(values, attributes.get("na_values", [])) | ((low <= values) & (values <= high))
    return np.where(coded, np.nan, values)


def _integer64(column: Any, _: object) -> Any:
    """Read bit64's integers, which R stores in the bits of doubles."""
    values = np.asarray(column, np.float64).view(np.int64)
    return np.where(values == np.iinfo(np.int64).min, np.nan, values)


def _floats(column: Any) -> Any:
    return np.ma.filled(np.ma.asarray(column).astype(np.float64), np.nan)
