"""A node's `Association` with a column, from the column's sorted entries."""

from typing import Any

import numpy as np

from boxwood.growing.association import Association, reliability, spread_of_amounts, spread_of_classes
from boxwood.growing.lists import position
from boxwood.growing.screening import Evidence
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined


def make_tally(evidence: Evidence) -> Floats:
    """One thread's weights by class: in a category, and in the node. They are 0 between uses."""
    return np.zeros((2, evidence.n_classes + 16))  # padded, so that two threads share no cache line


@inlined
def node_reliability(evidence: Evidence, rows: Ints, entries: Ints, starts: Ints, tally: Floats) -> float:
    """Category g has the entries from `starts[g]` to `starts[g + 1]`."""
    best = 0.0
    for output in range(len(evidence.target)):
        association = _association(evidence, evidence.target[output], rows, entries, starts, tally)
        best = max(best, reliability(association, evidence.design_effect))
    return best


@inlined
def _association(
    evidence: Evidence, target: Floats, rows: Ints, entries: Ints, starts: Ints, tally: Floats
) -> Association:
    """The scatter between categories is Σ |sum|² / weight over them, less the same for the whole node."""
    in_category, in_node = tally[0, : evidence.n_classes], tally[1, : evidence.n_classes]
    pivot = 0.0 if evidence.n_classes else _mean(evidence, target, rows, entries)
    n_rows = singletons = inverse_sizes = between = node_weight = squares = fourth_powers = 0.0
    for category in range(len(starts) - 1):
        members = entries[starts[category] : starts[category + 1]]
        weight = total = squared_sums = 0.0
        for index in range(len(members)):
            row = rows[position(members[index])]
            own = evidence.weight[row]
            weight += own
            if evidence.n_classes:
                label = np.uint32(target[row])
                squared_sums += own * (2 * in_category[label] + own)
                in_category[label] += own
                in_node[label] += own
            else:
                residual = target[row] - pivot
                total += own * residual
                squares += own * residual**2
                fourth_powers += own * residual**4
        if evidence.n_classes:
            _clear(in_category, target, rows, members)
        size = weight if evidence.weights_count_rows else float(len(members))
        n_rows += size
        singletons += size == 1
        inverse_sizes += 1 / size
        between += (squared_sums + total * total) / weight
        node_weight += weight

    spread = (
        spread_of_classes(in_node) if evidence.n_classes else spread_of_amounts(node_weight, squares, fourth_powers)
    )
    for slot in range(evidence.n_classes):
        between -= in_node[slot] ** 2 / node_weight
        in_node[slot] = 0.0
    explained = between / spread.scatter if spread.scatter else 0.0
    return Association(n_rows, float(len(starts) - 1), singletons, inverse_sizes, explained, spread)


@inlined
def _clear(in_category: Floats, target: Floats, rows: Ints, members: Ints) -> None:
    if len(members) < len(in_category):
        for index in range(len(members)):
            in_category[np.uint32(target[rows[position(members[index])]])] = 0.0
    else:
        for label in range(len(in_category)):
            in_category[label] = 0.0


@inlined
def _mean(evidence: Evidence, target: Floats, rows: Ints, entries: Ints) -> Any:
    first = target[rows[position(entries[0])]]
    weight = total = 0.0
    for index in range(len(entries)):
        row = rows[position(entries[index])]
        weight += evidence.weight[row]
        total += evidence.weight[row] * (target[row] - first)
    return first + total / weight
