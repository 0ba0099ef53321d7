"""C4.5, release 8 (Quinlan 1993, 1996), with the constants of Weka's J48."""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from boxwood.data.sample import Sample
from boxwood.growers.multiway.coding import Coded
from boxwood.growers.multiway.drafts import LEAF, NO_CUT, Draft
from boxwood.growers.multiway.grower import Multiway, Work
from boxwood.growers.multiway.many_valued import class_reliability
from boxwood.growers.multiway.raising import KEPT, Pessimism, point_to_templates, review_subtree
from boxwood.growers.multiway.tables import (
    SQUARES,
    SUMS,
    WEIGHT,
    Room,
    information,
    scale_to_effective_rows,
    sort_keys,
    tabulate,
)
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.splitting.running_sums.logs import n_ln_n

TIE = 1e-6  # gains and ratios closer than this are equal
AVERAGE_SLACK = 1e-3
# A column with at least this many categories per case does not count toward the average gain.
MANY_CATEGORIES = 0.3
# Each side of a threshold needs this share of the known cases per class, within these limits.
SIDE_SHARE, MOST_CASES_ASKED = 0.1, 25.0


def pessimism(confidence: float, prunes: bool = True, raises: bool = False) -> Pessimism:
    return Pessimism(float(confidence), NormalDist().inv_cdf(1 - confidence), bool(prunes), bool(raises))


class C45(Multiway):
    shares_missing = True
    tabulates_ordered = False

    def __init__(
        self, sample: Sample, max_depth: int | None, min_cases: float, pruning: Pessimism, threads: int
    ) -> None:
        super().__init__(sample, max_depth, None, threads)
        self.min_cases, self.pruning = float(min_cases), pruning
        self.is_many_valued &= ~self.coded.is_ordered  # an ordered column gets a threshold, which pays for itself
        is_inflated = ~self.coded.is_ordered & (self.coded.n_codes >= MANY_CATEGORIES * sample.repeats().sum())
        is_inflated &= ~self.is_many_valued  # their gain is corrected for chance
        self.counts_in_average = ~is_inflated | (is_inflated | self.is_many_valued).all()

    def splittable(self, nodes: Array) -> Flags:
        return (nodes["errors"] > TIE) & (nodes["cases"] > 2 * self.min_cases - TIE)

    def score(self, work: Work, node: int, columns: Ints, room: Room) -> None:
        _score_by_gain_ratio(
            self.coded, work.draft, node, columns, self.is_many_valued, self.min_cases, work.scores, room
        )

    def choose(self, work: Work, node: int) -> bool:
        return _choose_by_ratio(work.draft.nodes, node, work.scores, self.counts_in_average)

    def review(self, work: Work, node: int, is_raised: bool = False) -> Iterator[Any]:
        branch = work.with_room(review_subtree, node, self.pruning, not is_raised)
        if branch != KEPT:
            yield self._regrow(work, node, branch)

    def _regrow(self, work: Work, node: int, template: int) -> Iterator[Any]:
        """Ask the template's questions of the node's rows, and prune the outcome."""
        record, model = work.draft.nodes[node], work.draft.nodes[template]
        record["column"], record["cut"] = model["column"], model["cut"]
        children = self.divide(work, node)
        point_to_templates(work.draft.nodes, node, template)
        for child, below in zip(
            children, work.draft.nodes["template"][children.start : children.stop].tolist(), strict=True
        ):
            if below != LEAF:
                yield self._regrow(work, child, below)
        yield from self.review(work, node, is_raised=True)


@kernel
def _score_by_gain_ratio(
    coded: Coded,
    draft: Draft,
    node: int,
    columns: Ints,
    is_many_valued: Flags,
    min_cases: float,
    scores: Array,
    room: Room,
) -> None:
    """Gain is over the rows that have a value, times their share. In the ratio, the rest count as a branch."""
    record = draft.nodes[node]
    rows, weights = draft.rows[record.start : record.end], draft.weights[record.start : record.end]
    is_reweighted = len(coded.evidence) > 0
    least_weight = min_cases * record.weight / record.cases
    for column in columns:
        score = scores[column]
        score.cut = NO_CUT
        if coded.is_ordered[column]:
            count, tried = 2, _best_threshold(coded, column, rows, weights, least_weight, record.weight, score, room)
        else:
            count, has_missing = tabulate(coded, column, rows, weights, False, room)
            count -= has_missing
            tried = 1 if _has_two_branches(room.table[:count], least_weight) else 0
        score.is_valid = tried > 0
        if score.is_valid:
            gain, of_branches = information(room.table[:count], room.n_ln_n)
            known = 0.0
            for group in range(count):
                known += room.table[group, WEIGHT]
            whole, unknown = n_ln_n(record.weight, room.n_ln_n), record.weight - known
            of_branches += (whole - n_ln_n(known, room.n_ln_n) - n_ln_n(unknown, room.n_ln_n)) / math.log(2)
            # Naming one of the thresholds that were tried has a description length, which the gain must pay.
            score.gain = (gain - math.log2(tried)) / record.weight
            score.is_valid = score.gain > TIE or not coded.is_ordered[column]
            if score.is_valid and is_reweighted:
                score.is_valid = _holds_on_rows(coded, column, score.cut, tried, rows, weights, min_cases, room)
            if score.is_valid and is_many_valued[column]:
                share = class_reliability(room.table, count)
                score.gain *= share
                score.is_valid = share > 0
            score.merit = score.gain * record.weight / of_branches


@inlined
def _has_two_branches(table: Floats, least_weight: float) -> bool:
    large_enough = 0
    for group in range(len(table)):
        large_enough += table[group, WEIGHT] > least_weight - TIE
    return large_enough >= 2


@inlined
def _holds_on_rows(
    coded: Coded, column: int, cut: int, tried: int, rows: Ints, weights: Floats, min_cases: float, room: Room
) -> bool:
    """Whether a split that the weights favour also meets C4.5's conditions in effective rows.

    Those are left in the table.
    """
    if cut == NO_CUT:
        count, has_missing = tabulate(coded, column, rows, weights, True, room)
        table = room.table[: count - has_missing]
    else:
        table = room.table[:2]
        _tabulate_sides(coded, column, cut, rows, weights, table)
    scale_to_effective_rows(table)
    pays_for_cut = cut == NO_CUT or information(table, room.n_ln_n)[0] > math.log2(tried)
    return pays_for_cut and _has_two_branches(table, min_cases)


@inlined
def _tabulate_sides(coded: Coded, column: int, cut: int, rows: Ints, weights: Floats, table: Floats) -> None:
    """The evidence on each side of a threshold."""
    for field in range(table.shape[1]):
        table[0, field] = table[1, field] = 0.0
    for index in range(len(rows)):
        row = rows[index]
        code = coded.codes[column, row]
        if code != coded.n_codes[column]:
            side = table[1 if code > cut else 0]
            evidence = weights[index] * coded.evidence[row, 0]
            side[WEIGHT] += evidence
            side[SQUARES] += evidence * coded.evidence[row, 1]
            side[SUMS + np.int64(coded.target[row])] += evidence


@inlined
def _best_threshold(
    coded: Coded,
    column: int,
    rows: Ints,
    weights: Floats,
    min_cases: float,
    node_weight: float,
    score: Record,
    room: Room,
) -> int:
    """Leaves the two sides in the first rows of the table, and returns how many thresholds were allowed."""
    keys, amounts, table, known_terms = room.keys[0], room.amounts[0], room.table, room.n_ln_n
    count = _list_in_order(coded, column, rows, weights, room)
    left, right, settled, whole = table[0], table[1], table[2], table[3]
    for field in range(table.shape[1]):
        left[field] = whole[field] = settled[field] = 0.0
    known = 0.0
    for place in range(count):
        whole[np.uint32(keys[place])] += amounts[place]
        known += amounts[place]
    least = SIDE_SHARE * known / coded.n_classes
    least = min_cases if least <= min_cases else MOST_CASES_ASKED if least > MOST_CASES_ASKED else least

    # `terms` is Σ n ln n over both sides' classes, plus a constant, as of the counts in `settled`.
    changed, n_changed, terms = room.keys[1], 0, n_ln_n(known, known_terms)
    swept = best = 0.0
    tried = best_end = 0
    for place in range(count - 1):
        own = np.uint32(keys[place])
        changed[np.uint64(n_changed)] = own
        n_changed += left[own] == settled[own]
        left[own] += amounts[place]
        swept += amounts[place]
        if keys[place] >> 32 == keys[place + 1] >> 32 or swept < least - TIE or known - swept < least - TIE:
            continue
        for item in range(n_changed):
            stale = np.uint64(changed[item])
            terms += n_ln_n(left[stale], known_terms) + n_ln_n(whole[stale] - left[stale], known_terms)
            terms -= n_ln_n(settled[stale], known_terms) + n_ln_n(whole[stale] - settled[stale], known_terms)
            settled[stale] = left[stale]
        n_changed = 0
        tried += 1
        gain = terms - n_ln_n(swept, known_terms) - n_ln_n(known - swept, known_terms)
        if gain > best + TIE * node_weight * math.log(2):
            best, best_end = gain, place + 1
    if best <= math.log(tried + (tried == 0)):  # it cannot pay for its description
        return 0

    for field in range(table.shape[1]):
        left[field] = right[field] = 0.0
    for place in range(count):
        table[np.uint64(place >= best_end), np.uint32(keys[place])] += amounts[place]
    for field in range(SUMS, table.shape[1]):
        left[WEIGHT], right[WEIGHT] = left[WEIGHT] + left[field], right[WEIGHT] + right[field]
    score.cut = _observed_cut(coded.lowest[coded.first_code[column] :], keys[best_end - 1] >> 32, keys[best_end] >> 32)
    return tried


@inlined
def _list_in_order(coded: Coded, column: int, rows: Ints, weights: Floats, room: Room) -> int:
    """The known values in rising order: keys of code and table field, with their weights in `amounts`.

    Where values are few, rows of the same value and class are added up instead of sorted.
    """
    codes, missing_code, classes = coded.codes[column], coded.n_codes[column], coded.n_classes
    keys, amounts, cells = room.keys[0], room.amounts[0], room.amounts[1]
    count = 0
    if (missing_code + 1) * classes <= min(4 * len(rows), len(cells)):
        for cell in range((missing_code + 1) * classes):
            cells[cell] = 0.0
        for index in range(len(rows)):
            cells[np.uint64(codes[rows[index]] * classes + np.int64(coded.target[rows[index]]))] += weights[index]
        for code in range(missing_code):
            for label in range(classes):
                keys[np.uint64(count)] = code << 32 | SUMS + label
                amounts[np.uint64(count)] = amount = cells[code * classes + label]
                count += amount > 0
        return count
    for index in range(len(rows)):
        keys[np.uint64(count)] = np.int64(codes[rows[index]]) << 32 | index
        count += codes[rows[index]] != missing_code
    sort_keys(room, count, missing_code)
    for place in range(count):
        row = np.uint32(keys[place])
        keys[place] += SUMS + np.int64(coded.target[rows[row]]) - row
        amounts[place] = weights[row]
    return count


@inlined
def _observed_cut(values: Floats, low: int, high: int) -> int:
    """The threshold is the greatest value in the whole table that is not above the middle of the gap."""
    middle = 0.5 * values[low] + 0.5 * values[high]
    while high - low > 1:
        probe = (low + high) >> 1
        low, high = (probe, high) if values[probe] <= middle + 1e-12 * abs(middle) else (low, probe)
    return low


@kernel
def _choose_by_ratio(nodes: Array, node: int, scores: Array, counts_in_average: Flags) -> bool:
    """The highest gain ratio among the splits with at least average gain."""
    total, counted, best = 0.0, 0, 0.0
    for column in range(len(scores)):
        if scores[column].is_valid and counts_in_average[column]:
            total, counted = total + scores[column].gain, counted + 1
    for column in range(len(scores) if counted else 0):
        score = scores[column]
        if score.is_valid and score.gain >= total / counted - AVERAGE_SLACK and score.merit > best + TIE:
            best, nodes[node].column, nodes[node].cut = score.merit, column, score.cut
    return best > 0
