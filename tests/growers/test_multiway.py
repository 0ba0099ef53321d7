import itertools
import math
from pathlib import Path

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import seeds, table, target
from scipy import stats

import boxwood as bw
from boxwood.data.encoding import encode_table
from boxwood.growers.multiway.bonferroni import NodeCategories, log_multiplier
from boxwood.growers.multiway.error_estimate import confidence_at, expected_errors
from boxwood.runtime.significance import log_chi_square_tail, log_f_tail
from boxwood.tree.checks import check_tree
from boxwood.tree.conditions import branches
from boxwood.tree.structure import NODE_ARRAYS

TENNIS = bw.read_table(Path(__file__).parents[2] / "examples" / "play_tennis.csv")
LEARNERS = [bw.ID3Classifier, bw.C45Classifier, bw.CHAIDClassifier, bw.CHAIDRegressor]


def test_id3_grows_the_textbook_tree():
    model = bw.ID3Classifier().fit(TENNIS.drop("PlayTennis"), TENNIS["PlayTennis"])
    assert [line.split(" (")[0] for line in bw.export_text(model).splitlines()[1:8]] == [
        "├─ Outlook is Overcast → Yes",
        "├─ Outlook is Rain",
        "│  ├─ Wind is Strong → No",
        "│  └─ Wind is Weak → Yes",
        "└─ Outlook is Sunny",
        "   ├─ Humidity is High → No",
        "   └─ Humidity is Normal → Yes",
    ]
    assert model.predict([["Sunny", "Hot", "High", "Strong"]]) == "No"
    with pytest.warns(bw.BoxwoodWarning):
        assert model.predict_proba([["Fog", "Hot", "High", "Weak"]])[0] == pytest.approx([5 / 14, 9 / 14])


def test_id3_splits_without_gain_until_the_columns_run_out():
    X = [[0, 0], [0, 1], [1, 0], [1, 1], [1, 1]]
    assert bw.ID3Classifier().fit(X[:4], [0, 1, 1, 0]).predict(X[:4]).tolist() == [0, 1, 1, 0]
    assert bw.ID3Classifier().fit(X, [0, 1, 1, 0, 1]).get_depth() == 2


def test_id3_bins_numbers_and_gives_missing_values_a_branch():
    X = np.append(np.arange(100.0), [np.nan] * 5)[:, None]
    model = bw.ID3Classifier(max_bins=4).fit(X, np.arange(105) % 2)
    assert model.tree_.cuts.upper.tolist() == [24.5, 49.5, 74.5]
    assert model.tree_.n_node_samples.tolist() == [105, 25, 25, 25, 25, 5]


def mixed_sample(seed, learner):
    rng = np.random.default_rng(seed)
    X = table(rng, rng.integers(2, 300), 4)
    X[:, 0] = np.where(np.isnan(X[:, 0]), np.nan, rng.integers(0, rng.choice([3, 12, 100]), len(X)))
    return rng, X, target(rng, "squared_error" if learner is bw.CHAIDRegressor else "gini", X)


@pytest.mark.parametrize("learner", LEARNERS)
@settings(max_examples=40)
@given(seed=seeds)
def test_trees_are_well_formed_and_weights_act_as_repeated_rows(learner, seed):
    rng, X, y = mixed_sample(seed, learner)
    times = rng.integers(1, 4, len(X))
    options = {"exhaustive": bool(seed % 2), "bonferroni": False} if "CHAID" in learner.__name__ else {}
    weighted = learner(categorical_features=[0], **options).fit(X, y, times)
    repeated = learner(categorical_features=[0], **options).fit(X.repeat(times, 0), y.repeat(times))
    check_tree(weighted.tree_)
    np.testing.assert_array_equal(weighted.tree_.feature, repeated.tree_.feature)
    np.testing.assert_allclose(weighted.tree_.value, repeated.tree_.value, atol=1e-9)
    # The counts come from routing the finished tree, the weights from growing it.
    np.testing.assert_allclose(weighted.tree_.sample_weight, weighted.tree_.weighted_n_node_samples)
    if learner is not bw.C45Classifier:
        np.testing.assert_array_equal(repeated.tree_.n_node_samples, weighted.tree_.weighted_n_node_samples)


@pytest.mark.parametrize("learner", LEARNERS)
def test_any_number_of_threads_gives_the_same_bits(learner):
    rng = np.random.default_rng(0)
    X = table(rng, 20_000, 6)
    y = np.nan_to_num(X).sum(axis=1) + rng.normal(size=len(X)) > 0
    first, second = (learner(n_jobs=threads).fit(X, y).tree_ for threads in (1, 3))
    for name in (*NODE_ARRAYS, "value"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@settings(max_examples=20)
@given(seed=seeds)
def test_c45_blends_every_branch_where_a_value_is_missing(seed):
    rng, X, y = mixed_sample(seed, bw.C45Classifier)
    model = bw.C45Classifier(categorical_features=[0], pruning=None).fit(X, y)
    tree, probe = model.tree_, np.where(rng.random(X.shape) < 0.3, np.nan, rng.permuted(X, axis=0))

    def blend(node, row):
        below, weight = branches(tree, node), tree.weighted_n_node_samples
        if below and np.isnan(row[tree.feature[node]]):
            return sum(weight[branch.child] / weight[node] * blend(branch.child, row) for branch in below)
        taken = [branch.child for branch in below if naive.holds(branch.condition, row)]
        return blend(taken[0], row) if taken else tree.value[node, 0]

    expected = [blend(0, row) for row in encode_table(probe, model.schema_, np.arange(4))]
    np.testing.assert_allclose(model.predict_proba(probe), expected, atol=1e-12)


def test_c45_keeps_observed_thresholds_and_apply_follows_the_heaviest_branch():
    model = bw.C45Classifier().fit(np.array([[1.0, 2, 3, 10, 11, 12, 13, np.nan]]).T, [0, 0, 0, 1, 1, 1, 1, 1])
    assert model.tree_.threshold[0] == 3
    assert model.apply([[np.nan]]) == 2
    assert "x0 > 3 → 1 (100%: 4.6 of 4.6 rows)" in bw.export_text(model)


def test_c45s_error_estimates():
    estimates = [expected_errors(cases, 0, confidence_at(0.25)) / cases for cases in (6, 9, 1)]
    assert estimates == pytest.approx([0.206, 0.143, 0.75], abs=1e-3)
    assert expected_errors(16, 1, confidence_at(0.25)) / 16 == pytest.approx(stats.beta.ppf(0.75, 2, 15), abs=0.01)


def test_chaid_lets_missing_values_float_to_the_level_they_resemble():
    x = np.tile([1, 2, 3, np.nan], 30)
    ordered = pl.Series(x).fill_nan(None).cast(int).cast(str).cast(pl.Enum(["1", "2", "3"]))
    for column in (pl.Series(x), ordered):
        X = column.to_frame("level")
        model = bw.CHAIDClassifier().fit(X, (x == 2) | np.isnan(x))
        assert model.apply(X[:4]).tolist() == [1, 2, 3, 2]


def naive_chaid_groups(levels, y, is_ordered, test, alpha=0.05):
    groups = [[level] for level in np.unique(levels)]
    while len(groups) > 2:
        pairs = itertools.pairwise(range(len(groups))) if is_ordered else itertools.combinations(range(len(groups)), 2)
        p, first, second = max((test([y[np.isin(levels, groups[i])] for i in pair]).pvalue, *pair) for pair in pairs)
        if p <= alpha:
            break
        groups[first] += groups.pop(second)
    return groups


def chi_square_test(samples):
    counts = np.array([np.bincount(sample, minlength=3) for sample in samples])
    return stats.chi2_contingency(counts[:, counts.any(axis=0)], correction=False)


@pytest.mark.parametrize("is_ordered", [False, True])
@pytest.mark.parametrize("classifies", [False, True])
@settings(max_examples=10)
@given(seed=seeds)
def test_chaid_merges_and_tests_as_a_naive_version_does(classifies, is_ordered, seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(0, 8, 1500)
    y = rng.normal(size=8)[levels] / 2 + rng.normal(size=1500)
    y, test = (
        (np.digitize(y, [-0.5, 0.5]), chi_square_test) if classifies else (y, lambda parts: stats.f_oneway(*parts))
    )
    estimator = bw.CHAIDClassifier if classifies else bw.CHAIDRegressor
    model = estimator(max_depth=1, bonferroni=False, categorical_features=None if is_ordered else [0]).fit(
        levels[:, None], y
    )
    groups, leaves = naive_chaid_groups(levels, y, is_ordered, test), model.apply(np.arange(8)[:, None])
    assert sorted(map(sorted, groups)) == sorted(np.flatnonzero(leaves == leaf).tolist() for leaf in set(leaves))
    expected = test([y[np.isin(levels, group)] for group in groups])
    assert model.tree_.tests.statistic[0] == pytest.approx(expected.statistic)
    assert model.tree_.tests.log_p[0] == pytest.approx(np.log(expected.pvalue))


@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize("estimator", [bw.CHAIDClassifier, bw.CHAIDRegressor])
def test_chaid_splits_pure_noise_at_most_one_time_in_twenty(estimator, exhaustive):
    rng, splits = np.random.default_rng(0), 0
    for _ in range(300):
        X = np.column_stack([rng.integers(0, count, 400) for count in (2, 2, 3, 5, 30)] + [rng.normal(size=400)] * 2)
        X[:40, -1] = np.nan
        y = rng.integers(0, 2, 400) if estimator is bw.CHAIDClassifier else rng.normal(size=400)
        splits += estimator(exhaustive=exhaustive, categorical_features=[2, 3, 4]).fit(X, y).get_n_leaves() > 1
    assert splits <= 15


def test_chaid_tells_apart_p_values_that_underflow():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 50_000)
    X = np.column_stack([y ^ (rng.random(len(y)) < noise) for noise in (0.2, 0.1)])
    model = bw.CHAIDClassifier(max_depth=1).fit(X, y)
    assert model.tree_.feature[0] == 1
    assert "χ²(1) = 3" in bw.export_text(model)
    assert "e-69" in bw.export_text(model) or "e-70" in bw.export_text(model)


def test_chaid_keeps_branches_large_enough():
    levels = np.repeat([0, 1, 2], [200, 200, 10])
    model = bw.CHAIDRegressor(min_samples_leaf=50, categorical_features=[0])
    y = np.array([0, 5, 90.0])[levels] + np.random.default_rng(0).normal(size=410)
    assert model.fit(levels[:, None], y).tree_.n_node_samples[1:].min() >= 50


def test_bonferroni_multipliers_count_the_groupings():
    def ways(count, groups, is_ordered, has_missing):
        return round(
            math.exp(log_multiplier(NodeCategories(count, is_ordered, has_missing), groups, False, np.empty(20)))
        )

    assert [ways(5, groups, False, False) for groups in (2, 3, 4, 5)] == [15, 25, 10, 1]
    assert [ways(5, groups, True, False) for groups in (2, 3, 4, 5)] == [4, 6, 4, 1]
    assert [ways(5, groups, True, True) for groups in (2, 3, 4, 5)] == [7, 12, 7, 1]


@given(st.floats(1e-3, 1000), st.integers(1, 300), st.integers(1, 10**6))
def test_log_p_values_match_scipy(statistic, dof, residual_dof):
    assert log_chi_square_tail(statistic, dof) == pytest.approx(stats.chi2.logsf(statistic, dof), rel=1e-8, abs=1e-10)
    if (expected := stats.f.sf(statistic, dof, residual_dof)) > 1e-250:
        assert log_f_tail(statistic, dof, residual_dof) == pytest.approx(np.log(expected), rel=1e-6, abs=1e-7)


def test_log_p_values_far_past_underflow():
    assert log_chi_square_tail(1e6, 2) == pytest.approx(-5e5)
    assert log_chi_square_tail(1e6, 1) == pytest.approx(np.log(2) + stats.norm.logsf(1000))
    assert log_f_tail(1e6, 2, 1e4) == pytest.approx(-5000 * np.log1p(200))
