"""Choosing a tree's size by cross-validating its cost-complexity sequence, as rpart does."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxwood.pruning.cost_complexity import TIE, collapse_alphas, pruning_path
from boxwood.pruning.node_losses import Losses
from boxwood.runtime.arrays import Floats
from boxwood.runtime.progress import progress_watcher, unwatched
from boxwood.runtime.threads import run_tasks
from boxwood.tree.risk import node_risk
from boxwood.tree.structure import Tree

# Every size is tried up to this many; beyond, sizes about 2% apart.
EVERY_SIZE_UP_TO = 100
SIZE_STEP = 1.02


class Trial(NamedTuple):
    """A tree that was grown without some rows, and how it does on them."""

    tree: Tree
    losses: Losses
    weight: float
    rows: float  # their effective number, which sets the standard error


def prune_by_validation(
    tree: Tree, try_fold: Callable[[int], Trial], n_folds: int, side_by_side: int, within_one_error: bool
) -> Tree:
    """The result carries the curve of error against size."""
    risk = node_risk(tree)
    alphas = collapse_alphas(tree, tree.split_gains(risk))
    path = pruning_path(tree, risk, alphas)
    steps = np.where(path.leaves <= EVERY_SIZE_UP_TO, -path.leaves, np.floor(np.log(path.leaves) / np.log(SIZE_STEP)))
    tried = np.flatnonzero(np.diff(steps, prepend=np.inf))
    # Each size is best over a range of alphas. Its geometric middle stands for it in the folds' own trees.
    probes = np.append(np.sqrt(path.alphas[:-1]) * np.sqrt(path.alphas[1:]), np.inf)[tried]

    sums, sizes, watcher = np.zeros((n_folds, len(probes), 2)), np.zeros((n_folds, 2)), progress_watcher()

    def score_fold(worker: int, fold: int) -> None:
        with unwatched():
            trial = try_fold(fold)
        sums[fold], sizes[fold] = _losses_at(trial.tree, probes, trial.losses), (trial.weight, trial.rows)
        if watcher and worker == 0:
            watcher((fold + 1) / n_folds)

    run_tasks(score_fold, range(n_folds), side_by_side)
    scored_weight, scored_rows = sizes.sum(axis=0)
    error, square = sums.sum(axis=0).T / scored_weight
    standard_error = np.sqrt(np.maximum(square - error**2, 0) / scored_rows)
    best = np.argmin(error)
    good_enough = error[best] * (1 + TIE) + within_one_error * standard_error[best]
    chosen = tried[np.flatnonzero(error <= good_enough)[-1]]
    curve = np.column_stack((path.leaves[tried], path.alphas[tried], path.impurities[tried], error, standard_error))
    return replace(
        tree.collapsed(alphas <= path.alphas[chosen] * (1 + TIE)), size_curve=np.array(curve[::-1], np.float64)
    )


def _losses_at(tree: Tree, probes: Floats, losses: Losses) -> Floats:
    """A node is a leaf from its own alpha up to its parent's, so each adds its loss to a run of the probes."""
    alphas = collapse_alphas(tree, tree.split_gains(node_risk(tree)))
    first = np.searchsorted(probes * (1 + TIE), alphas)
    end = np.append(len(probes), first[tree.parent[1:]])
    is_ever_a_leaf = first < end
    changes = np.zeros((len(probes) + 1, 2))
    for moment in range(2):
        passing, staying = losses.passing[:, moment] * is_ever_a_leaf, losses.staying[:, moment]
        changes[:, moment] = np.bincount(first, passing - staying, len(changes)) - np.bincount(
            end, passing, len(changes)
        )
        changes[0, moment] += staying.sum()
    return np.maximum(np.cumsum(changes, axis=0)[:-1], 0)
