"""Which nodes a best-first tree splits, given the gains known so far."""

import numpy as np

from boxwood.growing.records import NO_SPLIT
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.compiling import kernel

NODE_MASK = 0xFFFFFFFF


def best_splits(made: Array, gains: Floats, max_leaves: int) -> Flags:
    """Mark the nodes that are split when the leaf that gains most always goes next.

    `gains` is negative where a node cannot be split. A marked node may have no children yet: once it
    has, they can displace others. Gains that agree to 24 bits tie, and the older node goes first.
    """
    # The bits of floats that are not negative sort as the floats do.
    rounded = (gains / made["loss"][0]).astype(np.float32).view(np.int32).astype(np.int64)
    keys = np.where(gains < 0, -1, rounded << 32 | NODE_MASK - np.arange(len(gains)))
    chosen = np.zeros(len(gains), np.bool_)
    _choose(made, keys, max_leaves - 1, np.full(2 * len(gains) + 4, -1), chosen)
    return chosen


@kernel
def _choose(made: Array, keys: Ints, budget: int, heap: Ints, chosen: Flags) -> None:
    """`heap` has its root at 1, and -1 in every free place."""
    heap[1], size = keys[0], 1
    while budget and heap[1] >= 0:
        node = NODE_MASK - (heap[1] & NODE_MASK)
        chosen[node] = True
        budget -= 1
        hole = 1
        while heap[hole] >= 0:  # the hole sinks, and is left as a free place
            child = 2 * hole + (heap[2 * hole + 1] > heap[2 * hole])
            heap[hole], hole = heap[child], child
        for side in range(2 if made[node].column != NO_SPLIT else 0):
            size += 1
            key, hole = keys[made[node].first_child + side], size
            while hole > 1 and heap[hole >> 1] < key:
                heap[hole], hole = heap[hole >> 1], hole >> 1
            heap[hole] = key
