"""Putting a node's categories in an order along which to look for a cut. It needs only their sums, and no rows."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.compare import ROUNDING_OFFSET

# Keys are rounded to this many steps over their range before they are sorted.
KEY_STEPS = 2.0**30
# Among this many classes a category has few, so it pays to list them and skip the zeros.
FEWEST_SLOTS_TO_LIST = 12


class CategoryWorkspace(NamedTuple):
    """One thread's buffers for one column at one node. The categories that have rows there are numbered from 0."""

    starts: Ints  # the number of rows in the categories before each one, and then in all of them
    sums: Floats  # by category: its weight, and then a sum for each slot (a class's weight, or an output's total)
    is_scanned: Flags  # by category: whether it is in the subset that is being tried
    in_best_subset: Flags  # by category: the result of a search
    keys: Floats  # by category: what `sort_categories` sorts by
    order: Ints  # the categories, by rising key
    merge_buffer: Ints  # as long as `order`
    direction: Floats  # by slot: the axis on which the categories' means are projected
    nonzero_slots: Ints  # with many slots: those whose sum is not 0, category after category
    nonzero_starts: Ints  # where each category begins in `nonzero_slots`


def category_workspace(most_categories: int, n_slots: int) -> CategoryWorkspace:
    size = most_categories + 2  # one more for missing values, and one for the end of the last
    return CategoryWorkspace(
        starts=np.empty(size, np.int64),
        sums=np.empty((size, n_slots + 1)),
        is_scanned=np.empty(size, np.bool_),
        in_best_subset=np.empty(size, np.bool_),
        keys=np.empty(size),
        order=np.empty(size, np.int64),
        merge_buffer=np.empty(size, np.int64),
        direction=np.empty(n_slots),
        nonzero_slots=np.empty(size * n_slots if n_slots >= FEWEST_SLOTS_TO_LIST else 0, np.uint32),
        nonzero_starts=np.empty(size, np.int64),
    )


@inlined
def list_random_subset(order: Ints, n_categories: int, seed: Any) -> int:
    """Write a random subset, neither empty nor whole, at the start of `order`, and return its size."""
    size = 0
    attempt = 0
    while size == 0 or size == n_categories:
        size = 0
        for category in range(n_categories):
            if random_bits(seed, attempt * n_categories + category) >> np.uint64(63):
                order[size] = category
                size += 1
        attempt += 1
    return size


@inlined
def project_categories(
    workspace: CategoryWorkspace, n_categories: int, n_slots: int, start: int, iterations: int
) -> None:
    """Set each category's key to its mean along one direction.

    `start` picks the first direction, and each power iteration turns it toward the principal component of the means.
    """
    sums = workspace.sums
    if n_slots >= FEWEST_SLOTS_TO_LIST:
        _list_nonzero_slots(workspace, n_categories, n_slots)
    for slot in range(n_slots):
        # Multiples of an irrational number are irregular, so no symmetry among the classes hides from them.
        workspace.direction[slot] = ((slot + 1) * (start + 1) * ROUNDING_OFFSET) % 1.0
    for iteration in range(iterations + 1):
        total = 0.0
        weight = 0.0
        for category in range(n_categories):
            along = 0.0
            first, end = _slot_range(workspace, category, n_slots)
            for index in range(first, end):
                slot = _slot_at(workspace, index, n_slots)
                along += sums[category, np.uint64(slot + 1)] * workspace.direction[np.uint64(slot)]
            workspace.keys[category] = along / sums[category, 0]
            total += along
            weight += sums[category, 0]
        if iteration < iterations:
            _turn_direction(workspace, n_categories, n_slots, total / weight)


@inlined
def _turn_direction(workspace: CategoryWorkspace, n_categories: int, n_slots: int, mean_key: float) -> None:
    """One power iteration: the direction becomes Σ (key − mean key) × sums, over the categories."""
    direction = workspace.direction
    for slot in range(n_slots):
        direction[slot] = 0.0
    for category in range(n_categories):
        deviation = workspace.keys[category] - mean_key
        first, end = _slot_range(workspace, category, n_slots)
        for index in range(first, end):
            slot = _slot_at(workspace, index, n_slots)
            direction[np.uint64(slot)] += deviation * workspace.sums[category, np.uint64(slot + 1)]
    length = 1e-300  # so that a direction of zeros stays finite
    for slot in range(n_slots):
        length += abs(direction[slot])
    for slot in range(n_slots):
        direction[slot] /= length


@inlined
def _list_nonzero_slots(workspace: CategoryWorkspace, n_categories: int, n_slots: int) -> None:
    """Every slot is written, and kept only if the count moves on: a branch here would be unpredictable."""
    count = 0
    workspace.nonzero_starts[0] = 0
    for category in range(n_categories):
        for slot in range(n_slots):
            workspace.nonzero_slots[np.uint64(count)] = slot
            count += workspace.sums[category, slot + 1] != 0
        workspace.nonzero_starts[category + 1] = count


@inlined
def _slot_range(workspace: CategoryWorkspace, category: int, n_slots: int) -> tuple[Any, Any]:
    """The indices for which `_slot_at` gives the slots that matter for this category."""
    if n_slots >= FEWEST_SLOTS_TO_LIST:
        return workspace.nonzero_starts[category], workspace.nonzero_starts[category + 1]
    return np.int64(0), np.int64(n_slots)


@inlined
def _slot_at(workspace: CategoryWorkspace, index: int, n_slots: int) -> Any:
    return workspace.nonzero_slots[np.uint64(index)] if n_slots >= FEWEST_SLOTS_TO_LIST else index


@inlined
def sort_categories(workspace: CategoryWorkspace, n_categories: int, least_range: float) -> None:
    """Fill `order` by rising key.

    Keys are rounded first, so that those equal but for rounding errors keep their categories' order. `least_range`
    keeps the steps from becoming as small as those errors where all keys are nearly equal.
    """
    keys = workspace.keys
    lowest = keys[0]
    highest = keys[0]
    for category in range(n_categories):
        lowest = keys[category] if keys[category] < lowest else lowest
        highest = keys[category] if keys[category] > highest else highest
    scale = KEY_STEPS / (highest - lowest + least_range)
    for category in range(n_categories):
        # With the key in the upper half and the category in the lower, one comparison orders both.
        rounded_key = np.int64((keys[category] - lowest) * scale + ROUNDING_OFFSET)
        workspace.order[category] = (rounded_key << 32) | category
    _merge_sort(workspace.order, workspace.merge_buffer, n_categories)
    for place in range(n_categories):
        workspace.order[place] &= 0xFFFFFFFF


@inlined
def _merge_sort(values: Ints, buffer: Ints, count: int) -> None:
    """Sort the first `count` values. Numba's own sort allocates, which kernels cannot."""
    source = values
    merged = buffer
    run = 1
    while run < count:
        for start in range(0, count, 2 * run):
            middle = start + run if start + run < count else count
            end = middle + run if middle + run < count else count
            left = start
            right = middle
            for place in range(start, end):
                # Which run comes next is unpredictable, so this step has no branch.
                from_left = source[np.uint64(left)]
                from_right = source[np.uint64(right)]
                takes_left = (right == end) | ((left < middle) & (from_left < from_right))
                merged[np.uint64(place)] = from_left if takes_left else from_right
                left += takes_left
                right += 1 - takes_left
        source, merged = merged, source
        run *= 2
    for place in range(count):
        values[place] = source[place]
