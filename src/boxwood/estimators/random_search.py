"""The best of many randomly split trees."""

from typing import Any

from sklearn.utils import check_random_state

from boxwood.data.sample import Sample
from boxwood.estimators.base import COMMON_PARAMETERS, TreeClassifier, TreeModel, TreeRegressor
from boxwood.estimators.parameters import count_of
from boxwood.growers.exact.cart import CartLearner
from boxwood.growers.learner import Learner
from boxwood.growers.parameters import TreeParameters
from boxwood.growers.random_search import RandomSearch

_PARAMETERS = """

    Each node draws one of the columns that vary there, and a cut uniformly between its ends or a subset
    of its categories. The result is usually less accurate than a CART tree of the same depth.

    Parameters
    ----------
    n_trees : int
        How many trees to try. Only the best so far is kept.
    max_depth : int or None
    min_samples_leaf, min_weight_fraction_leaf : int or float
        A node stays a leaf if its random split would leave fewer rows, or a smaller share of the weight, on a side.
    random_state : int, RandomState or None"""


class _RandomSearch(TreeModel):
    def learner(self, sample: Sample, n_rows: int, threads: int, reusable: bool) -> Learner:
        settings = TreeParameters(
            criterion="squared_error" if sample.n_classes is None else "gini",
            random_cuts=True,
            max_depth=self.max_depth and int(self.max_depth),
            min_samples_leaf=count_of(self.min_samples_leaf, n_rows),
            min_weight_fraction_leaf=float(self.min_weight_fraction_leaf),
            max_features=1,
        )
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_trees)
        return RandomSearch(CartLearner(sample, settings, threads, reusable=True), seeds)


class RandomSearchTreeClassifier(TreeClassifier, _RandomSearch):
    __doc__ = "Of `n_trees` random trees, the one with the fewest training errors." + _PARAMETERS + COMMON_PARAMETERS

    def __init__(
        self,
        *,
        n_trees: int = 200,
        max_depth: int | None = 4,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        random_state: Any = None,
        pruning: str | None = None,
        cv: Any = 10,
        pruning_rule: str = "min",
        class_weight: Any = None,
        costs: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


class RandomSearchTreeRegressor(TreeRegressor, _RandomSearch):
    __doc__ = "Of `n_trees` random trees, the one with the least squared error." + _PARAMETERS + COMMON_PARAMETERS

    def __init__(
        self,
        *,
        n_trees: int = 200,
        max_depth: int | None = 4,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        random_state: Any = None,
        pruning: str | None = None,
        cv: Any = 10,
        pruning_rule: str = "min",
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())
