"""Criteria whose prediction is a mean: squared error and Poisson deviance."""

import math
from typing import Any

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.records import NodeTotals, ScanState, rest_weight
from boxwood.splitting.running_sums.base import STRIDE, RunningSums


@with_methods
class Mean(RunningSums):
    def centre(self, node: Record, output: int) -> tuple[float, float, bool]:
        """The mean as first + offset, and whether any target differs. Sets the node's weight.

        Differences from the first target are exact under a large common offset, and 0 for a constant.
        """
        first = np.float64(self.target_at(node.start, output))
        weight = total = 0.0
        differs = False
        for place in range(np.uint32(node.start), np.uint32(node.end)):
            difference = self.target_at(place, output) - first
            weight += self.weight_at(place)
            total += self.weight_at(place) * difference
            differs |= difference != 0
        node.weight = weight
        return first, total / weight, differs


@with_methods
class Variance(Mean):
    """Squared error of one output. For targets of 0 and 1, Gini is twice this.

    With targets centred on the node's mean, and S their weighted sum over the swept side,
    gain = S² · W / (W_swept · W_rest). The one sum stays in a register.
    """

    def squared_error(self, node: Record, output: int, value: Floats) -> float:
        first, offset, differs = self.centre(node, output)
        node.base, node.offset = first, offset
        value[output] = first + offset
        if not differs:
            return 0.0
        loss = LEAST_LOSS
        for place in range(np.uint32(node.start), np.uint32(node.end)):
            residual = self.target_at(place, output) - first - offset
            loss += self.weight_at(place) * residual * residual
        return loss

    def summarise(self, node: Record, value: Floats) -> None:
        node.n_slots = 1
        node.loss = self.squared_error(node, np.int64(0), value)  # type: ignore[arg-type]

    def contribution(self, frame: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        return 0, self.target[place] - frame.base - frame.offset

    def clear(self, frame: NodeTotals) -> ScanState:
        return ScanState(0, 0.0, 0.0, 0.0)

    def add(self, frame: NodeTotals, side: ScanState, slot: Any, amount: float) -> ScanState:
        return ScanState(side.n_rows, side.weight, side.scanned_sum + amount, 0.0)

    def square(self, frame: NodeTotals, side: ScanState) -> Any:
        return side.scanned_sum * side.scanned_sum

    def gain(self, frame: NodeTotals, side: ScanState) -> Any:
        return self.square(frame, side) * frame.weight / (side.weight * rest_weight(frame.weight, side.weight))

    def may_exceed(self, frame: NodeTotals, side: ScanState, bar: float) -> Any:
        return self.square(frame, side) > bar / frame.weight * side.weight * (frame.weight - side.weight)

    def predictions(self, frame: NodeTotals, side: ScanState) -> tuple[float, float]:
        mean = frame.base + frame.offset
        return mean + side.scanned_sum / side.weight, mean - side.scanned_sum / rest_weight(frame.weight, side.weight)

    def tabulate(self, frame: NodeTotals, entries: Ints, sums: Floats) -> None:
        side = self.move_all(frame, self.clear(frame), entries)
        sums[0], sums[1] = side.weight, side.scanned_sum

    def leap(self, frame: NodeTotals, side: ScanState, entries: Ints, bar: float) -> ScanState:
        # W_swept · W_rest is concave, so over a stride it is least at one of the ends.
        scale = bar / frame.weight
        room = scale * side.weight * (frame.weight - side.weight)
        for stride in range(len(entries) // STRIDE):
            landing, peak = self.stride(frame, side, entries[stride * STRIDE :])
            room_after = scale * landing.weight * (frame.weight - landing.weight)
            if peak * peak > (room if room < room_after else room_after):
                break
            side, room = landing, room_after
        return side

    def stride(self, frame: NodeTotals, side: ScanState, entries: Ints) -> tuple[ScanState, float]:
        """The side after `STRIDE` more rows, and a bound on |S| along the way."""
        peak = 0.0
        for index in range(STRIDE):
            side = self.move(frame, side, position(entries[index]))
            peak = abs(side.scanned_sum) if abs(side.scanned_sum) > peak else peak
        return side, peak


@with_methods
class CountedVariance(Variance):
    """For unweighted targets of 0 and 1. `side.scanned_sum` counts the ones, which takes only integer additions."""

    def weight_at(self, place: int) -> Any:
        return 1.0

    def summarise(self, node: Record, value: Floats) -> None:
        ones = 0
        for place in range(np.uint32(node.start), np.uint32(node.end)):
            ones += self.target[place]
        node.n_slots, node.weight = 1, node.end - node.start
        node.base = value[0] = ones / node.weight
        node.offset = ones
        node.loss = node.base * (node.weight - ones)

    def contribution(self, frame: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        return 0, self.target[place]

    def square(self, frame: NodeTotals, side: ScanState) -> Any:
        centred = side.scanned_sum - frame.base * side.weight
        return centred * centred

    def predictions(self, frame: NodeTotals, side: ScanState) -> tuple[float, float]:
        return side.scanned_sum / side.weight, (frame.offset - side.scanned_sum) / (frame.weight - side.weight)

    def move_all(self, frame: NodeTotals, side: ScanState, entries: Ints) -> ScanState:
        ones = 0
        for index in range(len(entries)):
            ones += self.target[position(entries[index])]
        return ScanState(side.n_rows + len(entries), side.weight + len(entries), side.scanned_sum + ones, 0.0)

    def stride(self, frame: NodeTotals, side: ScanState, entries: Ints) -> tuple[ScanState, float]:
        ones = 0
        for index in range(STRIDE):
            ones += self.target[position(entries[index])]
        # S is highest if the ones come first, and lowest if they come last.
        start = side.scanned_sum - frame.base * side.weight
        high, low = start + ones * (1 - frame.base), (STRIDE - ones) * frame.base - start
        return ScanState(
            side.n_rows + STRIDE, side.weight + STRIDE, side.scanned_sum + ones, 0.0
        ), high if high > low else low


@with_methods
class JointVariance(Variance):
    """Squared error summed over several outputs. `side.scanned_sum` is the sum of their S²."""

    clear = RunningSums.clear
    leap = RunningSums.leap
    tabulate = RunningSums.tabulate

    def summarise(self, node: Record, value: Floats) -> None:
        node.n_slots = self.outputs()
        node.loss = 0.0
        for output in range(node.n_slots):
            node.loss += self.squared_error(node, output, value)
            self.totals[node.start * node.n_slots + output, 0] = node.base
            self.totals[node.start * node.n_slots + output, 1] = node.offset
        node.base = 0.0

    def contribution(self, frame: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        at = np.uint64(frame.first_slot + output)
        return output, self.target_at(place, output) - self.totals[at, 0] - self.totals[at, 1]

    def add(self, frame: NodeTotals, side: ScanState, slot: Any, amount: float) -> ScanState:
        before = self.swept[slot, 0]
        self.swept[slot, 0] = before + amount
        return ScanState(side.n_rows, side.weight, side.scanned_sum + amount * (2 * before + amount), 0.0)

    def square(self, frame: NodeTotals, side: ScanState) -> Any:
        return side.scanned_sum


@with_methods
class Poisson(Mean):
    """Half the Poisson deviance. As in scikit-learn, no leaf may predict 0."""

    def summarise(self, node: Record, value: Floats) -> None:
        node.n_slots = self.outputs()
        node.loss = node.base = node.offset = 0.0
        for output in range(node.n_slots):
            first, offset, differs = self.centre(node, output)
            value[output] = self.totals[node.start * node.n_slots + output, 0] = mean = first + offset
            if differs:
                loss = 0.0
                for place in range(node.start, node.end):
                    loss += self.weight_at(place) * half_deviance(self.target_at(place, output), mean)
                node.loss += max(loss, LEAST_LOSS)

    def contribution(self, frame: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        return output, self.target_at(place, output)

    def gain(self, frame: NodeTotals, side: ScanState) -> float:
        gain = 0.0
        for output in range(frame.n_slots):
            mean = self.totals[frame.first_slot + output, 0]
            if mean > 0:
                total, swept = mean * frame.weight, self.swept[output, 0]
                if min(swept, total - swept) <= 1e-12 * total:
                    return -math.inf
                gain += half_deviance(swept, mean * side.weight)
                gain += half_deviance(total - swept, mean * rest_weight(frame.weight, side.weight))
        return gain

    def may_exceed(self, frame: NodeTotals, side: ScanState, bar: float) -> Any:
        # The gain is a Kullback-Leibler divergence, so Pearson's chi-square bounds it, with no logarithm.
        bound = 0.0
        for output in range(frame.n_slots):
            mean = self.totals[np.uint64(frame.first_slot + output), 0]
            excess = self.swept[output, 0] - mean * side.weight
            bound += excess * excess / (mean + LEAST_LOSS)
        return bound * frame.weight > bar * side.weight * (frame.weight - side.weight)

    def predictions(self, frame: NodeTotals, side: ScanState) -> tuple[float, float]:
        swept = self.swept[0, 0]
        return swept / side.weight, (self.totals[frame.first_slot, 0] * frame.weight - swept) / rest_weight(
            frame.weight, side.weight
        )


@inlined
def half_deviance(observed: float, expected: float) -> float:
    excess = observed - expected
    if observed <= 1e-15 * expected:
        return -excess
    return observed * math.log1p(excess / expected) - excess
