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


class GrownNodes(NamedTuple):
    records: Array
    values: Floats
    levels: Ints  # node, a row that has the category, child
    surplus: Flags | None  # nodes that best-first growth split, and then had no room for
    formulas: dict[int, tuple[Formula, float]]  # by node, with the threshold


class BatchGrower(ABC):
    """Level by level or, given `max_leaves`, best first."""

    def __init__(self, n_rows: int, value_width: int, rules: Record, columns: Array, max_leaves: int | None) -> None:
        self.n_rows, self.rules, self.columns, self.max_leaves = n_rows, rules, columns, max_leaves
        self.n_nodes, self.rows_passed = 1, float(n_rows)
        self.records = np.empty(min(2 * n_rows, 2048), NODE_RECORD)
        self.values = np.empty((len(self.records), value_width))
        self.levels: list[Ints] = [np.empty((0, 3), np.int32)]
        self.formulas: dict[int, tuple[Formula, float]] = {}

    @abstractmethod
    def _root(self) -> Array:
        """With its best split."""

    @abstractmethod
    def _split(self, nodes: Array) -> Array:
        """Carry out the splits found for `nodes`. Returns the children, with their own best splits."""

    def grow(self) -> GrownNodes:
        nodes, surplus = self._root(), None
        if self.max_leaves is None:
            while len(nodes):
                nodes = self._split(nodes)
                self._report(nodes)
        elif nodes["column"][0] != NO_SPLIT:
            surplus = self._grow_best_first(nodes, self.max_leaves)
        self._resize(self.n_nodes)
        return GrownNodes(self.records, self.values, np.concatenate(self.levels), surplus, self.formulas)

    def _grow_best_first(self, fresh: Array, max_leaves: int) -> Flags:
        """Split at once every node that would be chosen if no better ones turned up below the others."""
        waiting, gains = fresh[:0], np.empty(0)
        while len(fresh):
            can_split = fresh["column"] != NO_SPLIT
            gains = np.append(
                gains, np.where(can_split, fresh["rounded_gain"] / FULL_GAIN, -1.0) * (fresh["loss"] + ~can_split)
            )
            waiting = np.concatenate((waiting, fresh.compress(can_split)), dtype=ACTIVE_NODE)
            made = self.records[: self.n_nodes]
            chosen = best_splits(
                made["first_child"] * (made["column"] != NO_SPLIT), gains / made["loss"][0], max_leaves
            )
            is_due = chosen[waiting["id"]]
            fresh, waiting = self._split(waiting.compress(is_due)), waiting.compress(~is_due)
            self._report(fresh)
        return ~chosen

    def _rank_columns(self, by_column: Array) -> Array:
        """From a copy of the root per column, the best. Ties further down go to the column that does better
        here, which is likelier to matter than the first."""
        order = np.argsort(np.where(by_column["column"] == NO_SPLIT, 1.0, -by_column["rounded_gain"]), kind="stable")
        self.columns["rank"][order] = np.arange(len(order))
        return by_column[order[0] : order[0] + 1].copy()

    def _make_room(self, more: int) -> int:
        first_id, self.n_nodes = self.n_nodes, self.n_nodes + more
        if self.n_nodes > len(self.records):
            self._resize(min(2 * self.n_rows, self.n_nodes + self.n_nodes // 8))
        return first_id

    def _resize(self, room: int) -> None:
        self.records.resize(room, refcheck=False)  # in place, so that no second copy is ever held
        self.values.resize((room, self.values.shape[1]), refcheck=False)

    def _report(self, nodes: Array) -> None:
        if watcher := progress_watcher():
            passed, ahead = _rows_now_and_ahead(nodes, self.rules)
            self.rows_passed += passed
            watcher(self.rows_passed / (self.rows_passed + ahead))


@kernel
def _rows_now_and_ahead(nodes: Array, rules: Record) -> tuple[float, float]:
    """On the guess that a node of n rows has log2(n) rounds ahead of it."""
    passed = ahead = 0.0
    for index in range(len(nodes)):
        node = nodes[index]
        rows = float(node.end - node.start)
        passed += rows
        ahead += rows * min(np.log2(rows), rules.max_depth - node.depth) if node.column != NO_SPLIT else 0.0
    return passed, ahead
