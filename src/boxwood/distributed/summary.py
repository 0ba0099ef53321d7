"""What the partitions of a table must agree on: the columns' kinds and categories, and the classes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxwood.data.cells import Cells
from boxwood.data.columns import categories
from boxwood.data.encoding import learn_table
from boxwood.data.sample import Sample
from boxwood.data.schema import LEVELLED, NUMBERS, TEMPORAL, Column, ColumnKind, Schema, Value
from boxwood.data.targets import encode_amounts, encode_labels, target_columns
from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Array, Flags, Floats
from boxwood.runtime.hashing import number_values

MOST_CATEGORIES = 65_535


class TableSummary(NamedTuple):
    """Of some partitions that have rows."""

    schema: Schema
    distinct: list[Floats | None]  # by column, but None where there are more than `most_values`, or categories
    has_missing: Flags
    has_values: Flags
    most_values: int
    classes: Array | None
    totals: Array  # the weight of each class, or of all rows
    target_range: Floats  # of a regression target
    max_weight: float
    has_whole_weights: bool

    def plus(self, other: "TableSummary") -> "TableSummary":
        columns = {
            index: _column_for_both(self, other, index) for index in self.schema.others.keys() | other.schema.others
        }
        classes, totals = None, self.totals[:1] + other.totals[:1]
        if self.classes is not None and other.classes is not None:
            [labels], [classes] = _labels_for_both(self.classes, other.classes)
            totals = np.bincount(labels, np.concatenate((self.totals, other.totals))).astype(np.float64)
        target_range = np.concatenate((self.target_range, other.target_range))
        others = {index: own for index, own in sorted(columns.items()) if own != NUMBERS}
        return TableSummary(
            replace(self.schema, others=others, extents=_extents_of_both(self.schema, other.schema)),
            [_union(*pair, self.most_values) for pair in zip(self.distinct, other.distinct, strict=True)],
            self.has_missing | other.has_missing,
            self.has_values | other.has_values,
            self.most_values,
            classes,
            totals,
            np.array([target_range.min(), target_range.max()]),
            max(self.max_weight, other.max_weight),
            self.has_whole_weights and other.has_whole_weights,
        )


def summarise_partition(
    X: Any, y: Any, weight: Floats | None, categorical_features: Any, classifies: bool, most: int
) -> TableSummary:
    table, schema = learn_table(X, categorical_features)
    for index, column in schema.others.items():
        _check_count(len(column.levels), schema.name(index))
    columns, missing = target_columns(y, len(table)), np.isnan(table)
    weights = np.ones(len(table)) if weight is None else weight
    if classifies:
        labels, [classes] = encode_labels(columns)
        _check_count(len(classes), "y")
        totals, target_range = np.bincount(labels[:, 0], weights), np.zeros(2)
    else:
        amounts = encode_amounts(columns)
        classes, totals, target_range = None, weights.sum(keepdims=True), np.array([amounts.min(), amounts.max()])
    counted = table if weights.all() else table[weights > 0]
    distinct = [
        np.empty(0) if is_category else _few_values(cells, most)
        for cells, is_category in zip(counted.T, schema.n_categories > 0, strict=True)
    ]
    is_whole = not weights.any() or Sample(None, schema, table, weights).rows_per_weight() == 1
    gaps = missing.any(axis=0), ~missing.all(axis=0)
    return TableSummary(schema, distinct, *gaps, most, classes, totals, target_range, float(weights.max()), is_whole)


def _few_values(cells: Array, most: int) -> Floats | None:
    if len(np.unique(cells[: 2 * most + 2])) > most + 1:
        return None
    cells = cells.astype(np.float64) + 0.0  # which makes -0.0 the same bits as 0.0
    cells = cells[~np.isnan(cells)]
    found = number_values(cells.view(np.int64), most)
    return None if found is None else np.sort(cells[found.first_rows])


def _union(own: Floats | None, other: Floats | None, most: int) -> Floats | None:
    both = None if own is None or other is None else np.union1d(own, other)
    return None if both is None or len(both) > most else both


def _extents_of_both(own: Schema, other: Schema) -> Floats | None:
    if own.extents is None or other.extents is None:
        return None
    return np.array([np.fmin(own.extents[0], other.extents[0]), np.fmax(own.extents[1], other.extents[1])])


def _labels_for_both(own: Array, other: Array) -> tuple[Any, list[Array]]:
    is_alike = (own.dtype.kind in "iuf") == (other.dtype.kind in "iuf")
    both = np.concatenate((own, other), dtype=None if is_alike else object)
    labels, classes = encode_labels([Cells(ColumnKind.CATEGORY, both).coded()])
    _check_count(len(classes[0]), "y")
    return labels.T, classes


def _column_for_both(first: TableSummary, second: TableSummary, index: int) -> Column:
    own, other, name = first.schema.column(index), second.schema.column(index), first.schema.name(index)
    if own == other or not second.has_values[index]:
        return own
    if not first.has_values[index]:
        return other
    # Bands were given their order by their names, so it is worked out again for those of both.
    if all(column.kind == ColumnKind.CATEGORY or column == categories(column.levels) for column in (own, other)):
        both = Cells(ColumnKind.CATEGORY, np.array([*own.levels, *other.levels], object))
        levels = tuple(both.sorted().values.tolist())
        _check_count(len(levels), name)
        return Column(own.kind, levels) if own.kind == other.kind == ColumnKind.CATEGORY else categories(levels)
    if own.kind in TEMPORAL and other.kind in TEMPORAL:
        kind = ColumnKind.DATETIME if ColumnKind.DATETIME in (own.kind, other.kind) else ColumnKind.DATE
        return Column(kind, is_zone_aware=own.is_zone_aware or other.is_zone_aware)
    if not {own.kind, other.kind} & {*LEVELLED, *TEMPORAL}:
        return NUMBERS
    holds = "other ordered categories" if own.kind == other.kind else f"a {own.kind}"
    raise BoxwoodError(
        f"Column {name!r} holds {holds} in one partition than in another. Give it one type."
        if own.kind == other.kind
        else f"Column {name!r} holds {holds} in one partition and a {other.kind} in another. Give it one type."
    )


def _check_count(count: int, name: Value) -> None:
    if count > MOST_CATEGORIES:
        raise BoxwoodError(
            f"Column {name!r} has more than {MOST_CATEGORIES:,} different values, the most for categories or classes "
            "on Dask. If it only identifies rows, leave it out."
        )
