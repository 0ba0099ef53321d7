"""Random forests, with scikit-learn's interface."""

import sys
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from boxwood.data.sample import Sample
from boxwood.data.schema import ColumnKind, Schema
from boxwood.data.sources import is_dask_frame
from boxwood.ensemble.bags import Bags
from boxwood.ensemble.category_ranking import CategoryRanker
from boxwood.ensemble.training import grow_forest
from boxwood.errors import BoxwoodError, counted, notify
from boxwood.estimators.base import TreeModel
from boxwood.estimators.cart import (
    CART_PARAMETERS,
    SHAPE_PARAMETERS,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    cart_settings,
)
from boxwood.estimators.lazy import lazy_on_dask
from boxwood.estimators.model import SHARED_PARAMETERS, Classifier, Model, Regressor
from boxwood.estimators.parameters import PARAMETERS, words
from boxwood.growers.parameters import TreeParameters
from boxwood.pruning.cost_complexity import pruned_at
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.progress import watch_progress
from boxwood.runtime.threads import map_tasks, thread_count
from boxwood.tree.forest import Forest
from boxwood.tree.routing import paths, route
from boxwood.tree.structure import Tree

_PARAMETERS = (
    """

    Parameters
    ----------
    n_estimators : int
    criterion : str
        As for a single tree.
    bootstrap : bool
        Whether each tree learns from a draw of the rows, with replacement, or from all.
    max_samples : int, float or None
        How many rows are drawn. A float is a share of the table.
    oob_score : bool or function of (y, predicted)
        Score each row by the trees that did not see it: `oob_score_`, and `oob_decision_function_` or
        `oob_prediction_`. A row that every tree saw gets NaN, and is left out of the score.
    warm_start : bool
        Keep the trees of the last fit, and add to them.
    verbose : int
        Show progress on standard error.
    max_bins : int or None
        Cut each column only between this many bins. Up to 256, most are set by quantile, narrowing toward both ends,
        and the rest where the target changes sharply. Beyond that, or where the forest needs the exact grower, they
        have about equal weight. None is exact and several times slower, and is refused on a Dask frame."""
    + CART_PARAMETERS
    + SHAPE_PARAMETERS
    + SHARED_PARAMETERS
)
SECONDS_BETWEEN_REPORTS = 1.0


class ForestModel(Model):
    _tree_class: ClassVar[type[TreeModel]]
    _oob_name: ClassVar[str]
    forest_: Forest

    @abstractmethod
    def _score_answers(self, truth: Array, means: Floats) -> float:
        """By `oob_score` if that is a function. Both are encoded."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. X is an array, a frame, a sparse matrix or a Dask frame, and needs no encoding."""
        if is_dask_frame(X):
            from boxwood.estimators.on_dask import fit_on_dask

            return fit_on_dask(self, X, y, sample_weight)
        earlier = self.forest_.trees if self.warm_start and hasattr(self, "forest_") else []
        if earlier:
            sample, classes, table = self.training_sample(X, y, sample_weight)
        else:
            sample, classes, table = self._ranked_sample(X, y, sample_weight)
        if self.n_estimators < len(earlier):
            raise BoxwoodError(
                f"With warm_start, n_estimators must be at least the {len(earlier)} trees already grown."
            )
        seeds = self.draw_seeds()
        if earlier:
            seeds[: len(earlier)] = self.seeds_
        settings = self.settings_for(sample, table.shape[0])
        bags = self.bags_of(sample)
        if settings.oblique and not isinstance(table, np.ndarray):
            raise BoxwoodError(f"A forest with splits={self.splits!r} does not take sparse input. Pass X.toarray().")

        def finish(tree: Tree) -> Tree:
            return pruned_at(tree, self.ccp_alpha) if self.ccp_alpha else tree

        with self.reporting(self.n_estimators - len(earlier)):
            trees = earlier + grow_forest(bags, settings, seeds[len(earlier) :], finish, thread_count(self.n_jobs))
        self.restore(trees, {"seeds": seeds}, sample.schema, classes)
        self._bags = bags.without_table()
        if self.oob_score:
            self._score_out_of_bag(sample, table)
        return self

    def draw_seeds(self) -> Ints:
        seeds: Ints = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_estimators, dtype=np.int64)
        return seeds

    def settings_for(self, sample: Sample, n_rows: int) -> TreeParameters:
        return cart_settings(self, sample, n_rows)

    def reporting(self, n_trees: int) -> AbstractContextManager[None]:
        return watch_progress(_reporter(n_trees)) if self.verbose else nullcontext()

    def _ranked_sample(self, X: Any, y: Any, sample_weight: Any) -> tuple[Sample, list[Array], Any]:
        sample, classes, table = self._learn_sample(X, y, sample_weight)
        if sample.schema.n_categories.any():
            ranker = CategoryRanker(sample)
            sample = ranker.for_training(table, ranker.rank(table, self.threads_for(sample)))
        return sample, classes, table

    def training_sample(self, X: Any, y: Any, sample_weight: Any) -> tuple[Sample, list[Array], Any]:
        """The rows as a fitted forest's trees learn from them, its classes, and a table of all the rows given."""
        self.check_parameters()
        sample = self.sample_for(X, y, sample_weight)[0]
        table = sample.table if sample.given_rows is None else self._encoded(X, np.arange(self.n_features_in_))
        if sample.schema.has_kind(ColumnKind.RANKED).any():
            table = table.copy(order="F")  # it is about to be changed, and may be the caller's
            sample = CategoryRanker(sample).for_training(table, sample.schema)
        return sample, self.classes_by_output(), table

    def check_parameters(self) -> None:
        super().check_parameters()
        for name in ("max_samples", "oob_score"):
            if getattr(self, name) and not self.bootstrap:
                raise BoxwoodError(f"{name} needs bootstrap=True: without it, every tree learns from all rows.")

    def bag_size(self, n_rows: int, rows_stood_for: float) -> int:
        size: Any = n_rows if self.max_samples is None else self.max_samples
        return int(size) if isinstance(size, Integral) else max(1, int(size * rows_stood_for * (1 + 1e-12)))

    def bags_of(self, sample: Sample) -> Bags:
        size = self.bag_size(len(sample.target), sample.weights().sum() * sample.rows_per_weight())
        balances = getattr(self, "class_weight", None) == "balanced_subsample"
        return Bags(sample, size if self.bootstrap else None, balances)

    def _score_out_of_bag(self, sample: Sample, table: Any) -> None:
        given = np.ones(table.shape[0], np.bool_) if sample.given_rows is None else sample.given_rows

        def bits(_: int, seed: int) -> Ints:
            drawn = np.zeros(len(given), np.bool_)
            drawn[given] = self._bags.counts(seed)
            return np.packbits(drawn, bitorder="little")

        bags = np.array(map_tasks(bits, self.seeds_.tolist(), thread_count(self.n_jobs)))
        means = self.forest_.mean(table if isinstance(table, np.ndarray) else table.tocsr(), self.n_jobs, bags)
        known = ~np.isnan(means[given, 0, 0])
        if not known.all():
            notify(f"Every tree saw {counted(int((~known).sum()), 'row')}, so the out-of-bag score is without them.")
        self.oob_score_ = self._score_answers(sample.target[known], means[given][known]) if known.any() else np.nan
        # As in scikit-learn, outputs come last.
        means = means.transpose(0, 2, 1) if is_classifier(self) else means[:, :, 0]
        setattr(self, self._oob_name, means[..., 0] if self.n_outputs_ == 1 else means)

    def stored(self) -> tuple[list[Tree], dict[str, Array]]:
        names = [name for name in ("seeds_", "oob_score_", self._oob_name) if hasattr(self, name)]
        return self.forest_.trees, {name[:-1]: np.asarray(getattr(self, name)) for name in names}

    def restore(self, trees: list[Tree], arrays: dict[str, Array], schema: Schema, classes: list[Array]) -> Self:
        if not trees or arrays["seeds"].shape != (len(trees),) or any(tree.blends_missing for tree in trees):
            raise ValueError("its trees do not make a forest")
        if len({tree.n_outputs for tree in trees}) > 1:
            raise ValueError("its trees differ in their outputs")
        self.forest_, self.seeds_ = Forest(trees), arrays["seeds"].astype(np.int64)
        for name in ("oob_score_", self._oob_name, "_bags", "_estimators"):
            self.__dict__.pop(name, None)
        if "oob_score" in arrays:
            self.oob_score_ = float(arrays["oob_score"].item())
            setattr(self, self._oob_name, arrays[self._oob_name[:-1]])
        return self._know(schema, classes, trees[0].n_outputs)

    def _used_columns(self) -> Ints:
        return self.forest_.used_columns

    def _mean(self, X: Any) -> Floats:
        self.check_fitted()
        return self.forest_.mean(self._encoded(X, self.forest_.used_columns), self.n_jobs)

    @lazy_on_dask
    def apply(self, X: Any) -> Array:
        """Rows by trees: the leaf that each row ends in."""
        self.check_fitted()
        table = self._encoded(X, np.arange(self.n_features_in_))
        return np.column_stack(
            map_tasks(lambda _, tree: route(tree, table), self.forest_.trees, thread_count(self.n_jobs))
        )

    def decision_path(self, X: Any) -> tuple[Any, Ints]:
        """A sparse matrix, rows by the nodes of all trees, and where each tree's columns begin in it."""
        leaves = self.apply(X)
        return paths(self.forest_.trees, leaves), self.forest_.starts

    @property
    def estimators_(self) -> list[TreeModel]:
        """Each tree as a fitted model of its own."""
        self.check_fitted()
        if "_estimators" not in self.__dict__:
            own = self._tree_class().get_params().keys() - {"class_weight", "random_state"}
            shared = {name: value for name, value in self.get_params().items() if name in own}
            self._estimators = [
                self._tree_class(**shared, random_state=seed).adopt(tree, self.schema_, self.classes_by_output())
                for tree, seed in zip(self.forest_.trees, self.seeds_.tolist(), strict=True)
            ]
        return self._estimators

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows drawn for each tree, with repeats. A model file does not keep what this needs."""
        self.check_fitted()
        return [self._bags.rows(seed) for seed in self.seeds_.tolist()]

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in impurity. It flatters columns of many values: see `oob_importance`."""
        self.check_fitted()
        shares = map_tasks(
            lambda _, tree: replace(tree).compute_feature_importances(), self.forest_.trees, thread_count(self.n_jobs)
        )
        total: Floats = np.sum(shares, axis=0)
        return total / (total.sum() or 1.0)


def _reporter(n_trees: int) -> Callable[[float], None]:
    due = 0.0

    def report(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + SECONDS_BETWEEN_REPORTS
            print(f"Grown {round(share * n_trees):,} of {counted(n_trees, 'tree')}.", file=sys.stderr, flush=True)

    return report


class RandomForestClassifier(Classifier, ForestModel):
    __doc__ = "The mean of the class probabilities of many randomised CART trees." + _PARAMETERS

    _tree_class: ClassVar = DecisionTreeClassifier
    _oob_name: ClassVar = "oob_decision_function_"
    _parameter_rules: ClassVar = {
        **DecisionTreeClassifier._parameter_rules,
        "class_weight": (*PARAMETERS["class_weight"], words("balanced_subsample")),
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        costs: Any = None,
        splitter: str = "best",
        splits: str = "axis",
        max_terms: int | None = 5,
        max_bins: int | None = 256,
    ) -> None:
        self._keep_parameters(locals())

    def _class_weights(self, labels: Ints, classes: list[Array], weight: Floats | None) -> Floats | None:
        return None if self.class_weight == "balanced_subsample" else super()._class_weights(labels, classes, weight)

    def _score_answers(self, truth: Array, means: Floats) -> float:
        decisions = self._decide(means)
        if callable(self.oob_score):
            return float(self.oob_score(self._labels(truth), self._labels(decisions)))
        return float((truth == decisions).all(axis=1).mean())

    def _shares(self, X: Any) -> Floats:
        return self._mean(X)


class RandomForestRegressor(Regressor, ForestModel):
    __doc__ = "The mean of the predictions of many randomised CART trees." + _PARAMETERS

    _tree_class: ClassVar = DecisionTreeRegressor
    _oob_name: ClassVar = "oob_prediction_"
    _parameter_rules: ClassVar = DecisionTreeRegressor._parameter_rules

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        splitter: str = "best",
        splits: str = "axis",
        max_terms: int | None = 5,
        max_bins: int | None = 256,
    ) -> None:
        self._keep_parameters(locals())

    def _score_answers(self, truth: Array, means: Floats) -> float:
        from sklearn.metrics import r2_score

        score, outputs = (
            self.oob_score if callable(self.oob_score) else r2_score,
            0 if self.n_outputs_ == 1 else slice(None),
        )
        return float(score(truth[:, outputs], means[:, outputs, 0])) if len(truth) > 1 else np.nan

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        means = self._mean(X)[:, :, 0]
        return means[:, 0] if self.n_outputs_ == 1 else means
