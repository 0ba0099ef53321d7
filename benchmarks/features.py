"""Every feature as a job that each library can do, on a small and on a large table."""

import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import boxwood as bw

TREE, REGRESSION_TREE = "DecisionTreeClassifier", "DecisionTreeRegressor"
FOREST, REGRESSION_FOREST = "RandomForestClassifier", "RandomForestRegressor"
NEIGHBOURS = "KNeighborsClassifier"
TREES_IN_FOREST = 20


def numbers(rng, rows, columns=16):
    return rng.normal(size=(rows, columns))


def few_values(rng, rows):
    return rng.integers(0, 6, (rows, 16)).astype(float)


def flags(rng, rows):
    return (rng.random((rows, 60)) < rng.random(60) / 2).astype(float)


def with_gaps(rng, rows):
    return np.where(rng.random((rows, 16)) < 0.15, np.nan, numbers(rng, rows))


def sorted_and_constant(rng, rows):
    X = numbers(rng, rows)
    X[:, :4].sort(axis=0)
    X[:, 8:] = 1.0
    return X


def wide(rng, rows):
    return numbers(rng, 200 + rows // 50, 5000)


def mostly_zeros(rng, rows):
    return rng.exponential(size=(rows // 2, 400)) * (rng.random((rows // 2, 400)) < 0.3 / np.arange(1, 401) ** 0.6)


def codes(count):
    return lambda rng, rows: np.column_stack((rng.integers(0, count, (rows, 4)), numbers(rng, rows, 4)))


def as_text(library):
    """The first four columns."""

    def convert(X):
        words = {f"text{at}": np.char.add("kind ", X[:, at].astype(int).astype(str)).tolist() for at in range(4)}
        return library.DataFrame(words | {f"x{at}": X[:, at] for at in range(4, X.shape[1])})

    return convert


def as_pandas(X):
    return pd.DataFrame({f"x{at}": column.astype(int) if at == 15 else column for at, column in enumerate(X.T)})


def as_polars(X):
    return pl.from_pandas(as_pandas(X))


def fit(model, X, y):
    return lambda: model.fit(X, y)


def fit_with_weights(model, X, y):
    weight = np.random.default_rng(1).exponential(size=len(y))
    return lambda: model.fit(X, y, sample_weight=weight)


def pruning_path(model, X, y):
    return lambda: model.cost_complexity_pruning_path(X, y)


def grid_search(model, X, y):
    return fit(GridSearchCV(model, {"max_depth": [3, 6, 12]}, cv=4, n_jobs=-1), X, y)


def calling(method, rows=slice(None)):
    def prepare(model, X, y):
        call, given = getattr(model.fit(X, y), method), X[rows]
        return lambda: call(given)

    return prepare


def saving(model, X, y, then_load=False):
    """Beside joblib at its fastest, which is without compression."""
    folder, is_ours = tempfile.TemporaryDirectory(), type(model).__module__.startswith("boxwood")
    save, load = (bw.save, bw.load) if is_ours else (joblib.dump, joblib.load)
    save(model.fit(X, y), Path(folder.name) / "model")
    if then_load:
        return lambda: load(Path(folder.name) / "model").predict(X[:1])
    return lambda: save(model, Path(folder.name) / "model")


def loading(model, X, y):
    return saving(model, X, y, then_load=True)


def pickling(model, X, y):
    model.fit(X, y)
    return lambda: pickle.loads(pickle.dumps(model))


predict, one_row = calling("predict"), calling("predict", slice(1))


@dataclass(frozen=True)
class Feature:
    name: str
    estimator: str = TREE
    parameters: dict = field(default_factory=dict)
    job: Callable = fit
    table: Callable = numbers
    convert: Callable = np.ascontiguousarray
    classes: int = 3
    outputs: int = 1
    large: int = 60_000

    def data(self, rows):
        rng = np.random.default_rng(rows)
        X = self.table(rng, rows)
        drivers = np.nan_to_num(X[:, :8])
        y = np.sin(drivers) @ rng.normal(size=(8, self.outputs)) + rng.normal(size=(len(X), self.outputs)) / 3
        if self.estimator.endswith("Classifier"):
            y = y.argsort(axis=0).argsort(axis=0) * self.classes // len(y)
        elif self.parameters.get("criterion") == "poisson":
            y = rng.poisson(np.exp(y / 3)).astype(float)
        return self.convert(X), y[:, 0] if self.outputs == 1 else y

    def model(self, estimators, X):
        """Of the library whose classes are in `estimators`. Peers get an encoder where the table has text."""
        forest = {"n_estimators": TREES_IN_FOREST, "n_jobs": -1} if "Forest" in self.estimator else {}
        parameters, name = {**forest, **self.parameters}, self.estimator
        parameters |= {"random_state": 0} if forest or "Tree" in name else {}
        if estimators is bw:
            return getattr(bw, name)(**parameters)
        if forest and parameters.pop("splitter", None):
            name = name.replace("RandomForest", "ExtraTrees")
        parameters.pop("max_bins", None)
        model = getattr(estimators, name)(**parameters)
        if "text0" not in getattr(X, "columns", ()):
            return model
        text = [name for name in X.columns if name.startswith("text")]
        return make_pipeline(make_column_transformer((OrdinalEncoder(), text), remainder="passthrough"), model)


def _for_both(kind, classifier, regressor, scale):
    def case(name, estimator=classifier, large=60_000, **more):
        return Feature(f"{kind}, {name}", estimator, large=large // scale, **more)

    sparse, fortran32 = scipy.sparse.csr_array, lambda X: np.asfortranarray(X, np.float32)
    return [
        case("fit"),
        case("fit, regression", regressor),
        case("fit, pandas", convert=as_pandas),
        case("fit, Polars", convert=as_polars),
        case("fit, float32 by column", convert=fortran32),
        case("fit, sparse", table=mostly_zeros, convert=sparse),
        case("fit, sparse regression", regressor, table=mostly_zeros, convert=sparse, large=20_000),
        case("fit, text in pandas", table=codes(12), convert=as_text(pd)),
        case("fit, text in Polars", table=codes(12), convert=as_text(pl)),
        case("fit, 5,000 categories", table=codes(5000), convert=as_text(pd)),
        case("fit, 300 classes", classes=300, large=30_000),
        case("fit, 5,000 columns", table=wide),
        case("fit, few values", table=few_values),
        case("fit, few values, regression", regressor, table=few_values),
        case("fit, flags", table=flags),
        case("fit, gaps", table=with_gaps),
        case("fit, sorted and constant columns", table=sorted_and_constant),
        case("fit, weights", job=fit_with_weights),
        case("fit, class weights", parameters={"class_weight": "balanced"}),
        case("fit, entropy", parameters={"criterion": "entropy"}),
        case("fit, absolute error", regressor, 20_000, parameters={"criterion": "absolute_error"}),
        case("fit, Poisson", regressor, 30_000, parameters={"criterion": "poisson"}),
        case("fit, three outputs", outputs=3),
        case("fit, three outputs, regression", regressor, 30_000, outputs=3),
        case("fit, best first, 8 leaves", parameters={"max_leaf_nodes": 8}),
        case("fit, best first, 200 leaves", parameters={"max_leaf_nodes": 200}),
        case("fit, depth 1", parameters={"max_depth": 1}),
        case("fit, depth 4", parameters={"max_depth": 4}),
        case("fit, leaves of 20", parameters={"min_samples_leaf": 20}),
        case("fit, monotone", classes=2, parameters={"monotonic_cst": [1, -1] + [0] * 14}),
        case("fit, random cuts", parameters={"splitter": "random"}),
        case("fit, ccp_alpha", parameters={"ccp_alpha": 1e-3}, large=20_000),
        case("predict", job=predict),
        case("predict, regression", regressor, job=predict),
        case("predict, pandas", job=predict, convert=as_pandas),
        case("predict, Polars", job=predict, convert=as_polars),
        case("predict, sparse", job=predict, table=mostly_zeros, convert=sparse),
        case("predict, text in pandas", job=predict, table=codes(12), convert=as_text(pd)),
        case("predict, text in Polars", job=predict, table=codes(12), convert=as_text(pl)),
        case("predict, 5,000 columns", job=predict, table=wide),
        case("predict, 5,000 columns in pandas", job=predict, table=wide, convert=as_pandas),
        case("predict_proba", job=calling("predict_proba")),
        case("predict_proba, 300 classes", job=calling("predict_proba"), classes=300, large=15_000),
        case("apply", job=calling("apply")),
        case("decision_path", job=calling("decision_path")),
        case("one row", job=one_row),
        case("one row, pandas", job=one_row, convert=as_pandas),
        case("one row, Polars", job=one_row, convert=as_polars),
        case("one row, sparse", job=one_row, table=mostly_zeros, convert=sparse),
        case("save", job=saving),
        case("load and predict a row", job=loading),
        case("pickle and unpickle", job=pickling),
        case("GridSearchCV on all cores", job=grid_search, large=30_000),
    ]


FEATURES = [
    *_for_both("tree", TREE, REGRESSION_TREE, 1),
    Feature("tree, fit, max_features", parameters={"max_features": "sqrt"}),
    Feature("tree, fit, max_features of 5,000", parameters={"max_features": "sqrt"}, table=wide),
    Feature("tree, pruning path", job=pruning_path, large=20_000),
    Feature("tree, pruning path, regression", REGRESSION_TREE, job=pruning_path, large=10_000),
    *_for_both("forest", FOREST, REGRESSION_FOREST, 3),
    *(
        Feature(f"{name}, {task}", estimator, job=job, convert=convert, large=large)
        for name, estimator, large in (
            ("naive Bayes", "NaiveBayesClassifier", 60_000),
            ("neighbours", NEIGHBOURS, 8_000),
        )
        for task, job, convert in (
            ("fit", fit, np.asarray),
            ("fit, pandas", fit, as_pandas),
            ("predict", predict, np.asarray),
            ("one row", one_row, np.asarray),
        )
    ),
    Feature("forest, fit, exact", FOREST, {"max_bins": None}, large=20_000),
    Feature("forest, fit, out of bag", FOREST, {"oob_score": True}, large=20_000),
    Feature("forest, predict, exact", FOREST, {"max_bins": None}, job=predict, large=20_000),
]
