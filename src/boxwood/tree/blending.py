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


class _Blender(NamedTuple):
    """A tree, and a stack of the nodes that the current row has yet to leave."""

    n_children: Ints
    share_of_parent: Floats  # by weight
    waiting_node: Ints
    waiting_share: Floats


def pieces_of(tree: Tree, table: Array, threads: int = 1) -> Iterator[Pieces]:
    """For any tree. They come in batches, since one row can reach every leaf; no row spans two."""
    n_rows = table.shape[0]
    if not tree.blends_missing or not np.isnan(table).any():
        yield Pieces(np.arange(n_rows), route(tree, table, n_jobs=threads), np.ones(n_rows))
        return
    packed = packed_form(tree, table.shape[1] == tree.n_features)[0]
    weight = tree.weighted_n_node_samples
    blender = _Blender(
        n_children=read_only(tree.n_children),
        share_of_parent=weight / weight[np.maximum(tree.parent, 0)],
        waiting_node=np.empty(tree.node_count, np.int64),
        waiting_share=np.empty(tree.node_count),
    )
    capacity = tree.node_count + min(PIECES_AT_ONCE, 4 * n_rows)
    row = 0
    while row < n_rows:
        found = Pieces(row=np.empty(capacity, np.int64), node=np.empty(capacity, np.int64), share=np.empty(capacity))
        row, count = _fill_pieces(packed, blender, as_matrix(table), row, n_rows, found)
        yield Pieces(row=found.row[:count], node=found.node[:count], share=found.share[:count])


@kernel
def _fill_pieces(
    packed: Packed, blender: _Blender, table: Matrix, row: int, n_rows: int, found: Pieces
) -> tuple[int, int]:
    """From `row` on. Returns the first row for which there might have been no room, and the number of pieces."""
    n_children, share_of_parent, waiting_node, waiting_share = blender
    count = 0
    while row < n_rows and count + len(n_children) <= len(found.row):
        waiting_node[0] = 0
        waiting_share[0] = 1.0
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            node = waiting_node[n_waiting]
            share = waiting_share[n_waiting]
            step = packed.steps[node]
            if n_children[node] and np.isnan(table.at(row, step.question >> FLAG_BITS)):
                for child in range(step.first_child, step.first_child + n_children[node]):
                    waiting_node[n_waiting] = child
                    waiting_share[n_waiting] = share * share_of_parent[child]
                    n_waiting += 1
                continue
            below = packed.next_node(table, row, node) if n_children[node] else node
            if below == node:
                found.row[count] = row
                found.node[count] = node
                found.share[count] = share
                count += 1
            else:
                waiting_node[n_waiting] = below  # its share is still in place
                n_waiting += 1
        row += 1
    return row, count


def blended_values(tree: Tree, table: Array, threads: int = 1) -> Floats:
    """Like `tree.value`, per row."""
    from scipy.sparse import csr_array

    node_values = tree.value.reshape(tree.node_count, -1)
    values = np.empty((len(table), node_values.shape[1]))
    for row, node, share in pieces_of(tree, table, threads):
        start = row[0]
        end = row[-1] + 1
        row_starts = row.searchsorted(np.arange(start, end + 1))
        shares = csr_array((share, node, row_starts), shape=(end - start, tree.node_count))
        values[start:end] = shares @ node_values
    return values.reshape(len(table), tree.n_outputs, -1)
