import datetime
import decimal

import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import boxwood as bw
from boxwood.data.encoding import learn_table


def as_pandas(X):
    return X.to_pandas().astype({"size": pd.CategoricalDtype(["small", "medium", "large"], ordered=True)})


LIBRARIES = {
    "pandas": as_pandas,
    "pandas nullable": lambda X: as_pandas(X).convert_dtypes(),
    "pandas on Arrow": lambda X: X.to_pandas(use_pyarrow_extension_array=True).assign(size=as_pandas(X)["size"]),
    "pandas objects": lambda X: pd.DataFrame(X.to_dicts(), dtype=object).assign(size=as_pandas(X)["size"]),
    "Arrow": lambda X: pa.Table.from_pandas(as_pandas(X)),
    "lazy": lambda X: X.lazy(),
    "Polars categorical": lambda X: X.cast({"plan": pl.Categorical}),
}


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
def test_every_library_gives_the_same_model(mixed, convert):
    X, y = mixed
    reference, model = bw.DecisionTreeClassifier().fit(X, y), bw.DecisionTreeClassifier().fit(convert(X), y)
    assert len(reference.tree_.used_columns) == X.width
    assert model.schema_ == reference.schema_
    naive.assert_same_tree(model.tree_, reference.tree_)
    np.testing.assert_array_equal(reference.apply(convert(X)), reference.apply(X))


def test_rows_of_objects_are_matched_by_position(mixed):
    X, y = mixed
    model = bw.DecisionTreeClassifier().fit(X, y)
    np.testing.assert_array_equal(model.apply(X.rows()), model.apply(X))
    assert [model.apply([row])[0] for row in X.rows()[:60]] == model.apply(X)[:60].tolist()


@pytest.mark.parametrize("y", [pl.Series(["b", "a"]), pd.Series(["b", "a"], dtype="category"), pa.array(["b", "a"])])
def test_labels_from_any_library(y):
    model = bw.DecisionTreeClassifier().fit([[0], [1]], y)
    assert (model.classes_.tolist(), model.predict([[0], [1]]).tolist()) == (["a", "b"], ["b", "a"])


def test_outputs_keep_their_own_types():
    y = pd.DataFrame({"word": ["b", "a"], "number": [5, 6]})
    assert bw.DecisionTreeClassifier().fit([[0], [1]], y).predict([[0], [1]]).tolist() == [["b", 5], ["a", 6]]


def test_moments_are_compared_in_utc():
    moments = pd.Series(pd.to_datetime(["2026-01-01 09:10", "2026-01-01 10:50"], utc=True))
    model = bw.DecisionTreeClassifier().fit(moments.to_frame("at"), [0, 1])
    assert "at <= 2026-01-01 10:00:00 UTC" in bw.export_text(model)
    in_tokyo = moments.dt.tz_convert("Asia/Tokyo").to_frame("at")
    for X in (in_tokyo, in_tokyo.astype(object), pl.from_pandas(in_tokyo)):
        assert model.predict(X).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([datetime.timedelta(minutes=1), None], [60, np.nan]),
        ([decimal.Decimal("1.5"), None], [1.5, np.nan]),
        ([datetime.time(0, 2), None], [120, np.nan]),
        ([None, None], [np.nan, np.nan]),
    ],
)
def test_other_types_become_numbers(values, expected):
    np.testing.assert_array_equal(learn_table(pl.DataFrame({"a": values}))[0].ravel(), expected)


def test_arrays_of_any_layout_or_mask():
    X = np.arange(24.0).reshape(6, 4)
    for variant in (X[::2, ::2], X.astype(">f8"), X.astype(np.int16), X.astype(np.float32), X.astype(str)):
        np.testing.assert_array_equal(learn_table(variant)[0], variant.astype(float))
    np.testing.assert_array_equal(learn_table(np.ma.masked_equal([[1], [2]], 2))[0], [[1], [np.nan]])


def test_intervals_are_ordered_categories():
    X = pd.DataFrame({"age": pd.cut([5, 15, 25, 26], [0, 10, 20, 30])})
    assert 'age <= "(10, 20]"' in bw.export_text(bw.DecisionTreeClassifier().fit(X, [0, 0, 1, 1]))


@pytest.mark.parametrize("choice", [["b"], [1], [False, True], np.array([False, True])], ids=repr)
def test_categorical_features_in_each_form(choice):
    X = pd.DataFrame({"a": [0.0] * 3, "b": [10, 20, 30]})
    model = bw.DecisionTreeClassifier(categorical_features=choice).fit(X, [0, 1, 0])
    assert model.is_categorical_.tolist() == [False, True]
    assert "b is 10 or 30" in bw.export_text(model)
    assert model.predict(X.astype(float)).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "wrap", [np.array, pd.DataFrame, lambda rows: pl.DataFrame(rows, orient="row"), lambda rows: np.array(rows, object)]
)
def test_integers_that_a_float_would_merge_get_a_notice(wrap):
    with pytest.warns(bw.BoxwoodWarning, match="too large for a float64"):
        learn_table(wrap([[2**53], [2**53 + 1]]))
    learn_table(wrap([[2**53], [2**60]]))  # no notice: warnings are errors here


def test_the_callers_data_is_left_alone():
    X = sparse.csc_array((np.array([1.0, 0.0, 2.0]), [2, 1, 0], [0, 3]), shape=(3, 1))
    y, weight = np.array([3.0, 1.0, 2.0]), np.array([1.0, 2.0, 3.0])
    bw.DecisionTreeRegressor().fit(X, y, weight)
    assert (X.indices.tolist(), y.tolist(), weight.tolist()) == ([2, 1, 0], [3, 1, 2], [1, 2, 3])


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (pl.DataFrame({"a": []}), "empty"),
        (np.empty((2, 0)), "empty"),
        ([1, 2], "Reshape"),
        ([[1], [2, 3]], "differ in length"),
        (pd.DataFrame([[1, 2]] * 2, columns=["a", "a"]), "More than one column is named 'a'"),
        (pl.DataFrame({"a": [[1], [2]]}), "'a' holds lists"),
        ([[1], [2], [3]], "3 rows but y has 2"),
    ],
)
def test_unusable_tables_are_refused(X, cause):
    with pytest.raises(bw.BoxwoodError, match=cause):
        bw.DecisionTreeClassifier().fit(X, [0, 1])


@pytest.mark.parametrize("value", ["many", datetime.date(2026, 1, 1)])
def test_a_column_that_changed_kind_is_named(value):
    model = bw.DecisionTreeClassifier().fit(pl.DataFrame({"a": [1, 2]}), [0, 1])
    with pytest.raises(bw.BoxwoodError, match="'a' held a number"):
        model.predict(pl.DataFrame({"a": [value]}))


@pytest.mark.parametrize("distinct", [7, 9000])
@pytest.mark.parametrize("rows", [50, 3000, 20_000])
def test_text_of_any_length_is_coded_by_sorted_value(rows, distinct):
    numbers = np.random.default_rng(0).integers(0, distinct, rows)
    words = [f"level {number:04}" if number else None for number in numbers]
    expected = np.where(numbers, np.unique(numbers[numbers > 0]).searchsorted(numbers), np.nan)
    for X in (pl.DataFrame({"a": words}), pd.DataFrame({"a": words}), np.array(words, object)[:, None]):
        np.testing.assert_array_equal(learn_table(X)[0].ravel(), expected)
