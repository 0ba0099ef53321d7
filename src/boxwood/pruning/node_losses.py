"""The loss of given rows at every node of a tree: enough to score all its prunings in one pass."""

from typing import NamedTuple

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Floats, Ints, read_only
from boxwood.runtime.compiling import inlined, kernel
from boxwood.tree.blending import Pieces, pieces_of
from boxwood.tree.risk import loss_matrix
from boxwood.tree.structure import Tree

# The columns of the arrays of `Losses`.
LOSS = 0  # Σ weight × loss
SQUARED_LOSS = 1  # Σ weight × loss², for a standard error


class Losses(NamedTuple):
    """By node."""

    passing: Floats  # of all rows that reach the node, if it were a leaf
    staying: Floats  # of those that end there although it is not


class _LossFunction(NamedTuple):
    matrix: Floats  # outputs by true class by predicted class; empty for regression
    is_absolute: bool  # for regression: absolute error, not squared


def node_losses(tree: Tree, sample: Sample, is_absolute: bool = False) -> Losses:
    """Misclassification or its cost; squared or absolute error. A row that is blended counts in parts."""
    losses = Losses(passing=np.zeros((tree.node_count, 2)), staying=np.zeros((tree.node_count, 2)))
    matrix = loss_matrix(tree) if tree.is_classifier else np.empty((0, 0, 0))
    loss_function = _LossFunction(matrix=matrix, is_absolute=is_absolute)
    # As floats whatever the task, so that one compiled kernel serves both.
    answers = tree.all_decisions if tree.is_classifier else tree.value[:, :, 0]
    predictions = np.array(answers, np.float64, order="C")
    target = np.array(sample.target, np.float64, order="C")
    for pieces in pieces_of(tree, sample.table):
        weighted = pieces._replace(share=pieces.share * sample.weights()[pieces.row])
        _add_along_paths(read_only(tree.parent), predictions, target, loss_function, weighted, losses)
    losses.staying[tree.n_children == 0] = 0
    return losses


@kernel
def _add_along_paths(
    parent: Ints, predictions: Floats, target: Floats, loss_function: _LossFunction, pieces: Pieces, losses: Losses
) -> None:
    """Score each piece of a row at the node where it ends, and at every node above that."""
    for piece in range(len(pieces.row)):
        truth = target[pieces.row[piece]]
        weight = pieces.share[piece]
        node = pieces.node[piece]
        while node >= 0:
            at = np.uint64(node)
            loss = _row_loss(truth, predictions[at], loss_function)
            losses.passing[at, LOSS] += weight * loss
            losses.passing[at, SQUARED_LOSS] += weight * loss * loss
            if node == pieces.node[piece]:
                losses.staying[at, LOSS] += weight * loss
                losses.staying[at, SQUARED_LOSS] += weight * loss * loss
            node = parent[at]


@inlined
def _row_loss(truth: Floats, prediction: Floats, loss_function: _LossFunction) -> float:
    loss = 0.0
    for output in range(len(truth)):
        if len(loss_function.matrix):
            loss += loss_function.matrix[output, np.uint32(truth[output]), np.uint32(prediction[output])]
        else:
            error = abs(truth[output] - prediction[output])
            loss += (error if loss_function.is_absolute else error * error) / len(truth)
    return loss
