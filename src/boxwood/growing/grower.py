"""Growing a binary tree, a batch of nodes at a time.

Each round divides the nodes whose best split is known, brings the sorted lists into line, and searches
the children. A kernel call covers many nodes, so Python's share is small, each finder compiles only if
a table needs it, and Ctrl-C or a progress bar gets its turn between calls.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boxwood.growing.best_first import best_splits
from boxwood.growing.categories import MARK, ONE_COLUMN_EACH, SEARCH, Marks, search_categories
from boxwood.growing.category_order import make_groups
from boxwood.growing.chance import draw_columns, try_random_thresholds
from boxwood.growing.contest import PERFECT, keep_winners
from boxwood.growing.criteria.choice import Scoring
from boxwood.growing.dividing import Moves, divide, narrow_bounds, open_nodes, plan_children, share_nodes
from boxwood.growing.formulas.formula import Formula
from boxwood.growing.formulas.rival import Rival
from boxwood.growing.lists import DenseLists, Lists, follow_splits
from boxwood.growing.records import MADE, NO_SPLIT, NODE
from boxwood.growing.thresholds import search_thresholds
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.matrices import as_matrix
from boxwood.runtime.progress import progress_watcher
from boxwood.runtime.threads import run_tasks

# Less work than this is done sooner than another thread wakes; more than that would keep Ctrl-C waiting.
FEWEST_SHARED_CELLS = 60_000
MOST_CELLS_PER_TASK = 20_000_000
TASKS_PER_THREAD = 4
# Moving a row and totalling it costs about as much as sweeping this many columns.
COLUMNS_PER_MOVE = 4


@dataclass(frozen=True)
class Search:
    """How the grower looks for splits, beyond the `RULES` that its kernels follow."""

    max_leaves: int | None
    columns_per_node: int
    seed: int
    threads: int
    rival: Rival | None = None


class Grown(NamedTuple):
    made: Array
    values: Floats
    levels: Ints  # node, a row that has the category, child
    surplus: Flags | None  # nodes that best-first growth split, and then had no room for
    formulas: dict[int, tuple[Formula, float]]  # by node, with the threshold


class _Share(NamedTuple):
    """Some of the columns: all of them, then by finder."""

    every: Lists
    ordered: Lists | None
    categories: DenseLists | None


class Grower:
    def __init__(
        self,
        table: Any,
        lists: Lists,
        n_categories: Ints,
        scoring: Scoring,
        rules: Record,
        columns: Array,
        search: Search,
    ):
        self.table, self.lists, self.scoring, self.rules, self.search = table, lists, scoring, rules, search
        self.columns, self.random_cuts = columns, bool(rules["random_cuts"])
        self.n_rows, self.n_columns = len(scoring.criterion.rows), table.shape[1]
        self.is_category = n_categories > 0
        self.is_dense = isinstance(lists, DenseLists)
        self.cells_per_row = self.n_columns if self.is_dense else len(lists.entries) / self.n_rows
        self.whole = self._share(np.argsort(columns["rank"]).astype(np.int32))

        workers = range(search.threads)
        self.criteria = [scoring.for_thread() for _ in workers]
        longest = self.n_rows if self.is_dense else len(lists.entries)
        self.spares = [np.empty(longest + 1, lists.entries.dtype) for _ in workers]
        most_categories = min(int(n_categories.max()), self.n_rows)
        self.groups = [make_groups(most_categories, scoring.group_width) for _ in workers if most_categories]
        self.moves = Moves(np.empty(self.n_rows, np.uint8), np.empty(self.n_rows, np.int32), np.empty(self.n_rows))
        self.marks = Marks(self.moves.goes_right, np.empty((0, 3), np.int32))

        self.n_nodes = 1
        self.made = np.empty(min(2 * self.n_rows, 2048), MADE)
        self.values = np.empty((len(self.made), scoring.value_width))
        self.levels = [self.marks.levels]

    def grow(self) -> Grown:
        nodes = self._challenged(self._root())
        surplus = None
        if self.search.max_leaves is None:
            while len(nodes):
                nodes = self._split(nodes)
                self._report(nodes)
        elif nodes["column"][0] != NO_SPLIT:
            surplus = self._grow_best_first(nodes, self.search.max_leaves)
        self._resize(self.n_nodes)
        return Grown(
            self.made,
            self.values,
            np.concatenate(self.levels),
            surplus,
            self.search.rival.found if self.search.rival else {},
        )

    def _grow_best_first(self, fresh: Array, max_leaves: int) -> Flags:
        """Split at once every node that would be chosen if no better ones turned up below the others."""
        waiting, gains = fresh[:0], np.empty(0)
        while len(fresh):
            can_split = fresh["column"] != NO_SPLIT
            gains = np.append(gains, np.where(can_split, fresh["grade"] / PERFECT, -1.0) * (fresh["loss"] + ~can_split))
            waiting = np.concatenate((waiting, fresh.compress(can_split)), dtype=NODE)
            chosen = best_splits(self.made[: self.n_nodes], gains, max_leaves)
            is_due = chosen[waiting["id"]]
            fresh, waiting = self._split(waiting.compress(is_due)), waiting.compress(~is_due)
            self._report(fresh)
        return ~chosen

    def _root(self) -> Array:
        root = np.zeros(1, NODE)
        record = root[0]
        record["end"], record["width"], record["seed"] = self.n_rows, self.scoring.width, self.search.seed
        record["lower"], record["upper"] = -np.inf, np.inf
        record["end_entry"] = 0 if self.is_dense else len(self.lists.entries)
        open_nodes(self.criteria[0], root, self.rules, self.made, self.values)
        if self.random_cuts or self._samples_columns:
            self._search(root[:0], root, self.n_rows, self.n_rows)
            return root

        # Ties go to the column that does best at the root, which is likelier to matter than the first.
        # Trying those first also raises the bar early, so that the others are swept without stopping.
        by_column = root.repeat(self.n_columns)
        threads = self._threads_for(self.n_rows * self.cells_per_row)
        shares = self._column_shares(self.n_rows, threads)
        run_tasks(lambda worker, share: self._find(worker, share, by_column, True), shares, threads)
        order = np.argsort(np.where(by_column["column"] == NO_SPLIT, 1.0, -by_column["grade"]), kind="stable")
        self.columns["rank"][order] = np.arange(self.n_columns)
        self.whole = self._share(order.astype(np.int32))
        return by_column[order[0] : order[0] + 1].copy()

    def _split(self, nodes: Array) -> Array:
        """Carry out the splits found for `nodes`. Returns the children, with their own best splits."""
        n_children, n_levels, rows, largest = plan_children(nodes)
        children = np.empty(n_children, NODE)
        if not n_children:
            return children
        first_id = self._make_room(n_children)
        marks = Marks(self.moves.goes_right, np.empty((n_levels, 3), np.int32)) if n_levels else None

        target = self.scoring.criterion.target.reshape(self.n_rows, -1)

        def divide_some(worker: int, task: tuple[Array, Array]) -> None:
            parents, their_children = task
            criterion = self.criteria[worker]
            if marks and self.whole.categories:
                search_categories(
                    criterion,
                    self.whole.categories,
                    parents,
                    self.rules,
                    self.columns,
                    self.groups[worker],
                    MARK,
                    marks,
                )
            divide(
                criterion.rows,
                target,
                criterion.weight,
                self.lists.entries,
                parents,
                children,
                first_id,
                self.made,
                self.moves,
            )
            open_nodes(criterion, their_children, self.rules, self.made, self.values)
            if self.rules["is_monotone"]:
                narrow_bounds(parents, children, self.columns, self.made, self.values)

        threads = self._threads_for(rows * COLUMNS_PER_MOVE)
        run_tasks(divide_some, self._node_shares(nodes, children, rows, threads), threads)
        if marks:
            self.levels.append(marks.levels)
        self._search(nodes, children, rows, largest)
        return self._challenged(children)

    def _challenged(self, nodes: Array) -> Array:
        if rival := self.search.rival:

            def challenge(worker: int, index: int) -> None:
                rival.challenge(self.criteria[worker], nodes, index, self.rules, self.moves.goes_right)

            run_tasks(challenge, np.flatnonzero(nodes["is_open"]).tolist(), self.search.threads)
        return nodes

    def _search(self, parents: Array, children: Array, rows: int, largest: int) -> None:
        """Follow the parents' splits in the lists, and find the children's best splits."""
        threads = self._threads_for(rows * self.cells_per_row)
        task_rows = min(rows / threads / 2, MOST_CELLS_PER_TASK / max(self.cells_per_row, 1))
        if self.is_dense and largest > task_rows and (threads > 1 or rows * self.n_columns > MOST_CELLS_PER_TASK):
            self._search_by_column(parents, children, self._column_shares(rows, threads), threads)
            return

        def search_some(worker: int, task: tuple[Array, Array]) -> None:
            follow_splits(self.whole.every, task[0], children, self.moves.shift, self.spares[worker])
            self._draw_columns(task[1])
            self._find(worker, self.whole, task[1], False)

        run_tasks(search_some, self._node_shares(parents, children, rows, threads), threads)

    def _search_by_column(self, parents: Array, children: Array, shares: list[_Share], threads: int) -> None:
        """For a few large nodes. Each thread keeps its own best splits, and they meet at the end."""

        def follow(worker: int, share: _Share) -> None:
            follow_splits(share.every, parents, children, self.moves.shift, self.spares[worker])

        def search(worker: int, share: _Share) -> None:
            if not self._samples_columns:
                follow(worker, share)
            self._find(worker, share, copies[worker], False)

        if self._samples_columns:  # a draw must see every column
            run_tasks(follow, shares, threads)
            self._draw_columns(children)
        copies = [children] + [children.view(np.uint8).copy().view(NODE) for _ in range(1, threads)]
        run_tasks(search, shares, threads)
        for rivals in copies[1:]:
            keep_winners(children, rivals)

    def _find(self, worker: int, share: _Share, nodes: Array, one_column_each: bool) -> None:
        criterion = self.criteria[worker]
        if share.ordered and self.random_cuts:
            try_random_thresholds(criterion, share.ordered, nodes, self.rules, self.columns, as_matrix(self.table))
        elif share.ordered:
            search_thresholds(criterion, share.ordered, nodes, self.rules, self.columns, one_column_each)
        if share.categories:
            job = ONE_COLUMN_EACH if one_column_each else SEARCH
            search_categories(
                criterion, share.categories, nodes, self.rules, self.columns, self.groups[worker], job, self.marks
            )

    @property
    def _samples_columns(self) -> bool:
        return bool(self.search.columns_per_node < self.n_columns)

    def _draw_columns(self, nodes: Array) -> None:
        if self._samples_columns:
            draw_columns(self.whole.every, nodes, self.search.columns_per_node, np.empty(self.n_columns, np.uint64))

    def _share(self, columns: Ints) -> _Share:
        if not isinstance(self.lists, DenseLists):
            return _Share(self.lists, self.lists, None)
        every, is_category = self.lists._replace(columns=columns), self.is_category[columns]
        if not is_category.any():
            return _Share(every, every, None)
        ordered = None if is_category.all() else every._replace(columns=columns[~is_category])
        return _Share(every, ordered, every._replace(columns=columns[is_category]))

    def _threads_for(self, cells: float) -> int:
        return max(1, min(self.search.threads, int(cells // FEWEST_SHARED_CELLS)))

    def _task_count(self, rows: int, threads: int) -> int:
        cells = int(rows * self.cells_per_row)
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

    def _make_room(self, more: int) -> int:
        first_id, self.n_nodes = self.n_nodes, self.n_nodes + more
        if self.n_nodes > len(self.made):
            self._resize(min(2 * self.n_rows, self.n_nodes + self.n_nodes // 8))
        return first_id

    def _resize(self, room: int) -> None:
        self.made.resize(room, refcheck=False)  # in place, so that no second copy is ever held
        self.values.resize((room, self.values.shape[1]), refcheck=False)

    def _report(self, nodes: Array) -> None:
        """The share done, on the guess that a node of n rows has log2(n) rounds ahead of it."""
        if watcher := progress_watcher():
            active = nodes[nodes["column"] != NO_SPLIT]
            rows = active["end"] - active["start"]
            ahead = float(rows @ np.minimum(np.log2(rows), self.rules["max_depth"] - active["depth"]))
            done = float(self.made["count"][: self.n_nodes].sum())
            watcher(done / (done + ahead))
