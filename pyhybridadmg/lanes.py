"""Eight floats at a time, for compiled loops over short rows.

A loop that LLVM vectorises by itself checks for overlap and handles a remainder, which on a row
of 10 to 60 numbers costs more than the arithmetic. So rows are padded to whole `LANES`, and
loops say ``for j in range(0, width, LANES)``. With the JIT off, these are NumPy slices.
"""

import operator
from collections.abc import Callable
from typing import Any, Final

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from pyhybridadmg.arrays import Floats
from pyhybridadmg.compiled import track

LANES: Final = 8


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
_MATRIX = types.Array(types.float64, 2, "C")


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


def _address(context: Any, builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(_MATRIX)(context, builder, matrix)
    last = builder.add(column, column.type(LANES - 1))
    if context.enable_boundscheck:
        shape = cgutils.unpack_tuple(builder, array.shape)
        for index, length in zip((row, last), shape, strict=True):
            cgutils.do_boundscheck(context, builder, index, length)
    pointer = cgutils.get_item_pointer(context, builder, _MATRIX, array, [row, column])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@_compiles(load, _lanes, _MATRIX, types.intp, types.intp)
def _load(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, *arguments), align=8)


@_compiles(store, types.none, _MATRIX, types.intp, types.intp, _lanes)
def _store(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    builder.store(arguments[3], _address(context, builder, *arguments[:3]), align=8)
    return context.get_dummy_value()


@_compiles(any_above, types.boolean, _lanes, _lanes)
def _any_above(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


@_compiles(lowest, types.intp, types.int64)
def _lowest(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], ir.IntType(1)(1))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def generate(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        left, right = arguments
        if left.type != _VECTOR:
            left = builder.insert_element(_VECTOR(ir.Undefined), left, ir.IntType(32)(0))
            left = builder.shuffle_vector(left, left, ir.VectorType(ir.IntType(32), LANES)(None))
        return getattr(builder, instruction)(left, right, flags=["contract"])

    return generate


for _operator, _name in [(operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")]:
    for _left in (_lanes, types.float64):
        _compiles(_operator, _lanes, _left, _lanes)(_arithmetic(_name))
