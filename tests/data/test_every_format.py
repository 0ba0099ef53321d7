"""One table with every kind of column, in every format: a model from any of them answers alike on all the others."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from engines import in_duckdb, in_postgres, in_python, in_sqlite
from hypothesis import given, settings
from samples import seeds

import boxwood as bw

ROWS, MISSING_CODE = 120, -999
SHEET_FORMATS = {
    "rate": "0.0%",
    "day": "dd/mm/yyyy",
    "moment": "yyyy-mm-dd hh:mm",
    "month": "mmm-yy",
    "time": "hh:mm",
    "took": "[h]:mm:ss",
}


def random_columns(rng):
    def some(values, gaps=0.1):
        values = list(values)
        return [None if rng.random() < gaps else values[at] for at in rng.integers(len(values), size=ROWS)]

    minutes = [datetime.timedelta(minutes=int(count)) for count in rng.integers(1, 1440, 30)]
    start = datetime.datetime(int(rng.integers(1950, 2020)), 1, 20)
    return {
        "kg": some([1.125, 3.375, 0.5, *(rng.integers(1, 9_000_000, 20) / 1000).tolist()]),
        "count": some([*range(9), MISSING_CODE]),
        "rate": some(float(f"{tenths}e-3") for tenths in rng.integers(1, 999, 20)),
        "answer": some(["Yes", "Yes", "yes", "No", "Don't know", "Müde"]),
        "code": some(["02115", "10001", "00501", "9"]),
        "children": some(["0", "1", "2", "3+"]),
        "band": some(["5–9", "10–14", "15–19"]),
        "flag": some([True, False]),
        "day": some((start + 5000 * own).date() for own in minutes),
        "moment": some(start + 7 * own for own in minutes),
        "month": some(datetime.date(2011 + at // 12, 1 + at % 12, 1) for at in range(20)),
        "time": some((start + own).time() for own in minutes),
        "took": some(3 * own + datetime.timedelta(hours=23, seconds=1) for own in minutes),
    }


def clock(length):
    minutes, seconds = divmod(int(length.total_seconds()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def german(text):
    return text.translate(str.maketrans(".,", ",."))


# The separator, the encoding, and how each column is written if not by `str`.
DIALECTS = {
    "iso.csv": (",", "utf-8", {"rate": "{:.1%}".format, "month": "{:%Y-%m}".format}),
    "german.csv": (
        ";",
        "cp1252",
        {
            "kg": lambda own: german(f"{own:,}"),
            "rate": lambda own: german(f"{100 * own:.1f} %"),
            "flag": lambda own: str(own).upper(),
            "day": "{:%d.%m.%Y}".format,
            "moment": "{:%d.%m.%Y %H:%M}".format,
            "month": "{:%m/%Y}".format,
            "time": "{:%H:%M}".format,
            "took": clock,
        },
    ),
    "american.tsv": (
        "\t",
        "utf-16",
        {
            "kg": "{:,}".format,
            "rate": "{:.1%}".format,
            "day": "{:%b %d, %Y}".format,
            "moment": "{:%B %d, %Y %I:%M %p}".format,
            "month": "{:%b-%Y}".format,
            "time": "{:%I:%M %p}".format,
            "took": lambda own: str(pd.Timedelta(own)),
        },
    ),
}


def write_files(columns, folder):
    """Returns each text file's cells too."""
    texts = {}
    for name, (separator, encoding, writers) in DIALECTS.items():
        texts[name] = pl.DataFrame(
            {
                own: [cell if cell is None else writers.get(own, str)(cell) for cell in cells]
                for own, cells in columns.items()
            }
        )
        (folder / name).write_bytes(texts[name].write_csv(separator=separator).encode(encoding))
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for at, (name, cells) in enumerate(columns.items()):
            sheet.write(0, at, name)
            sheet.write_column(1, at, cells, book.add_format({"num_format": SHEET_FORMATS.get(name, "General")}))
    pl.DataFrame(columns).write_parquet(folder / "polars.parquet")
    in_pandas(columns).sample(frac=1, random_state=0).sort_index().set_axis(range(ROWS, 0, -1)).to_parquet(
        folder / "pandas.parquet"
    )
    return texts


def in_pandas(columns):
    frame = pd.DataFrame(columns)
    return frame.assign(month=pd.to_datetime(frame["month"]).dt.to_period("M"))


def experiment(seed, folder):
    """The files' names, the raw frames, and a model from each file and each frame."""
    rng = np.random.default_rng(seed)
    columns = random_columns(rng)
    texts, y = write_files(columns, folder), rng.normal(size=ROWS)
    files = [*DIALECTS, "book.xlsx", "polars.parquet", "pandas.parquet"]
    frames = {"polars": pl.DataFrame(columns), "pandas": in_pandas(columns)}
    tables = {name: bw.read_table(folder / name, missing=[MISSING_CODE]) for name in files} | frames
    models = {name: bw.DecisionTreeRegressor().fit(table, y) for name, table in tables.items()}
    return files, frames, texts, {name: (model, model.predict(tables[name]).tolist()) for name, model in models.items()}


@settings(max_examples=3)
@given(seeds)
def test_a_model_from_any_format_answers_alike_on_every_other(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("formats")
    with warnings.catch_warnings(action="ignore", category=bw.BoxwoodWarning):
        files, frames, texts, models = experiment(seed, folder)
        for trained, (model, expected) in models.items():
            assert len(model.tree_.used_columns) >= model.n_features_in_ - 3
            answers = {name: model.predict(bw.read_table(folder / name, like=model)).tolist() for name in files}
            answers |= {name: model.predict(frame).tolist() for name, frame in frames.items()}
            raw = texts.get(trained, texts["iso.csv"])
            answers["its own text, in a frame"] = model.predict(raw).tolist()
            answers["its own text, in Python"] = [row["prediction"] for row in in_python(model, raw)]
            assert [name for name, own in answers.items() if own != expected] == [], trained


@pytest.mark.parametrize("engine", [in_python, in_duckdb, in_sqlite, in_postgres])
@settings(max_examples=2)
@given(seeds)
def test_and_its_exports_on_the_raw_values(tmp_path_factory, engine, seed):
    with warnings.catch_warnings(action="ignore", category=bw.BoxwoodWarning):
        _, frames, _, models = experiment(seed, tmp_path_factory.mktemp("formats"))
    for trained, (model, expected) in models.items():
        answers = [float(row["prediction"]) for row in engine(model, frames["polars"])]
        assert answers == pytest.approx(expected, rel=1e-13), trained
