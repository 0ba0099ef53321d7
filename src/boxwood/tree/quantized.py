"""A forest whose trees use few thresholds, quantized for prediction.

Each cell is replaced, once for all trees, by the number of its column's thresholds below it. A step then
compares bytes, and a node takes eight of them. A cell has two codes, which differ only for a missing value:
the lowest for nodes that send it left, and the highest for the others.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import inlined, kernel, with_methods
from boxwood.runtime.matrices import Matrix
from boxwood.runtime.threads import run_tasks
from boxwood.tree.structure import Kind, Tree

QUANTIZED_STEP = np.dtype(
    [
        ("first_child", np.uint32),  # a leaf's is itself
        ("byte", np.uint16),  # the place in a quantized row of the code that it reads
        ("cut", np.uint8),  # the highest code that goes left
    ],
    align=True,
)
HIGHEST_CODE = 255  # also the most thresholds that a column may have
CODES_PER_CELL = 2
MOST_COLUMNS = 1 << 15
ROWS_PER_TILE = 256  # these stay in the cache while each of their columns is read


@with_methods
class QuantizedRows(NamedTuple):
    codes: Ints
    row_bytes: np.uint64

    def set_in_view(self, first_row: int, count: int, shown: bool) -> None:
        """Every row is always in view."""


@with_methods
class QuantizedTree(NamedTuple):
    steps: Array
    depth: int

    def next_node(self, table: QuantizedRows, row: int, node: int) -> Any:
        step = self.steps[node]
        goes_right = table.codes[np.uint64(row) * table.row_bytes + step.byte] > step.cut
        return step.first_child + goes_right


class QuantizedForest(NamedTuple):
    steps: Array  # of all trees
    starts: Ints  # where each tree's steps begin
    depths: Ints
    thresholds: Floats  # for each used column, rising, and then infinite


class _Splits(NamedTuple):
    """The arrays of one tree."""

    feature: Ints
    threshold: Floats
    first_child: Ints
    missing_child: Ints


def quantize_forest(trees: list[Tree], starts: Ints, used: Ints, threads: int) -> QuantizedForest | None:
    """None if the trees have other splits than thresholds, or too many of those. `used` lists their columns."""
    if len(used) > MOST_COLUMNS or not all(map(_has_only_thresholds, trees)):
        return None
    place = np.zeros(trees[0].n_features, np.int32)
    place[used] = np.arange(len(used))
    thresholds = np.full((max(len(used), 1), HIGHEST_CODE + 1), np.inf)
    counts = np.zeros(len(used), np.int64)
    for tree in trees:
        if not _collect_thresholds(read_only(tree.feature), read_only(tree.threshold), place, thresholds, counts):
            return None
    steps = np.empty(starts[-1], QUANTIZED_STEP)
    depths = np.empty(len(trees), np.int64)

    def pack(_: int, index: int) -> None:
        tree = trees[index]
        splits = _Splits(
            feature=read_only(tree.feature),
            threshold=read_only(tree.threshold),
            first_child=read_only(tree.first_child),
            missing_child=read_only(tree.missing_child),
        )
        own_steps = steps[starts[index] : starts[index + 1]]
        depths[index] = _fill_steps(splits, place, thresholds, own_steps, np.zeros(tree.node_count, np.int32))

    run_tasks(pack, range(len(trees)), threads)
    return QuantizedForest(steps=steps, starts=starts, depths=depths, thresholds=thresholds)


def _has_only_thresholds(tree: Tree) -> bool:
    return bool(tree.kind.max() <= Kind.THRESHOLD and tree.missing_child.min() >= 0)


@inlined
def _count_below(thresholds: Floats, value: float) -> Any:
    """A binary search that settles one bit of the count at each step, with no branch to mispredict. NaN gives 0."""
    count = np.uint64(0)
    for bit in range(7, -1, -1):
        is_below = thresholds[count + np.uint64((1 << bit) - 1)] < value
        count += np.uint64(is_below) << np.uint64(bit)
    return count


@kernel
def _collect_thresholds(feature: Ints, threshold: Floats, place: Ints, thresholds: Floats, counts: Ints) -> bool:
    """Insert one tree's into each column's sorted list. False if a column has too many."""
    for node in range(len(feature)):
        if feature[node] < 0:
            continue
        column = place[feature[node]]
        known = thresholds[column]
        at = np.int64(_count_below(known, threshold[node]))
        if at < counts[column] and known[at] == threshold[node]:
            continue
        if counts[column] == HIGHEST_CODE:
            return False
        for later in range(counts[column], at, -1):
            known[later] = known[later - 1]
        known[at] = threshold[node]
        counts[column] += 1
    return True


@kernel
def _fill_steps(splits: _Splits, place: Ints, thresholds: Floats, steps: Array, depth: Ints) -> int:
    """Returns the tree's depth. No code is above a leaf's cut, so a leaf leads to itself."""
    deepest = 0
    for node in range(len(steps)):
        step = steps[node]
        deepest = max(deepest, depth[node])
        if splits.feature[node] < 0:
            step.first_child = node
            step.byte = 0
            step.cut = HIGHEST_CODE
        else:
            column = place[splits.feature[node]]
            child = splits.first_child[node]
            step.first_child = child
            step.byte = CODES_PER_CELL * column + splits.missing_child[node]
            step.cut = _count_below(thresholds[column], splits.threshold[node])
            depth[child] = depth[child + 1] = depth[node] + 1
    return deepest


@inlined
def quantize_rows(
    table: Matrix, columns: Ints, first_row: int, count: int, thresholds: Floats, rows: QuantizedRows
) -> None:
    """`columns` are the places of the used ones in `table`."""
    for tile in range(0, count, ROWS_PER_TILE):
        for index in range(len(columns)):
            for row in range(tile, min(tile + ROWS_PER_TILE, count)):
                cell = table.at(first_row + row, columns[index])
                code = _count_below(thresholds[index], cell)
                at = np.uint64(row) * rows.row_bytes + np.uint64(CODES_PER_CELL * index)
                rows.codes[at] = code
                rows.codes[at + np.uint64(1)] = np.uint64(HIGHEST_CODE) if np.isnan(cell) else code
