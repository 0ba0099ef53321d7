"""Shapes of Dask graph that several steps need."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import dask

Lazy: TypeAlias = Any  # a `dask.delayed` value
Result = TypeVar("Result")

FAN_IN = 4


def later(function: Callable[..., Any], *arguments: Any, parts: int | None = None) -> Lazy:
    return dask.delayed(function, nout=parts, pure=False)(*arguments)


def shared(value: Any) -> Lazy:
    """Stored in the graph once, and never searched for Dask's own objects."""
    return dask.delayed(value, traverse=False, pure=False)


def combined(pair: Callable[[Result, Result], Result], values: Sequence[Lazy]) -> Lazy:
    """On the workers, and always in one order, so that rounding does not depend on who finishes first."""
    while len(values) > 1:
        values = [later(functools.reduce, pair, list(values[at : at + FAN_IN])) for at in range(0, len(values), FAN_IN)]
    return values[0]


def runs(sizes: Sequence[int], most: int) -> list[int]:
    """Where neighbours are parted so that each run, unless it is of one, adds up to at most `most`."""
    bounds, filled = [0], 0
    for index, size in enumerate(sizes):
        if filled and filled + size > most:
            bounds.append(index)
            filled = 0
        filled += size
    return [*bounds, len(sizes)]
