"""What one block of rows adds to the nodes that are being grown.

A cell is a count of rows and then a weight per class or, for regression, a weight and a weighted sum.
"""

from typing import NamedTuple

import numpy as np

from boxwood.distributed.histograms.blocks import Block, Choice, Routes, grouped_rows
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.splitting.running_sums.numeric import half_deviance

COUNT, WEIGHT, SUM = range(3)


class Sums(NamedTuple):
    """By slot, in working units."""

    totals: Floats  # a cell
    losses: Floats  # of predicting the pivot
    moments: Floats  # the weighted sums of the squares and fourth powers of differences from the pivot
    extremes: Floats  # of the target: the highest, and the lowest negated
    tables: Floats  # a cell per bin, for the slots that are to be searched

    def plus(self, other: "Sums") -> "Sums":
        extremes = np.maximum(self.extremes, other.extremes)
        return Sums(
            totals=self.totals + other.totals,
            losses=self.losses + other.losses,
            moments=self.moments + other.moments,
            extremes=extremes,
            tables=self.tables + other.tables,
        )


class Terms(NamedTuple):
    """What is the same in every pass for one tree."""

    choice: Choice
    bin_starts: Ints
    n_classes: int  # 0 for regression
    is_poisson: bool
    weight_unit: float
    value_unit: float

    @property
    def cell_width(self) -> int:
        return 1 + (self.n_classes or 2)

    @property
    def table_bytes(self) -> int:
        return 8 * int(self.bin_starts[-1]) * self.cell_width

    def centres(self, pivots: Floats) -> Floats:
        """What is taken from a target before it is summed. Poisson's sums of zeros must be exactly 0."""
        return pivots * (not self.is_poisson)


class Question(NamedTuple):
    terms: Terms
    routes: Routes
    pivots: Floats  # by slot: near the node's mean, so that a large offset costs no precision
    is_searched: Flags


def sum_block(block: Block, question: Question) -> Sums:
    terms, routes, pivots, is_searched = question
    weight = terms.choice.weights(block)
    rows, starts = grouped_rows(block, weight, routes)
    sums = Sums(
        np.zeros((len(pivots), terms.cell_width)),
        np.zeros(len(pivots)),
        np.zeros((len(pivots), 2)),
        np.full((len(pivots), 2), -np.inf),
        np.zeros((np.count_nonzero(is_searched), terms.bin_starts[-1], terms.cell_width)),
    )
    weight, target = np.maximum(weight.take(rows) / terms.weight_unit, 1e-150), block.target.take(rows)
    if terms.n_classes:
        labels, amounts = target, np.empty(0)
    else:
        labels, amounts = np.zeros(len(rows), np.int32), target / terms.value_unit
        _measure(amounts, weight, starts, pivots.copy(), terms.is_poisson, sums)
        amounts = (amounts - terms.centres(pivots).repeat(np.diff(starts))) * weight
    offsets = (terms.bin_starts * terms.cell_width).astype(np.uint64)
    _tabulate(read_only(block.codes), offsets, rows, starts, labels, weight, amounts, is_searched.copy(), sums)
    return sums


@kernel
def _measure(target: Floats, weight: Floats, starts: Ints, pivots: Floats, is_poisson: bool, sums: Sums) -> None:
    for slot in range(len(pivots)):
        loss, high, low, pivot = 0.0, -np.inf, np.inf, pivots[slot]
        squares = fourth_powers = 0.0
        for place in range(np.uint64(starts[slot]), np.uint64(starts[slot + 1])):
            value = target[place]
            square = (value - pivot) ** 2
            squares += weight[place] * square
            fourth_powers += weight[place] * square * square
            loss += weight[place] * (half_deviance(value, pivot) if is_poisson else square)
            high, low = value if value > high else high, value if value < low else low
        sums.losses[slot], sums.extremes[slot, 0], sums.extremes[slot, 1] = loss, high, -low
        sums.moments[slot, 0], sums.moments[slot, 1] = squares, fourth_powers


@kernel
def _tabulate(
    codes: Ints,
    offsets: Ints,
    rows: Ints,
    starts: Ints,
    labels: Array,
    weight: Floats,
    amounts: Floats,
    is_searched: Flags,
    sums: Sums,
) -> None:
    cells, width, first = sums.tables.flat, np.uint64(sums.totals.shape[1]), np.uint64(0)
    for slot in range(len(is_searched)):
        total = sums.totals[slot]
        for place in range(np.uint64(starts[slot]), np.uint64(starts[slot + 1])):
            row, own, share = codes[rows[place]], np.uint64(WEIGHT + labels[place]), weight[place]
            amount = amounts[place] if len(amounts) else 0.0
            total[COUNT] += 1.0
            total[own] += share
            if len(amounts):
                total[SUM] += amount
            for column in range(len(row) * is_searched[slot]):
                cell = first + offsets[column] + row[column] * width
                cells[cell] += 1.0
                cells[cell + own] += share
                if len(amounts):
                    cells[cell + np.uint64(SUM)] += amount
        first += offsets[-1] * np.uint64(is_searched[slot])
