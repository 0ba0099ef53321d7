"""Fitting a compact tree, from top to bottom: bin the table, choose the size, search, and assemble the `Tree`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from boxwood.binning.dense import bin_table_with_categories
from boxwood.binning.targets import weighted_targets
from boxwood.criteria.classification import ClassCriterion
from boxwood.criteria.registry import criterion_named
from boxwood.data.sample import Sample
from boxwood.growers.compact.assembly import SearchedPart, assemble_tree
from boxwood.growers.compact.nodes import CandidateTree
from boxwood.growers.compact.objective import HIGH_SPLIT_PENALTY, LARGE_BUDGET, make_objective
from boxwood.growers.compact.oblique import MAX_OBLIQUE_ROWS, ObliqueSearch
from boxwood.growers.compact.search import SAMPLING_MARGIN, Search, subsample
from boxwood.growers.compact.sizing import SearchFold, choose_size, curve_table, size_curve
from boxwood.growers.compact.table import SearchTable, make_search_table
from boxwood.growers.compact.workspace import MAX_DEPTH, SearchLimits, SearchProblem
from boxwood.growers.exact.cart import CartLearner
from boxwood.growers.parameters import TreeParameters
from boxwood.runtime.arrays import Flags, Ints
from boxwood.runtime.progress import unwatched
from boxwood.splitting.monotone_clipping import kept_monotone
from boxwood.splitting.screening import THINLY_FILLED, Screening, screen_categories, weighting_of
from boxwood.tree.calibration import shrunk
from boxwood.tree.node_statistics import weighed, with_statistics
from boxwood.tree.risk import node_risk
from boxwood.tree.structure import Tree

# With fewer rows, chance cannot be told from signal, and the table is usually a worked example. It is fitted exactly.
MIN_ROWS_TO_VALIDATE = 20
ENOUGH_HELD_OUT_ROWS = 15_000
MAX_SEARCHED_LEAVES = 10_000  # the search takes time in proportion to their square
MAX_FINAL_SEARCH_WORK = 50_000_000  # leaves × rows; past it, the folds' own trees are only refitted to all rows
N_WARM_STARTS = 2  # the folds' trees that join the final search
# Of a wider table, the search sees only the columns that a large greedy tree uses.
MAX_DENSE_COLUMNS = 1000
MAX_SPARSE_COLUMNS = 100
SCREENING_LEAVES = 1000
# A search of some of the rows asks for this much more than their share of `min_samples_leaf`, since all must obey it.
LEAF_ROWS_MARGIN = 1.1


@dataclass(frozen=True)
class CompactOptions:
    parameters: TreeParameters  # the criterion and the limits
    effort: float
    seed: int
    prior_rows: float  # a leaf's probabilities are blended with its parent's, as if those had this many rows
    folds: Callable[[Sample], list[tuple[Flags, Flags]]] | None  # if given, validation chooses the size
    may_skip_folds: bool  # whether a large table may use only the first few


class CompactLearner:
    """A `Learner`."""

    def __init__(self, sample: Sample, options: CompactOptions) -> None:
        self.sample = sample
        self.options = options

    @property
    def parameters(self) -> TreeParameters:
        return self.options.parameters

    def grow(self, chosen: Flags | None, threads: int) -> Tree:
        sample = self.sample if chosen is None else self.sample.select(chosen)
        weight = sample.growth_weight()
        if weight is not None and not weight.any():  # the chosen rows are all of classes that weigh nothing
            sample = replace(sample, class_weight=None)
        fit = _CompactFit(sample, self.options, threads)
        folds = fit.folds()
        return fit.tree_of_best_size(folds) if folds else fit.tree_of_given_size()


class _CompactFit:
    def __init__(self, sample: Sample, options: CompactOptions, threads: int) -> None:
        self.sample = sample
        self.options = options
        self.parameters = options.parameters
        self.threads = threads
        self.criterion = criterion_named(self.parameters.criterion)
        self.max_depth = min(self.parameters.max_depth or MAX_DEPTH, MAX_DEPTH)
        self.budget: int = min(self.parameters.max_leaf_nodes or 2**self.max_depth, 2**self.max_depth)
        self.weight = sample.counts()
        screening = screen_categories(sample, weighting_of)
        self.part = self._searched_part(screening)
        self.rows: Ints = np.arange(len(self.part.rows), dtype=np.uint32)  # as the search numbers them
        self.has_few_rows = sample.repeats()[self.part.rows].sum() < MIN_ROWS_TO_VALIDATE
        self.search = self._make_search(self._search_table(screening))

    def folds(self) -> list[SearchFold]:
        """Empty if the size is given, or if there are too few rows to choose it."""
        if self.options.folds is None or self.has_few_rows or len(self.rows) < 2:
            return []
        folds = []
        for is_training, is_held_out in self.options.folds(self.sample):
            training_rows = self.rows[is_training[self.part.rows]]
            held_out_rows = self.rows[is_held_out[self.part.rows]]
            if len(training_rows) and len(held_out_rows):
                folds.append(SearchFold(training_rows=training_rows, held_out_rows=held_out_rows))
        if self.options.may_skip_folds and folds:
            n_needed = math.ceil(ENOUGH_HELD_OUT_ROWS / len(folds[0].held_out_rows))
            return folds[: max(2, n_needed)]
        return folds

    def tree_of_best_size(self, folds: list[SearchFold]) -> Tree:
        search = self.search
        effort = self.options.effort
        curve = size_curve(search, folds, self.budget, effort)
        chosen = choose_size(curve, search.problem.objective.doubling_gain)
        size = curve[chosen].size
        warm_starts = curve[chosen].trees[:N_WARM_STARTS]
        if size * len(self.rows) > MAX_FINAL_SEARCH_WORK * effort:
            refitted = search.map(lambda worker, start: search.improve(worker, start, self.rows, size), warm_starts)
            best = search.best_of(refitted)
        else:
            best = search.best_tree(self.rows, size, effort, warm_starts)
        tree = self._finish(best)
        return replace(tree, size_curve=curve_table(curve, chosen, tree.n_leaves, node_risk(tree)[0]))

    def tree_of_given_size(self) -> Tree:
        if self.budget <= LARGE_BUDGET:
            return self._searched_tree(self.budget)
        # The search's time grows with its budget, whether or not the rows can fill it. A greedy tree shows what can.
        greedy = self._greedy_tree(replace(self.parameters, oblique=None))
        budget = min(self.budget, 2 * greedy.n_leaves + 8)
        if budget > MAX_SEARCHED_LEAVES:
            return self._calibrate(self._greedy_tree(self.parameters) if self.parameters.oblique else greedy)
        tree = self._searched_tree(budget)
        # A chain that is deeper than the search can go is still worth having if it earns the penalty of its splits.
        if greedy.max_depth > MAX_DEPTH and self._penalised_risk(greedy) < self._penalised_risk(tree):
            return self._calibrate(greedy)
        return tree

    # Setting up the search.

    def _searched_part(self, screening: Screening) -> SearchedPart:
        rows: Ints = np.flatnonzero(self.weight).astype(np.uint32)
        if self.parameters.oblique:
            rows = subsample(rows, MAX_OBLIQUE_ROWS / SAMPLING_MARGIN)
        values = self.sample.table
        is_dense = isinstance(values, np.ndarray)
        # A thinly filled column that fails its test on all rows could never earn the penalty of its categories.
        columns: Ints = np.flatnonzero(screening.free_categories != THINLY_FILLED)
        if len(columns) > (MAX_DENSE_COLUMNS if is_dense else MAX_SPARSE_COLUMNS):
            large = replace(self.parameters, max_leaf_nodes=SCREENING_LEAVES, max_depth=None, oblique=None)
            columns = self._greedy_tree(large).used_columns
        if len(columns) == 0:  # the kernels need one
            columns = np.zeros(1, np.intp)
        if len(columns) < values.shape[1]:
            values = values[:, columns]
        if len(rows) < values.shape[0]:
            values = values[rows]
        if not is_dense:
            values = values.toarray()
        if not values.flags.forc:
            values = np.ascontiguousarray(values)
        return SearchedPart(rows=rows, columns=columns, values=values)

    def _search_table(self, screening: Screening) -> SearchTable:
        rows, columns, values = self.part
        # The search takes one slot to mean regression, so classes get at least two.
        n_classes = 0 if self.sample.n_classes is None else max(2, int(self.sample.n_classes[0]))
        targets = weighted_targets(self.sample.target[rows, 0], n_classes, self.weight[rows])
        is_categorical = self.sample.schema.n_categories[columns] > 0
        binned = bin_table_with_categories(values, is_categorical, targets, self.threads)
        directions = None if self.parameters.monotone is None else self.parameters.monotone[columns]
        return make_search_table(binned, targets, is_categorical, screening.unexplained[columns], directions)

    def _make_search(self, table: SearchTable) -> Search:
        parameters = self.parameters
        given_budget = self.budget if self.options.folds is None else None
        objective = make_objective(
            self.criterion, table.targets, self.sample.costs, given_budget, is_penalised=not self.has_few_rows
        )
        min_leaf_rows = parameters.min_samples_leaf
        n_weighted_rows = np.count_nonzero(self.weight)
        if len(self.rows) < n_weighted_rows:
            min_leaf_rows = math.ceil(LEAF_ROWS_MARGIN * min_leaf_rows * len(self.rows) / n_weighted_rows)
        limits = SearchLimits(
            min_leaf_rows=min_leaf_rows, max_depth=self.max_depth, is_monotone=parameters.monotone is not None
        )
        problem = SearchProblem(table=table, objective=objective, limits=limits)
        if parameters.oblique is None:
            return Search(problem, self.options.seed, self.threads)
        allowed = parameters.oblique.columns(self.sample.schema, parameters.monotone)
        usable = np.flatnonzero(np.isin(self.part.columns, allowed))
        return ObliqueSearch(problem, self.options.seed, self.threads, self.part.values, usable, parameters.oblique)

    # Making trees.

    def _greedy_tree(self, parameters: TreeParameters) -> Tree:
        with unwatched():
            return CartLearner(self.sample, parameters, self.threads).grow(None, self.threads)

    def _searched_tree(self, budget: int) -> Tree:
        return self._finish(self.search.best_tree(self.rows, budget, self.options.effort))

    def _penalised_risk(self, tree: Tree) -> float:
        risk = node_risk(tree)
        leaf_penalty = HIGH_SPLIT_PENALTY * risk[0] / self.weight[self.part.rows].sum()
        return float(risk[tree.n_children == 0].sum() + leaf_penalty * tree.n_leaves)

    def _finish(self, candidate: CandidateTree) -> Tree:
        """The `Tree`, with the statistics of all the sample's rows."""
        sample = self.sample
        formulas = {}
        if isinstance(self.search, ObliqueSearch):
            formulas = {key: split.formula for key, split in self.search.splits.items()}
        tree = assemble_tree(candidate, sample, self.part, self.search.problem.table, formulas)
        weight = sample.growth_weight()
        if weight is None or not weight.any():
            weight = sample.weights()
        tree = weighed(tree, sample, weight)
        if isinstance(self.criterion, ClassCriterion):
            tree = with_statistics(tree, sample, weight, self.criterion.impurities)
        else:
            tree = with_statistics(tree, sample, weight)
        # A search of only some of the rows may have left a leaf too small.
        too_small = 1 + np.flatnonzero(tree.n_node_samples[1:] < self.parameters.min_samples_leaf)
        if len(too_small):
            tree = tree.collapsed(np.isin(np.arange(tree.node_count), tree.parent[too_small]))
        return self._calibrate(tree)

    def _calibrate(self, tree: Tree) -> Tree:
        """Shrink each leaf's probabilities toward its parent's, as far as monotone constraints allow."""
        raw_predictions = tree.value[:, 0, -1]
        if tree.is_classifier and self.options.prior_rows:
            rows_per_weight = self.sample.effective_rows() / self.sample.weights().sum()
            tree = shrunk(tree, rows_per_weight, self.options.prior_rows)
        if self.parameters.monotone is None:
            return tree
        return kept_monotone(tree, raw_predictions, self.parameters.monotone)
