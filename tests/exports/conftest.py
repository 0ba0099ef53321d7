"""Spark, for the tests that run where PySpark is installed."""

import datetime

import polars as pl
import pytest

import boxwood as bw


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(params=["true", "false"])
def in_spark(spark, tmp_path, request):
    def run(model, frame, **options):
        # Spark keeps a time of day as text, and takes Parquet's durations for microseconds.
        frame.with_columns(pl.col(pl.Time).dt.to_string("%T%.f")).write_parquet(tmp_path / "rows.parquet")
        table = spark.read.parquet(str(tmp_path / "rows.parquet"))
        for name in frame.select(pl.col(pl.Duration("us"))).columns:
            table = table.withColumn(name, table[name] * datetime.timedelta(microseconds=1))
        table.createOrReplaceTempView("data")
        spark.conf.set("spark.sql.session.timeZone", "America/New_York")
        spark.conf.set("spark.sql.parser.escapedStringLiterals", request.param)
        spark.conf.set("spark.sql.ansi.enabled", request.param)
        results = spark.sql(bw.export_sql(model, dialect="spark", **options)).drop(*frame.columns)
        return [row.asDict() for row in results.collect()]

    return run
