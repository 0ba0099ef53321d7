"""What every single-tree estimator does once it has a tree."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils.metadata_routing import UNUSED

from boxwood.data.encoding import encode_table, learn_table
from boxwood.data.schema import LEVELLED, Schema
from boxwood.data.targets import (
    checked_weights,
    class_weights,
    cost_matrix,
    encode_amounts,
    encode_labels,
    match_labels,
    target_columns,
    target_names,
)
from boxwood.errors import BoxwoodError
from boxwood.estimators.parameters import PARAMETERS, Allowed, check_parameters
from boxwood.growing.sample import Learner, Sample
from boxwood.runtime.arrays import Array, Flags, Floats
from boxwood.runtime.threads import thread_count
from boxwood.shaping.pruning import Pruning
from boxwood.tree.blending import blended_values
from boxwood.tree.routing import paths, route
from boxwood.tree.structure import SIZE_CURVE, Tree

FEWEST_CELLS_FOR_THREADS = 30_000

_PRUNING_PARAMETERS = """
    pruning : None, "cost_complexity", "reduced_error", "pessimistic" or "merge_leaves"
        How to make the grown tree smaller: to the size that cross-validates best; on a held-out third of the
        rows; by C4.5's estimate (classifiers); or by joining sibling leaves that decide alike.
    cv : int, splitter or list of (train, test) indices
        The folds of cost-complexity pruning.
    pruning_rule : "min" or "one_se"
        Take the size with the least error, or the smallest within one standard error of it."""

SHARED_PARAMETERS = """
    class_weight : dict, list of dicts, "balanced" or None
        For classifiers. Reweights the classes, in the splits and in `predict_proba`.
    costs : matrix or None
        For classifiers. What each decision costs, as true class by predicted class in the order of `classes_`.
        Shapes the splits and `predict`, and leaves the probabilities alone.
    categorical_features : list or None
        Names, positions or flags of further columns to treat as categories. Text and category columns always are.
    n_jobs : int or None
        Threads. None is all cores. The tree is the same for any number.
    """
COMMON_PARAMETERS = _PRUNING_PARAMETERS + SHARED_PARAMETERS


class TreeModel(MultiOutputMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """`check_input` is accepted where scikit-learn has it, and ignored: input is always checked."""

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    _parameter_rules: ClassVar[dict[str, tuple[Allowed, ...]]] = PARAMETERS

    tree_: Tree
    schema_: Schema
    categorical_features: Any
    n_jobs: int | None

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """scikit-learn's rule for a constructor: each argument becomes an attribute, unchanged."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    @abstractmethod
    def learner(self, sample: Sample, n_rows: int, threads: int, reusable: bool) -> Learner:
        """`n_rows` includes the rows of zero weight, which `sample` leaves out."""

    @abstractmethod
    def _sample(
        self, table: Any, schema: Schema, y: Any, weight: Floats | None, is_fitted: bool
    ) -> tuple[Sample, list[Array]]:
        """The rows with their encoded targets, and each output's classes if there are any."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. X is an array, a frame or a sparse matrix, and needs no encoding."""
        self.check_parameters()
        table, schema = learn_table(X, self.categorical_features, self.n_jobs)
        sample, classes = self._weighted_sample(table, schema, y, sample_weight, is_fitted=False)
        threads, pruning = self.threads_for(sample), self._pruning()
        learner = self.learner(sample, table.shape[0], threads, reusable=pruning.method == "cost_complexity")
        return self.adopt(pruning.grow(learner, sample, threads), replace(schema, targets=target_names(y)), classes)

    def sample_for(self, X: Any, y: Any, sample_weight: Any) -> tuple[Sample, int]:
        """Rows encoded as this fitted model knows them, and how many were given."""
        table = encode_table(X, self.schema_, np.arange(self.n_features_in_), self.n_jobs)
        table = table if isinstance(table, np.ndarray) else table.tocsc()
        sample = self._weighted_sample(table, self.schema_, y, sample_weight, is_fitted=True)[0]
        if sample.target.shape[1] != self.n_outputs_:
            raise BoxwoodError(f"The model has {self.n_outputs_} output(s), but y has {sample.target.shape[1]}.")
        return sample, table.shape[0]

    def _weighted_sample(
        self, table: Any, schema: Schema, y: Any, sample_weight: Any, is_fitted: bool
    ) -> tuple[Sample, list[Array]]:
        weight = checked_weights(sample_weight, table.shape[0])
        sample, classes = self._sample(table, schema, y, weight, is_fitted)
        self._check_sample(sample, y)
        return sample if weight is None or weight.all() else sample.select(weight > 0), classes

    def _check_sample(self, sample: Sample, y: Any) -> None:
        """Refuse what this estimator cannot learn from."""

    def threads_for(self, sample: Sample) -> int:
        return thread_count(self.n_jobs) if sample.table.size >= FEWEST_CELLS_FOR_THREADS else 1

    def pruning_options(self) -> Pruning:
        is_absolute = getattr(self, "criterion", None) == "absolute_error"
        return Pruning(self.pruning, self.cv, self.pruning_rule, getattr(self, "confidence", 0.25), is_absolute)

    def _pruning(self) -> Pruning:
        """What is to be done to the learner's tree."""
        return self.pruning_options()

    @property
    def pruning_table_(self) -> Any:
        """Where validation chose the size: a Polars frame of each size that was tried, with its errors."""
        import polars as pl

        tree = fitted_tree(self)
        if tree.size_curve is None:
            raise AttributeError("pruning_table_ exists only after pruning='cost_complexity' or max_leaf_nodes='auto'.")
        table = pl.DataFrame(tree.size_curve, list(SIZE_CURVE), orient="row").cast({"leaves": pl.Int64})
        return table.with_columns(chosen=pl.col("leaves") == tree.n_leaves)

    def check_parameters(self) -> None:
        check_parameters(self, self._parameter_rules)

    def classes_by_output(self) -> list[Array]:
        return []

    def adopt(self, tree: Tree, schema: Schema, classes: list[Array]) -> Self:
        """Take on a fitted state, whether it was grown, edited or read from a file."""
        self.tree_, self.schema_ = tree, schema
        self.n_features_in_, self.n_outputs_ = schema.width, tree.n_outputs
        if schema.names is not None and all(type(name) is str for name in schema.names):
            self.feature_names_in_ = np.array(schema.names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        return self

    def _answer(self, X: Any, answers: Array | None) -> Array:
        tree = fitted_tree(self)
        return route(tree, encode_table(X, self.schema_, tree.used_columns, self.n_jobs), answers, self.n_jobs)

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The node in which each row ends."""
        return self._answer(X, None)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix, rows by nodes, that marks the nodes each row passes."""
        return paths(fitted_tree(self), self.apply(X))

    def get_depth(self) -> int:
        return fitted_tree(self).max_depth

    def get_n_leaves(self) -> int:
        return fitted_tree(self).n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in impurity."""
        return fitted_tree(self).compute_feature_importances()

    @property
    def is_categorical_(self) -> Flags | None:
        """Which columns are categories, ordered or not; None if there are none."""
        fitted_tree(self)
        flags: Flags = np.any([self.schema_.has_kind(kind) for kind in LEVELLED], axis=0)
        return flags if flags.any() else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class OneOutputModel(TreeModel):
    def _check_sample(self, sample: Sample, y: Any) -> None:
        if sample.target.shape[1] > 1:
            raise BoxwoodError(
                f"{type(self).__name__} predicts one output, but y has {sample.target.shape[1]} columns."
            )
        if isinstance(y, np.ndarray) and y.ndim == 2:  # as scikit-learn asks of such estimators
            message = "A column-vector y was passed when a 1d array was expected. It is read as y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=4)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


def fitted_tree(model: Any) -> Tree:
    if not isinstance(model, TreeModel):
        raise BoxwoodError(f"Expected a Boxwood tree, but got a {type(model).__module__}.{type(model).__name__}.")
    try:
        return model.tree_
    except AttributeError:
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.") from None


class TreeClassifier(ClassifierMixin, TreeModel):  # type: ignore[misc]
    class_weight: Any
    costs: Any

    def _sample(
        self, table: Any, schema: Schema, y: Any, weight: Floats | None, is_fitted: bool
    ) -> tuple[Sample, list[Array]]:
        labels, classes = encode_labels(target_columns(y, table.shape[0]))
        if is_fitted:
            labels, classes = match_labels(labels, classes, self.classes_by_output()), self.classes_by_output()
        n_classes = np.array([len(known) for known in classes], np.intp)
        emphasis = class_weights(self.class_weight, labels, classes, weight)
        return Sample(table, schema, labels, weight, n_classes, emphasis, cost_matrix(self.costs, classes)), classes

    def adopt(self, tree: Tree, schema: Schema, classes: list[Array]) -> Self:
        self.classes_: Any = classes if tree.n_outputs > 1 else classes[0]
        self.n_classes_: Any = tree.n_classes if tree.n_outputs > 1 else len(classes[0])
        return super().adopt(tree, schema, classes)

    def classes_by_output(self) -> list[Array]:
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """The likeliest class or, with `costs`, the one with the lowest expected cost."""
        tree = fitted_tree(self)
        if tree.blends_missing:
            return self.classes_.take(tree.decide_from(self._shares(X))[:, 0])  # type: ignore[no-any-return]
        decisions = tree.decisions
        if self.n_outputs_ == 1:
            if self.classes_.dtype != object and len(decisions) < 4 * getattr(X, "shape", (0,))[0]:
                return self._answer(X, self.classes_.take(decisions[:, 0]))  # saves a pass over the rows
            return self.classes_.take(self._answer(X, decisions.ravel()))  # type: ignore[no-any-return]
        columns = [
            known.take(chosen) for known, chosen in zip(self.classes_, self._answer(X, decisions).T, strict=True)
        ]
        if len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return np.column_stack(columns)

    def _shares(self, X: Any) -> Floats:
        tree = fitted_tree(self)
        if not tree.blends_missing:
            return self._answer(X, tree.value)
        table = encode_table(X, self.schema_, tree.used_columns, self.n_jobs)
        return blended_values(
            tree, table if isinstance(table, np.ndarray) else table.toarray(), thread_count(self.n_jobs)
        )

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Rows by classes, in the order of `classes_`; a list of those for several outputs."""
        shares = self._shares(X)
        if self.n_outputs_ == 1:
            return shares[:, 0]
        return [shares[:, output, :count] for output, count in enumerate(self.n_classes_)]

    def predict_log_proba(self, X: Any) -> Any:
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else [np.log(output) for output in shares]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags


class TreeRegressor(RegressorMixin, TreeModel):  # type: ignore[misc]
    def _sample(
        self, table: Any, schema: Schema, y: Any, weight: Floats | None, is_fitted: bool
    ) -> tuple[Sample, list[Array]]:
        return Sample(table, schema, encode_amounts(target_columns(y, table.shape[0])), weight), []

    def predict(self, X: Any, check_input: bool = True) -> Array:
        values = fitted_tree(self).value[:, :, 0]
        return self._answer(X, values[:, 0] if self.n_outputs_ == 1 else values)
