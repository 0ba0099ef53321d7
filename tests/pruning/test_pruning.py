import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from samples import seeds
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold

import boxwood as bw
from boxwood.estimators.catalogue import ESTIMATORS
from boxwood.pruning.cost_complexity import collapse_alphas
from boxwood.tree.checks import check_tree
from boxwood.tree.risk import node_risk

METHODS = ["cost_complexity", "reduced_error", "pessimistic", "merge_leaves"]


def noisy(seed, rows=400):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(0, 4, (rows, 2))])
    return X, (X[:, 0] + (X[:, 2] == 1) + rng.normal(size=rows) > 0.5).astype(int)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("estimator", [kind for kind in ESTIMATORS.values() if "pruning" in kind().get_params()])
def test_any_tree_can_be_pruned_in_a_fit_or_afterwards(estimator, method, mixed, tmp_path):
    X, labels = mixed
    model = estimator(pruning=None)
    model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})
    y = labels if is_classifier(model) else (labels == "yes") * 1.0
    if method == "pessimistic" and not is_classifier(model):
        with pytest.raises(bw.BoxwoodError, match="Pessimistic"):
            bw.prune(model.fit(X, y), method=method)
        return
    before = bw.export_text(model.fit(X, y))
    afterwards, during = bw.prune(model, X, y, method), clone(model).set_params(pruning=method).fit(X, y)
    assert bw.export_text(model) == before
    assert afterwards.get_n_leaves() <= model.get_n_leaves()
    if method != "reduced_error" and (estimator, method) != (bw.C45Classifier, "pessimistic"):
        assert bw.export_text(afterwards) == bw.export_text(during)
    for pruned in (afterwards, during):
        bw.save(pruned, tmp_path / "model")
        np.testing.assert_array_equal(bw.load(tmp_path / "model").predict(X), pruned.predict(X))


@pytest.mark.parametrize(
    ("model", "layout"),
    [
        (bw.DecisionTreeClassifier(), np.asarray),
        (bw.DecisionTreeClassifier(criterion="entropy"), sparse.csr_array),
        (bw.DecisionTreeRegressor(min_samples_leaf=5), np.asarray),
        (bw.DecisionTreeRegressor(min_samples_leaf=5, criterion="absolute_error"), np.asarray),
        (bw.ID3Classifier(max_bins=1000), np.rint),
    ],
)
def test_the_size_table_matches_refitting_every_fold_and_size(model, layout):
    X, y = noisy(0, 200)
    X, y = layout(X), y if is_classifier(model) else y + X[:, 1]
    folds = KFold(4)
    table = clone(model).set_params(pruning="cost_complexity", cv=folds).fit(X, y).pruning_table_
    alphas = table["alpha"].to_numpy()
    probes, losses = np.append(np.inf, np.sqrt(alphas[1:] * alphas[:-1])), np.empty((len(alphas), len(y)))
    for train, test in folds.split(X):
        fitted = clone(model).fit(X[train], y[train])
        tree = fitted.tree_
        node_alphas = collapse_alphas(tree, tree.split_gains(node_risk(tree)))
        for row, probe in enumerate(probes):
            fitted.adopt(tree.collapsed(node_alphas <= probe * (1 + 1e-9)), fitted.schema_, fitted.classes_by_output())
            error = np.abs(fitted.predict(X[test]) - y[test])
            losses[row, test] = error if getattr(model, "criterion", "") == "absolute_error" else error**2
    np.testing.assert_allclose(table["cv_error"], losses.mean(axis=1))
    np.testing.assert_allclose(table["cv_standard_error"], losses.std(axis=1) / np.sqrt(len(y)))


def test_the_two_rules_choose_from_the_table():
    X, y = noisy(1, 3000)
    least = bw.DecisionTreeClassifier(pruning="cost_complexity").fit(X, y)
    simplest = bw.DecisionTreeClassifier(pruning="cost_complexity", pruning_rule="one_se", n_jobs=1).fit(X, y)
    table = least.pruning_table_
    best = table.row(table["cv_error"].arg_min(), named=True)
    assert best["chosen"]
    assert best["training_error"] == pytest.approx(1 - least.score(X, y))
    near = table.filter(pl.col("cv_error") <= best["cv_error"] + best["cv_standard_error"])
    assert simplest.get_n_leaves() == near["leaves"].min() <= least.get_n_leaves() < 40
    assert simplest.pruning_table_["cv_error"].equals(table["cv_error"])


@settings(max_examples=20)
@given(seed=seeds)
def test_reduced_error_leaves_no_node_whose_removal_would_not_hurt(seed):
    model, (X, y) = bw.ID3Classifier().fit(*noisy(seed)), noisy(seed + 1)
    pruned = bw.prune(model, X, y, "reduced_error")
    tree, score = pruned.tree_, pruned.score(X, y)
    assert score >= model.score(X, y)
    for node in np.flatnonzero(tree.n_children):
        assert (
            pruned.adopt(tree.collapsed(np.arange(tree.node_count) == node), model.schema_, [model.classes_]).score(
                X, y
            )
            < score
        )


def test_reduced_error_on_the_training_rows_removes_only_splits_that_decide_nothing():
    model = bw.DecisionTreeClassifier().fit([[0], [0], [0], [1], [1], [2]], [0, 0, 1, 0, 0, 1])
    assert (
        model.get_n_leaves(),
        bw.prune(model, [[0], [0], [0], [1], [1], [2]], [0, 0, 1, 0, 0, 1], "reduced_error").get_n_leaves(),
    ) == (3, 2)


def test_pessimistic_pruning_afterwards_is_c45s_without_raising():
    X, y = noisy(2, 2000)
    afterwards = bw.prune(bw.C45Classifier(pruning=None).fit(X, y), method="pessimistic", confidence=0.1)
    naive.assert_same_tree(afterwards.tree_, bw.C45Classifier(subtree_raising=False, confidence=0.1).fit(X, y).tree_)


@pytest.mark.parametrize("estimator", [bw.DecisionTreeClassifier, bw.ID3Classifier])
@settings(max_examples=25)
@given(seed=seeds)
def test_merging_leaves_changes_no_decision(estimator, seed):
    X, y = noisy(seed, 150)
    X[::7, 1] = np.nan
    model = estimator(max_depth=3, categorical_features=[3]).fit(X, y)
    merged = bw.prune(model, method="merge_leaves")
    check_tree(merged.tree_)
    np.testing.assert_array_equal(merged.predict(X), model.predict(X))
    np.testing.assert_array_equal(merged.decision_path(X).sum(axis=0).A1, merged.tree_.n_node_samples)


def test_some_of_a_nodes_leaves_can_merge():
    model = bw.ID3Classifier().fit(pl.DataFrame({"c": list("abcd")}), [0, 1, 0, 0])
    assert "c is a, c or d → 0 (100%: 3 of 3 rows)" in bw.export_text(bw.prune(model, method="merge_leaves"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"method": "hard"}, "'method'"), ({}, "needs X and y"), ({"X": [[0]], "y": [7]}, "y has 7"), ({"cv": 1}, "'cv'")],
)
def test_mistakes_are_named(arguments, cause):
    with pytest.raises(bw.BoxwoodError, match=cause):
        bw.prune(bw.DecisionTreeClassifier().fit([[0], [1]], [0, 1]), **arguments)


@pytest.mark.parametrize("method", METHODS)
def test_a_compact_tree_can_be_pruned_afterwards(method):
    X, y = noisy(0)
    model = bw.CompactTreeClassifier(max_leaf_nodes=40, effort=0).fit(X, y)
    assert 1 < bw.prune(model, *noisy(int(method == "reduced_error")), method).get_n_leaves() <= 40


@pytest.mark.parametrize(
    "model", [bw.C45Classifier(), bw.CHAIDClassifier(), bw.DecisionTreeClassifier(pruning="pessimistic")], ids=repr
)
def test_weights_that_add_up_to_one_still_count_as_rows(model, mixed):
    X, y = mixed
    expected = model.fit(X, y).apply(X).tolist()
    assert model.fit(X, y, np.full(len(y), 1 / len(y))).apply(X).tolist() == expected
