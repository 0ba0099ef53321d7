"""Choosing the running sums that suit a criterion and its targets, and scaling weights and targets for them."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.criteria.base import Criterion
from boxwood.criteria.classification import ClassCriterion
from boxwood.criteria.regression import MeanCriterion, RegressionCriterion
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.scaling import MIN_WEIGHT, power_of_two_near
from boxwood.splitting.running_sums.base import RunningSums
from boxwood.splitting.running_sums.centred import CentredOutputs, CentredSum, CountOfOnes
from boxwood.splitting.running_sums.classes import ClassSums
from boxwood.splitting.running_sums.means import MeanSums
from boxwood.splitting.running_sums.medians import MedianSums

# Whole weights are counts, whose terms a criterion may tabulate, while their mean is at most this.
MOST_MEAN_COUNT = 4
# Spare rows after a thread's slots, so that two threads' sums share no cache line.
PADDING_SLOTS = 16


class ScanSetup(NamedTuple):
    """The running sums of one tree, the sizes of their buffers, and the factors back to the user's units."""

    sums: RunningSums
    n_slots: int  # at the root
    n_category_sums: int  # in a category's row of a table, after its weight
    prediction_width: int  # the numbers in a node's prediction
    total_weight: float  # in the kernels' units
    weight_unit: float
    value_unit: float
    impurity_unit: float

    def sums_for_thread(self) -> RunningSums:
        if self.sums.slot_sums is None:
            return self.sums
        return self.sums._replace(slot_sums=np.empty_like(self.sums.slot_sums))


class _Weights(NamedTuple):
    scaled: Floats  # empty if all are 1
    unit: float
    total: float
    are_counts: bool  # small whole numbers


class _Layout(NamedTuple):
    """How one kind of running sums holds the targets."""

    kind: type[RunningSums]
    criterion: Criterion | None  # None for centred sums, which are then compiled once for all criteria
    target: Array  # rows by outputs
    n_slots: int
    impurity_unit: float
    value_unit: float = 1.0
    totals_width: int = 0  # the columns of `slot_totals`; 0 if the sums need no slots
    sums_width: int = 1  # the columns of `slot_sums`
    table_targets: Any = None


def scan_setup(
    criterion: Criterion, target: Array, n_classes: Ints | None, weight: Floats | None, chosen: Flags | None
) -> ScanSetup:
    """For the `chosen` rows, or all. `target` is rows by outputs: class numbers, or floats if `n_classes` is None."""
    table_target = target
    if chosen is None:
        rows = np.arange(len(target), dtype=np.uint32)
    else:
        rows = np.flatnonzero(chosen).astype(np.uint32)
        target = target[chosen]
        weight = None if weight is None else weight[chosen]
    n_rows, n_outputs = target.shape
    weights = _scaled_weights(weight, n_rows)
    if n_classes is None:
        assert isinstance(criterion, RegressionCriterion)
        layout = _regression_layout(criterion, target, table_target)
    else:
        assert isinstance(criterion, ClassCriterion)
        layout = _class_layout(criterion, target, n_classes, weights)

    slot_totals: Any = None
    slot_sums: Any = None
    if layout.totals_width:
        slot_totals = np.empty((n_rows * n_outputs, layout.totals_width))
        slot_sums = np.empty((layout.n_slots + PADDING_SLOTS, layout.sums_width))
    sums = layout.kind(
        criterion=layout.criterion,
        rows=rows,
        target=layout.target.ravel() if n_outputs == 1 else layout.target,
        weight=weights.scaled,
        slot_totals=slot_totals,
        slot_sums=slot_sums,
        table_targets=layout.table_targets,
    )
    return ScanSetup(
        sums=sums,
        n_slots=layout.n_slots,
        n_category_sums=n_outputs if n_classes is None else layout.n_slots,
        prediction_width=n_outputs if n_classes is None else 1,
        total_weight=weights.total,
        weight_unit=weights.unit,
        value_unit=layout.value_unit,
        impurity_unit=layout.impurity_unit / n_outputs,
    )


def _scaled_weights(weight: Floats | None, n_rows: int) -> _Weights:
    largest = 1.0 if weight is None else float(weight.max())
    if weight is None or weight.min() == largest:
        return _Weights(scaled=np.empty(0), unit=largest, total=float(n_rows), are_counts=True)
    most = MOST_MEAN_COUNT * n_rows
    # The largest is checked first, since the sum of huge weights would overflow.
    if largest <= most and weight.sum() <= most and (weight == np.floor(weight)).all():
        return _Weights(scaled=weight.copy(), unit=1.0, total=float(weight.sum()), are_counts=True)
    unit = power_of_two_near(largest)
    scaled = np.maximum(weight / unit, MIN_WEIGHT)
    return _Weights(scaled=scaled, unit=unit, total=float(scaled.sum()), are_counts=False)


def _class_layout(criterion: ClassCriterion, labels: Ints, n_classes: Ints, weights: _Weights) -> _Layout:
    n_outputs = len(n_classes)
    if criterion.is_squared_error_for_two_classes and n_outputs == 1 and n_classes[0] <= 2:
        is_weighted = len(weights.scaled) > 0
        return _Layout(
            kind=CentredSum if is_weighted else CountOfOnes,
            criterion=None,
            target=labels.astype(np.float64 if is_weighted else np.uint8),
            n_slots=1,
            impurity_unit=2 * criterion.impurity_unit(1.0),
        )
    first_slots = np.cumsum(n_classes) - n_classes
    return _Layout(
        kind=ClassSums,
        criterion=criterion.for_counts(weights.total, n_outputs) if weights.are_counts else criterion,
        target=np.add(labels, first_slots, dtype=np.uint32, casting="unsafe", order="C"),
        n_slots=int(n_classes.sum()),
        impurity_unit=criterion.impurity_unit(1.0),
        totals_width=1,
    )


def _regression_layout(criterion: RegressionCriterion, target: Floats, table_target: Floats) -> _Layout:
    unit = power_of_two_near(max(float(target.max()), -float(target.min())))
    scaled = np.divide(target, unit, order="C")
    n_outputs = target.shape[1]
    plain = _Layout(
        kind=MeanSums,
        criterion=criterion,
        target=scaled,
        n_slots=n_outputs,
        impurity_unit=criterion.impurity_unit(unit),
        value_unit=unit,
        totals_width=1,
    )
    if criterion.predicts_median:
        ranks, n_slots = _ranks(scaled)
        table_targets = (table_target / unit).ravel()
        return plain._replace(
            kind=MedianSums, target=ranks, n_slots=n_slots, totals_width=4, sums_width=2, table_targets=table_targets
        )
    if criterion.gain_is_scatter and n_outputs == 1:
        return plain._replace(kind=CentredSum, criterion=None, totals_width=0)
    if criterion.gain_is_scatter:
        return plain._replace(kind=CentredOutputs, criterion=None, totals_width=2)
    assert isinstance(criterion, MeanCriterion)
    assert not criterion.centres_targets, "MeanSums adds up targets as they stand."
    return plain


def _ranks(target: Floats) -> tuple[Ints, int]:
    """Each target's slot, and the number of slots."""
    ranks = np.empty(target.shape, np.uint32)
    n_slots = 0
    for output, column in enumerate(target.T):
        distinct, rank = np.unique(column, return_inverse=True)
        ranks[:, output] = rank + n_slots
        n_slots += len(distinct)
    return ranks, n_slots
