"""Whether a column of many categories says more about the target than chance would.

Grouping k categories of pure noise by their means explains about 0.64 (k − 1) variances, where the best threshold of
a noise column explains a few. So such a column would win most nodes. Before it competes, a one-way analysis of
variance (for classes, of their indicators) tests it at the node, and its gain is discounted to the part that new rows
can be expected to show. Every grower describes its node as an `Association`, and `reliability` is the rule.
"""

import math
from typing import NamedTuple

from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import inlined, kernel

# A column with no more categories than this is searched as classic CART searches it.
FEW_CATEGORIES = 10
# In standard deviations. A tree makes the test at every node, and one false pass spoils a whole subtree.
SIGNIFICANCE = 3.5
# `unexplained_share` starts from this many rows of which the categories explain nothing.
PRIOR_ROWS = 4


class TargetSpread(NamedTuple):
    """How a node's targets vary about their mean."""

    scatter: float  # the weighted sum of squared distances from the mean
    kurtosis: float  # the mean fourth power of those distances, over their mean square squared
    dimensions: float  # 1 for a number or two classes; up to one less than the classes


class PowerSums(NamedTuple):
    """Weighted sums of the powers of the targets' differences from some one value."""

    weight: float
    total: float
    squares: float
    cubes: float
    fourth_powers: float


class Association(NamedTuple):
    """One column at one node. Missing values are one more category."""

    rows: float  # with their repeats, where weights count rows
    categories: float  # those that have rows
    singletons: float  # categories with one row
    inverse_sizes: float  # Σ 1 / rows, over the categories
    explained: float  # the share of the scatter that lies between the categories
    spread: TargetSpread


@inlined
def reliability(association: Association, design_effect: float) -> float:
    """The share of the column's gain that new rows should show, or 0 if chance could explain it.

    `design_effect` is the number of rows over their effective sample size.
    """
    rows = association.rows
    categories = association.categories
    ratio = variance_ratio(association, design_effect)
    if ratio <= 1:
        return 0.0
    between = (rows - 1) / (1 + (rows - categories) / ((categories - 1) * ratio))  # in variances
    if between <= _chance_limit(association):
        return 0.0
    real = 1 - 1 / ratio  # the part of the differences between the categories' means that is not noise
    # A new row is of a known category about as often as a training row shares its own (Good 1953).
    known = 1 - association.singletons / rows
    return (real * known) ** 2  # a gain goes with the square of a difference


@inlined
def variance_ratio(association: Association, design_effect: float) -> float:
    """F: the variance between the categories over that within them. It is about 1 on noise, and 0 if unknown."""
    if association.categories < 2 or association.rows <= association.categories:
        return 0.0
    between = association.explained / (association.categories - 1)
    within = max(1 - association.explained, 1e-12) / (association.rows - association.categories)
    return between / within / design_effect


def unexplained_share(association: Association) -> float:
    """The variance within the categories over the whole variance. Where few rows tell, it is drawn toward 1."""
    within = max(1 - association.explained, 0.0) * (association.rows - 1)
    return (within + PRIOR_ROWS) / (association.rows - association.categories + PRIOR_ROWS)


@inlined
def _chance_limit(association: Association) -> float:
    """The scatter between categories, in variances, that shuffled targets would hardly ever exceed."""
    rows = association.rows
    categories = association.categories
    spread = association.spread
    # Under shuffling its mean is k − 1. It varies with which rows meet in a category, and with whether the
    # outlying rows land in small categories or large ones.
    from_meetings = 2 / spread.dimensions * (categories - 1) * (rows - categories) / (rows + 1)
    excess_kurtosis = max(spread.kurtosis - 1 - 2 / spread.dimensions, 0.0)
    from_outliers = excess_kurtosis * max(association.inverse_sizes - categories**2 / rows, 0.0)
    skew = 2 / 3 * (SIGNIFICANCE**2 - 1) / spread.dimensions  # Cornish and Fisher's term for a chi-square
    return categories - 1 + SIGNIFICANCE * math.sqrt(from_meetings + from_outliers) + skew


@inlined
def spread_of_classes(weights: Floats) -> TargetSpread:
    """From each class's weight."""
    total = squares = cubes = 0.0
    for label in range(len(weights)):
        total += weights[label]
    for label in range(len(weights)):
        share = weights[label] / total
        squares += share * share
        cubes += share * share * share
    variance = 1 - squares
    if variance < 1e-9:
        return TargetSpread(scatter=0.0, kurtosis=1.0, dimensions=1.0)
    # A row of class c lies at a squared distance of 1 − 2 p(c) + Σ p² from the mean.
    fourth_power = variance**2 + 4 * (cubes - squares**2)
    covariance_squares = squares - 2 * cubes + squares**2
    dimensions = variance**2 / covariance_squares if covariance_squares > 1e-12 else 1.0
    return TargetSpread(scatter=total * variance, kurtosis=fourth_power / variance**2, dimensions=max(dimensions, 1.0))


@inlined
def with_row(sums: PowerSums, weight: float, difference: float) -> PowerSums:
    square = difference * difference
    return PowerSums(
        weight=sums.weight + weight,
        total=sums.total + weight * difference,
        squares=sums.squares + weight * square,
        cubes=sums.cubes + weight * square * difference,
        fourth_powers=sums.fourth_powers + weight * square * square,
    )


@inlined
def spread_of_amounts(weight: float, total: float, squares: float, cubes: float, fourth_powers: float) -> TargetSpread:
    """From the fields of a `PowerSums`."""
    mean = total / weight
    scatter = squares - mean * total
    if scatter <= max(1e-12 * squares, 1e-140):
        return TargetSpread(scatter=0.0, kurtosis=1.0, dimensions=1.0)
    about_mean = fourth_powers - 4 * mean * cubes + 6 * mean**2 * squares - 3 * mean**3 * total
    return TargetSpread(scatter=scatter, kurtosis=(about_mean / scatter) * (weight / scatter), dimensions=1.0)


@kernel
def association_of(sizes: Floats, weights: Floats, sums: Floats, spread: TargetSpread) -> Association:
    """By category, some of which may be empty: its rows, its weight, and a row of weights by class or one sum."""
    rows = categories = singletons = inverse_sizes = between = total_weight = 0.0
    for category in range(len(sizes)):
        if sizes[category] > 0:
            rows += sizes[category]
            categories += 1
            singletons += sizes[category] == 1
            inverse_sizes += 1 / sizes[category]
            total_weight += weights[category]
    for slot in range(sums.shape[1]):
        total = 0.0
        for category in range(len(sizes)):
            if sizes[category] > 0:
                total += sums[category, slot]
                between += sums[category, slot] ** 2 / weights[category]
        between -= total**2 / total_weight
    explained = between / spread.scatter if spread.scatter else 0.0
    return Association(
        rows=rows,
        categories=categories,
        singletons=singletons,
        inverse_sizes=inverse_sizes,
        explained=explained,
        spread=spread,
    )
