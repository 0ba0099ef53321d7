import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

import boxwood as bw


@pytest.mark.parametrize("max_bins", [16, None])
@pytest.mark.parametrize(
    "model",
    [
        bw.RandomForestClassifier(8),
        bw.RandomForestClassifier(8, costs=[[0, 1], [5, 0]], warm_start=True),
        bw.RandomForestClassifier(8, costs=[[0, 0], [5, 0]]),
        bw.RandomForestClassifier(8, class_weight="balanced_subsample", max_samples=0.5),
        bw.RandomForestClassifier(8, class_weight="balanced", ccp_alpha=0.01),
        bw.RandomForestClassifier(8, splits="linear"),
        bw.RandomForestRegressor(8),
        bw.RandomForestRegressor(8, criterion="absolute_error"),
        bw.RandomForestRegressor(8, criterion="poisson", splitter="random"),
        bw.RandomForestRegressor(8, monotonic_cst={"amount": 1}),
    ],
    ids=str,
)
def test_only_the_training_rows_in_their_order_are_taken(model, max_bins, mixed):
    X, y = mixed
    rng = np.random.default_rng(0)
    y = y if is_classifier(model) else 1e6 + (y == "yes") + rng.random(len(y))
    weight, order = rng.random(len(y)).round(1), rng.permutation(len(y))
    model = type(model)(**model.get_params() | {"max_bins": max_bins, "random_state": 0})
    assert np.isfinite(bw.oob_importance(model.fit(X, y, weight), X, y, weight)).all()
    model = type(model)(**model.get_params()).fit(X, y)
    assert np.isfinite(bw.oob_importance(model, X, y)).all()
    for wrong in ((X[order], y[order]), (X, y[order]), (X, y, weight + 1)):
        with pytest.raises(bw.BoxwoodError, match="in their order"):
            bw.oob_importance(model, *wrong)


@pytest.mark.parametrize("estimator", [bw.RandomForestClassifier, bw.RandomForestRegressor])
def test_the_rows_of_several_outputs_are_checked_too(estimator):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = np.digitize(X[:, :2], [0, 1])
    model = estimator(8, random_state=0).fit(X, y)
    assert bw.oob_importance(model, X, y).argmin() == 2
    with pytest.raises(bw.BoxwoodError, match="in their order"):
        bw.oob_importance(model, X[::-1], y)


def test_a_cross_fitted_category_column_matters_as_much_as_on_new_rows():
    rng = np.random.default_rng(0)
    effects = 0.5 * rng.normal(size=150)

    def shops(n_rows):
        codes = rng.integers(0, len(effects), n_rows)
        X = pd.DataFrame({"shop": [f"s{code}" for code in codes], "noise": rng.normal(size=n_rows)})
        return X, effects[codes] + rng.normal(size=n_rows)

    X, y = shops(2000)
    forest = bw.RandomForestRegressor(20, min_samples_leaf=30, random_state=0).fit(X, y)
    new_X, new_y = shops(10_000)
    shuffled = new_X.assign(shop=rng.permutation(new_X["shop"]))
    rises = [
        np.mean((tree.predict(shuffled) - new_y) ** 2 - (tree.predict(new_X) - new_y) ** 2)
        for tree in forest.estimators_[:5]
    ]
    assert bw.oob_importance(forest, X, y)[0] == pytest.approx(np.mean(rises), rel=0.2)
