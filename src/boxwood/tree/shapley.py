"""Exact Shapley values of a tree's answer, with absent columns averaged over the training weights (tree SHAP).

For a leaf, let z be the share of weight that follows its path's tests on a column, and o whether the row does.
The leaf gives column i its value times (oᵢ − zᵢ) ∫₀¹ Π_{j≠i} (zⱼ + (oⱼ − zⱼ)·t) dt. That is a polynomial,
so Gauss-Legendre quadrature is exact. The innermost loops run over a block of rows.
"""

from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans
from boxwood.tree.packed import Packed
from boxwood.tree.routing import packed_form
from boxwood.tree.structure import STAY, Kind, Tree

BLOCK = 32
BLENDED = -1


class _Shape(NamedTuple):
    parent: Ints
    feature: Ints
    share: Floats  # of its parent's weight
    ends: Ints  # leaves, and other nodes where rows can stay
    values: Floats
    blends: bool
    points: Floats  # for each number of points, those of the quadrature
    weights: Floats


class _Room(NamedTuple):
    goes: Ints  # nodes by rows: the child that each row would take
    columns: Ints  # those on one path
    weight_shares: Floats
    follows: Floats
    products: Floats
    credit: Floats
    result: Floats  # columns by slots by rows


def add_shapley_values(tree: Tree, table: Array, result: Floats, threads: int) -> Floats:
    """Add to `result`, which is rows by columns by slots. Returns the answer when no column is known."""
    weight, values = tree.weighted_n_node_samples, np.array(tree.value.reshape(tree.node_count, -1))
    stays = (tree.missing_child == STAY) | (tree.blends_missing & (tree.kind == Kind.CATEGORY))
    most = min(tree.max_depth, len(tree.used_columns))
    points, weights = np.zeros((2, most // 2 + 2, most // 2 + 2))
    for count in range(1, len(points)):
        nodes, masses = np.polynomial.legendre.leggauss(count)
        points[count, :count], weights[count, :count] = (nodes + 1) / 2, masses / 2
    share, ends = weight / weight[np.maximum(tree.parent, 0)], np.flatnonzero(stays | (tree.n_children == 0))
    shape = _Shape(
        read_only(tree.parent), read_only(tree.feature), share, ends, values, tree.blends_missing, points, weights
    )
    packed, matrix = packed_form(tree, True)[0], as_matrix(table)

    def fill(_: int, rows: slice) -> None:
        count = rows.stop - rows.start
        room = _Room(
            np.empty((tree.node_count, count), np.int32),
            np.empty(most + 1, np.int64),
            np.empty(most + 1),
            np.empty((most + 1, count)),
            np.empty((len(points), count)),
            np.empty(count),
            np.zeros((*result.shape[1:], count)),
        )
        _credit_block(packed, matrix, rows.start, shape, room)
        result[rows] += room.result.transpose(2, 0, 1)

    run_tasks(fill, spans(len(table), BLOCK * (1 if tree.node_count > 2000 else 8)), threads)
    return np.asarray(np.average(values, axis=0, weights=weight * (tree.n_children == 0)))


@kernel
def _credit_block(packed: Packed, table: Matrix, first_row: int, shape: _Shape, room: _Room) -> None:
    count, credit = len(room.credit), room.credit
    for node in range(len(shape.parent)):
        for row in range(count if shape.feature[node] >= 0 else 0):
            is_blended = shape.blends and np.isnan(table.at(first_row + row, shape.feature[node]))
            room.goes[node, row] = BLENDED if is_blended else packed.next_node(table, first_row + row, node)
    for end in shape.ends:
        n_columns = _trace_path(shape, end, room)
        n_points = (n_columns + 1) >> 1
        for point in range(n_points):
            at, product = shape.points[n_points, point], room.products[point]
            for row in range(count):
                product[row] = shape.weights[n_points, point]
            for slot in range(n_columns):
                base, follows = room.weight_shares[slot] * (1 - at), room.follows[slot]
                for row in range(count):
                    product[row] *= base + follows[row] * at
        for slot in range(n_columns):
            share, follows = room.weight_shares[slot], room.follows[slot]
            for row in range(count):
                credit[row] = 0.0
            for point in range(n_points):
                at, product = shape.points[n_points, point], room.products[point]
                base = share * (1 - at) + 1e-300
                for row in range(count):
                    credit[row] += product[row] / (base + follows[row] * at)
            for output in range(shape.values.shape[1]):
                value, sums = shape.values[end, output], room.result[room.columns[slot], output]
                for row in range(count if value else 0):
                    sums[row] += credit[row] * (follows[row] - share) * value


@inlined
def _trace_path(shape: _Shape, end: int, room: _Room) -> int:
    """Staying at a node is one more branch of it, which no training weight took."""
    n_columns, child = 0, end
    asking = end if shape.feature[end] >= 0 else shape.parent[end] + 0
    while asking >= 0:
        slot, share = 0, shape.share[child] * (child != asking)
        while slot < n_columns and room.columns[slot] != shape.feature[asking]:
            slot += 1
        follows, goes = room.follows[slot], room.goes[asking]
        if slot == n_columns:
            room.columns[slot], room.weight_shares[slot], n_columns = shape.feature[asking], 1.0, n_columns + 1
            for row in range(len(follows)):
                follows[row] = 1.0
        room.weight_shares[slot] *= share
        for row in range(len(follows)):
            follows[row] *= (goes[row] == child) + (goes[row] == BLENDED) * share
        child, asking = asking, shape.parent[asking] + 0
    return n_columns
