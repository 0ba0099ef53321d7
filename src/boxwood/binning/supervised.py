"""A table as small bin numbers, for learners that count rows by bin instead of keeping them sorted.

Most bins are set by quantile. That alone would hide a rare class in a narrow band or a far tail, so
some bins are kept back, and spent wherever the target changes sharply inside another.

A forest's bins narrow toward each end, as √(q(1 − q)) at the quantile q. Where a node has drawn only useless
columns, the best exact cut takes off a few extreme rows, which does no harm. Even bins would force a worse one.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.equal_weight import fill_bins
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import MISSING, NEW_VALUE, position

MOST_BINS = 256
KEPT_BACK = 8  # one bin in this many
ROUNDS = 2  # a band has two ends
# The gain of a cut inside a bin, in units of the variance there. Noise alone stays well below it.
SHARP = 20.0
# A light bin cannot reach that. There a cut must explain nearly all of the variance.
LIGHTEST, NEARLY_ALL = 6, 0.95


class Signal(NamedTuple):
    """What each row adds to one sum: its weight to its class's, or its weighted target to the only one."""

    slot: Ints
    amount: Floats
    weight: Floats
    width: int
    is_even: bool  # whether all rows weigh the same


def signal_of(target: Array, n_classes: int, weight: Floats) -> Signal:
    """`n_classes` is 0 for regression, whose target is centred and brought to a variance of 1."""
    is_even = bool(weight.min() == weight.max())
    if n_classes:
        return Signal(target.astype(np.uint32), weight, weight, n_classes, is_even)
    values = target / (np.abs(target).max() or 1.0)  # so that no square overflows
    values = values - values[0]
    values -= np.average(values, weights=weight)
    values /= np.abs(values).max() or 1.0
    values /= np.sqrt(np.average(values**2, weights=weight)) or 1.0
    return Signal(np.zeros(len(target), np.uint32), values * weight, weight, 1, is_even)


def bin_columns(
    entries: Ints, signal: Signal, most_bins: Ints, first_codes: Ints, codes: Ints, has_fine_tails: bool
) -> tuple[Ints, Ints]:
    """Number the bins of each column's sorted entries from its first code; a missing value gets 0.

    Returns the code after each column's last, and by column and code the rows below and above the bin's upper edge.
    """
    width, n_rows = entries.shape
    begins, spare = np.zeros(entries.shape, np.bool_), np.empty(width, np.int64)
    stretches = np.empty((width * min(MOST_BINS, n_rows), 2), np.int64)
    room = np.empty(n_rows + 1, np.uint32), np.empty(n_rows), np.empty(n_rows), np.empty(MOST_BINS, np.int64)
    count = _begin_even_bins(entries, signal, most_bins, has_fine_tails, *room, begins, spare, stretches)
    _begin_at_sharp_changes(entries, stretches[:count], signal, spare, begins)
    ends, rows = np.array(first_codes, np.int64), np.zeros((width, MOST_BINS, 2), np.int32)
    _write_codes(entries, begins, ends, codes, rows)
    return ends, rows


@kernel
def _begin_even_bins(
    entries: Ints,
    signal: Signal,
    most_bins: Ints,
    has_fine_tails: bool,
    firsts: Ints,
    weights: Floats,
    claims: Floats,
    starts: Ints,
    begins: Flags,
    spare: Ints,
    stretches: Ints,
) -> int:
    """Also counts each column's `spare` bins, and lists the bins that are heavy enough to hide a sharp change."""
    n_stretches, n_rows = 0, entries.shape[1]
    for column in range(len(entries)):
        own, end, count = entries[column], n_rows, np.uint64(0)
        while end and own[end - 1] & MISSING:
            end -= 1
        for index in range(end):
            firsts[count] = index
            count += np.uint64(own[index] & NEW_VALUE)
        firsts[count], spare[column], n_values = end, 0, np.int64(count)
        if n_values <= most_bins[column]:
            for value in range(1, n_values):
                begins[column, firsts[value]] = True
            continue
        total = 0.0
        for value in range(n_values):
            weight = signal.weight[0] * (firsts[value + 1] - firsts[value]) * signal.is_even
            for index in range(firsts[value], firsts[value if signal.is_even else value + 1]):
                weight += signal.weight[position(own[index])]
            weights[value] = weight
            total += weight
        most, below, claimed = most_bins[column], 0.0, 0.0
        for value in range(n_values if has_fine_tails else 0):
            share = (below + weights[value] / 2) / total
            claims[value] = claim = weights[value] / np.sqrt(share * (1 - share) + 1e-15)
            below, claimed = below + weights[value], claimed + claim
        sizes = claims if has_fine_tails else weights
        n_starts = fill_bins(sizes[:n_values], claimed if has_fine_tails else total, most - most // KEPT_BACK, starts)
        starts[n_starts], spare[column], first = n_values, most - n_starts - 1, 0
        for which in range(n_starts + 1):
            weight = 0.0
            for value in range(first, starts[which]):
                weight += weights[value]
            begins[column, firsts[first]] = first > 0
            stretches[n_stretches, 0] = column * n_rows + firsts[first]
            stretches[n_stretches, 1] = column * n_rows + firsts[starts[which]]
            n_stretches += (weight > (LIGHTEST if has_fine_tails else SHARP)) & (starts[which] - first > 1)
            first = starts[which]
    return n_stretches


@kernel
def _write_codes(entries: Ints, begins: Flags, ends: Ints, codes: Ints, rows: Ints) -> None:
    for column in range(len(entries)):
        code, own_codes, pairs, before = np.uint64(ends[column]), codes[column], rows[column], np.uint32(0)
        for index in range(entries.shape[1]):
            entry = entries[column, index]
            pairs[code, 0], pairs[code, 1] = before, position(entry)  # the last to be written straddle the edge
            code += np.uint64(begins[column, index])
            own_codes[position(entry)], before = 0 if entry & MISSING else np.int64(code), position(entry)
        ends[column] = code + np.uint64(1)


def _begin_at_sharp_changes(entries: Ints, stretches: Ints, signal: Signal, spare: Ints, begins: Flags) -> None:
    """Add the best cut inside each bin where it is sharp, the sharpest first, and then look in those again."""
    for rounds_left in range(ROUNDS, 0, -1):
        places, sharpness = np.zeros(len(stretches), np.int64), np.zeros(len(stretches))
        _cut_bins(entries.ravel(), stretches, signal, np.empty((2, signal.width)), places, sharpness)
        sharp = np.flatnonzero(sharpness)
        if not len(sharp):
            break
        sharp = sharp[np.lexsort((-sharpness[sharp].astype(np.float32), places[sharp] // entries.shape[1]))]
        column = places[sharp] // entries.shape[1]
        has_room = np.arange(len(sharp)) - np.searchsorted(column, column) < spare[column] // rounds_left
        sharp, spare = sharp[has_room], spare - np.bincount(column[has_room], minlength=len(spare))
        begins.flat[places[sharp]] = True
        ends = stretches[sharp, 0], places[sharp], places[sharp], stretches[sharp, 1]
        stretches = np.column_stack(ends).reshape(-1, 2)


@inlined
def _added_by(signal: Signal, row: Any) -> tuple[Any, float, float]:
    """What is the same for all rows is not fetched."""
    weight = signal.weight[0] if signal.is_even else signal.weight[row]
    return (signal.slot[row], weight, weight) if signal.width > 1 else (signal.slot[0], signal.amount[row], weight)


@kernel
def _cut_bins(entries: Ints, stretches: Ints, signal: Signal, sums: Floats, places: Ints, sharpness: Floats) -> None:
    """With L and T the sums below a cut and in the bin, and s the share of weight below, the gain is
    |L − s·T|² / (W·s·(1 − s))."""
    total, below = sums[0], sums[1]
    for which in range(len(places)):
        start, end = np.uint64(stretches[which, 0]), np.uint64(stretches[which, 1])
        weight = square = total_square = 0.0
        for slot in range(signal.width):
            total[slot] = below[slot] = 0.0
        for index in range(start, end):
            label, amount, own_weight = _added_by(signal, position(entries[index]))
            total[label] += amount
            weight += own_weight
            square += amount * amount / own_weight
        for slot in range(signal.width):
            total_square += total[slot] * total[slot]
        scatter = square - total_square / weight
        share = own = crossed = 0.0
        best, per_weight = min(SHARP, max(NEARLY_ALL * weight, LIGHTEST)) * scatter, 1 / weight
        for index in range(start, end - np.uint64(1) if scatter > 1e-9 * square else start):
            label, amount, own_weight = _added_by(signal, position(entries[index]))
            own += amount * (2 * below[label] + amount)
            below[label] += amount
            crossed += amount * total[label]
            share += own_weight * per_weight
            distance, spread = own - share * (2 * crossed - share * total_square), share * (1 - share)
            if distance > best * spread and entries[index + np.uint64(1)] & NEW_VALUE and spread > 1e-9:
                best, places[which] = distance / spread * (1 + 1e-9), index + np.uint64(1)
                sharpness[which] = best / scatter
