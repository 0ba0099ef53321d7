"""How candidate splits compete, whichever finder proposes them.

A gain is rounded to a grade, in steps of 2⁻³³ of the node's loss. The highest grade wins, and among
equal grades the lowest priority. That order is total, so the winner does not depend on which thread
or finder came first, and rounding errors, which are far smaller than a step, decide nothing.
"""

import math
from typing import Any

import numpy as np

from boxwood.runtime.arrays import Array, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import View
from boxwood.splitting.records import Frame, Side
from boxwood.splitting.running_sums.base import Criterion

PERFECT = 2.0**33
BARRED = -1.0
# Puts the edges between grades where no simple fraction of the loss falls.
ROUNDING = 0.3819660112501051
LAST_PRIORITY = np.iinfo(np.int64).max
ALL_COLUMNS = np.uint64(np.iinfo(np.uint64).max)


@inlined
def grade_of(node: Record, gain: float) -> Any:
    return np.floor(gain / node.loss * PERFECT + ROUNDING)


@inlined
def bar_for(node: Record, grade: float) -> Any:
    """A gain just below every gain of that grade."""
    return (grade - ROUNDING - 0.1) / PERFECT * node.loss if grade > 0 else -node.loss


@inlined
def grade_split(criterion: Criterion, frame: Frame, side: Side, node: Record, rules: Record, slope: int) -> Any:
    """`slope` is 1 if the swept side must predict no more than the rest, -1 if no less, else 0."""
    if side.rows < rules.min_leaf_rows or frame.rows - side.rows < rules.min_leaf_rows:
        return BARRED
    if side.weight < rules.min_leaf_weight or frame.weight - side.weight < rules.min_leaf_weight:
        return BARRED
    if rules.is_monotone:
        swept, rest = criterion.predictions(frame, side)
        slack = 1e-13 * abs(swept)  # predictions are clipped later, so equal ones can pass
        low, high = (swept, rest) if swept < rest else (rest, swept)
        if slope * (swept - rest) > slack or low < node.lower - slack or high > node.upper + slack:
            return BARRED
    gain = criterion.gain(frame, side)
    if gain == -math.inf:
        return BARRED
    grade = grade_of(node, gain)
    return PERFECT if grade > PERFECT else grade if grade > 0 else 0.0


@inlined
def discounted(grade: float, share: float) -> Any:
    """The grade of that share of a gain. A share of 0 bars the split."""
    return np.floor(grade * share + ROUNDING) if share > 0 and grade != BARRED else BARRED


@inlined
def wins(node: Record, grade: float, priority: int) -> Any:
    return grade > node.grade or (grade == node.grade and priority < node.priority)


@inlined
def grade_to_reach(node: Record, column: int, rank: int) -> Any:
    """The least grade with which this column can win. Above `PERFECT` if it is not to be searched."""
    if node.cutoff != ALL_COLUMNS and draw(node.seed, column) > node.cutoff:
        return math.inf
    return node.grade + (rank > node.priority >> 32)


@inlined
def record_split(node: Record, view: View, grade: float, priority: int) -> None:
    node.grade, node.priority = grade, priority
    node.column, node.begin, node.turn, node.missing, node.stop = view


@inlined
def recorded_view(node: Record) -> View:
    return View(node.column + 0, node.begin, node.turn, node.missing, node.stop)


@inlined
def draw(seed: Any, salt: Any) -> Any:
    """64 random bits that depend only on the arguments (the SplitMix64 mixer)."""
    bits = seed + np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def keep_winners(nodes: Array, rivals: Array) -> None:
    """Merge what another thread found for the same nodes."""
    for index in range(len(nodes)):
        if nodes[index].is_open and wins(nodes[index], rivals[index].grade, rivals[index].priority):
            nodes[index] = rivals[index]
