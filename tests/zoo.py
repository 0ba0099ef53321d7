"""Random models of every kind on an awkward table, and rows that probe their edges."""

import datetime

import numpy as np
import polars as pl
from sklearn.base import is_classifier

import boxwood as bw

PLANS = ["it's", "</script>", 'a"b', "It's", "x, y", "back\\slash", "%s", "naïve", "'; DROP TABLE t; --"]
SIZES = ["small", "medium", "large", "huge"]
TREES = {
    "cart": lambda: bw.DecisionTreeClassifier(max_leaf_nodes=25),
    "cart with costs": lambda: bw.DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
    "regression": lambda: bw.DecisionTreeRegressor(max_leaf_nodes=30),
    "linear": lambda: bw.DecisionTreeRegressor(max_leaf_nodes=12, splits="linear"),
    "quadratic": lambda: bw.DecisionTreeClassifier(max_leaf_nodes=12, splits="quadratic"),
    "compact": lambda: bw.CompactTreeClassifier(max_leaf_nodes=7, effort=0),
    "id3": lambda: bw.ID3Classifier(max_depth=3),
    "c45": lambda: bw.C45Classifier(max_depth=4, pruning=None),
    "c45 with costs": lambda: bw.C45Classifier(max_depth=3),
    "chaid": lambda: bw.CHAIDClassifier(alpha_split=1.0, alpha_merge=0.5, bonferroni=False, max_depth=3),
    "chaid regression": lambda: bw.CHAIDRegressor(alpha_split=1.0, bonferroni=False, max_depth=3),
    "one leaf": lambda: bw.DecisionTreeClassifier(min_samples_leaf=1000),
}
MODELS = TREES | {
    "forest": lambda: bw.RandomForestClassifier(4, max_depth=4, random_state=0),
    "forest with costs": lambda: bw.RandomForestClassifier(3, max_depth=3, random_state=0),
    "oblique forest": lambda: bw.RandomForestRegressor(3, max_depth=4, splits="quadratic", random_state=0),
}


def table(rng, rows):
    columns = {
        "size, cm": rng.normal(size=rows).round(2),
        "order": rng.normal(100, 30, rows),
        'a"b': rng.integers(0, 9, rows),
        "R&D<x": rng.choice(PLANS[: rng.integers(2, 10)], rows),
        "row": pl.Series(rng.choice(SIZES, rows), dtype=pl.Enum(SIZES)),
        "if": rng.random(rows) < 0.5,
        "it's day": np.datetime64("2024-01-01") + rng.integers(0, 30, rows),
        "`when`\n": np.datetime64("2024-01-01", "us") + rng.integers(0, 10**11, rows),
    }
    return pl.DataFrame(columns)


def with_gaps(rng, frame, chances):
    return pl.DataFrame(
        [column.clone().scatter(np.flatnonzero(rng.random(len(frame)) < rng.choice(chances)), None) for column in frame]
    )


def fitted(kind, seed):
    """The model, and its training rows and targets."""
    rng, model = np.random.default_rng(seed), MODELS[kind]()
    X = table(rng, 250)
    ranks = X.select(pl.all().to_physical().rank("dense") / pl.all().n_unique()).to_numpy()
    y = ranks @ rng.choice([0, 0.5, 2], 8) + 6 * (ranks[:, 0] + ranks[:, 1] - 0.8) ** 2 + rng.normal(size=250) / 4
    if is_classifier(model):
        labels = [["it's", "=b", "c\\"], [-1, 2**53 + 1, 7], [False, True]][rng.integers(3)][: rng.integers(2, 4)]
        y = np.array(labels)[np.digitize(y, np.quantile(y, np.arange(1, len(labels)) / len(labels)))]
        if "costs" in kind:
            model.set_params(costs=rng.integers(1, 5, (len(labels),) * 2) * (1 - np.eye(len(labels))))
    X = with_gaps(rng, X, [0, 0, 0.15])
    return model.fit(X, y), X, y


def probes(model, seed, rows=120):
    """With NULL, NaN, infinity, unseen categories, and values on and beside thresholds."""
    rng = np.random.default_rng(seed + 1)
    X, tree = table(rng, rows), model.tree_ if hasattr(model, "tree_") else model.forest_.trees[0]
    for index in (0, 1, 7):
        cuts = np.append(tree.threshold[tree.feature == index], tree.cuts.upper[tree.feature[tree.cuts.node] == index])
        cuts = cuts[np.isfinite(cuts) & (cuts != -2)]
        if index == 7:
            edges = [
                datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=cut + step)
                for cut in cuts
                for step in (-1, 0, 1)
            ]
        else:
            edges = [
                *cuts,
                *np.nextafter(cuts[cuts != 0], np.inf),
                *np.nextafter(cuts[cuts != 0], -np.inf),
                np.nan,
                np.inf,
                -np.inf,
            ]
        places = rng.choice(rows, rows // 2 * bool(edges), replace=False)
        X = X.with_columns(
            X[:, index].scatter(
                places,
                pl.Series(
                    [edges[at] for at in rng.integers(max(len(edges), 1), size=len(places))], dtype=X.dtypes[index]
                ),
            )
        )
    X = X.with_columns(X["R&D<x"].scatter(range(0, rows, 9), "never seen"))
    return with_gaps(rng, X, [0.05, 0.2])
