"""From the histogram grower's records to the arrays of a `Tree`."""

import math
from typing import Any

import numpy as np

from boxwood.binning.table import BinEdges
from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.growers.histogram.class_statistics import ClassStatistics
from boxwood.growers.histogram.records import NO_EDGE
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.splitting.records import NO_SPLIT
from boxwood.tree.build import BinarySplit, NodeArrays, empty_nodes, set_leaf, set_split, set_statistics
from boxwood.tree.structure import ClassTotals


def node_arrays(grown: Array, edges: BinEdges, schema: Schema, weight_unit: float, impurity_unit: float) -> NodeArrays:
    nodes = empty_nodes(len(grown))
    lacks_thresholds = _fill_nodes(grown, edges, weight_unit, impurity_unit, nodes)
    if lacks_thresholds:
        lacking = np.flatnonzero(np.isnan(nodes.threshold))
        nodes.threshold[lacking] = edges.compute_thresholds(schema, nodes.feature[lacking], grown["edge"][lacking])
    return nodes


@kernel
def _fill_nodes(grown: Array, edges: BinEdges, weight_unit: float, impurity_unit: float, nodes: NodeArrays) -> bool:
    """Returns whether some thresholds have not been computed yet."""
    lacks_thresholds = False
    for index in range(len(grown)):
        node = grown[index]
        impurity = node.loss / node.weight * impurity_unit if node.loss > 0 else 0.0
        set_statistics(nodes, index, node.n_rows, node.weight * weight_unit, impurity)
        if node.column == NO_SPLIT:
            set_leaf(nodes, index)
            continue
        threshold = math.inf if node.edge == NO_EDGE else edges.thresholds[edges.starts[node.column] + node.edge]
        lacks_thresholds |= math.isnan(threshold)
        split = BinarySplit(
            feature=node.column, threshold=threshold, first_child=node.first_child, missing_child=node.missing_child
        )
        set_split(nodes, index, split)
    return lacks_thresholds


def class_fields(
    grown: Array, statistics: ClassStatistics, n_totals: int, bag: Sample, weight_unit: float
) -> dict[str, Any]:
    """The leaves' class totals, and the rules that turn them into predictions, as fields of `Tree`."""
    emphasis = bag.emphasis()
    # A tree keeps totals without class weights and costs. They can be divided out unless some leaf's class has none.
    if emphasis is not None and emphasis[0, statistics.leaf_classes[:n_totals]].all():
        scale = weight_unit / np.where(emphasis[0] > 0, emphasis[0], 1)
        rules = bag.decision_rules()
    else:
        scale = np.empty(len(statistics.slot_of_class))
        scale.fill(weight_unit)  # quicker than `np.full`, which counts for a small tree
        rules = {"costs": bag.costs}
    totals = ClassTotals(
        node=np.empty(n_totals, np.int32), slot=np.empty(n_totals, np.int32), weight=np.empty(n_totals)
    )
    _fill_totals(grown, statistics.leaf_classes, statistics.leaf_weights, scale, totals)
    return {"class_totals": totals, **rules}


@kernel
def _fill_totals(grown: Array, leaf_classes: Ints, leaf_weights: Floats, scale: Floats, totals: ClassTotals) -> None:
    """In the order of the nodes' numbers, where the leaves were recorded in the order of their growth."""
    n_filled = 0
    for index in range(len(grown)):
        node = grown[index]
        if node.column != NO_SPLIT:
            continue
        for entry in range(node.first_total, node.first_total + node.n_totals):
            totals.node[n_filled] = index
            totals.slot[n_filled] = leaf_classes[entry]
            totals.weight[n_filled] = leaf_weights[entry] * scale[leaf_classes[entry]]
            n_filled += 1
