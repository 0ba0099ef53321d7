"""Improving a tree by trials. Each rebuilds one subtree in some way, and is kept if the total falls."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.compact.cuts import open_knot
from boxwood.growers.compact.descent import Pass, add_up_rows, deal_rows, descend
from boxwood.growers.compact.knapsack import prune_to
from boxwood.growers.compact.records import LEAF, Desk, Field, Room, copy_subtree
from boxwood.runtime.arrays import Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits

# How a trial begins. It is then grown past its budget, pruned, and refitted in turn.
KEEP = 0  # as it is
REGROW = 1  # from a leaf
RAISE = 2  # as one of its children
ROTATE = 3  # with a condition from below on top, and a copy of itself on each side
REROOT = 4  # with a condition from below on top, and two leaves
CHANCES = (0.15, 0.2, 0.05, 0.2, 0.4)
MOST_PASSES = 6
# Splits added, per leaf of the budget, to a trial that starts nearly bare, and to any other.
REGROWTH, GROWTH = 1.5, 0.7
# A trial goes on while it is behind by less than this many times its last pass's gain.
HOPE = 2.0


class Orders(NamedTuple):
    """One job: a first trial at the root, which is always kept, and then `tries` at every node."""

    budget: int
    start: int
    growth: float  # splits added before the first pruning, per leaf of the budget
    passes: int
    share: float  # of the columns, at each node
    tries: float
    seed: Any


@kernel
def improve(field: Field, room: Room, desk: Desk, goal: Record, n_rows: int, n_knots: int, orders: Orders) -> int:
    """Returns the size of the result, which is left at `room.first_trial` with its links counted from there."""
    knots, trial, pending = room.knots, room.first_trial, room.waiting[1]
    root = knots[0]
    root.start, root.end, root.depth, root.lower, root.upper = 0, n_rows, 0, -math.inf, math.inf
    add_up_rows(field, room, 0)
    open_knot(field, room, goal, 0)
    pending[0], count, used, spare, seed, is_first = 0, 1, n_knots, 0, orders.seed, True
    while count:
        count -= 1
        node, mark = pending[count], used
        knot, seed = knots[node], random_bits(seed, 0)
        if mark + 2 * orders.budget > trial:
            break
        tries = orders.tries * (1.0 if is_first else min(1.0, (knot.leaves - 1) / 4))  # small subtrees need few
        for attempt in range(-1 if is_first else 0, int(tries + _uniform(seed, 1))):
            seed = random_bits(seed, 0)
            trying = orders if attempt < 0 else _random_orders(goal, knot, knot.leaves + spare, seed)
            free, before = _begin(room, node, trying.start, seed), math.inf
            for turn in range(trying.passes):
                free = descend(field, room, desk, goal, trial, free, _plan(goal, trying, turn, seed))
                prune_to(room, goal, trial, trying.budget)
                total = knots[trial].total
                if total < knot.total - goal.tolerance or (attempt < 0 and turn == 0):
                    spare = trying.budget - knots[trial].leaves
                    used = copy_subtree(room, trial, node, mark)
                elif turn and total - HOPE * (before - total) > knot.total - goal.tolerance:
                    break
                before = total
        is_first = False
        if knot.column != LEAF and orders.tries > 0:
            deal_rows(field, room, node)
            for child in range(knot.left, knot.left + 2):
                pending[count] = child
                count += knots[child].column != LEAF
    prune_to(room, goal, 0, orders.budget)
    return copy_subtree(room, 0, trial, trial + 1) - trial


@inlined
def _uniform(seed: Any, salt: int) -> Any:
    return (random_bits(seed, salt) >> np.uint64(11)) / 2.0**53


@inlined
def _random_orders(goal: Record, knot: Record, budget: int, seed: Any) -> Orders:
    start, ticket = 0, _uniform(seed, 3) - CHANCES[0]
    while ticket >= 0 and start < REROOT:
        start += 1
        ticket -= CHANCES[start]
    start = min(start, REGROW) if knot.leaves < 3 else start
    growth = REGROWTH if start in (REGROW, REROOT) else GROWTH
    return Orders(budget, start, growth, MOST_PASSES, goal.column_share, 0.0, seed)


@inlined
def _plan(goal: Record, orders: Orders, turn: int, seed: Any) -> Pass:
    """The first pass only grows. Later ones refit, and every other one grows again."""
    splits = int(orders.budget * (orders.growth if turn == 0 else GROWTH * (turn % 2 == 0)) + 0.99)
    is_random = orders.share < 1
    # A new root sees still fewer columns, or it would mostly be the same one.
    root_share = orders.share * (0.3 if is_random and turn == 0 else 1.0)
    hard = goal.hard * (is_random and _uniform(seed, 2) < 0.3)
    return Pass(turn > 0, splits, orders.share, root_share, hard, random_bits(seed, turn + 8))


@inlined
def _begin(room: Room, node: int, start: int, seed: Any) -> int:
    """Lay out the trial. Returns the first free place."""
    knots, trial = room.knots, room.first_trial
    lender, step = node, 0
    while start >= RAISE and (step == 0 or (start > RAISE and _uniform(seed, 20 + step) < 0.4)):
        child = knots[lender].left + (_uniform(seed, 40 + step) < 0.5)
        child = child if knots[child].column != LEAF else 2 * knots[lender].left + 1 - child
        lender, step = child if knots[child].column != LEAF else lender, step + 1
    root, free = knots[trial], trial + 3
    knots[trial] = knots[node]
    for slot in range(room.sums.shape[1]):
        room.sums[trial, slot], room.slopes[trial, slot] = room.sums[node, slot], room.slopes[node, slot]
    source = knots[lender]
    root.column = LEAF if start == REGROW else source.column
    root.left, root.formula, root.freedom = trial + 1, source.formula, source.freedom
    for word in range(room.bits.shape[1]):
        room.bits[trial, word] = room.bits[lender, word]
    for side in range(2 * (root.column != LEAF)):
        knots[trial + 1 + side].column = LEAF
        if start != REROOT:
            free = copy_subtree(room, node if start == ROTATE else source.left + side, trial + 1 + side, free)
    return free
