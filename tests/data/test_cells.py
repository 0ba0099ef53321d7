"""What a column of a text file is read as, wherever its telling cell lies."""

import datetime
import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from samples import seeds

import boxwood as bw
from boxwood.data.bands import in_band_order
from boxwood.data.files import column_reader, delimited, whole_text
from boxwood.data.text.plain import Guesses

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")


@pytest.fixture
def column(read):
    return lambda cells, **options: read("a,b\n" + "".join(f'"{cell}",x\n' for cell in cells), **options)["a"]


def lasting(**parts):
    return datetime.timedelta(**parts)


VALUES = {
    "percentages": (["12%", "12.3 %", "-0.7%", "0"], [0.12, 0.123, -0.007, 0]),
    "accounting": (["$ 1,200.50", " $ -   ", "$ (5.00)", "-"], [1200.5, 0, -5, None]),
    "times": (
        ["17:05", "5:05 AM", "00:00:30", "12 am"],
        [*map(datetime.time, [17, 5, 0, 0], [5, 5, 0, 0], [0, 0, 30, 0])],
    ),
    "durations": (
        ["26:30:00", "0:00:01.5", "-1:00:00"],
        [lasting(hours=26.5), lasting(seconds=1.5), lasting(hours=-1)],
    ),
    "pandas' durations": (["0 days 01:30:00", "-1 days +23:00:00"], [lasting(hours=1.5), lasting(hours=-1)]),
    "Python's durations": (["1 day, 1:30:00", "2:00:00"], [lasting(hours=25.5), lasting(hours=2)]),
    "ISO durations": (["PT1H30M", "P1DT2H", "P2D"], [lasting(hours=1.5), lasting(hours=26), lasting(days=2)]),
    "durations in words": (["1h 30m", "45m", "3 days"], [lasting(hours=1.5), lasting(minutes=45), lasting(days=3)]),
    "months": (
        ["Dec-2011", "2012-01", "March 2012", "Apr-12"],
        [datetime.date(*own, 1) for own in [(2011, 12), (2012, 1), (2012, 3), (2012, 4)]],
    ),
    "births": (["25/03/55", "25/03/85"], [datetime.date(1955, 3, 25), datetime.date(1985, 3, 25)]),
    "births over a century's end": (
        ["25/03/31", "25/03/68", "25/03/04"],
        [datetime.date(year, 3, 25) for year in (1931, 1968, 2004)],
    ),
    "maturities": (["25/03/26", "25/03/56"], [datetime.date(2026, 3, 25), datetime.date(2056, 3, 25)]),
    "zones": (
        ["31/01/2026 10:00 +05:30", "31/01/2026 9:00 PM"],
        [datetime.datetime(2026, 1, 31, 4, 30), datetime.datetime(2026, 1, 31, 21)],
    ),
    "dotted": (["03.04.2026", "05.06.2026"], [datetime.date(2026, 4, 3), datetime.date(2026, 6, 5)]),
}


@pytest.mark.parametrize(("cells", "expected"), VALUES.values(), ids=VALUES)
def test_values_as_people_write_them(column, cells, expected):
    assert column(cells).to_list() == expected


@pytest.mark.parametrize(
    "cells",
    [["2009-10", "2010-11"], ["5m", "10m"], ["P1D", "P2D"], ["1,2,3", "1,10", "4"], ["May", "June"], ["1:2", "3:1"]],
)
def test_what_only_looks_like_a_value_stays_text(column, cells):
    assert column(cells).to_list() == cells


@pytest.mark.parametrize(
    ("cells", "options", "said"),
    [
        (["1,5", "2.5"], {"decimal": ","}, "no one spelling fits them all: see '.*' in data row"),
        (["1", "2.5"], {"decimal": ","}, "'2.5' in data row 2 does not have a decimal comma"),
        (["1", "2,5"], {"decimal": "."}, "'2,5' in data row 2 does not have a decimal point"),
        (["03/04/2026", "01/31/2026"], {"day_first": True}, "'01/31/2026' in data row 2 does not have the day first"),
        (["03.04.2026", "31.01.2026"], {"day_first": False}, "'31.01.2026' in data row 2"),
        ([*range(244), "14.6 9"], {}, "'14.6 9' in data row 245"),
        (["01", "06", "six"], {"number": "a"}, "'six' in data row 3"),
        (["12%", "15"], {}, "two scales.*'15' in data row 2"),
        (["59:30", "1:02:10"], {}, "'59:30' in data row 1 could be hours and minutes"),
        (["1"], {"number": "a", "text": "a"}, "both --text and --number"),
    ],
)
def test_a_cell_that_contradicts_is_named_with_its_row(column, cells, options, said):
    with pytest.raises(bw.BoxwoodError, match=said):
        column(cells, **options)


def test_the_order_that_the_user_gives_holds_for_dotted_dates(column):
    assert column(["03.04.2026"], day_first=False)[0] == datetime.date(2026, 3, 4)


def test_padded_numbers_get_a_notice_and_an_option(column):
    with pytest.warns(bw.BoxwoodWarning, match="'01' in data row 2.*--number 'a'"):
        assert column(["0", "01", "06"]).dtype == pl.String
    assert column(["0", "01", "06"], number="a").to_list() == [0, 1, 6]


@pytest.mark.parametrize("place", [0, 150_000, 300_000])
def test_one_code_makes_text_wherever_it_lies(read, place, monkeypatch):
    monkeypatch.setattr(delimited, "BYTES_AT_ONCE", 100_000)
    cells = ["7"] * 300_000
    cells.insert(place, "007")
    assert read("code,n\n" + "".join(f"{cell},1\n" for cell in cells)).to_dict(as_series=False) == {
        "code": cells,
        "n": [1] * len(cells),
    }


@pytest.mark.parametrize("separator", ",;")
def test_tick_lists_beside_decimal_points_are_text(read, separator):
    content = 'ticks;x;y\n"1,2";0.5;1.125\n"1,10";1.25;2.375\n'.replace(";", separator)
    with pytest.warns(bw.BoxwoodWarning, match="may be a list"):
        assert read(content).rows() == [("1,2", 0.5, 1.125), ("1,10", 1.25, 2.375)]
    assert read(content.replace("1.125", "1.5"), number="ticks")["ticks"].to_list() == [1.2, 1.1]


@pytest.mark.parametrize(
    "bands",
    [
        ["95-99", "640-644", "1000-1004"],
        ["Under 18", "18–24", "25–34", "65+"],
        ["<$10k", "$10-20k", "$20,000 to $49,999", "$50k or more"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["0", "1", "3+"],
    ],
)
def test_bands_are_in_the_order_of_their_numbers(bands):
    assert in_band_order(sorted(bands)) == bands
    model = bw.DecisionTreeClassifier().fit(pl.DataFrame({"band": bands}), [band != bands[0] for band in bands])
    assert "band <= " in bw.export_text(model)


@pytest.mark.parametrize("levels", [["1", "2"], ["1-5", "3-8"], ["18-24", "unknown"], ["2-1", "3-4"], ["1-2", "1 - 2"]])
def test_other_categories_have_no_order(levels):
    assert in_band_order(levels) is None


POOLS = [
    ["1", "-20", "300", "", "NA"],
    ["1.5", "0.125", "7", "1e3", "", "nan"],
    ["1.234", "5.678", "9"],
    ["true", "FALSE", ""],
    ["2026-01-31", "2025-12-01", ""],
    ["red", "Dark blue", "green", ""],
]
ODD = [
    "007",
    "+5",
    " 5",
    "5 ",
    "-0",
    "1,5",
    "1,234",
    "inf",
    "NA",
    "?",
    "x",
    "RED",
    "0999-01-01",
    "2026-02-30",
    "9" * 20,
]
ODD += ["12%", "17:05", "Dec-2011", "a\r\nb", 'a "b"', "'=1", "é", "True ", "-999", "1_0", "None", ".5", "USD5"]


def outcome(read, content, **options):
    with warnings.catch_warnings(record=True, action="always") as said:
        try:
            table = read(content, header=True, sep=",", **options)
        except bw.BoxwoodError as error:
            return str(error)
    return table.schema, table.rows(), sorted(str(warning.message) for warning in said)


def random_table(rng):
    columns = {"row": [str(row) for row in range(40)]}
    for at in range(rng.integers(1, 4)):
        cells = list(rng.choice(POOLS[rng.integers(len(POOLS))], 40))
        for row in rng.integers(1, 40, rng.integers(3)):
            cells[row] = rng.choice(ODD)
        columns[f"c{at}"] = [str(cell) or None for cell in cells]
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))


@settings(max_examples=150)
@given(seeds)
def test_no_shortcut_or_size_of_block_changes_a_reading(read, seed):
    rng = np.random.default_rng(seed)
    line_end, quoting = str(rng.choice(["\n", "\r\n", "\r"])), "always" if rng.random() < 0.3 else "necessary"
    content = random_table(rng).write_csv(line_terminator=line_end, quote_style=quoting)
    options = {"missing": ["-999", "x"]} if rng.random() < 0.3 else {}
    expected = outcome(read, content, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BYTES_AT_ONCE", 120)
        assert outcome(read, content, **options) == expected
        patch.setattr(delimited.Delimited, "_suits_polars", lambda *_: False)
        patch.setattr(whole_text, "_guesses", lambda _, trimmer, *__: Guesses([pl.String] * trimmer.layout.width, ""))
        patch.setattr(column_reader, "read_plain", lambda *_: {})
        assert outcome(read, content, **options) == expected


@settings(max_examples=100)
@given(seeds)
def test_the_order_of_the_rows_changes_no_reading(read, seed):
    table = random_table(np.random.default_rng(seed))
    shuffled = pl.concat([table[:1], table[1:].sample(fraction=1, shuffle=True, seed=1)])
    one, other = outcome(read, table.write_csv()), outcome(read, shuffled.write_csv())
    assert isinstance(one, str) == isinstance(other, str)
    if not isinstance(one, str):
        assert (one[0], sorted(one[1])) == (other[0], sorted(other[1]))
