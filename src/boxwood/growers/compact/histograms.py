"""Summing a node's rows by bin, a few columns at a time, and listing the bins that have rows.

A bin is a run of cells: its weight, its sum for each slot, and its number of rows.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.compact.table import SearchTable
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.splitting.category_order import CategoryWorkspace, category_workspace

# Consecutive rows often add to the same cell, and each addition then waits for the last. With several columns in one
# loop, the processor has other work meanwhile.
COLUMNS_AT_ONCE = 4
CELLS_BESIDE_SLOTS = 2  # the weight and the number of rows
# Bins are copied with the longer loop inside: over the cells of a bin from this many cells, and else over the bins.
LONG_BIN = 12
# Spare numbers after a buffer that is written often, so that no other buffer shares its last cache line.
PADDING = 16


class SplitterWorkspace(NamedTuple):
    """One thread's buffers for finding one node's split."""

    # What is summed, by a row's position in the node: its target or, in a refit, its preference.
    slot: Ints
    amount: Floats
    weight: Floats
    slot_of_class: Ints  # only the classes that the node has get a slot
    node_totals: Floats  # by slot
    left_totals: Floats  # by slot, during a scan
    candidates: Ints  # the columns to try
    cells: Floats  # a histogram for each of COLUMNS_AT_ONCE columns; all zero between uses
    # Of one column, the bins that have rows. Ordered columns use `sums` and `order` too.
    filled: CategoryWorkspace
    filled_codes: Ints  # their codes, which rise


@with_methods
class OrderedBins(NamedTuple):
    """One column's filled bins, by position in the order in which they may be cut."""

    sums: Floats
    order: Ints
    n_slots: int

    def weight(self, position: Any) -> Any:
        return self.sums[np.uint64(self.order[position]), 0]

    def total(self, position: Any, slot: Any) -> Any:
        return self.sums[np.uint64(self.order[position]), np.uint64(slot) + np.uint64(1)]

    def n_rows(self, position: Any) -> Any:
        """0 if rows were not counted."""
        return self.sums[np.uint64(self.order[position]), np.uint64(self.n_slots + 1)]


def make_splitter_workspace(table: SearchTable) -> SplitterWorkspace:
    n_rows = len(table.targets.weight)
    n_slots = table.targets.n_slots
    max_bins = int(table.binned.n_bins[: len(table.columns)].max())
    return SplitterWorkspace(
        slot=np.empty(n_rows, np.uint32),
        amount=np.empty(n_rows),
        weight=np.empty(n_rows),
        slot_of_class=np.empty(n_slots, np.uint32),
        node_totals=np.empty(n_slots + PADDING),
        left_totals=np.empty(n_slots + PADDING),
        candidates=np.empty(len(table.columns) + COLUMNS_AT_ONCE, np.int32),
        cells=np.zeros((COLUMNS_AT_ONCE, max_bins * (n_slots + CELLS_BESIDE_SLOTS) + PADDING)),
        filled=category_workspace(max_bins, n_slots + 1),  # with room for the number of rows after the slots
        filled_codes=np.empty(max_bins + 1, np.uint32),
    )


@inlined
def fill_histograms(
    codes: Ints, histograms: SplitterWorkspace, rows: Ints, first: int, n_slots: int, counts_rows: bool
) -> None:
    """For the COLUMNS_AT_ONCE candidates from `first` on."""
    columns = histograms.candidates[first:]
    lane_codes = (codes[columns[0]], codes[columns[1]], codes[columns[2]], codes[columns[3]])
    cells = histograms.cells
    stride = np.uint32(n_slots + CELLS_BESIDE_SLOTS)
    for position in range(len(rows)):
        row = rows[position]
        slot = histograms.slot[position]
        amount = histograms.amount[position]
        weight = histograms.weight[position]
        for lane in range(COLUMNS_AT_ONCE):
            start = np.uint32(lane_codes[lane][row] * stride)
            cells[lane, start] += weight
            cells[lane, np.uint32(start + slot + 1)] += amount
            if counts_rows:
                cells[lane, np.uint32(start + stride - 1)] += 1


@inlined
def collect_filled_bins(histograms: SplitterWorkspace, lane: int, n_bins: Any, n_slots: int) -> Any:
    """Move the bins that have rows from one histogram, which is left all zero, to `filled`. Returns their number."""
    cells = histograms.cells[lane]
    codes = histograms.filled_codes
    sums = histograms.filled.sums
    stride = np.uint64(n_slots + CELLS_BESIDE_SLOTS)
    n_filled = np.uint64(0)
    # A branch on an empty bin would often be mispredicted. So every code is written, and the next overwrites it.
    for code in range(np.uint64(n_bins)):
        codes[n_filled] = code
        n_filled += np.uint64(cells[code * stride] > 0)
    if stride < LONG_BIN:
        for cell in range(stride):
            for filled in range(n_filled):
                source = codes[filled] * stride + cell
                sums[filled, cell] = cells[source]
                cells[source] = 0.0
    else:
        for filled in range(n_filled):
            bin_cells = cells[codes[filled] * stride :]
            bin_sums = sums[filled]
            for cell in range(stride):
                bin_sums[cell] = bin_cells[cell]
                bin_cells[cell] = 0.0
    return np.int64(n_filled)
