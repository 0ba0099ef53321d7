"""One pass down a tree: rows are partitioned among its nodes, its splits are refitted, and some leaves are split."""

import math
from typing import Any, NamedTuple

from boxwood.growers.compact.histograms import SplitterWorkspace
from boxwood.growers.compact.nodes import LEAF, NodePool, copy_split
from boxwood.growers.compact.partition import apply_split
from boxwood.growers.compact.splitter import SplitRequest, find_split
from boxwood.growers.compact.workspace import SearchProblem, SearchWorkspace
from boxwood.runtime.arrays import Floats, Record
from boxwood.runtime.compiling import inlined
from boxwood.runtime.random_bits import random_bits

# The priority of a node that has a split. All of those are visited before any leaf is split.
BEFORE_LEAVES = math.inf
# Even after a split that gained nothing, a child is expected to gain a little.
LEAST_EXPECTED_SHARE = 0.01
# Of two children whose weights are this close, the left one counts as heavier, so that rounding decides nothing.
WEIGHT_MARGIN = 1e-9


class PassPlan(NamedTuple):
    refits: bool  # whether existing splits are refitted to their rows' preferences
    n_new_splits: int  # the most leaves to split
    feature_fraction: float  # the chance that a node considers a column
    root_feature_fraction: float  # the same, at the root
    counts_mistakes: bool  # whether new splits are scored by mistakes as well as by impurity
    seed: Any


@inlined
def run_pass(
    problem: SearchProblem, workspace: SearchWorkspace, histograms: SplitterWorkspace, first_free: int, plan: PassPlan
) -> int:
    """On the trial tree. New nodes go to `first_free` and on. Returns the first place that is still free."""
    nodes = workspace.pool.nodes
    root = workspace.trial
    tolerance = problem.objective.tolerance
    queue = workspace.node_queue
    priorities = workspace.priorities
    queue[0] = root
    priorities[0] = BEFORE_LEAVES
    n_queued = 1
    splits_left = plan.n_new_splits
    while n_queued > 0:
        # Once no more leaves may be split, the order does not matter.
        position = _highest_priority(priorities, n_queued, tolerance) if splits_left > 0 else n_queued - 1
        index = queue[position]
        n_queued -= 1
        queue[position] = queue[n_queued]
        priorities[position] = priorities[n_queued]

        node = nodes[index]
        is_pure = node.variance * node.weight < 2 * tolerance
        if is_pure or node.depth >= problem.limits.max_depth:
            node.column = LEAF
            continue
        was_leaf = node.column == LEAF
        is_searched = splits_left > 0 if was_leaf else plan.refits
        if is_searched:
            request = SplitRequest(
                is_refit=not was_leaf,
                feature_fraction=plan.root_feature_fraction if index == root else plan.feature_fraction,
                counts_mistakes=plan.counts_mistakes,
                seed=random_bits(plan.seed, index - root),
            )
            find_split(problem, workspace, histograms, index, request)
        if node.column == LEAF:
            continue
        if was_leaf:
            node.left = first_free
            nodes[node.left].column = LEAF
            nodes[node.left + 1].column = LEAF
            first_free += 2
            splits_left -= 1

        if not apply_split(problem, workspace, index):
            _replace_by_heavier_child(workspace.pool, index)
            if node.column != LEAF:
                queue[n_queued] = index
                priorities[n_queued] = BEFORE_LEAVES
                n_queued += 1
            continue
        gain_factor = _expected_gain_factor(node, nodes[node.left], nodes[node.left + 1])
        for child_index in range(node.left, node.left + 2):
            child = nodes[child_index]
            if child.column != LEAF:
                priorities[n_queued] = BEFORE_LEAVES
            elif splits_left > 0:
                priorities[n_queued] = gain_factor * child.variance * child.weight
            else:
                continue
            queue[n_queued] = child_index
            n_queued += 1
    return first_free


@inlined
def _highest_priority(priorities: Floats, n_queued: int, tolerance: float) -> int:
    """Its position in the queue. The last entry wins a tie, and then the earliest."""
    best = n_queued - 1
    if priorities[best] == BEFORE_LEAVES:
        return best
    for position in range(n_queued - 1):
        if priorities[position] > priorities[best] + tolerance:
            best = position
    return best


@inlined
def _expected_gain_factor(node: Record, left: Record, right: Record) -> Any:
    """Leaves are split best first, without a search to rank them.

    A leaf's gain is guessed to be its own impurity times this factor, which rises with the share of impurity that
    its parent's split removed.
    """
    remaining_share = (left.variance * left.weight + right.variance * right.weight) / (node.variance * node.weight)
    return math.sqrt(max(1 - remaining_share, 0.0) + LEAST_EXPECTED_SHARE)


@inlined
def _replace_by_heavier_child(pool: NodePool, index: int) -> None:
    """Remove a node's split. The heavier child's subtree takes over all of its rows."""
    node = pool.nodes[index]
    is_right_heavier = pool.nodes[node.left + 1].weight > pool.nodes[node.left].weight * (1 + WEIGHT_MARGIN)
    heavier = node.left + 1 if is_right_heavier else node.left
    copy_split(pool, heavier, index)
    node.left = pool.nodes[heavier].left
