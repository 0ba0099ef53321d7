"""Growing the top of a tree on the client, from the histograms that the workers sum for a batch of nodes at a time."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper
from boxwood.binning.table import MISSING_BIN
from boxwood.data.sample import Sample
from boxwood.distributed.histograms.blocks import UNWANTED, RoutingTable
from boxwood.distributed.histograms.splitter import SplitSearch, draw_columns_among, search_columns
from boxwood.distributed.histograms.statistics import NodeHistograms, SumsReader
from boxwood.distributed.histograms.sums import COUNT, WEIGHT, BatchRequest, BatchSums, HistogramFormat
from boxwood.errors import BoxwoodError
from boxwood.growers.batches import BatchGrower
from boxwood.growers.exact.assembly import tree_of
from boxwood.growers.nodes import link_children, narrow_bounds, record_leaf
from boxwood.growers.parameters import TreeParameters, column_info_for, split_rules_for
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import kernel
from boxwood.splitting.category_order import category_workspace
from boxwood.splitting.records import ACTIVE_NODE, NO_ROW, NO_SPLIT
from boxwood.splitting.screening import THINLY_FILLED, Screening
from boxwood.tree.structure import ClassTotals, Tree

# The histograms asked for in one pass, but for a last pair of siblings. A wider level takes more passes.
BYTES_PER_PASS = 1 << 24


class Workers(NamedTuple):
    sum_batch: Callable[[BatchRequest], BatchSums]  # over all blocks
    # Given nodes' numbers of rows and depths: whether one worker should grow the whole subtree of each.
    should_defer: Callable[[Floats, Ints], Flags]


class _BinnedSplit(NamedTuple):
    """A node's best split."""

    codes: Ints  # those that its rows have, but for missing values
    goes_right: Flags  # by code
    child_rows: Array
    child_pivots: Floats


class DistributedGrower(BatchGrower):
    """`target_summary` is a sample with one row per class, or with the two ends of a regression target.

    Nodes have no positions in any array here: `start` is 0, and `end` is the number of rows.
    """

    def __init__(
        self,
        target_summary: Sample,
        parameters: TreeParameters,
        bins: BinMapper,
        screening: Screening,
        form: HistogramFormat,
        workers: Workers,
    ) -> None:
        self.target_summary = target_summary
        self.parameters = parameters
        self.bins = BinMapper._make(map(np.array, bins))  # writable, however it came, so that one kernel serves
        self.screening = screening
        self.form = form
        self.workers = workers
        self.reader = SumsReader(form, target_summary)
        self.deferred = np.empty(0, ACTIVE_NODE)  # the nodes whose subtrees are left to single workers
        self.best_splits: dict[int, _BinnedSplit] = {}  # of the nodes that are not split yet
        self.totals: list[Floats] = []  # of each batch
        self.split_nodes: list[int] = []
        self.sides = [np.zeros(bins.max_bins, np.bool_)]  # `goes_right` for all leaves, and then for `split_nodes`

        # A first pass finds the root's size, which the rules depend on, and its mean.
        pivot = np.array([(target_summary.target / form.value_unit).mean()])
        request = BatchRequest(format=form, routing=self._root_routing(), pivots=pivot, is_searched=np.array([False]))
        total = workers.sum_batch(request).totals
        n_rows = int(total[0, COUNT])
        if not n_rows:
            raise BoxwoodError("A tree drew no rows. Raise max_samples.")
        self.root_pivot = self.reader.means(total, pivot)
        self.root_weight = float(self.reader.class_weights(total).sum())
        rules = split_rules_for(parameters, self.root_weight, self.reader.units.impurity_unit, n_rows)
        super().__init__(n_rows, 1, rules, column_info_for(parameters, screening), parameters.max_leaf_nodes)
        self.search = SplitSearch(
            bins=self.bins,
            columns=self.columns,
            categories=category_workspace(bins.max_bins, max(form.n_classes, 1)),
            category_codes=np.empty(bins.max_bins, np.int64),
            subset_sides=np.zeros(bins.max_bins, np.bool_),
        )

    def tree(self) -> Tree:
        """Without what is to grow below the `deferred` nodes."""
        grown = self.grow()
        self.routing_to_deferred = self._routing(self.deferred["id"])
        totals = ClassTotals()
        if self.form.n_classes:
            weights = np.concatenate(self.totals)[:, WEIGHT:]
            weights[grown.records["column"] != NO_SPLIT] = 0
            node, slot = np.array(np.nonzero(weights), np.int32)
            totals = ClassTotals(node=node, slot=slot, weight=weights[node, slot] * self.form.weight_unit)
        # Where the exact grower's records name rows of the table, these name codes.
        by_code = replace(self.target_summary, table=self.bins.values_by_code())
        return tree_of(grown, by_code, self.reader.units, totals, self.parameters, self.bins.merged_edges(), 1)

    def _root(self) -> Array:
        root = np.zeros(1, ACTIVE_NODE)
        root["seed"] = self.parameters.seed or 0
        root["lower"], root["upper"] = -np.inf, np.inf
        self.records["column"][0] = NO_SPLIT
        self._run_pass(root[:0], root, self.root_pivot, np.array([True]))
        return root

    def _split(self, nodes: Array) -> Array:
        parents = nodes[nodes["column"] != NO_SPLIT]
        children = np.zeros(2 * len(parents), ACTIVE_NODE)
        if not len(parents):
            return children
        splits = [self.best_splits.pop(node) for node in parents["id"].tolist()]
        first_id = self._make_room(len(children))
        self.records["column"][first_id:] = NO_SPLIT
        parents["first_child"] = 2 * np.arange(len(parents))
        _link_all(parents, children, first_id, self.records)
        for node, split in zip(parents["id"].tolist(), splits, strict=True):
            self._record_split(node, split)

        n_rows = np.concatenate([split.child_rows for split in splits])
        pivots = np.concatenate([split.child_pivots for split in splits])
        may_split = (children["depth"] < self.rules["max_depth"]) & (n_rows >= self.rules["min_rows_to_split"])
        is_searched = may_split & ~self.workers.should_defer(n_rows, children["depth"])
        for first, end in pairwise(self._pass_bounds(is_searched)):
            parents["first_child"][first:end] = 2 * np.arange(end - first)  # among the children of this pass
            batch = slice(2 * first, 2 * end)
            self._run_pass(parents[first:end], children[batch], pivots[batch], is_searched[batch])
        deferred = children[children["is_splittable"] & ~is_searched]
        self.deferred = np.concatenate((self.deferred, deferred), dtype=ACTIVE_NODE)
        return children

    def _pass_bounds(self, is_searched: Flags) -> list[int]:
        """Given their children: the first parent of each pass, and then the number of parents."""
        searched_before: Ints = (np.cumsum(is_searched) - is_searched)[::2]
        pass_numbers: Ints = searched_before * self.form.bytes_per_node // BYTES_PER_PASS
        return [*np.flatnonzero(np.diff(pass_numbers, prepend=-1)).tolist(), len(pass_numbers)]

    def _record_split(self, node: int, split: _BinnedSplit) -> None:
        self.split_nodes.append(node)
        self.sides.append(split.goes_right)
        record = self.records[node]
        goes_right = split.goes_right[split.codes]
        if record["is_categorical"]:
            levels = np.column_stack((np.full(len(split.codes), node), split.codes, goes_right))
            self.levels.append(levels.astype(np.int32))
        else:
            record["low_row"] = split.codes[~goes_right][-1]
            record["high_row"] = split.codes[goes_right][0] if goes_right.any() else NO_ROW

    def _root_routing(self) -> RoutingTable:
        zero = np.zeros(1, np.uint32)
        return RoutingTable(
            column=zero,
            first_child=zero,
            first_side=zero,
            sides=self.sides[0],
            batch_index=zero.astype(np.int32),
            depth=0,
        )

    def _routing(self, wanted: Ints) -> RoutingTable:
        records = self.records[: self.n_nodes]
        is_split = records["column"] != NO_SPLIT
        first_child = np.where(is_split, records["first_child"], np.arange(len(records))).astype(np.uint32)
        first_side = np.zeros(len(records), np.uint32)
        first_side[self.split_nodes] = np.cumsum([len(sides) for sides in self.sides])[:-1]
        batch_index = np.full(len(records), UNWANTED, np.int32)
        batch_index[wanted] = np.arange(len(wanted))
        depth = 0
        splits_in_level = np.flatnonzero(is_split[:1])
        while len(splits_in_level):
            depth += 1
            children = np.concatenate((first_child[splits_in_level], first_child[splits_in_level] + 1))
            splits_in_level = children[is_split[children]]
        return RoutingTable(
            column=np.where(is_split, records["column"], 0).astype(np.uint32),
            first_child=first_child,
            first_side=first_side,
            sides=np.concatenate(self.sides),
            batch_index=batch_index,
            depth=depth,
        )

    def _run_pass(self, parents: Array, nodes: Array, pivots: Floats, is_searched: Flags) -> None:
        """One pass over the table: total the nodes, and find their best splits."""
        routing = self._routing(nodes["id"])
        request = BatchRequest(format=self.form, routing=routing, pivots=pivots, is_searched=is_searched)
        sums = self.workers.sum_batch(request)
        self.totals.append(sums.totals)
        statistics = self.reader.statistics(sums, pivots)
        nodes["end"] = sums.totals[:, COUNT]
        nodes["weight"] = statistics.weight
        nodes["loss"] = statistics.loss
        self.values[nodes["id"], 0] = statistics.prediction
        _record_leaves(nodes, self.rules, self.records)
        if self.rules["is_monotone"]:
            narrow_bounds(parents, nodes, self.columns, self.records, self.values)

        for index, bins in zip(np.flatnonzero(is_searched).tolist(), sums.histograms, strict=True):
            node = nodes[index]
            if not node["is_splittable"]:
                continue
            total = sums.totals[index]
            histograms = self.reader.histograms(bins, total, statistics, index)
            reliabilities = self.reader.reliabilities(bins, total, sums.moments[index], self.screening)
            self._find_best_split(node, histograms, reliabilities)
            if node["column"] != NO_SPLIT:
                self.best_splits[int(node["id"])] = self._binned_split(node, bins, total, statistics.prediction[index])

    def _find_best_split(self, node: Record, histograms: NodeHistograms, reliabilities: Floats) -> None:
        n_columns = len(self.columns)
        n_filled_bins = np.add.reduceat(histograms.cells[:, -1] > 0, self.bins.starts[:-1], dtype=np.intp)
        varying = np.flatnonzero(n_filled_bins > 1)
        if self.parameters.is_random(n_columns):
            drawable = varying[self.screening.free_categories[varying] != THINLY_FILLED]
            n_wanted = self.parameters.max_features or n_columns
            draw_columns_among(node, drawable, n_wanted, np.empty(n_columns, np.uint64))
        elif node["id"] == 0:
            copies = np.full(n_columns, node, ACTIVE_NODE)
            for column in varying:
                search_columns(self.search, histograms, reliabilities, np.array([column]), copies[column], self.rules)
            self._rank_columns(copies)
        search_columns(self.search, histograms, reliabilities, varying, node, self.rules)

    def _binned_split(self, node: Record, bins: Floats, total: Floats, mean: float) -> _BinnedSplit:
        column = node["column"]
        bins = bins[self.bins.starts[column] : self.bins.starts[column + 1]]
        counts = bins[:, COUNT]
        first_code = int(self.bins.has_missing_bin[column])
        codes = first_code + np.flatnonzero(counts[first_code:])
        goes_right = np.zeros(len(bins), np.bool_)
        if node["is_categorical"]:
            goes_right[codes] = self.search.subset_sides[codes]
        else:
            goes_right[codes] = np.cumsum(counts[codes]) > node["n_below"]
        if self.bins.has_missing_bin[column]:
            goes_right[MISSING_BIN] = node["missing_child"] == 1
        child_weights = np.bincount(goes_right, self.reader.class_weights(bins).sum(axis=1))
        child_residuals = np.bincount(goes_right, self.reader.residuals(bins, total))
        return _BinnedSplit(
            codes=codes,
            goes_right=goes_right,
            child_rows=np.bincount(goes_right, counts),
            child_pivots=mean + child_residuals / child_weights,
        )


@kernel
def _link_all(parents: Array, children: Array, first_id: int, records: Array) -> None:
    for index in range(len(parents)):
        link_children(parents[index], records[parents[index].id], children, first_id)


@kernel
def _record_leaves(nodes: Array, rules: Record, records: Array) -> None:
    for index in range(len(nodes)):
        record_leaf(nodes[index], records[nodes[index].id], rules)
