"""A block of binned rows on a worker: which of them a tree learns from, and which node each has reached."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Flags, Floats, Ints, read_only
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits

ROWS_PER_TILE = 64
# Beyond any tree's seed, so that these draws are independent of every bag.
SAMPLE_SEED = 2**32
FOLD_SEED = 2**32 + 1
# A row that is due to be drawn more often than this is drawn just that often, since e to the minus rate underflows.
MAX_POISSON_RATE = 500.0
UNWANTED = -1


class Block(NamedTuple):
    first_row: int  # in the whole table
    codes: Ints  # rows by columns
    target: Array  # class numbers or floats
    weight: Floats | None


def row_uniforms(seed: int, first_row: int, n_rows: int) -> Floats:
    """Uniform random numbers that follow from a row's place in the whole table, however that is partitioned."""
    uniforms = np.empty(n_rows)
    _draw_uniforms(np.uint64(seed), first_row, uniforms)
    return uniforms


@kernel
def _draw_uniforms(seed: np.uint64, first_row: int, uniforms: Floats) -> None:
    stream = random_bits(seed, -4)  # a salt that no grower uses
    for row in range(len(uniforms)):
        uniforms[row] = np.int64(random_bits(stream, first_row + row) >> np.uint64(11)) / 2.0**53


class RowSelection(NamedTuple):
    """All rows; or those outside a fold, or in it; or a bag."""

    n_folds: int = 0
    fold: int = 0
    is_held_out: bool = False  # whether the fold's rows are wanted, and not the others
    bag_seed: int = 0
    rates: Floats | None = None  # for a bag: how often a unit of weight is due to be drawn, by class

    def weights(self, block: Block) -> Floats:
        """0 for the rows that are not selected."""
        n_rows = len(block.target)
        weight = np.ones(n_rows) if block.weight is None else block.weight.copy()
        if self.n_folds:
            folds = (row_uniforms(FOLD_SEED, block.first_row, n_rows) * self.n_folds).astype(np.int32)
            is_selected = folds == self.fold if self.is_held_out else folds != self.fold
            weight *= is_selected
        if self.rates is not None:
            weight *= self.rates[block.target] if len(self.rates) > 1 else self.rates[0]
            _draw_poisson(row_uniforms(self.bag_seed, block.first_row, n_rows), weight)
        return weight


@kernel
def _draw_poisson(uniforms: Floats, rates: Floats) -> None:
    """Replace each rate by a count, by inversion. Independent Poisson counts are the limit of a bootstrap."""
    rate = 0.0
    chance_of_none = 1.0
    for row in range(len(rates)):
        if rates[row] != rate:
            rate = rates[row]
            chance_of_none = math.exp(-rate)
        count = 0
        chance = chance_of_none
        rest = uniforms[row] - chance
        while rest >= 0 and chance > 0:
            count += 1
            chance *= rate / count
            rest -= chance
        rates[row] = count if rate <= MAX_POISSON_RATE else np.floor(rate)


class RoutingTable(NamedTuple):
    """The tree so far, by node. A leaf leads to itself, so every row can take the same number of steps."""

    column: Ints
    first_child: Ints
    first_side: Ints  # where its entries start in `sides`
    sides: Flags  # for each split, whether each code goes right
    batch_index: Ints  # its place among the nodes whose rows are wanted, or `UNWANTED`
    depth: int  # of the whole tree


def rows_by_node(block: Block, weight: Floats, routing: RoutingTable) -> tuple[Ints, Ints]:
    """The selected rows of the wanted nodes, node by node, and where each node's start.

    Every pass routes the rows from the root again, so that blocks keep no state and a lost one can be made anew.
    """
    # Arrays are read-only once unpickled. Making them so always lets one kernel serve.
    routing = RoutingTable._make((*map(read_only, routing[:-1]), routing.depth))
    n_wanted = int(routing.batch_index.max()) + 1
    groups = np.empty(len(weight), np.int32)
    _find_groups(read_only(block.codes), weight, routing, np.empty(ROWS_PER_TILE, np.uint32), groups)
    ends = np.zeros(n_wanted + 2, np.int64)
    rows = np.empty(len(weight), np.uint32)
    _counting_sort(groups, ends, rows)
    n_unwanted = ends[0]
    return rows[n_unwanted:], ends[:-1] - n_unwanted


@kernel
def _find_groups(codes: Ints, weight: Floats, routing: RoutingTable, nodes: Ints, groups: Ints) -> None:
    """Group 0 has the unwanted rows, and the others are batch indices plus 1."""
    for first_row in range(0, len(weight), ROWS_PER_TILE):
        tile_size = min(ROWS_PER_TILE, len(weight) - first_row)
        _route_tile(codes[first_row : first_row + tile_size], routing, nodes)
        for row in range(tile_size):
            group = routing.batch_index[nodes[row]] + 1
            groups[first_row + row] = group if weight[first_row + row] > 0 else 0


@inlined
def _route_tile(codes: Ints, routing: RoutingTable, nodes: Ints) -> None:
    """The rows go down in step, so that their loads overlap."""
    for row in range(len(codes)):
        nodes[row] = 0
    for _ in range(routing.depth):
        for row in range(len(codes)):
            node = nodes[row]
            code = codes[row, routing.column[node]]
            nodes[row] = routing.first_child[node] + routing.sides[routing.first_side[node] + code]


@kernel
def _counting_sort(groups: Ints, ends: Ints, rows: Ints) -> None:
    """`ends` comes as zeros, with one entry more than there are groups."""
    for row in range(len(groups)):
        ends[np.uint32(groups[row] + 1)] += 1
    for group in range(1, len(ends)):
        ends[group] += ends[group - 1]
    # Each entry is now its group's start, and moves to the end as the group is filled.
    for row in range(len(groups)):
        own = np.uint32(groups[row])
        rows[np.uint64(ends[own])] = row
        ends[own] += 1
