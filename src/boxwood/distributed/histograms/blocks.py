"""A block of coded rows: which of them a tree learns from, and which node each has reached."""

import math
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.runtime.random_bits import random_bits

TILE = 64
SAMPLE_SEED, FOLD_SEED = 2**32, 2**32 + 1  # beyond any tree's
# A row that is due to be drawn more often than this is drawn just that often, since e to the minus rate underflows.
HIGHEST_RATE = 500.0
UNWANTED = -1


class Block(NamedTuple):
    first_row: int  # in the whole table
    codes: Ints  # rows by columns
    target: Array  # class numbers or floats
    weight: Floats | None


def tickets(seed: int, first_row: int, count: int) -> Floats:
    """Uniform numbers that follow from a row's place in the whole table, however that is partitioned."""
    drawn = np.empty(count)
    _draw_tickets(np.uint64(seed), first_row, drawn)
    return drawn


@kernel
def _draw_tickets(seed: np.uint64, first_row: int, drawn: Floats) -> None:
    stream = random_bits(seed, -4)
    for row in range(len(drawn)):
        drawn[row] = np.int64(random_bits(stream, first_row + row) >> np.uint64(11)) / 2.0**53


class Choice(NamedTuple):
    """All rows; or those outside a fold, or in it; or a bag."""

    n_folds: int = 0
    fold: int = 0
    is_held_out: bool = False
    bag_seed: int = 0
    rates: Floats | None = None  # how often a unit of weight is due to be drawn, by class

    def weights(self, block: Block) -> Floats:
        """0 for the rows that are not chosen."""
        count = len(block.target)
        weight = np.ones(count) if block.weight is None else block.weight.copy()
        if self.n_folds:
            folds = (tickets(FOLD_SEED, block.first_row, count) * self.n_folds).astype(np.int32)
            weight *= (folds == self.fold) == self.is_held_out
        if self.rates is not None:
            weight *= self.rates[block.target] if len(self.rates) > 1 else self.rates[0]
            _draw_poisson(tickets(self.bag_seed, block.first_row, count), weight)
        return weight


@kernel
def _draw_poisson(drawn: Floats, rates: Floats) -> None:
    """In place of each rate. Independent Poisson counts are what drawing with replacement tends to."""
    rate, chance_of_none = 0.0, 1.0
    for row in range(len(rates)):
        if rates[row] != rate:
            rate, chance_of_none = rates[row], math.exp(-rates[row])
        count, chance, rest = 0, chance_of_none, drawn[row] - chance_of_none
        while rest >= 0 and chance > 0:
            count += 1
            chance *= rate / count
            rest -= chance
        rates[row] = count if rate <= HIGHEST_RATE else np.floor(rate)


class Routes(NamedTuple):
    """The tree so far, by node. A leaf leads to itself."""

    column: Ints
    first_child: Ints
    first_side: Ints  # in `sides`
    sides: Ints  # for each split, the child of each code
    slot: Ints  # under which number a node's rows are wanted, or `UNWANTED`
    depth: int


def grouped_rows(block: Block, weight: Floats, routes: Routes) -> tuple[Ints, Ints]:
    """The chosen rows of the wanted nodes, slot by slot, and where each slot's begin. Blocks keep no state."""
    slots, starts = np.empty(len(weight), np.int32), np.zeros(int(routes.slot.max()) + 3, np.int64)
    fixed = Routes._make((*map(read_only, routes[:-1]), routes.depth))
    rows = np.empty(len(weight), np.uint32)
    _group(read_only(block.codes), weight, fixed, np.empty(TILE, np.uint32), slots, starts, rows)
    return rows[starts[0] :], starts[:-1] - starts[0]


@kernel
def _group(codes: Ints, weight: Floats, routes: Routes, nodes: Ints, slots: Ints, starts: Ints, rows: Ints) -> None:
    """A counting sort, with the unwanted rows first."""
    for first in range(0, len(weight), TILE):
        size = min(TILE, len(weight) - first)
        for row in range(size):
            nodes[row] = 0
        for _ in range(routes.depth):
            for row in range(size):
                node = nodes[row]
                code = codes[np.uint64(first + row), routes.column[node]]
                nodes[row] = routes.first_child[node] + routes.sides[routes.first_side[node] + code]
        for row in range(size):
            slots[first + row] = slot = (routes.slot[nodes[row]] + 1) * (weight[first + row] > 0)
            starts[np.uint64(slot + 1)] += 1
    for slot in range(1, len(starts)):
        starts[slot] += starts[slot - 1]
    for row in range(len(weight)):
        rows[np.uint64(starts[np.uint32(slots[row])])] = row
        starts[np.uint32(slots[row])] += 1
