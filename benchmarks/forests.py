"""Forests beside oneDAL and scikit-learn, on all cores. Ratios are the peer's time over ours."""

import argparse
import pickle
import re
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks.cases import SYNTHETIC, real_tables
from benchmarks.timing import best_time, duration, geometric_mean, in_new_process, markdown, time_and_memory

HOMES = {"Boxwood": "boxwood", "oneDAL": "sklearnex.ensemble", "scikit-learn": "sklearn.ensemble"}
FEWEST_ROWS = 8000  # to train on, which is four fifths of a table


def trees_for(case):
    """Fewer on large tables, so that scikit-learn finishes. That is to our cost: binning is then shared by fewer."""
    return 100 if case.rows <= 50_000 else 20 if case.rows <= 300_000 else 10


def saved_size(library, model):
    if library != "Boxwood":
        return len(pickle.dumps(model))
    with tempfile.TemporaryDirectory() as folder:
        import_module("boxwood").save(model, Path(folder) / "model")
        return (Path(folder) / "model").stat().st_size


def measure(library, case):
    warnings.simplefilter("ignore")
    train, test = case.load()
    kind = getattr(import_module(HOMES[library]), "RandomForestClassifier" if case.classes else "RandomForestRegressor")
    X, new = (data.frame if library == "Boxwood" else data.array for data in (train, test))
    step = len(train.y) // 8000
    kind(2, n_jobs=-1).fit(X[::step], train.y[::step]).predict(new[:9])  # compiles, or starts threads
    model = kind(trees_for(case), n_jobs=-1, random_state=0)
    seconds, memory = time_and_memory(lambda: model.fit(X, train.y))
    if seconds < 3:
        seconds = min(seconds, best_time(lambda: model.fit(X, train.y), 0.5))
    predict = best_time(lambda: model.predict(new), 0.3)
    score, row = model.score(new, test.y), new[:1]
    if library == "scikit-learn":
        model.set_params(n_jobs=1)  # its quickest for one row
    size = saved_size(library, model) if library != "oneDAL" else None
    one_row = best_time(lambda: model.predict(row), 0.05)
    return {"fit": seconds, "memory": memory, "predict": predict, "one row": one_row, "size": size, "score": score}


def report(results):
    peers = [library for library in next(iter(results.values())) if library != "Boxwood"]
    columns = [(what, peer) for what in ("fit", "predict") for peer in peers]
    columns += [(what, "scikit-learn") for what in ("one row", "size", "memory") if "scikit-learn" in peers]

    def line(name, cases):
        ratios = {
            f"{what} × {peer}": geometric_mean(
                results[case][peer][what] / results[case]["Boxwood"][what] for case in cases
            )
            for what, peer in columns
        }
        own = results[cases[0]] if len(cases) == 1 else {}
        return {
            "table": name,
            "trees": trees_for(cases[0]) if own else "",
            "fit": duration(own["Boxwood"]["fit"]) if own else "",
            **{heading: f"{ratio:.1f}" for heading, ratio in ratios.items()},
            "held-out score": " / ".join(f"{found['score']:.3f}" for found in own.values()),
        }

    groups = {
        f"**{task}**": [case for case in results if bool(case.classes) == (task == "classification")]
        for task in ("classification", "regression")
    }
    print(
        markdown([line(case.name, [case]) for case in results] + [line(*group) for group in groups.items() if group[1]])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="PATTERN", help="tables whose names match")
    parser.add_argument("--peers", nargs="+", default=list(HOMES)[1:], choices=list(HOMES)[1:])
    options = parser.parse_args()
    results = {}
    for case in SYNTHETIC + real_tables():
        if case.rows >= FEWEST_ROWS and re.search(options.only, case.name):
            results[case] = {library: in_new_process(measure, library, case) for library in ["Boxwood", *options.peers]}
            print(case.name, results[case], file=sys.stderr)
    report(results)


if __name__ == "__main__":
    main()
