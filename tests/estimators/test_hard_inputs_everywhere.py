"""The hard inputs again, in every learner of one tree. Rows are repeated, since some learners ask for evidence."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import is_classifier

import boxwood as bw
from boxwood.estimators.catalogue import ESTIMATORS

TIMES = 40
EVERY = [estimator for estimator in ESTIMATORS.values() if hasattr(estimator, "get_n_leaves")]
CLASSIFIERS = [estimator for estimator in EVERY if is_classifier(estimator())]
REGRESSORS = [estimator for estimator in EVERY if estimator not in CLASSIFIERS]


def fit(estimator, values, y, **options):
    X = pl.DataFrame({"x": pl.Series(list(values) * TIMES, strict=False)})
    return estimator(**options).fit(X, list(y) * TIMES), X[: len(values)]


@pytest.mark.parametrize("estimator", EVERY)
@pytest.mark.parametrize(
    "values", [(20250303, 20250304), (1e-9, 5e-9), (2.0, np.inf), (1.0, 1e39), (-1e308, 1e308), (-np.inf, 2.0)], ids=str
)
def test_close_or_extreme_values(estimator, values):
    model, X = fit(estimator, values, (0, 1))
    assert model.predict(X).tolist() == [0, 1]
    cut = model.tree_.threshold[0]
    assert np.isfinite(cut)
    assert float(bw.export_text(model).split("x <= ")[1].split()[0]) == cut
    assert model.predict([[cut], [np.nextafter(cut, np.inf)]]).tolist() == [0, 1]


@pytest.mark.parametrize("estimator", REGRESSORS)
@pytest.mark.parametrize("y", [(1e-9, 3e-9), (1e8, 1e8 + 1), (3.3, 3.3), (1e-200, 3e-200), (1e200, 3e200)], ids=str)
def test_tiny_offset_or_constant_targets(estimator, y):
    model, X = fit(estimator, (0, 1), y)
    assert tuple(model.predict(X)) == y
    assert model.get_n_leaves() == len(set(y))
    assert not model.tree_.impurity[model.tree_.n_children == 0].any()


@pytest.mark.parametrize("estimator", [estimator for estimator in EVERY if estimator is not bw.C45Classifier])
def test_missing_can_be_the_signal(estimator):
    model, X = fit(estimator, (1.0, None), (0, 1))
    assert model.predict(X).tolist() == [0, 1]
    assert "x is missing → 1" in bw.export_text(model)


@pytest.mark.parametrize("estimator", EVERY)
def test_missing_and_unseen_values_get_an_answer(estimator):
    model, _ = fit(estimator, ("a", "b", "b", "b"), (0, 1, 1, 1))
    with pytest.warns(bw.BoxwoodWarning, match="1 row in column 'x'"):
        answers = model.predict(pd.DataFrame({"extra": 0, "x": pd.Categorical(["new", None, "a"], ["new", "b", "a"])}))
    assert answers.tolist() == ([0.75, 0.75, 0] if estimator is bw.CHAIDRegressor else [1, 1, 0])


@pytest.mark.parametrize("estimator", [estimator for estimator in CLASSIFIERS if "Random" not in estimator.__name__])
def test_five_thousand_categories_and_three_classes(estimator):
    level = np.arange(50_000) % 5000
    X = pl.DataFrame({"c": level.astype(str)})
    assert (estimator().fit(X, level % 3).predict(X) == level % 3).all()


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_labels_costs_and_one_leaf(estimator):
    model, X = fit(estimator, (0, 1), (2**53, 2**53 + 1))
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == [2**53, 2**53 + 1]
    model, X = fit(estimator, [None] * 5, "AAAAB", costs=[[0, 1], [10, 0]])
    assert (model.predict(X)[0], model.predict_proba(X)[0].tolist()) == ("B", pytest.approx([0.8, 0.2]))
    assert "→ B (20%: 40 of 200 rows)" in bw.export_text(model)


@pytest.mark.parametrize("estimator", EVERY)
def test_bad_weights_and_missing_targets_are_refused(estimator):
    for y, weight in ([0, 1], [1, -1]), ([0, 1], [0, 0]), ([0, None], None):
        with pytest.raises(bw.BoxwoodError):
            estimator().fit([[0], [1]], y, weight)


def test_a_deep_c45_chain_needs_no_recursion():
    X, y = np.arange(1100).repeat(30)[:, None], (np.arange(1100) % 2).repeat(30)
    model = bw.C45Classifier().fit(X, y)
    assert model.get_depth() > 1000
    assert bw.export_text(bw.prune(model, method="merge_leaves")).count("→") == 1100
