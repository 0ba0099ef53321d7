"""The measures by which trees choose splits, for one column at a time.

Each distinct value of the column is a branch, and so are its missing values. To measure a threshold,
pass the comparison: `information_gain(table["age"] <= 30, y)`.
"""

import math
from typing import Any

import numpy as np

from boxwood.criteria.entropy import Entropy
from boxwood.criteria.gini import Gini
from boxwood.data.cells import cells_of
from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.data.sources import native
from boxwood.data.targets import checked_weights, encode_amounts, target_columns
from boxwood.errors import BoxwoodError
from boxwood.growers.multiway.contingency import (
    FIRST_CLASS,
    ROWS,
    SQUARED_WEIGHT,
    TARGET_SQUARES,
    TARGET_SUM,
    WEIGHT,
    information,
    line_width,
)
from boxwood.growers.multiway.significance import chi_square_test, sums_of_squares
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import kernel

# The growers' own formulas, compiled because a column may have as many values as rows.
_information = kernel(information)
_chi_square_test = kernel(chi_square_test)
_sums_of_squares = kernel(sums_of_squares)


class ChiSquareResult(float):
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
    return float(Entropy().impurities(_class_table(None, y, sample_weight)[0, FIRST_CLASS:]))


def gini(y: Any, sample_weight: Any = None) -> float:
    """1 − Σ p²: the chance that two rows drawn at random differ in class."""
    return float(Gini().impurities(_class_table(None, y, sample_weight)[0, FIRST_CLASS:]))


def information_gain(column: Any, y: Any, sample_weight: Any = None) -> float:
    """The entropy of y, less its mean entropy within the column's values."""
    table = _class_table(column, y, sample_weight)
    return max(0.0, _information(table, Entropy()).gain / float(table[:, WEIGHT].sum()))


def gain_ratio(column: Any, y: Any, sample_weight: Any = None) -> float:
    """The information gain over the column's own entropy; 0 for a constant column."""
    table = _class_table(column, y, sample_weight)
    if len(table) == 1:
        return 0.0
    found = _information(table, Entropy())
    return max(0.0, found.gain / found.split_information)


def chi_square(column: Any, y: Any, sample_weight: Any = None) -> ChiSquareResult:
    """Σ (observed − expected)² / expected, without a continuity correction. Also has `dof` and `p_value`.

    Small whole weights count rows. With any others, each value counts as its effective number of rows, as in CHAID.
    """
    table = _class_table(column, y, sample_weight, as_evidence=True)
    test = _chi_square_test(table, np.arange(len(table)))
    result = ChiSquareResult(test.statistic)
    result.dof = int(test.dof)
    result.log_p_value = test.log_p
    return result


def variance_reduction(column: Any, y: Any, sample_weight: Any = None) -> float:
    """The variance of y, less its mean variance within the column's values."""
    group, target, weight = _rows(column, y, sample_weight)
    amounts = encode_amounts([target])[:, 0]
    amounts = amounts - amounts[0]
    table = np.zeros((group.max() + 1, line_width(n_classes=0)))
    # With the weights for their own squares, each group counts as much as it weighs.
    table[:, WEIGHT] = table[:, SQUARED_WEIGHT] = np.bincount(group, weight)
    table[:, TARGET_SUM] = np.bincount(group, weight * amounts)
    table[:, TARGET_SQUARES] = np.bincount(group, weight * amounts**2)
    squares = _sums_of_squares(table, np.flatnonzero(table[:, WEIGHT]))
    return squares.between / squares.rows


def _rows(column: Any, y: Any, sample_weight: Any) -> tuple[Ints, Any, Floats]:
    values = native(y if column is None else column)
    if len(values.shape) != 1 or not values.shape[0] or len(native(y).shape) != 1:
        raise BoxwoodError("A measure takes one column and one target, each with at least one row.")
    [target] = target_columns(y, len(values))
    weight = checked_weights(sample_weight, len(values))
    group = np.zeros(len(values), np.intp) if column is None else cells_of(values).coded().row_codes.astype(np.intp) + 1
    return group, target, np.ones(len(values)) if weight is None else weight


def _class_table(column: Any, y: Any, sample_weight: Any, as_evidence: bool = False) -> Floats:
    """A contingency table, laid out as the multiway growers' are."""
    group, target, weight = _rows(column, y, sample_weight)
    coded = target.coded()
    is_counted = weight > 0
    group = group[is_counted]
    labels = coded.row_codes[is_counted].astype(np.intp)
    weight = weight[is_counted]
    squares = weight
    if as_evidence:
        n_classes = np.array([len(coded.values)])
        sample = Sample(table=None, schema=Schema(1), target=labels[:, None], weight=weight, n_classes=n_classes)
        weight = sample.evidence()
        squares = weight**2 / sample.repeats()
    table = np.zeros((group.max() + 1, line_width(len(coded.values))))
    np.add.at(table, (group, FIRST_CLASS + labels), weight)
    table[:, ROWS] = np.bincount(group)
    table[:, WEIGHT] = np.bincount(group, weight)
    table[:, SQUARED_WEIGHT] = np.bincount(group, squares)
    return table[table[:, SQUARED_WEIGHT] > 0]
