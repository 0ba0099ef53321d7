"""The interface of a classification criterion.

A subclass gives `term` and `loss`. A set of rows is summarised by its weight and by the sum of one term for each class,
so moving a row changes one term on each side, and a scan costs the same for any number of classes. Every other method
has a default that is right for any such criterion, and is overridden only to be faster or more precise.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from boxwood.criteria.base import Criterion
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import with_methods

# `row_loss` takes one row to be this share of its leaf, so that a row of a class that the leaf lacks has a finite loss.
ROW_SHARE = 0.01


class SideSums(NamedTuple):
    """The rows on one side of a split."""

    terms: float  # Σ side_term(class weight), over the classes of all outputs
    weight: float  # must be positive


class NodeSums(NamedTuple):
    """The rows of the node that is being split."""

    terms: float  # Σ term(class weight), over the classes of all outputs
    weight: float
    loss: float  # loss(terms, weight, n_outputs)
    n_outputs: int


@with_methods
class ClassCriterion(Criterion):
    # Whether, for two classes, the gain is twice that of squared error on targets of 0 and 1, which needs only one sum.
    is_squared_error_for_two_classes: ClassVar[bool] = False
    # Brings the loss to about the size of Gini's, for the compact search, which adds it to a count of mistakes.
    scale_to_gini: ClassVar[float] = 1.0

    @abstractmethod
    def term(self, weight: float) -> Any:
        """Of one class's weight. It must be 0 for 0, and finite for a weight that rounding has left just below 0."""

    @abstractmethod
    def loss(self, terms: float, weight: float, n_outputs: int) -> Any:
        """Impurity times weight, summed over outputs. It is 0 for one class, and doubles if all weights do."""

    def gain(self, left: SideSums, right: SideSums, parent: NodeSums) -> Any:
        """The fall in loss."""
        left_loss = self.loss(left.terms, left.weight, parent.n_outputs)
        right_loss = self.loss(right.terms, right.weight, parent.n_outputs)
        return parent.loss - left_loss - right_loss

    # A scan sums a side's terms class by class, or keeps them up to date as rows move. The three methods differ from
    # `term` only for a criterion that also needs each class's weight in the whole node.

    def side_term(self, weight: float, class_total: float) -> Any:
        return self.term(weight)

    def initial_right_terms(self, parent: NodeSums) -> Any:
        """When all rows are on the right. The left side's terms are then 0."""
        return parent.terms

    def terms_after_move(
        self, left_terms: float, right_terms: float, left_before: float, moved: float, class_total: float
    ) -> tuple[float, float]:
        """Both sides' terms, after weight `moved` of one class has joined the `left_before` that was on the left."""
        left_after = left_before + moved
        left_change = self.term(left_after) - self.term(left_before)
        right_change = self.term(class_total - left_after) - self.term(class_total - left_before)
        return left_terms + left_change, right_terms + right_change

    # Shortcuts for scans.

    def fast_gain(self, left: SideSums, right: SideSums, parent: NodeSums) -> Any:
        """`gain` for a scan that scores every cut. It may be far out where a side has next to no weight."""
        return self.gain(left, right, parent)

    def may_exceed(self, left: SideSums, right: SideSums, parent: NodeSums, best_gain: float) -> Any:
        """Whether the gain may be above `best_gain`. It may say yes wrongly, but never no."""
        return self.gain(left, right, parent) > best_gain

    def skippable_rows(self, left: SideSums, right: SideSums, parent: NodeSums, best_gain: float) -> Any:
        """How many rows of weight 1 can move left, whatever their classes, with the gain staying below `best_gain`."""
        return 0.0

    def sums_counts_exactly(self) -> bool:
        """Whether the terms of whole numbers add up without rounding, and so to the same bits in any order."""
        return False

    def for_counts(self, total_weight: float, n_outputs: int) -> "ClassCriterion":
        """A faster equivalent for whole weights that add up to at most `total_weight`. Not for kernels."""
        return self

    def with_table(self, largest: int) -> "ClassCriterion":
        """An equivalent for any weights that is faster for whole ones up to `largest`. Not for kernels."""
        return self

    # For the compact search, which asks what each row would lose in another leaf.

    def row_loss(self, share: float, terms: float) -> Any:
        """The rise in a leaf's loss for each unit of weight of one more row, whose class has that share of the leaf.

        `terms` is the sum of the terms of the leaf's class shares.
        """
        terms_after = terms - self.term(share) + self.term(share + ROW_SHARE)
        return (self.loss(terms_after, 1 + ROW_SHARE, 1) - self.loss(terms, 1.0, 1)) / ROW_SHARE

    # For NumPy code.

    def impurities(self, class_weights: Floats) -> Floats:
        """As users see them, along the last axis."""
        return self._impurities_of_shares(class_weights / class_weights.sum(axis=-1, keepdims=True))

    def _impurities_of_shares(self, shares: Floats) -> Floats:
        terms = np.vectorize(self.term, otypes=[float])(shares).sum(axis=-1)
        losses = np.vectorize(self.loss, otypes=[float])(terms, 1.0, 1)
        return np.asarray(np.maximum(losses, 0.0) * self.impurity_unit(1.0))
