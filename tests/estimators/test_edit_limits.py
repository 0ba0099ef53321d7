"""An edit keeps the model's limits and options, and is never given another tree's score."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

import boxwood as bw
from boxwood.tree.checks import check_tree

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=(400, 3)), np.arange(400) == 7])
y = (X[:, 0] + X[:, 1] + rng.normal(size=400) > 0.8).astype(int)


@pytest.mark.parametrize(
    "model",
    [
        bw.CHAIDClassifier(min_samples_leaf=20),
        bw.CHAIDRegressor(min_samples_leaf=0.05),
        bw.DecisionTreeClassifier(min_samples_leaf=0.05),
        bw.DecisionTreeRegressor(min_weight_fraction_leaf=0.05),
        bw.DecisionTreeClassifier(min_weight_fraction_leaf=0.05, class_weight={1: 6}),
        bw.ID3Classifier(min_weight_fraction_leaf=0.05),
        bw.CompactTreeClassifier(max_leaf_nodes=6, min_samples_leaf=20, effort=0),
        bw.RandomSearchTreeClassifier(n_trees=5, min_samples_leaf=20, random_state=0),
    ],
    ids=str,
)
def test_every_leaf_of_a_forced_tree_is_large_enough(model):
    model.fit(X, y)
    for node in np.flatnonzero(model.tree_.depth < 3):
        for column, cut in ((2, None), (2, 0.0), (2, 1.2), (3, None), (3, 0.5)):
            try:
                tree = bw.force_split(model, X, y, node, column, cut).tree_
            except bw.BoxwoodError:
                assert (node, column) != (0, 2)
                continue
            assert column != 3
            assert tree.weighted_n_node_samples.min() >= 0.05 * tree.weighted_n_node_samples[0] - 1e-6


@pytest.mark.parametrize(
    ("model", "node", "column", "limit"),
    [
        (bw.DecisionTreeClassifier(max_depth=1), 1, 2, "max_depth"),
        (bw.DecisionTreeClassifier(max_leaf_nodes=2), 1, 2, "max_leaf_nodes"),
        (bw.DecisionTreeClassifier(min_samples_split=400), 1, 2, "min_samples_split"),
        (bw.CHAIDClassifier(min_samples_leaf=20), 0, 3, "min_samples_leaf"),
        (bw.ID3Classifier(min_weight_fraction_leaf=0.1), 0, 3, "min_weight_fraction_leaf"),
        (bw.C45Classifier(), 0, 3, "min_cases"),
    ],
    ids=str,
)
def test_a_split_that_would_break_a_limit_is_refused_by_name(model, node, column, limit):
    with pytest.raises(bw.BoxwoodError, match=f"would break {limit}="):
        bw.force_split(model.fit(X, y), X, y, node, column, 0.5)


@pytest.mark.parametrize("estimator", [bw.DecisionTreeClassifier, bw.DecisionTreeRegressor, bw.C45Classifier])
def test_a_forced_branch_is_pruned_on_the_rows_that_the_fit_held_out(estimator):
    model = estimator(pruning="reduced_error").fit(X, y)
    if estimator is not bw.C45Classifier:  # whose thresholds are values of the whole table, held-out rows included
        same = bw.force_split(model, X, y, 0, int(model.tree_.feature[0]))
        assert bw.export_text(same) == bw.export_text(model)
    forced = bw.force_split(model, X, y, 0, 2, 0.0).tree_
    check_tree(forced)
    assert (forced.feature[0], forced.n_node_samples[0]) == (2, model.tree_.n_node_samples[0])


def test_a_forced_branch_is_validated_on_the_models_own_folds():
    model = bw.DecisionTreeClassifier(pruning="cost_complexity", cv=TimeSeriesSplit(3)).fit(X, y)
    forced, left = bw.force_split(model, X, y, 0, 2, 0.0), X[:, 2] <= 0
    place = np.cumsum(left) - 1
    folds = [(place[train[left[train]]], place[test[left[test]]]) for train, test in model.cv.split(X)]
    expected = clone(model).set_params(cv=folds).fit(X[left], y[left])
    np.testing.assert_allclose(forced.predict_proba(X[left]), expected.predict_proba(X[left]))


@pytest.mark.parametrize(
    "options",
    [
        {"confidence": 0.1},
        {"method": "pessimistic", "cv": 3},
        {"method": "reduced_error", "rule": "one_se"},
        {"method": "pessimistic", "sample_weight": np.full(400, 2.5)},
    ],
)
def test_prune_refuses_an_option_that_it_cannot_apply(options):
    with pytest.raises(bw.BoxwoodError, match=list(options)[-1]):
        bw.prune(bw.DecisionTreeClassifier().fit(X, y), X, y, **options)


def test_an_edit_drops_the_errors_of_the_sizes_that_were_tried():
    model = bw.DecisionTreeClassifier(pruning="cost_complexity").fit(X, y)
    forced = bw.force_split(model, X, y, 0, 2)
    assert hasattr(bw.prune(model, X, y), "pruning_table_")
    for changed in (forced, bw.prune(forced, X, y), bw.prune(model, method="pessimistic"), bw.collapse(model, 1)):
        assert not hasattr(changed, "pruning_table_")


@pytest.mark.parametrize("model", [bw.DecisionTreeClassifier(), bw.RandomSearchTreeClassifier(n_trees=5)], ids=str)
def test_a_report_scores_an_edited_tree_only_on_held_out_rows(model, tmp_path):
    def is_scored(fitted, **options):
        bw.save(fitted, tmp_path / "model")
        bw.report(bw.load(tmp_path / "model"), X, y, tmp_path / "page.html", **options)
        page = (tmp_path / "page.html").read_text(encoding="utf-8")
        assert ("right for about" in page) == ('class="scores"' in page) == ("There is no score" not in page)
        return "right for about" in page

    model.fit(X, y)
    assert is_scored(model)
    for changed in (bw.collapse(model, 1), bw.force_split(model, X, y, 0, 2), bw.prune(model, method="pessimistic")):
        assert not is_scored(changed)
        assert is_scored(changed, held_out=True)
        assert is_scored(changed.fit(X, y))
    assert not is_scored(clone(model).fit(X, y, sample_weight=1 + y))


def test_a_report_notices_an_edit_that_an_old_file_did_not_record(tmp_path):
    forced = bw.force_split(bw.DecisionTreeClassifier().fit(X, y), X, y, 0, 2)
    forced.is_edited_ = False
    bw.report(forced, X, y, tmp_path / "page.html")
    assert "There is no score" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_report_of_a_forest_refuses_the_options_of_a_tree(tmp_path):
    with pytest.raises(bw.BoxwoodError, match="single tree"):
        bw.report(bw.RandomForestClassifier(2).fit(X, y), X, y, tmp_path / "page.html", example_rows=2)


@pytest.mark.parametrize("estimator", [bw.DecisionTreeClassifier, bw.ID3Classifier, bw.CHAIDClassifier])
def test_a_many_valued_column_is_forced_although_it_does_not_beat_chance(estimator):
    table = np.column_stack((X[:, 0], np.arange(400) // 2))
    model = estimator(max_depth=2, categorical_features=[1]).fit(table, y)
    assert 1 not in model.tree_.feature
    assert bw.force_split(model, table, y, 0, 1).tree_.feature[0] == 1
