"""From a sample to the binned `Field` that the search works on."""

import numpy as np

from boxwood.binning.dense import bin_table_with_categories
from boxwood.binning.targets import WeightedTargets
from boxwood.growers.compact.records import COLUMN, Field
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.splitting.association import FEW_CATEGORIES


def make_field(
    table: Array,
    n_categories: Ints,
    unexplained: Floats,
    signal: WeightedTargets,
    costs: Floats,
    slopes: Ints | None,
    threads: int,
) -> Field:
    """`unexplained` is by column: the share of the variance that is left within its categories."""
    binned = bin_table_with_categories(table, n_categories > 0, signal, threads)
    columns = np.zeros(table.shape[1], COLUMN)
    columns["is_category"], columns["slope"] = n_categories > 0, 0 if slopes is None else slopes
    columns["noise"] = unexplained * _variance(signal)
    columns["bins"] = binned.n_bins
    per_level = np.maximum(0.0, 1 - FEW_CATEGORIES / np.maximum(binned.n_bins - 1, 1))
    columns["per_level"] = np.where(n_categories > 0, per_level, 0.0)
    return Field(binned.codes, columns, signal.slot, signal.amount, signal.weight, costs)


def _variance(signal: WeightedTargets) -> float:
    total = signal.weight.sum()
    means = np.bincount(signal.slot, signal.amount) / total
    return float((signal.amount**2 / signal.weight).sum() / total - (means**2).sum())
