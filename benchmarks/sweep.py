"""Every feature beside scikit-learn and, where it does the same itself, oneDAL. The worst ratio comes first."""

import argparse
import re
import sys
import warnings
from types import SimpleNamespace

import sklearn.ensemble
import sklearn.tree
import sklearnex.ensemble
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import boxwood as bw
from benchmarks.features import FEATURES, fit, fit_with_weights, one_row, predict
from benchmarks.timing import best_time, duration, markdown

SMALL = 1_000
SECONDS = 0.15
SCIKIT_LEARN = SimpleNamespace(
    **vars(sklearn.tree) | vars(sklearn.ensemble),
    NaiveBayesClassifier=GaussianNB,
    KNeighborsClassifier=KNeighborsClassifier,
)


def seconds_for(feature, estimators, X, y):
    job = feature.job(feature.model(estimators, X), X, y)
    if estimators is bw:
        job()  # it may have to load or compile kernels
    return best_time(job, SECONDS, enough=0.7)


def onedal_does(feature, X, y):
    """It has forests, and leaves many of their options to scikit-learn."""
    if "Forest" not in feature.estimator or feature.job not in (fit, fit_with_weights, predict, one_row):
        return False
    model = feature.model(sklearnex.ensemble, X)
    return hasattr(model, "n_estimators") and hasattr(model.fit(X[:200], y[:200]), "_onedal_estimator")


def measure(feature, rows, with_onedal):
    X, y = feature.data(rows)
    ours = seconds_for(feature, bw, X, y)
    ratios = {"scikit-learn": seconds_for(feature, SCIKIT_LEARN, X, y) / ours}
    if with_onedal and onedal_does(feature, X, y):
        ratios["oneDAL"] = seconds_for(feature, sklearnex.ensemble, X, y) / ours
    return ours, ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of features")
    parser.add_argument("--no-onedal", action="store_true")
    options, lines = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for feature in (feature for feature in FEATURES if re.search(options.only, feature.name)):
        line, worst = {"feature": feature.name}, float("inf")
        for size, rows in (("small", SMALL), ("large", feature.large)):
            ours, ratios = measure(feature, rows, not options.no_onedal)
            worst, line[size] = min(worst, ratios["scikit-learn"]), duration(ours)
            for peer in ("scikit-learn", "oneDAL"):
                line[f"{size} × {peer}"] = f"{ratios[peer]:.1f}" if peer in ratios else ""
        print(*line.values(), sep=" | ", file=sys.stderr, flush=True)
        lines.append((worst, line))
    print(markdown([line for _, line in sorted(lines, key=lambda pair: pair[0])]))


if __name__ == "__main__":
    main()
