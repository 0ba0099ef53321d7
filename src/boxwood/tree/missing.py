"""Where a binary split sends missing values if none of its training rows had one."""

from typing import Any

from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.tree.structure import Tree

# As `missing_child`, while a tree is being built: the rule below is to choose.
UNDECIDED = -2
# Weights this close are equal, so that rounding decides nothing.
TIE = 1e-12


@inlined
def missing_goes_right(left_weight: Any, right_weight: Any) -> Any:
    """To the heavier child and, as in scikit-learn, to the right one of two equals.

    The weights are sample weights, without class weights or costs. They may be arrays.
    """
    return right_weight >= left_weight * (1 - TIE)


def decide_missing_children(tree: Tree) -> None:
    """Replace each UNDECIDED, in a tree that is still being built."""
    if tree.missing_child.min() > UNDECIDED:
        return
    has_class_weights = tree.is_classifier and (tree.class_weight is not None or tree.costs is not None)
    weight = tree.sample_weight if has_class_weights else tree.weighted_n_node_samples
    _send_to_heavier(tree.first_child, weight, tree.missing_child)


@kernel
def _send_to_heavier(first_child: Ints, weight: Floats, missing_child: Ints) -> None:
    for node in range(len(first_child)):
        if missing_child[node] == UNDECIDED:
            left = first_child[node]
            missing_child[node] = missing_goes_right(weight[left], weight[left + 1])
