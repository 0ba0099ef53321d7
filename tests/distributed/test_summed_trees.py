"""Fits that sum over blocks, on Dask's own single-threaded scheduler, beside fits in memory."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import assert_same_tree
from samples import table, target, tree_for, weights
from sklearn.base import clone
from sklearn.model_selection import KFold
from spread import COLUMNS, customers, spread

import boxwood as bw
from boxwood.distributed import shuffle
from boxwood.distributed.histograms import grower
from boxwood.distributed.histograms.blocks import Block, RowSelection
from boxwood.tree.checks import check_tree


@pytest.fixture(autouse=True)
def small_tasks():
    with dask.config.set({"scheduler": "synchronous", "boxwood.rows-per-task": 40}):
        yield


def assert_as_in_memory(model, frame, columns, label, ends, weight=None):
    lazy = spread(frame, ends)
    ours = clone(model).fit(lazy[columns], lazy[label], weight and lazy[weight])
    binned = clone(model).set_params(max_bins=model.max_bins or 256)
    binned.fit(frame[columns], frame[label], weight and frame[weight])
    check_tree(ours.tree_)
    assert ours.schema_ == binned.schema_
    assert_same_tree(ours.tree_, binned.tree_)
    for name in ("n_node_samples", "saw_missing", "weighted_n_node_samples", "impurity"):
        np.testing.assert_allclose(getattr(ours.tree_, name), getattr(binned.tree_, name), rtol=1e-6, atol=1e-12)
    return ours


OPTIONS = [
    {},
    {"max_depth": 4},
    {"max_bins": 5},
    {"max_leaf_nodes": 13},
    {"min_samples_leaf": 7, "min_samples_split": 0.1},
    {"min_weight_fraction_leaf": 0.03},
    {"min_impurity_decrease": 0.002},
    {"ccp_alpha": 0.004},
    {"max_features": 2, "random_state": 3},
    {"categorical_features": ["c"]},
]


@pytest.mark.parametrize("criterion", ["gini", "entropy", "chi_square", "squared_error", "poisson"])
@settings(max_examples=25)
@given(seed=st.integers(0, 2**32 - 1), options=st.sampled_from(OPTIONS), is_weighted=st.booleans())
def test_any_partitioning_gives_the_tree_in_memory(criterion, seed, options, is_weighted):
    rng, rows = np.random.default_rng(seed), 600
    X = table(rng, rows, 4)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(
        y=target(rng, criterion, X), w=weights(rng, rows) if is_weighted else 1
    )
    frame["c"] = rng.integers(0, rng.choice([3, 14]), rows)
    frame = frame.sort_values("y") if seed % 2 else frame
    ends = sorted(rng.integers(0, rows, rng.integers(0, 6)).tolist() * (1 + seed % 3 // 2))
    assert_as_in_memory(tree_for(criterion, **options), frame, list("abcd"), "y", ends, "w" if is_weighted else None)


@pytest.mark.parametrize(
    ("model", "label"),
    [
        (bw.DecisionTreeClassifier(), "tier"),
        (bw.DecisionTreeClassifier(class_weight="balanced", max_depth=6), "tier"),
        (bw.DecisionTreeClassifier(costs=(1 - np.eye(4)) * [[1], [2], [9], [3]], min_samples_leaf=5), "tier"),
        (bw.DecisionTreeClassifier(pruning="pessimistic"), "tier"),
        (bw.DecisionTreeClassifier(monotonic_cst={"amount": 1, "count": 1}), "is_top"),
        (bw.DecisionTreeRegressor(monotonic_cst={"amount": 1, "joined": -1}), "spend"),
        (bw.DecisionTreeRegressor(max_depth=7, max_bins=1000), "offset"),
    ],
)
def test_every_kind_of_column_and_what_only_one_partition_has(model, label):
    frame = customers(1500).assign(is_top=lambda own: own["tier"] == "top", offset=lambda own: 1e9 + own["spend"])
    frame.loc[700:899, ["plan", "joined", "amount"]] = None
    fitted = assert_as_in_memory(model, frame, COLUMNS, label, [0, 10, 10, 700, 900, 1500])
    assert "legacy" in fitted.schema_.column(2).levels


def test_a_wide_level_takes_several_passes_and_a_large_shuffle_several_stages(monkeypatch):
    tables, sum_block = [], grower.DistributedGrower._run_pass

    def counting(self, parents, nodes, pivots, is_searched):
        tables.append(is_searched.sum())
        sum_block(self, parents, nodes, pivots, is_searched)

    monkeypatch.setattr(grower.DistributedGrower, "_run_pass", counting)
    monkeypatch.setattr(grower, "BYTES_PER_PASS", 40_000)  # just over three tables
    monkeypatch.setattr(shuffle, "FAN_OUT", 3)
    assert_as_in_memory(bw.DecisionTreeRegressor(), customers(1900), COLUMNS, "spend", [300, 600, 900, 1200])
    assert max(tables) <= 5
    assert sum(tables) > 40


def test_edges_from_a_sample_do_not_depend_on_the_partitioning():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(210_000, 2)), columns=["a", "b"]).assign(few=rng.integers(0, 3, 210_000))
    frame.loc[77, "few"] = 9
    frame["y"] = frame["a"] * frame["b"] + 1e4 * (frame["few"] == 9)
    with dask.config.set({"boxwood.rows-per-task": 50_000}):
        first, second = (
            bw.DecisionTreeRegressor(max_depth=5).fit(lazy[["a", "b", "few"]], lazy["y"])
            for lazy in (spread(frame, []), spread(frame, [5, 100_000]))
        )
    assert_same_tree(first.tree_, second.tree_)
    assert first.tree_.threshold[0] == 6
    leaves, counts = np.unique(first.apply(frame), return_counts=True)
    assert np.array_equal(first.tree_.n_node_samples[leaves], counts)


@pytest.mark.parametrize("pruning", ["cost_complexity", "reduced_error"])
@pytest.mark.parametrize(("kind", "label"), [(bw.DecisionTreeClassifier, "tier"), (bw.DecisionTreeRegressor, "spend")])
def test_pruning_on_held_out_rows_does_as_well_as_in_memory(kind, label, pruning):
    frame, later = customers(10_000), customers(5000, seed=1)
    lazy, model = spread(frame, [900, 2000]), kind(pruning=pruning, cv=4, max_bins=256)
    with dask.config.set({"boxwood.rows-per-task": 1500}):
        ours = clone(model).fit(lazy[COLUMNS], lazy[label])
    model.fit(frame[COLUMNS], frame[label])
    assert ours.get_n_leaves() == pytest.approx(model.get_n_leaves(), rel=0.6)
    assert ours.score(later, later[label]) > model.score(later, later[label]) - 0.03
    if pruning == "cost_complexity":
        np.testing.assert_allclose(
            ours.pruning_table_["training_error"], model.pruning_table_["training_error"], atol=1e-9
        )
        np.testing.assert_allclose(ours.pruning_table_["cv_error"], model.pruning_table_["cv_error"], rtol=0.2)


@pytest.mark.parametrize(
    ("model", "label"),
    [
        (bw.RandomForestClassifier(20), "tier"),
        (bw.RandomForestClassifier(20, class_weight="balanced", max_samples=0.5, max_bins=300), "tier"),
        (bw.RandomForestRegressor(20, min_samples_leaf=3), "spend"),
        (bw.RandomForestRegressor(20, bootstrap=False, max_features=2, max_leaf_nodes=30), "spend"),
    ],
)
def test_forests_match_those_in_memory_for_any_partitioning(model, label, tmp_path):
    frame, later = customers(3000), customers(5000, seed=1)
    model = clone(model).set_params(random_state=0)
    with dask.config.set({"boxwood.rows-per-task": 500}):
        first, second = (
            clone(model).fit(lazy[COLUMNS], lazy[label]) for lazy in (spread(frame, [3, 3, 1700]), spread(frame, []))
        )
    bw.save(first, tmp_path / "model")
    answers = bw.load(tmp_path / "model").predict(later)
    assert answers.tolist() == pytest.approx(second.predict(later).tolist())
    assert first.score(later, later[label]) > model.fit(frame[COLUMNS], frame[label]).score(later, later[label]) - 0.015


def test_a_bag_draws_rows_by_their_weights():
    weight = np.tile([0.0, 0.5, 3.0, 700.0], 50_000)
    counts = RowSelection(bag_seed=5, rates=np.ones(1)).weights(Block(0, None, weight, weight)).reshape(-1, 4)
    np.testing.assert_allclose(counts.mean(axis=0), [0, 0.5, 3, 700], rtol=0.02)
    np.testing.assert_allclose(counts.var(axis=0)[:3], [0, 0.5, 3], rtol=0.04)


@pytest.mark.parametrize("model", [bw.DecisionTreeClassifier(pruning="cost_complexity"), bw.RandomForestClassifier(5)])
def test_a_table_that_fits_one_task_gives_the_very_model_in_memory(model):
    frame = customers(600)
    lazy, model = spread(frame, [5, 300]), clone(model).set_params(random_state=0, max_bins=256)
    with dask.config.set({"boxwood.rows-per-task": 600}):
        ours = clone(model).fit(lazy[COLUMNS], lazy["tier"])
    model.fit(frame[COLUMNS], frame["tier"])
    assert ours.schema_ == model.schema_
    assert ours.classes_.tolist() == model.classes_.tolist()
    assert np.array_equal(ours.predict_proba(frame), model.predict_proba(frame))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (bw.DecisionTreeRegressor(splits="linear"), "splits"),
        (bw.DecisionTreeRegressor(splitter="random"), "splitter"),
        (bw.DecisionTreeRegressor(criterion="absolute_error"), "criterion"),
        (bw.DecisionTreeRegressor(pruning="cost_complexity", cv=KFold()), "cv"),
        (bw.DecisionTreeRegressor(max_bins=10**6), "max_bins"),
        (bw.DecisionTreeClassifier(class_weight={0: 0}), "class_weight"),
        (bw.RandomForestRegressor(oob_score=True), "oob_score"),
        (bw.RandomForestRegressor(warm_start=True), "warm_start"),
        (bw.RandomForestRegressor(max_bins=None), "max_bins"),
        (bw.RandomForestClassifier(class_weight="balanced_subsample"), "class_weight"),
        (bw.CompactTreeClassifier(), "DecisionTree or a RandomForest"),
        (bw.NaiveBayesClassifier(), "DecisionTree or a RandomForest"),
    ],
)
def test_what_cannot_work_is_refused_by_name(model, name):
    lazy = spread(customers(30), [10])
    with pytest.raises(bw.BoxwoodError, match=name):
        model.fit(lazy[["amount"]], lazy["count"] % 2)


def test_bad_tables_get_clear_errors():
    frame, fit = customers(100), bw.DecisionTreeClassifier().fit
    lazy = spread(frame.assign(mixed=[1.5] * 50 + ["a"] * 50, gap=frame["tier"].mask(frame.index == 60)), [50])
    with dask.config.set({"dataframe.convert-string": False}):
        mixed = spread(frame.assign(mixed=[1.5] * 50 + ["a"] * 50), [50])
    for arguments, message in [
        ((lazy[COLUMNS], lazy["gap"]), "partition 1.*missing.*row 10"),
        ((mixed[["mixed"]], mixed["tier"]), "'mixed' holds a number in one partition and a category"),
        ((lazy[COLUMNS], frame["tier"].to_numpy()), "y must be a Dask column"),
        ((lazy[COLUMNS], lazy[["tier", "count"]]), "Several outputs"),
        ((lazy[COLUMNS], lazy["tier"], -lazy["count"]), "not negative"),
        ((lazy[COLUMNS], lazy["tier"], 0 * lazy["count"]), "above zero"),
        ((lazy[lazy["count"] < 0][COLUMNS], lazy[lazy["count"] < 0]["tier"]), "empty"),
    ]:
        with pytest.raises(bw.BoxwoodError, match=message):
            fit(*arguments)


def test_a_frame_read_from_parquet_and_filtered(tmp_path):
    frame = customers(900)
    dd.from_pandas(frame, npartitions=9).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    lazy, frame = lazy[lazy["count"] > 2], frame[frame["count"] > 2]
    in_memory = bw.DecisionTreeClassifier(max_bins=256).fit(frame[COLUMNS], frame["tier"])
    assert_same_tree(bw.DecisionTreeClassifier().fit(lazy[COLUMNS], lazy["tier"]).tree_, in_memory.tree_)


def test_a_frame_that_changes_between_readings_is_refused():
    frame, sizes = customers(100), iter(range(50, 100))
    lazy = dd.from_map(lambda _: frame[: next(sizes)], [0], meta=frame[:0])
    with pytest.raises(bw.BoxwoodError, match="other rows"):
        bw.DecisionTreeClassifier().fit(lazy[COLUMNS], lazy["tier"])


def test_a_target_that_is_partitioned_differently_is_matched_by_index():
    frame = customers(300)
    X, y = dd.from_pandas(frame[COLUMNS], npartitions=3), dd.from_pandas(frame["tier"], npartitions=5)
    in_memory = bw.DecisionTreeClassifier(max_bins=256).fit(frame[COLUMNS], frame["tier"])
    assert_same_tree(bw.DecisionTreeClassifier().fit(X, y).tree_, in_memory.tree_)


def unevenly_weighted(rows):
    frame = customers(rows).drop(columns="amount")
    frame["weight"] = np.random.default_rng(1).lognormal(sigma=1.5, size=rows)
    return frame, ["count", "plan", "size", "active"]


def test_pessimistic_pruning_counts_uneven_weights_as_in_memory():
    frame, columns = unevenly_weighted(1500)
    model = bw.DecisionTreeClassifier(pruning="pessimistic")
    assert_as_in_memory(model, frame, columns, "tier", [400, 900], "weight")


@pytest.mark.parametrize("is_frequency", [False, True])
def test_the_standard_error_of_a_pruned_size_is_of_the_effective_rows(is_frequency):
    frame, columns = unevenly_weighted(1500)
    if is_frequency:
        frame["weight"] = np.random.default_rng(1).integers(3, 8, len(frame))
    lazy = spread(frame, [400, 900])
    model = bw.DecisionTreeClassifier(pruning="cost_complexity", max_depth=3, cv=3)
    on_dask = clone(model).fit(lazy[columns], lazy["tier"], lazy["weight"])
    in_memory = clone(model).fit(frame[columns], frame["tier"], frame["weight"])

    def rows_behind(fitted):
        error, standard_error = fitted.tree_.size_curve[0, -2:]
        return error * (1 - error) / standard_error**2

    assert rows_behind(on_dask) == pytest.approx(rows_behind(in_memory))
    assert rows_behind(on_dask) > 6000 if is_frequency else rows_behind(on_dask) < 750
