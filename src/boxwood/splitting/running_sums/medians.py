"""Running sums for a criterion that predicts a median. No fixed set of sums gives that, so they are Fenwick trees.

Each distinct target is a slot, in rising order. Let S(c) be the weighted sum of a side's targets, from the lowest up to
a cumulative weight of c. The side's distances from its median add up to S(W) − 2·S(W/2) + S(0). Output k spans the
cumulative weights from k·W to (k+1)·W. A Fenwick tree over the slots gives S in logarithmic time, and the rest's tree
is the node's less the scanned side's.
"""

from typing import Any

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.records import NodeTotals, ScanState, rest_weight
from boxwood.splitting.running_sums.base import with_rows, with_sums
from boxwood.splitting.running_sums.classes import LabelSums

# The columns of `slot_totals`. The first two are Fenwick trees, and `slot_sums` has only those.
WEIGHT = 0
SUM = 1  # of weight × residual
RESIDUAL = 2  # the target less the node's median
TARGET = 3
# A cumulative weight this close to half is half: the median is then midway between two targets.
HALF_TOLERANCE = 1e-11


@with_methods
class MedianSums(LabelSums):
    """`scanned_sum` and `rest_sum` are not needed: the trees hold all."""

    def summarise(self, node: Record, value: Floats) -> None:
        self.renumber_slots(node)
        n_outputs = self.n_outputs()
        slots = self.slot_totals[node.start * n_outputs : node.start * n_outputs + node.n_slots]
        node.loss = LEAST_LOSS if node.n_slots > n_outputs else 0.0
        node.target_total = 0.0
        first = 0
        for output in range(n_outputs):
            last = first
            for place in range(node.start, node.end):
                slot = self.target_at(place, output)
                slots[slot, TARGET] = self.table_targets[self.rows[place] * n_outputs + output]
                last = max(last, slot)
            median = _median_of_slots(slots, first, last, node.weight)
            value[output] = median
            for slot in range(first, last + 1):
                slots[slot, RESIDUAL] = slots[slot, TARGET] - median
                slots[slot, SUM] = slots[slot, WEIGHT] * slots[slot, RESIDUAL]
                node.loss += slots[slot, WEIGHT] * self.criterion.prediction_loss(slots[slot, TARGET], median)
                node.target_total += slots[slot, SUM]
            first = last + 1
        node.raw_loss = node.loss
        # Turn the two columns into Fenwick trees, in which each slot also counts toward the next one that covers it.
        for slot in range(node.n_slots):
            cover = slot | (slot + 1)
            if cover < node.n_slots:
                slots[cover, WEIGHT] += slots[slot, WEIGHT]
                slots[cover, SUM] += slots[slot, SUM]

    def empty_side(self, totals: NodeTotals) -> ScanState:
        for slot in range(totals.n_slots):
            self.slot_sums[slot, WEIGHT] = 0.0
            self.slot_sums[slot, SUM] = 0.0
        return ScanState(n_rows=0, weight=0.0, scanned_sum=0.0, rest_sum=0.0)

    def add(self, totals: NodeTotals, side: ScanState, slot: Any, amount: float) -> tuple[float, float]:
        moved = amount * self.slot_totals[np.uint64(totals.first_slot + slot), RESIDUAL]
        cover = np.int64(slot)
        while cover < totals.n_slots:
            self.slot_sums[np.uint64(cover), WEIGHT] += amount
            self.slot_sums[np.uint64(cover), SUM] += moved
            cover |= cover + 1
        return 0.0, 0.0

    def cumulative_sum(self, totals: NodeTotals, of_rest: bool, wanted: float) -> tuple[float, int]:
        """S(wanted) for one side, and the slot in which that weight is reached."""
        step = 1
        while 2 * step < totals.n_slots:
            step *= 2
        slot = 0
        total = 0.0
        while step:
            cover = np.uint64(min(slot + step, totals.n_slots) - 1)
            weight = self.slot_sums[cover, WEIGHT]
            part = self.slot_sums[cover, SUM]
            if of_rest:
                weight = self.slot_totals[np.uint64(totals.first_slot) + cover, WEIGHT] - weight
                part = self.slot_totals[np.uint64(totals.first_slot) + cover, SUM] - part
            # Each step of this binary search is unpredictable, so it multiplies by 0 or 1 in place of a branch.
            fits = (slot + step < totals.n_slots) & (weight <= wanted)
            slot += step * fits
            wanted -= weight * fits
            total += part * fits
            step >>= 1
        return total + wanted * self.slot_totals[totals.first_slot + slot, RESIDUAL], slot

    def gain(self, totals: NodeTotals, side: ScanState) -> Any:
        # Over all outputs, a side's loss is −2·S(W/2) + 2·S(W) − 2·S(3W/2) … + S(outputs × W). The last terms of the
        # two sides add up to the node's total.
        loss = totals.target_total
        for of_rest in (False, True):
            half = 0.5 * (rest_weight(totals.weight, side.weight) if of_rest else side.weight)
            for halves in range(1, 2 * self.n_outputs()):
                factor = -2 if halves % 2 else 2
                loss += factor * self.cumulative_sum(totals, of_rest, halves * half)[0]
        return totals.raw_loss - loss

    def may_exceed(self, totals: NodeTotals, side: ScanState, best_gain: float) -> Any:
        return True

    def skip_rows(self, totals: NodeTotals, side: ScanState, entries: Ints, best_gain: float) -> ScanState:
        # The scanned side's loss cannot fall, and a row lowers the rest's by at most its weight × the targets' range.
        if self.n_outputs() > 1:
            return side
        highest = self.slot_totals[totals.first_slot + totals.n_slots - 1, TARGET]
        target_range = highest - self.slot_totals[totals.first_slot, TARGET]
        index = 0
        while index < len(entries):
            most_weight = side.weight + (best_gain - self.gain(totals, side)) / target_range
            start = index
            while index < len(entries) and side.weight + self.weight_at(position(entries[index])) < most_weight:
                side = self.move_row(totals, side, position(entries[index]))
                index += 1
            if index == start:
                break
        return side

    def side_median(self, totals: NodeTotals, of_rest: bool, weight: float) -> Any:
        low = totals.first_slot + self.cumulative_sum(totals, of_rest, weight * (0.5 - HALF_TOLERANCE))[1]
        high = totals.first_slot + self.cumulative_sum(totals, of_rest, weight * (0.5 + HALF_TOLERANCE))[1]
        return 0.5 * self.slot_totals[low, TARGET] + 0.5 * self.slot_totals[high, TARGET]

    def predictions(self, totals: NodeTotals, side: ScanState) -> tuple[float, float]:
        rest = rest_weight(totals.weight, side.weight)
        return self.side_median(totals, False, side.weight), self.side_median(totals, True, rest)

    # Categories are ordered by the mean rank of their targets, and are moved row by row.

    def is_one_dimensional(self, totals: NodeTotals) -> Any:
        return False

    def n_category_sums(self, totals: NodeTotals) -> Any:
        return self.n_outputs()

    def sum_category(self, totals: NodeTotals, members: Ints, sums: Floats) -> None:
        for index in range(self.n_outputs() + 1):
            sums[index] = 0.0
        for index in range(len(members)):
            place = position(members[index])
            sums[0] += self.weight_at(place)
            for output in range(self.n_outputs()):
                sums[output + 1] += self.weight_at(place) * self.target_at(place, output)

    def move_members(self, totals: NodeTotals, side: ScanState, members: Ints, sums: Floats, sign: int) -> ScanState:
        for index in range(len(members)):
            place = position(members[index])
            for output in range(self.n_outputs()):
                slot = self.target_at(place, output)
                side = with_sums(side, self.add(totals, side, slot, sign * self.weight_at(place)))
        return with_rows(side, sign * len(members), sign * sums[0])


@inlined
def _median_of_slots(slots: Floats, first: int, last: int, weight: float) -> Any:
    """The weighted median of the slots from `first` to `last`, which are not yet Fenwick trees."""
    middle = first
    cumulative = slots[first, WEIGHT]
    while middle < last and cumulative < weight * (0.5 - HALF_TOLERANCE):
        middle += 1
        cumulative += slots[middle, WEIGHT]
    is_at_half = middle < last and cumulative < weight * (0.5 + HALF_TOLERANCE)
    above = middle + 1 if is_at_half else middle
    return 0.5 * slots[middle, TARGET] + 0.5 * slots[above, TARGET]
