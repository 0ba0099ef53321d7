import _thread
import pickle
import signal
import threading

import naive
import numpy as np
import polars as pl
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import ensemble

import boxwood as bw
from boxwood.growers.histogram import dense
from boxwood.runtime.progress import watch_progress
from boxwood.tree.checks import check_tree

BINNED = ("gini", "entropy", "squared_error")
rng = np.random.default_rng(0)
X = rng.normal(size=(1500, 6))
amount = X[:, 0] - X[:, 1] + np.sin(2 * X[:, 2]) + 0.3 * rng.normal(size=1500)
label = np.digitize(amount, [-1, 1])


def forest_for(criterion, *arguments, **options):
    kind = bw.RandomForestClassifier if criterion in samples.CLASSIFYING else bw.RandomForestRegressor
    return kind(*arguments, criterion=criterion, **{"random_state": 0, **options})


def answers(model, table):
    return getattr(model, "predict_proba", model.predict)(table)


@settings(max_examples=200)
@given(samples.seeds, st.sampled_from(BINNED))
def test_every_split_of_a_binned_tree_is_the_exact_growers_best(seed, criterion):
    rng = np.random.default_rng(seed)
    X = samples.table(rng, rng.integers(2, 250), rng.choice([1, 3, 6, 70]))
    y, weight = samples.target(rng, criterion, X), samples.weights(rng, len(X))
    leaf = {"min_samples_leaf": rng.choice([1, 1, 5])}
    forest = forest_for(criterion, 1, bootstrap=False, max_features=None, max_depth=5, **leaf).fit(X, y, weight)
    [model] = forest.estimators_
    tree, passes = model.tree_, model.decision_path(X).toarray() > 0
    check_tree(tree)
    assert passes.sum(axis=0).tolist() == tree.n_node_samples.tolist()
    for node in np.flatnonzero(tree.depth < 5):
        rows = passes[:, node]
        stump = samples.tree_for(criterion, max_depth=1, **leaf).fit(X[rows], y[rows], weight[rows]).tree_
        assert (tree.n_children[node], tree.impurity[node]) == (stump.n_children[0], pytest.approx(stump.impurity[0]))
        assert tree.gain[node] * weight.sum() == pytest.approx(stump.gain[0] * weight[rows].sum(), abs=1e-9)


@settings(max_examples=150)
@given(samples.seeds, st.sampled_from(BINNED), st.sampled_from([{}, {"min_samples_leaf": 3}, {"splitter": "random"}]))
def test_a_sparse_table_gives_the_trees_of_its_dense_copy(seed, criterion, options):
    rng = np.random.default_rng(seed)
    X = samples.table(rng, rng.integers(2, 250), 8)
    X[(rng.random(X.shape) < rng.random(8)) | (np.arange(len(X)) == 0)[:, None]] = 0
    y, weight = samples.target(rng, criterion, X), rng.integers(1, 4, len(X))
    y = y if criterion in samples.CLASSIFYING else y + rng.normal(size=len(y))  # so that no gains tie
    thin, full = (
        forest_for(criterion, 3, max_features=3, max_depth=4, **options).fit(layout(X), y, weight).forest_.trees
        for layout in (sparse.csr_array, np.asarray)
    )
    for ours, theirs in zip(thin, full, strict=True):
        check_tree(ours)
        assert ours.gain[0] == pytest.approx(theirs.gain[0])
        if ours.n_node_samples.min() > 5:
            assert ours.threshold.tolist() == theirs.threshold.tolist()


@settings(max_examples=40)
@given(samples.seeds, st.sampled_from(BINNED), st.sampled_from([2, 5, 12, 100]))
def test_a_limit_on_leaves_gives_the_best_first_tree(seed, criterion, leaves):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 40, (800, 3)).astype(float)
    y, weight = samples.target(rng, criterion, X / 10), rng.uniform(0.5, 2, 800)
    limits = {"max_leaf_nodes": leaves, "min_samples_leaf": 9}
    [ours] = forest_for(criterion, 1, bootstrap=False, max_features=None, **limits).fit(X, y, weight).forest_.trees
    exact = samples.tree_for(criterion, **limits).fit(X, y, weight).tree_
    assert (ours.n_leaves, ours.gain.sum()) == (exact.n_leaves, pytest.approx(exact.gain.sum()))


def test_a_wide_forest_answers_many_rows_as_it_does_one():
    table = np.random.default_rng(0).normal(size=(1500, 700))
    model = bw.RandomForestClassifier(3, random_state=0).fit(table, label)
    assert model.predict_proba(table)[:9].tolist() == model.predict_proba(table[:9]).tolist()


def test_bins_are_finest_at_the_ends_of_a_column():
    x = np.arange(50_000.0)
    model = bw.RandomForestRegressor(1, bootstrap=False).fit(x[:, None], np.random.default_rng(0).normal(size=50_000))
    [tree] = model.forest_.trees
    widths = np.diff([0, *np.sort(tree.threshold[tree.feature == 0]), 50_000])
    assert widths[0] < 10 > widths[-1]
    assert widths.max() < 2 * 50_000 / 256


@pytest.mark.parametrize("max_bins", [2, 16, 256])
def test_a_sparse_forest_routes_rows_as_it_counted_them(max_bins):
    thin = sparse.csr_array(np.where(np.abs(X) < 0.5, 0, np.where(X > 2, np.nan, X)))
    costs = [[0, 0.3, 1], [0.7, 0, 1.1], [1, 3, 0]]
    model = bw.RandomForestClassifier(5, max_bins=max_bins, costs=costs, random_state=0).fit(thin, label)
    for tree, rows, leaves in zip(model.forest_.trees, model.estimators_samples_, model.apply(thin).T, strict=True):
        counts = np.bincount(leaves[rows], minlength=tree.node_count)
        np.testing.assert_allclose(counts, tree.sample_weight * (tree.n_children == 0))
        assert len(np.unique(tree.threshold[tree.feature == 0])) <= max(max_bins, 3)


@settings(max_examples=100)
@given(
    samples.seeds,
    st.sampled_from(BINNED),
    st.sampled_from([{}, {"splitter": "random"}, {"splits": "quadratic"}, {"max_bins": None}, {"max_bins": 4}]),
)
def test_a_forest_answers_with_the_mean_of_its_trees_and_counts_its_bags(seed, criterion, options):
    rng = np.random.default_rng(seed)
    X = samples.table(rng, rng.integers(2, 600), 4)
    y, leaf = samples.target(rng, criterion, X), rng.choice([1, 4])
    model = forest_for(criterion, 4, min_samples_leaf=leaf, **options).fit(X, y, samples.weights(rng, len(X)))
    new = np.vstack(
        [samples.table(rng, 50, 4), np.tile(model.forest_.trees[0].threshold[:30, None], 4), [[np.inf] * 4]]
    )
    np.testing.assert_allclose(
        answers(model, new), np.mean([answers(tree, new) for tree in model.estimators_], axis=0), atol=1e-12
    )
    for tree, rows, leaves in zip(model.forest_.trees, model.estimators_samples_, model.apply(X).T, strict=True):
        check_tree(tree)
        is_leaf = tree.n_children == 0
        assert (
            np.bincount(leaves[rows], minlength=len(is_leaf))[is_leaf].tolist() == tree.sample_weight[is_leaf].tolist()
        )
        assert tree.n_node_samples.min() >= min(leaf, len(set(rows)))


def test_large_tables_whose_codes_are_moved_and_whose_growth_is_resumed():
    X = np.random.default_rng(0).integers(0, 200, (30_000, 13)).astype(float)
    y = (X[:, 0] + X[:, 12] + X[:, 5] % 7) // 60
    assert X.size > dense.CACHED_BYTES
    model = bw.RandomForestClassifier(1, bootstrap=False, random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    chain = np.arange(250.0).repeat(1700)[:, None].repeat(2, axis=1)
    calls = []
    with watch_progress(calls.append):
        assert (
            bw.RandomForestRegressor(1, bootstrap=False).fit(chain, chain[:, 0] % 2).score(chain, chain[:, 0] % 2) == 1
        )
    assert calls == [1]


@pytest.mark.parametrize("options", [{}, {"splitter": "random"}, {"splits": "linear"}, {"max_bins": None}], ids=str)
@pytest.mark.parametrize(("criterion", "y"), [("gini", label), ("squared_error", amount)], ids=["classes", "amounts"])
def test_the_same_bits_on_any_number_of_threads(criterion, y, options):
    models = [forest_for(criterion, 20, n_jobs=jobs, oob_score=True, **options).fit(X, y) for jobs in (1, 2, 8)]
    assert len({(answers(model, X).tobytes(), model.oob_score_) for model in models}) == 1
    assert models[0].oob_score_ > 0.75


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor"])
def test_has_scikit_learns_parameters_and_its_accuracy(name):
    y = label if "Class" in name else amount
    ours, theirs = (getattr(home, name)(40, oob_score=True, random_state=0).fit(X, y) for home in (bw, ensemble))
    assert ours.get_params().items() >= theirs.get_params().items()
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.02)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.03)
    assert ours.decision_path(X)[0].shape == (len(X), ours.decision_path(X)[1][-1])


def test_out_of_bag_answers_come_from_the_trees_that_did_not_see_the_row():
    weight = np.array([1, 1, 1, 0, 1, 1, 1])
    with pytest.warns(bw.BoxwoodWarning, match="Every tree saw"):
        model = bw.RandomForestRegressor(2, oob_score=lambda y, _: len(y), random_state=0).fit(
            X[:7], amount[:7], weight
        )
    for row, answer in enumerate(model.oob_prediction_):
        blind = [
            tree for tree, rows in zip(model.estimators_, model.estimators_samples_, strict=True) if row not in rows
        ]
        np.testing.assert_allclose(answer, np.mean([tree.predict(X[[row]]) for tree in blind] or [np.nan]))
    assert model.oob_score_ == np.isfinite(model.oob_prediction_).sum() - 1


def test_an_id_column_cannot_win_out_of_bag():
    rng = np.random.default_rng(1)
    y = X[:, 0] + 2 * rng.normal(size=1500) > 0
    table = pl.DataFrame(
        {
            "signal": X[:, 0] > 0,
            "row": range(1500),
            "code": np.arange(1500).astype(str),
            "batch": rng.integers(0, 300, 1500).astype(str),
        }
    )
    model = bw.RandomForestClassifier(60, oob_score=True, random_state=0).fit(table, y)
    signal, *ids = bw.oob_importance(model, table, y)
    assert model.feature_importances_.argmax() != 0
    assert signal > 4 * max(np.abs(ids))
    assert model.oob_score_ < 0.66
    with pytest.raises(bw.BoxwoodError, match="not the ones"):
        bw.oob_importance(model, table[:900], y[:900])


def test_many_categories_that_matter_are_learnt_and_print_as_sets():
    level = np.arange(50_000) % 5000
    table = pl.DataFrame({"c": level.astype(str)})
    assert bw.RandomForestClassifier(5, random_state=0).fit(table, level % 3).score(table, level % 3) == 1
    model = bw.RandomForestRegressor(1, bootstrap=False).fit(pl.DataFrame({"c": list("abc") * 30}), [0, 9, 1] * 30)
    assert "c is a or c" in bw.export_text(model.estimators_[0])
    with pytest.warns(bw.BoxwoodWarning, match="1 row in column 'c'"):
        assert model.predict(pl.DataFrame({"c": ["b", "new"]}))[0] == 9


def test_bins_hide_no_narrow_signal_in_a_heavy_tail():
    x = np.sort(np.random.default_rng(0).standard_cauchy(60_000))
    y = np.zeros(60_000, int)
    y[30_011:30_050], y[-20:] = 1, 2
    assert bw.RandomForestClassifier(9, random_state=0).fit(x[:, None], y).score(x[:, None], y) == 1


@pytest.mark.parametrize(
    "values", [(20250303, 20250304), (1e-9, 5e-9), (2.0, np.inf), (-1e308, 1e308), (1.0, np.nan)], ids=str
)
@pytest.mark.parametrize("y", [(1e-9, 3e-9), (1e8, 1e8 + 1), (1e200, 3e200), (3.3, 3.3), (1e308, 1.5e308)], ids=str)
def test_close_or_extreme_values(values, y):
    table = np.array(values)[:, None]
    model = bw.RandomForestRegressor(7, random_state=0).fit(table.repeat(30, axis=0), np.repeat(y, 30))
    assert model.predict(table).tolist() == list(y)


def test_costs_class_weights_and_label_types():
    table, y = np.zeros((200, 1)), np.array(["A"] * 160 + ["B"] * 40)
    model = bw.RandomForestClassifier(costs=[[0, 1], [10, 0]], random_state=0).fit(table, y)
    assert (model.predict(table)[0], model.predict_proba(table)[0, 1]) == ("B", pytest.approx(0.2, abs=0.02))
    for options in (
        {"class_weight": "balanced"},
        {"class_weight": "balanced_subsample"},
        {"class_weight": {"B": 4}, "bootstrap": False},
    ):
        shares = bw.RandomForestClassifier(random_state=0, **options).fit(table, y).predict_proba(table)
        assert shares[0, 1] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "absolute_error"},
        {"max_leaf_nodes": 9},
        {"ccp_alpha": 0.05},
        {"max_samples": 0.1},
        {"min_impurity_decrease": 0.02},
    ],
    ids=str,
)
def test_other_criteria_and_limits_agree_with_scikit_learn(options):
    ours, theirs = (
        home.RandomForestRegressor(10, random_state=0, **options).fit(X[:500], amount[:500]) for home in (bw, ensemble)
    )
    assert ours.score(X[500:], amount[500:]) == pytest.approx(theirs.score(X[500:], amount[500:]), abs=0.08)
    assert ours.forest_.n_leaves == pytest.approx(sum(tree.get_n_leaves() for tree in theirs), rel=0.15)


def test_monotone_sparse_and_several_outputs():
    probes = X[:1].repeat(50, axis=0)
    probes[:, 2] = np.linspace(-3, 3, 50)
    model = bw.RandomForestClassifier(5, monotonic_cst=[0, 0, 1, 0, 0, 0], random_state=0).fit(X, amount > 0)
    assert (np.diff(model.predict_proba(probes)[:, 1]) >= 0).all()
    thin, y = np.maximum(X, 0), np.column_stack((label, X[:, 3] > 0))
    model = bw.RandomForestClassifier(30, oob_score=True, random_state=0).fit(sparse.csr_array(thin), y)
    assert model.oob_decision_function_.shape == (1500, 3, 2)
    assert (model.predict(sparse.csr_array(thin)) == model.predict(thin)).all()
    assert (model.predict(thin) == y).mean() > 0.95


def test_sums_of_columns_help_on_a_slanted_boundary():
    y = X[:, :3] @ [1, -1, 1] > 0
    plain, oblique = (
        bw.RandomForestClassifier(30, splits=splits, random_state=0).fit(X[:400], y[:400])
        for splits in ("axis", "linear")
    )
    assert oblique.score(X[400:], y[400:]) > plain.score(X[400:], y[400:]) + 0.03


def test_warm_start_gives_the_forest_of_one_fit(mixed):
    model = bw.RandomForestClassifier(3, warm_start=True, random_state=0).fit(*mixed)
    whole = bw.RandomForestClassifier(8, random_state=0).fit(*mixed)
    assert naive.same_partition(
        model.set_params(n_estimators=8).fit(*mixed).apply(mixed[0])[:, 7], whole.apply(mixed[0])[:, 7]
    )


@pytest.mark.parametrize("options", [{}, {"splits": "linear"}], ids=str)
def test_saving_and_pickling_keep_everything(mixed, tmp_path, options):
    model = bw.RandomForestClassifier(30, oob_score=True, random_state=0, **options).fit(*mixed)
    bw.save(model, tmp_path / "m")
    for copy in bw.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert copy.predict_proba(mixed[0]).tobytes() == model.predict_proba(mixed[0]).tobytes()
        assert (copy.oob_score_, copy.feature_importances_.tolist()) == (
            model.oob_score_,
            model.feature_importances_.tolist(),
        )
        assert bw.oob_importance(copy, *mixed).tolist() == bw.oob_importance(model, *mixed).tolist()


def test_progress_is_shown_when_asked_for(capsys):
    bw.RandomForestRegressor(3, verbose=1, n_jobs=1).fit(X, amount)
    assert "of 3 trees" in capsys.readouterr().err


@pytest.fixture
def interruptible():
    """A shell starts a background job with interrupts ignored, and the fit would then never end."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_an_interrupt_stops_every_thread():
    model, shares = bw.RandomForestRegressor(10**6, n_jobs=3), []

    def interrupt(share):
        shares.append(share)
        if threading.current_thread() is threading.main_thread():
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt), watch_progress(interrupt):
        model.fit(X, amount)
    assert len(shares) == 1
    assert not hasattr(model, "forest_")
