"""Naive Bayes over a mixed table: a Gaussian for each number, and smoothed counts for each category."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.baselines.moments import Moments, moments_of
from boxwood.baselines.noise import columns_of_noise
from boxwood.data.sample import Sample
from boxwood.data.schema import LEVELLED, ColumnKind, Schema
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans

ROWS_PER_TASK = 1 << 13
ROWS_PER_TILE = 128
NUMBER = -1  # as a column's number of categories
FARTHEST = 1e100  # in column ranges; its square must stay finite


class Bayes(NamedTuple):
    """Number columns are measured as in `Moments`. The last axis of each array but `ranges` is the class."""

    log_priors: Floats
    ranges: Floats  # per number column, its least and greatest value
    means: Floats
    variances: Floats
    log_shares: Floats  # of each category of each other column


class _Gaussians(NamedTuple):
    """A log density is −(x − mean)² × precision − log_spread, but for a constant. Number columns by classes."""

    ranges: Floats
    means: Floats
    precisions: Floats
    log_spreads: Floats


class _Tile(NamedTuple):
    """Room for a few rows, which are the last axis, so that the inner loops run on vectors."""

    log_joint: Floats  # by class
    cells: Floats  # of one column
    is_known: Floats  # 1 or 0, as a factor


def levels_of(schema: Schema) -> Ints:
    """How many categories each column has, or NUMBER."""
    levels = np.full(schema.width, NUMBER)
    for index, column in schema.others.items():
        if column.kind in LEVELLED:
            levels[index] = len(column.levels)
        elif column.kind == ColumnKind.BOOLEAN:
            levels[index] = 2
    return levels


def fit_bayes(sample: Sample, priors: Floats | None, alpha: float, var_smoothing: float, threads: int) -> Bayes:
    assert sample.n_classes is not None
    labels = sample.target[:, 0]
    n_classes = int(sample.n_classes[0])
    levels = levels_of(sample.schema)
    weight = sample.weights() * (sample.effective_rows() / sample.weights().sum())  # `alpha` is a number of rows

    number_columns = np.flatnonzero(levels == NUMBER)
    moments = moments_of(sample.table, number_columns, labels, n_classes, weight, threads)
    means, variances = _class_gaussians(sample.table, number_columns, moments, var_smoothing)

    log_shares = [np.empty((0, n_classes))]
    skipped = columns_of_noise(sample)
    for column in np.flatnonzero(levels != NUMBER):
        if column in skipped:
            log_shares.append(np.zeros((levels[column], n_classes)))
        else:
            codes = np.nan_to_num(sample.table[:, column] + 1).astype(np.intp)  # 0 for missing
            counts = np.bincount(codes * n_classes + labels, weight, (levels[column] + 1) * n_classes)
            log_shares.append(_smoothed_log_shares(counts.reshape(-1, n_classes)[1:], alpha))

    totals = np.bincount(labels, weight, n_classes) if priors is None else priors
    with np.errstate(divide="ignore"):
        log_priors = np.log(totals / totals.sum())
    return Bayes(
        log_priors=log_priors,
        ranges=np.column_stack((moments.low, moments.high)),
        means=means,
        variances=variances,
        log_shares=np.concatenate(log_shares),
    )


def _class_gaussians(table: Array, columns: Ints, moments: Moments, var_smoothing: float) -> tuple[Floats, Floats]:
    """Means and variances. A class that has no value in a column is given those of all classes."""
    overall_mean, overall_variance = moments.pooled()
    has_values = moments.weights > 0
    means = np.where(has_values, moments.means, overall_mean[:, None])
    variances = np.where(has_values, moments.variances, overall_variance[:, None])
    variances = np.maximum(variances + var_smoothing * overall_variance[:, None], 1e-100)

    # A class with one value in a column is not infinitely sure of it: values are only known to their spacing.
    has_constant_class = (variances.min(axis=1) < 1e-6 * overall_variance) & (overall_variance > 0)
    for index in np.flatnonzero(has_constant_class):
        values = np.unique(table[:, columns[index]]).astype(np.float64) / 2
        values = values[np.isfinite(values)]
        spacing = np.diff(values).min() / (values[-1] - values[0])
        variances[index] = np.maximum(variances[index], spacing**2 / 12)
    return means, variances


def _smoothed_log_shares(counts: Array, alpha: float) -> Floats:
    """Categories by classes. A category that no row has gets 0 in every class, and so plays no part."""
    is_seen = counts.any(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (counts + alpha) / (counts.sum(axis=0) + alpha * is_seen.sum())
        return np.where(is_seen, np.log(shares), 0.0)


def log_posteriors(bayes: Bayes, levels: Ints, table: Array, threads: int) -> Floats:
    n_classes = len(bayes.log_priors)
    result = np.empty((len(table), n_classes))
    matrix = as_matrix(table)
    gaussians = _Gaussians(
        ranges=bayes.ranges,
        means=bayes.means,
        precisions=0.5 / bayes.variances,
        log_spreads=0.5 * np.log(bayes.variances),
    )

    def fill(_: int, rows: slice) -> None:
        tile = _Tile(
            log_joint=np.empty((n_classes, ROWS_PER_TILE)),
            cells=np.empty(ROWS_PER_TILE),
            is_known=np.empty(ROWS_PER_TILE),
        )
        _fill_posteriors(bayes, gaussians, levels, matrix, rows.start, tile, result[rows])

    run_tasks(fill, spans(len(table), ROWS_PER_TASK), threads)
    return result


@kernel
def _fill_posteriors(
    bayes: Bayes, gaussians: _Gaussians, levels: Ints, table: Matrix, first_row: int, tile: _Tile, result: Floats
) -> None:
    for start in range(0, len(result), ROWS_PER_TILE):
        n_rows = min(ROWS_PER_TILE, len(result) - start)
        for label in range(result.shape[1]):
            for row in range(n_rows):
                tile.log_joint[label, row] = bayes.log_priors[label]
        n_numbers = 0
        first_level = 0
        for column in range(len(levels)):
            for row in range(n_rows):
                tile.cells[row] = table.at(first_row + start + row, column)
            if levels[column] == NUMBER:
                _add_gaussian(gaussians, n_numbers, n_rows, tile)
                n_numbers += 1
            else:
                _add_category(bayes.log_shares[first_level : first_level + levels[column]], n_rows, tile)
                first_level += levels[column]
        _normalise(tile.log_joint, result[start : start + n_rows])


@inlined
def _add_category(log_shares: Floats, n_rows: int, tile: _Tile) -> None:
    for row in range(n_rows):
        code = tile.cells[row]
        if 0 <= code < len(log_shares):
            for label in range(len(tile.log_joint)):
                tile.log_joint[label, row] += log_shares[np.int64(code), label]


@inlined
def _add_gaussian(gaussians: _Gaussians, index: int, n_rows: int, tile: _Tile) -> None:
    low = gaussians.ranges[index, 0]
    high = gaussians.ranges[index, 1]
    if not low < high:
        return
    cells = tile.cells
    scale = 1 / (high / 2 - low / 2)
    for row in range(n_rows):
        is_known = abs(cells[row]) < math.inf
        scaled = min(max((cells[row] / 2 - low / 2) * scale, -FARTHEST), FARTHEST)
        tile.is_known[row] = is_known
        cells[row] = scaled if is_known else 0.0
    for label in range(len(tile.log_joint)):
        mean = gaussians.means[index, label]
        precision = gaussians.precisions[index, label]
        log_spread = gaussians.log_spreads[index, label]
        log_joint = tile.log_joint[label]
        for row in range(n_rows):
            log_joint[row] -= tile.is_known[row] * ((cells[row] - mean) ** 2 * precision + log_spread)


@inlined
def _normalise(log_joint: Floats, result: Floats) -> None:
    """Subtract each row's log-sum-exp."""
    n_classes = len(log_joint)
    for row in range(len(result)):
        highest = -math.inf
        for label in range(n_classes):
            highest = max(highest, log_joint[label, row])
        total = 0.0
        for label in range(n_classes):
            total += math.exp(log_joint[label, row] - highest)
        log_total = math.log(total)
        for label in range(n_classes):
            result[row, label] = log_joint[label, row] - highest - log_total
