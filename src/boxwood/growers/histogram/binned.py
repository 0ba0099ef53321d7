"""Binned trees for a forest: the table is coded once, and each tree is grown from counts of its rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.table import MAX_BINS, BinEdges
from boxwood.data.sample import Sample, regrets
from boxwood.data.schema import ColumnKind
from boxwood.growers.best_first import trimmed
from boxwood.growers.histogram.dense import DenseCodes
from boxwood.growers.histogram.depth_first import grow_some
from boxwood.growers.histogram.records import CURRENT, Bench, make_bench
from boxwood.growers.histogram.sparse import CRUMB, SparseCodes
from boxwood.growers.histogram.tallies import Classes, make_tally
from boxwood.growers.parameters import TreeParameters, split_rules_for
from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.runtime.progress import progress_watcher
from boxwood.runtime.scaling import power_of_two_near
from boxwood.splitting.records import NO_SPLIT, NONE_MISSING
from boxwood.tree.missing import missing_goes_right, send_missing_to_heavier
from boxwood.tree.structure import NO_COLUMN, NODE_ARRAYS, ClassTotals, Tree

CRITERIA = ("gini", "entropy", "squared_error")
FEW_CELLS = 30_000
# With a limit on leaves: the gains to try, as shares of the root's loss per leaf, unless the whole tree is as quick.
LEAST_GAINS, FEWEST_ROWS_PER_LEAF = (0.03, 0.003, 0.0001), 25

_NodeArrays = NamedTuple("_NodeArrays", [(name, Array) for name in NODE_ARRAYS])  # type: ignore[misc]


def can_be_binned(sample: Sample, settings: TreeParameters) -> bool:
    return (
        (isinstance(sample.table, np.ndarray) or _suits_sparse_codes(sample, settings))
        and sample.target.shape[1] == 1
        and settings.criterion in CRITERIA
        and (settings.max_bins or math.inf) <= MAX_BINS
        and settings.monotone is None
        and (sample.costs is None or bool(regrets(sample.costs).all()))  # or some rows would go uncounted
    )


def _suits_sparse_codes(sample: Sample, settings: TreeParameters) -> bool:
    """A node that searches most columns is better off with sorted lists, which have only its own cells,
    unless there are so few that the work between levels would outweigh them."""
    weight, width = sample.growth_weight(), sample.schema.width
    is_even_enough = weight is None or weight.min() > 10 * CRUMB * weight.max() * len(weight)
    return bool(is_even_enough and (2 * (settings.max_features or width) <= width or sample.table.nnz < FEW_CELLS))


class BinnedGrower:
    """One thread's."""

    def __init__(self, sample: Sample, settings: TreeParameters) -> None:
        self.sample, self.settings = sample, settings
        self.n_classes = 0 if sample.n_classes is None else int(sample.n_classes[0])
        self.tally = make_tally(len(sample.target), self.n_classes, settings.criterion == "entropy")
        self.bench: Bench | None = None
        target = sample.target[:, 0]
        self.value_unit = 1.0 if self.n_classes else power_of_two_near(float(np.abs(target).max()))
        is_entropy = settings.criterion == "entropy"
        self.impurity_unit = 1 / math.log(2) if is_entropy else self.value_unit * self.value_unit
        self.target = read_only(np.ascontiguousarray(target if self.n_classes else target / self.value_unit))

    def grow(self, table: DenseCodes | SparseCodes, edges: BinEdges, bag: Sample, seed: int) -> Tree:
        """`bag` has the sample's rows, with weights that may be 0."""
        width, table = len(table.columns), table.with_room(len(self.target))
        weight = bag.growth_weight()
        weight = bag.weights() if weight is None or not weight.any() else weight
        unit = power_of_two_near(largest) if not 1 <= (largest := float(weight.max())) <= 2**20 else 1.0
        weight, most_leaves = weight if unit == 1 else weight / unit, self.settings.max_leaf_nodes
        buds, n_totals = self._enough_buds(table, weight, seed) if most_leaves else self._buds(table, weight, seed, 0.0)

        arrays: Any = _NodeArrays._make(np.empty(len(buds), dtype) for dtype in NODE_ARRAYS.values())
        if _fill_nodes(buds, edges, unit, self.impurity_unit, arrays):
            nodes = np.flatnonzero(np.isnan(arrays.threshold))
            arrays.threshold[nodes] = edges.compute_thresholds(
                bag.schema, arrays.feature[nodes], buds["detail"][nodes] >> 2
            )
        tree = Tree(width, **arrays._asdict(), **self._answers(buds, bag, n_totals, unit))
        if bag.emphasis() is not None:  # the weights that `_fill_nodes` compared have class weights or costs in them
            send_missing_to_heavier(tree, np.flatnonzero((tree.n_children > 0) & ~tree.saw_missing), True)
        return trimmed(tree, buds["loss"], most_leaves) if most_leaves else tree

    def _enough_buds(self, table: Any, weight: Floats, seed: int) -> tuple[Array, int]:
        """Best-first growth takes every split above some gain before any below. So grow down to ever lower gains."""
        wanted = self.settings.max_leaf_nodes or 0
        if len(weight) > FEWEST_ROWS_PER_LEAF * wanted:
            per_leaf = float(self._buds(table, weight, seed, math.inf)[0]["loss"][0]) / wanted
            for share in LEAST_GAINS:
                buds, n_totals = self._buds(table, weight, seed, share * per_leaf)
                if len(buds) >= 2 * wanted - 1:
                    return buds, n_totals
        return self._buds(table, weight, seed, 0.0)

    def _buds(self, table: Any, weight: Floats, seed: int, least_gain: float) -> tuple[Array, int]:
        """And the number of class totals in their leaves."""
        width, tally, totals = len(table.columns), self.tally, np.zeros(max(self.n_classes, 1))
        if self.bench is None:
            self.bench = make_bench(len(self.target), max(self.n_classes, 2))
            self.drawable = self._drawable_columns(table)
        n_rows = _list_rows(self.target, weight, tally.items[0], totals)
        present = np.flatnonzero(totals)
        if isinstance(tally, Classes):
            tally.labels[0, : len(present)], tally.weights[0, : len(present)] = present, totals[present]
        bench = self.bench._replace(order=self.drawable.copy())
        bench.waiting[0] = 0, 0, n_rows, 0, 0, len(present), 0, len(weight)
        now = np.zeros(1, CURRENT)[0]
        now["seed"], now["n_waiting"], now["n_nodes"] = seed, 1, 1
        rules = split_rules_for(self.settings, float(totals.sum()), self.impurity_unit, n_rows)
        if least_gain:
            rules["min_gain"] = max(rules["min_gain"], least_gain)
            rules["max_depth"] *= least_gain < math.inf
        while now["n_waiting"]:
            grow_some(table, tally, bench, rules, min(self.settings.max_features or width, width), now)
            if watcher := progress_watcher():
                watcher(0.0)
        return bench.buds[: now["n_nodes"]], int(now["n_totals"])

    def _drawable_columns(self, table: Any) -> Ints:
        """A category column that the forest ignores has one bin, and must not use up a node's draws."""
        ranked = np.flatnonzero(self.sample.schema.has_kind(ColumnKind.RANKED))
        is_drawable = np.ones(len(table.columns), np.bool_)
        is_drawable[ranked] = table.columns["bins"][ranked] > 1
        return np.flatnonzero(is_drawable).astype(np.uint32)

    def _answers(self, buds: Array, bag: Sample, n_totals: int, weight_unit: float) -> dict[str, Any]:
        if not isinstance(self.tally, Classes):
            return {"n_classes": np.ones(1, np.intp), "estimates": (buds["value"] * self.value_unit)[:, None]}
        totals = ClassTotals(np.empty(n_totals, np.int32), np.empty(n_totals, np.int32), np.empty(n_totals))
        emphasis = bag.emphasis()
        counts = emphasis is not None and emphasis[0, self.tally.leaf_labels[:n_totals]].all()
        scale = (
            weight_unit / np.where(emphasis[0] > 0, emphasis[0], 1)
            if emphasis is not None and counts
            else np.full(self.n_classes, weight_unit)
        )
        _fill_totals(buds, self.tally.leaf_labels, self.tally.leaf_weights, scale, totals)
        rules = bag.decision_rules() if counts else {"costs": bag.costs}
        return {"n_classes": bag.n_classes, "class_totals": totals, **rules}


@kernel
def _list_rows(target: Array, weight: Floats, items: Array, totals: Floats) -> int:
    count, total = np.uint64(0), 0.0
    for row in range(len(target)):
        item = items[count]
        item.row, item.target, item.weight = row, target[row], max(weight[row], 1e-150)
        count += np.uint64(weight[row] > 0)
    for index in range(count):
        if len(totals) > 1:
            totals[np.uint32(items[index].target)] += items[index].weight
        else:
            total += items[index].weight
    totals[0] += total
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _fill_nodes(buds: Array, edges: BinEdges, weight_unit: float, impurity_unit: float, arrays: Any) -> bool:
    """Returns whether some thresholds are still to be worked out."""
    is_unfinished = False
    for node in range(len(buds)):
        bud = buds[node]
        splits = np.int64(bud.column != NO_SPLIT)
        link, detail = bud.link * splits, bud.detail * splits
        side, heavier = (detail & 3) - 1, missing_goes_right(buds[link].weight, buds[link + splits].weight) & splits
        arrays.kind[node], arrays.n_children[node], arrays.first_child[node] = splits, 2 * splits, link
        arrays.saw_missing[node], arrays.missing_child[node] = (
            side != NONE_MISSING,
            heavier if side == NONE_MISSING else side,
        )
        has_edge = splits and detail >> 2 < MAX_BINS - 1
        threshold = edges.thresholds[edges.starts[bud.column] + (detail >> 2)] if has_edge else math.inf
        is_unfinished |= threshold != threshold
        arrays.feature[node], arrays.threshold[node] = (
            (bud.column + 0, threshold) if splits else (NO_COLUMN, float(NO_COLUMN))
        )
        arrays.n_node_samples[node], arrays.weighted_n_node_samples[node] = bud.count, bud.weight * weight_unit
        arrays.impurity[node] = bud.loss / bud.weight * impurity_unit if bud.loss > 0 else 0.0
    return is_unfinished


@kernel
def _fill_totals(buds: Array, labels: Ints, weights: Floats, scale: Floats, totals: ClassTotals) -> None:
    count = 0
    for node in range(len(buds)):
        for entry in range(buds[node].link, buds[node].link + buds[node].detail * (buds[node].column == NO_SPLIT)):
            totals.node[count], totals.slot[count] = node, labels[entry]
            totals.weight[count] = weights[entry] * scale[labels[entry]]
            count += 1
