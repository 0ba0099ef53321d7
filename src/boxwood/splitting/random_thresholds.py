"""The thresholds of `splitter="random"`: one for each column, uniform between its least and greatest value."""

from typing import Any

import numpy as np

from boxwood.binning.cut_points import LARGEST
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.matrices import Matrix
from boxwood.runtime.random_bits import random_bits
from boxwood.sorting.lists import NEW_VALUE, ZERO_ROW, SortedLists
from boxwood.splitting.compare import FULL_GAIN, least_winning_gain
from boxwood.splitting.running_sums.base import RunningSums
from boxwood.splitting.sorted_scan import ColumnScan, offer_cut


@kernel
def try_random_thresholds(
    sums: RunningSums, lists: SortedLists, nodes: Array, rules: Record, columns: Array, table: Matrix
) -> None:
    """Improve each node's best split. Rows with missing values go to a random side."""
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.is_splittable:
            continue
        totals = sums.node_totals(node)
        cursor, last_cursor = lists.cursor_range(node)
        while cursor < last_cursor:
            span, cursor = lists.column_at(node, cursor)
            info = columns[span.column]
            has_values = span.begin < span.end and span.n_present(node) > 0
            if not has_values or least_winning_gain(node, span.column, info.rank) > FULL_GAIN:
                continue
            scan = ColumnScan(entries=lists.entries, span=span, info=info, node=node, rules=rules)
            # Mixed twice, since feature sampling has chosen the column for having low bits after once.
            bits = random_bits(random_bits(node.seed, span.column), span.column)
            n_below = _rows_below(table, sums.rows, scan, (bits >> np.uint64(11)) / 2.0**53)
            n_above = span.n_present(node) - n_below
            missing_left = n_above > 0 and bits & np.uint64(1) == 1

            # Scan the side whose rows are all listed; of two such, the smaller.
            if n_below > span.falling_begin - span.begin:
                from_above = True
                start, end = span.falling_begin, span.falling_begin + n_above
            elif n_above < n_below and span.end - span.begin == totals.n_rows:
                from_above = True
                start, end = span.begin + n_below, span.missing_begin
            else:
                from_above = False
                start, end = span.begin, span.begin + n_below
            side = sums.move_rows(totals, sums.empty_side(totals), lists.entries[start:end])
            includes_missing = missing_left != from_above
            if includes_missing:
                side = sums.move_rows(totals, side, lists.entries[span.missing_begin : span.end])
            offer_cut(sums, totals, scan, side, from_above, includes_missing)


@inlined
def _rows_below(table: Matrix, rows: Ints, scan: ColumnScan, share: float) -> Any:
    """How many rows lie at or below the point that is `share` of the way from the least value to the greatest."""
    low = 0
    high = scan.span.n_present(scan.node) - 1
    least = _value_at(table, rows, scan, low)
    greatest = _value_at(table, rows, scan, high)
    if least == greatest:
        return high + 1
    point = max(least, -LARGEST) * (1 - share) + min(greatest, LARGEST) * share
    if not least <= point < greatest:  # by rounding
        point = least
    while high - low > 1:
        middle = (low + high) >> 1
        if _value_at(table, rows, scan, middle) <= point:
            low = middle
        else:
            high = middle
    return _nearest_cut(scan, high)


@inlined
def _nearest_cut(scan: ColumnScan, n_below: int) -> Any:
    """Within a bin there is no cut: go up to the bin's end or, from the last bin, down to its start."""
    span = scan.span
    n_present = span.n_present(scan.node)
    n_rising = span.falling_begin - span.begin
    for step in (1, -1):
        cut = n_below
        while 0 < cut < n_present:
            index = span.begin + cut if cut < n_rising else span.falling_begin + n_present - cut
            borders_zeros = cut == n_rising or index == span.missing_begin
            if borders_zeros or scan.entries[index] & NEW_VALUE:
                return cut
            cut += step
    return n_present


@inlined
def _value_at(table: Matrix, rows: Ints, scan: ColumnScan, order: int) -> Any:
    row = scan.span.row_at(scan.entries, rows, scan.node, order)
    return 0.0 if row == ZERO_ROW else table.at(row, scan.span.column)
