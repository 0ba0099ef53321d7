"""Bins that are fixed once from a sample, so that each block of a large table can be binned on its own."""

from typing import NamedTuple

import numpy as np

from boxwood.binning.cut_points import cut_points
from boxwood.binning.dense import bin_table
from boxwood.binning.equal_weight import bin_starts
from boxwood.binning.table import MAX_BINS, MISSING_BIN, BinEdges, BinnedTable
from boxwood.binning.targets import WeightedTargets, sample_targets
from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.runtime.matrices import Matrix, as_matrix

ROWS_PER_TILE = 64


class BinMapper(NamedTuple):
    """Maps values to codes and back. All columns' bins lie end to end, and a code counts from its column's first."""

    starts: Ints  # each column's first bin, and then the number of all bins
    values: Floats  # per bin: its one value or, in a merged column, its upper edge; NaN for the missing values' bin
    has_missing_bin: Flags
    is_merged: Flags  # per column: whether it has several values to a bin
    is_category: Flags

    def of_column(self, column: int) -> Floats:
        return self.values[self.starts[column] : self.starts[column + 1]]

    @property
    def max_bins(self) -> int:
        """Of the column that has most."""
        return int(np.diff(self.starts).max())

    def transform(self, table: Array) -> Ints:
        """The codes, as rows by columns."""
        codes = np.empty(table.shape, np.min_scalar_type(self.max_bins - 1))
        mapper = BinMapper._make(map(read_only, self))  # as it is when unpickled, so that one kernel serves
        _find_codes(as_matrix(table), mapper, np.empty(ROWS_PER_TILE), np.empty(ROWS_PER_TILE, np.uint32), codes)
        return codes

    def inverse_transform(self, codes: Ints) -> Floats:
        """A table that every tree on these bins treats as it does the true one."""
        table = np.empty(codes.shape, order="F")
        for column in range(codes.shape[1]):
            self.of_column(column).take(codes[:, column], out=table[:, column], mode="clip")
        return table

    def values_by_code(self) -> Floats:
        """A table whose row i has each column's value for the code i."""
        table = np.zeros((self.max_bins, len(self.is_merged)), order="F")
        for column in range(table.shape[1]):
            values = self.of_column(column)
            table[: len(values), column] = values
        return table

    def merged_edges(self) -> dict[int, Floats]:
        """The thresholds between the bins of each merged column."""
        return {column: self._present_values(column)[:-1] for column in np.flatnonzero(self.is_merged).tolist()}

    def binned_table(self, codes: Ints) -> BinnedTable:
        """From the result of `transform`."""
        return BinnedTable(codes=codes.T, n_bins=np.diff(self.starts), has_missing_bin=self.has_missing_bin)

    def bin_edges(self, schema: Schema) -> BinEdges:
        """With every threshold computed. No column may have more than `MAX_BINS` bins."""
        thresholds = np.full((schema.width, MAX_BINS), np.inf)
        for column in range(schema.width):
            values = self._present_values(column)
            edges = values[:-1] if self.is_merged[column] else _thresholds(schema, column, values[:-1], values[1:])
            first_code = int(self.has_missing_bin[column])
            thresholds[column, first_code : first_code + len(edges)] = edges
        return BinEdges(starts=np.arange(schema.width) * MAX_BINS, thresholds=thresholds.ravel(), gaps=np.empty((0, 2)))

    def _present_values(self, column: int) -> Floats:
        values = self.of_column(column)
        return values[1:] if self.has_missing_bin[column] else values


def fit_bin_mapper(
    sample: Sample, distinct: list[Floats | None], has_missing: Flags, max_bins: int, is_supervised: bool
) -> BinMapper:
    """`distinct` has the whole table's values, for the columns that have few. The others get their edges from `sample`.

    Those edges are a forest's if `is_supervised`, and otherwise part bins of equal weight.
    """
    schema = sample.schema
    is_category = schema.n_categories > 0
    is_merged = np.zeros(schema.width, np.bool_)
    targets = sample_targets(sample) if is_supervised else None
    all_values = []
    for column, values in enumerate(distinct):
        n_bins = min(max_bins, MAX_BINS - int(has_missing[column])) if is_supervised else max_bins
        if values is None or (len(values) > n_bins and not is_category[column]):
            is_merged[column] = True
            if targets is None:
                edges = _equal_weight_edges(sample, column, n_bins)
            else:
                edges = _supervised_edges(sample, column, n_bins, targets)
            # The last bin has no upper edge, so any value above the last edge stands for it.
            values = np.append(edges, np.nextafter(edges[-1:], np.inf))
        if not len(values):
            values = np.zeros(1)
        all_values.append(np.append(np.nan, values) if has_missing[column] else values)
    return BinMapper(
        starts=np.cumsum([0, *map(len, all_values)], dtype=np.int64),
        values=np.concatenate(all_values, dtype=np.float64),
        has_missing_bin=has_missing,
        is_merged=is_merged,
        is_category=is_category,
    )


def _equal_weight_edges(sample: Sample, column: int, max_bins: int) -> Floats:
    cells = sample.table[:, column].astype(np.float64)
    is_present = ~np.isnan(cells)
    values, value_of_row = np.unique(cells[is_present], return_inverse=True)
    value_weights = np.bincount(value_of_row, sample.weights()[is_present]).astype(np.float64)
    starts = bin_starts(value_weights, max_bins)
    return _thresholds(sample.schema, column, values[starts - 1], values[starts])


def _supervised_edges(sample: Sample, column: int, max_bins: int, targets: WeightedTargets) -> Floats:
    binned, edges = bin_table(sample.table[:, [column]], targets, max_bins, 1)
    first_code = int(binned.has_missing_bin[0])
    below, above = edges.gaps[first_code : binned.n_bins[0] - 1].T
    return _thresholds(sample.schema, column, below, above)


def _thresholds(schema: Schema, column: int, below: Floats, above: Floats) -> Floats:
    return cut_points(schema, np.full(len(below), column), below.copy(), above.copy())


@kernel
def _find_codes(table: Matrix, mapper: BinMapper, cells: Floats, found: Ints, codes: Ints) -> None:
    """Binary searches without branches. Those of a tile of rows go in step, so that their loads overlap."""
    n_rows, n_columns = codes.shape
    for first_row in range(0, n_rows, ROWS_PER_TILE):
        tile_size = min(ROWS_PER_TILE, n_rows - first_row)
        for column in range(n_columns):
            first_code = np.int64(mapper.has_missing_bin[column])
            values = mapper.values[mapper.starts[column] + first_code : mapper.starts[column + 1]]
            for row in range(tile_size):
                cells[row] = table.at(first_row + row, column)
                found[row] = 0
            remaining = len(values)
            while remaining > 1:
                half = remaining >> 1
                for row in range(tile_size):
                    is_in_upper_half = values[np.uint64(found[row] + half - 1)] < cells[row]
                    found[row] += half * is_in_upper_half
                remaining -= half
            for row in range(tile_size):
                codes[first_row + row, column] = MISSING_BIN if np.isnan(cells[row]) else found[row] + first_code
