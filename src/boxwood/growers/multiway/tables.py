"""A node's rows totalled by one column's codes, and the textbook measures of such a table."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.growers.multiway.coding import Coded
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.significance import log_chi_square_tail, log_f_tail
from boxwood.splitting.running_sums.logs import n_ln_n

# The columns of a table. SQUARES is Σ w² over observed rows, so a group is worth WEIGHT² / SQUARES unweighted rows.
# From SUMS on: each class's weight or, for regression, Σ w·y and Σ w·y².
ROWS, WEIGHT, SQUARES, SUMS = 0, 1, 2, 3
DIGIT_BITS = 8
FEWEST_FOR_RADIX = 40


class Room(NamedTuple):
    """One thread's working memory."""

    slot_of: Ints  # per code: its row of the table, or -1
    keys: Ints  # two rows. After `list_codes`, the first has the codes present, in their upper halves
    amounts: Floats  # two rows
    counts: Ints
    table: Floats
    n_ln_n: Floats


def make_room(coded: Coded, most_groups: int, n_ln_n: Floats) -> Room:
    return Room(
        np.full(int(coded.n_codes.max()) + 1, -1, np.int32),
        np.empty((2, coded.codes.shape[1] + 1), np.int64),
        np.empty((2, coded.codes.shape[1] + 1)),
        np.empty(1 << DIGIT_BITS, np.int64),
        np.empty((most_groups + 4, SUMS + (coded.n_classes or 2))),  # scans keep a few rows of their own
        n_ln_n,
    )


@inlined
def sort_keys(room: Room, count: int, largest: int) -> None:
    """Sort the first row of `keys` stably by their upper halves, which are at most `largest`."""
    keys, spare, counts = room.keys[0], room.keys[1], room.counts
    if count < FEWEST_FOR_RADIX:
        for index in range(1, count):
            key, place = keys[index], index
            while place and keys[np.uint64(place - 1)] > key:
                keys[np.uint64(place)] = keys[np.uint64(place - 1)]
                place -= 1
            keys[place] = key
        return
    shift, mask = 32, len(counts) - 1
    while largest >> (shift - 32):
        digits = min(largest >> (shift - 32), mask) + 1
        for digit in range(digits):
            counts[digit] = 0
        for index in range(count):
            spare[index] = keys[index]
            counts[np.uint64(keys[index] >> shift & mask)] += 1
        place = 0
        for digit in range(digits):
            counts[digit], place = place, place + counts[digit]
        for index in range(count):
            slot = np.uint64(spare[index] >> shift & mask)
            keys[np.uint64(counts[slot])] = spare[index]
            counts[slot] += 1
        shift += DIGIT_BITS


@inlined
def list_codes(codes: Ints, missing_code: int, rows: Ints, room: Room) -> int:
    """Number the codes that occur, in rising order. Call `forget_codes` afterwards."""
    count = 0
    for index in range(len(rows)):
        code = np.uint32(codes[rows[index]])
        if room.slot_of[code] < 0:
            room.slot_of[code] = 0
            room.keys[0, count] = np.int64(code) << 32
            count += 1
    sort_keys(room, count, missing_code)
    for slot in range(count):
        room.slot_of[room.keys[0, slot] >> 32] = slot
    return count


@inlined
def forget_codes(room: Room, count: int) -> None:
    for slot in range(count):
        room.slot_of[room.keys[0, slot] >> 32] = -1


@inlined
def tabulate(coded: Coded, column: int, rows: Ints, weights: Floats, as_evidence: bool, room: Room) -> tuple[int, bool]:
    """Fill `room.table`. Returns its number of rows, and whether the last is that of the missing values.

    The table adds up growth weights or, `as_evidence`, the weights that tests use.
    """
    codes, table = coded.codes[column], room.table
    is_reweighted = as_evidence and len(coded.evidence) > 0
    count = list_codes(codes, coded.n_codes[column], rows, room)
    for slot in range(count):
        for field in range(table.shape[1]):
            table[slot, field] = 0.0
    first = coded.target[rows[0]]  # amounts are taken from it, so that a common offset cannot swamp them
    for index in range(len(rows)):
        sums, weight, target = (
            table[np.uint32(room.slot_of[np.uint32(codes[rows[index]])])],
            weights[index],
            coded.target[rows[index]],
        )
        sums[ROWS] += 1
        if is_reweighted:
            weight *= coded.evidence[rows[index], 0]
            sums[SQUARES] += weight * coded.evidence[rows[index], 1]
        if coded.n_classes:
            sums[SUMS + np.uint32(target)] += weight
        else:
            sums[WEIGHT] += weight
            sums[SUMS] += weight * (target - first)
            sums[SUMS + 1] += weight * (target - first) * (target - first)
    for slot in range(count):
        for label in range(coded.n_classes):
            table[slot, WEIGHT] += table[slot, SUMS + label]
        if not is_reweighted:
            table[slot, SQUARES] = table[slot, WEIGHT]
    forget_codes(room, count)
    return count, room.keys[0, count - 1] >> 32 == coded.n_codes[column]


@inlined
def effective_scale(table: Floats, group: int) -> float:
    """The factor that turns a group's weights into its effective number of rows. It is 1 for counts."""
    return table[group, WEIGHT] / table[group, SQUARES]  # type: ignore[no-any-return]


@inlined
def scale_to_effective_rows(table: Floats) -> None:
    for group in range(len(table)):
        scale = effective_scale(table, group)
        for field in range(WEIGHT, table.shape[1]):
            table[group, field] *= scale
        table[group, SQUARES] = table[group, WEIGHT]


@inlined
def information(table: Floats, known: Floats) -> tuple[float, float]:
    """The fall in entropy from knowing a row's group, and the entropy of the groups: in bits, times the weight."""
    total = gain = of_groups = 0.0
    for group in range(len(table)):
        total += table[group, WEIGHT]
        of_groups -= n_ln_n(table[group, WEIGHT], known)
    of_groups += n_ln_n(total, known)
    for field in range(SUMS, table.shape[1]):
        class_total = 0.0
        for group in range(len(table)):
            class_total += table[group, field]
            gain += n_ln_n(table[group, field], known)
        gain -= n_ln_n(class_total, known)
    return (gain + of_groups) / math.log(2), of_groups / math.log(2)


@inlined
def between_groups(table: Floats, groups: Ints) -> tuple[float, float, float]:
    """Of a regression table's listed rows: the effective size, and the sums of squares between groups and in all."""
    weight = total = squares = between = 0.0
    for group in groups:
        scale = effective_scale(table, group)
        weight += scale * table[group, WEIGHT]
        total += scale * table[group, SUMS]
        squares += scale * table[group, SUMS + 1]
    for group in groups:
        deviation = table[group, SUMS] / table[group, WEIGHT] - total / weight
        between += effective_scale(table, group) * table[group, WEIGHT] * deviation * deviation
    return weight, between if between > 1e-24 * squares else 0.0, squares - total * total / weight


@inlined
def significance(table: Floats, groups: Ints, classifies: bool) -> tuple[float, float, float, float]:
    """Pearson's chi-square or the F test of the listed rows: statistic, both degrees of freedom, and ln p.

    Each group counts as its own effective number of rows, so a few heavy rows cannot make it significant.
    """
    dof = len(groups) - 1.0
    if not classifies:
        weight, between, squares = between_groups(table, groups)
        residual_dof = weight - len(groups)
        if between == 0 or residual_dof <= 0:
            return 0.0, dof, 0.0, 0.0
        statistic = between / dof / (max(squares - between, 1e-13 * between) / residual_dof)
        return statistic, dof, residual_dof, log_f_tail(statistic, dof, residual_dof)
    rows = weight = statistic = likelihood_ratio = classes = 0.0
    for group in groups:
        rows += table[group, ROWS]
        weight += effective_scale(table, group) * table[group, WEIGHT]
    unevenness = 1 - weight / rows  # 0 for equal weights, and below it for counts
    for field in range(SUMS, table.shape[1]):
        class_total = 0.0
        for group in groups:
            class_total += effective_scale(table, group) * table[group, field]
        if class_total > 0:
            classes += 1
            for group in groups:
                expected = class_total * table[group, WEIGHT] / weight
                statistic += effective_scale(table, group) * (table[group, field] - expected) ** 2 / expected
                if unevenness > 1e-9 and table[group, field] > 0:
                    observed = effective_scale(table, group) * table[group, field]
                    likelihood_ratio += 2 * observed * math.log(table[group, field] / expected)
    if unevenness > 1e-9 and likelihood_ratio < statistic:
        # One heavy row of a rare class inflates Pearson's statistic far more than it does G.
        statistic -= unevenness * (statistic - likelihood_ratio)
    statistic = statistic if statistic > 1e-24 * weight else 0.0
    return statistic, dof * (classes - 1), 0.0, log_chi_square_tail(statistic, dof * (classes - 1))


# The same, as entry points from Python.
information_of, between_groups_of, significance_of = kernel(information), kernel(between_groups), kernel(significance)
