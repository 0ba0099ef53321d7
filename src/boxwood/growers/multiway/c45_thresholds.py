"""C4.5's scan of an ordered column for the threshold of highest information gain.

It is apart from CART's scans because rows come in fractions and are sorted afresh at each node, and because it counts
the candidates, which the gain must pay for.
"""

import math
from typing import NamedTuple

import numpy as np

from boxwood.growers.multiway.contingency import FIRST_CLASS, WEIGHT, clear
from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.records import NO_CUT, NodeRows
from boxwood.growers.multiway.workspace import MultiwayWorkspace, code_of, entropy_of, make_key, payload_of, sort_keys
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined

TIE = 1e-6  # weights, gains and ratios closer than this are equal
# Each side of a threshold needs this share of the known weight for each class, though no more than the limit.
MIN_SIDE_SHARE = 0.1
MIN_SIDE_LIMIT = 25.0
# Counting beats sorting while there are at most this many pairs of code and class for each row.
MOST_CELLS_PER_ROW = 4


class Threshold(NamedTuple):
    cut: int  # the highest code that goes left, or NO_CUT
    n_candidates: int  # the number of splits that it was chosen from


class _SortedCases(NamedTuple):
    """The node's known values, in rising order."""

    keys: Ints  # the code, with the class as payload
    weights: Floats


@inlined
def best_threshold(
    table: DiscreteTable,
    column: int,
    own: NodeRows,
    min_weight: float,
    node_weight: float,
    workspace: MultiwayWorkspace,
) -> Threshold:
    """If there is one, its two sides are left in the first lines of the contingency table."""
    cases = _sorted_cases(table, column, own, workspace)
    n_left, n_candidates = _scan(cases, min_weight, TIE * node_weight * math.log(2), workspace)
    if n_left == 0:
        return Threshold(cut=NO_CUT, n_candidates=n_candidates)
    _tabulate_sides(cases, n_left, workspace.contingency[:2])
    values = table.lowest[table.code_offset[column] :]
    cut = _observed_cut(values, code_of(cases.keys[n_left - 1]), code_of(cases.keys[n_left]))
    return Threshold(cut=cut, n_candidates=n_candidates)


@inlined
def _scan(cases: _SortedCases, min_weight: float, tie: float, workspace: MultiwayWorkspace) -> tuple[int, int]:
    """Returns how many cases go left, which is 0 if no cut pays for its description, and the number of candidates."""
    keys, weights = cases
    entropy = entropy_of(workspace)
    clear(workspace.contingency[:3])
    whole = workspace.contingency[0, FIRST_CLASS:]
    left = workspace.contingency[1, FIRST_CLASS:]
    left_when_scored = workspace.contingency[2, FIRST_CLASS:]
    known_weight = 0.0
    for place in range(len(keys)):
        whole[payload_of(keys[place])] += weights[place]
        known_weight += weights[place]
    min_side = MIN_SIDE_SHARE * known_weight / len(whole)
    min_side = min_weight if min_side <= min_weight else min(min_side, MIN_SIDE_LIMIT)

    # With f(w) = w ln w, the gain in nats is
    #     f(known) + Σ over classes of [f(left) + f(right) − f(whole)] − f(left's weight) − f(right's weight).
    # `terms` is all but the last two. At a candidate, it is updated only for the classes that have moved.
    terms = entropy.term(known_weight)
    moved_classes = workspace.spare_ints
    n_moved = 0
    left_weight = 0.0
    best_gain = 0.0
    best_n_left = 0
    n_candidates = 0
    for place in range(len(keys) - 1):
        label = payload_of(keys[place])
        n_moved = _append_if(moved_classes, n_moved, label, left[label] == left_when_scored[label])
        left[label] += weights[place]
        left_weight += weights[place]
        right_weight = known_weight - left_weight
        if code_of(keys[place]) == code_of(keys[place + 1]):
            continue
        if left_weight < min_side - TIE or right_weight < min_side - TIE:
            continue
        for index in range(n_moved):
            moved = np.uint64(moved_classes[index])
            terms += entropy.term(left[moved]) + entropy.term(whole[moved] - left[moved])
            terms -= entropy.term(left_when_scored[moved]) + entropy.term(whole[moved] - left_when_scored[moved])
            left_when_scored[moved] = left[moved]
        n_moved = 0
        n_candidates += 1
        gain = terms - entropy.term(left_weight) - entropy.term(right_weight)
        if gain > best_gain + tie:
            best_gain = gain
            best_n_left = place + 1
    if n_candidates == 0 or best_gain <= math.log(n_candidates):
        return 0, n_candidates
    return best_n_left, n_candidates


@inlined
def _append_if(items: Ints, n_items: int, item: int, condition: bool) -> int:
    """Returns the new length. It always writes, since a branch on the data would be mispredicted half of the time."""
    items[np.uint64(n_items)] = item
    return n_items + condition


@inlined
def _sorted_cases(table: DiscreteTable, column: int, own: NodeRows, workspace: MultiwayWorkspace) -> _SortedCases:
    keys = workspace.keys
    weights = workspace.spare_floats[0]
    cells = workspace.spare_floats[1]
    codes = table.codes[column]
    missing_code = table.missing_code[column]
    n_cells = (missing_code + 1) * table.n_classes
    n_cases = 0
    if n_cells <= min(MOST_CELLS_PER_ROW * len(own.rows), len(cells)):
        # Values are few, so rows of the same value and class are added up into one case, and need no sorting.
        for cell in range(n_cells):
            cells[cell] = 0.0
        for index in range(len(own.rows)):
            row = own.rows[index]
            cells[np.uint64(codes[row] * table.n_classes + np.int64(table.target[row]))] += own.weights[index]
        for code in range(missing_code):
            for label in range(table.n_classes):
                weight = cells[code * table.n_classes + label]
                weights[np.uint64(n_cases)] = weight
                n_cases = _append_if(keys, n_cases, make_key(code, label), weight > 0)
    else:
        for index in range(len(own.rows)):
            code = codes[own.rows[index]]
            n_cases = _append_if(keys, n_cases, make_key(code, index), code != missing_code)
        sort_keys(workspace, n_cases, missing_code)
        for place in range(n_cases):
            in_node = payload_of(keys[place])
            keys[place] = make_key(code_of(keys[place]), table.target[own.rows[in_node]])
            weights[place] = own.weights[in_node]
    return _SortedCases(keys=keys[:n_cases], weights=weights[:n_cases])


@inlined
def _tabulate_sides(cases: _SortedCases, n_left: int, sides: Floats) -> None:
    clear(sides)
    for place in range(len(cases.keys)):
        side = 0 if place < n_left else 1
        sides[side, FIRST_CLASS + payload_of(cases.keys[place])] += cases.weights[place]
    for side in range(2):
        for field in range(FIRST_CLASS, sides.shape[1]):
            sides[side, WEIGHT] += sides[side, field]


@inlined
def _observed_cut(values: Floats, low: int, high: int) -> int:
    """The code of the greatest value in the whole table that is not above the middle of the gap between two codes."""
    middle = 0.5 * values[low] + 0.5 * values[high]
    while high - low > 1:
        probe = (low + high) // 2
        if values[probe] <= middle + 1e-12 * abs(middle):
            low = probe
        else:
            high = probe
    return low
