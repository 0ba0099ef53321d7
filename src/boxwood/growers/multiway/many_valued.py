"""The test of `association` on a multiway learner's table of a node.

With a few rows to a category, any column seems to predict the target, and has the highest information gain.
Columns of few categories are left to the published algorithms.
"""

import numpy as np

from boxwood.data.sample import Sample
from boxwood.growers.multiway.coding import Coded
from boxwood.growers.multiway.tables import SUMS, WEIGHT, effective_scale
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.splitting.association import (
    FEW_CATEGORIES,
    Association,
    Spread,
    reliability,
    spread_of_amounts,
    spread_of_classes,
)
from boxwood.splitting.screening import category_codes


def many_valued_columns(sample: Sample) -> Flags:
    """Ordered categories included."""
    flags = np.zeros(sample.schema.width, np.bool_)
    for index, column in sample.schema.others.items():
        if len(column.levels) > FEW_CATEGORIES:
            rows_by_category = np.bincount(category_codes(sample.table[:, index]))[1:]
            flags[index] = np.count_nonzero(rows_by_category) > FEW_CATEGORIES
    return flags


@inlined
def class_reliability(table: Floats, count: int) -> float:
    """Of the first `count` groups of a table of evidence. The row after them is overwritten."""
    class_totals, total, between = table[count, SUMS:], 0.0, 0.0
    for label in range(len(class_totals)):
        class_totals[label] = 0.0
        for group in range(count):
            cell = effective_scale(table, group) * table[group, SUMS + label]
            class_totals[label] += cell
            between += cell * table[group, SUMS + label] / table[group, WEIGHT]
        total += class_totals[label]
    for label in range(len(class_totals)):
        between -= class_totals[label] ** 2 / total
    spread = spread_of_classes(class_totals)
    return group_reliability(table, count, between / spread.scatter, spread) if spread.scatter else 0.0


@inlined
def group_reliability(table: Floats, count: int, explained: float, spread: Spread) -> float:
    """A group's size is its effective number of rows. In C4.5 that can be below 1, and is then part of a category."""
    rows = categories = singletons = inverse_sizes = 0.0
    for group in range(count):
        size = effective_scale(table, group) * table[group, WEIGHT]
        rows += size
        categories += min(size, 1.0)
        inverse_sizes += min(size, 1 / size)
        if size < 1 + 1e-9:
            singletons += size
    association = Association(
        rows=rows,
        categories=categories,
        singletons=singletons,
        inverse_sizes=inverse_sizes,
        explained=explained,
        spread=spread,
    )
    return reliability(association, 1.0)


@inlined
def spread_at_node(coded: Coded, rows: Ints, weights: Floats) -> Spread:
    """Of a regression target."""
    weight = total = squares = cubes = fourth_powers = 0.0
    for index in range(len(rows)):
        difference = coded.target[rows[index]] - coded.target[rows[0]]
        weight += weights[index]
        total += weights[index] * difference
        squares += weights[index] * difference**2
        cubes += weights[index] * difference**3
        fourth_powers += weights[index] * difference**4
    return spread_of_amounts(weight, total, squares, cubes, fourth_powers)
