"""What a criterion is: the rows' targets, and the running sums that score a split of them."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.records import Frame, Side

# The loss of a node that is not pure, when the true figure underflows or cancels.
LEAST_LOSS = 1e-280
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
class Criterion(Rows):
    """Each row adds an amount to one slot per output: a class's weight, or a target's sum.

    A gain is the node's loss less the losses of the two sides, so it is the same whichever side is swept.
    """

    @abstractmethod
    def summarise(self, node: Record, value: Floats) -> None:
        """Fill in a new node's weight, loss and totals, and its prediction."""

    @abstractmethod
    def contribution(self, frame: Frame, place: int, output: int) -> tuple[Any, float]:
        """The slot that a row adds to, and the amount per unit of weight."""

    @abstractmethod
    def gain(self, frame: Frame, side: Side) -> float: ...

    @abstractmethod
    def predictions(self, frame: Frame, side: Side) -> tuple[float, float]:
        """For the swept side and for the rest. Only monotone constraints ask, so there is one output."""

    def may_exceed(self, frame: Frame, side: Side, bar: float) -> Any:
        """Asked at every row, so worth making cheap. It may say yes wrongly, but never no."""
        return self.gain(frame, side) > bar

    def is_one_dimensional(self, frame: Frame) -> bool:
        """Whether the best subset of categories is sure to be a cut along the order of their means."""
        return frame.width == 1

    def outputs(self) -> Any:
        return 1 if self.target.ndim == 1 else self.target.shape[-1]

    def target_at(self, place: Any, output: Any) -> Any:
        return self.target.flat[place * self.outputs() + output]

    def weight_at(self, place: int) -> Any:
        return self.weight[place] if len(self.weight) else 1.0

    def frame(self, node: Record) -> Frame:
        rows = np.int64(node.end - node.start)
        return Frame(rows, node.weight, node.base, node.offset, node.start * self.outputs(), node.width + 0)  # type: ignore[arg-type]

    def clear(self, frame: Frame) -> Side:
        for slot in range(frame.width):
            self.swept[slot, 0] = 0.0
        return Side(0, 0.0, 0.0, frame.base)

    def add(self, frame: Frame, side: Side, slot: Any, amount: float) -> Side:
        self.swept[slot, 0] += amount
        return side

    def move(self, frame: Frame, side: Side, place: int) -> Side:
        """Take one more row into the swept side."""
        weight = self.weight_at(place)
        for output in range(self.outputs()):
            slot, amount = self.contribution(frame, place, output)
            side = self.add(frame, side, slot, weight * amount)
        return Side(side.rows + 1, side.weight + weight, side.swept, side.rest)

    def move_all(self, frame: Frame, side: Side, entries: Ints) -> Side:
        """An override must give the very bits that moving the rows one by one gives."""
        for index in range(len(entries)):
            side = self.move(frame, side, position(entries[index]))
        return side

    def leap(self, frame: Frame, side: Side, entries: Ints, bar: float) -> Side:
        """Move as many of the first entries as can be shown, cheaply, to have no cut after them above the bar."""
        return side

    def group_width(self, frame: Frame) -> Any:
        return frame.width

    def move_group(self, frame: Frame, side: Side, entries: Ints, sums: Floats, sign: int) -> Side:
        """Take in or give back all the rows of a category, whose `sums` are its weight and then its slots."""
        for slot in range(frame.width):
            if len(entries) >= frame.width or sums[slot + 1] != 0:  # fewer rows than slots leave most empty
                side = self.add(frame, side, slot, sign * sums[slot + 1])
        return Side(side.rows + sign * len(entries), side.weight + sign * sums[0], side.swept, side.rest)

    def tabulate(self, frame: Frame, entries: Ints, sums: Floats) -> None:
        for slot in range(frame.width):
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
def rest_weight(frame: Frame, side: Side) -> float:
    """Positive, even where the rest is so light that the subtraction cancels."""
    rest = frame.weight - side.weight
    least = frame.weight * 1e-16
    return rest if rest > least else least
