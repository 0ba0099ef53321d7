"""The loss of given rows at every node of a tree: enough to score all its prunings in one pass."""

from typing import NamedTuple

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Floats, Ints, read_only
from boxwood.runtime.compiling import kernel
from boxwood.tree.blending import Pieces, pieces_of
from boxwood.tree.risk import loss_matrix
from boxwood.tree.structure import Tree


class Losses(NamedTuple):
    """By node: Σ weight × loss, and Σ weight × loss²."""

    passing: Floats  # of all rows that reach the node, if it were a leaf
    staying: Floats  # of those that end there although it is not


def node_losses(tree: Tree, sample: Sample, is_absolute: bool = False) -> Losses:
    """Misclassification or its cost; squared or absolute error. A row that is blended counts in parts."""
    losses = Losses(np.zeros((tree.node_count, 2)), np.zeros((tree.node_count, 2)))
    answers = tree.all_decisions if tree.is_classifier else tree.value[:, :, 0]
    matrix = loss_matrix(tree) if tree.is_classifier else np.empty((0, 0, 0))
    target, answers = np.array(sample.target, np.float64, order="C"), np.array(answers, np.float64, order="C")
    for pieces in pieces_of(tree, sample.table):
        weighted = pieces._replace(share=pieces.share * sample.weights()[pieces.row])
        _climb(read_only(tree.parent), answers, target, matrix, is_absolute, weighted, losses)
    losses.staying[tree.n_children == 0] = 0
    return losses


@kernel
def _climb(
    parent: Ints, answers: Floats, target: Floats, matrix: Floats, is_absolute: bool, pieces: Pieces, losses: Losses
) -> None:
    outputs = target.shape[1]
    for piece in range(len(pieces.row)):
        truth, node, weight = target[pieces.row[piece]], pieces.node[piece], pieces.share[piece]
        while node >= 0:
            loss = 0.0
            for output in range(outputs):
                answer = answers[np.uint64(node), output]
                if len(matrix):
                    loss += matrix[output, np.uint32(truth[output]), np.uint32(answer)]
                else:
                    error = abs(truth[output] - answer)
                    loss += (error if is_absolute else error * error) / outputs
            losses.passing[np.uint64(node), 0] += weight * loss
            losses.passing[np.uint64(node), 1] += weight * loss * loss
            if node == pieces.node[piece]:
                losses.staying[np.uint64(node), 0] += weight * loss
                losses.staying[np.uint64(node), 1] += weight * loss * loss
            node = parent[np.uint64(node)]
