"""A table as small bin numbers, for learners that count rows by bin instead of keeping them sorted.

Most bins hold equal weight. That alone would hide a rare class in a narrow band or a far tail, so
some bins are kept back, and spent wherever the target changes sharply inside another.
"""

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


def signal_of(target: Array, n_classes: int, weight: Floats) -> Signal:
    """`n_classes` is 0 for regression, whose target is centred and brought to a variance of 1."""
    if n_classes:
        return Signal(target.astype(np.uint32), weight, weight, n_classes)
    values = target / (np.abs(target).max() or 1.0)  # so that no square overflows
    values = values - values[0]
    values -= np.average(values, weights=weight)
    values /= np.abs(values).max() or 1.0
    values /= np.sqrt(np.average(values**2, weights=weight)) or 1.0
    return Signal(np.zeros(len(target), np.uint32), values * weight, weight, 1)


def bin_column(entries: Ints, signal: Signal, most_bins: int, first_code: int, codes: Ints) -> Ints:
    """Number the bins of one column's sorted entries from `first_code`; a missing value gets 0.

    Returns the rows below and above each edge.
    """
    entries = entries[: len(entries) - np.count_nonzero(entries & MISSING)]
    rows, firsts = entries >> FLAG_BITS, np.flatnonzero(entries & NEW_VALUE)
    if len(firsts) > most_bins:
        spare = most_bins // KEPT_BACK
        value_weights = (
            signal.weight[rows] if len(firsts) == len(rows) else np.add.reduceat(signal.weight[rows], firsts)
        )
        firsts = np.append(0, firsts[bin_starts(value_weights, most_bins - spare)])
        for rounds_left in range(ROUNDS, 0, -1):
            added = _sharp_changes(entries, firsts, signal)[: (most_bins - len(firsts)) // rounds_left]
            if not len(added):
                break
            firsts = np.sort(np.append(firsts, added))
    codes[:] = 0
    codes[rows] = np.arange(first_code, first_code + len(firsts), dtype=codes.dtype).repeat(
        np.diff(firsts, append=len(rows))
    )
    return np.column_stack((rows[firsts[1:] - 1], rows[firsts[1:]]))


def _sharp_changes(entries: Ints, firsts: Ints, signal: Signal) -> Ints:
    """The best cut inside each bin where it is sharp, the sharpest first."""
    places, sharpness = np.empty(len(firsts), np.int64), np.zeros(len(firsts))
    _cut_bins(entries, np.append(firsts, len(entries)), signal, np.zeros((2, signal.width)), places, sharpness)
    order = np.argsort(-sharpness.astype(np.float32), kind="stable")
    return places[order[sharpness[order] > SHARP]]


@kernel
def _cut_bins(entries: Ints, ends: Ints, signal: Signal, sums: Floats, places: Ints, sharpness: Floats) -> None:
    """With L and T the sums below a cut and in the bin, and s the share of weight below, the gain is
    |L − s·T|² / (W·s·(1 − s))."""
    total, below = sums[0], sums[1]
    for which in range(len(places)):
        weight = square = total_square = 0.0
        for slot in range(signal.width):
            total[slot] = below[slot] = 0.0
        for index in range(ends[which], ends[which + 1]):
            row = position(entries[index])
            total[signal.slot[row]] += signal.amount[row]
            weight += signal.weight[row]
            square += signal.amount[row] * signal.amount[row] / signal.weight[row]
        for slot in range(signal.width):
            total_square += total[slot] * total[slot]
        variance = (square - total_square / weight) / weight
        share = own = crossed = best = 0.0
        for index in range(ends[which], ends[which + 1] - 1 if variance > 1e-9 * square / weight else 0):
            row = position(entries[index])
            slot, amount = signal.slot[row], signal.amount[row]
            own += amount * (2 * below[slot] + amount)
            below[slot] += amount
            crossed += amount * total[slot]
            share += signal.weight[row] / weight
            distance, spread = own - share * (2 * crossed - share * total_square), share * (1 - share)
            if distance > best * spread and entries[index + 1] & NEW_VALUE and spread > 1e-9:
                best, places[which] = distance / spread * (1 + 1e-9), index + 1
                sharpness[which] = best / (weight * variance)
