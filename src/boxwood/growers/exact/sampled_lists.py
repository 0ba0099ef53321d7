"""Lists for a tree whose nodes each search a few of many columns.

Keeping every column sorted would cost more than sorting the drawn ones again at each level. The draws, and so the
tree, are the same either way.
"""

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

# Sorting a cell takes about as long as carrying this many along.
COLUMNS_PER_DRAWN = 12
CELLS_PER_TASK = 1 << 15
NOT_DRAWN = -1


@with_methods
class DrawnLists(NamedTuple):
    """As `DenseLists`, but which column a line holds differs from node to node."""

    entries: Ints
    n_rows: int
    drawn: Ints  # by a node's first position, and by line

    def span(self, node: Record) -> tuple[int, int]:
        return 0, self.drawn.shape[1]

    def column_at(self, node: Record, cursor: int) -> tuple[ColumnSpan, int]:
        column, begin = np.int64(self.drawn[node.start, cursor]), cursor * self.n_rows + node.start
        if column == NOT_DRAWN:
            return ColumnSpan(0, begin, begin, begin, begin), cursor + 1
        return dense_span(self.entries, column, begin, begin + node.end - node.start), cursor + 1


def drawn_lists(n_rows: int, wanted: int) -> DrawnLists:
    return DrawnLists(np.empty(wanted * n_rows, np.uint32), n_rows, np.empty((n_rows, wanted), np.int32))


def redraw(lists: DrawnLists, table: Any, rows: Ints, nodes: Array, threads: int) -> None:
    """Draw the open nodes' columns, and list their cells. All nodes' cells of a line are sorted together."""
    matrix, width = cast(Dense, as_matrix(table)), table.shape[1]
    owners, places = np.empty((2, len(rows)), np.uint32)
    count = _draw(lists, matrix, rows, nodes, np.empty(width, np.uint64), np.empty(width, np.int32), owners, places)
    owners, places = owners[:count], places[:count]

    def sort_lines(_: int, lines: slice) -> None:
        cells = np.empty((lines.stop - lines.start, count))
        _gather(lists, matrix, rows, owners, places, lines.start, cells)
        in_order = dense_lists(cells.T, 1).entries.reshape(cells.shape)
        _deal(in_order, owners, places, lines.start, np.empty((len(rows), 2), np.uint32), lists)

    if count:
        wanted = lists.drawn.shape[1]
        run_tasks(sort_lines, spans(wanted, max(CELLS_PER_TASK // count, min(8, -(-wanted // threads)))), threads)


@kernel
def _draw(
    lists: DrawnLists, table: Dense, rows: Ints, nodes: Array, tickets: Ints, columns: Ints, owners: Ints, places: Ints
) -> int:
    """Also lists the open nodes' positions, each with its node's first. Returns how many those are."""
    wanted, n_places = lists.drawn.shape[1], 0
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.is_splittable:
            continue
        # Only columns with low tickets can win, so only those are looked at, unless too few of them vary.
        count, low, step = 0, np.uint64(0), ALL_COLUMNS // np.uint64(len(columns)) * np.uint64(wanted + wanted // 2 + 2)
        while True:
            high = low + min(step, ALL_COLUMNS - low)
            for column in range(len(columns)):
                ticket = random_bits(node.seed, column)
                if ticket - low <= high - low and _varies(table, rows[node.start : node.end], column):
                    tickets[count], columns[count] = ticket, column
                    count += 1
            if count >= wanted or high == ALL_COLUMNS:
                break
            low, step = high + np.uint64(1), high
        set_draw_limit(node, tickets, count, wanted)
        line = 0
        for at in range(count):
            if tickets[at] <= node.draw_limit and line < wanted:
                lists.drawn[node.start, line] = columns[at]
                line += 1
        for unused in range(line, wanted):
            lists.drawn[node.start, unused] = NOT_DRAWN
        for place in range(node.start, node.end):
            owners[n_places], places[n_places] = node.start, place
            n_places += 1
    return n_places


@inlined
def _varies(table: Dense, rows: Ints, column: int) -> bool:
    first = table.at(rows[0], column)
    for index in range(1, len(rows)):
        cell = table.at(rows[index], column)
        if cell != first and (cell == cell or first == first):
            return True
    return False


@kernel
def _gather(
    lists: DrawnLists, table: Dense, rows: Ints, owners: Ints, places: Ints, first_line: int, cells: Floats
) -> None:
    for index in range(len(places)):
        row, drawn = rows[places[index]], lists.drawn[owners[index], first_line:]
        for line in range(len(cells)):
            cells[line, index] = table.at(row, max(drawn[line], 0))


@kernel
def _deal(in_order: Ints, owners: Ints, places: Ints, first_line: int, states: Ints, lists: DrawnLists) -> None:
    """By a node's first position, `states` has where its next entry goes, and the number of its last value."""
    for line in range(len(in_order)):
        entries, value = lists.entries[(first_line + line) * lists.n_rows :], 0
        for index in range(len(owners)):
            states[owners[index], 0], states[owners[index], 1] = owners[index], 0
        for index in range(len(owners)):
            entry = in_order[line, index]
            owner, value = owners[position(entry)], value + (entry & NEW_VALUE)
            flags = entry & MISSING | (value != states[owner, 1]) * NEW_VALUE
            entries[states[owner, 0]] = places[position(entry)] << FLAG_BITS | flags
            states[owner, 0], states[owner, 1] = states[owner, 0] + 1, value
