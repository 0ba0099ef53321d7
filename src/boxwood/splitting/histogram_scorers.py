"""Scoring the cuts of a histogram by a criterion. `histogram_scan.py` describes a scorer's methods."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.criteria.classification import ClassCriterion, NodeSums, SideSums
from boxwood.criteria.regression import MeanCriterion, NodeMean, TargetSums
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import with_methods
from boxwood.splitting.records import rest_weight


@with_methods
class Histogram(NamedTuple):
    """A bin is `stride` cells in a row: its sums and then, if `counts_rows`, its number of rows.

    For classes, the sums are the weight of each. For regression, they are the weight and the weighted sum of targets.
    """

    cells: Floats
    stride: np.uint64
    counts_rows: bool

    def cell(self, position: Any, slot: Any) -> Any:
        return self.cells[np.uint64(position) * self.stride + np.uint64(slot)]

    def n_rows(self, position: Any) -> Any:
        return self.cell(position, self.stride - np.uint64(1)) if self.counts_rows else 0.0

    def weight_and_total(self, position: Any) -> tuple[float, float]:
        """For regression."""
        return self.cell(position, 0), self.cell(position, 1)


@with_methods
class TwoClassHistogram(NamedTuple):
    """Reads a histogram of two classes as one of a centred target, whose squared error is the classes' Gini loss."""

    classes: Histogram
    second_share: float  # of the node's weight

    def n_rows(self, position: Any) -> Any:
        return self.classes.n_rows(position)

    def weight_and_total(self, position: Any) -> tuple[float, float]:
        # The target is 0 for the first class and √2 for the second, since Gini is twice the variance of 0 and 1.
        second = self.classes.cell(position, 1)
        weight = self.classes.cell(position, 0) + second
        return weight, (second - self.second_share * weight) * 2**0.5


class TargetSide(NamedTuple):
    weight: float
    n_rows: float
    total: float  # as in `TargetSums`


@with_methods
class MeanScorer(NamedTuple):
    criterion: MeanCriterion
    histogram: Histogram | TwoClassHistogram
    parent: NodeMean
    parent_total: float  # 0 if the criterion centres its targets

    def empty_side(self) -> TargetSide:
        return TargetSide(weight=0.0, n_rows=0.0, total=0.0)

    def add_bin(self, left: TargetSide, position: Any) -> TargetSide:
        weight, total = self.histogram.weight_and_total(position)
        n_rows = self.histogram.n_rows(position)
        return TargetSide(weight=left.weight + weight, n_rows=left.n_rows + n_rows, total=left.total + total)

    def gain(self, left: TargetSide) -> Any:
        right_weight = rest_weight(self.parent.weight, left.weight)
        left_sums = TargetSums(total=left.total, weight=left.weight)
        right_sums = TargetSums(total=self.parent_total - left.total, weight=right_weight)
        return self.criterion.gain(left_sums, right_sums, self.parent)

    def side_means(self, left: TargetSide) -> tuple[float, float]:
        """Of the targets as they were summed, for monotone constraints."""
        right_weight = rest_weight(self.parent.weight, left.weight)
        return left.total / left.weight, (self.parent_total - left.total) / right_weight


class ClassSide(NamedTuple):
    weight: float
    n_rows: float
    terms: float  # as in `SideSums`
    right_terms: float  # the same for the other side


@with_methods
class ClassScorer(NamedTuple):
    criterion: ClassCriterion
    histogram: Histogram
    parent: NodeSums
    class_weights: Floats  # the node's, one for each of a bin's sums; all are positive
    left_class_weights: Floats  # a workspace that is at least as long

    def empty_side(self) -> ClassSide:
        for slot in range(len(self.class_weights)):
            self.left_class_weights[slot] = 0.0
        return ClassSide(weight=0.0, n_rows=0.0, terms=0.0, right_terms=0.0)

    def add_bin(self, left: ClassSide, position: Any) -> ClassSide:
        weight = left.weight
        terms = 0.0
        right_terms = 0.0
        for slot in range(np.uint64(len(self.class_weights))):
            added = self.histogram.cell(position, slot)
            in_node = self.class_weights[slot]
            on_left = self.left_class_weights[slot] + added
            self.left_class_weights[slot] = on_left
            weight += added
            terms += self.criterion.side_term(on_left, in_node)
            right_terms += self.criterion.side_term(in_node - on_left, in_node)
        n_rows = left.n_rows + self.histogram.n_rows(position)
        return ClassSide(weight=weight, n_rows=n_rows, terms=terms, right_terms=right_terms)

    def gain(self, left: ClassSide) -> Any:
        left_sums = SideSums(terms=left.terms, weight=left.weight)
        right_sums = SideSums(terms=left.right_terms, weight=rest_weight(self.parent.weight, left.weight))
        return self.criterion.gain(left_sums, right_sums, self.parent)

    def side_means(self, left: ClassSide) -> tuple[float, float]:
        """The shares of the second of two classes, for monotone constraints. `left` must be the latest side."""
        on_left = self.left_class_weights[1]
        on_right = self.class_weights[1] - on_left
        return on_left / left.weight, on_right / rest_weight(self.parent.weight, left.weight)


@with_methods
class FastClassScorer(ClassScorer):
    """For a scan whose limits bar any side of next to no weight."""

    def gain(self, left: ClassSide) -> Any:
        left_sums = SideSums(terms=left.terms, weight=left.weight)
        right_sums = SideSums(terms=left.right_terms, weight=self.parent.weight - left.weight)
        return self.criterion.fast_gain(left_sums, right_sums, self.parent)
