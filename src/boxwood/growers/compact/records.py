"""What the search works on: a binned table, a goal, and trees that are cheap to copy and change."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.splitting.category_order import CategoryWorkspace, category_workspace

LEAF = -1  # as a knot's `column`
NO_FORMULA = -1
MISSING_BIN = 0
DEEPEST = 40
COLUMNS_AT_ONCE = 4

# A node of a tree under search. Its condition is a row of `Room.bits`: the child for each bin of its column.
KNOT = np.dtype(
    [
        ("column", np.int32),
        ("left", np.int32),  # the right child follows it
        ("formula", np.int32),
        ("freedom", np.float32),  # what the condition costs, in units of the node's variance
        ("start", np.int32),  # its rows, in `Room.rows`
        ("end", np.int32),
        ("depth", np.int32),
        ("leaves", np.int32),
        ("first_total", np.int64),  # its best totals by size, while pruning
        ("lower", np.float64),  # bounds on predictions, for monotone constraints
        ("upper", np.float64),
        ("weight", np.float64),
        ("square", np.float64),  # Σ amount² / weight
        ("variance", np.float64),
        ("base", np.float64),  # a row's loss here is base × weight + slope × amount, less a constant
        ("answer", np.float64),  # its class or mean
        ("risk", np.float64),  # its mistakes or squared error
        ("loss", np.float64),  # as a leaf
        ("price", np.float64),  # of its condition
        ("total", np.float64),  # the losses and prices of its subtree
    ],
    align=True,
)

# The loss is `soft` × impurity + `hard` × misclassification, and each condition has a price.
# Prices are in units of the node's variance, which is about what one free choice gains on noise.
GOAL = np.dtype(
    [
        ("soft", np.float64),
        ("hard", np.float64),
        ("split_price", np.float64),
        ("level_price", np.float64),
        ("doubt", np.float64),  # a child of weight w is credited with w / (w + doubt) of the impurity that it removes
        ("column_share", np.float64),  # the chance that a node of a trial looks at a column
        ("tolerance", np.float64),  # totals this close are equal, so that rounding decides nothing
        ("seed", np.uint64),
        ("min_rows", np.int64),
        ("max_depth", np.int64),
        ("is_entropy", np.bool_),
        ("is_monotone", np.bool_),
    ],
    align=True,
)

COLUMN = np.dtype(
    [
        ("bins", np.int32),
        ("slope", np.int32),
        ("is_category", np.bool_),
        ("per_level", np.float64),  # the share of `level_price` that its categories pay
        ("noise", np.float64),  # the target's variance within its categories
    ],
    align=True,
)


class Field(NamedTuple):
    """The table. A last line of `codes` may number the rows, so that bits can hold any division of them."""

    codes: Ints  # columns by rows
    columns: Array
    slot: Ints
    amount: Floats
    weight: Floats
    costs: Floats  # predicted class by true class; empty if every mistake costs 1


class Draft(NamedTuple):
    knots: Array
    bits: Ints

    @property
    def total(self) -> float:
        return float(self.knots["total"][0])

    @property
    def n_leaves(self) -> int:
        return (len(self.knots) + 1) // 2


class Room(NamedTuple):
    """One thread's trees and rows. The tree being improved comes first, and a trial from `first_trial` on."""

    knots: Array
    bits: Ints
    sums: Floats  # knots by slots
    slopes: Floats
    first_trial: int
    rows: Ints
    spare: Ints  # three lines as long as the rows
    waiting: Ints  # two lines as long as the knots
    urgency: Floats
    totals: Floats


class Desk(NamedTuple):
    """One thread's room for finding a split. The first three are by a row's place in the node."""

    slot: Ints
    amount: Floats
    weight: Floats
    candidates: Ints
    cells: Floats  # all zero between uses
    groups: CategoryWorkspace
    group_bins: Ints
    order: Ints
    sides: Floats  # the node's sums, and those of the swept side
    local_slot: Ints


def make_room(field: Field, width: int, words: int, budget: int) -> tuple[Room, Desk]:
    n_rows, bins = len(field.slot), int(field.columns["bins"].max())
    # A trial starts with at most twice its budget of leaves, and its passes add less than three times more.
    first_trial, trial_leaves = 8 * budget + 64, 6 * budget + 16
    knots = first_trial + 4 * trial_leaves
    room = Room(
        np.empty(knots, KNOT),
        np.empty((knots, words), np.uint64),
        np.empty((knots, width)),
        np.empty((knots, width)),
        first_trial,
        np.empty(n_rows, np.uint32),
        np.empty((3, n_rows + 1), np.uint32),
        np.empty((2, knots), np.int32),
        np.empty(knots),
        np.empty(trial_leaves * (DEEPEST + 2)),
    )
    desk = Desk(
        np.empty(n_rows, np.uint32),
        np.empty(n_rows),
        np.empty(n_rows),
        np.empty(len(field.columns) + COLUMNS_AT_ONCE, np.int32),
        np.zeros((COLUMNS_AT_ONCE, bins * (width + 2) + 8)),
        category_workspace(bins, width + 1),
        np.empty(bins + 1, np.uint32),
        np.empty(bins + 2, np.uint32),
        np.empty((2, width + 16)),
        np.empty(width, np.uint32),
    )
    return room, desk


def sides(bits: Ints, codes: Ints) -> Flags:
    """Whether each code goes right, by one knot's bits."""
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(np.bool_)[codes]


@inlined
def side_of(bits: Ints, knot: Any, code: Any) -> Any:
    return np.uint32(bits[np.uint32(knot), np.uint32(code) >> np.uint32(6)] >> np.uint64(code & 63) & np.uint64(1))


@inlined
def copy_knot(room: Room, source: int, target: int) -> None:
    room.knots[target] = room.knots[source]
    for word in range(room.bits.shape[1] if room.knots[source].column != LEAF else 0):
        room.bits[target, word] = room.bits[source, word]
    for slot in range(room.sums.shape[1]):
        room.sums[target, slot] = room.sums[source, slot]
        room.slopes[target, slot] = room.slopes[source, slot]


@inlined
def copy_subtree(room: Room, source: int, target: int, free: int) -> int:
    """Its descendants go to `free` and on, level by level. Returns the first place that is still free."""
    copy_knot(room, source, target)
    following = free
    while True:
        knot = room.knots[target]
        if knot.column != LEAF:
            for side in range(2):
                copy_knot(room, knot.left + side, free + side)
            knot.left = free
            free += 2
        if following == free:
            return free
        target, following = following, following + 1
