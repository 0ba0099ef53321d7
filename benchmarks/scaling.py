"""How time and memory grow at ten times the rows."""

import argparse
import functools
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import boxwood as bw
from benchmarks.features import REGRESSION_TREE, Feature
from benchmarks.timing import best_time, duration, in_new_process, markdown, time_and_memory


def fitting(model, X, y):
    return lambda: model.fit(X, y)


def predicting(model, X, y):
    """The same model at either size."""
    return functools.partial(model.fit(X[:20_000], y[:20_000]).predict, X)


def reading(_, X, y):
    folder = tempfile.TemporaryDirectory()
    pl.DataFrame(X).with_columns(y=np.char.add("class ", y.astype(str))).write_csv(Path(folder.name) / "table.csv")
    return lambda: bw.read_table(Path(folder.name) / "table.csv")


JOBS = {
    "full tree": (fitting, bw.DecisionTreeClassifier()),
    "full regression tree": (fitting, bw.DecisionTreeRegressor()),
    "tree of depth 8": (fitting, bw.DecisionTreeClassifier(max_depth=8)),
    "pruned by ten folds": (fitting, bw.DecisionTreeClassifier(pruning="cost_complexity", min_samples_leaf=20)),
    "compact, 16 leaves": (fitting, bw.CompactTreeClassifier(max_leaf_nodes=16)),
    "C4.5": (fitting, bw.C45Classifier(min_cases=20)),
    "CHAID": (fitting, bw.CHAIDClassifier()),
    "forest": (fitting, bw.RandomForestClassifier(10, random_state=0)),
    "regression forest": (fitting, bw.RandomForestRegressor(4, random_state=0)),
    "naive Bayes": (fitting, bw.NaiveBayesClassifier()),
    "predict, tree": (predicting, bw.DecisionTreeClassifier()),
    "predict, forest": (predicting, bw.RandomForestClassifier(10, random_state=0)),
    "read CSV": (reading, None),
}


def measure(name, rows):
    warnings.simplefilter("ignore")
    prepare, model = JOBS[name]
    table = Feature(name, REGRESSION_TREE) if "regression" in name else Feature(name)
    prepare(model, *table.data(20_000))()
    job = prepare(model, *table.data(rows))
    seconds, memory = time_and_memory(job)
    return min(seconds, best_time(job, 1.0, enough=1.0)), memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--only", default="")
    options, lines = parser.parse_args(), []
    for name in (name for name in JOBS if options.only in name):
        small, large = (in_new_process(measure, name, rows) for rows in (options.rows, 10 * options.rows))
        time, memory = np.divide(large, np.maximum(small, (0, 1e6)))
        figures = {"time": duration(small[0]), "grows": f"{time:.1f}", "memory": f"{small[1] / 1e6:.0f} MB"}
        lines.append({"job": name, **figures, "it grows": f"{memory:.1f}"})
    print(markdown(lines))


if __name__ == "__main__":
    main()
