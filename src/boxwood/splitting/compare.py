"""How candidate splits are compared, and the one rule for ties.

A gain is rounded to a whole number of steps, each 2⁻³³ of the node's loss. The highest rounded gain wins, and among
equals the lowest tie key. That order is total, so the winner does not depend on which thread or column came first,
and rounding errors, which are far smaller than a step, decide nothing.

A `node` here is any record with the fields of `ACTIVE_NODE` that the function reads.
"""

import math
from typing import Any

import numpy as np

from boxwood.runtime.arrays import Array, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.records import ALL_COLUMNS

# The rounded gain of a split that leaves no loss.
FULL_GAIN = 2.0**33
# The rounded gain of a split that breaks a constraint. It loses to every other.
NOT_ALLOWED = -1.0
# Added before rounding down. It is irrational, so no simple fraction of the loss falls on the edge between two steps.
ROUNDING_OFFSET = 0.3819660112501051
# The tie key of a node that has no split yet.
LAST_TIE_KEY = np.iinfo(np.int64).max


@inlined
def round_gain(gain: float, node_loss: float) -> Any:
    return np.floor(gain / node_loss * FULL_GAIN + ROUNDING_OFFSET)


@inlined
def round_split_gain(gain: float, node_loss: float) -> Any:
    """From 0 to `FULL_GAIN`, or `NOT_ALLOWED` for the −∞ with which a criterion refuses a split."""
    if gain == -math.inf:
        return NOT_ALLOWED
    rounded = round_gain(gain, node_loss)
    if rounded > FULL_GAIN:
        return FULL_GAIN
    return rounded if rounded > 0 else 0.0


@inlined
def gain_below(rounded_gain: float, node_loss: float) -> Any:
    """A gain just below all those that round to this one. A scan need only look at cuts that exceed it."""
    if rounded_gain > 0:
        return (rounded_gain - ROUNDING_OFFSET - 0.1) / FULL_GAIN * node_loss
    return -node_loss


@inlined
def discounted(rounded_gain: float, share: float) -> Any:
    """That share of a rounded gain. A share of 0 rules the split out."""
    if share > 0 and rounded_gain != NOT_ALLOWED:
        return np.floor(rounded_gain * share + ROUNDING_OFFSET)
    return NOT_ALLOWED


@inlined
def threshold_tie_key(rank: int, missing_left: Any, n_below: int) -> Any:
    """Ties go to the column of lower rank, then to missing values on the right, then to the lower cut."""
    return (rank << 32) | (missing_left << 31) | n_below


@inlined
def subset_tie_key(rank: int) -> Any:
    """A category column offers a node only one subset, so its rank alone settles ties."""
    return rank << 32


@inlined
def is_better(node: Record, rounded_gain: float, tie_key: int) -> Any:
    """Whether a candidate beats the node's best split so far."""
    return rounded_gain > node.rounded_gain or (rounded_gain == node.rounded_gain and tie_key < node.tie_key)


@inlined
def least_winning_gain(node: Record, column: int, rank: int) -> Any:
    """The least rounded gain with which this column can win. It is infinite if the node did not draw the column."""
    if node.draw_limit != ALL_COLUMNS and random_bits(node.seed, column) > node.draw_limit:
        return math.inf
    best_rank = node.tie_key >> 32
    return node.rounded_gain + 1 if rank > best_rank else node.rounded_gain


@kernel
def keep_best_splits(nodes: Array, copies: Array) -> None:
    """Merge in the splits that another thread found, for its own copies of the same nodes."""
    for index in range(len(nodes)):
        copy = copies[index]
        if nodes[index].is_splittable and is_better(nodes[index], copy.rounded_gain, copy.tie_key):
            nodes[index] = copy
