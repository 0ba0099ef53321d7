"""Which splits are allowed: limits on the size of a leaf, and the one rule for monotone constraints.

Under monotone constraints every node is a record with bounds, `lower` and `upper`, on the predictions in its subtree.
A split on a constrained column divides that range between its children, so that no leaf on one side can pass a leaf on
the other. A `direction` is 1 if the left child must predict no more than the right, -1 if no less, and 0 if it is free.
"""

from typing import Any

from boxwood.runtime.arrays import Record
from boxwood.runtime.compiling import inlined

# Predictions this close, as a share of their size, are equal but for rounding. They pass, and are clipped later.
PREDICTION_TOLERANCE = 1e-13


@inlined
def is_large_enough(rules: Record, n_rows: Any, weight: float) -> Any:
    """Whether one side of a split may be a leaf."""
    return n_rows >= rules.min_leaf_rows and weight >= rules.min_leaf_weight


@inlined
def sides_are_large_enough(rules: Record, node: Record, n_rows: Any, weight: float) -> Any:
    """Whether both sides may be leaves, given one side's rows and weight."""
    other_rows = node.end - node.start - n_rows
    return is_large_enough(rules, n_rows, weight) and is_large_enough(rules, other_rows, node.weight - weight)


@inlined
def obeys_monotone(node: Record, left_prediction: float, right_prediction: float, direction: int) -> Any:
    """Whether the children's predictions are in order, and within the node's bounds."""
    slack = PREDICTION_TOLERANCE * abs(left_prediction)
    if direction * (left_prediction - right_prediction) > slack:
        return False
    lowest = left_prediction if left_prediction < right_prediction else right_prediction
    highest = right_prediction if left_prediction < right_prediction else left_prediction
    return lowest >= node.lower - slack and highest <= node.upper + slack


@inlined
def divide_bounds(left: Record, right: Record, left_prediction: float, right_prediction: float, direction: int) -> None:
    """The children come with their parent's bounds. Each keeps the part on its side of their mean prediction."""
    middle = clip_to_bounds(left, 0.5 * left_prediction + 0.5 * right_prediction)
    if direction > 0:
        left.upper = middle
        right.lower = middle
    elif direction < 0:
        left.lower = middle
        right.upper = middle


@inlined
def clip_to_bounds(node: Record, prediction: float) -> float:
    return min(max(prediction, node.lower), node.upper)
