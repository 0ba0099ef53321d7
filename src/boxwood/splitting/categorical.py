"""Finding the best subset of a column's categories. Missing values count as one more category.

With one number to predict, or two classes, the best subset is a cut along the order of the categories'
means (Fisher 1958; Breiman et al. 1984). Otherwise, or when limits on leaves may bar that cut, a few
categories are tried in every subset. Many are cut along their first principal component (Coppersmith,
Hong and Hosking 1999) and then moved across one at a time while that helps.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits
from boxwood.sorting.lists import NEW_VALUE, ColumnSpan, DenseLists, position
from boxwood.splitting.category_order import CategoryWorkspace, list_random_subset, project_categories, sort_categories
from boxwood.splitting.compare import FULL_GAIN, NOT_ALLOWED, discounted, is_better, least_winning_gain
from boxwood.splitting.node_association import node_reliability
from boxwood.splitting.records import NO_SPLIT, NONE_MISSING, NodeTotals, ScanState, record_split, recorded_span
from boxwood.splitting.running_sums.base import RunningSums, rate_split
from boxwood.splitting.screening import THINLY_FILLED, ScreenedRows, credited_share

MOST_TO_ENUMERATE = 10
QUICKER_TO_ENUMERATE = 4
POWER_ITERATIONS = 6
# Up to this many categories, the search also starts from a few other directions.
MOST_TO_RESTART, RESTARTS = 64, 3
IMPROVING_PASSES = 3
MOST_TO_SEARCH_FIRST = 256

# What `search_categories` is to do.
SEARCH, ONE_COLUMN_EACH, MARK = 0, 1, 2


class Marks(NamedTuple):
    goes_right: Ints
    levels: Ints  # node, a row that has the category, child


@kernel
def search_categories(
    criterion: RunningSums,
    lists: DenseLists,
    nodes: Array,
    rules: Record,
    columns: Array,
    groups: CategoryWorkspace,
    evidence: ScreenedRows,
    tally: Floats,
    job: int,
    marks: Marks,
) -> None:
    """As `search_thresholds`. A subset is not stored: the job `MARK` finds the winner's again, and applies it."""
    for index in range(1 if job == ONE_COLUMN_EACH else len(nodes)):
        node = nodes[index]
        if not node.is_splittable or (job == MARK and (node.column == NO_SPLIT or not node.is_categorical)):
            continue
        frame = criterion.frame(node)
        for cursor in range(1 if job == MARK else len(lists.columns)):
            view = recorded_span(node) if job == MARK else lists.column_at(node, cursor)[0]
            if job == ONE_COLUMN_EACH:
                node = nodes[view.column]
            rank = columns[view.column].rank
            needed = 0.0 if job == MARK else least_winning_gain(node, view.column, rank)
            if needed > FULL_GAIN:
                continue
            entries = lists.entries[view.begin : view.stop]
            count = _find_groups(entries, groups.starts)
            if count < 2:
                continue
            free_categories, starts = columns[view.column].free_categories, groups.starts[: count + 1]
            is_tested = job != MARK and count > free_categories
            # So many categories would win by chance, and a failed test saves their search. Others may not need one.
            is_tested_first = is_tested and (count > MOST_TO_SEARCH_FIRST or free_categories == THINLY_FILLED)
            share = 1.0
            if is_tested_first:
                reliable, explained = node_reliability(evidence, criterion.rows, entries, starts, tally)
                share = credited_share(reliable, count, free_categories, rules.random_cuts)
                # No subset explains more than the categories do apart. The margin is for rounding.
                most_gain = min(explained + 1e-6, 1.0) if rules.gain_is_scatter else 1.0
                if discounted(most_gain * FULL_GAIN, share) < needed:
                    continue
            for group in range(count):
                criterion.tabulate(frame, entries[starts[group] : starts[group + 1]], groups.sums[group])
            grade = best_subset(criterion, frame, entries, groups, count, node, rules, view.column)
            if job == MARK:
                _mark(criterion.rows, entries, groups, count, node, view, marks)
                continue
            if is_tested and not is_tested_first and grade >= needed:
                reliable = node_reliability(evidence, criterion.rows, entries, starts, tally)[0]
                share = credited_share(reliable, count, free_categories, rules.random_cuts)
            offer_subset(node, view, count, discounted(grade, share), rank)


@inlined
def offer_subset(node: Record, view: ColumnSpan, count: int, grade: float, rank: int) -> bool:
    if not is_better(node, grade, rank << 32):
        return False
    record_split(node, view, grade, rank << 32)
    node.is_categorical = True
    node.n_below = count - (view.missing < view.stop)
    return True


@inlined
def _find_groups(entries: Ints, starts: Ints) -> Any:
    count = np.uint64(0)
    for index in range(len(entries)):
        starts[count] = index
        count += np.uint64(entries[index] & NEW_VALUE)
    starts[count] = len(entries)
    return np.int64(count)


@inlined
def best_subset(
    criterion: RunningSums,
    frame: NodeTotals,
    entries: Ints,
    groups: CategoryWorkspace,
    count: int,
    node: Record,
    rules: Record,
    column: int,
) -> Any:
    """From the groups' sums. Leaves the subset in `groups.in_best_subset`, and returns its grade.

    Every method is a walk in which one category changes sides at a time, so one loop serves them all.
    """
    order, swept = groups.order, groups.is_scanned
    one_dimensional, is_random = criterion.is_one_dimensional(frame), rules.random_cuts
    is_limited = (rules.min_leaf_rows > 1) | (rules.min_leaf_weight > 0) | rules.is_monotone
    order_suffices = one_dimensional & (not is_limited)
    enumerates = (count <= (QUICKER_TO_ENUMERATE if order_suffices else MOST_TO_ENUMERATE)) & (not is_random)
    improves = not (enumerates | order_suffices | is_random)

    overall = NOT_ALLOWED
    for start in range(1 + RESTARTS * (improves & (count <= MOST_TO_RESTART) & (not one_dimensional))):
        steps = (1 << (count - 1)) - 1 if enumerates else count - 1
        if is_random:
            steps = list_random_subset(order, count, random_bits(node.seed, column))
        elif not enumerates:
            iterations = 0 if one_dimensional or start else POWER_ITERATIONS
            project_categories(groups, count, criterion.group_width(frame), start, iterations)
            sort_categories(groups, count, 1e-4 * np.sqrt(node.loss / node.weight))
        for group in range(count):
            swept[group] = False
        side, best, best_step = criterion.clear(frame), NOT_ALLOWED, 0
        for step in range(1, steps + 1):
            side = _switch(
                criterion, frame, side, entries, groups, _lowest_bit(step) if enumerates else order[step - 1]
            )
            grade = NOT_ALLOWED if is_random and step < steps else rate_split(criterion, frame, side, node, rules, 0)
            if grade > best:
                best, best_step = grade, step
        if improves:
            best = _improve(criterion, frame, side, entries, groups, count, node, rules, best, best_step)
        elif enumerates:
            for group in range(count):
                swept[group] = (best_step ^ (best_step >> 1)) >> group & 1  # the steps follow a Gray code
        else:
            for step in range(best_step, steps):
                swept[order[step]] = False
        if best > overall:
            overall = best
            for group in range(count):
                groups.in_best_subset[group] = swept[group]
    return overall


@inlined
def _improve(
    criterion: RunningSums,
    frame: NodeTotals,
    side: ScanState,
    entries: Ints,
    groups: CategoryWorkspace,
    count: int,
    node: Record,
    rules: Record,
    best: float,
    best_step: int,
) -> Any:
    """Go back to the best cut along the order, then try each category on the other side, while that helps."""
    attempt, last_gain, undoing = best_step - (count - 1), -1, False
    while attempt <= last_gain + count and attempt < IMPROVING_PASSES * count:
        going_back = attempt < 0
        group = groups.order[count - 1 + attempt] if going_back else attempt % count
        side = _switch(criterion, frame, side, entries, groups, group)
        grade = NOT_ALLOWED if undoing or going_back else rate_split(criterion, frame, side, node, rules, 0)
        if grade > best:
            best, last_gain = grade, attempt
        undoing = not (undoing or going_back or last_gain == attempt)
        attempt += not undoing
    return best


@inlined
def _switch(
    criterion: RunningSums, frame: NodeTotals, side: ScanState, entries: Ints, groups: CategoryWorkspace, group: int
) -> ScanState:
    sign = 1 - 2 * groups.is_scanned[group]
    groups.is_scanned[group] = sign > 0
    members = entries[groups.starts[group] : groups.starts[group + 1]]
    return criterion.move_group(frame, side, members, groups.sums[group], sign)


@inlined
def _lowest_bit(number: int) -> int:
    bit = 0
    while not number >> bit & 1:
        bit += 1
    return bit


@inlined
def _mark(
    rows: Ints, entries: Ints, groups: CategoryWorkspace, count: int, node: Record, view: ColumnSpan, marks: Marks
) -> None:
    """The first category's side is the left one."""
    node.missing_child = NONE_MISSING
    for group in range(count):
        child = groups.in_best_subset[group] != groups.in_best_subset[0]
        for index in range(groups.starts[group], groups.starts[group + 1]):
            marks.goes_right[position(entries[index])] = child
        if group < node.n_below:
            level = marks.levels[node.first_level + group]
            level[0], level[1], level[2] = node.id, rows[position(entries[groups.starts[group]])], child
        else:
            node.missing_child = child
