"""Finding the best condition on one column, from sums by bin.

It serves two questions. Growing asks which condition best parts the targets. Refitting asks which best
follows the rows' preferences: what each would gain by going right instead of left.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.compact.records import COLUMNS_AT_ONCE, MISSING_BIN, NO_FORMULA, Desk, Field, Room
from boxwood.runtime.arrays import Ints, Record
from boxwood.runtime.compiling import inlined
from boxwood.splitting.category_order import project_categories, sort_categories
from boxwood.splitting.running_sums.logs import weighted_log
from boxwood.tree.missing import missing_goes_right

FEWEST_CELLS_BY_GROUP = 12
ENTROPY_SCALE = 0.5  # brings it to about the size of Gini


class Question(NamedTuple):
    """A side scores soft × purity + hard × its largest sum. If both are 0, the sums are preferences."""

    width: int
    soft: float
    hard: float
    bar: float  # the score, less the price, that a condition must pass


@inlined
def find_condition(
    field: Field, room: Room, desk: Desk, goal: Record, node: int, n_candidates: int, question: Question, salt: int
) -> None:
    """Give the node the best condition that passes the bar, if any does."""
    knot, bar = room.knots[node], question.bar
    rows = room.rows[knot.start : knot.end]
    fewest = goal.min_rows if goal.min_rows > 1 else 0
    for padding in range(COLUMNS_AT_ONCE):
        desk.candidates[n_candidates + padding] = desk.candidates[0]
    for index in range(-(-n_candidates // COLUMNS_AT_ONCE) * COLUMNS_AT_ONCE):
        line, column = index % COLUMNS_AT_ONCE, desk.candidates[index]
        if line == 0:
            _fill_cells(field, desk, rows, index, question.width, fewest > 0)
        about = field.columns[column]
        count = _collect_groups(desk, line, about.bins, question.width)
        if count < 2 or index >= n_candidates:
            continue
        freedom = goal.split_price
        if about.is_category:
            freedom += goal.level_price * about.per_level * count * min(1.0, about.noise / knot.variance)
            project_categories(
                desk.groups, count, question.width, salt * (question.width > 2), 2 * (question.width > 2)
            )
            sort_categories(desk.groups, count, 1e-6)
        # Missing values of an ordered column are tried last, and then first.
        has_missing = desk.group_bins[0] == MISSING_BIN and not about.is_category
        for place in range(count):
            desk.order[place] = desk.groups.order[place] if about.is_category else place
        desk.order[count] = 0
        price = freedom * knot.variance
        for first in range(has_missing, -1, -1):
            order = desk.order[first : first + count]
            score, last, flips = _sweep(desk, goal, knot, order, question, bar + price, about.slope, fewest)
            if last >= 0:
                bar = score - price
                knot.column, knot.freedom, knot.formula = column, freedom, NO_FORMULA
                _write_bits(room.bits[node], desk, knot, order, last, flips, about)


@inlined
def _fill_cells(field: Field, desk: Desk, rows: Ints, first: int, width: int, counts_rows: bool) -> None:
    """A bin's cells are its weight, its sums and its rows. Several columns at once keep the processor busy."""
    codes, columns = field.codes, desk.candidates[first:]
    lines = (codes[columns[0]], codes[columns[1]], codes[columns[2]], codes[columns[3]])
    stride = np.uint32(width + 2)
    for place in range(len(rows)):
        row, slot, amount, weight = rows[place], desk.slot[place], desk.amount[place], desk.weight[place]
        for line in range(COLUMNS_AT_ONCE):
            cell = np.uint32(lines[line][row] * stride)
            desk.cells[line, cell] += weight
            desk.cells[line, np.uint32(cell + slot + 1)] += amount
            if counts_rows:
                desk.cells[line, np.uint32(cell + stride - 1)] += 1


@inlined
def _collect_groups(desk: Desk, line: int, bins: int, width: int) -> Any:
    """Move the bins that have rows out of the cells."""
    cells, stride, count = desk.cells[line], np.uint64(width + 2), np.uint64(0)
    for code in range(np.uint64(bins)):
        desk.group_bins[count] = code
        count += np.uint64(cells[code * stride] > 0)
    if stride < FEWEST_CELLS_BY_GROUP:  # the longer loop goes inside
        for cell in range(stride):
            for group in range(count):
                at = desk.group_bins[group] * stride + cell
                desk.groups.sums[group, cell], cells[at] = cells[at], 0.0
    else:
        for group in range(count):
            own, sums = cells[desk.group_bins[group] * stride :], desk.groups.sums[group]
            for cell in range(stride):
                sums[cell], own[cell] = own[cell], 0.0
    return np.int64(count)


@inlined
def _sweep(
    desk: Desk, goal: Record, knot: Record, order: Ints, question: Question, bar: float, slope: int, fewest: int
) -> tuple[float, int, bool]:
    """The best score above the bar, the place of the last group before that cut, and whether those go right."""
    sums, total, swept = desk.groups.sums, desk.sides[0], desk.sides[1]
    width, is_refit = np.uint64(question.width), question.soft == 0
    for slot in range(width):
        swept[slot] = 0.0
    weight = rows = preference = 0.0
    last, flips = -1, False
    for place in range(len(order) - 1):
        group = order[place]
        weight += sums[group, 0]
        rows += sums[group, width + np.uint64(1)]
        rest = knot.weight - weight
        if is_refit:
            preference += sums[group, 1]
            score = max(preference, total[0] - preference)
        else:
            purity = near_most = far_most = 0.0
            share = weight / knot.weight
            for slot in range(width):
                swept[slot] = here = swept[slot] + sums[group, slot + np.uint64(1)]
                there, excess = total[slot] - here, here - share * total[slot]
                purity += weighted_log(here) + weighted_log(there) if goal.is_entropy else excess * excess
                near_most = here if here > near_most else near_most
                far_most = there if there > far_most else far_most
            if goal.is_entropy:
                purity = ENTROPY_SCALE * (purity - weighted_log(weight) - weighted_log(rest))
            else:
                purity *= (knot.weight + 2 * goal.doubt) / ((weight + goal.doubt) * (rest + goal.doubt))
            score = question.soft * purity + question.hard * (near_most + far_most)
        if score > bar + goal.tolerance and rest > 1e-12 * knot.weight:
            is_allowed = rows >= fewest and knot.end - knot.start - rows >= fewest
            if goal.is_monotone and not is_refit:
                low, high = swept[width - 1] / weight, (total[width - 1] - swept[width - 1]) / rest
                is_allowed &= keeps_order(knot, low, high, slope)
            if is_allowed:
                bar, last, flips = score, place, is_refit and 2 * preference > total[0]
    return bar, last, flips


@inlined
def keeps_order(knot: Record, low: float, high: float, slope: int) -> Any:
    """Whether the predictions for a column's low and high values obey its slope and the node's bounds."""
    return slope * (low - high) <= 0 and min(low, high) >= knot.lower and max(low, high) <= knot.upper


@inlined
def _write_bits(bits: Ints, desk: Desk, knot: Record, order: Ints, last: int, flips: bool, about: Record) -> None:
    """Bins without rows go as missing values do, or with the nearer end of the gap."""
    weight, missing_side = 0.0, -1
    for place in range(len(order)):
        weight += desk.groups.sums[order[place], 0] * (place <= last)
        if desk.group_bins[order[place]] == MISSING_BIN:
            missing_side = place > last
    if missing_side < 0:
        missing_side = missing_goes_right(weight, knot.weight - weight)
    low, high = np.int64(desk.group_bins[order[last]]), np.int64(desk.group_bins[order[last + 1]])
    first_high = about.bins if high == MISSING_BIN else 1 if low == MISSING_BIN else (low + high) // 2 + 1
    for word in range((about.bins + 63) >> 6):
        shift = first_high - 64 * word
        ordered = 0 if shift > 63 else -1 << max(shift, 0)
        bits[word] = np.int64(-missing_side if about.is_category else ordered) ^ -np.int64(flips)
    for place in range(len(order) if about.is_category else 0):
        code = desk.group_bins[order[place]]
        bits[code >> 6] ^= np.uint64((place > last) != missing_side) << np.uint64(code & 63)
    bits[0] = bits[0] & ~np.uint64(1) | np.uint64(missing_side != flips)


@inlined
def open_knot(field: Field, room: Room, goal: Record, node: int) -> None:
    """From a node's sums to its loss as a leaf, and the loss there of any one row."""
    knot, sums, slopes = room.knots[node], room.sums[node], room.slopes[node]
    purity, decision, least = 0.0, 0, math.inf
    for slot in range(len(sums)):
        purity += sums[slot] * sums[slot] / knot.weight
        risk = 0.0 if len(field.costs) else knot.weight - sums[slot]
        for true in range(len(field.costs)):
            risk += field.costs[slot, true] * sums[true]
        if risk < least - goal.tolerance:
            decision, least = slot, risk
    impurity = knot.square - purity
    knot.answer, knot.risk = (decision, least) if len(sums) > 1 else (sums[0] / knot.weight, max(impurity, 0.0))
    knot.variance = max(impurity, goal.tolerance) / knot.weight
    knot.base = 0.0 if goal.is_entropy else goal.soft * purity / knot.weight
    impurity = 0.0 if goal.is_entropy else impurity
    for slot in range(len(sums)):
        share = sums[slot] / knot.weight
        slopes[slot] = -2 * goal.soft * share
        if goal.is_entropy:
            impurity -= ENTROPY_SCALE * weighted_log(share) * knot.weight
            slopes[slot] = -ENTROPY_SCALE * goal.soft * math.log(share + 0.01)
        slopes[slot] += goal.hard * (field.costs[decision, slot] if len(field.costs) else 1.0 * (slot != decision))
    knot.loss = goal.soft * impurity + goal.hard * least
