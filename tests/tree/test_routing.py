import naive
import numpy as np
import pytest
from hypothesis import given, settings
from samples import seeds, table, target, tree_for

import boxwood as bw
from boxwood.data.schema import Column, ColumnKind, Schema
from boxwood.tree.checks import check_tree
from boxwood.tree.routing import route
from boxwood.tree.structure import NO_COLUMN, STAY, Cuts, Kind, Levels, Terms, Tree


def ints(*values):
    return np.array(values, np.int32)


@pytest.fixture
def every_kind():
    """A three-way category at the root; under it intervals, a quadratic formula and a threshold."""
    leaves = 8
    tree = Tree(
        n_features=3,
        n_classes=np.ones(1, np.intp),
        kind=np.array([Kind.CATEGORY, Kind.INTERVALS, Kind.FORMULA, Kind.THRESHOLD] + [0] * leaves, np.uint8),
        first_child=ints(1, 4, 8, 10, *[0] * leaves),
        n_children=ints(3, 4, 2, 2, *[0] * leaves),
        missing_child=ints(STAY, 3, 1, 0, *[0] * leaves),
        saw_missing=np.arange(12) < 4,
        feature=ints(0, 1, NO_COLUMN, 2, *[NO_COLUMN] * leaves),
        threshold=np.array([-2, -2, 0.6, 0.0] + [-2] * leaves),
        n_node_samples=np.array([8, 4, 2, 2] + [1] * leaves),
        weighted_n_node_samples=np.array([8.0, 4, 2, 2] + [1] * leaves),
        impurity=np.array([2.0, 1, 1, 1] + [0] * leaves),
        estimates=np.arange(12.0)[:, None],
        levels=Levels(ints(0, 0, 0, 0), ints(0, 1, 2, 4), ints(0, 1, 2, 0)),
        cuts=Cuts(ints(1, 1), np.array([-1.0, 1.0])),
        terms=Terms(ints(2, 2, 2), ints(1, 2, 1), ints(1, NO_COLUMN, 2), np.array([1.0, -1.5, 0.5]), *np.zeros((2, 3))),
    )
    check_tree(tree)
    schema = Schema(3, ("kind", "x", "y"), {0: Column(ColumnKind.CATEGORY, tuple("abcde"))})
    return bw.DecisionTreeRegressor().adopt(tree, schema, [])


def test_every_kind_of_node_routes_as_described(every_kind):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 5, 600), rng.integers(-4, 5, (600, 2)) / 2])
    X[rng.random(X.shape) < 0.1] = np.nan
    reached = route(every_kind.tree_, X)
    assert reached.tolist() == [naive.route(every_kind.tree_, row) for row in X]
    assert set(reached) == {0, *range(4, 12)}


def test_every_kind_of_node_prints_saves_and_collapses(every_kind, tmp_path):
    bw.save(every_kind, tmp_path / "model")
    text = bw.export_text(bw.load(tmp_path / "model"))
    for condition in (
        "kind is a or e",
        "-1 < x <= 1",
        "x > 1 →",
        "x is missing",
        "x² − 1.5·y + 0.5·x·y > 0.6 or missing",
    ):
        assert condition in text
    assert every_kind.feature_importances_.sum() == pytest.approx(1)
    smaller = every_kind.tree_.collapsed(np.arange(12) == 1)
    check_tree(smaller)
    assert smaller.estimates.ravel().tolist() == [0, 1, 2, 3, 8, 9, 10, 11]


@settings(max_examples=30)
@given(seed=seeds)
def test_grown_trees_route_as_described(seed):
    rng = np.random.default_rng(seed)
    X, probe = table(rng, 300), table(rng, 300)
    levels = rng.choice([5, 150])
    X[:, 0], probe[:, 0] = rng.permutation(300) % levels, rng.integers(0, levels, 300)
    tree = tree_for("gini", categorical_features=[0] if seed % 2 else None).fit(X, target(rng, "gini", X)).tree_
    check_tree(tree)
    cuts = np.flatnonzero(tree.kind == Kind.THRESHOLD)[:100]
    probe[np.arange(len(cuts)), tree.feature[cuts]] = tree.threshold[cuts]
    expected = [naive.route(tree, row) for row in probe]
    assert route(tree, probe).tolist() == expected
    assert route(tree, np.asfortranarray(probe)).tolist() == expected
    assert route(tree, np.tile(probe, (40, 1)), n_jobs=3).tolist() == expected * 40
