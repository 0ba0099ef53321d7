"""Where a forest scores the cuts of one column's histogram, and records the one that wins."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.table import MAX_BINS
from boxwood.growers.histogram.bit_masks import first_mask_word, list_bin_codes
from boxwood.growers.histogram.records import HistogramBatch, HistogramWorkspace
from boxwood.growers.histogram.target_statistics import squared_error_scorer
from boxwood.runtime.arrays import Record
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.histogram_scan import Cut, LeafLimits, NoLimits, offer_one_cut, scan_histogram
from boxwood.splitting.histogram_scorers import Histogram, MeanScorer, TargetSide
from boxwood.tree.missing import UNDECIDED

NO_KEY = -1
CUT_BITS = 20
CUT_MASK = (1 << CUT_BITS) - 1
# A side with less than this share of the node's weight is empty, but for rounding.
EMPTY_SHARE = 1e-13


class ColumnHistogram(NamedTuple):
    """One histogram of the batch."""

    batch_index: np.uint64
    histogram: Histogram
    n_bins: int
    has_missing: bool  # whether some of the node's rows have a missing value
    is_compressed: bool


@with_methods
class BestKey(NamedTuple):
    """The best cut so far, as one integer, so that comparing cuts takes no branch.

    The bits of a positive float rise with its value. A key is the gain's bits with the last `CUT_BITS` replaced by a
    number that falls from one cut to the next. So of gains that differ only by rounding, the first wins: the cuts with
    missing values on the left count as first.
    """

    key: Any

    def updated(self, scorer: Any, cut: Cut) -> "BestKey":
        number = cut.last_left + MAX_BINS if cut.missing_goes_right else cut.last_left
        key = _pack_key(cut.gain if cut.gain > 0 else 0.0, number)
        key |= -np.int64(not cut.is_allowed)  # sets all bits, which is `NO_KEY`
        return BestKey(key=max(self.key, key))


@with_methods
class _QuickKey(BestKey):
    """For a scan without limits or missing values, whose gains are never negative."""

    def updated(self, scorer: Any, cut: Cut) -> "_QuickKey":
        return _QuickKey(key=max(self.key, _pack_key(cut.gain, cut.last_left)))


@inlined
def _pack_key(gain: float, number: int) -> Any:
    return (np.float64(gain).view(np.int64) & ~CUT_MASK) | (CUT_MASK - number)


@inlined
def gain_of_key(key: int) -> Any:
    return np.int64(key & ~CUT_MASK).view(np.float64) if key != NO_KEY else -math.inf


@inlined
def has_higher_gain(key: int, other: int) -> Any:
    return key >> CUT_BITS > other >> CUT_BITS


@with_methods
class _QuickScorer(MeanScorer):
    """Squared error for a scan without limits. A cut with an empty side gains next to nothing, instead of 0 / 0."""

    def gain(self, left: TargetSide) -> Any:
        weight = self.parent.weight
        denominator = abs(left.weight * (weight - left.weight)) * (1 / weight)
        return left.total * left.total / (denominator + EMPTY_SHARE * weight)


@inlined
def column_histogram(
    table: Any, statistics: Any, workspace: HistogramWorkspace, batch: HistogramBatch, index: Any, node: Record
) -> ColumnHistogram:
    cells = workspace.cells[np.uint64(workspace.starts[index]) :]
    histogram = Histogram(cells=cells, stride=batch.stride, counts_rows=batch.counts_rows)
    if not table.columns[workspace.columns[index]].has_missing_bin:
        has_missing = False
    elif batch.is_compressed:
        has_missing = workspace.masks[first_mask_word(index)] & np.uint64(1) != 0
    else:
        has_missing = statistics.bin_weight(histogram, 0, node) > 0
    return ColumnHistogram(
        batch_index=index,
        histogram=histogram,
        n_bins=np.int64(workspace.n_bins[index]),  # type: ignore[arg-type]
        has_missing=has_missing,
        is_compressed=batch.is_compressed,
    )


@inlined
def has_leaf_limits(rules: Record) -> Any:
    return rules.min_leaf_rows > 1 or rules.min_leaf_weight > 0


@inlined
def _leaf_limits(rules: Record, node: Record) -> LeafLimits:
    return LeafLimits(
        node_weight=node.weight,
        node_rows=node.n_rows,
        min_weight=max(rules.min_leaf_weight, EMPTY_SHARE * node.weight),
        min_rows=rules.min_leaf_rows if rules.min_leaf_rows > 1 else 0,
    )


@with_methods
class BestCuts(NamedTuple):
    """How a column's cut is chosen is part of the workspace's type, so that only the way in use is compiled."""

    unused: bool = False  # Numba needs a record to have a field

    def cut_key(
        self,
        statistics: Any,
        workspace: HistogramWorkspace,
        column: ColumnHistogram,
        rules: Record,
        node: Record,
        state: Record,
    ) -> Any:
        return best_cut_key(statistics, column, rules, node)


@inlined
def best_cut_key(statistics: Any, column: ColumnHistogram, rules: Record, node: Record) -> Any:
    no_cut = BestKey(key=np.int64(NO_KEY))
    if not statistics.is_squared_error(node):
        scorer = statistics.scorer(column.histogram, node)
        return scan_histogram(scorer, _leaf_limits(rules, node), no_cut, column.n_bins, column.has_missing).key

    if not column.has_missing and not has_leaf_limits(rules):
        # The usual case gets a loop with constants and no checks. If the best cut gains next to nothing, it may have an
        # empty side, and the full scan decides.
        pairs = Histogram(cells=column.histogram.cells, stride=np.uint64(2), counts_rows=False)
        plain = squared_error_scorer(statistics.as_regression(pairs, node), node)
        quick = _QuickScorer(plain.criterion, plain.histogram, plain.parent, plain.parent_total)
        key = scan_histogram(quick, NoLimits(False), _QuickKey(key=no_cut.key), column.n_bins, False).key
        if gain_of_key(key) > 1e-9 * node.loss:
            return key
    checked = squared_error_scorer(statistics.as_regression(column.histogram, node), node)
    return scan_histogram(checked, _leaf_limits(rules, node), no_cut, column.n_bins, column.has_missing).key


@with_methods
class RandomCuts(NamedTuple):
    """For `splitter="random"`."""

    unused: bool = False

    def cut_key(
        self,
        statistics: Any,
        workspace: HistogramWorkspace,
        column: ColumnHistogram,
        rules: Record,
        node: Record,
        state: Record,
    ) -> Any:
        last_left, missing_goes_right = _draw_cut(statistics, workspace, column, node, state)
        no_cut = BestKey(key=np.int64(NO_KEY))
        limits = _leaf_limits(rules, node)
        if statistics.is_squared_error(node):
            scorer = squared_error_scorer(statistics.as_regression(column.histogram, node), node)
            return offer_one_cut(scorer, limits, no_cut, last_left, missing_goes_right).key
        return offer_one_cut(
            statistics.scorer(column.histogram, node), limits, no_cut, last_left, missing_goes_right
        ).key


@inlined
def _draw_cut(
    statistics: Any, workspace: HistogramWorkspace, column: ColumnHistogram, node: Record, state: Record
) -> tuple[int, bool]:
    """One of the bin edges between the node's least and greatest value, and a side for missing values."""
    lowest = 1 if column.has_missing else 0
    highest = column.n_bins - 1
    while lowest < highest and statistics.bin_weight(column.histogram, lowest, node) == 0:
        lowest += 1
    while lowest < highest and statistics.bin_weight(column.histogram, highest, node) == 0:
        highest -= 1
    state.n_draws += 1
    bits = random_bits(state.seed, state.n_draws)
    if lowest >= highest:  # with only one value, all that can be cut off is the missing values
        return 0, False

    list_bin_codes(workspace, column.batch_index, column.is_compressed)
    codes = workspace.bin_codes
    # 32 random bits, as a fraction, times the number of edges.
    code = codes[lowest] + (np.int64(bits >> np.uint64(32)) * (codes[highest] - codes[lowest]) >> 32)
    last_left = lowest
    while codes[last_left + 1] <= code:
        last_left += 1
    return last_left, column.has_missing and bits & np.uint64(1) != 0


@inlined
def record_cut(statistics: Any, workspace: HistogramWorkspace, column: ColumnHistogram, node: Record) -> None:
    """Make the cut that `node.key` names in this histogram the node's best split."""
    missing_child, last_left = divmod(CUT_MASK - (node.key & CUT_MASK), MAX_BINS)
    node.column = workspace.columns[column.batch_index]
    node.missing_child = missing_child if column.has_missing else UNDECIDED
    first_right = last_left + 1
    if column.has_missing and last_left == 0:
        # Only missing values would go left. No threshold says that, so the sides are swapped.
        node.last_left_code = MAX_BINS - 1
        node.first_right_code = MAX_BINS
        node.missing_child = 1
        first_right = column.n_bins
    elif column.is_compressed:
        list_bin_codes(workspace, column.batch_index, True)
        node.last_left_code = workspace.bin_codes[last_left]
        node.first_right_code = workspace.bin_codes[first_right]
    else:
        while first_right < column.n_bins and statistics.bin_weight(column.histogram, first_right, node) == 0:
            first_right += 1
        node.last_left_code = last_left
        node.first_right_code = first_right if first_right < column.n_bins else MAX_BINS
    statistics.sum_children(column.histogram, column.n_bins, first_right, column.has_missing, node)
