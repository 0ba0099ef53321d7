"""Fitting one CART tree to an encoded table, from top to bottom."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxwood.data.schema import Schema
from boxwood.growing.assembly import class_totals, leaf_spans, node_arrays, send_missing_to_heavier
from boxwood.growing.binning import bin_lists
from boxwood.growing.criteria.choice import Scoring, scoring_for
from boxwood.growing.grower import FEWEST_SHARED_CELLS, Grower, Grown, Search
from boxwood.growing.records import COLUMN, RULES
from boxwood.growing.sorting import sorted_lists
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.threads import thread_count
from boxwood.tree import walks
from boxwood.tree.routing import route
from boxwood.tree.structure import ClassTotals, Tree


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

    def select(self, rows: Flags) -> "Sample":
        table = self.table[rows]
        weight = None if self.weight is None else self.weight[rows]
        table = np.ascontiguousarray(table) if isinstance(table, np.ndarray) else table.sorted_indices()
        return replace(self, table=table, target=self.target[rows], weight=weight)

    def emphasis(self) -> Floats | None:
        """Outputs by classes. Costs act as altered priors: a class weighs what misjudging it costs in all."""
        if self.costs is None:
            return self.class_weight
        regret = (self.costs - self.costs.min(axis=1, keepdims=True)).sum(axis=1)
        return regret * (np.ones((1, 1)) if self.class_weight is None else self.class_weight)  # type: ignore[no-any-return]

    def growth_weight(self) -> Floats | None:
        emphasis = self.emphasis()
        if emphasis is None:
            return self.weight
        weight: Floats = emphasis[np.arange(len(emphasis)), self.target].prod(axis=1)
        return weight if self.weight is None else weight * self.weight


@dataclass(frozen=True)
class Settings:
    """scikit-learn's parameters, with shares of the table already turned into counts."""

    criterion: str
    random_cuts: bool = False
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    monotone: Ints | None = None
    max_bins: int | None = None
    seed: int | None = None  # None if nothing is left to chance
    n_jobs: int | None = None


def grow_cart(sample: Sample, settings: Settings) -> Tree:
    weight = sample.growth_weight()
    if weight is None or weight.all():
        return _grow(sample, weight, settings)
    # A class that counts for nothing shapes no split, but people are still shown its rows.
    counts = weight > 0
    if not counts.any():
        return _grow(replace(sample, class_weight=None), sample.weight, settings)
    return _with_rows_counted(_grow(sample.select(counts), weight[counts], settings), sample.select(~counts))


def _grow(sample: Sample, weight: Floats | None, settings: Settings) -> Tree:
    scoring = scoring_for(settings.criterion, sample.target, sample.n_classes, weight)
    threads = thread_count(settings.n_jobs) if sample.table.size >= FEWEST_SHARED_CELLS // 2 else 1
    grown, edges = _search(sample, scoring, settings, threads)
    n_features, outputs = sample.table.shape[1], sample.target.shape[1]
    if sample.n_classes is None:
        answers: dict[str, Any] = {"estimates": np.multiply(grown.values, scoring.value_unit, out=grown.values)}
    else:
        leaves = leaf_spans(grown.made)
        answers = {
            "class_totals": class_totals(
                leaves, scoring.criterion.rows, sample.target, sample.weight, int(sample.n_classes.max())
            ),
            "class_weight": None if sample.class_weight is None else sample.class_weight.ravel(),
            "costs": sample.costs,
            "estimates": None if settings.monotone is None else _bounded_probabilities(grown.values, sample),
        }
    arrays = node_arrays(grown, sample.table, sample.schema, scoring, edges, threads)
    n_classes = np.ones(outputs, np.intp) if sample.n_classes is None else sample.n_classes
    tree = Tree(n_features, n_classes, **arrays, **answers)
    if outputs > 1 and sample.class_weight is not None:
        # A row's weight is then a product over its outputs, which no weight per class can stand for.
        totals = class_totals(leaves, scoring.criterion.rows, sample.target, weight, tree.max_n_classes)
        shares = replace(tree, class_totals=totals, class_weight=None).value
        tree = replace(tree, estimates=shares.reshape(tree.node_count, -1))
    send_missing_to_heavier(tree, tree.weighted_n_node_samples if weight is sample.weight else tree.sample_weight)
    return tree if grown.surplus is None else tree.collapsed(grown.surplus)


def _search(sample: Sample, scoring: Scoring, settings: Settings, threads: int) -> tuple[Grown, dict[int, Ints]]:
    """The sorted lists are the fit's largest arrays, and live only as long as this call."""
    table, n_categories = sample.table, sample.schema.n_categories
    n_rows, n_columns = table.shape
    lists = sorted_lists(table, threads, may_skip_zeros=not n_categories.any() and settings.max_bins is None)
    edges = {} if settings.max_bins is None else bin_lists(lists, n_categories > 0, settings.max_bins)
    columns = np.zeros(n_columns, COLUMN)
    columns["rank"] = np.arange(n_columns)
    if settings.seed is not None:
        np.random.default_rng(settings.seed).shuffle(columns)
    if settings.monotone is not None:
        columns["slope"] = settings.monotone
    search = Search(settings.max_leaf_nodes, settings.max_features or n_columns, settings.seed or 0, threads)
    return Grower(table, lists, n_categories, scoring, _rules(settings, scoring, n_rows), columns, search).grow(), edges


def _rules(settings: Settings, scoring: Scoring, n_rows: int) -> Record:
    rules = np.zeros(1, RULES)[0]
    rules["max_depth"] = min(settings.max_depth or n_rows, n_rows)
    rules["min_rows_to_split"] = min(max(settings.min_samples_split, 2 * settings.min_samples_leaf), n_rows + 1)
    rules["min_leaf_rows"] = min(settings.min_samples_leaf, n_rows)
    rules["min_leaf_weight"] = settings.min_weight_fraction_leaf * scoring.total_weight * (1 - 1e-12) or -math.inf
    if least_gain := settings.min_impurity_decrease * scoring.total_weight:
        rules["min_gain"] = least_gain / scoring.impurity_unit if scoring.impurity_unit else math.inf
    rules["random_cuts"], rules["is_monotone"] = settings.random_cuts, settings.monotone is not None
    return rules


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
    weight = np.ones(len(leaf)) if extra.weight is None else extra.weight
    added = leaf.repeat(tree.n_outputs), slots.ravel().astype(np.int32), weight.repeat(tree.n_outputs)
    totals = ClassTotals(*map(np.concatenate, zip(tree.class_totals, added, strict=True)))  # type: ignore[arg-type]
    counts = tree.n_node_samples + rows[:, 0].astype(np.int64)
    return replace(tree, n_node_samples=counts, class_totals=totals.merged())
