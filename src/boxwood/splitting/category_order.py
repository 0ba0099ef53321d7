"""Putting a node's categories in an order along which to look for a cut."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.splitting.compare import ROUNDING, draw

KEY_STEPS = 2.0**30
FEWEST_SLOTS_TO_LIST = 12  # among many classes, a category has few


class Groups(NamedTuple):
    """One thread's room for the categories of one column at one node."""

    starts: Ints  # in the column's entries
    sums: Floats  # weight, then each slot
    swept: Flags
    chosen: Flags  # the best subset
    keys: Floats
    order: Ints  # two rows: a merge sort goes back and forth
    direction: Floats
    filled: Ints  # with many slots: those that are not 0, group after group
    filled_starts: Ints


def make_groups(most_categories: int, width: int) -> Groups:
    room = most_categories + 2
    return Groups(
        np.empty(room, np.int64),
        np.empty((room, width + 1)),
        np.empty(room, np.bool_),
        np.empty(room, np.bool_),
        np.empty(room),
        np.empty((2, room), np.int64),
        np.empty(width),
        np.empty(room * width * (width >= FEWEST_SLOTS_TO_LIST), np.uint32),
        np.empty(room, np.int64),
    )


@inlined
def shuffle_half(order: Ints, count: int, seed: Any) -> int:
    """List a random subset, neither empty nor whole, and return its size."""
    size = attempt = 0
    while size == 0 or size == count:
        size = 0
        for group in range(count):
            order[size] = group
            size += np.int64(draw(seed, attempt * count + group) >> np.uint64(63))  # type: ignore[assignment]
        attempt += 1
    return size


@inlined
def project(groups: Groups, count: int, width: int, start: int, iterations: int) -> None:
    """Each category's mean along a direction that power iteration turns toward the principal component."""
    sums, keys, direction = groups.sums, groups.keys, groups.direction
    is_listed, starts = width >= FEWEST_SLOTS_TO_LIST, groups.filled_starts
    starts[0] = end = 0
    for group in range(count if is_listed else 0):
        for slot in range(width):
            groups.filled[np.uint64(end)] = slot
            end += sums[group, slot + 1] != 0
        starts[group + 1] = end
    for slot in range(width):
        direction[slot] = (slot + 1) * (start + 1) * ROUNDING % 1.0  # irregular, so no symmetry hides from it
    for iteration in range(iterations + 1):
        total = weight = 0.0
        for group in range(count):
            along = 0.0
            for at in range(starts[group] if is_listed else 0, starts[group + 1] if is_listed else width):
                slot = groups.filled[np.uint64(at)] if is_listed else at
                along += sums[group, np.uint64(slot + 1)] * direction[np.uint64(slot)]
            keys[group] = along / sums[group, 0]
            total += along
            weight += sums[group, 0]
        if iteration < iterations:
            for slot in range(width):
                direction[slot] = 0.0
            for group in range(count):
                for at in range(starts[group] if is_listed else 0, starts[group + 1] if is_listed else width):
                    slot = groups.filled[np.uint64(at)] if is_listed else at
                    direction[np.uint64(slot)] += (keys[group] - total / weight) * sums[group, np.uint64(slot + 1)]
            length = 1e-300
            for slot in range(width):
                length += abs(direction[slot])
            for slot in range(width):
                direction[slot] /= length


@inlined
def sort_by_key(groups: Groups, count: int, least_range: float) -> None:
    """Keys are rounded first, so that those equal but for rounding errors keep their categories' order."""
    keys, source, merged = groups.keys, groups.order[0], groups.order[1]
    low = high = keys[0]
    for group in range(count):
        low = keys[group] if keys[group] < low else low
        high = keys[group] if keys[group] > high else high
    scale = KEY_STEPS / (high - low + least_range)
    for group in range(count):
        source[group] = np.int64((keys[group] - low) * scale + ROUNDING) << 32 | group
    run = 1
    while run < count:
        for start in range(0, count, 2 * run):
            left, middle = start, start + run if start + run < count else count
            right, end = middle, middle + run if middle + run < count else count
            for place in range(start, end):
                first, second = source[np.uint64(left)], source[np.uint64(right)]
                takes_left = (right == end) | ((left < middle) & (first < second))
                merged[np.uint64(place)] = first if takes_left else second
                left += takes_left
                right += 1 - takes_left
        source, merged = merged, source
        run *= 2
    for place in range(count):
        groups.order[0, place] = source[place] & 0xFFFFFFFF
