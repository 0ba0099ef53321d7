"""Fitting a compact tree, from top to bottom."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from boxwood.binning.targets import weighted_targets
from boxwood.data.sample import Sample
from boxwood.growers.compact.assembly import Seen, skeleton
from boxwood.growers.compact.field import make_field
from boxwood.growers.compact.oblique import MOST_ROWS, SlantedSearch
from boxwood.growers.compact.records import DEEPEST, GOAL, Draft
from boxwood.growers.compact.search import Search, sample_of
from boxwood.growers.compact.sizing import Curve, size_curve
from boxwood.growers.exact.cart import CartLearner
from boxwood.growers.parameters import TreeParameters
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.progress import unwatched
from boxwood.splitting.screening import THINLY_FILLED, Screening, screen_categories, weighting_of
from boxwood.tree.calibration import kept_monotone, shrunk
from boxwood.tree.node_statistics import entropies, ginis, weighed, with_statistics
from boxwood.tree.risk import node_risk
from boxwood.tree.structure import Tree

LEVEL_PRICE, DOUBT = 1.3, 4.0
# The price of a split, in variances. A small budget or validation already holds a tree back. Where neither does,
# a split must gain about what the best of many cuts gains on noise. Between these budgets the price rises evenly.
LOW_SPLIT_PRICE, HIGH_SPLIT_PRICE = 3.0, 8.0
SMALL_BUDGET, LARGE_BUDGET = 8, 16
# The weight of impurity beside mistakes. Choosing the size allows large trees, whose mistakes are noisier.
SOFTNESS, SOFTNESS_FOR_AUTO = 0.3, 1.5
COLUMNS_PER_TRIAL_NODE = 8
FEWEST_TO_VALIDATE = 20
MOST_LEAVES = 10_000  # the search takes time in proportion to their square
MOST_TO_RACE = 50_000_000  # leaves × rows; past it, the folds' own trees are only refitted to all rows
# Of a wider table, the search sees only the columns that a large greedy tree uses.
MOST_COLUMNS, SCREENING_LEAVES = 1000, 1000
ENOUGH_HELD_OUT = 15_000


@dataclass(frozen=True)
class Wishes:
    """`settings` has the criterion and the limits. With `folds`, validation chooses the size."""

    settings: TreeParameters
    effort: float
    seed: int
    prior_rows: float
    folds: Callable[[Sample], list[tuple[Flags, Flags]]] | None
    may_skip_folds: bool


class Compact:
    """A `Learner`."""

    def __init__(self, sample: Sample, wishes: Wishes) -> None:
        self.sample, self.wishes = sample, wishes

    @property
    def settings(self) -> TreeParameters:
        return self.wishes.settings

    def grow(self, chosen: Flags | None, threads: int) -> Tree:
        sample = self.sample if chosen is None else self.sample.select(chosen)
        if (weight := sample.growth_weight()) is not None and not weight.any():
            sample = replace(sample, class_weight=None)
        fit = _Fit(sample, self.wishes, threads)
        return fit.of_best_size(folds) if (folds := fit.folds()) else fit.of_given_size()


class _Fit:
    def __init__(self, sample: Sample, wishes: Wishes, threads: int) -> None:
        self.sample, self.wishes, self.threads = sample, wishes, threads
        settings = self.settings = wishes.settings
        weight = sample.counts()
        # The rows and columns that the search sees. It numbers them from 0.
        self.seen: Ints = np.flatnonzero(weight).astype(np.uint32)
        self.n_counting = len(self.seen)
        if settings.oblique:
            self.seen = sample_of(self.seen, MOST_ROWS / 1.5)
        screening = screen_categories(sample, weighting_of)
        self.columns, self.table = self._searched_part(screening)
        self.rows: Ints = np.arange(len(self.seen), dtype=np.uint32)
        n_classes = 0 if sample.n_classes is None else max(2, int(sample.n_classes[0]))
        signal = weighted_targets(sample.target[self.seen, 0], n_classes, weight[self.seen])
        slopes = None if settings.monotone is None else settings.monotone[self.columns]
        n_categories = sample.schema.n_categories[self.columns]
        field = make_field(
            self.table,
            n_categories,
            screening.unexplained[self.columns],
            signal,
            _costs(sample, n_classes),
            slopes,
            threads,
        )
        self.weight = float(signal.weight.sum())
        self.has_few_rows = sample.repeats()[self.seen].sum() < FEWEST_TO_VALIDATE
        self.depth = min(settings.max_depth or DEEPEST, DEEPEST)
        self.budget = min(settings.max_leaf_nodes or 2**self.depth, 2**self.depth)
        if settings.oblique:
            usable = np.flatnonzero(np.isin(self.columns, settings.oblique.columns(sample.schema, settings.monotone)))
            self.search: Search = SlantedSearch(
                field, signal.n_slots, self._goal(), threads, self.table, usable, settings.oblique
            )
        else:
            self.search = Search(field, signal.n_slots, self._goal(), threads)

    def _searched_part(self, screening: Screening) -> tuple[Ints, Array]:
        table = self.sample.table
        # A thinly filled column that fails its test on all rows could never earn the price of its categories.
        columns: Ints = np.flatnonzero(screening.free_categories != THINLY_FILLED)
        is_dense = isinstance(table, np.ndarray)
        if len(columns) > (MOST_COLUMNS if is_dense else MOST_COLUMNS // 10):
            columns = self._greedy(max_leaf_nodes=SCREENING_LEAVES, max_depth=None, oblique=None).used_columns
        if not len(columns):
            columns = np.zeros(1, np.intp)
        if len(columns) < table.shape[1]:
            table = table[:, columns]
        table = table if len(self.seen) == table.shape[0] else table[self.seen]
        table = table if is_dense else table.toarray()
        return columns, table if table.flags.forc else np.ascontiguousarray(table)

    def _greedy(self, **changes: object) -> Tree:
        with unwatched():
            return CartLearner(self.sample, replace(self.settings, **changes), self.threads).grow(None, self.threads)  # type: ignore[arg-type]

    def _goal(self) -> Record:
        goal, settings = np.zeros(1, GOAL)[0], self.settings
        if self.sample.n_classes is None:
            goal["soft"], goal["doubt"], level_price = 1.0, DOUBT, LEVEL_PRICE
        else:
            softness = SOFTNESS if self.wishes.folds is None else SOFTNESS_FOR_AUTO
            goal["soft"], goal["hard"] = softness, 1.0
            level_price = softness + 1.0  # by chance alone, a category takes up to a variance off each part of the loss
        goal["split_price"], goal["level_price"] = self._split_price(), level_price
        if self.has_few_rows:  # chance cannot be told from signal, and such a table is usually a worked example
            goal["split_price"] = goal["level_price"] = goal["doubt"] = 0.0
        goal["tolerance"] = 1e-11 * self.weight
        goal["column_share"] = np.clip(COLUMNS_PER_TRIAL_NODE / len(self.columns), 0.1, 0.5)
        goal["min_rows"], goal["max_depth"], goal["seed"] = settings.min_samples_leaf, self.depth, self.wishes.seed
        if len(self.seen) < self.n_counting:  # with a margin, since the rows that are not seen must obey it too
            goal["min_rows"] = math.ceil(1.1 * settings.min_samples_leaf * len(self.seen) / self.n_counting)
        goal["is_entropy"], goal["is_monotone"] = settings.criterion == "entropy", settings.monotone is not None
        return goal

    def _split_price(self) -> float:
        if self.wishes.folds is not None:
            return LOW_SPLIT_PRICE
        return float(np.interp(self.budget, (SMALL_BUDGET, LARGE_BUDGET), (LOW_SPLIT_PRICE, HIGH_SPLIT_PRICE)))

    def folds(self) -> list[tuple[Ints, Ints]]:
        """Empty if the size is given, or if there are too few rows to choose it."""
        if self.wishes.folds is None or self.has_few_rows or len(self.rows) < 2:
            return []
        masks = self.wishes.folds(self.sample)
        folds = [(self.rows[train[self.seen]], self.rows[held_out[self.seen]]) for train, held_out in masks]
        folds = [fold for fold in folds if len(fold[0]) and len(fold[1])]
        if self.wishes.may_skip_folds and folds:
            return folds[: max(2, math.ceil(ENOUGH_HELD_OUT / len(folds[0][1])))]
        return folds

    def of_best_size(self, folds: list[tuple[Ints, Ints]]) -> Tree:
        curve = size_curve(self.search, folds, self.budget, self.wishes.effort)
        chosen = curve.choice()
        size, search, favourites = int(curve.sizes[chosen]), self.search, curve.drafts[chosen][:2]
        if size * len(self.rows) > MOST_TO_RACE * self.wishes.effort:
            drafts = search.each(lambda worker, draft: search.advance(worker, draft, self.rows, size), favourites)
            tree = self._tree(search.ranked(drafts)[0])
        else:
            tree = self._tree(search.race(self.rows, size, self.wishes.effort, favourites))
        return replace(tree, size_curve=_curve_table(curve, chosen, tree))

    def of_given_size(self) -> Tree:
        if self.budget <= LARGE_BUDGET:
            return self._searched(self.budget)
        # The search's time grows with its budget, whether or not the rows can fill it.
        greedy = self._greedy(oblique=None)
        budget = min(self.budget, 2 * greedy.n_leaves + 8)
        if budget > MOST_LEAVES:
            return self._calibrated(self._greedy() if self.settings.oblique else greedy)
        tree = self._searched(budget)
        # A chain that is deeper than the search can go is still worth having if it earns the price of its splits.
        if greedy.max_depth > DEEPEST and self._priced_risk(greedy) < self._priced_risk(tree):
            return self._calibrated(greedy)
        return tree

    def _searched(self, budget: int) -> Tree:
        return self._tree(self.search.race(self.rows, budget, self.wishes.effort))

    def _priced_risk(self, tree: Tree) -> float:
        risk = node_risk(tree)
        price = HIGH_SPLIT_PRICE * risk[0] / self.weight
        return float(risk[tree.n_children == 0].sum() + price * tree.n_leaves)

    def _tree(self, draft: Draft) -> Tree:
        sample, search = self.sample, self.search
        slants = search.slants if isinstance(search, SlantedSearch) else {}
        seen = Seen(self.table, self.columns, sample.weights()[self.seen], search.field)
        tree = skeleton(draft, seen, sample.schema, {number: slant.formula for number, slant in slants.items()})
        tree = replace(tree, n_classes=tree.n_classes if sample.n_classes is None else sample.n_classes)
        weight = sample.growth_weight()
        weight = sample.weights() if weight is None or not weight.any() else weight
        impurity = entropies if self.settings.criterion == "entropy" else ginis
        tree = with_statistics(weighed(tree, sample, weight), sample, weight, impurity)
        if len(too_small := np.flatnonzero(tree.n_node_samples[1:] < self.settings.min_samples_leaf)):
            tree = tree.collapsed(np.isin(np.arange(tree.node_count), tree.parent[too_small + 1]))
        return self._calibrated(tree)

    def _calibrated(self, tree: Tree) -> Tree:
        own = tree.value[:, 0, -1]
        if tree.is_classifier and self.wishes.prior_rows:
            tree = shrunk(tree, self.sample.effective_rows() / self.sample.weights().sum(), self.wishes.prior_rows)
        return tree if self.settings.monotone is None else kept_monotone(tree, own, self.settings.monotone)


def _costs(sample: Sample, n_classes: int) -> Floats:
    """Per unit of a row's weight in the search, which already has its class's total regret in it."""
    if sample.costs is None or len(sample.costs) < n_classes:
        return np.empty((0, 0))
    regret = sample.costs - sample.costs.min(axis=1, keepdims=True)
    totals = regret.sum(axis=1, keepdims=True)
    return np.ascontiguousarray((regret * (n_classes - 1) / np.where(totals > 0, totals, 1)).T)


def _curve_table(curve: Curve, chosen: int, tree: Tree) -> Floats:
    """In the tree's own units. The chosen size is given as the number of leaves that the tree came to."""
    sizes, unit = curve.sizes.copy(), node_risk(tree)[0] / (curve.training_error[0] or 1.0)
    sizes[chosen] = tree.n_leaves
    kept = (np.arange(len(sizes)) >= chosen) | (sizes < tree.n_leaves)
    with np.errstate(invalid="ignore"):
        training, error, spread = (column[kept] * unit for column in curve[1:4])
        alphas = np.append(np.maximum(-np.diff(training), 0) / np.diff(sizes[kept]), 0.0)
    return np.column_stack((sizes[kept], alphas, training, error, spread))
