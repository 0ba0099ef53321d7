"""Carrying out the splits that were found: moving rows, and opening the children."""

from typing import NamedTuple

import numpy as np

from boxwood.growers.nodes import link_children, record_leaf
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import FLAG_BITS, DenseLists, SortedLists, SparseLists
from boxwood.splitting.records import ACTIVE_NODE, NO_SPLIT, OBLIQUE_SPLIT
from boxwood.splitting.running_sums.base import RunningSums
from boxwood.splitting.sorted_scan import mark_threshold


class Moves(NamedTuple):
    """By position. Nodes own separate positions, so threads share these."""

    goes_right: Ints
    shift: Ints  # what to add to a list entry so that it names the row's new position
    spare: Floats


@kernel
def plan_children(nodes: Array) -> tuple[int, int, int, int]:
    """Give each split its place among the results.

    Returns the numbers of children and of listed categories, and the rows in all and in the largest split.
    """
    children = levels = rows = largest = 0
    for index in range(len(nodes)):
        node = nodes[index]
        node.first_child, node.first_level = children, levels
        if node.column != NO_SPLIT:
            children += 2
            levels += node.n_below * node.is_categorical
            rows += node.end - node.start
            largest = node.end - node.start if node.end - node.start > largest else largest
    return children, levels, rows, largest


@kernel
def share_nodes(nodes: Array, rows: int, starts: Ints, first_children: Ints) -> None:
    """Cut planned nodes into runs that split about equal numbers of rows."""
    runs = len(starts) - 1
    run = passed = children = 0
    for index in range(len(nodes)):
        node = nodes[index]
        if node.column != NO_SPLIT:
            size = node.end - node.start
            while run < runs and run * rows <= (passed + size // 2) * runs:
                starts[run], first_children[run] = index, children
                run += 1
            passed += size
            children += 2
    for last in range(run, runs + 1):
        starts[last], first_children[last] = len(nodes), children


@kernel
def divide(
    rows: Ints,
    target: Array,
    weight: Floats,
    entries: Ints,
    nodes: Array,
    children: Array,
    first_id: int,
    made: Array,
    moves: Moves,
) -> None:
    """Move each split node's left rows before its right ones. Category and formula splits are marked already."""
    for index in range(len(nodes)):
        node = nodes[index]
        if node.column == NO_SPLIT:
            continue
        record = made[node.id]
        link_children(node, record, children, first_id)
        if not node.is_categorical and node.column != OBLIQUE_SPLIT:
            mark_threshold(entries, rows, node, record, moves.goes_right)
        goes_right, shift = moves.goes_right[node.start : node.end], moves.shift[node.start : node.end]
        n_left = _find_shifts(goes_right, shift)
        spare = moves.spare[node.start : node.end]
        _rearrange(rows[node.start : node.end], shift, spare)
        for output in range(target.shape[1]):
            _rearrange(target[node.start : node.end, output], shift, spare)
        _rearrange(weight[node.start : node.end], shift, spare)
        for side in range(2):
            child = children[node.first_child + side]
            child.start = node.start + side * n_left
            child.end = node.end if side else node.start + n_left


@inlined
def _find_shifts(goes_right: Ints, shift: Ints) -> int:
    n_left = len(shift)
    for place in range(len(shift)):
        n_left -= goes_right[place]
    rights_before = 0
    for place in range(len(shift)):
        # A left row moves down past the right ones before it; a right row up past the left ones after it.
        shift[place] = (goes_right[place] * (n_left - place + 2 * rights_before) - rights_before) << FLAG_BITS
        rights_before += goes_right[place]
    return n_left


@inlined
def _rearrange(values: Array, shift: Ints, spare: Floats) -> None:
    for place in range(len(values)):
        spare[np.uint32(place + (np.int32(shift[place]) >> FLAG_BITS))] = values[place]
    for place in range(len(values)):
        values[place] = spare[place]


@kernel
def open_nodes(criterion: RunningSums, nodes: Array, rules: Record, made: Array, values: Floats) -> None:
    for index in range(len(nodes)):
        node = nodes[index]
        criterion.summarise(node, values[node.id])
        record_leaf(node, made[node.id], rules)


@kernel
def partition_lists(lists: SortedLists, nodes: Array, children: Array, shift: Ints, spare: Ints) -> None:
    """Bring the lists into line with rows that `divide` has moved by `shift`."""
    for index in range(len(nodes)):
        node = nodes[index]
        if node.column != NO_SPLIT:
            left, right = children[node.first_child], children[node.first_child + 1]
            if left.is_splittable or right.is_splittable:
                lists.follow(node, left, right, shift, spare)


def keep_rows(lists: SortedLists, chosen: Flags) -> SortedLists:
    """Narrow the lists, in place, to the chosen rows: it is a split whose right child is forgotten."""
    split, children = np.zeros(1, ACTIVE_NODE), np.zeros(2, ACTIVE_NODE)
    kept = np.count_nonzero(chosen)
    split["end"], children["start"][1], children["is_splittable"] = len(chosen), kept, True
    before = np.cumsum(chosen, dtype=np.int32)
    places = np.arange(len(chosen), dtype=np.int32)
    shift = np.where(chosen, before - 1 - places, np.int32(kept) - before) << FLAG_BITS
    is_dense = isinstance(lists, DenseLists)
    split["end_entry"] = 0 if is_dense else len(lists.entries)
    spare = np.empty((len(chosen) if is_dense else len(lists.entries)) + 1, lists.entries.dtype)
    partition_lists(lists, split, children, shift, spare)
    return lists if is_dense else SparseLists(lists.entries[: children["end_entry"][0]])
