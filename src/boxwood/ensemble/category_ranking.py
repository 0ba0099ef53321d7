"""Putting each column's categories in one order for the whole forest, so that its trees need only thresholds.

An order by outcome needs the fewest cuts (Wright and König 2019). But it has seen every row's target, and with few
rows to a category it would hand each row its own. So the trees learn such a column cross-fitted: each training row
takes the place that the other folds give its category. A column that chance could explain is ordered by frequency
or, if it has many categories and few rows to each, not learnt from at all.
"""

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from boxwood.binning.dense import category_codes
from boxwood.binning.targets import WeightedTargets, sample_targets
from boxwood.data.sample import Sample
from boxwood.data.schema import Column, ColumnKind, Schema
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.threads import map_tasks
from boxwood.splitting.association import FEW_CATEGORIES, Association, reliability, variance_ratio
from boxwood.splitting.screening import (
    column_association,
    has_many_categories,
    is_well_filled,
    screened_rows,
    weighting_of,
)

# To be ordered by outcome without cross-fitting, categories must explain this many times what noise would,
LEAST_VARIANCE_RATIO = 3.0
# and noise no more than this share of the scatter, or the second share where cross-fitting is not possible.
MOST_NOISE = 0.03
MOST_UNAVOIDABLE_NOISE = 0.1
FOLDS = 5
MOST_CELLS = 1 << 24  # in a table of categories by classes


class Treatment(Enum):
    BY_FREQUENCY = auto()  # ordered by weight, without regard to the target
    BY_OUTCOME = auto()  # ordered by mean target, and learnt from as it stands
    CROSS_FITTED = auto()  # ordered by mean target, and learnt from out of fold
    IGNORED = auto()  # all categories are one for training


class CategoryRanker:
    """For the category columns of a sample, by its first output.

    A sample that is only `share_of_table` of the rows to be learnt from cannot cross-fit the others.
    """

    def __init__(self, sample: Sample, share_of_table: float | None = None) -> None:
        self.sample = sample
        self.can_cross_fit = share_of_table is None
        self.share_of_table = share_of_table or 1.0
        self.screened = screened_rows(sample, weighting_of(sample))
        self.targets = sample_targets(sample)
        self.rows = slice(None) if sample.given_rows is None else np.flatnonzero(sample.given_rows)

    def rank(self, table: Array, threads: int) -> Schema:
        """Recode `table` in place. It has the sample's rows at `given_rows`."""
        schema = self.sample.schema

        def rank(_: int, index: int) -> Column:
            levels = schema.column(index).levels
            codes = category_codes(table[:, index])
            order = self._order(index, codes[self.rows])
            lookup = np.full(len(levels) + 1, np.nan)  # a category that only rows of no weight have is unseen
            lookup[order] = np.arange(len(order))
            table[:, index] = lookup[codes]
            return Column(ColumnKind.RANKED, tuple(levels[code - 1] for code in order.tolist()))

        columns = np.flatnonzero(schema.n_categories).tolist()
        ranked = dict(zip(columns, map_tasks(rank, columns, threads), strict=True))
        return replace(schema, others=schema.others | ranked)

    def for_training(self, table: Array, schema: Schema) -> Sample:
        """Change a ranked table in place, so that no row's cells give away its own target."""
        for index in np.flatnonzero(schema.has_kind(ColumnKind.RANKED)).tolist():
            if len(schema.column(index).levels) <= FEW_CATEGORIES:
                continue
            codes = category_codes(table[self.rows, index])
            association = self._association(codes)
            treatment = self._treatment(index, codes, association)
            if treatment is Treatment.IGNORED:
                table[self.rows, index] = np.where(codes > 0, 0.0, np.nan)
            elif treatment is Treatment.CROSS_FITTED:
                table[self.rows, index] = _cross_fitted(codes, self.targets, _prior_weight(association, self.targets))
        return replace(self.sample, schema=schema, table=table if self.sample.given_rows is None else table[self.rows])

    def ignores(self, index: int) -> bool:
        codes = category_codes(self.sample.table[:, index])
        return self._treatment(index, codes, self._association(codes)) is Treatment.IGNORED

    def _association(self, codes: Ints) -> Association:
        return column_association(codes, self.screened.target[0], self.screened)

    def _treatment(self, index: int, codes: Ints, association: Association) -> Treatment:
        design_effect = self.screened.design_effect
        n_levels = len(self.sample.schema.column(index).levels)
        is_many = has_many_categories(codes, association)
        is_reliable = is_many and reliability(association, design_effect) > 0
        if is_many and not is_reliable and not is_well_filled(association, n_levels, self.share_of_table):
            return Treatment.IGNORED
        if association.categories * self.targets.n_slots > MOST_CELLS:
            return Treatment.BY_FREQUENCY
        # Where most rows are alone in their category, the other folds could place few of them.
        can_cross_fit = is_reliable and self.can_cross_fit and 2 * association.singletons < association.rows
        ratio = variance_ratio(association, design_effect)
        most_noise = MOST_NOISE if can_cross_fit else MOST_UNAVOIDABLE_NOISE
        if ratio >= LEAST_VARIANCE_RATIO and association.explained / ratio <= most_noise:
            return Treatment.BY_OUTCOME
        return Treatment.CROSS_FITTED if can_cross_fit else Treatment.BY_FREQUENCY

    def _order(self, index: int, codes: Ints) -> Ints:
        """Of the codes that occur, but 0, which is for missing values."""
        weights = np.bincount(codes, self.targets.weight).astype(np.float64)
        present = np.flatnonzero(weights[1:]) + 1
        keys = -weights
        if len(present) > 2:
            association = self._association(codes)
            if self._treatment(index, codes, association) in (Treatment.BY_OUTCOME, Treatment.CROSS_FITTED):
                sums = _scores(_sums_by(codes, len(weights), self.targets)[:, None], weights[:, None])[:, 0]
                keys = _shrunken_means(sums, weights, _prior_weight(association, self.targets))
        return present[np.argsort(keys[present].astype(np.float32), kind="stable")]


def _prior_weight(association: Association, targets: WeightedTargets) -> float:
    """Empirical Bayes: the variance within categories over that of their true means, as a weight."""
    return float(targets.weight.sum()) / association.categories / (variance_ratio(association, 1.0) - 1)


def _shrunken_means(sums: Floats, weights: Floats, prior_weight: float) -> Floats:
    return np.asarray(sums / np.maximum(weights + prior_weight, 1e-300)).round(12)


def _sums_by(cells: Ints, n_codes: int, targets: WeightedTargets) -> Floats:
    """Cells by slots."""
    slots = cells * targets.n_slots + targets.slot
    return np.bincount(slots, targets.amount, n_codes * targets.n_slots).reshape(n_codes, -1).astype(np.float64)


def _scores(sums: Floats, weights: Floats) -> Floats:
    """Each category's summed differences from the mean, along the categories' first principal component.

    `sums` are by category, fold and slot; `weights` and the result by category and fold.
    """
    differences = sums - weights[:, :, None] * (sums.sum(axis=(0, 1)) / weights.sum())
    if sums.shape[2] <= 2:
        return np.asarray(differences[:, :, -1])
    totals = differences[1:].sum(axis=1)
    sizes = np.maximum(weights[1:].sum(axis=1), 1e-300)
    direction = np.linalg.eigh((totals.T / sizes) @ totals)[1][:, -1]
    # An eigenvector's sign is arbitrary, so its largest element is made positive.
    lead = np.argmax(np.abs(direction).astype(np.float32))
    return np.asarray(differences @ (direction * np.sign(direction[lead])))


def _cross_fitted(codes: Ints, targets: WeightedTargets, prior_weight: float) -> Floats:
    """For each row, the category whose mean is next to the one that the other folds give the row's own.

    If the other folds lack its category, the row is missing, as a new row of an unseen category will be.
    """
    n_codes = int(codes.max()) + 1
    folds = np.random.default_rng(0).integers(FOLDS, size=len(codes))
    cells = codes * FOLDS + folds

    def by_fold(amounts: Floats | None) -> Floats:
        return np.bincount(cells, amounts, n_codes * FOLDS).reshape(n_codes, FOLDS).astype(np.float64)

    def of_other_folds(totals: Floats) -> Floats:
        return np.asarray(totals.sum(axis=1, keepdims=True) - totals)

    weights = by_fold(targets.weight)
    sizes = by_fold(None)
    sums = _scores(_sums_by(cells, n_codes * FOLDS, targets).reshape(n_codes, FOLDS, -1), weights)
    means = _shrunken_means(sums.sum(axis=1), weights.sum(axis=1), prior_weight)
    present = np.flatnonzero(sizes[1:].any(axis=1)) + 1
    order = present[np.argsort(means[present], kind="stable")]
    held_out_means = _shrunken_means(of_other_folds(sums), of_other_folds(weights), prior_weight)
    replacements = order[np.searchsorted(means[order], held_out_means).clip(max=len(order) - 1)] - 1.0
    replacements[of_other_folds(sizes) == 0] = np.nan
    replacements[0] = np.nan
    return np.asarray(replacements.ravel()[cells])
