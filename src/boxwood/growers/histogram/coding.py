"""Turning a table into bin codes for a forest, and a code back into a threshold."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.cut_points import cut_points
from boxwood.binning.supervised import MOST_BINS, Signal, bin_columns
from boxwood.data.schema import Schema
from boxwood.growers.exact.assembly import cells_at
from boxwood.growers.histogram.dense import DenseCodes
from boxwood.growers.histogram.records import BINNED_COLUMN
from boxwood.growers.histogram.sparse import FOUND, SparseCodes
from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.matrices import as_matrix
from boxwood.runtime.threads import run_tasks, spans
from boxwood.sorting.lists import FLAG_BITS, MISSING
from boxwood.sorting.presort import dense_lists

# Up to this many columns a row's codes share a cache line, and lie together. Beyond, a column's do.
MOST_COLUMNS_BY_ROW = 64
CELLS_SORTED_AT_ONCE, FEWEST_CELLS_PER_TASK, MOST_COLUMNS_PER_TASK = 1 << 22, 1 << 15, 256


class Edges(NamedTuple):
    """The threshold above each code. A wide table has far more than its trees use, so each waits until needed."""

    starts: Ints  # per column
    points: Floats  # NaN until then
    gaps: Floats  # the values on either side of each

    def work_out(self, schema: Schema, columns: Ints, codes: Ints) -> Floats:
        """Threads may do so at once, since they write the same numbers."""
        wanted = self.starts[columns] + codes
        self.points[wanted] = points = cut_points(schema, columns, self.gaps[wanted, 0], self.gaps[wanted, 1])
        return points


class Codes(NamedTuple):
    """Columns by rows."""

    codes: Ints
    bins: Ints
    has_missing: Ints
    points: Floats  # columns by codes
    gaps: Floats

    def joined(self, other: "Codes") -> "Codes":
        return Codes._make(map(np.concatenate, zip(self, other, strict=True)))

    def edges(self) -> Edges:
        return Edges(np.arange(len(self.bins)) * MOST_BINS, self.points.ravel(), self.gaps.reshape(-1, 2))

    def for_kernels(self) -> tuple[DenseCodes, Edges]:
        (width, n_rows), columns = self.codes.shape, _columns(self.bins, self.has_missing)
        by_row = width <= MOST_COLUMNS_BY_ROW
        columns["offset"] = np.arange(width) * (1 if by_row else n_rows)
        codes = np.empty(self.codes.size + 8, np.uint8)  # rows are copied eight bytes at a time
        codes[:-8].reshape(self.codes.shape, order="F" if by_row else "C")[:] = self.codes
        return DenseCodes(codes, np.uint64(width if by_row else 1), columns, codes[:0]), self.edges()


def _columns(bins: Ints, has_missing: Array) -> Array:
    columns = np.zeros(len(bins), BINNED_COLUMN)
    columns["bins"], columns["has_missing"] = bins, has_missing
    return columns


def code_table(table: Array, signal: Signal, max_bins: int, threads: int) -> Codes:
    (n_rows, width), matrix = table.shape, as_matrix(table)
    bins, has_missing = np.empty((2, width), np.int64)
    points, gaps = np.empty((width, MOST_BINS)), np.empty((width, MOST_BINS, 2))
    coded = Codes(np.empty((width, n_rows), np.uint8), bins, has_missing, points, gaps)

    def code(_: int, columns: slice) -> None:
        entries = dense_lists(table, 1, columns).entries.reshape(-1, n_rows)
        has_missing[columns] = entries[:, -1] & MISSING > 0
        most = np.minimum(max_bins, MOST_BINS - has_missing[columns])
        bins[columns], rows = bin_columns(entries, signal, most, has_missing[columns], coded.codes[columns], True)
        of_cell = np.arange(columns.start, columns.stop, dtype=np.int32).repeat(2 * MOST_BINS)
        gaps[columns], points[columns] = cells_at(matrix, rows.ravel(), of_cell).reshape(rows.shape), np.nan

    together = min(CELLS_SORTED_AT_ONCE // n_rows, MOST_COLUMNS_PER_TASK, -(-width // (4 * threads)))
    run_tasks(code, spans(width, max(1, together, FEWEST_CELLS_PER_TASK // n_rows)), threads)
    return coded


def code_sparse(table: Any, max_bins: int) -> tuple[SparseCodes, Edges]:
    """`table` is canonical CSC. Zeros have a bin of their own, and the others about equal numbers of cells."""
    width = table.shape[1]
    cells = np.append(table.data, np.zeros(width))  # one stands for each column's zeros
    sizes = np.diff(table.indptr) + 1
    column = np.append(np.arange(width).repeat(sizes - 1), np.arange(width))
    by_value = dense_lists(cells[:, None], 1).entries >> FLAG_BITS
    order = by_value[np.sort(column[by_value] << 32 | np.arange(len(cells))) & 0xFFFFFFFF]
    values, column, firsts = cells[order], np.arange(width).repeat(sizes), np.cumsum(sizes) - sizes

    is_missing = np.isnan(values)
    has_missing = is_missing[firsts + sizes - 1]
    is_first = np.append(True, values[1:] != values[:-1]) & ~is_missing
    is_first[firsts] = True
    most = np.minimum(max_bins, MOST_BINS - has_missing.astype(int))
    is_merged = np.add.reduceat(is_first, firsts, dtype=np.int64) > most
    begins = np.flatnonzero(is_first & is_merged[column])
    own = column[begins]
    share, sign = (begins - firsts[own]) * (most[own] - 2) // sizes[own], np.sign(values[begins])
    is_first[begins[1:]] = (np.diff(share) != 0) | (np.diff(sign) != 0) | (np.diff(own) != 0)

    number = np.cumsum(is_first) - 1
    codes = np.empty(len(cells), np.uint8)
    codes[order] = (number - (number[firsts] - has_missing)[column]) * ~is_missing
    bins = np.add.reduceat(is_first, firsts, dtype=np.int64) + has_missing
    begins = np.flatnonzero(is_first)[1:]
    gaps = np.column_stack((values[begins - 1], values[begins]))
    stored = read_only(table.indices.astype(np.uint32)), table.indptr.astype(np.int64)
    room: Any = np.empty(0, np.int64), np.empty(0, FOUND), codes[:0]
    coded = SparseCodes(codes[:-width], *stored, codes[-width:], _columns(bins, has_missing), *room)
    return coded, Edges(number[firsts] - has_missing, np.full(len(gaps), np.nan), gaps)
