"""Passes up and down a tree. Parents come before their children, so each is a plain loop."""

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import kernel


def depths(parent: Ints) -> Ints:
    depth = np.zeros_like(parent)
    _fill_depths(parent, depth)
    return depth


@kernel
def _fill_depths(parent: Ints, depth: Ints) -> None:
    for node in range(1, len(parent)):
        depth[node] = depth[parent[node]] + 1


def absorbing_nodes(parent: Ints, collapsed: Flags) -> Ints:
    """For each node, its highest collapsed ancestor, or else itself."""
    absorbing = np.arange(len(parent), dtype=np.int32)
    _fill_absorbing(parent, collapsed, absorbing)
    return absorbing


@kernel
def _fill_absorbing(parent: Ints, collapsed: Flags, absorbing: Ints) -> None:
    for node in range(1, len(parent)):
        above = absorbing[parent[node]]
        if collapsed[above]:
            absorbing[node] = above


@kernel
def add_up(parent: Ints, amounts: Floats) -> None:
    """Add each node's row of `amounts` to those of all its ancestors."""
    for node in range(len(parent) - 1, 0, -1):
        for column in range(amounts.shape[1]):
            amounts[parent[node], column] += amounts[node, column]
