"""An honest score: cross-validated, and beside what no model at all would get."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from boxwood.data.targets import encode_amounts, encode_labels, target_columns
from boxwood.errors import BoxwoodWarning
from boxwood.shaping.folds import assign_folds

FOLDS = 5
FEWEST_FOR_ONE_FOLD = 100_000  # from this many rows, a fifth of them gives a close enough score


@dataclass(frozen=True)
class Score:
    """Over rows that were each predicted by a model that did not see it."""

    metric: str  # "accuracy" or "r2"
    value: float
    baseline: float  # of always predicting the training folds' commonest class or mean
    folds: int  # 1 if only a fifth of the rows were held out
    mean_error: float | None = None  # absolute, for regression
    baseline_mean_error: float | None = None


def folds_to_score(n_rows: int) -> int:
    return 1 if n_rows >= FEWEST_FOR_ONE_FOLD else min(FOLDS, n_rows)


def cross_validate(model: Any, X: Any, y: Any, after_fold: Callable[[], None] = lambda: None) -> Score | None:
    """None if there are too few rows to hold any out."""
    n_rows = X.shape[0]
    n_folds = min(FOLDS, n_rows)
    if n_folds < 2:
        return None
    classifies = is_classifier(model)
    columns = target_columns(y, n_rows)
    truth = (encode_labels(columns)[0] if classifies else encode_amounts(columns))[:, 0]
    folds = assign_folds(n_rows, n_folds, truth if classifies else None)  # type: ignore[arg-type]
    predicted, guessed = np.empty_like(truth), np.empty_like(truth)
    n_folds = folds_to_score(n_rows)
    for fold in range(n_folds):
        held_out = folds == fold
        # Held-out rows get no weight, so that every fold's model knows the same classes and categories.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", BoxwoodWarning)  # the fit on all rows gives them once
            fitted = clone(model).fit(X, y, sample_weight=~held_out)
            answers = fitted.predict(X[np.flatnonzero(held_out)])
        predicted[held_out] = np.searchsorted(fitted.classes_, answers) if classifies else answers
        guessed[held_out] = np.bincount(truth[~held_out]).argmax() if classifies else truth[~held_out].mean()
        after_fold()
    truth, predicted, guessed = (answers[folds < n_folds] for answers in (truth, predicted, guessed))
    if classifies:
        return Score("accuracy", float(np.mean(predicted == truth)), float(np.mean(guessed == truth)), n_folds)

    from sklearn.metrics import r2_score

    errors = [float(np.mean(np.abs(answers - truth))) for answers in (predicted, guessed)]
    return Score("r2", float(r2_score(truth, predicted)), float(r2_score(truth, guessed)), n_folds, *errors)
