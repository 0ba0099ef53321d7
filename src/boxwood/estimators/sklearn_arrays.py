"""Withholding scikit-learn's arrays from a tree that they would misdescribe.

Tools written for scikit-learn, such as its `export_graphviz`, read every split as `feature <= threshold` and every
leaf as its likeliest class. They all start from `children_left`, so that is where they are stopped.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from boxwood.data.schema import ColumnKind, Schema
from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Array
from boxwood.tree.structure import Kind, Tree


class NoSklearnArraysError(BoxwoodError, AttributeError):
    """It is an AttributeError too, so that `hasattr` answers False."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GuardedTree(Tree):
    """A tree that knows its columns, and so whether scikit-learn's arrays tell the truth about it."""

    schema: Schema

    @cached_property
    def children_left(self) -> Array:
        if obstacle := self._obstacle():
            raise NoSklearnArraysError(
                f"scikit-learn's arrays cannot describe this tree, since {obstacle}. To draw it, use "
                "boxwood.export_graphviz or boxwood.plot_tree. To walk it, use first_child and n_children."
            )
        return super().children_left

    def _obstacle(self) -> str | None:
        if len(self.terms.node):
            return "it has oblique splits"
        for column in self.used_columns.tolist():
            if self.schema.column(column).kind not in (ColumnKind.NUMBER, ColumnKind.BOOLEAN):
                return f"it splits on {self.schema.name(column)!r}, which is not a column of numbers"
        if (self.kind == Kind.INTERVALS).any():
            return "it has multiway nodes"
        is_leaf = self.n_children == 0
        if self.costs is not None and not np.array_equal(self.all_decisions[is_leaf], self.value[is_leaf].argmax(2)):
            return "its costs make a leaf predict a class that is not the likeliest"
        return None


def guarded(tree: Tree, schema: Schema) -> Tree:
    """Plain thresholds on plain numbers need no guard."""
    if not (schema.others or len(tree.terms.node) or len(tree.cuts.node) or tree.costs is not None):
        return tree
    return GuardedTree(**{item.name: getattr(tree, item.name) for item in fields(Tree)}, schema=schema)
