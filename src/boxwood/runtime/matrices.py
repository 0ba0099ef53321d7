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
        return np.float64(
            self.cells[np.uint64(row) * self.row_stride + np.uint64(column) * self.column_stride]
        )


@with_methods
class Sparse(NamedTuple):
    """Compressed rows or columns, with sorted indices."""

    cells: Floats
    indices: Ints
    starts: Ints
    by_row: bool

    def at(self, row: int, column: int) -> Any:
        line, wanted = (np.int64(row), np.int64(column)) if self.by_row else (np.int64(column), np.int64(row))
        low, high = self.starts[line], self.starts[line + 1]
        while low < high:
            middle = (low + high) >> 1
            if self.indices[middle] == wanted:
                return self.cells[middle]
            if self.indices[middle] < wanted:
                low = middle + 1
            else:
                high = middle
        return 0.0


Matrix: TypeAlias = Dense | Sparse


def as_matrix(table: Any) -> Matrix:
    """Wrap a contiguous float array, or a CSR or CSC matrix in canonical form, without copying its cells."""
    if isinstance(table, np.ndarray):
        rows, columns = table.shape
        strides = (columns, 1) if table.flags.c_contiguous else (1, rows)
        return Dense(read_only(table.ravel("K")), np.uint64(strides[0]), np.uint64(strides[1]))
    return Sparse(
        read_only(table.data),
        read_only(table.indices.astype(np.int32, copy=False)),
        table.indptr.astype(np.int64),
        table.format == "csr",
    )
