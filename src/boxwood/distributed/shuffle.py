"""Moving each deferred node's rows to one worker, and growing its subtree there."""

from itertools import pairwise

import dask
import numpy as np

from boxwood.distributed.graphs import Lazy, graph_constant, group_bounds, lazy_call
from boxwood.distributed.histograms.blocks import RoutingTable, RowSelection
from boxwood.distributed.histograms.subtrees import SubtreeGrower, SubtreeRows, merge_rows, subtree_rows
from boxwood.runtime.arrays import Array, Ints
from boxwood.tree.structure import Tree

# Rows are shuffled in stages, each with at most this many outputs, so that tasks do not number blocks times outputs.
FAN_OUT = 32


def grow_subtrees(
    blocks: list[Lazy],
    selection: RowSelection,
    routing: RoutingTable,
    nodes: Array,
    grower: SubtreeGrower,
    rows_per_task: int,
) -> list[Tree]:
    """A subtree for each of `nodes`, which are the nodes that `routing` wants, in its order."""
    bounds = np.array(group_bounds((nodes["end"] - nodes["start"]).tolist(), rows_per_task))
    lazy_selection = graph_constant(selection)
    lazy_routing = graph_constant(routing)
    lazy_grower = graph_constant(grower)
    inputs = [[lazy_call(subtree_rows, block, lazy_selection, lazy_routing)] for block in blocks]
    tasks = [
        lazy_call(_grow_each, parts, nodes[first:end], lazy_grower)
        for parts, (first, end) in zip(_shuffled(inputs, bounds), pairwise(bounds), strict=True)
    ]
    return [tree for trees in dask.compute(*tasks) for tree in trees]


def _shuffled(inputs: list[list[Lazy]], bounds: Ints) -> list[list[Lazy]]:
    """For each range of nodes between `bounds`, the parts that hold its rows. One task divides each list of inputs."""
    if len(bounds) == 2:
        return [[part for parts in inputs for part in parts]]
    stage_bounds = np.linspace(0, len(bounds) - 1, min(FAN_OUT + 1, len(bounds))).round().astype(int)
    divided = [lazy_call(_divide, parts, bounds[stage_bounds], n_results=len(stage_bounds) - 1) for parts in inputs]
    outputs = []
    for output, (first, last) in enumerate(pairwise(stage_bounds)):
        parts = [results[output] for results in divided]
        next_inputs = [parts[start : start + FAN_OUT] for start in range(0, len(parts), FAN_OUT)]
        outputs += _shuffled(next_inputs, bounds[first : last + 1])
    return outputs


def _divide(parts: list[SubtreeRows], bounds: Ints) -> list[SubtreeRows]:
    return merge_rows(parts).divided(bounds)


def _grow_each(parts: list[SubtreeRows], nodes: Array, grower: SubtreeGrower) -> list[Tree]:
    rows = merge_rows(parts)
    rows_of_nodes = rows.divided(rows.node[0] + np.arange(len(nodes) + 1))
    return list(map(grower.grow, nodes, rows_of_nodes))
