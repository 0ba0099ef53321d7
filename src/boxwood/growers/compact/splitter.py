"""Finding one node's best split on one column.

There are two questions. Growing asks which split of a leaf best parts its targets. Refitting keeps both subtrees, and
asks which split best follows the rows' preferences: what each row would save by going right instead of left.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.table import MISSING_BIN
from boxwood.binning.targets import WeightedTargets
from boxwood.growers.compact.cuts import NO_CUT, BestCut, CutLimits, write_bitset
from boxwood.growers.compact.histograms import (
    COLUMNS_AT_ONCE,
    OrderedBins,
    SplitterWorkspace,
    collect_filled_bins,
    fill_histograms,
)
from boxwood.growers.compact.nodes import NO_FORMULA, side_of, swap_sides
from boxwood.growers.compact.objective import NewSplit
from boxwood.growers.compact.partition import fill_preferences
from boxwood.growers.compact.scorers import PreferenceScorer
from boxwood.growers.compact.table import SearchTable
from boxwood.growers.compact.workspace import SearchProblem, SearchWorkspace
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import inlined
from boxwood.runtime.random_bits import random_fraction
from boxwood.splitting.category_order import CategoryWorkspace, project_categories, sort_categories
from boxwood.splitting.histogram_scan import LeafLimits, NoLimits, scan_histogram

# A side with less than this share of the node's weight is only a rounding error.
LEAST_SIDE_SHARE = 1e-12
# With more than two classes, categories are ordered along a random direction, turned by this many power iterations.
POWER_ITERATIONS = 2
# Targets are standardised, so category means that span less than this differ only by rounding.
LEAST_KEY_RANGE = 1e-6


class SplitRequest(NamedTuple):
    is_refit: bool
    feature_fraction: float  # the chance that a column is considered
    counts_mistakes: bool  # for growing: see `NewSplit`
    seed: Any


class _ColumnScan(NamedTuple):
    """One column whose filled bins have been collected and ordered."""

    n_filled: int
    n_slots: int
    has_missing: bool  # whether the first bin has missing values, to be tried on both sides
    direction: int  # of its monotone constraint
    gain_to_beat: float  # with its penalty added


@inlined
def find_split(
    problem: SearchProblem, workspace: SearchWorkspace, histograms: SplitterWorkspace, index: int, request: SplitRequest
) -> None:
    """Give the node the split with the highest gain less penalty. It is left as it is if none is good enough."""
    table = problem.table
    objective = problem.objective
    node = workspace.pool.nodes[index]
    rows = workspace.rows[node.start : node.end]
    if request.is_refit:
        n_slots = 1
        best_net_gain = _gather_preferences(table, workspace, histograms, index) - node.penalty * node.variance
    else:
        n_slots = _gather_targets(table.targets, rows, workspace.pool.sums[index], histograms)
        # Just below the net gain of a split that gains nothing, since that may open the way to one that does.
        best_net_gain = -1.01 * objective.split_penalty * node.variance - 4 * objective.tolerance
    n_candidates = _draw_candidates(len(table.columns), node.column, request, histograms.candidates)
    counts_rows = problem.limits.min_leaf_rows > 1

    for first in range(0, n_candidates, COLUMNS_AT_ONCE):
        fill_histograms(table.binned.codes, histograms, rows, first, n_slots, counts_rows)
        for lane in range(COLUMNS_AT_ONCE):
            candidate = histograms.candidates[first + lane]
            column = table.columns[candidate]
            n_bins = table.binned.n_bins[candidate]
            # A column that only pads the last group is collected too, which clears its histogram.
            n_filled = collect_filled_bins(histograms, lane, n_bins, n_slots)
            if n_filled < 2 or first + lane >= n_candidates:
                continue
            _order_bins(histograms.filled, column.is_categorical, n_filled, n_slots, request.seed)
            penalty = objective.column_penalty(column, n_filled, node)
            scan = _ColumnScan(
                n_filled=n_filled,
                n_slots=n_slots,
                # Among categories, the missing values are one more category.
                has_missing=histograms.filled_codes[0] == MISSING_BIN and not column.is_categorical,
                direction=column.direction,
                gain_to_beat=best_net_gain + penalty * node.variance,
            )
            cut = _scan_column(problem, histograms, node, request, scan)
            if cut.last_left == NO_CUT:
                continue
            best_net_gain = cut.gain - penalty * node.variance
            node.column = candidate
            node.formula = NO_FORMULA
            node.penalty = penalty
            bitset = workspace.pool.bitsets[index]
            write_bitset(bitset, histograms, cut, node.weight, n_bins, n_filled, column.is_categorical)
            left_prefers_right = request.is_refit and 2 * cut.left_total > histograms.node_totals[0]
            if left_prefers_right:
                swap_sides(bitset, n_bins)


@inlined
def _gather_targets(targets: WeightedTargets, rows: Ints, sums: Floats, histograms: SplitterWorkspace) -> int:
    """Returns the number of slots. Classes that the node lacks get none, which shortens every histogram."""
    n_slots = 0
    for slot in range(len(sums)):
        if sums[slot] > 0 or len(sums) == 1:  # regression's one sum may have any sign
            histograms.slot_of_class[slot] = n_slots
            histograms.node_totals[n_slots] = sums[slot]
            n_slots += 1
    for position in range(len(rows)):
        row = rows[position]
        histograms.slot[position] = histograms.slot_of_class[targets.slot[row]]
        histograms.amount[position] = targets.amount[row]
        histograms.weight[position] = targets.weight[row]
    return n_slots


@inlined
def _gather_preferences(
    table: SearchTable, workspace: SearchWorkspace, histograms: SplitterWorkspace, index: int
) -> float:
    """Returns the gain of the node's current split: the sum of the preferences of the rows that it sends right."""
    node = workspace.pool.nodes[index]
    rows = workspace.rows[node.start : node.end]
    codes = table.binned.codes[node.column]
    preferences = histograms.amount
    fill_preferences(table, workspace, node.left, rows, preferences)
    total = 0.0
    total_on_right = 0.0
    for position in range(len(rows)):
        row = rows[position]
        histograms.slot[position] = 0
        histograms.weight[position] = table.targets.weight[row]
        total += preferences[position]
        # The side is 0 or 1. A branch on it would often be mispredicted.
        total_on_right += preferences[position] * side_of(workspace.pool.bitsets, index, codes[row])
    histograms.node_totals[0] = total
    return total_on_right


@inlined
def _draw_candidates(n_columns: int, current_column: int, request: SplitRequest, candidates: Ints) -> int:
    """List some of the columns, and return their number. The node's current one is always among them."""
    # The first of equal columns wins. A random start lets each of them win in some trials.
    start = np.int64(request.seed >> np.uint64(40)) % n_columns if request.feature_fraction < 1 else 0
    n_candidates = 0
    for step in range(n_columns):
        column = start + step
        if column >= n_columns:
            column -= n_columns
        is_drawn = random_fraction(request.seed, column) < request.feature_fraction
        # Every column is written, and the next overwrites it unless it counts: a branch would be mispredicted.
        candidates[n_candidates] = column
        n_candidates += is_drawn | (column == current_column) | (step == 0)
    for padding in range(COLUMNS_AT_ONCE):
        candidates[n_candidates + padding] = candidates[0]
    return n_candidates


@inlined
def _order_bins(filled: CategoryWorkspace, is_categorical: bool, n_filled: int, n_slots: int, seed: Any) -> None:
    if not is_categorical:
        for position in range(n_filled):
            filled.order[position] = position
        return
    # For a mean or for two classes, any direction gives the order in which the best subset is a cut.
    is_multiclass = n_slots > 2
    direction_number: Any = np.int64(seed >> np.uint64(58)) if is_multiclass else 0
    project_categories(filled, n_filled, n_slots, direction_number, POWER_ITERATIONS if is_multiclass else 0)
    sort_categories(filled, n_filled, LEAST_KEY_RANGE)


@inlined
def _scan_column(
    problem: SearchProblem, histograms: SplitterWorkspace, node: Record, request: SplitRequest, scan: _ColumnScan
) -> Any:
    """The column's `BestCut`."""
    bins = OrderedBins(sums=histograms.filled.sums, order=histograms.filled.order, n_slots=scan.n_slots)
    last_total = histograms.node_totals[scan.n_slots - 1]
    min_leaf_rows = problem.limits.min_leaf_rows
    limits = CutLimits(
        sizes=LeafLimits(
            node_weight=node.weight,
            node_rows=node.end - node.start,
            min_weight=LEAST_SIDE_SHARE * node.weight,
            min_rows=min_leaf_rows if min_leaf_rows > 1 else 0,
        ),
        # Preferences say nothing of predictions, so a refitted split is checked only when it is applied.
        is_monotone=problem.limits.is_monotone and not request.is_refit,
        direction=scan.direction,
        node_total=last_total,
        lower=node.lower,
        upper=node.upper,
    )
    best = BestCut(
        limits=limits,
        tolerance=problem.objective.tolerance,
        gain=scan.gain_to_beat,
        last_left=NO_CUT,
        missing_goes_right=False,
        left_weight=0.0,
        left_total=0.0,
    )
    if request.is_refit:
        preference_scorer = PreferenceScorer(bins=bins, node_total=last_total)
        return scan_histogram(preference_scorer, NoLimits(False), best, scan.n_filled, scan.has_missing)
    split = NewSplit(
        bins=bins,
        node_totals=histograms.node_totals,
        left_totals=histograms.left_totals,
        node_weight=node.weight,
        is_last_level=node.depth + 1 == problem.limits.max_depth,
        counts_mistakes=request.counts_mistakes,
    )
    return scan_histogram(problem.objective.cut_scorer(split), NoLimits(False), best, scan.n_filled, scan.has_missing)
