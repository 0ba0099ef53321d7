"""Bringing a small node's rows together, and growing its subtree with the in-memory growers."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper
from boxwood.binning.table import BinEdges
from boxwood.data.sample import Sample
from boxwood.distributed.histograms.blocks import Block, Choice, Routes, grouped_rows
from boxwood.growers.exact.cart import CartLearner, SubtreeContext
from boxwood.growers.histogram.grower import HistogramGrower
from boxwood.growers.histogram.layout import lay_out
from boxwood.growers.parameters import TreeParameters
from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.splitting.screening import Screening
from boxwood.tree.structure import Tree


class Rows(NamedTuple):
    """Sorted by slot, and within a slot in the table's order."""

    slot: Ints
    codes: Ints
    target: Array
    weight: Floats

    def part(self, rows: Ints | slice) -> "Rows":
        return Rows._make(np.array(column[rows]) for column in self)

    def dealt(self, bounds: Ints) -> list["Rows"]:
        """A part for each run of slots."""
        return [self.part(slice(*ends)) for ends in pairwise(np.searchsorted(self.slot, bounds))]


def rows_in(block: Block, choice: Choice, routes: Routes) -> Rows:
    weight = choice.weights(block)
    rows, starts = grouped_rows(block, weight, routes)
    slot = np.arange(len(starts) - 1, dtype=np.int32).repeat(np.diff(starts))
    return Rows(slot, block.codes.take(rows, axis=0), block.target.take(rows), weight.take(rows))


def joined(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    rows = Rows._make(map(np.concatenate, zip(*parts, strict=True)))
    return rows.part(np.argsort(rows.slot, kind="stable"))


class Finisher(NamedTuple):
    outline: Sample
    settings: TreeParameters
    bins: BinMapper
    forest_edges: BinEdges | None  # if the forests' own grower is to be used
    screening: Screening
    ranks: Ints
    root_weight: float  # in the units of the nodes' records
    value_unit: float

    def grow(self, node: Record, rows: Rows) -> Tree:
        scale = self.root_weight / float(node["weight"])
        settings = replace(
            self.settings,
            max_depth=self.settings.max_depth and self.settings.max_depth - int(node["depth"]),
            min_weight_fraction_leaf=self.settings.min_weight_fraction_leaf * scale,
            min_impurity_decrease=self.settings.min_impurity_decrease * scale,
            max_bins=None,
        )
        sample = replace(self.outline, table=None, target=rows.target[:, None], weight=rows.weight)
        if self.forest_edges is not None:
            table = lay_out(self.bins.binned_table(rows.codes))
            return HistogramGrower(sample, settings, table).grow(table, self.forest_edges, sample, int(node["seed"]))
        bounds = float(node["lower"]) * self.value_unit, float(node["upper"]) * self.value_unit
        origin = SubtreeContext(self.ranks, int(node["seed"]), bounds, self.bins.merged_edges(), self.screening)
        return CartLearner(
            replace(sample, table=self.bins.inverse_transform(rows.codes)), settings, 1, origin=origin
        ).grow(None, 1)
