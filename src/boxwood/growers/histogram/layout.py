"""Laying a binned table out in memory for the grower's kernels."""

import numpy as np

from boxwood.binning.table import BinnedTable, SparseBinnedTable
from boxwood.growers.histogram.dense import PADDING, DenseLayout
from boxwood.growers.histogram.records import BINNED_COLUMN
from boxwood.growers.histogram.sparse import NODE_CELL, SparseLayout

# Up to this many columns, a row's codes fit in a cache line and are stored together. Beyond it, a column's are.
MAX_ROW_MAJOR_COLUMNS = 64

Layout = DenseLayout | SparseLayout


def lay_out(table: BinnedTable | SparseBinnedTable) -> Layout:
    """Threads share the result. Each tree adds its own buffers with `with_workspace`."""
    columns = np.zeros(len(table.n_bins), BINNED_COLUMN)
    columns["n_bins"] = table.n_bins
    columns["has_missing_bin"] = table.has_missing_bin
    if isinstance(table, SparseBinnedTable):
        return SparseLayout(
            codes=table.codes,
            rows=table.rows,
            column_starts=table.column_starts,
            zero_codes=table.zero_codes,
            columns=columns,
            row_keys=np.empty(0, np.int64),
            node_cells=np.empty(0, NODE_CELL),
            code_of_row=np.empty(0, np.uint8),
        )
    n_columns, n_rows = table.codes.shape
    is_row_major = n_columns <= MAX_ROW_MAJOR_COLUMNS
    row_stride, column_stride = (n_columns, 1) if is_row_major else (1, n_rows)
    columns["offset"] = np.arange(n_columns) * column_stride
    codes = np.empty(table.codes.size + PADDING, np.uint8)
    codes[:-PADDING].reshape(table.codes.shape, order="F" if is_row_major else "C")[:] = table.codes
    return DenseLayout(codes=codes, row_stride=np.uint64(row_stride), columns=columns, copies=np.empty(0, np.uint8))
