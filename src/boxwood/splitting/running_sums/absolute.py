"""Absolute error, whose prediction is a median."""

from typing import Any

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.records import NodeTotals, ScanState, rest_weight
from boxwood.splitting.running_sums.classes import Labelled

# The columns of `totals`; `swept` has the first two. Sums are of targets less the node's median.
WEIGHT, SUM, RESIDUAL, TARGET = 0, 1, 2, 3
# A cumulative weight this close to half is half: the median is then midway between two targets.
HALF_TOLERANCE = 1e-11


@with_methods
class AbsoluteError(Labelled):
    """Each distinct target is a slot, in rising order; `lookup` has the targets by row and output.

    Let S(c) be the weighted sum of a side's targets up to cumulative weight c. Its loss around the
    median is S(W) − 2·S(W/2) + S(0). Output k spans the weights k·W to (k+1)·W of the same slots.
    Fenwick trees over the slots give S in logarithmic time; the rest's is the node's less the swept one.
    """

    def summarise(self, node: Record, value: Floats) -> None:
        self.relabel(node)
        outputs = self.outputs()
        totals = self.totals[node.start * outputs : node.start * outputs + node.n_slots]
        node.loss = LEAST_LOSS if node.n_slots > outputs else 0.0
        node.base = 0.0
        first = 0
        for output in range(outputs):
            last = first
            for place in range(node.start, node.end):
                slot = self.target_at(place, output)
                totals[slot, TARGET] = self.lookup[self.rows[place] * outputs + output]
                last = max(last, slot)
            middle, below = first, totals[first, WEIGHT]
            while middle < last and below < node.weight * (0.5 - HALF_TOLERANCE):
                middle += 1
                below += totals[middle, WEIGHT]
            above = middle + (middle < last and below < node.weight * (0.5 + HALF_TOLERANCE))
            value[output] = 0.5 * totals[middle, TARGET] + 0.5 * totals[above, TARGET]
            for slot in range(first, last + 1):
                totals[slot, RESIDUAL] = totals[slot, TARGET] - value[output]
                totals[slot, SUM] = totals[slot, WEIGHT] * totals[slot, RESIDUAL]
                node.loss += abs(totals[slot, SUM])
                node.base += totals[slot, SUM]
            first = last + 1
        node.offset = node.loss
        for slot in range(node.n_slots):
            cover = slot | (slot + 1)
            if cover < node.n_slots:
                totals[cover, WEIGHT] += totals[slot, WEIGHT]
                totals[cover, SUM] += totals[slot, SUM]

    def is_one_dimensional(self, frame: NodeTotals) -> bool:
        return False

    def clear(self, frame: NodeTotals) -> ScanState:
        for slot in range(frame.n_slots):
            self.swept[slot, WEIGHT] = self.swept[slot, SUM] = 0.0
        return ScanState(0, 0.0, 0.0, frame.base)

    def add(self, frame: NodeTotals, side: ScanState, slot: Any, amount: float) -> ScanState:
        moved = amount * self.totals[np.uint64(frame.first_slot + slot), RESIDUAL]
        cover = np.int64(slot)
        while cover < frame.n_slots:
            self.swept[np.uint64(cover), WEIGHT] += amount
            self.swept[np.uint64(cover), SUM] += moved
            cover |= cover + 1
        return ScanState(side.n_rows, side.weight, side.scanned_sum + moved, side.rest_sum - moved)

    def cumulative(self, frame: NodeTotals, of_rest: bool, wanted: float) -> tuple[float, int]:
        """S(wanted) for one side, and the slot in which that weight is reached."""
        step = 1
        while 2 * step < frame.n_slots:
            step *= 2
        slot, total = 0, 0.0
        while step:
            cover = np.uint64(min(slot + step, frame.n_slots) - 1)
            weight, part = self.swept[cover, WEIGHT], self.swept[cover, SUM]
            if of_rest:
                weight = self.totals[np.uint64(frame.first_slot) + cover, WEIGHT] - weight
                part = self.totals[np.uint64(frame.first_slot) + cover, SUM] - part
            fits = (slot + step < frame.n_slots) & (weight <= wanted)
            slot += step * fits
            wanted -= weight * fits
            total += part * fits
            step >>= 1
        return total + wanted * self.totals[frame.first_slot + slot, RESIDUAL], slot

    def gain(self, frame: NodeTotals, side: ScanState) -> Any:
        loss = frame.base
        for of_rest in range(2):
            half = 0.5 * (rest_weight(frame.weight, side.weight) if of_rest else side.weight)
            for halves in range(1, 2 * self.outputs()):
                loss += (-2 if halves & 1 else 2) * self.cumulative(frame, of_rest > 0, halves * half)[0]
        return frame.offset - loss

    def may_exceed(self, frame: NodeTotals, side: ScanState, bar: float) -> Any:
        return True

    def leap(self, frame: NodeTotals, side: ScanState, entries: Ints, bar: float) -> ScanState:
        # The swept side's loss cannot fall, and a row lowers the rest's by at most its weight × the range.
        if self.outputs() > 1:
            return side
        spread = self.totals[frame.first_slot + frame.n_slots - 1, TARGET] - self.totals[frame.first_slot, TARGET]
        index = 0
        while index < len(entries):
            allowed, start = side.weight + (bar - self.gain(frame, side)) / spread, index
            while index < len(entries) and side.weight + self.weight_at(position(entries[index])) < allowed:
                side = self.move(frame, side, position(entries[index]))
                index += 1
            if index == start:
                break
        return side

    def median(self, frame: NodeTotals, of_rest: bool, weight: float) -> Any:
        low = self.cumulative(frame, of_rest, weight * (0.5 - HALF_TOLERANCE))[1]
        high = self.cumulative(frame, of_rest, weight * (0.5 + HALF_TOLERANCE))[1]
        return 0.5 * self.totals[frame.first_slot + low, TARGET] + 0.5 * self.totals[frame.first_slot + high, TARGET]

    def predictions(self, frame: NodeTotals, side: ScanState) -> tuple[float, float]:
        return self.median(frame, False, side.weight), self.median(frame, True, rest_weight(frame.weight, side.weight))

    # Categories are ordered by the mean rank of their targets, and are moved row by row.

    def group_width(self, frame: NodeTotals) -> Any:
        return self.outputs()

    def tabulate(self, frame: NodeTotals, entries: Ints, sums: Floats) -> None:
        for slot in range(self.outputs() + 1):
            sums[slot] = 0.0
        for index in range(len(entries)):
            place = position(entries[index])
            sums[0] += self.weight_at(place)
            for output in range(self.outputs()):
                sums[output + 1] += self.weight_at(place) * self.target_at(place, output)

    def move_group(self, frame: NodeTotals, side: ScanState, entries: Ints, sums: Floats, sign: int) -> ScanState:
        for index in range(len(entries)):
            place = position(entries[index])
            for output in range(self.outputs()):
                side = self.add(frame, side, self.target_at(place, output), sign * self.weight_at(place))
        return ScanState(
            side.n_rows + sign * len(entries), side.weight + sign * sums[0], side.scanned_sum, side.rest_sum
        )
