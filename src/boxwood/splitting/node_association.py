"""A node's `Association` with a column, from the column's sorted entries."""

from typing import Any

import numpy as np

from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined
from boxwood.sorting.lists import position
from boxwood.splitting.association import (
    Association,
    PowerSums,
    reliability,
    spread_of_amounts,
    spread_of_classes,
    with_row,
)
from boxwood.splitting.screening import ScreenedRows, weight_of


def class_buffers(screened: ScreenedRows) -> Floats:
    """Two rows for one thread's weights by class: in a category, and in the node. They are 0 between uses."""
    return np.zeros((2, screened.n_classes + 16))  # padded, so that two threads share no cache line


@inlined
def node_reliability(
    screened: ScreenedRows, rows: Ints, entries: Ints, starts: Ints, buffers: Floats
) -> tuple[float, float]:
    """The highest `reliability` and explained share of any output. Category g's entries begin at `starts[g]`."""
    best = 0.0
    most_explained = 0.0
    for output in range(len(screened.target)):
        association = _association(screened, screened.target[output], rows, entries, starts, buffers)
        best = max(best, reliability(association, screened.design_effect))
        most_explained = max(most_explained, association.explained)
    return best, most_explained


@inlined
def _association(
    screened: ScreenedRows, target: Floats, rows: Ints, entries: Ints, starts: Ints, buffers: Floats
) -> Association:
    """The scatter between categories is Σ |sum|² / weight over them, less the same for the whole node."""
    in_category = buffers[0, : screened.n_classes]
    in_node = buffers[1, : screened.n_classes]
    pivot = target[rows[position(entries[0])]]  # differences from it are exact under a large common offset
    n_rows = singletons = inverse_sizes = 0.0
    between = node_weight = 0.0
    powers = PowerSums(weight=0.0, total=0.0, squares=0.0, cubes=0.0, fourth_powers=0.0)
    for category in range(len(starts) - 1):
        members = entries[starts[category] : starts[category + 1]]
        if screened.n_classes:
            weight, squared_sums = _add_classes(screened, target, rows, members, in_category, in_node)
        else:
            weight = total = 0.0
            for index in range(len(members)):
                row = rows[position(members[index])]
                row_weight = weight_of(screened, row)
                difference = target[row] - pivot
                weight += row_weight
                total += row_weight * difference
                powers = with_row(powers, row_weight, difference)
            squared_sums = total * total
        size = weight if screened.weights_count_rows else float(len(members))
        n_rows += size
        singletons += size == 1
        inverse_sizes += 1 / size
        between += squared_sums / weight
        node_weight += weight

    if screened.n_classes:
        spread = spread_of_classes(in_node)
        for label in range(screened.n_classes):
            between -= in_node[label] ** 2 / node_weight
            in_node[label] = 0.0
    else:
        spread = spread_of_amounts(*powers)
        between -= powers.total**2 / node_weight
    explained = between / spread.scatter if spread.scatter else 0.0
    return Association(
        rows=n_rows,
        categories=float(len(starts) - 1),
        singletons=singletons,
        inverse_sizes=inverse_sizes,
        explained=explained,
        spread=spread,
    )


@inlined
def _add_classes(
    screened: ScreenedRows, target: Floats, rows: Ints, members: Ints, in_category: Floats, in_node: Floats
) -> tuple[Any, Any]:
    """Add one category's rows to `in_node`. Returns its weight, and the sum of its classes' squared weights."""
    for index in range(len(members)):
        row = rows[position(members[index])]
        in_category[np.uint32(target[row])] += weight_of(screened, row)
    weight = squared_sums = 0.0
    by_row = len(members) < len(in_category)  # so that a small category costs no more among many classes
    for index in range(len(members) if by_row else len(in_category)):
        label = np.uint32(target[rows[position(members[index])]] if by_row else index)
        weight += in_category[label]
        squared_sums += in_category[label] ** 2
        in_node[label] += in_category[label]
        in_category[label] = 0.0
    return weight, squared_sums
