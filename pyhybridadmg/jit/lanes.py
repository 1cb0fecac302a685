"""Eight floats at a time, for compiled loops over short rows.

A loop that LLVM vectorises by itself checks for overlap and handles a remainder, which on a row
of 10 to 60 numbers costs more than the arithmetic. So rows are padded to whole `LANES`, and
loops say ``for j in range(0, width, LANES)``. With the JIT off, these are NumPy slices.
"""

import operator
from collections.abc import Callable
from typing import Any, Final

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.jit.decorators import track

LANES: Final = 8
_BITS: Final = 1 << np.arange(LANES)


def padded(length: int) -> int:
    """Round a length up to whole lanes."""
    return -(-length // LANES) * LANES


@track
def load(matrix: Floats, row: int, column: int) -> Floats:
    """Read the `LANES` numbers that start at ``[row, column]``."""
    return matrix[row, column : column + LANES].copy()


def store(matrix: Floats, row: int, column: int, values: Floats) -> None:
    """Write `LANES` numbers, starting at ``[row, column]``."""
    matrix[row, column : column + LANES] = values


def gather(matrix: Floats, row: int, column: int, slope: int) -> Floats:
    """Read down from ``[row, column]``, moving `slope` columns to the right at each row."""
    return matrix[row + np.arange(LANES), column + slope * np.arange(LANES)]


def repeat(value: float) -> Floats:
    """Put one number in every lane."""
    return np.full(LANES, value)


def above(left: Floats, right: Floats) -> int:
    """Return the set of lanes in which `left` is the greater, with a bit for each."""
    return int((left > right) @ _BITS)


def flags(matrix: Bools, row: int, column: int) -> int:
    """Return the set of lanes that are true, starting at ``[row, column]``."""
    return int(matrix[row, column : column + LANES] @ _BITS)


def keep(lanes: int, values: Floats) -> Floats:
    """Put zero in all but a set of lanes."""
    return np.where(lanes & _BITS, values, 0.0)


def any_above(left: Floats, right: Floats) -> bool:
    """Say whether `left` is the greater in any lane."""
    return bool((left > right).any())


def lowest(word: int) -> int:
    """Return the position of the lowest set bit."""
    return int(word & -word).bit_length() - 1


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_lanes = _Lanes("lanes")
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_MASK = ir.VectorType(ir.IntType(1), LANES)
_MATRIX = types.Array(types.float64, 2, "C")
_BOOLS = types.Array(types.boolean, 2, "C")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _compiles(function: Any, result: Any, *parameters: Any) -> Callable[[Any], Any]:
    """Register the decorated code generator for one signature of `function`."""
    signature = result(*parameters)

    @infer_global(function)
    class Template(ConcreteTemplate):  # type: ignore[misc]
        cases = (signature,)

    register: Callable[[Any], Any] = lower_builtin(function, *parameters)
    return register


def _cell(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    array, checked = context.make_array(kind)(context, builder, matrix), context.enable_boundscheck
    return cgutils.get_item_pointer(context, builder, kind, array, [row, column], False, checked)


def _run(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return the address of `LANES` cells in a row."""
    if context.enable_boundscheck:
        _cell(context, builder, kind, matrix, row, builder.add(column, column.type(LANES - 1)))
    first = _cell(context, builder, kind, matrix, row, column)
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer()
    )


def _as_set(context: Any, builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(LANES))
    return builder.zext(bits, context.get_value_type(types.intp))


@_compiles(load, _lanes, _MATRIX, types.intp, types.intp)
def _load(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    return builder.load(_run(context, builder, _MATRIX, *arguments), align=8)


@_compiles(store, types.none, _MATRIX, types.intp, types.intp, _lanes)
def _store(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    builder.store(arguments[3], _run(context, builder, _MATRIX, *arguments[:3]), align=8)
    return context.get_dummy_value()


@_compiles(gather, _lanes, _MATRIX, types.intp, types.intp, types.intp)
def _gather(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    (matrix, row, column, slope), values = arguments, _VECTOR(ir.Undefined)
    for lane in range(LANES):
        value = builder.load(_cell(context, builder, _MATRIX, matrix, row, column))
        values = builder.insert_element(values, value, ir.IntType(32)(lane))
        row, column = builder.add(row, row.type(1)), builder.add(column, slope)
    return values


@_compiles(repeat, _lanes, types.float64)
def _repeat(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_compiles(above, types.intp, _lanes, _lanes)
def _above(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    return _as_set(context, builder, builder.fcmp_ordered(">", *arguments))


@_compiles(any_above, types.boolean, _lanes, _lanes)
def _any_above(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    return cgutils.is_not_null(builder, _above(context, builder, _, arguments))


@_compiles(flags, types.intp, _BOOLS, types.intp, types.intp)
def _flags(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    cells = builder.load(_run(context, builder, _BOOLS, *arguments), align=1)
    return _as_set(context, builder, builder.icmp_unsigned("!=", cells, cells.type(None)))


@_compiles(keep, _lanes, types.intp, _lanes)
def _keep(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    mask = builder.bitcast(builder.trunc(arguments[0], ir.IntType(LANES)), _MASK)
    return builder.select(mask, arguments[1], _VECTOR(None))


@_compiles(lowest, types.intp, types.int64)
def _lowest(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], ir.IntType(1)(1))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def generate(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        left, right = arguments
        if left.type != _VECTOR:
            left = _repeat(_context, builder, _, [left])
        return getattr(builder, instruction)(left, right, flags=["contract"])

    return generate


for _operator, _name in [(operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")]:
    for _left in (_lanes, types.float64):
        _compiles(_operator, _lanes, _left, _lanes)(_arithmetic(_name))
