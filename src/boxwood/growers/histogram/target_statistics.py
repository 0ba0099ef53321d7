"""The node statistics for squared error. A bin has a weight, and a sum of targets less the node's mean."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.criteria.regression import NodeMean
from boxwood.criteria.squared_error import SquaredError, gain_from_square, loss_from_sums
from boxwood.runtime.arrays import Array, Floats, Record
from boxwood.runtime.bits import add_pair
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.splitting.histogram_scorers import Histogram, MeanScorer

TARGET_ROW = np.dtype([("row", np.uint32), ("target", np.float64), ("weight", np.float64)], align=True)
WEIGHT_SLOT, TOTAL_SLOT = 0, 1


@with_methods
class TargetStatistics(NamedTuple):
    """`ClassStatistics` explains the methods."""

    rows: Array  # two buffers of `TARGET_ROW`

    def summarise(self, rows: Array, n_classes: int, node: Record) -> None:
        pivot = rows[0].target
        weight = 0.0
        total = 0.0
        squares = 0.0
        varies = False
        for index in range(len(rows)):
            row = rows[index]
            difference = row.target - pivot
            weight += row.weight
            total += row.weight * difference
            squares += row.weight * difference * difference
            varies |= difference != 0
        node.n_slots = 2
        node.weight = weight
        node.pivot = pivot
        node.mean_offset = total / weight
        node.loss = max(loss_from_sums(squares, total, weight), LEAST_LOSS) if varies else 0.0

    def highest_gain(self, rows: Array, node: Record) -> Any:
        """The best way to part the rows is a cut along their targets. For a handful of rows: it takes rows² steps."""
        best = 0.0
        for highest_left in range(len(rows)):
            weight = 0.0
            total = 0.0
            n_left = 0
            for index in range(len(rows)):
                # Multiplying by 0 or 1 spares a branch that would be mispredicted half of the time.
                is_left = rows[index].target <= rows[highest_left].target
                weight += is_left * rows[index].weight
                total += is_left * self.contribution(rows[index], node.pivot, node.mean_offset)[1]
                n_left += is_left
            gain = gain_from_square(total * total, weight, node.weight - weight, node.weight)
            best = gain if (n_left < len(rows)) & (gain > best) else best
        return best

    def contribution(self, row: Record, pivot: float, mean_offset: float) -> tuple[Any, float]:
        return np.uint32(TOTAL_SLOT), row.weight * (row.target - pivot - mean_offset)

    def add_to_bin(self, cells: Floats, first_cell: Any, slot: Any, amount: float, weight: float) -> None:
        add_pair(cells, first_cell, weight, amount)

    def slot_total(self, slot: Any, node: Record) -> Any:
        return node.weight if slot == WEIGHT_SLOT else 0.0

    def bin_weight(self, histogram: Histogram, position: Any, node: Record) -> Any:
        return histogram.cell(position, WEIGHT_SLOT)

    def is_squared_error(self, node: Record) -> Any:
        return True

    def as_regression(self, histogram: Histogram, node: Record) -> Any:
        return histogram

    def scorer(self, histogram: Histogram, node: Record) -> Any:
        return squared_error_scorer(histogram, node)

    def sum_children(
        self, histogram: Histogram, n_bins: int, first_right: int, has_missing: bool, node: Record
    ) -> None:
        """A child adds up its own rows, about a pivot of its own."""

    def push_child(self, stack_index: int, child: int, node: Record) -> Any:
        return 0

    def record_leaf(self, node: Record, leaf: Record, state: Record) -> None:
        """The mean, which every node records, is all that there is to keep."""


@inlined
def squared_error_scorer(histogram: Any, node: Record) -> MeanScorer:
    """For a histogram of centred targets."""
    parent = NodeMean(mean=0.0, weight=node.weight)
    return MeanScorer(criterion=SquaredError(table=None), histogram=histogram, parent=parent, parent_total=0.0)


def target_statistics(n_rows: int) -> TargetStatistics:
    return TargetStatistics(rows=np.empty((2, n_rows + 1), TARGET_ROW))
