"""Choosing a tree's size by cross-validating its cost-complexity sequence, as rpart does."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxwood.pruning.cost_complexity import TIE, collapse_alphas, pruning_path
from boxwood.pruning.node_losses import LOSS, SQUARED_LOSS, Losses
from boxwood.runtime.arrays import Floats, Ints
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
    weight: float  # of those rows
    rows: float  # their effective number, which sets the standard error


def prune_by_validation(
    tree: Tree, try_fold: Callable[[int], Trial], n_folds: int, side_by_side: int, within_one_error: bool
) -> Tree:
    """The result carries the curve of error against size."""
    risk = node_risk(tree)
    alphas = collapse_alphas(tree, tree.split_gains(risk))
    path = pruning_path(tree, risk, alphas)
    tried = _steps_to_try(path.leaves)
    # Each size is best over a range of alphas. Its geometric middle stands for it in the folds' own trees.
    middles = np.sqrt(path.alphas[:-1]) * np.sqrt(path.alphas[1:])
    probes = np.append(middles, np.inf)[tried]
    error, standard_error = _validated_errors(probes, try_fold, n_folds, side_by_side)

    best = np.argmin(error)
    good_enough = error[best] * (1 + TIE)
    if within_one_error:
        good_enough += standard_error[best]
    smallest_good = tried[np.flatnonzero(error <= good_enough)[-1]]
    pruned = tree.collapsed(alphas <= path.alphas[smallest_good] * (1 + TIE))
    curve = np.column_stack((path.leaves[tried], path.alphas[tried], path.impurities[tried], error, standard_error))
    return replace(pruned, size_curve=np.array(curve[::-1], np.float64))


def _steps_to_try(leaves: Ints) -> Ints:
    """Of a pruning path, the first step in each band of sizes. A small size is a band of its own."""
    band = np.where(leaves <= EVERY_SIZE_UP_TO, -leaves, np.floor(np.log(leaves) / np.log(SIZE_STEP)))
    return np.flatnonzero(np.diff(band, prepend=np.inf))


def _validated_errors(
    probes: Floats, try_fold: Callable[[int], Trial], n_folds: int, side_by_side: int
) -> tuple[Floats, Floats]:
    """For each probed alpha, the mean loss on held-out rows, and its standard error."""
    sums = np.zeros((n_folds, len(probes), 2))
    sizes = np.zeros((n_folds, 2))
    watcher = progress_watcher()

    def score_fold(worker: int, fold: int) -> None:
        with unwatched():
            trial = try_fold(fold)
        sums[fold] = _losses_at(trial.tree, probes, trial.losses)
        sizes[fold] = trial.weight, trial.rows
        if watcher and worker == 0:
            watcher((fold + 1) / n_folds)

    run_tasks(score_fold, range(n_folds), side_by_side)
    scored_weight, scored_rows = sizes.sum(axis=0)
    means = sums.sum(axis=0) / scored_weight
    variance = np.maximum(means[:, SQUARED_LOSS] - means[:, LOSS] ** 2, 0)
    return means[:, LOSS], np.sqrt(variance / scored_rows)


def _losses_at(tree: Tree, probes: Floats, losses: Losses) -> Floats:
    """The losses of the tree as pruned at each of the rising alphas.

    A node is a leaf from its own alpha up to its parent's, so it adds its `passing` loss to a run of the probes. Before
    that run it is split, and adds its `staying` loss. Each run is recorded as a change at its two ends.
    """
    alphas = collapse_alphas(tree, tree.split_gains(node_risk(tree)))
    first = np.searchsorted(probes * (1 + TIE), alphas)
    end = np.append(len(probes), first[tree.parent[1:]])
    is_ever_a_leaf = first < end
    changes = np.zeros((len(probes) + 1, 2))
    for moment in (LOSS, SQUARED_LOSS):
        passing = np.where(is_ever_a_leaf, losses.passing[:, moment], 0.0)
        staying = losses.staying[:, moment]
        at_starts = np.bincount(first, passing - staying, len(changes))
        at_ends = np.bincount(end, passing, len(changes))
        changes[:, moment] = at_starts - at_ends
        changes[0, moment] += staying.sum()
    return np.maximum(np.cumsum(changes, axis=0)[:-1], 0)
