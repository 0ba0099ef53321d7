"""The parameters of a binary tree, and the records in which kernels read them."""

import math
from dataclasses import dataclass

import numpy as np

from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.splitting.oblique.proposal import ObliqueOptions
from boxwood.splitting.records import COLUMN_INFO, SPLIT_RULES
from boxwood.splitting.screening import Screening


@dataclass(frozen=True)
class TreeParameters:
    """scikit-learn's parameters, with shares of the table already turned into counts."""

    criterion: str  # a name in the registry
    random_cuts: bool = False  # splitter="random"
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    monotone: Ints | None = None  # by column: 1 if predictions may only rise with it, -1 if only fall, else 0
    max_bins: int | None = None
    oblique: ObliqueOptions | None = None  # None if every split is on one column
    seed: int | None = None  # None if nothing is left to chance

    def is_random(self, n_columns: int) -> bool:
        samples_columns = self.max_features is not None and self.max_features < n_columns
        return self.random_cuts or samples_columns


def column_info_for(parameters: TreeParameters, screening: Screening) -> Array:
    """A `COLUMN_INFO` for each column. The grower fills in `n_values`."""
    columns = np.zeros(len(screening.free_categories), COLUMN_INFO)
    columns["rank"] = np.arange(len(columns))
    columns["free_categories"] = screening.free_categories
    if parameters.seed is not None:
        np.random.default_rng(parameters.seed).shuffle(columns["rank"])
    if parameters.monotone is not None:
        columns["direction"] = parameters.monotone
    return columns


def split_rules_for(parameters: TreeParameters, total_weight: float, impurity_unit: float, n_rows: int) -> Record:
    """A `SPLIT_RULES`, in the units of the kernels. Counts are capped by `n_rows`, so that any of them fits."""
    rules = np.zeros(1, SPLIT_RULES)[0]
    rules["max_depth"] = min(parameters.max_depth or n_rows, n_rows)
    rows_to_split = max(parameters.min_samples_split, 2 * parameters.min_samples_leaf)
    rules["min_rows_to_split"] = min(rows_to_split, n_rows + 1)
    rules["min_leaf_rows"] = min(parameters.min_samples_leaf, n_rows)
    # A leaf of exactly the least weight passes despite rounding. Without a limit, so does one whose weight cancels.
    least_weight = parameters.min_weight_fraction_leaf * total_weight * (1 - 1e-12)
    rules["min_leaf_weight"] = least_weight or -math.inf
    if least_gain := parameters.min_impurity_decrease * total_weight:
        rules["min_gain"] = least_gain / impurity_unit if impurity_unit else math.inf
    rules["random_cuts"] = parameters.random_cuts
    rules["is_monotone"] = parameters.monotone is not None
    return rules
