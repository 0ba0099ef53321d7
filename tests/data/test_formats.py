"""Workbooks, ARFF, Parquet, standard input, and text that is too large to take in one piece."""

import datetime
import io
import sys
import warnings

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import boxwood as bw
from boxwood.data.files import decoding, delimited

TABLE = pl.DataFrame(
    {
        "name": ["José", "Ann", "007"],
        "joined": [datetime.date(2025, 1, 31), datetime.date(2025, 2, 3), None],
        "amount": [1.234, 1 / 3, -7e-12],
        "count": [3, None, 5],
        "active": [True, False, True],
    }
)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 2, 1, row)
    return path


def test_a_sheet_is_found_by_itself_by_name_or_by_number(tmp_path):
    rows = [TABLE.columns, *TABLE.rows()]
    path = workbook(tmp_path / "book.xlsx", Empty=[], Cover=[["Our customers"]], Data=rows, Other=[["a"], [1]])
    with pytest.warns(bw.BoxwoodWarning, match=r"Read sheet 'Data'.*'Cover', 'Other', add --sheet"):
        assert_frame_equal(bw.read_table(path), TABLE, rel_tol=1e-15)
    assert bw.read_table(path, sheet="other").rows() == bw.read_table(path, sheet=4).rows() == [(1,)]
    with pytest.raises(bw.BoxwoodError, match=r"no sheet 'Dta'. Did you mean 'Data'"):
        bw.read_table(path, sheet="Dta")
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(bw.BoxwoodError, match="not a workbook"):
        bw.read_table(path)


def test_a_sheet_has_titles_totals_and_numbers_typed_as_text(tmp_path):
    rows = [["Sales"], [], ["shop", "exact", "typed"], ["a", 1.234, "1,5"], ["b", 5.678, "n/a"], ["Total", 6.912]]
    with pytest.warns(bw.BoxwoodWarning, match=r"above the table|as a total"):
        table = bw.read_table(workbook(tmp_path / "book.xlsx", Data=rows))
    assert table.rows() == [("a", 1.234, 1.5), ("b", 5.678, None)]


def test_arff_columns_are_what_they_declare(tmp_path):
    path = tmp_path / "table.txt"
    path.write_text(
        "% A remark\n@RELATION t\n@attribute 'the grade' {1, 2}\n@attribute\tn\tINTEGER\n@attribute note string\n"
        '@attribute day date "yyyy-MM-dd"\n@attribute windy {TRUE,FALSE}\n@data\n'
        "1, 2.5, 'it\\'s, é', 2025-01-31, TRUE\n?,?,\"NA\",?,FALSE\n% The end\n",
        encoding="utf-8",
    )
    table = bw.read_table(path)
    assert table.columns == ["the grade", "n", "note", "day", "windy"]
    assert table.rows() == [
        ("1", 2.5, "it's, é", datetime.date(2025, 1, 31), "TRUE"),
        (None, None, "NA", None, "FALSE"),
    ]
    path.write_text("@relation t\n@attribute a numeric\n@attribute b {x,y}\n@data\n{1 y}\n{0 3}\n")
    assert bw.read_table(path).rows() == [(0, "y"), (3, "x")]
    path.write_text("@relation t\n@attribute b {x,y}\n@data\nz\n")
    with pytest.raises(bw.BoxwoodError, match=r"not valid ARFF.*line 4"):
        bw.read_table(path)


def test_parquet(tmp_path):
    path = tmp_path / "table[1].parquet"
    TABLE.write_parquet(path)
    assert_frame_equal(bw.read_table(path), TABLE)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(bw.BoxwoodError, match="not a whole Parquet file"):
        bw.read_table(path)


@pytest.mark.parametrize("write", [TABLE.write_csv, TABLE.write_parquet, TABLE.write_excel])
def test_standard_input_takes_any_format(write, monkeypatch):
    write(content := io.BytesIO())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.getvalue())))
    assert_frame_equal(bw.read_table("-"), TABLE)


LATE_SURPRISES = {
    "none": "5,1.5,x,true,1\n",
    "a fraction": "5.5,1.5,x,true,1\n",
    "a word for missing": "NA,NaN,?,,\n",
    "quotes": '5,1.5,"x,\ny",true,\n',
    "a stray quote": '5,1.5,5" disk,true,1\n',
    "another spelling": "5,1.5,WORD,TRUE,1\n",
    "an accent": "5,1.5,é,true,1\n",
    "thousands": '"1,234",1.5,x,true,1\n',
    "a footer": "\nSource: ours\n",
    "a short line": "5,1.5,x\n5,1.5,x,true,1\n",
    "a word": "5,unsure,x,true,1\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", LATE_SURPRISES.values(), ids=LATE_SURPRISES)
def test_a_large_file_is_read_as_a_small_one_is(end, encoding, tmp_path, monkeypatch):
    rng, path = np.random.default_rng(0), tmp_path / "table.csv"
    lines = [f"{at},{rng.normal():.2f},word,{at % 2 == 0},{'NA' if at % 7 == 0 else at}\n" for at in range(300)]
    path.write_bytes("".join(["A title\n\na,b,c,d,e\n", *lines, end]).encode(encoding))

    def outcome():
        with warnings.catch_warnings(record=True, action="always") as said:
            try:
                table = bw.read_table(path)
            except bw.BoxwoodError as error:
                return str(error)
        return table.schema, table.rows(), [str(warning.message) for warning in said]

    small = outcome()
    for module in delimited, decoding:
        monkeypatch.setattr(module, "BYTES_AT_ONCE", 500)
    assert outcome() == small


@pytest.mark.parametrize(
    ("name", "rows", "columns", "missing"),
    [
        ("winequality-red.csv", 1599, 12, 0),
        ("student-mat.csv", 395, 33, 0),
        ("bank-additional-1000.csv", 1000, 21, 522),
        ("adult.data", 1000, 15, 142),
        ("weather.nominal.arff", 14, 5, 0),
        ("weather.numeric.arff", 14, 5, 0),
        ("contact-lenses.arff", 24, 5, 0),
        ("labor.arff", 57, 17, 326),
        ("vote.arff", 435, 17, 392),
        ("telco-churn-2000.csv", 2000, 21, 5),
        ("titanic.csv", 891, 12, 866),
        ("Heart.csv", 303, 15, 6),
        ("Hitters.csv", 322, 21, 59),
        ("gdp_per_capita.csv", 189, 7, 4),
        ("ENB2012_data.xlsx", 768, 10, 0),
    ],
)
def test_real_files(shared_data, name, rows, columns, missing):
    with warnings.catch_warnings(action="ignore", category=bw.BoxwoodWarning):
        table = bw.read_table(shared_data / "raw" / name, missing=["unknown"] * name.startswith("bank"))
    assert (*table.shape, sum(table.null_count().row(0))) == (rows, columns, missing)
