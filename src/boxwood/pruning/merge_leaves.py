"""Merging sibling leaves that decide alike. No training row's decision changes."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.runtime.arrays import Ints
from boxwood.tree.node_statistics import entropies
from boxwood.tree.structure import NODE_ARRAYS, STAY, Kind, Tree


def merge_alike_leaves(tree: Tree) -> Tree:
    tree = tree.collapsed(_decides_one_way(tree))
    heir = _first_alike_sibling(tree)
    return tree if (heir == np.arange(tree.node_count)).all() else _joined(tree, heir)


def _verdicts(tree: Tree) -> Ints:
    """Equal numbers for nodes that predict the same."""
    answers = tree.all_decisions if tree.is_classifier else tree.value[:, :, 0]
    return np.unique(answers, axis=0, return_inverse=True)[1].ravel()


def _decides_one_way(tree: Tree) -> Any:
    verdict, parent = _verdicts(tree).tolist(), tree.parent.tolist()
    is_uniform = [True] * tree.node_count
    for node in range(tree.node_count - 1, 0, -1):
        is_uniform[parent[node]] &= is_uniform[node] and verdict[node] == verdict[parent[node]]
    return np.array(is_uniform)


def _first_alike_sibling(tree: Tree) -> Ints:
    """Any two leaves of a category node may join; of intervals, only neighbours. A node keeps two branches."""
    heir, verdict = np.arange(tree.node_count), _verdicts(tree)
    for node in np.flatnonzero(tree.n_children > 2):
        first: dict[int, int] = {}
        children = range(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
        n_intervals = np.count_nonzero(tree.cuts.node == node) + 1 if tree.kind[node] == Kind.INTERVALS else 0
        for child in children:
            match = first.setdefault(verdict[child], child) if tree.n_children[child] == 0 else child
            if tree.n_children[child] == 0 and child - children.start < n_intervals:
                follows_alike = child > children.start and tree.n_children[child - 1] == 0
                match = heir[child - 1] if follows_alike and verdict[child - 1] == verdict[child] else child
            heir[child] = match
        if (heir[children] == children.start).all():
            heir[children] = children
    return heir


def _joined(tree: Tree, heir: Ints) -> Tree:
    kept = heir == np.arange(tree.node_count)
    new_id = (np.cumsum(kept) - 1).astype(np.int32)[heir]

    def branch(nodes: Ints, child: Ints) -> Any:
        return new_id[tree.first_child[nodes] + child] - new_id[tree.first_child[nodes]]

    def added(amounts: Any) -> Any:
        return np.bincount(new_id, amounts).astype(amounts.dtype)

    nodes, weight = np.flatnonzero(kept), added(tree.weighted_n_node_samples)
    changes: dict[str, Any] = {name: getattr(tree, name)[kept] for name in NODE_ARRAYS}
    changes |= {
        "first_child": new_id[changes["first_child"]],
        "n_children": np.bincount(new_id[tree.parent[nodes[1:]]], minlength=len(nodes)).astype(np.int32),
        "missing_child": np.where(changes["missing_child"] == STAY, STAY, branch(nodes, changes["missing_child"])),
        "n_node_samples": added(tree.n_node_samples),
        "weighted_n_node_samples": weight,
        "impurity": added(tree.impurity * tree.weighted_n_node_samples) / weight,
        "estimates": None if tree.estimates is None else tree.estimates[kept],
        "levels": tree.levels._replace(
            node=new_id[tree.levels.node], child=branch(tree.levels.node, tree.levels.child)
        ),
    }
    owners = tree.cuts.node
    below = np.arange(len(owners)) - np.searchsorted(owners, owners)
    still_parts = branch(owners, below) != branch(owners, below + 1)
    changes["cuts"] = type(tree.cuts)(new_id[owners[still_parts]], tree.cuts.upper[still_parts])
    # Intervals that all became one leave only the question whether the value is missing.
    no_cuts_left = (changes["kind"] == Kind.INTERVALS) & ~np.isin(np.arange(len(nodes)), changes["cuts"].node)
    changes["kind"][no_cuts_left], changes["threshold"][no_cuts_left] = Kind.THRESHOLD, np.inf
    for name in ("terms", "tests"):
        changes[name] = getattr(tree, name)._replace(node=new_id[getattr(tree, name).node])
    if not tree.is_classifier:
        return replace(tree, **changes)
    merged = replace(
        tree, **changes, class_totals=tree.class_totals._replace(node=new_id[tree.class_totals.node]).merged()
    )
    grew = np.bincount(new_id) > 1
    merged.impurity[grew] = entropies(merged.value[grew, 0])
    return merged
