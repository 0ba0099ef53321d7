"""What a binned tree adds up: classes or amounts. Rows are records that move as nodes divide."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.growers.histogram.records import MOST_WAITING
from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.bits import add_pair
from boxwood.runtime.compiling import with_methods
from boxwood.splitting.running_sums.logs import n_ln_n, n_ln_n_table

CLASS_ROW = np.dtype([("row", np.uint32), ("target", np.uint32), ("weight", np.float64)])
AMOUNT_ROW = np.dtype([("row", np.uint32), ("target", np.float64), ("weight", np.float64)], align=True)


@with_methods
class Amounts(NamedTuple):
    """Squared error. A bin's two cells are its weight and its sum of differences from the node's mean."""

    items: Array  # two lines: a node's rows go from one to the other as it divides

    def appraise(self, items: Array, place: int, width: int, now: Record) -> None:
        first = items[0].target
        weight = total = square = 0.0
        differs = False
        for index in range(len(items)):
            difference = items[index].target - first
            weight += items[index].weight
            total += items[index].weight * difference
            square += items[index].weight * difference * difference
            differs |= difference != 0
        now.weight, now.centre, now.shift, now.width = weight, first, total / weight, 2
        now.loss = max(square - total * total / weight, LEAST_LOSS) if differs else 0.0

    def entry_for(self, item: Record, centre: float, shift: float) -> tuple[Any, float]:
        """The cell that a row adds to, and how much."""
        return np.uint32(1), item.weight * (item.target - centre - shift)

    def enter(self, cells: Floats, first: Any, slot: Any, amount: float, weight: float) -> None:
        add_pair(cells, first, weight, amount)

    def highest_gain(self, items: Array, now: Record) -> Any:
        """Of all ways to part the rows. The best is a cut along their targets."""
        best = 0.0
        for last in range(len(items)):
            weight = swept = 0.0
            count = 0
            for index in range(len(items)):
                is_low = items[index].target <= items[last].target
                weight += is_low * items[index].weight
                swept += is_low * self.entry_for(items[index], now.centre, now.shift)[1]
                count += is_low
            gain = swept * swept * now.weight / (weight * (now.weight - weight))
            best = gain if (count < len(items)) & (gain > best) else best
        return best

    def has_one_sum(self, now: Record) -> bool:
        return True

    def weight_and_sum(self, cells: Floats, first: Any, share: float) -> tuple[float, float]:
        return cells[first], cells[first + np.uint64(1)]

    def second_share(self, place: int, now: Record) -> float:
        return 0.0

    def bin_weight(self, cells: Floats, first: Any, width: Any) -> Any:
        return cells[first]

    def cell_total(self, place: int, slot: Any, now: Record) -> Any:
        """Over all of the node's bins."""
        return 0.0 if slot else now.weight

    def begin_sweep(self, width: Any) -> None:
        """Only classes keep several sums."""

    def swept_gain(self, cells: Floats, first: Any, place: int, weight: float, now: Record) -> Any:
        return weight, 0.0

    def hand_down(self, cells: Floats, stride: Any, first: int, middle: int, end: int, now: Record) -> None:
        """Children total their own rows."""

    def pass_to(self, place: int, side: int, width: int) -> int:
        return 0

    def close_leaf(self, place: int, width: int, bud: Record, now: Record) -> None:
        """The mean is all there is to keep."""


@with_methods
class Classes(NamedTuple):
    """Gini, or entropy if `n_ln_n` is not empty. A bin has a cell for each class that its node has."""

    items: Array
    labels: Ints  # per waiting node: its classes,
    weights: Floats  # and their weights
    local: Ints  # each class's place among the current node's
    own: Ints
    sides: Floats  # the sums of the best cut's two sides, and those of a sweep
    logs: Floats
    leaf_labels: Ints
    leaf_weights: Floats

    def appraise(self, items: Array, place: int, width: int, now: Record) -> None:
        weight = terms = 0.0
        for slot in range(width):
            self.own[slot] = label = self.labels[place, slot]
            self.local[label], part = slot, self.weights[place, slot]
            weight += part
            terms += n_ln_n(part, self.logs) if len(self.logs) else part * part
        now.weight, now.width, now.centre = weight, width, terms
        loss = n_ln_n(weight, self.logs) - terms if len(self.logs) else weight - terms / weight
        now.loss = max(loss, LEAST_LOSS) if width > 1 else 0.0

    def entry_for(self, item: Record, centre: float, shift: float) -> tuple[Any, float]:
        return self.local[item.target], item.weight

    def enter(self, cells: Floats, first: Any, slot: Any, amount: float, weight: float) -> None:
        cells[first + slot] += amount

    def highest_gain(self, items: Array, now: Record) -> Any:
        return now.loss

    def has_one_sum(self, now: Record) -> bool:
        return now.width == 2 and not len(self.logs)

    def weight_and_sum(self, cells: Floats, first: Any, share: float) -> tuple[float, float]:
        """For two classes Gini is twice the squared error of 0 and 1."""
        second = cells[first + np.uint64(1)]
        weight = cells[first] + second
        return weight, (second - share * weight) * 2**0.5

    def second_share(self, place: int, now: Record) -> float:
        return self.weights[place, 1] / now.weight  # type: ignore[no-any-return]

    def bin_weight(self, cells: Floats, first: Any, width: Any) -> Any:
        weight = 0.0
        for slot in range(np.uint64(width)):
            weight += cells[first + slot]
        return weight

    def cell_total(self, place: int, slot: Any, now: Record) -> Any:
        return self.weights[place, slot]

    def begin_sweep(self, width: Any) -> None:
        for slot in range(width):
            self.sides[2, slot] = 0.0

    def swept_gain(self, cells: Floats, first: Any, place: int, weight: float, now: Record) -> Any:
        """Take in one more bin. Returns the weight swept, and the gain of a cut there."""
        swept, totals, near, far = self.sides[2], self.weights[place], 0.0, 0.0
        for slot in range(np.uint64(now.width)):
            weight += cells[first + slot]
            swept[slot] = here = swept[slot] + cells[first + slot]
            there = totals[slot] - here
            near += n_ln_n(here, self.logs) if len(self.logs) else here * here
            far += n_ln_n(there, self.logs) if len(self.logs) else there * there
        rest = now.weight - weight
        if len(self.logs):
            return weight, now.loss + near + far - n_ln_n(weight, self.logs) - n_ln_n(rest, self.logs)
        return weight, (near * rest + far * weight) / (weight * rest) + (now.loss - now.weight)

    def hand_down(self, cells: Floats, stride: Any, first: int, middle: int, end: int, now: Record) -> None:
        """Total the groups on each side of `middle`; one before `first` has the missing values.

        Both sides are added up, since a difference would leave crumbs of classes that are not there.
        """
        for slot in range(np.uint64(now.width)):
            left = right = 0.0
            for group in range(np.uint64(first), np.uint64(middle)):
                left += cells[group * stride + slot]
            for group in range(np.uint64(middle), np.uint64(end)):
                right += cells[group * stride + slot]
            self.sides[0, slot], self.sides[1, slot] = left, right
            if first:
                self.sides[now.missing_child, slot] += cells[slot]

    def pass_to(self, place: int, side: int, width: int) -> int:
        """Returns how many classes that child has."""
        count = np.uint64(0)
        for slot in range(width):
            self.labels[place, count], self.weights[place, count] = self.own[slot], self.sides[side, slot]
            count += np.uint64(self.sides[side, slot] > 0)
        return np.int64(count)  # type: ignore[return-value]

    def close_leaf(self, place: int, width: int, bud: Record, now: Record) -> None:
        bud.link, bud.detail = now.n_totals, width
        for slot in range(width):
            self.leaf_labels[bud.link + slot] = self.labels[place, slot]
            self.leaf_weights[bud.link + slot] = self.weights[place, slot]
        now.n_totals += width


def make_tally(n_rows: int, n_classes: int, is_entropy: bool) -> Amounts | Classes:
    if not n_classes:
        return Amounts(np.empty((2, n_rows + 1), AMOUNT_ROW))
    room = n_classes + 16  # clear of other threads'
    return Classes(
        np.empty((2, n_rows + 1), CLASS_ROW),
        np.empty((MOST_WAITING, room), np.uint32),
        np.empty((MOST_WAITING, room)),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty((3, room)),
        n_ln_n_table(min(n_rows, 1 << 14)) if is_entropy else np.empty(0),
        np.empty(n_rows, np.int32),
        np.empty(n_rows),
    )
