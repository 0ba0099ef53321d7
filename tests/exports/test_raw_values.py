"""Exports read raw values as `predict` does: missing codes, spellings, other types, percentages, times and months."""

import datetime
import decimal
import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlglot
from engines import assert_agrees, in_duckdb, in_mariadb, in_onnx, in_postgres, in_python, in_sqlite

import boxwood as bw
from boxwood.exports.migration import StoredHabits, migrated

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")

DATABASES = [in_duckdb, in_sqlite, in_postgres, in_mariadb]
TIMES = [datetime.time(0, 5), datetime.time(9, 30, 1, 100_000), datetime.time(12), datetime.time(17, 5)]
DURATIONS = [datetime.timedelta(seconds=seconds) for seconds in (-95_400.5, -1, 0, 0.3, 5_400, 95_400.7, 259_200)]
MONTHS = ["2011-11", "2011-12", "2012-01", "2012-02"]
MONEY = ["$1,520.00", "$7.50", "($12.25)", "$ -", "$1,234,567.10", "$980"]
EUROS = ["1.520,00 €", "7,84 €", "-20,81 €", "1,125 €", "3,5 €"]
PERCENTS = ["5%", "12.3%", "12.4 %", "45%", "-0.7%", "110%"]


def from_file(folder, cells, **options):
    """A tree with a leaf for each cell, fitted on a file."""
    path = folder / "training.tsv"
    path.write_text("x\ty\n" + "".join(f"{cell}\t{place}\n" for place, cell in enumerate(cells)) * 20, "utf-8")
    table = bw.read_table(path, **options)
    return bw.DecisionTreeRegressor().fit(table[["x"]], table["y"])


def from_frame(cells, **options):
    """The same, with one more leaf for missing values, so that a value that is not recognised shows."""
    frame = pl.DataFrame({"x": [*cells, None] * 3})
    return bw.DecisionTreeRegressor(**options).fit(frame, [*range(len(cells)), -7] * 3)


def column(cells, dtype=None):
    return pl.DataFrame({"x": pl.Series([*cells, None], dtype=dtype)})


def cases(folder):
    """By name: a model, the columns that every export reads, and those that ONNX has no input for or does not list."""

    def categories(cells):
        return from_frame(cells, categorical_features=["x"])

    dates = [datetime.date(1900, 1, 1), datetime.date(2020, 1, 5), datetime.date(2021, 3, 4)]
    decimals = [decimal.Decimal(text) for text in ("0.00", "1.00", "2.50", "10.00", "3.00")]
    return {
        "missing codes": lambda: (
            from_file(folder, ["-2000", "-999", "0", "3.5", "9", "99", "100"], missing=["-999", "99", "refused"]),
            [column([-2000, -999, -998, 0, 99, 100]), column([-999.0, 3.5])],
            [column(["-999", "-999.0", " 99 ", "refused", "3.5", "NA", "", " ", "0"])],
        ),
        "many missing codes": lambda: (
            from_file(folder, ["-50", "-9", "1", "2"], missing=[str(code) for code in range(-40, 0)]),
            [column([-50, -40, -9, -1, 0, 2])],
            [column(["-50", "-9", "-1.0", "2"])],
        ),
        "missing words": lambda: (
            from_file(folder, ["-1", "0", "NA", "2.5", "?", "–"]),
            [column([-1.0, 0.0, 2.5])],
            [column(["-1", "0", "NA", "", " ", "?", "–", " 2.5", "n/a"])],
        ),
        "a date as a missing code": lambda: (
            from_file(folder, ["1850-01-01", *dates], missing=["1900-01-01"]),
            [column([*dates, datetime.date(1900, 1, 2)])],
            [column([*map(str, dates), "", "NA", "2021-03-04 10:00:00"])],
        ),
        "dates with the day first": lambda: (
            from_file(folder, ["25/03/2021", "03/04/2021", "04/03/2021"]),
            [column(dates)],
            [column(["25/03/2021", "03/04/2021", "04/03/2021"]), column(["2021-04-03"])],
        ),
        "spellings": lambda: (
            from_file(folder, ["Yes", "Yes", "yes", "No", "Not sure", "Not  sure", "Été", "Straße", "İzmir", "ΟΔΟΣ"]),
            [column(["Yes", "yes", " YES ", "no ", "Not  sure", "NOT SURE", "ÉTÉ", "été", "STRASSE", "İzmir", "οδος"])],
            [column(["yEs", "   no   ", "nOT sURE", "ÉtÉ", "ΟΔΟΣ", "Ete", "izmir", "", "NA"])],
        ),
        "categories that differ in case or padding": lambda: (
            categories(["It's", "it's", "a", "a ", "Éa", "éa", "Nan", " NA", "b "]),
            [column(["It's", "it's", "IT'S", " It's ", "a", "a ", " a", "A", "Éa", "éa", "ÉA", "b", "B "])],
            [column(["Nan", "nan", "NaN", "NAN", "NA", " NA", "a  "])],
        ),
        "codes that were text": lambda: (
            categories(["0", "1", "3+", "02115", "2.5", "10"]),
            [column([0, 1, 3, 2115, 10]), column([0.0, 1.0, 2115.0, 2.5, 1.5]), column([True, False])],
            [column(decimals), column(["2115", "002115", "1.00", "+1", "2.50", "3+", "1.", "1-1", "TRUE", "100"])],
        ),
        "codes that only text tells apart": lambda: (
            categories(["1", "01", "2"]),
            [column(["1", "01"])],
            [column([1, 2]), column(["001", "1.0", "02"])],
        ),
        "booleans that were text": lambda: (
            categories(["True", "False", "Maybe"]),
            [column([True, False]), column([1, 0, 2]), column([1.0, 0.0]), column(["TRUE", "false"])],
            [],
        ),
        "codes that were integers": lambda: (
            categories([0, 1, 2115, -3]),
            [column([0, 1, 2115, 7]), column([1.0, 1.4, -3.0]), column([True, False]), column(decimals)],
            [column(["0", " 1", "02115", "1.0", "-3", "3+", "abc", "", "true", "1x"])],
        ),
        "codes that were floats or long": lambda: (
            categories([0.1 + 0.2, 0.3, 1e20]),
            [column([0.1 + 0.2, 0.3, 1e20])],
            [],
        ),
        "booleans": lambda: (
            from_frame([True, False]),
            [column([True, False]), column([1, 0]), column([1.0, 0.0])],
            [column(["True", "FALSE", " true", "NA", ""]), column(["1", "0"])],
        ),
        "percentages": lambda: (
            from_file(folder, [*PERCENTS, "NA"]),
            [column([0.05, 0.123, 0.124, 1.1])],
            [column([*PERCENTS, "NA"]), column(["0.05", "0.45"])],
        ),
        "money": lambda: (from_file(folder, MONEY), [column([1520.0, 7.5, -12.25, 0])], [column(MONEY)]),
        "a decimal comma": lambda: (from_file(folder, EUROS), [column([1.125, 3.375, 1520.0])], [column(EUROS)]),
        "times": lambda: (
            from_frame(TIMES),
            [column(TIMES)],
            [column([*map(str, TIMES), "9:31", " 17:05 ", "", "NA"]), column(["5:05 PM", "12:05 am", "12:00:00 PM"])],
        ),
        "durations": lambda: (
            from_frame(DURATIONS),
            [column(DURATIONS), column([duration.total_seconds() for duration in DURATIONS]), column([0, 5400])],
            [
                column([*map(str, DURATIONS), "NA"]),
                column([*(str(pd.Timedelta(duration)) for duration in DURATIONS), "3 days"]),
                column(["26:30:00", "-26:30:00.5", "1:30", "-0:00:01", "100:00:00"]),
                column(["5400", "0.3", "-1", "1e5"]),
            ],
        ),
        "months": lambda: (
            from_file(folder, MONTHS),
            [column([datetime.date(2011, 12, 1), datetime.date(2011, 12, 31), datetime.date(2012, 1, 1)])],
            [column([*MONTHS, "", "2010-01"]), column(["2011-12-01", "2012-01-31", "Dec-2011", "JAN 2012"])],
        ),
    }


CASES = list(cases(None))


@pytest.mark.parametrize("engine", [*DATABASES, in_python, in_onnx])
@pytest.mark.parametrize("name", CASES)
def test_raw_values_get_the_answers_of_predict(tmp_path, name, engine):
    model, for_all, not_for_onnx = cases(tmp_path)[name]()
    assert model.get_n_leaves() > 2
    for frame in for_all if engine is in_onnx else [*for_all, *not_for_onnx]:
        assert_agrees(model, frame, engine)


@pytest.mark.filterwarnings("ignore")  # PySpark's own
@pytest.mark.parametrize("name", CASES)
def test_raw_values_in_spark(tmp_path, name, in_spark):
    model, for_all, not_for_onnx = cases(tmp_path)[name]()
    for frame in [*for_all, *not_for_onnx]:
        assert_agrees(model, frame, in_spark)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark", "tsql"])
@pytest.mark.parametrize("name", CASES)
def test_readings_parse_in_the_other_dialects(tmp_path, name, dialect):
    [query] = sqlglot.parse(bw.export_sql(cases(tmp_path)[name]()[0], dialect=dialect), dialect)
    assert query.named_selects[-1] == "prediction"


@pytest.mark.parametrize("engine", DATABASES)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("money", "$1,5"),
        ("money", "0,125"),
        ("money", "12 apples"),
        ("a decimal comma", "3.5"),
        ("percentages", "12,5%"),
        ("missing words", "12%"),
        ("times", "17h05 or so"),
        ("times", "17:05:00+02"),
        ("durations", "1:30 x"),
        ("months", "12/2011"),
        ("a date as a missing code", "03/04/2021"),
        ("dates with the day first", "03/25/2021"),
    ],
)
def test_text_that_sql_cannot_read_stops_the_query(tmp_path, name, text, engine):
    errors = [duckdb.Error, sqlite3.Error]
    errors += [pytest.importorskip(driver).Error for driver in ("psycopg", "pymysql")]
    with pytest.raises(tuple(errors), match=r"(?i)cannot read|convert|invalid input|out of range"):
        engine(cases(tmp_path)[name]()[0], column([text]))


@pytest.mark.parametrize("engine", [in_sqlite, in_mariadb])
def test_a_word_is_not_cast_to_zero_though_training_had_none(engine):
    assert_agrees(from_frame([-1.0, 0.0, 2.0]), column(["NA", "", " ", "0", "0.0", "-1", " 2"]), engine)


@pytest.mark.parametrize("engine", [in_duckdb, in_sqlite, in_postgres, in_python])
def test_tabs_line_ends_and_no_break_spaces_are_padding(engine):
    cells = ["\tyes", "No\r\n"] if engine is in_postgres else ["\tyes", "No\r\n", "\u00a0YES\u00a0"]
    assert_agrees(from_frame(["Yes", "No"]), column(cells), engine)


def test_enum_columns_are_read():
    model = from_frame(["Yes", "No"])
    frame = column(["yes", "No ", "other"])
    enum = "CREATE TYPE pg_temp.answer AS ENUM ('yes', 'No ', 'other')"
    change = 'ALTER TABLE "a ""table""; --" ALTER x TYPE pg_temp.answer USING x::pg_temp.answer'
    assert_agrees(model, frame.cast(pl.Enum(["yes", "No ", "other"])), in_duckdb)
    assert_agrees(model, frame, in_postgres, session=[enum, change])
    assert_agrees(model, frame.filter(pl.col("x") != "No "), in_mariadb, text="ENUM('yes', 'other')")


@pytest.mark.parametrize("style", ["postgres", "postgres_verbose", "sql_standard", "iso_8601"])
def test_postgres_interval_style(style):
    model, frame = from_frame(DURATIONS), column(DURATIONS)
    assert_agrees(model, frame, in_postgres, session=[f"SET IntervalStyle = {style}"])


@pytest.mark.parametrize("engine", [*DATABASES, in_python, in_onnx])
@pytest.mark.parametrize(
    "model",
    [bw.DecisionTreeClassifier(max_leaf_nodes=8, splits="linear"), bw.C45Classifier(), bw.RandomForestClassifier(3)],
    ids=["formulas", "blending", "forest"],
)
def test_missing_codes_in_formulas_blends_and_forests(tmp_path, model, engine):
    values = np.random.default_rng(0).normal(size=(300, 2)).round(2)
    y = values.sum(axis=1) > 0
    values[::15, 0] = values[::20, 1] = -999
    raw = pl.DataFrame(values, schema=["a", "b"])
    raw.write_csv(tmp_path / "rows.csv")
    model.fit(bw.read_table(tmp_path / "rows.csv", missing=["-999"]), y)
    assert_agrees(model, raw, engine)


@pytest.mark.parametrize("engine", [*DATABASES, in_python, in_onnx])
def test_a_model_of_format_2_keeps_its_codes_and_its_percentage_points(engine):
    model = from_frame([-2000.0, 5.0, 12.0, 45.0])
    habits = StoredHabits(missing=("-999",), units={"x": "%"})
    model.schema_ = migrated(replace(model.schema_, extents=None), habits)
    assert model.predict(column(["12%", "-999"])).tolist() == [2, -7, -7]
    assert_agrees(model, column([5, 12, -999]), engine)
    if engine is not in_onnx:
        assert_agrees(model, column(["5%", "12 %", "45", "-999"]), engine)


@pytest.mark.parametrize(
    "convert",
    [
        lambda length: length,
        pd.Timedelta,
        lambda length: np.timedelta64(length).astype("m8[ns]"),
        lambda length: np.timedelta64(length).astype("m8[ms]"),
    ],
)
def test_python_reads_every_type_of_duration(convert):
    model, space = from_frame(DURATIONS), {}
    exec(bw.export_python(model), space)
    cells = [*map(convert, DURATIONS), pd.NaT, np.timedelta64("NaT", "ns"), pd.NA]
    assert [space["predict"]({"x": cell}) for cell in cells] == [*range(len(DURATIONS)), -7, -7, -7]


@pytest.mark.parametrize("engine", [*DATABASES, in_python])
@pytest.mark.parametrize("seed", range(12))
def test_any_few_of_many_similar_categories(engine, seed):
    """Every spelling here is either a usual one or no category's, whichever of them training had."""
    rng = np.random.default_rng(seed)
    words = ["ab", "Ab", "AB", "ab ", " AB", "é", "É", "ß", "NA", "na", "Nan", "nan", "null", "Null", "?", "", " "]
    words += ["0", "-0", "00", "0.0", "1", "01", "1.0", "+1", "-1", "1.5", "1.50", "10", "True", "true", "false"]
    words += ["1234567890123456789", "1234567890123456788", "Σας", "ΣΑΣ", "σας", "i", "I", "Да", "ДА", "1e3"]
    levels = rng.choice(words, rng.integers(2, 12), replace=False).tolist()
    model = from_frame(levels, categorical_features=["x"])
    for frame in column(words), column([0, 1, -1, 10]), column([0.0, 1.0, 1.5]), column([True, False]):
        assert_agrees(model, frame, engine)
