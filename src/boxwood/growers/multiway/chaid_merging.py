"""CHAID's merging of the categories that differ least.

Each category starts as a group, with a line of the contingency table. The two groups with the highest p-value are
merged, again and again. A group is known by its leader, its first member, whose line has the group's sums.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.multiway.bonferroni import NodeCategories
from boxwood.growers.multiway.contingency import FIRST_CLASS, ROWS, TARGET_SUM, WEIGHT
from boxwood.growers.multiway.significance import Significance, chi_square_test, f_test
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import inlined

# Comparing every pair takes quadratic time. Above this many groups, only neighbours by outcome are compared.
MOST_FOR_ALL_PAIRS = 64
NO_GROUP = -1
LOWEST_LOG_P = -1e300  # finite, so that `_is_above` can scale it
# 2 less the golden ratio. The fractional parts of its multiples are far apart, and make weights for the classes.
IRRATIONAL = 0.3819660112501051


class MergingRules(NamedTuple):
    log_alpha: float  # two groups differ if the logarithm of their p-value is at most this
    min_rows: int  # in a group
    exhaustive: bool  # merge down to two groups, and keep the most significant grouping met on the way
    bonferroni: bool
    is_classifier: bool


class Merger(NamedTuple):
    """One thread's state while it merges a column's categories."""

    rules: MergingRules
    contingency: Floats
    groups: Ints  # the leaders, in the order within which neighbours may merge
    leader: Ints  # by category
    best_leader: Ints  # by category, in the grouping chosen
    partner: Ints  # by leader: the most alike of the later groups that it may merge with
    partner_log_p: Floats  # by leader: of the test of it and its partner
    pair: Ints  # the two leaders being tested
    scratch: Floats


class _Pairing(NamedTuple):
    """Which pairs of groups may merge."""

    n_groups: int
    neighbours_only: bool
    floating: int  # the missing values of an ordered column, while alone: the last group, which may join any


def make_merger(rules: MergingRules, contingency: Floats) -> Merger:
    size = len(contingency)
    return Merger(
        rules=rules,
        contingency=contingency,
        groups=np.empty(size, np.int64),
        leader=np.empty(size, np.int64),
        best_leader=np.empty(size, np.int64),
        partner=np.empty(size, np.int64),
        partner_log_p=np.empty(size),
        pair=np.empty(2, np.int64),
        scratch=np.empty(size),
    )


@inlined
def merge_categories(merger: Merger, categories: NodeCategories, score: Record) -> int:
    """Put the chosen grouping in `best_leader` and its test in `score`. Returns its number of groups, or 0 if none."""
    rules = merger.rules
    n_groups = categories.size
    for category in range(n_groups):
        merger.groups[category] = category
        merger.leader[category] = category
    floating = n_groups - 1 if categories.is_ordered and categories.has_missing else NO_GROUP
    is_ordered_by_outcome = not categories.is_ordered and n_groups > MOST_FOR_ALL_PAIRS
    if is_ordered_by_outcome:
        _order_by_outcome(merger, n_groups)

    n_chosen = 0
    kept = absorbed = NO_GROUP  # the two groups of the last merge
    while n_groups > 1:
        neighbours_only = categories.is_ordered or is_ordered_by_outcome
        pairing = _Pairing(n_groups=n_groups, neighbours_only=neighbours_only, floating=floating)
        _update_partners(merger, pairing, kept, absorbed)
        most_alike = _most_alike_group(merger, n_groups)
        smallest_place = _place_of_smallest(merger, n_groups)
        smallest = merger.groups[smallest_place]
        are_large_enough = merger.contingency[smallest, ROWS] >= rules.min_rows
        all_differ = merger.partner_log_p[most_alike] <= rules.log_alpha

        would_stop = all_differ and are_large_enough and not rules.exhaustive
        if is_ordered_by_outcome and (n_groups <= MOST_FOR_ALL_PAIRS or would_stop):
            # From here on, compare every pair.
            is_ordered_by_outcome = False
            kept = NO_GROUP
            continue

        if are_large_enough and (rules.exhaustive or all_differ or n_groups == 2):
            test = _test(merger, merger.groups[:n_groups])
            if n_chosen == 0 or not _is_above(test.log_p, score.log_p):
                n_chosen = n_groups
                _choose_grouping(merger, categories.size, test, score)
            if not rules.exhaustive:
                break

        if all_differ and not are_large_enough and not rules.exhaustive:
            one = smallest
            other = _most_alike_partner(merger, pairing, smallest_place)
        else:
            one = most_alike
            other = merger.partner[most_alike]
        kept = min(one, other)
        absorbed = max(one, other)
        if absorbed == floating:
            floating = NO_GROUP
        _merge(merger, categories.size, n_groups, kept, absorbed)
        n_groups -= 1
    return n_chosen


@inlined
def _is_above(log_p: float, other: float) -> bool:
    """By more than rounding."""
    return log_p > other + 1e-9 * abs(other) + 1e-12


@inlined
def _test(merger: Merger, groups: Ints) -> Significance:
    if merger.rules.is_classifier:
        return chi_square_test(merger.contingency, groups)
    return f_test(merger.contingency, groups)


@inlined
def _pair_log_p(merger: Merger, group: int, other: int) -> Any:
    merger.pair[0] = group
    merger.pair[1] = other
    return _test(merger, merger.pair).log_p


@inlined
def _choose_grouping(merger: Merger, n_categories: int, test: Significance, score: Record) -> None:
    score.statistic = test.statistic
    score.dof = test.dof
    score.residual_dof = test.residual_dof
    score.log_p = test.log_p
    for category in range(n_categories):
        merger.best_leader[category] = merger.leader[category]


@inlined
def _update_partners(merger: Merger, pairing: _Pairing, kept: int, absorbed: int) -> None:
    """After `absorbed` has joined `kept`. If `kept` is NO_GROUP, every group's partner is found afresh."""
    for place in range(pairing.n_groups):
        group = merger.groups[place]
        partner = merger.partner[group]
        is_stale = kept == NO_GROUP or group == kept or partner in (kept, absorbed)
        if is_stale:
            merger.partner[group] = NO_GROUP
            merger.partner_log_p[group] = LOWEST_LOG_P
        later = place + 1
        if pairing.neighbours_only and not is_stale and (later == pairing.n_groups or merger.groups[later] != kept):
            continue
        while later < pairing.n_groups:
            other = merger.groups[later]
            if is_stale or other == kept:  # otherwise that pair is as it was, and lost to the partner before
                _offer_partner(merger, group, other)
            later = _next_candidate(pairing, later)


@inlined
def _next_candidate(pairing: _Pairing, place: int) -> int:
    if not pairing.neighbours_only:
        return place + 1
    last = pairing.n_groups - 1
    if pairing.floating != NO_GROUP and place < last:
        return last
    return pairing.n_groups


@inlined
def _offer_partner(merger: Merger, group: int, other: int) -> None:
    log_p = _pair_log_p(merger, group, other)
    best_log_p = merger.partner_log_p[group]
    wins_tie = other < merger.partner[group] and not _is_above(best_log_p, log_p)
    if _is_above(log_p, best_log_p) or wins_tie:
        merger.partner[group] = other
        merger.partner_log_p[group] = log_p


@inlined
def _most_alike_group(merger: Merger, n_groups: int) -> Any:
    """The one that differs least from its partner. The last group has none."""
    best = merger.groups[0]
    for place in range(1, n_groups - 1):
        group = merger.groups[place]
        if _is_above(merger.partner_log_p[group], merger.partner_log_p[best]):
            best = group
    return best


@inlined
def _place_of_smallest(merger: Merger, n_groups: int) -> int:
    smallest = 0
    for place in range(1, n_groups):
        if merger.contingency[merger.groups[place], ROWS] < merger.contingency[merger.groups[smallest], ROWS]:
            smallest = place
    return smallest


@inlined
def _most_alike_partner(merger: Merger, pairing: _Pairing, place: int) -> Any:
    """Of all the groups that the one at this place may merge with, earlier ones included."""
    group = merger.groups[place]
    best = NO_GROUP
    best_log_p = LOWEST_LOG_P
    for other_place in range(pairing.n_groups):
        other = merger.groups[other_place]
        is_near = abs(other_place - place) == 1 or pairing.floating in (group, other)
        if other != group and (is_near or not pairing.neighbours_only):
            log_p = _pair_log_p(merger, group, other)
            if _is_above(log_p, best_log_p):
                best = other
                best_log_p = log_p
    return best


@inlined
def _merge(merger: Merger, n_categories: int, n_groups: int, kept: int, absorbed: int) -> None:
    for field in range(merger.contingency.shape[1]):
        merger.contingency[kept, field] += merger.contingency[absorbed, field]
    for category in range(n_categories):
        if merger.leader[category] == absorbed:
            merger.leader[category] = kept
    n_left = 0
    for place in range(n_groups):
        if merger.groups[place] != absorbed:
            merger.groups[n_left] = merger.groups[place]
            n_left += 1


@inlined
def _order_by_outcome(merger: Merger, n_groups: int) -> None:
    """By mean target, or by an irregular mix of the class shares, so that groups that are alike become neighbours."""
    contingency = merger.contingency
    outcome = merger.scratch
    end_field = contingency.shape[1] if merger.rules.is_classifier else TARGET_SUM + 1
    for group in range(n_groups):
        outcome[group] = 0.0
        for field in range(FIRST_CLASS, end_field):
            outcome[group] += contingency[group, field] / contingency[group, WEIGHT] * (field * IRRATIONAL % 1.0)
    _shell_sort(merger.groups[:n_groups], outcome)


@inlined
def _shell_sort(items: Ints, key: Floats) -> None:
    """In place, since a kernel cannot allocate."""
    gap = len(items)
    while gap > 1:
        gap = gap // 3 + 1
        for index in range(gap, len(items)):
            item = items[index]
            place = index
            while place >= gap and key[items[place - gap]] > key[item]:
                items[place] = items[place - gap]
                place -= gap
            items[place] = item
