"""What every single-tree estimator does once it has a tree."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metadata_routing import UNUSED

from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError
from boxwood.estimators.lazy import lazy_on_dask
from boxwood.estimators.model import SHARED_PARAMETERS, Classifier, Model, Regressor
from boxwood.estimators.sklearn_arrays import guarded
from boxwood.growers.learner import Learner
from boxwood.pruning.methods import Pruning
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.threads import thread_count
from boxwood.tree.blending import blended_values
from boxwood.tree.routing import paths, route
from boxwood.tree.structure import SIZE_CURVE, Tree

COMMON_PARAMETERS = (
    """
    pruning : None, "cost_complexity", "reduced_error", "pessimistic" or "merge_leaves"
        How to make the grown tree smaller: to the size that cross-validates best; on a held-out third of the
        rows; by C4.5's estimate (classifiers); or by joining sibling leaves that decide alike.
    cv : int, splitter or list of (train, test) indices
        The folds of cost-complexity pruning.
    pruning_rule : "min" or "one_se"
        Take the size with the least error, or the smallest within one standard error of it."""
    + SHARED_PARAMETERS
)


class TreeModel(Model):
    """`check_input` is accepted where scikit-learn has it, and ignored: input is always checked."""

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    tree_: Tree
    is_edited_ = False  # by `collapse`, `prune` or `force_split`

    @abstractmethod
    def learner(self, sample: Sample, n_rows: int, threads: int, reusable: bool) -> Learner:
        """`n_rows` includes the rows of zero weight, which `sample` leaves out."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. X is an array, a frame or a sparse matrix, and needs no encoding."""
        sample, classes, table = self._learn_sample(X, y, sample_weight)
        return self.adopt(self.grow(sample, table.shape[0]), sample.schema, classes)

    def grow(self, sample: Sample, n_rows: int) -> Tree:
        threads = self.threads_for(sample)
        pruning = self._pruning(sample)
        learner = self.learner(sample, n_rows, threads, reusable=pruning.method == "cost_complexity")
        return pruning.grow(learner, sample, threads)

    def pruning_options(self) -> Pruning:
        return Pruning(
            method=self.pruning,
            cv=self.cv,
            rule=self.pruning_rule,
            confidence=getattr(self, "confidence", Pruning.confidence),
            is_absolute=self.predicts_median(),
        )

    def _pruning(self, sample: Sample) -> Pruning:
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

    def adopt(self, tree: Tree, schema: Schema, classes: list[Array]) -> Self:
        """Take on a fitted state, whether it was grown, edited or read from a file."""
        self.tree_ = guarded(tree, schema)
        self.is_edited_ = False
        return self._know(schema, classes, tree.n_outputs)

    def stored(self) -> tuple[list[Tree], dict[str, Array]]:
        return [self.tree_], {"is_edited": np.array(True)} if self.is_edited_ else {}

    def restore(self, trees: list[Tree], arrays: dict[str, Array], schema: Schema, classes: list[Array]) -> Self:
        [tree] = trees
        self.adopt(tree, schema, classes)
        self.is_edited_ = "is_edited" in arrays
        return self

    def _used_columns(self) -> Ints:
        return self.tree_.used_columns

    def _answer(self, X: Any, answers: Array | None) -> Array:
        tree = fitted_tree(self)
        return route(tree, self._encoded(X, tree.used_columns), answers, self.n_jobs)

    @lazy_on_dask
    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The node in which each row ends."""
        return self._answer(X, None)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix, rows by nodes, that marks the nodes each row passes."""
        return paths([fitted_tree(self)], self.apply(X))

    def get_depth(self) -> int:
        return fitted_tree(self).max_depth

    def get_n_leaves(self) -> int:
        return fitted_tree(self).n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in impurity."""
        return fitted_tree(self).compute_feature_importances()


def fitted_tree(model: Any) -> Tree:
    if not isinstance(model, TreeModel):
        cure = " Its trees are in `estimators_`." * hasattr(model, "forest_")
        raise BoxwoodError(f"Expected a Boxwood tree, but got a {type(model).__module__}.{type(model).__name__}.{cure}")
    model.check_fitted()
    return model.tree_


def trees_of(model: Any) -> list[Tree]:
    """Of a fitted tree or forest."""
    if not isinstance(model, Model):
        raise BoxwoodError(f"Expected a Boxwood tree or forest, but got a {type(model).__name__}. See from_sklearn.")
    model.check_fitted()
    if not (trees := model.stored()[0]):
        raise BoxwoodError(f"Expected a tree or a forest, but got a {type(model).__name__}.")
    return trees


class TreeClassifier(Classifier, TreeModel):
    @lazy_on_dask
    def predict(self, X: Any, check_input: bool = True) -> Array:
        """The likeliest class or, with `costs`, the one with the lowest expected cost."""
        tree = fitted_tree(self)
        if tree.blends_missing:
            return self._labels(tree.decide_from(self._shares(X)))
        decisions = tree.decisions
        if self.n_outputs_ > 1:
            return self._labels(self._answer(X, decisions))
        if self.classes_.dtype != object and len(decisions) < 4 * getattr(X, "shape", (0,))[0]:
            return self._answer(X, self.classes_.take(decisions[:, 0]))  # saves a pass over the rows
        return self.classes_.take(self._answer(X, decisions.ravel()))  # type: ignore[no-any-return]

    def _shares(self, X: Any) -> Floats:
        tree = fitted_tree(self)
        if not tree.blends_missing:
            return self._answer(X, tree.value)
        table = self._encoded(X, tree.used_columns)
        return blended_values(
            tree, table if isinstance(table, np.ndarray) else table.toarray(), thread_count(self.n_jobs)
        )

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Rows by classes, in the order of `classes_`; a list of those for several outputs."""
        return super().predict_proba(X)


class TreeRegressor(Regressor, TreeModel):
    @lazy_on_dask
    def predict(self, X: Any, check_input: bool = True) -> Array:
        values = fitted_tree(self).value[:, :, 0]
        return self._answer(X, values[:, 0] if self.n_outputs_ == 1 else values)
