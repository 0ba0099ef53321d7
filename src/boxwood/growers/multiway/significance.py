"""The chi-square and F tests of some groups of a contingency table.

Each group counts as its own effective number of rows, so a few heavy rows cannot make it significant.
"""

import math
from typing import NamedTuple

from boxwood.criteria.squared_error import loss_from_sums
from boxwood.growers.multiway.contingency import FIRST_CLASS, ROWS, TARGET_SQUARES, TARGET_SUM, WEIGHT, effective_scale
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.runtime.significance import log_chi_square_tail, log_f_tail

# A sum of squares below this share of its scale is only rounding.
NEGLIGIBLE = 1e-24


class Significance(NamedTuple):
    statistic: float
    dof: float
    residual_dof: float  # 0 for chi-square
    log_p: float


class SumsOfSquares(NamedTuple):
    """A one-way analysis of variance."""

    rows: float  # their effective number
    between: float  # of the groups' means about the overall mean
    total: float


@inlined
def sums_of_squares(contingency: Floats, groups: Ints) -> SumsOfSquares:
    rows = target_sum = squares = 0.0
    for group in groups:
        scale = effective_scale(contingency, group)
        rows += scale * contingency[group, WEIGHT]
        target_sum += scale * contingency[group, TARGET_SUM]
        squares += scale * contingency[group, TARGET_SQUARES]
    between = 0.0
    for group in groups:
        deviation = contingency[group, TARGET_SUM] / contingency[group, WEIGHT] - target_sum / rows
        between += effective_scale(contingency, group) * contingency[group, WEIGHT] * deviation * deviation
    if between <= NEGLIGIBLE * squares:
        between = 0.0
    return SumsOfSquares(rows=rows, between=between, total=loss_from_sums(squares, target_sum, rows))


@inlined
def f_test(contingency: Floats, groups: Ints) -> Significance:
    squares = sums_of_squares(contingency, groups)
    dof = len(groups) - 1.0
    residual_dof = squares.rows - len(groups)
    if squares.between == 0 or residual_dof <= 0:
        return Significance(statistic=0.0, dof=dof, residual_dof=0.0, log_p=0.0)
    within = max(squares.total - squares.between, 1e-13 * squares.between)  # so that F is finite
    statistic = squares.between / dof / (within / residual_dof)
    log_p = log_f_tail(statistic, dof, residual_dof)
    return Significance(statistic=statistic, dof=dof, residual_dof=residual_dof, log_p=log_p)


@inlined
def chi_square_test(contingency: Floats, groups: Ints) -> Significance:
    """Pearson's. One heavy row of a rare class inflates it far more than it does the likelihood ratio, G.

    So where G is the lower, the statistic is drawn toward it, the more so the more uneven the weights are.
    """
    rows = effective_rows = 0.0
    for group in groups:
        rows += contingency[group, ROWS]
        effective_rows += effective_scale(contingency, group) * contingency[group, WEIGHT]
    unevenness = 1 - effective_rows / rows  # 0 for equal weights, and below it for counts
    is_uneven = unevenness > 1e-9

    statistic = likelihood_ratio = 0.0
    n_classes = 0
    for field in range(FIRST_CLASS, contingency.shape[1]):
        class_total = 0.0
        for group in groups:
            class_total += effective_scale(contingency, group) * contingency[group, field]
        if class_total <= 0:
            continue
        n_classes += 1
        for group in groups:
            scale = effective_scale(contingency, group)
            observed = contingency[group, field]
            expected = class_total * contingency[group, WEIGHT] / effective_rows
            statistic += scale * (observed - expected) ** 2 / expected
            if is_uneven and observed > 0:
                likelihood_ratio += 2 * (scale * observed) * math.log(observed / expected)

    if is_uneven and likelihood_ratio < statistic:
        statistic -= unevenness * (statistic - likelihood_ratio)
    statistic = statistic if statistic > NEGLIGIBLE * effective_rows else 0.0
    dof = (len(groups) - 1.0) * (n_classes - 1)
    return Significance(statistic=statistic, dof=dof, residual_dof=0.0, log_p=log_chi_square_tail(statistic, dof))
