"""A column of many categories is used where it has signal, and passed over where it has none."""

import dask
import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from spread import spread

import boxwood as bw
from boxwood.data.sample import Sample
from boxwood.sorting.lists import FLAG_BITS
from boxwood.splitting.association import reliability
from boxwood.splitting.node_association import class_buffers, node_reliability
from boxwood.splitting.screening import (
    THINLY_FILLED,
    WELL_FILLED,
    column_association,
    screen_categories,
    screened_rows,
    weighting_of,
)

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")  # new rows have unseen categories

MODELS = [
    bw.DecisionTreeRegressor(),
    bw.DecisionTreeRegressor(max_leaf_nodes=16),
    bw.DecisionTreeClassifier(class_weight="balanced"),
    bw.DecisionTreeClassifier(criterion="entropy", max_depth=5),
    bw.CompactTreeRegressor(max_leaf_nodes=16, effort=0.2),
    bw.CompactTreeClassifier(effort=0.2),
    bw.RandomForestRegressor(20, random_state=0),
    bw.RandomForestRegressor(10, random_state=0, max_bins=None),
    bw.RandomForestClassifier(20, random_state=0),
    bw.RandomSearchTreeRegressor(n_trees=50, random_state=0),
]


def cities(rows, n_cities, effect, seed=0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    city = rng.integers(0, n_cities, rows)
    frame = pd.DataFrame({"a": a, "b": b, "city": city.astype(str)})
    return frame, a + 0.5 * b + effect * rng.normal(size=n_cities)[city] + noise


def held_out_score(model, X, y):
    y, train = y > 0.5 if is_classifier(model) else y, len(y) * 4 // 5
    return clone(model).fit(X[:train], y[:train]).score(X[train:], y[train:])


def evidence_for(y, n_classes=None, weight=None):
    sample = Sample(None, None, y[:, None], weight, n_classes and np.array([n_classes]))
    return screened_rows(sample, weighting_of(sample))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_noise_with_two_rows_to_a_category_costs_nothing(model):
    X, y = cities(10_000, 4700, effect=0)
    assert held_out_score(model, X, y) >= held_out_score(model, X[["a", "b"]], y) - 0.01


@pytest.mark.parametrize("model", MODELS[:-1], ids=repr)
@pytest.mark.parametrize("n_cities", [100, 1500])
def test_a_column_with_signal_is_used(model, n_cities):
    X, y = cities(6000, n_cities, effect=2)
    assert held_out_score(model, X, y) > held_out_score(model, X[["a", "b"]], y) + 0.08


def test_random_search_takes_subsets_of_a_column_with_signal():
    X, y = cities(2000, 20, effect=5)
    assert 2 in bw.RandomSearchTreeRegressor(random_state=0).fit(X, y).tree_.used_columns


def test_signal_in_one_branch_alone_is_found():
    rng = np.random.default_rng(0)
    side, city = rng.integers(0, 2, 4000), rng.integers(0, 500, 4000)
    y = 9 * side + (2 * side - 1) * rng.normal(size=500)[city] + 0.3 * rng.normal(size=4000)
    X = pd.DataFrame({"side": side, "city": city.astype(str)})
    assert bw.DecisionTreeRegressor(max_depth=2).fit(X, y).tree_.feature[:3].tolist() == [0, 1, 1]


def test_an_interaction_of_well_filled_columns_is_learnt_though_neither_matters_alone():
    first, second = np.divmod(np.arange(1440) % 144, 12)
    X, y = pd.DataFrame({"p": first.astype(str), "q": second.astype(str)}), (first + second) % 2
    assert bw.DecisionTreeClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("model", [bw.DecisionTreeClassifier, bw.CompactTreeClassifier])
def test_titanic_is_no_worse_with_ticket_and_cabin(shared_data, model):
    table = pl.read_parquet(shared_data / "tables" / "titanic.parquet")
    folds = np.random.default_rng(0).permutation(len(table)) % 5

    def score(X):
        y, tree = table["target"].to_numpy(), model(max_leaf_nodes=8)
        return np.mean(
            [tree.fit(X.filter(folds != k), y[folds != k]).score(X.filter(folds == k), y[folds == k]) for k in range(5)]
        )

    assert score(table.drop("target")) >= score(table.drop("target", "Ticket", "Cabin")) - 0.01


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: (rng.normal(size=300), None),
        lambda rng: (rng.lognormal(0, 2, 300), None),
        lambda rng: ((np.arange(300) < 4).astype(int), 2),
        lambda rng: (rng.integers(0, 5, 300), 5),
    ],
    ids=["normal", "heavy tail", "rare class", "five classes"],
)
@pytest.mark.parametrize("n_categories", [20, 150, 1500])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_noise_seldom_passes(draw, n_categories, is_weighted):
    rng, passes = np.random.default_rng(0), 0
    for _ in range(300):
        evidence = evidence_for(*draw(rng), rng.lognormal(7, 0.7, 300) if is_weighted else None)
        association = column_association(rng.integers(0, n_categories, 300), evidence.target[0], evidence)
        passes += reliability(association, evidence.design_effect) > 0
    assert passes <= 4


@pytest.mark.parametrize("n_classes", [None, 2, 40])
@pytest.mark.parametrize("weights", [None, (1, 2, 3), (0.7, 1.1, 1.3)])
def test_sorted_entries_and_whole_columns_give_the_analysis_of_variance(n_classes, weights):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 80, 400)
    y = np.where(rng.random(400) < 0.8, codes, rng.integers(0, 80, 400)) % (n_classes or 80)
    weight = weights and rng.choice(weights, 400).astype(float)
    evidence, own = evidence_for(y, n_classes, weight), np.ones(400) if weight is None else weight
    criterion = "gini" if n_classes else "squared_error"
    within = sum(naive.loss(criterion, y[codes == code], own[codes == code]) for code in np.unique(codes))
    association = column_association(codes, evidence.target[0], evidence)
    assert association.explained == pytest.approx(1 - within / naive.loss(criterion, y, own))

    order = np.argsort(codes)
    starts = np.append(np.unique(codes[order], return_index=True)[1], 400)
    at_node = node_reliability(evidence, np.arange(400), order << FLAG_BITS, starts, class_buffers(evidence))[0]
    assert at_node == pytest.approx(reliability(association, evidence.design_effect))
    assert at_node > 0


@pytest.mark.parametrize("effect", [0, 0.7])
def test_whole_weights_are_repeats_at_any_scale_that_counts_could_have(effect):
    X, y = cities(500, 90, effect)
    times = np.random.default_rng(1).integers(1, 4, 500)
    rows, model = np.arange(500).repeat(times), bw.DecisionTreeRegressor()
    repeated = model.fit(X.iloc[rows], y[rows]).tree_
    for scale in (1, 2, 0.1, 16):
        naive.assert_same_tree(repeated, model.fit(X, y, times * scale).tree_)


@pytest.mark.parametrize("model", [MODELS[4], MODELS[6]], ids=repr)
def test_weights_of_a_few_strata_are_not_counts(model):
    X, y = cities(2000, 1000, effect=0)
    weight = np.random.default_rng(1).choice([500, 1000, 2000], 2000)
    assert clone(model).fit(X, y, weight).feature_importances_[2] == 0


@pytest.mark.parametrize("model", MODELS[:4], ids=repr)
def test_skipping_a_search_that_cannot_win_changes_no_tree(model):
    """The summed grower searches every column in full."""
    X, y = cities(3000, 600, effect=0.6)
    frame = X.assign(y=y > 0.5 if is_classifier(model) else y)
    model, lazy = clone(model).set_params(max_bins=64, max_depth=4), spread(frame, [])
    with dask.config.set({"scheduler": "synchronous", "boxwood.rows-per-task": 20}):
        summed = clone(model).fit(lazy[list(X)], lazy["y"]).tree_
    naive.assert_same_tree(summed, model.fit(X, frame["y"]).tree_)


def test_survey_weights_do_not_make_noise_pass():
    X, y = cities(2000, 1000, effect=0)
    weight = np.random.default_rng(1).integers(500, 1500, 2000)
    assert 2 not in bw.DecisionTreeRegressor(max_depth=5).fit(X, y, weight).tree_.used_columns


@pytest.mark.parametrize("effect", [0, 1.5])
@pytest.mark.parametrize("model", MODELS[:4], ids=repr)
def test_dask_gives_the_tree_in_memory(model, effect):
    X, y = cities(1200, 400, effect)
    frame = X.assign(y=y > 0.5 if is_classifier(model) else y)
    model, lazy = clone(model).set_params(max_bins=64), spread(frame, [500])
    with dask.config.set({"scheduler": "synchronous", "boxwood.rows-per-task": 200}):
        summed = clone(model).fit(lazy[list(X)], lazy["y"]).tree_
    naive.assert_same_tree(summed, model.fit(X, frame["y"]).tree_)
    assert (2 in summed.used_columns) == (effect > 0)


def test_a_sample_of_a_large_table_is_judged_by_the_whole_tables_categories():
    rng = np.random.default_rng(0)
    schema = (
        bw.DecisionTreeRegressor().fit(pd.DataFrame({"id": np.arange(50_000).astype(str)}), np.zeros(50_000)).schema_
    )
    sample = Sample(rng.integers(0, 50_000, (1000, 1)).astype(float), schema, rng.normal(size=(1000, 1)))
    assert screen_categories(sample, weighting_of, 0.01).free_categories.tolist() == [THINLY_FILLED]
    assert screen_categories(sample, weighting_of, 0.001).free_categories.tolist() == [WELL_FILLED]


def test_a_forest_on_dask_ignores_noise():
    X, y = cities(1200, 600, effect=0)
    lazy = spread(X.assign(y=y), [500])
    with dask.config.set({"scheduler": "synchronous", "boxwood.rows-per-task": 200}):
        model = bw.RandomForestRegressor(3, random_state=0).fit(lazy[list(X)], lazy["y"])
    assert model.forest_.used_columns.tolist() == [0, 1]


@pytest.mark.parametrize("effect", [0, 1])
def test_a_forests_order_leaks_into_neither_the_out_of_bag_score_nor_later_trees(effect):
    X, y = cities(12_000, 2000, effect)
    model = bw.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X[:6000], y[:6000])
    assert model.oob_score_ < model.score(X[6000:], y[6000:]) + 0.03
    resumed = bw.RandomForestRegressor(10, warm_start=True, random_state=0).fit(X[:6000], y[:6000])
    resumed.set_params(n_estimators=30).fit(X[:6000], y[:6000])
    np.testing.assert_array_equal(resumed.predict(X), model.predict(X))


def test_population_weights_of_a_few_strata_do_not_make_noise_pass():
    X, y = cities(2000, 1000, effect=0)
    weight = np.random.default_rng(1).choice([500, 1000, 1500], 2000)
    assert 2 not in bw.DecisionTreeRegressor(max_depth=5).fit(X, y, weight).tree_.used_columns
