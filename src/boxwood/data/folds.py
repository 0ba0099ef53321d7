"""Dividing rows for cross-validation, the same way every time."""

import numpy as np

from boxwood.runtime.arrays import Ints


def assign_folds(n_rows: int, n_folds: int, labels: Ints | None = None) -> Ints:
    """Each row's fold. Rows are shuffled, since tables are often sorted; each class is spread evenly."""
    order = np.random.RandomState(0).permutation(n_rows)  # unlike default_rng, the same in every NumPy
    if labels is not None:
        order = order[np.argsort(labels[order], kind="stable")]
    folds = np.empty(n_rows, np.int32)
    folds[order] = np.arange(n_rows) % n_folds
    return folds
