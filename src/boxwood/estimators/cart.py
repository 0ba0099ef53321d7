"""CART, with scikit-learn's interface."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch, check_random_state

from boxwood.criteria.registry import Growers, criterion_names
from boxwood.data.sample import Sample
from boxwood.data.schema import ColumnKind, Schema
from boxwood.data.sources import is_dask_frame
from boxwood.errors import BoxwoodError, counted, suggestion
from boxwood.estimators.base import COMMON_PARAMETERS, TreeClassifier, TreeModel, TreeRegressor
from boxwood.estimators.parameters import PARAMETERS, columns_per_node, count_of, words
from boxwood.growers.exact.cart import CartLearner
from boxwood.growers.learner import Learner
from boxwood.growers.parameters import TreeParameters
from boxwood.pruning.cost_complexity import collapse_alphas, pruned_at, pruning_path
from boxwood.runtime.arrays import Array, Flags, Ints
from boxwood.splitting.oblique.proposal import ObliqueOptions
from boxwood.tree.structure import Tree

SHAPE_PARAMETERS = """
    splits : "axis", "linear" or "quadratic"
        A condition is on one column; or may also be on a weighted sum of number columns; or on one with squares
        and products too. The richer condition is taken only where it earns its terms.
    max_terms : int or None
        The most terms in one such sum.
    monotonic_cst : list, dict by column name, or None
        1 where the prediction may only rise with a column, -1 where it may only fall, else 0. Such a column
        is in no sum."""

CART_PARAMETERS = """
    splitter : "best" or "random"
        Search every cut of a column, or try one at random.
    max_depth, max_leaf_nodes : int or None
        Limits on size. With `max_leaf_nodes`, the leaf that gains most is split next.
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node to be split, and in a leaf. A float is a share of the table.
    min_weight_fraction_leaf : float
        The least share of the total weight in a leaf.
    min_impurity_decrease : float
        The least fall in the whole tree's impurity for which a split is made.
    max_features : int, float, "sqrt", "log2" or None
        How many of the columns that vary at a node are searched, drawn at random.
    random_state : int, RandomState or None
        For a single tree, it matters only with `max_features` or `splitter="random"`.
    ccp_alpha : float
        Prune branches that lower the impurity by no more than this per added leaf."""
_MAX_BINS = """
    max_bins : int or None
        Cut each column only between this many bins of about equal weight. None is exact or, on a Dask frame, 256."""


class _PrunedAtAlpha:
    """A `Learner` that applies `ccp_alpha` to another's trees."""

    def __init__(self, cart: CartLearner, alpha: float) -> None:
        self.cart = cart
        self.alpha = alpha

    def grow(self, chosen: Flags | None, threads: int) -> Tree:
        return pruned_at(self.cart.grow(chosen, threads), self.alpha)


class _Cart(TreeModel):
    criterion: str

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. X is an array, a frame, a sparse matrix or a Dask frame, and needs no encoding."""
        if is_dask_frame(X):
            from boxwood.estimators.on_dask import fit_on_dask

            return fit_on_dask(self, X, y, sample_weight)
        return super().fit(X, y, sample_weight)

    def settings_for(self, sample: Sample, n_rows: int) -> TreeParameters:
        settings = cart_settings(self, sample, n_rows)
        if settings.is_random(sample.schema.width):
            return replace(settings, seed=int(check_random_state(self.random_state).randint(2**31 - 1)))
        return settings

    def learner(self, sample: Sample, n_rows: int, threads: int, reusable: bool) -> Learner:
        cart = CartLearner(sample, self.settings_for(sample, n_rows), threads, reusable)
        return _PrunedAtAlpha(cart, self.ccp_alpha) if self.ccp_alpha else cart

    def adopt(self, tree: Tree, schema: Schema, classes: list[Array]) -> Self:
        self.max_features_ = columns_per_node(self.max_features, schema.width)
        return super().adopt(tree, schema, classes)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """`ccp_alphas`: each value of `ccp_alpha` at which the tree shrinks. `impurities`: its leaves' there."""
        tree = clone(self).set_params(ccp_alpha=0.0, pruning=None).fit(X, y, sample_weight).tree_
        path = pruning_path(tree, tree.weighted_impurity, collapse_alphas(tree, tree.gain))
        return Bunch(ccp_alphas=path.alphas, impurities=path.impurities)


def cart_settings(model: Any, sample: Sample, n_rows: int) -> TreeParameters:
    return TreeParameters(
        criterion=model.criterion,
        random_cuts=model.splitter == "random",
        max_depth=model.max_depth and int(model.max_depth),
        min_samples_split=count_of(model.min_samples_split, n_rows),
        min_samples_leaf=count_of(model.min_samples_leaf, n_rows),
        min_weight_fraction_leaf=float(model.min_weight_fraction_leaf),
        max_features=columns_per_node(model.max_features, sample.schema.width),
        max_leaf_nodes=model.max_leaf_nodes and min(int(model.max_leaf_nodes), n_rows + 1),
        min_impurity_decrease=float(model.min_impurity_decrease),
        monotone=monotone_directions(model.monotonic_cst, sample),
        max_bins=model.max_bins and min(int(model.max_bins), n_rows + 1),
        oblique=oblique_options_of(model),
    )


def oblique_options_of(model: Any) -> ObliqueOptions | None:
    if model.splits == "axis":
        return None
    return ObliqueOptions(is_quadratic=model.splits == "quadratic", max_terms=model.max_terms and int(model.max_terms))


def monotone_directions(given: Any, sample: Sample) -> Ints | None:
    if given is None:
        return None
    schema = sample.schema
    if isinstance(given, dict):
        names = [schema.name(index) for index in range(schema.width)]
        if unknown := [name for name in given if name not in names]:
            name = unknown[0]
            raise BoxwoodError(f"monotonic_cst names {name!r}, which is not a column of X. {suggestion(name, names)}")
        given = [given.get(name, 0) for name in names]
    directions = np.asarray(given)
    if directions.shape != (schema.width,) or not np.isin(directions, (-1, 0, 1)).all():
        raise BoxwoodError(f"monotonic_cst must give -1, 0 or 1 for each of X's {counted(schema.width, 'column')}.")
    if not directions.any():
        return None
    if sample.target.shape[1] > 1 or (sample.n_classes is not None and sample.n_classes[0] > 2):
        raise BoxwoodError("monotonic_cst needs a single output and, for classification, at most two classes.")
    is_unordered = schema.has_kind(ColumnKind.CATEGORY) | schema.has_kind(ColumnKind.RANKED)
    refused = np.flatnonzero(is_unordered & (directions != 0))
    if len(refused):
        name = schema.name(int(refused[0]))
        raise BoxwoodError(f"monotonic_cst cannot apply to {name!r}: its categories have no order.")
    has_one_class = sample.n_classes is not None and sample.n_classes[0] < 2
    return None if has_one_class else directions.astype(np.int64)


class DecisionTreeClassifier(TreeClassifier, _Cart):
    __doc__ = (
        """An exact CART classification tree.

    Parameters
    ----------
    criterion : "gini", "entropy", "log_loss", "chi_square" or "hellinger"
        What splits are scored by. "log_loss" is entropy, in bits; "chi_square" is Pearson's statistic; "hellinger"
        takes no account of how rare a class is."""
        + CART_PARAMETERS
        + _MAX_BINS
        + SHAPE_PARAMETERS
        + COMMON_PARAMETERS
    )

    _parameter_rules: ClassVar = {
        **PARAMETERS,
        "criterion": (words(*criterion_names(Growers.EXACT, is_classifier=True)),),
    }

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        costs: Any = None,
        splits: str = "axis",
        max_terms: int | None = 5,
        max_bins: int | None = None,
        pruning: str | None = None,
        cv: Any = 10,
        pruning_rule: str = "min",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


class DecisionTreeRegressor(TreeRegressor, _Cart):
    __doc__ = (
        """An exact CART regression tree.

    Parameters
    ----------
    criterion : "squared_error", "absolute_error" or "poisson"
        The loss that splits lower. Leaves predict the median for absolute error, else the mean."""
        + CART_PARAMETERS
        + _MAX_BINS
        + SHAPE_PARAMETERS
        + COMMON_PARAMETERS
    )

    _parameter_rules: ClassVar = {
        **PARAMETERS,
        "criterion": (words(*criterion_names(Growers.EXACT, is_classifier=False)),),
    }

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        splits: str = "axis",
        max_terms: int | None = 5,
        max_bins: int | None = None,
        pruning: str | None = None,
        cv: Any = 10,
        pruning_rule: str = "min",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())
