"""Encoded tables as kernels see them: whatever the layout, `at(row, column)` is a float64."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import with_methods


@with_methods
class Dense(NamedTuple):
    """Row-major or column-major cells. The strides make both one type, which compiles once."""

    cells: Array
    row_stride: np.uint64
    column_stride: np.uint64

    def at(self, row: int, column: int) -> Any:
        return np.float64(self.cells[np.uint64(row) * self.row_stride + np.uint64(column) * self.column_stride])

    def set_in_view(self, first_row: int, count: int, shown: bool) -> None:
        """Every row is always in view."""


@with_methods
class SparseColumns(NamedTuple):
    """CSC, with sorted indices."""

    cells: Floats
    rows: Ints
    starts: Ints

    def at(self, row: int, column: int) -> Any:
        low = self.starts[column]
        high = self.starts[column + 1]
        while low < high:
            middle = (low + high) >> 1
            if self.rows[middle] == row:
                return self.cells[middle]
            if self.rows[middle] < row:
                low = middle + 1
            else:
                high = middle
        return 0.0


@with_methods
class SparseRows(NamedTuple):
    """CSR, read through a dense window of a few rows. A column's number is its place in the window."""

    cells: Floats
    columns: Ints
    starts: Ints
    place: Ints  # per column of the matrix; those that nobody reads share a spare one
    window: Floats  # a power of two rows, all zero while not in view

    def at(self, row: int, column: int) -> Any:
        return self.window[np.uint64(row & len(self.window) - 1), column]

    def set_in_view(self, first_row: int, count: int, shown: bool) -> None:
        for row in range(first_row, first_row + count):
            line = self.window[row & len(self.window) - 1]
            for entry in range(np.uint64(self.starts[row]), np.uint64(self.starts[row + 1])):
                line[self.place[np.uint32(self.columns[entry])]] = self.cells[entry] if shown else 0.0


Matrix: TypeAlias = Dense | SparseColumns | SparseRows


def as_matrix(table: Any) -> Dense | SparseColumns:
    """Wrap a contiguous float array or a canonical CSC matrix, without copying its cells."""
    if not isinstance(table, np.ndarray):
        return SparseColumns(*compressed_arrays(table))
    rows, columns = table.shape
    strides = (columns, 1) if table.flags.c_contiguous else (1, rows)
    return Dense(read_only(table.ravel("K")), np.uint64(strides[0]), np.uint64(strides[1]))


def compressed_arrays(table: Any) -> tuple[Floats, Ints, Ints]:
    return read_only(table.data), read_only(table.indices.astype(np.int32, copy=False)), table.indptr.astype(np.int64)
