"""Growing a binary tree from sorted lists, a batch of nodes at a time.

Each batch partitions the rows of the nodes whose best split is known, brings the sorted lists into line, and searches
the children. A kernel call covers many nodes, so Python's share is small, each finder compiles only if a table needs
it, and Ctrl-C or a progress bar gets its turn between calls.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.batches import BatchGrower
from boxwood.growers.exact.oblique import ObliqueNodeSplitter
from boxwood.growers.exact.partition import RowArrays, partition_lists, partition_rows, plan_children, summarise_nodes
from boxwood.growers.exact.sampled_lists import SampledLists, sample_and_sort
from boxwood.growers.exact.tasks import TaskPlanner
from boxwood.growers.nodes import narrow_bounds
from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.matrices import as_matrix
from boxwood.runtime.threads import run_tasks
from boxwood.sorting.lists import DenseLists, SortedLists, SparseLists
from boxwood.splitting.categorical import MARK_ROWS, SEARCH, SEARCH_PER_COLUMN, CategorySearch, search_categories
from boxwood.splitting.category_order import category_workspace
from boxwood.splitting.compare import keep_best_splits
from boxwood.splitting.feature_sampling import sample_columns
from boxwood.splitting.node_association import class_buffers
from boxwood.splitting.random_thresholds import try_random_thresholds
from boxwood.splitting.records import ACTIVE_NODE
from boxwood.splitting.running_sums.setup import ScanSetup
from boxwood.splitting.screening import ScreenedRows
from boxwood.splitting.sorted_scan import search_thresholds


@dataclass(frozen=True)
class SearchOptions:
    """How the grower looks for splits."""

    rules: Record  # a SPLIT_RULES
    columns: Array  # a COLUMN_INFO for each
    n_categories: Ints  # by column; 0 if it is ordered
    screened: ScreenedRows  # for the test of columns with many categories
    oblique: ObliqueNodeSplitter | None
    max_leaves: int | None
    columns_per_node: int
    seed: int  # the root's
    bounds: tuple[float, float]  # on the root's prediction, in the kernels' units
    are_columns_ranked: bool  # if not, their gains at the root rank them
    threads: int
    relative_work: int  # the criterion's


class _ColumnGroup(NamedTuple):
    """The lists of some of the columns."""

    every: SortedLists
    ordered: SortedLists | None  # those that take thresholds
    categorical: DenseLists | None


class _Batch(NamedTuple):
    """Where the results of a batch of splits go."""

    children: Array
    first_id: int  # of the first child
    levels: Ints | None  # where category splits list their categories, if there are any


class ExactGrower(BatchGrower):
    """`lists` are `SortedLists` or `SampledLists`, and are used up. A `worker` is a thread's number."""

    def __init__(self, table: Any, lists: Any, setup: ScanSetup, options: SearchOptions) -> None:
        sums = setup.sums
        super().__init__(len(sums.rows), setup.prediction_width, options.rules, options.columns, options.max_leaves)
        self.table = table
        self.lists = lists
        self.setup = setup
        self.options = options
        self.n_columns = table.shape[1]
        self.samples_columns = options.columns_per_node < self.n_columns
        self.random_cuts = bool(self.rules["random_cuts"])
        self.is_monotone = bool(self.rules["is_monotone"])
        self.matrix: Any = as_matrix(table) if self.random_cuts else None
        self.is_category = options.n_categories > 0
        self.all_columns = self._columns_by_rank()
        if options.oblique:
            self.formulas = options.oblique.found
        self.planner = TaskPlanner(
            most_threads=options.threads,
            cells_per_row=self.n_columns if isinstance(lists, DenseLists) else len(lists.entries) / self.n_rows,
            relative_work=options.relative_work,
        )
        self.row_arrays = RowArrays(
            rows=sums.rows,
            target=sums.target.reshape(self.n_rows, -1),
            weight=sums.weight,
            goes_right=np.empty(self.n_rows, np.uint8),
            shift=np.empty(self.n_rows, np.int32),
            spare=np.empty(self.n_rows),
        )

        # Each worker has its own of these.
        workers = range(options.threads)
        longest_list = len(lists.entries) if isinstance(lists, SparseLists) else self.n_rows
        self.sums = [setup.sums_for_thread() for _ in workers]
        self.spare_entries = [np.empty(longest_list + 1, lists.entries.dtype) for _ in workers]
        self.category_searches = [self._category_search() for _ in workers] if self.is_category.any() else []

    def _category_search(self) -> CategorySearch:
        most_categories = min(int(self.options.n_categories.max()), self.n_rows)
        return CategorySearch(
            workspace=category_workspace(most_categories, self.setup.n_category_sums),
            screened=self.options.screened,
            class_buffers=class_buffers(self.options.screened),
            goes_right=self.row_arrays.goes_right,
            levels=np.empty((0, 3), np.int32),
        )

    def _root(self) -> Array:
        root = np.zeros(1, ACTIVE_NODE)
        node = root[0]
        node["end"] = self.n_rows
        node["end_entry"] = len(self.lists.entries) if isinstance(self.lists, SparseLists) else 0
        node["n_slots"] = self.setup.n_slots
        node["seed"] = self.options.seed
        node["lower"], node["upper"] = self.options.bounds
        summarise_nodes(self.sums[0], root, self.rules, self.records, self.values)
        if self.is_monotone:
            self.values[0] = self.values[0].clip(*self.options.bounds)
        if self.options.are_columns_ranked:
            self._search(parents=root[:0], children=root, n_rows=self.n_rows, most_rows=self.n_rows)
        else:
            root = self._search_and_rank(root)
        self._try_oblique_splits(root)
        return root

    def _search_and_rank(self, root: Array) -> Array:
        by_column = root.repeat(self.n_columns)

        def search(worker: int, group: _ColumnGroup) -> None:
            self._find_splits(worker, group, by_column, per_column=True)

        threads = self.planner.threads_to_search(self.n_rows)
        run_tasks(search, self._column_tasks(self.n_rows, threads), threads)
        root = self._rank_columns(by_column)
        self.all_columns = self._columns_by_rank()
        return root

    def _split(self, nodes: Array) -> Array:
        n_children, n_levels, n_rows, most_rows = plan_children(nodes)
        children = np.empty(n_children, ACTIVE_NODE)
        if not n_children:
            return children
        levels = None
        if n_levels:
            levels = np.empty((n_levels, 3), np.int32)
            self.levels.append(levels)
        batch = _Batch(children=children, first_id=self._make_room(n_children), levels=levels)

        if self.planner.is_too_small_to_share(n_rows) and not isinstance(self.lists, SampledLists):
            self._make_children(0, nodes, children, batch)
            self._search_nodes(0, nodes, children, children)
        else:
            threads = self.planner.threads_to_move(n_rows)
            tasks = self.planner.node_tasks(nodes, children, n_rows, threads)
            run_tasks(lambda worker, task: self._make_children(worker, *task, batch), tasks, threads)
            self._search(nodes, children, n_rows, most_rows)
        self._try_oblique_splits(children)
        return children

    def _make_children(self, worker: int, parents: Array, own_children: Array, batch: _Batch) -> None:
        """For some of the batch's parents."""
        sums = self.sums[worker]
        if batch.levels is not None and (lists := self.all_columns.categorical):
            search = self.category_searches[worker]._replace(levels=batch.levels)
            search_categories(sums, lists, parents, self.rules, self.columns, search, MARK_ROWS)
        partition_rows(self.row_arrays, self.lists.entries, parents, batch.children, batch.first_id, self.records)
        summarise_nodes(sums, own_children, self.rules, self.records, self.values)
        if self.is_monotone:
            narrow_bounds(parents, batch.children, self.columns, self.records, self.values)

    def _search(self, parents: Array, children: Array, n_rows: int, most_rows: int) -> None:
        """Bring the lists into line with the parents' splits, and find the children's best splits."""
        threads = self.planner.threads_to_search(n_rows)
        if isinstance(self.lists, SampledLists):
            sample_and_sort(self.lists, self.table, self.row_arrays.rows, children, threads)
            tasks = self.planner.node_tasks(parents, children, n_rows, threads)
            run_tasks(lambda worker, task: self._find_splits(worker, self.all_columns, task[1]), tasks, threads)
        elif isinstance(self.lists, DenseLists) and self.planner.must_share_columns(n_rows, most_rows, threads):
            self._search_by_column(parents, children, self._column_tasks(n_rows, threads), threads)
        else:
            tasks = self.planner.node_tasks(parents, children, n_rows, threads)
            run_tasks(lambda worker, task: self._search_nodes(worker, *task, children), tasks, threads)

    def _search_nodes(self, worker: int, parents: Array, own_children: Array, all_children: Array) -> None:
        """All columns, for some of the batch's parents."""
        shift = self.row_arrays.shift
        partition_lists(self.all_columns.every, parents, all_children, shift, self.spare_entries[worker])
        if self.samples_columns:
            self._sample_columns(own_children)
        self._find_splits(worker, self.all_columns, own_children)

    def _search_by_column(self, parents: Array, children: Array, groups: list[_ColumnGroup], threads: int) -> None:
        """For a few large nodes. Each thread keeps its own best splits, which are merged at the end."""

        def partition(worker: int, group: _ColumnGroup) -> None:
            partition_lists(group.every, parents, children, self.row_arrays.shift, self.spare_entries[worker])

        def search(worker: int, group: _ColumnGroup) -> None:
            if not self.samples_columns:
                partition(worker, group)
            self._find_splits(worker, group, copies[worker])

        if self.samples_columns:  # sampling must see which of all the columns vary
            run_tasks(partition, groups, threads)
            self._sample_columns(children)
        # Records are copied as bytes, since NumPy would copy them a field at a time.
        copies = [children] + [children.view(np.uint8).copy().view(ACTIVE_NODE) for _ in range(1, threads)]
        run_tasks(search, groups, threads)
        for copy in copies[1:]:
            keep_best_splits(children, copy)

    def _find_splits(self, worker: int, group: _ColumnGroup, nodes: Array, per_column: bool = False) -> None:
        sums = self.sums[worker]
        if group.ordered and self.random_cuts:
            try_random_thresholds(sums, group.ordered, nodes, self.rules, self.columns, self.matrix)
        elif group.ordered:
            search_thresholds(sums, group.ordered, nodes, self.rules, self.columns, per_column)
        if group.categorical:
            search = self.category_searches[worker]
            job = SEARCH_PER_COLUMN if per_column else SEARCH
            search_categories(sums, group.categorical, nodes, self.rules, self.columns, search, job)

    def _try_oblique_splits(self, nodes: Array) -> None:
        oblique = self.options.oblique
        if oblique is None:
            return

        def try_one(worker: int, index: int) -> None:
            oblique.improve(self.sums[worker], nodes[index : index + 1], self.rules, self.row_arrays.goes_right)

        run_tasks(try_one, np.flatnonzero(nodes["is_splittable"]).tolist(), self.options.threads)

    def _sample_columns(self, nodes: Array) -> None:
        draws = np.empty(self.n_columns, np.uint64)
        sample_columns(self.all_columns.every, nodes, self.columns, self.options.columns_per_node, draws)

    def _columns_by_rank(self) -> _ColumnGroup:
        """With the better columns first, a high gain is found early, and most cuts of the others are skipped."""
        return self._column_group(np.argsort(self.columns["rank"]).astype(np.int32))

    def _column_group(self, columns: Ints) -> _ColumnGroup:
        if not isinstance(self.lists, DenseLists):
            return _ColumnGroup(every=self.lists, ordered=self.lists, categorical=None)
        every = self.lists._replace(columns=columns)
        is_category = self.is_category[columns]
        if not is_category.any():
            return _ColumnGroup(every=every, ordered=every, categorical=None)
        ordered = None if is_category.all() else every._replace(columns=columns[~is_category])
        return _ColumnGroup(every=every, ordered=ordered, categorical=every._replace(columns=columns[is_category]))

    def _column_tasks(self, n_rows: int, threads: int) -> list[_ColumnGroup]:
        n_tasks = min(self.planner.n_tasks(n_rows, threads), self.n_columns)
        lists = self.all_columns.every
        if n_tasks == 1 or not isinstance(lists, DenseLists):
            return [self.all_columns]
        return [self._column_group(lists.columns[first::n_tasks].copy()) for first in range(n_tasks)]
