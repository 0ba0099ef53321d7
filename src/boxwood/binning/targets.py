"""Classes and regression targets in one form, for code that only adds them up."""

from typing import NamedTuple

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Array, Floats, Ints


class WeightedTargets(NamedTuple):
    """Each row adds an amount to one of `n_slots` sums: its weight to its class's, or weight × y to the only one."""

    slot: Ints
    amount: Floats
    weight: Floats
    n_slots: int
    has_equal_weights: bool


def weighted_targets(target: Array, n_classes: int, weight: Floats) -> WeightedTargets:
    """`n_classes` is 0 for regression, whose target is centred and brought to a variance of 1."""
    if n_classes:
        slot = target.astype(np.uint32)
        amount = weight
    else:
        slot = np.zeros(len(target), np.uint32)
        amount = _standardised(target, weight) * weight
    return WeightedTargets(
        slot=slot,
        amount=amount,
        weight=weight,
        n_slots=n_classes or 1,
        has_equal_weights=bool(weight.min() == weight.max()),
    )


def sample_targets(sample: Sample) -> WeightedTargets:
    """Of the first output, with weights that add up to the effective number of rows."""
    n_classes = 0 if sample.n_classes is None else int(sample.n_classes[0])
    weight = sample.weights()
    return weighted_targets(sample.target[:, 0], n_classes, weight * (sample.effective_rows() / weight.sum()))


def _standardised(target: Floats, weight: Floats) -> Floats:
    values: Floats = target / (np.abs(target).max() or 1.0)  # so that no square overflows
    values = values - values[0]  # so that a large common offset costs the mean no precision
    values -= np.average(values, weights=weight)
    values /= np.abs(values).max() or 1.0
    values /= np.sqrt(np.average(values**2, weights=weight)) or 1.0
    return np.asarray(values)
