"""Means and variances of columns by group, at any scale and offset. Missing and infinite cells are skipped."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans

TILE = 512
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
    moments = Moments(np.empty(len(columns)), np.empty(len(columns)), *np.zeros((3, len(columns), n_groups)))
    matrix, group = as_matrix(table), read_only(np.ascontiguousarray(group, np.uint32))

    def fill(_: int, some: slice) -> None:
        _fill_moments(matrix, columns[some], group, weight, Moments._make(part[some] for part in moments))

    run_tasks(fill, spans(len(columns), COLUMNS_PER_TASK), threads)
    return moments


@kernel
def _fill_moments(table: Matrix, columns: Ints, group: Ints, weight: Floats, moments: Moments) -> None:
    low, high, weights, means, variances = moments
    for index in range(len(columns)):
        low[index], high[index] = math.inf, -math.inf
    for stage in range(3):
        for tile in range(0, len(group), TILE):
            for index in range(len(columns)):
                least, most = low[index], high[index]
                scale = 1 / (most / 2 - least / 2) if most > least else 0.0
                for row in range(np.uint32(tile), np.uint32(min(tile + TILE, len(group)))):
                    cell = table.at(row, columns[index])
                    if abs(cell) < math.inf:
                        unit = (cell / 2 - least / 2) * scale
                        if stage == 0:
                            least, most = min(least, cell), max(most, cell)
                        elif stage == 1:
                            weights[index, group[row]] += weight[row]
                            means[index, group[row]] += weight[row] * unit
                        else:
                            variances[index, group[row]] += weight[row] * (unit - means[index, group[row]]) ** 2
                low[index], high[index] = least, most
        for index in range(len(columns)):
            if low[index] > high[index]:
                low[index] = high[index] = 0.0
            for which in range(means.shape[1] if stage else 0):
                (means if stage == 1 else variances)[index, which] /= max(weights[index, which], 1e-300)
