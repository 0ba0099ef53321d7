"""Choosing the threshold in a gap between two training values: one that is short to write."""

import math
import sys

import numpy as np

from boxwood.data.columns import ONE_MONTH, month_ends, months_of
from boxwood.data.schema import ColumnKind, Schema
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import kernel

REACH = 0.1  # how far from the middle a threshold may lie, as a share of the gap
LARGEST = sys.float_info.max
LOWEST_EXPONENT = -323
POWERS = np.array([float(f"1e{exponent}") for exponent in range(LOWEST_EXPONENT, 309)])
# Up to these, digits and power are both exact as doubles, so their product or quotient rounds correctly.
EXACT_DIGITS = 2.0**53
EXACT_EXPONENT = 22
DAY, HOUR, MINUTE, SECOND = 86_400e6, 3_600e6, 60e6, 1e6


def cut_points(schema: Schema, columns: Ints, low: Floats, high: Floats) -> Floats:
    """A threshold for each gap, in the terms of its column."""
    points = short_decimals(low, high)
    rounders = {
        ColumnKind.DATE: middle_days,
        ColumnKind.DATETIME: round_moments,
        ColumnKind.MONTH: middle_months,
        ColumnKind.TIME: round_seconds,
        ColumnKind.DURATION: round_seconds,
    }
    for kind, rounder in rounders.items():
        if kind in schema.kinds:
            these = schema.has_kind(kind)[columns]
            points[these] = rounder(low[these], high[these])
    return points


def short_decimals(low: Floats, high: Floats) -> Floats:
    """For each gap, the decimal with the fewest digits near its middle. Always low <= result < high."""
    found = np.empty(len(low))
    exponents = np.empty(len(low), np.int32)
    if _find_decimals(low, high, POWERS, found, exponents):
        for gap in np.flatnonzero(exponents):  # very large or small: Python's parser rounds correctly
            decimal = float(f"{found[gap]:.0f}e{exponents[gap]}")
            found[gap] = decimal if low[gap] <= decimal < high[gap] else low[gap]
    return found


@kernel
def _find_decimals(low: Floats, high: Floats, powers: Floats, found: Floats, exponents: Ints) -> bool:
    """Where an exponent is left nonzero, `found` holds only the digits. Returns whether that happened."""
    unfinished = False
    for gap in range(len(low)):
        start, end = low[gap], high[gap]
        # An infinite end is replaced by a finite one, on the scale of the other end.
        if start == -math.inf:
            start = -1.0 if end == math.inf else max(end - 2 * max(abs(end), 1.0), -LARGEST)
        if end == math.inf:
            end = 1.0 if low[gap] == -math.inf else min(start + 2 * max(abs(start), 1.0), LARGEST)
        found[gap] = start if start < high[gap] else low[gap]  # unless a shorter decimal turns up
        exponents[gap] = 0
        middle = 0.5 * start + 0.5 * end
        half = 0.5 * end - 0.5 * start
        if not half > 0:
            continue
        first = min(int(np.floor(np.log10(half))) + 1, 308)
        for exponent in range(first, max(first - 4, LOWEST_EXPONENT), -1):
            power = powers[exponent - LOWEST_EXPONENT]
            digits = np.floor(middle / power + 0.5)
            if abs(digits) >= EXACT_DIGITS:
                break
            is_exact = abs(exponent) <= EXACT_EXPONENT
            decimal = digits / powers[-exponent - LOWEST_EXPONENT] if is_exact and exponent < 0 else digits * power
            if abs(decimal - middle) <= 2 * REACH * half * (1 - 1e-6) and start <= decimal < end:
                if is_exact:
                    found[gap] = decimal
                else:
                    found[gap] = digits
                    exponents[gap] = exponent
                    unfinished = True
                break
    return unfinished


def round_moments(low: Floats, high: Floats) -> Floats:
    """For each gap in microseconds, the roundest moment in its middle half."""
    middle = 0.5 * low + 0.5 * high
    found = low.copy()
    for unit in (1.0, SECOND / 1000, SECOND, MINUTE, HOUR, DAY):
        moment = np.ceil(middle / unit - 0.5) * unit
        fits = (np.abs(moment - middle) <= 0.25 * (high - low)) & (moment < high)
        found[fits] = moment[fits]
    return found


def round_seconds(low: Floats, high: Floats) -> Floats:
    """The same for gaps in seconds. Between two whole minutes, it is a whole minute."""
    found = short_decimals(low, high)
    is_wide = np.isfinite(high - low) & (high - low >= 1)
    seconds = round_moments(low[is_wide] * SECOND, high[is_wide] * SECOND) / SECOND
    are_minutes = (low[is_wide] % 60 == 0) & (high[is_wide] % 60 == 0)
    seconds = np.where(are_minutes, seconds // 60 * 60, seconds)
    found[is_wide] = np.where((low[is_wide] <= seconds) & (seconds < high[is_wide]), seconds, found[is_wide])
    return found


def middle_months(low: Floats, high: Floats) -> Floats:
    """The end of a month, so that any of its days goes the way of the month."""
    first, last = months_of(low), months_of(high)
    middle = first + (last - first - ONE_MONTH) // 2
    ends = month_ends(middle.astype("M8[us]").view(np.int64).astype(np.float64))
    return np.where((low <= ends) & (ends < high), ends, low)


def middle_days(low: Floats, high: Floats) -> Floats:
    days: Floats = np.floor((low + high) / (2 * DAY)) * DAY
    return np.where(days >= low, days, low)
