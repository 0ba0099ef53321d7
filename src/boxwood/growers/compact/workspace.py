"""What the search's kernels are given: the problem, which they only read, and one thread's buffers."""

from typing import NamedTuple

import numpy as np

from boxwood.growers.compact.histograms import SplitterWorkspace, make_splitter_workspace
from boxwood.growers.compact.nodes import SEARCH_NODE, NodePool
from boxwood.growers.compact.objective import Objective
from boxwood.growers.compact.table import SearchTable
from boxwood.runtime.arrays import Floats, Ints

MAX_DEPTH = 40


class SearchLimits(NamedTuple):
    """What every tree must obey."""

    min_leaf_rows: int
    max_depth: int  # at most MAX_DEPTH
    is_monotone: bool  # whether any column has a monotone constraint


class SearchProblem(NamedTuple):
    table: SearchTable
    objective: Objective
    limits: SearchLimits


class SearchWorkspace(NamedTuple):
    """The pool begins with the tree that is being improved. A trial is built after it, with its root at `trial`."""

    pool: NodePool
    trial: int
    rows: Ints  # ordered so that each node's rows are consecutive
    spare_rows: Ints  # scratch for partitioning and routing
    reached: Ints  # by a row's position in its node: the leaf that `route_rows` sent it to
    nodes_to_improve: Ints  # the stack of the local search
    node_queue: Ints  # the nodes that one pass, or one pruning, has to visit
    priorities: Floats  # of the entries in `node_queue`, during a pass
    costs_by_size: Floats  # the tables of the dynamic program that prunes


def make_workspaces(table: SearchTable, n_words: int, max_leaves: int) -> tuple[SearchWorkspace, SplitterWorkspace]:
    n_rows = len(table.targets.weight)
    n_slots = table.targets.n_slots
    # Each accepted trial is copied to fresh places, so the tree that is being improved needs several times its size.
    tree_capacity = 8 * max_leaves + 64
    # A trial starts with at most twice its budget of leaves, and its passes add less than three times more.
    trial_leaves = 6 * max_leaves + 16
    capacity = tree_capacity + 4 * trial_leaves
    pool = NodePool(
        nodes=np.empty(capacity, SEARCH_NODE),
        bitsets=np.empty((capacity, n_words), np.uint64),
        sums=np.empty((capacity, n_slots)),
        loss_slopes=np.empty((capacity, n_slots)),
    )
    workspace = SearchWorkspace(
        pool=pool,
        trial=tree_capacity,
        rows=np.empty(n_rows, np.uint32),
        spare_rows=np.empty(n_rows + 1, np.uint32),
        reached=np.empty(n_rows, np.uint32),
        # Node numbers are always int64, or each helper that takes one would be compiled for two types.
        nodes_to_improve=np.empty(capacity, np.int64),
        node_queue=np.empty(capacity, np.int64),
        priorities=np.empty(capacity),
        # A node has an entry for each leaf below it, so a leaf accounts for one at each level.
        costs_by_size=np.empty(trial_leaves * (MAX_DEPTH + 2)),
    )
    return workspace, make_splitter_workspace(table)
