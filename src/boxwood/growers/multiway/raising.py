"""C4.5's pruning: a subtree gives way to a leaf, or to its largest branch, if that is expected to err no more."""

import math
from typing import Any, NamedTuple

from boxwood.growers.multiway.coding import Coded
from boxwood.growers.multiway.drafts import LEAF, OUT_OF_ROOM, Draft, divide_node
from boxwood.growers.multiway.tables import Room
from boxwood.runtime.arrays import Array, Floats, Record
from boxwood.runtime.compiling import inlined, kernel

KEPT = -1
ERROR_SLACK = 0.1 + 1e-6  # the smaller tree wins unless it is expected to make this many more errors
COLLAPSE_SLACK = 1e-3


class Pessimism(NamedTuple):
    confidence: float
    deviate: float  # the standard normal's, with that much above it
    prunes: bool
    raises: bool


@inlined
def expected_errors(cases: float, errors: float, pessimism: Pessimism) -> Any:
    """Cases × the upper confidence limit of the error rate.

    That is exact for no errors, Wilson's with a continuity correction from one error, and linear between.
    """
    if cases <= 0:
        return 0.0
    counted, squared = max(errors, 1.0), pessimism.deviate * pessimism.deviate
    limit = max(cases, counted)
    if counted + 0.5 < cases:
        spread = math.sqrt((counted + 0.5) * (1 - (counted + 0.5) / cases) + squared / 4)
        limit = (counted + 0.5 + squared / 2 + pessimism.deviate * spread) / (1 + squared / cases)
    if errors >= 1:
        return limit
    with_none = cases * (1 - pessimism.confidence ** (1 / cases))
    return with_none + errors * (limit - with_none)


@inlined
def _estimate_as_leaf(node: Record, pessimism: Pessimism) -> Any:
    """The weight of its errors, and of those further ones that its effective number of rows leaves possible."""
    further = expected_errors(node.cases, node.wrong_cases, pessimism) - node.wrong_cases
    return node.errors + further * node.error_weight


@kernel
def fill_expected_errors(cases: Floats, errors: Floats, pessimism: Pessimism) -> None:
    """In place of `errors`."""
    for node in range(len(cases)):
        errors[node] = expected_errors(cases[node], errors[node], pessimism)


@kernel
def review_subtree(
    coded: Coded, draft: Draft, node: int, first_spare: int, pessimism: Pessimism, is_first_look: bool, room: Room
) -> int:
    """Make the node a leaf, or leave it. Returns `KEPT`, `OUT_OF_ROOM`, or the child that is to take its place."""
    nodes = draft.nodes
    record = nodes[node]
    errors = estimate = 0.0
    largest = record.first_child
    for index in range(record.first_child, record.first_child + record.n_children):
        child = nodes[index]
        is_leaf = child.column == LEAF
        errors += child.subtree_errors if child.n_children else child.errors
        estimate += _estimate_as_leaf(child, pessimism) if is_leaf else child.subtree_estimate
        if child.weight > nodes[largest].weight - 1e-6:
            largest = index
    record.subtree_estimate = estimate
    if is_first_look:
        # Even an unpruned tree drops a subtree that, as grown, fits the training rows no better than a leaf.
        record.subtree_errors = errors
        if errors >= record.errors - COLLAPSE_SLACK:
            record.column = LEAF
    if record.column == LEAF or not pessimism.prunes:
        return KEPT

    as_leaf = _estimate_as_leaf(record, pessimism)
    as_branch = math.inf
    if pessimism.raises and nodes[largest].column != LEAF:
        as_branch = _estimate_if_raised(coded, draft, record, largest, first_spare, pessimism, room)
        if as_branch < 0:
            return OUT_OF_ROOM
    if as_leaf < min(estimate, as_branch) + ERROR_SLACK:
        record.column = LEAF
    elif as_branch < estimate + ERROR_SLACK:
        return largest  # type: ignore[no-any-return]
    return KEPT


@inlined
def _estimate_if_raised(
    coded: Coded, draft: Draft, record: Record, branch: int, first_spare: int, pessimism: Pessimism, room: Room
) -> Any:
    """Send all of a node's rows down one branch. The spare nodes serve as a stack; -1 if they run out."""
    nodes = draft.nodes
    if first_spare + 2 > len(nodes):
        return -1.0
    current, bottom = nodes[first_spare], first_spare + 1
    nodes[bottom] = record
    nodes[bottom].template = branch
    top, estimate = bottom + 1, 0.0
    while top > bottom:
        top -= 1
        template = nodes[top].template
        if template == LEAF:
            estimate += _estimate_as_leaf(nodes[top], pessimism)
            continue
        model = nodes[template]
        gained_rows = nodes[top].end - nodes[top].start > model.end - model.start
        if not gained_rows and abs(nodes[top].weight - model.weight) <= 1e-12 * model.weight:
            estimate += model.subtree_estimate
            continue
        nodes[first_spare] = nodes[top]
        current.column, current.cut = model.column, model.cut
        count = divide_node(coded, draft, current, top, room.counts[:0], True, room)
        if count == OUT_OF_ROOM:
            return -1.0
        _match_children(nodes, current, model)
        top += count
    return estimate


@kernel
def point_to_templates(nodes: Array, node: int, template: int) -> None:
    _match_children(nodes, nodes[node], nodes[template])


@inlined
def _match_children(nodes: Array, node: Record, template: Record) -> None:
    """Give each child the template's child of the same key, or `LEAF` if that is a leaf or there is none."""
    match, end = template.first_child, template.first_child + template.n_children
    for child in range(node.first_child, node.first_child + node.n_children):
        while match < end and nodes[match].key < nodes[child].key:
            match += 1
        is_found = match < end and nodes[match].key == nodes[child].key and nodes[match].column != LEAF
        nodes[child].template = match if is_found else LEAF
