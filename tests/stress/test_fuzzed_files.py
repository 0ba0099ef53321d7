"""Whatever a file holds, there is an answer or a clear error. CI also runs these with bounds checks."""

import contextlib
import datetime
import functools
import io
import warnings
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from samples import seeds

import boxwood as bw
from boxwood.exports.container import read_container, write_container
from boxwood.exports.packing import PackedArray, pack_array, unpack_array

TESTS = Path(__file__).parents[1]
MODELS = sorted(TESTS.glob("exports/format_*/*.boxwood"))
NUMBERS = [0, 1, 2, 3, -1, -2, 7, 255, 2**15, 2**31 - 1, -(2**31), 2**40, 0.5, 1e308, -1e308, np.inf, -np.inf, np.nan]
VALUES = [*NUMBERS, None, True, "", "a", "category", "date", "ranked", "boolean", "<f8", "|u1", b"", [], [0], [[]], {}]


def pick(rng, items):
    return items[rng.integers(len(items))]


def places(holder):
    for key, item in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(item, dict | list):
            yield from places(item)


def changed_array(rng, packed):
    array = unpack_array(msgspec.convert(packed, PackedArray)).copy()
    if not array.size or not array.ndim or rng.random() < 0.15:
        array = pick(rng, [array.ravel()[1:], array.ravel().repeat(2), array[None], array.T.copy()])
    else:
        with np.errstate(all="ignore"):
            value = np.array(pick(rng, [*NUMBERS, *array.flat[:9]])).astype(array.dtype)
        array.flat[rng.integers(array.size) if rng.random() < 0.8 else slice(None)] = value
    return msgspec.structs.asdict(pack_array(array))


def altered_model(rng):
    stored = msgspec.msgpack.decode(read_container(pick(rng, MODELS)))
    every = list(places(stored))
    arrays = [(holder, key) for holder, key in every if isinstance(holder[key], dict) and "dtype" in holder[key]]
    holder, key = pick(rng, arrays if (move := rng.integers(8)) < 5 else every)
    if move < 5:
        holder[key] = changed_array(rng, holder[key])
    elif move < 7:
        holder[key] = pick(rng, VALUES)
    else:
        del holder[key]
    return msgspec.msgpack.encode(stored)


@functools.cache
def penguins():
    return bw.read_table(TESTS.parent / "examples" / "penguins.csv")[3::20]


def use(model):
    jobs = [model.predict, getattr(model, "predict_proba", model.predict), lambda _: bw.export_python(model)]
    jobs += [lambda _: bw.export_text(model), lambda _: str(bw.rules(model)), lambda rows: bw.explain(model, rows[:2])]
    for job in jobs:
        with contextlib.suppress(bw.BoxwoodError):
            job(penguins())


def check_model(seed, path):
    write_container(altered_model(np.random.default_rng(seed)), path)
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(bw.ModelFileError):
        use(bw.load(path))
        return True
    return False


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "file"


def test_an_altered_model_is_refused_or_works(path):
    opened = []

    @settings(max_examples=400)
    @given(seeds)
    def check(seed):
        opened.append(check_model(seed, path))

    check()
    assert 0.05 < np.mean(opened) < 0.9


@pytest.mark.parametrize(
    ("model", "array", "value"),
    [
        ("CompactTreeClassifier", "estimates", -2),
        ("CHAIDClassifier", "tests.log_p", 1e308),
        ("C45Classifier", "weighted_n_node_samples", np.nan),
        ("ID3Classifier", "class_totals.weight", 0),
    ],
)
def test_figures_that_make_no_sense(path, model, array, value):
    stored = msgspec.msgpack.decode(read_container(next(own for own in MODELS if own.stem == model)))
    cells = unpack_array(msgspec.convert(stored["trees"][0][array], PackedArray))
    stored["trees"][0][array] = pack_array(np.append(cells[:1] * (value != 0), cells[1:] * 0 + value, axis=0))
    write_container(msgspec.msgpack.encode(stored), path)
    with pytest.raises(bw.ModelFileError, match="not a valid model"):
        bw.load(path)


CELLS = ["", " ", "1", "-2.5", "1,234", "1.234,5", "1e999", "9" * 40, "007", "(5)", "$3", "12%", "€", "NA", "?", "-"]
CELLS += ["2026-02-30", "2026-01-31", "31/01/26", "0000-01-01", "9999-12-31T23:59:60+25:00", "1 May 2026", "true", "١٢"]
CELLS += ['"', '""', '"a\nb"', "a", "A ", "Total", "# note", "^x$", "*", "column_1", "İ", "ß", "\0", "\ufeff", "\x85"]
CELLS += [
    "17:05",
    "99:59:59",
    "5 PM",
    "P1DT2H",
    "3 days",
    "Dec-11",
    "2011-12",
    "1/1/55 9:00 +05:30",
    "$ -",
    "'=1",
    "1-5",
]
ARFF = "@relation r\n@attribute a numeric\n@attribute b {x,y}\n@attribute c date\n@data\n1,x,2026-01-01\n{0 2}\n"


@functools.cache
def whole_files():
    table = pl.DataFrame({"a": [1.5, None, 3], "b": ["x", "y", None], "c": [datetime.date(2026, 1, 2)] * 3})
    parquet, workbook = io.BytesIO(), io.BytesIO()
    table.write_parquet(parquet, compression="uncompressed")
    table.write_excel(workbook)
    return parquet.getvalue(), workbook.getvalue(), ARFF.encode(), table.write_csv().encode()


def odd_table(rng):
    if rng.random() < 0.4:
        content = bytearray(pick(rng, whole_files()))
        for _ in range(rng.integers(1, 4)):
            at, bytes_in = rng.integers(len(content)), pick(rng, [rng.bytes(1), b"", pick(rng, CELLS).encode()])
            content[at : at + pick(rng, [0, 1, 1, 1, 9])] = bytes_in
        return bytes(content)
    columns = [[pick(rng, CELLS) for _ in range(rng.integers(1, 4))] for _ in range(rng.integers(1, 5))]
    rows = [[pick(rng, own) for own in columns if rng.random() < 0.98] for _ in range(rng.integers(0, 14))]
    lines = map(pick(rng, ",,;\t|").join, [list("abcd")[: len(columns)]] * (rng.random() < 0.7) + rows)
    return (
        pick(rng, ["\n", "\r\n", "\r"]).join(lines).encode(pick(rng, ["utf-8", "utf-8", "utf-16", "cp1252"]), "replace")
    )


def check_table(seed, path):
    path.write_bytes(odd_table(np.random.default_rng(seed)))
    with warnings.catch_warnings(action="ignore", category=bw.BoxwoodWarning), contextlib.suppress(bw.BoxwoodError):
        assert len(bw.read_table(path))
        return True
    return False


def test_a_stray_null_and_a_broken_arff_heading(path):
    path.write_text("a;b\n" + "1;some words\n" * 9 + "2;x\0\n")
    assert bw.read_table(path).shape == (10, 2)
    path.write_text(ARFF.replace("@relation r", "@relationr"))
    with pytest.raises(bw.BoxwoodError, match="not valid ARFF"):
        bw.read_table(path)


def test_an_odd_table_is_refused_or_read(path):
    read = []

    @settings(max_examples=400)
    @given(seeds)
    def check(seed):
        read.append(check_table(seed, path))

    check()
    assert 0.05 < np.mean(read) < 0.9
