"""Which cuts of a column are allowed, which of them is kept, and how it becomes a bitset over all the column's bins."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.table import MISSING_BIN
from boxwood.growers.compact.histograms import SplitterWorkspace
from boxwood.growers.compact.nodes import send_right_from, set_side
from boxwood.growers.compact.table import FIRST_VALUE_BIN
from boxwood.runtime.arrays import Ints
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.splitting.constraints import obeys_monotone
from boxwood.splitting.histogram_scan import Cut, LeafLimits
from boxwood.tree.missing import missing_goes_right

NO_CUT = -1


@with_methods
class CutLimits(NamedTuple):
    sizes: LeafLimits
    is_monotone: bool  # whether the fields below apply
    direction: int  # of the column's constraint
    node_total: float  # of the last slot, which has the target or the second of two classes
    lower: float  # the node's bounds
    upper: float

    def allow(self, left: Any) -> Any:
        if not self.sizes.allow(left):
            return False
        if not self.is_monotone:
            return True
        left_prediction = left.total / left.weight
        right_prediction = (self.node_total - left.total) / (self.sizes.node_weight - left.weight)
        return obeys_monotone(self, left_prediction, right_prediction, self.direction)


@with_methods
class BestCut(NamedTuple):
    """Of cuts whose gains are within the tolerance, the first is kept.

    The greedy growers round gains to steps of the node's loss (`splitting/compare.py`). Here sums are not centred on
    the node, so rounding errors can exceed such a step, and ties are judged by the one tolerance of the objective.

    Few cuts beat the best so far, so the limits are checked here, for those alone, and not by the scan.
    """

    limits: CutLimits
    tolerance: float
    gain: float
    last_left: int  # as in `Cut`, or NO_CUT while none has beaten the gain that the scan began with
    missing_goes_right: bool
    left_weight: float
    left_total: float

    def updated(self, scorer: Any, cut: Cut) -> "BestCut":
        if cut.gain > self.gain + self.tolerance and self.limits.allow(cut.left):
            return BestCut(
                limits=self.limits,
                tolerance=self.tolerance,
                gain=cut.gain,
                last_left=cut.last_left,
                missing_goes_right=cut.missing_goes_right,
                left_weight=cut.left.weight,
                left_total=cut.left.total,
            )
        return self


@inlined
def write_bitset(
    bitset: Ints,
    histograms: SplitterWorkspace,
    cut: BestCut,
    node_weight: float,
    n_bins: Any,
    n_filled: int,
    is_categorical: bool,
) -> None:
    """Bins that have no rows here need a side too, since the tree will be run on other samples of rows."""
    codes = histograms.filled_codes[:n_filled]
    order = histograms.filled.order[:n_filled]
    if codes[0] != MISSING_BIN:
        sends_missing_right = missing_goes_right(cut.left_weight, node_weight - cut.left_weight)
    elif is_categorical:
        sends_missing_right = _position_of_missing(order) > cut.last_left
    else:
        sends_missing_right = cut.missing_goes_right

    if is_categorical:
        # Categories without rows go as missing values do.
        send_right_from(bitset, 0 if sends_missing_right else n_bins, n_bins)
        for position in range(n_filled):
            set_side(bitset, codes[order[position]], position > cut.last_left)
    else:
        send_right_from(bitset, _first_bin_on_right(codes, cut.last_left, n_bins), n_bins)
        set_side(bitset, MISSING_BIN, sends_missing_right)


@inlined
def _position_of_missing(order: Ints) -> int:
    """Their bin is the first filled one."""
    position = 0
    while order[position] != 0:
        position += 1
    return position


@inlined
def _first_bin_on_right(codes: Ints, last_left: int, n_bins: Any) -> Any:
    """Of an ordered column. Bins without rows go with the nearer filled one."""
    if last_left == len(codes) - 1:  # only missing values go right
        return n_bins
    if codes[last_left] == MISSING_BIN:  # only missing values go left
        return FIRST_VALUE_BIN
    return (np.int64(codes[last_left]) + np.int64(codes[last_left + 1])) // 2 + 1
