import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import boxwood as bw
from boxwood.runtime import memory


@pytest.fixture
def table():
    return pl.DataFrame({"x": np.arange(300) % 17, "y": np.arange(300) % 17 > 8, "year": [2025] * 100 + [2026] * 200})


def test_a_folder_or_a_pattern_of_parquet_is_one_table(table, tmp_path):
    table[:100].write_parquet(tmp_path / "a.parquet")
    table[100:].cast({"x": float})[["y", "year", "x"]].write_parquet(tmp_path / "b.parquet")
    table[:0].write_parquet(tmp_path / "c.parquet")
    (tmp_path / "_SUCCESS").touch()
    for path in (tmp_path, tmp_path / "*.parquet"):
        assert_frame_equal(bw.read_table(path), table.cast({"x": float}))
    table.drop("x").write_parquet(tmp_path / "d.parquet")
    with pytest.raises(bw.BoxwoodError, match=r"only one of a\.parquet and d\.parquet has 'x'"):
        bw.read_table(tmp_path)
    with pytest.raises(bw.BoxwoodError, match="no files"):
        bw.read_table(tmp_path / "*.pq")


def test_folders_named_for_values_are_columns(table, tmp_path):
    for (year,), part in table.group_by("year"):
        (tmp_path / "run=1" / f"year={year}").mkdir(parents=True)
        part.drop("year").write_parquet(tmp_path / "run=1" / f"year={year}" / "0.parquet")
    assert_frame_equal(bw.read_table(tmp_path / "run=1"), table)


def test_no_file_of_a_set_is_overwritten(table, run):
    table.write_parquet("a.parquet")
    for data in (".", "*.parquet"):
        assert "would overwrite" in run("fit", data, "--target", "y", "--out", "a.parquet").err


@pytest.mark.parametrize(("name", "free"), [("t.parquet", 1000), ("t.csv", 1000), ("t.csv", 20_000)])
def test_a_table_that_will_not_fit_names_the_option(table, run, monkeypatch, name, free):
    table.write_parquet("t.parquet"), table.write_csv("t.csv")
    assert memory.free_memory(1) > memory.LEAST_TO_CHECK
    monkeypatch.setattr(memory, "LEAST_TO_CHECK", 0)
    monkeypatch.setattr(memory, "free_memory", lambda _: free)
    result = run("fit", name, "--target", "y")
    assert result.status == 1
    assert "--cluster local" in result.err
