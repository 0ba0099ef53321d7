"""Sending rows down a tree."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from boxwood.runtime.arrays import Array, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.matrices import Dense, SparseRows, as_matrix, compressed_arrays
from boxwood.runtime.threads import run_tasks, spans, thread_count
from boxwood.tree.packed import Packed, pack
from boxwood.tree.structure import Tree

# Rows that descend together: their steps are independent, so the processor overlaps the loads.
BLOCK = 128
SPARSE_BLOCK = 16
# Rows that have reached a leaf step in place until they are sifted out, since a test at each step would cost more.
FIRST_STEPS = 8
STEPS_BETWEEN_SIFTS = 4
MOST_ROWS_PER_TASK = 1 << 15
FEWEST_ROWS_PER_TASK = 1 << 12

_packed_forms: WeakKeyDictionary[Tree, dict[str | bytes, tuple[Packed, Ints]]] = WeakKeyDictionary()


def route(
    tree: Tree, table: Any, answers: Array | None = None, n_jobs: int | None = 1, columns: Ints | None = None
) -> Array:
    """The node where each row ends or, given `answers` (one per node), that node's answer.

    `table` is encoded. It holds all of the tree's columns, or just `tree.used_columns`. Or else `columns`
    says which it holds.
    """
    n_rows, width = table.shape
    is_dense = isinstance(table, np.ndarray)
    packed, place = packed_form(tree, is_dense and width == tree.n_features, columns)
    source: Any = as_matrix(table) if is_dense else compressed_arrays(table.tocsr())

    def reach(first_row: int, count: int) -> Ints:
        reached = np.empty(count, np.intp)
        if is_dense:
            _descend(packed, source, first_row, reached, np.empty((2, BLOCK), np.uint32))
        else:
            cells, cell_columns, starts = source
            window = np.zeros((SPARSE_BLOCK if count > 1 else 1, len(tree.used_columns) + 1))
            matrix = SparseRows(cells=cells, columns=cell_columns, starts=starts, place=place, window=window)
            _descend(packed, matrix, first_row, reached, np.empty((2, SPARSE_BLOCK), np.uint32))
        return reached

    if n_rows < 2 * FEWEST_ROWS_PER_TASK:
        return reach(0, n_rows) if answers is None else answers.take(reach(0, n_rows), axis=0)
    by_node = np.arange(tree.node_count) if answers is None else np.ascontiguousarray(answers)
    result = np.empty((n_rows, *by_node.shape[1:]), by_node.dtype)

    def answer(_: int, rows: slice) -> None:
        reached = reach(rows.start, rows.stop - rows.start)
        by_node.take(reached, axis=0, out=result[rows], mode="clip")  # "raise" would buffer

    threads = thread_count(n_jobs)
    size = min(MOST_ROWS_PER_TASK, max(FEWEST_ROWS_PER_TASK, n_rows // (4 * threads) + 1))
    run_tasks(answer, spans(n_rows, size), threads)
    return result


def packed_form(tree: Tree, all_columns: bool, given: Ints | None = None) -> tuple[Packed, Ints]:
    """The form for tables of all columns or of the used ones, and each column's place in such a table."""
    forms = _packed_forms.setdefault(tree, {})
    layout: str | bytes = "all"
    if not all_columns:
        layout = "used" if given is None else given.tobytes()
    if layout not in forms:
        columns: Ints = np.arange(tree.n_features)
        if not all_columns:
            columns = tree.used_columns if given is None else given
        place = np.full(tree.n_features, len(columns), np.uint32)
        place[columns] = np.arange(len(columns))
        forms[layout] = pack(tree, place), place
    return forms[layout]


@kernel
def _descend(packed: Packed, table: Dense | SparseRows, first_row: int, reached: Ints, descending: Ints) -> None:
    descend(packed, table, first_row, reached, descending)


@inlined
def descend(packed: Any, table: Any, first_row: int, reached: Ints, descending: Ints) -> None:
    """Fill in the node that each row reaches. `descending` has two lines, for a block's rows and their nodes."""
    rows = descending[0]
    nodes = descending[1]
    for block in range(0, len(reached), len(rows)):
        block_size = min(len(rows), len(reached) - block)
        table.set_in_view(first_row + block, block_size, True)
        for index in range(block_size):
            rows[index] = block + index
            nodes[index] = 0
        n_moving = block_size
        depth = 0
        while n_moving:
            steps = STEPS_BETWEEN_SIFTS if depth else FIRST_STEPS
            for _ in range(min(steps, packed.depth - depth)):
                for index in range(n_moving):
                    nodes[index] = packed.next_node(table, first_row + rows[index], nodes[index])
            depth += steps
            n_moving = _sift(packed, rows[:n_moving], nodes, reached, depth < packed.depth)
        table.set_in_view(first_row + block, block_size, False)


@inlined
def _sift(packed: Any, rows: Ints, nodes: Ints, reached: Ints, may_go_deeper: bool) -> Any:
    """Record where the rows stand, and move those that are not at a leaf to the front. Returns their number."""
    n_moving = np.uint64(0)
    for index in range(len(rows)):
        row = rows[index]
        node = nodes[index]
        reached[row] = node
        if may_go_deeper:
            # Every row is written and only some are counted, since a branch here could not be predicted.
            rows[n_moving] = row
            nodes[n_moving] = node
            n_moving += np.uint64(packed.steps[node].first_child != node)
    return np.int64(n_moving)


def paths(trees: list[Tree], reached: Ints) -> Any:
    """A CSR matrix, rows by the nodes of all trees, that marks every node from a root to the one reached.

    `reached` is rows by trees, or for one tree a vector.
    """
    from scipy.sparse import csr_matrix

    reached = reached.reshape(len(reached), len(trees))
    lengths = np.column_stack([tree.depth.take(ends) for tree, ends in zip(trees, reached.T, strict=True)]) + 1
    stops = np.cumsum(lengths, dtype=np.int64).reshape(lengths.shape)
    nodes = np.empty(stops[-1, -1], np.int32)
    n_nodes = 0
    for index, tree in enumerate(trees):
        _fill_paths(tree.parent, reached[:, index].astype(np.int32), stops[:, index].copy(), n_nodes, nodes)
        n_nodes += tree.node_count
    row_starts = np.append(0, stops[:, -1])
    return csr_matrix((np.ones(len(nodes), np.intp), nodes, row_starts), shape=(len(reached), n_nodes))


@kernel
def _fill_paths(parent: Ints, reached: Ints, stops: Ints, first_node: int, nodes: Ints) -> None:
    """Write each row's path backward from its stop, climbing from the node that it reached."""
    for row in range(len(reached)):
        node = reached[row]
        place = stops[row]
        while node >= 0:
            place -= 1
            nodes[np.uint64(place)] = first_node + node
            node = parent[np.uint32(node)]
