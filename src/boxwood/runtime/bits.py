"""Processor instructions that Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from boxwood.runtime.numba_internals import raw_memcpy


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(typing_context: Any, bits: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic  # type: ignore[untyped-decorator]
def trailing_zeros(typing_context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.uint64(types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def copy_eight(typing_context: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """target[place : place + 8] = source[start : start + 8], for vectors of bytes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, target = (_address(context, builder, signature, arguments, at) for at in (0, 2))
        raw_memcpy(builder, target, source, context.get_constant(types.intp, 8), 1)
        return context.get_dummy_value()

    return types.none(source, types.uint64, target, types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def add_pair(typing_context: Any, values: Any, place: Any, first: Any, second: Any) -> Any:
    """values[place : place + 2] += first, second, for a vector of floats, with one load and one store."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = ir.Constant(ir.VectorType(ir.DoubleType(), 2), None)
        for lane in range(2):
            pair = builder.insert_element(pair, arguments[2 + lane], ir.IntType(32)(lane))
        address = builder.bitcast(_address(context, builder, signature, arguments, 0), pair.type.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), pair), address, align=8)
        return context.get_dummy_value()

    return types.none(values, types.uint64, types.float64, types.float64), emit


def _address(context: Any, builder: Any, signature: Any, arguments: Any, at: int) -> Any:
    """Of the element that an array among the arguments, and the index after it, name."""
    array = context.make_array(signature.args[at])(context, builder, arguments[at])
    return builder.gep(array.data, [arguments[at + 1]])
