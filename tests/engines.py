"""Running exported models for real. Each takes a Polars frame and gives a list of result rows, as dicts."""

import datetime
import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from sklearn.base import is_classifier

import boxwood as bw

TABLE = 'a "table"; --'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def backquoted(name):
    return "`" + name.replace("`", "``") + "`"


def fetched(cursor):
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def column_definitions(frame, types, quote=quoted):
    """`types` has an SQL type for each Polars type, with "aware" for zone-aware times and "text" for the rest."""
    kinds = ("aware" if getattr(kind, "time_zone", None) else kind.base_type() for kind in frame.dtypes)
    return ", ".join(
        f"{quote(name)} {types.get(kind, types['text'])}" for name, kind in zip(frame.columns, kinds, strict=True)
    )


def in_duckdb(model, frame, session=(), **options):
    """`session` has statements to run before the query, as for each database."""
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("source", frame.to_arrow())
        database.execute(f"CREATE TABLE {quoted(TABLE)} AS FROM source")
        for statement in session:
            database.execute(statement)
        return database.sql(bw.export_sql(model, TABLE, "duckdb", **options)).to_arrow_table().to_pylist()


def in_sqlite(model, frame, **options):
    rows = [[str(cell) if isinstance(cell, datetime.date) else cell for cell in row] for row in frame.rows()]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted(TABLE)} ({', '.join(map(quoted, frame.columns))})")
        database.executemany(f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join('?' * frame.width)})", rows)
        return fetched(database.execute(bw.export_sql(model, TABLE, "sqlite", **options)))


def in_postgres(model, frame, session=(), text="TEXT", **options):
    if not (address := os.environ.get("BOXWOOD_POSTGRES")):
        pytest.skip("BOXWOOD_POSTGRES is not set")
    import psycopg

    types = {
        pl.Float64: "FLOAT8",
        pl.Float32: "REAL",
        pl.Int64: "BIGINT",
        pl.Boolean: "BOOLEAN",
        pl.Date: "DATE",
        pl.Datetime: "TIMESTAMP",
        "aware": "TIMESTAMPTZ",
        "text": text,
    }
    with psycopg.connect(address) as database, database.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE {quoted(TABLE)} ({column_definitions(frame, types)})")
        with cursor.copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        for statement in session:
            cursor.execute(statement)
        return fetched(cursor.execute(bw.export_sql(model, TABLE, "postgres", **options)))


def in_mariadb(model, frame, session=(), text="TEXT CHARACTER SET utf8mb4", **options):
    """MariaDB holds no NaN or infinity, and no name that ends in white space."""
    if not (address := os.environ.get("BOXWOOD_MARIADB")):
        pytest.skip("BOXWOOD_MARIADB is not set")
    import pymysql

    types = {
        pl.Float64: "DOUBLE",
        pl.Float32: "FLOAT",
        pl.Int64: "BIGINT",
        pl.Boolean: "BOOLEAN",
        pl.Date: "DATE",
        pl.Datetime: "DATETIME(6)",
        "aware": "TIMESTAMP(6) NULL",
        "text": text,
    }
    settings = dict(setting.split("=") for setting in address.split())
    with pymysql.connect(**settings | {"port": int(settings["port"])}) as database, database.cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00'")
        columns = column_definitions(frame, types, backquoted)
        cursor.execute(f"CREATE TEMPORARY TABLE {backquoted(TABLE)} ({columns})")
        rows = frame.with_columns(pl.col(pl.Datetime("us", "*")).dt.convert_time_zone("UTC")).rows()
        cursor.executemany(f"INSERT INTO {backquoted(TABLE)} VALUES ({', '.join(['%s'] * frame.width)})", rows)
        for statement in session:
            cursor.execute(statement)
        cursor.execute(bw.export_sql(model, TABLE, "mysql", **options))
        return fetched(cursor)


def in_python(model, frame, probabilities=False):
    space = {}
    exec(bw.export_python(model), space)
    return [
        {"prediction": space["predict"](row)}
        | {
            f"probability_{label}": share
            for label, share in (space["predict_proba"](row) if probabilities else {}).items()
        }
        for row in frame.rows(named=True)
    ]


def in_onnx(model, frame, probabilities=False):
    proto, options = bw.export_onnx(model), onnxruntime.SessionOptions()
    onnx.checker.check_model(proto)
    options.intra_op_num_threads = 1
    session, feeds = onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"]), {}
    for port in session.get_inputs():
        if port.name not in frame.columns:
            feeds[port.name] = np.ascontiguousarray(frame.to_numpy(), np.float64)
            continue
        column = frame[port.name]
        column = column.cast(pl.Datetime("us")).to_physical() if column.dtype.is_temporal() else column
        column = column.cast(pl.String).fill_null("\N{EMPTY SET}") if "string" in port.type else column.cast(pl.Float64)
        feeds[port.name] = column.to_numpy()[:, None]
    answers = session.run(None, feeds)
    shares = (
        [dict(zip((f"probability_{label}" for label in model.classes_), row, strict=True)) for row in answers[1]]
        if probabilities
        else [{}] * len(frame)
    )
    return [{"prediction": answer, **more} for answer, more in zip(answers[0].tolist(), shares, strict=True)]


def assert_agrees(model, frame, engine, **settings):
    assert_results_agree(model, frame, engine(model, frame, probabilities=is_classifier(model), **settings))


def assert_results_agree(model, frame, results):
    answers, expected = [row["prediction"] for row in results], model.predict(frame)
    if not is_classifier(model):
        np.testing.assert_allclose(np.array(answers, float), expected, rtol=1e-13, atol=1e-13)
        return
    assert answers == expected.tolist()
    shares = [[row[f"probability_{label}"] for label in model.classes_] for row in results]
    np.testing.assert_allclose(shares, model.predict_proba(frame), atol=1e-13)


ENGINES = [in_duckdb, in_sqlite, in_postgres, in_python, in_onnx]
