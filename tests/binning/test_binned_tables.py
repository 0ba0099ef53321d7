"""Binning, beside naive versions and against what any binned table must satisfy."""

import numpy as np
import pytest
from scipy import sparse

from boxwood.binning.dense import bin_table, bin_table_with_categories
from boxwood.binning.equal_weight import bin_starts
from boxwood.binning.mapper import fit_bin_mapper
from boxwood.binning.sparse import bin_sparse_table
from boxwood.binning.table import MISSING_BIN
from boxwood.binning.targets import weighted_targets
from boxwood.data.encoding import learn_table
from boxwood.data.sample import Sample

SEEDS = range(6)


def random_table(seed, n_rows=700):
    rng = np.random.default_rng(seed)
    table = np.column_stack([rng.normal(size=n_rows), rng.integers(-2, 4, n_rows), rng.lognormal(size=n_rows).round(1)])
    table = np.column_stack((table, np.where(rng.random(table.shape) < 0.1, np.nan, table)))
    weight = rng.uniform(0.5, 2, n_rows) if seed % 2 else np.ones(n_rows)
    return table, rng.normal(size=n_rows) + 3 * (table[:, 0] > 1), weight


def naive_bin_starts(weights, max_bins):
    """Each bin in turn ends where its weight comes nearest to an even share of what is left."""
    starts = [0]
    for bins_left in range(max_bins, 1, -1):
        rest = weights[starts[-1] :]
        misses = np.abs(np.cumsum(rest) - rest.sum() / bins_left)
        size = max(1, min(1 + misses.argmin(), len(rest) - bins_left + 1))
        if size < len(rest):
            starts.append(starts[-1] + size)
    return starts[1:]


def assert_codes_follow_edges(cells, codes, gaps, has_missing_bin, max_bins):
    """`gaps` are those between the column's bins of values."""
    is_missing = np.isnan(cells)
    assert has_missing_bin == is_missing.any()
    assert (codes[is_missing] == MISSING_BIN).all()
    values = cells[~is_missing]
    np.testing.assert_array_equal(codes[~is_missing], has_missing_bin + (values[:, None] > gaps[:, 0]).sum(axis=1))
    for below, above in gaps:
        assert below in values
        assert above == values[values > below].min()
    n_values = len(np.unique(values))
    assert len(gaps) + 1 == n_values if n_values <= max_bins else len(gaps) < max_bins


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("max_bins", [2, 7, 40, 100])
def test_bins_of_equal_weight_are_the_naive_ones(seed, max_bins):
    weights = np.random.default_rng(seed).lognormal(sigma=seed / 2 + 0.1, size=60)
    assert bin_starts(weights, max_bins).tolist() == naive_bin_starts(weights, max_bins)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("max_bins", [4, 32, 255])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_code_counts_the_edges_below_its_value(seed, max_bins, is_sparse):
    table, target, weight = random_table(seed)
    if is_sparse:
        table[np.random.default_rng(seed).random(table.shape) < 0.5] = 0
        binned, edges = bin_sparse_table(sparse.csc_array(table), max_bins)
        codes = binned.zero_codes[:, None].repeat(len(table), axis=1)
        codes[np.arange(table.shape[1]).repeat(np.diff(binned.column_starts)), binned.rows] = binned.codes
        np.testing.assert_array_equal(codes == binned.zero_codes[:, None], table.T == 0)
    else:
        binned, edges = bin_table(table, weighted_targets(target, 0, weight), max_bins, 2)
        codes = binned.codes
    for column, start in enumerate(edges.starts):
        has_missing_bin = binned.has_missing_bin[column]
        gaps = edges.gaps[start + has_missing_bin : start + binned.n_bins[column] - 1]
        assert_codes_follow_edges(table[:, column], codes[column], gaps, has_missing_bin, max_bins)


def test_a_narrow_band_of_a_rare_class_gets_edges_of_its_own():
    values = np.random.default_rng(0).permutation(20_000).astype(float)
    labels = (values >= 7_013) & (values < 7_043)
    binned, _ = bin_table(values[:, None], weighted_targets(labels, 2, np.ones(len(values))), 64, 1)
    assert not np.isin(binned.codes[0, ~labels], binned.codes[0, labels]).any()


def test_categories_that_occur_are_numbered_after_the_missing_values():
    table = np.array([[5, np.nan, 2, 5, 9], [0.5, 0.1, 0.1, 0.7, 0.2]]).T.copy()
    targets = weighted_targets(np.arange(5.0), 0, np.ones(5))
    binned = bin_table_with_categories(table, np.array([True, False]), targets, 1)
    assert binned.codes.tolist() == [[2, MISSING_BIN, 1, 2, 3], [3, 1, 1, 4, 2]]
    assert binned.n_bins.tolist() == [4, 5]


@pytest.mark.parametrize("is_supervised", [False, True])
def test_a_mapper_bins_new_rows_by_its_thresholds(is_supervised):
    cells, target, weight = random_table(1)
    table, schema = learn_table(cells, None)
    sample = Sample(table=table, schema=schema, target=target[:, None], weight=weight)
    mapper = fit_bin_mapper(sample, [None] * schema.width, np.isnan(table).any(axis=0), 16, is_supervised)
    new = random_table(2)[0]
    codes = mapper.transform(new)
    for column, edges in mapper.merged_edges().items():
        expected = mapper.has_missing_bin[column] + (new[:, column, None] > edges).sum(axis=1)
        np.testing.assert_array_equal(codes[:, column], np.where(np.isnan(new[:, column]), MISSING_BIN, expected))
    np.testing.assert_array_equal(mapper.transform(mapper.inverse_transform(codes)), codes)
