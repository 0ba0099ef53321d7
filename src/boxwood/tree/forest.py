"""`Forest`: trees whose answers are averaged."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel, with_methods
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.memory import check_room
from boxwood.runtime.threads import map_tasks, run_tasks, spans, thread_count
from boxwood.tree.quantized import (
    CODES_PER_CELL,
    QuantizedForest,
    QuantizedRows,
    QuantizedTree,
    quantize_forest,
    quantize_rows,
)
from boxwood.tree.routing import BLOCK, descend, route
from boxwood.tree.structure import Tree

# A task takes its rows through one tree after another. With too few, each tree is fetched for little use.
MOST_ROWS_PER_TASK = 1 << 15
FEWEST_STEPS_PER_TASK = 1 << 12
MOST_BYTES_PER_TASK = 1 << 22
STEPS_PER_CALL = 10_000  # as long as routing through one tree takes to begin
MIXED = 255  # as `only_slot`: the node's list must be read
NO_BAGS = np.empty((0, 0), np.uint8)


@with_methods
class Means(NamedTuple):
    """By node of the whole forest."""

    values: Floats

    def add_answer(self, node: Any, count: float, result: Floats) -> None:
        """A running mean: unlike a sum, it cannot overflow, and is exact where the trees agree."""
        for output in range(len(result)):
            result[output] += (self.values[node, output] - result[output]) / count


@with_methods
class Shares(NamedTuple):
    """Most leaves have one class. Only the others need their list read."""

    only_slot: Ints  # by node of the whole forest: its one class, or MIXED
    starts: Ints  # by node: where its entries begin in `slots` and `shares`
    slots: Ints
    shares: Floats

    def add_answer(self, node: Any, count: float, result: Floats) -> None:
        """Only adds: the caller divides."""
        if self.only_slot[node] != MIXED:
            result[self.only_slot[node]] += 1.0
            return
        for entry in range(self.starts[node], self.starts[node + np.uint64(1)]):
            result[self.slots[entry]] += self.shares[entry]


class _Totals(NamedTuple):
    """For a run of rows."""

    first_row: int
    counts: Floats  # the trees that have answered each
    sums: Floats  # their class shares added up, or their mean


class _QuantizedBatch(NamedTuple):
    """The fields of `_Totals` and of `QuantizedRows`, with room to work. It is flat, to keep a one-row call quick."""

    first_row: int
    counts: Floats
    sums: Floats
    codes: Ints
    row_bytes: np.uint64
    reached: Ints  # each row's node in the current tree
    descending: Ints  # for `descend`


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """Every row's answers are added in the order of the trees, so threads change nothing."""

    trees: list[Tree]

    def __repr__(self) -> str:
        return f"Forest(trees={len(self.trees)}, leaves={self.n_leaves})"

    def __getstate__(self) -> dict[str, Any]:
        return {"trees": self.trees}

    @property
    def n_leaves(self) -> int:
        return sum(tree.n_leaves for tree in self.trees)

    @cached_property
    def used_columns(self) -> Ints:
        used = np.zeros(self.trees[0].n_features, np.bool_)
        for tree in self.trees:
            if not used.all():
                used[tree.used_columns] = True
        return np.flatnonzero(used)

    @cached_property
    def starts(self) -> Ints:
        """Where each tree's nodes begin among all, and where the last one's end."""
        return np.cumsum([0] + [tree.node_count for tree in self.trees])

    def mean(self, table: Any, n_jobs: int | None, bags: Ints = NO_BAGS) -> Floats:
        """Rows by outputs by classes. With `bags` (trees by rows, as bits), a tree passes over its own rows.

        `table` is encoded. It holds all columns, or just `used_columns`.
        """
        first = self.trees[0]
        n_rows = table.shape[0]
        n_slots = first.n_outputs * first.max_n_classes
        check_room(8 * n_rows * n_slots, "Predicting", "Give fewer rows at a time.")
        sums = np.zeros((n_rows, n_slots))
        counts = np.zeros(n_rows)
        quantized, answers = self._packed(n_jobs)
        has_all_columns = table.shape[1] == first.n_features
        columns = self.used_columns if has_all_columns else np.arange(table.shape[1])
        is_dense = isinstance(table, np.ndarray)
        quantized_bytes = CODES_PER_CELL * max(len(columns), 1)

        def add_quantized(_: int, rows: slice) -> None:
            size = rows.stop - rows.start
            batch = _QuantizedBatch(
                first_row=rows.start,
                counts=counts[rows],
                sums=sums[rows],
                codes=np.empty(size * quantized_bytes, np.uint8),
                row_bytes=np.uint64(quantized_bytes),
                reached=np.empty(size, np.intp),
                descending=np.empty((2, BLOCK), np.uint32),
            )
            _add_forest(quantized, answers, as_matrix(table), columns, bags, batch)

        def add_tree_by_tree(_: int, rows: slice) -> None:
            part = np.ascontiguousarray(table[rows]) if is_dense else table[rows]
            totals = _Totals(first_row=rows.start, counts=counts[rows], sums=sums[rows])
            for index, tree in enumerate(self.trees):
                reached = route(tree, part, columns=None if has_all_columns else self.used_columns)
                _add_tree(answers, self.starts[index], reached, bags[index : index + 1], totals)

        if is_dense and quantized is not None and _is_worth_quantizing(quantized, n_rows, len(columns)):
            add_rows = add_quantized
            row_bytes = quantized_bytes
        else:
            add_rows = add_tree_by_tree
            row_bytes = table.shape[1] if is_dense else 0
        threads = 1 if n_rows * len(self.trees) < 2 * FEWEST_STEPS_PER_TASK else thread_count(n_jobs)
        run_tasks(add_rows, _even_tasks(n_rows, row_bytes + 8 * n_slots, threads), threads)

        if len(bags):
            sums[counts == 0] = np.nan
        if first.is_classifier:
            sums /= counts[:, None]
        return sums.reshape(n_rows, first.n_outputs, first.max_n_classes)

    def _packed(self, n_jobs: int | None) -> tuple[QuantizedForest | None, Means | Shares]:
        """Cached by hand, since it takes an argument that does not change the result."""
        if "packed" not in self.__dict__:
            threads = thread_count(n_jobs)
            answers = _shares(self.trees, threads) if self.trees[0].is_classifier else _means(self.trees)
            self.__dict__["packed"] = quantize_forest(self.trees, self.starts, self.used_columns, threads), answers
        return self.__dict__["packed"]  # type: ignore[no-any-return]


def _is_worth_quantizing(forest: QuantizedForest, n_rows: int, n_columns: int) -> bool:
    """It is, unless a row has far more cells to quantize than steps to take."""
    return n_rows * (n_columns - int(forest.depths.sum())) < STEPS_PER_CALL * len(forest.depths)


def _even_tasks(n_rows: int, row_bytes: int, threads: int) -> list[slice]:
    """Runs of rows of equal length, the same number for each thread."""
    if n_rows == 0:
        return []
    most_rows = max(BLOCK, min(MOST_ROWS_PER_TASK, MOST_BYTES_PER_TASK // row_bytes))
    tasks_per_thread = math.ceil(n_rows / (most_rows * threads))
    return spans(n_rows, math.ceil(n_rows / (threads * tasks_per_thread)))


def _means(trees: list[Tree]) -> Means:
    return Means(np.concatenate([tree.value[:, :, 0] for tree in trees]))


def _shares(trees: list[Tree], threads: int) -> Shares:
    by_tree = map_tasks(lambda _, tree: _shares_of_tree(tree), trees, threads)
    only_slot, n_entries, slots, shares = map(np.concatenate, zip(*by_tree, strict=True))
    starts = np.cumsum(np.append(np.uint32(0), n_entries), dtype=np.uint64)
    return Shares(only_slot=only_slot, starts=starts, slots=slots, shares=shares)


def _shares_of_tree(tree: Tree) -> tuple[Array, ...]:
    """The fields of `Shares`, with each node's number of entries in place of `starts`."""
    node, slot, weight = tree.class_totals
    if tree.estimates is not None:
        node, slot = np.nonzero(tree.estimates * (tree.n_children == 0)[:, None])
        weight = tree.estimates[node, slot]
    elif tree.class_weight is not None:
        weight = weight * tree.class_weight[slot]

    n_entries = np.bincount(node, minlength=tree.node_count)
    is_alone = (n_entries[node] == 1) & (slot < MIXED)
    only_slot = np.full(tree.node_count, MIXED, np.uint8)
    only_slot[node[is_alone]] = slot[is_alone]
    n_entries[node[is_alone]] = 0

    node, slot, weight = (column[~is_alone] for column in (node, slot, weight))
    node_and_output = node * np.int64(tree.n_outputs) + slot // tree.max_n_classes
    shares = weight / np.bincount(node_and_output, weight)[node_and_output]
    return only_slot, n_entries.astype(np.uint32), slot.astype(np.uint32), shares


@inlined
def _is_in_bag(bag: Ints, row: int) -> Any:
    """`bag` is one tree's line of bits, or has no line."""
    return len(bag) > 0 and bag[0, row >> 3] >> (row & 7) & 1 == 1


@kernel
def _add_tree(answers: Any, first_node: int, reached: Ints, bag: Ints, totals: _Totals) -> None:
    for index in range(len(reached)):
        if not _is_in_bag(bag, totals.first_row + index):
            totals.counts[index] += 1
            answers.add_answer(np.uint64(first_node + reached[index]), totals.counts[index], totals.sums[index])


@kernel
def _add_forest(forest: Any, answers: Any, table: Matrix, columns: Ints, bags: Ints, batch: _QuantizedBatch) -> None:
    rows = QuantizedRows(codes=batch.codes, row_bytes=batch.row_bytes)
    totals = _Totals(first_row=batch.first_row, counts=batch.counts, sums=batch.sums)
    quantize_rows(table, columns, batch.first_row, len(batch.reached), forest.thresholds, rows)
    for index in range(len(forest.depths)):
        first_node = forest.starts[index]
        tree = QuantizedTree(steps=forest.steps[first_node:], depth=forest.depths[index])
        descend(tree, rows, 0, batch.reached, batch.descending)
        _add_tree(answers, first_node, batch.reached, bags[index : index + 1], totals)
