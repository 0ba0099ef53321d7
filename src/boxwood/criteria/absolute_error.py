"""Absolute error. Its prediction is a median, so its gain comes from the sorted targets, in the exact grower's scan."""

from typing import Any

from boxwood.criteria.regression import RegressionCriterion
from boxwood.runtime.compiling import with_methods


@with_methods
class AbsoluteError(RegressionCriterion):
    impurity_name = "absolute error"
    predicts_median = True
    relative_work = 12

    def prediction_loss(self, target: float, prediction: float) -> Any:
        return abs(target - prediction)

    def impurity_unit(self, target_unit: float) -> float:
        return target_unit
