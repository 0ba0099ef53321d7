"""A multiway tree while it grows."""

from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined

LEAF = -1  # as `column`
NO_CUT = -1  # as `cut`: the node has a branch for each code, or for each group of codes
OUT_OF_MEMORY = -2  # a kernel's result if `PartialTree` is too small; the caller enlarges it and calls again

MULTIWAY_NODE = np.dtype(
    [
        ("start", np.int64),  # its rows are `PartialTree.rows[start:end]`
        ("end", np.int64),
        ("first_free", np.int64),  # where in `PartialTree.rows` its children's rows may go
        ("branch", np.int64),  # tells it from its siblings: a code of its rows or, below a cut, its side
        ("column", np.int64),  # that it splits on, or LEAF
        ("cut", np.int64),  # the highest code that goes left, or NO_CUT
        ("first_child", np.int64),
        ("n_children", np.int64),  # as grown: pruning changes only `column`
        ("weight", np.float64),
        ("errors", np.float64),  # the weight that it misclassifies as a leaf; 0 only if all its targets are equal
        ("is_splittable", np.bool_),  # whether it passes the `SplitLimits`
        # The rest serve C4.5.
        ("cases", np.float64),  # its effective number of rows
        ("wrong_cases", np.float64),  # those of them that it gets wrong as a leaf
        ("error_weight", np.float64),  # what one more wrong case would weigh
        ("subtree_errors", np.float64),  # the `errors` of its leaves, as grown
        ("subtree_estimate", np.float64),  # the pessimistic estimate of its leaves' errors, as pruned
        ("template", np.int64),  # while a subtree is raised: the node whose split it is to repeat, or LEAF
    ],
    align=True,
)


class SplitLimits(NamedTuple):
    """A node is split only if it has more than each of these."""

    errors: float = 0.0
    cases: float = -np.inf
    rows: float = 0.0


class PartialTree(NamedTuple):
    """Each node has its own copy of its rows, since C4.5 sends a row down several branches with parts of its weight.

    `rows` and `weights` are a stack: a finished subtree's part is free again.
    """

    nodes: Array
    rows: Ints
    weights: Floats
    # The fields of `SplitLimits`. Kernels are called at every node, and a nested record would slow each call.
    errors_limit: float
    cases_limit: float
    rows_limit: float


class NodeRows(NamedTuple):
    rows: Ints
    weights: Floats


@inlined
def rows_of(tree: PartialTree, node: Record) -> NodeRows:
    return NodeRows(rows=tree.rows[node.start : node.end], weights=tree.weights[node.start : node.end])
