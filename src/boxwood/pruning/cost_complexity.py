"""Minimal cost-complexity pruning (Breiman et al. 1984), for every alpha at once."""

import heapq
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import allocating_kernel
from boxwood.tree.structure import Tree

TIE = 1e-9


class PruningPath(NamedTuple):
    alphas: Floats
    impurities: Floats
    leaves: Ints


def collapse_alphas(tree: Tree, gain: Floats) -> Floats:
    """For each node, the least price per leaf at which it is no longer split. It falls toward the leaves.

    `gain` is how much each split lowers the loss that is being traded against size.
    """
    alphas = np.zeros(tree.node_count)
    _fill_alphas(tree.parent, np.array(gain), np.maximum(tree.n_children - 1.0, 0.0), alphas)
    return alphas


@allocating_kernel
def _fill_alphas(parent: Ints, gain: Floats, added_leaves: Floats, alphas: Floats) -> None:
    """Splits stand or fall in connected groups, each at its gain per added leaf.

    Take the group that pays best. If the one above it is settled, this one's price is settled too.
    If not, that one pays less and cannot go without it, so the two become one.
    """
    group = np.arange(len(parent))
    settled = np.zeros(len(parent), np.bool_)
    queue: list[Any] = [(-gain[node] / added_leaves[node], node) for node in range(len(parent)) if added_leaves[node]]
    heapq.heapify(queue)
    while queue:
        key, top = heapq.heappop(queue)
        if settled[top] or group[top] != top or key != -gain[top] / added_leaves[top]:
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
    alphas = np.append(0.0, node_alphas[inner])
    order = np.argsort(alphas, kind="stable")
    losses = np.cumsum(np.append(loss[~inner].sum(), tree.split_gains(loss)[inner])[order])
    leaves = tree.n_leaves - np.cumsum(np.append(0, tree.n_children[inner] - 1)[order])
    alphas = alphas[order]
    is_last = np.append(alphas[1:] > alphas[:-1] * (1 + TIE), True)
    return PruningPath(alphas[is_last], losses[is_last], leaves[is_last])
