"""A model reads next month's file as it read its own; and `inspect` says how."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import boxwood as bw
from boxwood.data.files import delimited, opening, parquet

GERMAN = "Amount;Day;Code;Result\n" + "0,5;13/01/2026;007;low\n2.500,5;20/06/2026;A1;high\n-999;14/01/2026;12;low\n" * 4


@pytest.fixture
def trained(run):
    Path("train.csv").write_text(GERMAN)
    assert run("fit", "train.csv", "--target", "result", "--missing", "-999", "--out", "m").status == 0
    return bw.load("m")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Amount;Day;Code\n2.500;03/04/2026;12\n", (2500, "2026-04-03", "12")),
        ("Amount;Day;Code\n2,500;;007\n", (2.5, "None", "007")),
        ("Report\n\n code ,extra,AMOUNT,day\na1,x,-999,2026-01-02\n", (None, "2026-01-02", "A1")),
        ("Amount,Day,Code\n2.5,01/31/2026,\n", (2.5, "2026-01-31", None)),
        ("Amount;Day;Code\n;;NA\n", (None, "None", None)),
    ],
)
@pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")
def test_one_row_is_read_by_the_habits_of_training(run, trained, content, expected):
    Path("new.csv").write_text(content)
    table = bw.read_table("new.csv", like=trained)
    amount, day, code = table.row(0)
    assert (amount, str(day), code) == expected
    assert [row["prediction"] for row in run("predict", "m", "new.csv").rows] == trained.predict(table).tolist()


def test_a_file_without_a_header_may_lack_the_target(run):
    Path("train.csv").write_text("a,1,9\nb,7,9\n" * 6)
    run("fit", "train.csv", "--target", "column_1", "--out", "m")
    for content in ("7,9\n", "a,7,9\n", ",7,\n", "column_2,column_3\n7,9\n"):
        Path("new.csv").write_text(content)
        assert [row["prediction"] for row in run("predict", "m", "new.csv").rows] == ["b"]
    Path("new.csv").write_text("1,2,3,4\n")
    assert "Give it the 3 of the training file" in run("predict", "m", "new.csv").err


def test_percentages_without_their_sign_are_shares_or_are_refused(run):
    Path("train.csv").write_text("rate,y\n" + "12%,a\n80%,b\n" * 5)
    run("fit", "train.csv", "--target", "y", "--out", "m")
    Path("new.csv").write_text("rate\n0.8\n")
    assert [row["prediction"] for row in run("predict", "m", "new.csv").rows] == ["b"]
    Path("new.csv").write_text("rate\n12\n")
    assert "12, which is 1200%" in run("predict", "m", "new.csv").err


@pytest.mark.parametrize("source", ["new.csv", "new.parquet"])
def test_predicting_in_parts_changes_nothing(run, source, monkeypatch):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.normal(size=900), "word": rng.choice(["a", 'b,\n"c"', "new"], 900)})
    known = table.filter(pl.col("word") != "new")
    bw.save(bw.DecisionTreeRegressor(max_depth=4).fit(known, known["x"] + known["word"].str.len_chars()), "m")
    Path("new.csv").write_text(table.write_csv() + "\nSource: ours\n")
    table.write_parquet("new.parquet")
    whole = run("predict", "m", source)
    monkeypatch.setattr(delimited, "BYTES_AT_ONCE", 700)
    monkeypatch.setattr(parquet, "CELLS_AT_ONCE", 100)
    assert len(list(opening.open_in_parts("new.parquet", opening.ReadOptions(), bw.load("m").schema_))) == 18
    assert run("predict", "m", source) == whole
    assert f"{len(table) - len(known)} rows in column 'word'" in whole.err
    run("predict", "m", source, "--out", "out.parquet")
    assert pl.read_parquet("out.parquet")["prediction"].to_list() == [float(row["prediction"]) for row in whole.rows]


def test_a_part_that_contradicts_the_earlier_ones_stops_the_run(run, trained, monkeypatch):
    monkeypatch.setattr(delimited, "BYTES_AT_ONCE", 100)
    Path("new.csv").write_text("Amount;Day;Code\n" + "1;03/04/2026;12\n" * 50 + "1;01/31/2026;12\n")
    assert "add --month-first" in run("predict", "m", "new.csv", "--out", "out.csv").err
    assert not Path("out.csv").exists()
    assert len(run("predict", "m", "new.csv", "--month-first").rows) == 51


def test_inspect_shows_each_decision_and_each_doubt(run):
    Path("table.csv").write_bytes(("Café sales\n\n" + GERMAN.replace("-999", "n/a")).encode("cp1252"))
    out = run("inspect", "table.csv").out
    for said in (
        "Windows-1252",
        "semicolon",
        "Header: row 3",
        "'Café sales'",
        "decimal comma",
        "written 'n/a'",
        "day first",
    ):
        assert said in out
    Path("table.csv").write_text("a,b\n03/04/2026,1\n")
    result = run("inspect", "table.csv", "--json")
    assert [column["kind"] for column in json.loads(result.out)["columns"]] == ["unclear", "number"]
    assert (result.status, "--day-first" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("name", "target", "rows"),
    [
        ("winequality-red.csv", "quality", 1599),
        ("student-mat.csv", "G3", 395),
        ("bank-additional-1000.csv", "y", 1000),
        ("adult.data", "column_15", 1000),
        ("weather.nominal.arff", "play", 14),
        ("weather.numeric.arff", "play", 14),
        ("contact-lenses.arff", "contact-lenses", 24),
        ("labor.arff", "class", 57),
        ("vote.arff", "Class", 435),
        ("telco-churn-2000.csv", "Churn", 2000),
        ("Heart.csv", "AHD", 303),
        ("Hitters.csv", "Salary", 322),
        ("gdp_per_capita.csv", "2015", 189),
        ("ENB2012_data.xlsx", "Y1", 768),
    ],
)
@pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")
def test_real_files_go_through_fit_and_predict(run, shared_data, name, target, rows):
    path = shared_data / "raw" / name
    assert run("fit", path, "--target", target, "--leaves", 6, "--out", "m").status == 0
    predicted = [row["prediction"] for row in run("predict", "m", path).rows]
    assert (len(predicted), predicted) == (rows, list(map(str, bw.load("m").predict(bw.read_table(path)).tolist())))
