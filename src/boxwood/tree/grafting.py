"""Putting trees in the places of another's leaves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.runtime.arrays import Array, Ints
from boxwood.tree.structure import NODE_ARRAYS, SIDE_TABLES, ClassTotals, Tree


def grafted(tree: Tree, scions: dict[int, Tree]) -> Tree:
    """Each scion's root takes its leaf's number, and its other nodes come last. All keep their own figures."""
    new_ids, count = [np.arange(tree.node_count, dtype=np.int32)], tree.node_count
    for leaf, scion in scions.items():
        new_ids.append(np.append(leaf, np.arange(count, count + scion.node_count - 1)).astype(np.int32))
        count += scion.node_count - 1
    node, slot, weight = tree.class_totals
    stays = ~np.isin(node, list(scions))
    stock = replace(tree, class_totals=ClassTotals(node[stays], slot[stays], weight[stays]))
    return _merged([stock, *scions.values()], new_ids, count)


def in_level_order(tree: Tree) -> Tree:
    """Numbered as if it had been grown a level at a time."""
    levels = [np.zeros(1, np.intp)]
    while len(level := levels[-1]):
        sizes = tree.n_children[level]
        levels.append(np.repeat(tree.first_child[level] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum()))
    new_id = np.empty(tree.node_count, np.int32)
    new_id[np.concatenate(levels)] = np.arange(tree.node_count)
    return _merged([tree], [new_id], tree.node_count)


def _merged(trees: list[Tree], new_ids: Sequence[Ints], count: int) -> Tree:
    """Where two nodes get one number, the later tree's stands."""
    pairs = list(zip(trees, new_ids, strict=True))

    def joined(parts: list[Any]) -> Array:
        values = np.empty((count, *parts[0].shape[1:]), parts[0].dtype)
        for part, new_id in zip(parts, new_ids, strict=True):
            values[new_id] = part
        return values

    changes: dict[str, Any] = {name: joined([getattr(tree, name) for tree in trees]) for name in NODE_ARRAYS}
    changes["first_child"] = joined([new_id[tree.first_child] * (tree.n_children > 0) for tree, new_id in pairs])
    for name, empty in SIDE_TABLES.items():
        tables = [(table := getattr(tree, name))._replace(node=new_id[table.node]) for tree, new_id in pairs]
        columns = [np.concatenate(parts) for parts in zip(*tables, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        changes[name] = empty._make(column[order] for column in columns)
    estimates = [tree.estimates for tree in trees if tree.estimates is not None]
    return replace(trees[0], **changes, estimates=joined(estimates) if len(estimates) == len(trees) else None)
