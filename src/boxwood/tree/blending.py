"""Where rows end when a missing value sends them down every branch, as in C4.5."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.tree.packed import FLAG_BITS, Packed
from boxwood.tree.routing import packed_form, route
from boxwood.tree.structure import Tree

PIECES_AT_ONCE = 1 << 18


class Pieces(NamedTuple):
    """Shares of rows, and the nodes where they end. A row's shares add up to 1."""

    row: Ints
    node: Ints
    share: Floats


def pieces_of(tree: Tree, table: Array, threads: int = 1) -> Iterator[Pieces]:
    """For any tree. They come in batches, since one row can reach every leaf; no row spans two."""
    n_rows = table.shape[0]
    if not tree.blends_missing or not np.isnan(table).any():
        yield Pieces(np.arange(n_rows), route(tree, table, n_jobs=threads), np.ones(n_rows))
        return
    packed = packed_form(tree, table.shape[1] == tree.n_features)[0]
    weight = tree.weighted_n_node_samples
    share = weight / weight[np.maximum(tree.parent, 0)]
    row, room = 0, tree.node_count + min(PIECES_AT_ONCE, 4 * n_rows)
    stack = Pieces(np.empty(0, np.int64), np.empty(tree.node_count, np.int64), np.empty(tree.node_count))
    while row < n_rows:
        found = Pieces(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
        row, count = _spread(packed, as_matrix(table), read_only(tree.n_children), share, row, n_rows, stack, found)
        yield Pieces(found.row[:count], found.node[:count], found.share[:count])


@kernel
def _spread(
    packed: Packed, table: Matrix, n_children: Ints, share: Floats, row: int, n_rows: int, stack: Pieces, found: Pieces
) -> tuple[int, int]:
    """Returns the first row for which there might have been no room, and the number of pieces."""
    count = 0
    while row < n_rows and count + len(share) <= len(found.row):
        stack.node[0], stack.share[0], waiting = 0, 1.0, 1
        while waiting:
            waiting -= 1
            node, part = stack.node[waiting], stack.share[waiting]
            step = packed.steps[node]
            if n_children[node] and np.isnan(table.at(row, step.question >> FLAG_BITS)):
                for child in range(step.first_child, step.first_child + n_children[node]):
                    stack.node[waiting], stack.share[waiting] = child, part * share[child]
                    waiting += 1
                continue
            below = packed.next_node(table, row, node) if n_children[node] else node
            if below == node:
                found.row[count], found.node[count], found.share[count] = row, node, part
                count += 1
            else:
                stack.node[waiting] = below
                waiting += 1
        row += 1
    return row, count


def blended_values(tree: Tree, table: Array, threads: int = 1) -> Floats:
    """Like `tree.value`, per row."""
    from scipy.sparse import csr_array

    flat = tree.value.reshape(tree.node_count, -1)
    values = np.empty((len(table), flat.shape[1]))
    for row, node, share in pieces_of(tree, table, threads):
        shape = (row[-1] - row[0] + 1, tree.node_count)
        values[row[0] : row[-1] + 1] = (
            csr_array((share, node, row.searchsorted(np.arange(row[0], row[-1] + 2))), shape) @ flat
        )
    return values.reshape(len(table), tree.n_outputs, -1)
