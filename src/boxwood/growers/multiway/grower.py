"""Growing a multiway tree depth first. A subclass says how columns are scored and which one wins."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from boxwood.criteria.entropy import Entropy
from boxwood.data.sample import Sample
from boxwood.growers.multiway.assembly import Grouping, assemble
from boxwood.growers.multiway.contingency import line_width
from boxwood.growers.multiway.discrete_table import discretise
from boxwood.growers.multiway.partition import partition, summarise_root
from boxwood.growers.multiway.records import LEAF, MULTIWAY_NODE, NO_CUT, OUT_OF_MEMORY, PartialTree, SplitLimits
from boxwood.growers.multiway.weights import growth_counts
from boxwood.growers.multiway.workspace import MultiwayWorkspace, make_workspace
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.progress import progress_watcher
from boxwood.runtime.threads import run_tasks
from boxwood.tree.node_statistics import with_statistics
from boxwood.tree.structure import Tree

FEWEST_CELLS_FOR_THREADS = 30_000
INITIAL_NODES = 256
INITIAL_ROW_COPIES = 4
SPARE_LINES = 4  # of the contingency table, for the sums that a scan or a test keeps
NO_GROUPING = np.empty(0, np.int64)

# Generators stand in for recursion, which a deep tree would exhaust. A task yields each subtask that it needs done,
# and goes on when that is finished.
Task: TypeAlias = Iterator["Task"]


class ColumnSplit(NamedTuple):
    """One column's best split of some rows."""

    column: int
    scores: dict[str, float]  # by name; the last one decides
    stump: Tree


class GrowthState:
    """All that changes while one tree grows."""

    def __init__(self, grower: "MultiwayGrower", rows: Ints, weights: Floats, threads: int) -> None:
        self.table = grower.table
        self.workspaces = [grower.new_workspace() for _ in range(threads)]
        self.scores = np.zeros(len(grower.columns), grower.score_dtype)  # by column, at the node being split
        self.groupings: dict[int, Grouping] = {}  # by node
        capacity = INITIAL_ROW_COPIES * len(rows)
        self.tree = PartialTree(
            nodes=np.zeros(INITIAL_NODES, MULTIWAY_NODE),
            rows=np.resize(rows.astype(np.uint32), capacity),
            weights=np.resize(weights, capacity),
            errors_limit=grower.limits.errors,
            cases_limit=grower.limits.cases,
            rows_limit=grower.limits.rows,
        )
        self.n_nodes = 1
        root = self.tree.nodes[0]
        root["end"] = root["first_free"] = len(rows)
        root["column"] = LEAF
        summarise_root(self.table, self.tree, self.workspaces[0])

    def call_with_memory(self, kernel: Any, node: int, *arguments: Any) -> int:
        """Call a kernel that makes nodes after the existing ones, and enlarge the tree until it has enough."""
        while True:
            result: int = kernel(self.table, self.tree, node, self.n_nodes, *arguments, self.workspaces[0])
            if result != OUT_OF_MEMORY:
                return result
            self._enlarge()

    def _enlarge(self) -> None:
        nodes = self.tree.nodes
        rows = self.tree.rows
        # A kernel does not say which ran out. It can need a node for each code at each level that it descends.
        most_codes = len(self.workspaces[0].group_of_code)
        if len(nodes) < 2 * (self.n_nodes + most_codes) or len(nodes) < len(rows) // 16:
            self.tree = self.tree._replace(nodes=_doubled(nodes))
        else:
            self.tree = self.tree._replace(rows=_doubled(rows), weights=_doubled(self.tree.weights))

    def share_done(self) -> float:
        """For a progress bar: the share of the weight that is in those of the root's children that have been split."""
        root = self.tree.nodes[0]
        children = self.tree.nodes[root["first_child"] :][: root["n_children"]]
        return float(children["weight"][children["column"] != LEAF].sum() / root["weight"])


def _doubled(array: Array) -> Array:
    longer = np.empty(2 * len(array), array.dtype)
    longer[: len(array)] = array
    return longer


class MultiwayGrower(ABC):
    """A `Learner`."""

    score_dtype: ClassVar[np.dtype[np.void]]  # what is found out about a column at a node; it has `is_valid`
    blends_missing: ClassVar[bool] = False  # whether a row with a missing value goes down every branch in part
    cuts_ordered_columns: ClassVar[bool] = False  # whether they get one threshold, and not a branch for each code

    def __init__(self, sample: Sample, max_depth: int | None, max_bins: int | None, threads: int) -> None:
        self.sample = sample
        self.max_depth = max_depth
        self.limits = SplitLimits()
        self.weight = growth_counts(sample)
        self.table, self.highest = discretise(sample, self.weight, max_bins, threads)
        self.columns = np.arange(sample.schema.width)
        self.entropy = Entropy().with_table(len(sample.target))

    @abstractmethod
    def score_columns(self, state: GrowthState, node: int, columns: Ints, workspace: MultiwayWorkspace) -> None:
        """Fill in `state.scores` for these columns."""

    @abstractmethod
    def choose_split(self, state: GrowthState, node: int) -> bool:
        """Set the node's column and cut from the scores, and say whether there is a split to make."""

    @abstractmethod
    def named_scores(self, score: Record) -> dict[str, float]:
        """For a trace."""

    def cut_of(self, score: Record) -> int:
        return NO_CUT

    def grouping(self, state: GrowthState, node: int) -> Grouping | None:
        """Which codes of the node's column share a branch, if any do."""
        return None

    def prune_subtree(self, state: GrowthState, node: int) -> Task:
        """Called when the node's subtree is complete."""
        return iter(())

    def grow(self, chosen: Flags | None, threads: int) -> Tree:
        rows = np.arange(len(self.weight)) if chosen is None else np.flatnonzero(chosen)
        state = GrowthState(self, rows, self.weight[rows], threads)
        stack = []
        if state.tree.nodes["is_splittable"][0]:
            stack.append(self._grow_subtree(state, node=0, depth=0))
        watcher = progress_watcher()
        while stack:
            subtask = next(stack[-1], None)
            if subtask is None:
                stack.pop()
            else:
                stack.append(subtask)
            if watcher and len(stack) == 1:
                watcher(state.share_done())
        sample = self.sample if chosen is None else self.sample.select(chosen)
        return self._finished_tree(state, sample, self.weight[rows])

    def _grow_subtree(self, state: GrowthState, node: int, depth: int) -> Task:
        self.score_node(state, node)
        if not self.choose_split(state, node):
            return
        children = self.split_node(state, node)
        if self.max_depth is None or depth + 1 < self.max_depth:
            is_splittable = state.tree.nodes["is_splittable"][children.start : children.stop].tolist()
            for child in itertools.compress(children, is_splittable):
                yield self._grow_subtree(state, child, depth + 1)
        yield from self.prune_subtree(state, node)

    def score_node(self, state: GrowthState, node: int) -> None:
        threads = len(state.workspaces)
        if threads == 1 or self._n_cells(state.tree.nodes[node]) < FEWEST_CELLS_FOR_THREADS:
            self.score_columns(state, node, self.columns, state.workspaces[0])
            return

        def score_batch(worker: int, columns: Ints) -> None:
            self.score_columns(state, node, columns, state.workspaces[worker])

        n_batches = 2 * threads
        run_tasks(score_batch, [self.columns[first::n_batches].copy() for first in range(n_batches)], threads)

    def _n_cells(self, node: Record) -> int:
        return int(node["end"] - node["start"]) * len(self.columns)

    def split_node(self, state: GrowthState, node: int) -> range:
        """Returns its new children."""
        child_of_group: Ints = NO_GROUPING
        if grouping := self.grouping(state, node):
            state.groupings[node] = grouping
            child_of_group = grouping.child
        first_child = state.n_nodes
        state.n_nodes += state.call_with_memory(partition, node, child_of_group, self.blends_missing)
        return range(first_child, state.n_nodes)

    def _finished_tree(self, state: GrowthState, sample: Sample, weight: Floats) -> Tree:
        """Its weights are on the scale of the sample weights."""
        scale = self.sample.weights().sum() / self.weight.sum()
        nodes = state.tree.nodes[: state.n_nodes].copy()
        nodes["weight"] *= scale
        tree = assemble(nodes, state.groupings, self.table, self.highest, sample, self.blends_missing)
        return with_statistics(tree, sample, weight * scale, self.entropy.impurities)

    def new_workspace(self) -> MultiwayWorkspace:
        table = self.table
        tabulated = table.missing_code[~table.is_ordered] if self.cuts_ordered_columns else table.missing_code
        most_groups = int(tabulated.max(initial=1)) + 1
        return make_workspace(
            n_rows=len(self.weight),
            n_codes=int(table.missing_code.max()) + 1,
            table_shape=(most_groups + SPARE_LINES, line_width(table.n_classes)),
            entropy=self.entropy,
        )

    def column_splits(self, rows: Ints, shares: Floats) -> Iterator[ColumnSplit]:
        """For each column that can split these rows, each of which counts with that share of its weight."""
        weights = self.weight[rows] * shares
        sample = self.sample.select(np.isin(np.arange(len(self.weight)), rows))
        sample = replace(sample, weight=sample.weights() * shares)
        scored = GrowthState(self, rows, weights, threads=1)
        self.score_node(scored, 0)
        for column in np.flatnonzero(scored.scores["is_valid"]).tolist():
            score = scored.scores[column]
            state = GrowthState(self, rows, weights, threads=1)
            state.scores = scored.scores
            state.tree.nodes["column"][0] = column
            state.tree.nodes["cut"][0] = self.cut_of(score)
            self.split_node(state, 0)
            stump = self._finished_tree(state, sample, weights)
            yield ColumnSplit(column=column, scores=self.named_scores(score), stump=stump)
