"""`max_bins`: allowing cuts only between bins of about equal numbers of rows."""

import numpy as np

from boxwood.growing.lists import FLAG_BITS, MISSING, NEW_VALUE, DenseLists, Lists
from boxwood.runtime.arrays import Flags, Ints
from boxwood.runtime.compiling import kernel


def bin_lists(lists: Lists, is_category: Flags, max_bins: int) -> dict[int, Ints]:
    """Clear the flags within bins. Returns, per binned column, the rows below and above each edge.

    A sparse column's zeros are one bin; its negative and positive values share the others.
    """
    entries = lists.entries
    if isinstance(lists, DenseLists):
        columns = np.flatnonzero(~is_category)
        stretches = [(column, entries[column * lists.n_rows :][: lists.n_rows], max_bins, False) for column in columns]
    else:
        ends = np.searchsorted(entries >> 32, np.arange(3 * len(is_category) + 1))
        stretches = []
        for column in np.flatnonzero(ends[2::3] - ends[:-1:3] >= max_bins):
            begin, turn, missing = ends[3 * column : 3 * column + 3]
            if np.count_nonzero(entries[begin:missing] & NEW_VALUE) >= max_bins:
                negative_bins = max(1, (max_bins - 2) * (turn - begin) // (missing - begin)) * (turn > begin)
                stretches.append((column, entries[begin:turn], negative_bins, False))
                stretches.append((column, entries[turn:missing], max(1, max_bins - 1 - negative_bins), True))

    edges: dict[int, Ints] = {}
    for column, stretch, bins, falling in stretches:
        places = np.empty(min(bins, len(stretch)), np.int64)
        count = _merge_values(stretch, int(bins), places)
        if count >= 0:
            pairs = (stretch[np.column_stack((places[:count] - 1, places[:count]))] & 0xFFFFFFFF) >> FLAG_BITS
            rows = (pairs[::-1, ::-1] if falling else pairs).astype(np.int32)
            edges[int(column)] = np.concatenate((edges.get(int(column), rows[:0]), rows))
            if isinstance(lists, DenseLists):
                lists.has_ties[column] = True
    return edges


@kernel
def _merge_values(entries: Ints, bins: int, places: Ints) -> int:
    """Fill `places` with where bins begin, after the first. Returns their number, or -1 if all values fit."""
    present = values = 0
    while present < len(entries) and not entries[present] & MISSING:
        values += entries[present] & NEW_VALUE
        present += 1
    if values <= bins:
        return -1
    count = bin_start = 0
    index = 1
    while index < present and not entries[index] & NEW_VALUE:
        index += 1
    while index < present:
        following = index + 1
        while following < present and not entries[following] & NEW_VALUE:
            following += 1
        values -= 1
        bins_left = bins - count
        # Close the bin if this value would overfill it by more than it is short, or if bins are to spare.
        is_full = (index + following - 2 * bin_start) * bins_left >= 2 * (present - bin_start)
        if bins_left > 1 and (is_full or values < bins_left):
            places[count] = bin_start = index
            count += 1
        else:
            entries[index] &= ~NEW_VALUE
        index = following
    return count
