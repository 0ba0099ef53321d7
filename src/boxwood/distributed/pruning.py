"""The pruning methods that need rows held out, with those rows scored where they lie."""

from dataclasses import replace

import numpy as np

from boxwood.binning.mapper import BinMapper
from boxwood.data.sample import Sample
from boxwood.distributed.graphs import combined, later, shared
from boxwood.distributed.histograms.blocks import Block, Choice
from boxwood.distributed.learner import SpreadLearner
from boxwood.pruning.cross_validation import Trial, prune_by_validation
from boxwood.pruning.methods import HELD_OUT_PART, Pruning
from boxwood.pruning.node_losses import Losses, node_losses
from boxwood.pruning.reduced_error import prune_reduced_error
from boxwood.tree.structure import Tree

Scored = tuple[Losses, float, int]


def grow_pruned(learner: SpreadLearner, pruning: Pruning, side_by_side: int) -> Tree:
    if pruning.method == "reduced_error":
        trial = _trial(learner, Choice(HELD_OUT_PART))
        return prune_reduced_error(trial.tree, trial.losses)
    tree = learner.grow(Choice())
    if pruning.method != "cost_complexity":
        return pruning.apply(tree, None, None, 1)
    n_folds, is_lenient = int(pruning.cv), pruning.rule == "one_se"
    return prune_by_validation(
        tree, lambda fold: _trial(learner, Choice(n_folds, fold)), n_folds, side_by_side, is_lenient
    )


def _trial(learner: SpreadLearner, choice: Choice) -> Trial:
    tree = learner.grow(choice)
    task = shared((tree, learner.outline, learner.bins, choice._replace(is_held_out=True)))
    return Trial(tree, *combined(_plus, [later(_score, block, task) for block in learner.blocks]).compute())


def _score(block: Block, task: tuple[Tree, Sample, BinMapper, Choice]) -> Scored:
    tree, outline, bins, choice = task
    weight = choice.weights(block)
    rows = np.flatnonzero(weight)
    if not len(rows):
        return Losses(*np.zeros((2, tree.node_count, 2))), 0.0, 0
    table = bins.inverse_transform(block.codes.take(rows, axis=0))
    held_out = replace(outline, table=table, target=block.target[rows, None], weight=weight[rows])
    return node_losses(tree, held_out), float(weight.sum()), len(rows)


def _plus(own: Scored, other: Scored) -> Scored:
    return Losses._make(map(np.add, own[0], other[0])), own[1] + other[1], own[2] + other[2]
