"""Kernels work on scaled weights and targets. These factors take their results back to the user's units."""

from typing import NamedTuple


class Units(NamedTuple):
    weight_unit: float
    value_unit: float  # of a regression target; 1 for classes
    impurity_unit: float  # of a node's loss over its weight
