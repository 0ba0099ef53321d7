import pickle

import numpy as np
import pytest
from sklearn.tree import export_graphviz

import boxwood as bw


@pytest.mark.parametrize("column", ["plan", "size", "joined"])
def test_scikit_learn_cannot_draw_a_split_on_a_code(column, mixed, tmp_path):
    X, y = mixed
    model = bw.DecisionTreeClassifier(max_depth=2).fit(X[[column]], y)
    forest = bw.RandomForestClassifier(2, max_depth=2, random_state=0).fit(X[[column]], y)
    bw.save(model, tmp_path / "model")
    for tree in (model, bw.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), forest.estimators_[0]):
        with pytest.raises(bw.BoxwoodError, match=f"splits on '{column}'.*boxwood.export_graphviz"):
            export_graphviz(tree)
        assert not hasattr(tree.tree_, "children_right")


def test_scikit_learn_cannot_draw_oblique_splits_or_decisions_by_cost():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    with pytest.raises(bw.BoxwoodError, match="oblique"):
        export_graphviz(bw.DecisionTreeClassifier(splits="linear").fit(X, X.sum(axis=1) > 0))
    with pytest.raises(bw.BoxwoodError, match="costs"):
        export_graphviz(bw.DecisionTreeClassifier(max_depth=1, costs=[[0, 1], [20, 0]]).fit(X, rng.random(300) < 0.2))


def test_scikit_learn_draws_thresholds_on_numbers_beside_unused_categories(mixed):
    X = mixed[0][["plan", "amount"]]
    model = bw.DecisionTreeClassifier(costs=[[0, 1], [2, 0]]).fit(X, X["amount"].fill_null(0) > 0.5)
    assert f"amount <= {round(model.tree_.threshold[0], 3)}" in export_graphviz(model, feature_names=X.columns)
