"""Partitioning a node's rows among its branches, and totalling each child."""

import numpy as np

from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.records import LEAF, NO_CUT, OUT_OF_MEMORY, NodeRows, PartialTree, rows_of
from boxwood.growers.multiway.weights import PER_ROW, PER_WEIGHT
from boxwood.growers.multiway.workspace import ABSENT, MultiwayWorkspace, code_of, forget_codes, list_codes
from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel

EVERY_CHILD = -1  # as the child of a row whose value is missing, in C4.5


@kernel
def summarise_root(table: DiscreteTable, tree: PartialTree, workspace: MultiwayWorkspace) -> None:
    _summarise(table, tree, tree.nodes[0], workspace.contingency[0])


@kernel
def partition(
    table: DiscreteTable,
    tree: PartialTree,
    node: int,
    first_child: int,
    child_of_group: Ints,
    blends_missing: bool,
    workspace: MultiwayWorkspace,
) -> int:
    return partition_node(table, tree, tree.nodes[node], first_child, child_of_group, blends_missing, workspace)


@inlined
def partition_node(
    table: DiscreteTable,
    tree: PartialTree,
    node: Record,
    first_child: int,
    child_of_group: Ints,
    blends_missing: bool,
    workspace: MultiwayWorkspace,
) -> int:
    """Make the children that the node's column and cut call for. Returns their number, or OUT_OF_MEMORY.

    `child_of_group`, unless empty, gives the child of each code that occurs, in rising order. With `blends_missing`,
    a row with no value goes to every child, with a part of its weight in proportion to the child's.
    """
    codes = table.codes[node.column]
    missing_code = table.missing_code[node.column]
    own = rows_of(tree, node)
    most_children = min(len(own.rows), missing_code + 1) + 2
    if first_child + most_children > len(tree.nodes):
        return OUT_OF_MEMORY

    children = tree.nodes[first_child:]
    n_codes = 0
    if node.cut == NO_CUT:
        n_codes = list_codes(codes, missing_code, own.rows, workspace)
        n_with_branch = n_codes
        if blends_missing and workspace.group_of_code[missing_code] != ABSENT:
            n_with_branch -= 1
        n_children = _branch_by_code(children, n_with_branch, child_of_group, workspace)
    else:
        n_children = 2
        children[0].branch = 0
        children[1].branch = 1
    children = children[:n_children]
    for child in range(n_children):
        children[child].start = children[child].end = 0
        children[child].weight = 0.0
        children[child].column = LEAF
        children[child].n_children = 0

    # Find each row's child, and count each child's rows in its `end`.
    child_of_row = workspace.spare_ints
    n_blended = 0
    known_weight = 0.0
    for index in range(len(own.rows)):
        code = codes[own.rows[index]]
        if blends_missing and code == missing_code:
            child_of_row[index] = EVERY_CHILD
            n_blended += 1
            continue
        child = workspace.group_of_code[np.uint32(code)] if node.cut == NO_CUT else int(code > node.cut)
        child_of_row[index] = child
        children[np.uint32(child)].end += 1
        children[np.uint32(child)].weight += own.weights[index]
        known_weight += own.weights[index]
    forget_codes(workspace, n_codes)

    first_free = node.first_free
    for child in range(n_children):
        n_rows = children[child].end + n_blended
        children[child].start = children[child].end = first_free
        first_free += n_rows
    if first_free > len(tree.rows):
        return OUT_OF_MEMORY

    _copy_rows(tree, own, child_of_row, children, known_weight)
    for child in range(n_children):
        children[child].first_free = first_free
        _summarise(table, tree, children[child], workspace.contingency[0])
    node.first_child = first_child
    node.n_children = n_children
    return n_children


@inlined
def _branch_by_code(children: Array, n_codes: int, child_of_group: Ints, workspace: MultiwayWorkspace) -> int:
    """Make `group_of_code` give the child of each of the first listed codes. Returns the number of children."""
    n_children = 0
    for group in range(n_codes):
        code = code_of(workspace.keys[group])
        child = child_of_group[group] if len(child_of_group) else group
        workspace.group_of_code[code] = child
        children[child].branch = code
        n_children = max(n_children, child + 1)
    return n_children


@inlined
def _copy_rows(tree: PartialTree, own: NodeRows, child_of_row: Ints, children: Array, known_weight: float) -> None:
    """Each child's `weight` must be that of its rows with a known value."""
    for index in range(len(own.rows)):
        row = own.rows[index]
        weight = own.weights[index]
        if child_of_row[index] == EVERY_CHILD:
            for child in range(len(children)):
                _append_row(tree, children[child], row, weight * (children[child].weight / known_weight))
        else:
            _append_row(tree, children[np.uint64(child_of_row[index])], row, weight)


@inlined
def _append_row(tree: PartialTree, node: Record, row: int, weight: float) -> None:
    tree.rows[np.uint64(node.end)] = row
    tree.weights[np.uint64(node.end)] = weight
    node.end += 1


@inlined
def _summarise(table: DiscreteTable, tree: PartialTree, node: Record, class_weights: Floats) -> None:
    """Set the node's weight, errors and cases, and whether it may be split. `class_weights` is scratch space."""
    own = rows_of(tree, node)
    for label in range(table.n_classes):
        class_weights[label] = 0.0
    weight = 0.0
    is_mixed = False
    for index in range(len(own.rows)):
        target = table.target[own.rows[index]]
        weight += own.weights[index]
        is_mixed |= target != table.target[own.rows[0]]
        if table.n_classes:
            class_weights[np.uint32(target)] += own.weights[index]

    predicted = 0
    for label in range(table.n_classes):
        if class_weights[label] > class_weights[predicted]:
            predicted = label
    correct = class_weights[predicted] if table.n_classes else 0.0
    node.weight = weight
    node.errors = max(weight - correct, 1e-300) if is_mixed else 0.0
    if len(table.error_weight):
        _count_effective_cases(table, own, node, predicted)
    else:
        node.cases = node.weight
        node.wrong_cases = node.errors
        node.error_weight = 1.0
    node.is_splittable = (
        node.errors > tree.errors_limit and node.cases > tree.cases_limit and len(own.rows) > tree.rows_limit
    )


@inlined
def _count_effective_cases(table: DiscreteTable, own: NodeRows, node: Record, predicted: int) -> None:
    """By Kish's formula: (Σ evidence)² / Σ evidence²."""
    total = wrong = squares = 0.0
    for index in range(len(own.rows)):
        row = own.rows[index]
        evidence = own.weights[index] * table.evidence[row, PER_WEIGHT]
        total += evidence
        squares += evidence * table.evidence[row, PER_ROW]
        if table.target[row] != predicted:
            wrong += evidence
    cases_per_evidence = total / squares
    node.cases = total * cases_per_evidence
    node.wrong_cases = wrong * cases_per_evidence
    node.error_weight = table.error_weight[predicted] / cases_per_evidence
