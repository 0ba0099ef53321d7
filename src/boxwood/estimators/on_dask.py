"""`fit` of CART and of the forests, given a Dask frame."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone, is_classifier

from boxwood.data.encoding import Encoded
from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.data.targets import target_names
from boxwood.distributed.frames import DistributedTable, EncodedRows, as_labels
from boxwood.distributed.graphs import graph_constant, lazy_call
from boxwood.distributed.histograms.blocks import RowSelection
from boxwood.distributed.learner import DistributedLearner
from boxwood.distributed.pruning import grow_pruned
from boxwood.distributed.summary import SummaryOptions
from boxwood.ensemble.training import grow_each
from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Array
from boxwood.runtime.threads import thread_count

Estimator = TypeVar("Estimator")

DEFAULT_BINS = 256
MAX_DASK_BINS = 65_535
# Trees that are grown at once keep the workers busy while one of them is searched. Each has its own sums in flight.
MAX_TREES_AT_ONCE = 4

_NEEDS_ROWS = "needs a node's rows themselves, and the workers send only their sums"
_PER_ROW = "would bring a figure for every row to this process"
_REFUSED: dict[str, tuple[tuple[Any, ...], str]] = {
    "splits": (("linear", "quadratic"), _NEEDS_ROWS),
    "splitter": (("random",), _NEEDS_ROWS),
    "criterion": (("absolute_error",), _NEEDS_ROWS),
    "class_weight": (
        ("balanced_subsample",),
        "is not done there. Use 'balanced', which on many rows is nearly the same",
    ),
}


def fit_on_dask(estimator: Estimator, X: Any, y: Any, sample_weight: Any) -> Estimator:
    _fit(estimator, X, y, sample_weight)
    return estimator


def _fit(model: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    model.check_parameters()
    _refuse_options(model)
    max_bins = int(model.max_bins or DEFAULT_BINS)
    options = SummaryOptions(
        categorical_features=model.categorical_features, is_classifier=is_classifier(model), max_distinct=max_bins
    )
    table = DistributedTable(X, y, sample_weight, options)
    summary = table.summary
    schema = replace(summary.schema, targets=target_names(y._meta))
    target_summary, classes = _target_summary(model, table, schema)
    if table.fits_one_task:
        job = graph_constant((clone(model).set_params(max_bins=max_bins), schema, summary.classes))
        trees, arrays, schema = lazy_call(_fit_whole, table.sample(), job).compute()
        return model.restore(trees, arrays, replace(schema, targets=target_summary.schema.targets), classes)

    is_forest = hasattr(model, "n_estimators")
    at_once = min(MAX_TREES_AT_ONCE, thread_count(model.n_jobs))
    parameters = replace(model.settings_for(target_summary, table.n_rows), max_bins=max_bins)
    learner = DistributedLearner(table, target_summary, parameters, model.ccp_alpha, is_forest)
    schema = replace(learner.target_summary.schema, targets=schema.targets)
    if not is_forest:
        return model.adopt(grow_pruned(learner, model.pruning_options(), at_once), schema, classes)
    seeds = model.draw_seeds()
    rates = _rates(model, table, target_summary) if model.bootstrap else None
    with model.reporting(len(seeds)):
        trees = grow_each(lambda _, seed: learner.grow(RowSelection(bag_seed=seed, rates=rates), seed), seeds, at_once)
    return model.restore(trees, {"seeds": seeds}, schema, classes)


def _refuse_options(model: Any) -> None:
    """Whatever the table's size, so that a trial on a few rows fails as the real fit would."""
    given = model.get_params()
    found = [
        (name, why)
        for name, (values, why) in _REFUSED.items()
        if isinstance(given.get(name), str) and given[name] in values
    ]
    if given.get("oob_score"):
        found.append(("oob_score", _PER_ROW))
    if given.get("warm_start"):
        found.append(("warm_start", "would need the bins of the earlier fit"))
    if given.get("pruning") == "cost_complexity" and not isinstance(model.cv, int | np.integer):
        raise BoxwoodError("On a Dask frame, cv must be a number of folds: a splitter would list every row here.")
    if (model.max_bins or 0) > MAX_DASK_BINS or ("n_estimators" in given and model.max_bins is None):
        found.append(("max_bins", f"is beyond a fit that is always binned. Give a number up to {MAX_DASK_BINS:,}"))
    if found:
        name, why = found[0]
        raise BoxwoodError(f"{name}={given[name]!r} cannot be used on a Dask frame: it {why}.")


def _target_summary(model: Any, table: DistributedTable, schema: Schema) -> tuple[Sample, list[Array]]:
    """A row per class with the class's weight, or the two ends of the target: all that the parameters refer to."""
    summary = table.summary
    y = summary.target_range if summary.classes is None else as_labels(np.arange(len(summary.classes)), summary.classes)
    target_summary, classes = model.target_summary(schema, y, None if summary.classes is None else summary.totals)
    if (emphasis := target_summary.emphasis()) is not None and not emphasis.all():
        class_weight = target_summary.class_weight
        name = "class_weight" if class_weight is not None and not class_weight.all() else "costs"
        raise BoxwoodError(f"On a Dask frame, {name} cannot make a class count for nothing. Filter out its rows.")
    return target_summary, classes


def _fit_whole(rows: EncodedRows, job: tuple[Any, Schema, Array | None]) -> tuple[Any, ...]:
    model, schema, classes = job
    table = Encoded(np.array(rows.table, order="F"), schema)
    model = clone(model).fit(table, as_labels(rows.target, classes), rows.weight)
    return *model.stored(), model.schema_


def _rates(model: Any, table: DistributedTable, target_summary: Sample) -> Array:
    """As in memory, sample and class weights set a row's chance of being drawn."""
    totals = table.summary.totals
    size = model.bag_size(table.n_counted, totals.sum() if table.summary.has_whole_weights else table.n_counted)
    chances = np.ones(len(totals)) if target_summary.class_weight is None else target_summary.class_weight[0]
    return np.asarray(chances * (size / (chances @ totals)))
