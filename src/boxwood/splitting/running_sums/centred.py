"""Running sums of targets less the node's mean, for a criterion whose gain is a fall in scatter.

With S for that sum over the scanned side, the gain depends only on S² and the weights (see `gain_from_square`). So the
rest needs no sum, and for one output the only sum stays in a register. Two classes are scanned as targets of 0 and 1.
"""

from typing import Any

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.criteria.squared_error import gain_from_square, loss_of_ones, loss_of_residual, square_to_exceed
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.records import NodeTotals, ScanState, rest_weight
from boxwood.splitting.running_sums.base import STRIDE, RunningSums
from boxwood.splitting.running_sums.means import find_mean

# The columns of `slot_totals`, for several outputs.
PIVOT = 0
MEAN_OFFSET = 1


@with_methods
class CentredSum(RunningSums):
    """For one output. `scanned_sum` is S."""

    def summarise_output(self, node: Record, output: Any, value: Floats) -> float:
        """Set the node's weight and mean, and return its loss."""
        targets_differ = find_mean(self, node, output)
        pivot = node.pivot
        mean_offset = node.mean_offset
        value[output] = pivot + mean_offset
        if not targets_differ:
            return 0.0
        loss = LEAST_LOSS
        for place in range(np.uint32(node.start), np.uint32(node.end)):
            loss += loss_of_residual(self.weight_at(place), self.target_at(place, output) - pivot - mean_offset)
        return loss

    def summarise(self, node: Record, value: Floats) -> None:
        node.n_slots = 1
        node.loss = self.summarise_output(node, np.int64(0), value)

    def contribution(self, totals: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        return 0, self.target[place] - totals.pivot - totals.mean_offset

    def empty_side(self, totals: NodeTotals) -> ScanState:
        return ScanState(n_rows=0, weight=0.0, scanned_sum=0.0, rest_sum=0.0)

    def add(self, totals: NodeTotals, side: ScanState, slot: Any, amount: float) -> tuple[float, float]:
        return side.scanned_sum + amount, 0.0

    def square(self, totals: NodeTotals, side: ScanState) -> Any:
        """S²."""
        return side.scanned_sum * side.scanned_sum

    def gain(self, totals: NodeTotals, side: ScanState) -> Any:
        rest = rest_weight(totals.weight, side.weight)
        return gain_from_square(self.square(totals, side), side.weight, rest, totals.weight)

    def may_exceed(self, totals: NodeTotals, side: ScanState, best_gain: float) -> Any:
        limit = square_to_exceed(best_gain, side.weight, totals.weight - side.weight, totals.weight)
        return self.square(totals, side) > limit

    def predictions(self, totals: NodeTotals, side: ScanState) -> tuple[float, float]:
        mean = totals.pivot + totals.mean_offset
        rest = rest_weight(totals.weight, side.weight)
        return mean + side.scanned_sum / side.weight, mean - side.scanned_sum / rest

    def sum_category(self, totals: NodeTotals, members: Ints, sums: Floats) -> None:
        side = self.move_rows(totals, self.empty_side(totals), members)
        sums[0] = side.weight
        sums[1] = side.scanned_sum

    def skip_rows(self, totals: NodeTotals, side: ScanState, entries: Ints, best_gain: float) -> ScanState:
        # The limit on S² is concave in the scanned weight, so over a stride it is least at one of the two ends.
        limit = square_to_exceed(best_gain, side.weight, totals.weight - side.weight, totals.weight)
        for stride in range(len(entries) // STRIDE):
            after, peak = self.move_stride(totals, side, entries[stride * STRIDE :])
            limit_after = square_to_exceed(best_gain, after.weight, totals.weight - after.weight, totals.weight)
            if peak * peak > (limit if limit < limit_after else limit_after):
                break
            side = after
            limit = limit_after
        return side

    def move_stride(self, totals: NodeTotals, side: ScanState, entries: Ints) -> tuple[ScanState, float]:
        """The side after `STRIDE` more rows, and a bound on |S| along the way."""
        peak = 0.0
        for index in range(STRIDE):
            side = self.move_row(totals, side, position(entries[index]))
            size = abs(side.scanned_sum)
            peak = size if size > peak else peak
        return side, peak


@with_methods
class CountOfOnes(CentredSum):
    """For unweighted targets of 0 and 1. `scanned_sum` counts the ones, which takes only integer additions.

    `pivot` is the node's share of ones, so S = ones − pivot × rows.
    """

    def weight_at(self, place: int) -> Any:
        return 1.0

    def summarise(self, node: Record, value: Floats) -> None:
        ones = 0
        for place in range(np.uint32(node.start), np.uint32(node.end)):
            ones += self.target[place]
        node.n_slots = 1
        node.weight = node.end - node.start
        node.target_total = ones
        node.pivot = ones / node.weight
        node.mean_offset = 0.0
        node.loss = loss_of_ones(ones, node.weight)
        value[0] = node.pivot

    def contribution(self, totals: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        return 0, self.target[place]

    def square(self, totals: NodeTotals, side: ScanState) -> Any:
        centred = side.scanned_sum - totals.pivot * side.weight
        return centred * centred

    def predictions(self, totals: NodeTotals, side: ScanState) -> tuple[float, float]:
        other_ones = totals.target_total - side.scanned_sum
        return side.scanned_sum / side.weight, other_ones / (totals.weight - side.weight)

    def move_rows(self, totals: NodeTotals, side: ScanState, entries: Ints) -> ScanState:
        ones = 0
        for index in range(len(entries)):
            ones += self.target[position(entries[index])]
        return ScanState(
            n_rows=side.n_rows + len(entries),
            weight=side.weight + len(entries),
            scanned_sum=side.scanned_sum + ones,
            rest_sum=0.0,
        )

    def move_stride(self, totals: NodeTotals, side: ScanState, entries: Ints) -> tuple[ScanState, float]:
        ones = 0
        for index in range(STRIDE):  # of a fixed length, so that it is unrolled
            ones += self.target[position(entries[index])]
        # S rises highest if the ones come first, and falls lowest if they come last.
        before = side.scanned_sum - totals.pivot * side.weight
        above_zero = before + ones * (1 - totals.pivot)
        below_zero = (STRIDE - ones) * totals.pivot - before
        after = ScanState(
            n_rows=side.n_rows + STRIDE, weight=side.weight + STRIDE, scanned_sum=side.scanned_sum + ones, rest_sum=0.0
        )
        return after, above_zero if above_zero > below_zero else below_zero


@with_methods
class CentredOutputs(CentredSum):
    """For several outputs. Each one's slot holds its S, and `scanned_sum` is the sum of their squares."""

    # The shortcuts of one output do not apply.
    empty_side = RunningSums.empty_side
    skip_rows = RunningSums.skip_rows
    sum_category = RunningSums.sum_category

    def summarise(self, node: Record, value: Floats) -> None:
        node.n_slots = self.n_outputs()
        node.loss = 0.0
        for output in range(node.n_slots):
            node.loss += self.summarise_output(node, output, value)
            slot = node.start * node.n_slots + output
            self.slot_totals[slot, PIVOT] = node.pivot
            self.slot_totals[slot, MEAN_OFFSET] = node.mean_offset

    def contribution(self, totals: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        slot = np.uint64(totals.first_slot + output)
        from_pivot = self.target_at(place, output) - self.slot_totals[slot, PIVOT]
        return output, from_pivot - self.slot_totals[slot, MEAN_OFFSET]

    def add(self, totals: NodeTotals, side: ScanState, slot: Any, amount: float) -> tuple[float, float]:
        before = self.slot_sums[slot, 0]
        self.slot_sums[slot, 0] = before + amount
        # (S + a)² − S² = a (2S + a)
        return side.scanned_sum + amount * (2 * before + amount), 0.0

    def square(self, totals: NodeTotals, side: ScanState) -> Any:
        return side.scanned_sum
