"""Fit and predict one tree beside scikit-learn, oneDAL and YDF. Ratios are the peer's time over ours."""

import argparse
import re
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np

from benchmarks.cases import SYNTHETIC, real_tables
from benchmarks.contenders import CONTENDERS
from benchmarks.timing import best_time, duration, geometric_mean, in_new_process, markdown, time_and_memory

LARGE = 100_000
DEPTHS = {"full": None, "depth 8": 8}


def measure(library, cases):
    from sklearn.metrics import accuracy_score, r2_score

    warnings.simplefilter("ignore")
    results = {}
    for case in cases:
        train, test = case.load()
        for label, depth in DEPTHS.items():
            contender = CONTENDERS[library](case.classes > 0, depth)
            few = train.rows(np.unique(np.linspace(0, len(train.y) - 1, 10_000).astype(int)))
            contender.fit(contender.prepare(few), few.y)  # compiles, or starts threads
            X = contender.prepare(train)
            seconds, memory = time_and_memory(lambda: contender.fit(X, train.y))  # noqa: B023
            if seconds < 3:
                seconds = min(seconds, best_time(lambda: contender.fit(X, train.y), 0.15))  # noqa: B023
            row = contender.prepare(train.rows(slice(1)))
            results[case.name, label] = {
                "fit": seconds,
                "memory": memory / train.array.nbytes,
                "predict": best_time(lambda: contender.predict(X), 0.1),  # noqa: B023
                "one row": best_time(lambda: contender.predict(row), 0.02),  # noqa: B023
                "score": (accuracy_score if case.classes else r2_score)(
                    test.y, contender.predict(contender.prepare(test))
                ),
            }
    return results


def report(cases, results, label):
    peers = [library for library in results if library != "Boxwood"]

    def of(library, case, what):
        return results[library][case.name, label][what]

    def ratios(case):
        fits = {f"× {peer}": of(peer, case, "fit") / of("Boxwood", case, "fit") for peer in peers}
        best_peer = {what: min(of(peer, case, what) for peer in peers) for what in ("predict", "one row")}
        return fits | {f"{what} × best peer": best_peer[what] / of("Boxwood", case, what) for what in best_peer}

    def each(what, show, group):
        return " / ".join(show([of(library, case, what) for case in group]) for library in results)

    def line(name, group):
        return {
            "table": name,
            "fit": duration(of("Boxwood", group[0], "fit")) if len(group) == 1 else "",
            **{key: f"{geometric_mean(ratios(case)[key] for case in group):.1f}" for key in ratios(group[0])},
            "held-out score": each("score", lambda scores: f"{np.mean(scores):.3f}", group),
            "peak memory ÷ table": each("memory", lambda sizes: f"{max(sizes):.1f}", group)
            if group[0].rows >= LARGE
            else "",
        }

    groups = {
        f"**all from {LARGE:,} rows**": [case for case in cases if case.rows >= LARGE],
        "**all real tables**": [case for case in cases if case not in SYNTHETIC],
    }
    lines = [line(case.name, [case]) for case in cases] + [line(name, group) for name, group in groups.items() if group]
    print(f"### One tree, {label}\n\n{markdown(lines)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="PATTERN", help="tables whose names match")
    parser.add_argument("--peers", nargs="+", default=list(CONTENDERS)[1:], choices=list(CONTENDERS)[1:])
    parser.add_argument("--raw", type=Path, metavar="FILE", help="keep the measurements here as they come")
    options = parser.parse_args()
    cases = [case for case in SYNTHETIC + real_tables() if re.search(options.only, case.name)]
    results = {library: {} for library in ["Boxwood", *options.peers]}
    # Large tables go one by one, so that a slow spell of the machine falls on every library alike.
    for batch in [[case for case in cases if case.rows < LARGE], *([case] for case in cases if case.rows >= LARGE)]:
        for library in results if batch else ():
            print(f"{library}: {batch[0].name}{' and other small tables' * (len(batch) > 1)}", file=sys.stderr)
            results[library] |= in_new_process(measure, library, batch)
            if options.raw:
                options.raw.write_text(repr(results))
    packages = ["numba", "scikit-learn", "scikit-learn-intelex", "ydf"]
    print(
        f"{joblib.cpu_count()} cores; Python {sys.version.split()[0]}; "
        + ", ".join(f"{name} {version(name)}" for name in packages)
    )
    print(f"Scores and memory are in the order {' / '.join(results)}.\n")
    for label in DEPTHS:
        report(cases, results, label)


if __name__ == "__main__":
    main()
