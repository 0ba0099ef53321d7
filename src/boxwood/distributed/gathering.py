"""Moving each small node's rows to one worker, and growing the rest of the tree there."""

from itertools import pairwise

import dask
import numpy as np

from boxwood.distributed.graphs import Lazy, later, runs, shared
from boxwood.distributed.histograms.blocks import Block, Choice, Routes
from boxwood.distributed.histograms.finishing import Finisher, Rows, joined, rows_in
from boxwood.runtime.arrays import Array, Ints
from boxwood.tree.structure import Tree

# Rows are dealt in stages of at most this many piles, so tasks do not number blocks times piles.
FAN_OUT = 32


def finished(
    blocks: list[Lazy], choice: Choice, routes: Routes, nodes: Array, finisher: Finisher, rows_per_task: int
) -> list[Tree]:
    """A subtree for each of `nodes`, whose slots in `routes` are their places."""
    bounds = np.array(runs((nodes["end"] - nodes["start"]).tolist(), rows_per_task))
    wanted, means = shared((choice, routes)), shared(finisher)
    piles = _dealt([[later(_wanted_rows, block, wanted)] for block in blocks], bounds)
    tasks = [
        later(_finish, pile, nodes[first:end], means)
        for pile, (first, end) in zip(piles, pairwise(bounds), strict=True)
    ]
    return [tree for trees in dask.compute(*tasks) for tree in trees]


def _dealt(hands: list[list[Lazy]], bounds: Ints) -> list[list[Lazy]]:
    """For each run of slots between `bounds`, the pieces that hold its rows. One task deals each hand."""
    if len(bounds) == 2:
        return [[piece for hand in hands for piece in hand]]
    marks = np.linspace(0, len(bounds) - 1, min(FAN_OUT + 1, len(bounds))).round().astype(int)
    dealt = [later(_deal, hand, bounds[marks], parts=len(marks) - 1) for hand in hands]
    piles = []
    for pile, (first, last) in enumerate(pairwise(marks)):
        pieces = [parts[pile] for parts in dealt]
        piles += _dealt([pieces[at : at + FAN_OUT] for at in range(0, len(pieces), FAN_OUT)], bounds[first : last + 1])
    return piles


def _wanted_rows(block: Block, wanted: tuple[Choice, Routes]) -> Rows:
    return rows_in(block, *wanted)


def _deal(hand: list[Rows], bounds: Ints) -> list[Rows]:
    return joined(hand).dealt(bounds)


def _finish(pile: list[Rows], nodes: Array, finisher: Finisher) -> list[Tree]:
    rows = joined(pile)
    return list(map(finisher.grow, nodes, rows.dealt(rows.slot[0] + np.arange(len(nodes) + 1))))
