"""A table of bin codes with a byte for every cell: counting a node's rows by bin, and dividing them."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.histogram.histograms import mark_code, rank_line, rank_of
from boxwood.growers.histogram.records import Bench
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.bits import copy_eight
from boxwood.runtime.compiling import inlined, with_methods

# A node's codes are copied together when it has under one in this many of the rows that they lie among,
# unless those fit in the cache anyway.
SPARSEST, CACHED_BYTES = 6, 1 << 17


@with_methods
class DenseCodes(NamedTuple):
    """A column's code for a row is at `offset` + row × `row_stride`. Where it has missing values, they are 0."""

    codes: Ints
    row_stride: np.uint64
    columns: Array
    near: Ints  # one thread's copies of some rows' codes, side by side

    def with_room(self, n_rows: int) -> "DenseCodes":
        """For one tree."""
        return self._replace(near=np.empty((n_rows // (SPARSEST - 1) + 1) * int(self.row_stride) + 8, np.uint8))

    def for_node(self, items: Array, pending: Record) -> "DenseCodes":
        table = DenseCodes(self.near if pending.near_end else self.codes, self.row_stride, self.columns, self.near)
        is_spread = self.row_stride > 1 and pending.near_rows * np.int64(self.row_stride) > CACHED_BYTES
        if is_spread and 4 < len(items) < pending.near_rows // SPARSEST:
            _gather(table, items, self.near, pending.near_end)
            pending.near_end, pending.near_rows = pending.near_end + len(items), len(items)
            return DenseCodes(self.near, self.row_stride, self.columns, self.near)
        return table

    def wants_ranks(self, n_cells: int, n_rows: int, n_lines: int, stride: int) -> bool:
        return n_cells > (n_rows + 2) * n_lines * stride

    def count_lines(
        self, tally: Any, bench: Bench, items: Array, place: int, n_lines: Any, by_rank: Any, stride: Any, now: Record
    ) -> Any:
        """Four lines at a time, which is over twice as fast as a loop over any number. Returns the cells used."""
        for spare in range(3):  # their codes are read, but not counted
            bench.line_offset[n_lines + np.uint64(spare)] = bench.line_offset[0]
        if by_rank:
            _rank_codes(self, bench, items, n_lines, stride)
        for quartet in range((n_lines + np.uint64(3)) >> np.uint64(2)):
            line = np.uint64(4) * quartet
            lanes = np.int64(n_lines - line)
            if stride == 2 and by_rank:  # as constants, they make for much shorter code
                _count_four(self, tally, bench, items, line, lanes, True, np.uint64(2), now)
            elif stride == 2:
                _count_four(self, tally, bench, items, line, lanes, False, np.uint64(2), now)
            elif by_rank:
                _count_four(self, tally, bench, items, line, lanes, True, stride, now)
            else:
                _count_four(self, tally, bench, items, line, lanes, False, stride, now)
        return bench.line_start[n_lines]

    def part_rows(self, items: Array, dealt: Array, now: Record) -> int:
        return deal(self.codes, self.row_stride, self.columns[now.column].offset, items, dealt, now)


@inlined
def _four(values: Ints, first: Any) -> tuple[Any, Any, Any, Any]:
    return values[first], values[first + np.uint64(1)], values[first + np.uint64(2)], values[first + np.uint64(3)]


@inlined
def _four_codes(table: DenseCodes, row: Any, offsets: tuple[Any, Any, Any, Any]) -> tuple[Any, Any, Any, Any]:
    at, codes = row * table.row_stride, table.codes
    return codes[at + offsets[0]], codes[at + offsets[1]], codes[at + offsets[2]], codes[at + offsets[3]]


@inlined
def _count_four(
    table: DenseCodes,
    tally: Any,
    bench: Bench,
    items: Array,
    line: Any,
    lanes: Any,
    by_rank: Any,
    stride: Any,
    now: Record,
) -> None:
    """Or only the first `lanes` of the four."""
    offsets, starts = _four(bench.line_offset, line), _four(bench.line_start, line)
    masks, ranks = bench.masks[np.uint64(4) * line :], bench.ranks[np.uint64(4) * line :]
    cells, centre, shift, counts_rows = bench.cells, now.centre, now.shift, stride > max(now.width, 2)
    for index in range(len(items)):
        codes, weight = _four_codes(table, items[index].row, offsets), items[index].weight
        slot, amount = tally.entry_for(items[index], centre, shift)
        if by_rank:
            codes = (
                rank_of(masks, ranks, 0, codes[0]),
                rank_of(masks, ranks, 4, codes[1]),
                rank_of(masks, ranks, 8, codes[2]),
                rank_of(masks, ranks, 12, codes[3]),
            )
        firsts = (
            starts[0] + codes[0] * stride,
            starts[1] + codes[1] * stride,
            starts[2] + codes[2] * stride,
            starts[3] + codes[3] * stride,
        )
        tally.enter(cells, firsts[0], slot, amount, weight)
        if lanes > 1:
            tally.enter(cells, firsts[1], slot, amount, weight)
        if lanes > 2:
            tally.enter(cells, firsts[2], slot, amount, weight)
        if lanes > 3:
            tally.enter(cells, firsts[3], slot, amount, weight)
        if counts_rows:
            for lane in range(4):
                if lane < lanes:
                    cells[firsts[lane] + stride - np.uint64(1)] += 1.0


@inlined
def _rank_codes(table: DenseCodes, bench: Bench, items: Array, n_lines: Any, stride: Any) -> None:
    for quartet in range((n_lines + np.uint64(3)) >> np.uint64(2)):
        first = np.uint64(4) * quartet
        offsets, masks = _four(bench.line_offset, first), bench.masks[np.uint64(4) * first :]
        for word in range(16):
            masks[word] = 0
        for index in range(len(items)):
            codes = _four_codes(table, items[index].row, offsets)
            for lane in range(4):
                mark_code(masks, 4 * lane, codes[lane])
        for lane in range(4):
            rank_line(bench, first + np.uint64(lane), stride)


@inlined
def _gather(table: DenseCodes, items: Array, near: Ints, first_row: int) -> None:
    """Copy the rows' codes, and renumber the rows to match. Both tables have eight bytes to spare."""
    for index in range(len(items)):
        source, target = items[index].row * table.row_stride, np.uint64(first_row + index) * table.row_stride
        for word in range((table.row_stride + np.uint64(7)) >> np.uint64(3)):
            copy_eight(table.codes, source + np.uint64(8) * word, near, target + np.uint64(8) * word)
        items[index].row = first_row + index


@inlined
def deal(codes: Ints, row_stride: Any, offset: Any, items: Array, dealt: Array, now: Record) -> int:
    """Left rows fill `dealt` from its start, and right ones from its end. Returns the number on the left."""
    # If missing values are to go right, taking 1 from every code makes theirs the highest.
    wrap = np.uint8(now.missing_child == 1)
    last_left, left, right = np.uint8(now.low - wrap), np.uint64(0), np.uint64(len(items) - 1)
    for index in range(len(items)):
        goes_right = np.uint64(np.uint8(codes[items[index].row * row_stride + offset] - wrap) > last_left)
        moved, item = dealt[right if goes_right else left], items[index]
        moved.row, moved.target, moved.weight = item.row, item.target, item.weight  # quicker than the whole record
        left, right = left + np.uint64(1) - goes_right, right - goes_right
    return np.int64(left)  # type: ignore[return-value]
