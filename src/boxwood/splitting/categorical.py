"""Searching a category column from its sorted list: sum each category, test the column, and find the best subset.

Missing values count as one more category, which comes last.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel, with_methods
from boxwood.sorting.lists import NEW_VALUE, ColumnSpan, DenseLists, position
from boxwood.splitting.category_order import CategoryWorkspace
from boxwood.splitting.compare import FULL_GAIN, discounted, is_better, least_winning_gain, subset_tie_key
from boxwood.splitting.node_association import node_reliability
from boxwood.splitting.records import NO_SPLIT, NodeTotals, ScanState, record_split, recorded_span
from boxwood.splitting.running_sums.base import RunningSums, rate_split
from boxwood.splitting.screening import THINLY_FILLED, ScreenedRows, credited_share
from boxwood.splitting.subset_search import best_subset
from boxwood.tree.missing import UNDECIDED

# With more categories than this, the test comes before the search, which a failed test saves.
MOST_TO_SEARCH_FIRST = 256

# The jobs of `search_categories`. They share one kernel, since `best_subset` is slow to compile.
SEARCH = 0  # improve each node's best split
SEARCH_PER_COLUMN = 1  # the same, where the nodes are copies of the root, one for each column
MARK_ROWS = 2  # a subset is not stored, so find each node's winner again, and mark its rows and categories


class CategorySearch(NamedTuple):
    """What one thread needs, beyond what a search for thresholds does."""

    workspace: CategoryWorkspace
    screened: ScreenedRows  # for the test of many categories
    class_buffers: Floats  # for the same
    goes_right: Ints  # by position; MARK_ROWS fills it in
    levels: Ints  # MARK_ROWS adds a row for each category: the node, a table row that has the category, and the child


@with_methods
class RowCategories(NamedTuple):
    """The `SubsetScorer` for one column's rows at one node."""

    sums: RunningSums
    totals: NodeTotals
    entries: Ints

    def n_sums(self) -> Any:
        return self.sums.n_category_sums(self.totals)

    def is_one_dimensional(self) -> Any:
        return self.sums.is_one_dimensional(self.totals)

    def empty_side(self) -> ScanState:
        return self.sums.empty_side(self.totals)

    def move_category(self, side: ScanState, workspace: CategoryWorkspace, category: int, sign: int) -> ScanState:
        members = self.entries[workspace.starts[category] : workspace.starts[category + 1]]
        return self.sums.move_members(self.totals, side, members, workspace.sums[category], sign)

    def rate(self, side: ScanState, node: Record, rules: Record) -> Any:
        return rate_split(self.sums, self.totals, side, node, rules, 0)


@kernel
def search_categories(
    sums: RunningSums, lists: DenseLists, nodes: Array, rules: Record, columns: Array, search: CategorySearch, job: int
) -> None:
    workspace = search.workspace
    is_marking = job == MARK_ROWS
    n_nodes = 1 if job == SEARCH_PER_COLUMN else len(nodes)
    n_columns = 1 if is_marking else len(lists.columns)
    for index in range(n_nodes):
        node = nodes[index]
        if not node.is_splittable or (is_marking and (node.column == NO_SPLIT or not node.is_categorical)):
            continue
        totals = sums.node_totals(node)
        for cursor in range(n_columns):
            span = recorded_span(node) if is_marking else lists.column_at(node, cursor)[0]
            if job == SEARCH_PER_COLUMN:
                node = nodes[span.column]
            info = columns[span.column]
            needed = 0.0 if is_marking else least_winning_gain(node, span.column, info.rank)
            if needed > FULL_GAIN:
                continue
            entries = lists.entries[span.begin : span.end]
            n_categories = _find_starts(entries, workspace.starts)
            if n_categories < 2:
                continue
            starts = workspace.starts[: n_categories + 1]

            # A column of many categories competes with only a share of its gain. One that is likely to fail its test
            # takes it first, which may save the search. Any other takes it only if it would win.
            share = 1.0
            is_tested = not is_marking and n_categories > info.free_categories
            is_likely_noise = n_categories > MOST_TO_SEARCH_FIRST or info.free_categories == THINLY_FILLED
            if is_tested and is_likely_noise:
                reliable, explained = node_reliability(
                    search.screened, sums.rows, entries, starts, search.class_buffers
                )
                share = credited_share(reliable, n_categories, info.free_categories, rules.random_cuts)
                # No subset explains more than the categories do apart. The margin is for rounding.
                most_gain = min(explained + 1e-6, 1.0) if rules.gain_is_scatter else 1.0
                if discounted(most_gain * FULL_GAIN, share) < needed:
                    continue

            for category in range(n_categories):
                sums.sum_category(totals, entries[starts[category] : starts[category + 1]], workspace.sums[category])
            scorer = RowCategories(sums=sums, totals=totals, entries=entries)
            rounded_gain = best_subset(scorer, workspace, n_categories, node, rules, span.column)
            if is_marking:
                _mark_rows(search, sums.rows, entries, n_categories, node)
                continue
            if is_tested and not is_likely_noise and rounded_gain >= needed:
                reliable = node_reliability(search.screened, sums.rows, entries, starts, search.class_buffers)[0]
                share = credited_share(reliable, n_categories, info.free_categories, rules.random_cuts)
            offer_subset(node, span, n_categories, discounted(rounded_gain, share), info.rank)


@inlined
def offer_subset(node: Record, span: ColumnSpan, n_categories: int, rounded_gain: float, rank: int) -> bool:
    """Record the split if it is the node's best so far, and return whether it is."""
    tie_key = subset_tie_key(rank)
    if not is_better(node, rounded_gain, tie_key):
        return False
    record_split(node, span, rounded_gain, tie_key)
    node.is_categorical = True
    has_missing = span.missing_begin < span.end
    node.n_levels = n_categories - 1 if has_missing else n_categories
    return True


@inlined
def _find_starts(entries: Ints, starts: Ints) -> Any:
    """Where each category's entries begin. Returns the number of categories."""
    count = np.uint64(0)
    for index in range(len(entries)):
        # Every index is written, and kept only if the count moves on: a branch here would be unpredictable.
        starts[count] = index
        count += np.uint64(entries[index] & NEW_VALUE)
    starts[count] = len(entries)
    return np.int64(count)


@inlined
def _mark_rows(search: CategorySearch, rows: Ints, entries: Ints, n_categories: int, node: Record) -> None:
    """The first category's side is the left one."""
    starts = search.workspace.starts
    in_subset = search.workspace.in_best_subset
    node.missing_child = UNDECIDED
    for category in range(n_categories):
        goes_right = in_subset[category] != in_subset[0]
        for index in range(starts[category], starts[category + 1]):
            search.goes_right[position(entries[index])] = goes_right
        if category < node.n_levels:
            level = search.levels[node.first_level + category]
            level[0] = node.id
            level[1] = rows[position(entries[starts[category]])]
            level[2] = goes_right
        else:
            node.missing_child = goes_right
