"""What a workbook, a Parquet file, an ARFF file or a frame declares is believed."""

import datetime
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import boxwood as bw


def test_a_merged_cell_stands_in_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B3", ["region", "n"])
        sheet.merge_range("B4:B33", "North")
        sheet.write_column("C4", range(31))
    assert bw.read_table(tmp_path / "book.xlsx")["region"].to_list() == ["North"] * 30 + [None]


def open_document(path, *rows):
    spaces = " ".join(
        f'xmlns:{own}="urn:oasis:names:tc:opendocument:xmlns:{own}:1.0"' for own in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_merged_cells_and_percentages_of_an_open_document(tmp_path):
    def word(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    share = '<table:table-cell office:value-type="percentage" office:value="{}"/>'.format
    rows = word("region") + word("rate"), word("North", 'table:number-rows-spanned="2"') + share(0.1)
    table = bw.read_table(open_document(tmp_path / "book.ods", *rows, "<table:covered-table-cell/>" + share(0.3)))
    assert table.rows() == [("North", 0.1), ("North", 0.3)]
    assert "rate <= 20%" in bw.export_text(bw.DecisionTreeClassifier().fit(table[["rate"]], [0, 1]))


@pytest.mark.parametrize("result", [0, ""])
def test_formulas_that_were_never_calculated(tmp_path, result):
    def write(results):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row("A1", ["n", "twice"])
            for row, own in enumerate(results, 1):
                sheet.write(row, 0, row - 1)
                sheet.write_formula(row, 1, f"=2*A{row + 1}", value=own)
        return tmp_path / "book.xlsx"

    with pytest.raises(bw.BoxwoodError, match=r"'twice' has formulas that were never calculated, as in cell B2"):
        bw.read_table(write([result] * 3))
    assert bw.read_table(write([0, 2, 4]))["twice"].to_list() == [0, 2, 4]


def test_a_sheets_text_among_its_numbers(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        rows = [["Title", "by", "us"], ["kg", "children", "code"], [1.125, 0, 7], ["3,5", "3+", "007"], ["n/a", 1, 8]]
        for at, row in enumerate(rows):
            (book.worksheets() or [book.add_worksheet()])[0].write_row(at, 0, row)
    with pytest.warns(bw.BoxwoodWarning, match="--number 'code'"):
        table = bw.read_table(tmp_path / "book.xlsx", skip=1)
    assert table.rows() == [(1.125, "0", "7"), (3.5, "3+", "007"), (None, "1", "8")]


def test_parquet_as_pandas_wrote_it(tmp_path):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["large", "small", "small"], ["small", "medium", "large"], ordered=True),
            "at": pd.to_datetime(["2026-01-01 10:00+05:30"] * 3),
            "month": pd.period_range("2011-11", periods=3, freq="M"),
            "quarter": pd.period_range("2011-11", periods=3, freq="Q"),
        },
        index=[5, 2, 9],
    )
    frame.to_parquet(tmp_path / "table.parquet", row_group_size=2)
    table = bw.read_table(tmp_path / "table.parquet")
    assert table.schema["size"] == pl.Enum(["small", "medium", "large"])
    moment = datetime.datetime(2026, 1, 1, 4, 30, tzinfo=datetime.UTC)
    assert table.row(0) == ("large", moment, datetime.date(2011, 11, 1), "2011Q4")
    arrow = pa.Table.from_pandas(frame, preserve_index=False)
    read, given, converted = (bw.DecisionTreeClassifier().fit(X, [0, 1, 1]).schema_ for X in (table, frame, arrow))
    assert read.others == given.others == converted.others


def test_folders_of_codes_and_of_unfinished_work(tmp_path):
    for folder in "code=007", "code=7", "code=__HIVE_DEFAULT_PARTITION__", "_temporary/0/code=8":
        (tmp_path / folder).mkdir(parents=True)
        pl.DataFrame({"x": [1]}).write_parquet(tmp_path / folder / "0.parquet")
    for path in tmp_path, tmp_path / "**" / "*.parquet":
        assert bw.read_table(path)["code"].to_list() == ["007", "7", None]
    with pytest.raises(bw.BoxwoodError, match="Leave out --sep"):
        bw.read_table(tmp_path, sep=";")


@pytest.mark.parametrize(
    ("layout", "cell", "expected"),
    [
        ("MM.dd.yyyy", "03.04.2026", datetime.date(2026, 3, 4)),
        ("yyyy-MM-dd'T'HH:mm", "2026-03-04T17:05", datetime.datetime(2026, 3, 4, 17, 5)),
        ("d MMM yyyy HH", "'4 Mar 2026 17'", datetime.datetime(2026, 3, 4, 17)),
        ("yyyy-MM", "2026-03", datetime.date(2026, 3, 1)),
        ("HH:mm", "17:05", datetime.time(17, 5)),
    ],
)
def test_arff_dates_are_read_as_declared(tmp_path, layout, cell, expected):
    heading = f'@relation r\n@attribute at date "{layout}"\n@attribute n numeric\n@data\n'
    (tmp_path / "table.arff").write_text(f"{heading}{cell} 1 % a remark\n?,2\n")
    assert bw.read_table(tmp_path / "table.arff").rows() == [(expected, 1), (None, 2)]
    (tmp_path / "table.arff").write_text(f"{heading}soon,1\n")
    with pytest.raises(bw.BoxwoodError, match="line 5 has 'soon'"):
        bw.read_table(tmp_path / "table.arff")


def test_rows_that_were_shuffled_on_one_side_only():
    X, y = pd.DataFrame({"x": np.arange(20)}), pd.Series(np.arange(20) > 9)
    shuffled, model = X.sample(frac=1, random_state=0), bw.DecisionTreeClassifier().fit(X, y)
    for use in model.fit, model.score, lambda *rows: bw.evaluate(model, *rows):
        with pytest.raises(bw.BoxwoodError, match=r"y\.loc\[X\.index\]"):
            use(shuffled, y)
    with pytest.raises(bw.BoxwoodError, match="sample_weight have the same index"):
        model.fit(shuffled, y.loc[shuffled.index], sample_weight=y + 1.0)
    assert model.fit(shuffled, y.loc[shuffled.index]).score(X[5:], y[5:].reset_index(drop=True)) == 1


def test_a_number_that_is_one_columns_name_and_anothers_place():
    X = pd.DataFrame({1: [1, 2], 2: [3, 4]})
    with pytest.raises(bw.BoxwoodError, match="could be the column named 1"):
        bw.DecisionTreeClassifier(categorical_features=[1]).fit(X, [0, 1])
    assert bw.DecisionTreeClassifier(categorical_features=[2]).fit(X, [0, 1]).is_categorical_.tolist() == [False, True]
