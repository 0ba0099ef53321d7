"""Finding the best subset of a column's categories. Missing values count as one more category.

With one number to predict, or two classes, the best subset is a cut along the order of the categories'
means (Fisher 1958; Breiman et al. 1984). Otherwise, or when limits on leaves may bar that cut, a few
categories are tried in every subset. Many are cut along their first principal component (Coppersmith,
Hong and Hosking 1999) and then moved across one at a time while that helps.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.growing.contest import (
    BARRED,
    PERFECT,
    ROUNDING,
    draw,
    grade_split,
    grade_to_reach,
    record_split,
    recorded_view,
    wins,
)
from boxwood.growing.criteria.base import Criterion
from boxwood.growing.lists import NEW_VALUE, DenseLists, View, position
from boxwood.growing.records import NO_SPLIT, NONE_MISSING, Frame, Side
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel

MOST_TO_ENUMERATE = 10
QUICKER_TO_ENUMERATE = 4
POWER_ITERATIONS = 6
IMPROVING_PASSES = 3
KEY_STEPS = 2.0**30

# What `search_categories` is to do.
SEARCH, ONE_COLUMN_EACH, MARK = 0, 1, 2


class Groups(NamedTuple):
    """One thread's room for the categories of one column at one node."""

    starts: Ints  # in the column's entries
    sums: Floats  # weight, then each slot
    chosen: Flags
    keys: Floats
    order: Ints  # two rows: a merge sort goes back and forth
    direction: Floats


class Marks(NamedTuple):
    goes_right: Ints
    levels: Ints  # node, a row that has the category, child


def make_groups(most_categories: int, width: int) -> Groups:
    room = most_categories + 2
    return Groups(
        np.empty(room, np.int64),
        np.empty((room, width + 1)),
        np.empty(room, np.bool_),
        np.empty(room),
        np.empty((2, room), np.int64),
        np.empty(width),
    )


@kernel
def search_categories(
    criterion: Criterion,
    lists: DenseLists,
    nodes: Array,
    rules: Record,
    columns: Array,
    groups: Groups,
    job: int,
    marks: Marks,
) -> None:
    """As `search_thresholds`. A subset is not stored: the job `MARK` finds the winner's again, and applies it."""
    for index in range(1 if job == ONE_COLUMN_EACH else len(nodes)):
        node = nodes[index]
        if not node.is_open or (job == MARK and (node.column == NO_SPLIT or not node.by_category)):
            continue
        frame = criterion.frame(node)
        for cursor in range(1 if job == MARK else len(lists.columns)):
            view = recorded_view(node) if job == MARK else lists.column_at(node, cursor)[0]
            if job == ONE_COLUMN_EACH:
                node = nodes[view.column]
            rank = columns[view.column].rank
            if job != MARK and grade_to_reach(node, view.column, rank) > PERFECT:
                continue
            entries = lists.entries[view.begin : view.stop]
            count = _find_groups(entries, groups.starts)
            if count < 2:
                continue
            grade = _best_subset(criterion, frame, entries, groups, count, node, rules, view.column)
            if job == MARK:
                _mark(criterion.rows, entries, groups, count, node, view, marks)
            elif wins(node, grade, rank << 32):
                record_split(node, view, grade, rank << 32)
                node.by_category = True
                node.below = count - (view.missing < view.stop)


@inlined
def _find_groups(entries: Ints, starts: Ints) -> Any:
    count = np.uint64(0)
    for index in range(len(entries)):
        starts[count] = index
        count += np.uint64(entries[index] & NEW_VALUE)
    starts[count] = len(entries)
    return np.int64(count)


@inlined
def _best_subset(
    criterion: Criterion,
    frame: Frame,
    entries: Ints,
    groups: Groups,
    count: int,
    node: Record,
    rules: Record,
    column: int,
) -> Any:
    """Leaves the subset in `groups.chosen`, and returns its grade.

    Every method is a sequence of single categories changing sides, so one loop serves them all.
    """
    chosen = groups.chosen
    for group in range(count):
        criterion.tabulate(
            frame, entries[groups.starts[group] : groups.starts[group + 1]], groups.sums[group]
        )
        chosen[group] = False
    one_dimensional = criterion.is_one_dimensional(frame)
    order_suffices = (
        one_dimensional and rules.min_leaf_rows == 1 and rules.min_leaf_weight <= 0 and not rules.is_monotone
    )
    enumerate_all = (
        count <= (QUICKER_TO_ENUMERATE if order_suffices else MOST_TO_ENUMERATE) and not rules.random_cuts
    )
    order, steps = groups.order[0], count - 1
    if rules.random_cuts:
        steps = _shuffle_half(order, count, draw(node.seed, column))
    elif enumerate_all:
        steps = (1 << (count - 1)) - 1
    else:
        _project(groups, count, criterion.group_width(frame), 0 if one_dimensional else POWER_ITERATIONS)
        _sort_by_key(groups, count, 1e-4 * np.sqrt(node.loss / node.weight))

    side = criterion.clear(frame)
    best, best_step = BARRED, 0
    for step in range(1, steps + 1):
        side = _switch(
            criterion, frame, side, entries, groups, _lowest_bit(step) if enumerate_all else order[step - 1]
        )
        if step == steps or not rules.random_cuts:
            grade = grade_split(criterion, frame, side, node, rules, 0)
            if grade > best:
                best, best_step = grade, step
    if enumerate_all or order_suffices or rules.random_cuts:
        for group in range(count):
            if enumerate_all:
                chosen[group] = (best_step ^ (best_step >> 1)) >> group & 1  # the steps follow a Gray code
            elif best_step <= group < steps:
                chosen[order[group]] = False
        return best

    for step in range(best_step, steps):
        side = _switch(criterion, frame, side, entries, groups, order[step])
    attempt, last_gain, undoing = 0, -1, False
    while attempt <= last_gain + count and attempt < IMPROVING_PASSES * count:
        side = _switch(criterion, frame, side, entries, groups, attempt % count)
        grade = BARRED if undoing else grade_split(criterion, frame, side, node, rules, 0)
        if grade > best:
            best, last_gain = grade, attempt
        undoing = not undoing and last_gain != attempt
        attempt += not undoing
    return best


@inlined
def _switch(
    criterion: Criterion, frame: Frame, side: Side, entries: Ints, groups: Groups, group: int
) -> Side:
    sign = 1 - 2 * groups.chosen[group]
    groups.chosen[group] = sign > 0
    members = entries[groups.starts[group] : groups.starts[group + 1]]
    return criterion.move_group(frame, side, members, groups.sums[group], sign)


@inlined
def _lowest_bit(number: int) -> int:
    bit = 0
    while not number >> bit & 1:
        bit += 1
    return bit


@inlined
def _shuffle_half(order: Ints, count: int, seed: Any) -> int:
    """List a random subset, neither empty nor whole, and return its size."""
    size = attempt = 0
    while size == 0 or size == count:
        size = 0
        for group in range(count):
            order[size] = group
            size += np.int64(draw(seed, attempt * count + group) >> np.uint64(63))  # type: ignore[assignment]
        attempt += 1
    return size


@inlined
def _project(groups: Groups, count: int, width: int, iterations: int) -> None:
    """Each category's mean along a direction that power iteration turns toward the principal component."""
    sums, keys, direction = groups.sums, groups.keys, groups.direction
    for slot in range(width):
        direction[slot] = (slot + 1) * ROUNDING % 1.0  # irregular, so no symmetry of the data hides from it
    for iteration in range(iterations + 1):
        total = weight = 0.0
        for group in range(count):
            along = 0.0
            for slot in range(width):
                along += sums[group, slot + 1] * direction[slot]
            keys[group] = along / sums[group, 0]
            total += along
            weight += sums[group, 0]
        if iteration < iterations:
            for slot in range(width):
                direction[slot] = 0.0
            for group in range(count):
                for slot in range(width):
                    direction[slot] += (keys[group] - total / weight) * sums[group, slot + 1]
            length = 1e-300
            for slot in range(width):
                length += abs(direction[slot])
            for slot in range(width):
                direction[slot] /= length


@inlined
def _sort_by_key(groups: Groups, count: int, least_range: float) -> None:
    """Keys are rounded first, so that those equal but for rounding errors keep their categories' order."""
    keys, source, merged = groups.keys, groups.order[0], groups.order[1]
    low = high = keys[0]
    for group in range(count):
        low = keys[group] if keys[group] < low else low
        high = keys[group] if keys[group] > high else high
    scale = KEY_STEPS / (high - low + least_range)
    for group in range(count):
        source[group] = np.int64((keys[group] - low) * scale + ROUNDING) << 32 | group
    run = 1
    while run < count:
        for start in range(0, count, 2 * run):
            left, middle = start, start + run if start + run < count else count
            right, end = middle, middle + run if middle + run < count else count
            for place in range(start, end):
                first, second = source[np.uint64(left)], source[np.uint64(right)]
                takes_left = (right == end) | ((left < middle) & (first < second))
                merged[np.uint64(place)] = first if takes_left else second
                left += takes_left
                right += 1 - takes_left
        source, merged = merged, source
        run *= 2
    for place in range(count):
        groups.order[0, place] = source[place] & 0xFFFFFFFF


@inlined
def _mark(
    rows: Ints, entries: Ints, groups: Groups, count: int, node: Record, view: View, marks: Marks
) -> None:
    """The first category's side is the left one."""
    node.missing_child = NONE_MISSING
    for group in range(count):
        child = groups.chosen[group] != groups.chosen[0]
        for index in range(groups.starts[group], groups.starts[group + 1]):
            marks.goes_right[position(entries[index])] = child
        if group < node.below:
            level = marks.levels[node.first_level + group]
            level[0], level[1], level[2] = node.id, rows[position(entries[groups.starts[group]])], child
        else:
            node.missing_child = child
