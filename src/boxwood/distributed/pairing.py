"""Giving each row of a Dask frame its own target and weight.

Rows are paired by position, as in memory, and their indexes must agree. Dask's own `assign` joins on the index instead,
which mixes rows up where the index repeats, as it does in a frame read from several files.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

# Dask has no public way to ask where an expression's rows come from.
from dask.dataframe.dask_expr._expr import are_co_aligned
from dask.dataframe.dask_expr._merge import HashJoinP2P
from dask.dataframe.dask_expr._shuffle import ShuffleBase
from dask.dataframe.dask_expr.io import FromGraph

from boxwood.data.targets import non_negative
from boxwood.distributed.graphs import Lazy, lazy_call
from boxwood.errors import BoxwoodError

TARGET, WEIGHT = "__boxwood_target__", "__boxwood_weight__"
ARGUMENTS = {TARGET: "y", WEIGHT: "sample_weight"}
CURE = "Take both from one frame, after any filter, sort, merge or persist: frame[columns] and frame['y']."


class Paired(NamedTuple):
    partitions: list[Lazy]  # of X, with the column TARGET and perhaps WEIGHT
    lengths: list[int]
    n_counted: int  # rows whose weight is not zero


def paired(X: Any, y: Any, weight: Any) -> Paired:
    """Reads the target and weight to count rows. It reads X too if they do not share its partitions."""
    given = {TARGET: y} if weight is None else {TARGET: y, WEIGHT: weight}
    columns = {name: _one_column(column, ARGUMENTS[name]) for name, column in given.items()}
    for collection in X, *columns.values():
        _check_persisted(collection)
    together = {name: column for name, column in columns.items() if _shares_partitions(X, column)}
    apart = [name for name in columns if name not in together]
    needs_unique_index = {name: _needs_unique_index(X, columns[name], name) for name in apart}

    frame = _with_columns(X, together)
    # Dask's optimizer may give X and y a shuffle each, and two shuffles need not put rows in one order.
    is_shuffled = _is_shuffled(frame)
    partitions = _partitions(frame, optimize=not is_shuffled)
    parts_of = {name: _partitions(column) for name, column in columns.items()}
    cheapest = parts_of[next(iter(together))] if together and not is_shuffled else partitions
    lengths, lengths_of, counted = dask.compute(
        [lazy_call(len, part) for part in cheapest],
        {name: [lazy_call(len, part) for part in parts_of[name]] for name in apart},
        [lazy_call(_count_weighted, part) for part in parts_of.get(WEIGHT, [])],
    )

    partitions = [lazy_call(_unchanged, part, length) for part, length in zip(partitions, lengths, strict=True)]
    for name in apart:
        if sum(lengths_of[name]) != sum(lengths):
            raise BoxwoodError(
                f"X has {sum(lengths):,} rows, and {ARGUMENTS[name]} has {sum(lengths_of[name]):,}. {CURE}"
            )
        pieces = _repartitioned(parts_of[name], lengths_of[name], lengths)
        partitions = [
            lazy_call(_attach, part, piece, name, needs_unique_index[name])
            for part, piece in zip(partitions, pieces, strict=True)
        ]
    return Paired(partitions=partitions, lengths=lengths, n_counted=sum(lengths if weight is None else counted))


def _one_column(given: Any, argument: str) -> Any:
    if isinstance(given, dd.DataFrame):
        if len(given.columns) > 1:
            raise BoxwoodError(
                f"Several outputs cannot be fitted on Dask, and {argument} has {len(given.columns)} columns."
            )
        return given[given.columns[0]]
    if not isinstance(given, dd.Series | da.Array) or given.ndim != 1:
        raise BoxwoodError(
            f"X is a Dask frame, so {argument} must be a Dask column of the same rows, such as frame['y']."
        )
    return given


def _persisted(collection: Any) -> list[Any]:
    """The persisted frames that it is computed from."""
    return [] if isinstance(collection, da.Array) else list(collection.expr.find_operations(FromGraph))


def _check_persisted(collection: Any) -> None:
    """Dask can miscount the partitions when it persists a few columns of Parquet files, and then cannot compute."""
    if any(len(step.operand("keys")) != step.npartitions for step in _persisted(collection)):
        raise BoxwoodError(
            "Dask lost track of the partitions when it persisted these columns. Persist the whole frame, or set "
            "Dask's optimization.tune.active to False first."
        )


def _shares_partitions(X: Any, column: Any) -> bool:
    """Whether both are computed, a partition at a time, from one frame."""
    return isinstance(column, dd.Series) and column.npartitions == X.npartitions and are_co_aligned(X.expr, column.expr)


def _is_shuffled(collection: Any) -> bool:
    """After a merge, sort or other shuffle, rows can come in another order each time they are computed."""
    if isinstance(collection, da.Array):
        return False
    return any(isinstance(step, ShuffleBase | HashJoinP2P) for step in collection.expr.lower_completely().walk())


def _persisted_shuffles(collection: Any) -> set[str]:
    """A persisted frame keeps no history but its name, which lists the last steps that made it."""
    return {step._name for step in _persisted(collection) if re.search("merge|join|shuffle|sort", step._name)}


def _may_hide_shuffle(persisted: Any) -> bool:
    """Dask names a collection that it persists alone after its last few steps. Earlier ones may have been a shuffle."""
    name: str = persisted._name
    n_steps = name.count("-")  # a hash follows the last
    is_persisted_alone = n_steps > 1 or name.startswith("repartitionto")
    return is_persisted_alone and not name.startswith("read")


def _may_be_shuffled_apart(X: Any, column: Any) -> bool:
    if _is_shuffled(X) or _is_shuffled(column) or _persisted_shuffles(X) != _persisted_shuffles(column):
        return True
    persisted_columns = [step for step in _persisted(column) if step.ndim == 1]
    if not persisted_columns or not _persisted(X):
        return False
    return any(_may_hide_shuffle(step) for step in _persisted(X) + persisted_columns)


def _needs_unique_index(X: Any, column: Any, name: str) -> bool:
    """Of a column that is computed apart from X. After a shuffle, only a sorted and unique index identifies a row."""
    if not _may_be_shuffled_apart(X, column):
        return False
    if X.known_divisions and getattr(column, "known_divisions", False):
        return True
    raise _unordered(name)


def _unordered(name: str) -> BoxwoodError:
    return BoxwoodError(
        f"X and {ARGUMENTS[name]} are computed apart, where a merge, sort or shuffle may have left rows in no fixed "
        f"order, and no unique index tells which belong together. {CURE}"
    )


def _with_columns(X: Any, columns: dict[str, Any]) -> Any:
    if not columns:
        return X
    names = tuple(columns)
    meta = _attach_all(X._meta, *(column._meta for column in columns.values()), names=names)
    return X.map_partitions(
        _attach_all, *columns.values(), names=names, meta=meta, enforce_metadata=False, align_dataframes=False
    )


def _partitions(collection: Any, optimize: bool = True) -> list[Lazy]:
    with dask.config.set({"optimization.tune.active": False}):  # it joins partitions where few columns are read
        return list(collection.to_delayed(optimize_graph=optimize))


def _repartitioned(parts: list[Lazy], lengths: list[int], new_lengths: list[int]) -> list[Lazy]:
    """The same rows in the same order, in partitions of `new_lengths`."""
    parts = [lazy_call(_unchanged, part, length) for part, length in zip(parts, lengths, strict=True)]
    bounds = np.cumsum([0, *lengths])
    pieces = []
    start = 0
    for length in new_lengths:
        # The partitions from `first` up to `end` hold these rows. An empty piece takes its type from one of them.
        first = min(int(np.searchsorted(bounds, start, side="right")) - 1, len(parts) - 1)
        end = max(int(np.searchsorted(bounds, start + length)), first + 1)
        pieces.append(lazy_call(_slice, parts[first:end], start - int(bounds[first]), length))
        start += length
    return pieces


def _slice(parts: Sequence[Any], start: int, length: int) -> Any:
    if isinstance(parts[0], pd.Series):
        return pd.concat([part for part in parts if len(part)] or parts).iloc[start : start + length]
    return np.concatenate(parts)[start : start + length]


def _attach_all(part: Any, *columns: Any, names: tuple[str, ...]) -> Any:
    for name, column in zip(names, columns, strict=True):
        part = _attach(part, column, name)
    return part


def _attach(part: Any, column: Any, name: str, needs_unique_index: bool = False) -> Any:
    has_index = isinstance(column, pd.Series)
    if len(column) != len(part) or (has_index and len(part) and not column.index.equals(part.index)):
        raise BoxwoodError(
            f"X and {ARGUMENTS[name]} do not have the same rows in the same order: their indexes differ. {CURE}"
        )
    if needs_unique_index and not part.index.is_unique:
        raise _unordered(name)
    return part.assign(**{name: column.set_axis(part.index) if has_index else column})


def _count_weighted(weight: Any) -> int:
    return int(np.count_nonzero(non_negative(weight, "sample_weight")))


def _unchanged(part: Any, length: int) -> Any:
    if len(part) != length:
        raise BoxwoodError("The Dask frame gave other rows when it was read again. Persist it, or save it, first.")
    return part
