"""A Dask frame and its target: summarised, sampled and binned, all on the workers."""

from itertools import pairwise
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd

from boxwood.binning.mapper import BinMapper
from boxwood.data.encoding import encode_table
from boxwood.data.schema import Schema
from boxwood.data.targets import encode_amounts, encode_labels, match_labels, non_negative, target_columns
from boxwood.distributed.graphs import Lazy, graph_constant, group_bounds, lazy_call, tree_reduce
from boxwood.distributed.histograms.blocks import SAMPLE_SEED, Block, row_uniforms
from boxwood.distributed.object_columns import with_objects_restored
from boxwood.distributed.pairing import TARGET, WEIGHT, paired
from boxwood.distributed.summary import SummaryOptions, TableSummary, summarise_partition
from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Array, Floats

MAX_ROWS = 2_000_000_000
# What one worker takes on alone: a whole table, the sample for bin edges, or a subtree.
MAX_ROWS_PER_TASK = 200_000
MIN_ROWS_PER_TASK = 2_000
CELLS_PER_TASK = 4_000_000
# Binned partitions are joined into blocks, since each block sends its own sums.
MIN_CELLS_PER_BLOCK = 1 << 23
MAX_CELLS_PER_BLOCK = 1 << 25
BLOCKS_WANTED = 32
TASKS_PER_BLOCK = 10  # at most, in rows: a pass takes some 40 bytes for each row of a block


class EncodedRows(NamedTuple):
    table: Array
    target: Array  # class numbers or floats
    weight: Floats | None


class _RowEncoding(NamedTuple):
    schema: Schema
    classes: Array | None  # None for regression


class DistributedTable:
    """Making one reads the target, and then the whole frame; `blocks` reads it once more."""

    def __init__(self, X: Any, y: Any, weight: Any, options: SummaryOptions) -> None:
        self.partitions, self.lengths, self.n_counted = paired(with_objects_restored(X), y, weight)
        self.n_rows = sum(self.lengths)
        n_columns = len(X.columns)
        self._check_size(n_columns)
        self.first_rows = np.cumsum([0, *self.lengths[:-1]]).tolist()
        self.filled = np.flatnonzero(self.lengths).tolist()  # the partitions that have rows

        usual_rows_per_task = min(MAX_ROWS_PER_TASK, max(MIN_ROWS_PER_TASK, CELLS_PER_TASK // n_columns))
        self.rows_per_task = int(dask.config.get("boxwood.rows-per-task", usual_rows_per_task))
        even_share = self.n_rows * n_columns // BLOCKS_WANTED
        cells_per_block = int(np.clip(even_share, MIN_CELLS_PER_BLOCK, MAX_CELLS_PER_BLOCK))
        self.rows_per_block = max(1, min(cells_per_block // n_columns, TASKS_PER_BLOCK * self.rows_per_task))

        sample_size = max(usual_rows_per_task, self.rows_per_task)
        share = None if self.n_rows <= sample_size else sample_size / self.n_counted
        samples = [
            lazy_call(_sample_rows, partition, first_row, share)
            for partition, first_row in zip(self.partitions, self.first_rows, strict=True)
        ]
        lazy_options = graph_constant(options)
        summaries = [lazy_call(_summarise, self.partitions[number], number, lazy_options) for number in self.filled]
        # Together, so that one read of the frame serves both.
        summary, *self.samples = dask.persist(tree_reduce(TableSummary.plus, summaries), *samples)
        self.summary: TableSummary = summary.compute()

    def _check_size(self, n_columns: int) -> None:
        if not self.n_rows or not n_columns:
            raise BoxwoodError(f"The table is empty: its shape is {self.n_rows, n_columns}.")
        if not self.n_counted:
            raise BoxwoodError("The sum of sample_weight must be above zero: at least one row must count.")
        if self.n_rows > MAX_ROWS:
            raise BoxwoodError(f"The table has {self.n_rows:,} rows, and the most is {MAX_ROWS:,}. Use X.sample.")

    @property
    def fits_one_task(self) -> bool:
        return self.n_rows <= self.rows_per_task

    def sample(self) -> Lazy:
        """`EncodedRows`: all of them if they fit one task."""
        encoding = _RowEncoding(schema=self.summary.schema, classes=self.summary.classes)
        return lazy_call(_encode_all, self.samples, graph_constant(encoding))

    def blocks(self, schema: Schema, bins: BinMapper) -> list[Lazy]:
        """They stay on the workers for as long as the list is held."""
        encoding = graph_constant(_RowEncoding(schema=schema, classes=self.summary.classes))
        lazy_bins = graph_constant(bins)
        binned = [lazy_call(_bin_rows, self.partitions[number], encoding, lazy_bins) for number in self.filled]
        bounds = group_bounds([self.lengths[number] for number in self.filled], self.rows_per_block)
        blocks = [
            lazy_call(_block, self.first_rows[self.filled[first]], binned[first:end]) for first, end in pairwise(bounds)
        ]
        return list(dask.persist(*blocks))


def _weights(partition: Any) -> Floats | None:
    return non_negative(partition[WEIGHT], "sample_weight") if WEIGHT in partition.columns else None


def _columns(partition: Any) -> Any:
    return partition.drop(columns=[TARGET, WEIGHT], errors="ignore")


def _summarise(partition: Any, number: int, options: SummaryOptions) -> TableSummary:
    try:
        return summarise_partition(_columns(partition), partition[TARGET], _weights(partition), options)
    except BoxwoodError as error:
        raise BoxwoodError(f"In partition {number}: {error}") from None


def _sample_rows(partition: Any, first_row: int, share: float | None) -> Any:
    if share is None:
        return partition
    is_drawn = row_uniforms(SAMPLE_SEED, first_row, len(partition)) < share
    weight = _weights(partition)
    if weight is not None:
        is_drawn &= weight > 0
    return partition.take(np.flatnonzero(is_drawn))


def _encode(partition: Any, encoding: _RowEncoding) -> EncodedRows:
    table = encode_table(_columns(partition), encoding.schema, np.arange(encoding.schema.width))
    targets = target_columns(partition[TARGET], len(partition))
    if encoding.classes is None:
        target: Array = encode_amounts(targets)
    else:
        target = match_labels(*encode_labels(targets), [encoding.classes])
    return EncodedRows(table=table, target=target[:, 0], weight=_weights(partition))


def _concatenated(parts: list[EncodedRows]) -> EncodedRows:
    tables, targets, weights = zip(*parts, strict=True)
    return EncodedRows(
        table=np.concatenate(tables),
        target=np.concatenate(targets),
        weight=None if weights[0] is None else np.concatenate(weights),
    )


def _encode_all(partitions: list[Any], encoding: _RowEncoding) -> EncodedRows:
    return _concatenated([_encode(partition, encoding) for partition in partitions if len(partition)])


def _bin_rows(partition: Any, encoding: _RowEncoding, bins: BinMapper) -> EncodedRows:
    rows = _encode(partition, encoding)
    # The target is copied, since a view would keep the whole partition in memory.
    return EncodedRows(table=bins.transform(rows.table), target=rows.target.copy(), weight=rows.weight)


def _block(first_row: int, parts: list[EncodedRows]) -> Block:
    rows = _concatenated(parts)
    return Block(first_row=first_row, codes=rows.table, target=rows.target, weight=rows.weight)


def as_labels(codes: Array, classes: Array | None) -> Any:
    """An encoded target as a `y` that has all the classes in their own type."""
    if classes is None:
        return codes
    categories = pd.Index(classes, object if classes.dtype == object else None)
    return pd.Series(pd.Categorical.from_codes(codes, categories))
