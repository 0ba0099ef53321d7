"""The table as small whole numbers, called codes: each cell's category, bin, or rank among its column's values."""

from typing import NamedTuple

import numpy as np

from boxwood.binning.dense import category_codes
from boxwood.binning.equal_weight import bin_starts
from boxwood.data.sample import Sample
from boxwood.data.schema import LEVELLED, ColumnKind
from boxwood.growers.multiway.weights import evidence_factors, sample_error_weights
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.scaling import power_of_two_near
from boxwood.runtime.threads import map_tasks
from boxwood.sorting.lists import FLAG_BITS, NEW_VALUE
from boxwood.sorting.presort import dense_lists
from boxwood.splitting.association import FEW_CATEGORIES


class DiscreteTable(NamedTuple):
    """C4.5 needs every distinct value, so a code has 32 bits. A missing value has its column's highest code."""

    codes: Ints  # columns by rows
    missing_code: Ints  # by column; it is also the number of other codes
    is_ordered: Flags  # by column
    must_beat_chance: Flags  # by column: whether it has so many categories that `many_valued.py` tests it
    code_offset: Ints  # by column: where its codes start in `lowest`
    lowest: Floats  # the least value that each code stands for
    target: Floats  # a class number, or an amount scaled to about 1
    n_classes: int  # 0 for regression
    # The rest are empty unless the growth weights differ from numbers of rows. See `weights.py`.
    evidence: Floats
    error_weight: Floats


class _CodeRanges(NamedTuple):
    """The least and the greatest value that each of a column's codes stands for."""

    lowest: Floats
    highest: Floats


def discretise(
    sample: Sample, growth_weight: Floats, max_bins: int | None, threads: int
) -> tuple[DiscreteTable, Floats]:
    """The table, and the greatest value of each code, laid out like `lowest`. No kernel needs those.

    With `max_bins`, a column of numbers or dates that has more values is cut into bins of equal weight.
    """
    n_rows, n_columns = sample.table.shape
    kinds = [sample.schema.column(column).kind for column in range(n_columns)]
    numeric = [column for column in range(n_columns) if kinds[column] not in LEVELLED]
    sorted_entries = _sorted_entries(sample.table, numeric, threads)
    codes = np.empty((n_columns, n_rows), np.int32)
    weight = sample.weights()

    def encode(_: int, column: int) -> _CodeRanges:
        cells = sample.table[:, column]
        if column in sorted_entries:
            return _encode_numbers(cells, sorted_entries[column], weight, max_bins, codes[column])
        return _encode_categories(cells, len(sample.schema.column(column).levels), codes[column])

    ranges = map_tasks(encode, range(n_columns), threads)
    n_codes = np.array([len(column.lowest) for column in ranges])
    target = sample.target[:, 0].astype(np.float64)
    if sample.n_classes is None:
        target /= power_of_two_near(np.abs(target).max())
    table = DiscreteTable(
        codes=codes,
        missing_code=n_codes,
        is_ordered=np.array([kind not in (ColumnKind.CATEGORY, ColumnKind.BOOLEAN) for kind in kinds]),
        must_beat_chance=_has_many_categories(sample),
        code_offset=np.cumsum(n_codes) - n_codes,
        lowest=np.concatenate([column.lowest for column in ranges], dtype=np.float64),
        target=target,
        n_classes=0 if sample.n_classes is None else int(sample.n_classes[0]),
        evidence=evidence_factors(sample, growth_weight),
        error_weight=sample_error_weights(sample, growth_weight),
    )
    return table, np.concatenate([column.highest for column in ranges], dtype=np.float64)


def _sorted_entries(table: Array, columns: list[int], threads: int) -> dict[int, Ints]:
    if not columns:
        return {}
    if len(columns) < table.shape[1]:
        table = np.asfortranarray(table[:, columns])
    entries = dense_lists(table, threads).entries.reshape(len(columns), -1)
    return dict(zip(columns, entries, strict=True))


def _encode_categories(cells: Floats, n_categories: int, codes: Ints) -> _CodeRanges:
    codes[:] = np.fmin(cells, n_categories)  # fmin turns NaN into the missing code
    values = np.arange(n_categories, dtype=np.float64)
    return _CodeRanges(lowest=values, highest=values)


def _encode_numbers(cells: Floats, entries: Ints, weight: Floats, max_bins: int | None, codes: Ints) -> _CodeRanges:
    rows = (entries >> FLAG_BITS).astype(np.intp)  # in rising order of value, with missing values last
    # Code k has the sorted rows from bounds[k] up to bounds[k + 1]. The missing values start at the last bound.
    bounds = np.flatnonzero(entries & NEW_VALUE != 0)
    if not np.isnan(cells[rows[-1]]):
        bounds = np.append(bounds, len(rows))
    if max_bins is not None and len(bounds) - 1 > max_bins:
        value_weights = np.add.reduceat(weight[rows[: bounds[-1]]], bounds[:-1])
        bounds = bounds[np.concatenate(([0], bin_starts(value_weights, max_bins), [-1]))]
    rows_per_code = np.diff(bounds, append=len(rows))
    codes[rows] = np.arange(len(bounds), dtype=np.int32).repeat(rows_per_code)
    return _CodeRanges(lowest=cells[rows[bounds[:-1]]], highest=cells[rows[bounds[1:] - 1]])


def _has_many_categories(sample: Sample) -> Flags:
    """By column, ordered categories included."""
    flags = np.zeros(sample.schema.width, np.bool_)
    for index, column in sample.schema.others.items():
        if len(column.levels) > FEW_CATEGORIES:
            rows_by_category = np.bincount(category_codes(sample.table[:, index]))[1:]
            flags[index] = np.count_nonzero(rows_by_category) > FEW_CATEGORIES
    return flags
