"""Growing a multiway tree depth-first. A subclass says how columns are scored and which one wins."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.data.sample import Sample
from boxwood.growers.multiway.assembly import Grouping, assemble
from boxwood.growers.multiway.coding import code_table, growth_counts
from boxwood.growers.multiway.drafts import DRAFT, LEAF, OUT_OF_ROOM, SCORE, Draft, divide, open_root
from boxwood.growers.multiway.many_valued import many_valued_columns
from boxwood.growers.multiway.tables import Room, make_room
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.progress import progress_watcher
from boxwood.runtime.threads import run_tasks
from boxwood.splitting.running_sums.logs import n_ln_n_table
from boxwood.tree.structure import Tree

FEWEST_SHARED_CELLS = 30_000
NO_GROUPS = np.empty(0, np.int64)


class Work:
    """One tree's changing state."""

    def __init__(self, learner: "Multiway", rows: Ints, weights: Floats, threads: int) -> None:
        self.coded = learner.coded
        self.rooms = [make_room(self.coded, learner.most_groups, learner.n_ln_n) for _ in range(threads)]
        self.draft = Draft(
            np.zeros(256, DRAFT), np.resize(rows.astype(np.uint32), 4 * len(rows)), np.resize(weights, 4 * len(rows))
        )
        root = self.draft.nodes[0]
        root["end"], root["free"], root["column"] = len(rows), len(rows), LEAF
        self.n_nodes = 1
        self.scores = np.zeros(len(self.coded.n_codes), SCORE)
        self.groupings: dict[int, Grouping] = {}
        open_root(self.coded, self.draft, self.rooms[0])

    def with_room(self, kernel: Any, node: int, *arguments: Any) -> int:
        """Call a kernel that makes nodes after the existing ones, with more memory until it has enough."""
        while (result := kernel(self.coded, self.draft, node, self.n_nodes, *arguments, self.rooms[0])) == OUT_OF_ROOM:
            nodes, rows, weights = self.draft
            # A kernel can need a node per code at each level that it descends.
            if len(nodes) < 2 * (self.n_nodes + len(self.rooms[0].slot_of)) or len(nodes) < len(rows) // 16:
                self.draft = self.draft._replace(nodes=_doubled(nodes))
            else:
                self.draft = self.draft._replace(rows=_doubled(rows), weights=_doubled(weights))
        return int(result)


def _doubled(array: Array) -> Array:
    longer = np.empty(2 * len(array), array.dtype)
    longer[: len(array)] = array
    return longer


class Multiway(ABC):
    """A `Learner`."""

    shares_missing = False
    tabulates_ordered = True

    def __init__(self, sample: Sample, max_depth: int | None, max_bins: int | None, threads: int) -> None:
        self.sample, self.max_depth = sample, max_depth
        self.weight = growth_counts(sample)
        self.coding = code_table(sample, self.weight, max_bins, threads)
        self.coded = self.coding.coded
        self.columns = np.arange(sample.schema.width)
        self.most_groups = int(self.coded.n_codes[self.tabulates_ordered | ~self.coded.is_ordered].max(initial=1)) + 1
        self.n_ln_n = n_ln_n_table(len(sample.target))
        self.is_many_valued = many_valued_columns(sample)

    @abstractmethod
    def score(self, work: Work, node: int, columns: Ints, room: Room) -> None:
        """Fill in `work.scores` for some columns."""

    @abstractmethod
    def choose(self, work: Work, node: int) -> bool:
        """Set the node's column and cut from the scores, unless it is to stay a leaf."""

    def splittable(self, nodes: Array) -> Flags:
        return nodes["errors"] > 0

    def grouping(self, work: Work, node: int) -> Grouping | None:
        """Which codes share a branch, if any do."""
        return None

    def review(self, work: Work, node: int) -> Iterator[Any]:
        """Called when the node's subtree is complete. May yield further `build`s."""
        return iter(())

    def grow(self, chosen: Flags | None, threads: int) -> Tree:
        rows = np.arange(len(self.weight)) if chosen is None else np.flatnonzero(chosen)
        work = Work(self, rows, self.weight[rows], threads)
        # Generators stand in for recursion, which a deep tree would exhaust.
        stack = [self.build(work, 0, 0)] if self.splittable(work.draft.nodes[:1])[0] else []
        watcher = progress_watcher()
        while stack:
            below = next(stack[-1], None)
            stack.pop() if below is None else stack.append(below)
            if watcher and len(stack) == 1:
                watcher(self._share_done(work))
        return self._assemble(work, self.sample if chosen is None else self.sample.select(chosen), self.weight[rows])

    def _share_done(self, work: Work) -> float:
        nodes = work.draft.nodes
        children = nodes[nodes["first_child"][0] :][: nodes["n_children"][0]]
        return float(children["weight"][children["column"] != LEAF].sum() / nodes["weight"][0])

    def build(self, work: Work, node: int, depth: int) -> Iterator[Any]:
        self.score_all(work, node)
        if not self.choose(work, node):
            return
        children = self.divide(work, node)
        if self.max_depth is None or depth + 1 < self.max_depth:
            for child in self.splittable(work.draft.nodes[children.start : children.stop]).nonzero()[0].tolist():
                yield self.build(work, children.start + child, depth + 1)
        yield from self.review(work, node)

    def score_all(self, work: Work, node: int) -> None:
        record, threads = work.draft.nodes[node], len(work.rooms)
        if threads == 1 or (record["end"] - record["start"]) * len(self.columns) < FEWEST_SHARED_CELLS:
            self.score(work, node, self.columns, work.rooms[0])
        else:
            shares = [self.columns[first :: 2 * threads].copy() for first in range(2 * threads)]
            run_tasks(lambda worker, share: self.score(work, node, share, work.rooms[worker]), shares, threads)

    def divide(self, work: Work, node: int) -> range:
        if grouping := self.grouping(work, node):
            work.groupings[node] = grouping
        count = work.with_room(divide, node, grouping.group if grouping else NO_GROUPS, self.shares_missing)
        work.n_nodes += count
        return range(work.n_nodes - count, work.n_nodes)

    def _assemble(self, work: Work, sample: Sample, weight: Floats) -> Tree:
        """The finished tree's weights are on the scale of the sample weights."""
        scale = self.sample.weights().sum() / self.weight.sum()
        nodes = work.draft.nodes[: work.n_nodes].copy()
        nodes["weight"] *= scale
        return assemble(nodes, work.groupings, self.coding, sample, weight * scale, self.shares_missing)

    def stumps(self, rows: Ints, shares: Floats) -> Iterator[tuple[int, Any, Tree]]:
        """For a trace: each column that can split these rows, its score, and that split as a tree."""
        weights = self.weight[rows] * shares
        sample = self.sample.select(np.isin(np.arange(len(self.weight)), rows))
        sample = replace(sample, weight=sample.weights() * shares)
        scored = Work(self, rows, weights, 1)
        self.score_all(scored, 0)
        for column in np.flatnonzero(scored.scores["is_valid"]).tolist():
            work = Work(self, rows, weights, 1)
            work.scores, root = scored.scores, work.draft.nodes[0]
            root["column"], root["cut"] = column, scored.scores["cut"][column]
            self.divide(work, 0)
            yield column, scored.scores[column], self._assemble(work, sample, weights)
