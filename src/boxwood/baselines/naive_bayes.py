"""Naive Bayes over a mixed table: a Gaussian for each number, and smoothed counts for each category."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.baselines.moments import moments_of
from boxwood.baselines.noise import columns_of_noise
from boxwood.data.sample import Sample
from boxwood.data.schema import LEVELLED, ColumnKind, Schema
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans

ROWS_PER_TASK, TILE = 1 << 13, 128
FARTHEST = 1e100  # in column ranges; its square must stay finite


class Bayes(NamedTuple):
    """Number columns are measured as in `Moments`. The last axis of each array but `ranges` is the class."""

    log_priors: Floats
    ranges: Floats  # per number column, its least and greatest value
    means: Floats
    variances: Floats
    log_shares: Floats  # of each category of each other column


def levels_of(schema: Schema) -> Ints:
    """How many categories each column has; -1 for numbers."""
    levels = np.full(schema.width, -1)
    for index, column in schema.others.items():
        levels[index] = (
            len(column.levels) if column.kind in LEVELLED else 2 if column.kind == ColumnKind.BOOLEAN else -1
        )
    return levels


def fit_bayes(sample: Sample, priors: Floats | None, alpha: float, var_smoothing: float, threads: int) -> Bayes:
    assert sample.n_classes is not None
    labels, n_classes, levels = sample.target[:, 0], int(sample.n_classes[0]), levels_of(sample.schema)
    weight = sample.weights() * (sample.effective_rows() / sample.weights().sum())  # `alpha` is a number of rows
    moments = moments_of(sample.table, np.flatnonzero(levels < 0), labels, n_classes, weight, threads)
    # A class that has no value in a column is given those of all classes.
    mean, variance = (pooled[:, None] for pooled in moments.pooled())
    means = np.where(moments.weights > 0, moments.means, mean)
    variances = np.maximum(
        np.where(moments.weights > 0, moments.variances, variance) + var_smoothing * variance, 1e-100
    )

    # A class with one value in a column is not infinitely sure of it: values are only known to their spacing.
    for index in np.flatnonzero((variances.min(axis=1) < 1e-6 * variance[:, 0]) & (variance[:, 0] > 0)):
        values = np.unique(sample.table[:, np.flatnonzero(levels < 0)[index]]).astype(np.float64) / 2
        values = values[np.isfinite(values)]
        variances[index] = variances[index].clip((np.diff(values).min() / (values[-1] - values[0])) ** 2 / 12)

    log_shares, skipped = [np.empty((0, n_classes))], columns_of_noise(sample)
    for column in np.flatnonzero(levels >= 0):
        if column in skipped:
            log_shares.append(np.zeros((levels[column], n_classes)))
            continue
        cells = np.nan_to_num(sample.table[:, column] + 1).astype(np.intp) * n_classes + labels
        counts = np.bincount(cells, weight, (levels[column] + 1) * n_classes).reshape(-1, n_classes)[1:]
        seen = counts.any(axis=1, keepdims=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_shares.append(np.where(seen, np.log((counts + alpha) / (counts.sum(axis=0) + alpha * seen.sum())), 0.0))
    totals = np.bincount(labels, weight, n_classes) if priors is None else priors
    with np.errstate(divide="ignore"):
        log_priors = np.log(totals / totals.sum())
    return Bayes(log_priors, np.column_stack((moments.low, moments.high)), means, variances, np.concatenate(log_shares))


def log_posteriors(bayes: Bayes, levels: Ints, table: Array, threads: int) -> Floats:
    result = np.empty((len(table), len(bayes.log_priors)))
    precisions, log_spreads, matrix = 0.5 / bayes.variances, 0.5 * np.log(bayes.variances), as_matrix(table)

    def fill(_: int, rows: slice) -> None:
        room = np.empty((len(bayes.log_priors) + 2, TILE))
        _fill_posteriors(bayes, precisions, log_spreads, levels, matrix, rows.start, room, result[rows])

    run_tasks(fill, spans(len(table), ROWS_PER_TASK), threads)
    return result


@kernel
def _fill_posteriors(
    bayes: Bayes,
    precisions: Floats,
    log_spreads: Floats,
    levels: Ints,
    table: Matrix,
    first_row: int,
    room: Floats,
    result: Floats,
) -> None:
    n_classes, units, known = result.shape[1], room[-1], room[-2]
    for tile in range(0, len(result), TILE):
        count, number, first_level = min(TILE, len(result) - tile), 0, 0
        for label in range(n_classes):
            for row in range(count):
                room[label, row] = bayes.log_priors[label]
        for column in range(len(levels)):
            for row in range(count if levels[column] > 0 else 0):
                cell = table.at(first_row + tile + row, column)
                for label in range(n_classes if 0 <= cell < levels[column] else 0):
                    room[label, row] += bayes.log_shares[first_level + np.int64(cell), label]
            first_level += max(levels[column], 0)
            number += levels[column] < 0
            if levels[column] >= 0 or not bayes.ranges[number - 1, 0] < bayes.ranges[number - 1, 1]:
                continue
            low = bayes.ranges[number - 1, 0] / 2
            scale = 1 / (bayes.ranges[number - 1, 1] / 2 - low)
            for row in range(count):
                cell = table.at(first_row + tile + row, column)
                known[row] = abs(cell) < math.inf
                units[row] = min(max((cell / 2 - low) * scale, -FARTHEST), FARTHEST) if known[row] else 0.0
            for label in range(n_classes):
                mean, sums = bayes.means[number - 1, label], room[label]
                precision, log_spread = precisions[number - 1, label], log_spreads[number - 1, label]
                for row in range(count):
                    sums[row] -= known[row] * ((units[row] - mean) ** 2 * precision + log_spread)
        for row in range(count):
            best, total = -math.inf, 0.0
            for label in range(n_classes):
                best = max(best, room[label, row])
            for label in range(n_classes):
                total += math.exp(room[label, row] - best)
            log_total = math.log(total)
            for label in range(n_classes):
                result[tile + row, label] = room[label, row] - best - log_total
