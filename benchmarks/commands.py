"""The command line: start-up with a cold and a warm cache, and a large file beside a script for scikit-learn."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.features import Feature, as_text, codes
from benchmarks.timing import duration, markdown

COMMANDS = [
    "fit table.csv --target label --out model",
    "fit table.csv --target x7",
    "fit table.csv --target label --model cart",
    "fit table.csv --target label --model forest",
    "predict model table.csv",
    "show model",
    "--help",
]


# The same jobs, with the fastest reader and writer. Like `boxwood fit`, the first also scores on a fifth of the rows.
START = "import joblib, polars as pl, sklearn.tree; t = pl.read_csv('table.csv'); X = t.drop('label'); "
START += "X = X.with_columns(pl.col(pl.String).cast(pl.Enum([f'kind {n}' for n in range(6)])).to_physical()); "
SCRIPTS = {
    "fit table.csv --target label --model cart --out model": "y, n = t['label'], len(t) // 5; "
    "m = sklearn.tree.DecisionTreeClassifier(max_leaf_nodes=8); m.fit(X[n:], y[n:]).score(X[:n], y[:n]); "
    "joblib.dump(m.fit(X, y), 'theirs')",
    "predict model table.csv --out answers.csv": "m = joblib.load('theirs'); "
    "t.with_columns(prediction=m.predict(X)).write_csv('answers.csv')",
}


def write_table(folder, rows):
    X, y = Feature("", table=codes(6), convert=as_text(pl)).data(rows)
    X.with_columns(label=y).write_csv(folder / "table.csv", float_precision=4)


def run(folder, arguments, cache="0"):
    settings = {**os.environ, "NUMBA_CACHE_DIR": str(folder / cache), "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, env=settings, capture_output=True, check=True)
    return time.perf_counter() - start


def first_and_best(*job):
    first, *later = (run(*job) for _ in range(3))
    return first, min(later)


def starting(folder):
    write_table(folder, 1000)
    floor = first_and_best(folder, ["-c", "import sklearn.tree"])[1]
    for number, command in enumerate(COMMANDS):
        cold, warm = first_and_best(folder, ["-m", "boxwood", *command.split()], str(number))
        yield {
            "1,000 rows": command,
            "cold": duration(cold),
            "warm": duration(warm),
            "over import": f"{warm / floor:.2f}",
        }


def large(folder):
    write_table(folder, 2_000_000)
    for command, script in SCRIPTS.items():
        ours = first_and_best(folder, ["-m", "boxwood", *command.split()])[1]
        theirs = first_and_best(folder, ["-c", START + script])[1]
        yield {"2,000,000 rows": command, "time": duration(ours), "× script": f"{theirs / ours:.1f}"}


def main():
    with tempfile.TemporaryDirectory() as folder:
        for part in starting, large:
            print(markdown(list(part(Path(folder)))), flush=True)


if __name__ == "__main__":
    main()
