"""Which rows each tree of a forest learns from. A bag follows from the tree's seed, so it need not be kept."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits


class Bags:
    """As in scikit-learn, sample and class weights set a row's chance of being drawn. `size` None draws nothing."""

    def __init__(self, sample: Sample, size: int | None, balances: bool) -> None:
        self.sample = sample
        self.size = size
        self.balances = balances  # whether each bag's classes are given equal weight
        chances = replace(sample, costs=None).growth_weight()
        if chances is not None and not chances.any():
            chances = sample.weight
        # The cumulative chances of the rows, or nothing if they are all equal.
        self.ends = np.empty(0) if chances is None or chances.min() == chances.max() else np.cumsum(chances)

    def counts(self, seed: int) -> Floats:
        """How often each row is drawn."""
        if self.size is None:
            return np.ones(len(self.sample.target))
        counts = np.zeros(len(self.sample.target))
        _draw_rows(np.uint64(seed), self.size, self.ends, counts)
        return counts

    def rows(self, seed: int) -> Ints:
        """The user's rows, with repeats."""
        given = self.sample.given_rows
        rows = np.arange(len(self.sample.target)) if given is None else np.flatnonzero(given)
        return rows.repeat(self.counts(seed).astype(np.intp))

    def without_table(self) -> "Bags":
        """Enough for `counts` and `rows`, and small enough for a model to keep."""
        light = copy.copy(self)
        light.sample = Sample(
            None, self.sample.schema, np.empty((len(self.sample.target), 0)), given_rows=self.sample.given_rows
        )
        return light

    def bag(self, seed: int) -> Sample:
        """All the rows, with a weight of 0 for those that were not drawn."""
        bag = self.sample if self.size is None else replace(self.sample, weight=self.counts(seed), class_weight=None)
        if not self.balances or bag.n_classes is None:
            return bag
        totals = np.array([np.bincount(labels, bag.weight, bag.n_classes.max()) for labels in bag.target.T])
        shares = totals.sum(axis=1, keepdims=True) / np.count_nonzero(totals, axis=1, keepdims=True)
        return replace(bag, class_weight=np.divide(shares, totals, out=np.ones(totals.shape), where=totals > 0))


@kernel
def _draw_rows(seed: np.uint64, size: int, cumulative_chances: Floats, counts: Floats) -> None:
    for turn in range(size):
        bits = random_bits(seed, -2 - turn)  # the salts from 0 up are the grower's
        if len(cumulative_chances):
            uniform = (bits >> np.uint64(11)) / 2.0**53
            row = _first_above(cumulative_chances, uniform * cumulative_chances[-1])
        else:  # 32 random bits, as a fraction, times the number of rows
            row = (bits >> np.uint64(32)) * np.uint64(len(counts)) >> np.uint64(32)
        counts[row] += 1.0


@inlined
def _first_above(values: Floats, wanted: float) -> Any:
    """A binary search without branches, which could not be predicted."""
    found = np.uint64(0)
    remaining = len(values)
    while remaining > 1:
        half = remaining >> 1
        found += np.uint64(half * (values[found + np.uint64(half - 1)] <= wanted))
        remaining -= half
    return found
