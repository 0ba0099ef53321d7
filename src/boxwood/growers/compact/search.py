"""Running the search, by successive halving: many rough trees start, and each round improves the better half."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from boxwood.growers.compact.histograms import SplitterWorkspace
from boxwood.growers.compact.local_search import REGROW, REGROWTH, Move, SearchJob, improve_tree
from boxwood.growers.compact.nodes import CandidateTree, single_leaf, words_for
from boxwood.growers.compact.partition import route_rows
from boxwood.growers.compact.workspace import SearchProblem, SearchWorkspace, make_workspaces
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.runtime.progress import progress_watcher
from boxwood.runtime.random_bits import random_bits
from boxwood.runtime.threads import map_tasks
from boxwood.splitting.compare import ROUNDING_OFFSET

Item = TypeVar("Item")
Result = TypeVar("Result")

TRIALS_PER_NODE = 3.0  # in each round
# Trees up to this size get the whole search. Larger ones get less, as each trial costs more and gains less.
FULLY_SEARCHED_LEAVES = 16
# A node of a random trial considers about this many columns, but never a share of them outside the range.
COLUMNS_PER_NODE = 8
FEATURE_FRACTION_RANGE = (0.1, 0.5)
# The move that opens each improvement of a tree.
OPENING_GROWTH = 0.8
OPENING_PASSES = 3

SAMPLED_ROWS_PER_LEAF = 100
SAMPLE_GROWTH = 1.6  # from one round to the next
JUDGING_ROWS_PER_SAMPLED = 25
# Rows are not sampled unless there are this many times more than are wanted.
SAMPLING_MARGIN = 1.5
# Whole trees are ranked in steps of this many tolerances.
RANKING_STEP = 1000


class RandomTrials(NamedTuple):
    per_node: float = 0.0  # on average
    seed: int = 0  # it also seeds the opening move


NO_TRIALS = RandomTrials()


class _Buffers(NamedTuple):
    max_leaves: int
    workspace: SearchWorkspace
    histograms: SplitterWorkspace


class Search:
    """`worker` only says whose buffers to use. A result depends on the other arguments alone, and not on threads."""

    n_candidates = 16
    n_final_rounds = 2  # with the last two candidates
    min_sampled_rows = 1500

    def __init__(self, problem: SearchProblem, seed: int, threads: int) -> None:
        self.problem = problem
        self.seed = seed
        self.threads = threads
        self.n_words: int = words_for(int(problem.table.binned.n_bins.max()))
        n_columns = len(problem.table.columns)
        self.feature_fraction = float(np.clip(COLUMNS_PER_NODE / n_columns, *FEATURE_FRACTION_RANGE))
        self._buffers: dict[int, _Buffers] = {}

    def best_tree(
        self, rows: Ints, budget: int, effort: float, warm_starts: Sequence[CandidateTree] = ()
    ) -> CandidateTree:
        """Each job works on a fresh sample of the rows, whose noise helps a tree out of a local optimum.

        All results are judged on one larger sample.
        """
        n_fresh = max(2, round(self.n_candidates * effort**0.5 * min(1, FULLY_SEARCHED_LEAVES / budget)))
        n_started = n_fresh + len(warm_starts)
        trials_per_node = TRIALS_PER_NODE * effort**0.5 * min(1, 2 * FULLY_SEARCHED_LEAVES / budget)
        sample_size = max(self.min_sampled_rows, SAMPLED_ROWS_PER_LEAF * budget)
        judging_rows = subsample(rows, JUDGING_ROWS_PER_SAMPLED * sample_size)
        n_rounds = math.ceil(math.log2(n_fresh))
        if budget <= 4 * FULLY_SEARCHED_LEAVES:
            n_rounds += self.n_final_rounds - 1

        def start(worker: int, number: int) -> CandidateTree:
            if number >= n_fresh:
                return self.improve(worker, warm_starts[number - n_fresh], judging_rows, budget)
            rough = self.grow(worker, subsample(rows, sample_size, number), budget, number)
            return self.run(worker, rough, judging_rows, Move(budget))

        def advance(worker: int, rank: int) -> CandidateTree:
            seed = (round_number + 1) * n_started + rank
            sampled_rows = subsample(rows, sample_size * SAMPLE_GROWTH**round_number, seed)
            trials = RandomTrials(per_node=trials_per_node, seed=seed)
            improved = self.improve(worker, survivors[rank], sampled_rows, budget, trials)
            if sampled_rows is not judging_rows:
                improved = self.improve(worker, improved, judging_rows, budget)
            return self.best_of([survivors[rank], improved])

        watcher = progress_watcher()
        candidates = self.map(start, range(n_started))
        for round_number in range(n_rounds):
            survivors = self.ranked(candidates)[: max(2, len(candidates) // 2)]
            candidates = self.map(advance, range(len(survivors)))
            if watcher:
                watcher((round_number + 1) / (n_rounds + 1))
        best = self.best_of(candidates)
        return best if judging_rows is rows else self.improve(0, best, rows, budget)

    def grow(self, worker: int, rows: Ints, budget: int, number: int) -> CandidateTree:
        """A rough tree. Number 0 is the greedy one, and the others consider only some of the columns at each node."""
        feature_fraction = 1.0 if number == 0 else self.feature_fraction
        move = Move(budget, kind=REGROW, growth=REGROWTH, n_passes=OPENING_PASSES, feature_fraction=feature_fraction)
        return self.run(worker, self.leaf(), rows, move, RandomTrials(seed=number))

    def improve(
        self, worker: int, tree: CandidateTree, rows: Ints, budget: int, trials: RandomTrials = NO_TRIALS
    ) -> CandidateTree:
        """Grow, prune and refit the tree on these rows, and then run the trials."""
        return self.run(worker, tree, rows, Move(budget, growth=OPENING_GROWTH, n_passes=OPENING_PASSES), trials)

    def run(
        self, worker: int, tree: CandidateTree, rows: Ints, opening: Move, trials: RandomTrials = NO_TRIALS
    ) -> CandidateTree:
        """One call of the kernel. A plain `Move(budget)` only evaluates the tree on these rows, and prunes it."""
        _, workspace, histograms = self._load(worker, tree, opening.budget)
        workspace.rows[: len(rows)] = rows
        limits = self.problem.limits
        min_leaf_rows = math.ceil(limits.min_leaf_rows * len(rows) / len(workspace.rows))
        problem = self.problem._replace(limits=limits._replace(min_leaf_rows=min_leaf_rows))
        job = SearchJob(
            n_rows=len(rows),
            n_nodes=len(tree.nodes),
            opening=opening,
            trials_per_node=float(trials.per_node),
            feature_fraction=self.feature_fraction,
            seed=np.uint64(trials.seed ^ (self.seed << 32)),
        )
        n_nodes = improve_tree(problem, workspace, histograms, job)
        result = slice(workspace.trial, workspace.trial + n_nodes)
        nodes = workspace.pool.nodes[result].copy()
        nodes["left"] -= workspace.trial
        return CandidateTree(nodes=nodes, bitsets=workspace.pool.bitsets[result].copy())

    def ranked(self, trees: Sequence[CandidateTree]) -> list[CandidateTree]:
        """By cost. Of equals, the smaller and then the earlier comes first."""
        step = RANKING_STEP * self.problem.objective.tolerance
        return sorted(trees, key=lambda tree: (int(tree.cost / step + ROUNDING_OFFSET), tree.n_leaves))

    def best_of(self, trees: Sequence[CandidateTree]) -> CandidateTree:
        return self.ranked(trees)[0]

    def predict(self, worker: int, tree: CandidateTree, rows: Ints) -> Floats:
        """Each row's class or mean."""
        workspace = self._load(worker, tree, tree.n_leaves).workspace
        _route_from_root(self.problem.table.binned.codes, workspace, rows)
        return tree.nodes["prediction"][workspace.reached[: len(rows)]]

    def map(self, job: Callable[[int, Item], Result], items: Sequence[Item]) -> list[Result]:
        """`job(worker, item)` for each item, on the search's threads."""
        return map_tasks(job, items, self.threads)

    def leaf(self) -> CandidateTree:
        return single_leaf(self.n_words)

    def _load(self, worker: int, tree: CandidateTree, budget: int) -> _Buffers:
        """The worker's buffers, enlarged if need be, with the tree at the start of the pool."""
        n_leaves = max(budget, tree.n_leaves)
        buffers = self._buffers.get(worker)
        if buffers is None or buffers.max_leaves < n_leaves:
            max_leaves = 2 * n_leaves  # so that a rising budget seldom allocates
            workspace, histograms = make_workspaces(self.problem.table, self.n_words, max_leaves)
            buffers = _Buffers(max_leaves=max_leaves, workspace=workspace, histograms=histograms)
            self._buffers[worker] = buffers
        buffers.workspace.pool.nodes[: len(tree.nodes)] = tree.nodes
        buffers.workspace.pool.bitsets[: len(tree.nodes)] = tree.bitsets
        return buffers


def subsample(rows: Ints, size: float, seed: int = 0) -> Ints:
    """About that many of the rows or, if they are not many more, the very same array."""
    if len(rows) <= SAMPLING_MARGIN * size:
        return rows
    # One row from each of `size` equal stretches, so that a table that is sorted by class is sampled evenly.
    count = int(size)
    edges = np.arange(count + 1) * len(rows) // count
    seeds = np.full(count, seed * 7919, np.uint64)  # a prime, which spreads out consecutive seeds
    fractions = random_bits(seeds, np.arange(count, dtype=np.uint64)) / 2.0**64
    # A fraction can round up to 1, so each stretch is taken to be slightly shorter than it is.
    offsets = (fractions * (np.diff(edges) - 1e-6)).astype(np.intp)
    return np.asarray(rows[edges[:-1] + offsets])


@kernel
def _route_from_root(codes: Ints, workspace: SearchWorkspace, rows: Ints) -> None:
    route_rows(codes, workspace, 0, rows)
