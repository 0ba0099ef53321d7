import itertools
from functools import cache

import numpy as np
import polars as pl
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_score

import boxwood as bw
from boxwood.tree.checks import check_tree


def quick(classifies, **options):
    return (bw.CompactTreeClassifier if classifies else bw.CompactTreeRegressor)(effort=0.2, **options)


def noisy(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    return X, X[:, 0] + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3] + rng.normal(size=rows)


@settings(max_examples=120)
@given(samples.seeds, st.booleans(), st.sampled_from(["axis", "axis", "linear", "quadratic"]))
def test_limits_hold_and_the_training_loss_is_never_above_one_leafs(seed, classifies, splits):
    rng = np.random.default_rng(seed)
    X = samples.table(rng, rng.integers(2, 150), 4)
    y, weight = samples.target(rng, "gini" if classifies else "squared_error", X), samples.weights(rng, len(X))
    X[:, 3] = np.floor(X[:, 3] * 4)
    limits = {
        "max_leaf_nodes": rng.integers(2, 12),
        "min_samples_leaf": rng.choice([1, 1, 7]),
        "max_depth": [None, 2, 3][rng.integers(3)],
        "categorical_features": [3] * rng.integers(2),
        "splits": splits,
    }
    labels = np.unique(y, return_inverse=True)[1]
    costs = 1 - np.eye(labels.max() + 1)
    if classifies and rng.integers(2):
        limits["costs"] = costs = costs * rng.integers(1, 6, costs.shape)
    model = quick(classifies, **limits).fit(X, labels if classifies else y, weight)
    if classifies:
        loss, of_one_leaf = weight @ costs[labels, model.predict(X)], (weight @ costs[labels]).min()
    else:
        loss, of_one_leaf = weight @ (model.predict(X) - y) ** 2, weight @ (np.average(y, weights=weight) - y) ** 2
    assert loss <= of_one_leaf * (1 + 1e-9) + 1e-20
    tree = model.tree_
    check_tree(tree)
    assert tree.n_leaves <= limits["max_leaf_nodes"]
    assert tree.max_depth <= (limits["max_depth"] or 99)
    rows = np.bincount(model.apply(X), minlength=tree.node_count)[tree.n_children == 0]
    assert rows.tolist() == tree.n_node_samples[tree.n_children == 0].tolist()
    assert rows.min() >= min(limits["min_samples_leaf"], len(X))


@pytest.mark.parametrize("seed", range(6))
def test_finds_the_optimum_that_enumeration_finds(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (80, 3))
    y = (X[:, 0] + X[:, 1] * (X[:, 2] > 1) + rng.integers(0, 2, 80)) % 3

    @cache
    def fewest_mistakes(rows, leaves):
        rows = np.array(rows)
        best = len(rows) - np.bincount(y[rows]).max()
        for column, cut, on_left in itertools.product(range(3), range(3), range(1, leaves)):
            left = X[rows, column] <= cut
            if 0 < left.sum() < len(rows):
                parts = (
                    fewest_mistakes(tuple(rows[left]), on_left),
                    fewest_mistakes(tuple(rows[~left]), leaves - on_left),
                )
                best = min(best, sum(parts))
        return best

    model = bw.CompactTreeClassifier(max_leaf_nodes=4).fit(X, y)
    assert (model.predict(X) != y).sum() <= fewest_mistakes(tuple(range(80)), 4) + 1


def test_finds_an_exclusive_or_that_greedy_growth_misses():
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 6))
    y = (X[:, 2] > 0) ^ (X[:, 4] > 0)
    assert bw.DecisionTreeClassifier(max_leaf_nodes=4).fit(X, y).score(X, y) < 0.9
    assert bw.CompactTreeClassifier(max_leaf_nodes=4).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 6}, {"max_leaf_nodes": 4, "splits": "quadratic"}], ids=str)
def test_threads_change_nothing(options):
    X, y = noisy(7000)
    one, many = (bw.CompactTreeRegressor(n_jobs=jobs, effort=0.2, **options).fit(X, y) for jobs in (1, 3))
    assert bw.export_text(one) == bw.export_text(many)
    assert one.predict(X).tobytes() == many.predict(X).tobytes()


def test_units_change_nothing_and_whole_weights_are_repeats():
    X, y = noisy(300)
    weight = np.random.default_rng(1).integers(1, 4, 300)
    model = bw.CompactTreeRegressor(max_leaf_nodes=7)
    leaves = model.fit(X, y).apply(X).tolist()
    assert model.fit(X * 1e-9, y * 1e7 + 1e9).apply(X * 1e-9).tolist() == leaves
    assert model.fit(X, y, np.full(300, 0.1)).apply(X).tolist() == leaves
    X = X.round(1)
    repeated = model.fit(X.repeat(weight, axis=0), y.repeat(weight)).predict(X)
    np.testing.assert_allclose(model.fit(X, y, weight).predict(X), repeated)


@settings(max_examples=25)
@given(samples.seeds, st.booleans(), st.sampled_from(["auto", 10]), st.sampled_from(["axis", "linear"]))
def test_monotone_constraints_hold_everywhere(seed, classifies, size, splits):
    X, y = noisy(250, seed)
    model = quick(classifies, max_leaf_nodes=size, splits=splits, monotonic_cst=[1, -1, 0, 0, 0])
    model.fit(X, y > 0 if classifies else y)
    for column, slope in enumerate((1, -1)):
        probes = X[:60].repeat(41, axis=0)
        probes[:, column] = np.tile(np.linspace(-3, 3, 41), 60)
        answers = model.predict_proba(probes)[:, 1] if classifies else model.predict(probes)
        assert (slope * np.diff(answers.reshape(60, 41)) >= 0).all()


def test_shrinkage_improves_probabilities_and_changes_no_decision_or_count():
    (X, y), (new_X, new_y) = noisy(400), noisy(4000, 1)
    shrunk, raw = (bw.CompactTreeClassifier(max_leaf_nodes=24, shrinkage=rows).fit(X, y > 0) for rows in (4, 0))
    assert bw.export_text(shrunk) == bw.export_text(raw)
    assert (shrunk.predict_proba(new_X).argmax(axis=1) == raw.predict(new_X)).all()
    assert shrunk.predict_proba(X).min() > 0
    assert log_loss(new_y > 0, shrunk.predict_proba(new_X)) < 0.8 * log_loss(new_y > 0, raw.predict_proba(new_X))


def test_auto_finds_the_true_size_and_keeps_the_curve():
    X, noise = noisy(1500)[0], np.random.default_rng(5).normal(size=1500)
    model = bw.CompactTreeRegressor().fit(X, np.where(X[:, 0] > 0, 3 + 3 * (X[:, 1] > 0.5), 0) + noise)
    table = model.pruning_table_
    assert table.filter("chosen")["leaves"].to_list() == [model.get_n_leaves()] == [3]
    assert table["leaves"].is_sorted()
    assert table["cv_error"][2] == pytest.approx(1, abs=0.15)
    assert bw.CompactTreeRegressor().fit(X, noise).get_n_leaves() == 1
    assert bw.CompactTreeClassifier().fit(X, noise > 0).get_n_leaves() <= 2


@pytest.mark.parametrize("size", ["auto", 6])
def test_a_column_of_near_ids_is_passed_over(size):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"ticket": rng.integers(0, 2000, 1200).astype(str), "x": rng.normal(size=1200)})
    y = X["x"].to_numpy() + rng.normal(size=1200) * 0.7 > 0
    model = bw.CompactTreeClassifier(max_leaf_nodes=size).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.72


def test_a_real_chain_deeper_than_the_search_is_kept():
    x = np.arange(2000)
    y = x // 20 % 2
    assert quick(True, max_leaf_nodes=100).fit(x[:, None], y).score(x[:, None], y) == 1


def test_a_budget_is_a_ceiling():
    X, noise = noisy(600)[0].round(), np.random.default_rng(5).normal(size=600)
    assert 2 <= bw.CompactTreeRegressor(max_leaf_nodes=32).fit(X, 3 * (X[:, 0] > 0) + noise).get_n_leaves() <= 6


def test_a_budget_does_not_force_a_noisy_table_to_be_overfitted(shared_data):
    table = pl.read_parquet(shared_data / "tables" / "student_por.parquet")
    model = bw.CompactTreeRegressor(max_leaf_nodes=16)
    folds = PredefinedSplit(np.random.default_rng(0).permutation(len(table)) % 5)
    assert cross_val_score(model, table.drop("target"), table["target"].to_numpy(), cv=folds).mean() > 0.05


@pytest.mark.parametrize("splits", ["axis", "linear"])
@pytest.mark.parametrize("size", ["auto", 64])
def test_survey_weights_are_no_more_evidence_than_their_rows(size, splits):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 3)).round(), rng.integers(0, 2, 1000)
    model = quick(True, max_leaf_nodes=size, splits=splits)
    unweighted = model.fit(X, y).apply(X).tolist()
    assert model.fit(X, y, np.full(1000, 1000)).apply(X).tolist() == unweighted
    assert model.fit(X, y, rng.integers(500, 1500, 1000)).get_n_leaves() <= len(set(unweighted)) + 8


def test_bins_hide_no_narrow_band_or_far_tail():
    x = np.sort(np.random.default_rng(0).lognormal(0, 3, 40_000))
    y = np.zeros(40_000, int)
    y[20_003:20_040], y[-25:] = 1, 2
    assert bw.CompactTreeClassifier().fit(x[:, None], y).score(x[:, None], y) == 1


def test_a_wide_sparse_matrix_is_not_made_dense():
    X = sparse.random(400, 200_000, density=2e-5, format="lil", random_state=np.random.default_rng(0))
    y = np.arange(400) % 2
    X[:, 77_777] = y[:, None]
    model = bw.CompactTreeClassifier().fit(X.tocsr(), y)
    assert model.tree_.feature[0] == 77_777
    assert model.score(X.tocsr(), y) == 1


def test_too_few_rows_to_validate_are_fitted_exactly():
    X, y = np.arange(4)[:, None], 1e8 + np.array([0, 0, 1, 1])
    assert bw.CompactTreeRegressor().fit(X, y).predict(X).tolist() == y.tolist()
