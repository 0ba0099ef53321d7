"""What every estimator does: check its parameters, encode tables and targets, and keep what it learnt of them."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from boxwood.criteria.base import Criterion
from boxwood.criteria.registry import criterion_named
from boxwood.criteria.regression import RegressionCriterion
from boxwood.data.encoding import Encoded, encode_table, learn_table
from boxwood.data.sample import Sample
from boxwood.data.schema import LEVELLED, Schema, Value, plain_value
from boxwood.data.sources import check_row_order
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
from boxwood.errors import BoxwoodError, suggestion
from boxwood.estimators.lazy import lazy_on_dask
from boxwood.estimators.parameters import PARAMETERS, Allowed, check_parameters
from boxwood.estimators.scoring import PairedScoreMixin
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.threads import thread_count
from boxwood.tree.decisions import decide_from_shares
from boxwood.tree.structure import Tree

TABLE_PARAMETERS = """
    categorical_features : list or None
        Names, positions or flags of further columns to treat as categories. Text and category columns always are.
    n_jobs : int or None
        Threads. None is all cores. The result is the same for any number.
    """

SHARED_PARAMETERS = (
    """
    class_weight : dict, list of dicts, "balanced" or None
        For classifiers. Reweights the classes, in the splits and in `predict_proba`.
    costs : matrix or None
        For classifiers. What each decision costs, as true class by predicted class in the order of `classes_`.
        Shapes the splits and `predict`, and leaves the probabilities alone."""
    + TABLE_PARAMETERS
)


class Model(MultiOutputMixin, BaseEstimator, ABC):  # type: ignore[misc]
    _parameter_rules: ClassVar[dict[str, tuple[Allowed, ...]]] = PARAMETERS
    _takes_sparse: ClassVar = True
    _takes_several_outputs: ClassVar = True

    schema_: Schema
    categorical_features: Any
    n_jobs: int | None

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """scikit-learn's rule for a constructor: each argument becomes an attribute, unchanged."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    @abstractmethod
    def _sample(
        self, table: Any, schema: Schema, y: Any, weight: Floats | None, is_fitted: bool
    ) -> tuple[Sample, list[Array]]:
        """The rows with their encoded targets, and each output's classes if there are any."""

    @abstractmethod
    def stored(self) -> tuple[list[Tree], dict[str, Array]]:
        """What a model file keeps of the fit, beside the schema and the classes."""

    @abstractmethod
    def restore(self, trees: list[Tree], arrays: dict[str, Array], schema: Schema, classes: list[Array]) -> Self:
        """Each tree has been checked. Raises a ValueError if the parts do not fit together."""

    def _learn_sample(self, X: Any, y: Any, sample_weight: Any) -> tuple[Sample, list[Array], Any]:
        """The rows that count, their classes, and the encoded table of all rows."""
        self.check_parameters()
        check_row_order(X, y=y, sample_weight=sample_weight)
        table, schema = learn_table(X, self.categorical_features, self.n_jobs, target_names(y))
        sample, classes = self._weighted_sample(table, schema, y, sample_weight, is_fitted=False)
        return sample, classes, table

    def sample_for(self, X: Any, y: Any, sample_weight: Any) -> tuple[Sample, int]:
        """Rows encoded as this fitted model knows them, and how many were given."""
        check_row_order(X, y=y, sample_weight=sample_weight)
        table = self._encoded(X, np.arange(self.n_features_in_))
        table = table if isinstance(table, np.ndarray) else table.tocsc()
        sample = self._weighted_sample(table, self.schema_, y, sample_weight, is_fitted=True)[0]
        if sample.target.shape[1] != self.n_outputs_:
            raise BoxwoodError(f"The model has {self.n_outputs_} output(s), but y has {sample.target.shape[1]}.")
        return sample, table.shape[0]

    def target_summary(self, schema: Schema, y: Any, weight: Floats | None) -> tuple[Sample, list[Array]]:
        """A sample with these few targets and no columns, for a fit whose rows are elsewhere."""
        sample, classes = self._sample(np.empty((len(y), 0)), schema, y, weight, is_fitted=False)
        self._check_sample(sample, y)
        return sample, classes

    def _encoded(self, X: Any, wanted: Ints) -> Any:
        return encode_table(X, self.schema_, wanted, self.n_jobs)

    def encode(self, X: Any) -> Encoded:
        """As much of X as `predict` needs."""
        return Encoded(self._encoded(X, self._used_columns()))

    def _used_columns(self) -> Ints:
        return np.arange(self.n_features_in_)

    def dense_table(self, X: Any) -> Array:
        """All columns, encoded."""
        self.check_fitted()
        table = self._encoded(X, np.arange(self.n_features_in_))
        return table if isinstance(table, np.ndarray) else table.toarray()

    def _weighted_sample(
        self, table: Any, schema: Schema, y: Any, sample_weight: Any, is_fitted: bool
    ) -> tuple[Sample, list[Array]]:
        weight = checked_weights(sample_weight, table.shape[0])
        sample, classes = self._sample(table, schema, y, weight, is_fitted)
        self._check_sample(sample, y)
        return sample if weight is None or weight.all() else sample.select(weight > 0), classes

    def _check_sample(self, sample: Sample, y: Any) -> None:
        """Refuse what this estimator cannot learn from."""
        name = type(self).__name__
        outputs = sample.target.shape[1]
        self._check_layout(sample.table)
        if outputs > 1 and not self._takes_several_outputs:
            raise BoxwoodError(f"{name} predicts one output, but y has {outputs} columns.")
        if isinstance(y, np.ndarray) and y.ndim == 2 and not self._takes_several_outputs:  # as scikit-learn asks
            message = "A column-vector y was passed when a 1d array was expected. It is read as y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=5)
        criterion = self._criterion_record()
        if isinstance(criterion, RegressionCriterion) and (fault := criterion.target_fault(sample.target)):
            raise BoxwoodError(f"For criterion={self.criterion!r}, {fault}.")

    def _criterion_record(self) -> Criterion | None:
        """None for a model without that parameter."""
        return criterion_named(self.criterion) if hasattr(self, "criterion") else None

    def predicts_median(self) -> bool:
        criterion = self._criterion_record()
        return isinstance(criterion, RegressionCriterion) and criterion.predicts_median

    def _check_layout(self, table: Any) -> None:
        if not isinstance(table, np.ndarray) and not self._takes_sparse:
            name = type(self).__name__
            raise BoxwoodError(f"{name} does not take sparse input. Pass X.toarray(), or use a DecisionTree.")

    def threads_for(self, sample: Sample) -> int:
        criterion = self._criterion_record()
        relative_work = 1 if criterion is None else criterion.relative_work
        return thread_count(self.n_jobs) if sample.is_worth_threads(relative_work) else 1

    def check_parameters(self) -> None:
        check_parameters(self, self._parameter_rules)

    def check_fitted(self) -> None:
        if "schema_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def classes_by_output(self) -> list[Array]:
        return []

    def plain_labels(self) -> list[Value]:
        """The first output's classes as Python values; none for regression."""
        return [plain_value(label) for classes in self.classes_by_output()[:1] for label in classes]

    def class_number(self, label: Any) -> int:
        labels = self.plain_labels()
        if plain_value(label) not in labels:
            cure = suggestion(label, labels) if labels else "It predicts amounts."
            raise BoxwoodError(f"The model has no class {label!r}. {cure}")
        return labels.index(plain_value(label))

    def _know(self, schema: Schema, classes: list[Array], n_outputs: int) -> Self:
        self.schema_ = schema
        self.n_features_in_ = schema.width
        self.n_outputs_ = n_outputs
        if schema.names is not None and all(type(name) is str for name in schema.names):
            self.feature_names_in_ = np.array(schema.names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        return self

    @property
    def is_categorical_(self) -> Flags | None:
        """Which columns are categories, ordered or not; None if there are none."""
        self.check_fitted()
        flags: Flags = np.any([self.schema_.has_kind(kind) for kind in LEVELLED], axis=0)
        return flags if flags.any() else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = self._takes_sparse, True
        tags.target_tags.multi_output = self._takes_several_outputs
        return tags


class Classifier(PairedScoreMixin, ClassifierMixin, Model):  # type: ignore[misc]
    @abstractmethod
    def _shares(self, X: Any) -> Floats:
        """Probabilities, as rows by outputs by classes."""

    def _class_weights(self, labels: Ints, classes: list[Array], weight: Floats | None) -> Floats | None:
        return class_weights(getattr(self, "class_weight", None), labels, classes, weight)

    def _sample(
        self, table: Any, schema: Schema, y: Any, weight: Floats | None, is_fitted: bool
    ) -> tuple[Sample, list[Array]]:
        labels, classes = encode_labels(target_columns(y, table.shape[0]))
        if is_fitted:
            labels = match_labels(labels, classes, self.classes_by_output())
            classes = self.classes_by_output()
        n_classes = np.array([len(known) for known in classes], np.intp)
        emphasis = self._class_weights(labels, classes, weight)
        return Sample(table, schema, labels, weight, n_classes, emphasis, cost_matrix(self.costs, classes)), classes

    def _know(self, schema: Schema, classes: list[Array], n_outputs: int) -> Self:
        self.classes_: Any = classes if n_outputs > 1 else classes[0]
        self.n_classes_: Any = np.array([len(known) for known in classes]) if n_outputs > 1 else len(classes[0])
        return super()._know(schema, classes, n_outputs)

    def classes_by_output(self) -> list[Array]:
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]

    def _labels(self, decisions: Ints) -> Array:
        """From class numbers, as rows by outputs."""
        columns = [known.take(chosen) for known, chosen in zip(self.classes_by_output(), decisions.T, strict=True)]
        if len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def _decide(self, shares: Floats) -> Ints:
        return decide_from_shares(shares, cost_matrix(self.costs, self.classes_by_output()))

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """The likeliest class or, with `costs`, the one with the lowest expected cost."""
        shares = self._shares(X)
        return self._labels(self._decide(shares))

    def _by_output(self, shares: Floats) -> Any:
        if self.n_outputs_ == 1:
            return shares[:, 0]
        return [shares[:, output, :count] for output, count in enumerate(self.n_classes_)]

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Any:
        """Rows by classes, in the order of `classes_`; a list of those for several outputs."""
        shares = self._shares(X)
        return self._by_output(shares)

    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Any:
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else [np.log(output) for output in shares]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags


class Regressor(PairedScoreMixin, RegressorMixin, Model):  # type: ignore[misc]
    def _sample(
        self, table: Any, schema: Schema, y: Any, weight: Floats | None, is_fitted: bool
    ) -> tuple[Sample, list[Array]]:
        return Sample(table, schema, encode_amounts(target_columns(y, table.shape[0])), weight), []
