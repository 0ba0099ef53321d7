"""Making the sorted lists.

NumPy sorts 64-bit integers with vector instructions, several times as fast as it argsorts. So each
value becomes an integer key of the same order, whose lowest bits give way to the row number. That
also makes the order of equal values the same on every machine. Values that differ only in the
dropped bits are put right afterwards.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Flags, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.hashing import FEWEST_ROWS_TO_HASH, number_values
from boxwood.runtime.matrices import Dense, as_matrix
from boxwood.runtime.memory import check_room
from boxwood.runtime.threads import run_tasks, spans
from boxwood.sorting.lists import FLAG_BITS, MISSING, NEW_VALUE, DenseLists, SortedLists, SparseLists, position

MISSING_KEY = np.iinfo(np.int64).max
MAGNITUDE_BITS = np.iinfo(np.int64).max  # all of a float's but the sign
CELLS_PER_CACHE_LINE = 8  # columns read together use all of each cache line of a row-major table
FEWEST_CELLS_PER_BLOCK = 1 << 15
TILE_ROWS = 256
MOST_VALUES_TO_COUNT = 1000
FEWEST_CELLS_TO_COMPRESS = 1_000_000
MOST_DENSITY = 0.08
ALL_LISTED = -1


class _KeyBlock(NamedTuple):
    """The sort keys of some columns."""

    keys: Ints  # columns by rows; sorting reorders each column's
    dropped: Ints  # by column and table row: the bits of the key that gave way to the row number
    is_lossy: Flags  # by column: whether any of those bits is set
    row_mask: int  # the bits of a key that hold the row number


def sorted_lists(table: Any, threads: int) -> SortedLists:
    return dense_lists(table, threads) if isinstance(table, np.ndarray) else sparse_lists(table)


def compressed_if_thin(table: Any) -> Any:
    """A large array that is nearly all zeros, as one-hot columns are, gives the same tree sooner as sparse."""
    if not isinstance(table, np.ndarray) or table.size < FEWEST_CELLS_TO_COMPRESS:
        return table
    some_rows = table[:: len(table) // 31 + 1]  # these rule most tables out without a full pass
    if any(np.count_nonzero(part) >= MOST_DENSITY * part.size for part in (some_rows, table)):
        return table
    from scipy.sparse import csc_array

    return csc_array(table)


def dense_lists(table: Any, threads: int, only: slice = slice(None)) -> DenseLists:
    """`only` picks consecutive columns."""
    n_rows = len(table)
    wanted = range(table.shape[1])[only]
    n_columns = len(wanted)
    check_room(n_rows * (4 * n_columns + 12), "Fitting")
    matrix = as_matrix(table)
    assert isinstance(matrix, Dense)
    entries = np.empty((n_columns, n_rows), np.uint32)
    n_values = np.empty(n_columns, np.int64)
    row_mask = (1 << n_rows.bit_length()) - 1

    # Keys take 12 bytes a cell: a third of the columns at once keeps them below half the table's size.
    threads = min(threads, max(2, n_columns // 3))
    read_together = min(CELLS_PER_CACHE_LINE, table.shape[1] // (3 * threads)) if table.flags.c_contiguous else 1
    block_size = min(n_columns, max(1, read_together, FEWEST_CELLS_PER_BLOCK // n_rows))
    key_buffers = [np.empty((block_size, n_rows), np.int64) for _ in range(threads)]
    dropped_buffers = [np.empty((block_size, n_rows), np.uint32) for _ in range(threads)]

    def sort_block(worker: int, columns: slice) -> None:
        size = columns.stop - columns.start
        block = _KeyBlock(
            keys=key_buffers[worker][:size],
            dropped=dropped_buffers[worker][:size],
            is_lossy=np.zeros(size, np.bool_),
            row_mask=row_mask,
        )
        _make_keys(matrix, wanted[columns.start], block)
        if n_rows < FEWEST_ROWS_TO_HASH:
            block.keys.sort(axis=1)
        else:
            for column_keys in block.keys:
                _sort_keys(column_keys, row_mask)
        column = 0
        while (column := _list_keys(block, column, entries[columns], n_values[columns])) != ALL_LISTED:
            _sort_in_two_passes(block.keys[column], block.dropped[column], row_mask)

    run_tasks(sort_block, spans(n_columns, block_size), threads)
    columns = np.arange(n_columns, dtype=np.int32)
    return DenseLists(entries=entries.ravel(), n_rows=n_rows, columns=columns, n_values=n_values)


def _sort_keys(keys: Ints, row_mask: int) -> None:
    """A column of few values gets a counting sort."""
    found = number_values(keys, MOST_VALUES_TO_COUNT, ~row_mask)
    if found is None:
        keys.sort()
        return
    values = keys[found.first_rows] & ~row_mask
    order = np.argsort(values)
    next_place = np.empty_like(found.counts)
    next_place[order] = np.cumsum(found.counts[order]) - found.counts[order]
    _place_keys(found.codes, values, next_place, keys)


@kernel
def _place_keys(codes: Ints, values: Ints, next_place: Ints, keys: Ints) -> None:
    for row in range(len(codes)):
        code = codes[row]
        keys[np.uint64(next_place[code])] = values[code] | row
        next_place[code] += 1


@kernel
def _make_keys(table: Dense, first_column: int, block: _KeyBlock) -> None:
    """A tile of rows at a time, so that they stay in the cache for all the block's columns."""
    n_columns, n_rows = block.keys.shape
    row_mask = block.row_mask
    for tile in range(0, n_rows, TILE_ROWS):
        for column in range(n_columns):
            all_dropped = np.int64(0)
            for row in range(np.uint32(tile), np.uint32(min(tile + TILE_ROWS, n_rows))):
                cell = table.at(row, first_column + column)
                # A float is a sign and a magnitude. Negating the magnitude of a negative one, here without a branch,
                # gives an integer of the same order.
                bits = np.float64(cell + 0.0).view(np.int64)  # adding 0 turns -0 into 0
                sign = bits >> 63
                key = ((bits & MAGNITUDE_BITS) ^ sign) - sign
                if cell != cell:
                    key = np.int64(MISSING_KEY & ~row_mask)
                block.keys[column, row] = (key & ~row_mask) | row
                block.dropped[column, row] = key & row_mask
                all_dropped |= key & row_mask
            block.is_lossy[column] |= all_dropped != 0


@kernel
def _list_keys(block: _KeyBlock, first_column: int, entries: Ints, n_values: Ints) -> int:
    """Turn sorted keys into entries. Returns `ALL_LISTED`, or the first column that is too far from sorted to mend."""
    n_columns, n_rows = block.keys.shape
    row_mask = block.row_mask
    for column in range(first_column, n_columns):
        keys = block.keys[column]
        listed = entries[column]
        previous = ~keys[0]  # unlike the first key in every bit
        n_distinct = 0
        for index in range(n_rows):
            key = keys[index]
            is_new = ((key ^ previous) & ~row_mask) != 0
            is_missing = (key | row_mask) == MISSING_KEY
            flags = (MISSING if is_missing else 0) | (NEW_VALUE if is_new else 0)
            listed[index] = ((key & row_mask) << FLAG_BITS) | flags
            previous = key
            n_distinct += is_new
        if block.is_lossy[column] and n_distinct < n_rows:
            is_sorted, n_more = _sort_equal_keys(listed, block.dropped[column])
            if not is_sorted:
                return column
            n_distinct += n_more
        n_values[column] = n_distinct
    return ALL_LISTED


@inlined
def _sort_equal_keys(entries: Ints, dropped: Ints) -> tuple[bool, int]:
    """An insertion sort of each run of equal keys, by their dropped bits, which gives up if it takes too long.

    Returns whether it finished, and how many more distinct values it found.
    """
    steps_left = 4 * len(entries)
    run_start = 0
    n_more = 0
    for index in range(len(entries)):
        entry = entries[index]
        if entry & NEW_VALUE:
            run_start = index
            continue
        place = index
        low_bits = dropped[position(entry)]
        while place > run_start and dropped[position(entries[place - 1])] > low_bits:
            entries[place] = entries[place - 1]
            place -= 1
            steps_left -= 1
        if steps_left < 0:
            return False, 0
        is_new = place == run_start or dropped[position(entries[place - 1])] != low_bits
        entries[place] = entry | (NEW_VALUE if is_new else 0)
        n_more += is_new
    return True, n_more


def _sort_in_two_passes(keys: Ints, dropped: Ints, row_mask: int) -> None:
    """For values that crowd together far from 0: order by the dropped bits, then stably by the kept ones."""
    places = np.arange(len(keys))
    kept_by_row = np.empty_like(keys)
    kept_by_row[keys & row_mask] = keys & ~row_mask
    rows_by_dropped = np.sort((dropped.astype(np.int64) << 32) | places) & row_mask
    by_kept = np.sort(kept_by_row[rows_by_dropped] | places)
    keys[:] = (by_kept & ~row_mask) | rows_by_dropped[by_kept & row_mask]


def sparse_lists(table: Any) -> SparseLists:
    """`table` is canonical CSC, with no stored zeros. All cells are sorted together, and then put in their segments."""
    entries = np.empty(table.nnz, np.int64)
    if table.nnz:
        # By falling magnitude, negative values rise and positive ones fall.
        by_magnitude = dense_lists(-np.abs(table.data)[:, None], 1).entries
        segment = np.repeat(3 * np.arange(table.shape[1]), np.diff(table.indptr))
        segment += (table.data > 0) + 2 * np.isnan(table.data)
        sizes = np.bincount(segment)
        last_value = np.zeros(len(sizes), np.int64)
        cells = (segment << 32) | (table.indices.astype(np.int64) << FLAG_BITS)
        _place_in_segments(by_magnitude, cells, np.cumsum(sizes) - sizes, last_value, entries)
    return SparseLists(entries)


@kernel
def _place_in_segments(in_order: Ints, cells: Ints, next_place: Ints, last_value: Ints, entries: Ints) -> None:
    """`cells` are entries without flags. `next_place` and `last_value` are by segment; values are numbered from 1."""
    value = 0
    for index in range(len(in_order)):
        value += in_order[index] & NEW_VALUE
        cell = cells[position(in_order[index])]
        segment = cell >> 32
        flags = (in_order[index] & MISSING) | (NEW_VALUE if value != last_value[segment] else 0)
        entries[next_place[segment]] = cell | flags
        last_value[segment] = value
        next_place[segment] += 1
