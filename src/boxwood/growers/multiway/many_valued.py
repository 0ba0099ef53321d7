"""The test of association, on a contingency table.

With a few rows to a category, any column seems to predict the target, and has the highest information gain.
Columns of few categories are left to the published algorithms.
"""

from boxwood.growers.multiway.contingency import FIRST_CLASS, WEIGHT, effective_scale
from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.records import NodeRows
from boxwood.growers.multiway.significance import sums_of_squares
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.splitting.association import (
    Association,
    PowerSums,
    TargetSpread,
    reliability,
    spread_of_amounts,
    spread_of_classes,
    with_row,
)


@inlined
def class_reliability(contingency: Floats, n_groups: int) -> float:
    """The share of the gain that new rows should show, from a table of evidence. It overwrites the line after it."""
    class_totals = contingency[n_groups, FIRST_CLASS:]
    total = between = 0.0
    for label in range(len(class_totals)):
        class_totals[label] = 0.0
        for group in range(n_groups):
            cell = contingency[group, FIRST_CLASS + label]
            effective_cell = effective_scale(contingency, group) * cell
            class_totals[label] += effective_cell
            between += effective_cell * cell / contingency[group, WEIGHT]
        total += class_totals[label]
    for label in range(len(class_totals)):
        between -= class_totals[label] ** 2 / total
    spread = spread_of_classes(class_totals)
    if spread.scatter == 0:
        return 0.0
    return _reliability(contingency, n_groups, between / spread.scatter, spread)


@inlined
def amount_reliability(table: DiscreteTable, node: NodeRows, contingency: Floats, groups: Ints) -> float:
    """The same for regression. `groups` counts from 0 through all of the table's groups."""
    squares = sums_of_squares(contingency, groups)
    if squares.between == 0:
        return 0.0
    return _reliability(contingency, len(groups), squares.between / squares.total, _spread_of_targets(table, node))


@inlined
def _reliability(contingency: Floats, n_groups: int, explained: float, spread: TargetSpread) -> float:
    """A group's size is its effective number of rows. In C4.5 that can be below 1, and is then part of a category."""
    rows = categories = singletons = inverse_sizes = 0.0
    for group in range(n_groups):
        size = effective_scale(contingency, group) * contingency[group, WEIGHT]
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
def _spread_of_targets(table: DiscreteTable, node: NodeRows) -> TargetSpread:
    origin = table.target[node.rows[0]]
    sums = PowerSums(weight=0.0, total=0.0, squares=0.0, cubes=0.0, fourth_powers=0.0)
    for index in range(len(node.rows)):
        sums = with_row(sums, node.weights[index], table.target[node.rows[index]] - origin)
    return spread_of_amounts(*sums)
