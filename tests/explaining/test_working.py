from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.base import is_classifier

import boxwood as bw
from boxwood.estimators.catalogue import ESTIMATORS

TENNIS = bw.read_table(Path(__file__).parents[2] / "examples" / "play_tennis.csv")
X, y = TENNIS.drop("PlayTennis"), TENNIS["PlayTennis"]
GAINS = {"Outlook": 0.247, "Humidity": 0.152, "Wind": 0.048, "Temperature": 0.029}


def test_the_textbook_figures():
    assert (round(bw.entropy(y), 3), round(bw.gini(y), 3)) == (0.940, 0.459)
    assert {name: round(bw.information_gain(X[name], y), 3) for name in X.columns} == GAINS
    assert round(bw.gain_ratio(X["Outlook"], y), 3) == 0.156
    test, expected = bw.chi_square(X["Outlook"], y), stats.chi2_contingency([[4, 0], [3, 2], [2, 3]])
    assert (test, test.dof, test.p_value) == pytest.approx((expected.statistic, expected.dof, expected.pvalue))


def test_variance_reduction_is_exact_far_from_zero():
    assert bw.variance_reduction(["a", "a", "b", "b"], 1e12 + np.array([1, 3, 5, 7])) == 4


def test_edges_weights_and_missing_values():
    assert (bw.entropy(["a"]), bw.gini([1, 1]), bw.gain_ratio([1, 1], [0, 1]), bw.chi_square([1, 2], [0, 0])) == (
        0,
        0,
        0,
        0,
    )
    assert bw.information_gain([1.0, np.nan], [0, 1]) == bw.information_gain(["a", None], [0, 1]) == pytest.approx(1)
    assert bw.information_gain([0, 0, 1], [0, 1, 1], [2, 1, 3]) == pytest.approx(
        bw.information_gain([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1])
    )
    for column, labels in ([], []), ([1], [1, 2]), ([[1, 2]], [1]), ([1, 2], [1, None]):
        with pytest.raises(bw.BoxwoodError):
            bw.information_gain(column, labels)


def test_a_trace_prints_like_the_worked_example():
    working = bw.trace(bw.ID3Classifier().fit(X, y), X, y)
    assert str(working).splitlines()[:6] == [
        "Node 0, all rows: 14 rows, entropy 0.940",
        "    column        gain  best split",
        "  * Outlook      0.247  Overcast | Rain | Sunny",
        "    Humidity     0.152  High | Normal",
        "    Wind         0.048  Strong | Weak",
        "    Temperature  0.029  Cool | Hot | Mild",
    ]
    sunny = working.to_frame().filter(pl.col("path") == "Outlook is Sunny")
    assert sunny.select("column", pl.col("gain").round(3)).rows() == [
        ("Humidity", 0.971),
        ("Temperature", 0.571),
        ("Wind", 0.02),
    ]


@pytest.mark.parametrize("estimator", [kind for kind in ESTIMATORS.values() if hasattr(kind, "get_n_leaves")])
def test_a_trace_agrees_with_the_tree(estimator, mixed):
    table, labels = mixed
    model = estimator(max_depth=2, **{"pruning": None} if estimator is bw.C45Classifier else {})
    target = labels if is_classifier(model) else (labels == "yes") * 1.0
    tree, working = model.fit(table, target).tree_, bw.trace(model, table, target)
    assert sorted(step.node for step in working.steps) == list(range(tree.node_count))
    for step in working.steps:
        assert step.rows == pytest.approx(tree.sample_weight[step.node])
        chosen = [found for found in step.candidates if found.is_chosen]
        assert len(chosen) == (not step.is_leaf)
        if chosen and estimator.__name__.startswith(("Decision", "ID3", "CHAID")):
            assert chosen[0].scores == pytest.approx(step.candidates[0].scores)
        if chosen and estimator.__name__.startswith(("Decision", "ID3")):
            assert chosen[0].scores["gain"] * step.rows / len(table) == pytest.approx(tree.gain[step.node])
    assert len(working.to_frame()) >= tree.node_count
