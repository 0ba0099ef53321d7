"""Putting a node's table of sums before the same criteria and split finders as sorted rows.

The criterion is given stand-in rows: one for each class that the node has, or one for its mean.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper
from boxwood.distributed.histograms.sums import COUNT, WEIGHT
from boxwood.growers.nodes import link_children, record_leaf
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits
from boxwood.sorting.lists import ColumnSpan
from boxwood.splitting.categorical import best_subset, offer_subset
from boxwood.splitting.category_order import CategoryWorkspace
from boxwood.splitting.compare import FULL_GAIN, discounted, least_winning_gain
from boxwood.splitting.feature_sampling import set_draw_limit
from boxwood.splitting.records import NodeTotals
from boxwood.splitting.running_sums.base import RunningSums
from boxwood.splitting.screening import credited_share
from boxwood.splitting.sorted_scan import offer_cut


class Table(NamedTuple):
    """One node's bins."""

    cells: Floats  # with the classes' emphasis
    residuals: Floats  # the weighted sum of a regression target less the node's mean
    reliabilities: Floats  # by column, for those whose categories are tested
    labels: Ints  # the class of each stand-in row
    entries: Ints  # as long as the node has rows. Finders take a group's size from it, and never read it


@kernel
def link_all(nodes: Array, children: Array, first_id: int, made: Array) -> None:
    for index in range(len(nodes)):
        link_children(nodes[index], made[nodes[index].id], children, first_id)


@kernel
def open_summed(
    criterion: RunningSums, nodes: Array, counts: Ints, losses: Floats, rules: Record, made: Array, values: Floats
) -> None:
    """Each node comes with the span of its stand-ins. `losses` are what those cannot show: the spread about a mean."""
    for index in range(len(nodes)):
        node = nodes[index]
        criterion.summarise(node, values[node.id])
        node.loss += losses[index]
        node.end = node.start + counts[index]
        record_leaf(node, made[node.id], rules)


@kernel
def draw_among(node: Record, varying: Ints, wanted: int, tickets: Ints) -> None:
    for index in range(len(varying)):
        tickets[index] = random_bits(node.seed, varying[index])
    set_draw_limit(node, tickets, len(varying), wanted)


@kernel
def search_table(
    criterion: RunningSums,
    node: Record,
    table: Table,
    bins: BinMapper,
    tried: Ints,
    rules: Record,
    columns: Array,
    groups: CategoryWorkspace,
    subset: Flags,
) -> None:
    """If a category column wins, `subset` has the child of each of its bins that has rows, missing values last."""
    frame, entries = criterion.frame(node), table.entries
    for index in range(len(tried)):
        column = tried[index]
        rank, first = columns[column].rank, bins.starts[column]
        if least_winning_gain(node, column, rank) > FULL_GAIN:
            continue
        gap = np.int64(bins.has_missing_bin[column])
        count = _gather(criterion, frame, node, table, first, bins.starts[column + 1] - first, gap, groups)
        present = frame.n_rows - gap * np.int64(table.cells[first, COUNT])
        view = ColumnSpan(column, 0, present, present, frame.n_rows)  # type: ignore[arg-type]
        if bins.is_category[column]:
            grade = best_subset(criterion, frame, entries, groups, count, node, rules, column)
            share = credited_share(table.reliabilities[column], count, columns[column].free_categories, False)
            if offer_subset(node, view, count, discounted(grade, share), rank):
                for group in range(count):
                    subset[group] = groups.in_best_subset[group] != groups.in_best_subset[0]
            continue
        for with_missing in range(1 + (present < frame.n_rows)):
            side = criterion.clear(frame)
            for step in range(count - 1):
                group = (step - with_missing) % count
                members = entries[groups.starts[group] : groups.starts[group + 1]]
                side = criterion.move_group(frame, side, members, groups.sums[group], 1)
                offer_cut(criterion, frame, side, view, node, rules, columns[column], step < 0, with_missing > 0)


@inlined
def _gather(
    criterion: RunningSums,
    frame: NodeTotals,
    node: Record,
    table: Table,
    first: int,
    size: int,
    gap: Any,
    groups: CategoryWorkspace,
) -> int:
    """Make a group of each bin that has rows, missing values last."""
    count = groups.starts[0] = 0
    for step in range(size):
        place = first + (step + gap) % size
        cell, sums = table.cells[place], groups.sums[count]
        if cell[COUNT]:
            for slot in range(frame.n_slots + 1):
                sums[slot] = 0.0
            for stand_in in range(len(table.labels)):
                slot, amount = criterion.contribution(frame, node.start + stand_in, 0)
                sums[0] += cell[WEIGHT + table.labels[stand_in]]
                sums[slot + 1] += cell[WEIGHT + table.labels[stand_in]] * amount
            sums[1] += table.residuals[place]
            groups.starts[count + 1] = groups.starts[count] + np.int64(cell[COUNT])
            count += 1
    return count
