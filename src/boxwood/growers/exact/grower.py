"""Growing a binary tree, a batch of nodes at a time.

Each round divides the nodes whose best split is known, brings the sorted lists into line, and searches
the children. A kernel call covers many nodes, so Python's share is small, each finder compiles only if
a table needs it, and Ctrl-C or a progress bar gets its turn between calls.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.batches import BatchGrower
from boxwood.growers.exact.oblique import ObliqueNodeSplitter
from boxwood.growers.exact.partition import Moves, divide, open_nodes, partition_lists, plan_children, share_nodes
from boxwood.growers.exact.sampled_lists import DrawnLists, redraw
from boxwood.growers.nodes import narrow_bounds
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.matrices import as_matrix
from boxwood.runtime.threads import run_tasks
from boxwood.sorting.lists import DenseLists, SortedLists, SparseLists
from boxwood.splitting.categorical import MARK, ONE_COLUMN_EACH, SEARCH, Marks, search_categories
from boxwood.splitting.category_order import category_workspace
from boxwood.splitting.compare import keep_best_splits
from boxwood.splitting.feature_sampling import draw_columns, try_random_thresholds
from boxwood.splitting.node_association import make_tally
from boxwood.splitting.records import ACTIVE_NODE
from boxwood.splitting.running_sums.choice import Scoring
from boxwood.splitting.screening import ScreenedRows
from boxwood.splitting.sorted_scan import search_thresholds

# Less work than this is done sooner than another thread wakes; more than that would keep Ctrl-C waiting.
FEWEST_SHARED_CELLS = 60_000
MOST_CELLS_PER_TASK = 20_000_000
TASKS_PER_THREAD = 4
# Moving a row and totalling it costs about as much as sweeping this many columns.
COLUMNS_PER_MOVE = 4


@dataclass(frozen=True)
class SearchOptions:
    """How the grower looks for splits, beyond the `RULES` that its kernels follow."""

    max_leaves: int | None
    columns_per_node: int
    seed: int
    is_ranked: bool  # whether the columns' ranks are settled, or else left to the root
    bounds: tuple[float, float]  # on the root's prediction, in the criterion's units
    threads: int
    work_per_cell: int
    rival: ObliqueNodeSplitter | None
    evidence: ScreenedRows  # for the test of columns with many categories


class _Share(NamedTuple):
    """Some of the columns: all of them, then by finder."""

    every: SortedLists
    ordered: SortedLists | None
    categories: DenseLists | None


class ExactGrower(BatchGrower):
    def __init__(
        self,
        table: Any,
        lists: Any,
        n_categories: Ints,
        scoring: Scoring,
        rules: Record,
        columns: Array,
        search: SearchOptions,
    ):
        super().__init__(len(scoring.criterion.rows), scoring.value_width, rules, columns, search.max_leaves)
        self.table, self.lists, self.scoring, self.search = table, lists, scoring, search
        self.n_columns, self.target = table.shape[1], scoring.criterion.target.reshape(self.n_rows, -1)
        self.random_cuts, self.is_monotone = bool(rules["random_cuts"]), bool(rules["is_monotone"])
        self.matrix: Any = as_matrix(table) if self.random_cuts else None
        self.is_category = n_categories > 0
        self.is_dense = isinstance(lists, DenseLists)
        self.cells_per_row = self.n_columns if self.is_dense else len(lists.entries) / self.n_rows
        work_per_row = max(self.cells_per_row * search.work_per_cell, COLUMNS_PER_MOVE)
        self.most_rows_unshared = 0 if isinstance(lists, DrawnLists) else FEWEST_SHARED_CELLS / work_per_row
        self.whole = self._share(np.argsort(columns["rank"]).astype(np.int32))

        workers = range(search.threads)
        self.criteria = [scoring.for_thread() for _ in workers]
        longest = len(lists.entries) if isinstance(lists, SparseLists) else self.n_rows
        self.spares = [np.empty(longest + 1, lists.entries.dtype) for _ in workers]
        most_categories = min(int(n_categories.max()), self.n_rows)
        self.groups = [category_workspace(most_categories, scoring.group_width) for _ in workers if most_categories]
        self.tallies = [make_tally(search.evidence) for _ in workers if most_categories]
        self.moves = Moves(np.empty(self.n_rows, np.uint8), np.empty(self.n_rows, np.int32), np.empty(self.n_rows))
        self.marks = Marks(self.moves.goes_right, self.levels[0])
        if search.rival:
            self.formulas = search.rival.found

    def _root(self) -> Array:
        return self._challenged(self._searched_root())

    def _searched_root(self) -> Array:
        root = np.zeros(1, ACTIVE_NODE)
        record = root[0]
        record["end"], record["n_slots"], record["seed"] = self.n_rows, self.scoring.n_slots, self.search.seed
        record["lower"], record["upper"] = self.search.bounds
        record["end_entry"] = len(self.lists.entries) if isinstance(self.lists, SparseLists) else 0
        open_nodes(self.criteria[0], root, self.rules, self.records, self.values)
        if self.is_monotone:
            self.values[0] = self.values[0].clip(*self.search.bounds)
        if self.search.is_ranked:
            self._search(root[:0], root, self.n_rows, self.n_rows)
            return root

        by_column = root.repeat(self.n_columns)
        threads = self._threads_for(self.n_rows * self.cells_per_row)
        shares = self._column_shares(self.n_rows, threads)
        run_tasks(lambda worker, share: self._find(worker, share, by_column, True), shares, threads)
        root = self._rank_columns(by_column)
        # Trying the better columns first raises the bar early, so that the others are swept without stopping.
        self.whole = self._share(np.argsort(self.columns["rank"]).astype(np.int32))
        return root

    def _split(self, nodes: Array) -> Array:
        n_children, n_levels, rows, largest = plan_children(nodes)
        children = np.empty(n_children, ACTIVE_NODE)
        if not n_children:
            return children
        first_id = self._make_room(n_children)
        marks = Marks(self.moves.goes_right, np.empty((n_levels, 3), np.int32)) if n_levels else None
        if marks:
            self.levels.append(marks.levels)
        if rows <= self.most_rows_unshared:  # planning tasks would take about as long as the work
            self._divide(0, nodes, children, children, first_id, marks)
            self._follow_and_find(0, nodes, children, children)
            return self._challenged(children)

        threads = self._threads_for(rows * COLUMNS_PER_MOVE / self.search.work_per_cell)
        shares = self._node_shares(nodes, children, rows, threads)
        run_tasks(lambda worker, task: self._divide(worker, *task, children, first_id, marks), shares, threads)
        self._search(nodes, children, rows, largest)
        return self._challenged(children)

    def _divide(
        self, worker: int, parents: Array, own_children: Array, children: Array, first_id: int, marks: Marks | None
    ) -> None:
        """`children` are those of the whole round."""
        criterion, categories, entries = self.criteria[worker], self.whole.categories, self.lists.entries
        if marks and categories:
            self._search_categories(worker, categories, parents, MARK, marks)
        divide(
            criterion.rows,
            self.target,
            criterion.weight,
            entries,
            parents,
            children,
            first_id,
            self.records,
            self.moves,
        )
        open_nodes(criterion, own_children, self.rules, self.records, self.values)
        if self.is_monotone:
            narrow_bounds(parents, children, self.columns, self.records, self.values)

    def _follow_and_find(self, worker: int, parents: Array, own_children: Array, children: Array) -> None:
        partition_lists(self.whole.every, parents, children, self.moves.shift, self.spares[worker])
        self._draw_columns(own_children)
        self._find(worker, self.whole, own_children, False)

    def _challenged(self, nodes: Array) -> Array:
        if rival := self.search.rival:

            def challenge(worker: int, index: int) -> None:
                rival.challenge(self.criteria[worker], nodes, index, self.rules, self.moves.goes_right)

            run_tasks(challenge, np.flatnonzero(nodes["is_splittable"]).tolist(), self.search.threads)
        return nodes

    def _search(self, parents: Array, children: Array, rows: int, largest: int) -> None:
        """Follow the parents' splits in the lists, and find the children's best splits."""
        threads = self._threads_for(rows * self.cells_per_row)
        if isinstance(self.lists, DrawnLists):
            redraw(self.lists, self.table, self.criteria[0].rows, children, threads)
            shares = self._node_shares(parents, children, rows, threads)
            run_tasks(lambda worker, task: self._find(worker, self.whole, task[1], False), shares, threads)
            return
        task_rows = min(rows / threads / 2, MOST_CELLS_PER_TASK / max(self.cells_per_row, 1))
        if self.is_dense and largest > task_rows and (threads > 1 or rows * self.n_columns > MOST_CELLS_PER_TASK):
            self._search_by_column(parents, children, self._column_shares(rows, threads), threads)
            return
        shares = self._node_shares(parents, children, rows, threads)
        run_tasks(lambda worker, task: self._follow_and_find(worker, *task, children), shares, threads)

    def _search_by_column(self, parents: Array, children: Array, shares: list[_Share], threads: int) -> None:
        """For a few large nodes. Each thread keeps its own best splits, and they meet at the end."""

        def follow(worker: int, share: _Share) -> None:
            partition_lists(share.every, parents, children, self.moves.shift, self.spares[worker])

        def search(worker: int, share: _Share) -> None:
            if not self._samples_columns:
                follow(worker, share)
            self._find(worker, share, copies[worker], False)

        if self._samples_columns:  # a draw must see every column
            run_tasks(follow, shares, threads)
            self._draw_columns(children)
        copies = [children] + [children.view(np.uint8).copy().view(ACTIVE_NODE) for _ in range(1, threads)]
        run_tasks(search, shares, threads)
        for rivals in copies[1:]:
            keep_best_splits(children, rivals)

    def _find(self, worker: int, share: _Share, nodes: Array, one_column_each: bool) -> None:
        criterion = self.criteria[worker]
        if share.ordered and self.random_cuts:
            try_random_thresholds(criterion, share.ordered, nodes, self.rules, self.columns, self.matrix)
        elif share.ordered:
            search_thresholds(criterion, share.ordered, nodes, self.rules, self.columns, one_column_each)
        if share.categories:
            job = ONE_COLUMN_EACH if one_column_each else SEARCH
            self._search_categories(worker, share.categories, nodes, job, self.marks)

    def _search_categories(self, worker: int, lists: DenseLists, nodes: Array, job: int, marks: Marks) -> None:
        criterion, groups, tally = self.criteria[worker], self.groups[worker], self.tallies[worker]
        search_categories(
            criterion, lists, nodes, self.rules, self.columns, groups, self.search.evidence, tally, job, marks
        )

    @property
    def _samples_columns(self) -> bool:
        return bool(self.search.columns_per_node < self.n_columns)

    def _draw_columns(self, nodes: Array) -> None:
        if self._samples_columns:
            tickets = np.empty(self.n_columns, np.uint64)
            draw_columns(self.whole.every, nodes, self.columns, self.search.columns_per_node, tickets)

    def _share(self, columns: Ints) -> _Share:
        if not isinstance(self.lists, DenseLists):
            return _Share(self.lists, self.lists, None)
        every, is_category = self.lists._replace(columns=columns), self.is_category[columns]
        if not is_category.any():
            return _Share(every, every, None)
        ordered = None if is_category.all() else every._replace(columns=columns[~is_category])
        return _Share(every, ordered, every._replace(columns=columns[is_category]))

    def _threads_for(self, cells: float) -> int:
        return max(1, min(self.search.threads, int(cells * self.search.work_per_cell // FEWEST_SHARED_CELLS)))

    def _task_count(self, rows: int, threads: int) -> int:
        cells = int(rows * self.cells_per_row * self.search.work_per_cell)
        wanted = min(threads * TASKS_PER_THREAD, max(threads, cells // (4 * FEWEST_SHARED_CELLS))) if threads > 1 else 1
        return max(wanted, cells // MOST_CELLS_PER_TASK)

    def _column_shares(self, rows: int, threads: int) -> list[_Share]:
        count = min(self._task_count(rows, threads), self.n_columns)
        if count == 1 or not isinstance(self.whole.every, DenseLists):
            return [self.whole]
        return [self._share(self.whole.every.columns[first::count].copy()) for first in range(count)]

    def _node_shares(self, parents: Array, children: Array, rows: int, threads: int) -> list[tuple[Array, Array]]:
        """Runs of parents with about equal numbers of rows, each with its children."""
        count = self._task_count(rows, threads)
        if count == 1 or len(parents) < 2:
            return [(parents, children)]
        starts, first_children = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
        share_nodes(parents, rows, starts, first_children)
        return [
            (parents[starts[task] : starts[task + 1]], children[first_children[task] : first_children[task + 1]])
            for task in range(count)
            if first_children[task] < first_children[task + 1]
        ]
