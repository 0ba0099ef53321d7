"""The size of queries, and the documented rules of the databases that the tests cannot run."""

import numpy as np
import polars as pl
import pytest
import sqlglot
import zoo
from engines import assert_agrees, in_duckdb, in_mariadb, in_postgres, in_sqlite

import boxwood as bw

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")


def stump(name="x", labels=(0, 1), values=(0.0, 1.0), **others):
    frame = pl.DataFrame({name: list(values) * 20} | {other: [0] * 40 for other in others})
    return bw.DecisionTreeClassifier().fit(frame, list(labels) * 20)


@pytest.mark.parametrize("dialect", ["mysql", "bigquery", "snowflake", "spark", "tsql"])
@pytest.mark.parametrize("kind", ["cart", "c45", "forest", "oblique forest"])
def test_dialects_parse_as_one_query_of_the_tables_columns(dialect, kind):
    _, X, y = zoo.fitted(kind, 4)
    X = X.rename({"`when`\n": "when]"})
    if dialect == "bigquery":
        X = X.rename({"when]": "when", "size, cm": "size cm", 'a"b': "a'b"})
    [query] = sqlglot.parse(bw.export_sql(zoo.MODELS[kind]().fit(X, y), "db.t", dialect), dialect)
    columns = [column for column in query.find_all(sqlglot.exp.Column) if not column.is_star]
    read = {column.name.lower() for column in columns if column.this.quoted}
    assert read
    assert read <= {name.lower() for name in X.columns}
    assert not any("DROP" in name.name for name in query.find_all(sqlglot.exp.Identifier))


def test_sql_server_needs_no_greatest():
    x = np.arange(60.0)[:, None]
    for model in bw.RandomForestClassifier(3, random_state=0), bw.C45Classifier():
        query = bw.export_sql(model.fit(x, np.arange(60) // 20), dialect="tsql")
        assert "GREATEST" not in query
        assert sqlglot.parse_one(query, "tsql").find(sqlglot.exp.Values)


def test_sql_server_compares_text_as_unicode_and_with_its_trailing_spaces():
    query = bw.export_sql(stump(values=("a ", "a")), dialect="tsql")
    assert "(CAST([x] AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2)" in query
    assert "END + N'.') AS boxwood_x" in query
    assert "N'a ' + N'.'" in query
    assert "N'a\\' + NCHAR(10) + N'b'" in bw.export_sql(stump(labels=("a\\\nb", "c")), dialect="tsql")


def test_bigquery_gets_names_that_it_allows():
    query = bw.export_sql(stump(labels=(0.0, 1.0)), "my-project.birds.all", "bigquery", probabilities=True)
    assert "AS `probability_1_0`" in query
    assert "FROM `my-project`.`birds`.`all`" in query


@pytest.mark.parametrize(
    ("table", "name", "written_table", "written_name"),
    [
        ("zoo.penguins", "order", '"ZOO"."PENGUINS"', '"ORDER"'),
        ("my birds", "bill mm", '"my birds"', '"bill mm"'),
        ('zoo."penguins"', "Bill", '"ZOO"."penguins"', '"Bill"'),
    ],
)
def test_snowflake_names_are_written_as_it_stores_them(table, name, written_table, written_name):
    query = bw.export_sql(stump(name), table, "snowflake")
    assert f"FROM {written_table}\n" in query
    assert f"CAST({written_name} AS" in query


@pytest.mark.parametrize(
    ("dialect", "options", "cause"),
    [
        ("bigquery", {"name": "size (cm)"}, "BigQuery cannot have a column"),
        ("bigquery", {"name": "x" * 301}, "300 characters"),
        ("bigquery", {"labels": ("a.b", "A,b")}, "cannot tell"),
        ("tsql", {"labels": ("a" * 120, "b")}, "128 characters"),
        ("spark", {"name": "${a}"}, "variable"),
        ("snowflake", {"X": 0}, "cannot tell the columns 'x' and 'X'"),
        ("duckdb", {"X": 0}, "cannot tell the columns 'x' and 'X'"),
        ("postgres", {"labels": ("a" * 60, "a" * 61)}, "cannot tell"),
    ],
)
def test_names_that_a_database_cannot_have_are_refused(dialect, options, cause):
    with pytest.raises(bw.BoxwoodError, match=cause):
        bw.export_sql(stump(**options), dialect=dialect, probabilities=True)


def test_a_query_past_bigquerys_megabyte_is_refused():
    x = np.arange(20_000.0)[:, None]
    with pytest.raises(bw.BoxwoodError, match="1,024,000 characters, the most for BigQuery"):
        bw.export_sql(bw.DecisionTreeRegressor().fit(x, x[:, 0]), dialect="bigquery")


def test_c45s_query_grows_with_its_leaves_and_not_with_their_depth():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 8))
    y = X[:, :4].sum(axis=1) + rng.normal(size=4000) > 0
    c45 = bw.C45Classifier().fit(X, y)
    assert c45.get_n_leaves() > 100
    assert len(bw.export_sql(c45, dialect="duckdb")) < 500 * c45.get_n_leaves()


@pytest.mark.parametrize("engine", [in_duckdb, in_sqlite, in_postgres, in_mariadb])
def test_a_deep_c45_tree_blends(engine):
    depth = 60
    X = np.repeat(np.vstack([np.eye(depth), np.zeros((depth, depth))]), 30, axis=0)
    y = np.where(X.any(axis=1), 1 + X.argmax(axis=1) % 2, 0)
    model = bw.C45Classifier(pruning=None).fit(X, y)
    assert model.get_depth() == depth
    X[np.random.default_rng(0).random(X.shape) < 0.02] = np.nan
    frame = pl.DataFrame(X[::60], schema=[f"x{index}" for index in range(depth)], nan_to_null=True)
    assert_agrees(model, frame, engine)
