"""Running exported models for real. Each takes a Polars frame and gives a list of result rows, as dicts.

A column gets the database's own type for its Polars type, so a column of strings is held as text, whatever the model
took it for. SQLite holds dates and times as ISO text, and durations as seconds.
"""

import datetime
import decimal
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
    return ", ".join(f"{quote(name)} {sql_type(dtype, types)}" for name, dtype in frame.schema.items())


def sql_type(dtype, types):
    if dtype.is_decimal():
        return f"DECIMAL({dtype.precision}, {dtype.scale})"
    if dtype.is_integer():
        return "BIGINT"
    return types.get("aware" if getattr(dtype, "time_zone", None) else dtype.base_type(), types["text"])


def clock_text(duration):
    """Such as -26:30:00.000000."""
    minutes, rest = divmod(abs(duration), datetime.timedelta(minutes=1))
    sign = "-" if duration.days < 0 else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}.{rest.microseconds:06}"


def sqlite_cell(cell):
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, decimal.Decimal):
        return float(cell)
    return str(cell) if isinstance(cell, datetime.date | datetime.time) else cell


def mariadb_cell(cell):
    return clock_text(cell) if isinstance(cell, datetime.timedelta) else cell


def onnx_input(column, is_text):
    """Text cannot stand for a number or a time here, since the input's type is fixed."""
    if is_text:
        return column.cast(pl.String).fill_null("\N{EMPTY SET}").to_numpy()
    if column.dtype in (pl.Time, pl.Duration):
        return column.cast(pl.Duration("ns")).to_numpy() / np.timedelta64(1, "s")
    if column.dtype.is_temporal():
        column = column.cast(pl.Datetime("us")).to_physical()
    return column.cast(pl.Float64).to_numpy()


def in_duckdb(model, frame, session=(), **options):
    """`session` has statements to run before the query, as for each database."""
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("source", frame.to_arrow())
        database.execute(f"CREATE TABLE {quoted(TABLE)} AS FROM source")
        for statement in session:
            database.execute(statement)
        return database.sql(bw.export_sql(model, TABLE, "duckdb", **options)).to_arrow_table().to_pylist()


def in_sqlite(model, frame, **options):
    rows = [list(map(sqlite_cell, row)) for row in frame.rows()]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted(TABLE)} ({', '.join(map(quoted, frame.columns))})")
        database.executemany(f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join('?' * frame.width)})", rows)
        return fetched(database.execute(bw.export_sql(model, TABLE, "sqlite", **options)))


def in_postgres(model, frame, session=(), text="TEXT", **options):
    if not (address := os.environ.get("BOXWOOD_POSTGRES")):
        pytest.skip("BOXWOOD_POSTGRES is not set")
    import psycopg
    from psycopg.types.string import TextLoader

    types = {
        pl.Float64: "FLOAT8",
        pl.Float32: "REAL",
        pl.Boolean: "BOOLEAN",
        pl.Date: "DATE",
        pl.Datetime: "TIMESTAMP",
        pl.Time: "TIME",
        pl.Duration: "INTERVAL",
        "aware": "TIMESTAMPTZ",
        "text": text,
    }
    with psycopg.connect(address) as database, database.cursor() as cursor:
        cursor.adapters.register_loader("interval", TextLoader)  # the driver parses only one IntervalStyle
        cursor.execute(f"CREATE TEMPORARY TABLE {quoted(TABLE)} ({column_definitions(frame, types)})")
        with cursor.copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        for statement in session:
            cursor.execute(statement)
        return fetched(cursor.execute(bw.export_sql(model, TABLE, "postgres", **options)))


def in_mariadb(model, frame, session=(), text="TEXT CHARACTER SET utf8mb4", **options):
    """MariaDB holds no NaN or infinity, no duration past 838 hours, and no name that ends in white space."""
    if not (address := os.environ.get("BOXWOOD_MARIADB")):
        pytest.skip("BOXWOOD_MARIADB is not set")
    import pymysql

    types = {
        pl.Float64: "DOUBLE",
        pl.Float32: "FLOAT",
        pl.Boolean: "BOOLEAN",
        pl.Date: "DATE",
        pl.Datetime: "DATETIME(6)",
        pl.Time: "TIME(6)",
        pl.Duration: "TIME(6)",
        "aware": "TIMESTAMP(6) NULL",
        "text": text,
    }
    settings = dict(setting.split("=") for setting in address.split())
    with pymysql.connect(**settings | {"port": int(settings["port"])}) as database, database.cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00'")
        columns = column_definitions(frame, types, backquoted)
        cursor.execute(f"CREATE TEMPORARY TABLE {backquoted(TABLE)} ({columns})")
        rows = frame.with_columns(pl.col(pl.Datetime("us", "*")).dt.convert_time_zone("UTC")).rows()
        rows = [list(map(mariadb_cell, row)) for row in rows]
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
        feeds[port.name] = onnx_input(frame[port.name], "string" in port.type)[:, None]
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
