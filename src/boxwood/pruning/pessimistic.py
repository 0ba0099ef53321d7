"""Pessimistic pruning of any classification tree, by C4.5's estimate of each leaf's errors.

Class weights and costs can make the classes nearly level, where any chance excess of one seems worth a leaf.
So a subtree must lower the weighted estimate and also be borne out by the rows: either it lowers the
unweighted estimate, or it shortens the description of the labels. Without weights the two estimates are the same.
"""

import math

import numpy as np

from boxwood.data.sample import MOST_REPEATS, Sample, regrets
from boxwood.errors import BoxwoodError
from boxwood.growers.multiway.coding import error_weights
from boxwood.growers.multiway.raising import ERROR_SLACK, Pessimism, fill_expected_errors
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.tree.blending import pieces_of
from boxwood.tree.node_statistics import summed_up
from boxwood.tree.structure import Kind, Tree

WEIGHTED, UNWEIGHTED, DESCRIPTION = 0, 1, 2  # the columns of a table of losses by node


def prune_pessimistic(tree: Tree, pessimism: Pessimism, sample: Sample | None) -> Tree:
    """C4.5's estimate from the training counts alone, without raising subtrees. `sample` has the training rows."""
    if not tree.is_classifier or tree.n_outputs > 1:
        raise BoxwoodError("Pessimistic pruning counts wrong classes of one output. Use pruning='cost_complexity'.")
    totals = tree.totals[:, 0]
    emphasis = np.ones(tree.max_n_classes) if tree.class_weight is None else tree.class_weight
    if tree.costs is not None:
        emphasis = emphasis * regrets(tree.costs)
    if not (totals[0] * emphasis).any():
        emphasis = np.ones(tree.max_n_classes)
    evidence, scale = _evidence_in_tree(tree) if sample is None else _evidence_in_rows(tree, sample)
    evidence = evidence * (emphasis > 0)  # a class of no weight shapes nothing
    weights = totals * emphasis * (evidence[0].sum() / (totals[0] @ emphasis))
    cases = evidence * scale[:, None]
    total = cases.sum(axis=1)

    nodes, predicted = np.arange(tree.node_count), weights.argmax(axis=1)
    as_leaf, as_split = np.zeros((2, tree.node_count, 3))
    error_weight = error_weights(weights[0], evidence[0])[predicted] / scale
    further_errors = _further_errors(total, total - cases[nodes, predicted], pessimism)
    as_leaf[:, WEIGHTED] = weights.sum(axis=1) - weights[nodes, predicted] + further_errors * error_weight
    wrong = total - cases.max(axis=1)
    as_leaf[:, UNWEIGHTED] = (wrong + _further_errors(total, wrong, pessimism)) / scale
    as_leaf[:, DESCRIPTION], as_split[:, DESCRIPTION] = _description_lengths(tree, evidence, scale)
    cut = tree.n_children == 0
    _mark_cuts(tree.parent, as_leaf, as_split, cut)
    return tree.collapsed(cut)


def _further_errors(cases: Floats, wrong: Floats, pessimism: Pessimism) -> Floats:
    """How many more than `wrong` the upper confidence limit allows."""
    upper_limit = wrong.copy()
    fill_expected_errors(cases, upper_limit, pessimism)
    return upper_limit - wrong


def _description_lengths(tree: Tree, evidence: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """In nats, by node: of its labels and class shares as a leaf, and of naming its column and threshold."""
    total = evidence.sum(axis=1, keepdims=True)
    shares = np.divide(evidence, total, out=np.ones(evidence.shape), where=evidence > 0)
    of_labels = -(evidence * np.log(shares)).sum(axis=1)
    log_cases = np.log1p(total[:, 0] * scale)
    of_shares = (np.count_nonzero(evidence[0]) - 1) * log_cases / 2
    of_split = math.log(tree.n_features) + np.where(tree.kind == Kind.CATEGORY, 0.0, log_cases)
    # The labels are in units of evidence, which add up over nodes. An effective row is 1 / scale of those.
    return of_labels + of_shares / scale, of_split / scale


@kernel
def _mark_cuts(parent: Ints, as_leaf: Floats, as_split: Floats, cut: Flags) -> None:
    """Adds each node's losses, as it stands after pruning, to its parent's in `as_split`."""
    for node in range(len(parent) - 1, -1, -1):
        leaf, split = as_leaf[node], as_split[node]
        is_better = split[WEIGHTED] + ERROR_SLACK < leaf[WEIGHTED]
        is_borne_out = split[UNWEIGHTED] + ERROR_SLACK < leaf[UNWEIGHTED] or split[DESCRIPTION] < leaf[DESCRIPTION]
        cut[node] |= not (is_better and is_borne_out)
        if node:
            for loss in range(len(leaf)):
                as_split[parent[node], loss] += leaf[loss] if cut[node] else split[loss]


def _evidence_in_rows(tree: Tree, sample: Sample) -> tuple[Floats, Floats]:
    """Each node's `Sample.evidence` by class, and the factor that turns that into its effective rows."""
    if sample.has_frequencies():
        return tree.totals[:, 0], np.ones(tree.node_count)
    evidence, labels = sample.evidence(), sample.target[:, 0]
    by_class, squares = np.zeros((tree.node_count, tree.max_n_classes)), np.zeros(tree.node_count)
    for row, node, share in pieces_of(tree, sample.table):
        np.add.at(by_class, (node, labels[row]), share * evidence[row])
        np.add.at(squares, node, share * evidence[row] ** 2)
    by_class, squares = summed_up(tree, by_class), summed_up(tree, squares)
    return by_class, np.divide(by_class.sum(axis=1), squares, out=np.ones(tree.node_count), where=squares > 0)


def _evidence_in_tree(tree: Tree) -> tuple[Floats, Floats]:
    """The same without the rows. A tree does not record how much its weights varied, so they are taken as equal."""
    totals, weight = tree.totals[:, 0], tree.sample_weight
    weight_per_row = weight[0] / tree.n_node_samples[0]
    are_whole = np.allclose(totals[0], totals[0].round(), rtol=1e-12, atol=0)
    if are_whole and 1 - 1e-9 <= weight_per_row <= MOST_REPEATS:
        return totals, np.ones(tree.node_count)
    evidence = totals / weight_per_row
    if tree.blends_missing:  # its `n_node_samples` leave out the rows that reach a node in part
        return evidence, np.ones(tree.node_count)
    return evidence, tree.n_node_samples / evidence.sum(axis=1)
