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

ROWS_PER_BLOCK = 256
# A block keeps a child for each node and row, so a large tree takes fewer rows at a time.
LARGE_TREE = 2000
ROWS_PER_BLOCK_IF_LARGE = 32
BLENDED = -1  # as a row's child: its value is missing, and it goes down every branch in part


class _ShapTree(NamedTuple):
    parent: Ints
    feature: Ints
    share: Floats  # of its parent's weight
    ends: Ints  # leaves, and other nodes where rows can stay
    values: Floats  # nodes by slots
    blends_missing: bool


class _Quadrature(NamedTuple):
    """Line n has the rule of n points on the interval from 0 to 1."""

    points: Floats
    weights: Floats


class _ShapWorkspace(NamedTuple):
    """For one block of rows, which are the last axis."""

    child: Ints  # by node: the one that each row would take
    # For each distinct column on the current path:
    columns: Ints
    weight_shares: Floats  # z
    follows: Floats  # o
    products: Floats  # by point of the quadrature: its weight times the product over all those columns
    integral: Floats
    result: Floats  # columns by slots by rows


def add_shapley_values(tree: Tree, table: Array, result: Floats, threads: int) -> Floats:
    """Add to `result`, which is rows by columns by slots. Returns the answer when no column is known."""
    weight = tree.weighted_n_node_samples
    is_leaf = tree.n_children == 0
    rows_can_stay = (tree.missing_child == STAY) | (tree.blends_missing & (tree.kind == Kind.CATEGORY))
    shap_tree = _ShapTree(
        parent=read_only(tree.parent),
        feature=read_only(tree.feature),
        share=weight / weight[np.maximum(tree.parent, 0)],
        ends=np.flatnonzero(is_leaf | rows_can_stay),
        values=np.array(tree.value.reshape(tree.node_count, -1)),
        blends_missing=tree.blends_missing,
    )
    most_columns = min(tree.max_depth, len(tree.used_columns))
    quadrature = _gauss_legendre(most_columns // 2 + 1)
    packed, _ = packed_form(tree, True)
    matrix = as_matrix(table)

    def fill(_: int, rows: slice) -> None:
        n_rows = rows.stop - rows.start
        workspace = _ShapWorkspace(
            child=np.empty((tree.node_count, n_rows), np.int32),
            columns=np.empty(most_columns + 1, np.int64),
            weight_shares=np.empty(most_columns + 1),
            follows=np.empty((most_columns + 1, n_rows)),
            products=np.empty((len(quadrature.points), n_rows)),
            integral=np.empty(n_rows),
            result=np.zeros((*result.shape[1:], n_rows)),
        )
        _add_block(packed, matrix, rows.start, shap_tree, quadrature, workspace)
        result[rows] += workspace.result.transpose(2, 0, 1)

    block = ROWS_PER_BLOCK_IF_LARGE if tree.node_count > LARGE_TREE else ROWS_PER_BLOCK
    run_tasks(fill, spans(len(table), block), threads)
    return np.asarray(np.average(shap_tree.values, axis=0, weights=np.where(is_leaf, weight, 0.0)))


def _gauss_legendre(most_points: int) -> _Quadrature:
    points, weights = np.zeros((2, most_points + 1, most_points + 1))
    for n_points in range(1, most_points + 1):
        centred_points, centred_weights = np.polynomial.legendre.leggauss(n_points)
        points[n_points, :n_points] = (centred_points + 1) / 2
        weights[n_points, :n_points] = centred_weights / 2
    return _Quadrature(points=points, weights=weights)


@kernel
def _add_block(
    packed: Packed, table: Matrix, first_row: int, tree: _ShapTree, quadrature: _Quadrature, workspace: _ShapWorkspace
) -> None:
    for node in range(len(tree.parent)):
        if tree.feature[node] < 0:
            continue
        for row in range(len(workspace.integral)):
            is_blended = tree.blends_missing and np.isnan(table.at(first_row + row, tree.feature[node]))
            workspace.child[node, row] = BLENDED if is_blended else packed.next_node(table, first_row + row, node)
    for end in tree.ends:
        n_columns = _trace_path(tree, end, workspace)
        n_points = (n_columns + 1) // 2
        points = quadrature.points[n_points, :n_points]
        _fill_products(workspace, n_columns, points, quadrature.weights[n_points])
        for place in range(n_columns):
            _add_contribution(workspace, place, points, tree.values[end])


@inlined
def _fill_products(workspace: _ShapWorkspace, n_columns: int, points: Floats, weights: Floats) -> None:
    for point in range(len(points)):
        t = points[point]
        weight = weights[point]
        product = workspace.products[point]
        for row in range(len(product)):
            product[row] = weight
        for place in range(n_columns):
            base = workspace.weight_shares[place] * (1 - t)
            follows = workspace.follows[place]
            for row in range(len(product)):
                product[row] *= base + follows[row] * t


@inlined
def _add_contribution(workspace: _ShapWorkspace, place: int, points: Floats, values: Floats) -> None:
    """Of the path's column at this place. Its own factor is divided out of the products again."""
    share = workspace.weight_shares[place]
    follows = workspace.follows[place]
    integral = workspace.integral
    for row in range(len(integral)):
        integral[row] = 0.0
    for point in range(len(points)):
        t = points[point]
        product = workspace.products[point]
        base = share * (1 - t) + 1e-300  # so that no factor is 0
        for row in range(len(integral)):
            integral[row] += product[row] / (base + follows[row] * t)
    for slot in range(len(values)):
        value = values[slot]
        if value == 0:
            continue
        sums = workspace.result[workspace.columns[place], slot]
        for row in range(len(integral)):
            sums[row] += integral[row] * (follows[row] - share) * value


@inlined
def _trace_path(tree: _ShapTree, end: int, workspace: _ShapWorkspace) -> int:
    """Fill in z and o for each column that is tested on the way to `end`. Returns the number of those columns.

    Staying at a node is one more branch of it, which no training weight took.
    """
    n_columns = 0
    child = end
    node = end if tree.feature[end] >= 0 else np.int64(tree.parent[end])
    while node >= 0:
        place = 0
        while place < n_columns and workspace.columns[place] != tree.feature[node]:
            place += 1
        follows = workspace.follows[place]
        if place == n_columns:
            n_columns += 1
            workspace.columns[place] = tree.feature[node]
            workspace.weight_shares[place] = 1.0
            for row in range(len(follows)):
                follows[row] = 1.0
        share = 0.0 if child == node else tree.share[child]
        workspace.weight_shares[place] *= share
        taken = workspace.child[node]
        for row in range(len(follows)):
            if_not_taken = share if taken[row] == BLENDED else 0.0
            follows[row] *= 1.0 if taken[row] == child else if_not_taken
        child = node  # type: ignore[assignment]
        node = np.int64(tree.parent[node])
    return n_columns
