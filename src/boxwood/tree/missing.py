"""Where a binary split sends missing values if none of its training rows had one."""

from typing import Any

from boxwood.runtime.arrays import Ints
from boxwood.runtime.compiling import inlined
from boxwood.tree.structure import Tree

# Weights this close are equal, so that rounding decides nothing.
TIE = 1e-12


@inlined
def missing_goes_right(left_weight: Any, right_weight: Any) -> Any:
    """To the heavier child and, as in scikit-learn, to the right one of two equals.

    The weights are sample weights, without class weights or costs. They may be arrays.
    """
    return right_weight >= left_weight * (1 - TIE)


def send_missing_to_heavier(tree: Tree, nodes: Ints, is_class_weighted: bool) -> None:
    """Set those nodes' `missing_child`, in a tree that is still being built."""
    weight = tree.sample_weight if is_class_weighted else tree.weighted_n_node_samples
    left = tree.first_child[nodes]
    tree.missing_child[nodes] = missing_goes_right(weight[left], weight[left + 1])
