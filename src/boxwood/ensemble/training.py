"""Growing a forest's trees, one to a thread."""

import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boxwood.binning.dense import bin_table
from boxwood.binning.sparse import bin_sparse_table
from boxwood.binning.targets import sample_targets
from boxwood.criteria.registry import criterion_named
from boxwood.data.sample import Sample
from boxwood.ensemble.bags import Bags
from boxwood.ensemble.projections import Projections, values_of, with_formulas
from boxwood.growers.exact.cart import CartLearner
from boxwood.growers.histogram.grower import HistogramGrower, can_use_histograms
from boxwood.growers.histogram.layout import lay_out
from boxwood.growers.parameters import TreeParameters
from boxwood.runtime.arrays import Ints
from boxwood.runtime.progress import progress_watcher, watch_progress
from boxwood.runtime.threads import map_tasks
from boxwood.splitting.oblique.formula import Formula
from boxwood.tree.structure import Tree

Grow = Callable[[int, Sample, list[Formula], int], Tree]


class _StoppedError(Exception):
    """Another thread failed or was interrupted."""


def grow_forest(
    bags: Bags, settings: TreeParameters, seeds: Ints, finish: Callable[[Tree], Tree], threads: int
) -> list[Tree]:
    sample = bags.sample
    projections = Projections(sample, settings.oblique, settings.monotone) if settings.oblique else None
    extra = projections.count if projections else 0
    # With sums to choose from too, a node draws as large a share of all as it would of the plain columns.
    drawn = round((settings.max_features or sample.schema.width) * (1 + extra / sample.schema.width))
    slopes = None if settings.monotone is None else np.pad(settings.monotone, (0, extra))
    settings = replace(settings, oblique=None, max_features=drawn, monotone=slopes)
    is_binned = can_use_histograms(sample, settings)
    if not is_binned and not sample.is_worth_threads(criterion_named(settings.criterion).relative_work):
        threads = 1  # they would only queue for the interpreter
    grow = (_binned if is_binned else _exact)(sample, settings, threads, extra > 0)

    def grow_one(worker: int, seed: int) -> Tree:
        formulas = projections.draw(seed) if projections else []
        tree = grow(worker, bags.bag(seed), formulas, seed)
        return finish(with_formulas(tree, formulas) if formulas else tree)

    return grow_each(grow_one, seeds, threads)


def grow_each(grow: Callable[[int, int], Tree], seeds: Ints, threads: int) -> list[Tree]:
    """`grow` takes a worker and a seed. If one fails or is interrupted, the others stop as they next report."""
    watcher, stop, done = progress_watcher(), threading.Event(), 0

    def check(_: float) -> None:
        if stop.is_set():
            raise _StoppedError

    def grow_one(worker: int, seed: int) -> Tree | None:
        nonlocal done
        try:
            with watch_progress(check):
                tree = grow(worker, seed)
            done += 1
            if watcher and worker == 0:
                watcher(done / len(seeds))
            return tree
        except _StoppedError:
            return None
        except BaseException:
            stop.set()
            raise

    try:
        return [tree for tree in map_tasks(grow_one, seeds.tolist(), threads) if tree is not None]
    finally:
        stop.set()


def _binned(sample: Sample, settings: TreeParameters, threads: int, has_sums: bool) -> Grow:
    targets = sample_targets(sample)
    max_bins = settings.max_bins or 0
    if isinstance(sample.table, np.ndarray):
        binned, edges = bin_table(sample.table, targets, max_bins, threads)
        plain = None if has_sums else lay_out(binned)
    else:
        sparse, edges = bin_sparse_table(sample.table, max_bins)
        plain = lay_out(sparse)
    columns = np.asfortranarray(sample.table) if has_sums else sample.table
    growers: dict[int, HistogramGrower] = {}

    def grow(worker: int, bag: Sample, formulas: list[Formula], seed: int) -> Tree:
        table, table_edges = plain, edges
        if table is None:
            sums, sum_edges = bin_table(values_of(formulas, columns), targets, max_bins, 1)
            table = lay_out(binned.with_columns(sums))
            table_edges = edges.with_columns(sum_edges)
        if worker not in growers:
            growers[worker] = HistogramGrower(sample, settings, table)
        return growers[worker].grow(table, table_edges, _widened(bag, len(table.columns)), seed)

    return grow


def _widened(bag: Sample, width: int) -> Sample:
    return bag if width == bag.schema.width else replace(bag, schema=replace(bag.schema, width=width, names=None))


def _exact(sample: Sample, settings: TreeParameters, threads: int, has_sums: bool) -> Grow:
    """By the single tree's grower, which takes every criterion, limit and kind of table."""
    shared = None if has_sums else CartLearner(sample, settings, threads, reusable=True)

    def grow(_: int, bag: Sample, formulas: list[Formula], seed: int) -> Tree:
        cart = shared
        if cart is None:
            table = np.column_stack((sample.table, values_of(formulas, sample.table)))
            bag = replace(_widened(bag, table.shape[1]), table=table)
            cart = CartLearner(replace(bag, weight=sample.weight), settings, 1)
        return cart.reweighted(bag).grow(None if bag.weight is None else bag.weight > 0, 1, seed)

    return grow
