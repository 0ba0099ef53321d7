"""The records that the histogram grower's kernels pass to each other, and a thread's workspace."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.table import MAX_BINS
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import inlined

# A node's histograms are filled and scanned in batches of columns, small enough to stay in the nearest caches.
MAX_BATCH_COLUMNS = 32
BATCH_CELLS = 6144
MASK_WORDS = MAX_BINS // 64  # a histogram's mask has one bit for each code
# The smaller child is always grown first, so the stack holds at most about log₂(rows) nodes.
STACK_SIZE = 40

BINNED_COLUMN = np.dtype(
    [
        ("offset", np.uint64),  # of its code for row 0, in a dense table
        ("n_bins", np.uint32),
        ("has_missing_bin", np.uint32),
    ]
)

# A node on the stack, which waits to be grown.
PENDING_NODE = np.dtype(
    [
        ("id", np.int32),
        ("start", np.int32),  # its rows, in the row buffer of its depth
        ("end", np.int32),
        ("depth", np.int32),
        ("n_constant", np.int32),  # how many columns are known not to split it; see `feature_sampling.py`
        ("n_classes", np.int32),  # that its rows have; 0 for regression
        ("copy_end", np.int32),  # where the copied rows that include its own end in `DenseLayout.copies`; 0 if none
        ("n_table_rows", np.int32),  # the number of those rows, or else of the whole table's
    ]
)

# The node that is being grown.
CURRENT_NODE = np.dtype(
    [
        ("stack_index", np.int64),
        ("n_rows", np.int64),
        ("n_constant", np.int64),
        ("n_slots", np.int64),  # sums in a bin: one for each of its classes, or two for regression
        ("weight", np.float64),
        ("loss", np.float64),  # weight × impurity; 0 only if it is pure
        ("terms", np.float64),  # for classes: as in `NodeSums`
        ("pivot", np.float64),  # for regression: one of its targets
        ("mean_offset", np.float64),  # its mean less `pivot`; kept apart, they lose no precision to a large mean
        # Its best split so far:
        ("key", np.int64),  # see `cuts.BestKey`
        ("column", np.int64),
        ("last_left_code", np.int64),
        ("first_right_code", np.int64),  # `MAX_BINS` if only missing values go right
        ("missing_child", np.int64),  # `UNDECIDED` if none of its rows has a missing value there
    ]
)

# What carries over from node to node, and from one call of the kernel to the next.
TREE_STATE = np.dtype(
    [
        ("max_features", np.int64),
        ("seed", np.uint64),
        ("n_draws", np.int64),  # of random numbers, so far
        ("n_pending", np.int64),
        ("n_nodes", np.int64),
        ("n_leaf_totals", np.int64),  # see `ClassStatistics.leaf_classes`
    ]
)

NO_EDGE = MAX_BINS - 1  # as `edge`: the cut lies above every value, and parts the missing values from the rest

# What is kept of a node.
GROWN_NODE = np.dtype(
    [
        ("weight", np.float64),
        ("loss", np.float64),
        ("mean", np.float64),  # for regression
        ("n_rows", np.int32),
        ("column", np.int32),  # `NO_SPLIT` for a leaf
        # Of a split:
        ("first_child", np.int32),
        ("edge", np.int16),  # the code whose upper edge is the threshold
        ("missing_child", np.int16),
        # Of a classifier's leaf, its entries in `ClassStatistics.leaf_classes`:
        ("first_total", np.int32),
        ("n_totals", np.int32),
    ]
)


class HistogramBatch(NamedTuple):
    """The form of the histograms that are in the workspace."""

    n_columns: np.uint64
    stride: np.uint64  # as in `Histogram`
    counts_rows: bool
    is_compressed: bool  # whether they have only the bins that have rows; see `bit_masks.py`


class HistogramWorkspace(NamedTuple):
    """The buffers of one thread, which it reuses for all its trees."""

    cut_chooser: Any  # `BestCuts` or `RandomCuts`
    stack: Array  # of `PENDING_NODE`
    nodes: Array  # of `GROWN_NODE`
    column_order: Ints  # see `feature_sampling.py`
    # For each histogram of the batch:
    columns: Ints
    offsets: Ints  # its column's `offset`
    starts: Ints  # its first cell; one more entry ends the last histogram
    n_bins: Ints
    masks: Ints  # `MASK_WORDS` each: the codes that the node's rows have
    bins_before: Ints  # for each word of `masks`, the bits that are set in the histogram's earlier words
    cells: Floats  # all 0 between batches
    bin_codes: Ints  # for one histogram at a time, the code of each bin


@inlined
def max_batch_cells(n_slots: int) -> int:
    """A batch takes no more columns once it has this many cells. There is always room for four."""
    return max(BATCH_CELLS, 4 * MAX_BINS * (n_slots + 1))


def histogram_workspace(cut_chooser: Any, n_rows: int, n_slots: int, n_columns: int) -> HistogramWorkspace:
    padded = MAX_BATCH_COLUMNS + 3  # columns are read four at a time
    return HistogramWorkspace(
        cut_chooser=cut_chooser,
        stack=np.empty(STACK_SIZE, PENDING_NODE),
        nodes=np.empty(2 * n_rows, GROWN_NODE),
        column_order=np.empty(n_columns, np.uint32),
        columns=np.empty(MAX_BATCH_COLUMNS, np.uint32),
        offsets=np.empty(padded, np.uint64),
        starts=np.empty(padded, np.uint32),
        n_bins=np.empty(MAX_BATCH_COLUMNS, np.uint32),
        masks=np.zeros(MASK_WORDS * MAX_BATCH_COLUMNS, np.uint64),
        bins_before=np.empty(MASK_WORDS * MAX_BATCH_COLUMNS, np.uint32),
        cells=np.zeros(max_batch_cells(n_slots) + MAX_BINS * (n_slots + 1)),
        bin_codes=np.empty(MAX_BINS + 1, np.int32),
    )
