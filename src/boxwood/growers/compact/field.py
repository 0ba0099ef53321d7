"""From a sample to the binned `Field` that the search works on."""

import numpy as np

from boxwood.binning.supervised import Signal, bin_columns
from boxwood.growers.compact.records import COLUMN, MISSING_BIN, Field
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.threads import run_tasks
from boxwood.sorting.presort import dense_lists
from boxwood.splitting.association import FEW_CATEGORIES
from boxwood.splitting.screening import category_codes

ORDERED_BINS = 255
MOST_CODES = 1 << 16


def make_field(
    table: Array,
    n_categories: Ints,
    unexplained: Floats,
    signal: Signal,
    costs: Floats,
    slopes: Ints | None,
    threads: int,
) -> Field:
    """`unexplained` is by column: the share of the variance that is left within its categories."""
    n_rows, width = table.shape
    codes, columns = np.empty((width, n_rows), np.uint16), np.zeros(width, COLUMN)
    columns["is_category"], columns["slope"] = n_categories > 0, 0 if slopes is None else slopes
    columns["noise"] = unexplained * _variance(signal)
    ordered = np.flatnonzero(n_categories == 0)
    if len(ordered):
        entries = dense_lists(table if len(ordered) == width else table[:, ordered], threads).entries
        entries = entries.reshape(len(ordered), n_rows)

    def code(_: int, column: int) -> None:
        about = columns[column]
        if about["is_category"]:
            about["bins"] = _code_categories(table[:, column], signal.weight, codes[column])
            about["per_level"] = max(0.0, 1 - FEW_CATEGORIES / max(about["bins"] - 1, 1))
        else:
            listed = entries[np.searchsorted(ordered, column)]
            most, first_code = np.array([[ORDERED_BINS], [MISSING_BIN + 1]])
            about["bins"] = bin_columns(listed[None], signal, most, first_code, codes[column][None], False)[0][0]

    run_tasks(code, range(width), threads)
    return Field(codes, columns, signal.slot, signal.amount, signal.weight, costs)


def _variance(signal: Signal) -> float:
    total = signal.weight.sum()
    means = np.bincount(signal.slot, signal.amount) / total
    return float((signal.amount**2 / signal.weight).sum() / total - (means**2).sum())


def _code_categories(cells: Floats, weight: Floats, codes: Ints) -> int:
    """If there are more than codes, the rarest go with the missing values. Returns the number of bins."""
    shifted = category_codes(cells)
    weights = np.bincount(shifted, weight)
    weights[MISSING_BIN] = np.inf
    kept = np.sort(np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), MOST_CODES)])
    lookup = np.zeros(len(weights), np.uint16)
    lookup[kept] = np.arange(len(kept))
    lookup.take(shifted, out=codes)
    return len(kept)
