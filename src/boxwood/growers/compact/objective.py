"""The objective: what the search minimises. The rest of the search reaches losses and criteria only through it.

    cost of a tree = Σ the losses of its leaves + Σ the costs of its splits

A thorough search of the training loss alone would fit noise, so each split has a penalty. Penalties are in units of the
node's variance, which is about what one free choice gains on noise.

To add an objective, subclass `Objective`, give it a scorer in `scorers.py` if none fits, and choose it in
`make_objective`.
"""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from boxwood.binning.targets import WeightedTargets
from boxwood.criteria.base import Criterion
from boxwood.criteria.classification import ClassCriterion, NodeSums
from boxwood.criteria.squared_error import loss_from_sums, row_loss_line
from boxwood.growers.compact.histograms import OrderedBins
from boxwood.growers.compact.nodes import NodePool
from boxwood.growers.compact.scorers import ClassCutScorer, ShrunkenMeanScorer
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import inlined, with_methods

# A small budget or validation already holds a tree back. Where neither does, a split must gain about what the best of
# many cuts gains on noise. Between these budgets the penalty rises evenly.
LOW_SPLIT_PENALTY = 3.0
HIGH_SPLIT_PENALTY = 8.0
SMALL_BUDGET = 8
LARGE_BUDGET = 16
# Choosing the size allows large trees, whose mistakes are noisier, so impurity then counts for more.
IMPURITY_WEIGHT = 0.3
IMPURITY_WEIGHT_FOR_AUTO = 1.5
REGRESSION_CATEGORY_PENALTY = 1.3
REGRESSION_SHRINKAGE = 4.0
TOLERANCE_PER_WEIGHT = 1e-11
LARGEST_TABULATED_WEIGHT = 1 << 14  # for a criterion whose terms are slow to compute


class NewSplit(NamedTuple):
    """What a scorer needs to know of a leaf that is to be split."""

    bins: OrderedBins
    node_totals: Floats  # by slot
    left_totals: Floats  # scratch, by slot
    node_weight: float
    is_last_level: bool  # whether the children must stay leaves
    counts_mistakes: bool  # whether this trial asks for mistakes to count at the other levels too


class _ObjectiveFields(NamedTuple):
    criterion: Any
    split_penalty: float
    category_penalty: float  # for each category of a column that has many
    tolerance: float  # costs this close are equal, so that rounding decides nothing
    # For classes.
    impurity_weight: float = 1.0  # in a leaf's loss, where mistakes have a weight of 1
    criterion_scale: float = 1.0  # the criterion's `scale_to_gini`
    costs: Floats = np.empty((0, 0))  # predicted class by true class; empty if every mistake costs 1
    # For regression.
    shrinkage: float = 0.0  # a child of weight w is credited with w / (w + shrinkage) of the error that it removes


@with_methods
class Objective(_ObjectiveFields):
    """A record that kernels take as an argument. Its class is part of its Numba type, so its methods are inlined."""

    # For `max_leaf_nodes="auto"`: what doubling a tree's size must take off its held-out error, as a share of the
    # geometric mean of the least error and that of one leaf.
    doubling_gain: ClassVar[float]

    @abstractmethod
    def evaluate_leaf(self, targets: WeightedTargets, rows: Ints, pool: NodePool, index: int) -> None:
        """From a node's rows, set its sums, its loss slopes, and the fields that describe it as a leaf."""

    @abstractmethod
    def cut_scorer(self, split: NewSplit) -> Any:
        """Scores the cuts of a leaf, in the units of its variance times its weight."""

    @abstractmethod
    def row_errors(self, targets: WeightedTargets, rows: Ints, predictions: Floats) -> Floats:
        """Per unit of weight, for validation. Not for kernels."""

    def column_penalty(self, column: Record, n_filled_bins: int, node: Record) -> Any:
        """Of a split of the node on that column."""
        if not column.is_categorical:
            return self.split_penalty
        # Only the variance that the column does not explain over the whole table is noise that it could fit.
        noise_share = min(1.0, column.residual_variance / node.variance)
        return self.split_penalty + self.category_penalty * column.penalised_share * n_filled_bins * noise_share

    def split_cost(self, pool: NodePool, index: int) -> Any:
        """Of the node's split, once its children have been evaluated."""
        node = pool.nodes[index]
        return node.penalty * node.variance


@with_methods
class AccuracyObjective(Objective):
    """A leaf's loss is the cost of its mistakes, plus some impurity, which decides between trees that make as many."""

    doubling_gain = 0.013

    def evaluate_leaf(self, targets: WeightedTargets, rows: Ints, pool: NodePool, index: int) -> None:
        node = pool.nodes[index]
        class_weights = pool.sums[index]
        weight = _sum_classes(targets, rows, class_weights)
        decision, error = _cheapest_class(class_weights, weight, self.costs, self.tolerance)
        share_terms = 0.0
        squared_error = 0.0  # of the class indicators
        for slot in range(len(class_weights)):
            share_terms += self.criterion.term(class_weights[slot] / weight)
            squared_error += loss_from_sums(class_weights[slot], class_weights[slot], weight)
        impurity_factor = self.impurity_weight * self.criterion_scale
        node.weight = weight
        node.variance = max(squared_error, self.tolerance) / weight
        node.prediction = decision
        node.error = error
        node.loss = error + impurity_factor * weight * self.criterion.loss(share_terms, 1.0, 1)
        node.loss_intercept = 0.0
        for slot in range(len(class_weights)):
            added_impurity = self.criterion.row_loss(class_weights[slot] / weight, share_terms)
            pool.loss_slopes[index, slot] = _cost_of(self.costs, decision, slot) + impurity_factor * added_impurity

    def cut_scorer(self, split: NewSplit) -> ClassCutScorer:
        """Impurity is the better guide to splits that will be split further. The last split is scored by the loss."""
        if split.is_last_level:
            mistake_weight = 1 / self.impurity_weight
        elif split.counts_mistakes:
            mistake_weight = 1.0
        else:
            mistake_weight = 0.0
        terms = 0.0
        heaviest_total = 0.0
        for slot in range(split.bins.n_slots):
            terms += self.criterion.term(split.node_totals[slot])
            heaviest_total = max(heaviest_total, split.node_totals[slot])
        loss = self.criterion.loss(terms, split.node_weight, 1)
        return ClassCutScorer(
            bins=split.bins,
            criterion=self.criterion,
            parent=NodeSums(terms=terms, weight=split.node_weight, loss=loss, n_outputs=1),
            node_totals=split.node_totals,
            left_totals=split.left_totals,
            heaviest_total=heaviest_total,
            criterion_scale=self.criterion_scale,
            mistake_weight=mistake_weight,
        )

    def row_errors(self, targets: WeightedTargets, rows: Ints, predictions: Floats) -> Floats:
        if len(self.costs):
            return self.costs[predictions.astype(np.intp), targets.slot[rows]]
        return np.asarray(predictions != targets.slot[rows], np.float64)


@with_methods
class SquaredErrorObjective(Objective):
    """A leaf's loss is its squared error. Shrinkage keeps a few outliers from getting a leaf of their own."""

    doubling_gain = 0.022

    def evaluate_leaf(self, targets: WeightedTargets, rows: Ints, pool: NodePool, index: int) -> None:
        weight = total = squares = 0.0
        for position in range(len(rows)):
            row = rows[position]
            weight += targets.weight[row]
            total += targets.amount[row]
            squares += targets.amount[row] * targets.amount[row] / targets.weight[row]
        node = pool.nodes[index]
        node.weight = weight
        node.prediction = total / weight
        node.loss = loss_from_sums(squares, total, weight)
        node.error = max(node.loss, 0.0)
        node.variance = max(node.loss, self.tolerance) / weight
        intercept, slope = row_loss_line(node.prediction)
        node.loss_intercept = intercept
        pool.loss_slopes[index, 0] = slope
        pool.sums[index, 0] = total

    def cut_scorer(self, split: NewSplit) -> ShrunkenMeanScorer:
        return ShrunkenMeanScorer(
            bins=split.bins,
            node_weight=split.node_weight,
            node_mean=split.node_totals[0] / split.node_weight,
            shrinkage=self.shrinkage,
        )

    def split_cost(self, pool: NodePool, index: int) -> Any:
        """A child removes weight × (its mean − the node's)² of error. What it is not credited with is a cost."""
        node = pool.nodes[index]
        cost = node.penalty * node.variance
        for child_index in range(node.left, node.left + 2):
            child = pool.nodes[child_index]
            step = child.prediction - node.prediction
            cost += step * step * child.weight * self.shrinkage / (child.weight + self.shrinkage)
        return cost

    def row_errors(self, targets: WeightedTargets, rows: Ints, predictions: Floats) -> Floats:
        return (targets.amount[rows] / targets.weight[rows] - predictions) ** 2


def make_objective(
    criterion: Criterion, targets: WeightedTargets, costs: Floats | None, budget: int | None, is_penalised: bool
) -> Objective:
    """`costs` are the user's, as true class by predicted class. `budget` is None if validation will choose the size."""
    tolerance = TOLERANCE_PER_WEIGHT * float(targets.weight.sum())
    split_penalty = LOW_SPLIT_PENALTY
    if budget is not None:
        split_penalty = float(np.interp(budget, (SMALL_BUDGET, LARGE_BUDGET), (LOW_SPLIT_PENALTY, HIGH_SPLIT_PENALTY)))
    objective: Objective
    if isinstance(criterion, ClassCriterion):
        impurity_weight = IMPURITY_WEIGHT_FOR_AUTO if budget is None else IMPURITY_WEIGHT
        objective = AccuracyObjective(
            criterion=criterion.with_table(min(len(targets.weight), LARGEST_TABULATED_WEIGHT)),
            split_penalty=split_penalty,
            # By chance alone, a category takes up to a variance off the impurity, and one off the mistakes.
            category_penalty=impurity_weight + 1.0,
            tolerance=tolerance,
            impurity_weight=impurity_weight,
            criterion_scale=float(criterion.scale_to_gini),
            costs=_costs_per_weight(costs, targets.n_slots),
        )
    else:
        objective = SquaredErrorObjective(
            criterion=criterion,
            split_penalty=split_penalty,
            category_penalty=REGRESSION_CATEGORY_PENALTY,
            tolerance=tolerance,
            shrinkage=REGRESSION_SHRINKAGE,
        )
    if is_penalised:
        return objective
    return objective._replace(split_penalty=0.0, category_penalty=0.0, shrinkage=0.0)


def _costs_per_weight(costs: Floats | None, n_classes: int) -> Floats:
    """A row's weight in the search already has its class's total regret in it, so that is divided out."""
    if costs is None or len(costs) < n_classes:  # the search gives a target with one class a second, empty one
        return np.empty((0, 0))
    regret = costs - costs.min(axis=1, keepdims=True)
    total_regret = regret.sum(axis=1, keepdims=True)
    per_weight = regret * (n_classes - 1) / np.where(total_regret > 0, total_regret, 1)
    return np.ascontiguousarray(per_weight.T)


@inlined
def _sum_classes(targets: WeightedTargets, rows: Ints, class_weights: Floats) -> float:
    """Fill `class_weights`, and return the weight of all the rows."""
    for slot in range(len(class_weights)):
        class_weights[slot] = 0.0
    weight = 0.0
    for position in range(len(rows)):
        row = rows[position]
        weight += targets.weight[row]
        class_weights[targets.slot[row]] += targets.weight[row]
    return weight


@inlined
def _cheapest_class(class_weights: Floats, weight: float, costs: Floats, tolerance: float) -> tuple[int, float]:
    """The first class whose prediction costs least, and that cost."""
    cheapest = 0
    least_cost = math.inf
    for predicted in range(len(class_weights)):
        if len(costs) == 0:
            cost = weight - class_weights[predicted]
        else:
            cost = 0.0
            for actual in range(len(costs)):
                cost += costs[predicted, actual] * class_weights[actual]
        if cost < least_cost - tolerance:
            cheapest = predicted
            least_cost = cost
    return cheapest, least_cost


@inlined
def _cost_of(costs: Floats, predicted: int, actual: int) -> Any:
    if len(costs) > 0:
        return costs[predicted, actual]
    return 0.0 if predicted == actual else 1.0
