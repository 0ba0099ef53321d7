"""Finding a node's best cut from sums by bin, for a few columns at a time.

A large node has a group of cells for every bin. A small one would spend its time on empty bins, so it first
marks its codes in a bit mask, and then gives each a group by its rank there. Neither way has a branch that
depends on the data.
"""

import math
from typing import Any

import numpy as np

from boxwood.binning.table import MAX_BINS
from boxwood.growers.histogram.records import Bench
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.bits import count_ones, trailing_zeros
from boxwood.runtime.compiling import inlined
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.records import NONE_MISSING

NO_KEY = -1
PLACE_BITS = 20
PLACE_MASK = (1 << PLACE_BITS) - 1


@inlined
def key_of(gain: float, place: Any) -> Any:
    """An integer that orders cuts: the bits of the gain, whose last ones give way to the place.

    So the best is found without branching, and of gains that differ only by rounding, the first wins.
    """
    return np.float64(gain if gain > 0 else 0.0).view(np.int64) & ~PLACE_MASK | PLACE_MASK - np.int64(place)


@inlined
def mark_code(masks: Ints, first_word: Any, code: Any) -> None:
    masks[np.uint64(first_word + (code >> 6))] |= np.uint64(1) << np.uint64(code & 63)


@inlined
def rank_line(bench: Bench, line: Any, stride: Any) -> None:
    """Give a group of cells to each code in the line's mask."""
    groups = np.uint64(0)
    for word in range(4):
        bench.ranks[np.uint64(4) * line + np.uint64(word)] = groups
        groups += count_ones(bench.masks[np.uint64(4) * line + np.uint64(word)])
    bench.line_groups[line] = groups
    bench.line_start[line + np.uint64(1)] = bench.line_start[line] + groups * stride


@inlined
def rank_of(masks: Ints, ranks: Ints, first_word: Any, code: Any) -> Any:
    word = np.uint64(first_word) + (code >> np.uint64(6))
    return np.uint8(ranks[word] + count_ones(masks[word] & (np.uint64(1) << (code & np.uint64(63))) - np.uint64(1)))


@inlined
def best_key(
    table: Any,
    tally: Any,
    bench: Bench,
    line: Any,
    by_rank: Any,
    stride: Any,
    place: int,
    n_rows: int,
    rules: Record,
    now: Record,
) -> Any:
    """A cut's place is its last group on the left, plus `MAX_BINS` if the missing values go right."""
    cells, start, groups = bench.cells, np.uint64(bench.line_start[line]), np.uint64(bench.line_groups[line])
    has_missing = _has_missing(table, tally, bench, line, by_rank, now)
    least, total = max(rules.min_leaf_weight, 1e-13 * now.weight), now.weight
    fewest = rules.min_leaf_rows if stride > now.width else 0
    has_one_sum, share, best = tally.has_one_sum(now), tally.second_share(place, now), np.int64(NO_KEY)
    from_group, to_group, only_sweep = np.uint64(0), groups, -1
    if has_one_sum and not (has_missing or fewest or rules.random_cuts or rules.min_leaf_weight > 0):
        best = _best_key_quickly(tally, cells[start:], groups, share, total)
        if gain_of(best) > 1e-9 * now.loss or groups < 2:
            return best
        best = np.int64(NO_KEY)
    if rules.random_cuts:
        from_group, only_sweep = _random_cut(table, tally, bench, line, by_rank, stride, has_missing, now)
        to_group = from_group + np.uint64(1)
    for sweep in range(max(only_sweep, 0), (only_sweep if only_sweep >= 0 else has_missing) + 1):
        weight = swept = rows = 0.0
        if not has_one_sum:
            tally.begin_sweep(now.width)
        # Unless missing values are to follow, the last group cannot end a left side.
        for group in range(np.uint64(sweep), min(to_group, groups + np.uint64(sweep) - np.uint64(1))):
            first = start + group * stride
            if has_one_sum:
                more, added = tally.weight_and_sum(cells, first, share)
                weight, swept = weight + more, swept + added
                gain = swept * swept * total / (weight * (total - weight))
            else:
                weight, gain = tally.swept_gain(cells, first, place, weight, now)
            is_allowed = (weight >= least) & (total - weight >= least) & (group >= from_group)
            if fewest:
                rows += cells[first + stride - np.uint64(1)]
                is_allowed &= (rows >= fewest) & (n_rows - rows >= fewest)
            best = max(best, key_of(gain, np.int64(group) + MAX_BINS * sweep) | -np.int64(not is_allowed))
    return best


@inlined
def _best_key_quickly(tally: Any, cells: Floats, groups: Any, share: float, total: float) -> Any:
    """The usual case. It does not ask whether a side is empty: such a cut gains next to nothing."""
    weight = swept = 0.0
    best, floor, per_total = np.int64(NO_KEY), 1e-13 * total, 1 / total
    for group in range(groups - np.uint64(1)):
        more, added = tally.weight_and_sum(cells, np.uint64(2) * group, share)
        weight, swept = weight + more, swept + added
        gain = swept * swept / (abs(weight * (total - weight)) * per_total + floor)
        best = max(best, np.float64(gain).view(np.int64) & ~PLACE_MASK | PLACE_MASK - np.int64(group))
    return best


@inlined
def _has_missing(table: Any, tally: Any, bench: Bench, line: Any, by_rank: Any, now: Record) -> int:
    if not table.columns[bench.line_column[line]].has_missing:
        return 0
    if by_rank:
        return np.int64(bench.masks[np.uint64(4) * line] & np.uint64(1))  # type: ignore[return-value]
    return np.int64(tally.bin_weight(bench.cells, np.uint64(bench.line_start[line]), now.width) > 0)  # type: ignore[return-value]


@inlined
def _list_codes(bench: Bench, line: Any, by_rank: Any) -> None:
    """Each group's code, and then one past any."""
    word, bits = np.uint64(4) * line, bench.masks[np.uint64(4) * line]
    for group in range(bench.line_groups[line]):
        while by_rank and not bits:
            word += np.uint64(1)
            bits = bench.masks[word]
        bench.group_code[group] = (
            (word & np.uint64(3)) * np.uint64(64) + trailing_zeros(bits) if by_rank else np.uint64(group)
        )
        bits &= bits - np.uint64(1)
    bench.group_code[bench.line_groups[line]] = MAX_BINS


@inlined
def _random_cut(
    table: Any, tally: Any, bench: Bench, line: Any, by_rank: Any, stride: Any, has_missing: int, now: Record
) -> tuple[Any, Any]:
    """At one of the bin edges between the node's least and greatest value. Missing values take a random side."""
    _list_codes(bench, line, by_rank)
    start, low, high = np.uint64(bench.line_start[line]), has_missing, np.int64(bench.line_groups[line]) - 1
    while low < high and tally.bin_weight(bench.cells, start + np.uint64(low) * stride, now.width) == 0:
        low += 1
    while low < high and tally.bin_weight(bench.cells, start + np.uint64(high) * stride, now.width) == 0:
        high -= 1
    now.draws += 1
    bits = random_bits(now.seed, now.draws)
    if low >= high:
        return np.uint64(0), 0
    code = bench.group_code[low] + (
        np.int64(bits >> np.uint64(32)) * (bench.group_code[high] - bench.group_code[low]) >> 32
    )
    while bench.group_code[low + 1] <= code:
        low += 1
    return np.uint64(low), has_missing & np.int64(bits & np.uint64(1))


@inlined
def take_cut(table: Any, tally: Any, bench: Bench, line: Any, by_rank: Any, stride: Any, now: Record) -> None:
    """Record the cut that `now.key` names on that line."""
    sweep, last = divmod(PLACE_MASK - (now.key & PLACE_MASK), MAX_BINS)
    cells, start, groups = bench.cells, np.uint64(bench.line_start[line]), np.int64(bench.line_groups[line])
    has_missing, following = _has_missing(table, tally, bench, line, by_rank, now), last + 1
    while (
        not by_rank
        and following < groups
        and tally.bin_weight(cells, start + np.uint64(following) * stride, now.width) == 0
    ):
        following += 1
    if by_rank:
        _list_codes(bench, line, by_rank)
    now.column, now.missing_child = bench.line_column[line], sweep if has_missing else NONE_MISSING
    now.low = bench.group_code[last] if by_rank else last
    now.high = bench.group_code[following] if by_rank else following if following < groups else MAX_BINS
    if has_missing and last == 0:  # only missing values would go left: they are put on the right instead
        now.low, now.high, now.missing_child, last = MAX_BINS - 1, MAX_BINS, 1, groups
    tally.hand_down(cells[start:], stride, has_missing, min(last + 1, groups), groups, now)


@inlined
def gain_of(key: int) -> Any:
    return np.int64(key & ~PLACE_MASK).view(np.float64) if key >= 0 else -math.inf
