"""The search with oblique splits, whose conditions are formulas in several columns.

Each node's formula is refitted in turn to the rows whose side matters (TAO: Carreira-Perpiñán and Tavallali 2018).
The kernels never compute a formula. The table gets one more column, whose code is the row's number, so that a bitset
over that column holds the side of every row.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from boxwood.binning.cut_points import short_decimals
from boxwood.binning.table import BinnedTable
from boxwood.growers.compact.local_search import Move
from boxwood.growers.compact.nodes import LEAF, CandidateTree
from boxwood.growers.compact.partition import fill_preferences
from boxwood.growers.compact.search import NO_TRIALS, RandomTrials, Search
from boxwood.growers.compact.table import SearchTable
from boxwood.growers.compact.workspace import SearchProblem, SearchWorkspace
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.splitting.oblique.formula import Formula
from boxwood.splitting.oblique.proposal import (
    FormulaFitter,
    ObliqueOptions,
    fitting_subsample,
    initial_scores,
    term_penalty,
)
from boxwood.tree.missing import missing_goes_right

MAX_OBLIQUE_ROWS = 60_000  # their numbers must fit in a code
# A tree is grown to this many times its budget, and refitted, before it is pruned.
OVERGROWTH = 1.5
# The penalty rises with this power of the number of terms. The fit has already made each term pay, so what is left to
# penalise is mostly that there is a formula at all.
TERM_EXPONENT = 0.3
# Rows whose preference is below this share of a typical one are left out of the fit.
INDIFFERENCE = 0.1
MIN_FITTED_ROWS = 3


class ObliqueSplit(NamedTuple):
    formula: Formula
    threshold: float
    high_goes_left: bool
    missing_goes_right: bool

    def goes_right(self, values: Floats) -> Flags:
        """From the formula's values."""
        return np.where(np.isnan(values), self.missing_goes_right, (values > self.threshold) != self.high_goes_left)


class ObliqueSearch(Search):
    n_candidates = 4
    n_final_rounds = 1
    min_sampled_rows = 4000

    def __init__(
        self, problem: SearchProblem, seed: int, threads: int, values: Array, columns: Ints, options: ObliqueOptions
    ) -> None:
        """`values` is the table before binning, and `columns` are those that a formula may use."""
        table = problem.table
        row_numbers = np.arange(len(values), dtype=table.binned.codes.dtype)
        row_number_column = BinnedTable(
            codes=row_numbers[None], n_bins=np.array([len(values)]), has_missing_bin=np.array([False])
        )
        table = table._replace(binned=table.binned.with_columns(row_number_column))
        super().__init__(problem._replace(table=table), seed, threads)
        self.row_number_column = len(table.columns)
        self.values = values
        self.columns = columns
        self.usable_values = np.ascontiguousarray(values[:, columns])
        self.options = options
        self.splits: dict[int, ObliqueSplit] = {}  # by a node's `formula`
        self._keys = itertools.count()

    def grow(self, worker: int, rows: Ints, budget: int, number: int) -> CandidateTree:
        """Leaves are added a few at a time, so that each is split by a formula that suits those above it."""
        largest = math.ceil(budget * OVERGROWTH)
        tree = self.leaf()
        size = 1
        while size < largest:
            size = min(2 * size, largest)
            move = Move(size, growth=0.6, feature_fraction=1.0 if number == 0 else 0.3)
            tree = self.run(worker, tree, rows, move, RandomTrials(seed=number * budget + size))
            tree = self._refit(worker, tree, rows, size, max_rounds=2)
        return self._refit(worker, tree, rows, budget, max_rounds=2)

    def improve(
        self, worker: int, tree: CandidateTree, rows: Ints, budget: int, trials: RandomTrials = NO_TRIALS
    ) -> CandidateTree:
        best = super().improve(worker, tree, rows, budget, trials)
        best = self._refit(worker, best, rows, budget, max_rounds=1)
        overgrow = Move(math.ceil(budget * OVERGROWTH), growth=0.5, feature_fraction=0.5)
        for attempt in range(math.ceil(trials.per_node)):
            fewer_trials = RandomTrials(per_node=trials.per_node / 2, seed=(trials.seed << 16) | attempt)
            trial = self.run(worker, best, rows, overgrow, fewer_trials)
            trial = self._refit(worker, trial, rows, overgrow.budget, max_rounds=2)
            trial = self._refit(worker, trial, rows, budget, max_rounds=3)
            best = self.best_of([best, trial])
        return best

    def _refit(self, worker: int, tree: CandidateTree, rows: Ints, budget: int, max_rounds: int) -> CandidateTree:
        """Refit the formulas and the one-column splits by turns, while that lowers the cost."""
        refit_columns = Move(budget, n_passes=2)
        best = self.run(worker, tree, rows, refit_columns)
        for _ in range(max_rounds):
            trial = self._refit_formulas(worker, best, rows)
            trial = self.run(worker, trial, rows, refit_columns)
            if trial.cost >= best.cost - self.problem.objective.tolerance:
                break
            best = trial
        return best

    def _refit_formulas(self, worker: int, tree: CandidateTree, rows: Ints) -> CandidateTree:
        """`tree` must be the worker's latest result, since its workspace still holds that one's leaf losses."""
        table = self.problem.table
        workspace = self._buffers[worker].workspace
        tree = CandidateTree(nodes=tree.nodes.copy(), bitsets=tree.bitsets.copy())
        stack = [(0, rows)]
        while stack:
            index, node_rows = stack.pop()
            node = tree.nodes[index]
            if node["column"] == LEAF or len(node_rows) == 0:
                continue
            preferences = np.empty(len(node_rows))
            _fill_preferences(table, workspace, workspace.trial + int(node["left"]), node_rows, preferences)
            self._try_formula(tree, index, node_rows, preferences)
            goes_right = tree.goes_right(index, table.binned.codes, node_rows)
            stack.append((node["left"], node_rows[~goes_right]))
            stack.append((node["left"] + 1, node_rows[goes_right]))
        return tree

    def _try_formula(self, tree: CandidateTree, index: int, rows: Ints, preferences: Floats) -> None:
        """Replace the node's split if a new formula follows the rows' preferences better, after both penalties."""
        node = tree.nodes[index]
        goes_right = tree.goes_right(index, self.problem.table.binned.codes, rows)
        current_score = preferences[goes_right].sum() - node["penalty"] * node["variance"]
        best_possible = np.maximum(preferences, 0).sum() - self._penalty(extra_terms=1) * node["variance"]
        if best_possible <= current_score:
            return
        formula = self._fit_formula(self.splits.get(int(node["formula"])), rows, preferences, goes_right)
        if formula is None:
            return
        values = formula.values(self.values)
        cut = self._best_cut(formula, values[rows], preferences, self.problem.table.targets.weight[rows])
        if cut is None:
            return
        score, split = cut
        penalty = self._penalty(formula.extra_terms)
        if score - penalty * node["variance"] > current_score + self.problem.objective.tolerance:
            key = next(self._keys)
            self.splits[key] = split
            node["column"] = self.row_number_column
            node["formula"] = key
            node["penalty"] = penalty
            packed = np.packbits(split.goes_right(values), bitorder="little")
            tree.bitsets[index].view(np.uint8)[: len(packed)] = packed

    def _penalty(self, extra_terms: int) -> float:
        """Of an oblique split, in units of the node's variance."""
        n_choices = len(self.columns) if self.options.max_terms else 1  # with no cap, terms are not selected
        return float(self.problem.objective.split_penalty + term_penalty(n_choices) * extra_terms**TERM_EXPONENT)

    def _fit_formula(
        self, current: ObliqueSplit | None, rows: Ints, preferences: Floats, goes_right: Flags
    ) -> Formula | None:
        """Starting from the node's current split, to the rows whose side matters."""
        weight = self.problem.table.targets.weight[rows]
        strength = np.abs(preferences) / weight
        fitted = np.flatnonzero(strength > INDIFFERENCE * (strength**2 @ weight) / (strength @ weight + 1e-300))
        if len(fitted) < MIN_FITTED_ROWS:
            return None
        fitted = fitted[fitting_subsample(len(fitted))]
        if current is None:
            start = np.where(goes_right[fitted], 1.0, -1.0)
        else:
            start = initial_scores(current.formula.values(self.values, rows[fitted]), current.threshold, weight[fitted])
            if current.high_goes_left:
                start = -start
        fitter = FormulaFitter(self.usable_values[rows[fitted]], weight[fitted], self.options)
        formula = fitter.formula(preferences[fitted], start)
        return None if formula is None else formula.renumbered(self.columns)

    def _best_cut(
        self, formula: Formula, values: Floats, preferences: Floats, weight: Floats
    ) -> tuple[float, ObliqueSplit] | None:
        """The split on the formula's values that sends the largest sum of preferences right, and that sum."""
        is_missing = np.isnan(values)
        order = np.argsort(values)[: np.count_nonzero(~is_missing)]  # missing values sort last
        ordered = values[order]
        # A cut is the position of the last row below the threshold.
        cuts = np.flatnonzero(ordered[1:] > ordered[:-1])
        smaller_side = np.minimum(cuts + 1, len(order) - cuts - 1)
        cuts = cuts[smaller_side >= self.problem.limits.min_leaf_rows]
        if len(cuts) == 0:
            return None
        running_sums = np.cumsum(preferences[order])
        below = running_sums[cuts]
        above = running_sums[-1] - below
        scores = np.maximum(below, above)
        best = np.argmax(scores >= scores.max() - self.problem.objective.tolerance)  # the first of equals
        cut = cuts[best]
        high_goes_left = bool(below[best] > above[best])

        missing_preference = preferences[is_missing].sum()
        if is_missing.any():
            sends_missing_right = missing_preference > 0
        else:
            low_weight = weight[order[: cut + 1]].sum()
            missing_goes_high = missing_goes_right(low_weight, weight.sum() - low_weight)
            sends_missing_right = missing_goes_high != high_goes_left
        split = ObliqueSplit(
            formula=formula,
            threshold=float(short_decimals(ordered[cut : cut + 1], ordered[cut + 1 : cut + 2])[0]),
            high_goes_left=high_goes_left,
            missing_goes_right=bool(sends_missing_right),
        )
        return scores[best] + max(missing_preference, 0.0), split


@kernel
def _fill_preferences(
    table: SearchTable, workspace: SearchWorkspace, left: int, rows: Ints, preferences: Floats
) -> None:
    fill_preferences(table, workspace, left, rows, preferences)
