"""The best pruning of a tree within a leaf budget, by dynamic programming."""

from boxwood.growers.compact.records import LEAF, Room
from boxwood.runtime.arrays import Ints, Record
from boxwood.runtime.compiling import inlined


@inlined
def prune_to(room: Room, goal: Record, root: int, budget: int) -> None:
    """Also sets every remaining knot's `total` and `leaves`."""
    knots, order = room.knots, room.waiting[0]
    while True:
        count = _list_nodes(room, root, order)
        for index in range(count - 1, -1, -1):
            knot = knots[order[index]]
            knot.total, knot.leaves = knot.loss, 1
            if knot.column != LEAF:
                left, right = knots[knot.left], knots[knot.left + 1]
                total = left.total + right.total + knot.price
                if total < knot.loss - goal.tolerance:
                    knot.total, knot.leaves = total, left.leaves + right.leaves
                else:
                    knot.column = LEAF
        if knots[root].leaves <= budget:
            return
        _fill_totals(room, order, count, budget)
        _share_out(room, goal, order, count)


@inlined
def _list_nodes(room: Room, root: int, order: Ints) -> int:
    order[0], count, index = root, 1, 0
    while index < count:
        knot = room.knots[order[index]]
        order[count], order[count + 1] = knot.left, knot.left + 1
        count += 2 * (knot.column != LEAF)
        index += 1
    return count


@inlined
def _fill_totals(room: Room, order: Ints, count: int, budget: int) -> None:
    """For each node, the least total with at most 1, 2, … leaves."""
    used = 0
    for index in range(count - 1, -1, -1):
        knot = room.knots[order[index]]
        knot.leaves, knot.first_total = min(knot.leaves, budget), used
        best = room.totals[used : used + knot.leaves]
        used += knot.leaves
        for size in range(len(best)):
            best[size] = knot.loss
        if knot.column != LEAF:
            left, right = room.knots[knot.left], room.knots[knot.left + 1]
            for on_left in range(left.leaves):
                own = room.totals[left.first_total + on_left] + knot.price
                joint, other = best[on_left + 1 :], room.totals[right.first_total :]
                for on_right in range(min(right.leaves, len(joint))):
                    total = own + other[on_right]
                    joint[on_right] = total if total < joint[on_right] else joint[on_right]


@inlined
def _share_out(room: Room, goal: Record, order: Ints, count: int) -> None:
    """From the root down, `leaves` becomes each node's allowance."""
    for index in range(count):
        knot = room.knots[order[index]]
        if knot.column == LEAF:
            continue
        left, right = room.knots[knot.left], room.knots[knot.left + 1]
        least, chosen = knot.loss - knot.price, 0
        for on_left in range(max(1, knot.leaves - right.leaves), min(left.leaves, knot.leaves - 1) + 1):
            total = (
                room.totals[left.first_total + on_left - 1] + room.totals[right.first_total + knot.leaves - on_left - 1]
            )
            if total < least - goal.tolerance:
                least, chosen = total, on_left
        left.leaves, right.leaves = chosen, (knot.leaves - chosen) * (chosen > 0)
        knot.column = knot.column if chosen else LEAF
