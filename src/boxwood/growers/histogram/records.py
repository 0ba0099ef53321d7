"""What the kernels of a binned tree pass to each other."""

from typing import NamedTuple

import numpy as np

from boxwood.binning.table import MAX_BINS
from boxwood.runtime.arrays import Array, Floats, Ints

MOST_LINES = 32  # columns that are counted in one pass over a node's rows
CELLS_PER_PASS = 6144  # few enough to stay in the nearest caches
# The smaller child is always grown first, so few nodes ever wait.
MOST_WAITING = 40

BINNED_COLUMN = np.dtype([("offset", np.uint64), ("bins", np.uint32), ("has_missing", np.uint32)])

# A node that waits to be grown. The first `n_spent` of `Bench.order` are columns that cannot split it.
# Its codes are among `near_rows` rows, which end at `near_end` in `DenseCodes.near`, or else in the table.
PENDING = np.dtype(
    [(name, np.int32) for name in ("node", "start", "end", "depth", "n_spent", "width", "near_end", "near_rows")]
)

# The node being grown, and its best cut so far.
CURRENT = np.dtype(
    [
        ("weight", np.float64),
        ("loss", np.float64),
        ("centre", np.float64),  # the mean, as this plus `shift`
        ("shift", np.float64),
        ("key", np.int64),  # see `histograms.key_of`
        ("column", np.int64),
        ("low", np.int64),  # the codes on either side of the cut
        ("high", np.int64),
        ("missing_child", np.int64),
        ("width", np.int64),  # cells per bin
        ("draws", np.int64),
        ("seed", np.uint64),
        ("n_waiting", np.int64),
        ("n_nodes", np.int64),
        ("n_totals", np.int64),
    ]
)

BUD = np.dtype(
    [
        ("weight", np.float64),
        ("loss", np.float64),
        ("value", np.float64),
        ("count", np.int32),
        ("column", np.int32),
        ("link", np.int32),  # the first child, or a leaf's first entry among the class totals
        ("detail", np.int32),  # the edge × 4 + `missing_child` + 1, or a leaf's number of entries
    ]
)


class Bench(NamedTuple):
    """One thread's room."""

    waiting: Array
    order: Ints
    buds: Array
    # A line is one column's table of sums by bin.
    line_column: Ints
    line_offset: Ints
    line_start: Ints
    line_groups: Ints
    masks: Ints  # which codes each line has
    ranks: Ints  # how many it has before each word of the mask
    group_code: Ints
    cells: Floats


def make_bench(n_rows: int, width: int) -> Bench:
    return Bench(
        np.empty(MOST_WAITING, PENDING),
        np.empty(0, np.uint32),  # each tree brings its own
        np.empty(2 * n_rows, BUD),
        np.empty(MOST_LINES, np.uint32),
        np.empty(MOST_LINES + 3, np.uint64),
        np.empty(MOST_LINES + 3, np.uint32),
        np.empty(MOST_LINES, np.uint32),
        np.zeros(4 * MOST_LINES, np.uint64),
        np.empty(4 * MOST_LINES, np.uint32),
        np.empty(MAX_BINS + 1, np.int32),
        np.zeros(max(CELLS_PER_PASS, 4 * MAX_BINS * (width + 1)) + MAX_BINS * (width + 1)),
    )
