"""Before growth: which category columns are tested at each node, and what a failed test costs them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxwood.growing.association import (
    FEW_CATEGORIES,
    Association,
    association_of,
    reliability,
    spread_of_amounts,
    spread_of_classes,
    unexplained_share,
)
from boxwood.growing.criteria.choice import power_of_two_near
from boxwood.growing.sample import Sample, are_frequencies
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import inlined

FEWEST_ROWS_PER_CATEGORY = 10
# A column's `free_categories`, by what the whole table shows of it.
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

    free_categories: Ints  # by column
    unexplained: Floats  # by column: the `unexplained_share` of the first output, or 1 if it is untested
    weighting: Weighting

    @property
    def tested(self) -> Ints:
        return np.flatnonzero(self.free_categories != UNTESTED)


class Evidence(NamedTuple):
    """The rows as the test sees them. Class weights and costs play no part."""

    target: Floats  # outputs by rows: class numbers, or amounts scaled to lie within ±2
    weight: Floats
    n_classes: int  # 0 for regression
    weights_count_rows: bool
    design_effect: float


NO_EVIDENCE = Evidence(np.empty((0, 0)), np.empty(0), n_classes=0, weights_count_rows=True, design_effect=1.0)


@inlined
def credited_share(reliable: float, categories: float, free_categories: int, is_random: bool) -> float:
    """The share of its gain with which a column competes at a node, given its `reliability` there. 0 bars it.

    Whatever the test says, it keeps as much as chance would give a column of `free_categories`.
    """
    share = min(1.0, max(reliable, (free_categories - 1) / (categories - 1)))
    if is_random and share > 0:  # a subset that was not chosen for its gain has no advantage to take away
        return 1.0
    return share


def screen_categories(sample: Sample, share_of_table: float = 1.0) -> Screening:
    """`share_of_table` is below 1 if the sample has only some of the rows that will be learnt from."""
    free_categories = np.full(sample.schema.width, UNTESTED, np.int32)
    unexplained = np.ones(sample.schema.width)
    candidates = np.flatnonzero(sample.schema.n_categories > FEW_CATEGORIES)
    if not len(candidates):
        return Screening(free_categories, unexplained, Weighting(weight_per_row=None, design_effect=1.0))
    weighting = weighting_of(sample)
    evidence = evidence_of(sample, weighting)
    for column in candidates:
        codes = category_codes(sample.table[:, column])
        if not has_many_categories(codes):
            continue
        associations = [column_association(codes, target, evidence) for target in evidence.target]
        unexplained[column] = unexplained_share(associations[0])
        if any(reliability(association, weighting.design_effect) for association in associations):
            free_categories[column] = PASSED
        elif is_well_filled(associations[0], share_of_table):
            free_categories[column] = WELL_FILLED
        else:
            free_categories[column] = THINLY_FILLED
    return Screening(free_categories, unexplained, weighting)


def has_many_categories(codes: Ints) -> bool:
    """Those that no row has do not count, and nor do missing values."""
    return bool(np.count_nonzero(np.bincount(codes)[1:]) > FEW_CATEGORIES)


def is_well_filled(association: Association, share_of_table: float) -> bool:
    return association.rows / share_of_table >= FEWEST_ROWS_PER_CATEGORY * association.categories


def weighting_of(sample: Sample) -> Weighting:
    """Scaling all weights must not change a CART tree, so they count rows if their ratios to the least one would."""
    if sample.weight is None or sample.is_frequency_weighted:
        return Weighting(weight_per_row=1.0, design_effect=1.0)
    least = float(sample.weight.min())
    ratios = np.minimum(sample.weight, least * 1e9) / least
    if are_frequencies(ratios.round()) and np.allclose(ratios, ratios.round(), rtol=1e-12, atol=0):
        return Weighting(weight_per_row=least, design_effect=1.0)
    if sample.has_frequencies():
        return Weighting(weight_per_row=1.0, design_effect=1.0)
    effective_rows = replace(sample, n_classes=None).effective_rows()
    return Weighting(weight_per_row=None, design_effect=len(ratios) / effective_rows)


def evidence_of(sample: Sample, weighting: Weighting) -> Evidence:
    target = np.array(sample.target.T, np.float64, order="C")
    if sample.n_classes is None:
        target /= np.array([[power_of_two_near(float(np.abs(amounts).max()))] for amounts in target])
    weight = sample.weights()
    if weighting.weight_per_row:
        weight = np.maximum((weight / weighting.weight_per_row).round(), 1.0)
    else:
        weight = np.maximum(weight / weight.max(), 1e-100)
    return Evidence(
        target=target,
        weight=weight,
        n_classes=0 if sample.n_classes is None else int(sample.n_classes.max()),
        weights_count_rows=weighting.weight_per_row is not None,
        design_effect=weighting.design_effect,
    )


def category_codes(cells: Array) -> Ints:
    """From 1, with 0 for missing."""
    return np.asarray(np.fmax(cells + 1, 0), np.intp)


def column_association(codes: Ints, target: Floats, evidence: Evidence) -> Association:
    weight = evidence.weight
    weights, total = np.bincount(codes, weight).astype(np.float64), float(weight.sum())
    sizes = weights if evidence.weights_count_rows else np.bincount(codes).astype(np.float64)
    if evidence.n_classes:
        labels = target.astype(np.intp)
        n_cells, cell_of_row = len(weights) * evidence.n_classes, codes * evidence.n_classes + labels
        if n_cells > 4 * len(codes):  # most are empty
            cells, cell_of_row = np.unique(cell_of_row, return_inverse=True)
        else:
            cells = np.arange(n_cells)
        class_weights = np.bincount(labels, weight).astype(np.float64)
        between = (
            np.bincount(cell_of_row, weight, len(cells)) ** 2 / (weights[cells // evidence.n_classes] + 1e-300)
        ).sum()
        between -= (class_weights**2).sum() / total
        spread = spread_of_classes(class_weights)
    else:
        residuals = target - target[0]
        residuals -= np.average(residuals, weights=weight)
        between = (np.bincount(codes, weight * residuals)[sizes > 0] ** 2 / weights[sizes > 0]).sum()
        squares = residuals * residuals
        spread = spread_of_amounts(total, float((weight * squares).sum()), float((weight * squares * squares).sum()))
    return association_of(sizes[sizes > 0], float(between), spread)
