"""Operations on 64 neighbouring items at once, which LLVM turns into any CPU's vector code.

A mask has bit i set for item `at + i`. Nothing checks bounds, so each array that these read or
write ends in 64 items of padding.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from leaklens.counting.kernels.compiling import inlined

WIDTH = 64

_BYTES = ir.VectorType(ir.IntType(8), WIDTH)
_MASK = ir.IntType(WIDTH)
_operation: Callable[[Any], Callable[..., int]] = intrinsic


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), WIDTH)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    byte, index = builder.trunc(value, _BYTES.element), ir.IntType(32)
    first = builder.insert_element(_BYTES(None), byte, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)(None))


def _between(builder: Any, vector: Any, low: Any, high: Any) -> Any:
    above_low = builder.sub(vector, _repeated(builder, low))
    return builder.icmp_unsigned("<=", above_low, _repeated(builder, builder.sub(high, low)))


@_operation
def bytes_between(_: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    """Which bytes lie from `low` to `high`, both included."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_pointer(context, builder, data, *values[:2]), align=1)
        return builder.bitcast(_between(builder, vector, *values[2:]), _MASK)

    return types.int64(data, types.int64, types.int64, types.int64), emit


@_operation
def items_with(_: Any, data: Any, at: Any, bits: Any) -> Any:
    """Which items have any of these bits of their lowest byte set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_pointer(context, builder, data, *values[:2]), align=1)
        masked = builder.and_(builder.trunc(vector, _BYTES), _repeated(builder, values[2]))
        return builder.bitcast(builder.icmp_unsigned("!=", masked, _BYTES(None)), _MASK)

    return types.int64(data, types.int64, types.int64), emit


@_operation
def prefetch(_: Any, data: Any, at: Any) -> Any:
    """Start to bring an item into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, number = _pointer(context, builder, data, *values), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = number(0), number(3), number(1)
        builder.call(function, [pointer, for_reading, keep_close, is_data])
        return context.get_dummy_value()

    return types.none(data, types.int64), emit


@_operation
def copy_bytes(_: Any, source: Any, at: Any, target: Any, to: Any, lower: Any) -> Any:
    """Copy 64 bytes, with A to Z as a to z if `lower` is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_pointer(context, builder, source, *values[:2]), align=1)
        capitals = _between(builder, vector, _MASK(ord("A")), _MASK(ord("Z")))
        lowered = builder.select(capitals, builder.or_(vector, _BYTES([0x20] * WIDTH)), vector)
        result = builder.select(values[4], lowered, vector)
        builder.store(result, _pointer(context, builder, target, *values[2:4]), align=1)
        return context.get_dummy_value()

    return types.none(source, types.int64, target, types.int64, types.boolean), emit


@_operation
def first_set(_: Any, mask: Any) -> Any:
    """The lowest set bit's place, or 64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@_operation
def count_set(_: Any, mask: Any) -> Any:
    """The number of set bits."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), emit


@inlined
def first_bits(mask: int, count: int) -> int:
    """The mask with only its lowest `count` bits kept."""
    return mask if count >= WIDTH else mask & ~(-1 << count)
