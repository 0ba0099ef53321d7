"""Binning a sparse table. A column's zeros have a bin of their own, and its other bins about equal numbers of cells.

Such a table may have a million columns, so all are binned at once, as one array that is sorted by column and value.
"""

from typing import Any

import numpy as np

from boxwood.binning.table import MAX_BINS, MISSING_BIN, BinEdges, SparseBinnedTable
from boxwood.runtime.arrays import Flags, Floats, Ints, read_only
from boxwood.sorting.lists import FLAG_BITS
from boxwood.sorting.presort import dense_lists


def bin_sparse_table(table: Any, max_bins: int) -> tuple[SparseBinnedTable, BinEdges]:
    """`table` is canonical CSC."""
    n_columns = table.shape[1]
    n_stored = np.diff(table.indptr)
    # One more cell for each column stands for all of its zeros.
    cells = np.append(table.data, np.zeros(n_columns))
    order = _by_column_and_value(cells, np.append(np.arange(n_columns).repeat(n_stored), np.arange(n_columns)))
    values = cells[order]
    sizes = n_stored + 1
    column_starts = np.cumsum(sizes) - sizes

    is_missing = np.isnan(values)
    has_missing_bin = is_missing[column_starts + sizes - 1]
    first_code = has_missing_bin.astype(np.int64)
    starts_bin = _bin_starts(values, sizes, np.minimum(max_bins, MAX_BINS - first_code))

    # Bins are numbered through all columns, and so are the edges above them.
    bin_number = np.cumsum(starts_bin) - 1
    number_of_code_0 = bin_number[column_starts] - first_code
    codes = np.empty(len(cells), np.uint8)
    codes[order] = np.where(is_missing, MISSING_BIN, bin_number - number_of_code_0.repeat(sizes))
    binned = SparseBinnedTable(
        codes=codes[:-n_columns],
        rows=read_only(table.indices.astype(np.uint32)),
        column_starts=table.indptr.astype(np.int64),
        zero_codes=codes[-n_columns:],
        n_bins=np.add.reduceat(starts_bin, column_starts, dtype=np.int64) + first_code,
        has_missing_bin=has_missing_bin,
    )
    above_edges = np.flatnonzero(starts_bin)[1:]
    gaps = np.column_stack((values[above_edges - 1], values[above_edges]))
    return binned, BinEdges(starts=number_of_code_0, thresholds=np.full(len(gaps), np.nan), gaps=gaps)


def _by_column_and_value(cells: Floats, columns: Ints) -> Ints:
    """As `np.lexsort((cells, columns))`, with missing values last, but faster."""
    by_value = dense_lists(cells[:, None], 1).entries >> FLAG_BITS
    keys = columns[by_value] << 32 | np.arange(len(cells))
    return np.asarray(by_value[np.sort(keys) & 0xFFFFFFFF])


def _bin_starts(values: Floats, sizes: Ints, max_bins: Ints) -> Flags:
    """Whether each of the sorted values is the first of a bin. `sizes` and `max_bins` are per column."""
    column_starts = np.cumsum(sizes) - sizes
    column_of_value = np.arange(len(sizes)).repeat(sizes)
    starts_bin: Flags = np.append(True, values[1:] != values[:-1]) & ~np.isnan(values)
    starts_bin[column_starts] = True
    has_too_many_values = np.add.reduceat(starts_bin, column_starts, dtype=np.int64) > max_bins

    # There, a new value starts a bin only in a new quantile or with a new sign. The changes of sign take two bins.
    new_values = np.flatnonzero(starts_bin & has_too_many_values[column_of_value])
    columns = column_of_value[new_values]
    quantiles = (new_values - column_starts[columns]) * (max_bins[columns] - 2) // sizes[columns]
    signs = np.sign(values[new_values])
    starts_bin[new_values[1:]] = (np.diff(quantiles) != 0) | (np.diff(signs) != 0) | (np.diff(columns) != 0)
    return starts_bin
