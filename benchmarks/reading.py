"""`read_table` on a clean CSV file beside Polars' own reader, and `boxwood predict` on the same file."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import boxwood as bw
from benchmarks.timing import duration, in_new_process, markdown

CELLS_AT_ONCE, TRIES, WIDE = 4_000_000, 3, 5000


def numbers(rng, rows):
    return pl.DataFrame(rng.normal(size=(rows, 20)).round(5)).with_columns(y=rng.integers(0, 2, rows))


def mixed(rng, rows):
    def text(values):
        return pl.Series(values).gather(rng.integers(len(values), size=rows))

    amounts = pl.DataFrame(rng.lognormal(4, 1, (rows, 6)).round(2))
    return amounts.with_columns(
        customer="C" + pl.Series(rng.integers(10**9, size=rows)).cast(str),
        age=pl.Series(rng.integers(18, 90, rows)).scatter(rng.choice(rows, rows // 20), None),
        visits=rng.poisson(4, rows),
        plan=text(["basic", "premium", "family plan", None]),
        town=text([f"Town {number}" for number in range(900)]),
        joined=np.datetime64("2015-01-01") + rng.integers(0, 4000, rows),
        is_active=rng.random(rows) < 0.5,
        y=text(["yes", "no"]),
    )


def wide_numbers(rng, rows):
    return pl.DataFrame(rng.normal(size=(rows, WIDE)).round(4)).with_columns(y=rng.integers(0, 2, rows))


def wide_mixed(rng, rows):
    parts = [mixed(rng, rows).select(pl.all().name.suffix(f"_{at}")) for at in range(WIDE // 14)]
    return pl.concat(parts, how="horizontal").with_columns(y=rng.integers(0, 2, rows))


def write(make, path, size):
    rng = np.random.default_rng(0)
    rows = CELLS_AT_ONCE // make(rng, 20).width
    with path.open("wb") as file:
        while file.tell() < size:
            make(rng, rows).write_csv(file, include_header=not file.tell())
            file.flush()


def seconds_to_read(reader, path):
    start = time.perf_counter()
    {"Boxwood": bw.read_table, "Polars": pl.read_csv}[reader](path)
    return time.perf_counter() - start


def predicting(make, path):
    """Seconds and peak memory of the whole command."""
    table, model = make(np.random.default_rng(1), 5000), path.with_suffix(".boxwood")
    fitted = bw.DecisionTreeClassifier(max_leaf_nodes=32).fit(table.drop("y", "^customer.*$"), table["y"])
    fitted.predict(table)
    bw.save(fitted, model)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "boxwood", "predict", model, path], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000)
    size, lines = parser.parse_args().megabytes * 1e6, []
    for make, share in (numbers, 1), (mixed, 1), (wide_numbers, 0.1), (wide_mixed, 0.1):
        with tempfile.TemporaryDirectory() as folder:
            write(make, path := Path(folder) / "table.csv", share * size)
            times = [
                [in_new_process(seconds_to_read, reader, path) for reader in ("Boxwood", "Polars")]
                for _ in range(TRIES)
            ]
            (ours, theirs), (seconds, memory) = np.min(times, axis=0), in_new_process(predicting, make, path)
        lines.append(
            {
                "columns": make.__name__.replace("_", " "),
                "size": f"{share * size / 1e6:,.0f} MB",
                "read_table": duration(ours),
                "over Polars' time": f"{ours / theirs:.2f}",
                "boxwood predict": duration(seconds),
                "its peak memory": f"{memory / 1e6:.0f} MB",
            }
        )
    print(markdown(lines))


if __name__ == "__main__":
    main()
