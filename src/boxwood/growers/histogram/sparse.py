"""A table of bin codes that lists only the cells other than 0. A node's zeros are what the others leave."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.histogram.dense import deal
from boxwood.growers.histogram.histograms import mark_code, rank_line, rank_of
from boxwood.growers.histogram.records import Bench
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined, with_methods

# Looking one row up in a column costs about as much as passing this many of its cells.
CELLS_PER_LOOKUP = 24
# What is left of a total below this share of it is rounding. So no row may weigh as little.
CRUMB = 1e-11

FOUND = np.dtype([("item", np.uint32), ("code", np.uint32)])


@with_methods
class SparseCodes(NamedTuple):
    """As CSC. The last three are one thread's."""

    codes: Ints
    rows: Ints
    starts: Ints
    zero_codes: Ints
    columns: Array
    homes: Ints  # per row: its node × 2³², plus its place among that node's items
    found: Array
    spread: Ints  # one column's codes, by row

    def with_room(self, n_rows: int) -> "SparseCodes":
        found = np.empty(n_rows + 1, FOUND)
        return self._replace(homes=np.full(n_rows, -1, np.int64), found=found, spread=np.empty(n_rows, np.uint8))

    def for_node(self, items: Array, pending: Record) -> "SparseCodes":
        first = np.int64(pending.node) << 32
        for index in range(len(items)):
            self.homes[items[index].row] = first + index
        return self

    def wants_ranks(self, n_cells: int, n_rows: int, n_lines: int, stride: int) -> bool:
        return True

    def count_lines(
        self, tally: Any, bench: Bench, items: Array, place: int, n_lines: Any, by_rank: Any, stride: Any, now: Record
    ) -> Any:
        cells, counts_rows = bench.cells, stride > max(now.width, 2)
        for line in range(n_lines):
            column, first_word = bench.line_column[line], np.int64(4 * line)
            count, zero = _find_cells(self, column, items), self.zero_codes[column]
            for word in range(4):
                bench.masks[first_word + word] = 0
            if not count:
                bench.line_groups[line], bench.line_start[line + np.uint64(1)] = 0, bench.line_start[line]
                continue
            for index in range(count + (count < len(items))):
                mark_code(bench.masks, first_word, self.found[index].code if index < count else zero)
            rank_line(bench, line, stride)
            start = bench.line_start[line]
            for index in range(count):
                item = items[self.found[index].item]
                first = start + rank_of(bench.masks, bench.ranks, first_word, self.found[index].code) * stride
                slot, amount = tally.entry_for(item, now.centre, now.shift)
                tally.enter(cells, first, slot, amount, item.weight)
                cells[first + stride - np.uint64(1)] += counts_rows
            zeros = start + rank_of(bench.masks, bench.ranks, first_word, zero) * stride
            for slot in range(stride if count < len(items) else np.uint64(0)):
                rest = total = tally.cell_total(place, slot, now) if slot < now.width else float(len(items))
                for group in range(bench.line_groups[line]):
                    rest -= cells[start + group * stride + slot]
                cells[zeros + slot] = rest if abs(rest) > CRUMB * total else 0.0
        return bench.line_start[n_lines]

    def part_rows(self, items: Array, dealt: Array, now: Record) -> int:
        zero = self.zero_codes[now.column]
        for index in range(len(items)):
            self.spread[items[index].row] = zero
        for index in range(_find_cells(self, np.uint32(now.column), items)):
            self.spread[items[self.found[index].item].row] = self.found[index].code
        return deal(self.spread, np.uint64(1), np.uint64(0), items, dealt, now)


@inlined
def _find_cells(table: SparseCodes, column: Any, items: Array) -> Any:
    """List the column's cells that are in these rows, and return their number."""
    start, end = table.starts[column], table.starts[column + 1]
    rows, codes, count = table.rows[start:end], table.codes[start:end], np.uint64(0)
    if len(rows) > CELLS_PER_LOOKUP * len(items):
        for index in range(len(items)):
            row, at, remaining = items[index].row, np.uint64(0), len(rows)
            while remaining > 1:
                half = remaining >> 1
                at += np.uint64(half * (rows[at + np.uint64(half)] <= row))
                remaining -= half
            table.found[count].item, table.found[count].code = index, codes[at]
            count += np.uint64(rows[at] == row)
        return np.int64(count)
    first = table.homes[items[0].row]
    for cell in range(len(rows)):
        place = np.uint64(table.homes[rows[cell]] - first)
        table.found[count].item, table.found[count].code = place, codes[cell]
        count += np.uint64(place < np.uint64(len(items)))
    return np.int64(count)
