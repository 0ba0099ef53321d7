"""C4.5's pruning: a subtree gives way to a leaf, or to its largest branch, if that is expected to err no more.

The second is subtree raising. It needs the rows, so it is done while the tree grows.
"""

import math
from typing import Any, NamedTuple

from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.error_estimate import ERROR_SLACK, Confidence, expected_errors
from boxwood.growers.multiway.partition import partition_node
from boxwood.growers.multiway.records import LEAF, OUT_OF_MEMORY, PartialTree
from boxwood.growers.multiway.workspace import MultiwayWorkspace
from boxwood.runtime.arrays import Array, Record
from boxwood.runtime.compiling import inlined, kernel

KEEP_SPLIT = -1  # as the result of `prune_node`: no child is to be raised
COLLAPSE_SLACK = 1e-3  # a subtree must save more than this weight of training errors
WEIGHT_TIE = 1e-6


class C45Pruning(NamedTuple):
    confidence: Confidence
    prunes: bool
    raises_subtrees: bool


@kernel
def prune_node(
    table: DiscreteTable,
    tree: PartialTree,
    node: int,
    first_spare: int,
    pruning: C45Pruning,
    is_as_grown: bool,
    workspace: MultiwayWorkspace,
) -> int:
    """For a node whose children are pruned already. It may become a leaf.

    Returns the child whose subtree is to take its place, or KEEP_SPLIT, or OUT_OF_MEMORY.
    """
    nodes = tree.nodes
    record = nodes[node]
    training_errors = as_subtree = 0.0
    largest = record.first_child
    for index in range(record.first_child, record.first_child + record.n_children):
        child = nodes[index]
        training_errors += child.subtree_errors if child.n_children else child.errors
        as_subtree += _estimate_as_leaf(child, pruning.confidence) if child.column == LEAF else child.subtree_estimate
        if child.weight > nodes[largest].weight - WEIGHT_TIE:
            largest = index
    record.subtree_estimate = as_subtree
    if is_as_grown:
        # Even an unpruned tree drops a subtree that, as grown, fits the training rows no better than a leaf.
        record.subtree_errors = training_errors
        if training_errors >= record.errors - COLLAPSE_SLACK:
            record.column = LEAF
    if record.column == LEAF or not pruning.prunes:
        return KEEP_SPLIT

    as_raised = math.inf
    if pruning.raises_subtrees and nodes[largest].column != LEAF:
        as_raised = _estimate_if_raised(table, tree, record, largest, first_spare, pruning.confidence, workspace)
        if math.isnan(as_raised):
            return OUT_OF_MEMORY
    if _estimate_as_leaf(record, pruning.confidence) < min(as_subtree, as_raised) + ERROR_SLACK:
        record.column = LEAF
    elif as_raised < as_subtree + ERROR_SLACK:
        return largest  # type: ignore[no-any-return]
    return KEEP_SPLIT


@inlined
def _estimate_as_leaf(node: Record, confidence: Confidence) -> Any:
    """The weight of its errors, and of those further ones that its effective number of rows leaves possible."""
    further_cases = expected_errors(node.cases, node.wrong_cases, confidence) - node.wrong_cases
    return node.errors + further_cases * node.error_weight


@inlined
def _estimate_if_raised(
    table: DiscreteTable,
    tree: PartialTree,
    node: Record,
    raised_child: int,
    first_spare: int,
    confidence: Confidence,
    workspace: MultiwayWorkspace,
) -> Any:
    """Send all of a node's rows down one child's subtree. Returns NaN if memory runs out.

    The first spare node holds the one being split, and those after it are a stack of the ones still to visit.
    """
    nodes = tree.nodes
    if first_spare + 2 > len(nodes):
        return math.nan
    no_grouping = workspace.keys[:0]
    bottom = first_spare + 1
    nodes[bottom] = node
    nodes[bottom].template = raised_child
    top = bottom + 1
    estimate = 0.0
    while top > bottom:
        top -= 1
        nodes[first_spare] = nodes[top]
        current = nodes[first_spare]
        if current.template == LEAF:
            estimate += _estimate_as_leaf(current, confidence)
            continue
        template = nodes[current.template]
        if _has_same_rows(current, template):
            estimate += template.subtree_estimate
            continue
        current.column = template.column
        current.cut = template.cut
        n_children = partition_node(table, tree, current, top, no_grouping, True, workspace)
        if n_children == OUT_OF_MEMORY:
            return math.nan
        _match_templates(nodes, current, template)
        top += n_children
    return estimate


@inlined
def _has_same_rows(node: Record, template: Record) -> Any:
    """The node has all of the template's rows, so it is enough that it has no more of them, and no more weight."""
    has_more_rows = node.end - node.start > template.end - template.start
    return not has_more_rows and abs(node.weight - template.weight) <= 1e-12 * template.weight


@kernel
def match_templates(nodes: Array, node: int, template: int) -> None:
    _match_templates(nodes, nodes[node], nodes[template])


@inlined
def _match_templates(nodes: Array, node: Record, template: Record) -> None:
    """Give each child the template's child on the same branch, or LEAF if that is a leaf or there is none."""
    match = template.first_child
    end = template.first_child + template.n_children
    for child in range(node.first_child, node.first_child + node.n_children):
        while match < end and nodes[match].branch < nodes[child].branch:
            match += 1
        is_found = match < end and nodes[match].branch == nodes[child].branch and nodes[match].column != LEAF
        nodes[child].template = match if is_found else LEAF
