"""Growing one binned tree, depth first, on one thread."""

import math
from typing import Any

import numpy as np

from boxwood.binning.table import MAX_BINS
from boxwood.growers.histogram.histograms import NO_KEY, PLACE_BITS, best_key, gain_of, take_cut
from boxwood.growers.histogram.records import CELLS_PER_PASS, MOST_LINES, Bench
from boxwood.runtime.arrays import Array, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.records import NO_SPLIT

CELLS_PER_CALL = 50_000_000  # after so many, Ctrl-C gets its turn
# So few rows can be parted in so few ways that one of the first columns usually finds the best there is.
FEW_ROWS = 5


@kernel
def grow_some(whole: Any, tally: Any, bench: Bench, rules: Record, n_drawn: int, now: Record) -> None:
    """Call it until no node is waiting."""
    work = 0
    while now.n_waiting and work < CELLS_PER_CALL:
        now.n_waiting = place = now.n_waiting - 1
        pending = bench.waiting[place]
        start, end, depth, width = pending.start, pending.end, pending.depth, pending.width
        items, bud = tally.items[depth & 1, start:end], bench.buds[pending.node]
        table = whole.for_node(items, pending)
        near_end, near_rows = pending.near_end + 0, pending.near_rows + 0
        tally.appraise(items, place, width, now)
        bud.weight, bud.loss, bud.value, bud.count = now.weight, now.loss, now.centre + now.shift, end - start
        now.key, n_spent = NO_KEY, 0
        if now.loss > 0 and depth < rules.max_depth and end - start >= rules.min_rows_to_split:
            # Any column that parts two rows does so perfectly.
            n_spent = _search(table, tally, bench, items, place, rules, n_drawn if end - start > 2 else 1, now)
            work += (end - start + 16) * n_drawn
        if not gain_of(now.key) >= rules.min_gain * (1 - 1e-9):
            bud.column = NO_SPLIT
            tally.close_leaf(place, width, bud, now)
            continue
        edge = MAX_BINS - 1 if now.high == MAX_BINS else (now.low + now.high - 1) >> 1
        bud.column, bud.link, bud.detail = now.column, now.n_nodes, edge * 4 + now.missing_child + 1
        middle = start + table.part_rows(items, tally.items[~depth & 1, start:end], now)
        larger = np.int64(end - middle > middle - start)
        for turn in range(2):
            side, child = larger ^ turn, bench.waiting[place + turn]
            child.node, child.depth, child.n_spent = now.n_nodes + side, depth + 1, n_spent
            child.start, child.end = middle if side else start, end if side else middle
            child.near_end, child.near_rows = near_end, near_rows
            child.width = tally.pass_to(place + turn, side, width)
        now.n_nodes += 2
        now.n_waiting += 2


@inlined
def _search(
    table: Any, tally: Any, bench: Bench, items: Array, place: int, rules: Record, wanted: int, now: Record
) -> int:
    """Draw `wanted` columns, and then more until one can be cut. Returns how many are now known not to be.

    `bench.order` has those first, then the ones drawn for this node, then the rest. As in scikit-learn, they
    use up draws like any other, which keeps trees varied where few columns are left.
    """
    order, n_spent = bench.order, np.int64(bench.waiting[place].n_spent)
    stride, drawn = np.uint64(now.width + (rules.min_leaf_rows > 1)), n_spent
    most_cells = max(CELLS_PER_PASS, 4 * MAX_BINS * (now.width + 1))
    undrawn_spent, most_lines, enough = n_spent, MOST_LINES, math.inf
    if len(items) <= FEW_ROWS and wanted > 4:
        most_lines, enough = 4, tally.highest_gain(items, now) * (1 - 1e-9)
    while (wanted > 0 or now.key == NO_KEY) and drawn < len(order) and gain_of(now.key) < enough:
        n_lines: Any = np.uint64(0)
        first_drawn, cells = drawn, 0
        while (
            (wanted > 0 or (not n_lines and now.key == NO_KEY))
            and n_lines < most_lines
            and drawn < len(order)
            and cells < most_cells
        ):
            now.draws += 1
            wanted -= 1
            choices = len(order) - drawn + undrawn_spent
            pick = drawn + (np.int64(random_bits(now.seed, now.draws) >> np.uint64(33)) * choices >> 31)
            if pick >= len(order):
                undrawn_spent -= 1
                continue
            column = order[np.uint64(pick)]
            order[np.uint64(pick)], order[np.uint64(drawn)] = order[np.uint64(drawn)], column
            about = table.columns[column]
            bench.line_column[n_lines], bench.line_offset[n_lines] = column, about.offset
            bench.line_start[n_lines], bench.line_groups[n_lines] = cells, about.bins
            cells += np.int64(about.bins * stride)  # type: ignore[assignment]
            drawn, n_lines = drawn + 1, n_lines + np.uint64(1)
        bench.line_start[n_lines] = cells
        by_rank = table.wants_ranks(cells, len(items), np.int64(n_lines), np.int64(stride))
        used = table.count_lines(tally, bench, items, place, n_lines, by_rank, stride, now)
        best_line: Any = np.uint64(0)
        best = now.key
        for line in range(n_lines):
            key = np.int64(NO_KEY)
            if bench.line_groups[line] > 1:
                key = best_key(table, tally, bench, line, by_rank, stride, place, len(items), rules, now)
            wins = key >> PLACE_BITS > best >> PLACE_BITS
            best, best_line = key if wins else best, line if wins else best_line
            # A random cut that breaks a limit says nothing about the column's others.
            if key == NO_KEY and not (rules.random_cuts and (rules.min_leaf_rows > 1 or rules.min_leaf_weight > 0)):
                at = first_drawn + np.int64(line)
                order[at], order[n_spent] = order[n_spent], order[at]
                n_spent += 1
        if best != now.key:
            now.key = best
            take_cut(table, tally, bench, best_line, by_rank, stride, now)
        for cell in range(used):
            bench.cells[cell] = 0.0
    return n_spent  # type: ignore[return-value]
