"""Drawing a node's columns without replacement, by a partial shuffle, as scikit-learn does.

`HistogramWorkspace.column_order` has three parts: the columns that are known to be constant in the node, those that
have been drawn for it, and the rest. Constant columns use up draws like any other, which keeps trees varied where few
columns are left.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.histogram.records import HistogramWorkspace, max_batch_cells
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined
from boxwood.runtime.random_bits import random_bits


class ColumnDraws(NamedTuple):
    """How far one node's drawing has come."""

    n_wanted: int  # draws still to be made; below 0 if more were needed to find any split
    end: int  # of the drawn columns, in `column_order`
    n_undrawn_constant: int  # of the constant columns that the node inherited


class BatchPlan(NamedTuple):
    max_columns: int
    stride: np.uint64
    needs_column: bool  # whether to go on beyond `n_wanted` until the batch has one


@inlined
def draw_batch(
    columns: Array, workspace: HistogramWorkspace, draws: ColumnDraws, plan: BatchPlan, node: Record, state: Record
) -> tuple[ColumnDraws, Any]:
    """Lay out full-size histograms for the next columns. Also returns how many there are."""
    order = workspace.column_order
    n_wanted, end, n_undrawn_constant = draws
    max_cells = max_batch_cells(node.n_slots)
    n_columns = np.uint64(0)
    n_cells = 0
    while n_wanted > 0 or (n_columns == 0 and plan.needs_column):
        if np.int64(n_columns) >= plan.max_columns or end >= len(order) or n_cells >= max_cells:
            break
        state.n_draws += 1
        n_wanted -= 1
        n_choices = len(order) - end + n_undrawn_constant
        # 31 random bits, as a fraction, times the number of choices.
        pick = end + (np.int64(random_bits(state.seed, state.n_draws) >> np.uint64(33)) * n_choices >> 31)
        if pick >= len(order):  # it stands for a constant column
            n_undrawn_constant -= 1
            continue
        column = order[np.uint64(pick)]
        _swap(order, pick, end)
        end += 1
        workspace.columns[n_columns] = column
        workspace.offsets[n_columns] = columns[column].offset
        workspace.starts[n_columns] = n_cells
        workspace.n_bins[n_columns] = columns[column].n_bins
        n_cells += np.int64(columns[column].n_bins * plan.stride)  # type: ignore[assignment]
        n_columns += np.uint64(1)
    workspace.starts[n_columns] = n_cells
    return ColumnDraws(n_wanted=n_wanted, end=end, n_undrawn_constant=n_undrawn_constant), n_columns


@inlined
def mark_constant(workspace: HistogramWorkspace, place: int, node: Record) -> None:
    """The drawn column at that place in `column_order` cannot split the node, and so cannot split its descendants."""
    _swap(workspace.column_order, place, node.n_constant)
    node.n_constant += 1


@inlined
def _swap(order: Ints, first: Any, second: Any) -> None:
    order[np.uint64(first)], order[np.uint64(second)] = order[np.uint64(second)], order[np.uint64(first)]
