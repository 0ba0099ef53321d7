"""`max_bins`: allowing cuts only between bins of about equal weight."""

from collections.abc import Iterator

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import FLAG_BITS, MISSING, NEW_VALUE, DenseLists, SortedLists


def bin_starts(value_weights: Floats, bins: int) -> Ints:
    """Which of a column's rising values begin a bin, the first one aside. No value is ever divided."""
    starts = np.empty(min(bins, len(value_weights)), np.int64)
    return starts[: _fill_bins(value_weights, float(value_weights.sum()), int(bins), starts)]


@kernel
def _fill_bins(value_weights: Floats, weight_left: float, bins: int, starts: Ints) -> int:
    return fill_bins(value_weights, weight_left, bins, starts)


@inlined
def fill_bins(value_weights: Floats, weight_left: float, bins: int, starts: Ints) -> int:
    count, in_bin = 0, 0.0
    for value in range(len(value_weights)):
        bins_left = bins - count
        # Close the bin if this value would overfill it by more than it is short, or if bins are to spare.
        is_full = (in_bin + value_weights[value] / 2) * bins_left >= weight_left * (1 - 1e-12)
        if value and bins_left > 1 and (is_full or len(value_weights) - value < bins_left):
            starts[count] = value
            count, weight_left, in_bin = count + 1, weight_left - in_bin, 0.0
        in_bin += value_weights[value]
    return count


def bin_lists(lists: SortedLists, is_category: Flags, max_bins: int, weight: Floats) -> dict[int, Ints]:
    """Clear the flags within bins. Returns, per binned column, the rows below and above each edge."""
    edges: dict[int, Ints] = {}
    for column, entries, bins, falling in _stretches(lists, is_category, max_bins):
        entries = entries[: len(entries) - np.count_nonzero(entries & MISSING)]
        firsts = np.flatnonzero(entries & NEW_VALUE)
        if len(firsts) <= bins:
            continue
        rows = ((entries & 0xFFFFFFFF) >> FLAG_BITS).astype(np.int32)
        starts = firsts[bin_starts(np.add.reduceat(weight[rows], firsts), bins)]
        entries[1:] -= entries[1:] & NEW_VALUE
        entries[starts] |= NEW_VALUE
        pairs = np.column_stack((rows[starts - 1], rows[starts]))
        edges[column] = np.concatenate((edges.get(column, pairs[:0]), pairs[::-1, ::-1] if falling else pairs))
        if isinstance(lists, DenseLists):
            lists.n_values[column] = len(starts) + 1
    return edges


def _stretches(lists: SortedLists, is_category: Flags, max_bins: int) -> Iterator[tuple[int, Ints, int, bool]]:
    """Column, entries, bins and whether the values fall. A sparse column's zeros are a bin of their own."""
    entries = lists.entries
    if isinstance(lists, DenseLists):
        for column in np.flatnonzero(~is_category).tolist():
            yield column, entries[column * lists.n_rows :][: lists.n_rows], max_bins, False
        return
    ends = np.searchsorted(entries >> 32, np.arange(3 * len(is_category) + 1))
    for column in np.flatnonzero(ends[2::3] - ends[:-1:3] >= max_bins).tolist():
        begin, turn, missing = ends[3 * column : 3 * column + 3]
        if np.count_nonzero(entries[begin:missing] & NEW_VALUE) >= max_bins:
            negative_bins = max(1, (max_bins - 2) * (turn - begin) // (missing - begin)) * (turn > begin)
            yield column, entries[begin:turn], negative_bins, False
            yield column, entries[turn:missing], max(1, max_bins - 1 - negative_bins), True
