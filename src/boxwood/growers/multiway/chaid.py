"""CHAID (Kass 1980), and its exhaustive form (Biggs, de Ville and Suen 1991)."""

import math

import numpy as np

from boxwood.data.sample import Sample
from boxwood.growers.multiway.assembly import Grouping
from boxwood.growers.multiway.coding import Coded
from boxwood.growers.multiway.drafts import NO_CUT, Draft
from boxwood.growers.multiway.grower import Multiway, Work
from boxwood.growers.multiway.many_valued import class_reliability, group_reliability, spread_at_node
from boxwood.growers.multiway.merging import Groups, Merging, log_partitions, make_groups, merge_categories
from boxwood.growers.multiway.tables import Room, between_groups, tabulate
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel

TIE = 1e-9  # relative, between logarithms of p-values


class Chaid(Multiway):
    def __init__(
        self,
        sample: Sample,
        max_depth: int | None,
        max_bins: int,
        min_rows: int,
        alpha: float,
        merging: Merging,
        threads: int,
    ) -> None:
        super().__init__(sample, max_depth, max_bins, threads)
        self.min_rows, self.alpha, self.merging = max(min_rows, 2 * merging.min_rows), alpha, merging
        # Only neighbours merge in an ordered column, and the Bonferroni multiplier covers those few choices.
        self.is_many_valued &= ~self.coded.is_ordered

    def splittable(self, nodes: Array) -> Flags:
        return (nodes["errors"] > 0) & (nodes["end"] - nodes["start"] >= self.min_rows)  # type: ignore[no-any-return]

    def score(self, work: Work, node: int, columns: Ints, room: Room) -> None:
        self._merge(work, node, columns, work.scores, room)

    def _merge(self, work: Work, node: int, columns: Ints, scores: Array, room: Room) -> tuple[Groups, int]:
        groups = make_groups(room.table)
        count = _score_by_merging(
            self.coded, work.draft, node, columns, self.is_many_valued, self.merging, scores, room, groups
        )
        return groups, count

    def score_all(self, work: Work, node: int) -> None:
        super().score_all(work, node)
        if self.merging.bonferroni:  # the best of several columns is a multiple comparison too
            merit = work.scores["merit"]
            n_tested = np.count_nonzero(work.scores["is_valid"] | self.is_many_valued)
            merit -= math.log(max(1, int(n_tested)))

    def choose(self, work: Work, node: int) -> bool:
        merit = np.where(work.scores["is_valid"], work.scores["merit"], -np.inf)
        best = merit.max()
        if min(-best, 0) > math.log(self.alpha) or best == -np.inf:
            return False
        record = work.draft.nodes[node]
        record["column"], record["cut"] = np.argmax(merit >= best - TIE * abs(best)), NO_CUT
        return True

    def grouping(self, work: Work, node: int) -> Grouping:
        column, room = work.draft.nodes["column"][node : node + 1].copy(), work.rooms[0]
        groups, count = self._merge(work, node, column, work.scores.copy(), room)
        score = work.scores[column[0]]
        test = score["gain"], score["dof"], score["residual_dof"], min(-score["merit"], 0.0)
        group = np.unique(groups.best_leader[:count], return_inverse=True)[1]
        return Grouping(room.keys[0, :count] >> 32, group.astype(np.int64), test)


@kernel
def _score_by_merging(
    coded: Coded,
    draft: Draft,
    node: int,
    columns: Ints,
    is_many_valued: Flags,
    merging: Merging,
    scores: Array,
    room: Room,
    groups: Groups,
) -> int:
    """Returns the number of codes of the last column, whose groups are left in `groups.best_leader`."""
    record = draft.nodes[node]
    rows, weights = draft.rows[record.start : record.end], draft.weights[record.start : record.end]
    count, classifies = 0, coded.n_classes > 0
    for column in columns:
        count, has_missing = tabulate(coded, column, rows, weights, True, room)
        is_ordered, score = coded.is_ordered[column], scores[column]
        if is_many_valued[column] and not _beats_chance(coded, rows, weights, room.table, count, groups.alive):
            score.is_valid = False
            continue
        n_groups = merge_categories(room.table, count, is_ordered, has_missing, classifies, merging, groups, score)
        score.is_valid, score.cut = n_groups > 1, NO_CUT
        if merging.bonferroni and score.is_valid:
            score.merit -= log_partitions(count, n_groups, is_ordered, has_missing, merging.exhaustive, groups.log_p)
    return count


@inlined
def _beats_chance(coded: Coded, rows: Ints, weights: Floats, table: Floats, count: int, spare: Ints) -> bool:
    """Before any merging. The Bonferroni multiplier alone lets noise through where classes are many."""
    if coded.n_classes:
        return class_reliability(table, count) > 0
    for group in range(count):
        spare[group] = group
    _, between, squares = between_groups(table, spare[:count])
    return between > 0 and group_reliability(table, count, between / squares, spread_at_node(coded, rows, weights)) > 0
