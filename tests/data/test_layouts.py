"""Encodings, separators and headers of text files."""

import pytest

import boxwood as bw
from boxwood.data.files import delimited


def test_utf_8_is_utf_8_however_little_there_is_of_it(read):
    assert read("group,y\n" + "Ü50,1\nU50,0\n" * 100)["group"][:2].to_list() == ["Ü50", "U50"]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("windows-1250", "Łódź"),
        ("windows-1251", "Москва"),
        ("windows-1254", "Muğla"),
        ("gbk", "北京"),
        ("cp949", "서울"),
    ],
)
def test_a_guessed_encoding_is_named_and_a_stated_one_is_remembered(read, tmp_path, encoding, word):
    content = f"town,y\n{word},1\nother,0\n".encode(encoding)
    with pytest.warns(bw.BoxwoodWarning, match="read as Windows-1252.*--encoding"):
        read(content)
    table = read(content, encoding=encoding)
    assert table["town"][0] == word
    model = bw.DecisionTreeClassifier().fit(table.drop("y"), table["y"])
    assert read(content, like=model)["town"][0] == read(content.decode(encoding), like=model)["town"][0] == word


@pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")
def test_western_signs_and_letters_in_windows_1252(read):
    assert read("price,place\n£5,España\n£7,12 °C\n".encode("cp1252")).rows() == [(5, "España"), (7, "12 °C")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("age income y\n30 1.5 a\n40 2.5 b\n", [(30, 1.5, "a"), (40, 2.5, "b")]),
        ('  age  income   y \n   30     1,5   "a b"\n  140     2,5   c  \n', [(30, 1.5, "a b"), (140, 2.5, "c")]),
        ("a;b\n20,81 €;7,84 €\n3,50 €;1,20 €\n", [(20.81, 7.84), (3.5, 1.2)]),
        ("tags,y\nx|y|z,1\np|q|r,0\n", [("x|y|z", 1), ("p|q|r", 0)]),
        ("a|b\nx, y, z|1\np, q, r|0\n", [("x, y, z", 1), ("p, q, r", 0)]),
        ("sep=:\na:b\nx:1\n", [("x", 1)]),
        ("full name\nJohn Smith\nAnn Lee\n", [("John Smith",), ("Ann Lee",)]),
        ("amount\n1,5\n2,25\n", [(1.5,), (2.25,)]),
        ("a, b, c\n1, 2, x\n3, 4, y\n", [(1, 2, "x"), (3, 4, "y")]),
    ],
)
def test_the_separator_is_the_headers(read, content, expected):
    assert read(content).rows() == expected


def test_the_user_can_give_the_separator_and_the_lines_to_skip(read):
    assert read("a:b\nx,y:1\n", sep=":").rows() == [("x,y", 1)]
    assert read("a,x\tb\n1,5\t2\n", sep="tab").rows() == [(1.5, 2)]
    assert read('Made by,us\nan "open quote,1\na,b\n1,2\n', skip=2).to_dicts() == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"sep": "||"}, "one character"),
        ({"skip": -1}, "from 0 up"),
        ({"skip": 9}, "no cells"),
        ({"encoding": "klingon"}, "no encoding 'klingon'"),
        ({"encoding": "ascii"}, "not all in ascii"),
        ({"number": "c"}, "no column 'c'"),
    ],
)
def test_an_option_that_cannot_hold(read, options, said):
    with pytest.raises(bw.BoxwoodError, match=said):
        read("a,b\né,1\n", **options)


ROWS = "30,1.5,no\n40,2.5,yes\n50,3.5,no\n"
HEADERS = {
    "codes above names": ("X1,X2,Y\nAGE,INCOME,default\n", ["AGE", "INCOME", "default"]),
    "units": ("age,income,default\nyears,EUR,\n", ["age", "income", "default"]),
    "a survey": (
        'Q1,Q2,Q3\nHow old are you?,"What do you earn,\nin all?",Did you pay?\n'
        + ",".join(f'"{{""ImportId"":""QID{number}""}}"' for number in (1, 2, 3))
        + "\n",
        ["Q1", "Q2", "Q3"],
    ),
}


@pytest.mark.parametrize(("header", "names"), HEADERS.values(), ids=HEADERS)
def test_several_rows_of_headings(read, header, names):
    with pytest.warns(bw.BoxwoodWarning, match="rows of headings"):
        table = read(header + ROWS)
    assert (table.columns, table.rows()) == (names, [(30, 1.5, "no"), (40, 2.5, "yes"), (50, 3.5, "no")])


@pytest.mark.parametrize("first", ["<5,1.5,new", "unknown,refused,new", "thirty,,new"])
def test_a_faulty_first_row_is_no_heading(read, first):
    with pytest.raises(bw.BoxwoodError, match="in data row 1"):
        read(f"age,income,default\n{first}\n" + "".join(f"{age},{age}.5,no\n" for age in range(20)))


@pytest.mark.parametrize("names", ["9:00,10:00", "2011-12,2012-01", "31/01/2026,28/02/2026"])
def test_times_and_dates_above_numbers_are_names(read, names):
    assert read(f"{names}\n1,2\n3,4\n").columns == names.split(",")


@pytest.mark.parametrize("separator", ", \t")
def test_rs_row_names(read, separator):
    with pytest.warns(bw.BoxwoodWarning, match="one cell more than its header"):
        table = read('"age","y"\n"1",30,"a"\n"2",40,"b"\n"3",50,"a"\n'.replace(",", separator))
    assert table.to_dict(as_series=False) == {"column_1": [1, 2, 3], "age": [30, 40, 50], "y": ["a", "b", "a"]}


@pytest.mark.parametrize("size", [64, 1 << 24])
@pytest.mark.parametrize("stray", ["", '5" disk,0\r\n'])
def test_long_cells_and_line_ends_inside_quotes(read, monkeypatch, size, stray):
    monkeypatch.setattr(delimited, "BYTES_AT_ONCE", size)
    cells = ["x" * 140_000, *["one\r\ntwo", "three\nfour"] * 20]
    table = read("note,y\r\n" + "".join(f'"{cell}",1\r\n' for cell in cells) + stray)
    assert table["note"].to_list() == cells + ['5" disk'] * bool(stray)


def test_quoted_numbers_with_a_gap_at_the_end_of_a_row(read):
    assert read('a,b\n"1",\n"2","3"\n').rows() == [(1, None), (2, 3)]


def test_a_customer_called_total_is_no_total(read):
    assert read("firm,staff\nShell,90\nBP,70\nEni,30\nTotal,100\n")["firm"][-1] == "Total"


def test_a_fault_deep_in_a_large_file_is_found_and_named_by_its_line(read):
    rows = "12345,some words\n" * 40_000
    with pytest.warns(bw.BoxwoodWarning, match="1 empty row|1 line below"):
        assert len(read(f'a,b\n{rows}\n7,5" disk\n{rows}\nSource: ours\n')) == 80_001
    with pytest.raises(bw.BoxwoodError, match="line 40002 has 3 cells"):
        read(f"a,b\n{rows}1,2,3\n{rows}")
