"""The table as the search sees it: bin codes, targets, and what it needs to know of each column."""

from typing import NamedTuple

import numpy as np

from boxwood.binning.table import MISSING_BIN, BinnedTable
from boxwood.binning.targets import WeightedTargets
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.splitting.association import FEW_CATEGORIES

FIRST_VALUE_BIN = MISSING_BIN + 1  # here every column has a bin for missing values

SEARCH_COLUMN = np.dtype(
    [
        ("direction", np.int32),  # of its monotone constraint: 1 for rising, -1 for falling, or 0
        ("is_categorical", np.bool_),
        ("penalised_share", np.float64),  # the share of its categories that are beyond the first FEW_CATEGORIES
        ("residual_variance", np.float64),  # of the target within its categories, over the whole table
    ],
    align=True,
)


class SearchTable(NamedTuple):
    binned: BinnedTable
    targets: WeightedTargets  # the weights add up to the effective number of rows
    columns: Array  # of SEARCH_COLUMN, for those that can be cut; `ObliqueSearch` adds one more to `binned`


def make_search_table(
    binned: BinnedTable, targets: WeightedTargets, is_categorical: Flags, unexplained: Floats, directions: Ints | None
) -> SearchTable:
    """`unexplained` is by column: the share of the target's variance that is left within its categories."""
    columns = np.zeros(len(is_categorical), SEARCH_COLUMN)
    columns["is_categorical"] = is_categorical
    if directions is not None:
        columns["direction"] = directions
    n_categories = np.maximum(binned.n_bins[is_categorical] - FIRST_VALUE_BIN, 1)
    columns["penalised_share"][is_categorical] = np.maximum(1 - FEW_CATEGORIES / n_categories, 0.0)
    columns["residual_variance"] = unexplained * _variance(targets)
    return SearchTable(binned=binned, targets=targets, columns=columns)


def _variance(targets: WeightedTargets) -> float:
    total_weight = targets.weight.sum()
    means = np.bincount(targets.slot, targets.amount) / total_weight
    mean_square = (targets.amount**2 / targets.weight).sum() / total_weight
    return float(mean_square - (means**2).sum())
