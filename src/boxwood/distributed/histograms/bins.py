"""Bins that are agreed once, so that every block of rows can be coded on its own."""

from typing import NamedTuple

import numpy as np

from boxwood.binning.cut_points import cut_points
from boxwood.binning.equal_weight import bin_starts
from boxwood.binning.supervised import MOST_BINS
from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.growers.histogram.binned import signal_for
from boxwood.growers.histogram.coding import Codes, code_table
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.runtime.matrices import Matrix, as_matrix

TILE = 64


class Bins(NamedTuple):
    """All columns' bins, end to end. A row's code counts from its column's start; missing values come first."""

    starts: Ints
    values: Floats  # a bin's one value, or else its upper edge; NaN for missing
    has_missing: Flags
    is_merged: Flags  # whether the column has several values to a bin
    is_category: Flags

    def of_column(self, column: int) -> Floats:
        return self.values[self.starts[column] : self.starts[column + 1]]

    @property
    def most_codes(self) -> int:
        return int(np.diff(self.starts).max())

    def code(self, table: Array) -> Ints:
        codes = np.empty(table.shape, np.min_scalar_type(self.most_codes - 1))
        fixed = Bins._make(map(read_only, self))
        _code(as_matrix(table), fixed, np.empty(TILE), np.empty(TILE, np.uint32), codes)
        return codes

    def decode(self, codes: Ints) -> Floats:
        """A table that every tree on these bins treats as it does the true one."""
        table = np.empty(codes.shape, order="F")
        for column in range(codes.shape[1]):
            self.of_column(column).take(codes[:, column], out=table[:, column], mode="clip")
        return table

    def by_code(self) -> Floats:
        """Codes by columns."""
        table = np.zeros((self.most_codes, len(self.is_merged)), order="F")
        for column in range(table.shape[1]):
            table[: len(self.of_column(column)), column] = self.of_column(column)
        return table

    def edges(self) -> dict[int, Floats]:
        """Of the merged columns."""
        return {
            at: self.of_column(at)[int(self.has_missing[at]) : -1] for at in np.flatnonzero(self.is_merged).tolist()
        }

    def for_forest(self, schema: Schema) -> Codes:
        """Without any rows."""
        edges = np.full((schema.width, MOST_BINS), np.inf)
        for column, first in enumerate(self.has_missing.astype(int).tolist()):
            values = self.of_column(column)[first:]
            edges[column, first:][: len(values) - 1] = (
                values[:-1] if self.is_merged[column] else _between(values[:-1], values[1:], schema, column)
            )
        no_rows, no_gaps = np.empty((schema.width, 0), np.uint8), np.empty((0, 2))
        return Codes(no_rows, np.diff(self.starts), self.has_missing.astype(int), edges, no_gaps)


def agree_bins(
    sample: Sample, distinct: list[Floats | None], has_missing: Flags, max_bins: int, is_for_forest: bool
) -> Bins:
    """`distinct` has the whole table's values, for the columns that have few. The others are cut by `sample`."""
    schema, is_category = sample.schema, sample.schema.n_categories > 0
    signal = signal_for(sample) if is_for_forest else None
    values, is_merged = [], np.zeros(schema.width, np.bool_)
    for column, (own, gap) in enumerate(zip(distinct, has_missing.astype(int).tolist(), strict=True)):
        most = min(max_bins, MOST_BINS - gap) if is_for_forest else max_bins
        if own is None or (len(own) > most and not is_category[column]):
            is_merged[column] = True
            if signal is None:
                edges = _even_edges(sample, column, most)
            else:
                coded = code_table(sample.table[:, [column]], signal, most, 1)
                low, high = coded.gaps[0, coded.has_missing[0] : coded.bins[0] - 1].T
                edges = _between(low, high, schema, column)
            own = np.append(edges, np.nextafter(edges[-1:], np.inf))
        values.append(np.concatenate(([np.nan] * gap, own if len(own) else [0.0])))
    starts = np.cumsum([0, *map(len, values)], dtype=np.int64)
    return Bins(starts, np.concatenate(values), has_missing, is_merged, is_category)


def _even_edges(sample: Sample, column: int, most: int) -> Floats:
    cells = sample.table[:, column].astype(np.float64)
    present = ~np.isnan(cells)
    values, places = np.unique(cells[present], return_inverse=True)
    starts = bin_starts(np.bincount(places, sample.weights()[present]).astype(np.float64), most)
    return _between(values[starts - 1], values[starts], sample.schema, column)


def _between(low: Floats, high: Floats, schema: Schema, column: int) -> Floats:
    return cut_points(schema, np.full(len(low), column), low.copy(), high.copy())


@kernel
def _code(table: Matrix, bins: Bins, cells: Floats, found: Ints, codes: Ints) -> None:
    """Binary searches without branches, a tile of rows in step."""
    for first in range(0, codes.shape[0], TILE):
        size = min(TILE, codes.shape[0] - first)
        for column in range(codes.shape[1]):
            gap = np.int64(bins.has_missing[column])
            values = bins.values[bins.starts[column] + gap : bins.starts[column + 1]]
            for row in range(size):
                cells[row], found[row] = table.at(first + row, column), 0
            remaining = len(values)
            while remaining > 1:
                half = remaining >> 1
                for row in range(size):
                    found[row] += half * (values[np.uint64(found[row] + half - 1)] < cells[row])
                remaining -= half
            for row in range(size):
                codes[first + row, column] = (found[row] + gap) * (cells[row] == cells[row])
