"""From a sample to the binned `Field` that the search works on."""

import numpy as np

from boxwood.growing.coarsening import Signal, bin_columns, variance_within
from boxwood.growing.sorting import dense_lists
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.threads import run_tasks
from boxwood.shaping.compact.records import COLUMN, MISSING_BIN, Field

ORDERED_BINS = 255
MOST_CODES = 1 << 16
# A condition over this few categories is as cheap as a threshold.
FREE_LEVELS = 8


def make_field(
    table: Array, n_categories: Ints, signal: Signal, costs: Floats, slopes: Ints | None, threads: int
) -> Field:
    n_rows, width = table.shape
    codes, columns = np.empty((width, n_rows), np.uint16), np.zeros(width, COLUMN)
    columns["is_category"], columns["slope"] = n_categories > 0, 0 if slopes is None else slopes
    ordered = np.flatnonzero(n_categories == 0)
    if len(ordered):
        entries = dense_lists(table if len(ordered) == width else table[:, ordered], threads).entries
        entries = entries.reshape(len(ordered), n_rows)

    def code(_: int, column: int) -> None:
        about = columns[column]
        if about["is_category"]:
            about["bins"] = _code_categories(table[:, column], signal.weight, codes[column])
            about["per_level"] = max(0.0, 1 - FREE_LEVELS / max(about["bins"] - 1, 1))
            about["noise"] = variance_within(codes[column], signal) if about["per_level"] else 0.0
        else:
            listed = entries[np.searchsorted(ordered, column)]
            most, first_code = np.array([[ORDERED_BINS], [MISSING_BIN + 1]])
            about["bins"] = bin_columns(listed[None], signal, most, first_code, codes[column][None], False)[0][0]

    run_tasks(code, range(width), threads)
    return Field(codes, columns, signal.slot, signal.amount, signal.weight, costs)


def _code_categories(cells: Floats, weight: Floats, codes: Ints) -> int:
    """If there are more than codes, the rarest go with the missing values. Returns the number of bins."""
    shifted = np.nan_to_num(cells + 1).astype(np.intp)
    weights = np.bincount(shifted, weight)
    weights[MISSING_BIN] = np.inf
    kept = np.sort(np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), MOST_CODES)])
    lookup = np.zeros(len(weights), np.uint16)
    lookup[kept] = np.arange(len(kept))
    lookup.take(shifted, out=codes)
    return len(kept)
