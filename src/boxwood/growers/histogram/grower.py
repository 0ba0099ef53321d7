"""A forest's histogram grower: the table is binned once, and each tree is grown from histograms of its bag."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.binning.table import MAX_BINS, BinEdges
from boxwood.criteria.classification import ClassCriterion
from boxwood.criteria.registry import Growers, criterion_named, is_supported
from boxwood.criteria.squared_error import SquaredError
from boxwood.data.sample import Sample, regrets
from boxwood.data.schema import ColumnKind
from boxwood.growers.best_first import trimmed
from boxwood.growers.histogram.assembly import class_fields, node_arrays
from boxwood.growers.histogram.class_statistics import ClassStatistics, class_statistics
from boxwood.growers.histogram.cuts import BestCuts, RandomCuts
from boxwood.growers.histogram.depth_first import grow_nodes
from boxwood.growers.histogram.layout import Layout
from boxwood.growers.histogram.records import CURRENT_NODE, PENDING_NODE, TREE_STATE, histogram_workspace
from boxwood.growers.histogram.sparse import ROUNDING_SHARE
from boxwood.growers.histogram.target_statistics import TargetStatistics, target_statistics
from boxwood.growers.parameters import TreeParameters, split_rules_for
from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.runtime.progress import progress_watcher
from boxwood.runtime.scaling import MIN_WEIGHT, power_of_two_near
from boxwood.tree.build import build_tree
from boxwood.tree.structure import Tree

FEW_STORED_CELLS = 30_000
# With a limit on leaves: the least gains to try, as shares of the root's loss per leaf.
TRIAL_GAINS = (0.03, 0.003, 0.0001)
# With no more rows than this to a leaf, growing the whole tree is as quick as those trials.
FEW_ROWS_PER_LEAF = 25
_EMPTY_NODE = np.zeros(1, PENDING_NODE)[0]


def can_use_histograms(sample: Sample, parameters: TreeParameters) -> bool:
    """If not, a forest uses the exact grower."""
    return (
        (isinstance(sample.table, np.ndarray) or _suits_sparse_layout(sample, parameters))
        and sample.target.shape[1] == 1
        and is_supported(parameters.criterion, Growers.HISTOGRAM)
        and isinstance(criterion_named(parameters.criterion), ClassCriterion | SquaredError)
        and (parameters.max_bins or math.inf) <= MAX_BINS
        and parameters.monotone is None
        and (sample.costs is None or bool(regrets(sample.costs).all()))  # or some rows would go uncounted
    )


def _suits_sparse_layout(sample: Sample, parameters: TreeParameters) -> bool:
    weight = sample.growth_weight()
    if weight is not None and weight.min() <= 10 * ROUNDING_SHARE * weight.max() * len(weight):
        return False
    # A node that searches most columns is better off with sorted lists, which have only its own cells, unless there are
    # so few cells that the work between levels would outweigh them.
    n_columns = sample.schema.width
    return bool(2 * (parameters.max_features or n_columns) <= n_columns or sample.table.nnz < FEW_STORED_CELLS)


class _Growth(NamedTuple):
    nodes: Array  # of `GROWN_NODE`; a view of the workspace
    n_leaf_totals: int


class HistogramGrower:
    """Grows trees one after another, in the same buffers. So each thread needs its own."""

    def __init__(self, sample: Sample, parameters: TreeParameters, table: Layout) -> None:
        """Every table that it is given later must have this one's columns, or as many."""
        self.parameters = parameters
        self.n_classes = 0 if sample.n_classes is None else int(sample.n_classes[0])
        criterion = criterion_named(parameters.criterion)
        target = sample.target[:, 0]
        self.statistics: ClassStatistics | TargetStatistics
        if isinstance(criterion, ClassCriterion):
            self.statistics = class_statistics(criterion, len(target), self.n_classes)
            self.target_unit = 1.0
        else:
            self.statistics = target_statistics(len(target))
            self.target_unit = power_of_two_near(float(np.abs(target).max()))
            target = target / self.target_unit
        self.target = read_only(np.ascontiguousarray(target))
        self.impurity_unit = criterion.impurity_unit(self.target_unit)
        self.current_node = np.zeros(1, CURRENT_NODE)[0]
        self.tree_state = np.zeros(1, TREE_STATE)[0]
        self.drawable_columns = _drawable_columns(sample, table)
        cut_chooser = RandomCuts() if parameters.random_cuts else BestCuts()
        self.workspace = histogram_workspace(
            cut_chooser, len(target), max(self.n_classes, 2), len(self.drawable_columns)
        )

    def grow(self, table: Layout, edges: BinEdges, bag: Sample, seed: int) -> Tree:
        """`bag` has the sample's rows, with weights that may be 0."""
        table = table.with_workspace(len(self.target))
        weight, weight_unit = _scaled_weights(bag)
        max_leaves = self.parameters.max_leaf_nodes
        if max_leaves:
            grown, n_leaf_totals = self._grow_enough(table, weight, seed, max_leaves)
        else:
            grown, n_leaf_totals = self._grow_nodes(table, weight, seed)

        nodes = node_arrays(grown, edges, bag.schema, weight_unit, self.impurity_unit)
        if isinstance(self.statistics, ClassStatistics):
            fields = class_fields(grown, self.statistics, n_leaf_totals, bag, weight_unit)
        else:
            fields = {"estimates": (grown["mean"] * self.target_unit)[:, None]}
        tree = build_tree(nodes, len(table.columns), bag.n_classes, **fields)
        return trimmed(tree, grown["loss"], max_leaves) if max_leaves else tree

    def _grow_enough(self, table: Layout, weight: Floats, seed: int, max_leaves: int) -> _Growth:
        """Best-first growth takes every split above some gain before any below. So grow down to ever lower gains."""
        if len(weight) > FEW_ROWS_PER_LEAF * max_leaves:
            root = self._grow_nodes(table, weight, seed, is_root_only=True).nodes[0]
            loss_per_leaf = float(root["loss"]) / max_leaves
            for share in TRIAL_GAINS:
                growth = self._grow_nodes(table, weight, seed, min_gain=share * loss_per_leaf)
                if len(growth.nodes) >= 2 * max_leaves - 1:
                    return growth
        return self._grow_nodes(table, weight, seed)

    def _grow_nodes(
        self, table: Layout, weight: Floats, seed: int, min_gain: float = 0.0, is_root_only: bool = False
    ) -> _Growth:
        n_rows, total_weight = self._push_root(weight)
        self.workspace.column_order[:] = self.drawable_columns
        rules = split_rules_for(self.parameters, total_weight, self.impurity_unit, n_rows)
        if min_gain:
            rules["min_gain"] = max(rules["min_gain"], min_gain)
        if is_root_only:
            rules["max_depth"] = 0
        state = self.tree_state
        state["max_features"] = min(self.parameters.max_features or len(table.columns), len(table.columns))
        state["seed"] = seed
        state["n_draws"] = 0
        state["n_leaf_totals"] = 0
        state["n_pending"] = 1
        state["n_nodes"] = 1
        while state["n_pending"]:
            grow_nodes(table, self.statistics, self.workspace, rules, self.current_node, state)
            if watcher := progress_watcher():
                watcher(0.0)
        return _Growth(nodes=self.workspace.nodes[: state["n_nodes"]], n_leaf_totals=int(state["n_leaf_totals"]))

    def _push_root(self, weight: Floats) -> tuple[int, float]:
        """Returns its number of rows and its weight."""
        class_weights = np.zeros(max(self.n_classes, 1))
        n_rows = _list_rows(self.target, weight, self.statistics.rows[0], class_weights)
        self.workspace.stack[0] = _EMPTY_NODE
        root = self.workspace.stack[0]
        root["end"] = n_rows
        root["n_table_rows"] = len(weight)
        if isinstance(self.statistics, ClassStatistics):
            classes = class_weights.nonzero()[0]
            root["n_classes"] = len(classes)
            self.statistics.stack_classes[0, : len(classes)] = classes
            self.statistics.stack_weights[0, : len(classes)] = class_weights[classes]
        return n_rows, float(class_weights.sum())


def _drawable_columns(sample: Sample, table: Layout) -> Ints:
    """A category column that the forest ignores has one bin, and must not use up a node's draws."""
    ranked = np.flatnonzero(sample.schema.has_kind(ColumnKind.RANKED))
    is_drawable = np.ones(len(table.columns), np.bool_)
    is_drawable[ranked] = table.columns["n_bins"][ranked] > 1
    return np.flatnonzero(is_drawable).astype(np.uint32)


def _scaled_weights(bag: Sample) -> tuple[Floats, float]:
    """And their unit. Counts of a usual size stay whole numbers, for a criterion that has a table of those."""
    weight = bag.growth_weight()
    if weight is None or not weight.any():
        weight = bag.weights()
    largest = float(weight.max())
    if 1 <= largest <= 2**20:
        return weight, 1.0
    unit = power_of_two_near(largest)
    return weight / unit, unit


@kernel
def _list_rows(target: Array, weight: Floats, rows: Array, class_weights: Floats) -> int:
    """List the rows that have weight, and return their number. Regression counts as one class."""
    n_rows = np.uint64(0)
    for row in range(len(target)):
        # Every row is written, and only one with weight is counted: a bag's rows cannot be predicted.
        listed = rows[n_rows]
        listed.row = row
        listed.target = target[row]
        listed.weight = max(weight[row], MIN_WEIGHT)
        n_rows += np.uint64(weight[row] > 0)
    if len(class_weights) > 1:
        for index in range(n_rows):
            class_weights[np.uint32(rows[index].target)] += rows[index].weight
    else:
        total = 0.0
        for index in range(n_rows):
            total += rows[index].weight
        class_weights[0] = total
    return np.int64(n_rows)  # type: ignore[return-value]
