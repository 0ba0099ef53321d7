"""From the grower's records to a `Tree` in the user's units."""

from typing import Any

import numpy as np

from boxwood.binning.cut_points import cut_points
from boxwood.data.schema import Schema
from boxwood.growers.batches import GrownNodes
from boxwood.growers.units import Units
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans
from boxwood.sorting.lists import ZERO_ROW
from boxwood.splitting.oblique.formula import terms_table
from boxwood.splitting.records import NO_ROW, NO_SPLIT, NONE_MISSING
from boxwood.splitting.running_sums.choice import Scoring
from boxwood.tree.structure import NO_COLUMN, NODE_ARRAYS, ClassTotals, Kind, Levels

NODES_PER_TASK = 1 << 14


def node_arrays(
    grown: GrownNodes, table: Any, schema: Schema, scoring: Units | Scoring, edges: dict[int, Floats], threads: int
) -> dict[str, Any]:
    """The arguments of `Tree` that say what each node asks. `missing_child` may still be `NONE_MISSING`.

    This uses up `grown.records`, from the end, so that a large tree is never held twice.
    """
    made, matrix = grown.records, as_matrix(table)
    levels = _levels(grown, matrix)
    arrays = {name: np.empty(len(made), dtype) for name, dtype in NODE_ARRAYS.items()}

    def convert(_: int, nodes: slice) -> None:
        some = made[nodes]
        inner = some["column"] != NO_SPLIT
        arrays["kind"][nodes], arrays["n_children"][nodes] = inner, 2 * inner
        arrays["first_child"][nodes] = some["first_child"] * inner
        arrays["missing_child"][nodes] = some["missing_child"] * inner
        arrays["saw_missing"][nodes] = inner & (some["missing_child"] != NONE_MISSING)
        arrays["feature"][nodes] = np.where(inner, some["column"], NO_COLUMN)
        arrays["threshold"][nodes] = _thresholds(some, matrix, schema, edges)
        arrays["n_node_samples"][nodes] = some["n_rows"]
        arrays["weighted_n_node_samples"][nodes] = some["weight"] * scoring.weight_unit
        with np.errstate(over="ignore", invalid="ignore"):
            impurity = some["loss"] / some["weight"] * scoring.impurity_unit
        arrays["impurity"][nodes] = np.where(some["loss"] > 0, impurity, 0.0)

    tasks = spans(len(made), NODES_PER_TASK)
    while tasks:
        tasks, last_few = tasks[: -2 * threads], tasks[-2 * threads :]
        run_tasks(convert, last_few, threads)
        made.resize(last_few[0].start, refcheck=False)
    arrays["kind"][levels.node] = Kind.CATEGORY
    slanted = [node for node in grown.formulas if arrays["n_children"][node]]
    arrays["kind"][slanted], arrays["feature"][slanted] = Kind.FORMULA, NO_COLUMN
    arrays["threshold"][slanted] = [grown.formulas[node][1] for node in slanted]
    return {**arrays, "levels": levels, "terms": terms_table({node: grown.formulas[node][0] for node in slanted})}


def edges_between(table: Any, schema: Schema, rows: dict[int, Ints]) -> dict[int, Floats]:
    """By column, the thresholds between pairs of rows."""
    matrix = as_matrix(table)
    return {
        column: cut_points(schema, np.full(len(pairs), column), *(cells_at(matrix, ends, column) for ends in pairs.T))
        for column, pairs in rows.items()
    }


def _levels(grown: GrownNodes, matrix: Matrix) -> Levels:
    if not len(grown.levels):
        return Levels()
    node, row, child = grown.levels.T
    order = np.argsort(node, kind="stable")  # best-first growth splits nodes out of order
    codes = cells_at(matrix, row, grown.records["column"][node]).astype(np.int32)
    return Levels(node[order], codes[order], child[order])


def _thresholds(made: Array, matrix: Matrix, schema: Schema, edge_values: dict[int, Floats]) -> Floats:
    cut = np.flatnonzero((made["column"] >= 0) & ~made["is_categorical"])
    columns, high_rows = made["column"][cut], made["high_row"][cut]
    low, high = cells_at(matrix, made["low_row"][cut], columns), cells_at(matrix, high_rows, columns)
    points = cut_points(schema, columns, low, high)
    for column in edge_values.keys() & set(columns.tolist()) if edge_values else ():
        _snap_to_edges(points, np.flatnonzero(columns == column), low, high, edge_values[column])
    thresholds = np.full(len(made), float(NO_COLUMN))
    thresholds[cut] = np.where(high_rows == NO_ROW, np.inf, points)
    return thresholds


def cells_at(matrix: Matrix, rows: Ints, columns: Ints | int) -> Floats:
    cells = np.empty(len(rows))
    _read_cells(matrix, np.array(rows, np.int32), np.full(len(rows), columns, np.int32), cells)
    return cells


@kernel
def _read_cells(matrix: Matrix, rows: Ints, columns: Ints, cells: Floats) -> None:
    for index in range(len(rows)):
        cells[index] = 0.0 if rows[index] <= ZERO_ROW else matrix.at(rows[index], columns[index])


def _snap_to_edges(points: Floats, these: Ints, low: Floats, high: Floats, edges: Floats) -> None:
    """Use the middle one of the bin edges in each gap. Beside a sparse column's zeros there may be none."""
    first, end = np.searchsorted(edges, low[these]), np.searchsorted(edges, high[these])
    points[these[first < end]] = edges[((first + end - 1) // 2)[first < end]]


def leaf_spans(made: Array) -> Ints:
    """Each leaf's node, first position and number of rows."""
    leaves = np.flatnonzero(made["column"] == NO_SPLIT).astype(np.int32)
    return np.column_stack((leaves, made["start"][leaves], made["n_rows"][leaves]))


def class_totals(leaves: Ints, rows: Ints, labels: Ints, weight: Floats | None, most_classes: int) -> ClassTotals:
    """`rows` are the table's rows by position; `labels` and `weight` are by row."""
    room = int(np.minimum(leaves[:, 2], most_classes).sum()) * labels.shape[1]
    totals = ClassTotals(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
    weight = np.empty(0) if weight is None else weight
    count = _count_classes(leaves, rows, labels, weight, np.zeros(most_classes), totals)
    return ClassTotals(*(column[:count].copy() for column in totals))  # type: ignore[arg-type]


@kernel
def _count_classes(leaves: Ints, rows: Ints, labels: Ints, weight: Floats, tally: Floats, totals: ClassTotals) -> int:
    count = 0
    for leaf in range(len(leaves)):
        for output in range(labels.shape[1]):
            lowest, highest = len(tally), 0
            for place in range(leaves[leaf, 1], leaves[leaf, 1] + leaves[leaf, 2]):
                label = labels[rows[place], output]
                tally[label] += weight[rows[place]] if len(weight) else 1.0
                lowest, highest = label if label < lowest else lowest, label if label > highest else highest
            for label in range(lowest, highest + 1):
                if tally[label] > 0:
                    totals.node[count], totals.slot[count] = leaves[leaf, 0], output * len(tally) + label
                    totals.weight[count], tally[label] = tally[label], 0.0
                    count += 1
    return count
