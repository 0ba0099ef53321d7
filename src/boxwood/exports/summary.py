"""Any fitted model in words: a tree in full, and the others in brief."""

from typing import Any

import numpy as np

from boxwood.data.schema import Schema
from boxwood.errors import counted
from boxwood.estimators.base import TreeModel
from boxwood.estimators.baselines import NaiveBayesClassifier
from boxwood.estimators.forest import ForestModel
from boxwood.exports.text import export_text
from boxwood.exports.wording import aligned, printable, target_of
from boxwood.runtime.arrays import Floats

MOST_COLUMNS_SHOWN = 10


def describe_model(model: Any, max_depth: int | None) -> str:
    if isinstance(model, TreeModel):
        return export_text(model, max_depth=max_depth)
    subject = target_of(model.schema_) or "The target"
    columns = counted(model.n_features_in_, "column")
    if isinstance(model, ForestModel):
        trees = counted(len(model.forest_.trees), "tree")
        leaves = counted(model.forest_.n_leaves, "leaf", "leaves")
        return f"{subject}: a forest of {trees} on {columns}, with {leaves} in all.\n"
    if isinstance(model, NaiveBayesClassifier):
        return f"{subject}: naive Bayes on {columns}.\n"
    rows = counted(len(model.target_), "training row")
    return f"{subject}: the {model.n_neighbors} nearest neighbours on {columns}. The model holds all {rows}.\n"


def leading_columns(schema: Schema, importances: Floats, most: int) -> list[tuple[str, float]]:
    """With their importances, the highest first. Those that count for nothing are left out."""
    order = np.argsort(-importances, kind="stable")[:most].tolist()
    return [(printable(schema.name(column)), float(importances[column])) for column in order if importances[column]]


def describe_importance(model: ForestModel, rises: Floats, classifies: bool) -> str:
    rows = [
        [f"  {name}", f"{100 * rise:z7.1f} points" if classifies else f"{rise:z12.4g}"]
        for name, rise in leading_columns(model.schema_, rises, MOST_COLUMNS_SHOWN)
    ]
    error = "mistakes" if classifies else "squared error"
    table = aligned(rows) or "  none, for any column\n"
    return f"The rise in a tree's out-of-bag {error} when a column is shuffled:\n{table}"
