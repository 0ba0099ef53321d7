"""`max_leaf_nodes="auto"`: trees of rising size are scored on held-out rows until they stop improving."""

from typing import NamedTuple

import numpy as np

from boxwood.growers.compact.nodes import LEAF, CandidateTree
from boxwood.growers.compact.search import RandomTrials, Search, subsample
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.progress import progress_watcher

# Powers of √2 up to 2,048, and more of the small sizes.
SIZES = sorted({round(2 ** (step / 2)) for step in range(23)} | {5, 7, 9, 13, 19, 27})
ALWAYS_TRIED_LEAVES = 16
GIVE_UP_AT = 3.0  # times the best size so far
# Up to this size every node gets a trial. Larger trees get that many trials in all.
FULLY_TRIED_LEAVES = 24
# A fold's tree is grown on a sample of its training rows.
ROWS_PER_LEAF = 400
MIN_ROWS = 20_000
MAX_ROWS = 200_000
# Doubling a tree's size must lower its error by this many standard errors, beside the objective's `doubling_gain`.
STANDARD_ERRORS = 0.2
# A slow gain may yet add up, so the test for going on is milder than that for choosing.
STRICTNESS_TO_GO_ON = 0.5


class SearchFold(NamedTuple):
    training_rows: Ints
    held_out_rows: Ints


class SizeScore(NamedTuple):
    """Of one leaf budget. Errors are per unit of weight, in the search's units."""

    size: int
    training_error: float
    error: float  # on the held-out rows
    standard_error: float
    trees: list[CandidateTree]  # one for each fold


class _FoldScore(NamedTuple):
    """One fold's tree, and its parts of the means over all folds."""

    tree: CandidateTree
    training_error: float
    error: float
    squared_error: float  # of each held-out row's error


def size_curve(search: Search, folds: list[SearchFold], max_leaves: int, effort: float) -> list[SizeScore]:
    """Each fold's tree grows out of its tree of the size before, unless a fresh one is better."""
    table = search.problem.table
    objective = search.problem.objective
    held_out_weight = sum(table.targets.weight[fold.held_out_rows].sum() for fold in folds)
    sizes = [size for size in SIZES if size < max_leaves]
    if max_leaves <= SIZES[-1]:
        sizes.append(max_leaves)

    def score_fold(worker: int, number: int) -> _FoldScore:
        training_rows, held_out_rows = folds[number]
        rows = subsample(training_rows, min(max(MIN_ROWS, ROWS_PER_LEAF * size), MAX_ROWS))
        trials = RandomTrials(per_node=effort * min(1.0, FULLY_TRIED_LEAVES / size), seed=size)
        tree = search.improve(worker, trees[number], rows, size, trials)
        if size > 2 and step % 2 == 1:  # a fresh tree at every size would take too long
            tree = search.best_of([tree, search.grow(worker, rows, size, 0)])
        errors = objective.row_errors(table.targets, held_out_rows, search.predict(worker, tree, held_out_rows))
        shares = table.targets.weight[held_out_rows] / held_out_weight
        leaves = tree.nodes[tree.nodes["column"] == LEAF]
        return _FoldScore(
            tree=tree,
            training_error=leaves["error"].sum() / leaves["weight"].sum() / len(folds),
            error=(shares * errors).sum(),
            squared_error=(shares * errors**2).sum(),
        )

    watcher = progress_watcher()
    trees = [search.leaf()] * len(folds)
    curve = []
    for step, size in enumerate(sizes):
        scores = search.map(score_fold, range(len(folds)))
        trees = [score.tree for score in scores]
        error = sum(score.error for score in scores)
        variance = max(sum(score.squared_error for score in scores) - error**2, 0)
        curve.append(
            SizeScore(
                size=size,
                training_error=sum(score.training_error for score in scores),
                error=error,
                standard_error=np.sqrt(variance / held_out_weight),
                trees=trees,
            )
        )
        if _is_finished(curve, objective.doubling_gain, table.targets.weight.sum()):
            break
        if watcher:
            watcher(step / len(sizes))
    return curve


def choose_size(curve: list[SizeScore], doubling_gain: float, strictness: float = 1.0) -> int:
    """The position in the curve of the least error, after a penalty for each doubling of the size."""
    errors = np.array([score.error for score in curve])
    sizes = np.array([score.size for score in curve])
    # Errors are compared in single precision, so that rounding breaks no tie.
    best = curve[np.argmin(errors.astype(np.float32))]
    penalty = doubling_gain * np.sqrt(curve[0].error * best.error) + STANDARD_ERRORS * best.standard_error
    penalised = errors + strictness * penalty * np.log2(sizes)
    return int(np.argmin(penalised.astype(np.float32)))


def _is_finished(curve: list[SizeScore], doubling_gain: float, effective_rows: float) -> bool:
    latest = curve[-1]
    if latest.error == 0:
        return True
    if latest.size < ALWAYS_TRIED_LEAVES:
        return False
    if all(tree.n_leaves < latest.size / 2 for tree in latest.trees):  # a larger budget would go unused
        return True
    if latest.size < effective_rows**0.5 / 4:  # a large table may gain nothing until its leaves are many
        return False
    best = curve[choose_size(curve, doubling_gain, STRICTNESS_TO_GO_ON)]
    return latest.size >= GIVE_UP_AT * best.size


def curve_table(curve: list[SizeScore], chosen: int, n_leaves: int, root_risk: float) -> Floats:
    """As `Tree.size_curve`, in the units of the final tree, whose `n_leaves` stand in for the chosen size."""
    scores = [score for score in curve[:chosen] if score.size < n_leaves]
    scores += [curve[chosen]._replace(size=n_leaves), *curve[chosen + 1 :]]
    sizes = np.array([score.size for score in scores])
    unit = root_risk / (curve[0].training_error or 1.0)
    with np.errstate(invalid="ignore"):  # the unit is infinite if the target's squares overflow
        training_errors = np.array([score.training_error for score in scores]) * unit
        errors = np.array([score.error for score in scores]) * unit
        standard_errors = np.array([score.standard_error for score in scores]) * unit
        gains_per_leaf = np.maximum(-np.diff(training_errors), 0) / np.diff(sizes)
    alphas = np.append(gains_per_leaf, 0.0)
    return np.column_stack((sizes, alphas, training_errors, errors, standard_errors))
