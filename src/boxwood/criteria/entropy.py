"""Entropy, −Σ p ln p. With class weights w that add up to W, the loss is W ln W − Σ w ln w. Users see it in bits."""

import math
from typing import Any

import numpy as np

from boxwood.criteria.classification import ROW_SHARE, ClassCriterion, NodeSums, SideSums
from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import inlined, with_methods


@with_methods
class Entropy(ClassCriterion):
    impurity_name = "entropy"
    scale_to_gini = 0.5

    def term(self, weight: float) -> Any:
        return _n_ln_n(weight)

    def loss(self, terms: float, weight: float, n_outputs: int) -> Any:
        return n_outputs * self.term(weight) - terms

    def impurity_unit(self, target_unit: float) -> float:
        return 1 / math.log(2)

    def skippable_rows(self, left: SideSums, right: SideSums, parent: NodeSums, best_gain: float) -> Any:
        # The left side's loss cannot fall, and a row lowers the right side's by at most ln W + 1 for each output.
        most_per_row = parent.n_outputs * (self.term(parent.weight) / parent.weight + 1)
        return (best_gain - self.gain(left, right, parent)) / most_per_row - 1

    def for_counts(self, total_weight: float, n_outputs: int) -> "CountedEntropy":
        # Adding a power of two above any sum of terms, and taking it off again, rounds each term to a grid on which
        # those sums are exact.
        terms = _n_ln_n_table(total_weight)
        ceiling = math.ldexp(1.0, math.frexp(terms[-1] * n_outputs)[1])
        return CountedEntropy(table=terms + ceiling - ceiling)

    def with_table(self, largest: int) -> "TabulatedEntropy":
        return TabulatedEntropy(table=_n_ln_n_table(largest))

    def row_loss(self, share: float, terms: float) -> Any:
        """The row's log loss."""
        return -math.log(share + ROW_SHARE)

    def _impurities_of_shares(self, shares: Floats) -> Floats:
        logs = np.log2(np.where(shares > 0, shares, 1))
        return np.asarray(np.abs((shares * logs).sum(axis=-1)))


@with_methods
class CountedEntropy(Entropy):
    """For whole weights only: `table` has the term of every weight that can occur."""

    table: Floats

    def term(self, weight: float) -> Any:
        return self.table[np.uint32(weight)]

    def sums_counts_exactly(self) -> bool:
        return True


@with_methods
class TabulatedEntropy(Entropy):
    """For any weights: `table` has the terms of the first whole numbers."""

    table: Floats

    def term(self, weight: float) -> Any:
        if 0 <= weight < len(self.table) and np.uint32(weight) == weight:
            return self.table[np.uint32(weight)]
        return _n_ln_n(weight)


@inlined
def _n_ln_n(weight: float) -> Any:
    return weight * math.log(weight) if weight > 0 else 0.0


def _n_ln_n_table(largest: float) -> Floats:
    counts = np.arange(largest + 1.0)
    return np.asarray(counts * np.log(np.maximum(counts, 1)))
