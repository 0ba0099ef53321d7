"""Finding a node's best split from its histograms, with the exact grower's rules for ties and constraints."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper
from boxwood.binning.table import MISSING_BIN
from boxwood.distributed.histograms.statistics import NodeHistograms
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel, with_methods
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.category_order import CategoryWorkspace
from boxwood.splitting.compare import (
    FULL_GAIN,
    discounted,
    is_better,
    least_winning_gain,
    round_split_gain,
    subset_tie_key,
    threshold_tie_key,
)
from boxwood.splitting.constraints import obeys_monotone
from boxwood.splitting.feature_sampling import set_draw_limit
from boxwood.splitting.histogram_scan import Cut, LeafLimits, scan_histogram
from boxwood.splitting.screening import credited_share
from boxwood.splitting.subset_search import best_subset
from boxwood.tree.missing import UNDECIDED


class SplitSearch(NamedTuple):
    """What the searches of all of a tree's nodes share."""

    bins: BinMapper
    columns: Array  # of `COLUMN_INFO`
    categories: CategoryWorkspace
    category_codes: Ints  # the code of each category in that workspace
    subset_sides: Flags  # by code, if a category column is the best so far: whether its rows go right


@kernel
def draw_columns_among(node: Record, columns: Ints, n_wanted: int, draws: Ints) -> None:
    """The same columns as the exact grower would draw."""
    for index in range(len(columns)):
        draws[index] = random_bits(node.seed, columns[index])
    set_draw_limit(node, draws, len(columns), n_wanted)


@kernel
def search_columns(
    search: SplitSearch, histograms: NodeHistograms, reliabilities: Floats, columns: Ints, node: Record, rules: Record
) -> None:
    """Improve the node's best split."""
    for column in columns:
        if least_winning_gain(node, column, search.columns[column].rank) > FULL_GAIN:
            continue
        if search.bins.is_category[column]:
            _search_subsets(search, histograms, reliabilities[column], column, node, rules)
        else:
            _search_thresholds(search, histograms, column, node, rules)


class _ColumnInNode(NamedTuple):
    """What the cuts of one column at one node are judged by."""

    n_present: int  # rows that have a value
    n_missing: int
    node_loss: float
    rank: int  # as in `COLUMN_INFO`
    direction: int
    is_monotone: bool  # whether any column is constrained, so that the node's bounds apply
    lower: float
    upper: float
    centre: float  # as in `NodeHistograms`


@with_methods
class _BestThreshold(NamedTuple):
    """As the scan's `best`."""

    column: _ColumnInNode
    rounded_gain: float
    tie_key: int
    n_below: int  # rows with a value on the left; 0 until a cut of this column is the best
    missing_left: bool

    def updated(self, scorer: Any, cut: Cut) -> "_BestThreshold":
        if not cut.is_allowed:
            return self
        column = self.column
        missing_left = column.n_missing > 0 and not cut.missing_goes_right
        n_below = int(cut.left.n_rows) - (column.n_missing if missing_left else 0)
        direction = column.direction
        if n_below == 0 or n_below == column.n_present:
            # The cut only parts the missing values from the rest. They go right, and no values are put in order.
            n_below = column.n_present
            missing_left = False
            direction = 0
        if column.is_monotone:
            left, right = scorer.side_means(cut.left)
            if not obeys_monotone(column, column.centre + left, column.centre + right, direction):
                return self
        rounded_gain = round_split_gain(cut.gain, column.node_loss)
        tie_key = threshold_tie_key(column.rank, missing_left, n_below)
        if not is_better(self, rounded_gain, tie_key):
            return self
        return _BestThreshold(
            column=column, rounded_gain=rounded_gain, tie_key=tie_key, n_below=n_below, missing_left=missing_left
        )


@inlined
def _set_best_split(node: Record, column: int, rounded_gain: float, tie_key: int, is_categorical: bool) -> None:
    node.column = column
    node.rounded_gain = rounded_gain
    node.tie_key = tie_key
    node.is_categorical = is_categorical


@inlined
def _search_thresholds(
    search: SplitSearch, histograms: NodeHistograms, column: int, node: Record, rules: Record
) -> None:
    cells = histograms.cells[search.bins.starts[column] : search.bins.starts[column + 1]]
    stride = cells.shape[1]
    # The scorer gets only the bins that have rows.
    buffer: Any = histograms.scorer.histogram
    n_bins = 0
    for code in range(len(cells)):
        if cells[code, -1] > 0:
            for slot in range(stride):
                buffer.cells[n_bins * stride + slot] = cells[code, slot]
            n_bins += 1
    n_missing = int(cells[MISSING_BIN, -1] if search.bins.has_missing_bin[column] else 0.0)
    limits = LeafLimits(
        node_weight=node.weight,
        node_rows=node.end - node.start,
        min_weight=rules.min_leaf_weight,
        min_rows=rules.min_leaf_rows,
    )
    in_node = _ColumnInNode(
        n_present=node.end - node.start - n_missing,
        n_missing=n_missing,
        node_loss=node.loss,
        rank=int(search.columns[column].rank),
        direction=int(search.columns[column].direction),
        is_monotone=rules.is_monotone,
        lower=node.lower,
        upper=node.upper,
        centre=histograms.centre,
    )
    best = _BestThreshold(
        column=in_node, rounded_gain=node.rounded_gain, tie_key=node.tie_key, n_below=0, missing_left=False
    )
    best = scan_histogram(histograms.scorer, limits, best, n_bins, n_missing > 0)
    if best.n_below > 0:
        _set_best_split(node, column, best.rounded_gain, best.tie_key, False)
        node.n_below = best.n_below
        missing_child = 0 if best.missing_left else 1
        node.missing_child = missing_child if n_missing > 0 else UNDECIDED


@inlined
def _search_subsets(
    search: SplitSearch, histograms: NodeHistograms, reliability: float, column: int, node: Record, rules: Record
) -> None:
    info = search.columns[column]
    n_categories = _list_categories(search, histograms, column)
    rounded_gain = best_subset(histograms.subset_scorer, search.categories, n_categories, node, rules, column)
    rounded_gain = discounted(rounded_gain, credited_share(reliability, n_categories, info.free_categories, False))
    if not is_better(node, rounded_gain, subset_tie_key(info.rank)):
        return
    _set_best_split(node, column, rounded_gain, subset_tie_key(info.rank), True)
    node.missing_child = UNDECIDED
    in_subset = search.categories.in_best_subset
    for category in range(n_categories):
        code = search.category_codes[category]
        goes_right = in_subset[category] != in_subset[0]  # the first category always goes left
        search.subset_sides[code] = goes_right
        if code == MISSING_BIN and search.bins.has_missing_bin[column]:
            node.missing_child = goes_right


@inlined
def _list_categories(search: SplitSearch, histograms: NodeHistograms, column: int) -> int:
    """Put the categories that have rows in the workspace, with the missing values last. Returns their number."""
    workspace = search.categories
    first_bin = search.bins.starts[column]
    n_bins = search.bins.starts[column + 1] - first_bin
    first_code = 1 if search.bins.has_missing_bin[column] else 0
    workspace.starts[0] = 0
    n_categories = 0
    for step in range(n_bins):
        code = (first_code + step) % n_bins
        n_rows = np.int64(histograms.cells[first_bin + code, -1])
        if n_rows == 0:
            continue
        for slot in range(histograms.category_sums.shape[1]):
            workspace.sums[n_categories, slot] = histograms.category_sums[first_bin + code, slot]
        workspace.starts[n_categories + 1] = workspace.starts[n_categories] + n_rows
        search.category_codes[n_categories] = code
        n_categories += 1
    return n_categories
