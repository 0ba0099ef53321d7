"""The distance between two rows, and coordinates in which a library can look for near ones.

Squared, it is the sum over number columns of (difference / standard deviation)², and 2 for each category
column that differs: as much as two random numbers do on average.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.baselines.moments import moments_of
from boxwood.data.schema import ColumnKind, Schema
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import inlined

MISMATCH = 2.0
# Columns of more categories get no coordinates. Distances there are then too short, which loses no neighbour.
MOST_LEVELS_EMBEDDED = 48
FARTHEST = 1e15
NO_COLUMNS = np.empty(0, np.int64)


class Points(NamedTuple):
    numbers: Floats  # halved, so that no difference overflows
    codes: Ints  # 0 for missing


class Metric:
    """Learnt from the training rows. A missing number stands at the mean, and an infinite one at the nearer end.

    The category columns in `skipped` play no part.
    """

    def __init__(self, table: Array, schema: Schema, scales: bool, threads: int, skipped: Ints = NO_COLUMNS) -> None:
        levels = schema.n_categories + 2 * schema.has_kind(ColumnKind.BOOLEAN)
        self.number_columns = np.flatnonzero(levels == 0)
        self.category_columns = np.setdiff1d(np.flatnonzero(levels), skipped)
        self.levels = levels[self.category_columns] + 1
        one_group = np.zeros(len(table), np.uint32)
        moments = moments_of(table, self.number_columns, one_group, 1, np.ones(len(table)), threads)
        self.low = moments.low / 2
        self.high = moments.high / 2
        # Rounded to single precision, so that the order in which the rows were added up leaves no trace.
        mean = moments.means[:, 0].astype(np.float32)
        deviation = np.sqrt(moments.variances[:, 0]).astype(np.float32)
        self.centre = self.low + mean * (self.high - self.low)
        spread = deviation * (self.high - self.low)
        if scales:
            with np.errstate(divide="ignore", over="ignore"):
                self.scale = np.where(spread > 0, np.minimum(1 / spread, 1e300), 0.0)
        else:
            self.scale = np.full(len(spread), 2.0)  # which undoes the halving
        self.is_fully_embedded = bool((self.levels <= MOST_LEVELS_EMBEDDED).all())

    def points(self, table: Array) -> Points:
        cells = table if len(self.number_columns) == table.shape[1] else table[:, self.number_columns]
        numbers = np.multiply(cells, 0.5, dtype=np.float64, order="C")
        if not np.isfinite(numbers).all():
            stand_in = np.where(np.isnan(numbers), self.centre, numbers.clip(self.low, self.high))
            np.copyto(numbers, stand_in, where=~np.isfinite(numbers))
        codes = np.nan_to_num(table[:, self.category_columns] + 1).astype(np.int32, order="C")
        is_known = (codes > 0) & (codes < self.levels)
        return Points(numbers=numbers, codes=np.where(is_known, codes, 0).astype(np.int32))

    def coordinates(self, points: Points) -> Floats:
        """Never farther apart than the rows are."""
        embedded = np.flatnonzero(self.levels <= MOST_LEVELS_EMBEDDED)
        width = len(self.scale)
        firsts = width + np.cumsum(np.append(0, self.levels[embedded]))
        coordinates = np.zeros((len(points.numbers), max(firsts[-1], 1)))
        with np.errstate(over="ignore"):
            numbers = np.subtract(points.numbers, self.centre, out=coordinates[:, :width])
            np.clip(np.multiply(numbers, self.scale, out=numbers), -FARTHEST, FARTHEST, out=numbers)
        np.put_along_axis(coordinates, firsts[:-1] + points.codes[:, embedded], (MISMATCH / 2) ** 0.5, axis=1)
        return coordinates


@inlined
def squared_distance(first: Points, row: Any, second: Points, other: Any, scale: Floats) -> Any:
    """Rounded, so that distances that differ only in their last bits tie."""
    total = 0.0
    mismatches = 0
    for column in range(len(scale)):
        total += ((first.numbers[row, column] - second.numbers[other, column]) * scale[column]) ** 2
    for column in range(first.codes.shape[1]):
        mismatches += first.codes[row, column] != second.codes[other, column]
    return _without_last_bits(min(total + MISMATCH * mismatches, 1e300))


@inlined
def _without_last_bits(value: float) -> Any:
    """Rounded to the nearest float whose last twelve bits are 0."""
    bits = np.float64(value).view(np.int64)
    return np.int64((bits + 0x800) & ~0xFFF).view(np.float64)
