"""ID3, C4.5 and CHAID, with their published defaults."""

import math
from typing import Any, ClassVar

from boxwood.data.sample import Sample
from boxwood.estimators.base import COMMON_PARAMETERS, TreeClassifier, TreeModel, TreeRegressor
from boxwood.estimators.parameters import PARAMETERS, count_of, whole
from boxwood.growers.learner import Learner
from boxwood.growers.multiway.c45 import C45Grower
from boxwood.growers.multiway.c45_pruning import C45Pruning
from boxwood.growers.multiway.chaid import ChaidGrower, ChaidSettings
from boxwood.growers.multiway.chaid_merging import MergingRules
from boxwood.growers.multiway.error_estimate import confidence_at
from boxwood.growers.multiway.id3 import Id3Grower
from boxwood.pruning.methods import Pruning


class _MultiwayModel(TreeModel):
    _parameter_rules: ClassVar = {**PARAMETERS, "max_bins": (whole(2),)}
    _takes_sparse: ClassVar = False
    _takes_several_outputs: ClassVar = False


class ID3Classifier(TreeClassifier, _MultiwayModel):
    __doc__ = (
        """ID3: a branch for each value of the column with the highest information gain.

    A missing value is one more value. Growth ends where a node is pure or no column varies.

    Parameters
    ----------
    max_bins : int
        A column of numbers or dates with more values is cut, once, into this many bins of about equal weight.
    min_weight_fraction_leaf : float
        A column is passed over if one of its branches would have less than this share of the total weight.
    max_depth : int or None"""
        + COMMON_PARAMETERS
    )

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_bins: int = 5,
        min_weight_fraction_leaf: float = 0.0,
        pruning: str | None = None,
        cv: Any = 10,
        pruning_rule: str = "min",
        class_weight: Any = None,
        costs: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def learner(self, sample: Sample, n_rows: int, threads: int, reusable: bool) -> Learner:
        return Id3Grower(sample, self.max_depth, self.max_bins, self.min_weight_fraction_leaf, threads)


class C45Classifier(TreeClassifier, _MultiwayModel):
    __doc__ = (
        """C4.5, release 8, as Weka's J48 grows it.

    A row with a missing value goes down every branch in part, in training and in `predict`.

    Parameters
    ----------
    confidence : float
        The confidence level of pessimistic pruning. Lower prunes more.
    min_cases : float
        The effective number of rows that at least two branches of a split must have.
    subtree_raising : bool
        Whether pessimistic pruning may replace a node by its largest branch.
    max_depth : int or None"""
        + COMMON_PARAMETERS
    )

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_cases: float = 2,
        subtree_raising: bool = True,
        max_depth: int | None = None,
        pruning: str | None = "pessimistic",
        cv: Any = 10,
        pruning_rule: str = "min",
        class_weight: Any = None,
        costs: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def learner(self, sample: Sample, n_rows: int, threads: int, reusable: bool) -> Learner:
        own_pruning = C45Pruning(
            confidence=confidence_at(self.confidence),
            prunes=self.pruning == "pessimistic",
            raises_subtrees=bool(self.subtree_raising),
        )
        return C45Grower(sample, self.max_depth, self.min_cases, own_pruning, threads)

    def _pruning(self, sample: Sample) -> Pruning:
        # The learner prunes as it grows. What only the weights justify is checked against the rows afterwards.
        is_done = self.pruning == "pessimistic" and not sample.is_reweighted()
        return Pruning(None) if is_done else super()._pruning(sample)


_CHAID_PARAMETERS = """

    Parameters
    ----------
    alpha_merge, alpha_split : float
        Categories merge while some pair's p-value is above the first. A split needs one of at most the second.
    bonferroni : bool
        Adjust a split's p-value for the groupings and the columns that it was chosen from.
    exhaustive : bool
        Merge down to two groups, and keep the most significant grouping met on the way.
    max_bins : int
        A column of numbers or dates with more values is cut, once, into this many bins of about equal weight.
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node to be split, and in a branch. Smaller groups join the one most like them.
    max_depth : int or None"""


class _Chaid(_MultiwayModel):
    def learner(self, sample: Sample, n_rows: int, threads: int, reusable: bool) -> Learner:
        merging = MergingRules(
            log_alpha=math.log(self.alpha_merge),
            min_rows=min(count_of(self.min_samples_leaf, n_rows), n_rows + 1),
            exhaustive=bool(self.exhaustive),
            bonferroni=bool(self.bonferroni),
            is_classifier=sample.n_classes is not None,
        )
        settings = ChaidSettings(
            max_depth=self.max_depth,
            max_bins=self.max_bins,
            min_rows_to_split=min(count_of(self.min_samples_split, n_rows), n_rows + 1),
            alpha_split=self.alpha_split,
            merging=merging,
        )
        return ChaidGrower(sample, settings, threads)


class CHAIDClassifier(TreeClassifier, _Chaid):
    __doc__ = "CHAID: merges categories and chooses splits by chi-square tests." + _CHAID_PARAMETERS + COMMON_PARAMETERS

    def __init__(
        self,
        *,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        bonferroni: bool = True,
        exhaustive: bool = False,
        max_bins: int = 10,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        pruning: str | None = None,
        cv: Any = 10,
        pruning_rule: str = "min",
        class_weight: Any = None,
        costs: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


class CHAIDRegressor(TreeRegressor, _Chaid):
    __doc__ = (
        "CHAID for amounts: merges categories and chooses splits by F tests." + _CHAID_PARAMETERS + COMMON_PARAMETERS
    )

    def __init__(
        self,
        *,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        bonferroni: bool = True,
        exhaustive: bool = False,
        max_bins: int = 10,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        pruning: str | None = None,
        cv: Any = 10,
        pruning_rule: str = "min",
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())
