"""CHAID's merging of the categories that differ least, and the price of having chosen among merges."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.multiway.tables import ROWS, SUMS, WEIGHT, significance
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import inlined
from boxwood.splitting.compare import ROUNDING

# Comparing every pair takes quadratic time. Above this many groups, only neighbours by outcome are compared.
MOST_FOR_ALL_PAIRS = 64
GONE = -1


class Merging(NamedTuple):
    log_alpha: float
    min_rows: int
    exhaustive: bool
    bonferroni: bool


class Groups(NamedTuple):
    """By row of the table. A group's sums are kept in the row of its leader, its first member."""

    leader: Ints
    best_leader: Ints
    alive: Ints  # the leaders, in the order within which neighbours may merge
    partner: Ints  # the most alike of those later in `alive` that it may merge with
    log_p: Floats  # of that pair
    pair: Ints


def make_groups(table: Floats) -> Groups:
    leader, best_leader, alive, partner = np.empty((4, len(table)), np.int64)
    return Groups(leader, best_leader, alive, partner, np.empty(len(table)), np.empty(2, np.int64))


@inlined
def merge_categories(
    table: Floats,
    count: int,
    is_ordered: bool,
    has_missing: bool,
    classifies: bool,
    merging: Merging,
    groups: Groups,
    score: Record,
) -> int:
    """Put the test of the chosen grouping in `score`, and return its number of groups (0 if there is none).

    In an ordered column only neighbours may merge, and missing values float: they may join any group.
    """
    alive, size, chosen = groups.alive, count, 0
    floater = count - 1 if is_ordered and has_missing else GONE
    for group in range(count):
        groups.leader[group] = alive[group] = group
    neighbours_only = is_ordered or count > MOST_FOR_ALL_PAIRS
    if neighbours_only and not is_ordered:
        _order_by_outcome(table, count, classifies, groups)
    first = second = GONE
    while size > 1:
        # Find partners afresh for those that the last merge concerns; after none, for all.
        best, smallest = 0, 0
        for place in range(size):
            group, partner = alive[place], groups.partner[alive[place]]
            is_stale = first == GONE or group == first or partner in (first, second)
            if is_stale or not neighbours_only or (place + 1 < size and alive[place + 1] == first):
                _find_partner(
                    table, groups, place, size, GONE if is_stale else first, neighbours_only, floater, classifies
                )
            if place + 1 < size and _is_above(groups.log_p[group], groups.log_p[alive[best]]):
                best = place
            smallest = place if table[group, ROWS] < table[alive[smallest], ROWS] else smallest
        are_large_enough = table[alive[smallest], ROWS] >= merging.min_rows
        all_differ = groups.log_p[alive[best]] <= merging.log_alpha
        if (
            neighbours_only
            and not is_ordered
            and (size <= MOST_FOR_ALL_PAIRS or (all_differ and are_large_enough and not merging.exhaustive))
        ):
            neighbours_only, first = False, GONE
            continue
        if are_large_enough and (merging.exhaustive or all_differ or size == 2):
            statistic, dof, residual_dof, log_p = significance(table, alive[:size], classifies)
            if not chosen or not _is_above(log_p, -score.merit):
                chosen, score.gain, score.dof, score.residual_dof, score.merit = (
                    size,
                    statistic,
                    dof,
                    residual_dof,
                    -log_p,
                )
                for member in range(count):
                    groups.best_leader[member] = groups.leader[member]
            if not merging.exhaustive:
                break
        first, second = alive[best], groups.partner[alive[best]]
        if all_differ and not are_large_enough and not merging.exhaustive:
            first, second = (
                alive[smallest],
                _nearest(table, groups, smallest, size, neighbours_only, floater, classifies),
            )
        first, second = (first, second) if first < second else (second, first)
        floater = GONE if second == floater else floater
        size = _join(table, groups, count, size, first, second)
    return chosen


@inlined
def _is_above(log_p: float, other: float) -> bool:
    return log_p > other + 1e-9 * abs(other) + 1e-12


@inlined
def _pair_log_p(table: Floats, groups: Groups, first: int, second: int, classifies: bool) -> Any:
    groups.pair[0], groups.pair[1] = first, second
    return significance(table, groups.pair, classifies)[3]


@inlined
def _find_partner(
    table: Floats,
    groups: Groups,
    place: int,
    size: int,
    only: int,
    neighbours_only: bool,
    floater: int,
    classifies: bool,
) -> None:
    """Unless `only` is `GONE`, the partner stands but for that group's claim."""
    group = groups.alive[place]
    if only == GONE:
        groups.partner[group], groups.log_p[group] = GONE, -1e300
    later = place + 1
    while later < size:
        other = groups.alive[later]
        if only == GONE or other == only:
            log_p = _pair_log_p(table, groups, group, other, classifies)
            ties_earlier = other < groups.partner[group] and not _is_above(groups.log_p[group], log_p)
            if _is_above(log_p, groups.log_p[group]) or ties_earlier:
                groups.partner[group], groups.log_p[group] = other, log_p
        later = later + 1 if not neighbours_only else size - 1 if floater != GONE and later < size - 1 else size


@inlined
def _nearest(
    table: Floats, groups: Groups, place: int, size: int, neighbours_only: bool, floater: int, classifies: bool
) -> Any:
    """The most alike of all the groups that this one may merge with."""
    group, nearest, best = groups.alive[place], GONE, -1e300
    for index in range(size):
        other = groups.alive[index]
        if index != place and (not neighbours_only or abs(index - place) == 1 or group == floater or other == floater):
            log_p = _pair_log_p(table, groups, group, other, classifies)
            if _is_above(log_p, best):
                nearest, best = other, log_p
    return nearest


@inlined
def _join(table: Floats, groups: Groups, count: int, size: int, first: int, second: int) -> int:
    for field in range(table.shape[1]):
        table[first, field] += table[second, field]
    for member in range(count):
        groups.leader[member] = first if groups.leader[member] == second else groups.leader[member]
    kept = 0
    for place in range(size):
        groups.alive[kept] = groups.alive[place]
        kept += groups.alive[place] != second
    return kept


@inlined
def _order_by_outcome(table: Floats, count: int, classifies: bool, groups: Groups) -> None:
    """By mean target, or by an irregular mix of the class shares (Shell's sort)."""
    outcome, alive = groups.log_p, groups.alive
    for group in range(count):
        outcome[group] = 0.0
        for field in range(SUMS, table.shape[1] if classifies else SUMS + 1):
            outcome[group] += table[group, field] / table[group, WEIGHT] * (field * ROUNDING % 1.0)
    gap = count
    while gap > 1:
        gap = gap // 3 + 1
        for index in range(gap, count):
            group, place = alive[index], index
            while place >= gap and outcome[alive[place - gap]] > outcome[group]:
                alive[place] = alive[place - gap]
                place -= gap
            alive[place] = group


@inlined
def log_partitions(
    count: int, n_groups: int, is_ordered: bool, has_missing: bool, exhaustive: bool, spare: Floats
) -> Any:
    """The logarithm of Kass's Bonferroni multiplier: the ways to reduce `count` categories to `n_groups`.

    The exhaustive form has a multiplier of its own. Where that is the smaller, it lets noise through.
    """
    if is_ordered and has_missing and count > 2:
        ways = _log_choose(count - 1, n_groups - 1) + math.log(
            (n_groups - 1 + n_groups * (count - n_groups)) / (count - 1)
        )
    elif is_ordered:
        ways = _log_choose(count - 1, n_groups - 1)
    else:  # Stirling's numbers of the second kind: S(n, k) = k·S(n − 1, k) + S(n − 1, k − 1)
        spare[1] = 0.0
        for items in range(2, count + 1):
            for parts in range(min(items, n_groups), max(1, n_groups - (count - items) - 1), -1):
                spare[parts] = 0.0 if parts == items else np.logaddexp(math.log(parts) + spare[parts], spare[parts - 1])
        ways = spare[n_groups]
    if exhaustive and count > 2:
        return max(ways, math.log(count * (count - 1) / 2 * (1 if is_ordered else count + 1)))
    return ways


@inlined
def _log_choose(items: int, chosen: int) -> float:
    return math.lgamma(items + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(items - chosen + 1.0)
