"""Shapes of Dask graph that several steps need."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import dask

Lazy: TypeAlias = Any  # a `dask.delayed` value
Result = TypeVar("Result")

FAN_IN = 4


def lazy_call(function: Callable[..., Any], *arguments: Any, n_results: int | None = None) -> Lazy:
    """With `n_results`, each element of the result can be sent on by itself."""
    return dask.delayed(function, nout=n_results, pure=False)(*arguments)


def graph_constant(value: Any) -> Lazy:
    """Stored in the graph once, and never searched for Dask's own objects."""
    return dask.delayed(value, traverse=False, pure=False)


def tree_reduce(combine: Callable[[Result, Result], Result], values: Sequence[Lazy]) -> Lazy:
    """On the workers, and always in one order, so that rounding does not depend on who finishes first."""
    while len(values) > 1:
        groups = [list(values[start : start + FAN_IN]) for start in range(0, len(values), FAN_IN)]
        values = [lazy_call(functools.reduce, combine, group) for group in groups]
    return values[0]


def group_bounds(sizes: Sequence[int], max_size: int) -> list[int]:
    """Where to part neighbours so that each group, unless it is of one, adds up to at most `max_size`."""
    bounds = [0]
    group_size = 0
    for index, size in enumerate(sizes):
        if group_size and group_size + size > max_size:
            bounds.append(index)
            group_size = 0
        group_size += size
    return [*bounds, len(sizes)]
