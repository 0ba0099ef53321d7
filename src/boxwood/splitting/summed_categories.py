"""Scorers for `best_subset` that need only each category's sums, for a grower that has histograms and no rows.

They are for one output. The node must have `start` and `end` as far apart as it has rows, and its `weight` and `loss`.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

from boxwood.criteria.classification import ClassCriterion, NodeSums, SideSums
from boxwood.criteria.regression import MeanCriterion, NodeMean, TargetSums
from boxwood.runtime.arrays import Floats, Record
from boxwood.runtime.compiling import with_methods
from boxwood.splitting.category_order import CategoryWorkspace
from boxwood.splitting.compare import NOT_ALLOWED, round_split_gain
from boxwood.splitting.constraints import obeys_monotone, sides_are_large_enough
from boxwood.splitting.records import ScanState, rest_weight


@with_methods
class _SummedCategories:
    @abstractmethod
    def subset_gain(self, side: ScanState) -> Any: ...

    @abstractmethod
    def subset_predictions(self, side: ScanState) -> tuple[float, float]:
        """For the subset and for the rest."""

    def rate(self, side: ScanState, node: Record, rules: Record) -> Any:
        if not sides_are_large_enough(rules, node, side.n_rows, side.weight):
            return NOT_ALLOWED
        if rules.is_monotone:
            inside, outside = self.subset_predictions(side)
            if not obeys_monotone(node, inside, outside, 0):
                return NOT_ALLOWED
        return round_split_gain(self.subset_gain(side), node.loss)


class _ClassFields(NamedTuple):
    criterion: ClassCriterion
    parent: NodeSums
    class_totals: Floats  # the node's weight of each class that it has; none may be 0
    left_totals: Floats  # a buffer at least as long, for the subset's


@with_methods
class ClassCategories(_ClassFields, _SummedCategories):
    """A category's sums are its weight, and then its weight of each class in `class_totals`."""

    def n_sums(self) -> Any:
        return len(self.class_totals)

    def is_one_dimensional(self) -> Any:
        return len(self.class_totals) == 2

    def empty_side(self) -> ScanState:
        for label in range(len(self.class_totals)):
            self.left_totals[label] = 0.0
        return ScanState(
            n_rows=0, weight=0.0, scanned_sum=0.0, rest_sum=self.criterion.initial_right_terms(self.parent)
        )

    def move_category(self, side: ScanState, workspace: CategoryWorkspace, category: int, sign: int) -> ScanState:
        left_terms = side.scanned_sum
        right_terms = side.rest_sum
        for label in range(len(self.class_totals)):
            moved = sign * workspace.sums[category, label + 1]
            left_terms, right_terms = self.criterion.terms_after_move(
                left_terms, right_terms, self.left_totals[label], moved, self.class_totals[label]
            )
            self.left_totals[label] += moved
        return ScanState(
            n_rows=side.n_rows + sign * (workspace.starts[category + 1] - workspace.starts[category]),
            weight=side.weight + sign * workspace.sums[category, 0],
            scanned_sum=left_terms,
            rest_sum=right_terms,
        )

    def subset_gain(self, side: ScanState) -> Any:
        left = SideSums(terms=side.scanned_sum, weight=side.weight)
        right = SideSums(terms=side.rest_sum, weight=rest_weight(self.parent.weight, side.weight))
        return self.criterion.gain(left, right, self.parent)

    def subset_predictions(self, side: ScanState) -> tuple[float, float]:
        """The share of the second of two classes."""
        outside = self.class_totals[1] - self.left_totals[1]
        return self.left_totals[1] / side.weight, outside / rest_weight(self.parent.weight, side.weight)


class _MeanFields(NamedTuple):
    criterion: MeanCriterion
    parent: NodeMean
    centre: float  # what was taken from each target: the node's mean if the criterion `centres_targets`, else 0


@with_methods
class MeanCategories(_MeanFields, _SummedCategories):
    """A category's sums are its weight, and Σ weight × (target − `centre`)."""

    def n_sums(self) -> Any:
        return 1

    def is_one_dimensional(self) -> Any:
        return True

    def empty_side(self) -> ScanState:
        total = (self.parent.mean - self.centre) * self.parent.weight
        return ScanState(n_rows=0, weight=0.0, scanned_sum=0.0, rest_sum=total)

    def move_category(self, side: ScanState, workspace: CategoryWorkspace, category: int, sign: int) -> ScanState:
        moved = sign * workspace.sums[category, 1]
        return ScanState(
            n_rows=side.n_rows + sign * (workspace.starts[category + 1] - workspace.starts[category]),
            weight=side.weight + sign * workspace.sums[category, 0],
            scanned_sum=side.scanned_sum + moved,
            rest_sum=side.rest_sum - moved,
        )

    def subset_gain(self, side: ScanState) -> Any:
        left = TargetSums(total=side.scanned_sum, weight=side.weight)
        right = TargetSums(total=side.rest_sum, weight=rest_weight(self.parent.weight, side.weight))
        return self.criterion.gain(left, right, self.parent)

    def subset_predictions(self, side: ScanState) -> tuple[float, float]:
        outside = side.rest_sum / rest_weight(self.parent.weight, side.weight)
        return self.centre + side.scanned_sum / side.weight, self.centre + outside
