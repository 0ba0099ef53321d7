"""Merging sibling leaves that decide alike. No training row's decision changes."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.criteria.entropy import Entropy
from boxwood.runtime.arrays import Array, Flags, Ints
from boxwood.tree.structure import NODE_ARRAYS, STAY, Cuts, Kind, Tree


def merge_alike_leaves(tree: Tree) -> Tree:
    tree = tree.collapsed(_decides_one_way(tree))
    merged_into = _first_alike_sibling(tree)
    if (merged_into == np.arange(tree.node_count)).all():
        return tree
    return _with_siblings_merged(tree, merged_into)


def _prediction_ids(tree: Tree) -> Ints:
    """Equal numbers for nodes that predict the same."""
    predictions = tree.all_decisions if tree.is_classifier else tree.value[:, :, 0]
    _, ids = np.unique(predictions, axis=0, return_inverse=True)
    return ids.ravel()


def _decides_one_way(tree: Tree) -> Flags:
    """By node: whether all nodes below it predict as it does."""
    prediction = _prediction_ids(tree).tolist()
    parent = tree.parent.tolist()
    is_uniform = [True] * tree.node_count
    for node in range(tree.node_count - 1, 0, -1):
        if not is_uniform[node] or prediction[node] != prediction[parent[node]]:
            is_uniform[parent[node]] = False
    return np.array(is_uniform)


def _first_alike_sibling(tree: Tree) -> Ints:
    """For each node, the sibling that it merges into, or itself.

    Any two leaves of a category node may merge; of intervals, only neighbours. A node keeps at least two branches.
    """
    merged_into = np.arange(tree.node_count)
    prediction = _prediction_ids(tree)
    is_leaf = tree.n_children == 0
    for node in np.flatnonzero(tree.n_children > 2):
        children = range(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
        n_intervals = np.count_nonzero(tree.cuts.node == node) + 1 if tree.kind[node] == Kind.INTERVALS else 0
        first_leaf_predicting: dict[int, int] = {}
        for place, child in enumerate(children):
            if not is_leaf[child]:
                continue
            first_alike = first_leaf_predicting.setdefault(prediction[child], child)
            if place >= n_intervals:  # a category, or the missing values
                merged_into[child] = first_alike
            elif place > 0 and is_leaf[child - 1] and prediction[child - 1] == prediction[child]:
                merged_into[child] = merged_into[child - 1]
        if (merged_into[children] == children.start).all():
            merged_into[children] = children
    return merged_into


def _with_siblings_merged(tree: Tree, merged_into: Ints) -> Tree:
    kept = np.flatnonzero(merged_into == np.arange(tree.node_count))
    new_id = np.searchsorted(kept, merged_into).astype(np.int32)

    def new_branch(nodes: Ints, child: Ints) -> Ints:
        return np.asarray(new_id[tree.first_child[nodes] + child] - new_id[tree.first_child[nodes]])

    def added(amounts: Array) -> Array:
        return np.bincount(new_id, amounts).astype(amounts.dtype)

    # A cut stays where the intervals below and above it still have different children.
    cut_node = tree.cuts.node
    interval_below = np.arange(len(cut_node)) - np.searchsorted(cut_node, cut_node)
    stays = new_branch(cut_node, interval_below) != new_branch(cut_node, interval_below + 1)
    cuts = Cuts(node=new_id[cut_node[stays]], upper=tree.cuts.upper[stays])

    arrays: dict[str, Any] = {name: getattr(tree, name)[kept] for name in NODE_ARRAYS}
    arrays["first_child"] = new_id[arrays["first_child"]]
    arrays["n_children"] = np.bincount(new_id[tree.parent[kept[1:]]], minlength=len(kept)).astype(np.int32)
    missing_child = arrays["missing_child"]
    arrays["missing_child"] = np.where(missing_child == STAY, STAY, new_branch(kept, missing_child))
    arrays["n_node_samples"] = added(tree.n_node_samples)
    arrays["weighted_n_node_samples"] = added(tree.weighted_n_node_samples)
    arrays["impurity"] = added(tree.impurity * tree.weighted_n_node_samples) / arrays["weighted_n_node_samples"]
    # Intervals that all became one leave only the question whether the value is missing.
    has_no_cuts_left = (arrays["kind"] == Kind.INTERVALS) & ~np.isin(np.arange(len(kept)), cuts.node)
    arrays["kind"][has_no_cuts_left] = Kind.THRESHOLD
    arrays["threshold"][has_no_cuts_left] = np.inf

    levels = tree.levels
    merged = replace(
        tree,
        **arrays,
        estimates=None if tree.estimates is None else tree.estimates[kept],
        levels=levels._replace(node=new_id[levels.node], child=new_branch(levels.node, levels.child)),
        cuts=cuts,
        terms=tree.terms._replace(node=new_id[tree.terms.node]),
        tests=tree.tests._replace(node=new_id[tree.tests.node]),
    )
    if not tree.is_classifier:
        return merged
    merged = replace(merged, class_totals=tree.class_totals._replace(node=new_id[tree.class_totals.node]).merged())
    # Only the multiway growers make nodes of more than two branches, and their impurity is entropy.
    has_grown = np.bincount(new_id) > 1
    merged.impurity[has_grown] = Entropy().impurities(merged.value[has_grown, 0])
    return merged
