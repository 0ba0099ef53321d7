"""The records that the grower's kernels pass to each other."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Record
from boxwood.runtime.compiling import inlined
from boxwood.sorting.lists import ColumnSpan

# A node being worked on. It owns the positions `start` to `end` of every per-row array.
ACTIVE_NODE = np.dtype(
    [
        ("id", np.int32),
        ("start", np.int32),
        ("end", np.int32),
        ("depth", np.int32),
        ("first_entry", np.int32),  # its share of the lists of a sparse table
        ("end_entry", np.int32),
        ("seed", np.uint64),  # follows from the path to the node, so not from the order of work
        ("draw_limit", np.uint64),  # columns that draw more than this are not searched
        ("lower", np.float64),  # bounds on predictions below it, for monotone constraints
        ("upper", np.float64),
        # What the criterion makes of its rows:
        ("weight", np.float64),
        ("loss", np.float64),  # weight × impurity, in the criterion's units; 0 only if pure
        ("base", np.float64),
        ("offset", np.float64),
        ("n_slots", np.int32),
        ("is_splittable", np.bool_),  # may be split
        # The best split so far:
        ("is_categorical", np.bool_),
        ("missing_child", np.int8),
        ("rounded_gain", np.float64),
        ("tie_key", np.int64),  # the lower wins among equal grades
        ("column", np.int32),
        ("n_below", np.int32),  # rows with a value below the cut, or the number of categories
        ("begin", np.int64),  # the column's `View`
        ("turn", np.int64),
        ("missing", np.int64),
        ("stop", np.int64),
        # Where its results go:
        ("first_child", np.int32),
        ("first_level", np.int64),
    ],
    align=True,
)

# What is kept of a node. The cut lies between the values of `low_row` and `high_row`.
NODE_RECORD = np.dtype(
    [
        ("start", np.int32),
        ("n_rows", np.int32),
        ("weight", np.float64),
        ("loss", np.float64),
        ("column", np.int32),
        ("first_child", np.int32),
        ("low_row", np.int32),
        ("high_row", np.int32),
        ("missing_child", np.int8),
        ("is_categorical", np.bool_),
    ]
)

NO_SPLIT = -1  # as `column`
OBLIQUE_SPLIT = -2  # as `column`: its rows are marked already
NONE_MISSING = -1  # as `missing_child`
ALL_COLUMNS = np.uint64(np.iinfo(np.uint64).max)  # as `draw_limit`
NO_ROW = -2  # as `high_row`: the cut lies above every value, and parts the missing from the rest


# When a node may be split, and which splits count. A record reaches a kernel's helpers as one pointer,
# where a tuple would be spelled out in every call and slow the compiler down.
SPLIT_RULES = np.dtype(
    [
        ("max_depth", np.int64),
        ("min_rows_to_split", np.int64),
        ("min_leaf_rows", np.int64),
        ("min_leaf_weight", np.float64),
        ("min_gain", np.float64),
        ("random_cuts", np.bool_),
        ("is_monotone", np.bool_),
        ("gain_is_scatter", np.bool_),  # gains are of the very scatter that the test of categories measures
    ],
    align=True,
)

COLUMN_INFO = np.dtype(
    [
        ("rank", np.int32),  # the lower wins a tie
        ("n_values", np.int32),  # at most this many distinct ones
        ("direction", np.int32),  # its monotone constraint
        ("free_categories", np.int32),  # see `screening.credited_share`
    ]
)


class NodeTotals(NamedTuple):
    """A node's totals as plain values, which can stay in registers during a sweep."""

    n_rows: int
    weight: float
    base: float
    offset: float
    first_slot: int  # in the criterion's `totals`
    n_slots: int  # how many slots it has


class ScanState(NamedTuple):
    """The rows swept so far. The criterion keeps one running sum for them and one for the rest."""

    n_rows: int
    weight: float
    scanned_sum: Any
    rest_sum: Any


@inlined
def record_split(node: Record, view: ColumnSpan, grade: float, priority: int) -> None:
    node.rounded_gain, node.tie_key = grade, priority
    node.column, node.begin, node.turn, node.missing, node.stop = view


@inlined
def recorded_span(node: Record) -> ColumnSpan:
    return ColumnSpan(node.column + 0, node.begin, node.turn, node.missing, node.stop)


@inlined
def rest_weight(node_weight: float, side_weight: float) -> float:
    """Positive, even where the rest is so light that the subtraction cancels."""
    rest = node_weight - side_weight
    least = node_weight * 1e-16
    return rest if rest > least else least
