"""Every split reaches the loss of a brute-force search, so ties cannot fail these tests."""

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from samples import CLASSIFYING, CRITERIA, seeds, table, target, tree_for, weights
from scipy import sparse
from scipy.stats import chi2_contingency

import boxwood as bw


def assert_every_split_is_best(model, X, y, weight, categories=()):
    tree, passes = model.tree_, model.decision_path(X).toarray().astype(bool)
    for node, here in enumerate(passes.T):
        own_loss = naive.loss(model.criterion, y[here], weight[here])
        assert tree.n_node_samples[node] == here.sum()
        assert tree.impurity[node] * tree.weighted_n_node_samples[node] == pytest.approx(own_loss, abs=1e-8)
        if tree.depth[node] == model.max_depth:
            continue
        best = naive.best_split_loss(
            model.criterion, X[here], y[here], weight[here], categories, model.min_samples_leaf
        )
        if tree.n_children[node]:
            sides = passes.T[tree.first_child[node] :][:2]
            assert sum(naive.loss(model.criterion, y[side], weight[side]) for side in sides) == pytest.approx(
                best, abs=1e-7
            )
        else:
            assert best == np.inf or own_loss < 1e-12


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=30)
@given(seed=seeds)
def test_small_tables_with_ties_gaps_categories_and_weights(criterion, outputs, seed):
    rng = np.random.default_rng(seed)
    X = table(rng, rng.integers(2, 30))
    X[:, 0] = np.where(np.isnan(X[:, 0]), np.nan, rng.integers(0, rng.integers(2, 7), len(X)))
    y, weight = target(rng, criterion, X, outputs), weights(rng, len(X))
    model = tree_for(criterion, categorical_features=[0], min_samples_leaf=int(rng.choice([1, 1, 3])))
    assert_every_split_is_best(model.fit(X, y, weight), X, y, weight, [0])


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=8)
@given(seed=seeds)
def test_nodes_large_enough_to_leap_and_scout(criterion, seed):
    rng = np.random.default_rng(seed)
    X = table(rng, 700)
    y, weight = target(rng, criterion, X), weights(rng, len(X))
    y = y.round() if criterion == "absolute_error" else y  # few distinct targets keep the brute force quick
    assert_every_split_is_best(tree_for(criterion, max_depth=2).fit(X, y, weight), X, y, weight)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_twelve_categories_in_one_dimension_are_exact(criterion):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 12, (200, 1)).astype(float)
    y = rng.random(200) < rng.uniform(0.2, 0.9, 12)[X[:, 0].astype(int)]
    y = y if criterion in CLASSIFYING else y + rng.random(200)
    model = tree_for(criterion, categorical_features=[0], max_depth=1).fit(X, y)
    assert_every_split_is_best(model, X, y, np.ones(200), [0])


@pytest.mark.parametrize("seed", range(4))
def test_many_categories_and_classes_come_close_to_the_best_subset(seed):
    rng = np.random.default_rng(seed)
    level = rng.integers(0, 12, 400)
    y = np.array([rng.choice(4, p=shares) for shares in rng.dirichlet(np.ones(4), 12)[level]])
    X, weight = level[:, None].astype(float), np.ones(400)
    tree = tree_for("gini", categorical_features=[0], max_depth=1).fit(X, y).tree_
    best_gain = naive.loss("gini", y, weight) - naive.best_split_loss("gini", X, y, weight, [0])
    assert tree.gain[0] * 400 >= 0.95 * best_gain


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
@settings(max_examples=25)
@given(seed=seeds)
def test_sparse_input_gives_the_dense_tree(criterion, splitter, seed):
    rng = np.random.default_rng(seed)
    X = table(rng, rng.choice([12, 60, 900]), 5)
    X[rng.random(X.shape) < rng.choice([0, 0.3, 0.9], 5)] = 0
    y = target(rng, criterion, X)
    options = {"splitter": splitter, "random_state": 0, "max_features": rng.choice([None, 2])}
    dense = tree_for(criterion, **options).fit(X, y)
    stored = tree_for(criterion, **options).fit(sparse.csr_array(X), y)
    naive.assert_same_tree(dense.tree_, stored.tree_)
    np.testing.assert_array_equal(stored.apply(sparse.coo_array(X)), dense.apply(X))


def test_a_sparse_table_is_never_made_dense():
    rows = 200_000  # dense, this would take 1.6 TB
    X = sparse.csr_array((np.ones(rows), (np.arange(rows), np.arange(rows) % 4 * 250_000)), shape=(rows, 1_000_000))
    y = np.arange(rows) % 4 == 1
    model = tree_for("gini").fit(X, y)
    assert model.tree_.feature[0] == 250_000
    assert (model.predict(X) == y).all()


def test_a_large_array_of_mostly_zeros_gives_the_tree_of_its_dense_lists():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 100)).round(1) * (rng.random((10_000, 100)) < 0.03)
    y = target(rng, "gini", X)
    # With max_bins, zeros are never skipped; with this many, no values are merged.
    naive.assert_same_tree(*(tree_for("gini", max_depth=12, max_bins=bins).fit(X, y).tree_ for bins in (None, 1000)))


@settings(max_examples=30)
@given(seed=seeds)
def test_chi_square_finds_the_split_with_the_highest_statistic(seed):
    rng = np.random.default_rng(seed)
    X = table(rng, 60)
    X[:, 0] = rng.integers(0, 5, 60)
    y, weight = rng.integers(0, rng.integers(2, 5), 60), weights(rng, 60)
    model = bw.DecisionTreeClassifier(criterion="chi_square", max_depth=1, categorical_features=[0]).fit(X, y, weight)
    sides = [side for index, column in enumerate(X.T) for side in naive.all_splits(column, index == 0)]

    def pearson(groups):
        cells = np.zeros((np.max(groups) + 1, y.max() + 1))
        np.add.at(cells, (np.asarray(groups, int), y), 1 if weight is None else weight)
        return chi2_contingency(cells[cells.any(axis=1)][:, cells.any(axis=0)], correction=False).statistic

    assert pearson(model.apply(X)) == pytest.approx(max(map(pearson, sides)))
