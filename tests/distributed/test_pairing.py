"""On Dask, each row gets its own label and weight, however X and y were made."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import boxwood as bw
from boxwood.distributed.pairing import TARGET, WEIGHT, paired


@pytest.fixture(params=["csv", "parquet"])
def frame(request, tmp_path):
    """Four files of equal length, so that every index value occurs four times."""
    rng = np.random.default_rng(0)
    for number in range(4):
        x = rng.normal(size=200)
        part = pd.DataFrame({"x": x, "y": x > 0, "twice": 2 * x, "w": abs(x), "id": np.arange(200) * 4 + number})
        part["group"] = rng.integers(0, 20, 200)
        getattr(part, f"to_{request.param}")(tmp_path / f"{number}.{request.param}", index=False)
    return getattr(dd, f"read_{request.param}")(str(tmp_path / f"*.{request.param}"))


def columns(frame):
    return frame[["x"]], frame["twice"], frame["w"]


def merged(frame):
    groups = dd.from_pandas(pd.DataFrame({"group": range(20), "name": range(20)}), npartitions=3)
    return frame.merge(groups, on="group", broadcast=False)


UNTUNED = {"optimization.tune.active": False}  # without this, Dask cannot persist a few columns of Parquet
WAYS = {
    "one frame": columns,
    "X persisted": lambda f: (f[["x"]].persist(), f["twice"], f["w"]),
    "y persisted": lambda f: (f[["x"]], f["twice"].persist(), f["w"]),
    "persisted together": lambda f: dask.persist(*columns(f)),
    "persisted apart": lambda f: [part.persist() for part in columns(f)],
    "filled and persisted apart": lambda f: [part.persist() for part in columns(f.fillna(0))],
    "X persisted from a persisted frame": lambda f: (f.persist().fillna(0)[["x"]].persist(), *columns(f.persist())[1:]),
    "other partitions": lambda f: (
        f[["x"]].repartition(npartitions=7),
        f["twice"].repartition(npartitions=3),
        f["w"].repartition(npartitions=1),
    ),
    "empty partitions": lambda f: (
        f[f["id"] % 4 == 1][["x"]].persist(),
        f[f["id"] % 4 == 1]["twice"],
        f[f["id"] % 4 == 1]["w"].repartition(npartitions=2),
    ),
    "arrays": lambda f: (f[["x"]], f["twice"].to_dask_array(lengths=True).rechunk(300), f["w"].to_dask_array()),
    "merged": lambda f: columns(merged(f)),
    "merged and persisted together": lambda f: dask.persist(*columns(merged(f))),
    "shuffled": lambda f: columns(f.shuffle("group", ignore_index=True)),
    "sorted on a repeating column": lambda f: columns(f.set_index("group")),
    "indexed apart": lambda f: (f.set_index("id")[["x"]].persist(), *columns(f.set_index("id"))[1:]),
}


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
@pytest.mark.parametrize("way", WAYS)
def test_each_row_gets_its_own_target_and_weight(frame, way, scheduler):
    with dask.config.set(scheduler=scheduler):
        with dask.config.set(UNTUNED):
            X, y, weight = WAYS[way](frame)
        found = paired(X, y, weight)
        rows = pd.concat(dask.compute(*found.partitions))
    assert len(rows) == len(X) == found.n_counted == sum(found.lengths)
    np.testing.assert_allclose(rows[TARGET].to_numpy(), 2 * rows["x"].to_numpy())
    np.testing.assert_allclose(rows[WEIGHT].to_numpy(), abs(rows["x"].to_numpy()))


@pytest.mark.parametrize("rows_per_task", [100, 1000])
def test_persisting_changes_no_tree(frame, rows_per_task):
    X, y = frame[["x"]], frame["y"]
    with dask.config.set({"boxwood.rows-per-task": rows_per_task} | UNTUNED):
        expected = bw.DecisionTreeClassifier(max_bins=1024).fit(X, y)
        for given in (X.persist(), y), dask.persist(X, y):
            model = bw.DecisionTreeClassifier(max_bins=1024).fit(*given)
            assert model.get_n_leaves() == 2
            assert bw.export_text(model) == bw.export_text(expected)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda f: (f[["x"]].sample(frac=1.0, random_state=0), f["y"]), "indexes differ"),
        (lambda f: (f[["x"]].sample(frac=1.0, random_state=0).persist(), f["y"]), "indexes differ"),
        (lambda f: (f[f["x"] > 0][["x"]].reset_index(drop=True), f["y"]), "indexes differ"),
        (lambda f: (f[["x"]].partitions[:2], f["y"]), "X has 400 rows, and y has 800"),
        (lambda f: (merged(f)[["x"]].persist(), merged(f)["y"]), "no fixed order"),
        (lambda f: (merged(f)[["x"]].persist(), merged(f)["y"].persist()), "no fixed order"),
        (lambda f: (f.set_index("group")[["x"]].persist(), f.set_index("group")["y"]), "no fixed order"),
    ],
)
def test_rows_that_cannot_be_paired_are_refused(frame, make, cause):
    with pytest.raises(bw.BoxwoodError, match=cause):
        bw.DecisionTreeClassifier().fit(*make(frame))


@pytest.mark.parametrize(
    "reorder",
    [
        lambda f: merged(f).dropna(),
        lambda f: merged(f).repartition(npartitions=2),
        lambda f: f.sort_values("group").reset_index(drop=True),
    ],
)
def test_columns_persisted_apart_after_a_hidden_shuffle_are_refused(frame, reorder):
    with dask.config.set(UNTUNED):
        X, y, _ = (part.persist() for part in columns(reorder(frame)))
    with pytest.raises(bw.BoxwoodError, match="no fixed order"):
        bw.DecisionTreeRegressor().fit(X, y)


def test_a_frame_whose_partitions_dask_miscounted_is_refused(frame):
    X = frame[["x"]].persist()
    if len(X.expr.operand("keys")) == X.npartitions:
        assert bw.DecisionTreeClassifier(max_bins=1024).fit(X, frame["y"]).get_n_leaves() == 2
        return
    with pytest.raises(bw.BoxwoodError, match="Persist the whole frame"):
        bw.DecisionTreeClassifier().fit(X, frame["y"])


@pytest.mark.parametrize(("kind", "target"), [(bw.DecisionTreeClassifier, "y"), (bw.DecisionTreeRegressor, "twice")])
def test_score_compares_each_answer_with_its_own_target(frame, kind, target):
    rows = frame.compute()
    model = kind().fit(rows[["x"]], rows[target])
    shuffled = merged(frame)
    assert model.score(shuffled[["x"]], shuffled[target], shuffled["w"]) == pytest.approx(1)
