"""The histogram scan, run as plain Python, beside the losses of every cut."""

from typing import NamedTuple

import numpy as np
import pytest

from boxwood.criteria.classification import NodeSums
from boxwood.criteria.registry import Growers, criterion_named, criterion_names
from boxwood.splitting.histogram_scan import LeafLimits, scan_histogram
from boxwood.splitting.histogram_scorers import ClassScorer, FastClassScorer, Histogram


class AllowedCuts(NamedTuple):
    gains: dict

    def updated(self, scorer, cut):
        if cut.is_allowed:
            self.gains[cut.last_left, cut.missing_goes_right] = cut.gain
        return self


@pytest.mark.parametrize("name", criterion_names(Growers.HISTOGRAM, is_classifier=True))
@pytest.mark.parametrize("scorer_class", [ClassScorer, FastClassScorer])
@pytest.mark.parametrize("has_missing", [False, True])
def test_every_allowed_cut_is_offered_with_its_fall_in_loss(name, scorer_class, has_missing):
    criterion = criterion_named(name)
    weights = np.random.default_rng(0).uniform(0, 3, (7, 3))
    n_rows = np.array([4, 2, 3, 9, 1, 2, 3])
    totals = weights.sum(axis=0)

    def loss(class_weights):
        return criterion.loss(sum(map(criterion.term, class_weights)), class_weights.sum(), 1)

    expected = {}
    for first in (0, 1) if has_missing else (0,):
        for last in range(first, 7):
            left = weights[first : last + 1].sum(axis=0)
            if 4 <= n_rows[first : last + 1].sum() <= n_rows.sum() - 4:
                expected[last, first == 1] = loss(totals) - loss(left) - loss(totals - left)

    scorer = scorer_class(
        criterion=criterion,
        histogram=Histogram(cells=np.column_stack((weights, n_rows)).ravel(), stride=np.uint64(4), counts_rows=True),
        parent=NodeSums(terms=sum(map(criterion.term, totals)), weight=totals.sum(), loss=loss(totals), n_outputs=1),
        class_weights=totals,
        left_class_weights=np.empty(3),
    )
    limits = LeafLimits(node_weight=totals.sum(), node_rows=n_rows.sum(), min_weight=0.0, min_rows=4)
    assert scan_histogram(scorer, limits, AllowedCuts({}), 7, has_missing).gains == pytest.approx(expected)
