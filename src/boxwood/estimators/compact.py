"""The most accurate tree that a search can find within a leaf budget."""

from numbers import Integral
from typing import Any, ClassVar

from sklearn.utils import check_random_state

from boxwood.criteria.registry import Growers, criterion_names
from boxwood.data.sample import Sample
from boxwood.estimators.base import TreeClassifier, TreeModel, TreeRegressor
from boxwood.estimators.cart import SHAPE_PARAMETERS, monotone_directions, oblique_options_of
from boxwood.estimators.model import SHARED_PARAMETERS
from boxwood.estimators.parameters import PARAMETERS, count_of, words
from boxwood.growers.compact.learner import CompactLearner, CompactOptions
from boxwood.growers.learner import Learner
from boxwood.growers.parameters import TreeParameters
from boxwood.pruning.methods import Pruning

_PARAMETERS = """

    A number of leaves is a ceiling: a split that gains no more than chance would is not made.

    Parameters
    ----------
    max_leaf_nodes : int, "auto" or None
        "auto" takes the smallest size that validates about as well as any, and keeps the curve in `pruning_table_`.
    max_depth : int or None
    effort : float
        How long to search, roughly in proportion. The work is counted, so results repeat.
    min_samples_leaf : int or float
        The fewest rows in a leaf. A float is a share of the table.
    cv : int, splitter or list of (train, test) indices
        The folds for "auto". Of a whole number of folds, a large table uses only the first few.
    random_state : int, RandomState or None
        Another seed makes another search. None gives the same tree every time."""


class _Compact(TreeModel):
    _takes_several_outputs: ClassVar = False
    _parameter_rules: ClassVar = {
        **PARAMETERS,
        "max_leaf_nodes": (*PARAMETERS["max_leaf_nodes"], words("auto")),
        "criterion": (words(*criterion_names(Growers.COMPACT, is_classifier=True)),),
    }

    def learner(self, sample: Sample, n_rows: int, threads: int, reusable: bool) -> Learner:
        is_auto = self.max_leaf_nodes == "auto"
        max_leaf_nodes = None
        if not is_auto and self.max_leaf_nodes is not None:
            max_leaf_nodes = min(int(self.max_leaf_nodes), n_rows + 1)
        parameters = TreeParameters(
            criterion=getattr(self, "criterion", "squared_error"),
            max_depth=None if self.max_depth is None else int(self.max_depth),
            min_samples_leaf=count_of(self.min_samples_leaf, n_rows),
            max_leaf_nodes=max_leaf_nodes,
            monotone=monotone_directions(self.monotonic_cst, sample),
            oblique=oblique_options_of(self),
        )
        options = CompactOptions(
            parameters=parameters,
            effort=float(self.effort),
            seed=0 if self.random_state is None else int(check_random_state(self.random_state).randint(2**31 - 1)),
            prior_rows=float(getattr(self, "shrinkage", 0)),
            folds=self.pruning_options().folds if is_auto else None,
            may_skip_folds=isinstance(self.cv, Integral),
        )
        return CompactLearner(sample, options)

    def pruning_options(self) -> Pruning:
        return Pruning(None, self.cv)


class CompactTreeClassifier(TreeClassifier, _Compact):
    __doc__ = (
        "The classification tree with the fewest mistakes, or the least cost, that a search finds for its size."
        + _PARAMETERS
        + """
    criterion : "gini", "entropy", "log_loss" or "hellinger"
        The impurity that proposes splits, and decides between trees that make about as many mistakes.
    shrinkage : float
        A leaf's probabilities are blended with its parent's, as if those had this many rows. No decision changes."""
        + SHAPE_PARAMETERS
        + SHARED_PARAMETERS
    )

    def __init__(
        self,
        *,
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        splits: str = "axis",
        max_terms: int | None = 5,
        effort: float = 1.0,
        criterion: str = "gini",
        min_samples_leaf: float = 1,
        shrinkage: float = 4.0,
        monotonic_cst: Any = None,
        cv: Any = 5,
        random_state: Any = None,
        class_weight: Any = None,
        costs: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


class CompactTreeRegressor(TreeRegressor, _Compact):
    __doc__ = (
        "The regression tree with the least squared error that a search finds for its size."
        + _PARAMETERS
        + SHAPE_PARAMETERS
        + SHARED_PARAMETERS
    )

    def __init__(
        self,
        *,
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        splits: str = "axis",
        max_terms: int | None = 5,
        effort: float = 1.0,
        min_samples_leaf: float = 1,
        monotonic_cst: Any = None,
        cv: Any = 5,
        random_state: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())
