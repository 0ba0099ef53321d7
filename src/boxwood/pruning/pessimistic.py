"""Pessimistic pruning of any classification tree, by C4.5's estimate of each leaf's errors.

Class weights and costs can make the classes nearly level, where any chance excess of one seems worth a leaf.
So a subtree must lower the weighted estimate and also be borne out by the rows: either it lowers the
unweighted estimate, or it shortens the description of the labels. Without weights the two estimates are the same.
"""

import math
from typing import NamedTuple

import numpy as np

from boxwood.data.sample import MOST_REPEATS, Sample, regrets
from boxwood.errors import BoxwoodError
from boxwood.growers.multiway.error_estimate import ERROR_SLACK, Confidence, expected_errors
from boxwood.growers.multiway.weights import error_weights
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.tree.blending import pieces_of
from boxwood.tree.node_statistics import summed_up
from boxwood.tree.structure import Kind, Tree

# The columns of a table of losses by node.
WEIGHTED = 0  # the estimate of errors, with class weights and costs
UNWEIGHTED = 1  # the same without them
DESCRIPTION = 2  # the description length, in nats
N_LOSSES = 3


class _Evidence(NamedTuple):
    by_class: Floats  # nodes by classes: `Sample.evidence`, which adds up over nodes
    scale: Floats  # by node: the factor that turns that into its effective rows


def prune_pessimistic(tree: Tree, confidence: Confidence, sample: Sample | None) -> Tree:
    """C4.5's estimate from the training counts alone, without raising subtrees. `sample` has the training rows."""
    if not tree.is_classifier or tree.n_outputs > 1:
        raise BoxwoodError("Pessimistic pruning counts wrong classes of one output. Use pruning='cost_complexity'.")
    evidence = _evidence_in_tree(tree) if sample is None else _evidence_in_rows(tree, sample)
    return _prune(tree, confidence, evidence)


def prune_pessimistic_from_squares(tree: Tree, confidence: Confidence, leaf_squares: Floats, unit: float) -> Tree:
    """Without the rows, for weights that are not frequencies. `leaf_squares` has Σ (w / unit)² by leaf and class."""
    totals = tree.totals[:, 0] / unit
    squares = summed_up(tree, leaf_squares)
    # As in `Sample.evidence`, each class's weights are scaled to add up to (Σ w)² / Σ w².
    factors = np.divide(totals[0], squares[0], out=np.zeros(totals.shape[1]), where=squares[0] > 0)
    return _prune(tree, confidence, _evidence_from_sums(totals * factors, squares @ factors**2))


def _prune(tree: Tree, confidence: Confidence, evidence: _Evidence) -> Tree:
    emphasis = _class_emphasis(tree)
    evidence.by_class[:, emphasis <= 0] = 0  # a class of no weight shapes nothing

    as_leaf = np.zeros((tree.node_count, N_LOSSES))
    as_split = np.zeros((tree.node_count, N_LOSSES))
    as_leaf[:, WEIGHTED] = _weighted_estimates(tree.totals[:, 0], emphasis, evidence, confidence)
    as_leaf[:, UNWEIGHTED] = _unweighted_estimates(evidence, confidence)
    as_leaf[:, DESCRIPTION], as_split[:, DESCRIPTION] = _description_lengths(tree, evidence)
    is_leaf = tree.n_children == 0
    _mark_leaves(tree.parent, as_leaf, as_split, is_leaf)
    return tree.collapsed(is_leaf)


def _class_emphasis(tree: Tree) -> Floats:
    """From class weights and costs, unless those leave no weight at all."""
    even = np.ones(tree.max_n_classes)
    emphasis = even if tree.class_weight is None else tree.class_weight
    if tree.costs is not None:
        emphasis = emphasis * regrets(tree.costs)
    return emphasis if (tree.totals[0, 0] * emphasis).any() else even


def _weighted_estimates(totals: Floats, emphasis: Floats, evidence: _Evidence, confidence: Confidence) -> Floats:
    """By node: the weight of its errors, and of those further ones that its effective rows leave possible."""
    root_evidence = evidence.by_class[0]
    weights = totals * emphasis * (root_evidence.sum() / (totals[0] @ emphasis))
    nodes = np.arange(len(totals))
    predicted = weights.argmax(axis=1)
    errors = weights.sum(axis=1) - weights[nodes, predicted]

    class_cases = evidence.by_class * evidence.scale[:, None]
    cases = class_cases.sum(axis=1)
    further_cases = _further_errors(cases, cases - class_cases[nodes, predicted], confidence)
    weight_per_case = error_weights(weights[0], root_evidence)[predicted] / evidence.scale
    return np.asarray(errors + further_cases * weight_per_case)


def _unweighted_estimates(evidence: _Evidence, confidence: Confidence) -> Floats:
    class_cases = evidence.by_class * evidence.scale[:, None]
    cases = class_cases.sum(axis=1)
    wrong = cases - class_cases.max(axis=1)
    return np.asarray((wrong + _further_errors(cases, wrong, confidence)) / evidence.scale)


def _further_errors(cases: Floats, wrong: Floats, confidence: Confidence) -> Floats:
    """How many more than `wrong` the upper confidence limit allows."""
    further = np.empty(len(cases))
    _fill_further_errors(cases, wrong, confidence, further)
    return further


@kernel
def _fill_further_errors(cases: Floats, wrong: Floats, confidence: Confidence, further: Floats) -> None:
    for node in range(len(cases)):
        further[node] = expected_errors(cases[node], wrong[node], confidence) - wrong[node]


def _description_lengths(tree: Tree, evidence: _Evidence) -> tuple[Floats, Floats]:
    """In nats, by node: of its labels and class shares as a leaf, and of naming its column and threshold."""
    by_class, scale = evidence
    total = by_class.sum(axis=1, keepdims=True)
    shares = np.divide(by_class, total, out=np.ones(by_class.shape), where=by_class > 0)
    of_labels = -(by_class * np.log(shares)).sum(axis=1)
    log_cases = np.log1p(total[:, 0] * scale)
    of_shares = (np.count_nonzero(by_class[0]) - 1) * log_cases / 2
    of_split = math.log(tree.n_features) + np.where(tree.kind == Kind.CATEGORY, 0.0, log_cases)
    # The labels are in units of evidence, which add up over nodes. An effective row is 1 / scale of those.
    return of_labels + of_shares / scale, of_split / scale


@kernel
def _mark_leaves(parent: Ints, as_leaf: Floats, as_split: Floats, is_leaf: Flags) -> None:
    """From the bottom up. Adds each node's losses, as it stands after pruning, to its parent's in `as_split`."""
    for node in range(len(parent) - 1, -1, -1):
        leaf = as_leaf[node]
        split = as_split[node]
        is_better = split[WEIGHTED] + ERROR_SLACK < leaf[WEIGHTED]
        is_borne_out = split[UNWEIGHTED] + ERROR_SLACK < leaf[UNWEIGHTED] or split[DESCRIPTION] < leaf[DESCRIPTION]
        if not (is_better and is_borne_out):
            is_leaf[node] = True
        if node > 0:
            for loss in range(N_LOSSES):
                as_split[parent[node], loss] += leaf[loss] if is_leaf[node] else split[loss]


def _evidence_in_rows(tree: Tree, sample: Sample) -> _Evidence:
    if sample.has_frequencies():
        return _Evidence(by_class=tree.totals[:, 0].copy(), scale=np.ones(tree.node_count))
    evidence = sample.evidence()
    labels = sample.target[:, 0]
    by_class = np.zeros((tree.node_count, tree.max_n_classes))
    squares = np.zeros(tree.node_count)
    for row, node, share in pieces_of(tree, sample.table):
        np.add.at(by_class, (node, labels[row]), share * evidence[row])
        np.add.at(squares, node, share * evidence[row] ** 2)
    return _evidence_from_sums(summed_up(tree, by_class), summed_up(tree, squares))


def _evidence_from_sums(by_class: Floats, squares: Floats) -> _Evidence:
    scale = np.divide(by_class.sum(axis=1), squares, out=np.ones(len(squares)), where=squares > 0)
    return _Evidence(by_class=by_class, scale=scale)


def _evidence_in_tree(tree: Tree) -> _Evidence:
    """Without the rows. A tree does not record how much its weights varied, so they are taken as equal."""
    totals = tree.totals[:, 0]
    weight_per_row = tree.sample_weight[0] / tree.n_node_samples[0]
    are_whole = np.allclose(totals[0], totals[0].round(), rtol=1e-12, atol=0)
    if are_whole and 1 - 1e-9 <= weight_per_row <= MOST_REPEATS:
        return _Evidence(by_class=totals.copy(), scale=np.ones(tree.node_count))
    by_class = totals / weight_per_row
    if tree.blends_missing:  # its `n_node_samples` leave out the rows that reach a node in part
        return _Evidence(by_class=by_class, scale=np.ones(tree.node_count))
    return _Evidence(by_class=by_class, scale=tree.n_node_samples / by_class.sum(axis=1))
