"""A raw value means the same to a model in any file or frame."""

import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from sklearn.model_selection import train_test_split

import boxwood as bw
from boxwood.data.files import delimited

pytestmark = pytest.mark.filterwarnings("ignore:In column.*only the spelling differs")


def write_sheet(name, columns, style=None):
    with xlsxwriter.Workbook(name) as book:
        sheet, shown = book.add_worksheet(), book.add_format({"num_format": style} if style else {})
        for at, (heading, cells) in enumerate(columns.items()):
            sheet.write(0, at, heading)
            sheet.write_column(1, at, cells, shown if at == 0 else None)


def fit(run, data, *options):
    result = run("fit", data, "--target", "y", "--model", "cart", "--out", "m", *options)
    assert result.status == 0, result.err
    return result.out


def answers(run, data, *options):
    result = run("predict", "m", data, *options)
    assert result.status == 0, result.err
    return [row["prediction"] for row in result.rows]


def test_a_sheets_numbers_are_not_read_by_the_decimal_mark_of_training(run):
    Path("train.csv").write_text("kg;y\n" + "1,5;lo\n3,5;hi\n" * 5)
    fit(run, "train.csv")
    write_sheet("new.xlsx", {"kg": [1.125, 3.375]})
    assert answers(run, "new.xlsx") == ["lo", "hi"]
    assert bw.load("m").predict(pd.DataFrame({"kg": [1.125, "1,125", "3,375"]})).tolist() == ["lo", "lo", "hi"]


@pytest.mark.parametrize("trained", ["t.xlsx", "t.csv"])
def test_percentages_have_one_scale(run, trained):
    points = [5, 12, 30, 45] * 3
    labels = ["hi" if own > 20 else "lo" for own in points]
    write_sheet("t.xlsx", {"rate": [own / 100 for own in points], "y": labels}, "0%")
    pl.DataFrame({"rate": [f"{own}%" for own in points], "y": labels}).write_csv("t.csv")
    assert "rate <= 20%" in fit(run, trained)
    assert answers(run, "t.xlsx") == answers(run, "t.csv") == labels
    assert bw.load("m").predict(pd.read_csv("t.csv")).tolist() == labels


def test_percentages_where_training_had_points_are_refused(run):
    Path("t.csv").write_text("rate,y\n" + "12,lo\n45,hi\n" * 5)
    fit(run, "t.csv")
    Path("new.csv").write_text("rate\n45%\n")
    assert "plain numbers such as 45" in run("predict", "m", "new.csv").err
    for frame in pd.read_csv("new.csv"), bw.read_table("new.csv"):
        with pytest.raises(bw.BoxwoodError, match="plain numbers such as 45"):
            bw.load("m").predict(frame)


RAW = "x,answer,secret,y\n" + "1,Yes,Ann,a\n-999,yes,ann,b\n9,No,Ann,c\n-999,No,Bob,c\n2,Yes,Bob,a\n8,Yes,Bob,b\n" * 3
SELECTIONS = {
    "drop": lambda table: table.drop("y", "secret"),
    "rows and columns": lambda table: table[["x", "answer"]].filter(pl.lit(True)).with_columns(pl.col("x"))[:],
    "renamed and back": lambda table: table.rename({"x": "z"}).rename({"z": "x"}).select("x", "answer"),
    "scikit-learn's split": lambda table: train_test_split(table.drop("y", "secret"), shuffle=False, test_size=1)[
        0
    ].vstack(table[-1:, :2]),
    "pandas": lambda table: table.to_pandas().drop(columns=["y", "secret"]),
    "pickled": lambda table: pickle.loads(pickle.dumps(table))[:, :2],
}


@pytest.mark.parametrize("select", SELECTIONS.values(), ids=SELECTIONS)
def test_a_fit_in_python_remembers_the_reading_as_the_command_does(run, select):
    Path("t.csv").write_text(RAW)
    table = bw.read_table("t.csv", missing=[-999])
    bw.save(bw.DecisionTreeClassifier().fit(select(table), table["y"]), "m")
    model, labels = bw.load("m"), table["y"].to_list()
    assert answers(run, "t.csv") == labels
    for raw in pd.read_csv("t.csv"), pl.read_csv("t.csv"), pl.read_csv("t.csv", infer_schema=False):
        assert model.predict(raw).tolist() == labels
    assert "secret" not in model.schema_.dialect.columns


def test_percentages_that_the_user_rescales_are_plain_numbers(run):
    Path("t.csv").write_text("rate,y\n10%,a\n30%,b\n")
    table = bw.read_table("t.csv").with_columns(pl.col("rate") * 100)
    assert "rate <= 20 " in bw.export_text(bw.DecisionTreeClassifier().fit(table.drop("y"), table["y"]))


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        (["0", "1", "3+"], [0, 1]),
        (["0", "1", "3+"], [0.0, 1.0]),
        (["0", "1", "3+"], ["0.0", "1.0"]),
        (["02115", "10001"], [2115, 10001]),
        (["02115", "10001"], ["2115", "10001"]),
        ([2115, 10001], ["02115", "10001"]),
        (["True", "False", "maybe"], [True, False]),
        ([True, False], ["True", "false"]),
        (["Dec-2011", "Jan-2012"], [datetime.date(2011, 12, 1), datetime.date(2012, 1, 1)]),
        (["5:05 PM", "9:00 AM"], [datetime.time(17, 5), datetime.time(9)]),
    ],
)
def test_a_category_in_another_type(run, trained, later):
    model = bw.DecisionTreeClassifier(categorical_features=["code"])
    bw.save(model.fit(pl.DataFrame({"code": trained * 9}), list(range(len(trained))) * 9), "m")
    frame = pl.DataFrame({"code": later})
    frame.write_parquet("new.parquet")
    assert model.predict(frame).tolist() == model.predict(frame.to_pandas()).tolist() == [0, 1]
    assert answers(run, "new.parquet") == ["0", "1"]


def test_a_code_that_could_be_two_categories_is_unseen():
    model = bw.DecisionTreeClassifier().fit(pl.DataFrame({"code": ["007", "07"]}), [0, 1])
    with pytest.warns(bw.BoxwoodWarning, match="never saw"):
        model.predict(pl.DataFrame({"code": [7]}))


ORDERED = {
    "time": (["9:10", "17:05"], [datetime.time(9, 10), datetime.time(17, 5)], "hh:mm", "at <= 13:00 "),
    "duration": (
        ["1:10:00", "26:30:00"],
        [datetime.timedelta(minutes=70), datetime.timedelta(hours=26.5)],
        "[h]:mm:ss",
        "at <= 14:00:00 ",
    ),
    "month": (["Dec-2011", "Feb-2012"], [pd.Period("2011-12"), pd.Period("2012-02")], "mmm-yy", "at <= 2011-12 "),
}


@pytest.mark.parametrize(("words", "values", "style", "printed"), ORDERED.values(), ids=ORDERED)
def test_times_and_months_are_alike_in_every_format(run, words, values, style, printed):
    labels = ["early", "late"] * 5
    frame = pd.DataFrame({"at": values * 5, "y": labels})
    frame.to_parquet("t.parquet")
    frame.assign(at=words * 5).to_csv("t.csv", index=False)
    cells = [own.start_time.date() if isinstance(own, pd.Period) else own for own in values]
    write_sheet("t.xlsx", {"at": cells * 5, "y": labels}, style)
    assert printed in bw.export_text(bw.DecisionTreeClassifier().fit(frame[["at"]], labels))
    for trained in (files := ["t.csv", "t.xlsx", "t.parquet"]):
        assert printed in fit(run, trained)
        assert [answers(run, later) for later in files] == [labels] * 3
        assert bw.load("m").predict(frame).tolist() == bw.load("m").predict(pd.read_csv("t.csv")).tolist() == labels
        assert "at" in run("explain", "m", "t.csv").out


@pytest.mark.parametrize("kind", [bw.C45Classifier, bw.CHAIDClassifier, bw.CompactTreeClassifier])
def test_every_learner_prints_months_and_keeps_their_days_together(kind):
    months = np.arange("2011-01", "2011-07", dtype="M8[M]").repeat(20)
    X, y = pd.DataFrame({"at": pd.PeriodIndex(months, freq="M")}), months > np.datetime64("2011-03")
    model = kind().fit(X, y)
    assert "at <= 2011-03 " in bw.export_text(model)
    assert model.predict(pl.DataFrame({"at": [datetime.date(2011, 3, 31), datetime.date(2011, 4, 1)]})).tolist() == [
        False,
        True,
    ]


def test_a_cut_between_whole_minutes_is_a_whole_minute():
    X = pl.DataFrame({"at": [datetime.time(16, 59), datetime.time(17)]})
    model = bw.DecisionTreeClassifier().fit(X, [0, 1])
    assert "at <= 16:59 " in bw.export_text(model)
    assert bw.counterfactuals(model, X[0])[0][0].changes == {"at": datetime.time(17)}


@pytest.mark.parametrize("first", [1935, 2026])
def test_a_year_of_two_digits_is_near_those_of_training(run, first):
    Path("t.csv").write_text("day,y\n" + f"25/03/{first},old\n25/03/{first + 30},young\n" * 5)
    fit(run, "t.csv")
    Path("new.csv").write_text(f"day\n25/03/{(first + 5) % 100}\n")
    assert bw.read_table("new.csv", like=bw.load("m"))["day"][0].year == first + 5


@pytest.mark.parametrize("size", [100, 1 << 24])
@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize(
    ("trained", "ambiguous", "contradicting"),
    [(["13/01/2026", "20/06/2026"], "03/04/2026", "01/31/2026"), (["0,5", "9,5"], "1.125", "2.5")],
)
def test_a_cell_that_contradicts_training_is_named(run, monkeypatch, size, is_last, trained, ambiguous, contradicting):
    Path("t.csv").write_text("x;y\n" + f"{trained[0]};a\n{trained[1]};b\n" * 5)
    fit(run, "t.csv")
    monkeypatch.setattr(delimited, "BYTES_AT_ONCE", size)
    cells = [ambiguous] * 60 + [contradicting]
    Path("new.csv").write_text("x;n\n" + "".join(f"{cell};1\n" for cell in (cells if is_last else cells[::-1])))
    result = run("predict", "m", "new.csv")
    assert (result.status, "in data row" in result.err) == (1, True)


@pytest.mark.parametrize("size", [100, 1 << 24])
def test_a_late_cell_settles_the_early_ones(run, monkeypatch, size):
    Path("t.csv").write_text("day,y\n" + "2026-03-04,march\n2026-04-03,april\n" * 5)
    fit(run, "t.csv")
    monkeypatch.setattr(delimited, "BYTES_AT_ONCE", size)
    Path("new.csv").write_text("day,n\n" + "03/04/2026,1\n" * 60 + "04/30/2026,1\n")
    assert answers(run, "new.csv") == ["march"] * 60 + ["april"]


def test_inspect_agrees_with_fit_whichever_columns_are_left_out(run):
    Path("t.csv").write_text("ticks,x,y\n" + '"1,1",0.5,a\n"1,10",1.25,b\n' * 5)
    assert 'ticks is "1,1"' in fit(run, "t.csv", "--ignore", "x")
    assert "category" in next(line for line in run("inspect", "t.csv").out.splitlines() if line.startswith("ticks"))


@pytest.mark.parametrize("target", ["Y", "default"])
def test_either_row_of_headings_names_a_column(run, target):
    Path("t.csv").write_text("X1,X2,Y\nAGE,INCOME,default\n" + "30,1.5,0\n40,2.5,1\n" * 5)
    assert run("fit", "t.csv", "--target", target, "--model", "cart", "--out", "m").status == 0
    assert answers(run, "t.csv") == ["0", "1"] * 5


def test_predictions_can_be_read_back(run):
    Path("t.csv").write_text("=x,y\n" + "1,+ve\n9,-ve\n" * 5)
    fit(run, "t.csv")
    run("predict", "m", "t.csv", "--out", "out.csv")
    assert "'+ve" in Path("out.csv").read_text()
    assert bw.read_table("out.csv").row(0, named=True) == {"=x": 1, "y": "+ve", "prediction": "+ve"}
    scores = json.loads(run("evaluate", "m", "out.csv", "--json").out)
    assert scores["metrics"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        ("firm,x\nShell,1\nBP,2\nEni,6\nTotal,9\n", 4),
        ("x\n1\n\n9\n\n", 4),
        ('x\n""\n1\n', 2),
        ("firm,x\nBP,1\n,\n\nEni,9\n", 3),
    ],
)
def test_predict_gives_a_row_for_each_row(run, content, n_rows):
    Path("t.csv").write_text("x,y\n" + "1,a\n9,b\n" * 5)
    fit(run, "t.csv")
    Path("new.csv").write_text(content)
    assert len(answers(run, "new.csv")) == n_rows


@pytest.mark.parametrize(("early", "late"), [("9:00", "17:05"), ("Dec-2011", "Jan-2012"), ("5%", "45.5%")])
def test_a_target_is_printed_as_it_was_written(run, early, late):
    Path("t.csv").write_text("x,y\n" + f"1,{early}\n9,{late}\n" * 5)
    printed = fit(run, "t.csv")
    assert (f"→ {early} " in printed, f"→ {late} " in printed) == (True, True)
    assert run("evaluate", "m", "t.csv").status == 0
