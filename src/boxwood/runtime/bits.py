"""Processor instructions on 64 bits that Numba has no name for."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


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
        def address(at: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            return builder.gep(array.data, [arguments[at + 1]])

        cgutils.raw_memcpy(builder, address(2), address(0), context.get_constant(types.intp, 8), 1)
        return context.get_dummy_value()

    return types.none(source, types.uint64, target, types.uint64), emit
