"""What is left to chance: the columns that a node searches, and the cuts of `splitter="random"`."""

from typing import Any

import numpy as np

from boxwood.binning.cut_points import LARGEST
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.matrices import Matrix
from boxwood.runtime.random_bits import random_bits
from boxwood.sorting.lists import NEW_VALUE, ZERO_ROW, ColumnSpan, SortedLists
from boxwood.splitting.compare import FULL_GAIN, least_winning_gain
from boxwood.splitting.records import ALL_COLUMNS
from boxwood.splitting.running_sums.base import RunningSums
from boxwood.splitting.screening import THINLY_FILLED
from boxwood.splitting.sorted_scan import offer_cut


@kernel
def draw_columns(lists: SortedLists, nodes: Array, columns: Array, wanted: int, tickets: Ints) -> None:
    """Set each node's `cutoff` so that `wanted` of the columns that vary there draw no more than it.

    A column whose categories will most likely fail their test uses up no draw: it would leave the node unsplit.
    """
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.is_splittable:
            continue
        count = 0
        cursor, last = lists.span(node)
        while cursor < last:
            view, cursor = lists.column_at(node, cursor)
            tickets[count] = random_bits(node.seed, view.column)
            count += columns[view.column].free_categories != THINLY_FILLED and _varies(lists.entries, view, node)
        set_draw_limit(node, tickets, count, wanted)


@inlined
def set_draw_limit(node: Record, tickets: Ints, count: int, wanted: int) -> None:
    low, high, drawn = np.uint64(0), ALL_COLUMNS, count
    while count > wanted and drawn != wanted and low < high:
        node.draw_limit = low + ((high - low) >> np.uint64(1))
        drawn = 0
        for ticket in range(count):
            drawn += tickets[ticket] <= node.draw_limit
        if drawn > wanted:
            high = node.draw_limit
        else:
            low = node.draw_limit + np.uint64(1)


@inlined
def _varies(entries: Ints, view: ColumnSpan, node: Record) -> bool:
    if view.stop - view.begin < node.end - node.start:
        return view.begin < view.stop
    for index in range(view.begin + 1, view.stop):  # noqa: SIM110 (kernels have no generators)
        if entries[index] & NEW_VALUE:
            return True
    return False


@kernel
def try_random_thresholds(
    criterion: RunningSums, lists: SortedLists, nodes: Array, rules: Record, columns: Array, table: Matrix
) -> None:
    """Offer one cut per column, uniform between its ends at the node. Missing rows go to a random side."""
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.is_splittable:
            continue
        frame = criterion.frame(node)
        cursor, last = lists.span(node)
        while cursor < last:
            view, cursor = lists.column_at(node, cursor)
            if (
                least_winning_gain(node, view.column, columns[view.column].rank) > FULL_GAIN
                or view.begin == view.stop
                or view.present(node) == 0
            ):
                continue
            bits = random_bits(random_bits(node.seed, view.column), view.column)
            below = _rows_below(table, lists.entries, criterion.rows, view, node, (bits >> np.uint64(11)) / 2.0**53)
            above, rising = view.present(node) - below, view.turn - view.begin
            # Sweep the side whose rows are all listed; of two such, the smaller.
            from_above = below > rising or (above < below and view.stop - view.begin == frame.n_rows)
            if not from_above:
                start, end = view.begin, view.begin + below
            elif below > rising:
                start, end = view.turn, view.turn + above
            else:
                start, end = view.begin + below, view.missing
            missing_left = above > 0 and bits & np.uint64(1) == 1
            side = criterion.move_all(frame, criterion.clear(frame), lists.entries[start:end])
            if missing_left != from_above:
                side = criterion.move_all(frame, side, lists.entries[view.missing : view.stop])
            offer_cut(
                criterion, frame, side, view, node, rules, columns[view.column], from_above, missing_left != from_above
            )


@inlined
def _rows_below(table: Matrix, entries: Ints, rows: Ints, view: ColumnSpan, node: Record, share: float) -> Any:
    """How many rows lie at or below the point that is `share` of the way from the least to the greatest."""
    low, high = 0, view.present(node) - 1
    least = _value_at(table, entries, rows, view, node, low)
    greatest = _value_at(table, entries, rows, view, node, high)
    if least == greatest:
        return high + 1
    point = max(least, -LARGEST) * (1 - share) + min(greatest, LARGEST) * share
    point = point if least <= point < greatest else least
    while high - low > 1:
        middle = (low + high) >> 1
        if _value_at(table, entries, rows, view, node, middle) <= point:
            low = middle
        else:
            high = middle
    return _nearest_cut(entries, view, node, high)


@inlined
def _nearest_cut(entries: Ints, view: ColumnSpan, node: Record, below: int) -> Any:
    """Within a bin there is no cut: go up to the bin's end or, from the last bin, down to its start."""
    present, rising = view.present(node), view.turn - view.begin
    for step in (1, -1):
        cut = below
        while 0 < cut < present:
            index = view.begin + cut if cut < rising else view.turn + present - cut
            if cut == rising or index == view.missing or entries[index] & NEW_VALUE:
                return cut
            cut += step
    return present


@inlined
def _value_at(table: Matrix, entries: Ints, rows: Ints, view: ColumnSpan, node: Record, order: int) -> Any:
    row = view.row_at(entries, rows, node, order)
    return 0.0 if row == ZERO_ROW else table.at(row, view.column)
