"""Putting one tree in the place of another's leaf."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.tree.structure import NODE_ARRAYS, SIDE_TABLES, Tree


def grafted(tree: Tree, leaf: int, scion: Tree) -> Tree:
    """The scion's root takes the leaf's number, and its other nodes come last. Both keep their own figures."""
    new_id = np.append(leaf, np.arange(1, scion.node_count) + tree.node_count - 1).astype(np.int32)

    def joined(own: Any, added: Any) -> Any:
        values = np.concatenate((own, added[1:]))
        values[leaf] = added[0]
        return values

    moved = replace(scion, first_child=np.where(scion.n_children > 0, new_id[scion.first_child], np.int32(0)))
    changes: dict[str, Any] = {name: joined(getattr(tree, name), getattr(moved, name)) for name in NODE_ARRAYS}
    for name in SIDE_TABLES:
        own, added = getattr(tree, name), getattr(scion, name)
        pairs = zip(own, added._replace(node=new_id[added.node]), strict=True)
        columns = [np.concatenate((first[own.node != leaf], second)) for first, second in pairs]
        order = np.argsort(columns[0], kind="stable")
        changes[name] = own._make(column[order] for column in columns)
    both = tree.estimates is not None and scion.estimates is not None
    return replace(tree, **changes, estimates=joined(tree.estimates, scion.estimates) if both else None)
