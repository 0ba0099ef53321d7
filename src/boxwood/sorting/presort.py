"""Making the sorted lists.

NumPy sorts 64-bit integers with vector instructions, several times as fast as it argsorts. So each
value becomes an integer key of the same order, whose lowest bits give way to the row number. That
also makes the order of equal values the same on every machine. Values that differ only in the
dropped bits are put right afterwards.
"""

from typing import Any

import numpy as np

from boxwood.runtime.arrays import Flags, Ints
from boxwood.runtime.compiling import kernel
from boxwood.runtime.hashing import FEWEST_ROWS_TO_HASH, number_values
from boxwood.runtime.matrices import Dense, as_matrix
from boxwood.runtime.memory import check_room
from boxwood.runtime.threads import run_tasks, spans
from boxwood.sorting.lists import FLAG_BITS, MISSING, NEW_VALUE, DenseLists, SortedLists, SparseLists, position

MISSING_KEY = np.iinfo(np.int64).max
CELLS_PER_LINE = 8  # columns read together use all of each cache line of a row-major table
SMALL_BLOCK = 1 << 15
TILE_ROWS = 256
MOST_VALUES_TO_COUNT = 1000
FEWEST_CELLS_TO_COMPRESS, MOST_DENSITY = 1_000_000, 0.08


def sorted_lists(table: Any, threads: int) -> SortedLists:
    return dense_lists(table, threads) if isinstance(table, np.ndarray) else sparse_lists(table)


def compressed_if_thin(table: Any) -> Any:
    """A large array that is nearly all zeros, as one-hot columns are, gives the same tree sooner as sparse."""
    if not isinstance(table, np.ndarray) or table.size < FEWEST_CELLS_TO_COMPRESS:
        return table
    if any(np.count_nonzero(part) >= MOST_DENSITY * part.size for part in (table[:: len(table) // 31 + 1], table)):
        return table
    from scipy.sparse import csc_array

    return csc_array(table)


def dense_lists(table: Any, threads: int, only: slice = slice(None)) -> DenseLists:
    n_rows, wanted = len(table), range(table.shape[1])[only]
    n_columns = len(wanted)
    check_room(n_rows * (4 * n_columns + 12), "Fitting")
    matrix = as_matrix(table)
    assert isinstance(matrix, Dense)
    entries = np.empty((n_columns, n_rows), np.uint32)
    n_values = np.empty(n_columns, np.int64)
    # Keys take 12 bytes a cell: a third of the columns at once keeps them below half the table's size.
    threads = min(threads, max(2, n_columns // 3))
    together = min(CELLS_PER_LINE, table.shape[1] // (3 * threads)) if table.flags.c_contiguous else 1
    block = min(n_columns, max(1, together, SMALL_BLOCK // n_rows))
    buffers = [(np.empty((block, n_rows), np.int64), np.empty((block, n_rows), np.uint32)) for _ in range(threads)]
    row_mask = (1 << n_rows.bit_length()) - 1

    def sort_block(worker: int, columns: slice) -> None:
        keys, dropped = (buffer[: columns.stop - columns.start] for buffer in buffers[worker])
        lossy = np.zeros(len(keys), np.bool_)
        _make_keys(matrix, wanted[columns.start], row_mask, keys, dropped, lossy)
        if n_rows < FEWEST_ROWS_TO_HASH:
            keys.sort(axis=1)
        else:
            for column_keys in keys:
                _sort_keys(column_keys, row_mask)
        column = 0
        while (column := _list_keys(keys, dropped, lossy, row_mask, column, entries[columns], n_values[columns])) >= 0:
            _sort_in_two_passes(keys[column], dropped[column], row_mask)

    run_tasks(sort_block, spans(n_columns, block), threads)
    return DenseLists(entries.ravel(), n_rows, np.arange(n_columns, dtype=np.int32), n_values)


def _sort_keys(keys: Ints, row_mask: int) -> None:
    """A column of few values is sorted by counting them."""
    found = number_values(keys, MOST_VALUES_TO_COUNT, ~row_mask)
    if found is None:
        keys.sort()
        return
    values = keys[found.first_rows] & ~row_mask
    order = np.argsort(values)
    next_place = np.empty_like(found.counts)
    next_place[order] = np.cumsum(found.counts[order]) - found.counts[order]
    _deal_keys(found.codes, values, next_place, keys)


@kernel
def _deal_keys(codes: Ints, values: Ints, next_place: Ints, keys: Ints) -> None:
    for row in range(len(codes)):
        code = codes[row]
        keys[np.uint64(next_place[code])] = values[code] | row
        next_place[code] += 1


@kernel
def _make_keys(table: Dense, first_column: int, row_mask: int, keys: Ints, dropped: Ints, lossy: Flags) -> None:
    for tile in range(0, keys.shape[1], TILE_ROWS):
        for column in range(len(keys)):
            lost = np.int64(0)
            for row in range(np.uint32(tile), np.uint32(min(tile + TILE_ROWS, keys.shape[1]))):
                cell = table.at(row, first_column + column)
                bits = np.float64(cell + 0.0).view(np.int64)  # adding 0 turns -0 into 0
                sign = bits >> 63
                key = (MISSING_KEY & ~row_mask) if cell != cell else (bits & MISSING_KEY ^ sign) - sign
                keys[column, row] = key & ~row_mask | row
                dropped[column, row] = key & row_mask
                lost |= key & row_mask
            lossy[column] |= lost != 0


@kernel
def _list_keys(
    keys: Ints, dropped: Ints, lossy: Flags, row_mask: int, first_column: int, entries: Ints, n_values: Ints
) -> int:
    """Turn sorted keys into entries. Returns -1, or the first column that is too far from sorted to mend."""
    n_rows = keys.shape[1]
    for column in range(first_column, len(keys)):
        key, low_bits, listed = keys[column], dropped[column], entries[column]
        previous, distinct = ~key[0], 0
        for index in range(n_rows):
            is_new = (key[index] ^ previous) & ~row_mask != 0
            is_missing = key[index] | row_mask == MISSING_KEY
            listed[index] = (key[index] & row_mask) << FLAG_BITS | is_missing * MISSING | is_new * NEW_VALUE
            previous = key[index]
            distinct += is_new
        if lossy[column] and distinct < n_rows:
            steps_left, run_start = 4 * n_rows, 0
            for index in range(n_rows):
                entry = listed[index]
                if entry & NEW_VALUE:
                    run_start = index
                    continue
                place, low = index, low_bits[position(entry)]
                while place > run_start and low_bits[position(listed[place - 1])] > low:
                    listed[place] = listed[place - 1]
                    place -= 1
                    steps_left -= 1
                if steps_left < 0:
                    return column
                is_new = place == run_start or low_bits[position(listed[place - 1])] != low
                listed[place] = entry | is_new * NEW_VALUE
                distinct += is_new
        n_values[column] = distinct
    return -1


def _sort_in_two_passes(keys: Ints, dropped: Ints, row_mask: int) -> None:
    """For values that crowd together far from 0: order by the dropped bits, then stably by the kept ones."""
    places = np.arange(len(keys))
    kept = np.empty_like(keys)
    kept[keys & row_mask] = keys & ~row_mask
    by_dropped = np.sort(dropped.astype(np.int64) << 32 | places) & row_mask
    by_kept = np.sort(kept[by_dropped] | places)
    keys[:] = by_kept & ~row_mask | by_dropped[by_kept & row_mask]


def sparse_lists(table: Any) -> SparseLists:
    """`table` is canonical CSC, with no stored zeros."""
    entries = np.empty(table.nnz, np.int64)
    if table.nnz:
        # By falling magnitude, negative values rise and positive ones fall.
        by_magnitude = dense_lists(-np.abs(table.data)[:, None], 1).entries
        segment = np.repeat(3 * np.arange(table.shape[1]), np.diff(table.indptr))
        segment += (table.data > 0) + 2 * np.isnan(table.data)
        sizes = np.bincount(segment)
        last_value = np.zeros(len(sizes), np.int64)
        cells = segment << 32 | table.indices.astype(np.int64) << FLAG_BITS
        _deal_to_segments(by_magnitude, cells, np.cumsum(sizes) - sizes, last_value, entries)
    return SparseLists(entries)


@kernel
def _deal_to_segments(in_order: Ints, cells: Ints, next_place: Ints, last_value: Ints, entries: Ints) -> None:
    value = 0
    for index in range(len(in_order)):
        value += in_order[index] & NEW_VALUE
        cell = cells[position(in_order[index])]
        segment = cell >> 32
        entries[next_place[segment]] = cell | in_order[index] & MISSING | (value != last_value[segment]) * NEW_VALUE
        last_value[segment] = value
        next_place[segment] += 1
