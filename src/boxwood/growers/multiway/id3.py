"""ID3 (Quinlan 1986): a branch per value of the column with the highest information gain."""

from boxwood.data.sample import Sample
from boxwood.growers.multiway.coding import Coded
from boxwood.growers.multiway.drafts import NO_CUT, Draft
from boxwood.growers.multiway.grower import Multiway, Work
from boxwood.growers.multiway.many_valued import class_reliability
from boxwood.growers.multiway.tables import WEIGHT, Room, information, tabulate
from boxwood.runtime.arrays import Array, Flags, Ints
from boxwood.runtime.compiling import kernel

TIE = 1e-10  # bits


class Id3(Multiway):
    def __init__(self, sample: Sample, max_depth: int | None, max_bins: int, least_share: float, threads: int) -> None:
        super().__init__(sample, max_depth, max_bins, threads)
        self.least_share = float(least_share)

    def score(self, work: Work, node: int, columns: Ints, room: Room) -> None:
        _score_by_gain(self.coded, work.draft, node, columns, self.is_many_valued, self.least_share, work.scores, room)

    def choose(self, work: Work, node: int) -> bool:
        return _choose_first_best(work.draft.nodes, node, work.scores)


@kernel
def _score_by_gain(
    coded: Coded,
    draft: Draft,
    node: int,
    columns: Ints,
    is_many_valued: Flags,
    least_share: float,
    scores: Array,
    room: Room,
) -> None:
    """A column used higher up has one value here, so it is not valid again."""
    record = draft.nodes[node]
    rows, weights = draft.rows[record.start : record.end], draft.weights[record.start : record.end]
    for column in columns:
        count = tabulate(coded, column, rows, weights, False, room)[0]
        score = scores[column]
        score.is_valid, score.cut = count > 1, NO_CUT
        for group in range(count):
            score.is_valid &= room.table[group, WEIGHT] >= least_share * draft.nodes[0].weight * (1 - 1e-12)
        score.gain = information(room.table[:count], room.n_ln_n)[0] / record.weight
        if score.is_valid and is_many_valued[column]:
            if len(coded.evidence):
                tabulate(coded, column, rows, weights, True, room)
            share = class_reliability(room.table, count)
            score.gain *= share
            score.is_valid = share > 0


@kernel
def _choose_first_best(nodes: Array, node: int, scores: Array) -> bool:
    best = -1.0
    for column in range(len(scores)):
        if scores[column].is_valid and scores[column].gain > best + TIE:
            best, nodes[node].column, nodes[node].cut = scores[column].gain, column, NO_CUT
    return best > -1
