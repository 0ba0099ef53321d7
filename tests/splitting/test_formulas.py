import re

import numpy as np
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import boxwood as bw
from boxwood.splitting.oblique import logistic
from boxwood.tree.checks import check_tree

STUMPS = [(bw.DecisionTreeClassifier, {"max_depth": 1}), (bw.CompactTreeClassifier, {"max_leaf_nodes": 2})]


def rings(rows=600):
    rng = np.random.default_rng(0)
    angle, y = rng.uniform(0, 2 * np.pi, rows), rng.integers(0, 2, rows)
    return np.column_stack((np.cos(angle), np.sin(angle))) * (0.5 + y / 2 + rng.normal(0, 0.04, rows))[:, None], y


def slanted(rows=800, spare=0):
    X = np.random.default_rng(0).normal(size=(rows, 2 + spare))
    return X, 0.8 * X[:, 0] - 1.5 * X[:, 1] > 0.3


def first_condition(model):
    return re.search(r"├─ (.*? <= \S+)", bw.export_text(model))[1]


def as_python(condition):
    return condition.replace("·", "*").replace("−", "-").replace("²", "**2")


@pytest.mark.parametrize(("estimator", "size"), STUMPS)
@pytest.mark.parametrize("offset", [(0, 0), (3.3, -7), (1e9, -2e6)], ids=str)
@pytest.mark.parametrize(
    "shape", [np.eye(2), [[4, 3], [-0.6, 0.8]], [[1e-3, 0], [0, 1e4]]], ids=["round", "turned", "long"]
)
def test_one_quadratic_split_separates_rings(estimator, size, offset, shape):
    X, y = rings()
    X = X @ shape + offset
    model = estimator(splits="quadratic", **size).fit(X, y)
    assert model.score(X, y) == 1
    goes_left = eval(as_python(first_condition(model)), {"x0": X[:, 0], "x1": X[:, 1]})
    assert (goes_left == (model.apply(X) == 1)).all()


@pytest.mark.parametrize(("estimator", "size"), STUMPS)
def test_conditions_are_short(estimator, size):
    X, y = rings()
    assert re.fullmatch(r"x0² \+ x1² <= 0\.\d\d?", first_condition(estimator(splits="quadratic", **size).fit(X, y)))
    model = estimator(splits="quadratic", **size).fit(X + np.array([3, -7]), y)
    assert first_condition(model).startswith("(x0 − 3)² + (x1 + 7)² <= 0.")


@pytest.mark.parametrize(("estimator", "size"), STUMPS)
@pytest.mark.parametrize("splits", ["linear", "quadratic"])
def test_one_split_recovers_a_slanted_line_among_awkward_columns(estimator, size, splits):
    X, y = slanted(spare=200)
    X[:, 2], X[:, 3], X[:, 4] = 7.0, 2 * X[:, 0], np.nan
    X[:, :2] = X[:, :2] * [1e-7, 1e8] + [0, 1e13]
    X[::9, 5], X[::7, 6] = np.inf, 1e300
    model = estimator(splits=splits, **size).fit(X, y)
    assert model.score(X, y) > 0.99
    assert set(model.tree_.terms.column) <= {0, 1, 3}


@pytest.mark.parametrize(("estimator", "size"), STUMPS)
def test_a_simpler_condition_wins_unless_the_richer_earns_its_terms(estimator, size):
    X, y = slanted(spare=5)
    assert len(estimator(splits="quadratic", **size).fit(X, y).tree_.terms.node) == 2
    noisy = (X[:, 3] > 0) ^ (np.random.default_rng(1).random(len(X)) < 0.1)
    assert estimator(splits="quadratic", **size).fit(X, noisy).tree_.feature[0] == 3


@pytest.mark.parametrize(("estimator", "size"), STUMPS)
def test_a_sum_with_a_missing_term_is_missing_and_learns_a_side(estimator, size):
    X, y = slanted()
    X[np.flatnonzero(y)[:40], 0] = np.nan
    model = estimator(splits="linear", **size).fit(X, y)
    assert model.score(X, y) > 0.98
    assert model.predict([[np.nan, 9], [-9, np.nan], [np.inf, np.inf]]).all()
    assert "or missing" in bw.export_text(model)


@pytest.mark.parametrize("most", [1, 2, 3, None])
def test_max_terms(most):
    X = np.random.default_rng(0).normal(size=(1000, 7))
    for model in bw.DecisionTreeRegressor(max_depth=2), bw.CompactTreeRegressor(max_leaf_nodes=3, effort=0.2):
        terms = model.set_params(splits="linear", max_terms=most).fit(X, X.sum(axis=1)).tree_.terms
        assert np.bincount(terms.node, minlength=1).max() == {1: 0, None: 7}.get(most, most)


@settings(max_examples=100)
@given(samples.seeds, st.sampled_from(samples.CRITERIA), st.sampled_from(["linear", "quadratic"]))
def test_rows_are_routed_as_they_were_grown_and_no_split_is_worse_than_carts(seed, criterion, splits):
    rng = np.random.default_rng(seed)
    X = samples.table(rng, rng.integers(2, 300), 4)
    y, weight = samples.target(rng, criterion, X, rng.choice([1, 1, 2])), samples.weights(rng, len(X))
    limits = {"min_samples_leaf": rng.choice([1, 9]), "max_leaf_nodes": [None, 6][rng.integers(2)]}
    model = samples.tree_for(criterion, splits=splits, **limits).fit(X, y, weight)
    tree, plain = model.tree_, samples.tree_for(criterion, **limits).fit(X, y, weight).tree_
    check_tree(tree)
    rows = np.bincount(model.apply(X), minlength=tree.node_count)[tree.n_children == 0]
    assert rows.tolist() == tree.n_node_samples[tree.n_children == 0].tolist()
    assert rows.min() >= min(limits["min_samples_leaf"], len(X))
    assert tree.gain[0] >= plain.gain[0] * (1 - 1e-9)


def test_formulas_survive_sparse_input_pruning_and_saving(tmp_path):
    X, y = rings()
    X = (X + 0.4).round(1)
    model = bw.DecisionTreeClassifier(splits="quadratic", pruning="cost_complexity").fit(sparse.csr_array(X), y)
    assert model.tree_.terms.origin.any()
    bw.save(model, tmp_path / "m")
    assert bw.export_text(bw.load(tmp_path / "m")) == bw.export_text(model)
    assert bw.load(tmp_path / "m").score(X, y) == model.score(sparse.csr_array(X), y) > 0.99


def test_the_fit_is_logistic_regression_where_no_row_is_taken_for_noise(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = X @ [1, -2, 0, 0.5] + rng.logistic(size=300) > 0.4
    monkeypatch.setattr(logistic, "NOISE_ODDS", 0.0)
    monkeypatch.setattr(logistic, "_fit", logistic._fit.py_func)  # as plain Python, which sees the change
    features, preference = np.column_stack((np.ones(300), X)), np.where(y, 1.0, -1.0)
    for most, columns in (4, [0, 1, 2, 3]), (2, [0, 1]):
        regularisation = logistic.Regularisation(ridge=1.0, term_penalties=np.zeros(5), max_terms=most)
        ours = logistic.fit_logistic(features, preference, np.zeros(300), regularisation).coefficients
        theirs = LogisticRegression(tol=1e-10).fit(X[:, columns], y)
        np.testing.assert_allclose(ours[ours != 0], [*theirs.intercept_, *theirs.coef_[0]], rtol=1e-4)
