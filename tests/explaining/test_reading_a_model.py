import itertools
import json
import math

import numpy as np
import polars as pl
import pytest
import samples
import zoo
from hypothesis import given, settings
from sklearn import metrics
from sklearn.base import is_classifier

import boxwood as bw
from boxwood.tree.predicates import tests_at as branch_tests

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")


@pytest.fixture
def churn():
    tenure = np.arange(1, 37).repeat(10)
    X = pl.DataFrame({"tenure": tenure, "plan": ["basic", "pro|*"] * 180})
    return X, np.where((tenure > 12) & (tenure <= 24) & (np.arange(360) % 5 < 2), "left", "stayed")


def test_rules_merge_conditions_and_give_true_rates_under_class_weights(churn):
    rules = bw.rules(bw.DecisionTreeClassifier(max_leaf_nodes=3, class_weight="balanced").fit(*churn))
    [rule] = rules.for_class("left")
    assert str(
        rule
    ) == "IF 12.5 < tenure <= 24.5 or missing THEN left  (120 rows, support 33.3%, confidence 40%, lift 3.00)".replace(
        " or missing", " or missing" * rule.tests[0].missing
    )
    assert rules.sort("lift")[0] == rule
    assert json.loads(rules.to_json())["rules"][1]["confidence"] == rules.to_frame()["confidence"][1] == 0.4


def test_markdown_keeps_text_as_text():
    text = bw.rules(
        bw.DecisionTreeClassifier().fit(pl.DataFrame({"a_b": ["<b>|*", "c"]}), ["[x](y)", "z"])
    ).to_markdown()
    assert r"| a\_b is \<b>\|\* | \[x\](y) |" in text


@pytest.mark.parametrize("kind", ["cart", "id3", "c45"])
def test_a_simplified_list_is_shorter_and_states_its_own_accuracy(kind):
    model, X, y = zoo.fitted(kind, 3)
    full, short = bw.rules(model), bw.rules(model, X, y, simplify=True)
    assert sum(len(rule.tests) for rule in short) < 0.7 * sum(len(rule.tests) for rule in full)
    assert short.accuracy == pytest.approx(np.mean(short.predict(X) == y))
    assert short.accuracy > (model.score(X, y) + 1 / len(model.classes_)) / 2
    assert [rule.rows for rule in short] == np.bincount(short.apply(X), minlength=len(short)).tolist()


def expected_value(tree, row, known, node=0):
    """Tree SHAP's game, as its definition has it."""
    if not tree.n_children[node]:
        return tree.value[node, 0]
    column, weight = tree.feature[node], tree.weighted_n_node_samples
    if column not in known or (tree.blends_missing and np.isnan(row[0, column])):
        children = range(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
        return sum(weight[child] / weight[node] * expected_value(tree, row, known, child) for child in children)
    [child] = [child for child, test in branch_tests(tree, node) if test.holds(row)[0]]
    return tree.value[node, 0] if child == node else expected_value(tree, row, known, child)


@pytest.mark.parametrize("kind", ["cart with costs", "regression", "compact", "id3", "c45", "chaid", "one leaf"])
def test_contributions_are_shapley_values(kind):
    model = zoo.fitted(kind, 1)[0]
    found, used = bw.explain(model, zoo.probes(model, 1, 10)[:3]), model.tree_.used_columns.tolist()
    for row, ours in zip(found.table, found.contributions, strict=True):
        subsets = [frozenset(some) for size in range(len(used) + 1) for some in itertools.combinations(used, size)]
        worth = {known: expected_value(model.tree_, row[None], known) for known in subsets}
        for column in used:
            gains = (
                (worth[known | {column}] - worth[known]) / math.comb(len(used) - 1, len(known))
                for known in subsets
                if column not in known
            )
            np.testing.assert_allclose(np.ravel(ours[column]), sum(gains) / len(used), atol=1e-12)


@pytest.mark.parametrize("kind", zoo.MODELS)
@settings(max_examples=3)
@given(samples.seeds)
def test_contributions_add_up_and_every_row_can_be_told(kind, seed):
    model = zoo.fitted(kind, seed)[0]
    frame = zoo.probes(model, seed, 40)
    found = bw.explain(model, frame)
    expected = model.predict_proba(frame) if is_classifier(model) else model.predict(frame)
    np.testing.assert_allclose(found.base + found.contributions.sum(axis=1), expected, atol=1e-10)
    assert (found.method == "path contributions") == any(len(tree.terms.node) for tree in model.stored()[0])
    assert all(found.method in str(row) for row in found)
    assert found.to_frame().shape == frame.shape


def test_a_path_shows_the_rows_own_values(churn):
    [row] = bw.explain(bw.DecisionTreeClassifier(max_leaf_nodes=3).fit(*churn), churn[0][150])
    assert [step.split("  ")[1] for step in row.path] == ["(tenure = 16)"] * 2
    assert row.evidence == "→ stayed (60%: 72 of 120 rows)"


@pytest.mark.parametrize("kind", [kind for kind in zoo.TREES if kind != "one leaf"])
@settings(max_examples=3)
@given(samples.seeds)
def test_counterfactuals_change_the_decision_and_no_locked_column(kind, seed):
    model, X, y = zoo.fitted(kind, seed)
    target = None if is_classifier(model) else (np.quantile(y, 0.8), None)
    X = X[:12].cast({'a"b': pl.Float64, "it's day": pl.Datetime("us")})
    results = bw.counterfactuals(model, X, target=target, locked=["if"], n=2)
    assert any(results) or model.tree_.used_columns.tolist() in ([], [5])
    for row, (own, ways) in enumerate(zip(model.predict(X), results, strict=True)):
        for way in ways:
            changed = X[row].with_columns(
                pl.lit(value).cast(X.schema[name]).alias(name) for name, value in way.changes.items()
            )
            assert own != model.predict(changed)[0] == way.prediction
            assert "if" not in way.changes


def test_counterfactuals_are_fewest_and_smallest(churn):
    X, y = churn
    model = bw.DecisionTreeClassifier(max_leaf_nodes=3, costs=[[0, 5], [1, 0]]).fit(X, y)
    [ways] = bw.counterfactuals(model, X[150], n=5)
    assert [way.changes for way in ways] == [{"tenure": 12}, {"tenure": 25}]
    assert str(ways[0]) == "tenure: 16 → 12 gives stayed"
    assert (
        bw.counterfactuals(model, X[150], locked="tenure") == bw.counterfactuals(model, X[150], target="left") == [[]]
    )
    points = np.random.default_rng(0).normal(size=(500, 2))
    model = bw.DecisionTreeClassifier(max_depth=1, splits="linear").fit(points, points @ [1, 2] > 0)
    [[way]] = bw.counterfactuals(model, [[1.0, 1.0]], locked=["x0"])
    assert way.changes == {"x1": pytest.approx(-0.5, abs=0.05)}


def test_evaluate_agrees_with_scikit_learn_and_shows_drift(churn):
    X, y = churn
    model = bw.DecisionTreeClassifier(max_leaf_nodes=3, costs=[[0, 5], [1, 0]]).fit(X, y)
    new, truth = X[120:], y[120:]
    found, predicted = bw.evaluate(model, new, truth), model.predict(new)
    assert found.metrics == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "balanced accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "log loss": metrics.log_loss(truth, model.predict_proba(new)),
            "auc": metrics.roc_auc_score(truth, model.predict_proba(new)[:, 1]),
            "expected cost": 72 / 240,
        }
    )
    assert (found.baseline["accuracy"], found.baseline["expected cost"]) == (0.8, 0.8)
    assert found.confusion[:, 1:3].rows() == [(48, 0), (72, 120)]
    assert sorted(found.leaves["share"]) == [0, 0.5, 0.5]
    assert found.leaves["training share"].to_list() == pytest.approx([1 / 3] * 3)
    assert bw.evaluate(model, X[:2], ["stayed", "new"]).metrics["accuracy"] == 0.5
    assert "no model" in str(found)


@pytest.mark.parametrize(
    "estimator", [bw.DecisionTreeRegressor(max_depth=2), bw.RandomForestRegressor(3), bw.KNeighborsRegressor()], ids=str
)
def test_evaluate_for_regression(estimator):
    _, X, y = zoo.fitted("regression", 0)
    found = bw.evaluate(estimator.fit(X[:150], y[:150]), X[150:], y[150:])
    assert (found.metrics["r2"], found.baseline["r2"]) == (pytest.approx(estimator.score(X[150:], y[150:])), 0)
    assert "rmse" in str(found)
