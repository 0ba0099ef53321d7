"""Naive Bayes and nearest neighbours, which take the same tables as the trees."""

from typing import Any, ClassVar, Self

import numpy as np

from boxwood.baselines.distance import NO_COLUMNS, Metric
from boxwood.baselines.naive_bayes import NUMBER, Bayes, fit_bayes, levels_of, log_posteriors
from boxwood.baselines.neighbours import Neighbours
from boxwood.baselines.noise import columns_of_noise
from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError
from boxwood.estimators.lazy import lazy_on_dask
from boxwood.estimators.model import TABLE_PARAMETERS, Classifier, Model, Regressor
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.threads import thread_count
from boxwood.tree.structure import Tree

_COSTS = """
    costs : matrix or None
        What each decision costs, as true class by predicted class. Shapes `predict`, and not the probabilities."""
# A tied vote is tipped by this much, so that the probabilities name the class that `predict` does.
TIP = 1e-10


class _Baseline(Model):
    _takes_sparse: ClassVar = False
    _takes_several_outputs: ClassVar = False

    def _table(self, X: Any) -> Array:
        self.check_fitted()
        table: Array = self._encoded(X, np.arange(self.n_features_in_))
        self._check_layout(table)
        return table


class NaiveBayesClassifier(Classifier, _Baseline):
    __doc__ = (
        """Naive Bayes: a Gaussian for each number column, and counts for each category column.

    A missing, infinite or unseen value is skipped, and so is a constant column, and a column of many categories
    that tells no more than chance would.

    Parameters
    ----------
    alpha : float
        Added to each count of a category in a class.
    var_smoothing : float
        This share of a column's own variance is added to its variance in each class.
    priors : list or None
        The classes' probabilities. By default, their shares in training."""
        + _COSTS
        + TABLE_PARAMETERS
    )

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        priors: Any = None,
        costs: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        sample, classes, _ = self._learn_sample(X, y, sample_weight)
        priors = None if self.priors is None else np.array(self.priors, np.float64)
        if priors is not None and (
            priors.shape != classes[0].shape or priors.min() < 0 or not abs(priors.sum() - 1) < 1e-6
        ):
            raise BoxwoodError(f"priors must be {len(classes[0])} probabilities, one for each class, that add up to 1.")
        self.bayes_ = fit_bayes(sample, priors, self.alpha, self.var_smoothing, self.threads_for(sample))
        return self._know(sample.schema, classes, 1)

    def stored(self) -> tuple[list[Tree], dict[str, Array]]:
        return [], self.bayes_._asdict()

    def restore(self, trees: list[Tree], arrays: dict[str, Array], schema: Schema, classes: list[Array]) -> Self:
        [known] = classes
        bayes = Bayes._make(arrays[name].astype(np.float64) for name in Bayes._fields)
        # The width is checked first, since `levels_of` allocates for it.
        is_wide_enough = schema.width <= len(schema.others) + len(bayes.ranges)
        has_shapes = is_wide_enough and [part.shape for part in bayes] == _bayes_shapes(schema, len(known))
        if not has_shapes or not all(np.isfinite(part).all() for part in bayes[1:]):
            raise ValueError("its arrays do not match its columns and classes")
        if not ((bayes.variances > 0).all() and np.isfinite(bayes.log_priors.max())):
            raise ValueError("a variance or prior is invalid")
        self.bayes_ = bayes
        return self._know(schema, classes, 1)

    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Floats:
        table = self._table(X)
        return log_posteriors(self.bayes_, levels_of(self.schema_), table, thread_count(self.n_jobs))

    def _shares(self, X: Any) -> Floats:
        logs = self.predict_log_proba(X)
        return np.exp(logs, out=logs)[:, None]


def _bayes_shapes(schema: Schema, n_classes: int) -> list[tuple[int, ...]]:
    """Of the fields of `Bayes`."""
    levels = levels_of(schema)
    n_numbers = int(np.count_nonzero(levels == NUMBER))
    n_levels = int(levels[levels != NUMBER].sum())
    return [(n_classes,), (n_numbers, 2), (n_numbers, n_classes), (n_numbers, n_classes), (n_levels, n_classes)]


_NEIGHBOUR_PARAMETERS = """

    The squared distance adds (difference / standard deviation)² for each number column, and 2 for each category
    column that differs. A missing number stands at its column's mean; a missing category is one more category.
    A column of many categories that tells no more than chance would is left out.
    Rows that tie for the last place share its vote. The model holds all of its training rows.

    Parameters
    ----------
    n_neighbors : int
    weights : "uniform" or "distance"
        Whether each neighbour counts the same, or by the inverse of its distance.
    scale : bool
        False leaves numbers in their own units, as scikit-learn does."""


class _Neighbours(_Baseline):
    def fit(self, X: Any, y: Any) -> Self:
        sample, classes, table = self._learn_sample(X, y, None)
        arrays = {"table": table.copy("K"), "target": sample.target[:, 0].copy(), "skipped": columns_of_noise(sample)}
        return self.restore([], arrays, sample.schema, classes)

    def stored(self) -> tuple[list[Tree], dict[str, Array]]:
        return [], {"table": self.table_, "target": self.target_, "skipped": self.skipped_columns_}

    def restore(self, trees: list[Tree], arrays: dict[str, Array], schema: Schema, classes: list[Array]) -> Self:
        table = arrays["table"]
        target = arrays["target"]
        if (
            table.dtype not in (np.float32, np.float64)
            or table.shape != (len(target), schema.width)
            or target.ndim != 1
        ):
            raise ValueError("its rows do not match its columns")
        is_valid = (
            target.dtype.kind in "iu" and 0 <= target.min() <= target.max() < len(classes[0])
            if classes
            else np.isfinite(target).all()
        )
        if not (is_valid and len(target) and len(classes) <= 1):
            raise ValueError("a target is invalid")
        skipped = arrays.get("skipped", NO_COLUMNS)  # files before format 3 have none
        if skipped.ndim != 1 or not np.isin(skipped, np.flatnonzero(schema.n_categories)).all():
            raise ValueError("a skipped column is invalid")
        self.table_ = table
        self.target_ = target
        self.skipped_columns_ = skipped
        self._searches: dict[bool, Neighbours] = {}
        return self._know(schema, classes, 1)

    def __getstate__(self) -> dict[str, Any]:
        return {name: {} if name == "_searches" else value for name, value in super().__getstate__().items()}

    def _votes(self, X: Any) -> tuple[Floats, Floats]:
        table = self._table(X)
        threads = thread_count(self.n_jobs)
        if self.scale not in self._searches:
            self._searches[self.scale] = self._new_search(threads)
        return self._searches[self.scale].votes(table, int(self.n_neighbors), self.weights == "distance", threads)

    def _new_search(self, threads: int) -> Neighbours:
        metric = Metric(self.table_, self.schema_, self.scale, threads, self.skipped_columns_)
        n_rows = len(self.target_)
        if classes := self.classes_by_output():
            labels = self.target_.astype(np.uint32)
            return Neighbours(metric, self.table_, slot=labels, amount=np.ones(n_rows), width=len(classes[0]))
        amounts = self.target_.astype(np.float64)
        return Neighbours(metric, self.table_, slot=np.zeros(n_rows, np.uint32), amount=amounts, width=1)


class KNeighborsClassifier(Classifier, _Neighbours):
    __doc__ = (
        "The vote of the nearest training rows. A tie goes to the nearer ones, and then to the commoner class."
        + _NEIGHBOUR_PARAMETERS
        + _COSTS
        + TABLE_PARAMETERS
    )

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        scale: bool = True,
        costs: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _shares(self, X: Any) -> Floats:
        shares, nearness = self._votes(X)
        leading = shares >= shares.max(axis=1, keepdims=True) - TIP
        tied = np.flatnonzero(leading.sum(axis=1) > 1)
        nearness = np.where(leading[tied], nearness[tied], -1.0)
        is_nearest = nearness >= nearness.max(axis=1, keepdims=True) - TIP
        has_ties_left = is_nearest.sum() > len(tied)
        winner = np.where(is_nearest, self._class_precedence() if has_ties_left else 1, 0).argmax(axis=1)
        shares[tied, winner] += 2 * TIP
        shares[tied] /= 1 + 2 * TIP
        return shares[:, None]

    def _class_precedence(self) -> Ints:
        """From 1 up: by the number of rows, and then by the least value of each column, but never by the label."""
        least = np.full((self.n_classes_, self.n_features_in_), np.inf)
        counts = np.bincount(self.target_, minlength=self.n_classes_)
        shares_its_count = np.bincount(counts)[counts] > 1
        for label in np.flatnonzero(shares_its_count):
            least[label] = np.fmin.reduce(self.table_[self.target_ == label], axis=0, initial=np.inf)
        return np.argsort(np.lexsort((*-least.T[::-1], counts))) + 1


class KNeighborsRegressor(Regressor, _Neighbours):
    __doc__ = "The mean target of the nearest training rows." + _NEIGHBOUR_PARAMETERS + TABLE_PARAMETERS

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        scale: bool = True,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        return self._votes(X)[0][:, 0]
