"""A forest whose trees use few thresholds, packed for prediction.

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

CODED_STEP = np.dtype([("first_child", np.uint32), ("byte", np.uint16), ("cut", np.uint8)], align=True)
MOST_CUTS = 255
MOST_COLUMNS = 1 << 15


@with_methods
class CodedRows(NamedTuple):
    codes: Ints
    row_bytes: np.uint64

    def set_in_view(self, first_row: int, count: int, shown: bool) -> None:
        """Every row is always in view."""


@with_methods
class CodedTree(NamedTuple):
    steps: Array
    depth: int

    def next_node(self, table: CodedRows, row: int, node: int) -> Any:
        step = self.steps[node]
        return step.first_child + (table.codes[np.uint64(row) * table.row_bytes + step.byte] > step.cut)


class CodedForest(NamedTuple):
    steps: Array
    depths: Ints
    cuts: Floats  # per used column, rising, and then infinite


def coded_forest(trees: list[Tree], starts: Ints, used: Ints, threads: int) -> CodedForest | None:
    """None if the trees ask anything else, or have too many thresholds."""
    if len(used) > MOST_COLUMNS or any(
        tree.kind.max() > Kind.THRESHOLD or tree.missing_child.min() < 0 for tree in trees
    ):
        return None
    place = np.zeros(trees[0].n_features, np.int32)
    place[used] = np.arange(len(used))
    cuts, counts = np.full((max(len(used), 1), MOST_CUTS + 1), np.inf), np.zeros(len(used), np.int64)
    for tree in trees:
        if not _collect_cuts(read_only(tree.feature), read_only(tree.threshold), place, cuts, counts):
            return None
    forest = CodedForest(np.empty(starts[-1], CODED_STEP), np.empty(len(trees), np.int64), cuts)

    def pack(_: int, index: int) -> None:
        tree, steps = trees[index], forest.steps[starts[index] : starts[index + 1]]
        arrays = map(read_only, (tree.feature, tree.threshold, tree.first_child, tree.missing_child))
        forest.depths[index] = _fill_steps(*arrays, place, cuts, steps, np.zeros(len(steps), np.int32))  # type: ignore[call-arg]

    run_tasks(pack, range(len(trees)), threads)
    return forest


@inlined
def _cuts_below(cuts: Floats, value: float) -> Any:
    count = np.uint64(0)
    for power in range(7, -1, -1):
        count += np.uint64(cuts[count + np.uint64((1 << power) - 1)] < value) << np.uint64(power)
    return count


@kernel
def _collect_cuts(feature: Ints, threshold: Floats, place: Ints, cuts: Floats, counts: Ints) -> bool:
    """False if a column has too many."""
    for node in range(len(feature)):
        if feature[node] >= 0:
            column = place[feature[node]]
            known, at = cuts[column], np.int64(_cuts_below(cuts[column], threshold[node]))
            if at == counts[column] or known[at] != threshold[node]:
                if counts[column] == MOST_CUTS:
                    return False
                for later in range(counts[column], at, -1):
                    known[later] = known[later - 1]
                known[at] = threshold[node]
                counts[column] += 1
    return True


@kernel
def _fill_steps(
    feature: Ints,
    threshold: Floats,
    first_child: Ints,
    missing_child: Ints,
    place: Ints,
    cuts: Floats,
    steps: Array,
    depth: Ints,
) -> int:
    """Returns the tree's depth. No code is above a leaf's cut, so a leaf leads to itself."""
    deepest = 0
    for node in range(len(feature)):
        step, deepest = steps[node], max(deepest, depth[node])
        step.first_child, step.byte, step.cut = node, 0, MOST_CUTS
        if feature[node] >= 0:
            column, child = place[feature[node]], first_child[node]
            step.first_child, step.byte = child, 2 * column + missing_child[node]
            step.cut = _cuts_below(cuts[column], threshold[node])
            depth[child] = depth[child + 1] = depth[node] + 1
    return deepest


@inlined
def code_rows(table: Matrix, columns: Ints, first_row: int, count: int, cuts: Floats, rows: CodedRows) -> None:
    """`columns` are the places of the used ones in `table`."""
    for tile in range(0, count, 256):
        for index in range(len(columns)):
            for row in range(tile, min(tile + 256, count)):
                cell = table.at(first_row + row, columns[index])
                at = np.uint64(row) * rows.row_bytes + np.uint64(2 * index)
                rows.codes[at] = code = _cuts_below(cuts[index], cell)
                rows.codes[at + np.uint64(1)] = code | np.uint64(255 * (cell != cell))
