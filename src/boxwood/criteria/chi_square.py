"""Pearson's chi-square of the table of sides by classes, as a share of the node's Gini loss.

Over the node's weight, the statistic is φ² = Σ w² / (class total × side's weight) − 1, which lies between 0 and 1.
The gain is φ² times the node's Gini loss. For two classes that is exactly the Gini gain.
"""

from typing import Any

from boxwood.criteria.classification import ClassCriterion, NodeSums, SideSums
from boxwood.criteria.gini import Gini
from boxwood.runtime.compiling import with_methods


@with_methods
class ChiSquare(Gini):
    gain_is_scatter = False

    def side_term(self, weight: float, class_total: float) -> Any:
        return weight * weight / class_total

    def initial_right_terms(self, parent: NodeSums) -> Any:
        return parent.n_outputs * parent.weight

    def terms_after_move(
        self, left_terms: float, right_terms: float, left_before: float, moved: float, class_total: float
    ) -> tuple[float, float]:
        # With t for the class total, the right side's term is (t − w)² / t = t − 2w + w² / t. So it changes by as much
        # as the left side's does, less twice the weight moved, and one division serves both.
        left_change = moved * (2 * left_before + moved) / class_total
        return left_terms + left_change, right_terms + left_change - 2 * moved

    def gain(self, left: SideSums, right: SideSums, parent: NodeSums) -> Any:
        association = left.terms / left.weight + right.terms / right.weight
        return (association / parent.n_outputs - 1) * parent.loss

    # Gini's shortcuts hold only for Gini's gain.
    fast_gain = ClassCriterion.fast_gain
    may_exceed = ClassCriterion.may_exceed
    skippable_rows = ClassCriterion.skippable_rows
    sums_counts_exactly = ClassCriterion.sums_counts_exactly
