"""Python's values as R's, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.types import CPDAG, DAG, PAG, PDAG
from r_bridge.wire import Value

_NA_INTEGER = np.iinfo(np.int32).min
_NULL = Value("NULL", [], {})


@dataclass(frozen=True, eq=False)
class RObject:
    """An R value with no Python twin, such as an ``fciAlgo`` or a function.

    Passed to `call`, it arrives in R as it left. Its slots are read as ``result["pMax"]``.
    """

    r_class: str
    graph: Graph | None
    """The graph that it holds, if any."""
    slots: Mapping[str, Any]
    serialized: bytes = field(repr=False)

    def __getitem__(self, slot: str) -> Any:
        return self.slots[slot]

    def __repr__(self) -> str:
        graph = "" if self.graph is None else f": {self.graph}"
        slots = f" (slots: {', '.join(self.slots)})" if self.slots else ""
        return f"<R {self.r_class}{graph}{slots}>"


def to_r(value: Any) -> Value:
    """Convert a value other than a graph, whose form depends on the function that takes it."""
    match value:
        case Value():
            return value
        case None:
            return _NULL
        case RObject():
            return Value("object", value.serialized, {})
        case pd.DataFrame():
            return matrix_to_r(value) if _is_square(value) else _frame_to_r(value)
        case pd.Series():
            named = not isinstance(value.index, pd.RangeIndex)
            return _with(_column_to_r(value), names=_labels(value.index) if named else None)
        case Mapping():
            return _with(as_list(list(value.values())), names=_labels(value))
        case np.ndarray():
            column = _column_to_r(pd.Series(value.ravel(order="F")))
            return _with(column, dim=np.array(value.shape) if value.ndim > 1 else None)
        case str():
            return Value("character", [str(value)], {})
        case bool() | np.bool_():
            return to_r(np.array([value]))
        case Real():
            return to_r(np.array([value], dtype=float))
        case list() | tuple() | range() | pd.Index():
            kinds = {to_r(item).type if np.isscalar(item) else "list" for item in value}
            if len(kinds) > 1 or "list" in kinds:
                return as_list(list(value))
            return to_r(np.array(value, dtype=float if kinds <= {"double"} else None))
    raise SettingError(f"R has no form for a {type(value).__name__} here.")


def as_list(items: list[Any]) -> Value:
    """Convert items into an R list, even if they would make a vector."""
    return Value("list", [to_r(item) for item in items], {})


def matrix_to_r(frame: pd.DataFrame) -> Value:
    """Convert a frame of numbers into a matrix with its labels."""
    rows = None if isinstance(frame.index, pd.RangeIndex) else _labels(frame.index)
    values = (
        frame.to_numpy()
        if (frame.dtypes == "bool").all()
        else frame.to_numpy(float, na_value=np.nan)
    )
    return _with(to_r(values), dimnames=as_list([rows, _labels(frame.columns)]))


def is_numeric(frame: pd.DataFrame) -> bool:
    """Say whether a frame can be a matrix."""
    return all(map(pd.api.types.is_numeric_dtype, frame.dtypes))


def from_r(value: Value) -> Any:
    """Convert a value from R. A vector of length one without a name becomes a scalar."""
    if value.type == "NULL":
        return None
    about = {name: from_r(item) for name, item in value.attributes.items()}
    if value.type == "object":
        return _object_from_r(value.data, about)
    names = _listed(about.get("names"))
    if value.type == "list":
        if "data.frame" in _listed(about.get("class")):
            rows = value.attributes["row.names"]
            frame = pd.DataFrame(dict(enumerate(map(_vector_from_r, value.data))))
            frame = frame.set_axis(names, axis="columns")
            return frame.set_axis(rows.data) if rows.type == "character" else frame
        items = [from_r(item) for item in value.data]
        distinct = names and all(names) and len(set(names)) == len(names)
        return dict(zip(names, items, strict=True)) if distinct else items
    vector = _vector_from_r(value)
    shape = _listed(about.get("dim"))
    axes = about.get("dimnames") or []
    axes = axes.values() if isinstance(axes, dict) else axes
    labels: list[Any] = [_listed(axis) or None for axis in axes]
    if len(shape) > 1:
        array = np.asarray(vector).reshape(shape, order="F")
        return pd.DataFrame(array, *labels) if len(shape) == 2 and any(labels) else array
    if index := names or (labels and labels[0]):
        return pd.Series(vector, index)
    return vector.tolist()[0] if len(vector) == 1 else vector


def narrowest(arrows: pd.DataFrame) -> Graph:
    """Read a matrix in which ``[a, b]`` is set for ``a -> b``, and both are for ``a -- b``."""
    amat = (arrows != 0).T.astype(int)
    for kind in (DAG, CPDAG):
        try:
            return kind.from_amat(amat, "cpdag")
        except GraphError:
            continue
    return PDAG.from_amat(amat, "cpdag")


def _object_from_r(serialized: bytes, about: dict[str, Any]) -> RObject | Graph:
    slots = dict(about.get("slots") or {})
    graph = None
    if "weights" in about:
        graph = narrowest(about["weights"])
        if about["class"] in ("graphNEL", "graphAM"):
            if about["weights"].isin([0, 1]).all(axis=None):
                return graph
            slots["weights"] = about["weights"]
    elif about["class"] == "fciAlgo":
        graph = PAG.from_amat(slots["amat"], "pag")
    elif about["class"] == "pcAlgo":
        graph = PDAG.from_amat(about["amat"], "cpdag")
    return RObject(about["class"], graph, slots, serialized)


def _vector_from_r(value: Value) -> Any:
    if value.type == "double":
        return np.frombuffer(value.data, np.float64).copy()
    if value.type == "character":
        return np.array(value.data, dtype=object)
    if value.type not in ("integer", "logical"):
        return pd.Series(map(from_r, value.data), dtype=object).to_numpy()
    numbers = np.frombuffer(value.data, np.int32).astype(np.int64)
    missing = numbers == _NA_INTEGER
    if "levels" in value.attributes:
        codes = np.where(missing, -1, numbers - 1)
        return pd.Categorical.from_codes(codes, value.attributes["levels"].data)
    if missing.any():
        return np.where(missing, np.nan, numbers)
    return numbers.astype(bool) if value.type == "logical" else numbers


def _column_to_r(column: pd.Series[Any]) -> Value:
    column = column.infer_objects()
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = (column.cat.codes.astype("Int64") + 1).mask(column.isna())
        return _with(
            _column_to_r(codes), levels=_labels(column.cat.categories), **{"class": "factor"}
        )
    is_logical = pd.api.types.is_bool_dtype(column)
    if is_logical or (
        pd.api.types.is_integer_dtype(column) and column.between(-(2**31) + 1, 2**31 - 1).all()
    ):
        numbers = column.astype("Int32").to_numpy(np.int32, na_value=_NA_INTEGER)
        return Value("logical" if is_logical else "integer", numbers.tobytes(), {})
    if pd.api.types.is_any_real_numeric_dtype(column):
        return Value("double", column.to_numpy(float, na_value=np.nan).tobytes(), {})
    return Value("character", [None if pd.isna(item) else str(item) for item in column], {})


def _frame_to_r(frame: pd.DataFrame) -> Value:
    labelled = pd.api.types.is_string_dtype(frame.index) and frame.index.is_unique
    rows = _labels(frame.index) if labelled else np.arange(1, len(frame) + 1)
    columns = Value("list", [_column_to_r(column) for _, column in frame.items()], {})
    return _with(
        columns, names=_labels(frame.columns), **{"row.names": rows, "class": "data.frame"}
    )


def _is_square(frame: pd.DataFrame) -> bool:
    return frame.index.equals(frame.columns) and is_numeric(frame)


def _labels(labels: Any) -> Value:
    return Value("character", [str(label) for label in labels], {})


def _listed(vector: Any) -> list[Any]:
    return [] if vector is None else np.atleast_1d(vector).tolist()


def _with(value: Value, **attributes: Any) -> Value:
    added = {name: to_r(item) for name, item in attributes.items() if item is not None}
    return value._replace(attributes=value.attributes | added)
