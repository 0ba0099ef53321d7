"""Naive Bayes and nearest neighbours beside scikit-learn and oneDAL: one fit, and a prediction of held-out rows."""

import warnings
from importlib import import_module

from benchmarks.cases import Synthetic, real_tables
from benchmarks.timing import best_time, duration, in_new_process, markdown

SHAPES = [Synthetic(1_000, 20, 5), Synthetic(100_000, 5, 2), Synthetic(50_000, 20, 26), Synthetic(10_000, 500, 2)]
LEARNERS = {
    "naive Bayes": {"Boxwood": "boxwood.NaiveBayesClassifier", "scikit-learn": "sklearn.naive_bayes.GaussianNB"},
    "neighbours": {
        "Boxwood": "boxwood.KNeighborsClassifier",
        "scikit-learn": "sklearn.neighbors.KNeighborsClassifier",
        "oneDAL": "sklearnex.neighbors.KNeighborsClassifier",
    },
}


def measure(path, cases):
    """All get the same standardised array."""
    warnings.simplefilter("ignore")
    home, name = path.rsplit(".", 1)
    times = []
    for case in cases:
        train, test = case.load()
        X, new = ((data.array - train.array.mean(axis=0)) / (train.array.std(axis=0) + 1e-12) for data in (train, test))
        model = getattr(import_module(home), name)(**{"n_jobs": -1} if "Neighbors" in name else {})
        model.fit(X, train.y).predict(new[:300])
        times.append(best_time(lambda: model.fit(X, train.y).predict(new), 0.3))  # noqa: B023
    return times


def main():
    cases = SHAPES + [case for case in real_tables() if case.classes and case.is_numeric and case.rows >= 4000]
    lines = [{"table": case.name} for case in cases]
    for learner, paths in LEARNERS.items():
        times = {library: in_new_process(measure, path, cases) for library, path in paths.items()}
        for index, line in enumerate(lines):
            ours = times["Boxwood"][index]
            line |= {learner: duration(ours)}
            line |= {f"{learner} × {peer}": f"{times[peer][index] / ours:.1f}" for peer in list(paths)[1:]}
    print(markdown(lines))


if __name__ == "__main__":
    main()
