"""A table's rows as single values in a kernel, which LLVM keeps in vector registers.

The width is part of the table's type, so every loop over it is unrolled. The instructions are
LLVM's own, and become AVX-512, AVX2 or NEON as the machine has them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, register_model
from numpy.typing import NDArray

RowTable = NDArray[Any]

_LANES = 16  # The float32 values in a cache line.
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_LINE = ir.VectorType(_FLOAT, _LANES)
_FUSED = ("contract",)

intrinsic: Callable[[Callable[..., Any]], Any] = _intrinsic


def new_table(count: int, dim: int) -> RowTable:
    """A table of zeros, whose rows are aligned and padded to whole cache lines."""
    width = -(-dim // _LANES) * _LANES
    memory = np.zeros(count * width + _LANES, np.float32)
    start = -memory.ctypes.data % (4 * _LANES) // 4
    return memory[start : start + count * width].view([("values", np.float32, (width,))])


def table_of(matrix: NDArray[Any]) -> RowTable:
    table = new_table(*matrix.shape)
    table["values"][:, : matrix.shape[1]] = matrix
    return table


class _Row(types.Type):  # type: ignore[misc]
    def __init__(self, lines: int) -> None:
        # One long vector would be taken apart into scalars, unless its length is a power of two.
        self.lines, self.layout = range(lines), ir.ArrayType(_LINE, lines)
        super().__init__(f"Row({lines})")

    def parts(self, builder: Any, row: Any) -> list[Any]:
        return [builder.extract_value(row, line) for line in self.lines]


class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Row) -> None:
        super().__init__(manager, kind, kind.layout)


register_model(_Row)(_RowModel)


def _row_of(table: Any) -> _Row:
    return _Row(table.dtype.size // (4 * _LANES))


def _addresses(context: Any, builder: Any, table: Any, values: Any) -> list[Any]:
    """The address of each cache line of a row."""
    data = context.make_array(table)(context, builder, values[0]).data
    rows = builder.bitcast(data, _row_of(table).layout.as_pointer())
    return [builder.gep(rows, [values[1], _INT(line)], True) for line in _row_of(table).lines]


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


@intrinsic
def load(_: Any, table: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, table, values)
        return cgutils.pack_array(
            builder, [builder.load(address, align=4) for address in addresses]
        )

    return _row_of(table)(table, types.int64), emit


@intrinsic
def store(_: Any, table: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        addresses = _addresses(context, builder, table, values)
        for line, address in zip(row.parts(builder, values[2]), addresses, strict=True):
            builder.store(line, address, align=4)

    return types.void(table, types.int64, row), emit


@intrinsic
def prefetch(_: Any, table: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        for address in _addresses(context, builder, table, values):
            line = builder.bitcast(address, ir.IntType(8).as_pointer())
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(3), _INT(1))

    return types.void(table, types.int64), emit


@intrinsic
def zeros(_: Any, table: Any) -> Any:
    row = _row_of(table)
    return row(table), lambda *_: row.layout(None)


@intrinsic
def axpy(_: Any, row: Any, factor: Any, other: Any) -> Any:
    """row + factor × other."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = builder.insert_element(_LINE(None), values[1], _INT(0))
        broadcast = builder.shuffle_vector(first, first, ir.VectorType(_INT, _LANES)(None))
        pairs = zip(row.parts(builder, values[0]), row.parts(builder, values[2]), strict=True)
        return cgutils.pack_array(
            builder, [_multiply_add(builder, a, broadcast, b) for a, b in pairs]
        )

    return row(row, types.float32, other), emit


@intrinsic
def dot(_: Any, row: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        total = _LINE([-0.0] * _LANES)
        for a, b in zip(*(row.parts(builder, operand) for operand in values), strict=True):
            total = _multiply_add(builder, total, a, b)
        name = f"llvm.vector.reduce.fadd.v{_LANES}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), total, fastmath=("reassoc",))

    return types.float32(row, other), emit


def _multiply_add(builder: Any, total: Any, first: Any, second: Any) -> Any:
    return builder.fadd(total, builder.fmul(first, second, flags=_FUSED), flags=_FUSED)
