"""Laying a binned table out for the kernels."""

from typing import Any

import numpy as np

from boxwood.binning.table import BinnedTable, SparseBinnedTable
from boxwood.growers.histogram.dense import DenseCodes
from boxwood.growers.histogram.records import BINNED_COLUMN
from boxwood.growers.histogram.sparse import FOUND, SparseCodes

# Up to this many columns a row's codes share a cache line, and lie together. Beyond, a column's do.
MOST_COLUMNS_BY_ROW = 64


def for_kernels(table: BinnedTable | SparseBinnedTable) -> DenseCodes | SparseCodes:
    columns = np.zeros(len(table.n_bins), BINNED_COLUMN)
    columns["bins"], columns["has_missing"] = table.n_bins, table.has_missing_bin
    if isinstance(table, SparseBinnedTable):
        room: Any = np.empty(0, np.int64), np.empty(0, FOUND), table.codes[:0]
        return SparseCodes(table.codes, table.rows, table.column_starts, table.zero_codes, columns, *room)
    width, n_rows = table.codes.shape
    by_row = width <= MOST_COLUMNS_BY_ROW
    columns["offset"] = np.arange(width) * (1 if by_row else n_rows)
    codes = np.empty(table.codes.size + 8, np.uint8)  # rows are copied eight bytes at a time
    codes[:-8].reshape(table.codes.shape, order="F" if by_row else "C")[:] = table.codes
    return DenseCodes(codes, np.uint64(width if by_row else 1), columns, codes[:0])
