"""Growing trees on blocks that stay on the workers."""

from dataclasses import replace

import numpy as np

from boxwood.criteria.registry import criterion_named
from boxwood.data.sample import Sample
from boxwood.distributed.frames import DistributedTable
from boxwood.distributed.graphs import graph_constant, lazy_call, tree_reduce
from boxwood.distributed.histograms.blocks import RowSelection
from boxwood.distributed.histograms.grower import DistributedGrower, Workers
from boxwood.distributed.histograms.subtrees import SubtreeGrower
from boxwood.distributed.histograms.sums import BatchRequest, BatchSums, HistogramFormat, sum_block
from boxwood.distributed.preprocessing import Preprocessing, learn_preprocessing
from boxwood.distributed.shuffle import grow_subtrees
from boxwood.errors import BoxwoodError
from boxwood.growers.histogram.grower import can_use_histograms
from boxwood.growers.parameters import TreeParameters
from boxwood.pruning.cost_complexity import pruned_at
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.scaling import power_of_two_near
from boxwood.tree.grafting import grafted, in_level_order
from boxwood.tree.structure import Tree

MAX_BYTES_PER_NODE = 1 << 28
# Moving a node's rows to one worker costs about as much as sending this many bytes of histograms for each cell.
MOVE_COST_PER_CELL = 32


class DistributedLearner:
    """Bins one table once, however many trees it grows. `target_summary` is as for `DistributedGrower`."""

    def __init__(
        self, table: DistributedTable, target_summary: Sample, parameters: TreeParameters, alpha: float, is_forest: bool
    ) -> None:
        self.table = table
        self.parameters = parameters
        self.alpha = alpha
        summary = table.summary
        has_forest_bins = is_forest and can_use_histograms(target_summary, parameters)
        arguments = table.sample(), graph_constant(summary), table.n_rows, parameters.max_bins, is_forest
        self.preprocessing: Preprocessing = lazy_call(learn_preprocessing, *arguments, has_forest_bins).compute()
        schema = self.preprocessing.schema
        self.bins = self.preprocessing.bins
        self.target_summary = replace(target_summary, schema=schema)
        self.forest_edges = self.bins.bin_edges(schema) if has_forest_bins else None
        self.form = HistogramFormat(
            selection=RowSelection(),
            criterion=criterion_named(parameters.criterion),
            bin_starts=self.bins.starts,
            n_classes=0 if summary.classes is None else len(summary.classes),
            weight_unit=power_of_two_near(summary.max_weight),
            value_unit=power_of_two_near(float(np.abs(summary.target_range).max())),
        )
        if self.form.bytes_per_node > MAX_BYTES_PER_NODE:
            raise BoxwoodError(
                f"One node's sums would take {self.form.bytes_per_node >> 20:,} MB, and the most is "
                f"{MAX_BYTES_PER_NODE >> 20} MB. Lower max_bins, or use fewer columns, categories or classes."
            )
        self.blocks = table.blocks(schema, self.bins)

    def grow(self, selection: RowSelection, seed: int | None = None) -> Tree:
        """`seed` replaces the one in the parameters."""
        parameters = self.parameters if seed is None else replace(self.parameters, seed=seed)
        target_summary = self.target_summary
        form = self.form._replace(selection=selection)
        if selection.rates is not None:  # the weights have gone into the draw
            target_summary = replace(target_summary, class_weight=None)
            form = form._replace(weight_unit=1.0)
        workers = Workers(sum_batch=self._sum_batch, should_defer=self._should_defer)
        grower = DistributedGrower(target_summary, parameters, self.bins, self.preprocessing.screening, form, workers)
        tree = grower.tree()
        if len(grower.deferred):
            tree = in_level_order(grafted(tree, self._subtrees(grower)))
        return pruned_at(tree, self.alpha) if self.alpha else tree

    def _subtrees(self, top: DistributedGrower) -> dict[int, Tree]:
        """By deferred node."""
        grower = SubtreeGrower(
            target_summary=top.target_summary,
            parameters=top.parameters,
            bins=self.bins,
            forest_edges=self.forest_edges,
            screening=top.screening,
            ranks=top.columns["rank"].copy(),
            root_weight=top.root_weight,
            value_unit=top.form.value_unit,
        )
        subtrees = grow_subtrees(
            self.blocks, top.form.selection, top.routing_to_deferred, top.deferred, grower, self.table.rows_per_task
        )
        return dict(zip(top.deferred["id"].tolist(), subtrees, strict=True))

    def _sum_batch(self, request: BatchRequest) -> BatchSums:
        lazy_request = graph_constant(request)
        by_block = [lazy_call(sum_block, block, lazy_request) for block in self.blocks]
        sums: BatchSums = tree_reduce(BatchSums.plus, by_block).compute()
        return sums

    def _should_defer(self, n_rows: Floats, depths: Ints) -> Flags:
        """If a node's rows fit one task, and moving them costs less than sending all the histograms still to come."""
        if self.parameters.max_leaf_nodes is not None:  # best-first growth compares the gains of all nodes
            return np.zeros(len(n_rows), np.bool_)
        levels_left = np.minimum((self.parameters.max_depth or np.inf) - depths, 60)
        nodes_to_come = 2.0**levels_left - 1
        bytes_to_come = nodes_to_come * self.form.bytes_per_node * self.table.n_rows / self.table.rows_per_block
        move_cost = MOVE_COST_PER_CELL * n_rows * self.target_summary.schema.width
        return (n_rows <= self.table.rows_per_task) & (bytes_to_come > move_cost)
