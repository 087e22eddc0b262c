"""SIMD vectors for Numba kernels. LLVM splits each over the registers that the processor has.

A mask is an int64 with one bit for each lane. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

_WORD = ir.IntType(64)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic(prefer_literal=True)


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An uninitialised array that starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


class Lanes(types.Type):  # type: ignore[misc]
    """The Numba type of `count` numbers. It has +, * and |, and <= and >, which give masks."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _as_lanes(context: Any, builder: Any, value: Any, source: Any, lanes: Lanes) -> Any:
    """Broadcast a scalar, or widen a vector of floats."""
    vector = context.get_value_type(lanes)
    if isinstance(source, Lanes):
        return value if source == lanes else builder.fpext(value, vector)
    scalar = context.cast(builder, value, source, lanes.dtype)
    first = builder.insert_element(vector(None), scalar, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: Lanes) -> Any:
    array, index = signature.args[:2]
    struct = context.make_array(array)(context, builder, arguments[0])
    places = zip(cgutils.unpack_tuple(builder, arguments[1]), index, strict=True)
    indices = [context.cast(builder, place, kind, types.intp) for place, kind in places]
    pointer = cgutils.get_item_pointer(context, builder, array, struct, indices)
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


@_intrinsic
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """The `count` numbers that start at `array[index]`, where `count` is a constant."""
    lanes = Lanes(array.dtype, count.literal_value)
    return lanes(array, index, count), lambda context, builder, *call: builder.load(
        _address(context, builder, call[0], call[1], lanes), align=1
    )


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write `lanes` from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, lanes), 1)

    return types.void(array, index, lanes), generate


@_intrinsic
def repeat(_: Any, scalar: Any, count: Any) -> Any:
    """`count` lanes that hold `scalar`."""
    lanes = Lanes(types.unliteral(scalar), count.literal_value)
    return lanes(scalar, count), lambda context, builder, _, arguments: _as_lanes(
        context, builder, arguments[0], scalar, lanes
    )


@_intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """The lanes of `chosen` where `mask` is set, and elsewhere `other`, which may be a scalar."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(chosen.count))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), chosen.count))
        rest = _as_lanes(context, builder, arguments[2], other, chosen)
        return builder.select(flags, arguments[1], rest)

    return chosen(types.int64, chosen, other), generate


@_intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The place of the lowest set bit."""
    return types.int64(mask), lambda _, builder, __, arguments: builder.cttz(
        arguments[0], cgutils.false_bit
    )


def _define(operation: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Define an operator with lanes on its left, and lanes or a scalar on its right."""
    type_callable(operation)(
        lambda _: lambda left, right: (result or left) if isinstance(left, Lanes) else None
    )

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _as_lanes(context, builder, arguments[1], signature.args[1], signature.args[0])
        value = emit(builder, arguments[0], right)
        return builder.bitcast(value, _WORD) if result else value

    lower_builtin(operation, Lanes, types.Any)(generate)


_define(operator.add, lambda builder, left, right: builder.fadd(left, right))
_define(operator.mul, lambda builder, left, right: builder.fmul(left, right))
_define(operator.or_, lambda builder, left, right: builder.or_(left, right))
_define(operator.le, lambda builder, *sides: builder.fcmp_ordered("<=", *sides), types.int64)
_define(operator.gt, lambda builder, *sides: builder.fcmp_ordered(">", *sides), types.int64)
