"""From a `BatchGrower`'s records to a `Tree` in the user's units."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.binning.cut_points import cut_points
from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.growers.batches import GrownNodes
from boxwood.growers.parameters import TreeParameters
from boxwood.growers.units import Units
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans
from boxwood.sorting.lists import ZERO_ROW
from boxwood.splitting.oblique.formula import terms_table
from boxwood.splitting.records import NO_ROW, NO_SPLIT
from boxwood.tree.build import BinarySplit, NodeArrays, build_tree, empty_nodes, set_leaf, set_split, set_statistics
from boxwood.tree.structure import ClassTotals, Levels, Tree

NODES_PER_TASK = 1 << 14


def tree_of(
    grown: GrownNodes,
    sample: Sample,
    units: Units,
    totals: ClassTotals,
    parameters: TreeParameters,
    edges: dict[int, Floats],
    threads: int,
) -> Tree:
    """`sample.table` has the rows that `grown` names, and `edges` the bin edges of any binned columns.

    This uses up `grown`.
    """
    matrix = as_matrix(sample.table)
    fields: dict[str, Any] = {"levels": _levels(grown, matrix)}
    nodes = _node_arrays(grown.records, matrix, sample.schema, units, edges, threads)
    # A node that a limit on leaves kept from being split may have found a formula too.
    formulas = {node: found for node, found in grown.formulas.items() if nodes.n_children[node]}
    for node, (_, threshold) in formulas.items():
        nodes.threshold[node] = threshold
    fields["terms"] = terms_table({node: formula for node, (formula, _) in formulas.items()})

    if sample.n_classes is None:
        fields["estimates"] = np.multiply(grown.values, units.value_unit, out=grown.values)
    else:
        fields["class_totals"] = totals
        fields.update(sample.decision_rules())
        if parameters.monotone is not None:
            fields["estimates"] = _bounded_probabilities(grown.values, sample)
    tree = build_tree(nodes, sample.schema.width, sample.n_classes, **fields)
    return tree if grown.surplus is None else tree.collapsed(grown.surplus)


def _node_arrays(
    records: Array, matrix: Matrix, schema: Schema, units: Units, edges: dict[int, Floats], threads: int
) -> NodeArrays:
    """`records` is shortened as it is converted, from the end, so that a large tree is never held twice."""
    nodes = empty_nodes(len(records))

    def convert(_: int, ids: slice) -> None:
        some = records[ids]
        splits = BinarySplit(
            feature=some["column"],
            threshold=_thresholds(some, matrix, schema, edges),
            first_child=some["first_child"],
            missing_child=some["missing_child"],
        )
        set_split(nodes, ids, splits)
        set_leaf(nodes, ids.start + np.flatnonzero(some["column"] == NO_SPLIT))
        with np.errstate(over="ignore", invalid="ignore"):
            impurity = some["loss"] / some["weight"] * units.impurity_unit
        impurity = np.where(some["loss"] > 0, impurity, 0.0)  # even if the unit has overflowed
        set_statistics(nodes, ids, some["n_rows"], some["weight"] * units.weight_unit, impurity)

    tasks = spans(len(records), NODES_PER_TASK)
    while tasks:
        last_few = tasks[-2 * threads :]
        tasks = tasks[: -2 * threads]
        run_tasks(convert, last_few, threads)
        records.resize(last_few[0].start, refcheck=False)
    return nodes


def _levels(grown: GrownNodes, matrix: Matrix) -> Levels:
    if not len(grown.levels):
        return Levels()
    node, row, child = grown.levels.T
    order = np.argsort(node, kind="stable")  # best-first growth splits nodes out of order
    codes = _cells_at(matrix, row, grown.records["column"][node]).astype(np.int32)
    return Levels(node=node[order], code=codes[order], child=child[order])


def _thresholds(records: Array, matrix: Matrix, schema: Schema, edges: dict[int, Floats]) -> Floats:
    """By node; 0 where it has none."""
    has_threshold = np.flatnonzero((records["column"] >= 0) & ~records["is_categorical"])
    columns = records["column"][has_threshold]
    high_rows = records["high_row"][has_threshold]
    low = _cells_at(matrix, records["low_row"][has_threshold], columns)
    high = _cells_at(matrix, high_rows, columns)
    points = cut_points(schema, columns, low, high)
    if edges:
        for column in edges.keys() & set(columns.tolist()):
            _snap_to_edges(points, np.flatnonzero(columns == column), low, high, edges[column])
    thresholds = np.zeros(len(records))
    thresholds[has_threshold] = np.where(high_rows == NO_ROW, np.inf, points)
    return thresholds


def _snap_to_edges(points: Floats, these: Ints, low: Floats, high: Floats, edges: Floats) -> None:
    """Use the middle one of the bin edges in each gap. Beside a sparse column's zeros there may be none."""
    first = np.searchsorted(edges, low[these])
    end = np.searchsorted(edges, high[these])
    has_edge = first < end
    middle = (first + end - 1) // 2
    points[these[has_edge]] = edges[middle[has_edge]]


def edges_between(table: Any, schema: Schema, row_pairs: dict[int, Ints]) -> dict[int, Floats]:
    """By column, the thresholds between pairs of rows."""
    matrix = as_matrix(table)
    edges = {}
    for column, pairs in row_pairs.items():
        low = _cells_at(matrix, pairs[:, 0], column)
        high = _cells_at(matrix, pairs[:, 1], column)
        edges[column] = cut_points(schema, np.full(len(pairs), column), low, high)
    return edges


def _cells_at(matrix: Matrix, rows: Ints, columns: Ints | int) -> Floats:
    cells = np.empty(len(rows))
    _read_cells(matrix, np.array(rows, np.int32), np.full(len(rows), columns, np.int32), cells)
    return cells


@kernel
def _read_cells(matrix: Matrix, rows: Ints, columns: Ints, cells: Floats) -> None:
    for index in range(len(rows)):
        if rows[index] == ZERO_ROW or rows[index] == NO_ROW:
            cells[index] = 0.0
        else:
            cells[index] = matrix.at(rows[index], columns[index])


def _bounded_probabilities(second_share: Floats, sample: Sample) -> Floats:
    """Two classes' probabilities from the clipped shares, with the costs' emphasis taken out again."""
    if sample.costs is not None:
        first, second = replace(sample, class_weight=None).emphasis()[0]  # type: ignore[index]
        if first and second:
            with np.errstate(divide="ignore"):
                odds_against = (1 - second_share) / second_share * (second / first)
                second_share = 1 / (1 + odds_against)
    return np.hstack((1 - second_share, second_share))
