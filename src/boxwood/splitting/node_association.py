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


def make_tally(evidence: ScreenedRows) -> Floats:
    """One thread's weights by class: in a category, and in the node. They are 0 between uses."""
    return np.zeros((2, evidence.n_classes + 16))  # padded, so that two threads share no cache line


@inlined
def node_reliability(
    evidence: ScreenedRows, rows: Ints, entries: Ints, starts: Ints, tally: Floats
) -> tuple[float, float]:
    """The highest `reliability` and explained share of any output. Category g's entries begin at `starts[g]`."""
    best = most_explained = 0.0
    for output in range(len(evidence.target)):
        association = _association(evidence, evidence.target[output], rows, entries, starts, tally)
        best = max(best, reliability(association, evidence.design_effect))
        most_explained = max(most_explained, association.explained)
    return best, most_explained


@inlined
def _association(
    evidence: ScreenedRows, target: Floats, rows: Ints, entries: Ints, starts: Ints, tally: Floats
) -> Association:
    """The scatter between categories is Σ |sum|² / weight over them, less the same for the whole node."""
    in_category, in_node = tally[0, : evidence.n_classes], tally[1, : evidence.n_classes]
    pivot = target[rows[position(entries[0])]]  # differences from it are exact under a large common offset
    n_rows = singletons = inverse_sizes = between = node_weight = 0.0
    powers = PowerSums(0.0, 0.0, 0.0, 0.0, 0.0)
    for category in range(len(starts) - 1):
        members = entries[starts[category] : starts[category + 1]]
        if evidence.n_classes:
            weight, squared_sums = _add_classes(evidence, target, rows, members, in_category, in_node)
        else:
            weight = total = 0.0
            for index in range(len(members)):
                row = rows[position(members[index])]
                own, difference = weight_of(evidence, row), target[row] - pivot
                weight += own
                total += own * difference
                powers = with_row(powers, own, difference)
            squared_sums = total * total
        size = weight if evidence.weights_count_rows else float(len(members))
        n_rows += size
        singletons += size == 1
        inverse_sizes += 1 / size
        between += squared_sums / weight
        node_weight += weight

    if evidence.n_classes:
        spread = spread_of_classes(in_node)
        for label in range(evidence.n_classes):
            between -= in_node[label] ** 2 / node_weight
            in_node[label] = 0.0
    else:
        spread = spread_of_amounts(*powers)
        between -= powers.total**2 / node_weight
    explained = between / spread.scatter if spread.scatter else 0.0
    return Association(n_rows, float(len(starts) - 1), singletons, inverse_sizes, explained, spread)


@inlined
def _add_classes(
    evidence: ScreenedRows, target: Floats, rows: Ints, members: Ints, in_category: Floats, in_node: Floats
) -> tuple[Any, Any]:
    """Add one category's rows to `in_node`. Returns its weight, and the sum of its classes' squared weights."""
    for index in range(len(members)):
        row = rows[position(members[index])]
        in_category[np.uint32(target[row])] += weight_of(evidence, row)
    weight = squared_sums = 0.0
    by_row = len(members) < len(in_category)  # so that a small category costs no more among many classes
    for index in range(len(members) if by_row else len(in_category)):
        label = np.uint32(target[rows[position(members[index])]] if by_row else index)
        weight += in_category[label]
        squared_sums += in_category[label] ** 2
        in_node[label] += in_category[label]
        in_category[label] = 0.0
    return weight, squared_sums
