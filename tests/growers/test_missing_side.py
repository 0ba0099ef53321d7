"""Where a missing value goes at a split whose training rows had none."""

import numpy as np
import pytest
from sklearn import tree as sklearn_tree

import boxwood as bw

X = np.arange(100.0)[:, None]
ONE_TREE = {"n_estimators": 1, "bootstrap": False}
MODELS = [
    (bw.DecisionTreeClassifier, {}),
    (bw.CompactTreeClassifier, {"max_leaf_nodes": 2}),
    (bw.RandomForestClassifier, ONE_TREE),
    (bw.RandomForestClassifier, {**ONE_TREE, "max_bins": None}),
]


@pytest.mark.parametrize(("estimator", "options"), MODELS)
@pytest.mark.parametrize("emphasis", [{}, {"costs": [[0, 1], [20, 0]]}, {"class_weight": {0: 1, 1: 20}}], ids=str)
def test_to_the_heavier_child_whatever_classes_cost(estimator, options, emphasis):
    model = estimator(**options, **emphasis)
    assert model.fit(X, X[:, 0] >= 80).predict([[np.nan]]).tolist() == [False]
    assert model.fit(X, X[:, 0] >= 80, np.where(X[:, 0] >= 80, 5, 1)).predict([[np.nan]]).tolist() == [True]


@pytest.mark.parametrize(("estimator", "options"), MODELS)
@pytest.mark.parametrize("weight", [None, np.full(100, 0.1)])
def test_to_the_right_of_two_equals_as_in_scikit_learn(estimator, options, weight):
    y = X[:, 0] >= 50
    theirs = sklearn_tree.DecisionTreeClassifier().fit(X, y, weight).predict([[np.nan]])
    assert estimator(**options).fit(X, y, weight).predict([[np.nan]]).tolist() == theirs.tolist() == [True]
