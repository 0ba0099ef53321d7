"""What a learner is given, and what it promises."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from boxwood.data.schema import Schema
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.tree.structure import Tree

MOST_REPEATS = 10**6
FEWEST_CELLS_FOR_THREADS = 30_000


class Learner(Protocol):
    """Bound to one sample, so that sorting and binning are done once however many trees it grows."""

    def grow(self, chosen: Flags | None, threads: int) -> Tree:
        """A tree from the chosen rows, or from all."""


def work_per_cell(criterion: object) -> int:
    return 12 if criterion == "absolute_error" else 1


def regrets(costs: Floats) -> Floats:
    """Costs act as altered priors: a class weighs what misjudging it costs in all."""
    return np.asarray((costs - costs.min(axis=1, keepdims=True)).sum(axis=1))


@dataclass(frozen=True)
class Sample:
    """The rows to learn from. Every weight is positive."""

    table: Any  # a contiguous float array, or canonical CSC
    schema: Schema
    target: Array  # rows by outputs: class numbers or floats
    weight: Floats | None = None
    n_classes: Ints | None = None
    class_weight: Floats | None = None  # outputs by classes
    costs: Floats | None = None
    given_rows: Flags | None = None  # which of the user's rows these are, if not all

    def select(self, rows: Flags) -> "Sample":
        table = self.table[rows]
        weight = None if self.weight is None else self.weight[rows]
        table = np.ascontiguousarray(table) if isinstance(table, np.ndarray) else table.sorted_indices()
        return replace(self, table=table, target=self.target[rows], weight=weight, given_rows=rows)

    def is_worth_threads(self, criterion: object = None) -> bool:
        return bool(self.table.size * work_per_cell(criterion) >= FEWEST_CELLS_FOR_THREADS)

    def emphasis(self) -> Floats | None:
        """Outputs by classes."""
        if self.costs is None:
            return self.class_weight
        return regrets(self.costs) * (np.ones((1, 1)) if self.class_weight is None else self.class_weight)

    def growth_weight(self) -> Floats | None:
        emphasis = self.emphasis()
        if emphasis is None:
            return self.weight
        weight: Floats = emphasis[np.arange(len(emphasis)), self.target].prod(axis=1)
        return weight if self.weight is None else weight * self.weight

    def weights(self) -> Floats:
        return np.ones(len(self.target)) if self.weight is None else self.weight

    def rows_per_weight(self) -> float:
        """Whole weights count rows. Others are only relative, and the average row counts as one."""
        if self.weight is None or (self.weight.max() < MOST_REPEATS and (self.weight % 1 == 0).all()):
            return 1.0
        return float(1 / self.weight.mean())

    def counts(self) -> Floats:
        """The growth weights, scaled to add up to the number of rows that the sample stands for."""
        weight = self.growth_weight()
        if weight is None:
            return self.weights()
        weight = weight if weight.any() else self.weights()
        return weight * float(self.weights().sum() * self.rows_per_weight() / weight.sum())

    def decision_rules(self) -> dict[str, Any]:
        """The arguments of `Tree` that turn class totals into predictions."""
        return {"class_weight": None if self.class_weight is None else self.class_weight.ravel(), "costs": self.costs}
