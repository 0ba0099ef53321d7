"""Minimal cost-complexity pruning (Breiman et al. 1984), for every alpha at once."""

import heapq
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import allocating_kernel
from boxwood.tree.structure import Tree

TIE = 1e-9  # alphas, or errors, within this share of each other are equal


class PruningPath(NamedTuple):
    """An entry for each step at which the tree shrinks."""

    alphas: Floats  # rising
    impurities: Floats  # the total loss of the leaves
    leaves: Ints


def collapse_alphas(tree: Tree, gain: Floats) -> Floats:
    """For each node, the least price per leaf at which it is no longer split. It falls toward the leaves.

    `gain` is how much each split lowers the loss that is being traded against size.
    """
    alphas = np.zeros(tree.node_count)
    added_leaves = np.maximum(tree.n_children - 1.0, 0.0)
    _fill_alphas(tree.parent, np.array(gain), added_leaves, alphas)
    return alphas


@allocating_kernel
def _fill_alphas(parent: Ints, gain: Floats, added_leaves: Floats, alphas: Floats) -> None:
    """Splits stand or fall in connected groups, each at its gain per added leaf.

    Take the group that pays best. If the one above it is settled, this one's price is settled too.
    If not, that one pays less and cannot go without it, so the two become one.
    """
    group = np.arange(len(parent))  # union-find: following it leads to the top node of a node's group
    settled = np.zeros(len(parent), np.bool_)
    # The heap gives its least entry first, so the keys are negated.
    queue: list[Any] = [(-gain[node] / added_leaves[node], node) for node in range(len(parent)) if added_leaves[node]]
    heapq.heapify(queue)
    while queue:
        key, top = heapq.heappop(queue)
        is_outdated = settled[top] or group[top] != top or key != -gain[top] / added_leaves[top]
        if is_outdated:
            continue
        above = np.int64(parent[top])
        while above >= 0 and group[above] != above:
            group[above] = group[group[above]]
            above = group[above]
        if above < 0 or settled[above]:
            settled[top] = True
            alphas[top] = -key if above < 0 else min(-key, alphas[above])
        else:
            group[top] = above
            gain[above] += gain[top]
            added_leaves[above] += added_leaves[top]
            heapq.heappush(queue, (-gain[above] / added_leaves[above], above))
    for node in range(len(parent)):
        alphas[node] = alphas[group[node]]


def pruned_at(tree: Tree, alpha: float) -> Tree:
    return tree.collapsed(collapse_alphas(tree, tree.gain) <= alpha * (1 + TIE))


def pruning_path(tree: Tree, loss: Floats, node_alphas: Floats) -> PruningPath:
    """Each alpha at which the tree shrinks, once, with the leaves' loss and their number from there on."""
    inner = tree.n_children > 0
    # The first step is the whole tree. Each of the others undoes one split.
    alphas = np.append(0.0, node_alphas[inner])
    added_loss = np.append(loss[~inner].sum(), tree.split_gains(loss)[inner])
    removed_leaves = np.append(0, tree.n_children[inner] - 1)
    order = np.argsort(alphas, kind="stable")
    alphas = alphas[order]
    losses = np.cumsum(added_loss[order])
    leaves = tree.n_leaves - np.cumsum(removed_leaves[order])
    is_last_of_tie = np.append(alphas[1:] > alphas[:-1] * (1 + TIE), True)
    return PruningPath(alphas=alphas[is_last_of_tie], impurities=losses[is_last_of_tie], leaves=leaves[is_last_of_tie])
