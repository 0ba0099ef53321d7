"""The interface between the split finders, which move rows, and a criterion, which scores their sums."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.sorting.lists import position
from boxwood.splitting.compare import NOT_ALLOWED, round_split_gain
from boxwood.splitting.constraints import obeys_monotone, sides_are_large_enough
from boxwood.splitting.records import NodeTotals, ScanState

# The fewest rows worth passing without a look at the cuts between them.
STRIDE = 16


class _Fields(NamedTuple):
    criterion: Any  # a record from `criteria/`
    # These three are by position. Rows change places at each split, so that each node's stay together.
    rows: Ints  # the row of the table
    target: Array  # a vector for one output, so that loops over outputs compile away; else a matrix
    weight: Floats  # empty if all are 1
    # A subclass that has no use for one of these gets None, which compiles faster than an array.
    slot_totals: Floats  # a row for each slot of each active node
    slot_sums: Floats  # a row for each slot of the scanned side; each thread has its own
    table_targets: Floats  # by the table's row and output, where `target` holds only ranks


@with_methods
class RunningSums(_Fields):
    """Each row adds an amount to one slot for each output. A slot is a class, an output or a distinct target.

    A gain is the same whichever side of the split was scanned, so a finder may scan the shorter one.
    """

    @abstractmethod
    def summarise(self, node: Record, value: Floats) -> None:
        """Fill in a new node's statistics, and put its prediction in `value`."""

    @abstractmethod
    def contribution(self, totals: NodeTotals, place: int, output: int) -> tuple[Any, float]:
        """The slot that the row at this position adds to, and the amount for each unit of its weight."""

    @abstractmethod
    def gain(self, totals: NodeTotals, side: ScanState) -> float: ...

    @abstractmethod
    def may_exceed(self, totals: NodeTotals, side: ScanState, best_gain: float) -> Any:
        """Asked at every row, so it must be cheap. It may say yes wrongly, but never no."""

    @abstractmethod
    def predictions(self, totals: NodeTotals, side: ScanState) -> tuple[float, float]:
        """For the scanned side and for the rest. Only monotone constraints ask, so there is one output."""

    def n_outputs(self) -> Any:
        return 1 if self.target.ndim == 1 else self.target.shape[-1]

    def target_at(self, place: Any, output: Any) -> Any:
        return self.target.flat[place * self.n_outputs() + output]

    def weight_at(self, place: int) -> Any:
        return self.weight[place] if len(self.weight) else 1.0

    def node_totals(self, node: Record) -> NodeTotals:
        # A node has at most one slot for each row and output, so its first position reserves room for them all.
        return NodeTotals(
            n_rows=np.int64(node.end - node.start),  # type: ignore[arg-type]
            weight=node.weight,
            first_slot=node.start * self.n_outputs(),
            n_slots=np.int64(node.n_slots),  # type: ignore[arg-type]
            raw_loss=node.raw_loss,
            terms=node.terms,
            pivot=node.pivot,
            mean_offset=node.mean_offset,
            target_total=node.target_total,
        )

    # Scanning rows.

    def empty_side(self, totals: NodeTotals) -> ScanState:
        for slot in range(totals.n_slots):
            self.slot_sums[slot, 0] = 0.0
        return ScanState(n_rows=0, weight=0.0, scanned_sum=0.0, rest_sum=0.0)

    def add(self, totals: NodeTotals, side: ScanState, slot: Any, amount: float) -> tuple[float, float]:
        """Add to one slot of the scanned side, and return the new `scanned_sum` and `rest_sum`."""
        self.slot_sums[slot, 0] += amount
        return side.scanned_sum, side.rest_sum

    def move_row(self, totals: NodeTotals, side: ScanState, place: int) -> ScanState:
        """Take one more row into the scanned side."""
        weight = self.weight_at(place)
        for output in range(self.n_outputs()):
            slot, amount = self.contribution(totals, place, output)
            side = with_sums(side, self.add(totals, side, slot, weight * amount))
        return with_rows(side, 1, weight)

    def move_rows(self, totals: NodeTotals, side: ScanState, entries: Ints) -> ScanState:
        """An override must give the very bits that moving the rows one by one gives."""
        for index in range(len(entries)):
            side = self.move_row(totals, side, position(entries[index]))
        return side

    def skip_rows(self, totals: NodeTotals, side: ScanState, entries: Ints, best_gain: float) -> ScanState:
        """Move as many of the first entries as can be shown, cheaply, to have no cut that exceeds `best_gain`."""
        return side

    # Scanning categories. A category's `sums` are its weight, and then `n_category_sums` more.

    def is_one_dimensional(self, totals: NodeTotals) -> Any:
        """Whether the best subset of categories is sure to be a cut along the order of their means."""
        return totals.n_slots == 1

    def n_category_sums(self, totals: NodeTotals) -> Any:
        return totals.n_slots

    def sum_category(self, totals: NodeTotals, members: Ints, sums: Floats) -> None:
        """`members` are the entries of the category's rows."""
        for slot in range(totals.n_slots):
            sums[slot + 1] = 0.0
        total_weight = 0.0
        for index in range(len(members)):
            place = position(members[index])
            weight = self.weight_at(place)
            total_weight += weight
            for output in range(self.n_outputs()):
                slot, amount = self.contribution(totals, place, output)
                sums[slot + 1] += weight * amount
        sums[0] = total_weight

    def move_members(self, totals: NodeTotals, side: ScanState, members: Ints, sums: Floats, sign: int) -> ScanState:
        """Take in all the rows of a category if `sign` is 1, or give them back if it is -1."""
        for slot in range(totals.n_slots):
            # Fewer rows than slots leave most slots empty, and only then does the test pay.
            if len(members) >= totals.n_slots or sums[slot + 1] != 0:
                side = with_sums(side, self.add(totals, side, slot, sign * sums[slot + 1]))
        return with_rows(side, sign * len(members), sign * sums[0])


@inlined
def with_sums(side: ScanState, sums: tuple[float, float]) -> ScanState:
    return ScanState(n_rows=side.n_rows, weight=side.weight, scanned_sum=sums[0], rest_sum=sums[1])


@inlined
def with_rows(side: ScanState, n_rows: int, weight: float) -> ScanState:
    return ScanState(
        n_rows=side.n_rows + n_rows, weight=side.weight + weight, scanned_sum=side.scanned_sum, rest_sum=side.rest_sum
    )


@inlined
def rate_split(
    sums: RunningSums, totals: NodeTotals, side: ScanState, node: Record, rules: Record, direction: int
) -> Any:
    """The rounded gain, or `NOT_ALLOWED`. The monotone `direction` takes the scanned side as the left one."""
    if not sides_are_large_enough(rules, node, side.n_rows, side.weight):
        return NOT_ALLOWED
    if rules.is_monotone:
        scanned, rest = sums.predictions(totals, side)
        if not obeys_monotone(node, scanned, rest, direction):
            return NOT_ALLOWED
    return round_split_gain(sums.gain(totals, side), node.loss)
