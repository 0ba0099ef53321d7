import datetime

import numpy as np
import pandas as pd
import pytest
import samples
import zoo
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, tree
from sklearn.base import is_classifier

import boxwood as bw
from boxwood.tree.checks import check_tree


def assert_figures_are_fresh(model, X, y):
    found, passes = model.tree_, model.decision_path(X).toarray()
    check_tree(found)
    assert passes.sum(axis=0).tolist() == found.n_node_samples.tolist()
    inner = found.n_children > 0
    below = np.bincount(found.parent[1:], found.weighted_n_node_samples[1:], found.node_count)
    np.testing.assert_allclose(below[inner], found.weighted_n_node_samples[inner])
    if not is_classifier(model):
        np.testing.assert_allclose(found.value[:, 0, 0], y @ passes / passes.sum(axis=0))
    else:
        counts, nodes = passes.T @ (y[:, None] == model.classes_), slice(1 if found.blends_missing else None)
        np.testing.assert_allclose(found.totals[nodes, 0], counts[nodes])


@pytest.mark.parametrize("kind", zoo.TREES)
@settings(max_examples=6)
@given(samples.seeds, st.integers(0, 7))
def test_edits_give_a_new_model_with_fresh_figures(kind, seed, column):
    model, X, y = zoo.fitted(kind, seed)
    before, old = bw.export_text(model), model.tree_
    node = np.random.default_rng(seed).choice(np.flatnonzero(old.n_node_samples >= 90))
    cut = {0: 0.0, 4: "medium", 5: False, 6: datetime.date(2024, 1, 15)}.get(column) if seed % 2 else None
    smaller = bw.collapse(model, node)
    assert_figures_are_fresh(smaller, X, y)
    here = model.decision_path(X)[:, node].toarray()[:, 0] > 0
    [place] = set(smaller.apply(X)[here])
    try:
        forced = bw.force_split(model, X, y, node, X.columns[column], cut)
    except bw.BoxwoodError as error:
        assert "one side" in str(error) or "would break" in str(error)  # noqa: PT017 (only some draws are refused)
        assert node or kind == "one leaf"
        return
    assert_figures_are_fresh(forced, X, y)
    assert forced.tree_.feature[place] == column
    assert forced.get_depth() <= (model.max_depth or 99)
    assert forced.get_n_leaves() <= (getattr(model, "max_leaf_nodes", None) or 999)
    assert old.blends_missing or (forced.predict(X)[~here] == model.predict(X)[~here]).all()
    assert bw.export_text(model) == before


def test_forcing_the_split_that_cart_chose_gives_the_same_tree(mixed):
    model = bw.DecisionTreeClassifier(max_depth=3, class_weight="balanced").fit(*mixed)
    forced = bw.force_split(model, *mixed, 0, int(model.tree_.feature[0]))
    assert bw.export_text(forced) == bw.export_text(model)
    assert "[1] plan is pro or team" in bw.export_text(
        bw.force_split(model, *mixed, 0, "plan", ["pro", "team"]), node_ids=True
    )
    for arguments, cause in (
        ((99, "plan"), "no node"),
        ((0, "plam"), "Did you mean"),
        ((0, "amount", 99), "one side"),
        ((0, "plan", "x"), "no category"),
    ):
        with pytest.raises(bw.BoxwoodError, match=cause):
            bw.force_split(model, *mixed, *arguments)


@pytest.mark.parametrize(
    "theirs",
    [
        tree.DecisionTreeClassifier(random_state=0),
        tree.DecisionTreeClassifier(max_leaf_nodes=9, class_weight="balanced", random_state=0),
        tree.DecisionTreeRegressor(random_state=0, monotonic_cst=[1, 0, 0]),
        tree.ExtraTreeRegressor(random_state=0),
        ensemble.RandomForestClassifier(5, random_state=0),
        ensemble.ExtraTreesRegressor(5, random_state=0),
    ],
    ids=str,
)
def test_from_sklearn_answers_the_same_on_and_beside_every_threshold(theirs, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)) * [1, 1e-3, 1e6], columns=["a", "b", "c"])
    y = X["a"] + rng.normal(size=300)
    X.loc[::7, "b"] = np.nan
    theirs.fit(X, np.where(y > 0.8, "yes", "no") if is_classifier(theirs) else y)
    bw.save(bw.from_sklearn(theirs), tmp_path / "m")
    ours = bw.load(tmp_path / "m")
    cuts = np.concatenate([ours.stored()[0][0].threshold, getattr(theirs, "estimators_", [theirs])[0].tree_.threshold])
    cuts = cuts[np.isfinite(cuts)]
    edges = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), [np.nan] * 50])
    probes = pd.concat([X.sample(len(edges), replace=True, random_state=0).assign(**{name: edges}) for name in X])
    method = "predict_proba" if is_classifier(theirs) else "predict"
    np.testing.assert_allclose(getattr(ours, method)(probes), getattr(theirs, method)(probes), atol=1e-12)
    if getattr(theirs, "class_weight", None):
        assert ours.tree_.totals[0, 0].tolist() == [(y <= 0.8).sum(), (y > 0.8).sum()]
