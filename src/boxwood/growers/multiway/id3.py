"""ID3 (Quinlan 1986): a branch for each value of the column with the highest information gain."""

import numpy as np

from boxwood.data.sample import Sample
from boxwood.growers.multiway.contingency import WEIGHT, information, tabulate
from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.grower import GrowthState, MultiwayGrower
from boxwood.growers.multiway.many_valued import class_reliability
from boxwood.growers.multiway.records import NO_CUT, PartialTree, rows_of
from boxwood.growers.multiway.workspace import MultiwayWorkspace, entropy_of
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import kernel

TIE = 1e-10  # gains closer than this many bits are equal


class Id3Grower(MultiwayGrower):
    score_dtype = np.dtype([("is_valid", np.bool_), ("gain", np.float64)], align=True)

    def __init__(
        self, sample: Sample, max_depth: int | None, max_bins: int, min_leaf_share: float, threads: int
    ) -> None:
        super().__init__(sample, max_depth, max_bins, threads)
        self.min_leaf_share = float(min_leaf_share)

    def score_columns(self, state: GrowthState, node: int, columns: Ints, workspace: MultiwayWorkspace) -> None:
        _score_by_gain(self.table, state.tree, node, columns, self.min_leaf_share, state.scores, workspace)

    def choose_split(self, state: GrowthState, node: int) -> bool:
        return _choose_first_best(state.tree.nodes, node, state.scores)

    def named_scores(self, score: Record) -> dict[str, float]:
        return {"gain": float(score["gain"])}


@kernel
def _score_by_gain(
    table: DiscreteTable,
    tree: PartialTree,
    node: int,
    columns: Ints,
    min_leaf_share: float,
    scores: Array,
    workspace: MultiwayWorkspace,
) -> None:
    """A column used higher up has one value here, so it is not valid again."""
    record = tree.nodes[node]
    own = rows_of(tree, record)
    contingency = workspace.contingency
    min_leaf_weight = min_leaf_share * tree.nodes[0].weight * (1 - 1e-12)
    for column in columns:
        n_groups, _ = tabulate(table, column, own, False, workspace)
        score = scores[column]
        score.is_valid = n_groups > 1
        for group in range(n_groups):
            score.is_valid &= contingency[group, WEIGHT] >= min_leaf_weight
        score.gain = information(contingency[:n_groups], entropy_of(workspace)).gain / record.weight
        if score.is_valid and table.must_beat_chance[column]:
            if len(table.evidence):
                tabulate(table, column, own, True, workspace)
            reliability = class_reliability(contingency, n_groups)
            score.gain *= reliability
            score.is_valid = reliability > 0


@kernel
def _choose_first_best(nodes: Array, node: int, scores: Array) -> bool:
    best_gain = -np.inf
    for column in range(len(scores)):
        if scores[column].is_valid and scores[column].gain > best_gain + TIE:
            best_gain = scores[column].gain
            nodes[node].column = column
            nodes[node].cut = NO_CUT
    return best_gain > -np.inf
