"""A table is read on Dask as it is in memory."""

import datetime

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import boxwood as bw
from boxwood.data.dialect import ReadOptions
from boxwood.data.files import delimited
from boxwood.data.files.opening import open_in_parts
from boxwood.data.files.spooling import spool

SPREADS = {
    "from_pandas": lambda frame: dd.from_pandas(frame, npartitions=3),
    "from_map": lambda frame: dd.from_map(lambda at: frame[at : at + 20], [0, 20, 40], meta=frame[:0]),
}


@pytest.mark.parametrize("spread", SPREADS.values(), ids=SPREADS)
def test_columns_of_objects_keep_their_kinds(spread):
    steps = np.arange(60)
    objects = {
        "flag": [None if step < 25 else bool(step % 2) for step in steps],
        "day": [datetime.date(2026, 1, 1) + datetime.timedelta(int(step)) for step in steps],
        "time": [datetime.time(step % 24, 5) for step in steps],
        "count": [None if step % 7 == 0 else int(step) for step in steps],
        "word": ["True", "False"] * 30,
        "band": ["5-9"] * 20 + ["10-14"] * 20 + ["15+"] * 20,
    }
    frame = pd.DataFrame(objects, dtype=object).assign(y=steps % 2 + (steps > 40))
    lazy, names = spread(frame), list(objects)
    with dask.config.set(scheduler="synchronous"):
        model = bw.DecisionTreeClassifier().fit(lazy[names], lazy["y"])
        assert model.predict(lazy[names]).compute().tolist() == frame["y"].tolist()
    assert model.schema_ == bw.DecisionTreeClassifier().fit(frame[names], frame["y"]).schema_


@pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")
def test_a_text_file_is_spooled_as_it_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BYTES_AT_ONCE", 300)
    rows = [
        "empty;code;day;amount;answer;rate",
        *[";7;03/04/2026;1.125;yes;5%"] * 50,
        *["late;007;13/04/2026;0,5;Yes;7%"] * 60,
    ]
    (tmp_path / "table.csv").write_text("\n".join(rows))
    whole = bw.read_table(tmp_path / "table.csv")
    folder, dialect = spool(open_in_parts(tmp_path / "table.csv", ReadOptions(), None), whole.columns, tmp_path)
    assert len(list(folder.iterdir())) > 3
    assert_frame_equal(bw.read_table(folder), pl.DataFrame(whole))
    assert dialect == whole.dialect
