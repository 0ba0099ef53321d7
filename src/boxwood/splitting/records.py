"""The records that split finders and growers pass to each other.

A NumPy record reaches a kernel's helpers as one pointer, where a tuple would be spelled out in every call and slow the
compiler down. A tuple is for what must stay in registers.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Record
from boxwood.runtime.compiling import inlined
from boxwood.sorting.lists import ColumnSpan

# A node whose split is being searched for, or carried out.
ACTIVE_NODE = np.dtype(
    [
        ("id", np.int32),  # its index in the tree
        ("start", np.int32),  # it owns the positions from `start` up to `end` of every per-row array
        ("end", np.int32),
        ("depth", np.int32),  # 0 at the root
        ("first_entry", np.int32),  # of a sparse table's list, it owns the entries from here up to `end_entry`
        ("end_entry", np.int32),
        ("seed", np.uint64),  # follows from the path to the node, and so not from the order of work
        ("draw_limit", np.uint64),  # under feature sampling, a column whose random bits exceed this is not searched
        ("lower", np.float64),  # under monotone constraints, the bounds on predictions in its subtree
        ("upper", np.float64),
        # Its rows' statistics. `NodeTotals` explains those after `loss`.
        ("weight", np.float64),
        ("loss", np.float64),  # weight × impurity, in the kernels' units; 0 only if the node is pure
        ("raw_loss", np.float64),
        ("terms", np.float64),
        ("pivot", np.float64),
        ("mean_offset", np.float64),
        ("target_total", np.float64),
        ("n_slots", np.int32),
        ("is_splittable", np.bool_),  # it is not pure, and no limit makes it a leaf
        # The best split so far.
        ("is_categorical", np.bool_),  # it is a subset of categories, and not a threshold
        ("missing_child", np.int8),  # 0 or 1, or UNDECIDED if no row here lacks the column
        ("rounded_gain", np.float64),  # this and the next are explained in `compare.py`
        ("tie_key", np.int64),
        ("column", np.int32),  # or NO_SPLIT, or OBLIQUE_SPLIT
        ("n_below", np.int32),  # of a threshold: the rows whose values lie below it
        ("span_begin", np.int64),  # the column's `ColumnSpan`
        ("span_falling_begin", np.int64),
        ("span_missing_begin", np.int64),
        ("span_end", np.int64),
        ("n_levels", np.int32),  # of a subset: the categories on both sides, without missing values
        # Where the results of its split go.
        ("first_child", np.int32),  # in the batch of children
        ("first_level", np.int64),  # in the batch's table of categories
    ],
    align=True,
)

# What is kept of a node until the tree is built. The fields without a comment are those of `ACTIVE_NODE`.
NODE_RECORD = np.dtype(
    [
        ("start", np.int32),
        ("n_rows", np.int32),  # end − start
        ("weight", np.float64),
        ("loss", np.float64),
        ("column", np.int32),
        ("first_child", np.int32),  # the left child's id; the right one's is the next
        ("low_row", np.int32),  # the threshold lies between the values of these two rows of the table
        ("high_row", np.int32),
        ("missing_child", np.int8),
        ("is_categorical", np.bool_),
    ]
)

NO_SPLIT = -1  # as `column`
OBLIQUE_SPLIT = -2  # as `column`: the split is on a formula, and each row's side is marked already
ALL_COLUMNS = np.uint64(np.iinfo(np.uint64).max)  # as `draw_limit`
NO_ROW = -2  # as `high_row`: the cut lies above every value, and parts the missing from the rest

# When a node may be split, and which splits count. Weights and gains are in the kernels' units.
SPLIT_RULES = np.dtype(
    [
        ("max_depth", np.int64),
        ("min_rows_to_split", np.int64),
        ("min_leaf_rows", np.int64),
        ("min_leaf_weight", np.float64),  # −∞ if there is no limit
        ("min_gain", np.float64),
        ("random_cuts", np.bool_),  # each column offers one random split, and not its best
        ("is_monotone", np.bool_),  # some column has a monotone constraint
        ("gain_is_scatter", np.bool_),  # gains are of the very scatter that the test of many categories measures
    ],
    align=True,
)

COLUMN_INFO = np.dtype(
    [
        ("rank", np.int32),  # the lower wins a tie
        ("n_values", np.int32),  # it has at most this many distinct values
        ("direction", np.int32),  # its monotone constraint, as in `constraints.py`
        ("free_categories", np.int32),  # the most categories that it may have at a node without being tested
    ]
)


class NodeTotals(NamedTuple):
    """A node's statistics during a scan. Each kind of `RunningSums` sets only those that it needs."""

    n_rows: int
    weight: float
    first_slot: int  # where its slots begin in `RunningSums.slot_totals`
    n_slots: int
    raw_loss: float  # the loss as computed, before it is raised to LEAST_LOSS
    terms: float  # the sum of the criterion's terms, over the classes
    # The mean target is pivot + mean_offset. The two are kept apart, since their sum would be rounded.
    pivot: float
    mean_offset: float
    target_total: float  # Σ weight × target, with targets measured as the running sums measure them


class ScanState(NamedTuple):
    """The rows that a scan has passed: one side of a candidate split. The node's other rows are the rest."""

    n_rows: int
    weight: float
    scanned_sum: Any  # the running sum of these rows, from which the gain is computed
    rest_sum: Any  # the same for the rest; 0 where the gain does not need it


@inlined
def record_split(node: Record, span: ColumnSpan, rounded_gain: float, tie_key: int) -> None:
    node.rounded_gain = rounded_gain
    node.tie_key = tie_key
    node.column = span.column
    node.span_begin = span.begin
    node.span_falling_begin = span.falling_begin
    node.span_missing_begin = span.missing_begin
    node.span_end = span.end


@inlined
def recorded_span(node: Record) -> ColumnSpan:
    return ColumnSpan(
        column=np.int64(node.column),
        begin=node.span_begin,
        falling_begin=node.span_falling_begin,
        missing_begin=node.span_missing_begin,
        end=node.span_end,
    )


@inlined
def rest_weight(node_weight: float, side_weight: float) -> float:
    """Positive, even where the rest is so light that the subtraction cancels."""
    rest = node_weight - side_weight
    least = node_weight * 1e-16
    return rest if rest > least else least
