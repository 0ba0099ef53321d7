"""Held-out accuracy or R² on the real tables, beside the peers' recorded results in peer_quality.csv.

Each of five folds is the test set once; above 20,000 rows only the first is.
"""

import argparse
import re
import warnings

import numpy as np
import polars as pl

import boxwood as bw
from benchmarks.cases import real_tables
from benchmarks.timing import geometric_mean, markdown

CART = bw.DecisionTreeClassifier, bw.DecisionTreeRegressor
COMPACT = bw.CompactTreeClassifier, bw.CompactTreeRegressor
RANDOM = bw.RandomSearchTreeClassifier, bw.RandomSearchTreeRegressor
RPART_RULES = {"min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30}
# Classifier and regressor, their parameters, and the peer to stand beside, or one for each.
LINEAR = {"max_leaf_nodes": 16, "splits": "linear"}
ENTRIES = {
    "Compact, 8 leaves": (COMPACT, {"max_leaf_nodes": 8}, "sklearn_leaves_8"),
    "Compact, 16 leaves": (COMPACT, {"max_leaf_nodes": 16}, "sklearn_leaves_16"),
    "Compact, auto": (COMPACT, {}, ("c50", "rpart_1se")),
    "Compact, 16 linear leaves": (COMPACT[:1], LINEAR, "sklearn_leaves_64"),
    "Compact, 16 linear leaves of any length": (COMPACT[:1], {**LINEAR, "max_terms": None}, "sklearn_default"),
    "CART, 16 linear leaves": (CART[:1], LINEAR, "sklearn_leaves_16"),
    "Forest": ((bw.RandomForestClassifier, bw.RandomForestRegressor), {"random_state": 0}, "sklearn_forest"),
    "Naive Bayes": ((bw.NaiveBayesClassifier,), {}, "sklearn_nb"),
    "Nearest neighbours": ((bw.KNeighborsClassifier, bw.KNeighborsRegressor), {}, "sklearn_knn"),
    "CART, full": (CART, {}, "sklearn_default"),
    "CART, 8 leaves": (CART, {"max_leaf_nodes": 8}, "sklearn_leaves_8"),
    "CART, cost-complexity": (CART, {"pruning": "cost_complexity"}, "rpart_cv"),
    "CART, cost-complexity, one SE": (CART, {"pruning": "cost_complexity", "pruning_rule": "one_se"}, "rpart_1se"),
    "CART, cost-complexity, rpart's stopping rules": (CART, {"pruning": "cost_complexity", **RPART_RULES}, "rpart_cv"),
    "C4.5": ((bw.C45Classifier,), {}, "j48"),
    "ID3": ((bw.ID3Classifier,), {}, None),
    "CHAID": ((bw.CHAIDClassifier, bw.CHAIDRegressor), {}, None),
    "CART, depth 4": (CART, {"max_depth": 4}, None),
    "Random search, depth 4": (RANDOM, {"random_state": 0}, None),
}


def leaves_of(model):
    return model.get_n_leaves() if hasattr(model, "tree_") else np.nan


def held_out(model, case, note):
    """A peer's note names any columns that it could not take. Then our classic learners go without them too."""
    dropped = re.search(r"dropped (.+)", note or "")
    table = pl.read_parquet(case.path).drop(dropped[1].split(" and ") if dropped else [])
    folds, results = case.folds(table), []
    for fold in range(5 if len(table) <= 20_000 else 1):
        train, test = table.filter(folds != fold), table.filter(folds == fold)
        model.fit(train.drop("target"), train["target"])
        results.append((model.score(test.drop("target"), test["target"].to_numpy()), leaves_of(model)))
    return np.mean(results, axis=0)


def summary(results):
    scores, leaves = np.array(results).T
    return f"{scores.mean():.4f} ({geometric_mean(leaves):.0f})".removesuffix(" (nan)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="entries whose names contain this")
    parser.add_argument("--by-table", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", bw.BoxwoodWarning)
    if not (tables := real_tables()):
        parser.error("set BOXWOOD_DATA to the folder of real tables")
    peers = pl.read_csv(tables[0].path.parents[1] / "peer_quality.csv").drop_nulls("score").fill_null(np.nan)
    recorded = {(peer, table): rest for peer, table, *rest in peers.select("peer", "table", "score", "leaves").rows()}
    notes = {(peer, table): note for peer, table, note in peers.select("peer", "table", "note").rows()}
    lines = []
    for name, (estimators, parameters, rivals) in ENTRIES.items():
        for task, estimator in zip(("classification", "regression"), estimators * (options.only in name), strict=False):
            peer = rivals[task == "regression"] if isinstance(rivals, tuple) else rivals
            cases = [case for case in tables if bool(case.classes) == (task == "classification")]
            cases = [case for case in cases if peer is None or (peer, case.path.stem) in recorded]
            cases = [case for case in cases if "splits" not in parameters or case.is_numeric]
            handicaps = {} if estimator in COMPACT else notes
            ours = {
                case: held_out(estimator(**parameters), case, handicaps.get((peer, case.path.stem))) for case in cases
            }
            groups = [(case.path.stem, [case]) for case in cases if options.by_table] + [
                (f"{len(cases)} {task}", cases)
            ]
            for label, group in groups:
                theirs = f"{peer} {summary([recorded[peer, case.path.stem] for case in group])}" if peer else ""
                lines.append(
                    {
                        "learner": name,
                        "tables": label,
                        "score (leaves)": summary([ours[case] for case in group]),
                        "peer": theirs,
                    }
                )
    print(markdown(lines))


if __name__ == "__main__":
    main()
