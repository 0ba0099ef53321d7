"""Sparse logistic regression, for telling the rows that prefer the right from those that prefer the left.

Each round of iteratively reweighted least squares starts from the scores of the round before, so any split can be the
start. A row far on the wrong side is taken for noise and loses its weight, which brings the fit nearer to counting
mistakes. Terms are chosen on a round's normal equations, by the sweep operator (Goodnight 1979).
"""

import math
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel

ROUNDS = 8
SELECTING_ROUNDS = (0, 2, 4)  # these choose among all features; the others refit the chosen ones
# A row whose preferred side has the probability p keeps p / (p + NOISE_ODDS) of its weight.
NOISE_ODDS = 0.15
LEAST_CURVATURE = 1e-4
LARGEST_EXPONENT = 500.0  # so that `exp` does not overflow
SPARE_TERMS = 2  # taken in past the limit and then dropped, so that a poor early choice can be undone
INTERCEPT = 0  # the first feature
INTERCEPT_RIDGE = 1e-9  # only keeps the equations solvable
TIE_MARGIN = 1e-7  # of terms whose gains are this close, the first is taken
NO_TERM = -1


class Regularisation(NamedTuple):
    ridge: float
    term_penalties: Floats  # by feature: how far it must lower the deviance
    max_terms: int  # beside the intercept


class LogisticFit(NamedTuple):
    coefficients: Floats  # by feature
    scores: Floats  # by row: the log-odds of going right
    curvature: Floats  # by row: the second derivative of the loss in its score


class _LogisticWorkspace(NamedTuple):
    active: Ints  # the features that are in this round's equations. The arrays below are by position among them.
    equations: Floats  # the normal equations; the row and the column after the last active one are the right-hand side
    is_selected: Flags
    row_values: Floats  # of one row
    solution: Floats


def fit_logistic(features: Floats, preference: Floats, start: Floats, regularisation: Regularisation) -> LogisticFit:
    """`features` is rows by standardised columns, after a column of ones. `start` has the rows' first scores.

    A preference's sign is its row's label, and its size is the row's weight.
    """
    n_rows, n_features = features.shape
    fit = LogisticFit(coefficients=np.zeros(n_features), scores=np.array(start), curvature=np.empty(n_rows))
    workspace = _LogisticWorkspace(
        active=np.empty(n_features, np.int64),
        equations=np.empty((n_features + 1, n_features + 1)),
        is_selected=np.empty(n_features, np.bool_),
        row_values=np.empty(n_features),
        solution=np.empty(n_features),
    )
    _fit(features, preference, regularisation, workspace, fit)
    return fit


@kernel
def _fit(
    features: Floats,
    preference: Floats,
    regularisation: Regularisation,
    workspace: _LogisticWorkspace,
    fit: LogisticFit,
) -> None:
    n_features = features.shape[1]
    n_active = n_features
    for number in range(ROUNDS):
        is_selecting = number in SELECTING_ROUNDS
        if is_selecting:
            n_active = n_features
            for feature in range(n_features):
                workspace.active[feature] = feature
        _reset_equations(workspace.equations, n_active, regularisation.ridge)
        _add_rows(features, preference, n_active, workspace, fit)
        # The first round's scores are only a guess, so its gains are too rough to be held against the penalties.
        is_penalised = is_selecting and number > 0
        _select_terms(workspace, n_active, regularisation, is_penalised)
        n_active = _keep_selected(workspace, n_active)
        for row in range(len(features)):
            score = 0.0
            for position in range(n_active):
                score += workspace.solution[position] * features[row, np.uint64(workspace.active[position])]
            fit.scores[row] = score
    for position in range(n_active):
        fit.coefficients[workspace.active[position]] = workspace.solution[position]


@inlined
def _reset_equations(equations: Floats, n_active: int, ridge: float) -> None:
    for first in range(n_active + 1):
        for second in range(n_active + 1):
            equations[first, second] = 0.0
        equations[first, first] = INTERCEPT_RIDGE if first == INTERCEPT else ridge


@inlined
def _add_rows(
    features: Floats, preference: Floats, n_active: int, workspace: _LogisticWorkspace, fit: LogisticFit
) -> None:
    """One Newton step solves (Σ h x xᵀ) β = Σ (h × score − g) x, for each row's gradient g and curvature h."""
    equations = workspace.equations
    values = workspace.row_values
    for row in range(len(features)):
        label = math.copysign(1.0, preference[row])
        score = fit.scores[row]
        probability = 1 / (1 + math.exp(min(-label * score, LARGEST_EXPONENT)))  # of the row's own label
        weight = abs(preference[row]) * probability / (probability + NOISE_ODDS)
        curvature = weight * max(probability * (1 - probability), LEAST_CURVATURE)
        response = curvature * score + weight * label * (1 - probability)
        fit.curvature[row] = curvature
        for position in range(n_active):
            values[position] = features[row, np.uint64(workspace.active[position])]
        # Only the lower triangle is summed.
        for first in range(np.uint64(n_active)):
            scaled = curvature * values[first]
            sums = equations[first]
            for second in range(first + np.uint64(1)):
                sums[second] += scaled * values[second]
            equations[n_active, first] += response * values[first]
    for first in range(n_active + 1):
        for second in range(first):
            equations[second, first] = equations[first, second]


@inlined
def _select_terms(
    workspace: _LogisticWorkspace, n_active: int, regularisation: Regularisation, is_penalised: bool
) -> None:
    """Forward selection, and then backward elimination."""
    for position in range(n_active):
        workspace.is_selected[position] = False
    _sweep(workspace, n_active, INTERCEPT)
    n_terms = 0
    while n_terms < regularisation.max_terms + SPARE_TERMS:
        term = _best_change(workspace, n_active, regularisation.term_penalties, is_penalised, True, 0.0)
        if term == NO_TERM:
            break
        _sweep(workspace, n_active, term)
        n_terms += 1
    while True:
        # Over the limit, the least useful term goes whatever that costs.
        least_gain = -math.inf if n_terms > regularisation.max_terms else 0.0
        term = _best_change(workspace, n_active, regularisation.term_penalties, is_penalised, False, least_gain)
        if term == NO_TERM:
            break
        _sweep(workspace, n_active, term)
        n_terms -= 1


@inlined
def _best_change(
    workspace: _LogisticWorkspace, n_active: int, penalties: Floats, is_penalised: bool, adds: bool, least_gain: float
) -> int:
    """The term whose adding, or else whose dropping, gains most, or NO_TERM if none gains more than `least_gain`.

    Either way the deviance changes by b² / |a|, for the term's right-hand side b and its diagonal entry a.
    """
    equations = workspace.equations
    best = NO_TERM
    best_gain = least_gain
    for position in range(INTERCEPT + 1, n_active):
        if workspace.is_selected[position] == adds:
            continue
        usefulness = equations[position, n_active] ** 2 / abs(equations[position, position])
        if is_penalised:
            usefulness -= penalties[workspace.active[position]]
        gain = usefulness if adds else -usefulness
        if gain > best_gain + TIE_MARGIN * (1 + abs(gain)):
            best = position
            best_gain = gain
    return best


@inlined
def _sweep(workspace: _LogisticWorkspace, n_active: int, pivot: int) -> None:
    """Take a term into the model, or out of it. The right-hand side then has the selected terms' coefficients."""
    equations = workspace.equations
    sign = -1.0 if workspace.is_selected[pivot] else 1.0
    workspace.is_selected[pivot] = not workspace.is_selected[pivot]
    scale = 1 / equations[pivot, pivot]
    for first in range(n_active + 1):
        if first == pivot:
            continue
        factor = equations[first, pivot] * scale
        for second in range(n_active + 1):
            equations[first, second] -= factor * equations[pivot, second]
        equations[first, pivot] = sign * factor
    for second in range(n_active + 1):
        equations[pivot, second] *= sign * scale
    equations[pivot, pivot] = -scale


@inlined
def _keep_selected(workspace: _LogisticWorkspace, n_active: int) -> int:
    """Make the selected features the active ones, with their coefficients in `solution`. Returns their number."""
    n_kept = 0
    for position in range(n_active):
        if workspace.is_selected[position]:
            workspace.active[n_kept] = workspace.active[position]
            workspace.solution[n_kept] = workspace.equations[position, n_active]
            n_kept += 1
    return n_kept
