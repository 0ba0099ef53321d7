"""Each column's rows in order of value. They are sorted once, and kept sorted as nodes divide.

An entry is 32 bits: a row's position, and two flags. Rows are renumbered at every split so that a
node's are consecutive; whatever a sweep looks up by position is then close together in memory.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxwood.runtime.arrays import Ints, Record
from boxwood.runtime.compiling import inlined, with_methods

NEW_VALUE = 1  # differs from the entry before it, so a cut may pass between them
MISSING = 2
# A node's first entry always starts a value. This in its place says that the column is constant there.
CONSTANT = 0
FLAG_BITS = 2
ZERO_ROW = -1  # as a row: one of a sparse column's unstored zeros
TILE, FEWEST_FOR_TILES = 256, 24


@inlined
def position(entry: Any) -> Any:
    return np.uint32(entry) >> np.uint32(FLAG_BITS)


@with_methods
class ColumnSpan(NamedTuple):
    """One column at one node, as places in the list of entries.

    Values rise from `begin` to `turn`, and are missing from `missing` to `stop`. Only a sparse column
    has more: its positive values fall from `turn` to `missing`, and the rows without entries are 0.
    """

    column: int
    begin: int
    turn: int
    missing: int
    stop: int

    def present(self, node: Record) -> Any:
        return node.end - node.start - (self.stop - self.missing)

    def row_at(self, entries: Ints, rows: Ints, node: Record, order: int) -> Any:
        """The table row that has `order` rows before it by value."""
        if order < self.turn - self.begin:
            index = self.begin + order
        else:
            index = self.turn + self.present(node) - 1 - order
            if index >= self.missing:
                return np.int64(ZERO_ROW)
        return np.int64(rows[position(entries[index])])


@inlined
def dense_span(entries: Ints, column: Any, begin: Any, stop: Any) -> ColumnSpan:
    """Of a column that lists all of a node's rows."""
    missing = stop
    while entries[np.uint64(missing - 1)] & MISSING:
        missing -= 1
        if missing == begin:
            break
    return ColumnSpan(column, begin, missing, missing, stop)


@with_methods
class DenseLists(NamedTuple):
    entries: Ints  # columns by positions, flattened
    n_rows: int
    columns: Ints  # those to work on
    n_values: Ints  # distinct ones, per column of the table

    def span(self, node: Record) -> tuple[int, int]:
        return 0, len(self.columns)

    def column_at(self, node: Record, cursor: int) -> tuple[ColumnSpan, int]:
        """The column at a cursor within `span`, and the next cursor."""
        column = np.int64(self.columns[cursor])
        begin, stop = column * self.n_rows + node.start, column * self.n_rows + node.end
        if self.entries[np.uint64(begin)] == CONSTANT:
            return ColumnSpan(column, begin, begin, begin, begin), cursor + 1  # type: ignore[arg-type]
        return dense_span(self.entries, column, begin, stop), cursor + 1

    def follow(self, node: Record, left: Record, right: Record, shift: Ints, spare: Ints) -> None:
        for index in range(len(self.columns)):
            column = self.columns[index]
            entries = self.entries[column * self.n_rows + node.start : column * self.n_rows + node.end]
            has_ties = self.n_values[column] < self.n_rows
            if has_ties and _is_constant(entries):
                entries[0] = entries[np.uint64(right.start - node.start)] = CONSTANT
            else:
                _partition(entries, shift, right.start, has_ties, spare)


@with_methods
class SparseLists(NamedTuple):
    """All stored cells in one list, by column. A node lists only the columns that it has cells in.

    The upper half of a 64-bit entry is column × 3, plus 0 if negative, 1 if positive or 2 if missing.
    """

    entries: Ints

    def span(self, node: Record) -> tuple[int, int]:
        return node.first_entry + 0, node.end_entry + 0

    def column_at(self, node: Record, cursor: int) -> tuple[ColumnSpan, int]:
        column = (self.entries[cursor] >> 32) // 3
        turn = self.skip(node, cursor, 3 * column)
        missing = self.skip(node, turn, 3 * column + 1)
        stop = self.skip(node, missing, 3 * column + 2)
        return ColumnSpan(column, cursor, turn, missing, stop), stop

    def skip(self, node: Record, cursor: int, segment: int) -> int:
        while cursor < node.end_entry and self.entries[np.uint64(cursor)] >> 32 == segment:
            cursor += 1
        return cursor

    def follow(self, node: Record, left: Record, right: Record, shift: Ints, spare: Ints) -> None:
        kept = _partition(self.entries[node.first_entry : node.end_entry], shift, right.start, True, spare)
        left.first_entry, right.end_entry = node.first_entry, node.end_entry
        left.end_entry = right.first_entry = node.first_entry + kept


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
def _partition(entries: Ints, shift: Ints, middle: int, has_ties: Any, spare: Ints) -> int:
    """Renumber the entries and move those of the right child to the end, in order and without branches."""
    boundary = np.uint32(middle << FLAG_BITS)
    n_left = n_right = np.uint64(0)
    pending = 3  # bit k: a new value has begun since child k last got an entry
    if len(entries) < FEWEST_FOR_TILES:  # setting up the loops below would cost more than they save
        for index in range(len(entries)):
            entry = entries[index] + shift[position(entries[index])]
            n_left, n_right, pending = _deal(entries, spare, entry, boundary, n_left, n_right, pending)
        while n_right:
            n_right -= np.uint64(1)
            entries[n_left + n_right] = spare[n_right]
        return np.int64(n_left)  # type: ignore[return-value]
    for start in range(0, len(entries), TILE):
        tile, flags = entries[start : start + TILE], pending
        for index in range(len(tile)):  # on its own, this loop has many cache misses in flight at once
            flags |= tile[index] & NEW_VALUE
            tile[index] += shift[position(tile[index])]
        if has_ties and flags:
            for index in range(len(tile)):
                n_left, n_right, pending = _deal(entries, spare, tile[index], boundary, n_left, n_right, pending)
        else:  # every entry is flagged, or none is
            for index in range(len(tile)):
                entries[n_left] = spare[n_right] = entry = tile[index]
                n_right += np.uint64(np.uint32(entry) >= boundary)
                n_left += np.uint64(np.uint32(entry) < boundary)
    for later in range(n_right):
        entries[n_left + later] = spare[later]
    return np.int64(n_left)  # type: ignore[return-value]


@inlined
def _deal(
    entries: Ints, spare: Ints, entry: Any, boundary: Any, n_left: Any, n_right: Any, pending: int
) -> tuple[Any, Any, int]:
    """Write the entry for both children; only the count of the one that it belongs to goes up."""
    goes_right = np.int64(np.uint32(entry) >= boundary)
    pending |= -(entry & NEW_VALUE) & 3
    entries[n_left] = spare[n_right] = entry | (pending >> goes_right) & NEW_VALUE
    return n_left + np.uint64(1 - goes_right), n_right + np.uint64(goes_right), pending & 2 - goes_right
