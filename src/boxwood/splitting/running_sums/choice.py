"""From a criterion's name and the targets to the `RunningSums` that kernels use."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.scaling import power_of_two_near
from boxwood.splitting.running_sums.absolute import AbsoluteError
from boxwood.splitting.running_sums.base import RunningSums
from boxwood.splitting.running_sums.classes import ChiSquare, CountedEntropy, Entropy, Gini
from boxwood.splitting.running_sums.logs import n_ln_n_table
from boxwood.splitting.running_sums.numeric import CountedVariance, JointVariance, Poisson, Variance

NOTHING = np.empty(0)
# Whole weights get a table of n ln n while it is at most this many times as long as the data.
TABLE_FACTOR = 4


class Scoring(NamedTuple):
    """A criterion, and how its units convert to the user's."""

    criterion: RunningSums
    n_slots: int  # slots at the root
    group_width: int  # sums in a category's row of a table
    value_width: int
    total_weight: float
    weight_unit: float
    value_unit: float
    impurity_unit: float

    def for_thread(self) -> RunningSums:
        if self.criterion.swept is None:
            return self.criterion
        return self.criterion._replace(swept=np.empty_like(self.criterion.swept))


def _working_weights(weight: Floats | None, rows: int) -> tuple[Floats, float, bool]:
    """The weights for kernels, their unit, and whether they are small whole numbers."""
    if weight is None:
        return NOTHING, 1.0, True
    largest = float(weight.max())
    if weight.min() == largest:
        return NOTHING, largest, True
    if largest <= TABLE_FACTOR * rows >= weight.sum() and (weight == np.floor(weight)).all():
        return weight.copy(), 1.0, True
    unit = power_of_two_near(largest)
    return np.maximum(weight / unit, 1e-150), unit, False  # a product of two must not underflow


def scoring_for(
    name: str,
    target: Array,
    n_classes: Ints | None,
    weight: Floats | None,
    chosen: Flags | None,
    is_scaled: bool = False,
) -> Scoring:
    """`target` is rows by outputs: class numbers, or floats if `n_classes` is None.

    If it and `weight` are in working units already (`is_scaled`), they are taken as they stand.
    """
    whole_target = target
    if chosen is not None:
        target, weight = target[chosen], None if weight is None else weight[chosen]
    rows, outputs = target.shape
    weight, weight_unit, whole = (
        (weight, 1.0, False) if is_scaled and weight is not None else _working_weights(weight, rows)
    )
    total_weight = float(weight.sum()) if len(weight) else float(rows)
    kind: type[RunningSums]
    lookup: Any = None
    planes, width, value_unit = 1, outputs, 1.0

    if n_classes is not None:
        if name != "entropy" and outputs == 1 and n_classes[0] <= 2:
            kind, dtype = (Variance, np.float64) if len(weight) else (CountedVariance, np.uint8)
            target, planes, unit = target.astype(dtype), 0, 2.0
        else:
            width = int(n_classes.sum())
            target = np.add(target, np.cumsum(n_classes) - n_classes, dtype=np.uint32, casting="unsafe", order="C")
            kind, unit = (
                (Entropy, 1 / math.log(2)) if name == "entropy" else (Gini if name == "gini" else ChiSquare, 1.0)
            )
            if kind is Entropy and whole:
                kind, lookup = CountedEntropy, _entropy_terms(total_weight, outputs)
    else:
        value_unit = 1.0 if is_scaled else power_of_two_near(max(float(target.max()), -float(target.min())))
        target = np.divide(target, value_unit, order="C")
        if name == "poisson":
            kind, unit = Poisson, value_unit
        elif name == "absolute_error":
            kind, lookup, planes, unit = AbsoluteError, (whole_target / value_unit).ravel(), 4, value_unit
            target, width = _ranks(target)
        else:
            kind, planes = (Variance, 0) if outputs == 1 else (JointVariance, 2)
            unit = value_unit * value_unit

    totals: Any = np.empty((rows * outputs, planes)) if planes else None
    # Padded, so that two threads' sums share no cache line.
    swept: Any = np.empty((width + 16, 2 if kind is AbsoluteError else 1)) if planes else None
    criterion = kind(
        rows=np.arange(rows, dtype=np.uint32) if chosen is None else np.flatnonzero(chosen).astype(np.uint32),
        target=target.ravel() if outputs == 1 else target,
        weight=weight,
        totals=totals,
        swept=swept,
        lookup=lookup,
    )
    group_width, value_width = (outputs, outputs) if n_classes is None else (width, 1)
    return Scoring(criterion, width, group_width, value_width, total_weight, weight_unit, value_unit, unit / outputs)


def _entropy_terms(most: float, outputs: int) -> Floats:
    """n ln n, rounded to a grid on which sums are exact, and so the same in whatever order they are made."""
    terms = n_ln_n_table(most)
    ceiling = 2 * power_of_two_near(terms[-1] * outputs)
    return terms + ceiling - ceiling


def _ranks(target: Floats) -> tuple[Ints, int]:
    ranks = np.empty(target.shape, np.uint32)
    width = 0
    for output, column in enumerate(target.T):
        distinct, rank = np.unique(column, return_inverse=True)
        ranks[:, output] = rank + width
        width += len(distinct)
    return ranks, width
