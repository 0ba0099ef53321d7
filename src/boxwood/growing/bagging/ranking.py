"""Putting each column's categories in one order for the whole forest, so that its trees need only thresholds.

An order by outcome needs the fewest cuts (Wright and König 2019). But it has seen every row's target, and
with few rows to a category it would hand each row its own. Such a column is ordered by frequency instead.
"""

from dataclasses import replace

import numpy as np

from boxwood.data.schema import Column, ColumnKind, Schema
from boxwood.growing.coarsening import Signal, variance_within
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.threads import map_tasks

# What the categories explain must be this many times what noise would, and noise no more than this share of all.
LEAST_SIGNAL, MOST_NOISE = 3.0, 0.1
MOST_CELLS = 1 << 24


def with_categories_ranked(table: Array, schema: Schema, rows: Ints | slice, signal: Signal, threads: int) -> Schema:
    """Recodes `table` in place. `signal` is of its `rows`."""

    def rank(_: int, index: int) -> Column:
        levels, shifted = schema.column(index).levels, np.nan_to_num(table[:, index] + 1).astype(np.intp)
        order = _order(shifted[rows], len(levels) + 1, signal)
        lookup = np.full(len(levels) + 1, np.nan)  # a category that only rows of no weight have is unseen
        lookup[order] = np.arange(len(order))
        table[:, index] = lookup[shifted]
        return Column(ColumnKind.RANKED, tuple(levels[code - 1] for code in order.tolist()))

    columns = np.flatnonzero(schema.n_categories).tolist()
    return replace(schema, others=schema.others | dict(zip(columns, map_tasks(rank, columns, threads), strict=True)))


def _order(codes: Ints, count: int, signal: Signal) -> Ints:
    """Of the codes that occur, but 0, which is for missing values."""
    weights = np.bincount(codes, signal.weight, count).astype(np.float64)
    present = np.flatnonzero(weights[1:]) + 1
    keys = -weights[present]
    if len(present) > 2 and count * signal.width <= MOST_CELLS:
        sums = np.bincount(codes * signal.width + signal.slot, signal.amount, count * signal.width).reshape(count, -1)
        mean = sums.sum(axis=0) / weights.sum()
        offsets = sums[present] / weights[present, None] - mean
        explained = weights[present] @ (offsets**2).sum(axis=1)
        noise = (len(present) - 1) * variance_within(codes, signal)
        overall = (signal.amount**2 / signal.weight).sum() - weights.sum() * (mean @ mean)
        if explained >= LEAST_SIGNAL * noise and noise <= MOST_NOISE * overall:
            keys = _principal_component(offsets, weights[present]) * (np.bincount(codes, minlength=count)[present] > 1)
    return present[np.argsort(keys.astype(np.float32), kind="stable")]


def _principal_component(offsets: Floats, weights: Floats) -> Floats:
    direction = np.linalg.eigh((offsets.T * weights) @ offsets)[1][:, -1]
    lead = np.argmax(np.abs(direction).astype(np.float32))
    return np.asarray(offsets @ direction * np.sign(direction[lead])).round(12)
