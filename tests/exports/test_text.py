import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError

import boxwood as bw


def text_of(values, y, dtype=None, **options):
    return bw.export_text(
        bw.DecisionTreeClassifier(**options).fit(pl.DataFrame({"a": pl.Series(values, dtype=dtype)}), y)
    )


def test_a_whole_tree():
    X = pl.DataFrame({"Contract": ["Monthly"] * 5 + ["Yearly"] * 4, "tenure": [2, 5, None, 6, 9, 1, 2, 3, 4]})
    model = bw.DecisionTreeClassifier().fit(X, pl.Series("Churn", ["Yes"] * 3 + ["No"] * 6))
    assert bw.export_text(model).splitlines() == [
        "Churn: No (66.7%), Yes (33.3%) in 9 rows",
        "├─ Contract is Monthly (5 rows)",
        "│  ├─ tenure <= 5.5 or missing → Yes (100%: 3 of 3 rows)",
        "│  └─ tenure > 5.5 → No (100%: 2 of 2 rows)",
        "└─ Contract is Yearly → No (100%: 4 of 4 rows)",
        "",
        "Where no branch says otherwise, a missing value follows the branch with more rows.",
        "A category that no branch names goes the way of a missing value.",
    ]
    top = bw.export_text(model, max_depth=1, feature_names=["c", "t"], class_names=["stays", "leaves"])
    assert "c is Monthly … → leaves (60%: 3 of 5 rows), split further" in top


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([False, True, True], None, "a is false → 0"),
        (["low", "high", "high"], pl.Enum(["low", "mid", "high"]), "a <= mid → 0"),
        ([datetime.date(2026, 1, day) for day in (1, 2, 3)], None, "a <= 2026-01-01 → 0"),
        ([None, "x", "y"], None, "a is missing → 0"),
        (["missing", "x, y", "x, y"], None, 'a is "missing" → 0'),
        (["one\nline\x1b[0m", "x", "x"], None, r"a is one\nline\x1b[0m → 0"),
    ],
)
def test_each_kind_of_column_in_its_own_terms(values, dtype, expected):
    assert expected in text_of(values, [0, 1, 1], dtype)


def test_the_side_for_missing_values_is_named_when_the_counts_do_not_show_it():
    assert "a > 1.5 or missing" in text_of([1, 2], [0, 1])


def test_class_weights_do_not_change_the_rate_shown():
    assert "→ 1 (25%: 1 of 4 rows)" in text_of([0] * 4, [0, 0, 0, 1], class_weight={1: 9})


def test_sample_weights_are_said_to_be_weights():
    model = bw.DecisionTreeClassifier().fit([[0], [0]], [0, 1], [1, 3])
    assert "→ 1 (75% by weight of 2 rows)" in bw.export_text(model)


def test_a_rate_is_not_rounded_to_certainty():
    assert ">99.9%: 4,999 of 5,000 rows" in text_of([0] * 5000, np.arange(5000) > 0)


def test_regression_leaves_show_enough_digits_to_differ():
    text = bw.export_text(bw.DecisionTreeRegressor().fit([[0], [1]], [[1e8, 1e-9], [1e8 + 1, 3e-9]]))
    assert "→ 100000001, 3e-09 (1 row)" in text


def test_needs_a_fitted_tree():
    with pytest.raises(NotFittedError):
        bw.export_text(bw.DecisionTreeClassifier())
    with pytest.raises(bw.BoxwoodError, match="Expected a Boxwood tree"):
        bw.export_text("model")


def test_a_mean_of_zero_is_printed_without_its_rounding_error():
    model = bw.DecisionTreeRegressor().fit([[0], [0], [0], [1]], [0.1, 0.2, -0.3, 5])
    assert "→ 0 (3 rows)" in bw.export_text(model)
