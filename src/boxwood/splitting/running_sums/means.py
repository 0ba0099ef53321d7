"""Running sums of targets as they stand, for a criterion that predicts a mean and does not centre its targets."""

from typing import Any

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.criteria.regression import NodeMean, TargetSums
from boxwood.criteria.squared_error import square_to_exceed
from boxwood.runtime.arrays import Floats, Record
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.splitting.records import NodeTotals, ScanState, rest_weight
from boxwood.splitting.running_sums.base import RunningSums


@inlined
def find_mean(sums: RunningSums, node: Record, output: int) -> bool:
    """Set the node's `weight`, `pivot` and `mean_offset`, and return whether its targets differ.

    The pivot is the first target. Differences from it are exact under a large common offset, and 0 for a constant.
    """
    pivot = np.float64(sums.target_at(node.start, output))
    weight = 0.0
    total = 0.0
    targets_differ = False
    for place in range(np.uint32(node.start), np.uint32(node.end)):
        difference = sums.target_at(place, output) - pivot
        weight += sums.weight_at(place)
        total += sums.weight_at(place) * difference
        targets_differ |= difference != 0
    node.weight = weight
    node.pivot = pivot
    node.mean_offset = total / weight
    return targets_differ


@with_methods
class MeanSums(RunningSums):
    """A slot is an output. `slot_totals` has the node's mean, and `slot_sums` the scanned side's weighted sum."""

    def summarise(self, node: Record, value: Floats) -> None:
        node.n_slots = self.n_outputs()
        node.loss = 0.0
        for output in range(node.n_slots):
            targets_differ = find_mean(self, node, output)
            mean = node.pivot + node.mean_offset
            value[output] = mean
            self.slot_totals[node.start * node.n_slots + output, 0] = mean
            if targets_differ:
                loss = 0.0
                for place in range(node.start, node.end):
                    loss += self.weight_at(place) * self.criterion.prediction_loss(self.target_at(place, output), mean)
                node.loss += max(loss, LEAST_LOSS)

    def contribution(self, totals: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        return output, self.target_at(place, output)

    def split_sums(self, totals: NodeTotals, side: ScanState, output: int) -> tuple[TargetSums, TargetSums, NodeMean]:
        """As the criterion takes them, with the scanned side as the left one."""
        parent = NodeMean(mean=self.slot_totals[np.uint64(totals.first_slot + output), 0], weight=totals.weight)
        left = TargetSums(total=self.slot_sums[output, 0], weight=side.weight)
        right_total = parent.mean * parent.weight - left.total
        return left, TargetSums(total=right_total, weight=rest_weight(totals.weight, side.weight)), parent

    def gain(self, totals: NodeTotals, side: ScanState) -> float:
        gain = 0.0
        for output in range(totals.n_slots):
            left, right, parent = self.split_sums(totals, side, output)
            gain += self.criterion.gain(left, right, parent)
        return gain

    def may_exceed(self, totals: NodeTotals, side: ScanState, best_gain: float) -> Any:
        bound = 0.0
        for output in range(totals.n_slots):
            left, _, parent = self.split_sums(totals, side, output)
            bound += self.criterion.bounding_square(left, parent)
        return bound > square_to_exceed(best_gain, side.weight, totals.weight - side.weight, totals.weight)

    def predictions(self, totals: NodeTotals, side: ScanState) -> tuple[float, float]:
        left, right, _ = self.split_sums(totals, side, 0)
        return left.total / left.weight, right.total / right.weight
