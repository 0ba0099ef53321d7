"""Collecting a small node's rows, and growing its subtree on one worker with the in-memory growers."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper
from boxwood.binning.table import BinEdges
from boxwood.data.sample import Sample
from boxwood.distributed.histograms.blocks import Block, RoutingTable, RowSelection, rows_by_node
from boxwood.growers.exact.cart import CartLearner, SubtreeContext
from boxwood.growers.histogram.grower import HistogramGrower
from boxwood.growers.histogram.layout import lay_out
from boxwood.growers.parameters import TreeParameters
from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.splitting.screening import Screening
from boxwood.tree.structure import Tree


class SubtreeRows(NamedTuple):
    """Sorted by node, and within a node in the table's order."""

    node: Ints  # each row's, as an index among the deferred nodes
    codes: Ints
    target: Array
    weight: Floats

    def take(self, rows: Ints | slice) -> "SubtreeRows":
        return SubtreeRows._make(np.array(column[rows]) for column in self)

    def divided(self, bounds: Ints) -> list["SubtreeRows"]:
        """A part for each range of nodes between two of the bounds."""
        return [self.take(slice(start, end)) for start, end in pairwise(np.searchsorted(self.node, bounds))]


def subtree_rows(block: Block, selection: RowSelection, routing: RoutingTable) -> SubtreeRows:
    weight = selection.weights(block)
    rows, starts = rows_by_node(block, weight, routing)
    return SubtreeRows(
        node=np.arange(len(starts) - 1, dtype=np.int32).repeat(np.diff(starts)),
        codes=block.codes.take(rows, axis=0),
        target=block.target.take(rows),
        weight=weight.take(rows),
    )


def merge_rows(parts: list[SubtreeRows]) -> SubtreeRows:
    if len(parts) == 1:
        return parts[0]
    rows = SubtreeRows._make(map(np.concatenate, zip(*parts, strict=True)))
    return rows.take(np.argsort(rows.node, kind="stable"))


class SubtreeGrower(NamedTuple):
    target_summary: Sample  # as for `DistributedGrower`
    parameters: TreeParameters
    bins: BinMapper
    forest_edges: BinEdges | None  # given if the forest's histogram grower is to be used, and not the exact one
    screening: Screening
    ranks: Ints  # of the columns, for ties
    root_weight: float  # in the units of the nodes' records
    value_unit: float

    def grow(self, node: Record, rows: SubtreeRows) -> Tree:
        parameters = self._parameters_below(node)
        sample = replace(self.target_summary, table=None, target=rows.target[:, None], weight=rows.weight)
        seed = int(node["seed"])
        if self.forest_edges is not None:
            table = lay_out(self.bins.binned_table(rows.codes))
            return HistogramGrower(sample, parameters, table).grow(table, self.forest_edges, sample, seed)
        bounds = float(node["lower"]) * self.value_unit, float(node["upper"]) * self.value_unit
        context = SubtreeContext(self.ranks, seed, bounds, self.bins.merged_edges(), self.screening)
        sample = replace(sample, table=self.bins.inverse_transform(rows.codes))
        return CartLearner(sample, parameters, 1, origin=context).grow(None, 1)

    def _parameters_below(self, node: Record) -> TreeParameters:
        """The limits that refer to the whole tree, restated for a tree whose root is this node."""
        whole = self.parameters
        scale = self.root_weight / float(node["weight"])
        return replace(
            whole,
            max_depth=None if whole.max_depth is None else whole.max_depth - int(node["depth"]),
            min_weight_fraction_leaf=whole.min_weight_fraction_leaf * scale,
            min_impurity_decrease=whole.min_impurity_decrease * scale,
            max_bins=None,
        )
