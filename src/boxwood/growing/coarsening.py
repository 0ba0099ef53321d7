"""A table as small bin numbers, for learners that count rows by bin instead of keeping them sorted.

Most bins hold equal weight. That alone would hide a rare class in a narrow band or a far tail, so
some bins are kept back, and spent wherever the target changes sharply inside another.
"""

import bisect
from typing import NamedTuple

import numpy as np

from boxwood.growing.binning import bin_starts
from boxwood.growing.lists import FLAG_BITS, MISSING, NEW_VALUE, position
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import kernel

KEPT_BACK = 8  # one bin in this many
ROUNDS = 2  # a band has two ends
# The gain of a cut inside a bin, in units of the variance there. Noise alone stays well below it.
SHARP = 20.0


class Signal(NamedTuple):
    """What each row adds to one sum: its weight to its class's, or its weighted target to the only one."""

    slot: Ints
    amount: Floats
    weight: Floats
    width: int
    is_even: tuple[bool, bool, bool]  # which of the first three are the same for all rows


def signal_of(target: Array, n_classes: int, weight: Floats) -> Signal:
    """`n_classes` is 0 for regression, whose target is centred and brought to a variance of 1."""
    is_even = bool(weight.min() == weight.max())
    if n_classes:
        return Signal(target.astype(np.uint32), weight, weight, n_classes, (False, is_even, is_even))
    values = target / (np.abs(target).max() or 1.0)  # so that no square overflows
    values = values - values[0]
    values -= np.average(values, weights=weight)
    values /= np.abs(values).max() or 1.0
    values /= np.sqrt(np.average(values**2, weights=weight)) or 1.0
    return Signal(np.zeros(len(target), np.uint32), values * weight, weight, 1, (True, False, is_even))


def variance_within(codes: Ints, signal: Signal) -> float:
    """Unbiased, so a column whose every category has one row explains nothing."""
    weights = np.bincount(codes, signal.weight)
    pairs, pair_of_row = np.arange(len(weights) * signal.width), codes.astype(np.int64) * signal.width + signal.slot
    if len(pairs) > 4 * len(codes):
        pairs, pair_of_row = np.unique(pair_of_row, return_inverse=True)
    explained = (
        np.bincount(pair_of_row, signal.amount, len(pairs)) ** 2 / (weights[pairs // signal.width] + 1e-300)
    ).sum()
    freedom = weights.sum() - np.minimum(weights, 1).sum()
    residual = max((signal.amount**2 / signal.weight).sum() - explained, 0.0)
    return float((residual + 4) / (freedom + 4))  # drawn toward 1, which no variance here exceeds


def bin_column(entries: Ints, signal: Signal, most_bins: int, first_code: int, codes: Ints) -> Ints:
    """Number the bins of one column's sorted entries from `first_code`; a missing value gets 0.

    Returns the rows below and above each edge.
    """
    present = entries[: bisect.bisect_left(entries, MISSING, key=lambda entry: entry & MISSING)]
    firsts: Ints = np.empty(len(present) + 1, np.uint32)
    firsts = firsts[: _list_values(present, firsts) + 1]
    if len(firsts) - 1 > most_bins:
        rows = present >> FLAG_BITS
        parts: list[Array] = [
            part[: len(rows)] if is_even else part.take(rows, mode="clip")
            for part, is_even in zip(signal[:3], signal.is_even, strict=True)
        ]
        ordered = signal._replace(slot=parts[0], amount=parts[1], weight=parts[2])
        value_weights = ordered.weight if len(firsts) > len(rows) else np.add.reduceat(ordered.weight, firsts[:-1])
        starts = bin_starts(value_weights, most_bins - most_bins // KEPT_BACK)
        firsts = _with_sharp_changes(present, firsts[np.concatenate(([0], starts, [-1]))], ordered, most_bins)
    _write_codes(entries, firsts, first_code, codes)
    return np.column_stack((present[firsts[1:-1] - 1], present[firsts[1:-1]])) >> FLAG_BITS


@kernel
def _list_values(entries: Ints, firsts: Ints) -> int:
    """Where each value begins, and then where the last one ends."""
    count = np.uint64(0)
    for index in range(len(entries)):
        firsts[count] = index
        count += np.uint64(entries[index] & NEW_VALUE)
    firsts[count] = len(entries)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _write_codes(entries: Ints, firsts: Ints, first_code: int, codes: Ints) -> None:
    for which in range(len(firsts) - 1):
        for index in range(firsts[which], firsts[which + 1]):
            codes[position(entries[index])] = first_code + which
    for index in range(firsts[-1], len(entries)):
        codes[position(entries[index])] = 0


def _with_sharp_changes(entries: Ints, firsts: Ints, ordered: Signal, most_bins: int) -> Ints:
    """Add the best cut inside each bin where it is sharp, the sharpest first, and then look in those again."""
    stretches = np.column_stack((firsts[:-1], firsts[1:]))
    for rounds_left in range(ROUNDS, 0, -1):
        places, sharpness = np.zeros(len(stretches), np.uint32), np.zeros(len(stretches))
        _cut_bins(entries, stretches, ordered, np.empty((2, ordered.width)), places, sharpness)
        order = np.argsort(-sharpness.astype(np.float32), kind="stable")
        sharp = order[sharpness[order] > SHARP][: (most_bins + 1 - len(firsts)) // rounds_left]
        if not len(sharp):
            break
        firsts = np.sort(np.append(firsts, places[sharp]))
        stretches = np.column_stack((stretches[sharp, 0], places[sharp], places[sharp], stretches[sharp, 1])).reshape(
            -1, 2
        )
    return firsts


@kernel
def _cut_bins(entries: Ints, stretches: Ints, ordered: Signal, sums: Floats, places: Ints, sharpness: Floats) -> None:
    """With L and T the sums below a cut and in the bin, and s the share of weight below, the gain is
    |L − s·T|² / (W·s·(1 − s))."""
    total, below = sums[0], sums[1]
    for which in range(len(places)):
        start, end = stretches[which, 0], stretches[which, 1]
        weight = square = total_square = 0.0
        for slot in range(ordered.width):
            total[slot] = below[slot] = 0.0
        for index in range(start, end):
            total[ordered.slot[index]] += ordered.amount[index]
            weight += ordered.weight[index]
            square += ordered.amount[index] * ordered.amount[index] / ordered.weight[index]
        for slot in range(ordered.width):
            total_square += total[slot] * total[slot]
        scatter = square - total_square / weight
        share = own = crossed = 0.0
        best, per_weight = SHARP * scatter, 1 / weight
        for index in range(start, np.uint32(end - 1) if scatter > 1e-9 * square else start):
            label, amount = ordered.slot[index], ordered.amount[index]
            own += amount * (2 * below[label] + amount)
            below[label] += amount
            crossed += amount * total[label]
            share += ordered.weight[index] * per_weight
            distance, spread = own - share * (2 * crossed - share * total_square), share * (1 - share)
            if distance > best * spread and entries[index + 1] & NEW_VALUE and spread > 1e-9:
                best, places[which] = distance / spread * (1 + 1e-9), index + 1
                sharpness[which] = best / scatter
