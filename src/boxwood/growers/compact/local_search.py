"""Improving one tree by local search.

A trial copies a subtree and changes it by a move. It then runs a few passes, each of which grows or refits the copy and
prunes it back to its budget. The copy replaces the subtree whenever its cost is lower.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.growers.compact.histograms import SplitterWorkspace
from boxwood.growers.compact.nodes import LEAF, NodePool, copy_node, copy_split, copy_subtree
from boxwood.growers.compact.partition import partition_rows
from boxwood.growers.compact.pruning import prune_to_budget
from boxwood.growers.compact.tree_pass import PassPlan, run_pass
from boxwood.growers.compact.workspace import SearchProblem, SearchWorkspace
from boxwood.runtime.arrays import Array, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits, random_fraction

# The kinds of move, by what the trial starts from.
KEEP = 0  # the subtree as it is
REGROW = 1  # one leaf
RAISE = 2  # the subtree of one of its children
ROTATE = 3  # a split from further down, with a copy of the whole subtree on each side
REROOT = 4  # a split from further down, with a leaf on each side
MOVE_CHANCES = (0.15, 0.2, 0.05, 0.2, 0.4)
CHANCE_OF_LOOKING_DEEPER = 0.4  # at each level, for the split that ROTATE or REROOT brings to the top
CHANCE_OF_COUNTING_MISTAKES = 0.3

MAX_PASSES = 6
# The splits that a pass adds, per leaf of the budget: to a trial that starts from one or two leaves, and to any other.
REGROWTH = 1.5
GROWTH = 0.7
# A trial's first root considers this share of the usual columns, or it would mostly be the same split again.
ROOT_FEATURE_SHARE = 0.3
# A trial is given up when it is behind by this many times its last pass's gain.
PATIENCE = 2.0
# A subtree with fewer splits gets fewer trials, in proportion.
SPLITS_FOR_ALL_TRIALS = 4
NOT_ACCEPTED = -1

# Each random choice that is made from one seed has its own salt. The last three begin a range, by pass or by level.
NEXT_SEED_SALT = 0
TRIAL_COUNT_SALT = 1
MISTAKES_SALT = 2
MOVE_SALT = 3
PASS_SALT = 8
DEEPER_SALT = 20
SIDE_SALT = 40


class Move(NamedTuple):
    """How one trial goes."""

    budget: int  # the most leaves that the result may have
    kind: int = KEEP
    growth: float = 0.0  # the splits that the first pass adds, per leaf of the budget
    n_passes: int = 1
    feature_fraction: float = 1.0  # the chance that a node considers a column


class SearchJob(NamedTuple):
    """One call of `improve_tree`."""

    n_rows: int  # they are the first in the workspace's `rows`
    n_nodes: int  # of the tree, which is the first in the workspace's pool
    opening: Move  # made at the root, and always accepted, since it brings the tree's statistics up to date
    trials_per_node: float  # the random moves that follow, on average
    feature_fraction: float  # of the random moves
    seed: Any


class _TrialSpec(NamedTuple):
    move: Move
    subtree: int  # the node whose subtree may be replaced
    first_free: int  # where the descendants of an accepted trial go
    is_opening: bool
    seed: Any


@kernel
def improve_tree(
    problem: SearchProblem, workspace: SearchWorkspace, histograms: SplitterWorkspace, job: SearchJob
) -> int:
    """Run trials at each split, from the root down. Returns the number of nodes, which begin at `workspace.trial`."""
    # A helper that both a kernel and another helper call is compiled twice, so the kernel itself calls only this one.
    return _improve_tree(problem, workspace, histograms, job)


@inlined
def _improve_tree(
    problem: SearchProblem, workspace: SearchWorkspace, histograms: SplitterWorkspace, job: SearchJob
) -> int:
    pool = workspace.pool
    budget = job.opening.budget
    root: Any = np.int64(0)  # helpers would be compiled again for a literal
    _reset_root(pool.nodes[root], job.n_rows)
    problem.objective.evaluate_leaf(problem.table.targets, workspace.rows[: job.n_rows], pool, root)
    stack = workspace.nodes_to_improve
    stack[0] = root
    n_stacked = 1
    n_used = job.n_nodes
    unused_leaves = 0  # of the whole tree's budget; any subtree may take them
    seed = job.seed
    while n_stacked > 0 and n_used + 2 * budget <= workspace.trial:
        n_stacked -= 1
        index = stack[n_stacked]
        node = pool.nodes[index]
        seed = random_bits(seed, NEXT_SEED_SALT)
        # A trial that is accepted here may overwrite one that was accepted here before.
        first_free = n_used
        for attempt in range(_trial_count(job, node, index == root, seed)):
            seed = random_bits(seed, NEXT_SEED_SALT)
            is_opening = index == root and attempt == 0
            move = job.opening if is_opening else _random_move(job, node.n_leaves, unused_leaves, seed)
            spec = _TrialSpec(move=move, subtree=index, first_free=first_free, is_opening=is_opening, seed=seed)
            end_of_copy = _run_trial(problem, workspace, histograms, spec)
            if end_of_copy != NOT_ACCEPTED:
                n_used = end_of_copy
                unused_leaves = move.budget - node.n_leaves
        if node.column != LEAF and job.trials_per_node > 0:
            partition_rows(problem.table.binned.codes, workspace, index)
            for child in range(node.left, node.left + 2):
                if pool.nodes[child].column != LEAF:
                    stack[n_stacked] = child
                    n_stacked += 1
    # The ancestors of a replaced subtree still have their old costs.
    prune_to_budget(workspace, root, budget, problem.objective.tolerance)
    return copy_subtree(pool, root, workspace.trial, workspace.trial + 1) - workspace.trial


@inlined
def _reset_root(root: Record, n_rows: int) -> None:
    root.start = 0
    root.end = n_rows
    root.depth = 0
    root.lower = -math.inf
    root.upper = math.inf


@inlined
def _trial_count(job: SearchJob, node: Record, is_root: bool, seed: Any) -> int:
    """The expected count is rounded up or down at random. The root also has the opening."""
    rounding = random_fraction(seed, TRIAL_COUNT_SALT)
    if is_root:
        return 1 + int(job.trials_per_node + rounding)
    share = min(1.0, (node.n_leaves - 1) / SPLITS_FOR_ALL_TRIALS)
    return int(job.trials_per_node * share + rounding)


@inlined
def _random_move(job: SearchJob, n_leaves: int, unused_leaves: int, seed: Any) -> Move:
    kind = KEEP
    remainder = random_fraction(seed, MOVE_SALT) - MOVE_CHANCES[KEEP]
    while remainder >= 0 and kind < len(MOVE_CHANCES) - 1:
        kind += 1
        remainder -= MOVE_CHANCES[kind]
    has_lower_split = n_leaves >= 3
    if kind != KEEP and not has_lower_split:
        kind = REGROW
    return Move(
        budget=n_leaves + unused_leaves,
        kind=kind,
        growth=REGROWTH if kind in (REGROW, REROOT) else GROWTH,
        n_passes=MAX_PASSES,
        feature_fraction=job.feature_fraction,
    )


@inlined
def _run_trial(
    problem: SearchProblem, workspace: SearchWorkspace, histograms: SplitterWorkspace, spec: _TrialSpec
) -> int:
    """Returns the first free place after the accepted copy, or NOT_ACCEPTED."""
    pool = workspace.pool
    tolerance = problem.objective.tolerance
    incumbent = pool.nodes[spec.subtree]
    end_of_trial = _lay_out_trial(pool, workspace.trial, spec)
    end_of_copy = NOT_ACCEPTED
    previous_cost = math.inf
    for number in range(spec.move.n_passes):
        end_of_trial = run_pass(problem, workspace, histograms, end_of_trial, _plan_pass(spec.move, number, spec.seed))
        prune_to_budget(workspace, workspace.trial, spec.move.budget, tolerance)
        cost = pool.nodes[workspace.trial].subtree_cost
        cost_to_beat = incumbent.subtree_cost - tolerance
        if cost < cost_to_beat or (spec.is_opening and number == 0):
            end_of_copy = copy_subtree(pool, workspace.trial, spec.subtree, spec.first_free)
        elif number > 0 and cost - PATIENCE * (previous_cost - cost) > cost_to_beat:
            break
        previous_cost = cost
    return end_of_copy


@inlined
def _plan_pass(move: Move, number: int, seed: Any) -> PassPlan:
    """The first pass only grows. Later ones refit, and every other one grows again."""
    is_first = number == 0
    if is_first:
        growth = move.growth
    elif number % 2 == 0:
        growth = GROWTH
    else:
        growth = 0.0
    is_random = move.feature_fraction < 1
    root_feature_fraction = move.feature_fraction
    if is_random and is_first:
        root_feature_fraction *= ROOT_FEATURE_SHARE
    return PassPlan(
        refits=not is_first,
        n_new_splits=int(move.budget * growth + 0.99),  # rounded up, unless only a rounding error is over
        feature_fraction=move.feature_fraction,
        root_feature_fraction=root_feature_fraction,
        counts_mistakes=is_random and random_fraction(seed, MISTAKES_SALT) < CHANCE_OF_COUNTING_MISTAKES,
        seed=random_bits(seed, PASS_SALT + number),
    )


@inlined
def _lay_out_trial(pool: NodePool, trial: int, spec: _TrialSpec) -> int:
    """Make the move, with the result's root at `trial`. Returns the first free place."""
    kind = spec.move.kind
    root = pool.nodes[trial]
    first_free = trial + 3  # after the root and its children
    copy_node(pool, spec.subtree, trial)
    if kind == REGROW or root.column == LEAF:
        root.column = LEAF
        return first_free
    top = spec.subtree if kind == KEEP else _pick_lower_split(pool.nodes, spec.subtree, kind != RAISE, spec.seed)
    copy_split(pool, top, trial)
    root.left = trial + 1
    for side in range(2):
        if kind == REROOT:
            pool.nodes[root.left + side].column = LEAF
        else:
            source = spec.subtree if kind == ROTATE else pool.nodes[top].left + side
            first_free = copy_subtree(pool, source, root.left + side, first_free)
    return first_free


@inlined
def _pick_lower_split(nodes: Array, start: int, may_look_deeper: bool, seed: Any) -> Any:
    """A random child of `start` that has a split or, by a random walk, such a node further down."""
    index = start
    level = 0
    while True:
        left = nodes[index].left
        tries_right_first = random_fraction(seed, SIDE_SALT + level) < 0.5
        first = left + 1 if tries_right_first else left
        second = left if tries_right_first else left + 1
        if nodes[first].column != LEAF:
            index = first
        elif nodes[second].column != LEAF:
            index = second
        else:
            return index
        level += 1
        if not may_look_deeper or random_fraction(seed, DEEPER_SALT + level) >= CHANCE_OF_LOOKING_DEEPER:
            return index
