"""Means and variances of columns by group, at any scale and offset. Missing and infinite cells are skipped."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans

ROWS_PER_TILE = 512  # these stay in the cache while each of their columns is read
COLUMNS_PER_TASK = 8


class Moments(NamedTuple):
    """A cell counts as (cell − low) / (high − low), or as 0 in a constant column."""

    low: Floats
    high: Floats
    weights: Floats  # these three are columns by groups
    means: Floats
    variances: Floats

    def pooled(self) -> tuple[Floats, Floats]:
        """Each column's mean and variance over all groups."""
        shares = self.weights / np.maximum(self.weights.sum(axis=1, keepdims=True), 1e-300)
        mean = (shares * self.means).sum(axis=1)
        return mean, (shares * (self.variances + (self.means - mean[:, None]) ** 2)).sum(axis=1)


def moments_of(table: Array, columns: Ints, group: Ints, n_groups: int, weight: Floats, threads: int) -> Moments:
    moments = Moments(
        low=np.full(len(columns), np.inf),
        high=np.full(len(columns), -np.inf),
        weights=np.zeros((len(columns), n_groups)),
        means=np.zeros((len(columns), n_groups)),
        variances=np.zeros((len(columns), n_groups)),
    )
    matrix = as_matrix(table)
    group = read_only(np.ascontiguousarray(group, np.uint32))

    def fill(_: int, some: slice) -> None:
        _fill_moments(matrix, columns[some], group, weight, Moments._make(part[some] for part in moments))

    run_tasks(fill, spans(len(columns), COLUMNS_PER_TASK), threads)
    return moments


@kernel
def _fill_moments(table: Matrix, columns: Ints, group: Ints, weight: Floats, moments: Moments) -> None:
    """In three passes, since a variance is precise only when it is taken about the mean."""
    _fill_ranges(table, columns, len(group), moments)
    _add_up(table, columns, group, weight, moments, False)
    _divide_by_weights(moments.means, moments.weights)
    _add_up(table, columns, group, weight, moments, True)
    _divide_by_weights(moments.variances, moments.weights)


@inlined
def _fill_ranges(table: Matrix, columns: Ints, n_rows: int, moments: Moments) -> None:
    for tile in range(0, n_rows, ROWS_PER_TILE):
        for index in range(len(columns)):
            low = moments.low[index]
            high = moments.high[index]
            for row in range(np.uint32(tile), np.uint32(min(tile + ROWS_PER_TILE, n_rows))):
                cell = table.at(row, columns[index])
                if math.isfinite(cell):
                    low = min(low, cell)
                    high = max(high, cell)
            moments.low[index] = low
            moments.high[index] = high
    for index in range(len(columns)):
        if moments.low[index] > moments.high[index]:  # the column has no finite value
            moments.low[index] = moments.high[index] = 0.0


@inlined
def _add_up(table: Matrix, columns: Ints, group: Ints, weight: Floats, moments: Moments, are_means_known: bool) -> None:
    """The weights and the cells or, once the means are known, the squared differences from those."""
    for tile in range(0, len(group), ROWS_PER_TILE):
        for index in range(len(columns)):
            low = moments.low[index]
            high = moments.high[index]
            scale = 1 / (high / 2 - low / 2) if high > low else 0.0  # halved, so that no difference overflows
            for row in range(np.uint32(tile), np.uint32(min(tile + ROWS_PER_TILE, len(group)))):
                cell = table.at(row, columns[index])
                if not math.isfinite(cell):
                    continue
                scaled = (cell / 2 - low / 2) * scale
                own = group[row]
                if are_means_known:
                    moments.variances[index, own] += weight[row] * (scaled - moments.means[index, own]) ** 2
                else:
                    moments.weights[index, own] += weight[row]
                    moments.means[index, own] += weight[row] * scaled


@inlined
def _divide_by_weights(sums: Floats, weights: Floats) -> None:
    for index in range(len(sums)):
        for group in range(sums.shape[1]):
            sums[index, group] /= max(weights[index, group], 1e-300)
