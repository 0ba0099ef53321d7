"""What one block of rows adds to the totals and histograms of a batch of nodes.

A bin, like a node's total, is a number of rows and then a weight per class or, for regression, a weight and a weighted
sum of targets. Weights and targets are divided by their units, so that no sum overflows.
"""

from typing import NamedTuple

import numpy as np

from boxwood.criteria.base import Criterion
from boxwood.criteria.regression import MeanCriterion
from boxwood.distributed.histograms.blocks import Block, RoutingTable, RowSelection, rows_by_node
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.runtime.scaling import MIN_WEIGHT

COUNT, WEIGHT, SUM = range(3)  # the cells of a bin. For classes, `WEIGHT` is the first class's.


class BatchSums(NamedTuple):
    """By node."""

    totals: Floats
    histograms: Floats  # all columns' bins, end to end; only for the nodes that are to be searched
    # For regression:
    losses: Floats  # of predicting the pivot
    moments: Floats  # the weighted sums of the squares and of the fourth powers of differences from the pivot
    lowest: Floats  # target
    highest: Floats

    def plus(self, other: "BatchSums") -> "BatchSums":
        return BatchSums(
            totals=self.totals + other.totals,
            histograms=self.histograms + other.histograms,
            losses=self.losses + other.losses,
            moments=self.moments + other.moments,
            lowest=np.minimum(self.lowest, other.lowest),
            highest=np.maximum(self.highest, other.highest),
        )


class HistogramFormat(NamedTuple):
    """What is the same in every pass for one tree."""

    selection: RowSelection
    criterion: Criterion
    bin_starts: Ints  # as in `BinMapper`
    n_classes: int  # 0 for regression
    weight_unit: float
    value_unit: float

    @property
    def cells_per_bin(self) -> int:
        return 1 + (self.n_classes or 2)

    @property
    def bytes_per_node(self) -> int:
        return 8 * int(self.bin_starts[-1]) * self.cells_per_bin

    @property
    def centres_targets(self) -> bool:
        return isinstance(self.criterion, MeanCriterion) and self.criterion.centres_targets

    def centres(self, pivots: Floats) -> Floats:
        """What is taken from each node's targets before they are summed."""
        return pivots if self.centres_targets else np.zeros(len(pivots))


class BatchRequest(NamedTuple):
    format: HistogramFormat
    routing: RoutingTable
    pivots: Floats  # by node: a number near its mean, so that a large offset costs no precision
    is_searched: Flags  # by node: whether it needs histograms


class _BatchRows(NamedTuple):
    """A block's rows in the batch, sorted by node."""

    rows: Ints
    starts: Ints  # of each node, and then the end of the last
    weight: Floats
    labels: Array  # 0 for regression
    amounts: Floats  # weight × centred target; empty for classes


def sum_block(block: Block, request: BatchRequest) -> BatchSums:
    form = request.format
    n_nodes = len(request.pivots)
    sums = BatchSums(
        totals=np.zeros((n_nodes, form.cells_per_bin)),
        histograms=np.zeros((np.count_nonzero(request.is_searched), form.bin_starts[-1], form.cells_per_bin)),
        losses=np.zeros(n_nodes),
        moments=np.zeros((n_nodes, 2)),
        lowest=np.full(n_nodes, np.inf),
        highest=np.full(n_nodes, -np.inf),
    )
    weight = form.selection.weights(block)
    rows, starts = rows_by_node(block, weight, request.routing)
    weight = np.maximum(weight.take(rows) / form.weight_unit, MIN_WEIGHT)
    target = block.target.take(rows)
    # The request's arrays are copied because they may or may not be read-only, which would mean two kernels.
    if isinstance(form.criterion, MeanCriterion):
        target = target / form.value_unit
        _measure_spread(form.criterion, target, weight, starts, request.pivots.copy(), sums)
        labels = np.zeros(len(rows), np.int32)
        amounts = (target - form.centres(request.pivots).repeat(np.diff(starts))) * weight
    else:
        labels = target
        amounts = np.empty(0)
    batch = _BatchRows(rows=rows, starts=starts, weight=weight, labels=labels, amounts=amounts)
    first_cells = (form.bin_starts * form.cells_per_bin).astype(np.uint64)
    _fill_histograms(read_only(block.codes), first_cells, batch, request.is_searched.copy(), sums)
    return sums


@kernel
def _measure_spread(
    criterion: MeanCriterion, target: Floats, weight: Floats, starts: Ints, pivots: Floats, sums: BatchSums
) -> None:
    for node in range(len(pivots)):
        pivot = pivots[node]
        loss = 0.0
        squares = 0.0
        fourth_powers = 0.0
        lowest, highest = np.inf, -np.inf
        for index in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            value = target[index]
            square = (value - pivot) ** 2
            squares += weight[index] * square
            fourth_powers += weight[index] * square * square
            loss += weight[index] * criterion.prediction_loss(value, pivot)
            lowest = value if value < lowest else lowest
            highest = value if value > highest else highest
        sums.losses[node] = loss
        sums.moments[node, 0] = squares
        sums.moments[node, 1] = fourth_powers
        sums.lowest[node] = lowest
        sums.highest[node] = highest


@kernel
def _fill_histograms(codes: Ints, first_cells: Ints, batch: _BatchRows, is_searched: Flags, sums: BatchSums) -> None:
    """`first_cells` has where each column starts in a node's histograms, and then their size."""
    cells = sums.histograms.flat
    cells_per_bin = np.uint64(sums.totals.shape[1])
    is_regression = len(batch.amounts) > 0
    node_start = np.uint64(0)
    for node in range(len(is_searched)):
        total = sums.totals[node]
        for index in range(np.uint64(batch.starts[node]), np.uint64(batch.starts[node + 1])):
            weight_slot = np.uint64(WEIGHT + batch.labels[index])
            weight = batch.weight[index]
            amount = batch.amounts[index] if is_regression else 0.0
            total[COUNT] += 1.0
            total[weight_slot] += weight
            if is_regression:
                total[SUM] += amount
            if not is_searched[node]:
                continue
            row_codes = codes[batch.rows[index]]
            for column in range(len(row_codes)):
                first_cell = node_start + first_cells[column] + row_codes[column] * cells_per_bin
                cells[first_cell + np.uint64(COUNT)] += 1.0
                cells[first_cell + weight_slot] += weight
                if is_regression:
                    cells[first_cell + np.uint64(SUM)] += amount
        if is_searched[node]:
            node_start += first_cells[-1]
