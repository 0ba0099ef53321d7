"""C4.5, release 8 (Quinlan 1993, 1996), with the constants of Weka's J48. A case is an effective row."""

import math

import numpy as np

from boxwood.criteria.entropy import Entropy
from boxwood.data.sample import Sample
from boxwood.growers.multiway.c45_pruning import KEEP_SPLIT, C45Pruning, match_templates, prune_node
from boxwood.growers.multiway.c45_thresholds import TIE, Threshold, best_threshold
from boxwood.growers.multiway.contingency import (
    FIRST_CLASS,
    SQUARED_WEIGHT,
    WEIGHT,
    clear,
    information,
    scale_to_effective_rows,
    tabulate,
)
from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.grower import GrowthState, MultiwayGrower, Task
from boxwood.growers.multiway.many_valued import class_reliability
from boxwood.growers.multiway.records import LEAF, NO_CUT, NodeRows, PartialTree, SplitLimits, rows_of
from boxwood.growers.multiway.weights import PER_ROW, PER_WEIGHT
from boxwood.growers.multiway.workspace import MultiwayWorkspace, entropy_of
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel

# A gain this far below the average still counts as average.
AVERAGE_SLACK = 1e-3
# A column with at least this many categories for each case does not count toward the average gain.
MANY_CATEGORIES = 0.3


class C45Grower(MultiwayGrower):
    score_dtype = np.dtype(
        [("is_valid", np.bool_), ("cut", np.int64), ("gain", np.float64), ("gain_ratio", np.float64)], align=True
    )
    blends_missing = True
    cuts_ordered_columns = True

    def __init__(
        self, sample: Sample, max_depth: int | None, min_cases: float, pruning: C45Pruning, threads: int
    ) -> None:
        super().__init__(sample, max_depth, None, threads)
        self.min_cases = float(min_cases)
        self.pruning = pruning
        self.limits = SplitLimits(errors=TIE, cases=2 * self.min_cases - TIE)
        table = self.table
        table.must_beat_chance[table.is_ordered] = False  # an ordered column gets a threshold, which pays for itself
        has_many_categories = ~table.is_ordered & (table.missing_code >= MANY_CATEGORIES * sample.repeats().sum())
        # The gain of a column that must beat chance is corrected for its categories, so it is not inflated.
        is_inflated = has_many_categories & ~table.must_beat_chance
        self.counts_in_average = ~is_inflated
        if (is_inflated | table.must_beat_chance).all():
            self.counts_in_average[:] = True

    def score_columns(self, state: GrowthState, node: int, columns: Ints, workspace: MultiwayWorkspace) -> None:
        _score_by_gain_ratio(self.table, state.tree, node, columns, self.min_cases, state.scores, workspace)

    def choose_split(self, state: GrowthState, node: int) -> bool:
        return _choose_by_gain_ratio(state.tree.nodes, node, state.scores, self.counts_in_average)

    def named_scores(self, score: Record) -> dict[str, float]:
        return {"gain": float(score["gain"]), "gain_ratio": float(score["gain_ratio"])}

    def cut_of(self, score: Record) -> int:
        return int(score["cut"])

    def prune_subtree(self, state: GrowthState, node: int, is_as_grown: bool = True) -> Task:
        raised_child = state.call_with_memory(prune_node, node, self.pruning, is_as_grown)
        if raised_child != KEEP_SPLIT:
            yield self._repeat_splits(state, node, raised_child)

    def _repeat_splits(self, state: GrowthState, node: int, template: int) -> Task:
        """Subtree raising: split the node's rows as the template's subtree does, and prune the outcome."""
        record = state.tree.nodes[node]
        template_record = state.tree.nodes[template]
        record["column"] = template_record["column"]
        record["cut"] = template_record["cut"]
        children = self.split_node(state, node)
        match_templates(state.tree.nodes, node, template)
        child_templates = state.tree.nodes["template"][children.start : children.stop].tolist()
        for child, child_template in zip(children, child_templates, strict=True):
            if child_template != LEAF:
                yield self._repeat_splits(state, child, child_template)
        yield from self.prune_subtree(state, node, is_as_grown=False)


@kernel
def _score_by_gain_ratio(
    table: DiscreteTable,
    tree: PartialTree,
    node: int,
    columns: Ints,
    min_cases: float,
    scores: Array,
    workspace: MultiwayWorkspace,
) -> None:
    """The gain is over the rows that have a value, times their share. In the ratio, the rest count as a branch."""
    record = tree.nodes[node]
    own = rows_of(tree, record)
    entropy = entropy_of(workspace)
    min_weight = min_cases * record.weight / record.cases
    for column in columns:
        score = scores[column]
        score.is_valid = False
        if table.is_ordered[column]:
            n_branches = 2
            split = best_threshold(table, column, own, min_weight, record.weight, workspace)
            if split.cut == NO_CUT:
                continue
        else:
            n_branches = _tabulate_known(table, column, own, False, workspace)
            split = Threshold(cut=NO_CUT, n_candidates=1)
            if not _has_two_large_branches(workspace.contingency[:n_branches], min_weight):
                continue

        branches = workspace.contingency[:n_branches]
        found = information(branches, entropy)
        split_information = found.split_information + _missing_information(branches, record.weight, entropy)
        # Naming one of the candidate thresholds has a description length, which the gain must pay.
        gain = (found.gain - math.log2(split.n_candidates)) / record.weight
        if table.is_ordered[column] and gain <= TIE:
            continue
        if len(table.evidence) and not _holds_in_cases(table, column, split, own, min_cases, workspace):
            continue
        if table.must_beat_chance[column]:
            reliability = class_reliability(workspace.contingency, n_branches)
            if not reliability > 0:
                continue
            gain *= reliability
        score.is_valid = True
        score.cut = split.cut
        score.gain = gain
        score.gain_ratio = gain * record.weight / split_information


@inlined
def _tabulate_known(
    table: DiscreteTable, column: int, own: NodeRows, as_evidence: bool, workspace: MultiwayWorkspace
) -> int:
    """Returns the number of groups, without that of the missing values."""
    n_groups, has_missing = tabulate(table, column, own, as_evidence, workspace)
    return n_groups - 1 if has_missing else n_groups


@inlined
def _missing_information(branches: Floats, node_weight: float, entropy: Entropy) -> float:
    """What the split information gains from a further branch with the rest of the node's weight."""
    known = 0.0
    for branch in range(len(branches)):
        known += branches[branch, WEIGHT]
    nats: float = entropy.term(node_weight) - entropy.term(known) - entropy.term(node_weight - known)
    return nats / math.log(2)


@inlined
def _has_two_large_branches(branches: Floats, min_weight: float) -> bool:
    n_large = 0
    for branch in range(len(branches)):
        if branches[branch, WEIGHT] > min_weight - TIE:
            n_large += 1
    return n_large >= 2


@inlined
def _holds_in_cases(
    table: DiscreteTable, column: int, split: Threshold, own: NodeRows, min_cases: float, workspace: MultiwayWorkspace
) -> bool:
    """Whether a split that the weights favour also meets C4.5's conditions in effective rows.

    It leaves those in the contingency table.
    """
    if split.cut == NO_CUT:
        branches = workspace.contingency[: _tabulate_known(table, column, own, True, workspace)]
    else:
        branches = workspace.contingency[:2]
        _tabulate_evidence_by_side(table, column, split.cut, own, branches)
    scale_to_effective_rows(branches)
    if split.cut != NO_CUT and not information(branches, entropy_of(workspace)).gain > math.log2(split.n_candidates):
        return False
    return _has_two_large_branches(branches, min_cases)


@inlined
def _tabulate_evidence_by_side(table: DiscreteTable, column: int, cut: int, own: NodeRows, sides: Floats) -> None:
    clear(sides)
    for index in range(len(own.rows)):
        row = own.rows[index]
        code = table.codes[column, row]
        if code != table.missing_code[column]:
            side = sides[1 if code > cut else 0]
            evidence = own.weights[index] * table.evidence[row, PER_WEIGHT]
            side[WEIGHT] += evidence
            side[SQUARED_WEIGHT] += evidence * table.evidence[row, PER_ROW]
            side[FIRST_CLASS + np.int64(table.target[row])] += evidence


@kernel
def _choose_by_gain_ratio(nodes: Array, node: int, scores: Array, counts_in_average: Flags) -> bool:
    """The highest gain ratio among the splits with at least average gain."""
    total_gain = 0.0
    n_counted = 0
    for column in range(len(scores)):
        if scores[column].is_valid and counts_in_average[column]:
            total_gain += scores[column].gain
            n_counted += 1
    if n_counted == 0:
        return False
    min_gain = total_gain / n_counted - AVERAGE_SLACK
    best_ratio = 0.0
    for column in range(len(scores)):
        score = scores[column]
        if score.is_valid and score.gain >= min_gain and score.gain_ratio > best_ratio + TIE:
            best_ratio = score.gain_ratio
            nodes[node].column = column
            nodes[node].cut = score.cut
    return best_ratio > 0
