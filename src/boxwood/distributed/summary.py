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


class SummaryOptions(NamedTuple):
    categorical_features: Any  # the estimator's parameter
    is_classifier: bool
    max_distinct: int  # a column's values are listed only up to this many


class TableSummary(NamedTuple):
    """Of some partitions that have rows."""

    schema: Schema
    distinct: list[Floats | None]  # each column's values: None beyond `max_distinct`, and empty for categories
    max_distinct: int
    has_missing: Flags  # per column
    has_values: Flags  # per column: whether any cell is not missing
    classes: Array | None  # None for regression
    totals: Array  # the weight of each class, or of all rows
    target_range: Floats  # the least and greatest regression target
    max_weight: float
    has_whole_weights: bool  # whether each unit of weight stands for a row

    def plus(self, other: "TableSummary") -> "TableSummary":
        indices = sorted(self.schema.others.keys() | other.schema.others)
        columns = {index: _column_for_both(self, other, index) for index in indices}
        others = {index: column for index, column in columns.items() if column != NUMBERS}
        if self.classes is None or other.classes is None:
            classes = None
            totals = self.totals + other.totals
        else:
            [labels], [classes] = _labels_for_both(self.classes, other.classes)
            totals = np.bincount(labels, np.concatenate((self.totals, other.totals))).astype(np.float64)
        both_ranges = np.concatenate((self.target_range, other.target_range))
        return TableSummary(
            schema=replace(self.schema, others=others, extents=_extents_of_both(self.schema, other.schema)),
            distinct=[_union(*pair, self.max_distinct) for pair in zip(self.distinct, other.distinct, strict=True)],
            max_distinct=self.max_distinct,
            has_missing=self.has_missing | other.has_missing,
            has_values=self.has_values | other.has_values,
            classes=classes,
            totals=totals,
            target_range=np.array([both_ranges.min(), both_ranges.max()]),
            max_weight=max(self.max_weight, other.max_weight),
            has_whole_weights=self.has_whole_weights and other.has_whole_weights,
        )


def summarise_partition(X: Any, y: Any, weight: Floats | None, options: SummaryOptions) -> TableSummary:
    table, schema = learn_table(X, options.categorical_features)
    for index, column in schema.others.items():
        _check_count(len(column.levels), schema.name(index))
    targets = target_columns(y, len(table))
    weights = np.ones(len(table)) if weight is None else weight
    if options.is_classifier:
        labels, [classes] = encode_labels(targets)
        _check_count(len(classes), "y")
        totals = np.bincount(labels[:, 0], weights)
        target_range = np.zeros(2)
    else:
        amounts = encode_amounts(targets)
        classes = None
        totals = weights.sum(keepdims=True)
        target_range = np.array([amounts.min(), amounts.max()])
    counted = table if weights.all() else table[weights > 0]
    distinct = [
        np.empty(0) if is_category else _few_values(cells, options.max_distinct)
        for cells, is_category in zip(counted.T, schema.n_categories > 0, strict=True)
    ]
    is_missing = np.isnan(table)
    return TableSummary(
        schema=schema,
        distinct=distinct,
        max_distinct=options.max_distinct,
        has_missing=is_missing.any(axis=0),
        has_values=~is_missing.all(axis=0),
        classes=classes,
        totals=totals,
        target_range=target_range,
        max_weight=float(weights.max()),
        has_whole_weights=not weights.any() or Sample(None, schema, table, weights).rows_per_weight() == 1,
    )


def _few_values(cells: Array, max_distinct: int) -> Floats | None:
    """Sorted, or None if there are too many. The first rows usually show that."""
    if len(np.unique(cells[: 2 * max_distinct + 2])) > max_distinct + 1:
        return None
    cells = cells.astype(np.float64) + 0.0  # which makes -0.0 the same bits as 0.0
    cells = cells[~np.isnan(cells)]
    found = number_values(cells.view(np.int64), max_distinct)
    return None if found is None else np.sort(cells[found.first_rows])


def _union(own: Floats | None, other: Floats | None, max_distinct: int) -> Floats | None:
    both = None if own is None or other is None else np.union1d(own, other)
    return None if both is None or len(both) > max_distinct else both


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
    own = first.schema.column(index)
    other = second.schema.column(index)
    name = first.schema.name(index)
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
    if own.kind == other.kind:
        conflict = "other ordered categories in one partition than in another"
    else:
        conflict = f"a {own.kind} in one partition and a {other.kind} in another"
    raise BoxwoodError(f"Column {name!r} holds {conflict}. Give it one type.")


def _check_count(count: int, name: Value) -> None:
    if count > MOST_CATEGORIES:
        raise BoxwoodError(
            f"Column {name!r} has more than {MOST_CATEGORIES:,} different values, the most for categories or classes "
            "on Dask. If it only identifies rows, leave it out."
        )
