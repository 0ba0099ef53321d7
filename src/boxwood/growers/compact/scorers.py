"""The gain of a cut, for `scan_histogram`, which describes a scorer's methods.

A new split is scored by the targets, with the scorer that the objective chooses. A split that has subtrees is refitted:
it is scored by the rows' preferences. In every record of a left side, `total` is the sum of the last slot.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.criteria.classification import ClassCriterion, NodeSums, SideSums
from boxwood.criteria.squared_error import shrunken_gain
from boxwood.growers.compact.histograms import OrderedBins
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import inlined, with_methods


class OneSumSide(NamedTuple):
    weight: float
    n_rows: float
    total: float


class ClassCutSums(NamedTuple):
    weight: float
    n_rows: float
    total: float
    left_terms: float  # as `SideSums.terms`
    right_terms: float
    correct_weight: float  # of the rows that are of the heaviest class on their side, over both sides


@with_methods
class ClassCutScorer(NamedTuple):
    """gain = criterion_scale × the criterion's gain + mistake_weight × the fall in misclassified weight."""

    bins: OrderedBins
    criterion: ClassCriterion
    parent: NodeSums
    node_totals: Floats  # by class
    left_totals: Floats  # scratch, by class
    heaviest_total: float  # the largest of `node_totals`
    criterion_scale: float
    mistake_weight: float

    def empty_side(self) -> ClassCutSums:
        for slot in range(self.bins.n_slots):
            self.left_totals[slot] = 0.0
        return ClassCutSums(weight=0.0, n_rows=0.0, total=0.0, left_terms=0.0, right_terms=0.0, correct_weight=0.0)

    def add_bin(self, left: ClassCutSums, position: Any) -> ClassCutSums:
        left_terms = right_terms = 0.0
        left_heaviest = right_heaviest = 0.0
        on_left = 0.0
        for slot in range(np.uint64(self.bins.n_slots)):
            class_total = self.node_totals[slot]
            on_left = self.left_totals[slot] + self.bins.total(position, slot)
            on_right = class_total - on_left
            self.left_totals[slot] = on_left
            left_terms += self.criterion.side_term(on_left, class_total)
            right_terms += self.criterion.side_term(on_right, class_total)
            left_heaviest = on_left if on_left > left_heaviest else left_heaviest
            right_heaviest = on_right if on_right > right_heaviest else right_heaviest
        return ClassCutSums(
            weight=left.weight + self.bins.weight(position),
            n_rows=left.n_rows + self.bins.n_rows(position),
            total=on_left,
            left_terms=left_terms,
            right_terms=right_terms,
            correct_weight=left_heaviest + right_heaviest,
        )

    def gain(self, left: ClassCutSums) -> Any:
        left_side = SideSums(terms=left.left_terms, weight=left.weight)
        right_side = SideSums(terms=left.right_terms, weight=self.parent.weight - left.weight)
        impurity_gain = self.criterion.fast_gain(left_side, right_side, self.parent)
        return self.criterion_scale * impurity_gain + self.mistake_weight * (left.correct_weight - self.heaviest_total)


@with_methods
class ShrunkenMeanScorer(NamedTuple):
    """The fall in squared error, if each child's mean is drawn toward the node's."""

    bins: OrderedBins
    node_weight: float
    node_mean: float
    shrinkage: float

    def empty_side(self) -> OneSumSide:
        return OneSumSide(weight=0.0, n_rows=0.0, total=0.0)

    def add_bin(self, left: OneSumSide, position: Any) -> OneSumSide:
        return _add_one_sum(self.bins, left, position)

    def gain(self, left: OneSumSide) -> Any:
        centred = left.total - left.weight * self.node_mean
        right_weight = self.node_weight - left.weight
        return shrunken_gain(centred * centred, left.weight, right_weight, self.node_weight, self.shrinkage)


@with_methods
class PreferenceScorer(NamedTuple):
    """The loss that is saved against sending every row to the left subtree.

    That is the sum of the preferences of the rows that go to the right subtree. Either side of the cut may go there.
    """

    bins: OrderedBins
    node_total: float

    def empty_side(self) -> OneSumSide:
        return OneSumSide(weight=0.0, n_rows=0.0, total=0.0)

    def add_bin(self, left: OneSumSide, position: Any) -> OneSumSide:
        return _add_one_sum(self.bins, left, position)

    def gain(self, left: OneSumSide) -> Any:
        return max(left.total, self.node_total - left.total)


@inlined
def _add_one_sum(bins: OrderedBins, left: OneSumSide, position: Any) -> OneSumSide:
    return OneSumSide(
        weight=left.weight + bins.weight(position),
        n_rows=left.n_rows + bins.n_rows(position),
        total=left.total + bins.total(position, 0),
    )
