"""On worker processes, over loopback."""

import json
import subprocess
import sys

import dask
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from naive import assert_same_tree
from sklearn.base import clone
from spread import COLUMNS, customers, spread

import boxwood as bw
from boxwood.runtime.progress import watch_progress


@pytest.fixture(scope="module")
def client():
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster,
        Client(cluster) as client,
        dask.config.set({"boxwood.rows-per-task": 200}),
    ):
        yield client


def boxwood(*arguments, folder):
    command = [sys.executable, "-m", "boxwood", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=folder)


def test_a_tree_equals_the_one_in_memory_and_answers_lazily(client):
    frame = customers(4000).sort_values("tier")
    lazy, model = spread(frame, [0, 1000, 1000, 2500]), bw.DecisionTreeClassifier(max_bins=256, min_samples_leaf=2)
    ours = clone(model).fit(lazy[COLUMNS], lazy["tier"])
    assert_same_tree(ours.tree_, model.fit(frame[COLUMNS], frame["tier"]).tree_)
    assert np.array_equal(ours.predict_proba(lazy).compute(), model.predict_proba(frame))


@pytest.mark.parametrize("model", [bw.DecisionTreeRegressor(), bw.RandomForestRegressor(2, random_state=0, n_jobs=1)])
def test_killing_a_worker_changes_nothing(client, model):
    client.wait_for_workers(2)
    lazy, killed = spread(customers(8000), [2000, 4000, 6000]), []
    undisturbed = clone(model).fit(lazy[COLUMNS], lazy["spend"])

    def kill_once(_):
        if not killed:
            holder = max(client.has_what().items(), key=lambda pair: len(pair[1]))[0]
            [pid] = client.run(lambda: psutil.Process().pid, workers=[holder]).values()
            psutil.Process(pid).kill()
            killed.append(pid)

    with watch_progress(kill_once):
        model.fit(lazy[COLUMNS], lazy["spend"])
    assert killed
    for ours, theirs in zip(model.stored()[0], undisturbed.stored()[0], strict=True):
        assert_same_tree(ours, theirs)
        assert np.array_equal(ours.value, theirs.value)


def test_rows_keep_their_labels_when_persisted_or_merged_on_workers(client):
    frame = customers(2000).assign(label=lambda own: own["count"] > 5)
    lazy = spread(frame, [500, 1000, 1500]).reset_index(drop=True)
    merged = lazy.merge(spread(frame[["active"]].drop_duplicates(), [1]), on="active", broadcast=False)
    for X, y in (
        (lazy[["count"]].persist(), lazy["label"].repartition(npartitions=3)),
        dask.persist(lazy[["count"]], lazy["label"]),
        (merged[["count"]], merged["label"]),
    ):
        assert bw.DecisionTreeClassifier().fit(X, y).get_n_leaves() == 2


@pytest.fixture
def files(tmp_path):
    table = pl.from_pandas(customers(3000).drop(columns="spend")).with_row_index("id").sort("tier")
    table = table.with_columns(table["tier"].set(table["id"] % 500 == 7, None))
    table = table.with_columns(table["active"].set(table["id"] % 9 == 0, None), table["size"].cast(str))
    (tmp_path / "data").mkdir()
    for number, part in enumerate(table.iter_slices(800)):
        part.write_parquet(tmp_path / "data" / f"{number}.parquet")
    table.write_csv(tmp_path / "whole.csv")
    return tmp_path


@pytest.mark.parametrize(("data", "is_local"), [("data/*.parquet", False), ("whole.csv", True)])
def test_the_command_line_fits_and_predicts_as_without_a_cluster(client, files, data, is_local):
    cluster = "--cluster", "local" if is_local else client.scheduler.address
    fit = "fit", data, "--target", "tier", "--model", "cart", "--set", "max_bins=256", "--json", "--out", "model"
    alone, together = boxwood(*fit, folder=files), boxwood(*fit, *cluster, folder=files)
    assert together.returncode == 0, together.stderr
    assert "Dropped 6 rows" in together.stderr
    ours, theirs = json.loads(together.stdout), json.loads(alone.stdout)
    assert ours.pop("score")["value"] == pytest.approx(theirs.pop("score")["value"], abs=0.06)
    assert ours == theirs
    alone, together = (boxwood("predict", "model", data, *more, folder=files) for more in ((), cluster))
    assert together.stdout == alone.stdout
    assert len(together.stdout.splitlines()) == 3001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["data", "--cluster", "local", "--model", "compact"], "cart or forest"),
        (["data", "--cluster", "local", "--trace"], "--trace"),
        (["whole.csv", "--cluster", "scheme://nowhere"], "read Parquet"),
        (["data", "--cluster", "scheme://nowhere"], "--cluster takes local"),
    ],
)
def test_mistakes_are_named(files, options, message):
    result = boxwood("fit", *options, "--target", "tier", folder=files)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
