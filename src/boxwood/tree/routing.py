"""Sending rows down a tree, through a packed form of it that is made for speed."""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel, with_methods
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans, thread_count
from boxwood.tree.structure import STAY, Kind, Tree

# Sixteen bytes a node. A leaf leads to itself, so rows can keep stepping without a test.
# `question` is column × 2, plus 1 if missing values go right.
STEP = np.dtype([("threshold", np.float64), ("question", np.uint32), ("first_child", np.uint32)])

# Rows that descend together: their steps are independent, so the processor overlaps the loads.
BLOCK = 128
STEPS_BETWEEN_SIFTS = 4
ROWS_PER_TASK = 1 << 15
FEWEST_ROWS_PER_TASK = 1 << 12


@with_methods
class Thresholds(NamedTuple):
    """A tree of binary thresholds, which routes without branching."""

    steps: Array
    depth: int

    def next_node(self, table: Matrix, row: int, node: int) -> Any:
        step = self.steps[node]
        cell = table.at(row, step.question >> 1)
        return step.first_child + ((cell > step.threshold) | ((cell != cell) & step.question))


@with_methods
class AnyConditions(NamedTuple):
    """Any tree without formulas. A node's entries in its side table run from `spans[node, 0]` to `spans[node, 1]`."""

    steps: Array
    depth: int
    kind: Ints
    missing_node: Ints
    spans: Ints
    keys: Floats  # category codes, then the upper ends of intervals
    level_child: Ints
    term_columns: Ints
    coefficients: Floats

    def next_node(self, table: Matrix, row: int, node: int) -> Any:
        kind = self.kind[node]
        step = self.steps[node]
        start, end = self.spans[node, 0], self.spans[node, 1]
        cell = self.operand(table, row, node)
        if cell != cell:
            return self.missing_node[node]
        if kind != Kind.CATEGORY and kind != Kind.INTERVALS:
            return step.first_child + (cell > step.threshold)
        found, remaining = start, end - start
        while remaining > 1:
            half = remaining >> 1
            found += half * (self.keys[found + half - 1] < cell)
            remaining -= half
        if kind == Kind.INTERVALS:
            return step.first_child + found - start + (self.keys[found] < cell)
        return (
            step.first_child + self.level_child[found]
            if self.keys[found] == cell
            else self.missing_node[node]
        )

    def operand(self, table: Matrix, row: int, node: int) -> Any:
        return table.at(row, self.steps[node].question >> 1)


@with_methods
class WithFormulas(AnyConditions):
    def operand(self, table: Matrix, row: int, node: int) -> Any:
        if self.kind[node] != Kind.FORMULA:
            return table.at(row, self.steps[node].question >> 1)
        total = 0.0
        for term in range(self.spans[node, 0], self.spans[node, 1]):
            product = self.coefficients[term] * table.at(row, self.term_columns[term, 0])
            factor = self.term_columns[term, 1]
            total += product * table.at(row, factor) if factor >= 0 else product
        return total


@kernel
def _descend(
    packed: Thresholds | AnyConditions, table: Matrix, first_row: int, reached: Ints, room: Ints
) -> None:
    rows, nodes = room[:BLOCK], room[BLOCK:]
    for block in range(0, len(reached), BLOCK):
        count = BLOCK if block + BLOCK < len(reached) else len(reached) - block
        for index in range(count):
            rows[index], nodes[index] = block + index, 0
        for depth in range(1, packed.depth + 2):
            if depth <= packed.depth:
                for index in range(count):
                    nodes[index] = packed.next_node(table, first_row + rows[index], nodes[index])
            if depth > packed.depth or (depth % STEPS_BETWEEN_SIFTS == 0 and depth < packed.depth):
                unfinished = np.uint64(0)
                for index in range(count):
                    row, node = rows[index], nodes[index]
                    reached[row] = node
                    rows[unfinished], nodes[unfinished] = row, node
                    unfinished += np.uint64(packed.steps[node].first_child != node)
                count = np.int64(unfinished)  # type: ignore[assignment]
                if count == 0:
                    break


def _pack(tree: Tree, place: Ints) -> Thresholds | AnyConditions:
    """`place` gives each of the tree's columns its position in the tables that will be routed."""
    inner = tree.n_children > 0
    node = np.arange(tree.node_count, dtype=np.int32)
    place = np.append(place, [0, 0])  # what NO_COLUMN reads
    steps = np.empty(tree.node_count, STEP)
    steps["threshold"] = np.where(inner, tree.threshold, np.inf)
    steps["question"] = 2 * place[tree.feature] + (tree.missing_child == 1)
    steps["first_child"] = np.where(inner, tree.first_child, node)
    if tree.kind.max() <= Kind.THRESHOLD and tree.n_children.max() <= 2 and tree.missing_child.min() >= 0:
        return Thresholds(steps, tree.max_depth)

    entry_spans = np.zeros((tree.node_count, 2), np.int64)
    for owners, offset in (
        (tree.levels.node, 0),
        (tree.cuts.node, len(tree.levels.node)),
        (tree.terms.node, 0),
    ):
        firsts = np.flatnonzero(np.diff(owners, prepend=-1, append=-1))
        entry_spans[owners[firsts[:-1]]] = np.column_stack((firsts[:-1], firsts[1:])) + offset
    term_columns = np.column_stack((tree.terms.column, tree.terms.factor))
    return (WithFormulas if len(term_columns) else AnyConditions)(
        steps,
        tree.max_depth,
        read_only(tree.kind),
        np.where(inner & (tree.missing_child != STAY), tree.first_child + tree.missing_child, node),
        entry_spans,
        np.concatenate((tree.levels.code, tree.cuts.upper)),
        read_only(tree.levels.child),
        np.where(term_columns >= 0, place[term_columns], -1),
        read_only(tree.terms.coefficient),
    )


_packed_forms: WeakKeyDictionary[Tree, dict[bool, Thresholds | AnyConditions]] = WeakKeyDictionary()


def _packed(tree: Tree, all_columns: bool) -> Thresholds | AnyConditions:
    forms = _packed_forms.setdefault(tree, {})
    if all_columns not in forms:
        columns = np.arange(tree.n_features)
        forms[all_columns] = _pack(
            tree, columns if all_columns else np.searchsorted(tree.used_columns, columns)
        )
    return forms[all_columns]


def route(tree: Tree, table: Any, answers: Array | None = None, n_jobs: int | None = 1) -> Array:
    """The node where each row ends or, given `answers` (one per node), that node's answer.

    `table` is encoded. It holds all of the tree's columns, or just `tree.used_columns`.
    """
    n_rows = table.shape[0]
    packed = _packed(tree, table.shape[1] == tree.n_features)
    matrix = as_matrix(table)

    def reach(rows: slice) -> Ints:
        reached = np.empty(rows.stop - rows.start, np.uint32)
        _descend(packed, matrix, rows.start, reached, np.empty(2 * BLOCK, np.uint32))
        return reached

    if n_rows < 2 * FEWEST_ROWS_PER_TASK:
        reached = reach(slice(0, n_rows))
        return reached.astype(np.intp) if answers is None else answers.take(reached, axis=0)
    result = (
        np.empty(n_rows, np.intp)
        if answers is None
        else np.empty((n_rows, *answers.shape[1:]), answers.dtype)
    )
    _in_parallel(reach, answers, result, thread_count(n_jobs))
    return result


def _in_parallel(reach: Callable[[slice], Ints], answers: Array | None, result: Array, threads: int) -> None:
    def work(_: int, rows: slice) -> None:
        if answers is None:
            result[rows] = reach(rows)
        else:
            answers.take(reach(rows), axis=0, out=result[rows], mode="clip")  # "raise" would buffer

    size = min(ROWS_PER_TASK, max(FEWEST_ROWS_PER_TASK, len(result) // (4 * threads) + 1))
    run_tasks(work, spans(len(result), size), threads)


def paths(tree: Tree, reached: Ints) -> Any:
    """A CSR matrix, rows by nodes, that marks every node from the root to the one reached."""
    from scipy.sparse import csr_matrix

    starts = np.concatenate(([0], np.cumsum(tree.depth[reached] + 1)))
    nodes = np.empty(starts[-1], np.intp)
    places = starts[1:] - 1
    while len(places):
        nodes[places] = reached
        below_root = reached > 0
        reached, places = tree.parent[reached[below_root]], places[below_root] - 1
    return csr_matrix((np.ones(len(nodes), np.intp), nodes, starts), shape=(len(starts) - 1, tree.node_count))
