"""From the workers' sums to each node's statistics, and to its histograms as the criterion is to see them."""

from typing import NamedTuple

import numpy as np

from boxwood.criteria.base import LEAST_LOSS
from boxwood.criteria.classification import ClassCriterion, NodeSums
from boxwood.criteria.regression import MeanCriterion, NodeMean
from boxwood.criteria.squared_error import SquaredError
from boxwood.data.sample import Sample
from boxwood.distributed.histograms.sums import COUNT, SUM, WEIGHT, BatchSums, HistogramFormat
from boxwood.growers.units import Units
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import kernel
from boxwood.splitting.association import association_of, reliability, spread_of_amounts, spread_of_classes
from boxwood.splitting.histogram_scorers import ClassScorer, Histogram, MeanScorer
from boxwood.splitting.screening import Screening
from boxwood.splitting.summed_categories import ClassCategories, MeanCategories


class BatchStatistics(NamedTuple):
    """By node. Weights include class weights and costs."""

    weight: Floats
    loss: Floats
    prediction: Floats  # the mean or, as monotone constraints need, the share of the second class
    terms: Floats  # for classes: as in `NodeSums`


class NodeHistograms(NamedTuple):
    """All columns' bins for one node, end to end, and what scores their splits."""

    cells: Floats  # by bin, as in `Histogram`
    category_sums: Floats  # by bin, as in `CategoryWorkspace.sums`
    centre: float  # what was taken from each target
    scorer: ClassScorer | MeanScorer  # its histogram is a buffer for one column's bins
    subset_scorer: ClassCategories | MeanCategories


class SumsReader:
    """Applies the criterion, class weights and costs to the sums of one tree."""

    def __init__(self, form: HistogramFormat, target_summary: Sample) -> None:
        self.form = form
        self.max_bins = int(np.diff(form.bin_starts).max())
        emphasis = target_summary.emphasis()
        emphasis = np.ones(max(form.n_classes, 1)) if emphasis is None else emphasis[0]
        self.emphasis = emphasis / emphasis.max()
        criterion = form.criterion
        # As in memory, two classes are then a target of 0 and 1, which keeps the loss of a nearly pure node precise.
        self.is_binary_target = (
            isinstance(criterion, ClassCriterion) and criterion.is_squared_error_for_two_classes and form.n_classes == 2
        )
        value_unit = 1.0 if form.n_classes else form.value_unit
        self.units = Units(
            weight_unit=form.weight_unit * emphasis.max(),
            value_unit=value_unit,
            impurity_unit=2.0 if self.is_binary_target else criterion.impurity_unit(value_unit),
        )

    def class_weights(self, bins: Floats) -> Floats:
        """Of bins or totals. Regression counts as one class."""
        return np.asarray(bins[:, WEIGHT : WEIGHT + len(self.emphasis)] * self.emphasis)

    def means(self, totals: Floats, pivots: Floats) -> Floats:
        """Classes have no use for pivots, and keep them."""
        if self.form.n_classes:
            return pivots
        return self.form.centres(pivots) + totals[:, SUM] / totals[:, WEIGHT]

    def residuals(self, bins: Floats, total: Floats) -> Floats:
        """For each bin of a node, the weighted sum of its targets less the node's mean. 0 for classes."""
        if self.form.n_classes:
            return np.zeros(len(bins))
        return np.asarray(bins[:, SUM] - bins[:, WEIGHT] * (total[SUM] / total[WEIGHT]))

    def statistics(self, sums: BatchSums, pivots: Floats) -> BatchStatistics:
        if not isinstance(self.form.criterion, ClassCriterion):
            return self._regression_statistics(sums, pivots)
        class_weights = self.class_weights(sums.totals)
        statistics = BatchStatistics._make(np.zeros((4, len(pivots))))
        _summarise_classes(self.form.criterion, class_weights, self.is_binary_target, statistics)
        return statistics

    def _regression_statistics(self, sums: BatchSums, pivots: Floats) -> BatchStatistics:
        weight = sums.totals[:, WEIGHT]
        is_pure = sums.lowest == sums.highest
        mean = np.where(is_pure, sums.highest, self.means(sums.totals, pivots))
        loss = sums.losses
        if self.form.centres_targets:
            # The pivot is the mean but for rounding, and the squared error about it is too high by this much.
            loss = loss - weight * (mean - pivots) ** 2
        loss = np.where(is_pure, 0.0, np.maximum(loss, LEAST_LOSS))
        return BatchStatistics(weight=weight, loss=loss, prediction=mean, terms=np.zeros(len(pivots)))

    def histograms(self, bins: Floats, total: Floats, statistics: BatchStatistics, index: int) -> NodeHistograms:
        """For the node at that index of the batch."""
        criterion = self.form.criterion
        mean = NodeMean(mean=float(statistics.prediction[index]), weight=float(statistics.weight[index]))
        if isinstance(criterion, MeanCriterion):
            totals = self.residuals(bins, total) if criterion.centres_targets else bins[:, SUM]
            return self._of_targets(criterion, np.column_stack((bins[:, WEIGHT], totals, bins[:, COUNT])), mean)

        class_weights = self.class_weights(bins)
        weights = class_weights.sum(axis=1)
        if self.is_binary_target:
            totals = class_weights[:, 1] * (1 - mean.mean) - class_weights[:, 0] * mean.mean
            return self._of_targets(SquaredError(), np.column_stack((weights, totals, bins[:, COUNT])), mean)

        assert isinstance(criterion, ClassCriterion)
        node_weights = self.class_weights(total[None])[0]
        present = np.flatnonzero(node_weights)
        node_weights = node_weights[present]
        class_weights = class_weights.take(present, axis=1)
        parent = NodeSums(
            terms=float(statistics.terms[index]), weight=mean.weight, loss=float(statistics.loss[index]), n_outputs=1
        )
        left_weights = np.empty(len(present))
        return NodeHistograms(
            cells=np.column_stack((class_weights, bins[:, COUNT])),
            category_sums=np.column_stack((weights, class_weights)),
            centre=0.0,
            scorer=ClassScorer(
                criterion=criterion,
                histogram=self._buffer(len(present)),
                parent=parent,
                class_weights=node_weights,
                left_class_weights=left_weights,
            ),
            subset_scorer=ClassCategories(
                criterion=criterion, parent=parent, class_totals=node_weights, left_totals=left_weights
            ),
        )

    def _of_targets(self, criterion: MeanCriterion, cells: Floats, parent: NodeMean) -> NodeHistograms:
        centre = parent.mean if criterion.centres_targets else 0.0
        parent_total = (parent.mean - centre) * parent.weight
        return NodeHistograms(
            cells=cells,
            category_sums=cells[:, :2].copy(),
            centre=centre,
            scorer=MeanScorer(criterion=criterion, histogram=self._buffer(2), parent=parent, parent_total=parent_total),
            subset_scorer=MeanCategories(criterion=criterion, parent=parent, centre=centre),
        )

    def _buffer(self, n_sums: int) -> Histogram:
        stride = n_sums + 1
        return Histogram(cells=np.empty(self.max_bins * stride), stride=np.uint64(stride), counts_rows=True)

    def reliabilities(self, bins: Floats, total: Floats, moments: Floats, screening: Screening) -> Floats:
        """By column, for those whose categories are tested against chance at this node."""
        starts = self.form.bin_starts
        reliabilities = np.zeros(len(starts) - 1)
        if not len(screening.tested):
            return reliabilities
        if self.form.n_classes:
            sums = bins[:, WEIGHT:].copy()
            weights = sums.sum(axis=1)
            spread = spread_of_classes(total[WEIGHT:])
        else:
            sums = self.residuals(bins, total)[:, None]
            weights = bins[:, WEIGHT].copy()
            # The pivot is the mean but for rounding, so the odd moments about it count for nothing.
            spread = spread_of_amounts(total[WEIGHT], 0.0, moments[0], 0.0, moments[1])
        weighting = screening.weighting
        sizes = bins[:, COUNT].copy()
        if weighting.weight_per_row:
            sizes = np.maximum((weights * self.form.weight_unit / weighting.weight_per_row).round(), sizes)
        for column in screening.tested:
            own = slice(starts[column], starts[column + 1])
            association = association_of(sizes[own], weights[own], sums[own], spread)
            reliabilities[column] = reliability(association, weighting.design_effect)
        return reliabilities


@kernel
def _summarise_classes(
    criterion: ClassCriterion, class_weights: Floats, is_binary_target: bool, statistics: BatchStatistics
) -> None:
    for node in range(len(class_weights)):
        weight = 0.0
        terms = 0.0
        n_present = 0
        for class_weight in class_weights[node]:
            if class_weight > 0:
                weight += class_weight
                terms += criterion.term(class_weight)
                n_present += 1
        statistics.weight[node] = weight
        statistics.terms[node] = terms
        if class_weights.shape[1] > 1:
            statistics.prediction[node] = class_weights[node, 1] / weight
        if n_present > 1:
            if is_binary_target:
                share = statistics.prediction[node]
                loss = class_weights[node, 0] * share * share + class_weights[node, 1] * (1 - share) * (1 - share)
            else:
                loss = criterion.loss(terms, weight, 1)
            statistics.loss[node] = max(loss, LEAST_LOSS)
