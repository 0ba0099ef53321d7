"""The order in which a binary tree's nodes are split, wherever its rows are kept."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from boxwood.growers.best_first import best_splits
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import kernel
from boxwood.runtime.progress import progress_watcher
from boxwood.splitting.compare import FULL_GAIN
from boxwood.splitting.oblique.formula import Formula
from boxwood.splitting.records import ACTIVE_NODE, NO_SPLIT, NODE_RECORD

FIRST_CAPACITY = 2048


class GrownNodes(NamedTuple):
    records: Array  # a NODE_RECORD for each node
    values: Floats  # each node's prediction, in the kernels' units
    levels: Ints  # a row for each category of each category split: the node, a table row that has it, and the child
    surplus: Flags | None  # the nodes that best-first growth leaves unsplit, though some were split on the way
    formulas: dict[int, tuple[Formula, float]]  # by node, for oblique splits, with the threshold


class BatchGrower(ABC):
    """Splits a batch of `ACTIVE_NODE`s at a time: a whole level or, given `max_leaves`, those that gain most."""

    def __init__(self, n_rows: int, value_width: int, rules: Record, columns: Array, max_leaves: int | None) -> None:
        self.n_rows = n_rows
        self.rules = rules
        self.columns = columns
        self.max_leaves = max_leaves
        self.rows_passed = float(n_rows)  # in all batches so far, for the progress bar
        # What becomes `GrownNodes`. The first two have room beyond `n_nodes`.
        self.n_nodes = 1
        self.records = np.empty(min(2 * n_rows, FIRST_CAPACITY), NODE_RECORD)
        self.values = np.empty((len(self.records), value_width))
        self.levels: list[Ints] = [np.empty((0, 3), np.int32)]
        self.formulas: dict[int, tuple[Formula, float]] = {}

    @abstractmethod
    def _root(self) -> Array:
        """A batch of one node, with its best split."""

    @abstractmethod
    def _split(self, nodes: Array) -> Array:
        """Carry out the splits found for `nodes`. Returns the children, with their own best splits."""

    def grow(self) -> GrownNodes:
        nodes = self._root()
        surplus = None
        if self.max_leaves is None:
            while len(nodes):
                nodes = self._split(nodes)
                self._report_progress(nodes)
        elif nodes["column"][0] != NO_SPLIT:
            surplus = self._grow_best_first(nodes, self.max_leaves)
        self._resize(self.n_nodes)
        return GrownNodes(
            records=self.records,
            values=self.values,
            levels=np.concatenate(self.levels),
            surplus=surplus,
            formulas=self.formulas,
        )

    def _grow_best_first(self, new_nodes: Array, max_leaves: int) -> Flags:
        """Split at once every node that would be chosen if no better ones turned up below the others."""
        waiting = new_nodes[:0]
        gains = np.empty(0)  # by node; negative where there is no split
        while len(new_nodes):
            has_split = new_nodes["column"] != NO_SPLIT
            gained_shares = np.where(has_split, new_nodes["rounded_gain"] / FULL_GAIN, 0.0)
            gains = np.append(gains, np.where(has_split, gained_shares * new_nodes["loss"], -1.0))
            waiting = np.concatenate((waiting, new_nodes.compress(has_split)), dtype=ACTIVE_NODE)

            records = self.records[: self.n_nodes]
            first_child = np.where(records["column"] == NO_SPLIT, 0, records["first_child"])
            chosen = best_splits(first_child, gains / records["loss"][0], max_leaves)
            is_due = chosen[waiting["id"]]
            new_nodes = self._split(waiting.compress(is_due))
            waiting = waiting.compress(~is_due)
            self._report_progress(new_nodes)
        return ~chosen

    def _rank_columns(self, by_column: Array) -> Array:
        """Given a copy of the root for each column, with that column's best split, return the best copy.

        Ties further down go to the column that does better here, which is likelier to matter than the first.
        """
        gains = np.where(by_column["column"] == NO_SPLIT, -1.0, by_column["rounded_gain"])
        order = np.argsort(-gains, kind="stable")
        self.columns["rank"][order] = np.arange(len(order))
        return by_column[order[0] : order[0] + 1].copy()

    def _make_room(self, n_new: int) -> int:
        """Returns the first new node's id."""
        first_id = self.n_nodes
        self.n_nodes += n_new
        if self.n_nodes > len(self.records):
            self._resize(min(2 * self.n_rows, self.n_nodes + self.n_nodes // 8))
        return first_id

    def _resize(self, capacity: int) -> None:
        self.records.resize(capacity, refcheck=False)  # in place, so that no second copy is ever held
        self.values.resize((capacity, self.values.shape[1]), refcheck=False)

    def _report_progress(self, nodes: Array) -> None:
        if watcher := progress_watcher():
            passed, ahead = _rows_now_and_ahead(nodes, self.rules)
            self.rows_passed += passed
            watcher(self.rows_passed / (self.rows_passed + ahead))


@kernel
def _rows_now_and_ahead(nodes: Array, rules: Record) -> tuple[float, float]:
    """On the guess that a node of n rows has log2(n) levels below it."""
    passed = 0.0
    ahead = 0.0
    for index in range(len(nodes)):
        node = nodes[index]
        n_rows = float(node.end - node.start)
        passed += n_rows
        if node.column != NO_SPLIT:
            ahead += n_rows * min(np.log2(n_rows), rules.max_depth - node.depth)
    return passed, ahead
