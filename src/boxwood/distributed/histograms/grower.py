"""Growing the top of a tree by asking all blocks for the sums of a batch of nodes."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper
from boxwood.criteria.base import LEAST_LOSS
from boxwood.data.sample import Sample
from boxwood.distributed.histograms.blocks import UNWANTED, Routes
from boxwood.distributed.histograms.search import Table, draw_among, link_all, open_summed, search_table
from boxwood.distributed.histograms.sums import COUNT, SUM, WEIGHT, Question, Sums, Terms
from boxwood.errors import BoxwoodError
from boxwood.growers.batches import BatchGrower
from boxwood.growers.exact.cart import tree_of
from boxwood.growers.nodes import narrow_bounds
from boxwood.growers.parameters import TreeParameters, column_info_for, split_rules_for
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.splitting.association import association_of, reliability, spread_of_amounts, spread_of_classes
from boxwood.splitting.category_order import category_workspace
from boxwood.splitting.records import ACTIVE_NODE, NO_ROW, NO_SPLIT, NONE_MISSING
from boxwood.splitting.running_sums.base import RunningSums
from boxwood.splitting.running_sums.choice import scoring_for
from boxwood.splitting.screening import THINLY_FILLED, Screening
from boxwood.tree.structure import ClassTotals, Tree

# The tables asked for in one pass, but for a last pair of siblings. A wider level takes more passes.
BYTES_PER_PASS = 1 << 24


class _Cut(NamedTuple):
    """A node's best split."""

    codes: Ints  # those that its rows have, but for missing values
    sides: Flags  # by code
    counts: Array  # by child
    pivots: Floats


class SummedGrower(BatchGrower):
    """`outline` is a sample with one row per class, or the two ends of a regression target.

    `ask` totals the answers of all blocks. A node for which `is_left` says so, given its rows and its depth, is not
    searched, but kept in `left`.
    """

    def __init__(
        self,
        outline: Sample,
        settings: TreeParameters,
        bins: BinMapper,
        screening: Screening,
        terms: Terms,
        ask: Callable[[Question], Sums],
        is_left: Callable[[Floats, Ints], Flags],
    ) -> None:
        self.outline, self.settings, self.terms, self.ask, self.is_left = outline, settings, terms, ask, is_left
        self.bins, self.screening = BinMapper._make(map(np.array, bins)), screening
        self.cuts: dict[int, _Cut] = {}
        self.totals: list[Floats] = []
        self.left = np.empty(0, ACTIVE_NODE)
        emphasis = outline.emphasis()
        emphasis = np.ones(max(terms.n_classes, 1)) if emphasis is None else emphasis[0]
        self.emphasis = emphasis / emphasis.max()
        scoring = scoring_for(settings.criterion, outline.target, outline.n_classes, None, None)
        self.scoring = scoring._replace(weight_unit=terms.weight_unit * emphasis.max())
        self.groups = category_workspace(bins.max_bins, scoring.group_width)
        self.sides = [np.zeros(bins.max_bins, np.bool_)]  # the leaves'
        self.split_nodes: list[int] = []

        at_root = Routes(*np.zeros((3, 1), np.uint32), self.sides[0], np.zeros(1, np.int32), 0)  # type: ignore[call-arg]
        pivot = np.array([(outline.target / terms.value_unit).mean()])
        total = ask(Question(terms, at_root, pivot, np.zeros(1, np.bool_))).totals
        if not (n_rows := int(total[0, COUNT])):
            raise BoxwoodError("A tree drew no rows. Raise max_samples.")
        self.root_pivot = self._means(total, pivot)
        self.weight = float(self._class_weights(total).sum())
        rules = split_rules_for(settings, self.weight, scoring.impurity_unit, n_rows)
        super().__init__(n_rows, 1, rules, column_info_for(settings, screening), settings.max_leaf_nodes)

    def tree(self) -> Tree:
        """Without what is to grow below the nodes in `left`."""
        grown, totals = self.grow(), ClassTotals()
        self.routes_to_left = self._routes(self.left["id"])
        if self.terms.n_classes:
            weights = np.concatenate(self.totals)[:, WEIGHT:] * (grown.records["column"] == NO_SPLIT)[:, None]
            node, slot = np.array(np.nonzero(weights), np.int32)
            totals = ClassTotals(node, slot, weights[node, slot] * self.terms.weight_unit)
        by_code = replace(self.outline, table=self.bins.values_by_code())
        return tree_of(grown, by_code, self.scoring, totals, self.settings, self.bins.merged_edges(), 1)

    def _root(self) -> Array:
        root = np.zeros(1, ACTIVE_NODE)
        root["seed"], root["lower"], root["upper"] = self.settings.seed or 0, -np.inf, np.inf
        self.records["column"][0] = NO_SPLIT
        self._settle(root[:0], root, self.root_pivot, np.ones(1, np.bool_))
        return root

    def _split(self, nodes: Array) -> Array:
        nodes = nodes[nodes["column"] != NO_SPLIT]
        children = np.zeros(2 * len(nodes), ACTIVE_NODE)
        if not len(nodes):
            return children
        cuts = [self.cuts.pop(node) for node in nodes["id"].tolist()]
        first_id, nodes["first_child"] = self._make_room(len(children)), 2 * np.arange(len(nodes))
        self.records["column"][first_id:] = NO_SPLIT
        link_all(nodes, children, first_id, self.records)
        for node, cut in zip(nodes, cuts, strict=True):
            self._record(int(node["id"]), cut)

        counts, pivots = np.concatenate([cut.counts for cut in cuts]), np.concatenate([cut.pivots for cut in cuts])
        is_searched = (children["depth"] < self.rules["max_depth"]) & (counts >= self.rules["min_rows_to_split"])
        is_searched &= ~self.is_left(counts, children["depth"])
        tables_before = (np.cumsum(is_searched) - is_searched)[::2]
        firsts = np.flatnonzero(np.diff(tables_before * self.terms.table_bytes // BYTES_PER_PASS, prepend=-1))
        for first, end in zip(firsts, [*firsts[1:], len(nodes)], strict=True):
            nodes["first_child"] = 2 * (np.arange(len(nodes)) - first)
            batch = slice(2 * first, 2 * end)
            self._settle(nodes[first:end], children[batch], pivots[batch], is_searched[batch])
        self.left = np.concatenate((self.left, children[children["is_splittable"] & ~is_searched]), dtype=ACTIVE_NODE)
        return children

    def _record(self, node: int, cut: _Cut) -> None:
        self.split_nodes.append(node)
        self.sides.append(cut.sides)
        record, goes_right = self.records[node], cut.sides[cut.codes]
        if record["is_categorical"]:
            self.levels.append(np.column_stack((np.full(len(cut.codes), node), cut.codes, goes_right)).astype(np.int32))
        else:
            record["low_row"] = cut.codes[~goes_right][-1]
            record["high_row"] = cut.codes[goes_right][0] if goes_right.any() else NO_ROW

    def _routes(self, wanted: Ints) -> Routes:
        made = self.records[: self.n_nodes]
        splits = made["column"] != NO_SPLIT
        first_side, slot = np.zeros(len(made), np.uint32), np.full(len(made), UNWANTED, np.int32)
        first_side[self.split_nodes] = np.cumsum([len(sides) for sides in self.sides])[:-1]
        slot[wanted] = np.arange(len(wanted))
        first_child = np.where(splits, made["first_child"], np.arange(len(made))).astype(np.uint32)
        depth, level = 0, np.flatnonzero(splits[:1])
        while len(level):
            below = np.concatenate((first_child[level], first_child[level] + 1))
            depth, level = depth + 1, below[splits[below]]
        column = (made["column"] * splits).astype(np.uint32)
        return Routes(column, first_child, first_side, np.concatenate(self.sides), slot, depth)

    def _settle(self, parents: Array, nodes: Array, pivots: Floats, is_searched: Flags) -> None:
        """One pass: total the nodes, and find their best splits."""
        sums = self.ask(Question(self.terms, self._routes(nodes["id"]), pivots, is_searched))
        self.totals.append(sums.totals)
        weights, means, losses = self._class_weights(sums.totals), self._means(sums.totals, pivots), sums.losses
        owner, labels = np.nonzero(weights)
        target: Array = labels
        if not self.terms.n_classes:
            is_pure = sums.extremes.sum(axis=1) == 0
            target = means = np.where(is_pure, sums.extremes[:, 0], means)
            # The pivot is the mean but for rounding, and then its loss is too high by this much.
            excess = weights[:, 0] * (means - pivots) ** 2 * (not self.terms.is_poisson)
            losses = np.where(is_pure, 0.0, np.maximum(losses - excess, LEAST_LOSS))
        stand_ins = target[:, None], self.outline.n_classes, weights[owner, labels]
        criterion = scoring_for(self.settings.criterion, *stand_ins, None, is_scaled=True).criterion
        spans = np.searchsorted(owner, np.arange(len(nodes) + 1))
        nodes["start"], nodes["end"], nodes["n_slots"] = spans[:-1], spans[1:], self.scoring.n_slots
        counts = sums.totals[:, COUNT].astype(np.int64)
        open_summed(criterion, nodes, counts, np.array(losses), self.rules, self.records, self.values)
        if self.rules["is_monotone"]:
            narrow_bounds(parents, nodes, self.columns, self.records, self.values)
        for index, cells in zip(np.flatnonzero(is_searched).tolist(), sums.tables, strict=True):
            if nodes["is_splittable"][index]:
                table = self._table(
                    cells, sums.totals[index], sums.moments[index], labels[spans[index] : spans[index + 1]]
                )
                self._search(criterion, nodes[index : index + 1], table, float(means[index]))

    def _class_weights(self, cells: Floats) -> Floats:
        return np.asarray(cells[:, WEIGHT:][:, : len(self.emphasis)] * self.emphasis)

    def _means(self, cells: Floats, pivots: Floats) -> Floats:
        return pivots if self.terms.n_classes else self.terms.centres(pivots) + cells[:, SUM] / cells[:, WEIGHT]

    def _table(self, cells: Floats, total: Floats, moments: Floats, labels: Ints) -> Table:
        residuals = np.zeros(len(cells))
        if not self.terms.n_classes:
            residuals = cells[:, SUM] - cells[:, WEIGHT] * (total[SUM] / total[WEIGHT])
        reliabilities = self._reliabilities(cells, residuals, total, moments)
        cells = np.column_stack((cells[:, COUNT], self._class_weights(cells)))
        return Table(cells, residuals, reliabilities, labels.copy(), np.broadcast_to(np.uint32(0), int(total[COUNT])))

    def _reliabilities(self, cells: Floats, residuals: Floats, total: Floats, moments: Floats) -> Floats:
        reliabilities, weighting = np.zeros(len(self.columns)), self.screening.weighting
        tested = self.screening.tested
        if not len(tested):
            return reliabilities
        if self.terms.n_classes:
            sums, spread = cells[:, WEIGHT:].copy(), spread_of_classes(total[WEIGHT:])
            weights = sums.sum(axis=1)
        else:  # the pivot is the mean but for rounding, so the odd moments about it count for nothing
            sums, spread = residuals[:, None], spread_of_amounts(total[WEIGHT], 0.0, moments[0], 0.0, moments[1])
            weights = cells[:, WEIGHT].copy()
        sizes = cells[:, COUNT].copy()
        if weighting.weight_per_row:
            sizes = np.maximum((weights * self.terms.weight_unit / weighting.weight_per_row).round(), sizes)
        for column in tested:
            own = slice(self.bins.starts[column], self.bins.starts[column + 1])
            association = association_of(sizes[own], weights[own], sums[own], spread)
            reliabilities[column] = reliability(association, weighting.design_effect)
        return reliabilities

    def _search(self, criterion: RunningSums, node: Array, table: Table, mean: float) -> None:
        """`node` is an array of one."""
        bins, width, subset = self.bins, len(self.columns), np.empty(self.bins.max_bins, np.bool_)
        varying = np.flatnonzero(np.add.reduceat(table.cells[:, COUNT] > 0, bins.starts[:-1], dtype=np.intp) > 1)

        def search(record: Record, tried: Ints) -> None:
            search_table(criterion, record, table, bins, tried, self.rules, self.columns, self.groups, subset)

        if self.settings.is_random(width):
            counted = varying[self.screening.free_categories[varying] != THINLY_FILLED]  # as in `draw_columns`
            draw_among(node[0], counted, self.settings.max_features or width, np.empty(width, np.uint64))
        elif node["id"][0] == 0:
            by_column = node.repeat(width)
            for place, column in enumerate(varying):
                search(by_column[column], varying[place : place + 1])
            self._rank_columns(by_column)
        search(node[0], varying)
        if node["column"][0] != NO_SPLIT:
            self.cuts[int(node["id"][0])] = self._cut(node[0], table, subset, mean)

    def _cut(self, node: Record, table: Table, subset: Flags, mean: float) -> _Cut:
        own = slice(*self.bins.starts[node["column"] :][:2])
        counts, gap = table.cells[own, COUNT], int(self.bins.has_missing_bin[node["column"]])
        codes, sides = np.flatnonzero(counts[gap:]) + gap, np.zeros(len(counts), np.bool_)
        if node["is_categorical"]:
            sides[codes] = subset[: len(codes)]
            node["missing_child"] = subset[len(codes)] if gap and counts[0] else NONE_MISSING
        else:
            sides[codes] = np.cumsum(counts[codes]) > node["n_below"]
        sides[:gap] = node["missing_child"] == 1
        weights = np.bincount(sides, table.cells[own, WEIGHT:].sum(axis=1))
        return _Cut(codes, sides, np.bincount(sides, counts), mean + np.bincount(sides, table.residuals[own]) / weights)
