"""Squared error, whose impurity is the variance.

With targets centred on the node's mean, let S be their weighted sum on the left. The right side's is −S, and
    gain = S² / W_left + S² / W_right = S² · W / (W_left · W_right).
So a scan needs only one running sum. For several outputs, S² stands for the sum of their squares.
"""

from typing import Any

from boxwood.criteria.regression import MeanCriterion, NodeMean, TargetSums
from boxwood.runtime.compiling import inlined, with_methods


@with_methods
class SquaredError(MeanCriterion):
    impurity_name = "variance"
    centres_targets = True
    gain_is_scatter = True

    def prediction_loss(self, target: float, prediction: float) -> Any:
        return (target - prediction) * (target - prediction)

    def gain(self, left: TargetSums, right: TargetSums, parent: NodeMean) -> Any:
        return gain_from_square(left.total * left.total, left.weight, right.weight, parent.weight)

    def bounding_square(self, left: TargetSums, parent: NodeMean) -> Any:
        return left.total * left.total

    def impurity_unit(self, target_unit: float) -> float:
        return target_unit * target_unit


@inlined
def loss_from_sums(squares: Any, total: Any, weight: Any) -> Any:
    """From Σ w·y², Σ w·y and Σ w, as numbers or arrays. It is precise only if y is measured from near its mean."""
    return squares - total * total / weight


@inlined
def loss_of_residual(weight: float, residual: float) -> float:
    """Of one row, for a caller that has a more precise residual than the target less a rounded mean."""
    return weight * residual * residual


@inlined
def loss_of_ones(ones: float, n_rows: float) -> float:
    """Of unweighted targets of 0 and 1."""
    return ones / n_rows * (n_rows - ones)


@inlined
def gain_from_square(square: float, left_weight: float, right_weight: float, weight: float) -> Any:
    """`square` is S²."""
    return square * weight / (left_weight * right_weight)


@inlined
def shrunken_gain(square: float, left_weight: float, right_weight: float, weight: float, shrinkage: float) -> Any:
    """The gain if each child's mean is drawn to the node's, as if it had `shrinkage` more weight there."""
    return square * ((weight + 2 * shrinkage) / ((left_weight + shrinkage) * (right_weight + shrinkage)))


@inlined
def square_to_exceed(best_gain: float, left_weight: float, right_weight: float, weight: float) -> Any:
    """The S² at which the gain is `best_gain`. Its one division is the same for every cut of a node."""
    return best_gain / weight * left_weight * right_weight


@inlined
def row_loss_line(mean: float) -> tuple[float, float]:
    """An intercept and a slope in y that give (y − mean)², but for y², which is the same in every leaf."""
    return mean * mean, -2 * mean
