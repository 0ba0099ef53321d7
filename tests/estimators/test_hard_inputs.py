"""Inputs that tree libraries often get wrong."""

import pickle

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest

import boxwood as bw
from boxwood import DecisionTreeClassifier as Classifier
from boxwood import DecisionTreeRegressor as Regressor


def column(*values):
    return np.array(values)[:, None]


@pytest.mark.parametrize(
    "values",
    [
        (20250303, 20250304),
        (1_800_000_000, 1_800_000_030),
        (np.datetime64("2026-03-01T10:00:00"), np.datetime64("2026-03-01T10:00:30")),
        (1e-9, 5e-9),
        (5e-324, 1e-323),
        (1.0, np.nextafter(1, 2)),
        (2, np.inf),
        (-np.inf, 2),
        (1, 1e39),
        (-1e308, 1e308),
    ],
    ids=str,
)
def test_close_or_extreme_values_are_separated_by_a_finite_threshold(values):
    model = Classifier().fit(column(*values), [0, 1])
    assert model.predict(column(*values)).tolist() == [0, 1]
    assert np.isfinite(model.tree_.threshold[0])


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize(
    "y", [(1e-9, 1e-9, 3e-9, 3e-9), (1e8, 1e8, 1e8 + 1, 1e8 + 1), (1e-300, 1e-300, 3e-300, 3e-300)]
)
def test_tiny_or_offset_targets_come_back_exactly(criterion, y):
    model = Regressor(criterion=criterion).fit(column(0, 1, 2, 3), y)
    assert model.get_n_leaves() == 2
    assert tuple(model.predict(column(0, 1, 2, 3))) == y


def test_a_value_on_the_printed_threshold_goes_where_the_text_says():
    model = Classifier().fit(column(0.1, 0.2), [0, 1])
    assert "x0 <= 0.15 " in bw.export_text(model)
    assert model.predict(column(np.nextafter(0.15, 0), 0.15, np.nextafter(0.15, 1))).tolist() == [0, 0, 1]


def test_a_small_threshold_is_printed_in_full():
    assert "x0 <= 0.002 " in bw.export_text(Classifier().fit(column(0.001, 0.003), [0, 1]))


def test_a_constant_target_gives_one_pure_leaf():
    model = Regressor().fit(column(1, 2, 3), [3.3] * 3)
    assert (model.get_n_leaves(), model.tree_.impurity[0], model.predict([[7]])[0]) == (1, 0, 3.3)
    assert bw.export_text(model) == "All rows → 3.3 (3 rows)\n"
    assert model.feature_importances_.tolist() == [0]


def test_a_constant_label_works_everywhere(tmp_path):
    X = pl.DataFrame({"a": ["x", "y"]})
    bw.save(Classifier(max_leaf_nodes=4, ccp_alpha=0.1).fit(X, ["k", "k"]), tmp_path / "model")
    model = bw.load(tmp_path / "model")
    assert model.predict(X).tolist() == ["k", "k"]
    assert model.predict_proba(X).tolist() == [[1], [1]]
    assert bw.export_text(model) == "All rows → k (100%: 2 of 2 rows)\n"


@pytest.mark.parametrize("y", [(0, 9, 9, 9), (9, 9, 9, 0)])
def test_a_value_missing_only_when_predicting_takes_the_heavier_child(y):
    assert Regressor().fit(column(1, 2, 3, 4), y).predict([[np.nan]]) == 9
    assert Regressor().fit(column(1, 2, 3, 4), y, np.where(y, 1, 5)).predict([[np.nan]]) == 0


def test_missing_can_be_the_signal():
    model = Classifier().fit(column(1, 2, np.nan, np.nan), [0, 0, 1, 1])
    assert model.predict(column(np.nan, -np.inf, 50, np.inf)).tolist() == [1, 0, 0, 0]
    text = bw.export_text(model)
    assert "x0 is missing → 1" in text
    assert "inf" not in text


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
@pytest.mark.parametrize(
    "y", [[5, np.nan], [5, None], pl.Series([5, None]), pd.Series([5, None], dtype="Int64")], ids=repr
)
def test_a_missing_target_names_the_row(estimator, y):
    with pytest.raises(bw.BoxwoodError, match=r"missing.* in row 1\b"):
        estimator().fit(column(1, 2), y)


def test_categories_are_matched_by_value():
    model = Classifier().fit(pd.DataFrame({"c": pd.Categorical(["a", "b"])}), [0, 1])
    assert model.predict(pd.DataFrame({"c": pd.Categorical(["a", "b"], categories=["b", "a"])})).tolist() == [0, 1]
    assert model.predict(pl.DataFrame({"c": pl.Series(["a", "b"], dtype=pl.Enum(["z", "b", "a"]))})).tolist() == [0, 1]


def test_an_unseen_category_gets_an_answer_and_one_notice():
    model = Classifier().fit(pl.DataFrame({"c": ["a", "b", "b"]}), [0, 1, 1])
    with pytest.warns(bw.BoxwoodWarning, match=r"2 rows in column 'c' \('new'\)") as notices:
        assert model.predict(pl.DataFrame({"c": ["new", "a", "new", None]})).tolist() == [1, 0, 1, 1]
    assert len(notices) == 1


def test_five_thousand_categories_and_three_classes():
    level = np.random.default_rng(0).permutation(20_000) % 5000
    X = pl.DataFrame({"c": [f"level {number}" for number in level]})
    model = Classifier().fit(X, level % 3)
    assert model.get_n_leaves() == 3
    assert (model.predict(X) == level % 3).all()


@pytest.mark.parametrize("names", [["a", "b"], [1, 0]])
def test_columns_are_matched_by_name(names):
    X = pd.DataFrame([[0, 9], [9, 0], [1, 0]], columns=names)
    model = Classifier().fit(X, [0, 1, 2])
    assert model.predict(X[names[::-1]]).tolist() == [0, 1, 2]
    assert model.predict(X.assign(extra="text")[["extra", *names]]).tolist() == [0, 1, 2]
    with pytest.raises(bw.BoxwoodError, match=f"lacks 1 column .*: {names[1]!r}"):
        model.predict(X[names[:1]])


@pytest.mark.parametrize("name", ["size, cm", "order", 'a"b', "R&D<x"])
def test_awkward_names_stay_text(name):
    text = bw.export_text(Classifier().fit(pl.DataFrame({name: ["it's", "</script>", "it's"]}), [0, 1, 0]))
    assert f"{name} is it's →" in text
    assert f"{name} is </script> →" in text


@pytest.mark.parametrize("weight", [[1, -1], [1, np.nan], [1, np.inf], [0, 0], [1], ["a", "b"]])
def test_bad_weights_are_refused(weight):
    with pytest.raises(bw.BoxwoodError, match="sample_weight"):
        Classifier().fit(column(1, 2), [0, 1], weight)


def test_equal_weights_give_the_unweighted_tree(mixed):
    naive.assert_same_tree(Classifier().fit(*mixed, np.full(400, 0.1)).tree_, Classifier().fit(*mixed).tree_)


@pytest.mark.parametrize(
    "y",
    [
        np.array([True, False]),
        np.array([7, 3], object),
        np.array([2**53, 2**53 + 1]),
        np.array([2**64 - 1, 2**64 - 2], np.uint64),
        np.array([2**80, 1], object),
        np.array([4, -2], np.int8),
        np.array([2.0, 1.0], np.float32),
        np.array(["b", "a"]),
        np.array(["b", "a"], object),
        np.array(["2026-01-02", "2026-01-01"], "M8[D]"),
    ],
    ids=repr,
)
def test_labels_come_back_as_given(y, tmp_path):
    bw.save(Classifier().fit(column(0, 1), y), tmp_path / "model")
    predicted = bw.load(tmp_path / "model").predict(column(0, 1))
    assert predicted.dtype == y.dtype
    assert [(type(label), label) for label in predicted] == [(type(label), label) for label in y]


@pytest.mark.parametrize(
    ("y", "cause"), [([1, "a"], "mix types"), (["a", None], "missing"), ([0.5, 1.5], "continuous")]
)
def test_unusable_labels_are_refused(y, cause):
    with pytest.raises(bw.BoxwoodError, match=cause):
        Classifier().fit(column(0, 1), y)


def test_a_tie_has_one_answer():
    assert {
        Classifier(random_state=seed).fit([[0, 0], [1, 1]], [0, 1]).predict([[0, 1]])[0] for seed in (None, 1, 2, 3)
    } == {0}


def test_the_pruning_path_lists_each_alpha_once():
    path = Regressor().cost_complexity_pruning_path(column(0, 1, 2, 3), [0, 1, 10, 11])
    assert path.ccp_alphas.tolist() == [0, 0.125, 25]
    assert path.impurities.tolist() == [0, 0.25, 25.25]


def test_leaves_with_the_same_class_keep_their_probabilities():
    model = Classifier().fit(column(0, 0, 0, 0, 1, 1), [0, 0, 0, 1, 0, 0])
    assert model.predict_proba(column(0, 1))[:, 1].tolist() == [0.25, 0]


def test_costs_change_the_decision_but_not_the_rate():
    model = Classifier(costs=[[0, 1], [10, 0]]).fit(np.zeros((10, 1)), ["A"] * 8 + ["B"] * 2)
    assert model.predict([[0]]) == "B"
    assert model.predict_proba([[0]]).tolist() == [[0.8, 0.2]]
    assert "→ B (20%: 2 of 10 rows)" in bw.export_text(model)


def test_a_deep_chain_needs_no_recursion(tmp_path):
    X, y = np.arange(1100)[:, None], np.arange(1100) % 2
    bw.save(Classifier().fit(X, y), tmp_path / "model")
    model = pickle.loads(pickle.dumps(bw.load(tmp_path / "model")))
    assert model.get_depth() == 1099
    assert (model.predict(X) == y).all()
    assert bw.export_text(model).count("→") == 1100
    assert Classifier(ccp_alpha=0.1).fit(X, y).get_n_leaves() == 1
