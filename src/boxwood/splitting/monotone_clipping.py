"""Applying the monotone bounds to a finished tree, whose predictions may have moved since its splits were chosen."""

from dataclasses import replace

import numpy as np

from boxwood.runtime.arrays import Floats, Ints
from boxwood.splitting.constraints import divide_bounds
from boxwood.tree.structure import Kind, Tree

_BOUNDS = np.dtype([("lower", np.float64), ("upper", np.float64)])


def kept_monotone(tree: Tree, raw_predictions: Floats, directions: Ints) -> Tree:
    """Clip each node's prediction, or its second class's probability, to the bounds that the raw predictions set."""
    bounds = np.recarray(tree.node_count, _BOUNDS)
    bounds[0] = (-np.inf, np.inf)
    for node in np.flatnonzero(tree.n_children):
        left = tree.first_child[node]
        right = left + 1
        bounds[left] = bounds[right] = bounds[node]
        # A split at infinity only parts the missing values from the rest, which have no order.
        if tree.kind[node] == Kind.THRESHOLD and tree.threshold[node] < np.inf:
            direction = directions[tree.feature[node]]
            divide_bounds(bounds[left], bounds[right], raw_predictions[left], raw_predictions[right], direction)
    clipped = tree.value[:, 0, -1].clip(bounds["lower"], bounds["upper"])
    return replace(tree, estimates=np.column_stack((1 - clipped, clipped) if tree.is_classifier else (clipped,)))
