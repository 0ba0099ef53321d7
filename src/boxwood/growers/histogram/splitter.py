"""Finding a node's best split: draw a batch of columns, fill their histograms, and scan each."""

import math
from typing import Any

import numpy as np

from boxwood.growers.histogram.cuts import (
    NO_KEY,
    column_histogram,
    gain_of_key,
    has_higher_gain,
    has_leaf_limits,
    record_cut,
)
from boxwood.growers.histogram.feature_sampling import BatchPlan, ColumnDraws, draw_batch, mark_constant
from boxwood.growers.histogram.records import MAX_BATCH_COLUMNS, HistogramBatch, HistogramWorkspace
from boxwood.runtime.arrays import Array, Record
from boxwood.runtime.compiling import inlined

# So few rows can be parted in so few ways that a small batch of columns usually finds the best split there is.
FEW_ROWS = 5
SMALL_BATCH_COLUMNS = 4


@inlined
def find_best_split(
    table: Any, statistics: Any, workspace: HistogramWorkspace, rows: Array, rules: Record, node: Record, state: Record
) -> None:
    """Search `max_features` columns, and then more until one can be cut. The result is in `node`."""
    n_wanted = state.max_features if len(rows) > 2 else 1  # any column that parts two rows does so perfectly
    max_columns = MAX_BATCH_COLUMNS
    unbeatable_gain = math.inf
    if len(rows) <= FEW_ROWS and n_wanted > SMALL_BATCH_COLUMNS:
        max_columns = SMALL_BATCH_COLUMNS
        unbeatable_gain = statistics.highest_gain(rows, node) * (1 - 1e-9)
    counts_rows = rules.min_leaf_rows > 1
    stride = np.uint64(node.n_slots + 1 if counts_rows else node.n_slots)
    # A random cut that breaks a limit says nothing about the column's other cuts.
    failure_means_constant = not (rules.random_cuts and has_leaf_limits(rules))

    draws = ColumnDraws(n_wanted=n_wanted, end=node.n_constant, n_undrawn_constant=node.n_constant)
    while draws.n_wanted > 0 or node.key == NO_KEY:
        if draws.end >= len(workspace.column_order) or not gain_of_key(node.key) < unbeatable_gain:
            break
        first_drawn = draws.end
        plan = BatchPlan(max_columns=max_columns, stride=stride, needs_column=node.key == NO_KEY)
        draws, n_columns = draw_batch(table.columns, workspace, draws, plan, node, state)
        n_cells = np.int64(workspace.starts[n_columns])
        is_compressed = table.should_compress(n_cells, len(rows), np.int64(n_columns * stride))
        batch = HistogramBatch(
            n_columns=n_columns, stride=stride, counts_rows=counts_rows, is_compressed=bool(is_compressed)
        )
        table.fill_histograms(statistics, workspace, batch, rows, node)

        best_key = node.key
        best_index = np.uint64(0)
        for index in range(n_columns):
            key = np.int64(NO_KEY)
            if workspace.n_bins[index] > 1:
                column = column_histogram(table, statistics, workspace, batch, index, node)
                key = workspace.cut_chooser.cut_key(statistics, workspace, column, rules, node, state)
            # Conditional expressions compile to moves, where an `if` would be a branch that cannot be predicted.
            wins = has_higher_gain(key, best_key)  # type: ignore[arg-type]
            best_key = key if wins else best_key
            best_index = index if wins else best_index  # type: ignore[assignment]
            if key == NO_KEY and failure_means_constant:
                mark_constant(workspace, first_drawn + np.int64(index), node)  # type: ignore[arg-type]
        if best_key != node.key:
            node.key = best_key
            winner = column_histogram(table, statistics, workspace, batch, best_index, node)
            record_cut(statistics, workspace, winner, node)
        for cell in range(workspace.starts[n_columns]):
            workspace.cells[cell] = 0.0
