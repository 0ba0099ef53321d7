"""Half the Poisson deviance, y ln(y / mean) − (y − mean). As in scikit-learn, no leaf may predict 0."""

import math
from typing import Any

from boxwood.criteria.base import LEAST_LOSS
from boxwood.criteria.regression import MeanCriterion, NodeMean, TargetSums
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import with_methods

# A side's sum of targets is 0, but for rounding, if it is at most this share of the node's.
ZERO_SHARE = 1e-12


@with_methods
class Poisson(MeanCriterion):
    impurity_name = "half deviance"
    centres_targets = False  # a sum of zeros must be exactly 0

    def prediction_loss(self, target: float, prediction: float) -> Any:
        excess = target - prediction
        if target <= 1e-15 * prediction:
            return -excess
        return target * math.log1p(excess / prediction) - excess

    def gain(self, left: TargetSums, right: TargetSums, parent: NodeMean) -> Any:
        """The deviance of each side's sum from the sum that the node's mean would give it."""
        if parent.mean <= 0:  # one of several outputs may be 0 throughout the node
            return 0.0
        if min(left.total, right.total) <= ZERO_SHARE * (parent.mean * parent.weight):
            return -math.inf
        left_deviance = self.prediction_loss(left.total, parent.mean * left.weight)
        right_deviance = self.prediction_loss(right.total, parent.mean * right.weight)
        return left_deviance + right_deviance

    def bounding_square(self, left: TargetSums, parent: NodeMean) -> Any:
        # The gain is a Kullback-Leibler divergence, so Pearson's chi-square bounds it, with no logarithm.
        excess = left.total - parent.mean * left.weight
        return excess * excess / (parent.mean + LEAST_LOSS)

    def impurity_unit(self, target_unit: float) -> float:
        return target_unit

    def target_fault(self, target: Floats) -> str | None:
        if target.min() < 0 or not target.any():
            return "y must have no negative value and at least one positive one"
        return None
