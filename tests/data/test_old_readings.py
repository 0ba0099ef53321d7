"""Models that version 0.2.0 saved, with its answers, on columns that are now read in another way."""

import datetime
import json
from pathlib import Path

import polars as pl
import pytest
from engines import assert_agrees, in_python

import boxwood as bw

SAVED = Path(__file__).with_name("saved_by_0_2_0")
pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")


@pytest.mark.parametrize("name", ["command", "library"])
def test_percentages_years_times_and_bands_are_read_as_they_were(name, tmp_path):
    expected = json.loads((SAVED / "answers.json").read_text())[name]
    bw.save(bw.load(SAVED / f"{name}.boxwood"), tmp_path / "again")
    for model in bw.load(SAVED / f"{name}.boxwood"), bw.load(tmp_path / "again"):
        table = bw.read_table(SAVED / "table.csv", like=model)
        assert table["rate"].max() == 45
        assert model.predict(table).tolist() == expected
        assert_agrees(model, table, in_python)
        # Read without the model, percentages are shares, and times and months are typed.
        unaided = bw.read_table(SAVED / "table.csv").with_columns(table["born"])
        assert model.predict(unaided).tolist() == expected


def test_times_and_durations_are_still_seconds(tmp_path):
    model = bw.load(SAVED / "seconds.boxwood")
    typed = pl.DataFrame({"at": [datetime.time(9), datetime.time(20)], "took": [datetime.timedelta(hours=30)] * 2})
    (tmp_path / "new.csv").write_text("at,took\n09:00,30:00:00\n20:00,30:00:00\n")
    for table in typed, [[32_400, 108_000], [72_000, 108_000]], bw.read_table(tmp_path / "new.csv", like=model):
        assert model.predict(table).tolist() == [0, 5]
