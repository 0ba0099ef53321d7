"""CHAID (Kass 1980), and its exhaustive form (Biggs, de Ville and Suen 1991)."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.data.sample import Sample
from boxwood.growers.multiway.assembly import Grouping
from boxwood.growers.multiway.bonferroni import NodeCategories, log_multiplier
from boxwood.growers.multiway.chaid_merging import Merger, MergingRules, make_merger, merge_categories
from boxwood.growers.multiway.contingency import tabulate
from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.grower import GrowthState, MultiwayGrower
from boxwood.growers.multiway.many_valued import amount_reliability, class_reliability
from boxwood.growers.multiway.records import NO_CUT, NodeRows, PartialTree, SplitLimits, rows_of
from boxwood.growers.multiway.significance import Significance
from boxwood.growers.multiway.workspace import MultiwayWorkspace, code_of
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined, kernel

TIE = 1e-9  # relative, between logarithms of p-values


class ChaidSettings(NamedTuple):
    max_depth: int | None
    max_bins: int
    min_rows_to_split: int
    alpha_split: float  # the highest p-value that a split may have
    merging: MergingRules


class ChaidGrower(MultiwayGrower):
    score_dtype = np.dtype(
        [
            ("is_valid", np.bool_),
            ("statistic", np.float64),
            ("dof", np.float64),
            ("residual_dof", np.float64),
            ("log_p", np.float64),  # after Bonferroni's adjustment, which can take it above 0
        ],
        align=True,
    )

    def __init__(self, sample: Sample, settings: ChaidSettings, threads: int) -> None:
        super().__init__(sample, settings.max_depth, settings.max_bins, threads)
        self.merging = settings.merging
        self.alpha_split = settings.alpha_split
        min_rows = max(settings.min_rows_to_split, 2 * settings.merging.min_rows)
        self.limits = SplitLimits(rows=min_rows - 1.0)
        # Only neighbours merge in an ordered column, and the Bonferroni multiplier covers those few choices.
        self.table.must_beat_chance[self.table.is_ordered] = False

    def score_columns(self, state: GrowthState, node: int, columns: Ints, workspace: MultiwayWorkspace) -> None:
        merger = make_merger(self.merging, workspace.contingency)
        _score_by_merging(self.table, state.tree, node, columns, merger, state.scores, workspace)

    def score_node(self, state: GrowthState, node: int) -> None:
        super().score_node(state, node)
        if self.merging.bonferroni:  # the best of several columns is a multiple comparison too
            n_tested = int(np.count_nonzero(state.scores["is_valid"] | self.table.must_beat_chance))
            log_p = state.scores["log_p"]
            log_p += math.log(max(n_tested, 1))

    def choose_split(self, state: GrowthState, node: int) -> bool:
        log_p = np.where(state.scores["is_valid"], state.scores["log_p"], np.inf)
        lowest = log_p.min()
        if lowest == np.inf or min(lowest, 0) > math.log(self.alpha_split):
            return False
        record = state.tree.nodes[node]
        record["column"] = np.argmax(log_p <= lowest + TIE * abs(lowest))
        record["cut"] = NO_CUT
        return True

    def named_scores(self, score: Record) -> dict[str, float]:
        test = _test_of(score)
        return {"chi_square" if self.merging.is_classifier else "F": test.statistic, "log_p": test.log_p}

    def grouping(self, state: GrowthState, node: int) -> Grouping:
        """Scoring keeps no column's groups, so the chosen column is merged once more."""
        column = int(state.tree.nodes["column"][node])
        workspace = state.workspaces[0]
        merger = make_merger(self.merging, workspace.contingency)
        spare_scores = state.scores.copy()
        n_codes = _score_by_merging(self.table, state.tree, node, np.array([column]), merger, spare_scores, workspace)
        _, child = np.unique(merger.best_leader[:n_codes], return_inverse=True)
        return Grouping(
            code=code_of(workspace.keys[:n_codes]), child=child.astype(np.int64), test=_test_of(state.scores[column])
        )


def _test_of(score: Record) -> Significance:
    return Significance(
        statistic=float(score["statistic"]),
        dof=float(score["dof"]),
        residual_dof=float(score["residual_dof"]),
        log_p=min(float(score["log_p"]), 0.0),
    )


@kernel
def _score_by_merging(
    table: DiscreteTable,
    tree: PartialTree,
    node: int,
    columns: Ints,
    merger: Merger,
    scores: Array,
    workspace: MultiwayWorkspace,
) -> int:
    """Returns the number of codes of the last column, whose groups are left in `merger.best_leader`."""
    own = rows_of(tree, tree.nodes[node])
    n_codes = 0
    for column in columns:
        score = scores[column]
        n_codes, has_missing = tabulate(table, column, own, True, workspace)
        if table.must_beat_chance[column] and not _beats_chance(table, own, merger, n_codes):
            score.is_valid = False
            continue
        categories = NodeCategories(size=n_codes, is_ordered=table.is_ordered[column], has_missing=has_missing)
        n_groups = merge_categories(merger, categories, score)
        score.is_valid = n_groups > 1
        if score.is_valid and merger.rules.bonferroni:
            score.log_p += log_multiplier(categories, n_groups, merger.rules.exhaustive, merger.scratch)
    return n_codes


@inlined
def _beats_chance(table: DiscreteTable, own: NodeRows, merger: Merger, n_categories: int) -> bool:
    """Before any merging. The Bonferroni multiplier alone lets noise through where classes are many."""
    if table.n_classes:
        return class_reliability(merger.contingency, n_categories) > 0
    for category in range(n_categories):
        merger.groups[category] = category
    return amount_reliability(table, own, merger.contingency, merger.groups[:n_categories]) > 0
