"""Putting trees in the places of another's leaves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.runtime.arrays import Array, Ints
from boxwood.tree.build import level_order
from boxwood.tree.structure import NODE_ARRAYS, SIDE_TABLES, ClassTotals, Tree


def grafted(tree: Tree, subtrees: dict[int, Tree]) -> Tree:
    """Each subtree's root takes its leaf's number, and its other nodes come last. All keep their own figures."""
    new_ids = [np.arange(tree.node_count, dtype=np.int32)]
    n_nodes = tree.node_count
    for leaf, subtree in subtrees.items():
        below_root = np.arange(n_nodes, n_nodes + subtree.node_count - 1)
        new_ids.append(np.append(leaf, below_root).astype(np.int32))
        n_nodes += len(below_root)
    stays = ~np.isin(tree.class_totals.node, list(subtrees))
    top = replace(tree, class_totals=ClassTotals._make(column[stays] for column in tree.class_totals))
    return _merged([top, *subtrees.values()], new_ids, n_nodes)


def in_level_order(tree: Tree) -> Tree:
    """Numbered as if it had been grown a level at a time."""
    new_id = np.empty(tree.node_count, np.int32)
    new_id[level_order(tree.first_child, tree.n_children)] = np.arange(tree.node_count)
    return _merged([tree], [new_id], tree.node_count)


def _merged(trees: list[Tree], new_ids: Sequence[Ints], n_nodes: int) -> Tree:
    """One tree from all their nodes, renumbered. Where two nodes get one number, the later tree's stands."""
    pairs = list(zip(trees, new_ids, strict=True))

    def joined(parts: list[Any]) -> Array:
        values = np.empty((n_nodes, *parts[0].shape[1:]), parts[0].dtype)
        for part, new_id in zip(parts, new_ids, strict=True):
            values[new_id] = part
        return values

    changes: dict[str, Any] = {name: joined([getattr(tree, name) for tree in trees]) for name in NODE_ARRAYS}
    first_children = [np.where(tree.n_children > 0, new_id[tree.first_child], 0) for tree, new_id in pairs]
    changes["first_child"] = joined(first_children)
    for name in SIDE_TABLES:
        changes[name] = _joined_tables([getattr(tree, name) for tree in trees], new_ids)
    estimates = [tree.estimates for tree in trees if tree.estimates is not None]
    return replace(trees[0], **changes, estimates=joined(estimates) if len(estimates) == len(trees) else None)


def _joined_tables(tables: list[Any], new_ids: Sequence[Ints]) -> Any:
    renumbered = [table._replace(node=new_id[table.node]) for table, new_id in zip(tables, new_ids, strict=True)]
    joined = tables[0]._make(np.concatenate(parts) for parts in zip(*renumbered, strict=True))
    by_node = np.argsort(joined.node, kind="stable")
    return joined._make(column[by_node] for column in joined)
