"""What a criterion is: the rows' targets, and the running sums that score a split of them."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.compare import NOT_ALLOWED, round_split_gain
from boxwood.splitting.constraints import obeys_monotone, sides_are_large_enough
from boxwood.splitting.records import NodeTotals, ScanState

# The fewest rows worth leaping over.
STRIDE = 16


class Rows(NamedTuple):
    """The first three are in order of position: they move so that each node's rows stay together."""

    rows: Ints  # the row of the table
    target: Array  # a vector for one output, so that loops over outputs compile away; else a matrix
    weight: Floats  # empty if all are 1
    # A criterion that has no use for one of these gets None, which compiles faster than an array.
    totals: Floats  # each live node's sums, by slot
    swept: Floats  # the swept side's sums, by slot; one per thread
    lookup: Floats


@with_methods
class RunningSums(Rows):
    """Each row adds an amount to one slot per output: a class's weight, or a target's sum.

    A gain is the node's loss less the losses of the two sides, so it is the same whichever side is swept.
    """

    @abstractmethod
    def summarise(self, node: Record, value: Floats) -> None:
        """Fill in a new node's weight, loss and totals, and its prediction."""

    @abstractmethod
    def contribution(self, frame: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        """The slot that a row adds to, and the amount per unit of weight."""

    @abstractmethod
    def gain(self, frame: NodeTotals, side: ScanState) -> float: ...

    @abstractmethod
    def predictions(self, frame: NodeTotals, side: ScanState) -> tuple[float, float]:
        """For the swept side and for the rest. Only monotone constraints ask, so there is one output."""

    def may_exceed(self, frame: NodeTotals, side: ScanState, bar: float) -> Any:
        """Asked at every row, so worth making cheap. It may say yes wrongly, but never no."""
        return self.gain(frame, side) > bar

    def is_one_dimensional(self, frame: NodeTotals) -> bool:
        """Whether the best subset of categories is sure to be a cut along the order of their means."""
        return frame.n_slots == 1

    def outputs(self) -> Any:
        return 1 if self.target.ndim == 1 else self.target.shape[-1]

    def target_at(self, place: Any, output: Any) -> Any:
        return self.target.flat[place * self.outputs() + output]

    def weight_at(self, place: int) -> Any:
        return self.weight[place] if len(self.weight) else 1.0

    def frame(self, node: Record) -> NodeTotals:
        rows = np.int64(node.end - node.start)
        return NodeTotals(rows, node.weight, node.base, node.offset, node.start * self.outputs(), node.n_slots + 0)  # type: ignore[arg-type]

    def clear(self, frame: NodeTotals) -> ScanState:
        for slot in range(frame.n_slots):
            self.swept[slot, 0] = 0.0
        return ScanState(0, 0.0, 0.0, frame.base)

    def add(self, frame: NodeTotals, side: ScanState, slot: Any, amount: float) -> ScanState:
        self.swept[slot, 0] += amount
        return side

    def move(self, frame: NodeTotals, side: ScanState, place: int) -> ScanState:
        """Take one more row into the swept side."""
        weight = self.weight_at(place)
        for output in range(self.outputs()):
            slot, amount = self.contribution(frame, place, output)
            side = self.add(frame, side, slot, weight * amount)
        return ScanState(side.n_rows + 1, side.weight + weight, side.scanned_sum, side.rest_sum)

    def move_all(self, frame: NodeTotals, side: ScanState, entries: Ints) -> ScanState:
        """An override must give the very bits that moving the rows one by one gives."""
        for index in range(len(entries)):
            side = self.move(frame, side, position(entries[index]))
        return side

    def leap(self, frame: NodeTotals, side: ScanState, entries: Ints, bar: float) -> ScanState:
        """Move as many of the first entries as can be shown, cheaply, to have no cut after them above the bar."""
        return side

    def group_width(self, frame: NodeTotals) -> Any:
        return frame.n_slots

    def move_group(self, frame: NodeTotals, side: ScanState, entries: Ints, sums: Floats, sign: int) -> ScanState:
        """Take in or give back all the rows of a category, whose `sums` are its weight and then its slots."""
        for slot in range(frame.n_slots):
            if len(entries) >= frame.n_slots or sums[slot + 1] != 0:  # fewer rows than slots leave most empty
                side = self.add(frame, side, slot, sign * sums[slot + 1])
        return ScanState(
            side.n_rows + sign * len(entries), side.weight + sign * sums[0], side.scanned_sum, side.rest_sum
        )

    def tabulate(self, frame: NodeTotals, entries: Ints, sums: Floats) -> None:
        for slot in range(frame.n_slots):
            sums[slot + 1] = 0.0
        total = 0.0
        for index in range(len(entries)):
            place = position(entries[index])
            weight = self.weight_at(place)
            total += weight
            for output in range(self.outputs()):
                slot, amount = self.contribution(frame, place, output)
                sums[slot + 1] += weight * amount
        sums[0] = total


@inlined
def rate_split(
    sums: RunningSums, frame: NodeTotals, side: ScanState, node: Record, rules: Record, direction: int
) -> Any:
    """The rounded gain, or `NOT_ALLOWED`. `direction` takes the scanned side as the left one."""
    if not sides_are_large_enough(rules, node, side.n_rows, side.weight):
        return NOT_ALLOWED
    if rules.is_monotone:
        scanned, rest = sums.predictions(frame, side)
        if not obeys_monotone(node, scanned, rest, direction):
            return NOT_ALLOWED
    return round_split_gain(sums.gain(frame, side), node.loss)
