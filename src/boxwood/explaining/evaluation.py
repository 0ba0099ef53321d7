"""`evaluate`: how a model does on given rows, beside no model, and where they differ from training's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from boxwood.data.encoding import Encoded
from boxwood.data.schema import plain_value
from boxwood.data.sources import check_row_order
from boxwood.data.targets import checked_weights, cost_matrix, encode_amounts, encode_labels, target_columns
from boxwood.errors import BoxwoodError, counted
from boxwood.estimators.base import TreeModel
from boxwood.estimators.model import Model
from boxwood.exports.wording import aligned, printable
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.tree.routing import route

MOST_LEAVES_SHOWN = 20
MOST_CLASSES_SHOWN = 12


@dataclass(frozen=True, repr=False)
class Evaluation:
    rows: int
    metrics: dict[str, float]
    baseline: dict[str, float]  # of giving all these rows the one best answer for them
    confusion: pl.DataFrame | None  # a row per true class, a column per predicted one, then precision and recall
    leaves: pl.DataFrame | None  # each leaf's share and its rate or mean, in training and here

    def __str__(self) -> str:
        rows = [
            ["", "model", "no model"],
            *([name, f"{value:z.4g}", f"{self.baseline[name]:z.4g}"] for name, value in self.metrics.items()),
        ]
        parts = [f"On the {counted(self.rows, 'row')} given (flattering, if it learnt from them):\n{aligned(rows)}"]
        if self.confusion is not None and len(self.confusion) <= MOST_CLASSES_SHOWN:
            parts.append(_written(self.confusion))
        if self.leaves is not None and len(self.leaves) <= MOST_LEAVES_SHOWN:
            parts.append(f"Leaves:\n{_written(self.leaves)}")
        elif self.leaves is not None:
            shown = self.leaves.top_k(MOST_LEAVES_SHOWN, by=(pl.col("share") - pl.col("training share")).abs())
            parts.append(f"The {len(shown)} of {len(self.leaves):,} leaves whose shares moved most:\n{_written(shown)}")
        return "\n".join(parts)

    __repr__ = __str__


def _written(frame: pl.DataFrame) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if value % 1 == 0 or abs(value) >= 1000 else f"{value:.3g}"
        return "" if value is None else printable(value)

    return aligned([list(map(cell, row)) for row in (frame.columns, *frame.rows())])


def evaluate(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Evaluation:
    """Takes any Boxwood model of one output. A class that the model does not know counts as a mistake."""
    if not isinstance(model, Model):
        raise BoxwoodError(f"Expected a Boxwood model, but got a {type(model).__name__}. See from_sklearn.")
    table = model.dense_table(X)
    check_row_order(X, y=y, sample_weight=sample_weight)
    columns = target_columns(y, len(table))
    weight = checked_weights(sample_weight, len(table))
    if model.n_outputs_ > 1 or len(columns) > 1:
        raise BoxwoodError("evaluate takes one output.")
    weight = np.ones(len(table)) if weight is None else weight
    if model.plain_labels():
        return _of_classifier(model, table, columns, weight)
    truth = encode_amounts(columns)[:, 0]
    metrics = _errors(truth, model.predict(Encoded(table)), weight)
    baseline = _errors(truth, np.average(truth, weights=weight), weight)
    leaves = _leaves(model, table, truth, weight)
    return Evaluation(rows=len(table), metrics=metrics, baseline=baseline, confusion=None, leaves=leaves)


def _of_classifier(model: Any, table: Array, columns: Any, weight: Floats) -> Evaluation:
    codes, [distinct] = encode_labels(columns)
    known = model.plain_labels()
    given = [plain_value(label) for label in distinct]
    labels = list(dict.fromkeys(known + given))
    if len(labels) == len(known) + len(given):
        raise BoxwoodError(f"None of y's labels, such as {labels[-1]!r}, is among the model's, such as {labels[0]!r}.")
    truth = np.array([labels.index(label) for label in given])[codes[:, 0]]
    shares = np.pad(model.predict_proba(Encoded(table)), ((0, 0), (0, len(labels) - len(known))))
    decided = np.searchsorted(model.classes_, model.predict(Encoded(table)))
    metrics = _scores(truth, decided, shares, weight)
    totals = np.bincount(truth, weight, len(labels))
    overall = np.broadcast_to(totals / totals.sum(), shares.shape)
    baseline = _scores(truth, np.full(len(truth), totals.argmax()), overall, weight)
    if (costs := cost_matrix(model.costs, [model.classes_])) is not None and len(labels) == len(known):
        metrics["expected cost"] = float(np.average(costs[truth, decided], weights=weight))
        baseline["expected cost"] = float((totals @ costs).min() / totals.sum())
    confusion = _confusion(truth, decided, weight, labels, len(known))
    leaves = _leaves(model, table, truth, weight)
    return Evaluation(rows=len(table), metrics=metrics, baseline=baseline, confusion=confusion, leaves=leaves)


def _errors(truth: Floats, answers: Any, weight: Floats) -> dict[str, float]:
    squared = np.average((truth - answers) ** 2, weights=weight)
    variance = np.average((truth - np.average(truth, weights=weight)) ** 2, weights=weight)
    absolute = np.average(np.abs(truth - answers), weights=weight)
    return {
        "r2": float(1 - squared / variance) if variance else float(not squared),
        "rmse": float(squared**0.5),
        "mae": float(absolute),
    }


def _scores(truth: Ints, decided: Ints, shares: Floats, weight: Floats) -> dict[str, float]:
    from sklearn.metrics import roc_auc_score

    totals = np.bincount(truth, weight)
    hits = np.bincount(truth, weight * (truth == decided))
    own = shares[np.arange(len(truth)), truth]
    scores = {
        "accuracy": hits.sum() / totals.sum(),
        "balanced accuracy": np.mean(hits[totals > 0] / totals[totals > 0]),
        "log loss": np.average(-np.log(np.maximum(own, 1e-15)), weights=weight),
    }
    if shares.shape[1] == np.count_nonzero(totals) == 2:
        scores["auc"] = roc_auc_score(truth, shares[:, 1], sample_weight=weight)
    return {name: float(score) for name, score in scores.items()}


def _confusion(truth: Ints, decided: Ints, weight: Floats, labels: list[Any], n_known: int) -> pl.DataFrame:
    counts = np.bincount(truth * len(labels) + decided, weight, len(labels) ** 2).reshape(len(labels), -1)
    with np.errstate(invalid="ignore"):
        rates = {"precision": counts.diagonal() / counts.sum(axis=0), "recall": counts.diagonal() / counts.sum(axis=1)}
    columns = {f"→ {label}": counts[:, at] for at, label in enumerate(labels[:n_known])}
    return pl.DataFrame({"true": [str(label) for label in labels], **columns, **rates}).fill_nan(None)


def _leaves(model: Any, table: Array, truth: Array, weight: Floats) -> pl.DataFrame | None:
    if not isinstance(model, TreeModel):
        return None
    tree = model.tree_
    nodes = np.arange(tree.node_count)
    is_leaf = tree.n_children == 0
    reached = route(tree, table)
    weight_here = np.bincount(reached, weight, tree.node_count)
    columns: dict[str, Any] = {"leaf": nodes}
    if tree.is_classifier:
        figure = "rate"  # of right answers
        decisions = tree.all_decisions[:, 0]
        columns["prediction"] = np.array(model.plain_labels())[decisions]
        in_training = tree.totals[nodes, 0, decisions] / tree.sample_weight
        outcomes = truth == decisions[reached]
    else:
        figure = "mean"
        in_training = tree.value[:, 0, 0]
        outcomes = truth
    columns["rows"] = np.bincount(reached, minlength=tree.node_count)
    columns["training share"] = np.where(is_leaf, tree.sample_weight, 0.0) / tree.sample_weight[0]
    columns["share"] = weight_here / weight_here.sum()
    columns[f"training {figure}"] = in_training
    with np.errstate(invalid="ignore"):
        columns[figure] = np.bincount(reached, weight * outcomes, tree.node_count) / weight_here
    return pl.DataFrame(columns).filter(is_leaf | (weight_here > 0)).fill_nan(None)
