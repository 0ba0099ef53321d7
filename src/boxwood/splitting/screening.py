"""Before growth: which category columns are tested at each node, and what a failed test costs them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.dense import category_codes
from boxwood.data.sample import MOST_REPEATS, Sample, are_frequencies
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.scaling import power_of_two_near
from boxwood.splitting.association import (
    FEW_CATEGORIES,
    Association,
    PowerSums,
    TargetSpread,
    association_of,
    reliability,
    spread_of_amounts,
    spread_of_classes,
    unexplained_share,
    with_row,
)

FEWEST_ROWS_PER_CATEGORY = 10
LARGEST_POPULATION = 1e15  # larger weights stand for no number of people or things, and only have an odd scale
# A column's `free_categories` are the most that it may have at a node without being tested there. These are the numbers
# that it can get, by what the whole table shows of it.
UNTESTED = np.iinfo(np.int32).max  # it is ordered, or has few categories
PASSED = FEW_CATEGORIES  # it passes the test
WELL_FILLED = 4  # it fails, but has rows enough to matter lower down. On noise, 4 gain about as much as a threshold
THINLY_FILLED = 1  # it fails, and has few rows to a category: it splits only the nodes where it passes


class Weighting(NamedTuple):
    """What the sample weights mean for the test."""

    weight_per_row: float | None  # None unless weights count repeated rows
    design_effect: float  # the number of rows over their effective sample size


class Screening(NamedTuple):
    """It is settled once, on the whole table or a sample of it, and holds for every fold and subtree."""

    free_categories: Ints  # by column: UNTESTED, PASSED, WELL_FILLED or THINLY_FILLED
    unexplained: Floats  # by column: the `unexplained_share` of the first output, or 1 if it is untested
    weighting: Weighting

    @property
    def tested(self) -> Ints:
        return np.flatnonzero(self.free_categories != UNTESTED)


class ScreenedRows(NamedTuple):
    """The rows as the test sees them. Class weights and costs play no part."""

    target: Floats  # outputs by rows: class numbers, or amounts scaled to lie within ±2
    weight: Floats  # empty if all are 1
    n_classes: int  # 0 for amounts, and for two classes, which are tested as the amounts 0 and 1
    weights_count_rows: bool  # a weight is then a number of repeated rows
    design_effect: float  # as in `Weighting`


NO_SCREENED_ROWS = ScreenedRows(
    target=np.empty((0, 0)), weight=np.empty(0), n_classes=0, weights_count_rows=True, design_effect=1.0
)


@inlined
def weight_of(screened: ScreenedRows, row: Any) -> Any:
    return screened.weight[row] if len(screened.weight) else 1.0


@inlined
def credited_share(reliable: float, categories: float, free_categories: int, is_random: bool) -> float:
    """The share of its gain with which a column competes at a node, given its `reliability` there. 0 bars it.

    Whatever the test says, it keeps as much as chance would give a column of `free_categories`.
    """
    share = min(1.0, max(reliable, (free_categories - 1) / (categories - 1)))
    if is_random and share > 0:  # a subset that was not chosen for its gain has no advantage to take away
        return 1.0
    return share


def screen_categories(sample: Sample, weigh: Callable[[Sample], Weighting], share_of_table: float = 1.0) -> Screening:
    """`share_of_table` is below 1 if the sample has only some of the rows that will be learnt from."""
    free_categories = np.full(sample.schema.width, UNTESTED, np.int32)
    unexplained = np.ones(sample.schema.width)
    n_levels = sample.schema.n_categories
    candidates = np.flatnonzero(n_levels > FEW_CATEGORIES)
    if not len(candidates):
        unweighted = Weighting(weight_per_row=None, design_effect=1.0)
        return Screening(free_categories=free_categories, unexplained=unexplained, weighting=unweighted)
    weighting = weigh(sample)
    screened = screened_rows(sample, weighting)
    for column in candidates:
        codes = category_codes(sample.table[:, column])
        associations = [column_association(codes, target, screened) for target in screened.target]
        if not has_many_categories(codes, associations[0]):
            continue
        unexplained[column] = unexplained_share(associations[0])
        if any(reliability(association, weighting.design_effect) for association in associations):
            free_categories[column] = PASSED
        elif is_well_filled(associations[0], n_levels[column], share_of_table):
            free_categories[column] = WELL_FILLED
        else:
            free_categories[column] = THINLY_FILLED
    return Screening(free_categories=free_categories, unexplained=unexplained, weighting=weighting)


def has_many_categories(codes: Ints, association: Association) -> bool:
    """Those that no row has do not count, and nor do missing values."""
    if association.categories == FEW_CATEGORIES + 1:
        return bool(codes.all())
    return association.categories > FEW_CATEGORIES


def is_well_filled(association: Association, n_levels: int, share_of_table: float) -> bool:
    """`n_levels` counts the whole table's categories, most of which a sample of it may lack."""
    categories = association.categories if share_of_table == 1 else max(association.categories, n_levels)
    return association.rows / share_of_table >= FEWEST_ROWS_PER_CATEGORY * categories


def weighting_of(sample: Sample) -> Weighting:
    if sample.has_frequencies():
        return Weighting(weight_per_row=1.0, design_effect=1.0)
    effective_rows = replace(sample, n_classes=None).effective_rows()
    return Weighting(weight_per_row=None, design_effect=len(sample.target) / effective_rows)


def scale_free_weighting_of(sample: Sample) -> Weighting:
    """Scaling all weights must not change a CART tree, so they count rows if their ratios to the least one would.

    The exception is unequal weights of a population's size, such as a survey's 500, 1000 and 1500.
    """
    if sample.weight is not None and not sample.is_frequency_weighted:
        least = float(sample.weight.min())
        largest = float(sample.weight.max())
        is_population_sized = MOST_REPEATS < largest < LARGEST_POPULATION
        if is_population_sized and least < largest:
            return weighting_of(sample)
        ratios = np.minimum(sample.weight, least * 1e9) / least
        if are_frequencies(ratios.round()) and np.allclose(ratios, ratios.round(), rtol=1e-12, atol=0):
            return Weighting(weight_per_row=least, design_effect=1.0)
    return weighting_of(sample)


def screened_rows(sample: Sample, weighting: Weighting) -> ScreenedRows:
    target = np.array(sample.target.T, np.float64, order="C")
    if sample.n_classes is None:
        target /= np.array([[power_of_two_near(float(np.abs(amounts).max()))] for amounts in target])
    if sample.weight is None:
        weight = np.empty(0)
    elif weighting.weight_per_row:
        weight = np.maximum((sample.weight / weighting.weight_per_row).round(), 1.0)
    else:
        weight = np.maximum(sample.weight / sample.weight.max(), 1e-100)
    n_classes = 0 if sample.n_classes is None else int(sample.n_classes.max())
    return ScreenedRows(
        target=target,
        weight=weight,
        n_classes=n_classes if n_classes > 2 else 0,
        weights_count_rows=weighting.weight_per_row is not None,
        design_effect=weighting.design_effect,
    )


def column_association(codes: Ints, target: Floats, screened: ScreenedRows) -> Association:
    count = int(codes.max()) + 1
    sizes = np.zeros(count)
    weights = np.zeros(count)
    sums = np.zeros((count, screened.n_classes or 1))
    spread = _tabulate(codes, target, screened, sizes, weights, sums)
    if screened.n_classes:
        spread = spread_of_classes(sums.sum(axis=0))
    return association_of(weights if screened.weights_count_rows else sizes, weights, sums, spread)


@kernel
def _tabulate(
    codes: Ints, target: Floats, screened: ScreenedRows, sizes: Floats, weights: Floats, sums: Floats
) -> TargetSpread:
    """Add each row to its category. Returns the spread of the targets as amounts."""
    powers = PowerSums(weight=0.0, total=0.0, squares=0.0, cubes=0.0, fourth_powers=0.0)
    for row in range(len(codes)):
        code = np.uint64(codes[row])
        weight = weight_of(screened, row)
        difference = target[row] - target[0]
        sizes[code] += 1
        weights[code] += weight
        if screened.n_classes:
            sums[code, np.uint32(target[row])] += weight
        else:
            sums[code, 0] += weight * difference
        powers = with_row(powers, weight, difference)
    return spread_of_amounts(*powers)
