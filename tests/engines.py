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

import boxwood as bw

TABLE = 'a "table"; --'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def fetched(cursor):
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def in_duckdb(model, frame, **options):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("source", frame.to_arrow())
        database.execute(f"CREATE TABLE {quoted(TABLE)} AS FROM source")
        return fetched(database.execute(bw.export_sql(model, TABLE, "duckdb", **options)))


def in_sqlite(model, frame, **options):
    rows = [[str(cell) if isinstance(cell, datetime.date) else cell for cell in row] for row in frame.rows()]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted(TABLE)} ({', '.join(map(quoted, frame.columns))})")
        database.executemany(f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join('?' * frame.width)})", rows)
        return fetched(database.execute(bw.export_sql(model, TABLE, "sqlite", **options)))


def in_postgres(model, frame, **options):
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
    }
    columns = ", ".join(f"{quoted(name)} {types.get(kind.base_type(), 'TEXT')}" for name, kind in frame.schema.items())
    with psycopg.connect(address) as database, database.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE {quoted(TABLE)} ({columns})")
        with cursor.copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        return fetched(cursor.execute(bw.export_sql(model, TABLE, "postgres", **options)))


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


ENGINES = [in_duckdb, in_sqlite, in_postgres, in_python, in_onnx]
