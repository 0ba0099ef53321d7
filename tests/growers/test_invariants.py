from unittest import mock

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import CLASSIFYING, CRITERIA, seeds, table, target, tree_for
from scipy import sparse
from sklearn import tree as sklearn_tree

import boxwood as bw
from boxwood.runtime.progress import watch_progress
from boxwood.tree.structure import NODE_ARRAYS


def sample(seed, criterion, rows=80):
    rng = np.random.default_rng(seed)
    X = table(rng, rows, 4)
    X[:, 0] = rng.integers(0, rng.choice([3, 8, 20]), rows)
    return rng, X, target(rng, criterion, X)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=25)
@given(seed=seeds)
def test_integer_weights_act_as_repeated_rows(criterion, seed):
    rng, X, y = sample(seed, criterion)
    times = rng.integers(0, 4, len(X))
    times[np.unique(y, return_index=True)[1] if criterion in CLASSIFYING else 0] = 2
    times[np.unique(X[:, 0], return_index=True)[1]] = 1
    model = tree_for(criterion, categorical_features=[0])
    naive.assert_same_tree(model.fit(X, y, times).tree_, model.fit(X.repeat(times, 0), y.repeat(times)).tree_)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=15)
@given(seed=seeds)
def test_the_scale_of_weights_does_not_matter(criterion, seed):
    rng, X, y = sample(seed, criterion)
    weight, model = rng.integers(1, 4, len(X)), tree_for(criterion, categorical_features=[0])
    tree = model.fit(X, y, weight).tree_
    for scale in (0.1, 1e-200, 1e200):
        naive.assert_same_tree(tree, model.fit(X, y, weight * scale).tree_)


@settings(max_examples=25)
@given(seed=seeds)
def test_units_of_columns_and_target_do_not_change_the_leaves(seed):
    _, X, y = sample(seed, "squared_error")
    y = np.round(y * 4)
    leaves = tree_for("squared_error").fit(X, y).apply(X)
    for new_X, new_y in [
        (X * [1e-200, 1e200, 0.37, 1], y),
        (X, y * 1e-200),
        (X, y * 1e200),
        (X, y * 0.1),
        (X, y + 1e14),
    ]:
        assert naive.same_partition(leaves, tree_for("squared_error").fit(new_X, new_y).apply(new_X))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_weights_of_wildly_different_sizes_still_separate_every_row(criterion):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)), rng.integers(0, 3, 300)
    np.testing.assert_array_equal(tree_for(criterion).fit(X, y, 10 ** rng.uniform(-60, 0, 300)).predict(X), y)


@pytest.mark.parametrize(
    ("criterion", "options"),
    [
        ("gini", {}),
        ("entropy", {"max_leaf_nodes": 300}),
        ("squared_error", {"min_samples_leaf": 3}),
        ("squared_error", {"max_features": 3, "random_state": 1}),
        ("gini", {"splitter": "random", "random_state": 1}),
    ],
)
def test_any_number_of_threads_gives_the_same_bits(criterion, options):
    rng = np.random.default_rng(3)
    X = table(rng, 60_000, 9)
    X[:, 0], X[:, 8] = rng.integers(0, 40, len(X)), X[:, 7]
    y = target(rng, criterion, X)
    first, *others = [tree_for(criterion, n_jobs=n, categorical_features=[0], **options).fit(X, y) for n in (1, 2, 8)]
    for other in others:
        for name in (*NODE_ARRAYS, "value", "levels"):
            np.testing.assert_array_equal(getattr(first.tree_, name), getattr(other.tree_, name), err_msg=name)
        np.testing.assert_array_equal(first.predict(X), other.predict(X))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini", "entropy"])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 2},
        {"max_leaf_nodes": 25},
        {"min_samples_split": 0.1},
        {"min_samples_leaf": 20},
        {"min_weight_fraction_leaf": 0.04},
        {"min_impurity_decrease": 0.006},
        {"ccp_alpha": 0.006},
    ],
    ids=str,
)
def test_stopping_rules_give_scikit_learns_tree(criterion, options):
    rng = np.random.default_rng(5)
    X, weight = rng.normal(size=(600, 4)).astype(np.float32), rng.uniform(0.5, 2, 600)
    y = np.abs(X[:, 0] + X[:, 1] ** 2 + rng.normal(size=600))
    y = np.digitize(y, [1, 2]) if criterion in CLASSIFYING else y
    options = {"min_samples_leaf": 6, **options}  # tiny nodes have ties, which scikit-learn breaks at random
    ours = tree_for(criterion, **options).fit(X, y, weight)
    theirs = getattr(sklearn_tree, type(ours).__name__)(criterion=criterion, random_state=0, **options).fit(
        X, y, weight
    )
    assert naive.same_partition(ours.apply(X), theirs.apply(X))
    np.testing.assert_allclose(ours.tree_.value[ours.apply(X)], theirs.tree_.value[theirs.apply(X)], atol=1e-12)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=20)
@given(seed=seeds)
def test_monotone_constraints_hold_everywhere(criterion, seed):
    rng, X, y = sample(seed, criterion, 200)
    options = {"splitter": rng.choice(["best", "random"]).item() if criterion == "squared_error" else "best"}
    if criterion in CLASSIFYING:
        y = y > np.median(y) - 0.5 * (np.median(y) == y.max())
        options["costs"] = [None, [[0, 1], [3, 0]]][rng.integers(2)]
    model = tree_for(criterion, monotonic_cst=[0, 1, -1, 0], categorical_features=[0], random_state=0, **options).fit(
        X, y
    )
    predict = model.predict if criterion not in CLASSIFYING else lambda X: model.predict_proba(X)[:, -1]
    step = rng.exponential(size=(200, 1))
    for move in ([0, 1, 0, 0], [0, 0, -1, 0]):
        assert (predict(X + step * move) >= predict(X)).all()


def test_a_constraint_that_the_data_follows_costs_nothing():
    X = np.arange(40.0)[:, None]
    np.testing.assert_array_equal(
        tree_for("squared_error", monotonic_cst=[1]).fit(X, X[:, 0] ** 2).predict(X), X[:, 0] ** 2
    )
    assert tree_for("squared_error", monotonic_cst=[-1]).fit(X, X[:, 0] ** 2).get_n_leaves() == 1


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
def test_max_bins_limits_the_cuts_and_routes_as_it_trained(layout, splitter):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=3000), rng.normal(size=3000).round(1), rng.integers(0, 5, 3000)])
    X[::9, 0] = np.nan
    model = tree_for("squared_error", max_bins=16, splitter=splitter, random_state=0).fit(
        layout(X), rng.normal(size=3000)
    )
    tree = model.tree_
    cuts = np.unique(tree.threshold[(tree.feature == 0) & np.isfinite(tree.threshold)])
    assert 13 <= len(cuts) <= 15
    sizes = np.bincount(np.searchsorted(cuts, X[~np.isnan(X[:, 0]), 0]))
    assert sizes.max() - sizes.min() <= 2
    np.testing.assert_array_equal(model.decision_path(X).sum(axis=0).A1, tree.n_node_samples)


def test_max_bins_is_exact_where_values_are_few():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 12, (500, 3)), rng.integers(0, 2, 500)
    naive.assert_same_tree(tree_for("gini", max_bins=12).fit(X, y).tree_, tree_for("gini").fit(X, y).tree_)


@settings(max_examples=60)
@given(seeds, st.sampled_from([{}, {"max_leaf_nodes": 9}, {"splitter": "random"}, {"pruning": "reduced_error"}]))
def test_sorting_only_the_drawn_columns_gives_the_same_tree(seed, options):
    rng = np.random.default_rng(seed)
    X, criterion = table(rng, rng.integers(9, 200), 60), rng.choice(["gini", "squared_error"])
    X[:, rng.random(60) < rng.choice([0, 0.95])] = 1
    model = tree_for(criterion, max_features=int(rng.integers(1, 6)), random_state=0, **options)
    y = target(rng, criterion, X)
    short = bw.export_text(model.fit(X, y))
    with mock.patch("boxwood.growers.exact.cart.COLUMNS_PER_DRAWN", 61):
        assert bw.export_text(model.fit(X, y)) == short


def test_max_features_draws_evenly_from_the_columns_that_vary():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 6)), rng.integers(0, 2, 40)
    X[:, 4:] = 1
    roots = [
        tree_for("gini", max_features=1, max_depth=1, random_state=seed).fit(X, y).tree_.feature[0]
        for seed in range(200)
    ]
    assert set(roots) == {0, 1, 2, 3}
    assert np.bincount(roots).min() > 30


def test_random_cuts_are_uniform_over_the_range():
    X = np.append(np.arange(100.0), 400)[:, None]
    model = tree_for("squared_error", splitter="random", max_depth=1)
    cuts = np.array([model.set_params(random_state=seed).fit(X, X[:, 0]).tree_.threshold[0] for seed in range(200)])
    assert 0.65 < np.mean(cuts > 100) < 0.85


def test_ties_go_to_the_column_that_does_best_at_the_root():
    X = np.array([[0, 0], [1, 0], [0, 1], [1, 2], [0, 3], [1, 3.0]])
    y = np.array([0, 0, 5, 6, 20, 20.0])  # both columns part rows 2 and 3
    assert set(tree_for("squared_error").fit(X, y).tree_.used_columns) == {1}


def test_progress_rises_to_one():
    rng, shares = np.random.default_rng(0), []
    with watch_progress(shares.append):
        tree_for("gini").fit(rng.normal(size=(2000, 3)), rng.integers(0, 2, 2000))
    assert 0 < shares[0] < 0.5
    assert shares[-1] == 1
