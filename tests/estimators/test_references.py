"""Trees that Weka's Id3 and J48, R's rpart and the CHAID package grow on whole real tables."""

import json

import naive
import numpy as np
import polars as pl
import pytest
from scipy.io import arff

import boxwood as bw
from boxwood.shaping.cost_complexity import collapse_alphas
from boxwood.tree.conditions import branches
from boxwood.tree.risk import node_risk

ID3_TABLES = ["weather.nominal.arff", "contact-lenses.arff", "car", "tic_tac_toe", "nursery"]
J48_TABLES = ["weather.numeric.arff", "contact-lenses.arff", "labor.arff", "vote.arff", "car", "mushroom", "soybean"]
J48_TABLES += ["credit_g", "hypothyroid", "segment", "wdbc"]


@pytest.fixture
def reference(shared_data):
    def load(peer, name):
        expected = json.loads((shared_data / "reference.json").read_text())[peer][name]
        if not name.endswith(".arff"):
            table = pl.read_parquet(shared_data / "tables" / f"{name}.parquet")
            return table.drop("target"), table["target"].to_numpy(), expected
        rows = arff.loadarff(shared_data / "raw" / name)[0]
        columns = {
            column: rows[column].copy()
            if rows.dtype[column].kind == "f"
            else [None if cell == b"?" else cell.decode() for cell in rows[column]]
            for column in rows.dtype.names
        }
        table = pl.DataFrame(columns)
        return table[:, :-1], table[:, -1].to_numpy(), expected

    return load


def leaves_of(model):
    """Each leaf as the columns on its path and its weight."""
    tree, found, pending = model.tree_, [], [(0, ())]
    while pending:
        node, path = pending.pop()
        below = branches(tree, node)
        pending += [(branch.child, (*path, model.schema_.name(tree.feature[node]))) for branch in below]
        found += [(path, round(tree.sample_weight[node], 1))] * (not below)
    return sorted(found)


def assert_matches(model, X, y, expected):
    assert model.schema_.name(model.tree_.feature[0]) == expected["root_column"]
    assert model.get_n_leaves() == expected["nonempty_leaves"]
    assert model.score(X, y) == pytest.approx(expected.get("train_accuracy", expected.get("train_r2")), abs=1e-6)
    if "leaf_list" in expected:
        listed = [leaf for leaf in expected["leaf_list"] if leaf["weight"] > 0]
        theirs = sorted((tuple(step[0] for step in leaf["conditions"]), round(leaf["weight"], 1)) for leaf in listed)
        ours = leaves_of(model)
        assert [path for path, _ in ours] == [path for path, _ in theirs]
        np.testing.assert_allclose([weight for _, weight in ours], [weight for _, weight in theirs], atol=0.11)


@pytest.mark.parametrize("name", ID3_TABLES)
def test_id3_is_wekas(reference, name):
    X, y, expected = reference("weka_id3", name)
    assert_matches(bw.ID3Classifier().fit(X, y), X, y, expected)


@pytest.mark.parametrize("name", J48_TABLES)
@pytest.mark.parametrize(("peer", "pruning"), [("weka_j48", "pessimistic"), ("weka_j48_unpruned", None)])
def test_c45_is_j48(reference, peer, pruning, name):
    X, y, expected = reference(peer, name)
    model = bw.C45Classifier(pruning=pruning).fit(X, y)
    assert_matches(model, X, y, expected)
    steps = (step for leaf in expected.get("leaf_list", []) for step in leaf["conditions"] if step[1] == "<=")
    ours = {
        (model.schema_.name(column), cut)
        for column, cut in zip(model.tree_.feature, model.tree_.threshold, strict=True)
        if column >= 0
    }
    assert {(column, cut) for column, _, cut in steps} <= ours


@pytest.mark.parametrize("name", ["car", "credit_g", "wdbc", "abalone", "concrete", "kin8nm"])
def test_cart_with_rparts_stopping_rules_gives_its_leaves(reference, name):
    X, y, expected = reference("rpart", name)
    estimator = bw.DecisionTreeClassifier if "train_accuracy" in expected else bw.DecisionTreeRegressor
    model = estimator(min_samples_split=20, min_samples_leaf=7, max_depth=30).fit(X, y)
    risk = node_risk(model.tree_)
    tree = model.tree_.collapsed(collapse_alphas(model.tree_, model.tree_.split_gains(risk)) <= 0.01 * risk[0])
    model.adopt(tree, model.schema_, model.classes_by_output())
    theirs = np.full(len(X), -1)
    tests = {"in": pl.Expr.is_in, "<": pl.Expr.lt, ">=": pl.Expr.ge}
    for number, leaf in enumerate(expected["leaf_list"]):
        holds = pl.all_horizontal(tests[test](pl.col(column), value) for column, test, value in leaf["conditions"])
        theirs[X.select(holds).to_series().to_numpy()] = number
    assert naive.same_partition(model.apply(X), theirs)


@pytest.mark.parametrize("name", ["car", "tic_tac_toe", "nursery"])
def test_chaid_without_bonferroni_gives_the_reference_tree(reference, name):
    X, y, expected = reference("chaid", name)
    model = bw.CHAIDClassifier(bonferroni=False, max_depth=3, min_samples_split=100, min_samples_leaf=50).fit(X, y)
    tree, levels = model.tree_, model.schema_.column(model.tree_.feature[0]).levels
    groups = [[levels[code] for code in branch.condition.codes] for branch in branches(tree, 0)]
    assert groups == sorted(expected["root_groups"])
    assert (tree.tests.statistic[0], tree.tests.dof[0]) == pytest.approx(
        (expected["root_chi_square"], expected["root_dof"])
    )
    assert np.exp(tree.tests.log_p[0]) == pytest.approx(expected["root_p_value"], rel=1e-6, abs=0)
    # The package cannot test two categories that hold one and the same class, and keeps them apart. We merge them.
    theirs = np.empty(len(X), object)
    for leaf in expected["leaf_list"]:
        rows = X.select(pl.all_horizontal(pl.col(column).is_in(group) for column, _, group in leaf["conditions"]))
        is_pure = len(leaf["class_counts"]) == 1
        theirs[rows.to_series().to_numpy()] = str((leaf["conditions"][:-1], leaf["prediction"]) if is_pure else leaf)
    assert naive.same_partition(model.apply(X), theirs)
