"""Sending rows through the splits of a tree under search."""

from typing import Any

import numpy as np

from boxwood.growers.compact.nodes import LEAF, NodePool, side_of
from boxwood.growers.compact.table import FIRST_VALUE_BIN, SearchTable
from boxwood.growers.compact.workspace import SearchProblem, SearchWorkspace
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.splitting.constraints import divide_bounds, obeys_monotone


@inlined
def apply_split(problem: SearchProblem, workspace: SearchWorkspace, index: int) -> bool:
    """Partition a node's rows, and evaluate its children as leaves. Returns whether the split obeys the limits."""
    pool = workspace.pool
    node = pool.nodes[index]
    left = pool.nodes[node.left]
    right = pool.nodes[node.left + 1]
    middle = partition_rows(problem.table.binned.codes, workspace, index)
    left.start = node.start
    left.end = middle
    right.start = middle
    right.end = node.end
    for child_index in range(node.left, node.left + 2):
        child = pool.nodes[child_index]
        child.depth = node.depth + 1
        child.lower = node.lower
        child.upper = node.upper
        problem.objective.evaluate_leaf(
            problem.table.targets, workspace.rows[child.start : child.end], pool, child_index
        )
    if min(middle - node.start, node.end - middle) < problem.limits.min_leaf_rows:
        return False
    node.split_cost = problem.objective.split_cost(pool, index)
    if problem.limits.is_monotone:
        return _narrow_bounds(problem.table, pool, index)
    return True


@inlined
def partition_rows(codes: Ints, workspace: SearchWorkspace, index: int) -> Any:
    """Move the node's rows that go left before the others, keeping their order. Returns where the others begin."""
    node = workspace.pool.nodes[index]
    rows = workspace.rows[node.start : node.end]
    right_rows = workspace.spare_rows
    column_codes = codes[node.column]
    n_left = np.uint64(0)
    n_right = np.uint64(0)
    # A branch on the side would often be mispredicted. So each row is written to both lists, and only one list grows.
    for position in range(len(rows)):
        row = rows[position]
        rows[n_left] = row
        right_rows[n_right] = row
        side = np.uint64(side_of(workspace.pool.bitsets, index, column_codes[row]))
        n_left += np.uint64(1) - side
        n_right += side
    for moved in range(n_right):
        rows[n_left + moved] = right_rows[moved]
    return node.start + np.int64(n_left)


@inlined
def route_rows(codes: Ints, workspace: SearchWorkspace, root: int, rows: Ints) -> None:
    """Put the leaf of each of the rows in `workspace.reached`.

    Following one row to its leaf would end in a mispredicted branch. Instead all rows go down one level at a time.
    """
    nodes = workspace.pool.nodes
    reached = workspace.reached
    moving = workspace.spare_rows  # the positions of the rows that are not yet in a leaf
    for position in range(len(rows)):
        reached[position] = root
        moving[position] = position
    if nodes[root].column == LEAF:
        return
    n_moving = np.uint64(len(rows))
    while n_moving > 0:
        n_still_moving = np.uint64(0)
        for entry in range(n_moving):
            at = moving[entry]
            node = nodes[reached[at]]
            code = codes[np.uint32(node.column), rows[at]]
            child = np.uint32(node.left + side_of(workspace.pool.bitsets, reached[at], code))
            reached[at] = child
            # The entry is always written, and is overwritten by the next one if the row has arrived.
            moving[n_still_moving] = at
            n_still_moving += np.uint64(nodes[child].column != LEAF)
        n_moving = n_still_moving


@inlined
def fill_preferences(
    table: SearchTable, workspace: SearchWorkspace, left: int, rows: Ints, preferences: Floats
) -> None:
    """A row's preference is its loss in the subtree at `left`, less its loss in the subtree of that node's sibling."""
    pool = workspace.pool
    for subtree in range(left, left + 2):
        route_rows(table.binned.codes, workspace, subtree, rows)
        for position in range(len(rows)):
            row = rows[position]
            leaf = workspace.reached[position]
            slope = pool.loss_slopes[leaf, table.targets.slot[row]]
            loss = pool.nodes[leaf].loss_intercept * table.targets.weight[row] + slope * table.targets.amount[row]
            if subtree == left:
                preferences[position] = loss
            else:
                preferences[position] -= loss


@inlined
def _narrow_bounds(table: SearchTable, pool: NodePool, index: int) -> bool:
    """Set the children's bounds. Returns whether their predictions obey the monotone constraints."""
    node = pool.nodes[index]
    left = pool.nodes[node.left]
    right = pool.nodes[node.left + 1]
    # The last slot has the target, or the second of two classes.
    left_prediction = pool.sums[node.left, -1] / left.weight
    right_prediction = pool.sums[node.left + 1, -1] / right.weight
    direction = _direction_of_split(table, pool, index)
    divide_bounds(left, right, left_prediction, right_prediction, direction)
    return obeys_monotone(node, left_prediction, right_prediction, direction)  # type: ignore[no-any-return]


@inlined
def _direction_of_split(table: SearchTable, pool: NodePool, index: int) -> Any:
    """The column's direction, reversed if its high values go left, and 0 if the split is free."""
    node = pool.nodes[index]
    if node.column >= len(table.columns):  # an oblique split, which uses no constrained column
        return 0
    direction = table.columns[node.column].direction
    side_of_lowest = side_of(pool.bitsets, index, FIRST_VALUE_BIN)
    side_of_highest = side_of(pool.bitsets, index, table.binned.n_bins[node.column] - 1)
    if side_of_lowest == side_of_highest:  # only missing values are split off
        return 0
    return direction if side_of_highest == 1 else -direction
