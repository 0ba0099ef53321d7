"""A sparse binned table as the kernels read it. A node's zeros get what its stored cells leave of its sums."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.histogram.bit_masks import allocate_marked_bins, first_mask_word, mark_code, position_of_code
from boxwood.growers.histogram.partition import partition_by_code
from boxwood.growers.histogram.records import MASK_WORDS, HistogramBatch, HistogramWorkspace
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined, with_methods

# Looking one row up in a column costs about as much as passing this many of its cells.
CELLS_PER_LOOKUP = 24
# What is left of a total below this share of it is rounding error. So no row may weigh as little.
ROUNDING_SHARE = 1e-11

# A stored cell in one of the node's rows.
NODE_CELL = np.dtype([("index", np.uint32), ("code", np.uint32)])  # the index is among the node's rows


@with_methods
class SparseLayout(NamedTuple):
    """Has the methods of `DenseLayout`. The first four fields are those of `SparseBinnedTable`."""

    codes: Ints
    rows: Ints
    column_starts: Ints
    zero_codes: Ints
    columns: Array  # of `BINNED_COLUMN`
    # One tree's workspace:
    row_keys: Ints  # per row: its node × 2³², plus its index there, so that one subtraction checks and finds it
    node_cells: Array  # of `NODE_CELL`, for one column
    code_of_row: Ints  # for the column that splits the node

    def with_workspace(self, n_rows: int) -> "SparseLayout":
        return self._replace(
            row_keys=np.full(n_rows, -1, np.int64),
            node_cells=np.empty(n_rows + 1, NODE_CELL),
            code_of_row=np.empty(n_rows, np.uint8),
        )

    def for_node(self, rows: Array, pending: Record) -> "SparseLayout":
        first_key = np.int64(pending.id) << 32
        for index in range(len(rows)):
            self.row_keys[rows[index].row] = first_key + index
        return self

    def should_compress(self, n_cells: int, n_rows: int, cells_per_row: int) -> bool:
        return True

    def fill_histograms(
        self, statistics: Any, workspace: HistogramWorkspace, batch: HistogramBatch, rows: Array, node: Record
    ) -> None:
        cells, masks, bins_before = workspace.cells, workspace.masks, workspace.bins_before
        stride = batch.stride
        for index in range(batch.n_columns):
            column = workspace.columns[index]
            start = workspace.starts[index]
            first_word = first_mask_word(index)
            for word in range(MASK_WORDS):
                masks[first_word + np.uint64(word)] = 0
            n_stored = _find_node_cells(self, column, rows)
            if n_stored == 0:  # the column is constant, and needs no histogram
                workspace.n_bins[index] = 0
                workspace.starts[index + np.uint64(1)] = start
                continue

            has_zeros = n_stored < len(rows)
            for stored in range(n_stored):
                mark_code(masks, first_word, self.node_cells[stored].code)
            if has_zeros:
                mark_code(masks, first_word, self.zero_codes[column])
            allocate_marked_bins(workspace, index, stride)

            for stored in range(n_stored):
                cell = self.node_cells[stored]
                row = rows[cell.index]
                first_cell = start + position_of_code(masks, bins_before, first_word, cell.code) * stride
                slot, amount = statistics.contribution(row, node.pivot, node.mean_offset)
                statistics.add_to_bin(cells, first_cell, slot, amount, row.weight)
                if batch.counts_rows:
                    cells[first_cell + stride - np.uint64(1)] += 1.0
            if has_zeros:
                zero_position = position_of_code(masks, bins_before, first_word, self.zero_codes[column])
                _fill_zero_bin(statistics, workspace, index, stride, zero_position, node)

    def partition(self, rows: Array, divided: Array, node: Record) -> Any:
        zero_code = self.zero_codes[node.column]
        for index in range(len(rows)):
            self.code_of_row[rows[index].row] = zero_code
        for stored in range(_find_node_cells(self, np.uint32(node.column), rows)):
            cell = self.node_cells[stored]
            self.code_of_row[rows[cell.index].row] = cell.code
        return partition_by_code(self.code_of_row, np.uint64(1), rows, divided, node)


@inlined
def _fill_zero_bin(
    statistics: Any, workspace: HistogramWorkspace, index: Any, stride: Any, zero_position: Any, node: Record
) -> None:
    start = workspace.starts[index]
    for slot in range(stride):
        total = statistics.slot_total(slot, node) if slot < node.n_slots else float(node.n_rows)
        rest = total
        for position in range(workspace.n_bins[index]):
            rest -= workspace.cells[start + position * stride + slot]
        workspace.cells[start + zero_position * stride + slot] = rest if abs(rest) > ROUNDING_SHARE * total else 0.0


@inlined
def _find_node_cells(table: SparseLayout, column: Any, rows: Array) -> Any:
    """Fill `node_cells` for one column, and return their number.

    To spare a branch that would be mispredicted, every candidate is written, and only a match is counted.
    """
    start, end = table.column_starts[column], table.column_starts[column + 1]
    stored_rows = table.rows[start:end]
    codes = table.codes[start:end]
    n_found = np.uint64(0)
    if len(stored_rows) > CELLS_PER_LOOKUP * len(rows):
        for index in range(len(rows)):
            row = rows[index].row
            stored = _last_at_most(stored_rows, row)
            table.node_cells[n_found].index = index
            table.node_cells[n_found].code = codes[stored]
            n_found += np.uint64(stored_rows[stored] == row)
        return np.int64(n_found)
    first_key = table.row_keys[rows[0].row]
    for cell in range(len(stored_rows)):
        index_in_node = np.uint64(table.row_keys[stored_rows[cell]] - first_key)  # huge for another node's row
        table.node_cells[n_found].index = index_in_node
        table.node_cells[n_found].code = codes[cell]
        n_found += np.uint64(index_in_node < np.uint64(len(rows)))
    return np.int64(n_found)


@inlined
def _last_at_most(values: Ints, wanted: Any) -> Any:
    """A binary search without branches. Returns 0 if every value is above `wanted`."""
    found = np.uint64(0)
    remaining = len(values)
    while remaining > 1:
        half = remaining >> 1
        found += np.uint64(half * (values[found + np.uint64(half)] <= wanted))
        remaining -= half
    return found
