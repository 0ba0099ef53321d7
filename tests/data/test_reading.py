import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import boxwood as bw

CLEAN = """name,joined,amount,count,active
José,2025-01-31,1234.5,3,true
Ann,2025-02-03,-0.25,,false
Ann,2025-03-04,7.0,5,true
"""
EXPECTED = pl.DataFrame(
    {
        "name": ["José", "Ann", "Ann"],
        "joined": [datetime.date(2025, 1, 31), datetime.date(2025, 2, 3), datetime.date(2025, 3, 4)],
        "amount": [1234.5, -0.25, 7.0],
        "count": [3, None, 5],
        "active": [True, False, True],
    }
)


SAME = {
    "clean": CLEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "padded": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace("1234.5", ' "1234.5"'),
    "empty rows at the end": CLEAN + "\n,,,,\n",
    "margins": "\n,,,,,\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "spreadsheet errors": CLEAN.replace(",,", ",#DIV/0!,"),
    "grouped by spaces": CLEAN.replace(",", ";").replace("1234.5", "1\xa0234,50 €").replace(".", ","),
    "minus behind": CLEAN.replace("-0.25", "0.25-"),
    "dates in words": CLEAN.replace("2025-01-31", '"Friday, January 31st, 2025"').replace("2025-02-03", "3 Feb 25"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "money": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "($0.25)"),
    "day first": CLEAN.replace("2025-01-31", "31/01/2025")
    .replace("2025-02-03", "3/2/2025")
    .replace("2025-03-04", "4/3/2025"),
    "upper-case booleans": CLEAN.replace("true", "TRUE"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_the_same_table_however_it_was_saved(read, content):
    assert_frame_equal(read(content), EXPECTED)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.encode("cp1252"), "read as Windows-1252. If 'José' looks wrong"),
        ("Customers, March\n\n" + CLEAN, "1 line above"),
        (CLEAN + "\nSource: our records\n", "1 line below"),
        (CLEAN + "Source: our records, March\n", "1 line below"),
        (CLEAN + "\nMade by,the office\n(3 rows)\n", "2 lines below"),
        (CLEAN + "End\n", "1 line below"),
        (CLEAN.replace("\nAnn", "\n\n,,,,\nAnn"), "4 empty rows"),
        (CLEAN.replace("\nAnn,2025-03", f"\n{CLEAN.splitlines()[0]}\nAnn,2025-03"), "1 repeat of the header"),
        (CLEAN + "Total,,1241.25,8,\n", "as a total"),
        (CLEAN.replace("Ann,2025-03", "ann,2025-03"), "'ann' is read as 'Ann'"),
    ],
)
def test_nothing_is_dropped_or_changed_without_a_word(read, content, said):
    with pytest.warns(bw.BoxwoodWarning, match=said):
        assert_frame_equal(read(content), EXPECTED)


def test_a_file_without_a_header_loses_no_row(read):
    with pytest.warns(bw.BoxwoodWarning, match="no header"):
        assert read("1.5,a\n2.5,a\n3,b\n4,a\n5,b\n")["column_1"].to_list() == [1.5, 2.5, 3, 4, 5]
    assert read("2024,2025\n7,8\n").columns == ["2024", "2025"]


@pytest.mark.parametrize(
    "cells", [["007", "12"], ["NA", "EU"], ["None", "Some"], ["12345678901234567890123", "1"], ["None", "-"]]
)
def test_codes_and_real_words_stay_text(read, cells):
    assert read("a,b\n" + "".join(f"{cell},x\n" for cell in cells))["a"].to_list() == cells


@pytest.mark.parametrize(
    ("cells", "expected", "said"),
    [
        (["Aa", "AA"], ["Aa", "AA"], "stay apart"),
        (["M", "M", "m", "F"], ["M", "M", "M", "F"], "'m' is read as 'M'"),
        (["UK"] * 10 + ["uk"], ["UK"] * 11, "'uk' is read as 'UK'"),
        (["New York", "New York", "new  york"], ["New York"] * 3, "is read as 'New York'"),
    ],
)
def test_spellings_of_one_word_join_and_short_codes_do_not(read, cells, expected, said):
    with pytest.warns(bw.BoxwoodWarning, match=said):
        assert read("a,b\n" + "".join(f"{cell},{at}\n" for at, cell in enumerate(cells)))["a"].to_list() == expected


def test_a_file_of_words_alone_may_lack_a_header(read):
    content = "low,red,yes\nhigh,blue,no\nlow,blue,no\n" * 5
    with pytest.warns(bw.BoxwoodWarning, match="no header"):
        assert read(content.replace("low,red,yes", "high,red,yes", 1)).shape == (15, 3)
    assert read("a,b\nc,d\n", header=False).rows() == [("a", "b"), ("c", "d")]
    assert read("1,5\n2,7\n", header=True).columns == ["1", "5"]


def test_a_column_that_fits_one_reading_speaks_for_the_others(read):
    table = read("a;b;c;d\n1.234;0,5;03/04/2026;31/01/2026\n")
    assert table.row(0)[:3] == (1234, 0.5, datetime.date(2026, 4, 3))


@pytest.mark.parametrize("rows", [2, 12_000])
def test_names_that_polars_would_take_for_patterns(read, rows):
    table = read("*,ab,b$\n" + "x ,2.5,2026-01-31\n" * rows)
    assert table.row(0, named=True) == {"*": "x", "ab": 2.5, "b$": datetime.date(2026, 1, 31)}
    with pytest.raises(bw.BoxwoodError, match="for a pattern"):
        read("a,^b$\n1,x\n")


def test_quotes_separators_and_line_breaks_inside_cells(read):
    assert read('a,b\n5" disk,1\nx,2\n')["a"].to_list() == ['5" disk', "x"]
    assert read('a,b\n"x, ""y""\nz",\nw,2\n').rows() == [('x, "y"\nz', None), ("w", 2)]


def test_a_last_row_with_only_its_first_cell_is_data(read):
    assert read("a,b,c\nx,1,2\ny,3,4\nz,,\n")["a"].to_list() == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("content", "cause", "option", "first"),
    [
        ("a;b\n1.234;x\n5.678;y\n", "'1.234' could have", {"decimal": "."}, 1.234),
        ("a,b\n12%,x\n0.5,y\n", "two scales", {"text": ["a"]}, "12%"),
        ("a,b\n$12,x\n€5,y\n", "two scales", {"text": ["A"]}, "$12"),
        ("a,b\n13/01/2026,x\n01/13/2026,y\n", "no one spelling", {"text": "a"}, "13/01/2026"),
        ('a,b\n"1,234",x\n"5,678",y\n', "'1,234' could have", {"decimal": ","}, 1.234),
        (
            "a,b\n03/04/2026,x\n05/06/2026,y\n",
            "'03/04/2026' could start",
            {"day_first": True},
            datetime.date(2026, 4, 3),
        ),
        (
            "a,b\n" + "".join(f"{n},x\n" for n in range(9)) + "unsure,y\n",
            "'unsure' in data row 10",
            {"missing": ["unsure"]},
            0,
        ),
        ("a,b\n" + "".join(f"{n},x\n" for n in range(9)) + "9+,y\n", "--text 'a'", {"text": ["a"]}, "0"),
    ],
)
def test_an_ambiguity_is_named_and_an_option_settles_it(read, content, cause, option, first):
    with pytest.raises(bw.BoxwoodError, match=cause):
        read(content)
    assert read(content, **option)["a"][0] == first


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "more than one column named 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n", "line 3 has 4 cells"),
        ("a,b,c\n1,2,3\n4,5,6\n7\n", "line 4 has 1 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "never closed"),
        ('a,b\n1,x\n2,"\n', "never closed"),
        (bytes(range(256)), "is not text"),
    ],
)
def test_a_broken_file_names_itself_and_the_cause(read, content, cause):
    with pytest.raises(bw.BoxwoodError, match=rf"table\.csv.*{cause}"):
        read(content)


@pytest.mark.parametrize(
    "cells",
    [
        [" a", "b ", "", "NA"],
        ["31 Jan 2025", "", "2025-02-03", "?"],
        ["2025-01-31 10:30", "", "2025-01-31 10:30", "-"],
        ["TRUE", "false", "n/a", ""],
        [" one", " one", " one", ""],
        ["EU", "NA", " APAC", ""],
        ["", "", "", ""],
    ],
)
def test_a_long_column_is_read_as_a_short_one(read, cells):
    rows = "".join(f"{number},{cell}\n" for number, cell in enumerate(cells))
    assert_frame_equal(read("number,cell\n" + rows * 3000), pl.concat([read("number,cell\n" + rows)] * 3000))
