import inspect

import naive
import numpy as np
import pytest
from sklearn import tree as sklearn_tree
from sklearn.utils.estimator_checks import parametrize_with_checks

import boxwood as bw
from boxwood.estimators.catalogue import ESTIMATORS

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4)).astype(np.float32).astype(float)
y = (X[:, 0] + rng.normal(size=300) > 0.7).astype(int)


def excused(estimator):
    reason = "a bootstrap draws other rows from a table with repeats"
    checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(checks, reason) if getattr(estimator, "bootstrap", False) else {}


@pytest.mark.filterwarnings("default")
@parametrize_with_checks(
    [kind(5) if "Forest" in name else kind() for name, kind in ESTIMATORS.items()]
    + [bw.DecisionTreeClassifier(splits="linear"), bw.RandomForestRegressor(5, max_bins=None)],
    expected_failed_checks=excused,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_has_scikit_learns_parameters_defaults_methods_and_attributes(name):
    ours, theirs = getattr(bw, name)(), getattr(sklearn_tree, name)()
    assert ours.get_params().items() >= theirs.get_params().items()
    ours.fit(X, y), theirs.fit(X, y)
    for member in (member for member in dir(theirs) if not member.startswith("_") and member != "class_weight"):
        if inspect.ismethod(method := getattr(theirs, member)):
            assert list(inspect.signature(getattr(ours, member)).parameters) == list(
                inspect.signature(method).parameters
            )
        assert hasattr(ours, member)
    assert ours.tree_.value.shape[1:] == theirs.tree_.value.shape[1:]


def test_scikit_learns_arrays_describe_the_same_walk():
    model = bw.DecisionTreeClassifier().fit(X, y)
    tree = model.tree_
    for row, leaf in zip(X, model.apply(X), strict=True):
        node = 0
        while tree.children_left[node] != -1:
            node = (tree.children_left if row[tree.feature[node]] <= tree.threshold[node] else tree.children_right)[
                node
            ]
        assert node == leaf


@pytest.mark.parametrize(
    ("labels", "class_weight"),
    [(y, "balanced"), (y, {1: 3.7}), (np.column_stack([y, X[:, 1] > 0]), [{0: 1, 1: 3.7}, {0: 2.1, 1: 1}])],
)
def test_class_weight_reweights_as_scikit_learn_does(labels, class_weight):
    options = {"max_depth": 2, "class_weight": class_weight}
    ours, theirs = bw.DecisionTreeClassifier(**options), sklearn_tree.DecisionTreeClassifier(**options)
    np.testing.assert_allclose(ours.fit(X, labels).predict_proba(X), theirs.fit(X, labels).predict_proba(X))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.tree_.totals[0, 0].tolist() == np.bincount(y).tolist()


def test_a_class_of_no_weight_shapes_nothing_but_is_still_counted():
    labels = y + 2 * (np.arange(300) % 7 == 0) * (1 - y)
    model = bw.DecisionTreeClassifier(class_weight={2: 0}).fit(X, labels)
    assert naive.same_partition(
        model.apply(X), bw.DecisionTreeClassifier().fit(X[labels < 2], labels[labels < 2]).apply(X)
    )
    assert model.tree_.totals[0, 0].tolist() == np.bincount(labels).tolist()
    assert not model.predict_proba(X)[:, 2].any()


def test_costs_shape_splits_as_class_weights_do_and_minimise_expected_cost():
    labels, costs = y + (X[:, 1] > 1), np.array([[0, 1, 4], [2, 0, 1], [9, 3, 0]])
    model = bw.DecisionTreeClassifier(max_depth=3, costs=costs).fit(X, labels)
    weighted = bw.DecisionTreeClassifier(max_depth=3, class_weight=dict(enumerate(costs.sum(axis=1)))).fit(X, labels)
    leaves = model.apply(X)
    np.testing.assert_array_equal(leaves, weighted.apply(X))
    true_shares = np.array(
        [np.bincount(labels[leaves == leaf], minlength=3) / np.sum(leaves == leaf) for leaf in leaves]
    )
    np.testing.assert_allclose(model.predict_proba(X), true_shares)
    expected_costs = true_shares @ costs
    np.testing.assert_allclose(expected_costs[np.arange(300), model.predict(X)], expected_costs.min(axis=1))


def test_the_median_of_an_even_leaf_is_midway():
    assert bw.DecisionTreeRegressor(criterion="absolute_error").fit(np.zeros((4, 1)), [1, 2, 4, 90]).predict([[0]]) == 3


@pytest.mark.parametrize(
    "wrong",
    [
        {"criterion": "gain"},
        {"max_depth": 0},
        {"max_depth": 2.5},
        {"min_samples_leaf": 1.0},
        {"max_features": "all"},
        {"ccp_alpha": float("nan")},
        {"n_jobs": 0},
        {"max_bins": 1},
        {"random_state": -1},
        {"costs": [[0, 1]]},
        {"costs": [[0, -1], [1, 0]]},
        {"class_weight": {"one": 2}},
        {"monotonic_cst": [1]},
        {"monotonic_cst": {"nope": 1}},
        {"categorical_features": [9]},
    ],
    ids=str,
)
def test_a_wrong_parameter_is_named(wrong):
    model = bw.DecisionTreeClassifier(**wrong)
    with pytest.raises(bw.BoxwoodError, match=next(iter(wrong))):
        model.fit(X, y)
    assert not hasattr(model, "tree_")
