"""A table as small whole numbers: each cell's category, bin or rank among its column's values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boxwood.binning.equal_weight import bin_starts
from boxwood.data.sample import Sample
from boxwood.data.schema import LEVELLED, ColumnKind
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.threads import run_tasks
from boxwood.sorting.lists import FLAG_BITS, NEW_VALUE
from boxwood.sorting.presort import dense_lists
from boxwood.splitting.running_sums.choice import power_of_two_near


class Coded(NamedTuple):
    codes: Ints  # columns by rows
    n_codes: Ints  # per column; this is also the code of a missing value
    is_ordered: Flags
    first_code: Ints  # per column, its place in `lowest`
    lowest: Floats  # the least value that each code stands for
    target: Floats  # a class number, or an amount scaled to about 1
    n_classes: int  # 0 for regression
    # The rest are empty unless the growth weights differ from numbers of rows.
    evidence: Floats  # by row: its `Sample.evidence` per unit of growth weight, and that evidence per observed row
    error_weight: Floats  # by predicted class: the growth weight per unit of evidence, in the other classes


@dataclass(frozen=True)
class Coding:
    coded: Coded
    highest: Floats  # beside `coded.lowest`


def growth_counts(sample: Sample) -> Floats:
    """`Sample.counts`, kept positive so that a node whose classes all weigh nothing still has shares."""
    counts, weight = sample.counts(), sample.weights()
    return counts if counts.all() else np.where(counts > 0, counts, weight * (1e-12 * counts.sum() / weight.sum()))


def evidence_of(sample: Sample, weight: Floats) -> tuple[Floats, Floats]:
    """`Coded.evidence` and `Coded.error_weight`, for the weights of `growth_counts`."""
    if not sample.is_reweighted():
        return np.empty((0, 2)), np.empty(0)
    evidence = np.where(sample.counts() > 0, sample.evidence(), weight)  # a class of no weight shapes nothing
    evidence = np.maximum(evidence, 1e-100)  # so that its square is not 0
    by_row = np.column_stack((evidence / weight, evidence / sample.repeats()))
    if sample.n_classes is None:
        return by_row, np.empty(0)
    class_weight = np.bincount(sample.target[:, 0], weight, sample.n_classes[0])
    class_evidence = np.bincount(sample.target[:, 0], evidence, sample.n_classes[0])
    return by_row, error_weights(class_weight, class_evidence)


def error_weights(class_weight: Array, class_evidence: Array) -> Floats:
    """What one wrong row weighs on average, by the class that was predicted."""
    others = class_evidence.sum() - class_evidence
    weights: Floats = np.divide(class_weight.sum() - class_weight, others, out=np.ones(len(others)), where=others > 0)
    return weights


def code_table(sample: Sample, growth_weight: Floats, max_bins: int | None, threads: int) -> Coding:
    """With `max_bins`, a column of numbers or dates that has more values is cut into bins of equal weight."""
    table, schema = sample.table, sample.schema
    n_rows, width = table.shape
    codes = np.empty((width, n_rows), np.int32)
    kinds = [schema.column(column).kind for column in range(width)]
    ranked = [column for column in range(width) if kinds[column] not in LEVELLED]
    entries = {}
    if ranked:
        lists = dense_lists(table if len(ranked) == width else np.asfortranarray(table[:, ranked]), threads)
        entries = dict(zip(ranked, lists.entries.reshape(-1, n_rows), strict=True))
    lowest, highest, weight = [np.empty(0)] * width, [np.empty(0)] * width, sample.weights()

    def code(_: int, column: int) -> None:
        cells = table[:, column]
        if column not in entries:
            lowest[column] = highest[column] = np.arange(len(schema.column(column).levels), dtype=np.float64)
            codes[column] = np.fmin(cells, len(lowest[column]))
            return
        rows = (entries[column] >> FLAG_BITS).astype(np.intp)
        firsts = np.append(np.flatnonzero(entries[column] & NEW_VALUE != 0), n_rows)
        firsts = firsts[:-1] if np.isnan(cells[rows[-1]]) else firsts  # the last one ends the values
        if max_bins is not None and len(firsts) - 1 > max_bins:
            starts = bin_starts(np.add.reduceat(weight[rows[: firsts[-1]]], firsts[:-1]), max_bins)
            firsts = firsts[np.concatenate(([0], starts, [-1]))]
        lowest[column], highest[column] = cells[rows[firsts[:-1]]], cells[rows[firsts[1:] - 1]]
        codes[column, rows] = np.arange(len(firsts), dtype=np.int32).repeat(np.diff(firsts, append=n_rows))

    run_tasks(code, range(width), threads)
    n_codes = np.array([len(values) for values in lowest])
    target = sample.target[:, 0].astype(np.float64)
    unit = 1.0 if sample.n_classes is not None else power_of_two_near(np.abs(target).max())
    coded = Coded(
        codes,
        n_codes,
        np.array([kind not in (ColumnKind.CATEGORY, ColumnKind.BOOLEAN) for kind in kinds]),
        np.cumsum(n_codes) - n_codes,
        np.concatenate(lowest, dtype=np.float64),
        target / unit,
        0 if sample.n_classes is None else int(sample.n_classes[0]),
        *evidence_of(sample, growth_weight),
    )
    return Coding(coded, np.concatenate(highest, dtype=np.float64))
