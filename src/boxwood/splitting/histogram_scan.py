"""Finding the best cut of one column's histogram, for forests, Dask and the compact search.

The scan moves the bins to the left side one at a time. What it cannot know comes in three records with methods, which
are inlined when a kernel is compiled:

    scorer   empty_side()              the sums of no rows: a record with at least `weight` and `n_rows`
             add_bin(left, position)   those sums, after one more bin
             gain(left)                of the cut between those bins and the others
    limits   allow(left)               whether both sides are large enough
    best     updated(scorer, cut)      the better of itself and a `Cut`, by the grower's rule for ties

`histogram_scorers.py` has the scorers that apply a criterion. Positions count the histogram's bins in the order in
which they may be cut. If some rows have missing values, their bin is at position 0.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.compiling import inlined, with_methods


class Cut(NamedTuple):
    last_left: int  # the position of the last bin on the left
    missing_goes_right: bool  # if so, the left side starts at position 1; False where no value is missing
    left: Any  # the scorer's sums of the left side
    gain: float  # may be NaN or infinite if the cut is not allowed
    is_allowed: bool


@with_methods
class LeafLimits(NamedTuple):
    node_weight: float
    node_rows: int
    min_weight: float
    min_rows: int  # 0 if the histogram does not count rows

    def allow(self, left: Any) -> Any:
        # `&` and not `and`: the result depends on the data, so a branch on it would be mispredicted.
        is_allowed = (left.weight >= self.min_weight) & (self.node_weight - left.weight >= self.min_weight)
        if self.min_rows > 0:
            is_allowed &= (left.n_rows >= self.min_rows) & (self.node_rows - left.n_rows >= self.min_rows)
        return is_allowed


@with_methods
class NoLimits(NamedTuple):
    """For a scorer that gives next to no gain to a cut with an empty side."""

    unused: bool = False  # Numba needs a record to have a field

    def allow(self, left: Any) -> Any:
        return True


@inlined
def scan_histogram(scorer: Any, limits: Any, best: Any, n_bins: Any, has_missing: Any) -> Any:
    """Offer every cut to `best`, and return the result.

    Cuts with the missing values on the right come first, then those with them on the left, each from low to high.
    """
    for first_left in range(1 if has_missing else 0, -1, -1):
        missing_goes_right = first_left == 1
        # The highest bin can be on the left only if the missing values are there to make a right side.
        end = np.int64(n_bins) if missing_goes_right else np.int64(n_bins) - 1
        left = scorer.empty_side()
        for position in range(first_left, end):
            left = scorer.add_bin(left, np.uint64(position))
            best = _offer(scorer, limits, best, left, position, missing_goes_right)
    return best


@inlined
def offer_one_cut(scorer: Any, limits: Any, best: Any, last_left: int, missing_goes_right: bool) -> Any:
    """As `scan_histogram`, for a cut that was chosen at random."""
    left = scorer.empty_side()
    for position in range(1 if missing_goes_right else 0, last_left + 1):
        left = scorer.add_bin(left, np.uint64(position))
    return _offer(scorer, limits, best, left, last_left, missing_goes_right)


@inlined
def _offer(scorer: Any, limits: Any, best: Any, left: Any, last_left: int, missing_goes_right: bool) -> Any:
    cut = Cut(
        last_left=last_left,
        missing_goes_right=missing_goes_right,
        left=left,
        gain=scorer.gain(left),
        is_allowed=limits.allow(left),
    )
    return best.updated(scorer, cut)
