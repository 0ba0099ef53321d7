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
from boxwood.growers.exact.assembly import class_totals, edges_between, leaf_spans, node_arrays
from boxwood.growers.exact.grower import ExactGrower, SearchOptions
from boxwood.growers.exact.oblique import ObliqueNodeSplitter
from boxwood.growers.exact.partition import keep_rows
from boxwood.growers.exact.sampled_lists import COLUMNS_PER_DRAWN, drawn_lists
from boxwood.growers.parameters import TreeParameters, column_info_for, split_rules_for
from boxwood.growers.units import Units
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.sorting.lists import DenseLists
from boxwood.sorting.presort import compressed_if_thin, sorted_lists
from boxwood.splitting.records import NONE_MISSING
from boxwood.splitting.running_sums.choice import Scoring, scoring_for
from boxwood.splitting.screening import (
    NO_SCREENED_ROWS,
    Screening,
    scale_free_weighting_of,
    screen_categories,
    screened_rows,
)
from boxwood.tree import walks
from boxwood.tree.missing import send_missing_to_heavier
from boxwood.tree.routing import route
from boxwood.tree.structure import ClassTotals, Tree


class SubtreeContext(NamedTuple):
    """What a subtree that is grown apart inherits from the nodes above it."""

    ranks: Ints
    seed: int
    bounds: tuple[float, float]
    edges: dict[int, Floats]
    screening: Screening


class CartLearner:
    """A `Learner`. Unless it is `reusable` it grows one tree, in the sorted lists themselves."""

    def __init__(
        self,
        sample: Sample,
        settings: TreeParameters,
        threads: int,
        reusable: bool = False,
        origin: SubtreeContext | None = None,
    ) -> None:
        self.sample, self.settings, self.reusable, self.origin = sample, settings, reusable, origin
        self.weight = sample.growth_weight()
        self.n_categories = sample.schema.n_categories
        self.screening = origin.screening if origin else screen_categories(sample, scale_free_weighting_of)
        self.evidence = (
            screened_rows(sample, self.screening.weighting) if len(self.screening.tested) else NO_SCREENED_ROWS
        )
        is_binned = settings.max_bins is not None and settings.max_bins < len(sample.target)
        is_plain = not (is_binned or self.n_categories.any())
        table = compressed_if_thin(sample.table) if is_plain else sample.table
        draws_few = COLUMNS_PER_DRAWN * (settings.max_features or math.inf) <= sample.schema.width
        self.redraws = is_plain and draws_few and isinstance(table, np.ndarray)
        self.lists: Any = None
        if not self.redraws:
            self.lists = sorted_lists(table, threads)
        self.edges = origin.edges if origin else {}
        if is_binned and settings.max_bins:
            rows = bin_lists(self.lists, self.n_categories > 0, settings.max_bins, sample.weights())
            self.edges = edges_between(sample.table, sample.schema, rows)

    def reweighted(self, sample: Sample) -> "CartLearner":
        """The same sorted lists, for a sample that differs only in its weights."""
        other = copy.copy(self)
        other.sample, other.weight = sample, sample.growth_weight()
        return other

    def grow(self, chosen: Flags | None, threads: int, seed: int | None = None) -> Tree:
        """`seed` replaces the one in the settings."""
        settings = self.settings if seed is None else replace(self.settings, seed=seed)
        if self.weight is None or self.weight.all():
            return self._grow(chosen, self.weight, settings, threads)
        # A class that counts for nothing shapes no split, but people are still shown its rows.
        idle = self.weight == 0 if chosen is None else chosen & (self.weight == 0)
        counting = ~idle if chosen is None else chosen & ~idle
        if not counting.any():
            return replace(self._grow(chosen, self.sample.weight, settings, threads), class_weight=None)
        tree = self._grow(counting, self.weight, settings, threads)
        return _with_rows_counted(tree, self.sample.select(idle)) if idle.any() else tree

    def _grow(self, chosen: Flags | None, weight: Floats | None, settings: TreeParameters, threads: int) -> Tree:
        sample = self.sample
        scoring = scoring_for(settings.criterion, sample.target, sample.n_classes, weight, chosen)
        grown = self._search(chosen, scoring, settings, threads)
        if sample.n_classes is None:
            return tree_of(grown, sample, scoring, ClassTotals(), settings, self.edges, threads)
        leaves, rows, most_classes = leaf_spans(grown.records), scoring.criterion.rows, int(sample.n_classes.max())
        totals = class_totals(leaves, rows, sample.target, sample.weight, most_classes)
        if sample.target.shape[1] == 1 or sample.class_weight is None:
            return tree_of(grown, sample, scoring, totals, settings, self.edges, threads)
        # A row's weight is then a product over its outputs, which no weight per class can stand for.
        tree = tree_of(grown._replace(surplus=None), sample, scoring, totals, settings, self.edges, threads)
        totals = class_totals(leaves, rows, sample.target, weight, most_classes)
        shares = replace(tree, class_totals=totals, class_weight=None).value
        tree = replace(tree, estimates=shares.reshape(tree.node_count, -1))
        return tree if grown.surplus is None else tree.collapsed(grown.surplus)

    def _lists_of(self, chosen: Flags | None) -> Any:
        lists = self.lists._replace(entries=self.lists.entries.copy()) if self.reusable else self.lists
        if not self.reusable:
            self.lists = None  # they are the fit's largest arrays: let them go before the tree is assembled
        return lists if chosen is None else keep_rows(lists, chosen)

    def _search(self, chosen: Flags | None, scoring: Scoring, settings: TreeParameters, threads: int) -> GrownNodes:
        lists = (
            drawn_lists(len(scoring.criterion.rows), settings.max_features or 0)
            if self.redraws
            else self._lists_of(chosen)
        )
        width, origin = self.sample.schema.width, self.origin
        columns = column_info_for(settings, self.screening)
        columns["n_values"] = lists.n_values if isinstance(lists, DenseLists) else len(self.sample.target)
        seed, bounds, is_ranked = settings.seed or 0, (-math.inf, math.inf), settings.is_random(width)
        if origin:
            columns["rank"], seed, is_ranked = origin.ranks, origin.seed, True
            bounds = origin.bounds[0] / scoring.value_unit, origin.bounds[1] / scoring.value_unit
        rival = None
        if settings.oblique is not None:
            rival = ObliqueNodeSplitter(self.sample, settings.oblique, settings.monotone, settings.max_features)
        drawn, work = settings.max_features or width, criterion_named(settings.criterion).relative_work
        search = SearchOptions(
            settings.max_leaf_nodes, drawn, seed, is_ranked, bounds, threads, work, rival, self.evidence
        )
        rules = split_rules_for(settings, scoring.total_weight, scoring.impurity_unit, len(scoring.criterion.rows))
        is_plainly_weighted = self.sample.emphasis() is None and self.sample.target.shape[1] == 1
        rules["gain_is_scatter"] = is_plainly_weighted and settings.criterion in ("gini", "squared_error")
        return ExactGrower(self.sample.table, lists, self.n_categories, scoring, rules, columns, search).grow()


def tree_of(
    grown: GrownNodes,
    sample: Sample,
    scoring: Units | Scoring,
    totals: ClassTotals,
    settings: TreeParameters,
    edges: dict[int, Floats],
    threads: int,
) -> Tree:
    """`sample.table` has the rows that `grown` names."""
    if sample.n_classes is None:
        estimates = np.multiply(grown.values, scoring.value_unit, out=grown.values)
        answers: dict[str, Any] = {"n_classes": np.ones(sample.target.shape[1], np.intp), "estimates": estimates}
    else:
        answers = {
            "n_classes": sample.n_classes,
            "class_totals": totals,
            "estimates": None if settings.monotone is None else _bounded_probabilities(grown.values, sample),
            **sample.decision_rules(),
        }
    tree = Tree(
        sample.schema.width, **node_arrays(grown, sample.table, sample.schema, scoring, edges, threads), **answers
    )
    send_missing_to_heavier(tree, np.flatnonzero(tree.missing_child == NONE_MISSING), sample.emphasis() is not None)
    return tree if grown.surplus is None else tree.collapsed(grown.surplus)


def _bounded_probabilities(second_share: Floats, sample: Sample) -> Floats:
    """Two classes' probabilities from the clipped shares, with the costs' emphasis taken out again."""
    if sample.costs is not None:
        first, second = replace(sample, class_weight=None).emphasis()[0]  # type: ignore[index]
        if first and second:
            with np.errstate(divide="ignore"):
                second_share = 1 / (1 + (1 - second_share) / second_share * (second / first))
    return np.hstack((1 - second_share, second_share))


def _with_rows_counted(tree: Tree, extra: Sample) -> Tree:
    leaf = route(tree, extra.table).astype(np.int32)
    rows = np.bincount(leaf, minlength=tree.node_count).astype(np.float64)[:, None]
    walks.add_up(tree.parent, rows)
    slots = extra.target + np.arange(tree.n_outputs, dtype=np.int32) * tree.max_n_classes
    added = leaf.repeat(tree.n_outputs), slots.ravel().astype(np.int32), extra.weights().repeat(tree.n_outputs)
    totals = ClassTotals(*map(np.concatenate, zip(tree.class_totals, added, strict=True)))  # type: ignore[arg-type]
    counts = tree.n_node_samples + rows[:, 0].astype(np.int64)
    return replace(tree, n_node_samples=counts, class_totals=totals.merged())
