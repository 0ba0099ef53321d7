"""What every criterion has. `classification.py` and `regression.py` have the interface of each task."""

from typing import ClassVar, NamedTuple

from boxwood.runtime.arrays import Floats

# The loss of a node that is not pure, where the true figure underflows or cancels. Only a pure node has a loss of 0.
LEAST_LOSS = 1e-280


class _Fields(NamedTuple):
    table: Floats | None = None  # precomputed terms, for a criterion whose terms are slow to compute


class Criterion(_Fields):
    """A record that kernels take as an argument. Its class is part of its Numba type, so its methods are inlined.

    A node's loss is its impurity times its weight, so that losses add up over leaves. Records compare as tuples do,
    so tell criteria apart with `isinstance`, never with `==`.
    """

    impurity_name: ClassVar[str]  # what a trace calls the impurity
    # Whether the loss is the scatter of the targets, or of the classes' indicators, and the gain its fall.
    gain_is_scatter: ClassVar[bool] = False
    relative_work: ClassVar[int] = 1  # the time that a scan takes for each row, where Gini's takes 1

    def impurity_unit(self, target_unit: float) -> float:
        """The factor from loss per weight to the impurity that users see, if targets were divided by `target_unit`."""
        return 1.0
