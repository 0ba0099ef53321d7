"""One pass down a tree: rows are dealt to its nodes, conditions are refitted, and leaves are split."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.compact.cuts import ENTROPY_SCALE, Question, find_condition, keeps_order, open_knot
from boxwood.growers.compact.records import LEAF, Desk, Field, Room, side_of
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import inlined
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.running_sums.logs import weighted_log


class Pass(NamedTuple):
    refits: bool
    new_splits: int
    column_share: float  # the chance that a node looks at a column
    root_share: float
    hard: float  # how much new splits heed misclassification, beside impurity
    seed: Any


@inlined
def descend(field: Field, room: Room, desk: Desk, goal: Record, root: int, free: int, plan: Pass) -> int:
    """New nodes go to `free` and on. Returns the first place that is still free."""
    waiting, urgency = room.waiting[0], room.urgency
    waiting[0], urgency[0], count, splits_left = root, math.inf, 1, plan.new_splits
    while count:
        chosen = count - 1
        for index in range(count - 1 if splits_left and urgency[chosen] < math.inf else 0):
            chosen = index if urgency[index] > urgency[chosen] + goal.tolerance else chosen
        node, count = waiting[chosen], count - 1
        waiting[chosen], urgency[chosen] = waiting[count], urgency[count]
        knot = room.knots[node]
        is_new = knot.column == LEAF
        if knot.depth >= goal.max_depth or knot.variance * knot.weight < 2 * goal.tolerance:
            knot.column = LEAF
            continue
        if splits_left > 0 if is_new else plan.refits:
            seed = random_bits(plan.seed, node - root)
            n_candidates = _draw_candidates(
                field, desk, knot, plan.root_share if node == root else plan.column_share, seed
            )
            if is_new:
                hard = goal.hard / goal.soft if knot.depth + 1 == goal.max_depth else plan.hard
                question = _ask_for_purity(field, room, desk, goal, node, hard)
            else:
                question = _ask_for_preference(field, room, desk, node)
            salt: Any = np.int64(seed >> np.uint64(58))
            find_condition(field, room, desk, goal, node, n_candidates, question, salt)
        if knot.column == LEAF:
            continue
        if is_new:
            knot.left, free, splits_left = free, free + 2, splits_left - 1
            room.knots[knot.left].column = room.knots[knot.left + 1].column = LEAF
        if not divide(field, room, goal, node):
            _remove(room, node)
            waiting[count], urgency[count], count = node, math.inf, count + (knot.column != LEAF)
            continue
        # A leaf is guessed to gain as its parent did, by its share of the impurity that is left.
        left, right = room.knots[knot.left], room.knots[knot.left + 1]
        remaining = (left.variance * left.weight + right.variance * right.weight) / (knot.variance * knot.weight)
        for child in range(knot.left, knot.left + 2):
            below = room.knots[child]
            promise = math.sqrt(max(1 - remaining, 0.0) + 0.01) * below.variance * below.weight
            waiting[count], urgency[count] = child, promise if below.column == LEAF else math.inf
            count += below.column != LEAF or splits_left > 0
    return free


@inlined
def _remove(room: Room, node: int) -> None:
    """The heavier child's subtree takes the node's place."""
    knot = room.knots[node]
    heir = knot.left + (room.knots[knot.left + 1].weight > room.knots[knot.left].weight * (1 + 1e-9))
    source = room.knots[heir]
    knot.column, knot.left, knot.formula, knot.freedom = source.column, source.left, source.formula, source.freedom
    for word in range(room.bits.shape[1]):
        room.bits[node, word] = room.bits[heir, word]


@inlined
def _draw_candidates(field: Field, desk: Desk, knot: Record, share: float, seed: Any) -> int:
    """Some of the columns, from a random one on, so that ties fall to different ones."""
    width = len(field.columns)
    count, first = 0, np.int64(seed >> np.uint64(40)) % width if share < 1 else 0
    for index in range(width):
        column = index + first - width * (index + first >= width)
        desk.candidates[count] = column
        count += (random_bits(seed, column) >> np.uint64(11) < share * 2.0**53) | (column == knot.column) | (index == 0)
    return count


@inlined
def _ask_for_purity(field: Field, room: Room, desk: Desk, goal: Record, node: int, hard: float) -> Question:
    """Only the classes that the node has get a slot."""
    knot, sums = room.knots[node], room.sums[node]
    width, purity, most = 0, 0.0, 0.0
    for slot in range(len(sums)):
        desk.local_slot[slot], desk.sides[0, width] = width, sums[slot]
        width += sums[slot] > 0 or len(sums) == 1
        share = sums[slot] / knot.weight
        purity += knot.weight * ENTROPY_SCALE * weighted_log(share) if goal.is_entropy else 0.0
        most = max(most, sums[slot])
    rows = room.rows[knot.start : knot.end]
    for place in range(len(rows)):
        row = rows[place]
        desk.slot[place] = desk.local_slot[field.slot[row]]
        desk.amount[place], desk.weight[place] = field.amount[row], field.weight[row]
    # The bar lies below the node's own score: a split that gains nothing may open the way to one that does.
    return Question(
        width, 1.0, hard, purity + hard * most - 1.01 * goal.split_price * knot.variance - 4 * goal.tolerance
    )


@inlined
def _ask_for_preference(field: Field, room: Room, desk: Desk, node: int) -> Question:
    knot = room.knots[node]
    rows = room.rows[knot.start : knot.end]
    fill_preferences(field, room, knot.left, rows, desk.amount)
    total = followed = 0.0
    codes = field.codes[knot.column]
    for place in range(len(rows)):
        desk.slot[place], desk.weight[place] = 0, field.weight[rows[place]]
        total += desk.amount[place]
        followed += desk.amount[place] * side_of(room.bits, node, codes[rows[place]])
    desk.sides[0, 0] = total
    return Question(1, 0.0, 0.0, followed - knot.freedom * knot.variance)


@inlined
def fill_preferences(field: Field, room: Room, left: int, rows: Ints, preference: Floats) -> None:
    """What each row loses in the left subtree, less what it loses in the right one."""
    reached = room.spare[0]
    for side in range(2):
        route_rows(field, room, left + side, rows)
        for place in range(len(rows)):
            row, leaf = rows[place], reached[place]
            loss = room.knots[leaf].base * field.weight[row] + room.slopes[leaf, field.slot[row]] * field.amount[row]
            preference[place] = preference[place] - loss if side else loss


@inlined
def route_rows(field: Field, room: Room, root: int, rows: Ints) -> None:
    """Leaves each row's leaf in `room.spare[0]`. All rows take a step in turn, so no branch is mispredicted."""
    reached, moving = room.spare[0], room.spare[1]
    for place in range(len(rows)):
        reached[place], moving[place] = root, place
    count = np.uint64(len(rows) * (room.knots[root].column != LEAF))
    while count:
        kept = np.uint64(0)
        for index in range(count):
            place = moving[index]
            knot = room.knots[reached[place]]
            code = field.codes[np.uint32(knot.column), rows[place]]
            reached[place] = child = np.uint32(knot.left + side_of(room.bits, reached[place], code))
            moving[kept] = place
            kept += np.uint64(room.knots[child].column != LEAF)
        count = kept


@inlined
def deal_rows(field: Field, room: Room, node: int) -> int:
    """Move the rows that go left before the others. Returns where the others begin."""
    knot = room.knots[node]
    rows, spare, codes = room.rows[knot.start : knot.end], room.spare[2], field.codes[knot.column]
    n_left = n_right = np.uint64(0)
    for place in range(len(rows)):
        rows[n_left] = spare[n_right] = row = rows[place]
        side = np.uint64(side_of(room.bits, node, codes[row]))
        n_left, n_right = n_left + np.uint64(1) - side, n_right + side
    for later in range(n_right):
        rows[n_left + later] = spare[later]
    return knot.start + np.int64(n_left)  # type: ignore[no-any-return]


@inlined
def add_up_rows(field: Field, room: Room, node: int) -> None:
    knot, sums = room.knots[node], room.sums[node]
    for slot in range(len(sums)):
        sums[slot] = 0.0
    weight = square = total = 0.0
    for place in range(np.uint32(knot.start), np.uint32(knot.end)):
        row = room.rows[place]
        weight += field.weight[row]
        if len(sums) == 1:
            total += field.amount[row]
            square += field.amount[row] * field.amount[row] / field.weight[row]
        else:
            sums[field.slot[row]] += field.amount[row]
    sums[0] += total
    knot.weight, knot.square = weight, square if len(sums) == 1 else weight


@inlined
def divide(field: Field, room: Room, goal: Record, node: int) -> bool:
    """Deal a node's rows to its children, and open them. False if that breaks a limit."""
    knot, middle = room.knots[node], deal_rows(field, room, node)
    knot.price = knot.freedom * knot.variance
    for side in range(2):
        child = room.knots[knot.left + side]
        child.start, child.end = (middle, knot.end + 0) if side else (knot.start + 0, middle)
        child.depth, child.lower, child.upper = knot.depth + 1, knot.lower, knot.upper
        add_up_rows(field, room, knot.left + side)
        open_knot(field, room, goal, knot.left + side)
        for slot in range(room.sums.shape[1] * (middle > knot.start) * (middle < knot.end)):
            step = room.sums[knot.left + side, slot] / child.weight - room.sums[node, slot] / knot.weight
            knot.price += goal.soft * step * step * child.weight * goal.doubt / (child.weight + goal.doubt)
    if min(middle - knot.start, knot.end - middle) < goal.min_rows:
        return False
    return not goal.is_monotone or _narrow_bounds(field, room, node)


@inlined
def _narrow_bounds(field: Field, room: Room, node: int) -> bool:
    """As in CART: below a split on a constrained column, each side keeps to its half of the range."""
    knot, slope, low_side = room.knots[node], 0, 0
    if knot.column < len(field.columns):
        about = field.columns[knot.column]
        low_side = 1 if side_of(room.bits, node, 1) else 0
        slope = about.slope * (low_side != side_of(room.bits, node, about.bins - 1))
    low, high = knot.left + (low_side ^ (slope < 0)), knot.left + 1 - (low_side ^ (slope < 0))
    least, most = room.sums[low, -1] / room.knots[low].weight, room.sums[high, -1] / room.knots[high].weight
    if slope:
        room.knots[low].upper = room.knots[high].lower = 0.5 * (least + most)
    return keeps_order(knot, least, most, abs(slope))  # type: ignore[no-any-return]
