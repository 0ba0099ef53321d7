"""SHAP values beside the shap package, on models from scikit-learn; and the time of rules and exports."""

import numpy as np
import shap
from sklearn import ensemble, tree

import boxwood as bw
from benchmarks.cases import Synthetic
from benchmarks.timing import best_time, duration, markdown

# The model, its table, and how many rows are explained.
CASES = {
    "tree of depth 6": (tree.DecisionTreeClassifier(max_depth=6), Synthetic(50_000, 20, 2), 10_000),
    "full tree": (tree.DecisionTreeRegressor(), Synthetic(10_000, 10, 0), 200),
    "50 trees of depth 8": (ensemble.RandomForestRegressor(50, max_depth=8, n_jobs=-1), Synthetic(10_000, 20, 0), 300),
    "30 full trees": (ensemble.RandomForestClassifier(30, n_jobs=-1), Synthetic(3_000, 20, 5), 100),
}


def beside_shap(name, theirs, case, rows):
    train, test = case.load()
    X, ours = test.array[:rows], bw.from_sklearn(theirs.set_params(random_state=0).fit(train.array, train.y))
    explainer = shap.TreeExplainer(theirs)
    difference = np.abs(bw.explain(ours, X).contributions - explainer.shap_values(X)).max()
    own, peer = (
        best_time(lambda: bw.explain(ours, X), 0.2),
        best_time(lambda: explainer.shap_values(X, check_additivity=False), 0.2),
    )
    return {
        "model": name,
        "rows": rows,
        "time": duration(own),
        "× shap": f"{peer / own:.1f}",
        "largest difference": f"{difference:.0e}",
    }


def exports(leaves):
    train = Synthetic(50_000, 10, 0).load()[0]
    model = bw.DecisionTreeRegressor(max_leaf_nodes=leaves).fit(train.array, train.y)
    jobs = bw.rules, bw.export_sql, bw.export_python, bw.export_onnx
    return {"leaves": f"{leaves:,}", **{job.__name__: duration(best_time(lambda: job(model), 0)) for job in jobs}}  # noqa: B023


def main():
    print(markdown([beside_shap(name, *case) for name, case in CASES.items()]))
    print(markdown([exports(leaves) for leaves in (1_000, 10_000)]))


if __name__ == "__main__":
    main()
