"""Fitting one CART tree to an encoded table, from top to bottom."""

import copy
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.equal_weight import bin_lists
from boxwood.criteria.registry import criterion_named
from boxwood.data.sample import Sample
from boxwood.growers.batches import GrownNodes
from boxwood.growers.exact.assembly import edges_between, tree_of
from boxwood.growers.exact.grower import ExactGrower, SearchOptions
from boxwood.growers.exact.leaf_totals import class_totals, leaf_rows, with_rows_counted
from boxwood.growers.exact.oblique import ObliqueNodeSplitter
from boxwood.growers.exact.partition import keep_rows
from boxwood.growers.exact.sampled_lists import COLUMNS_PER_DRAWN, sampled_lists
from boxwood.growers.parameters import TreeParameters, column_info_for, split_rules_for
from boxwood.growers.units import Units
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.sorting.lists import DenseLists
from boxwood.sorting.presort import compressed_if_thin, sorted_lists
from boxwood.splitting.running_sums.setup import ScanSetup, scan_setup
from boxwood.splitting.screening import (
    NO_SCREENED_ROWS,
    Screening,
    scale_free_weighting_of,
    screen_categories,
    screened_rows,
)
from boxwood.tree.structure import ClassTotals, Tree


class SubtreeContext(NamedTuple):
    """What a subtree that is grown apart inherits from the nodes above it."""

    ranks: Ints  # by column, for ties
    seed: int  # its root's
    bounds: tuple[float, float]  # on its predictions, in the user's units
    edges: dict[int, Floats]  # by column, where its values are bins
    screening: Screening


class CartLearner:
    """A `Learner`. Unless it is `reusable` it grows one tree, in the sorted lists themselves."""

    def __init__(
        self,
        sample: Sample,
        parameters: TreeParameters,
        threads: int,
        reusable: bool = False,
        origin: SubtreeContext | None = None,
    ) -> None:
        self.sample = sample
        self.parameters = parameters
        self.criterion = criterion_named(parameters.criterion)
        self.reusable = reusable
        self.origin = origin
        self.weight = sample.growth_weight()
        self.n_categories = sample.schema.n_categories
        self.screening = origin.screening if origin else screen_categories(sample, scale_free_weighting_of)
        self.screened = NO_SCREENED_ROWS
        if len(self.screening.tested):
            self.screened = screened_rows(sample, self.screening.weighting)

        is_binned = parameters.max_bins is not None and parameters.max_bins < len(sample.target)
        has_only_numbers = not (is_binned or self.n_categories.any())
        table = compressed_if_thin(sample.table) if has_only_numbers else sample.table
        samples_few = COLUMNS_PER_DRAWN * (parameters.max_features or math.inf) <= sample.schema.width
        self.sorts_at_each_level = has_only_numbers and samples_few and isinstance(table, np.ndarray)
        self.lists: Any = None
        if not self.sorts_at_each_level:
            self.lists = sorted_lists(table, threads)
        self.edges = origin.edges if origin else {}
        if is_binned and parameters.max_bins:
            row_pairs = bin_lists(self.lists, self.n_categories > 0, parameters.max_bins, sample.weights())
            self.edges = edges_between(sample.table, sample.schema, row_pairs)

    def reweighted(self, sample: Sample) -> "CartLearner":
        """The same sorted lists, for a sample that differs only in its weights."""
        other = copy.copy(self)
        other.sample = sample
        other.weight = sample.growth_weight()
        return other

    def grow(self, chosen: Flags | None, threads: int, seed: int | None = None) -> Tree:
        """From the `chosen` rows, or all. `seed` replaces the one in the parameters."""
        parameters = self.parameters if seed is None else replace(self.parameters, seed=seed)
        if self.weight is None or self.weight.all():
            return self._grow(chosen, self.weight, parameters, threads)
        # A class that counts for nothing shapes no split, but people are still shown its rows.
        is_chosen = np.ones(len(self.weight), np.bool_) if chosen is None else chosen
        weightless = is_chosen & (self.weight == 0)
        weighted = is_chosen & ~weightless
        if not weighted.any():
            return replace(self._grow(chosen, self.sample.weight, parameters, threads), class_weight=None)
        tree = self._grow(weighted, self.weight, parameters, threads)
        return with_rows_counted(tree, self.sample.select(weightless)) if weightless.any() else tree

    def _grow(self, chosen: Flags | None, weight: Floats | None, parameters: TreeParameters, threads: int) -> Tree:
        sample = self.sample
        setup = scan_setup(self.criterion, sample.target, sample.n_classes, weight, chosen)
        grown = self._grow_nodes(chosen, setup, parameters, threads)
        units = Units(weight_unit=setup.weight_unit, value_unit=setup.value_unit, impurity_unit=setup.impurity_unit)
        if sample.n_classes is None:
            return tree_of(grown, sample, units, ClassTotals(), parameters, self.edges, threads)

        leaves = leaf_rows(grown.records, setup.sums.rows)
        most_classes = int(sample.n_classes.max())
        totals = class_totals(leaves, sample.target, sample.weight, most_classes)
        if sample.target.shape[1] == 1 or sample.class_weight is None:
            return tree_of(grown, sample, units, totals, parameters, self.edges, threads)

        # A row's weight is then a product over its outputs, which no weight per class can stand for. So the
        # probabilities are stored.
        tree = tree_of(grown._replace(surplus=None), sample, units, totals, parameters, self.edges, threads)
        weighted_totals = class_totals(leaves, sample.target, weight, most_classes)
        shares = replace(tree, class_totals=weighted_totals, class_weight=None).value
        tree = replace(tree, estimates=shares.reshape(tree.node_count, -1))
        return tree if grown.surplus is None else tree.collapsed(grown.surplus)

    def _grow_nodes(
        self, chosen: Flags | None, setup: ScanSetup, parameters: TreeParameters, threads: int
    ) -> GrownNodes:
        sample = self.sample
        n_rows = len(setup.sums.rows)
        columns_per_node = parameters.max_features or sample.schema.width
        lists = sampled_lists(n_rows, columns_per_node) if self.sorts_at_each_level else self._take_lists(chosen)

        rules = split_rules_for(parameters, setup.total_weight, setup.impurity_unit, n_rows)
        is_weighted_as_tested = sample.emphasis() is None and sample.target.shape[1] == 1
        rules["gain_is_scatter"] = is_weighted_as_tested and self.criterion.gain_is_scatter
        columns = column_info_for(parameters, self.screening)
        columns["n_values"] = lists.n_values if isinstance(lists, DenseLists) else len(sample.target)
        seed = parameters.seed or 0
        lower, upper = -math.inf, math.inf
        if self.origin:
            columns["rank"] = self.origin.ranks
            seed = self.origin.seed
            lower, upper = self.origin.bounds
        oblique = None
        if parameters.oblique is not None:
            oblique = ObliqueNodeSplitter(sample, parameters.oblique, parameters.monotone, parameters.max_features)

        options = SearchOptions(
            rules=rules,
            columns=columns,
            n_categories=self.n_categories,
            screened=self.screened,
            oblique=oblique,
            max_leaves=parameters.max_leaf_nodes,
            columns_per_node=columns_per_node,
            seed=seed,
            bounds=(lower / setup.value_unit, upper / setup.value_unit),
            are_columns_ranked=self.origin is not None or parameters.is_random(sample.schema.width),
            threads=threads,
            relative_work=self.criterion.relative_work,
        )
        return ExactGrower(sample.table, lists, setup, options).grow()

    def _take_lists(self, chosen: Flags | None) -> Any:
        """Lists that the grower may use up."""
        if self.reusable:
            lists = self.lists._replace(entries=self.lists.entries.copy())
        else:
            lists = self.lists
            self.lists = None  # they are the fit's largest arrays: let them go before the tree is assembled
        return lists if chosen is None else keep_rows(lists, chosen)
