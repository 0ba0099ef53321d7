"""Running sums of class weights, for any classification criterion."""

from typing import Any

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.criteria.classification import NodeSums, SideSums
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.records import NodeTotals, ScanState, rest_weight
from boxwood.splitting.running_sums.base import STRIDE, RunningSums, with_rows, with_sums


@with_methods
class LabelSums(RunningSums):
    """The target is a slot number. Slots of a later output come after those of an earlier one."""

    def contribution(self, totals: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        return self.target_at(place, output), 1.0

    def renumber_slots(self, node: Record) -> None:
        """Total the weight in each slot, and keep only the slots that this node has.

        So a small node costs no more with 300 classes than with 3. `node.n_slots` starts as its parent's.
        """
        slot_weights = self.slot_sums
        for slot in range(node.n_slots):
            slot_weights[slot, 0] = 0.0
        weight = 0.0
        for place in range(np.uint32(node.start), np.uint32(node.end)):
            weight += self.weight_at(place)
            for output in range(self.n_outputs()):
                slot_weights[self.target_at(place, output), 0] += self.weight_at(place)

        new_numbers = self.slot_sums  # each weight is copied out before its number overwrites it
        n_slots = 0
        for slot in range(node.n_slots):
            if slot_weights[slot, 0] > 0:
                self.slot_totals[node.start * self.n_outputs() + n_slots, 0] = slot_weights[slot, 0]
                new_numbers[slot, 0] = n_slots
                n_slots += 1
        if n_slots < node.n_slots:
            for place in range(np.uint32(node.start), np.uint32(node.end)):
                for output in range(self.n_outputs()):
                    self.target.flat[place * self.n_outputs() + output] = new_numbers[self.target_at(place, output), 0]
        node.n_slots = n_slots
        node.weight = weight


@with_methods
class ClassSums(LabelSums):
    """A slot holds a class's weight, and each side's running sum is that of the criterion's terms."""

    def summarise(self, node: Record, value: Floats) -> None:
        """The prediction is the share of the second of two classes, which is what monotone constraints bound."""
        starts_with_second = node.n_slots > 1 and self.target_at(node.start, 0) == 1
        self.renumber_slots(node)
        first_slot = node.start * self.n_outputs()
        node.terms = 0.0
        for slot in range(node.n_slots):
            node.terms += self.criterion.term(self.slot_totals[first_slot + slot, 0])
        node.raw_loss = self.criterion.loss(node.terms, node.weight, self.n_outputs())
        if node.n_slots == self.n_outputs():  # one class for each output
            node.loss = 0.0
            value[0] = 1.0 if starts_with_second else 0.0
        else:
            node.loss = max(node.raw_loss, LEAST_LOSS)
            value[0] = self.slot_totals[first_slot + 1, 0] / node.weight

    def parent_sums(self, totals: NodeTotals) -> NodeSums:
        return NodeSums(terms=totals.terms, weight=totals.weight, loss=totals.raw_loss, n_outputs=self.n_outputs())

    def split_sums(self, totals: NodeTotals, side: ScanState) -> tuple[SideSums, SideSums, NodeSums]:
        """As the criterion takes them, with the scanned side as the left one."""
        left = SideSums(terms=side.scanned_sum, weight=side.weight)
        right = SideSums(terms=side.rest_sum, weight=rest_weight(totals.weight, side.weight))
        return left, right, self.parent_sums(totals)

    def gain(self, totals: NodeTotals, side: ScanState) -> Any:
        left, right, parent = self.split_sums(totals, side)
        return self.criterion.gain(left, right, parent)

    def may_exceed(self, totals: NodeTotals, side: ScanState, best_gain: float) -> Any:
        left, right, parent = self.split_sums(totals, side)
        return self.criterion.may_exceed(left, right, parent, best_gain)

    def predictions(self, totals: NodeTotals, side: ScanState) -> tuple[float, float]:
        scanned = self.slot_sums[1, 0]
        rest = self.slot_totals[totals.first_slot + 1, 0] - scanned
        return scanned / side.weight, rest / rest_weight(totals.weight, side.weight)

    def is_one_dimensional(self, totals: NodeTotals) -> Any:
        """One output has two classes, and any others have one."""
        return totals.n_slots == self.n_outputs() + 1

    def empty_side(self, totals: NodeTotals) -> ScanState:
        for slot in range(totals.n_slots):
            self.slot_sums[slot, 0] = 0.0
        all_terms = self.criterion.initial_right_terms(self.parent_sums(totals))
        return ScanState(n_rows=0, weight=0.0, scanned_sum=0.0, rest_sum=all_terms)

    def add(self, totals: NodeTotals, side: ScanState, slot: Any, amount: float) -> Any:
        before = self.slot_sums[slot, 0]
        self.slot_sums[slot, 0] = before + amount
        class_total = self.slot_totals[np.uint64(totals.first_slot + slot), 0]
        return self.criterion.terms_after_move(side.scanned_sum, side.rest_sum, before, amount, class_total)

    def move_rows(self, totals: NodeTotals, side: ScanState, entries: Ints) -> ScanState:
        if len(self.weight) or len(entries) < totals.n_slots or not self.criterion.sums_counts_exactly():
            for index in range(len(entries)):
                side = self.move_row(totals, side, position(entries[index]))
            return side
        # These terms add up without rounding, so they can wait until all the rows are counted.
        for index in range(len(entries)):
            for output in range(self.n_outputs()):
                self.slot_sums[self.target_at(position(entries[index]), output), 0] += 1.0
        scanned_terms = 0.0
        rest_terms = 0.0
        for slot in range(totals.n_slots):
            scanned = self.slot_sums[slot, 0]
            scanned_terms += self.criterion.term(scanned)
            rest_terms += self.criterion.term(self.slot_totals[np.uint64(totals.first_slot + slot), 0] - scanned)
        return with_rows(with_sums(side, (scanned_terms, rest_terms)), len(entries), float(len(entries)))

    def skip_rows(self, totals: NodeTotals, side: ScanState, entries: Ints, best_gain: float) -> ScanState:
        if len(self.weight) or best_gain <= 0:
            return side
        while True:
            left, right, parent = self.split_sums(totals, side)
            n_rows = self.criterion.skippable_rows(left, right, parent, best_gain)
            n_rows = n_rows if n_rows < len(entries) else len(entries)
            if n_rows < STRIDE:
                return side
            side = self.move_rows(totals, side, entries[: np.int64(n_rows)])
            entries = entries[np.int64(n_rows) :]
