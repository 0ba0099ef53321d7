"""Numbering the distinct values of an integer vector in one pass."""

from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Ints, read_only
from boxwood.runtime.compiling import kernel

# Below this many rows, a general sort or hash is as quick, and needs no compiling.
FEWEST_ROWS_TO_HASH = 8192


class Numbering(NamedTuple):
    codes: Ints  # per row, in order of first appearance
    first_rows: Ints  # per code
    counts: Ints


def number_values(keys: Ints, most: int, mask: int = -1) -> Numbering | None:
    """Only the bits of `mask` count. None, and soon, if there are more than `most` distinct values."""
    found = Numbering(np.empty(len(keys), np.uint32), np.empty(most, np.int64), np.zeros(most, np.int64))
    bits = (4 * most).bit_length()
    slots = np.full(1 << bits, -1, np.int32)
    count = _number(read_only(keys), mask, slots, 64 - bits, np.empty(most, np.int64), found)
    return None if count < 0 else Numbering(found.codes, found.first_rows[:count], found.counts[:count])


@kernel
def _number(keys: Ints, mask: int, slots: Ints, shift: int, distinct: Ints, found: Numbering) -> int:
    count = 0
    for row in range(len(keys)):
        key = keys[row] & mask
        slot = np.uint64(key ^ key >> 32) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(shift)
        while slots[slot] >= 0 and distinct[np.uint32(slots[slot])] != key:
            slot = np.uint64(slot + 1 & len(slots) - 1)
        if slots[slot] < 0:
            if count == len(distinct):
                return -1
            slots[slot], distinct[count], found.first_rows[count] = count, key, row
            count += 1
        found.codes[row] = code = np.uint32(slots[slot])
        found.counts[code] += 1
    return count
