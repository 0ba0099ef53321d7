"""`Forest`: trees whose answers are averaged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import kernel, with_methods
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.memory import check_room
from boxwood.runtime.threads import map_tasks, run_tasks, spans, thread_count
from boxwood.tree.coded import CodedForest, CodedRows, CodedTree, code_rows, coded_forest
from boxwood.tree.routing import BLOCK, descend, route
from boxwood.tree.structure import Tree

# A task takes its rows through one tree after another. With too few, each tree is fetched for little use.
MOST_ROWS_PER_TASK = 1 << 15
FEWEST_STEPS_PER_TASK = 1 << 12
MOST_BYTES_PER_TASK = 1 << 22
STEPS_PER_CALL = 10_000  # as long as routing through one tree takes to begin
MIXED = 255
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

    only_slot: Ints
    starts: Ints
    slots: Ints
    shares: Floats

    def add_answer(self, node: Any, count: float, result: Floats) -> None:
        """Only adds: the caller divides."""
        if self.only_slot[node] != MIXED:
            result[self.only_slot[node]] += 1.0
            return
        for entry in range(self.starts[node], self.starts[node + np.uint64(1)]):
            result[self.slots[entry]] += self.shares[entry]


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
        first, n_rows = self.trees[0], table.shape[0]
        check_room(8 * n_rows * first.n_outputs * first.max_n_classes, "Predicting", "Give fewer rows at a time.")
        sums = np.zeros((n_rows, first.n_outputs * first.max_n_classes))
        counts = np.zeros(n_rows)
        threads = 1 if n_rows * len(self.trees) < 2 * FEWEST_STEPS_PER_TASK else thread_count(n_jobs)
        coded, answers = self._packed(n_jobs)
        columns = self.used_columns if table.shape[1] == first.n_features else np.arange(table.shape[1])
        is_coded = coded is not None and isinstance(table, np.ndarray)
        if coded and is_coded:  # unless a row has far more cells to code than steps to take
            is_coded = n_rows * (len(columns) - int(coded.depths.sum())) < STEPS_PER_CALL * len(self.trees)
        stride = 2 * max(len(columns), 1) if is_coded else 0
        row_bytes = stride if is_coded or not isinstance(table, np.ndarray) else table.shape[1]

        def add_coded(_: int, rows: slice) -> None:
            count = rows.stop - rows.start
            room = (
                CodedRows(np.empty(count * stride, np.uint8), np.uint64(stride)),
                np.empty(count, np.intp),
                np.empty((2, BLOCK), np.uint32),
            )
            _add_forest(
                coded,
                self.starts,
                answers,
                as_matrix(table),
                columns,
                rows.start,
                bags,
                *room,
                counts[rows],
                sums[rows],
            )

        def add_each(_: int, rows: slice) -> None:
            part = table[rows]
            part = np.ascontiguousarray(part) if isinstance(part, np.ndarray) else part
            for index, tree in enumerate(self.trees):
                reached = route(tree, part, columns=None if table.shape[1] == first.n_features else self.used_columns)
                _add_tree(
                    answers, self.starts[index], reached, bags[index : index + 1], rows.start, counts[rows], sums[rows]
                )

        most = max(BLOCK, min(MOST_ROWS_PER_TASK, MOST_BYTES_PER_TASK // (row_bytes + sums.shape[1] * 8)))
        size = -(-n_rows // (threads * -(-n_rows // (most * threads)))) if n_rows else 1
        run_tasks(add_coded if is_coded else add_each, spans(n_rows, size), threads)
        if len(bags):
            sums[counts == 0] = np.nan
        if first.is_classifier:
            sums /= counts[:, None]
        return sums.reshape(n_rows, first.n_outputs, first.max_n_classes)

    def _packed(self, n_jobs: int | None) -> tuple[CodedForest | None, Means | Shares]:
        if "packed" not in self.__dict__:
            threads = thread_count(n_jobs)
            answers = (
                _shares(self.trees, threads)
                if self.trees[0].is_classifier
                else Means(np.concatenate([tree.value[:, :, 0] for tree in self.trees]))
            )
            self.__dict__["packed"] = coded_forest(self.trees, self.starts, self.used_columns, threads), answers
        return self.__dict__["packed"]  # type: ignore[no-any-return]


def _shares(trees: list[Tree], threads: int) -> Shares:
    def of_tree(_: int, tree: Tree) -> tuple[Array, ...]:
        node, slot, weight = tree.class_totals
        if tree.estimates is not None:
            node, slot = np.nonzero(tree.estimates * (tree.n_children == 0)[:, None])
            weight = tree.estimates[node, slot]
        elif tree.class_weight is not None:
            weight = weight * tree.class_weight[slot]
        counts, only_slot = np.bincount(node, minlength=tree.node_count), np.full(tree.node_count, MIXED, np.uint8)
        is_alone = (counts[node] == 1) & (slot < MIXED)
        only_slot[node[is_alone]], counts[node[is_alone]] = slot[is_alone], 0
        node, slot, weight = node[~is_alone], slot[~is_alone], weight[~is_alone]
        cell = node * np.int64(tree.n_outputs) + slot // tree.max_n_classes
        return only_slot, counts.astype(np.uint32), slot.astype(np.uint32), weight / np.bincount(cell, weight)[cell]

    only_slot, counts, slots, shares = map(np.concatenate, zip(*map_tasks(of_tree, trees, threads), strict=True))
    return Shares(only_slot, np.cumsum(np.append(np.uint32(0), counts), dtype=np.uint64), slots, shares)


@kernel
def _add_tree(answers: Any, start: int, reached: Ints, bag: Ints, first_row: int, counts: Floats, sums: Floats) -> None:
    for index in range(len(reached)):
        row = first_row + index
        if not len(bag) or not bag[0, row >> 3] >> (row & 7) & 1:
            counts[index] += 1
            answers.add_answer(np.uint64(start + reached[index]), counts[index], sums[index])


@kernel
def _add_forest(
    forest: Any,
    starts: Ints,
    answers: Any,
    table: Matrix,
    columns: Ints,
    first_row: int,
    bags: Ints,
    rows: CodedRows,
    reached: Ints,
    room: Ints,
    counts: Floats,
    sums: Floats,
) -> None:
    code_rows(table, columns, first_row, len(reached), forest.cuts, rows)
    for tree in range(len(forest.depths)):
        descend(CodedTree(forest.steps[starts[tree] :], forest.depths[tree]), rows, 0, reached, room)
        _add_tree(answers, starts[tree], reached, bags[tree : tree + 1], first_row, counts, sums)
