"""Which nodes a best-first tree splits, given the gains known so far."""

import heapq

import numpy as np

from boxwood.runtime.arrays import Array, Flags, Floats
from boxwood.runtime.compiling import allocating_kernel


def best_splits(made: Array, gains: Floats, max_leaves: int) -> Flags:
    """Mark the nodes that are split when the leaf that gains most always goes next.

    `gains` is negative where a node cannot be split. A marked node may have no children yet: once it
    has, they can displace others. Gains that agree to 24 bits tie, and the leftmost node goes first.
    """
    with np.errstate(under="ignore"):
        shares = (gains / made["loss"][0]).astype(np.float32).astype(np.float64)
    chosen = np.zeros(len(gains), np.bool_)
    _choose(made, np.where(gains < 0, -1.0, shares), max_leaves - 1, chosen)
    return chosen


@allocating_kernel
def _choose(made: Array, gains: Floats, budget: int, chosen: Flags) -> None:
    leaves = [(-gains[0], made[0].start << 32)]
    while budget and leaves and leaves[0][0] <= 0:
        node = heapq.heappop(leaves)[1] & 0xFFFFFFFF
        chosen[node] = True
        budget -= 1
        if made[node].column >= 0:
            for child in range(made[node].first_child, made[node].first_child + 2):
                heapq.heappush(leaves, (-gains[child], made[child].start << 32 | child))
