"""Finding the best threshold on ordered columns, and the rows that it sends right."""

from typing import Any

import numpy as np

from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import NEW_VALUE, ColumnSpan, SortedLists, position
from boxwood.splitting.compare import FULL_GAIN, gain_below, is_better, least_winning_gain
from boxwood.splitting.records import NO_ROW, NONE_MISSING, NodeTotals, ScanState, record_split, recorded_span
from boxwood.splitting.running_sums.base import STRIDE, RunningSums, rate_split

# The stretches of a `ColumnSpan` that a sweep can run along. Missing values alone come last.
RISING, FALLING, ONLY_MISSING = 0, 1, 2
# While the gain climbs, nearly every row is a new best, which is slow. So a sweep that keeps winning
# goes on in long steps to raise the bar, and then starts again with little left that can pass it.
WINS_BEFORE_SCOUTING = 6
FEWEST_ROWS_TO_SCOUT = 400
SCOUT_STEP = 64
# Where values repeat about this often, a sweep goes from value to value, and skips the test at each row.
LONG_RUN = 8


@kernel
def search_thresholds(
    criterion: RunningSums, lists: SortedLists, nodes: Array, rules: Record, columns: Array, one_column_each: bool
) -> None:
    """Improve each node's best split. With `one_column_each`, `nodes` are copies of the root, by column."""
    for index in range(1 if one_column_each else len(nodes)):
        node = nodes[index]
        if not node.is_splittable:
            continue
        frame = criterion.frame(node)
        cursor, last = lists.span(node)
        while cursor < last:
            view, cursor = lists.column_at(node, cursor)
            if one_column_each:
                node = nodes[view.column]
            needed = least_winning_gain(node, view.column, columns[view.column].rank)
            if needed <= FULL_GAIN and view.begin < view.stop:
                _search_column(criterion, frame, lists.entries, view, node, rules, columns[view.column], needed)


@inlined
def _search_column(
    criterion: RunningSums,
    frame: NodeTotals,
    entries: Ints,
    view: ColumnSpan,
    node: Record,
    rules: Record,
    column: Record,
    needed: float,
) -> None:
    has_missing = view.missing < view.stop
    is_flag = column.n_values == 2 and view.turn - view.begin == frame.n_rows
    by_runs = is_flag or frame.n_rows >= LONG_RUN * column.n_values
    bar = gain_below(needed, node.loss)
    # Each stretch is swept on its own and, in the odd rounds, together with the missing rows.
    for sweep in range(0, 5 if has_missing else 1 + 2 * (view.turn < view.missing), 2 - has_missing):
        stretch = sweep >> 1
        start = view.begin if stretch == RISING else view.turn if stretch == FALLING else view.missing
        end = view.turn if stretch == RISING else view.missing if stretch == FALLING else view.stop
        if is_flag:
            start, end = _shorter_run(entries, start, end)
        from_above = stretch == FALLING or (is_flag and start > view.begin)
        index, wins_so_far, scouting, may_scout = start, 0, False, end - start >= FEWEST_ROWS_TO_SCOUT and not by_runs
        side, is_fresh = ScanState(0, 0.0, 0.0, 0.0), True
        while index < end:
            first = last = index
            if is_fresh:
                side = criterion.clear(frame)
            if is_fresh and sweep & 1:
                first, last = view.missing, view.stop
            elif scouting or by_runs or bar < 0:  # below 0 any cut will do, even one whose gain rounds away
                index = last = _next_cut(entries, index + (SCOUT_STEP if scouting else 1), end)
            else:
                side, index = _advance(criterion, frame, side, entries, index, end, bar)
            if side.n_rows + last - first == frame.n_rows and not scouting:
                break  # nothing would be left for the other side
            if first < last:
                side = criterion.move_all(frame, side, entries[first:last])
            with_missing = sweep & 1 == 1 or stretch == ONLY_MISSING
            if side.n_rows < frame.n_rows and offer_cut(
                criterion, frame, side, view, node, rules, column, from_above, with_missing
            ):
                bar = gain_below(node.rounded_gain, node.loss)
                wins_so_far += 1
                scouting |= may_scout and wins_so_far > WINS_BEFORE_SCOUTING
            is_fresh = index == end and scouting
            if is_fresh:
                index, scouting, may_scout = start, False, False


@inlined
def _shorter_run(entries: Ints, start: int, end: int) -> tuple[int, int]:
    """Of a column with at most two values, the entries of the rarer; none if it is constant."""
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
    criterion: RunningSums, frame: NodeTotals, side: ScanState, entries: Ints, index: int, end: int, bar: float
) -> tuple[ScanState, int]:
    """The hot loop: sweep to the next cut that may pass the bar, or to the end."""
    while True:
        pause = index + STRIDE if index + 3 * STRIDE < end else end
        entry = entries[np.uint64(index)]
        while index < pause:
            side = criterion.move(frame, side, position(entry))
            index += 1
            if index == end:
                return side, index
            entry = entries[np.uint64(index)]
            if criterion.may_exceed(frame, side, bar) and entry & NEW_VALUE:
                return side, index
        index -= side.n_rows
        side = criterion.leap(frame, side, entries[index + side.n_rows : end - 1], bar)
        index += side.n_rows


@inlined
def offer_cut(
    criterion: RunningSums,
    frame: NodeTotals,
    side: ScanState,
    view: ColumnSpan,
    node: Record,
    rules: Record,
    column: Record,
    from_above: bool,
    with_missing: bool,
) -> Any:
    """Record the cut if it is the best so far. Ties go to missing rows on the right, then to the lower cut."""
    n_missing = view.stop - view.missing
    present = frame.n_rows - n_missing
    below = side.n_rows - with_missing * n_missing
    if from_above:
        below = present - below
    missing_left = n_missing > 0 and with_missing != from_above
    slope = column.direction * (1 - 2 * from_above)
    if below == 0 or below == present:
        below, missing_left, slope = present, False, 0
    grade = rate_split(criterion, frame, side, node, rules, slope)
    priority = column.rank << 32 | missing_left << 31 | below
    if not is_better(node, grade, priority):
        return False
    record_split(node, view, grade, priority)
    node.n_below = below
    node.is_categorical = False
    node.missing_child = 1 - missing_left if n_missing else NONE_MISSING
    return True


@inlined
def mark_threshold(entries: Ints, rows: Ints, node: Record, made: Record, goes_right: Ints) -> None:
    """Mark each of the node's rows with its child, and note the two rows that the cut passes between."""
    view = recorded_span(node)
    rising, falling = view.turn - view.begin, view.present(node) - node.n_below
    # Write one child everywhere, then visit the other's rows: the fewer, if both are listed.
    visit_left = node.n_below <= rising and (
        2 * node.n_below < rising or view.stop - view.begin < node.end - node.start
    )
    for place in range(np.uint32(node.start), np.uint32(node.end)):
        goes_right[place] = visit_left
    if visit_left:
        start, end = view.begin, view.begin + node.n_below
    elif node.n_below <= rising:
        start, end = view.begin + node.n_below, view.missing
    else:
        start, end = view.turn, view.turn + falling
    for index in range(np.uint64(start), np.uint64(end)):
        goes_right[position(entries[index])] = not visit_left
    for index in range(np.uint64(view.missing), np.uint64(view.stop)):
        goes_right[position(entries[index])] = node.missing_child
    made.low_row = view.row_at(entries, rows, node, node.n_below - 1)
    made.high_row = view.row_at(entries, rows, node, node.n_below + 0) if falling else NO_ROW
