"""Every learner that suits a task, scored on the same folds."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression

from boxwood.baselines.distance import Metric
from boxwood.data.encoding import encode_table, learn_table
from boxwood.estimators.catalogue import FAMILIES
from boxwood.estimators.validation import Score, cross_validate
from boxwood.runtime.arrays import Array

MOST_READABLE_LEAVES = 32
# A name, the family, and what differs from its defaults.
ENTRIES: list[tuple[str, str, dict[str, Any]]] = [
    ("compact", "compact", {}),
    ("compact, 8 leaves", "compact", {"max_leaf_nodes": 8}),
    (f"compact, {MOST_READABLE_LEAVES} leaves", "compact", {"max_leaf_nodes": MOST_READABLE_LEAVES}),
    ("cart, 8 leaves", "cart", {"max_leaf_nodes": 8}),
    ("cart, pruned", "cart", {"pruning": "cost_complexity"}),
    ("id3", "id3", {}),
    ("c45", "c45", {}),
    ("chaid", "chaid", {}),
    ("random-search", "random-search", {"random_state": 0}),
    ("forest", "forest", {"random_state": 0}),
    ("naive-bayes", "naive-bayes", {}),
    ("knn", "knn", {}),
]


@dataclass(frozen=True)
class ModelResult:
    model: str
    score: Score
    leaves: int | None  # the mean over the folds; of all trees, for a forest
    is_readable: bool
    seconds: float  # for one fold's fit and prediction


class _Linear(BaseEstimator):  # type: ignore[misc]
    """scikit-learn's, on standardised numbers and one-hot categories. Columns of very many categories are left out."""

    def fit(self, X: Any, y: Any) -> Self:
        table, self.schema_ = learn_table(X)
        self.metric_ = Metric(table, self.schema_, scales=True, threads=1)
        target = np.asarray(y)
        self.model_: Any = LinearRegression()
        if isinstance(self, ClassifierMixin):
            self.model_ = LogisticRegression(max_iter=300) if (target != target[0]).any() else DummyClassifier()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model_.fit(self._coordinates(table), target)
        return self

    def predict(self, X: Any) -> Any:
        return self.model_.predict(self._coordinates(encode_table(X, self.schema_, np.arange(self.schema_.width))))

    def _coordinates(self, table: Array) -> Array:
        return self.metric_.coordinates(self.metric_.points(table))


class _LinearClassifier(ClassifierMixin, _Linear):  # type: ignore[misc]
    pass


class _LinearRegressor(RegressorMixin, _Linear):  # type: ignore[misc]
    pass


def models_to_compare(classifies: bool, min_samples_leaf: int) -> dict[str, Any]:
    """`min_samples_leaf` applies to compact trees and CART."""
    models: dict[str, Any] = {}
    for name, family, parameters in ENTRIES:
        classifier, *regressors = FAMILIES[family]
        if not classifies and not regressors:
            continue
        estimator = classifier if classifies else regressors[0]
        limits = {"min_samples_leaf": min_samples_leaf} if family in ("compact", "cart") else {}
        models[name] = estimator(**parameters, **limits)
    if classifies:
        models["logistic regression"] = _LinearClassifier()
    else:
        models["linear regression"] = _LinearRegressor()
    return models


def score_model(name: str, model: Any, X: Any, y: Any, step: Callable[[], None]) -> ModelResult | None:
    """None if there are too few rows."""
    leaves: list[int] = []
    ends = [time.perf_counter()]

    def after_fold(fitted: Any) -> None:
        ends.append(time.perf_counter())
        leaves.extend(getattr(fitted, part).n_leaves for part in ("tree_", "forest_") if hasattr(fitted, part))
        step()

    if (found := cross_validate(model, X, y, after_fold)) is None:
        return None
    size = round(float(np.mean(leaves))) if leaves else None
    is_readable = hasattr(model, "get_n_leaves") and size is not None and size <= MOST_READABLE_LEAVES
    seconds = float(np.median(np.diff(ends)))  # the median, since the first fold may compile
    return ModelResult(model=name, score=found.score, leaves=size, is_readable=is_readable, seconds=seconds)
