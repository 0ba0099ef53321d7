"""The weight of each class in each leaf of a grown tree."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.splitting.records import NO_SPLIT
from boxwood.tree import walks
from boxwood.tree.routing import route
from boxwood.tree.structure import ClassTotals, Tree


class LeafRows(NamedTuple):
    """Which rows each leaf has."""

    node: Ints  # by leaf: its id
    start: Ints  # by leaf: its first position
    n_rows: Ints  # by leaf
    rows: Ints  # by position: the row of the table


def leaf_rows(records: Array, rows: Ints) -> LeafRows:
    leaves = np.flatnonzero(records["column"] == NO_SPLIT).astype(np.int32)
    return LeafRows(node=leaves, start=records["start"][leaves], n_rows=records["n_rows"][leaves], rows=rows)


def class_totals(leaves: LeafRows, labels: Ints, weight: Floats | None, most_classes: int) -> ClassTotals:
    """`labels` and `weight` are by the table's row."""
    size = int(np.minimum(leaves.n_rows, most_classes).sum()) * labels.shape[1]
    totals = ClassTotals(node=np.empty(size, np.int32), slot=np.empty(size, np.int32), weight=np.empty(size))
    count = _count_classes(leaves, labels, np.empty(0) if weight is None else weight, np.zeros(most_classes), totals)
    return ClassTotals._make(column[:count].copy() for column in totals)


@kernel
def _count_classes(leaves: LeafRows, labels: Ints, weight: Floats, by_class: Floats, totals: ClassTotals) -> int:
    """Returns the number of totals. `by_class` is a buffer of zeros."""
    count = 0
    for leaf in range(len(leaves.node)):
        for output in range(labels.shape[1]):
            # Only the range of the leaf's own labels is read, so that a pure leaf is quick among many classes.
            lowest = len(by_class)
            highest = 0
            for place in range(leaves.start[leaf], leaves.start[leaf] + leaves.n_rows[leaf]):
                row = leaves.rows[place]
                label = labels[row, output]
                by_class[label] += weight[row] if len(weight) else 1.0
                lowest = label if label < lowest else lowest
                highest = label if label > highest else highest
            for label in range(lowest, highest + 1):
                if by_class[label] > 0:
                    totals.node[count] = leaves.node[leaf]
                    totals.slot[count] = output * len(by_class) + label
                    totals.weight[count] = by_class[label]
                    by_class[label] = 0.0
                    count += 1
    return count


def with_rows_counted(tree: Tree, extra: Sample) -> Tree:
    """The tree with more rows in its counts and class totals."""
    leaf = route(tree, extra.table).astype(np.int32)
    extra_rows = np.bincount(leaf, minlength=tree.node_count).astype(np.float64)[:, None]
    walks.add_up(tree.parent, extra_rows)
    slots = extra.target + np.arange(tree.n_outputs, dtype=np.int32) * tree.max_n_classes
    totals = ClassTotals(
        node=np.concatenate((tree.class_totals.node, leaf.repeat(tree.n_outputs))),
        slot=np.concatenate((tree.class_totals.slot, slots.ravel().astype(np.int32))),
        weight=np.concatenate((tree.class_totals.weight, extra.weights().repeat(tree.n_outputs))),
    )
    counts = tree.n_node_samples + extra_rows[:, 0].astype(np.int64)
    return replace(tree, n_node_samples=counts, class_totals=totals.merged())
