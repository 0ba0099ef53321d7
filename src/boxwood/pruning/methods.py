"""The pruning methods by name, for `pruning=` and for `prune`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from boxwood.data.folds import assign_folds
from boxwood.data.sample import Sample
from boxwood.errors import BoxwoodError
from boxwood.growers.learner import Learner
from boxwood.growers.multiway.error_estimate import confidence_at
from boxwood.pruning.cross_validation import Trial, prune_by_validation
from boxwood.pruning.merge_leaves import merge_alike_leaves
from boxwood.pruning.node_losses import node_losses
from boxwood.pruning.pessimistic import prune_pessimistic
from boxwood.pruning.reduced_error import prune_reduced_error
from boxwood.runtime.arrays import Flags
from boxwood.tree.structure import Tree

METHODS = ("cost_complexity", "reduced_error", "pessimistic", "merge_leaves")
RULES = ("min", "one_se")
HELD_OUT_PART = 3  # reduced-error pruning during a fit holds out one row in this many
# Folds run side by side only while a copy of the sorted lists per thread stays modest.
MOST_CELLS_IN_FLIGHT = 200_000_000


@dataclass(frozen=True)
class Pruning:
    method: str | None  # one of METHODS
    cv: Any = 10  # for cost-complexity: a number of folds, a splitter, or pairs of row indices
    rule: str = "min"  # one of RULES
    confidence: float = 0.25  # for pessimistic pruning
    is_absolute: bool = False  # score a regression tree by absolute error, not squared

    def grow(self, learner: Learner, sample: Sample, threads: int) -> Tree:
        held_out = self.held_out_rows(sample)
        if held_out is None:
            return self.apply(learner.grow(None, threads), learner, sample, threads)
        return self.apply(learner.grow(~held_out, threads), learner, sample.select(held_out), threads)

    def held_out_rows(self, sample: Sample) -> Flags | None:
        """The rows that a fit prunes on and does not grow from, if there are any."""
        if self.method != "reduced_error" or len(sample.target) < HELD_OUT_PART:
            return None
        return np.asarray(_fold_numbers(sample, HELD_OUT_PART) == HELD_OUT_PART - 1)

    def apply(self, tree: Tree, learner: Any, sample: Any, threads: int) -> Tree:
        """Only cost-complexity needs the learner, and only it and reduced-error must have the sample."""
        match self.method:
            case "cost_complexity" if len(sample.target) > 1:
                return self._by_validation(tree, learner, sample, threads)
            case "reduced_error":
                return prune_reduced_error(tree, node_losses(tree, sample, self.is_absolute))
            case "pessimistic":
                return prune_pessimistic(tree, confidence_at(self.confidence), sample)
            case "merge_leaves":
                return merge_alike_leaves(tree)
        return tree

    def _by_validation(self, tree: Tree, learner: Learner, sample: Sample, threads: int) -> Tree:
        folds = self.folds(sample)
        most_copies = max(1, MOST_CELLS_IN_FLIGHT // max(sample.table.size, 1))
        side_by_side = min(threads, len(folds), most_copies)
        effective_rows_per_weight = sample.effective_rows() / sample.weights().sum()

        def try_fold(fold: int) -> Trial:
            is_training, is_held_out = folds[fold]
            grown = learner.grow(is_training, threads // side_by_side)
            held_out = sample.select(is_held_out)
            losses = node_losses(grown, held_out, self.is_absolute)
            weight = held_out.weights().sum()
            return Trial(tree=grown, losses=losses, weight=weight, rows=weight * effective_rows_per_weight)

        return prune_by_validation(tree, try_fold, len(folds), side_by_side, self.rule == "one_se")

    def folds(self, sample: Sample) -> list[tuple[Flags, Flags]]:
        """For each fold, the rows to train on and the rows to test on."""
        if isinstance(self.cv, int | np.integer):
            count = min(int(self.cv), len(sample.target))
            numbers = _fold_numbers(sample, count)
            return [(numbers != fold, numbers == fold) for fold in range(count)]
        # A splitter counts the user's rows, those of no weight included.
        given = np.ones(len(sample.target), np.bool_) if sample.given_rows is None else sample.given_rows
        target = np.full(len(given), sample.target[0, 0])
        target[given] = sample.target[:, 0]
        splits = self.cv.split(np.empty((len(given), 1)), target) if hasattr(self.cv, "split") else self.cv
        folds = []
        for indices in splits:
            masks = np.zeros((2, len(given)), np.bool_)
            for mask, rows in zip(masks, indices, strict=True):
                mask[rows] = True
            folds.append((masks[0, given], masks[1, given]))
        if not folds or not all(mask.any() for fold in folds for mask in fold):
            raise BoxwoodError("cv must give at least one fold, each with rows to train on and rows to test on.")
        return folds


def _fold_numbers(sample: Sample, count: int) -> Any:
    return assign_folds(len(sample.target), count, None if sample.n_classes is None else sample.target[:, 0])
