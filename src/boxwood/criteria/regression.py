"""The interface of a regression criterion. Its methods are for one output; gains and losses add up over outputs."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

from boxwood.criteria.base import Criterion
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import with_methods


class TargetSums(NamedTuple):
    """The rows on one side of a split."""

    total: float  # Σ weight × target; of the target less the node's mean, if the criterion `centres_targets`
    weight: float  # must be positive


class NodeMean(NamedTuple):
    """The rows of the node that is being split."""

    mean: float
    weight: float


@with_methods
class RegressionCriterion(Criterion):
    # A leaf predicts its median, and not its mean. No sums give that, so only a grower that has the rows can serve.
    predicts_median: ClassVar[bool] = False

    @abstractmethod
    def prediction_loss(self, target: float, prediction: float) -> Any:
        """Of one row, for each unit of its weight. A node's loss is the weighted sum over its rows."""

    def target_fault(self, target: Floats) -> str | None:
        """What is wrong with these targets for this criterion, if anything. Not for kernels."""
        return None


@with_methods
class MeanCriterion(RegressionCriterion):
    """A leaf predicts its mean, so a split is scored from each side's weight and sum of targets."""

    # Whether sums are of targets less the node's mean, which keeps their precision under a large common offset.
    centres_targets: ClassVar[bool]

    @abstractmethod
    def gain(self, left: TargetSums, right: TargetSums, parent: NodeMean) -> Any:
        """The fall in loss, or −∞ for a split that is not allowed."""

    def bounding_square(self, left: TargetSums, parent: NodeMean) -> Any:
        """A cheap Q such that the gain is at most Q · W / (W_left · W_right). See `square_to_exceed`."""
        return math.inf
