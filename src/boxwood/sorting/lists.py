"""Each column's rows in order of value. They are sorted once, and kept sorted as nodes are split.

An entry is 32 bits: a row's position, and two flags. Rows are renumbered at every split so that a node's are
consecutive; whatever a scan looks up by position is then close together in memory.

A `node` here is a record that owns the positions from its `start` up to its `end` and, of a sparse table's list, the
entries from its `first_entry` up to its `end_entry`. Indices are cast to unsigned types throughout the kernels, since
Numba checks a signed one for wrapping around.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxwood.runtime.arrays import Ints, Record
from boxwood.runtime.compiling import inlined, with_methods

NEW_VALUE = 1  # the flag of an entry that differs from the one before it, so that a cut may pass between them
MISSING = 2  # the flag of a missing value
FLAG_BITS = 2
# A node's first entry always starts a value. This in its place says that the column is constant there.
CONSTANT = 0
ZERO_ROW = -1  # as a row: one of a sparse column's unstored zeros
# Entries are partitioned this many at a time, unless they are so few that setting up the loops would not pay.
TILE = 256
FEWEST_FOR_TILES = 24
BOTH_CHILDREN = 0b11  # a bit for the left child, and one for the right


@inlined
def position(entry: Any) -> Any:
    return np.uint32(entry) >> np.uint32(FLAG_BITS)


@with_methods
class ColumnSpan(NamedTuple):
    """One column at one node, as indices into the entries.

    A dense column has rising values, and then missing ones. A sparse column lists no zeros, so both of its ends are
    scanned toward them: it has rising negative values, falling positive ones, and then missing ones.
    """

    column: Any
    begin: int
    falling_begin: int
    missing_begin: int
    end: int

    def n_present(self, node: Record) -> Any:
        """The node's rows that have a value."""
        return node.end - node.start - (self.end - self.missing_begin)

    def row_at(self, entries: Ints, rows: Ints, node: Record, order: Any) -> Any:
        """The table row that has `order` rows before it by value."""
        if order < self.falling_begin - self.begin:
            index = self.begin + order
        else:
            index = self.falling_begin + self.n_present(node) - 1 - order
            if index >= self.missing_begin:
                return np.int64(ZERO_ROW)
        return np.int64(rows[position(entries[index])])


@inlined
def dense_span(entries: Ints, column: Any, begin: Any, end: Any) -> ColumnSpan:
    """Of a column that lists all of a node's rows."""
    missing_begin = end
    while missing_begin > begin and entries[np.uint64(missing_begin - 1)] & MISSING:
        missing_begin -= 1
    return ColumnSpan(column=column, begin=begin, falling_begin=missing_begin, missing_begin=missing_begin, end=end)


@with_methods
class DenseLists(NamedTuple):
    """A list for each column. Finders go through a node's columns with a cursor, whichever kind of lists they get."""

    entries: Ints  # columns by positions, flattened
    n_rows: int
    columns: Ints  # those to work on
    n_values: Ints  # the number of distinct values, for each column of the table

    def cursor_range(self, node: Record) -> tuple[Any, Any]:
        return 0, len(self.columns)

    def column_at(self, node: Record, cursor: int) -> tuple[ColumnSpan, int]:
        """The column at a cursor, and the next cursor. The span of a constant column is empty."""
        column = np.int64(self.columns[cursor])
        begin = column * self.n_rows + node.start
        is_constant = self.entries[np.uint64(begin)] == CONSTANT
        end = begin if is_constant else column * self.n_rows + node.end
        return dense_span(self.entries, column, begin, end), cursor + 1

    def partition(self, node: Record, left: Record, right: Record, shift: Ints, spare: Ints) -> None:
        """Give each child its entries. `shift`, by old position, is what renumbers an entry; `spare` is a buffer."""
        for index in range(len(self.columns)):
            column = self.columns[index]
            entries = self.entries[column * self.n_rows + node.start : column * self.n_rows + node.end]
            has_ties = self.n_values[column] < self.n_rows
            if has_ties and _is_constant(entries):
                entries[0] = CONSTANT
                entries[np.uint64(right.start - node.start)] = CONSTANT
            else:
                _partition(entries, shift, right.start, has_ties, spare)


@with_methods
class SparseLists(NamedTuple):
    """All stored cells in one list, by column. A node lists only the columns that it has cells in.

    The upper half of a 64-bit entry is its segment: column × 3, plus 0 if negative, 1 if positive or 2 if missing.
    """

    entries: Ints

    def cursor_range(self, node: Record) -> tuple[Any, Any]:
        return np.int64(node.first_entry), np.int64(node.end_entry)

    def column_at(self, node: Record, cursor: int) -> tuple[ColumnSpan, int]:
        column = (self.entries[cursor] >> 32) // 3
        falling_begin = self.segment_end(node, cursor, 3 * column)
        missing_begin = self.segment_end(node, falling_begin, 3 * column + 1)
        end = self.segment_end(node, missing_begin, 3 * column + 2)
        span = ColumnSpan(
            column=column, begin=cursor, falling_begin=falling_begin, missing_begin=missing_begin, end=end
        )
        return span, end

    def segment_end(self, node: Record, cursor: int, segment: int) -> int:
        while cursor < node.end_entry and self.entries[np.uint64(cursor)] >> 32 == segment:
            cursor += 1
        return cursor

    def partition(self, node: Record, left: Record, right: Record, shift: Ints, spare: Ints) -> None:
        n_left = _partition(self.entries[node.first_entry : node.end_entry], shift, right.start, True, spare)
        left.first_entry = node.first_entry
        left.end_entry = node.first_entry + n_left
        right.first_entry = left.end_entry
        right.end_entry = node.end_entry


SortedLists: TypeAlias = DenseLists | SparseLists


@inlined
def _is_constant(entries: Ints) -> bool:
    if entries[0] == CONSTANT:
        return True
    # From both ends: a column that is nearly all one value has its others there.
    for index in range(1, len(entries) // 2 + 1):
        if (entries[index] | entries[np.uint64(len(entries) - index)]) & NEW_VALUE:
            return False
    return True


@inlined
def _partition(entries: Ints, shift: Ints, right_start: int, has_ties: Any, spare: Ints) -> Any:
    """Renumber the entries, and move those of the right child to the end, in order. Returns the left child's number.

    An entry's child is unpredictable, so nothing here branches on it: each entry is written for both children, and
    only the count of its own child moves on.
    """
    first_right_entry = np.uint32(right_start << FLAG_BITS)
    n_left = np.uint64(0)
    n_right = np.uint64(0)
    pending = BOTH_CHILDREN  # a child's bit is set if a new value has begun since it last got an entry
    if len(entries) < FEWEST_FOR_TILES:
        for index in range(len(entries)):
            entry = entries[index] + shift[position(entries[index])]
            n_left, n_right, pending = _place_entry(entries, spare, entry, first_right_entry, n_left, n_right, pending)
        while n_right:  # unlike the loop at the end, this one is not vectorised, which would not pay here
            n_right -= np.uint64(1)
            entries[n_left + n_right] = spare[n_right]
        return np.int64(n_left)
    for start in range(0, len(entries), TILE):
        tile = entries[start : start + TILE]
        any_flag = pending
        for index in range(len(tile)):  # on its own, this loop has many cache misses in flight at once
            any_flag |= tile[index] & NEW_VALUE
            tile[index] += shift[position(tile[index])]
        if has_ties and any_flag:
            for index in range(len(tile)):
                n_left, n_right, pending = _place_entry(
                    entries, spare, tile[index], first_right_entry, n_left, n_right, pending
                )
        else:  # every entry is flagged, or none is, so no flag needs to be passed on
            for index in range(len(tile)):
                entry = tile[index]
                entries[n_left] = entry
                spare[n_right] = entry
                n_right += np.uint64(np.uint32(entry) >= first_right_entry)
                n_left += np.uint64(np.uint32(entry) < first_right_entry)
    for later in range(n_right):
        entries[n_left + later] = spare[later]
    return np.int64(n_left)


@inlined
def _place_entry(
    entries: Ints, spare: Ints, entry: Any, first_right_entry: Any, n_left: Any, n_right: Any, pending: int
) -> tuple[Any, Any, int]:
    """One step of `_partition`, which passes a NEW_VALUE flag on to the next entry of each child."""
    child = np.int64(np.uint32(entry) >= first_right_entry)
    pending |= -(entry & NEW_VALUE) & BOTH_CHILDREN  # −1 has every bit set
    flagged = entry | ((pending >> child) & NEW_VALUE)
    entries[n_left] = flagged
    spare[n_right] = flagged
    other_childs_bit = 2 - child
    return n_left + np.uint64(1 - child), n_right + np.uint64(child), pending & other_childs_bit
