"""An honest score: cross-validated, and beside what no model at all would get."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from boxwood.data.folds import assign_folds
from boxwood.data.sample import FEWEST_CELLS_FOR_THREADS
from boxwood.data.sources import rows_of
from boxwood.data.targets import cost_matrix, encode_amounts, encode_labels, target_columns
from boxwood.errors import BoxwoodWarning
from boxwood.runtime.arrays import Array
from boxwood.runtime.threads import map_tasks, spans, thread_count

FOLDS = 5
FEWEST_FOR_ONE_FOLD = 100_000  # from this many rows, a fifth of them gives a close enough score


@dataclass(frozen=True)
class Score:
    """Over rows that were each predicted by a model that did not see it."""

    metric: str  # "accuracy" or "r2"
    value: float
    baseline: float  # of always predicting the training folds' commonest class or mean
    folds: int  # 1 if only a fifth of the rows were held out; 0 if all were
    spread: float | None  # the standard deviation of the folds' own scores
    mean_error: float | None = None  # absolute, for regression
    baseline_mean_error: float | None = None
    cost: float | None = None  # a row, if the model has costs
    baseline_cost: float | None = None  # of always making the one cheapest decision


def folds_to_score(n_rows: int) -> int:
    return 1 if n_rows >= FEWEST_FOR_ONE_FOLD else min(FOLDS, n_rows)


class Validation(NamedTuple):
    """The scored rows' true and predicted amounts, or places in `classes`."""

    score: Score
    truth: Array
    predicted: Array
    classes: list[Array]


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    after_fold: Callable[[Any], None] = lambda _: None,
    edit: Callable[[Any, Any], Any] = lambda fitted, _: fitted,
) -> Validation | None:
    """None if there are too few rows to hold any out. `after_fold` is given each fold's model, once `edit`
    has been given it and its weights.

    The folds depend only on `y`, so every model gets the same ones.
    """
    n_rows = X.shape[0]
    classifies = is_classifier(model)
    if n_rows < 2:
        return None
    columns = target_columns(y, n_rows)
    encoded, classes = encode_labels(columns) if classifies else (encode_amounts(columns), [])
    truth = encoded[:, 0]
    n_folds = folds_to_score(n_rows)
    folds = assign_folds(n_rows, min(FOLDS, n_rows), truth if classifies else None)  # type: ignore[arg-type]
    predicted = np.empty_like(truth)
    guessed = np.empty_like(truth)  # with no model

    def score_fold(_: int, fold: int) -> Any:
        held_out = folds == fold
        if has_fit_parameter(model, "sample_weight"):  # every fold's model then knows the same classes
            fitted = edit(clone(model).fit(X, y, sample_weight=~held_out), ~held_out)
        else:
            fitted = clone(model).fit(rows_of(X, ~held_out), rows_of(y, ~held_out))
        answers = fitted.predict(rows_of(X, held_out))
        predicted[held_out] = np.searchsorted(classes[0], answers) if classifies else answers
        guessed[held_out] = np.bincount(truth[~held_out]).argmax() if classifies else truth[~held_out].mean()
        return fitted

    # A small fit uses one thread, so those run side by side.
    together = n_folds if n_rows * X.shape[1] < FEWEST_CELLS_FOR_THREADS else 1
    for some in spans(n_folds, together):
        with warnings.catch_warnings(action="ignore", category=BoxwoodWarning):  # the fit on all rows gives them once
            models = map_tasks(score_fold, range(n_folds)[some], thread_count(getattr(model, "n_jobs", 1)))
        for fitted in models:
            after_fold(fitted)
    scored = folds < n_folds
    costs = cost_matrix(getattr(model, "costs", None), classes)
    return _validation(truth[scored], predicted[scored], guessed[scored], folds[scored], classes, costs)


def is_its_methods_tree(model: Any, X: Any, y: Any) -> bool:
    """Whether fitting on these rows gives this tree, so that cross-validating the fit is a score of it.

    The tree is refitted, since a model does not record its rows, and older files do not record edits.
    """
    if model.is_edited_:
        return False
    with warnings.catch_warnings(action="ignore", category=BoxwoodWarning):
        again = clone(model).fit(X, y)
        own, other = model.tree_, again.tree_
        if own.value.shape[1:] != other.value.shape[1:] or not np.allclose(own.value[0], other.value[0], atol=0):
            return False
        if _is_left_to_chance(model):  # each fit gives another tree
            return bool(own.n_node_samples[0] == other.n_node_samples[0])
        answer = "predict_proba" if is_classifier(model) else "predict"
        answers_alike = np.allclose(getattr(model, answer)(X), getattr(again, answer)(X), atol=0)
    # Fully grown trees all fit their rows, so the first branches are compared too.
    return answers_alike and np.array_equal(own.n_node_samples[own.depth <= 1], other.n_node_samples[other.depth <= 1])


def _is_left_to_chance(model: Any) -> bool:
    known = model.get_params()
    draws = "n_trees" in known or known.get("splitter") == "random" or known.get("max_features") is not None
    return draws and not isinstance(known["random_state"], Integral)


def validate_on(model: Any, X: Any, y: Any) -> Validation:
    """A fitted model on rows that it has not seen. The baseline is the one best answer for those rows."""
    sample = model.sample_for(X, y, None)[0]
    truth = sample.target[:, 0]
    answers = model.predict(X)
    classes = model.classes_by_output()
    predicted = np.searchsorted(classes[0], answers) if classes else answers
    guessed = np.full_like(truth, np.bincount(truth).argmax() if classes else truth.mean())
    found = _validation(truth, predicted, guessed, np.zeros(len(truth), np.intp), classes, sample.costs)
    return found._replace(score=replace(found.score, folds=0))


def _validation(
    truth: Array, predicted: Array, guessed: Array, folds: Array, classes: list[Array], costs: Array | None
) -> Validation:
    score = _score(truth, predicted, guessed, folds, bool(classes))
    if costs is not None:
        own = costs[truth, predicted].mean()
        score = replace(score, cost=float(own), baseline_cost=float(costs[truth].mean(axis=0).min()))
    return Validation(score=score, truth=truth, predicted=predicted, classes=classes)


def r_squared(truth: Array, answers: Array) -> float:
    """As scikit-learn's, which takes longer to import than a small table to fit."""
    unit = max(float(np.abs(truth).max()), float(np.abs(answers).max())) or 1.0  # so that no square overflows
    error = np.sum(((truth - answers) / unit) ** 2)
    spread = np.sum(((truth - truth.mean()) / unit) ** 2)
    if len(truth) < 2:
        return np.nan
    return float(1 - error / spread if np.ptp(truth) else error == 0)


def _score(truth: Array, predicted: Array, guessed: Array, folds: Array, classifies: bool) -> Score:
    def score(answers: Array, rows: Any = slice(None)) -> float:
        return float(np.mean(answers[rows] == truth[rows]) if classifies else r_squared(truth[rows], answers[rows]))

    sizes = np.bincount(folds)
    spread = None
    if len(sizes) > 1 and sizes.min() > 1:
        spread = float(np.std([score(predicted, folds == fold) for fold in range(len(sizes))], ddof=1))
    return Score(
        metric="accuracy" if classifies else "r2",
        value=score(predicted),
        baseline=score(guessed),
        folds=len(sizes),
        spread=spread,
        mean_error=None if classifies else float(np.mean(np.abs(predicted - truth))),
        baseline_mean_error=None if classifies else float(np.mean(np.abs(guessed - truth))),
    )
