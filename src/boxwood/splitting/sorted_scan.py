"""Finding the best threshold of an ordered column, by scanning its sorted list."""

from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import NEW_VALUE, ColumnSpan, SortedLists, position
from boxwood.splitting.compare import FULL_GAIN, gain_below, is_better, least_winning_gain, threshold_tie_key
from boxwood.splitting.records import NodeTotals, ScanState, record_split
from boxwood.splitting.running_sums.base import STRIDE, RunningSums, rate_split
from boxwood.tree.missing import UNDECIDED

# The parts of a `ColumnSpan`, in order.
RISING, FALLING, ONLY_MISSING = range(3)
# While the gain climbs, nearly every row is a new best, which is slow. So a scan that keeps winning finishes in
# coarse steps to find a high gain, and then starts again with few cuts left that can exceed it.
WINS_BEFORE_COARSE_PASS = 6
FEWEST_ROWS_FOR_COARSE_PASS = 400
COARSE_STEP = 64
# Where values repeat about this often, a scan goes from value to value, and skips the test at each row.
LONG_RUN = 8


class ColumnScan(NamedTuple):
    """One column at one node."""

    entries: Ints  # of all the sorted lists
    span: ColumnSpan
    info: Record  # the column's COLUMN_INFO
    node: Record
    rules: Record


class _Pass(NamedTuple):
    """One run along consecutive entries."""

    start: int
    end: int
    from_above: bool  # the scanned side is the right one
    includes_missing: bool  # the scanned side has the rows with missing values
    adds_missing_first: bool  # they are not among these entries, and so are moved before them
    by_runs: bool  # go from value to value


@kernel
def search_thresholds(
    sums: RunningSums, lists: SortedLists, nodes: Array, rules: Record, columns: Array, per_column: bool
) -> None:
    """Improve each node's best split. With `per_column`, `nodes` are copies of the root, one for each column."""
    n_nodes = 1 if per_column else len(nodes)
    for index in range(n_nodes):
        node = nodes[index]
        if not node.is_splittable:
            continue
        totals = sums.node_totals(node)
        cursor, last_cursor = lists.cursor_range(node)
        while cursor < last_cursor:
            span, cursor = lists.column_at(node, cursor)
            if per_column:
                node = nodes[span.column]
            info = columns[span.column]
            needed = least_winning_gain(node, span.column, info.rank)
            if needed <= FULL_GAIN and span.begin < span.end:
                scan = ColumnScan(entries=lists.entries, span=span, info=info, node=node, rules=rules)
                _scan_column(sums, totals, scan, gain_below(needed, node.loss))


@inlined
def _scan_column(sums: RunningSums, totals: NodeTotals, scan: ColumnScan, best_gain: float) -> None:
    """Each part of the span is scanned on its own, and again with the missing rows on the scanned side."""
    span = scan.span
    has_missing = span.missing_begin < span.end
    is_binary = scan.info.n_values == 2 and span.falling_begin - span.begin == totals.n_rows
    by_runs = is_binary or totals.n_rows >= LONG_RUN * scan.info.n_values
    if has_missing:
        last_part = ONLY_MISSING
    elif span.falling_begin < span.missing_begin:
        last_part = FALLING
    else:
        last_part = RISING
    for part in range(last_part + 1):
        if is_binary:
            start, end = _rarer_value(scan.entries, span.begin, span.end)
        elif part == RISING:
            start, end = span.begin, span.falling_begin
        elif part == FALLING:
            start, end = span.falling_begin, span.missing_begin
        else:
            start, end = span.missing_begin, span.end
        n_passes = 2 if has_missing and part != ONLY_MISSING else 1
        for number in range(n_passes):
            this_pass = _Pass(
                start=start,
                end=end,
                from_above=part == FALLING or (is_binary and start > span.begin),
                includes_missing=number == 1 or part == ONLY_MISSING,
                adds_missing_first=number == 1,
                by_runs=by_runs,
            )
            best_gain = _run_pass(sums, totals, scan, this_pass, best_gain)


@inlined
def _run_pass(sums: RunningSums, totals: NodeTotals, scan: ColumnScan, this_pass: _Pass, best_gain: float) -> float:
    """Offer every cut that may exceed `best_gain`, and return that as it then stands."""
    entries = scan.entries
    index = this_pass.start
    end = this_pass.end
    side = sums.empty_side(totals)
    must_add_missing = this_pass.adds_missing_first
    may_go_coarse = end - index >= FEWEST_ROWS_FOR_COARSE_PASS and not this_pass.by_runs
    is_coarse = False
    n_wins = 0
    while index < end:
        # Find the next cut to offer. The entries from `first` up to `last` are still to be moved to reach it.
        first = index
        last = index
        if must_add_missing:
            first, last = scan.span.missing_begin, scan.span.end
            must_add_missing = False
        elif is_coarse or this_pass.by_runs or best_gain < 0:  # below 0 any cut will do, even one with no gain
            index = _next_cut(entries, index + (COARSE_STEP if is_coarse else 1), end)
            last = index
        else:
            side, index = _advance(sums, totals, side, entries, index, end, best_gain)
        if side.n_rows + last - first == totals.n_rows and not is_coarse:
            break  # nothing would be left for the other side
        if first < last:
            side = sums.move_rows(totals, side, entries[first:last])

        is_a_split = side.n_rows < totals.n_rows
        if is_a_split and offer_cut(sums, totals, scan, side, this_pass.from_above, this_pass.includes_missing):
            best_gain = gain_below(scan.node.rounded_gain, scan.node.loss)
            n_wins += 1
            is_coarse = may_go_coarse and n_wins > WINS_BEFORE_COARSE_PASS
        if is_coarse and index == end:
            index = this_pass.start
            side = sums.empty_side(totals)
            must_add_missing = this_pass.adds_missing_first
            may_go_coarse = False
            is_coarse = False
    return best_gain


@inlined
def _rarer_value(entries: Ints, start: int, end: int) -> tuple[int, int]:
    """Of a column with at most two values, the range of the rarer one's entries; an empty one if it is constant."""
    for step in range(1, (end - start) // 2 + 1):
        if entries[np.uint64(start + step)] & NEW_VALUE:
            return start, start + step
        if entries[np.uint64(end - step)] & NEW_VALUE:
            return end - step, end
    return start, start


@inlined
def _next_cut(entries: Ints, index: int, end: int) -> int:
    while index < end and not entries[np.uint64(index)] & NEW_VALUE:
        index += 1
    return index if index < end else end


@inlined
def _advance(
    sums: RunningSums, totals: NodeTotals, side: ScanState, entries: Ints, index: int, end: int, best_gain: float
) -> tuple[ScanState, int]:
    """The hot loop: move rows up to the next cut that may exceed `best_gain`, or to the end."""
    while True:
        # After each stride of single rows, try to skip many, unless few are left.
        pause = index + STRIDE if index + 3 * STRIDE < end else end
        entry = entries[np.uint64(index)]
        while index < pause:
            side = sums.move_row(totals, side, position(entry))
            index += 1
            if index == end:
                return side, index
            entry = entries[np.uint64(index)]
            if sums.may_exceed(totals, side, best_gain) and entry & NEW_VALUE:
                return side, index
        rows_before = side.n_rows
        side = sums.skip_rows(totals, side, entries[index : end - 1], best_gain)
        index += side.n_rows - rows_before


@inlined
def offer_cut(
    sums: RunningSums, totals: NodeTotals, scan: ColumnScan, side: ScanState, from_above: bool, includes_missing: bool
) -> bool:
    """Record the cut if it is the node's best so far, and return whether it is. The flags are as in `_Pass`."""
    node = scan.node
    n_missing = scan.span.end - scan.span.missing_begin
    n_present = totals.n_rows - n_missing
    n_scanned = side.n_rows - n_missing if includes_missing else side.n_rows
    n_below = n_present - n_scanned if from_above else n_scanned
    missing_left = n_missing > 0 and includes_missing != from_above
    direction = -scan.info.direction if from_above else scan.info.direction
    if n_below == 0 or n_below == n_present:
        # The cut only parts missing values from the rest. That split has one form, with the missing on the right.
        n_below = n_present
        missing_left = False
        direction = 0
    rounded_gain = rate_split(sums, totals, side, node, scan.rules, direction)
    tie_key = threshold_tie_key(scan.info.rank, missing_left, n_below)
    if not is_better(node, rounded_gain, tie_key):
        return False
    record_split(node, scan.span, rounded_gain, tie_key)
    node.n_below = n_below
    node.is_categorical = False
    if n_missing:
        node.missing_child = 0 if missing_left else 1
    else:
        node.missing_child = UNDECIDED
    return True
