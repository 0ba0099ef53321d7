"""The node statistics of a classifier. A bin has a slot only for each class that its node has."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.criteria.classification import ClassCriterion, NodeSums
from boxwood.growers.histogram.records import STACK_SIZE
from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import with_methods
from boxwood.splitting.histogram_scorers import FastClassScorer, Histogram, TwoClassHistogram

CLASS_ROW = np.dtype([("row", np.uint32), ("target", np.uint32), ("weight", np.float64)])
MAX_TABULATED_WEIGHT = 1 << 14


@with_methods
class ClassStatistics(NamedTuple):
    """`TargetStatistics` has the same methods, for regression."""

    criterion: ClassCriterion
    is_squared_error_for_two_classes: bool  # the criterion's flag, which kernels cannot read there
    rows: Array  # two buffers of `CLASS_ROW`: a split moves its node's rows from one to the other
    # For each node on the stack, the classes that it has and their weights:
    stack_classes: Ints
    stack_weights: Floats
    # For the current node:
    slot_of_class: Ints
    class_of_slot: Ints
    scan_weights: Floats  # by slot, on the left of the cut that is being scored
    child_weights: Floats  # by child and slot, for its best split
    # The classes of all leaves so far, end to end, and their weights:
    leaf_classes: Ints
    leaf_weights: Floats

    def summarise(self, rows: Array, n_classes: int, node: Record) -> None:
        """Set the node's weight, loss and slots. Its parent has already added up its classes."""
        index = node.stack_index
        weight = 0.0
        terms = 0.0
        for slot in range(n_classes):
            label = self.stack_classes[index, slot]
            class_weight = self.stack_weights[index, slot]
            self.class_of_slot[slot] = label
            self.slot_of_class[label] = slot
            weight += class_weight
            terms += self.criterion.term(class_weight)
        node.n_slots = n_classes
        node.weight = weight
        node.terms = terms
        node.loss = max(self.criterion.loss(terms, weight, 1), LEAST_LOSS) if n_classes > 1 else 0.0

    def highest_gain(self, rows: Array, node: Record) -> Any:
        """No split of these rows can gain more."""
        return node.loss

    # Filling a histogram.

    def contribution(self, row: Record, pivot: float, mean_offset: float) -> tuple[Any, float]:
        """The slot that a row adds to, and how much."""
        return self.slot_of_class[row.target], row.weight

    def add_to_bin(self, cells: Floats, first_cell: Any, slot: Any, amount: float, weight: float) -> None:
        cells[first_cell + slot] += amount

    def slot_total(self, slot: Any, node: Record) -> Any:
        """Over all of the node's bins."""
        return self.stack_weights[node.stack_index, slot]

    # Reading one.

    def bin_weight(self, histogram: Histogram, position: Any, node: Record) -> Any:
        weight = 0.0
        for slot in range(np.uint64(node.n_slots)):
            weight += histogram.cell(position, slot)
        return weight

    def is_squared_error(self, node: Record) -> Any:
        """Whether the node's cuts can be scored as squared error on `as_regression`, which is faster."""
        return node.n_slots == 2 and self.is_squared_error_for_two_classes

    def as_regression(self, histogram: Histogram, node: Record) -> Any:
        return TwoClassHistogram(classes=histogram, second_share=self.stack_weights[node.stack_index, 1] / node.weight)

    def scorer(self, histogram: Histogram, node: Record) -> Any:
        return FastClassScorer(
            criterion=self.criterion,
            histogram=histogram,
            parent=NodeSums(terms=node.terms, weight=node.weight, loss=node.loss, n_outputs=1),
            class_weights=self.stack_weights[node.stack_index, : node.n_slots],
            left_class_weights=self.scan_weights,
        )

    # Finishing a node.

    def sum_children(
        self, histogram: Histogram, n_bins: int, first_right: int, has_missing: bool, node: Record
    ) -> None:
        """Both sides are added up, since a subtraction would leave traces of classes that are not there."""
        first_left = 1 if has_missing else 0
        for slot in range(np.uint64(node.n_slots)):
            left = 0.0
            for position in range(first_left, first_right):
                left += histogram.cell(position, slot)
            right = 0.0
            for position in range(first_right, n_bins):
                right += histogram.cell(position, slot)
            self.child_weights[0, slot] = left
            self.child_weights[1, slot] = right
            if has_missing:
                self.child_weights[node.missing_child, slot] += histogram.cell(0, slot)

    def push_child(self, stack_index: int, child: int, node: Record) -> Any:
        """Returns how many classes the child has."""
        n_classes = np.uint64(0)
        for slot in range(node.n_slots):
            # Every class is written, and only one with weight is counted: a branch would often be mispredicted.
            weight = self.child_weights[child, slot]
            self.stack_classes[stack_index, n_classes] = self.class_of_slot[slot]
            self.stack_weights[stack_index, n_classes] = weight
            n_classes += np.uint64(weight > 0)
        return np.int64(n_classes)

    def record_leaf(self, node: Record, leaf: Record, state: Record) -> None:
        first = state.n_leaf_totals
        leaf.first_total = first
        leaf.n_totals = node.n_slots
        for slot in range(node.n_slots):
            self.leaf_classes[first + slot] = self.stack_classes[node.stack_index, slot]
            self.leaf_weights[first + slot] = self.stack_weights[node.stack_index, slot]
        state.n_leaf_totals += node.n_slots


def class_statistics(criterion: ClassCriterion, n_rows: int, n_classes: int) -> ClassStatistics:
    padded = n_classes + 16  # so that no cache line is shared with another thread's arrays
    return ClassStatistics(
        criterion=criterion.with_table(min(n_rows, MAX_TABULATED_WEIGHT)),
        is_squared_error_for_two_classes=criterion.is_squared_error_for_two_classes,
        rows=np.empty((2, n_rows + 1), CLASS_ROW),
        stack_classes=np.empty((STACK_SIZE, padded), np.uint32),
        stack_weights=np.empty((STACK_SIZE, padded)),
        slot_of_class=np.empty(padded, np.uint32),
        class_of_slot=np.empty(padded, np.uint32),
        scan_weights=np.empty(padded),
        child_weights=np.empty((2, padded)),
        leaf_classes=np.empty(n_rows, np.int32),
        leaf_weights=np.empty(n_rows),
    )
