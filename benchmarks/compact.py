"""The compact tree's search: its time beside a grid search, and its depth-3 trees beside the proven optimum."""

import argparse
import time
import warnings

import numpy as np
import polars as pl
from sklearn import tree as sklearn_tree
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder

import boxwood as bw
from benchmarks.cases import Synthetic, real_tables
from benchmarks.timing import duration, markdown

SIZES = [2, 4, 8, 16, 32, 64, 128, 256]
SECONDS_FOR_A_PROOF = 30


def seconds(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def one_hot(frame):
    numbers = frame.select(pl.selectors.numeric().cast(pl.Float64))
    texts = frame.drop(numbers.columns).cast(str).fill_null("")
    encoder = OneHotEncoder(max_categories=64, sparse_output=False)
    return np.hstack(
        [numbers.to_numpy()] * bool(numbers.width) + [encoder.fit_transform(texts) for _ in texts.columns[:1]]
    )


def beside_grid_search(cases):
    times = {}
    for case in [*cases[:16], *cases]:  # the small ones come twice: the first time compiles, and starts workers
        train = case.load()[0]
        ours = bw.CompactTreeClassifier if case.classes else bw.CompactTreeRegressor
        theirs = sklearn_tree.DecisionTreeClassifier if case.classes else sklearn_tree.DecisionTreeRegressor
        times[case.name] = [
            seconds(GridSearchCV(theirs(), {"max_leaf_nodes": SIZES}, n_jobs=-1), one_hot(train.frame), train.y),
            *(seconds(ours(max_leaf_nodes=size), train.frame, train.y) for size in (16, "auto")),
        ]
    table = np.array(list(times.values()))
    times |= {"**all**": table.sum(axis=0), "**all but the largest**": table[:-1].sum(axis=0)}
    headings = "grid search", "16 leaves", "auto"
    return [{"table": name, **dict(zip(headings, map(duration, row), strict=True))} for name, row in times.items()]


def beside_the_optimum(cases):
    from pycontree import ConTree

    results = {}
    for case in (case for case in cases if case.classes and case.is_numeric):
        train = case.load()[0]
        models = (
            ConTree(max_depth=3, time_limit=SECONDS_FOR_A_PROOF),
            bw.CompactTreeClassifier(max_depth=3, max_leaf_nodes=8),
        )
        models[1].fit(train.array[::10], train.y[::10])
        times = [seconds(model, train.array, train.y) for model in models]
        if times[0] < SECONDS_FOR_A_PROOF:
            results[case.name] = [*(np.mean(model.predict(train.array) == train.y) for model in models), *times]
    table = np.array(list(results.values()))
    results["**mean accuracy, total time**"] = [*table[:, :2].mean(axis=0), *table[:, 2:].sum(axis=0)]
    return [
        {
            "table": name,
            "optimum": f"{best:.4f}",
            "Boxwood": f"{ours:.4f}",
            "ConTree's time": duration(theirs),
            "ours": duration(taken),
        }
        for name, (best, ours, theirs, taken) in results.items()
    ]


def on_a_million_rows(_):
    train = Synthetic(1_000_000, 20, 2).load()[0]
    models = {
        "scikit-learn, full tree": sklearn_tree.DecisionTreeClassifier(),
        "16 leaves": bw.CompactTreeClassifier(max_leaf_nodes=16),
        "auto": bw.CompactTreeClassifier(),
    }
    models["16 leaves"].fit(train.array[:20_000], train.y[:20_000])
    return [{name: duration(seconds(model, train.array, train.y)) for name, model in models.items()}]


def main():
    parts = {"grid": beside_grid_search, "optimum": beside_the_optimum, "million": on_a_million_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    warnings.simplefilter("ignore")
    if not (cases := real_tables()):
        parser.error("set BOXWOOD_DATA to the folder of real tables")
    for name in parser.parse_args().only:
        print(markdown(parts[name](cases)), flush=True)


if __name__ == "__main__":
    main()
