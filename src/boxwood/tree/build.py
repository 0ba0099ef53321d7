"""Making a `Tree` from what a grower found: allocate the node arrays, fill them in, and call `build_tree`.

`set_leaf`, `set_split` and `set_statistics` serve kernels, a node at a time, and NumPy code, for which `node` may be
an index array or a slice and the other arguments arrays.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.tree.missing import UNDECIDED, decide_missing_children
from boxwood.tree.structure import NO_COLUMN, NODE_ARRAYS, STAY, Kind, Tree


class NodeArrays(NamedTuple):
    """The arrays of `Tree` that have an entry for each node."""

    kind: Ints
    first_child: Ints
    n_children: Ints
    missing_child: Ints
    saw_missing: Flags
    feature: Ints
    threshold: Floats
    n_node_samples: Ints
    weighted_n_node_samples: Floats
    impurity: Floats


class BinarySplit(NamedTuple):
    """Of one node, or of many as arrays."""

    feature: Any
    threshold: Any  # `build_tree` clears it where the node has levels
    first_child: Any  # the second child follows it
    missing_child: Any  # 0 or 1, or UNDECIDED if none of the node's training rows had a missing value


def empty_nodes(n_nodes: int) -> NodeArrays:
    """Uninitialised, for a grower that sets every node."""
    return NodeArrays._make(np.empty(n_nodes, dtype) for dtype in NODE_ARRAYS.values())


def leaf_nodes(n_nodes: int) -> NodeArrays:
    """Leaves without rows."""
    nodes = empty_nodes(n_nodes)
    set_leaf(nodes, slice(None))
    set_statistics(nodes, slice(None), 0, 0.0, 0.0)
    return nodes


@inlined
def set_leaf(nodes: NodeArrays, node: Any) -> None:
    nodes.kind[node] = Kind.LEAF.value
    nodes.first_child[node] = 0
    nodes.n_children[node] = 0
    nodes.missing_child[node] = 0
    nodes.saw_missing[node] = False
    nodes.feature[node] = NO_COLUMN
    nodes.threshold[node] = NO_COLUMN


@inlined
def set_split(nodes: NodeArrays, node: Any, split: BinarySplit) -> None:
    nodes.kind[node] = Kind.THRESHOLD.value
    nodes.first_child[node] = split.first_child
    nodes.n_children[node] = 2
    nodes.missing_child[node] = split.missing_child
    nodes.saw_missing[node] = split.missing_child != UNDECIDED
    nodes.feature[node] = split.feature
    nodes.threshold[node] = split.threshold


def set_multiway_splits(nodes: NodeArrays, n_children: Ints, feature: Ints) -> None:
    """For all nodes, which are in level order. Rows with missing values stay at the node."""
    inner = np.flatnonzero(n_children)
    nodes.kind[inner] = Kind.THRESHOLD
    nodes.first_child[inner] = first_children(n_children)[inner]
    nodes.n_children[inner] = n_children[inner]
    nodes.missing_child[inner] = STAY
    nodes.feature[inner] = feature[inner]


@inlined
def set_statistics(nodes: NodeArrays, node: Any, n_rows: Any, weight: Any, impurity: Any) -> None:
    """In the user's units. `weight` includes class weights and costs."""
    nodes.n_node_samples[node] = n_rows
    nodes.weighted_n_node_samples[node] = weight
    nodes.impurity[node] = impurity


def build_tree(nodes: NodeArrays, n_features: int, n_classes: Ints | None, **fields: Any) -> Tree:
    """`n_classes` is None for regression, and `fields` are any other fields of `Tree`. The tree takes over the arrays.

    A node that has levels, cuts or terms gets the kind that goes with them, and an UNDECIDED missing child is decided.
    """
    if n_classes is None:
        estimates = fields.get("estimates")
        n_classes = np.ones(1 if estimates is None else estimates.shape[1], np.intp)
    tree = Tree(n_features=n_features, n_classes=n_classes, **nodes._asdict(), **fields)
    for table, kind in ((tree.levels, Kind.CATEGORY), (tree.cuts, Kind.INTERVALS)):
        if len(table.node):
            tree.kind[table.node] = kind
            tree.threshold[table.node] = NO_COLUMN
    if len(tree.terms.node):
        tree.kind[tree.terms.node] = Kind.FORMULA
        tree.feature[tree.terms.node] = NO_COLUMN
    decide_missing_children(tree)
    return tree


def first_children(n_children: Ints) -> Ints:
    """For nodes in level order, where each one's children start. A leaf's entry means nothing."""
    return np.asarray(1 + np.cumsum(n_children) - n_children)


def level_order(first_child: Ints, n_children: Ints) -> Ints:
    """The nodes that can be reached from node 0, a level at a time. Each node's children must be neighbours."""
    levels = [np.zeros(1, np.intp)]
    while len(levels[-1]):
        parents = levels[-1]
        counts = n_children[parents]
        starts_in_level = np.cumsum(counts) - counts
        levels.append(np.repeat(first_child[parents] - starts_in_level, counts) + np.arange(counts.sum()))
    return np.concatenate(levels)
