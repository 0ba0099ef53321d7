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
from boxwood.ensemble.projections import RandomProjections, values_of, with_formulas
from boxwood.growers.exact.cart import CartLearner
from boxwood.growers.histogram.grower import HistogramGrower, can_use_histograms
from boxwood.growers.histogram.layout import lay_out
from boxwood.growers.parameters import TreeParameters
from boxwood.runtime.arrays import Ints
from boxwood.runtime.progress import progress_watcher, watch_progress
from boxwood.runtime.threads import map_tasks
from boxwood.splitting.oblique.formula import Formula
from boxwood.tree.structure import Tree

# Grows one tree, given the worker's number, the bag, any formulas to add as columns, and the seed.
Grow = Callable[[int, Sample, list[Formula], int], Tree]


class _StoppedError(Exception):
    """Another thread failed or was interrupted."""


def grow_forest(
    bags: Bags, parameters: TreeParameters, seeds: Ints, finish: Callable[[Tree], Tree], threads: int
) -> list[Tree]:
    sample = bags.sample
    projections = RandomProjections(sample, parameters.oblique, parameters.monotone) if parameters.oblique else None
    n_projections = projections.n_per_tree if projections else 0
    # With projections to choose from too, a node draws as large a share of all as it would of the plain columns.
    max_features = round((parameters.max_features or sample.schema.width) * (1 + n_projections / sample.schema.width))
    monotone = None if parameters.monotone is None else np.pad(parameters.monotone, (0, n_projections))
    parameters = replace(parameters, oblique=None, max_features=max_features, monotone=monotone)
    uses_histograms = can_use_histograms(sample, parameters)
    if not uses_histograms and not sample.is_worth_threads(criterion_named(parameters.criterion).relative_work):
        threads = 1  # they would only queue for the interpreter
    make_grower = _with_histograms if uses_histograms else _with_exact_grower
    grow = make_grower(sample, parameters, threads, n_projections > 0)

    def grow_one(worker: int, seed: int) -> Tree:
        formulas = projections.draw(seed) if projections else []
        tree = grow(worker, bags.bag(seed), formulas, seed)
        return finish(with_formulas(tree, formulas) if formulas else tree)

    return grow_each(grow_one, seeds, threads)


def grow_each(grow: Callable[[int, int], Tree], seeds: Ints, threads: int) -> list[Tree]:
    """`grow` takes a worker and a seed. If one fails or is interrupted, the others stop as they next report."""
    watcher = progress_watcher()
    stop = threading.Event()
    done = 0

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


def _with_histograms(sample: Sample, parameters: TreeParameters, threads: int, has_projections: bool) -> Grow:
    targets = sample_targets(sample)
    max_bins = parameters.max_bins or 0
    if isinstance(sample.table, np.ndarray):
        binned, edges = bin_table(sample.table, targets, max_bins, threads)
        shared_table = None if has_projections else lay_out(binned)
    else:
        sparse, edges = bin_sparse_table(sample.table, max_bins)
        shared_table = lay_out(sparse)
    columns = np.asfortranarray(sample.table) if has_projections else sample.table
    growers: dict[int, HistogramGrower] = {}

    def grow(worker: int, bag: Sample, formulas: list[Formula], seed: int) -> Tree:
        table, table_edges = shared_table, edges
        if table is None:
            projected, projected_edges = bin_table(values_of(formulas, columns), targets, max_bins, 1)
            table = lay_out(binned.with_columns(projected))
            table_edges = edges.with_columns(projected_edges)
        if worker not in growers:
            growers[worker] = HistogramGrower(sample, parameters, table)
        return growers[worker].grow(table, table_edges, _widened(bag, len(table.columns)), seed)

    return grow


def _widened(bag: Sample, width: int) -> Sample:
    """With a schema that also has the columns of the projections."""
    return bag if width == bag.schema.width else replace(bag, schema=replace(bag.schema, width=width, names=None))


def _with_exact_grower(sample: Sample, parameters: TreeParameters, threads: int, has_projections: bool) -> Grow:
    """By the single tree's grower, which takes every criterion, limit and kind of table."""
    shared = None if has_projections else CartLearner(sample, parameters, threads, reusable=True)

    def grow(_: int, bag: Sample, formulas: list[Formula], seed: int) -> Tree:
        cart = shared
        if cart is None:
            table = np.column_stack((sample.table, values_of(formulas, sample.table)))
            bag = replace(_widened(bag, table.shape[1]), table=table)
            cart = CartLearner(replace(bag, weight=sample.weight), parameters, 1)
        return cart.reweighted(bag).grow(None if bag.weight is None else bag.weight > 0, 1, seed)

    return grow
