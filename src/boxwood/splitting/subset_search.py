"""The search for the best subset of a column's categories, from a table of their sums.

With one number to predict, or two classes, the best subset is a cut along the order of the categories' means
(Fisher 1958; Breiman et al. 1984). Otherwise, or when limits on leaves may rule that cut out, a few categories are
tried in every subset. Many are cut along their first principal component (Coppersmith, Hong and Hosking 1999), and
then moved across one at a time while that helps.
"""

from typing import Any, Protocol

import numpy as np

from boxwood.runtime.arrays import Record
from boxwood.runtime.compiling import inlined
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.category_order import CategoryWorkspace, list_random_subset, project_categories, sort_categories
from boxwood.splitting.compare import NOT_ALLOWED
from boxwood.splitting.records import ScanState

MOST_TO_ENUMERATE = 10
# So few categories are tried in every subset sooner than they are sorted.
QUICKER_TO_ENUMERATE = 4
POWER_ITERATIONS = 6
# Up to this many categories, the search also starts from a few other directions.
MOST_TO_RESTART = 64
RESTARTS = 3
IMPROVING_PASSES = 3


class SubsetScorer(Protocol):
    """A record that keeps the running sums of a subset. `summed_categories.py` has those that need no rows."""

    def n_sums(self) -> Any:
        """How many sums follow the weight in a category's row of the table."""

    def is_one_dimensional(self) -> Any:
        """Whether the best subset is sure to be a cut along the order of the categories' means."""

    def empty_side(self) -> ScanState: ...

    def move_category(self, side: ScanState, workspace: CategoryWorkspace, category: int, sign: int) -> ScanState:
        """Into the subset if `sign` is 1, and out of it if -1."""

    def rate(self, side: ScanState, node: Record, rules: Record) -> Any:
        """The rounded gain, or `NOT_ALLOWED`."""


@inlined
def best_subset(
    scorer: SubsetScorer, workspace: CategoryWorkspace, n_categories: int, node: Record, rules: Record, column: int
) -> Any:
    """From `workspace.starts` and `sums`. Leaves the subset in `in_best_subset`, and returns its rounded gain.

    Every method is a walk in which one category changes sides at each step. One loop serves them all, since each
    further place that calls the scorer would be one more copy of it to compile.
    """
    is_one_dimensional = scorer.is_one_dimensional()
    is_limited = rules.min_leaf_rows > 1 or rules.min_leaf_weight > 0 or rules.is_monotone
    order_suffices = is_one_dimensional and not is_limited
    most_to_enumerate = QUICKER_TO_ENUMERATE if order_suffices else MOST_TO_ENUMERATE
    enumerates = n_categories <= most_to_enumerate and not rules.random_cuts
    improves = not (enumerates or order_suffices or rules.random_cuts)
    restarts = RESTARTS if improves and n_categories <= MOST_TO_RESTART and not is_one_dimensional else 0

    best_of_all = NOT_ALLOWED
    for start in range(1 + restarts):
        if enumerates:
            n_steps = (1 << (n_categories - 1)) - 1
        elif rules.random_cuts:
            n_steps = list_random_subset(workspace.order, n_categories, random_bits(node.seed, column))
        else:
            n_steps = n_categories - 1
            iterations = 0 if is_one_dimensional or start > 0 else POWER_ITERATIONS
            project_categories(workspace, n_categories, scorer.n_sums(), start, iterations)
            sort_categories(workspace, n_categories, 1e-4 * np.sqrt(node.loss / node.weight))

        for category in range(n_categories):
            workspace.is_scanned[category] = False
        side = scorer.empty_side()
        best = NOT_ALLOWED
        best_step = 0
        for step in range(1, n_steps + 1):
            # In a Gray code, which visits every subset, each step flips the lowest bit that is set in its number.
            category = _lowest_set_bit(step) if enumerates else workspace.order[step - 1]
            side = _switch_sides(scorer, side, workspace, category)
            if rules.random_cuts and step < n_steps:
                continue  # only the whole of a random subset counts
            rounded_gain = scorer.rate(side, node, rules)
            if rounded_gain > best:
                best = rounded_gain
                best_step = step

        if enumerates:
            gray_code = best_step ^ (best_step >> 1)
            for category in range(n_categories):
                workspace.is_scanned[category] = (gray_code >> category) & 1
        else:
            for step in range(best_step, n_steps):  # back to the best cut
                if improves:
                    side = _switch_sides(scorer, side, workspace, workspace.order[step])
                else:
                    workspace.is_scanned[workspace.order[step]] = False
        if improves:
            best = _improve(scorer, side, workspace, n_categories, node, rules, best)
        if best > best_of_all:
            best_of_all = best
            for category in range(n_categories):
                workspace.in_best_subset[category] = workspace.is_scanned[category]
    return best_of_all


@inlined
def _improve(
    scorer: SubsetScorer,
    side: ScanState,
    workspace: CategoryWorkspace,
    n_categories: int,
    node: Record,
    rules: Record,
    best: float,
) -> Any:
    """Try each category in turn on the other side, until a whole round has not helped."""
    last_success = -1
    for attempt in range(IMPROVING_PASSES * n_categories):
        if attempt > last_success + n_categories:
            break
        category = attempt % n_categories
        side = _switch_sides(scorer, side, workspace, category)
        rounded_gain = scorer.rate(side, node, rules)
        if rounded_gain > best:
            best = rounded_gain
            last_success = attempt
        else:
            side = _switch_sides(scorer, side, workspace, category)
    return best


@inlined
def _switch_sides(scorer: SubsetScorer, side: ScanState, workspace: CategoryWorkspace, category: int) -> ScanState:
    sign = -1 if workspace.is_scanned[category] else 1
    workspace.is_scanned[category] = sign > 0
    return scorer.move_category(side, workspace, category, sign)


@inlined
def _lowest_set_bit(number: int) -> int:
    bit = 0
    while not (number >> bit) & 1:
        bit += 1
    return bit
