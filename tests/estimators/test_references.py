"""Trees that Weka's Id3 and J48, R's rpart and the CHAID package grow.

The generated tables and their trees are in `references`, with the script that recorded them. The real tables need
BOXWOOD_DATA.
"""

import json
from collections import defaultdict
from pathlib import Path

import naive
import numpy as np
import polars as pl
import pytest
from scipy.io import arff

import boxwood as bw
from boxwood.pruning.cost_complexity import collapse_alphas
from boxwood.tree.conditions import branches
from boxwood.tree.risk import node_risk

ID3_TABLES = ["weather.nominal.arff", "contact-lenses.arff", "car", "tic_tac_toe", "nursery"]
J48_TABLES = ["weather.numeric.arff", "contact-lenses.arff", "labor.arff", "vote.arff", "car", "mushroom", "soybean"]
J48_TABLES += ["credit_g", "hypothyroid", "segment", "wdbc"]
RPART_TABLES = ["car", "credit_g", "wdbc", "abalone", "concrete", "kin8nm"]
CHAID_TABLES = ["car", "tic_tac_toe", "nursery"]

GENERATED = Path(__file__).parent / "references"
RECORDED = json.loads((GENERATED / "trees.json").read_text())


def generated(peer, many_categories=False):
    """The generated tables that this peer was run on.

    Those with many categories have tests of their own: there a column must also beat chance, which no peer asks.
    """
    names = [f"{key.partition('/')[2]}.csv" for key in RECORDED if key.startswith(f"{peer}/")]
    return [name for name in names if ("many_categories" in name) == many_categories]


@pytest.fixture
def reference(request):
    def load(peer, name):
        if name.endswith(".csv"):
            table = pl.read_csv(GENERATED / name)
            return table.drop("target"), table["target"].to_numpy(), RECORDED[f"{peer}/{Path(name).stem}"]
        shared_data = request.getfixturevalue("shared_data")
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


def departures_from_weka(model, X, expected):
    """The highest nodes at which two trees on categories differ: their rows, our column, and Weka's.

    Weka's are listed for the node and then for its whole subtree. Ours is None at a leaf.
    """
    their_columns = defaultdict(list)
    for leaf in expected["leaf_list"]:
        steps = tuple((column, level) for column, _, level in leaf["conditions"])
        for depth in range(len(steps)):
            their_columns[steps[:depth]] += [column for column, _ in steps[depth:]]
    tree, pending = model.tree_, [(0, (), np.ones(len(X), bool))]
    while pending:
        node, path, rows = pending.pop()
        below = branches(tree, node)
        column = model.schema_.name(tree.feature[node]) if below else None
        if column != next(iter(their_columns[path]), None):
            yield rows, column, their_columns[path]
            continue
        for branch in below:
            (code,) = branch.condition.codes
            level = model.schema_.column(tree.feature[node]).levels[code]
            pending.append((branch.child, (*path, (column, level)), rows & (X[column] == level).to_numpy()))


def has_many_categories(X, column):
    return X[column].dtype == pl.String and X[column].n_unique() > 10


@pytest.mark.parametrize("name", generated("weka_id3"))
def test_id3_is_wekas_but_for_equal_gains(reference, name):
    """Rounding breaks Weka's ties, and it stops where nothing gains. We take the earlier column in both cases."""
    X, y, expected = reference("weka_id3", name)
    model = bw.ID3Classifier().fit(X, y)
    assert model.score(X, y) == pytest.approx(expected["train_accuracy"])
    for rows, ours, theirs in departures_from_weka(model, X, expected):
        their_gain = bw.information_gain(X[theirs[0]].to_numpy()[rows], y[rows]) if theirs else 0
        assert bw.information_gain(X[ours].to_numpy()[rows], y[rows]) == pytest.approx(their_gain, abs=1e-12)
        assert not theirs or X.columns.index(ours) < X.columns.index(theirs[0])


@pytest.mark.parametrize(
    ("peer", "model"), [("weka_id3", bw.ID3Classifier()), ("weka_j48_unpruned", bw.C45Classifier(pruning=None))]
)
def test_with_many_categories_we_leave_weka_only_where_it_splits_on_them(reference, peer, model):
    X, y, expected = reference(peer, "many_categories.csv")
    model.fit(X, y)
    assert model.schema_.name(model.tree_.feature[0]) == expected["root_column"]
    for _, _, theirs in departures_from_weka(model, X, expected):
        assert any(has_many_categories(X, column) for column in theirs)


@pytest.mark.parametrize("name", generated("weka_j48") + J48_TABLES)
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


def rpart_leaves(X, expected):
    if "leaf_of_row" in expected:
        return np.array(expected["leaf_of_row"])
    leaves = np.full(len(X), -1)
    tests = {"in": pl.Expr.is_in, "<": pl.Expr.lt, ">=": pl.Expr.ge}
    for number, leaf in enumerate(expected["leaf_list"]):
        holds = pl.all_horizontal(tests[test](pl.col(column), value) for column, test, value in leaf["conditions"])
        leaves[X.select(holds).to_series().to_numpy()] = number
    return leaves


@pytest.mark.parametrize("name", generated("rpart") + RPART_TABLES)
def test_cart_with_rparts_stopping_rules_gives_its_leaves(reference, name):
    X, y, expected = reference("rpart", name)
    is_regression = "train_r2" in expected or name.startswith("regression")
    estimator = bw.DecisionTreeRegressor if is_regression else bw.DecisionTreeClassifier
    model = estimator(min_samples_split=20, min_samples_leaf=7, max_depth=30).fit(X, y)
    risk = node_risk(model.tree_)
    threshold = 0.01 * risk[0] * (1 + 1e-9)  # rpart also prunes a split that gains exactly this much
    tree = model.tree_.collapsed(collapse_alphas(model.tree_, model.tree_.split_gains(risk)) <= threshold)
    model.adopt(tree, model.schema_, model.classes_by_output())
    assert naive.same_partition(model.apply(X), rpart_leaves(X, expected))


@pytest.mark.parametrize("name", generated("rpart", many_categories=True))
def test_with_many_categories_cart_leaves_rpart_only_where_it_splits_on_them(reference, name):
    X, y, expected = reference("rpart", name)
    estimator = bw.DecisionTreeRegressor if name.startswith("regression") else bw.DecisionTreeClassifier
    model = estimator(min_samples_split=20, min_samples_leaf=7).fit(X, y)
    our_nodes = {tuple(np.flatnonzero(rows)) for rows in model.decision_path(X).toarray().T}

    def is_ours(node):
        """A node's number, in binary, starts the numbers of all leaves below it."""
        below = [f"{leaf:b}".startswith(f"{node:b}") for leaf in expected["leaf_of_row"]]
        return tuple(np.flatnonzero(below)) in our_nodes

    assert is_ours(2)
    for node, column in expected["column_of_node"].items():
        if is_ours(int(node)) and not is_ours(2 * int(node)):
            assert has_many_categories(X, column)


@pytest.mark.parametrize("name", generated("chaid") + generated("chaid", many_categories=True) + CHAID_TABLES)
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
