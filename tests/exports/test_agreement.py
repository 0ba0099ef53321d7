"""Rules and exports never disagree with `predict`."""

import numpy as np
import polars as pl
import pytest
import samples
import zoo
from engines import ENGINES, assert_agrees, in_duckdb, in_mariadb, in_sqlite
from hypothesis import given, settings

import boxwood as bw

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kind", zoo.MODELS)
@settings(max_examples=6)
@given(samples.seeds)
def test_every_export_agrees_with_predict(kind, engine, seed):
    model = zoo.fitted(kind, seed)[0]
    assert_agrees(model, zoo.probes(model, seed), engine)


@pytest.mark.parametrize("kind", zoo.MODELS)
@settings(max_examples=6)
@given(samples.seeds)
def test_mariadb_agrees_with_predict(kind, seed):
    model, X, y = zoo.fitted(kind, seed)
    legal_name = {"`when`\n": "`when`"}
    frame = zoo.probes(model, seed).rename(legal_name)
    frame = frame.with_columns(pl.col(pl.Float64).fill_nan(None).clip(-1e100, 1e100))
    assert_agrees(model.fit(X.rename(legal_name), y), frame, in_mariadb)


@pytest.mark.parametrize("kind", zoo.TREES)
@settings(max_examples=8)
@given(samples.seeds)
def test_a_row_matches_the_rule_of_its_leaf_and_no_other(kind, seed):
    model = zoo.fitted(kind, seed)[0]
    frame, rules = zoo.probes(model, seed), bw.rules(model)
    places, leaves = rules.apply(frame), np.array([rule.node for rule in rules])
    assert len(rules) == model.get_n_leaves()
    assert places.tolist() == [len(rules) - 1 - place if place >= 0 else -1 for place in rules[::-1].apply(frame)]
    assert (leaves[places] == model.apply(frame))[places >= 0].all()
    if not model.tree_.blends_missing:
        assert (places >= 0).tolist() == np.isin(model.apply(frame), leaves).tolist()
    assert rules.predict(frame).tolist() == model.predict(frame).tolist()


@pytest.mark.parametrize("engine", [*ENGINES, in_mariadb])
def test_a_deep_chain_and_a_bushy_tree(engine):
    x = np.arange(1100.0)[:, None]
    assert_agrees(bw.DecisionTreeClassifier().fit(x, np.arange(1100) % 2), pl.DataFrame({"x0": x[:, 0]}), engine)
    frame = pl.DataFrame({"x": np.arange(1024) / 7})
    assert_agrees(bw.DecisionTreeRegressor().fit(frame, frame["x"] ** 1.1), frame, engine)


@pytest.mark.parametrize("engine", [*ENGINES, in_mariadb])
def test_single_precision_large_integers_and_numbers_as_categories(engine):
    frame = pl.DataFrame(
        {
            "f": pl.Series([0.1, 0.2, 0.3, 0.7], dtype=pl.Float32),
            "n": [3 * 10**9, 3 * 10**9 + 1] * 2,
            "c": [1, 5, 5, None],
        }
    )
    for column, options in ("f", {}), ("n", {}), ("c", {"categorical_features": ["c"]}):
        model = (
            bw.C45Classifier(min_cases=1, pruning=None, **options)
            if column == "f"
            else bw.DecisionTreeClassifier(**options)
        )
        assert_agrees(
            model.fit(frame[[column]], [0, 1, 0, 1] if column != "f" else [0, 0, 1, 1]), frame[[column]], engine
        )


@pytest.mark.parametrize("engine", [in_duckdb, in_sqlite])
def test_sql_keeps_the_tables_columns_and_can_name_the_leaf(engine):
    model = zoo.fitted("chaid", 0)[0]
    frame = zoo.probes(model, 0)
    results = engine(model, frame, leaf=True)
    assert list(results[0]) == [*frame.columns, "prediction", "leaf"]
    assert [row["leaf"] for row in results] == model.apply(frame).tolist()


def test_what_a_target_cannot_hold_is_refused():
    x = np.arange(4096.0)[:, None]
    for job, cause in (
        (lambda: bw.export_sql(bw.DecisionTreeRegressor().fit(x, x[:, 0]), "t", "tsql"), "10 nested"),
        (lambda: bw.export_sql(bw.DecisionTreeClassifier().fit([["a\0"], ["b"]], ["a\0b", "c"]), "t"), "NUL"),
        (lambda: bw.export_python(bw.DecisionTreeRegressor().fit(x, np.hstack((x, x)))), "one output"),
        (lambda: bw.export_onnx(bw.KNeighborsRegressor().fit(x, x[:, 0])), "a tree or a forest"),
        (lambda: bw.export_sql(zoo.fitted("forest", 0)[0], leaf=True), "one leaf"),
        (lambda: bw.export_sql(zoo.fitted("cart", 0)[0], "t", "postgress"), "Did you mean"),
    ):
        with pytest.raises(bw.BoxwoodError, match=cause):
            job()
