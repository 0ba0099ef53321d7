"""Dividing a batch's work into tasks for threads."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from boxwood.runtime.arrays import Array, Ints
from boxwood.runtime.compiling import kernel
from boxwood.splitting.records import NO_SPLIT

# Less work than this is done sooner than another thread wakes.
FEWEST_SHARED_CELLS = 60_000
# A longer task would keep Ctrl-C waiting.
MOST_CELLS_PER_TASK = 20_000_000
TASKS_PER_THREAD = 4
# Moving a row and totalling it costs about as much as scanning this many columns.
COLUMNS_PER_MOVE = 4


@dataclass(frozen=True)
class TaskPlanner:
    most_threads: int
    cells_per_row: float  # the number of columns or, for a sparse table, of stored cells in an average row
    relative_work: int  # the criterion's

    def is_too_small_to_share(self, n_rows: int) -> bool:
        """Whether planning tasks would take about as long as the work."""
        return n_rows * max(self.cells_per_row * self.relative_work, COLUMNS_PER_MOVE) <= FEWEST_SHARED_CELLS

    def threads_to_move(self, n_rows: int) -> int:
        return self._threads_for(n_rows * COLUMNS_PER_MOVE)

    def threads_to_search(self, n_rows: int) -> int:
        return self._threads_for(n_rows * self.cells_per_row * self.relative_work)

    def must_share_columns(self, n_rows: int, most_rows: int, threads: int) -> bool:
        """Whether the largest node, which has `most_rows`, is too much for one task."""
        rows_per_task = min(n_rows / threads / 2, MOST_CELLS_PER_TASK / max(self.cells_per_row, 1))
        has_several_tasks = threads > 1 or n_rows * self.cells_per_row > MOST_CELLS_PER_TASK
        return has_several_tasks and most_rows > rows_per_task

    def n_tasks(self, n_rows: int, threads: int) -> int:
        cells = int(n_rows * self.cells_per_row * self.relative_work)
        for_balance = 1
        if threads > 1:
            for_balance = min(threads * TASKS_PER_THREAD, max(threads, cells // (4 * FEWEST_SHARED_CELLS)))
        return max(for_balance, cells // MOST_CELLS_PER_TASK)

    def node_tasks(self, parents: Array, children: Array, n_rows: int, threads: int) -> list[tuple[Array, Array]]:
        """Runs of parents with about equal numbers of rows, each with its children."""
        n_tasks = self.n_tasks(n_rows, threads)
        if n_tasks == 1 or len(parents) < 2:
            return [(parents, children)]
        parent_starts = np.empty(n_tasks + 1, np.int64)
        child_starts = np.empty(n_tasks + 1, np.int64)
        _find_runs(parents, n_rows, parent_starts, child_starts)
        return [
            (parents[parent_starts[task] : parent_starts[task + 1]], children[first_child:end_child])
            for task, (first_child, end_child) in enumerate(pairwise(child_starts))
            if first_child < end_child
        ]

    def _threads_for(self, cells: float) -> int:
        return max(1, min(self.most_threads, int(cells // FEWEST_SHARED_CELLS)))


@kernel
def _find_runs(nodes: Array, n_rows: int, parent_starts: Ints, child_starts: Ints) -> None:
    """A node belongs to the run in whose share of the rows its middle row falls."""
    n_runs = len(parent_starts) - 1
    run = 0
    rows_before = 0
    children_before = 0
    for index in range(len(nodes)):
        node = nodes[index]
        if node.column == NO_SPLIT:
            continue
        size = node.end - node.start
        while run < n_runs and run * n_rows <= (rows_before + size // 2) * n_runs:
            parent_starts[run] = index
            child_starts[run] = children_before
            run += 1
        rows_before += size
        children_before += 2
    for empty_run in range(run, n_runs + 1):
        parent_starts[empty_run] = len(nodes)
        child_starts[empty_run] = children_before
