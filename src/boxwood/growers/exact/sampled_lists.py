"""Lists for a tree whose nodes each search a few of many columns.

Keeping every column sorted would cost more than sorting the sampled ones again at each level. The samples, and so the
tree, are the same either way.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel, with_methods
from boxwood.runtime.matrices import Dense, as_matrix
from boxwood.runtime.random_bits import random_bits
from boxwood.runtime.threads import run_tasks, spans
from boxwood.sorting.lists import FLAG_BITS, MISSING, NEW_VALUE, ColumnSpan, dense_span, position
from boxwood.sorting.presort import dense_lists
from boxwood.splitting.feature_sampling import set_draw_limit
from boxwood.splitting.records import ALL_COLUMNS

# Sorting a cell takes about as long as partitioning this many.
COLUMNS_PER_DRAWN = 12
CELLS_PER_TASK = 1 << 15
# Lists that are gathered together share the cache misses of reading a row.
LISTS_PER_TASK = 8
NO_COLUMN_LEFT = -1  # as a sampled column: fewer columns vary at the node than there are lists


@with_methods
class SampledLists(NamedTuple):
    """As `DenseLists`, but which column a list holds differs from node to node."""

    entries: Ints  # lists by positions, flattened
    n_rows: int
    sampled: Ints  # the column, by a node's first position and by list

    def cursor_range(self, node: Record) -> tuple[Any, Any]:
        return 0, self.sampled.shape[1]

    def column_at(self, node: Record, cursor: int) -> tuple[ColumnSpan, int]:
        column = np.int64(self.sampled[node.start, cursor])
        begin = cursor * self.n_rows + node.start
        if column == NO_COLUMN_LEFT:
            return dense_span(self.entries, np.int64(0), begin, begin), cursor + 1
        return dense_span(self.entries, column, begin, begin + node.end - node.start), cursor + 1


class _ActiveRows(NamedTuple):
    """The rows of the nodes that are to be searched."""

    places: Ints  # each one's position
    node_starts: Ints  # the first position of its node


def sampled_lists(n_rows: int, n_lists: int) -> SampledLists:
    entries = np.empty(n_lists * n_rows, np.uint32)
    return SampledLists(entries=entries, n_rows=n_rows, sampled=np.empty((n_rows, n_lists), np.int32))


def sample_and_sort(lists: SampledLists, table: Any, rows: Ints, nodes: Array, threads: int) -> None:
    """Sample the splittable nodes' columns, and list their cells. All nodes' cells of a list are sorted together."""
    matrix = cast(Dense, as_matrix(table))
    draws = np.empty(table.shape[1], np.uint64)
    candidates = np.empty(table.shape[1], np.int32)
    buffers = _ActiveRows(places=np.empty(len(rows), np.uint32), node_starts=np.empty(len(rows), np.uint32))
    n_active = _sample_columns(lists, matrix, rows, nodes, draws, candidates, buffers)
    if not n_active:
        return
    active = _ActiveRows(places=buffers.places[:n_active], node_starts=buffers.node_starts[:n_active])

    def sort_lists(_: int, some: slice) -> None:
        cells = np.empty((some.stop - some.start, n_active))
        _gather_cells(lists, matrix, rows, active, some.start, cells)
        in_order = dense_lists(cells.T, 1).entries.reshape(cells.shape)
        _distribute(in_order, active, some.start, np.empty((len(rows), 2), np.uint32), lists)

    n_lists = lists.sampled.shape[1]
    lists_per_task = max(CELLS_PER_TASK // n_active, min(LISTS_PER_TASK, math.ceil(n_lists / threads)))
    run_tasks(sort_lists, spans(n_lists, lists_per_task), threads)


@kernel
def _sample_columns(
    lists: SampledLists, table: Dense, rows: Ints, nodes: Array, draws: Ints, candidates: Ints, active: _ActiveRows
) -> int:
    """Also fills in `active`, and returns the number of its rows. `draws` and `candidates` are buffers, by column."""
    n_lists = lists.sampled.shape[1]
    n_active = 0
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.is_splittable:
            continue
        n_candidates = _find_candidates(table, rows[node.start : node.end], node.seed, n_lists, draws, candidates)
        set_draw_limit(node, draws, n_candidates, n_lists)
        n_sampled = 0
        for candidate in range(n_candidates):
            if draws[candidate] <= node.draw_limit and n_sampled < n_lists:
                lists.sampled[node.start, n_sampled] = candidates[candidate]
                n_sampled += 1
        for unused in range(n_sampled, n_lists):
            lists.sampled[node.start, unused] = NO_COLUMN_LEFT
        for place in range(node.start, node.end):
            active.places[n_active] = place
            active.node_starts[n_active] = node.start
            n_active += 1
    return n_active


@inlined
def _find_candidates(table: Dense, rows: Ints, seed: Any, n_wanted: int, draws: Ints, candidates: Ints) -> int:
    """List the columns that vary and have low draws, with those draws, and return their number.

    The first band of draws is expected to hold half as many again as are wanted. If too few vary, the bands double.
    """
    n_columns = len(candidates)
    n_found = 0
    low = np.uint64(0)
    band = ALL_COLUMNS // np.uint64(n_columns) * np.uint64(n_wanted + n_wanted // 2 + 2)
    while True:
        high = low + min(band, ALL_COLUMNS - low)
        for column in range(n_columns):
            draw = random_bits(seed, column)
            is_in_band = draw - low <= high - low  # a draw below the band wraps around to a high number
            if is_in_band and _varies(table, rows, column):
                draws[n_found] = draw
                candidates[n_found] = column
                n_found += 1
        if n_found >= n_wanted or high == ALL_COLUMNS:
            return n_found
        low = high + np.uint64(1)
        band = high


@inlined
def _varies(table: Dense, rows: Ints, column: int) -> bool:
    first = table.at(rows[0], column)
    for index in range(1, len(rows)):
        cell = table.at(rows[index], column)
        if cell != first and not (math.isnan(cell) and math.isnan(first)):
            return True
    return False


@kernel
def _gather_cells(
    lists: SampledLists, table: Dense, rows: Ints, active: _ActiveRows, first_list: int, cells: Floats
) -> None:
    for index in range(len(active.places)):
        row = rows[active.places[index]]
        columns = lists.sampled[active.node_starts[index], first_list:]
        for number in range(len(cells)):
            cells[number, index] = table.at(row, max(columns[number], 0))  # any column will do for an unused list


@kernel
def _distribute(in_order: Ints, active: _ActiveRows, first_list: int, cursors: Ints, lists: SampledLists) -> None:
    """Hand each node its own entries, in order. `cursors` is a buffer of two columns, by a node's first position."""
    next_place = cursors[:, 0]
    last_value = cursors[:, 1]  # distinct values are numbered from 1, in order
    for number in range(len(in_order)):
        entries = lists.entries[(first_list + number) * lists.n_rows :]
        for index in range(len(active.places)):
            node_start = active.node_starts[index]
            next_place[node_start] = node_start
            last_value[node_start] = 0
        value = 0
        for index in range(len(active.places)):
            entry = in_order[number, index]
            value += entry & NEW_VALUE
            node_start = active.node_starts[position(entry)]
            flags = (entry & MISSING) | (NEW_VALUE if value != last_value[node_start] else 0)
            entries[next_place[node_start]] = (active.places[position(entry)] << FLAG_BITS) | flags
            next_place[node_start] += 1
            last_value[node_start] = value
