"""The pruning methods that need the rows, with those rows scored where they lie."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxwood.binning.mapper import BinMapper
from boxwood.data.sample import Sample
from boxwood.distributed.graphs import graph_constant, lazy_call, tree_reduce
from boxwood.distributed.histograms.blocks import Block, RowSelection
from boxwood.distributed.learner import DistributedLearner
from boxwood.growers.multiway.error_estimate import confidence_at
from boxwood.pruning.cross_validation import Trial, prune_by_validation
from boxwood.pruning.methods import HELD_OUT_PART, Pruning
from boxwood.pruning.node_losses import Losses, node_losses
from boxwood.pruning.pessimistic import prune_pessimistic_from_squares
from boxwood.pruning.reduced_error import prune_reduced_error
from boxwood.runtime.arrays import Floats
from boxwood.tree.routing import route
from boxwood.tree.structure import Tree


class _HeldOutTask(NamedTuple):
    tree: Tree
    target_summary: Sample
    bins: BinMapper
    selection: RowSelection


class _HeldOutScore(NamedTuple):
    losses: Losses
    weight: float

    def plus(self, other: "_HeldOutScore") -> "_HeldOutScore":
        losses = Losses._make(map(np.add, self.losses, other.losses))
        return _HeldOutScore(losses=losses, weight=self.weight + other.weight)


def grow_pruned(learner: DistributedLearner, pruning: Pruning, side_by_side: int) -> Tree:
    if pruning.method == "reduced_error":
        trial = _trial(learner, RowSelection(n_folds=HELD_OUT_PART))
        return prune_reduced_error(trial.tree, trial.losses)
    tree = learner.grow(RowSelection())
    if pruning.method == "cost_complexity":
        n_folds = int(pruning.cv)

        def try_fold(fold: int) -> Trial:
            return _trial(learner, RowSelection(n_folds=n_folds, fold=fold))

        return prune_by_validation(tree, try_fold, n_folds, side_by_side, pruning.rule == "one_se")
    if pruning.method == "pessimistic" and tree.is_classifier and not learner.preprocessing.has_frequencies:
        return _prune_pessimistic(learner, tree, pruning.confidence)
    return pruning.apply(tree, None, None, 1)


def _trial(learner: DistributedLearner, training: RowSelection) -> Trial:
    tree = learner.grow(training)
    held_out = training._replace(is_held_out=True)
    task = _HeldOutTask(tree=tree, target_summary=learner.target_summary, bins=learner.bins, selection=held_out)
    lazy_task = graph_constant(task)
    by_block = [lazy_call(_score_block, block, lazy_task) for block in learner.blocks]
    score = tree_reduce(_HeldOutScore.plus, by_block).compute()
    effective_rows = score.weight * learner.preprocessing.effective_rows_per_weight
    return Trial(tree=tree, losses=score.losses, weight=score.weight, rows=effective_rows)


def _score_block(block: Block, task: _HeldOutTask) -> _HeldOutScore:
    weight = task.selection.weights(block)
    rows = np.flatnonzero(weight)
    if not len(rows):
        return _HeldOutScore(losses=Losses._make(np.zeros((2, task.tree.node_count, 2))), weight=0.0)
    table = task.bins.inverse_transform(block.codes.take(rows, axis=0))
    held_out = replace(task.target_summary, table=table, target=block.target[rows, None], weight=weight[rows])
    return _HeldOutScore(losses=node_losses(task.tree, held_out), weight=float(weight.sum()))


def _prune_pessimistic(learner: DistributedLearner, tree: Tree, confidence: float) -> Tree:
    """A tree does not record how much its rows' weights vary, so that takes one more pass."""
    unit = learner.form.weight_unit
    arguments = graph_constant(tree), graph_constant(learner.bins), unit
    by_block = [lazy_call(_squared_weights, block, *arguments) for block in learner.blocks]
    squares = tree_reduce(np.add, by_block).compute()
    return prune_pessimistic_from_squares(tree, confidence_at(confidence), squares, unit)


def _squared_weights(block: Block, tree: Tree, bins: BinMapper, weight_unit: float) -> Floats:
    """Their sums, by leaf and class."""
    leaves = route(tree, bins.inverse_transform(block.codes))
    squares = np.zeros((tree.node_count, tree.max_n_classes))
    np.add.at(squares, (leaves, block.target), (RowSelection().weights(block) / weight_unit) ** 2)
    return squares
