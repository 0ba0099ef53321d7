"""SQL answers as `predict` does, whatever the session's time zone, character set, collation or escaping mode."""

import datetime

import numpy as np
import polars as pl
import pytest
import zoo
from engines import assert_agrees, assert_results_agree, in_duckdb, in_mariadb, in_postgres, in_sqlite

import boxwood as bw

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")

LATIN = ["é", "e", "É", "ß", "ss", "a", "A", "a ", "a\\", "a\\n", "a\n", "\\'", "it's", "${a}", "$(a)", "{0}", "%s"]
UNICODE = [*LATIN, "中", "🙂", "🙃", "e\N{COMBINING ACUTE ACCENT}"]
TIME_TYPES = ["naive", "UTC", "Asia/Kolkata", "date"]


def times(kind):
    """A tree with a leaf for each row, across New York's skipped hour and its repeated one."""
    starts = np.array(["2024-03-09T22:00:00.999999", "2024-11-02T22:00"], "M8[us]")
    steps = np.arange(24) * np.timedelta64(24 * 60 if kind == "date" else 30, "m")
    column = pl.Series("at", np.add.outer(starts, steps).ravel())
    if kind == "date":
        column = column.cast(pl.Date)
    elif kind != "naive":
        column = column.dt.replace_time_zone("UTC").dt.convert_time_zone(kind)
    model = bw.DecisionTreeRegressor().fit(column.to_frame(), np.arange(48.0))
    return model, column.extend_constant(None, 1).to_frame()


def texts(values):
    """A tree that gives each text another for its label."""
    frame = pl.DataFrame({"text": values * 30})
    model = bw.ID3Classifier().fit(frame, (values[1:] + values[:1]) * 30)
    assert model.get_n_leaves() == len(values)
    return model, pl.DataFrame({"text": [*values, "SS", "e  ", None]})


def assert_same_labels(model, frame, engine, **settings):
    assert [row["prediction"] for row in engine(model, frame, **settings)] == model.predict(frame).tolist()


@pytest.mark.parametrize("kind", TIME_TYPES)
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kathmandu"])
@pytest.mark.parametrize("engine", [in_duckdb, in_postgres])
def test_the_sessions_time_zone(engine, zone, kind):
    assert_agrees(*times(kind), engine, session=[f"SET TimeZone = '{zone}'"])


@pytest.mark.parametrize("kind", TIME_TYPES)
def test_the_sessions_time_zone_in_mariadb(kind):
    assert_agrees(*times(kind), in_mariadb, session=["SET time_zone = '-05:00'"])


@pytest.mark.parametrize("kind", TIME_TYPES)
@pytest.mark.parametrize("separator", [" ", "T"])
def test_sqlite_reads_iso_text_with_its_offset(kind, separator):
    model, frame = times(kind)
    written = [time and str(time).replace(" ", separator).replace("+00:00", "Z") for time in frame["at"]]
    assert_results_agree(model, frame, in_sqlite(model, pl.DataFrame({"at": written})))


@pytest.mark.parametrize("engine", [in_duckdb, in_postgres, in_sqlite, in_mariadb])
def test_times_a_microsecond_apart(engine):
    start = datetime.datetime(1969, 12, 31, 23, 59, 59, 999_996)
    frame = pl.DataFrame({"at": [start + datetime.timedelta(microseconds=step) for step in range(8)]})
    assert_agrees(bw.DecisionTreeRegressor().fit(frame, np.arange(8.0)), frame, engine)


@pytest.mark.parametrize("mode", ["", "NO_BACKSLASH_ESCAPES", "ANSI"])
@pytest.mark.parametrize("connection", ["latin1", "utf8mb3", "utf8mb4"])
@pytest.mark.parametrize(("column", "values"), [("latin1", LATIN), ("utf16", UNICODE), ("utf8mb4", UNICODE)])
def test_mariadbs_character_sets_and_escaping(column, values, connection, mode):
    session = [f"SET NAMES {connection}", "SET character_set_results = utf8mb4", f"SET sql_mode = '{mode}'"]
    assert_same_labels(*texts(values), in_mariadb, session=session, text=f"TEXT CHARACTER SET {column}")


@pytest.mark.parametrize(
    ("engine", "values", "session"),
    [
        (in_postgres, UNICODE, ["SET standard_conforming_strings = off"]),
        (in_postgres, LATIN, ["SET client_encoding = LATIN1"]),
        (in_duckdb, UNICODE, ["SET default_collation = 'nocase.noaccent'"]),
    ],
)
def test_other_sessions_text_settings(engine, values, session):
    assert_same_labels(*texts(values), engine, session=session)


@pytest.mark.filterwarnings("ignore")  # PySpark's own
class TestSpark:
    @pytest.mark.parametrize("kind", TIME_TYPES)
    def test_the_sessions_time_zone(self, in_spark, kind):
        assert_agrees(*times(kind), in_spark)

    def test_variables_and_escapes_stay_text(self, in_spark):
        assert_same_labels(*texts(UNICODE), in_spark)

    @pytest.mark.parametrize("kind", zoo.MODELS)
    def test_every_model(self, in_spark, kind):
        model = zoo.fitted(kind, 4)[0]
        assert_agrees(model, zoo.probes(model, 4), in_spark)
