"""Binning a dense table that is in memory, by the rule in `supervised.py`."""

import math

import numpy as np

from boxwood.binning.supervised import BinningRule, bin_sorted_columns
from boxwood.binning.table import MAX_BINS, MISSING_BIN, BinEdges, BinnedTable
from boxwood.binning.targets import WeightedTargets
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.threads import run_tasks, spans
from boxwood.sorting.lists import MISSING
from boxwood.sorting.presort import dense_lists

# A task sorts and bins several columns: enough to outweigh its overhead, and few enough to need little memory.
MIN_CELLS_PER_TASK = 1 << 15
MAX_CELLS_PER_TASK = 1 << 22
MAX_COLUMNS_PER_TASK = 256
TASKS_PER_THREAD = 4
MAX_CATEGORY_BINS = 1 << 16


def bin_table(table: Array, targets: WeightedTargets, max_bins: int, threads: int) -> tuple[BinnedTable, BinEdges]:
    """For forests: every column is ordered, a code is one byte, and bins narrow toward each end."""
    n_rows, n_columns = table.shape
    binned = BinnedTable(
        codes=np.empty((n_columns, n_rows), np.uint8),
        n_bins=np.empty(n_columns, np.int64),
        has_missing_bin=np.empty(n_columns, np.bool_),
    )
    gaps = np.empty((n_columns, MAX_BINS, 2))

    def bin_columns(_: int, columns: slice) -> None:
        entries = dense_lists(table, 1, columns).entries.reshape(-1, n_rows)
        binned.has_missing_bin[columns] = entries[:, -1] & MISSING  # missing values are sorted last
        first_code = binned.has_missing_bin[columns].astype(np.int64)
        rule = BinningRule(
            max_bins=np.minimum(max_bins, MAX_BINS - first_code), first_code=first_code, has_fine_tails=True
        )
        n_bins, edge_rows = bin_sorted_columns(entries, targets, rule, binned.codes[columns])
        binned.n_bins[columns] = n_bins
        used = slice(n_bins.max())
        column_numbers = np.arange(n_columns)[columns, None, None]
        gaps[columns, used] = table[edge_rows[:, used], column_numbers]

    run_tasks(bin_columns, spans(n_columns, _columns_per_task(n_rows, n_columns, threads)), threads)
    edges = BinEdges(
        starts=np.arange(n_columns) * MAX_BINS,
        thresholds=np.full(n_columns * MAX_BINS, np.nan),
        gaps=gaps.reshape(-1, 2),
    )
    return binned, edges


def _columns_per_task(n_rows: int, n_columns: int, threads: int) -> int:
    even_share = math.ceil(n_columns / (TASKS_PER_THREAD * threads))
    most = min(MAX_CELLS_PER_TASK // n_rows, MAX_COLUMNS_PER_TASK, even_share)
    return max(1, most, MIN_CELLS_PER_TASK // n_rows)


def bin_table_with_categories(table: Array, is_category: Flags, targets: WeightedTargets, threads: int) -> BinnedTable:
    """For the compact search: a category is a bin, a code is two bytes, and every column has `MISSING_BIN`."""
    n_rows, n_columns = table.shape
    binned = BinnedTable(
        codes=np.empty((n_columns, n_rows), np.uint16),
        n_bins=np.empty(n_columns, np.int64),
        has_missing_bin=np.ones(n_columns, np.bool_),
    )
    rule = BinningRule(max_bins=np.array([MAX_BINS - 1]), first_code=np.array([1]), has_fine_tails=False)
    ordered = np.flatnonzero(~is_category)
    if len(ordered):
        ordered_table = table if len(ordered) == n_columns else table[:, ordered]
        entries = dense_lists(ordered_table, threads).entries.reshape(len(ordered), 1, n_rows)

    def bin_column(_: int, column: int) -> None:
        if is_category[column]:
            binned.n_bins[column] = _bin_categories(table[:, column], targets.weight, binned.codes[column])
            return
        column_entries = entries[np.searchsorted(ordered, column)]
        n_bins, _edge_rows = bin_sorted_columns(column_entries, targets, rule, binned.codes[column : column + 1])
        binned.n_bins[column] = n_bins[0]

    run_tasks(bin_column, range(n_columns), threads)
    return binned


def category_codes(cells: Array) -> Ints:
    """Categories count from 1, and missing values get `MISSING_BIN`."""
    return np.asarray(np.fmax(cells + 1, MISSING_BIN), np.intp)


def _bin_categories(cells: Floats, weight: Floats, codes: Ints) -> int:
    """Returns the number of bins. If there are more categories than codes, the rarest go with the missing values."""
    categories = category_codes(cells)
    weights = np.bincount(categories, weight)
    weights[MISSING_BIN] = np.inf
    n_bins = min(int(np.count_nonzero(weights)), MAX_CATEGORY_BINS)
    kept = np.sort(np.argsort(-weights, kind="stable")[:n_bins])
    code_of_category = np.full(len(weights), MISSING_BIN, np.uint16)
    code_of_category[kept] = np.arange(n_bins)
    code_of_category.take(categories, out=codes)
    return n_bins
