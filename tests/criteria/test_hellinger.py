import dask
import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from samples import seeds
from sklearn.metrics import roc_auc_score
from spread import spread

import boxwood as bw


def squared_distance(side, y):
    """Between the ways in which the two classes are divided."""
    shares = np.array([[np.mean(side[y == label] == own) for own in (True, False)] for label in (0, 1)])
    return ((np.sqrt(shares[0]) - np.sqrt(shares[1])) ** 2).sum()


STUMPS = {
    "CART": lambda **more: bw.DecisionTreeClassifier(criterion="hellinger", max_depth=1, **more),
    "forest": lambda **more: bw.RandomForestClassifier(
        1, criterion="hellinger", max_depth=1, max_features=None, bootstrap=False, random_state=0, **more
    ),
}


@pytest.mark.parametrize("stump", STUMPS.values(), ids=STUMPS)
@settings(max_examples=20)
@given(seeds)
def test_the_split_has_the_greatest_distance_however_the_classes_are_weighted(stump, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 12, (80, 3)).astype(float)
    y = rng.permutation(np.arange(80) < 9).astype(int)
    best = max(squared_distance(side, y) for column in X.T for side in naive.all_splits(column, False))
    for class_weight in None, "balanced":
        leaves = stump(class_weight=class_weight).fit(X, y).apply(X).ravel()
        assert squared_distance(leaves == leaves[0], y) == pytest.approx(best)


def rare_outcome(rows=6000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 40, (rows, 4)), columns=list("abcd")).assign(plan=rng.choice(list("xyz"), rows))
    is_at_risk = (X["a"] > 33) & (X["plan"] != "y")
    return X, pd.Series(rng.random(rows) < np.where(is_at_risk, 0.6, 0.005), name="y")


@pytest.mark.parametrize(
    "model",
    [
        bw.DecisionTreeClassifier(max_leaf_nodes=6),
        bw.CompactTreeClassifier(max_leaf_nodes=6),
        bw.RandomForestClassifier(20, min_samples_leaf=5, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_learner_finds_a_rare_class_and_is_saved_with_it(model, tmp_path):
    X, y = rare_outcome()
    bw.save(model.set_params(criterion="hellinger").fit(X[:4000], y[:4000]), tmp_path / "model")
    assert roc_auc_score(y[4000:], bw.load(tmp_path / "model").predict_proba(X[4000:])[:, 1]) > 0.9


def test_dask_grows_the_tree_in_memory():
    X, y = rare_outcome(2000)
    lazy = spread(X.assign(y=y), [700, 1400])
    model = bw.DecisionTreeClassifier(criterion="hellinger", max_depth=3)
    expected = model.fit(X, y).predict_proba(X)
    with dask.config.set({"scheduler": "synchronous", "boxwood.rows-per-task": 100}):
        np.testing.assert_allclose(model.fit(lazy[X.columns.tolist()], lazy["y"]).predict_proba(X), expected)
