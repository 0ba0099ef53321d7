"""A Dask frame and its target: surveyed, sampled and coded, all on the workers."""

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
from boxwood.distributed.summary import TableSummary, summarise_partition
from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Array, Floats

MOST_ROWS = 2_000_000_000
# What one worker takes on alone: a whole table, the sample for bin edges, or a node to finish.
ROWS_PER_TASK, FEWEST_ROWS_PER_TASK, CELLS_PER_TASK = 200_000, 2_000, 4_000_000
# Coded partitions are joined into blocks, since each block sends its own sums.
FEWEST_CELLS_PER_BLOCK, MOST_CELLS_PER_BLOCK, BLOCKS_WANTED = 1 << 23, 1 << 25, 32
TASKS_PER_BLOCK = 10  # at most, in rows: a pass takes some 40 bytes for each row of a block


class EncodedRows(NamedTuple):
    """Encoded."""

    table: Array
    target: Array
    weight: Floats | None


class DistributedTable:
    """Making one reads the target, and then the whole frame; `blocks` reads it once more."""

    def __init__(self, X: Any, y: Any, weight: Any, categorical_features: Any, classifies: bool, most: int) -> None:
        self.parts, self.lengths, self.n_counted = paired(with_objects_restored(X), y, weight)
        self.n_rows = sum(self.lengths)
        self._check_size(width := len(X.columns))
        self.first_rows = np.cumsum([0, *self.lengths[:-1]]).tolist()

        sample_rows = min(ROWS_PER_TASK, max(FEWEST_ROWS_PER_TASK, CELLS_PER_TASK // width))
        self.rows_per_task = int(dask.config.get("boxwood.rows-per-task", sample_rows))
        cells = int(np.clip(self.n_rows * width // BLOCKS_WANTED, FEWEST_CELLS_PER_BLOCK, MOST_CELLS_PER_BLOCK))
        self.rows_per_block = max(1, min(cells // width, TASKS_PER_BLOCK * self.rows_per_task))
        sample_rows = max(sample_rows, self.rows_per_task)
        share = None if self.n_rows <= sample_rows else sample_rows / self.n_counted
        asked = graph_constant((categorical_features, classifies, most))
        summaries = [
            lazy_call(_summarise, part, number, asked) for number, part in enumerate(self.parts) if self.lengths[number]
        ]
        picks = [lazy_call(_pick, part, first, share) for part, first in zip(self.parts, self.first_rows, strict=True)]
        found, *self.picks = dask.persist(tree_reduce(TableSummary.plus, summaries), *picks)
        self.summary: TableSummary = found.compute()

    def _check_size(self, width: int) -> None:
        if not self.n_rows or not width:
            raise BoxwoodError(f"The table is empty: its shape is {self.n_rows, width}.")
        if not self.n_counted:
            raise BoxwoodError("The sum of sample_weight must be above zero: at least one row must count.")
        if self.n_rows > MOST_ROWS:
            raise BoxwoodError(f"The table has {self.n_rows:,} rows, and the most is {MOST_ROWS:,}. Use X.sample.")

    @property
    def fits_one_task(self) -> bool:
        return self.n_rows <= self.rows_per_task

    def sample(self) -> Lazy:
        """`EncodedRows`: all of them if they fit one task."""
        return lazy_call(_stacked, self.picks, graph_constant((self.summary.schema, self.summary.classes)))

    def blocks(self, schema: Schema, bins: BinMapper) -> list[Lazy]:
        """They stay on the workers for as long as the list is held."""
        terms = graph_constant((schema, self.summary.classes, bins))
        filled = np.flatnonzero(self.lengths).tolist()
        coded = [lazy_call(_coded, self.parts[number], terms) for number in filled]
        spans = pairwise(group_bounds([self.lengths[number] for number in filled], self.rows_per_block))
        return list(
            dask.persist(*(lazy_call(_block, self.first_rows[filled[first]], coded[first:end]) for first, end in spans))
        )


def _weights(part: Any) -> Floats | None:
    return non_negative(part[WEIGHT], "sample_weight") if WEIGHT in part.columns else None


def _columns(part: Any) -> Any:
    return part.drop(columns=[TARGET, WEIGHT], errors="ignore")


def _summarise(part: Any, number: int, asked: tuple[Any, bool, int]) -> TableSummary:
    try:
        return summarise_partition(_columns(part), part[TARGET], _weights(part), *asked)
    except BoxwoodError as error:
        raise BoxwoodError(f"In partition {number}: {error}") from None


def _pick(part: Any, first_row: int, share: float | None) -> Any:
    if share is None:
        return part
    is_drawn, weight = row_uniforms(SAMPLE_SEED, first_row, len(part)) < share, _weights(part)
    return part.take(np.flatnonzero(is_drawn if weight is None else is_drawn & (weight > 0)))


def _encoded(part: Any, schema: Schema, classes: Array | None) -> EncodedRows:
    table, columns = (
        encode_table(_columns(part), schema, np.arange(schema.width)),
        target_columns(part[TARGET], len(part)),
    )
    target = encode_amounts(columns) if classes is None else match_labels(*encode_labels(columns), [classes])
    return EncodedRows(table, target[:, 0], _weights(part))


def _joined(parts: list[EncodedRows]) -> EncodedRows:
    return EncodedRows._make(
        None if column[0] is None else np.concatenate(column) for column in zip(*parts, strict=True)
    )


def _stacked(parts: list[Any], terms: tuple[Schema, Array | None]) -> EncodedRows:
    return _joined([_encoded(part, *terms) for part in parts if len(part)])


def _coded(part: Any, terms: tuple[Schema, Array | None, BinMapper]) -> EncodedRows:
    rows = _encoded(part, *terms[:2])
    # Copies, since a view would keep the whole partition in memory.
    return EncodedRows(terms[2].transform(rows.table), rows.target.copy(), rows.weight)


def _block(first_row: int, parts: list[EncodedRows]) -> Block:
    return Block(first_row, *_joined(parts))


def as_labels(codes: Array, classes: Array | None) -> Any:
    """An encoded target as a `y` that has all the classes in their own type."""
    return (
        codes
        if classes is None
        else pd.Series(pd.Categorical.from_codes(codes, pd.Index(classes, object if classes.dtype == object else None)))
    )
