"""Carrying out the splits that were found: moving rows to the children, and bringing the sorted lists into line."""

from typing import NamedTuple

import numpy as np

from boxwood.growers.nodes import link_children, record_leaf
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import FLAG_BITS, DenseLists, SortedLists, SparseLists, position
from boxwood.splitting.records import ACTIVE_NODE, NO_ROW, NO_SPLIT, OBLIQUE_SPLIT, recorded_span
from boxwood.splitting.running_sums.base import RunningSums


class RowArrays(NamedTuple):
    """Everything that is kept by position. Nodes own separate positions, so threads share these."""

    # The running sums' own arrays, which are given apart so that one compiled kernel serves all criteria.
    rows: Ints
    target: Array  # positions by outputs
    weight: Floats
    # Buffers.
    goes_right: Ints  # 1 or 0
    shift: Ints  # what to add to a list entry so that it names the row's new position
    spare: Floats


@kernel
def plan_children(nodes: Array) -> tuple[int, int, int, int]:
    """Give each split its place among the results.

    Returns the numbers of children and of listed categories, and the rows in all splits and in the largest.
    """
    n_children = 0
    n_levels = 0
    n_rows = 0
    most_rows = 0
    for index in range(len(nodes)):
        node = nodes[index]
        node.first_child = n_children
        node.first_level = n_levels
        if node.column == NO_SPLIT:
            continue
        n_children += 2
        if node.is_categorical:
            n_levels += node.n_levels
        size = node.end - node.start
        n_rows += size
        most_rows = size if size > most_rows else most_rows
    return n_children, n_levels, n_rows, most_rows


@kernel
def partition_rows(
    arrays: RowArrays, entries: Ints, nodes: Array, children: Array, first_id: int, records: Array
) -> None:
    """Move each split node's left rows before its right ones. Category and oblique splits are marked already."""
    for index in range(len(nodes)):
        node = nodes[index]
        if node.column == NO_SPLIT:
            continue
        record = records[node.id]
        link_children(node, record, children, first_id)
        if not node.is_categorical and node.column != OBLIQUE_SPLIT:
            _mark_threshold(entries, arrays.rows, node, record, arrays.goes_right)
        shift = arrays.shift[node.start : node.end]
        spare = arrays.spare[node.start : node.end]
        n_left = _find_shifts(arrays.goes_right[node.start : node.end], shift)
        _rearrange(arrays.rows[node.start : node.end], shift, spare)
        for output in range(arrays.target.shape[1]):
            _rearrange(arrays.target[node.start : node.end, output], shift, spare)
        _rearrange(arrays.weight[node.start : node.end], shift, spare)
        left = children[node.first_child]
        right = children[node.first_child + 1]
        left.start = node.start
        left.end = node.start + n_left
        right.start = left.end
        right.end = node.end


@inlined
def _mark_threshold(entries: Ints, rows: Ints, node: Record, record: Record, goes_right: Ints) -> None:
    """Mark each of the node's rows with its child, and record the two rows that the cut passes between."""
    span = recorded_span(node)
    n_below = np.int64(node.n_below)
    n_above = span.n_present(node) - n_below
    n_rising = span.falling_begin - span.begin
    has_unlisted_zeros = span.end - span.begin < node.end - node.start
    # Mark all rows for one child, and then visit the other child's: the fewer, if both are listed.
    if n_below > n_rising:
        visits_right = True
        start, end = span.falling_begin, span.falling_begin + n_above
    elif has_unlisted_zeros or 2 * n_below < n_rising:
        visits_right = False
        start, end = span.begin, span.begin + n_below
    else:
        visits_right = True
        start, end = span.begin + n_below, span.missing_begin  # type: ignore[assignment]
    for place in range(np.uint32(node.start), np.uint32(node.end)):
        goes_right[place] = not visits_right
    for index in range(np.uint64(start), np.uint64(end)):
        goes_right[position(entries[index])] = visits_right
    for index in range(np.uint64(span.missing_begin), np.uint64(span.end)):
        goes_right[position(entries[index])] = node.missing_child
    record.low_row = span.row_at(entries, rows, node, n_below - 1)
    record.high_row = span.row_at(entries, rows, node, n_below) if n_above else NO_ROW


@inlined
def _find_shifts(goes_right: Ints, shift: Ints) -> int:
    """Returns the number of left rows."""
    n_left = len(shift)
    for place in range(len(shift)):
        n_left -= goes_right[place]
    rights_before = 0
    for place in range(len(shift)):
        # A left row moves down past the right ones before it, and a right row up past the left ones after it. Which
        # it is cannot be predicted, so a factor of 0 or 1 stands in for a branch.
        lefts_after = n_left - (place - rights_before)
        distance = goes_right[place] * (lefts_after + rights_before) - rights_before
        shift[place] = distance << FLAG_BITS
        rights_before += goes_right[place]
    return n_left


@inlined
def _rearrange(values: Array, shift: Ints, spare: Floats) -> None:
    for place in range(len(values)):
        new_place = place + (np.int32(shift[place]) >> FLAG_BITS)
        spare[np.uint32(new_place)] = values[place]
    for place in range(len(values)):
        values[place] = spare[place]


@kernel
def summarise_nodes(sums: RunningSums, nodes: Array, rules: Record, records: Array, values: Floats) -> None:
    """Total the rows of new nodes, and record them as leaves."""
    for index in range(len(nodes)):
        node = nodes[index]
        sums.summarise(node, values[node.id])
        record_leaf(node, records[node.id], rules)


@kernel
def partition_lists(lists: SortedLists, nodes: Array, children: Array, shift: Ints, spare: Ints) -> None:
    """Bring the lists into line with the rows that `partition_rows` has moved by `shift`."""
    for index in range(len(nodes)):
        node = nodes[index]
        if node.column == NO_SPLIT:
            continue
        left = children[node.first_child]
        right = children[node.first_child + 1]
        if left.is_splittable or right.is_splittable:
            lists.partition(node, left, right, shift, spare)


def keep_rows(lists: SortedLists, chosen: Flags) -> SortedLists:
    """Narrow the lists, in place, to the chosen rows. It is a split whose right child is forgotten."""
    n_chosen = np.count_nonzero(chosen)
    is_dense = isinstance(lists, DenseLists)
    n_entries = len(chosen) if is_dense else len(lists.entries)
    root = np.zeros(1, ACTIVE_NODE)
    root["end"] = len(chosen)
    root["end_entry"] = n_entries
    children = np.zeros(2, ACTIVE_NODE)
    children["start"][1] = n_chosen
    children["is_splittable"] = True

    chosen_so_far = np.cumsum(chosen, dtype=np.int32)
    places = np.arange(len(chosen), dtype=np.int32)
    distance = np.where(chosen, chosen_so_far - 1 - places, np.int32(n_chosen) - chosen_so_far)
    partition_lists(lists, root, children, distance << FLAG_BITS, np.empty(n_entries + 1, lists.entries.dtype))
    return lists if is_dense else SparseLists(lists.entries[: children["end_entry"][0]])
