"""From a candidate tree over bins to the splits of a `Tree` over the table's own values."""

from collections import deque
from typing import NamedTuple

import numpy as np

from boxwood.binning.cut_points import cut_points, short_decimals
from boxwood.data.sample import Sample
from boxwood.growers.compact.nodes import LEAF, NO_FORMULA, CandidateTree
from boxwood.growers.compact.table import SearchTable
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.splitting.oblique.formula import Formula, terms_table
from boxwood.tree.build import BinarySplit, build_tree, leaf_nodes, set_split, set_statistics
from boxwood.tree.missing import UNDECIDED
from boxwood.tree.structure import NO_COLUMN, Levels, Tree


class SearchedPart(NamedTuple):
    """The rows and columns of the sample that the search sees. It numbers both from 0."""

    rows: Ints
    columns: Ints
    values: Array  # dense, rows by columns


def assemble_tree(
    candidate: CandidateTree, sample: Sample, part: SearchedPart, table: SearchTable, formulas: dict[int, Formula]
) -> Tree:
    """The candidate must have been run on all of the part's rows. The tree has no predictions or impurities yet."""
    n_nodes = len(candidate.nodes)
    nodes = leaf_nodes(n_nodes)
    sample_weight = sample.weights()[part.rows]
    levels = [Levels()]
    terms: dict[int, Formula] = {}
    # A threshold will lie between these two.
    highest_left = np.zeros(n_nodes)
    lowest_right = np.zeros(n_nodes)
    threshold_nodes = []

    waiting = deque([(0, np.arange(len(part.rows)))])
    for node in range(n_nodes):
        source, rows = waiting.popleft()
        set_statistics(nodes, node, len(rows), sample_weight[rows].sum(), 0.0)
        found = candidate.nodes[source]
        if found["column"] == LEAF:
            continue
        is_oblique = found["formula"] != NO_FORMULA
        if is_oblique:
            formula = formulas[int(found["formula"])]
            terms[node] = formula.renumbered(part.columns)
            feature = NO_COLUMN
            values = formula.values(part.values, rows)
        else:
            feature = part.columns[found["column"]]
            values = part.values[rows, found["column"]]

        # In a `Tree`, the least value or the first category goes left. The search may have it either way.
        children = [found["left"], found["left"] + 1]
        goes_right = candidate.goes_right(source, table.binned.codes, rows)
        if goes_right[np.nanargmin(values)]:
            goes_right = ~goes_right
            children.reverse()

        is_missing = np.isnan(values)
        split = BinarySplit(
            feature=feature,
            threshold=np.inf,  # and so it stays, if only missing values go right
            first_child=node + 1 + len(waiting),
            missing_child=goes_right[is_missing.argmax()] if is_missing.any() else UNDECIDED,
        )
        set_split(nodes, node, split)
        waiting.append((children[0], rows[~goes_right]))
        waiting.append((children[1], rows[goes_right]))

        known_values = values[~is_missing]
        known_goes_right = goes_right[~is_missing]
        if not is_oblique and table.columns[found["column"]]["is_categorical"]:
            levels.append(_levels(node, known_values, known_goes_right))
        elif known_goes_right.any():
            highest_left[node] = known_values[~known_goes_right].max()
            lowest_right[node] = known_values[known_goes_right].min()
            threshold_nodes.append(node)

    axis = np.array([node for node in threshold_nodes if node not in terms], np.intp)
    oblique = np.array([node for node in threshold_nodes if node in terms], np.intp)
    nodes.threshold[axis] = cut_points(sample.schema, nodes.feature[axis], highest_left[axis], lowest_right[axis])
    nodes.threshold[oblique] = short_decimals(highest_left[oblique], lowest_right[oblique])
    all_levels = Levels._make(np.concatenate(field, dtype=np.int32) for field in zip(*levels, strict=True))
    return build_tree(nodes, sample.schema.width, sample.n_classes, levels=all_levels, terms=terms_table(terms))


def _levels(node: int, categories: Floats, goes_right: Flags) -> Levels:
    """The child of each category that the node's rows have."""
    codes = categories.astype(np.intp)
    child = np.full(codes.max() + 1, -1)
    child[codes] = goes_right
    present = np.flatnonzero(child >= 0)
    return Levels(np.full(len(present), node), present, child[present])
