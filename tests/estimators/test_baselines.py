import pickle

import numpy as np
import polars as pl
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import naive_bayes, neighbors

import boxwood as bw

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 1200, 4)) * [1, 2, 3, 4]
amount = X[:, 0] + X[:, 1] + rng.normal(size=1200)
label = np.digitize(amount, [-1, 1])


def test_naive_bayes_is_scikit_learns_on_numbers_and_on_categories():
    weight, codes = rng.integers(1, 4, 1200), np.digitize(X, [-1, 0, 2])
    for ours, theirs, table in (
        (bw.NaiveBayesClassifier(), naive_bayes.GaussianNB(), X),
        (bw.NaiveBayesClassifier(priors=[0.1, 0.2, 0.7]), naive_bayes.GaussianNB(priors=[0.1, 0.2, 0.7]), X),
        (
            bw.NaiveBayesClassifier(alpha=0.3, categorical_features=[0, 1, 2, 3]),
            naive_bayes.CategoricalNB(alpha=0.3),
            codes,
        ),
    ):
        logs = [model.fit(table, label, weight).predict_log_proba(table) for model in (ours, theirs)]
        np.testing.assert_allclose(*logs, rtol=1e-6, atol=1e-7)


def test_naive_bayes_ignores_units_constants_and_what_it_has_not_seen():
    plain = bw.NaiveBayesClassifier().fit(X, label).predict_proba(NEW)
    for scale, offset in ([1e6, 1, 1, 1], 0), ([1e300, 1e-300, 1, 1], [0, 0, 1e7, 0]):
        np.testing.assert_allclose(
            bw.NaiveBayesClassifier().fit(X * scale + offset, label).predict_proba(NEW * scale + offset),
            plain,
            atol=1e-7,
        )
    priors = np.bincount(label) / 1200
    np.testing.assert_allclose(
        bw.NaiveBayesClassifier().fit(np.full((1200, 1), 0.1), label).predict_proba([[7]])[0], priors
    )
    model = bw.NaiveBayesClassifier().fit(pl.DataFrame({"x": X[:, 0], "c": label.astype(str)}), label)
    with pytest.warns(bw.BoxwoodWarning):
        shares = model.predict_proba(pl.DataFrame({"x": [None, 0.5, 1e308], "c": ["new", None, "0"]}))
    np.testing.assert_allclose(
        shares[:2], [priors, bw.NaiveBayesClassifier().fit(X[:, :1], label).predict_proba([[0.5]])[0]]
    )
    assert shares[2].sum() == pytest.approx(1)


def test_naive_bayes_does_not_underflow_or_trust_a_constant_class_blindly():
    wide = rng.normal(size=(60, 3000)) + np.arange(60)[:, None] % 2
    assert bw.NaiveBayesClassifier().fit(wide, np.arange(60) % 2).score(wide, np.arange(60) % 2) == 1
    model = bw.NaiveBayesClassifier().fit([[0], [0], [0], [-1], [0], [1]], list("aaabbb"))
    assert 0.5 < model.predict_proba([[0]])[0, 0] < 0.9


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("repeats", [1, 6], ids=["by tree", "by products"])
def test_neighbours_are_scikit_learns(weights, repeats):
    known, new = np.tile(X, repeats), np.tile(NEW, repeats)
    ours, theirs = bw.KNeighborsRegressor(weights=weights, scale=False), neighbors.KNeighborsRegressor(weights=weights)
    np.testing.assert_allclose(ours.fit(known, amount).predict(new), theirs.fit(known, amount).predict(new))
    ours, theirs = bw.KNeighborsClassifier(weights=weights), neighbors.KNeighborsClassifier(weights=weights)
    expected = theirs.fit(known / known.std(axis=0), label).predict_proba(new / known.std(axis=0))
    np.testing.assert_allclose(ours.fit(known, label).predict_proba(new), expected, atol=1e-6)


@settings(max_examples=150)
@given(samples.seeds, st.sampled_from([0, 3, 70]))
def test_neighbours_follow_the_documented_distance_and_share_the_last_place(seed, levels):
    rng = np.random.default_rng(seed)
    rows, k = rng.choice([3, 40, 1500]), rng.choice([1, 2, 7, 40])
    table = np.column_stack(
        (rng.integers(0, rng.choice([2, 50]), (rows + 20, 2)), rng.integers(0, levels + 1, rows + 20))
    ).astype(float)
    table[:, 2][rng.random(rows + 20) < 0.1 * bool(levels)] = np.nan
    known, y = table[:rows], rng.normal(size=rows)
    new = np.column_stack((table[rows:, :2], rng.choice(known[:, 2], 20)))
    y += 3 * (known[:, 2] > 35)  # or else so many categories would be left out as noise
    model = bw.KNeighborsRegressor(k, scale=False, categorical_features=[2] * bool(levels)).fit(known, y)
    assert rows < 1500 or not len(model.skipped_columns_)
    mismatch = 0 if len(model.skipped_columns_) else 2
    for query, answer in zip(np.nan_to_num(new, nan=-1), model.predict(new), strict=True):
        differs = np.nan_to_num(known[:, 2], nan=-1) != query[2]
        squares = ((known[:, :2] - query[:2]) ** 2).sum(axis=1) + mismatch * differs
        count = min(k, rows)
        last = np.sort(squares)[count - 1]
        inside = y[squares < last]
        assert answer == pytest.approx((inside.sum() + (count - len(inside)) * y[squares == last].mean()) / count)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("columns", [1, 30])
def test_each_row_finds_itself_far_from_zero(scale, columns):
    known = np.tile(np.append(1.8e9 + np.arange(40), 0)[:, None], columns)
    assert bw.KNeighborsClassifier(1, scale=scale).fit(known, range(41)).predict(known).tolist() == [*range(41)]


def test_no_neighbour_votes_twice_at_distances_past_single_precision():
    known = np.arange(6.0)[:, None] * 1e30
    model = bw.KNeighborsRegressor(3, scale=False).fit(known, [1, 2, 6, 50, 60, 70])
    assert model.predict([[-1e30], [6e30]]).tolist() == pytest.approx([3, 60])


@pytest.mark.parametrize("k", [1, 2, 4])
def test_ties_depend_on_neither_row_order_nor_label_spelling(k):
    known, y, queries = (
        np.array([[-1], [1], [-3], [3], [2], [-2]]),
        np.array([0, 1, 2, 2, 0, 1]),
        np.arange(-6, 7)[:, None] / 2,
    )
    expected = bw.KNeighborsClassifier(k).fit(known, y).predict(queries)
    for _ in range(8):
        order, names = rng.permutation(6), rng.permutation(list("abc"))
        model = bw.KNeighborsClassifier(k).fit(known[order], names[y[order]])
        assert model.predict(queries).tolist() == names[expected].tolist()
        assert (model.classes_[model.predict_proba(queries).argmax(axis=1)] == names[expected]).all()


def test_a_missing_number_stands_at_the_mean_and_an_infinite_one_at_the_end():
    model = bw.KNeighborsRegressor(1).fit([[0], [4], [11]], [1, 2, 3])
    assert model.predict([[np.nan], [np.inf], [-np.inf]]).tolist() == [2, 3, 1]


@pytest.mark.parametrize("estimator", [bw.NaiveBayesClassifier, bw.KNeighborsClassifier])
def test_mixed_tables_costs_and_saving(estimator, mixed, tmp_path):
    table, y = mixed
    model = estimator().fit(table, y)
    assert model.score(table, y) > 0.7
    bw.save(model, tmp_path / "m")
    for copy in bw.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert copy.predict_proba(table[table.columns[::-1]]).tobytes() == model.predict_proba(table).tobytes()
    model = estimator(costs=[[0, 1], [10, 0]]).fit(np.zeros((10, 1)), list("AAAAAAAABB"))
    assert (model.predict([[0]])[0], model.predict_proba([[0]])[0, 1]) == ("B", pytest.approx(0.2))
