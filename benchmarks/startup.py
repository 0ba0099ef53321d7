"""The command line on a file of 1,000 rows, with a cold and a warm cache, beside importing scikit-learn's trees."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.features import Feature, as_text, codes
from benchmarks.timing import best_time, duration, markdown

COMMANDS = [
    "fit table.csv --target label --out model",
    "fit table.csv --target x7",
    "fit table.csv --target label --model cart",
    "fit table.csv --target label --model forest",
    "predict model table.csv",
    "show model",
    "--help",
]


def main():
    with tempfile.TemporaryDirectory() as folder:
        X, y = Feature("", table=codes(6), convert=as_text(pl)).data(1000)
        X.with_columns(label=y).write_csv(Path(folder) / "table.csv")

        def run(arguments, cache):
            settings = {**os.environ, "NUMBA_CACHE_DIR": str(Path(folder) / cache), "PYTHONDONTWRITEBYTECODE": ""}
            subprocess.run([sys.executable, *arguments], cwd=folder, env=settings, capture_output=True, check=True)

        floor, lines = best_time(lambda: run(["-c", "import sklearn.tree"], "none"), enough=9), []
        for number, command in enumerate(COMMANDS):
            arguments, start = (["-m", "boxwood", *command.split()], str(number)), time.perf_counter()
            run(*arguments)
            cold, warm = time.perf_counter() - start, best_time(lambda given=arguments: run(*given), enough=9)
            lines.append(
                {"command": command, "cold": duration(cold), "warm": duration(warm), "over": f"{warm / floor:.2f}"}
            )
    print(f"import sklearn.tree: {duration(floor)}\n\n{markdown(lines)}")


if __name__ == "__main__":
    main()
