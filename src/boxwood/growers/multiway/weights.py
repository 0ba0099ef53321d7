"""The two weights of a row in the multiway growers: its growth weight for estimates, and its evidence for tests."""

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Array, Floats

# The columns of `evidence_factors`.
PER_WEIGHT = 0  # the row's `Sample.evidence` for each unit of its growth weight
PER_ROW = 1  # its evidence for each observed row that it stands for


def growth_counts(sample: Sample) -> Floats:
    """`Sample.counts`, kept positive so that a node whose classes all weigh nothing still has shares."""
    counts = sample.counts()
    if counts.all():
        return counts
    weight = sample.weights()
    negligible = weight * (1e-12 * counts.sum() / weight.sum())
    return np.where(counts > 0, counts, negligible)


def evidence_factors(sample: Sample, growth_weight: Floats) -> Floats:
    """A line for each row, or none if the growth weights are numbers of rows, and so are the evidence too."""
    if not sample.is_reweighted():
        return np.empty((0, 2))
    evidence = _evidence(sample, growth_weight)
    return np.column_stack((evidence / growth_weight, evidence / sample.repeats()))


def sample_error_weights(sample: Sample, growth_weight: Floats) -> Floats:
    """`error_weights` for the whole sample. Empty for regression, or if the growth weights are numbers of rows."""
    if sample.n_classes is None or not sample.is_reweighted():
        return np.empty(0)
    labels = sample.target[:, 0]
    class_weight = np.bincount(labels, growth_weight, sample.n_classes[0])
    class_evidence = np.bincount(labels, _evidence(sample, growth_weight), sample.n_classes[0])
    return error_weights(class_weight, class_evidence)


def error_weights(class_weight: Array, class_evidence: Array) -> Floats:
    """What one wrong row weighs on average, by the class that was predicted."""
    other_weight = class_weight.sum() - class_weight
    other_evidence = class_evidence.sum() - class_evidence
    weights: Floats = np.divide(other_weight, other_evidence, out=np.ones(len(other_weight)), where=other_evidence > 0)
    return weights


def _evidence(sample: Sample, growth_weight: Floats) -> Floats:
    # A class of no weight must shape nothing, so its rows keep their negligible growth weight.
    evidence = np.where(sample.counts() > 0, sample.evidence(), growth_weight)
    return np.asarray(np.maximum(evidence, 1e-100))  # so that its square is not 0
