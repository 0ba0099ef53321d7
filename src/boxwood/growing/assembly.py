"""From the grower's records to a `Tree` in the user's units."""

from typing import Any

import numpy as np

from boxwood.data.schema import ColumnKind, Schema
from boxwood.growing.criteria.choice import Scoring
from boxwood.growing.cut_points import middle_days, round_moments, short_decimals
from boxwood.growing.grower import Grown
from boxwood.growing.records import NO_ROW, NO_SPLIT, NONE_MISSING, ZERO_ROW
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.runtime.matrices import Matrix, as_matrix
from boxwood.runtime.threads import run_tasks, spans
from boxwood.tree.structure import NO_COLUMN, ClassTotals, Kind, Levels, Tree

SPLITS_PER_TASK = 1 << 14


def node_arrays(
    grown: Grown, table: Any, schema: Schema, scoring: Scoring, edges: dict[int, Ints], threads: int
) -> dict[str, Any]:
    """The arguments of `Tree` that say what each node asks. `missing_child` may still be `NONE_MISSING`."""
    made, matrix = grown.made, as_matrix(table)
    inner = made["column"] != NO_SPLIT
    feature = np.where(inner, made["column"], NO_COLUMN)
    kind = inner.astype(np.uint8)
    levels = Levels()
    if len(grown.levels):
        node, row, child = np.ascontiguousarray(grown.levels.T)
        if (np.diff(node) < 0).any():  # best-first growth splits nodes out of order
            order = np.argsort(node, kind="stable")
            node, row, child = node[order], row[order], child[order]
        levels = Levels(node, _cells(matrix, row, feature[node]).astype(np.int32), child)
        kind[node] = Kind.CATEGORY

    threshold = np.full(len(made), float(NO_COLUMN))
    cut = np.flatnonzero(kind == Kind.THRESHOLD)
    edge_values = {
        column: _cut_points(
            schema, np.full(len(rows), column), *(_cells(matrix, ends, column) for ends in rows.T)
        )
        for column, rows in edges.items()
    }

    def place_thresholds(_: int, some: slice) -> None:
        nodes = cut[some]
        columns, high_rows = feature[nodes], made["high_row"][nodes]
        low, high = _cells(matrix, made["low_row"][nodes], columns), _cells(matrix, high_rows, columns)
        points = _cut_points(schema, columns, low, high)
        for column in edge_values.keys() & set(columns.tolist()) if edge_values else ():
            _snap_to_edges(points, np.flatnonzero(columns == column), low, high, edge_values[column])
        threshold[nodes] = np.where(high_rows == NO_ROW, np.inf, points)

    run_tasks(place_thresholds, spans(len(cut), SPLITS_PER_TASK), threads)
    with np.errstate(over="ignore", invalid="ignore"):
        impurity = np.where(made["loss"] > 0, made["loss"] / made["weight"] * scoring.impurity_unit, 0.0)
    return {
        "kind": kind,
        "first_child": made["first_child"] * inner,
        "n_children": inner * np.int32(2),
        "missing_child": np.multiply(made["missing_child"], inner, dtype=np.int32),
        "feature": feature,
        "threshold": threshold,
        "n_node_samples": made["count"].astype(np.int64),
        "weighted_n_node_samples": made["weight"] * scoring.weight_unit,
        "impurity": impurity,
        "levels": levels,
    }


def _cells(matrix: Matrix, rows: Ints, columns: Ints | int) -> Floats:
    cells = np.empty(len(rows))
    _read_cells(matrix, np.array(rows, np.int32), np.full(len(rows), columns, np.int32), cells)
    return cells


@kernel
def _read_cells(matrix: Matrix, rows: Ints, columns: Ints, cells: Floats) -> None:
    for index in range(len(rows)):
        cells[index] = 0.0 if rows[index] <= ZERO_ROW else matrix.at(rows[index], columns[index])


def _cut_points(schema: Schema, columns: Ints, low: Floats, high: Floats) -> Floats:
    points = short_decimals(low, high)
    for kind, rounder in ((ColumnKind.DATE, middle_days), (ColumnKind.DATETIME, round_moments)):
        if kind in schema.kinds:
            these = schema.has_kind(kind)[columns]
            points[these] = rounder(low[these], high[these])
    return points


def _snap_to_edges(points: Floats, these: Ints, low: Floats, high: Floats, edges: Floats) -> None:
    """Use the middle one of the bin edges in each gap. Beside a sparse column's zeros there may be none."""
    first, end = np.searchsorted(edges, low[these]), np.searchsorted(edges, high[these])
    points[these[first < end]] = edges[((first + end - 1) // 2)[first < end]]


def class_totals(
    made: Array, rows: Ints, labels: Ints, weight: Floats | None, most_classes: int
) -> ClassTotals:
    """`rows` are the table's rows by position; `labels` and `weight` are by row."""
    leaves = np.flatnonzero(made["column"] == NO_SPLIT)
    room = int(np.minimum(made["count"][leaves], most_classes).sum()) * labels.shape[1]
    totals = ClassTotals(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
    weight = np.empty(0) if weight is None else weight
    count = _count_classes(made, leaves, rows, labels, weight, np.zeros(most_classes), totals)
    return ClassTotals(*(column[:count].copy() for column in totals))  # type: ignore[arg-type]


@kernel
def _count_classes(
    made: Array, leaves: Ints, rows: Ints, labels: Ints, weight: Floats, tally: Floats, totals: ClassTotals
) -> int:
    count = 0
    for leaf in leaves:
        for output in range(labels.shape[1]):
            lowest, highest = len(tally), 0
            for place in range(made[leaf].start, made[leaf].start + made[leaf].count):
                label = labels[rows[place], output]
                tally[label] += weight[rows[place]] if len(weight) else 1.0
                lowest, highest = min(lowest, label), max(highest, label)
            for label in range(lowest, highest + 1):
                if tally[label] > 0:
                    totals.node[count], totals.slot[count] = leaf, output * len(tally) + label
                    totals.weight[count], tally[label] = tally[label], 0.0
                    count += 1
    return count


def send_missing_to_heavier(tree: Tree, weight: Floats) -> None:
    """Where training had no missing values. Between equals, the left child takes them."""
    open_question = np.flatnonzero(tree.missing_child == NONE_MISSING)
    left = tree.first_child[open_question]
    tree.missing_child[open_question] = weight[left + 1] > weight[left] * (1 + 1e-12)
