"""Criteria over class weights: Gini, chi-square and entropy."""

from abc import abstractmethod
from typing import Any

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.records import NodeTotals, ScanState, rest_weight
from boxwood.splitting.running_sums.base import STRIDE, RunningSums
from boxwood.splitting.running_sums.logs import weighted_log


@with_methods
class Labelled(RunningSums):
    """The target is a slot number. Slots of a later output come after those of an earlier one."""

    def contribution(self, frame: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        return self.target_at(place, output), 1.0

    def relabel(self, node: Record) -> None:
        """Total the weight in each slot, and renumber the slots to those that this node has.

        So a small node costs no more with 300 classes than with 3. `node.n_slots` starts as its parent's.
        """
        tally = self.swept
        for slot in range(node.n_slots):
            tally[slot, 0] = 0.0
        weight = 0.0
        for place in range(np.uint32(node.start), np.uint32(node.end)):
            weight += self.weight_at(place)
            for output in range(self.outputs()):
                tally[self.target_at(place, output), 0] += self.weight_at(place)
        width = 0
        for slot in range(node.n_slots):
            if tally[slot, 0] > 0:
                self.totals[node.start * self.outputs() + width, 0] = tally[slot, 0]
                tally[slot, 0] = width
                width += 1
        if width < node.n_slots:
            for place in range(np.uint32(node.start), np.uint32(node.end)):
                for output in range(self.outputs()):
                    self.target.flat[place * self.outputs() + output] = tally[self.target_at(place, output), 0]
        node.n_slots = width
        node.weight = weight


@with_methods
class Classes(Labelled):
    """A side's loss is a function of its weight and of the sum of a term per class.

    A row changes one term on each side, so a sweep costs the same for any number of classes.
    """

    @abstractmethod
    def term(self, weight: float) -> Any: ...

    @abstractmethod
    def loss(self, terms: float, weight: float) -> Any: ...

    @abstractmethod
    def safe_rows(self, frame: NodeTotals, side: ScanState, bar: float) -> Any:
        """How many rows of weight 1, whatever their classes, cannot lift the gain to the bar."""

    def summarise(self, node: Record, value: Floats) -> None:
        second_was_there = node.n_slots > 1 and self.target_at(node.start, 0) == 1
        self.relabel(node)
        at = node.start * self.outputs()
        node.base = 0.0
        for slot in range(node.n_slots):
            node.base += self.term(self.totals[at + slot, 0])
        is_pure = node.n_slots == self.outputs()
        node.offset = self.loss(node.base, node.weight)
        node.loss = 0.0 if is_pure else max(node.offset, LEAST_LOSS)
        # Of two classes, the second one's share: what monotone constraints bound.
        value[0] = second_was_there if is_pure else self.totals[at + 1, 0] / node.weight

    def is_one_dimensional(self, frame: NodeTotals) -> bool:
        return frame.n_slots == self.outputs() + 1  # type: ignore[no-any-return]

    def add(self, frame: NodeTotals, side: ScanState, slot: Any, amount: float) -> ScanState:
        before = self.swept[slot, 0]
        self.swept[slot, 0] = after = before + amount
        total = self.totals[np.uint64(frame.first_slot + slot), 0]
        swept = side.scanned_sum + (self.term(after) - self.term(before))
        rest = side.rest_sum + (self.term(total - after) - self.term(total - before))
        return ScanState(side.n_rows, side.weight, swept, rest)

    def move_all(self, frame: NodeTotals, side: ScanState, entries: Ints) -> ScanState:
        if len(self.weight) or len(entries) < frame.n_slots:
            for index in range(len(entries)):
                side = self.move(frame, side, position(entries[index]))
            return side
        # Terms of counts add up without rounding, so they can wait until the end.
        for index in range(len(entries)):
            for output in range(self.outputs()):
                self.swept[self.target_at(position(entries[index]), output), 0] += 1.0
        swept = rest = 0.0
        for slot in range(frame.n_slots):
            swept += self.term(self.swept[slot, 0])
            rest += self.term(self.totals[np.uint64(frame.first_slot + slot), 0] - self.swept[slot, 0])
        return ScanState(side.n_rows + len(entries), side.weight + len(entries), swept, rest)

    def leap(self, frame: NodeTotals, side: ScanState, entries: Ints, bar: float) -> ScanState:
        while not len(self.weight) and bar > 0:
            rows = self.safe_rows(frame, side, bar)
            rows = rows if rows < len(entries) else len(entries)
            if not rows >= STRIDE:
                break
            side = self.move_all(frame, side, entries[: np.int64(rows)])
            entries = entries[np.int64(rows) :]
        return side

    def gain(self, frame: NodeTotals, side: ScanState) -> Any:
        return (
            frame.offset
            - self.loss(side.scanned_sum, side.weight)
            - self.loss(side.rest_sum, rest_weight(frame.weight, side.weight))
        )

    def predictions(self, frame: NodeTotals, side: ScanState) -> tuple[float, float]:
        second = self.swept[1, 0]
        return second / side.weight, (self.totals[frame.first_slot + 1, 0] - second) / rest_weight(
            frame.weight, side.weight
        )


@with_methods
class Gini(Classes):
    """loss = W − Σ w² / W"""

    def term(self, weight: float) -> Any:
        return weight * weight

    def loss(self, terms: float, weight: float) -> Any:
        most = self.outputs() * weight
        loss = most - terms / weight
        return 0.0 if loss < 0 else most if loss > most else loss  # on a very light side, rounding can stray

    def safe_rows(self, frame: NodeTotals, side: ScanState, bar: float) -> Any:
        # gain = D² · W / (W_swept · W_rest), where D is the distance of the swept counts from an even
        # share. A row moves D by at most √2 per output. The product is concave: check both ends.
        rest = frame.weight - side.weight
        excess = side.scanned_sum * rest + side.rest_sum * side.weight - frame.base / frame.weight * side.weight * rest
        distance, step = np.sqrt(abs(excess)), np.sqrt(2 * self.outputs() * frame.weight)
        rows = (np.sqrt(bar * side.weight * rest) - distance) / step
        rows = rows if rows < rest / 2 else rest / 2
        at_landing = (np.sqrt(bar * (side.weight + rows) * (rest - rows)) - distance) / step
        return (at_landing if at_landing < rows else rows) - 1

    def may_exceed(self, frame: NodeTotals, side: ScanState, bar: float) -> Any:
        rest = frame.weight - side.weight
        return (
            side.scanned_sum * rest + side.rest_sum * side.weight
            > (bar + frame.base / frame.weight) * side.weight * rest
        )


@with_methods
class ChiSquare(Gini):
    """Pearson's statistic over the node's weight, φ² = Σ w² / (class total × side weight) − 1, is 0 to 1.

    The gain is that share of the node's Gini loss. For two classes this is exactly the Gini gain.
    """

    leap = RunningSums.leap
    move_all = RunningSums.move_all

    def clear(self, frame: NodeTotals) -> ScanState:
        for slot in range(frame.n_slots):
            self.swept[slot, 0] = 0.0
        return ScanState(0, 0.0, 0.0, self.outputs() * frame.weight)

    def add(self, frame: NodeTotals, side: ScanState, slot: Any, amount: float) -> ScanState:
        before = self.swept[slot, 0]
        self.swept[slot, 0] = before + amount
        growth = amount * (2 * before + amount) / self.totals[np.uint64(frame.first_slot + slot), 0]
        return ScanState(side.n_rows, side.weight, side.scanned_sum + growth, side.rest_sum + growth - 2 * amount)

    def gain(self, frame: NodeTotals, side: ScanState) -> Any:
        association = side.scanned_sum / side.weight + side.rest_sum / rest_weight(frame.weight, side.weight)
        return (association / self.outputs() - 1) * frame.offset

    may_exceed = RunningSums.may_exceed


@with_methods
class Entropy(Classes):
    """loss = W ln W − Σ w ln w"""

    def term(self, weight: float) -> Any:
        return weighted_log(weight)

    def loss(self, terms: float, weight: float) -> Any:
        return self.outputs() * self.term(weight) - terms

    def safe_rows(self, frame: NodeTotals, side: ScanState, bar: float) -> Any:
        # The swept side's loss cannot fall, and a row lowers the rest's by at most ln W + 1 per output.
        return (bar - self.gain(frame, side)) / (self.outputs() * (self.term(frame.weight) / frame.weight + 1)) - 1


@with_methods
class CountedEntropy(Entropy):
    """Entropy where weights are small whole numbers, so `lookup` can hold every n ln n."""

    def term(self, weight: float) -> Any:
        return self.lookup[np.uint32(weight)]
