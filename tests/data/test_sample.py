"""How much evidence weighted rows are."""

import numpy as np
import pytest

from boxwood.data.sample import Sample
from boxwood.data.schema import Schema

ROWS = 400
LABELS = (np.arange(ROWS) % 20 == 0).astype(np.int32)


def sample_of(weight=None, labels=None, **emphasis):
    target = np.zeros(ROWS) if labels is None else labels
    n_classes = None if labels is None else np.array([2])
    return Sample(np.zeros((len(target), 1)), Schema(1), target[:, None], weight, n_classes, **emphasis)


@pytest.mark.parametrize("labels", [None, LABELS])
@pytest.mark.parametrize("each", [1e-200, 0.1, 1.5, 300.0, 1e200])
def test_equal_weights_of_any_scale_are_one_row_each(each, labels):
    sample = sample_of(np.full(ROWS, each), labels)
    assert sample.effective_rows() == ROWS
    np.testing.assert_allclose(sample.counts(), 1)
    np.testing.assert_allclose(sample.evidence(), 1)


def test_small_whole_weights_are_repeated_rows_with_costs_too():
    times, costs = np.random.default_rng(0).integers(1, 5, ROWS), np.array([[0, 1], [5.0, 0]])
    weighted = sample_of(times.astype(float), LABELS, costs=costs)
    assert weighted.effective_rows() == times.sum()
    assert weighted.counts().sum() == pytest.approx(sample_of(None, LABELS.repeat(times), costs=costs).counts().sum())
    np.testing.assert_array_equal(weighted.evidence(), times)


def test_population_weights_have_kishs_size_and_so_has_any_part_of_them():
    weight = np.append([2.0, 2.0], np.random.default_rng(0).integers(100, 900, ROWS - 2))
    sample = sample_of(weight)
    assert sample.effective_rows() == pytest.approx(weight.sum() ** 2 / (weight**2).sum())
    assert sample.select(weight == 2).effective_rows() == 2


def test_weighting_a_class_adds_no_evidence():
    np.testing.assert_allclose(sample_of(np.where(LABELS, 7.5, 0.5), LABELS).evidence(), 1)
    sample = sample_of(None, LABELS, costs=np.array([[0, 1], [5.0, 0]]))
    np.testing.assert_array_equal(sample.evidence(), 1)
    # The weighted rate varies from table to table as the plain rate of that many rows would.
    events = np.random.default_rng(0).binomial(ROWS, 0.05, 20_000)
    rates = 5 * events / (5 * events + ROWS - events)
    assert sample.counts().sum() == pytest.approx(rates.mean() * (1 - rates.mean()) / rates.var(), rel=0.05)
