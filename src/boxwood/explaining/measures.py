"""The measures by which trees choose splits, for one column at a time.

Each distinct value of the column is a branch, and so are its missing values. To measure a threshold,
pass the comparison: `information_gain(table["age"] <= 30, y)`.
"""

import math
from typing import Any

import numpy as np

from boxwood.data.cells import cells_of
from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.data.sources import native
from boxwood.data.targets import checked_weights, encode_amounts, target_columns
from boxwood.errors import BoxwoodError
from boxwood.growers.multiway.tables import (
    ROWS,
    SQUARES,
    SUMS,
    WEIGHT,
    between_groups_of,
    information_of,
    significance_of,
)
from boxwood.runtime.arrays import Floats, Ints
from boxwood.tree.node_statistics import entropies


class ChiSquare(float):
    """Pearson's statistic, as a number that also knows its test."""

    dof: int
    log_p_value: float

    @property
    def statistic(self) -> float:
        return float(self)

    @property
    def p_value(self) -> float:
        return math.exp(self.log_p_value)


def entropy(y: Any, sample_weight: Any = None) -> float:
    """−Σ p·log₂ p over the class shares, in bits."""
    return float(entropies(_class_table(None, y, sample_weight)[0, SUMS:]))


def gini(y: Any, sample_weight: Any = None) -> float:
    """1 − Σ p²: the chance that two rows drawn at random differ in class."""
    row = _class_table(None, y, sample_weight)[0]
    return float(1 - np.sum((row[SUMS:] / row[WEIGHT]) ** 2))


def information_gain(column: Any, y: Any, sample_weight: Any = None) -> float:
    """The entropy of y, less its mean entropy within the column's values."""
    table = _class_table(column, y, sample_weight)
    return max(0.0, information_of(table, np.empty(0))[0] / float(table[:, WEIGHT].sum()))


def gain_ratio(column: Any, y: Any, sample_weight: Any = None) -> float:
    """The information gain over the column's own entropy; 0 for a constant column."""
    table = _class_table(column, y, sample_weight)
    gain, of_column = information_of(table, np.empty(0))
    return max(0.0, gain / of_column) if len(table) > 1 else 0.0


def chi_square(column: Any, y: Any, sample_weight: Any = None) -> ChiSquare:
    """Σ (observed − expected)² / expected, without a continuity correction. Also has `dof` and `p_value`.

    Small whole weights count rows. With any others, each value counts as its effective number of rows, as in CHAID.
    """
    table = _class_table(column, y, sample_weight, as_evidence=True)
    statistic, dof, _, log_p = significance_of(table, np.arange(len(table)), True)
    result = ChiSquare(statistic)
    result.dof, result.log_p_value = int(dof), log_p
    return result


def variance_reduction(column: Any, y: Any, sample_weight: Any = None) -> float:
    """The variance of y, less its mean variance within the column's values."""
    group, target, weight = _rows(column, y, sample_weight)
    amounts = encode_amounts([target])[:, 0]
    amounts = amounts - amounts[0]
    table: Any = np.column_stack([np.bincount(group, weight * amounts**power) for power in (0, 0, 0, 1, 2)])
    total, between, _ = between_groups_of(table, np.flatnonzero(table[:, WEIGHT]))
    return between / total


def _rows(column: Any, y: Any, sample_weight: Any) -> tuple[Ints, Any, Floats]:
    values = native(y if column is None else column)
    if len(values.shape) != 1 or not values.shape[0] or len(native(y).shape) != 1:
        raise BoxwoodError("A measure takes one column and one target, each with at least one row.")
    [target] = target_columns(y, len(values))
    weight = checked_weights(sample_weight, len(values))
    group = np.zeros(len(values), np.intp) if column is None else cells_of(values).coded().row_codes.astype(np.intp) + 1
    return group, target, np.ones(len(values)) if weight is None else weight


def _class_table(column: Any, y: Any, sample_weight: Any, as_evidence: bool = False) -> Floats:
    """As the multiway learners' `tabulate` gives it."""
    group, target, weight = _rows(column, y, sample_weight)
    coded, counted = target.coded(), weight > 0
    group, labels, weight = group[counted], coded.row_codes[counted].astype(np.intp), weight[counted]
    squares = weight
    if as_evidence:
        n_classes = np.array([len(coded.values)])
        sample = Sample(table=None, schema=Schema(1), target=labels[:, None], weight=weight, n_classes=n_classes)
        weight = sample.evidence()
        squares = weight**2 / sample.repeats()
    table = np.zeros((group.max() + 1, SUMS + len(coded.values)))
    np.add.at(table, (group, SUMS + labels), weight)
    table[:, ROWS] = np.bincount(group)
    table[:, WEIGHT] = np.bincount(group, weight)
    table[:, SQUARES] = np.bincount(group, squares)
    return table[table[:, SQUARES] > 0]
