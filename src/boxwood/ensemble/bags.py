"""Which rows each tree of a forest learns from. A bag follows from the tree's seed, so it need not be kept."""

import copy
from dataclasses import replace

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.runtime.random_bits import random_bits


class Bags:
    """As in scikit-learn, sample and class weights set a row's chance of being drawn. `size` None draws nothing."""

    def __init__(self, sample: Sample, size: int | None, balances: bool) -> None:
        self.sample, self.size, self.balances = sample, size, balances
        chance = replace(sample, costs=None).growth_weight()
        chance = sample.weight if chance is not None and not chance.any() else chance
        self.ends = np.empty(0) if chance is None or chance.min() == chance.max() else np.cumsum(chance)

    def counts(self, seed: int) -> Floats:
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
def _draw_rows(seed: np.uint64, size: int, ends: Floats, counts: Floats) -> None:
    """`ends` are the cumulative chances, or empty if those are equal."""
    for turn in range(size):
        bits = random_bits(seed, -2 - turn)
        row, remaining = (
            (np.uint64(0), len(ends))
            if len(ends)
            else ((bits >> np.uint64(32)) * np.uint64(len(counts)) >> np.uint64(32), 0)
        )
        while remaining > 1:
            half = remaining >> 1
            row += np.uint64(half * (ends[row + np.uint64(half - 1)] <= (bits >> np.uint64(11)) / 2.0**53 * ends[-1]))
            remaining -= half
        counts[row] += 1.0
