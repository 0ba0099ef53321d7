"""Neither weights nor a column of many categories may make noise look like signal."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.base import is_classifier

import boxwood as bw

ROWS = 1000
COSTS = [[0, 1], [5, 0]]
CATEGORIES = [3, 4, 5]
WEIGHTINGS = {
    "costs": lambda rng: ({"costs": COSTS}, None),
    "balanced": lambda rng: ({"class_weight": "balanced"}, None),
    "population": lambda rng: ({}, rng.integers(500, 1500, ROWS)),
    "skewed": lambda rng: ({}, np.ceil(300 * rng.lognormal(0, 2, ROWS))),
}


def noise(rng, rate=0.2):
    X = np.column_stack([rng.normal(size=(ROWS, 3)), rng.integers(0, [2, 4, 8], (ROWS, 3))])
    return X, (rng.random(ROWS) < rate).astype(int)


@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize(
    ("estimator", "weighting"),
    [(bw.CHAIDClassifier, name) for name in WEIGHTINGS]
    + [(bw.CHAIDRegressor, name) for name in ("population", "skewed")],
)
def test_chaid_splits_weighted_noise_no_more_often_than_alpha_allows(estimator, weighting, exhaustive):
    rng, splits = np.random.default_rng(0), 0
    for _ in range(200):
        X, y = noise(rng)
        options, weight = WEIGHTINGS[weighting](rng)
        model = estimator(exhaustive=exhaustive, categorical_features=CATEGORIES, **options)
        splits += model.fit(X, y if is_classifier(model) else rng.normal(size=ROWS), weight).get_n_leaves() > 1
    assert splits <= stats.binom.ppf(0.99, 200, 0.05)


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.5])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("estimator", [bw.C45Classifier, bw.DecisionTreeClassifier])
def test_pessimistic_pruning_leaves_no_more_of_noise_with_weights_than_without(estimator, weighting, rate):
    rng, plain, weighted = np.random.default_rng(0), [], []
    for _ in range(8):
        X, y = noise(rng, rate)
        options, weight = WEIGHTINGS[weighting](rng)
        model = estimator(pruning="pessimistic", categorical_features=CATEGORIES)
        plain.append(model.fit(X, y).get_n_leaves())
        weighted.append(model.set_params(**options).fit(X, y, weight).get_n_leaves())
    assert np.mean(weighted) <= 1.1 * np.mean(plain) + 1


@pytest.mark.parametrize("estimator", [bw.C45Classifier, bw.CHAIDClassifier])
def test_costs_still_find_a_risky_group_that_is_not_a_majority(estimator):
    rng = np.random.default_rng(0)
    X = noise(rng)[0]
    y = rng.random(ROWS) < np.where(X[:, 0] > 0.5, 0.35, 0.03)
    assert np.mean(estimator(costs=COSTS).fit(X, y).predict(X) == (X[:, 0] > 0.5)) > 0.9


@pytest.mark.parametrize(
    "model",
    [
        bw.C45Classifier(),
        bw.CHAIDClassifier(),
        bw.ID3Classifier(pruning="pessimistic"),
        bw.DecisionTreeClassifier(pruning="pessimistic"),
        bw.NaiveBayesClassifier(),
    ],
    ids=str,
)
@pytest.mark.parametrize("each", [0.001, 700])
def test_the_scale_of_relative_weights_changes_nothing(model, each, mixed):
    X, y = mixed
    weight = np.random.default_rng(0).uniform(1, 4, len(y))
    expected = model.fit(X, y, weight).predict_proba(X)
    np.testing.assert_allclose(model.fit(X, y, each * weight).predict_proba(X), expected)
    if isinstance(model, bw.CHAIDClassifier | bw.NaiveBayesClassifier):
        expected = model.fit(X, y).predict_proba(X)
        np.testing.assert_allclose(model.fit(X, y, np.full(len(y), each)).predict_proba(X), expected)


def test_pruning_a_fitted_tree_does_not_take_population_weights_for_rows():
    X, y = noise(np.random.default_rng(0))
    weight = np.random.default_rng(1).integers(100, 900, ROWS)
    plain = bw.DecisionTreeClassifier(pruning="pessimistic").fit(X, y).get_n_leaves()
    equal = bw.DecisionTreeClassifier().fit(X, y, np.full(ROWS, 500))
    assert bw.prune(equal, method="pessimistic").get_n_leaves() == plain
    model = bw.DecisionTreeClassifier().fit(X, y, weight)
    pruned = bw.prune(model, X, y, "pessimistic", sample_weight=weight)
    assert bw.export_text(pruned) == bw.export_text(model.set_params(pruning="pessimistic").fit(X, y, weight))


def test_the_standard_error_of_validation_is_that_of_the_effective_rows():
    X, y = noise(np.random.default_rng(0))
    weight = np.random.default_rng(1).lognormal(5, 1, ROWS)
    model = bw.DecisionTreeRegressor(max_depth=2, pruning="cost_complexity", pruning_rule="one_se")
    plain, weighted = (model.fit(X, y, given).pruning_table_["cv_standard_error"][0] for given in (None, weight))
    assert weighted / plain == pytest.approx(np.sqrt(ROWS * (weight**2).sum()) / weight.sum(), rel=0.1)


def test_chi_square_counts_small_whole_weights_as_rows_and_no_others():
    X, y = noise(np.random.default_rng(0))
    column, times = X[:, 4], np.arange(ROWS) % 3
    assert bw.chi_square(column, y, times) == pytest.approx(bw.chi_square(column.repeat(times), y.repeat(times)))
    for weight in (np.full(ROWS, 800), np.where(y, 900, 100)):
        assert bw.chi_square(column, y, weight).p_value == pytest.approx(bw.chi_square(column, y).p_value)


def test_c45_sends_a_missing_value_right_of_two_equally_heavy_branches():
    assert bw.C45Classifier().fit(np.arange(8.0)[:, None], np.arange(8) > 3).apply([[np.nan]]) == 2


MODELS = [
    bw.ID3Classifier(),
    bw.C45Classifier(),
    bw.C45Classifier(pruning=None, class_weight="balanced"),
    bw.CHAIDClassifier(),
    bw.CHAIDClassifier(bonferroni=False),
    bw.CHAIDRegressor(),
    bw.NaiveBayesClassifier(),
    bw.KNeighborsClassifier(),
    bw.KNeighborsRegressor(),
]


def with_codes(rng, n_rows, n_codes):
    codes = rng.integers(0, n_codes, n_rows)
    return pl.DataFrame({"amount": rng.normal(size=n_rows), "code": codes.astype(str)}), codes


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_noise_column_with_two_rows_to_a_category_costs_nothing(model, n_classes):
    rng = np.random.default_rng(0)
    X = with_codes(rng, 4000, 1000)[0]
    y = X["amount"].to_numpy() + rng.normal(size=4000) / 2
    if is_classifier(model):
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    without = model.fit(X[:2000, :1], y[:2000]).score(X[2000:, :1], y[2000:])
    seen = X[2000:].with_columns(X["code"][:2000].reverse())
    assert model.fit(X[:2000], y[:2000]).score(seen, y[2000:]) >= without - 0.005


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_many_valued_column_with_signal_is_used(model, tmp_path):
    rng = np.random.default_rng(0)
    X, codes = with_codes(rng, 6000, 200)
    y = rng.choice([-1.0, 1.0], 200)[codes] + rng.normal(size=6000) / 1.5
    y = y > 0 if is_classifier(model) else y
    bw.save(model.fit(X[:4000], y[:4000]), tmp_path / "model")
    assert bw.load(tmp_path / "model").score(X[4000:], y[4000:]) > (0.85 if is_classifier(model) else 0.55)


def test_a_saved_model_of_neighbours_still_leaves_out_a_column_of_noise(tmp_path):
    X = with_codes(np.random.default_rng(0), 400, 200)[0]
    y = X["amount"].to_numpy()
    bw.save(bw.KNeighborsRegressor().fit(X, y), tmp_path / "model")
    expected = bw.KNeighborsRegressor().fit(X[:, :1], y).predict(X[:, :1])
    np.testing.assert_allclose(bw.load(tmp_path / "model").predict(X), expected)
