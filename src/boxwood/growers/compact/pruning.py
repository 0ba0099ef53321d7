"""The best pruning of a tree within a leaf budget, by dynamic programming.

Let C(t, k) be the least cost of node t's subtree with at most k leaves. Then
    C(t, 1) = loss(t)
    C(t, k) = min(loss(t), split_cost(t) + min over i + j = k of C(left, i) + C(right, j)).
The tables are filled from the leaves up, and the budget is then shared out from the root down.
"""

from boxwood.growers.compact.nodes import LEAF
from boxwood.growers.compact.workspace import SearchWorkspace
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import inlined


@inlined
def prune_to_budget(workspace: SearchWorkspace, root: int, budget: int, tolerance: float) -> None:
    """Also sets `subtree_cost` and `n_leaves` in every node that remains."""
    nodes = workspace.pool.nodes
    # The second turn, if there is one, only brings those two fields up to date.
    while True:
        n_nodes = _list_top_down(nodes, root, workspace.node_queue)
        top_down = workspace.node_queue[:n_nodes]
        _collapse_unprofitable_splits(nodes, top_down, tolerance)
        if nodes[root].n_leaves <= budget:
            return
        _fill_costs_by_size(nodes, top_down, budget, workspace.costs_by_size)
        _share_out_budget(nodes, top_down, budget, workspace.costs_by_size, tolerance)


@inlined
def _list_top_down(nodes: Array, root: int, queue: Ints) -> int:
    queue[0] = root
    n_listed = 1
    position = 0
    while position < n_listed:
        node = nodes[queue[position]]
        if node.column != LEAF:
            queue[n_listed] = node.left
            queue[n_listed + 1] = node.left + 1
            n_listed += 2
        position += 1
    return n_listed


@inlined
def _collapse_unprofitable_splits(nodes: Array, top_down: Ints, tolerance: float) -> None:
    """The best pruning with no limit on leaves."""
    for position in range(len(top_down) - 1, -1, -1):
        node = nodes[top_down[position]]
        node.subtree_cost = node.loss
        node.n_leaves = 1
        if node.column == LEAF:
            continue
        left = nodes[node.left]
        right = nodes[node.left + 1]
        cost_if_split = left.subtree_cost + right.subtree_cost + node.split_cost
        if cost_if_split < node.loss - tolerance:
            node.subtree_cost = cost_if_split
            node.n_leaves = left.n_leaves + right.n_leaves
        else:
            node.column = LEAF


@inlined
def _fill_costs_by_size(nodes: Array, top_down: Ints, budget: int, costs_by_size: Floats) -> None:
    """Entry k − 1 of a node's table is C(node, k)."""
    n_used = 0
    for position in range(len(top_down) - 1, -1, -1):
        node = nodes[top_down[position]]
        node.allowed_leaves = 0  # and so it stays, below a node that becomes a leaf
        node.first_cost = n_used
        n_used += min(node.n_leaves, budget)
        node.end_of_costs = n_used
        costs = costs_by_size[node.first_cost : node.end_of_costs]
        for entry in range(len(costs)):
            costs[entry] = node.loss
        if node.column == LEAF:
            continue
        left = nodes[node.left]
        right = nodes[node.left + 1]
        left_costs = costs_by_size[left.first_cost : left.end_of_costs]
        right_costs = costs_by_size[right.first_cost : right.end_of_costs]
        for left_entry in range(len(left_costs)):
            cost_without_right = left_costs[left_entry] + node.split_cost
            joint_costs = costs[left_entry + 1 :]  # by the right child's entry
            for right_entry in range(min(len(right_costs), len(joint_costs))):
                cost = cost_without_right + right_costs[right_entry]
                joint_costs[right_entry] = cost if cost < joint_costs[right_entry] else joint_costs[right_entry]


@inlined
def _share_out_budget(nodes: Array, top_down: Ints, budget: int, costs_by_size: Floats, tolerance: float) -> None:
    nodes[top_down[0]].allowed_leaves = budget
    for position in range(len(top_down)):
        node = nodes[top_down[position]]
        if node.column == LEAF:
            continue
        left = nodes[node.left]
        right = nodes[node.left + 1]
        left_costs = costs_by_size[left.first_cost : left.end_of_costs]
        right_costs = costs_by_size[right.first_cost : right.end_of_costs]
        fewest_on_left = max(1, node.allowed_leaves - len(right_costs))
        most_on_left = min(len(left_costs), node.allowed_leaves - 1)
        least_cost = node.loss - node.split_cost  # the children must beat the node as a leaf
        best_on_left = 0
        for on_left in range(fewest_on_left, most_on_left + 1):
            on_right = node.allowed_leaves - on_left
            cost = left_costs[on_left - 1] + right_costs[on_right - 1]
            if cost < least_cost - tolerance:
                least_cost = cost
                best_on_left = on_left
        if best_on_left == 0:
            node.column = LEAF
        else:
            left.allowed_leaves = best_on_left
            right.allowed_leaves = node.allowed_leaves - best_on_left
