"""Gini impurity, 1 − Σ p². With class weights w that add up to W, the loss is W − Σ w² / W."""

from typing import Any

import numpy as np

from boxwood.criteria.classification import ClassCriterion, NodeSums, SideSums
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import with_methods


@with_methods
class Gini(ClassCriterion):
    impurity_name = "Gini"
    gain_is_scatter = True
    is_squared_error_for_two_classes = True

    def term(self, weight: float) -> Any:
        return weight * weight

    def loss(self, terms: float, weight: float, n_outputs: int) -> Any:
        largest = n_outputs * weight
        loss = largest - terms / weight
        # On a very light side, rounding in the running sums can take the loss out of its range.
        if loss < 0:
            return 0.0
        return largest if loss > largest else loss

    # The parts of the three losses that are only weights cancel, which leaves, with T for a sum of terms,
    #     gain = T_left / W_left + T_right / W_right − T / W.
    # The shortcuts put the first two over one denominator, since division is slow.

    def fast_gain(self, left: SideSums, right: SideSums, parent: NodeSums) -> Any:
        numerator = left.terms * right.weight + right.terms * left.weight
        return numerator / (left.weight * right.weight) + (parent.loss - parent.n_outputs * parent.weight)

    def may_exceed(self, left: SideSums, right: SideSums, parent: NodeSums, best_gain: float) -> Any:
        numerator = left.terms * right.weight + right.terms * left.weight
        return numerator > (best_gain + parent.terms / parent.weight) * left.weight * right.weight

    def skippable_rows(self, left: SideSums, right: SideSums, parent: NodeSums, best_gain: float) -> Any:
        # gain = D² / (W_left · W_right), where D is √W times the distance of the left side's class counts from those
        # of an even split. One row moves D by at most √(2 · outputs · W). The denominator is concave in the number of
        # rows moved, so the bound holds all the way if it holds at both ends.
        numerator = left.terms * right.weight + right.terms * left.weight
        distance = np.sqrt(abs(numerator - parent.terms / parent.weight * left.weight * right.weight))
        step = np.sqrt(2 * parent.n_outputs * parent.weight)
        rows = (np.sqrt(best_gain * left.weight * right.weight) - distance) / step
        rows = rows if rows < right.weight / 2 else right.weight / 2
        rows_by_far_end = (np.sqrt(best_gain * (left.weight + rows) * (right.weight - rows)) - distance) / step
        rows = rows_by_far_end if rows_by_far_end < rows else rows
        return rows - 1  # a margin for rounding

    def sums_counts_exactly(self) -> bool:
        return True

    def row_loss(self, share: float, terms: float) -> Any:
        """The row's Brier score."""
        return 1 - 2 * share + terms

    def _impurities_of_shares(self, shares: Floats) -> Floats:
        return np.asarray((shares * (1 - shares)).sum(axis=-1))
