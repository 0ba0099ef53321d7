"""Bins of about equal weight. Rows with the same value always share a bin."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import FLAG_BITS, MISSING, NEW_VALUE, DenseLists, SortedLists


def bin_starts(value_weights: Floats, max_bins: int) -> Ints:
    """Given the weight of each distinct value, in rising order: the values that begin a bin, but for the first."""
    starts = np.empty(min(max_bins, len(value_weights)), np.int64)
    n_starts = _find_bin_starts(value_weights, float(value_weights.sum()), int(max_bins), starts)
    return starts[:n_starts]


@kernel
def _find_bin_starts(value_weights: Floats, total_weight: float, max_bins: int, starts: Ints) -> int:
    return find_bin_starts(value_weights, total_weight, max_bins, starts)


@inlined
def find_bin_starts(value_weights: Floats, total_weight: float, max_bins: int, starts: Ints) -> int:
    """`bin_starts` for kernels. Returns how many entries of `starts` it has filled."""
    n_starts = 0
    bin_weight = 0.0
    remaining_weight = total_weight  # of the open bin and those after it
    for value in range(len(value_weights)):
        remaining_bins = max_bins - n_starts
        # The open bin is full if this value would take it further above its fair share than it is now below.
        is_full = (bin_weight + value_weights[value] / 2) * remaining_bins >= remaining_weight * (1 - 1e-12)
        has_bins_to_spare = len(value_weights) - value < remaining_bins
        if value > 0 and remaining_bins > 1 and (is_full or has_bins_to_spare):
            starts[n_starts] = value
            n_starts += 1
            remaining_weight -= bin_weight
            bin_weight = 0.0
        bin_weight += value_weights[value]
    return n_starts


class _SortedRun(NamedTuple):
    """Entries that are binned together: a dense column's, or a sparse column's on one side of 0."""

    column: int
    entries: Ints
    max_bins: int
    is_falling: bool


def bin_lists(lists: SortedLists, is_category: Flags, max_bins: int, weight: Floats) -> dict[int, Ints]:
    """Make the exact grower cut only between bins, by clearing the `NEW_VALUE` flags inside each.

    Returns, for each column that has more values than bins, the rows just below and just above each edge.
    """
    edges: dict[int, Ints] = {}
    runs = _dense_runs if isinstance(lists, DenseLists) else _sparse_runs
    for run in runs(lists, is_category, max_bins):
        n_present = len(run.entries) - np.count_nonzero(run.entries & MISSING)
        entries = run.entries[:n_present]
        value_starts = np.flatnonzero(entries & NEW_VALUE)
        if len(value_starts) <= run.max_bins:
            continue
        rows = ((entries & 0xFFFFFFFF) >> FLAG_BITS).astype(np.int32)
        value_weights = np.add.reduceat(weight[rows], value_starts)
        starts = value_starts[bin_starts(value_weights, run.max_bins)]
        entries[1:] -= entries[1:] & NEW_VALUE
        entries[starts] |= NEW_VALUE

        pairs = np.column_stack((rows[starts - 1], rows[starts]))
        if run.is_falling:
            pairs = pairs[::-1, ::-1]
        edges[run.column] = np.concatenate((edges.get(run.column, pairs[:0]), pairs))
        if isinstance(lists, DenseLists):
            lists.n_values[run.column] = len(starts) + 1
    return edges


def _dense_runs(lists: SortedLists, is_category: Flags, max_bins: int) -> Iterator[_SortedRun]:
    by_column = lists.entries.reshape(len(is_category), -1)
    for column in np.flatnonzero(~is_category).tolist():
        yield _SortedRun(column=column, entries=by_column[column], max_bins=max_bins, is_falling=False)


def _sparse_runs(lists: SortedLists, is_category: Flags, max_bins: int) -> Iterator[_SortedRun]:
    """A column's zeros are a bin of their own. Its two signs share the other bins by their numbers of cells."""
    entries = lists.entries
    # An entry's high half numbers its part: three to a column, for negative, positive and missing values.
    part_starts = np.searchsorted(entries >> 32, np.arange(3 * len(is_category) + 1))
    n_nonzero = part_starts[2::3] - part_starts[:-1:3]
    for column in np.flatnonzero(n_nonzero >= max_bins).tolist():
        first_negative, first_positive, first_missing = part_starts[3 * column : 3 * column + 3]
        if np.count_nonzero(entries[first_negative:first_missing] & NEW_VALUE) < max_bins:
            continue
        negative = entries[first_negative:first_positive]
        positive = entries[first_positive:first_missing]
        negative_bins = max(1, (max_bins - 2) * len(negative) // n_nonzero[column]) if len(negative) else 0
        positive_bins = max(1, max_bins - 1 - negative_bins)
        yield _SortedRun(column=column, entries=negative, max_bins=negative_bins, is_falling=False)
        yield _SortedRun(column=column, entries=positive, max_bins=positive_bins, is_falling=True)
