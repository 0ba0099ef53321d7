"""A dense binned table as the kernels read it, and filling a node's histograms from it."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.histogram.bit_masks import allocate_marked_bins, first_mask_word, mark_code, position_of_code
from boxwood.growers.histogram.partition import partition_by_code
from boxwood.growers.histogram.records import MASK_WORDS, HistogramBatch, HistogramWorkspace
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.bits import copy_eight
from boxwood.runtime.compiling import inlined, with_methods

# A node's codes are copied side by side when it has under one in this many of the rows that they lie among,
COPY_RATIO = 6
# unless those fit in the cache anyway.
CACHED_BYTES = 1 << 17
PADDING = 8  # rows are copied eight bytes at a time
# One pass over the rows fills this many histograms, unrolled. That is over twice as fast as a loop over any number.
LANES = 4


@with_methods
class DenseLayout(NamedTuple):
    """A column's code for a row is at its `offset` + row × `row_stride`."""

    codes: Ints
    row_stride: np.uint64
    columns: Array  # of `BINNED_COLUMN`
    copies: Ints  # the codes of some nodes' rows, used as a stack

    def with_workspace(self, n_rows: int) -> "DenseLayout":
        """For one tree. Each copy is at most 1 / `COPY_RATIO` of the one before, and this is the sum of that series."""
        copied_rows = n_rows // (COPY_RATIO - 1) + 1
        copies = np.empty(copied_rows * int(self.row_stride) + PADDING, np.uint8)
        return DenseLayout(codes=self.codes, row_stride=self.row_stride, columns=self.columns, copies=copies)

    def for_node(self, rows: Array, pending: Record) -> "DenseLayout":
        """The table that the node's row numbers refer to. They change if its codes are now copied."""
        codes = self.copies if pending.copy_end else self.codes
        exceeds_cache = self.row_stride > 1 and pending.n_table_rows * np.int64(self.row_stride) > CACHED_BYTES
        if exceeds_cache and 4 < len(rows) < pending.n_table_rows // COPY_RATIO:
            _copy_rows(codes, self.row_stride, rows, self.copies, pending.copy_end)
            pending.copy_end += len(rows)
            pending.n_table_rows = len(rows)
            codes = self.copies
        return DenseLayout(codes=codes, row_stride=self.row_stride, columns=self.columns, copies=self.copies)

    def should_compress(self, n_cells: int, n_rows: int, cells_per_row: int) -> bool:
        """Whether the histograms have more bins than the node has rows, on average."""
        return n_cells > (n_rows + 2) * cells_per_row

    def fill_histograms(
        self, statistics: Any, workspace: HistogramWorkspace, batch: HistogramBatch, rows: Array, node: Record
    ) -> None:
        for spare in range(LANES - 1):  # spare lanes read valid codes, and add nothing
            workspace.offsets[batch.n_columns + np.uint64(spare)] = workspace.offsets[0]
        if batch.is_compressed:
            _mark_codes(self, workspace, batch, rows)
        # The branches do the same. Each has constants in place of the batch's fields, and compiles to a shorter loop.
        if batch.stride == 2 and batch.is_compressed:
            _fill(self, statistics, workspace, _as_constants(batch, np.uint64(2), False, True), rows, node)
        elif batch.stride == 2:
            _fill(self, statistics, workspace, _as_constants(batch, np.uint64(2), False, False), rows, node)
        elif batch.is_compressed:
            _fill(self, statistics, workspace, _as_constants(batch, batch.stride, batch.counts_rows, True), rows, node)
        else:
            _fill(self, statistics, workspace, _as_constants(batch, batch.stride, batch.counts_rows, False), rows, node)

    def partition(self, rows: Array, divided: Array, node: Record) -> Any:
        return partition_by_code(self.codes[self.columns[node.column].offset :], self.row_stride, rows, divided, node)


@inlined
def _as_constants(batch: HistogramBatch, stride: Any, counts_rows: Any, is_compressed: Any) -> HistogramBatch:
    return HistogramBatch(
        n_columns=batch.n_columns, stride=stride, counts_rows=bool(counts_rows), is_compressed=bool(is_compressed)
    )


@inlined
def _n_passes(batch: HistogramBatch) -> Any:
    return (batch.n_columns + np.uint64(LANES - 1)) // np.uint64(LANES)


@inlined
def _four(values: Ints, first: Any) -> tuple[Any, Any, Any, Any]:
    """As a tuple, which stays in registers."""
    return values[first], values[first + np.uint64(1)], values[first + np.uint64(2)], values[first + np.uint64(3)]


@inlined
def _four_codes(table: DenseLayout, row: Any, offsets: tuple[Any, Any, Any, Any]) -> tuple[Any, Any, Any, Any]:
    codes = table.codes
    start = row * table.row_stride
    return codes[start + offsets[0]], codes[start + offsets[1]], codes[start + offsets[2]], codes[start + offsets[3]]


@inlined
def _fill(
    table: DenseLayout, statistics: Any, workspace: HistogramWorkspace, batch: HistogramBatch, rows: Array, node: Record
) -> None:
    cells = workspace.cells
    stride = batch.stride
    pivot, mean_offset = node.pivot, node.mean_offset
    for pass_number in range(_n_passes(batch)):
        first = np.uint64(LANES) * pass_number
        n_lanes = np.int64(batch.n_columns - first)
        offsets = _four(workspace.offsets, first)
        starts = _four(workspace.starts, first)
        masks = workspace.masks[first_mask_word(first) :]
        bins_before = workspace.bins_before[first_mask_word(first) :]
        for index in range(len(rows)):
            positions = _four_codes(table, rows[index].row, offsets)
            weight = rows[index].weight
            slot, amount = statistics.contribution(rows[index], pivot, mean_offset)
            if batch.is_compressed:
                positions = (
                    position_of_code(masks, bins_before, 0, positions[0]),
                    position_of_code(masks, bins_before, MASK_WORDS, positions[1]),
                    position_of_code(masks, bins_before, 2 * MASK_WORDS, positions[2]),
                    position_of_code(masks, bins_before, 3 * MASK_WORDS, positions[3]),
                )
            first_cells = (
                starts[0] + positions[0] * stride,
                starts[1] + positions[1] * stride,
                starts[2] + positions[2] * stride,
                starts[3] + positions[3] * stride,
            )
            statistics.add_to_bin(cells, first_cells[0], slot, amount, weight)
            if n_lanes > 1:
                statistics.add_to_bin(cells, first_cells[1], slot, amount, weight)
            if n_lanes > 2:
                statistics.add_to_bin(cells, first_cells[2], slot, amount, weight)
            if n_lanes > 3:
                statistics.add_to_bin(cells, first_cells[3], slot, amount, weight)
            if batch.counts_rows:
                for lane in range(LANES):
                    if lane < n_lanes:
                        cells[first_cells[lane] + stride - np.uint64(1)] += 1.0


@inlined
def _mark_codes(table: DenseLayout, workspace: HistogramWorkspace, batch: HistogramBatch, rows: Array) -> None:
    for pass_number in range(_n_passes(batch)):
        first = np.uint64(LANES) * pass_number
        offsets = _four(workspace.offsets, first)
        masks = workspace.masks[first_mask_word(first) :]
        for word in range(LANES * MASK_WORDS):
            masks[word] = 0
        for index in range(len(rows)):
            codes = _four_codes(table, rows[index].row, offsets)
            for lane in range(LANES):
                mark_code(masks, MASK_WORDS * lane, codes[lane])
        for lane in range(LANES):
            allocate_marked_bins(workspace, first + np.uint64(lane), batch.stride)


@inlined
def _copy_rows(codes: Ints, row_stride: Any, rows: Array, copies: Ints, first_row: int) -> None:
    """Copy the rows' codes, and renumber the rows to match."""
    n_words = (row_stride + np.uint64(7)) >> np.uint64(3)
    for index in range(len(rows)):
        source = rows[index].row * row_stride
        destination = np.uint64(first_row + index) * row_stride
        for word in range(n_words):
            copy_eight(codes, source + np.uint64(8) * word, copies, destination + np.uint64(8) * word)
        rows[index].row = first_row + index
